/* Ray-traces a grid of spheres into characters, averaging many rays for each. */
#include <stdio.h>
#include <stdlib.h>

#include "scene.h"

enum { COLUMNS = 72, ROWS = 24, GRID = 5, BOUNCES = 4 };

static const vector EYE = {0, 5, -8};

static vector ray_through(double column, double row) {
    vector forward = vector_unit(vector_scale(EYE, -1));
    vector right = vector_unit(vector_cross((vector){0, 1, 0}, forward));
    vector up = vector_cross(forward, right);
    vector across = vector_scale(right, column / COLUMNS - 0.5);
    vector down = vector_scale(up, (0.5 - row / ROWS) * 0.7);
    return vector_unit(vector_add(forward, vector_add(across, down)));
}

static char shade(const struct scene *scene, int column, int row, int side) {
    double sum = 0;
    for (int i = 0; i < side; i++)
        for (int j = 0; j < side; j++) {
            vector ray = ray_through(column + (i + 0.5) / side, row + (j + 0.5) / side);
            sum += scene_trace(scene, EYE, ray, BOUNCES);
        }
    return ".,:-=+*#%@@"[(int)(10 * sum / (side * side))];
}

int main(int argc, char **argv) {
    int side = argc > 1 ? atoi(argv[1]) : 16;
    struct sphere spheres[GRID * GRID + 1] = {{{0, -1000.6, 0}, 1000, 0.5, 0.1}};
    for (int i = 0; i < GRID * GRID; i++) {
        vector centre = {1.5 * (i % GRID - GRID / 2), 0, 1.5 * (i / GRID - GRID / 2)};
        spheres[i + 1] = (struct sphere){centre, 0.4 + 0.1 * (i % 3), 1, 0.15 * (i % 4)};
    }
    struct scene scene = {spheres, GRID * GRID + 1, vector_unit((vector){-1, 2, -1.5})};
    for (int row = 0; row < ROWS; row++) {
        for (int column = 0; column < COLUMNS; column++) putchar(shade(&scene, column, row, side));
        putchar('\n');
    }
    return 0;
}
