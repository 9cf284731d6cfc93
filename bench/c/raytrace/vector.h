/* Vectors in three dimensions. */
#pragma once

typedef struct {
    double x, y, z;
} vector;

vector vector_add(vector a, vector b);
vector vector_subtract(vector a, vector b);
vector vector_scale(vector a, double factor);
vector vector_cross(vector a, vector b);
vector vector_unit(vector a);
vector vector_reflect(vector direction, vector normal);
double vector_dot(vector a, vector b);
