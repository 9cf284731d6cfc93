#include "scene.h"

#include <math.h>
#include <stddef.h>

static const double AMBIENT = 0.1, NEAR = 1e-6;

static double distance_to(const struct sphere *sphere, vector origin, vector direction) {
    vector offset = vector_subtract(sphere->centre, origin);
    double along = vector_dot(offset, direction);
    double square = along * along - vector_dot(offset, offset) + sphere->radius * sphere->radius;
    if (square < 0) return INFINITY;
    double distance = along - sqrt(square);
    return distance > NEAR ? distance : INFINITY;
}

static const struct sphere *first_hit(const struct scene *scene, vector origin, vector direction,
                                      double *nearest) {
    const struct sphere *hit = NULL;
    *nearest = INFINITY;
    for (int i = 0; i < scene->count; i++) {
        double distance = distance_to(&scene->spheres[i], origin, direction);
        if (distance < *nearest) {
            *nearest = distance;
            hit = &scene->spheres[i];
        }
    }
    return hit;
}

double scene_trace(const struct scene *scene, vector origin, vector direction, int bounces) {
    double distance;
    const struct sphere *hit = first_hit(scene, origin, direction, &distance);
    if (!hit) return AMBIENT;
    vector point = vector_add(origin, vector_scale(direction, distance));
    vector normal = vector_unit(vector_subtract(point, hit->centre));
    double lit = vector_dot(normal, scene->light);
    if (lit < 0 || first_hit(scene, point, scene->light, &distance)) lit = 0;
    double matte = hit->albedo * (AMBIENT + (1 - AMBIENT) * lit);
    if (bounces == 0) return matte;
    double mirrored = scene_trace(scene, point, vector_reflect(direction, normal), bounces - 1);
    return (1 - hit->mirror) * matte + hit->mirror * mirrored;
}
