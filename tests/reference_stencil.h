/* The stencil as a plain loop, with none of the library's code. */
#ifndef TESTS_REFERENCE_STENCIL_H
#define TESTS_REFERENCE_STENCIL_H

#include <stdlib.h>
#include <string.h>
#include <systole/stencil.h>

/* Steps a dense field in place. Each step spoils one more layer beside an open face. */
static inline void reference_stencil(double *u, const double *source, const int64_t shape[3],
                                     const sy_stencil_desc *desc) {
    int64_t strides[3] = {shape[1] * shape[2], shape[2], 1}, count = shape[0] * strides[0];
    double *next = malloc((size_t)count * sizeof *u + 1);
    for (int64_t step = 0; next && step < desc->steps; step++) {
        for (int64_t cell = 0; cell < count; cell++) {
            double change = source ? source[cell] : 0;
            for (int i = 0; i < 6; i++) {
                int axis = i / 2, side = i % 2;
                const sy_face *face = &desc->faces[axis][side];
                int64_t at = cell / strides[axis] % shape[axis], way = side ? 1 : -1;
                double beyond =
                    at + way >= 0 && at + way < shape[axis] ? u[cell + way * strides[axis]]
                    : face->kind == SY_PERIODIC ? u[cell - way * (shape[axis] - 1) * strides[axis]]
                                                : face->factor * u[cell] + face->offset;
                change += desc->weights[axis] * (beyond - u[cell]);
            }
            next[cell] = u[cell] + change;
        }
        memcpy(u, next, (size_t)count * sizeof *u);
    }
    free(next);
}

#endif
