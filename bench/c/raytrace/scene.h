/* Shiny spheres under one distant light. */
#pragma once
#include "vector.h"

struct sphere {
    vector centre;
    double radius, albedo, mirror;
};

struct scene {
    const struct sphere *spheres;
    int count;
    vector light;
};

/* The brightness, from 0 to 1, seen from `origin` along the unit vector `direction`. */
double scene_trace(const struct scene *scene, vector origin, vector direction, int bounces);
