#include "vector.h"

#include <math.h>

vector vector_add(vector a, vector b) { return (vector){a.x + b.x, a.y + b.y, a.z + b.z}; }

vector vector_subtract(vector a, vector b) { return (vector){a.x - b.x, a.y - b.y, a.z - b.z}; }

vector vector_scale(vector a, double factor) {
    return (vector){a.x * factor, a.y * factor, a.z * factor};
}

vector vector_cross(vector a, vector b) {
    return (vector){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

vector vector_unit(vector a) { return vector_scale(a, 1 / sqrt(vector_dot(a, a))); }

vector vector_reflect(vector direction, vector normal) {
    return vector_subtract(direction, vector_scale(normal, 2 * vector_dot(direction, normal)));
}

double vector_dot(vector a, vector b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
