/* Making a layer, running it, and summing it directly. */
#include "layer.h"

#include <math.h>

static tensor random_tensor(int64_t a, int64_t b, int64_t c, int64_t d) {
    tensor made = {{a, b, c, d}, a * b * c * d, memory((size_t)(a * b * c * d) * sizeof(float))};
    for (int64_t i = 0; i < made.count; i++)
        made.values[i] = random_normal();
    return made;
}

int at_least_1(int value) {
    return value ? value : 1;
}

layer layer_of(sy_shape input, sy_shape filters, sy_conv_options options) {
    const int64_t *x = input.extent, *w = filters.extent;
    int64_t out[2];
    for (int i = 0; i < 2; i++)
        out[i] = (x[2 + i] + 2 * options.padding[i] -
                  (w[1 + i] - 1) * at_least_1(options.dilation[i]) - 1) /
                     at_least_1(options.stride[i]) +
                 1;
    return (layer){random_tensor(x[0], x[1], x[2], x[3]),
                   random_tensor(w[0], x[1] / at_least_1(options.groups), w[1], w[2]),
                   random_tensor(1, 1, 1, w[0]), random_tensor(x[0], w[0], out[0], out[1]),
                   options};
}

static double direct_sum(const layer *own, int64_t index, double *size) {
    const int64_t *x = own->x.shape, *w = own->w.shape, *y = own->y.shape;
    const sy_conv_options *options = &own->options;
    int64_t q = index % y[3], p = index / y[3] % y[2], k = index / y[3] / y[2] % y[1];
    int64_t n = index / y[3] / y[2] / y[1], first = k / (w[0] / at_least_1(options->groups)) * w[1];
    double sum = own->has_bias ? own->bias.values[k] : 0;
    *size = sum * sum;
    const float *weight = own->w.values + k * w[1] * w[2] * w[3];
    for (int64_t c = 0; c < w[1]; c++)
        for (int64_t r = 0; r < w[2]; r++)
            for (int64_t s = 0; s < w[3]; s++) {
                int64_t i = p * at_least_1(options->stride[0]) +
                            r * at_least_1(options->dilation[0]) - options->padding[0];
                int64_t j = q * at_least_1(options->stride[1]) +
                            s * at_least_1(options->dilation[1]) - options->padding[1];
                bool is_inside = i >= 0 && i < x[2] && j >= 0 && j < x[3];
                double value =
                    is_inside ? own->x.values[((n * x[1] + first + c) * x[2] + i) * x[3] + j] : 0;
                sum += *weight++ * value;
                *size += value * value;
            }
    *size = sqrt(*size);
    return options->relu && sum < 0 ? 0 : sum;
}

sy_array *array_of(const tensor *given, layout kind) {
    const int64_t *n = given->shape;
    sy_array *array = NULL;
    if (kind == NHWC)
        array = keep(sy_array_permute(
            keep(sy_array_create(runtime, SY_F32, SY_SHAPE(n[0], n[2], n[3], n[1]))),
            (int[]){0, 3, 1, 2}));
    else if (kind == SCATTERED && given->count > 0)
        array = keep(sy_array_slice(
            keep(sy_array_create(runtime, SY_F32, SY_SHAPE(n[0], n[1], n[2] + 1, 2 * n[3]))),
            SY_SPANS(SY_ALL, {0, n[1], -1}, SY_SPAN(1, n[2] + 1),
                     one_in(2) ? SY_SPAN(1, n[3] + 1) : (sy_span){1, 2 * n[3], 2})));
    else
        array = keep(sy_array_create(runtime, SY_F32, SY_SHAPE(n[0], n[1], n[2], n[3])));
    OK(sy_copy(
        queue,
        keep(sy_array_wrap(runtime, given->values, SY_F32, SY_SHAPE(n[0], n[1], n[2], n[3]))),
        array));
    OK(sy_queue_wait(queue));
    return array;
}

void convolve(layer *own, const char *algorithm, layout in, layout out) {
    sy_conv_options options = own->options;
    options.algorithm = algorithm;
    if (own->has_bias)
        options.bias =
            keep(sy_array_wrap(runtime, own->bias.values, SY_F32, SY_SHAPE(own->bias.count)));
    sy_array *x = array_of(&own->x, in), *w = array_of(&own->w, (layout)random_in(0, LAYOUTS - 1));
    sy_array *y = array_of(&own->y, out);
    sy_graph *graph = one_in(4) ? new_graph("layer") : NULL;
    OK(sy_conv2d(graph ? sy_graph_queue(graph, NULL) : queue, x, w, y, &options));
    OK(graph ? sy_graph_run(graph) : sy_queue_wait(queue));
    sy_view view;
    OK(sy_array_map(y, SY_READ, &view));
    for (int64_t i = 0; i < own->y.count; i++)
        own->y.values[i] = ((float *)view.data)[offset_of(&view, i)];
    sy_array_unmap(y);
}

double compare(const layer *own, int64_t every) {
    double errors = 0, squares = 0;
    for (int64_t i = 0; i < own->y.count; i += every) {
        double size = 0, expected = direct_sum(own, i, &size), found = own->y.values[i];
        bool is_right = isfinite(expected)
                            ? fabs(found - expected) <= 1e-4 * (size + fabs(expected)) ||
                                  (!isfinite(size) && found == expected)
                        : isnan(expected) ? isnan(found)
                                          : found == expected;
        const int64_t *x = own->x.shape, *w = own->w.shape;
        REQUIRE(is_right,
                "%ld x %ld x %ld x %ld by %ld x %ld x %ld x %ld: output %ld is %g, not %g", x[0],
                x[1], x[2], x[3], w[0], w[1], w[2], w[3], i, found, expected);
        errors += isfinite(expected) ? pow(found - expected, 2) : 0;
        squares += isfinite(expected) ? expected * expected : 0;
    }
    return sqrt(errors / squares);
}

void check(layer *own, const char *algorithm) {
    layout in = (layout)random_in(0, LAYOUTS - 1);
    convolve(own, algorithm, in, one_in(4) ? (layout)random_in(0, LAYOUTS - 1) : in);
    compare(own, own->y.count > 50000 ? 37 : 1);
    clean_up();
}
