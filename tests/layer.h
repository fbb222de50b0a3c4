/* Convolutions in any layout, checked against the direct sum in f64. */
#ifndef TESTS_LAYER_H
#define TESTS_LAYER_H

#include "views.h"

typedef enum layout {
    NCHW,
    NHWC,
    SCATTERED,
    LAYOUTS
} layout;

typedef struct tensor {
    int64_t shape[4], count;
    float *values; /* row-major */
} tensor;

typedef struct layer {
    tensor x, w, bias, y;
    sy_conv_options options;
    bool has_bias;
} layer;

int at_least_1(int value);

/* n, c, h and w; and k, r and s. */
layer layer_of(sy_shape input, sy_shape filters, sy_conv_options options);

sy_array *array_of(const tensor *given, layout kind);

void convolve(layer *own, const char *algorithm, layout in, layout out);

/* Each output is accurate beside its own window. Gives the relative L2 error of the finite ones. */
double compare(const layer *own, int64_t every);

void check(layer *own, const char *algorithm);

#endif
