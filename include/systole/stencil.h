/* Explicit steps of diffusion on a three-dimensional grid. */
#ifndef SYSTOLE_STENCIL_H
#define SYSTOLE_STENCIL_H

#include <systole/array.h>
#include <systole/queue.h>

/* What the ghost cell beyond a face holds. */
typedef enum sy_face_kind {
    SY_PERIODIC, /* the cell at the axis's other end, whose face must be periodic too */
    SY_WALL,     /* factor * the cell inside + offset */
    SY_OPEN      /* the input goes on past the output: by one layer for each step */
} sy_face_kind;

typedef struct sy_face {
    sy_face_kind kind;
    double factor, offset;
} sy_face;

/* Walls, which lie half a spacing beyond the last cell's centre. Any consistent units will do. */

static inline sy_face sy_wall_fixed(double temperature) {
    sy_face face = {SY_WALL, -1, 2 * temperature};
    return face;
}

static inline sy_face sy_wall_insulated(void) {
    sy_face face = {SY_WALL, 1, 0};
    return face;
}

/* flux is the heat that enters through a unit of area in a unit of time. */
static inline sy_face sy_wall_flux(double flux, double conductivity, double spacing) {
    sy_face face = {SY_WALL, 1, flux * spacing / conductivity};
    return face;
}

/* The flux that enters is transfer * (ambient - the wall's temperature). */
static inline sy_face sy_wall_convective(double transfer, double ambient, double conductivity,
                                         double spacing) {
    double biot = transfer * spacing / (2 * conductivity);
    sy_face face = {SY_WALL, (1 - biot) / (1 + biot), 2 * biot * ambient / (1 + biot)};
    return face;
}

typedef struct sy_stencil_desc {
    int64_t steps;
    double weights[3];      /* for each axis; diffusivity * dt / spacing^2 for heat */
    sy_face faces[3][2];    /* for each axis, the low face and the high one */
    const sy_array *source; /* added in each step, with from's shape; or NULL */
    /* An array of to's shape that may be overwritten with anything, such as from. Without one, or
     * if a face is open, more than one sweep takes scratch memory. */
    sy_array *spare;
    /* "blocked", or "single" for one step a sweep. The default, "auto", takes the fastest. */
    const char *algorithm;
} sy_stencil_desc;

/* Equals
 *
 *     u = from;
 *     for (step = 0; step < steps; step++) {
 *         for (each cell c) {
 *             next[c] = u[c] + source[c];
 *             for (each axis)
 *                 next[c] += weights[axis] * (u[before c] - 2 * u[c] + u[after c]);
 *         }
 *         u = next;
 *     }
 *     to = u;
 *
 * for f32 or f64 arrays of rank 3 with any strides. to may be from. The bits do not depend on the
 * algorithm, the threads, or how the steps are divided among calls. */
SY_API sy_status sy_stencil(sy_queue *queue, const sy_array *from, sy_array *to,
                            const sy_stencil_desc *desc);

/* The most steps that a device, named as for a queue, takes in one sweep through memory. */
SY_API int sy_stencil_depth(const char *device);

#endif
