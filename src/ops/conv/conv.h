/* What sy_conv2d's parts share. */
#ifndef SY_OPS_CONV_CONV_H
#define SY_OPS_CONV_CONV_H

#include "graph/operation.h"
#include "ops/conv/layer.h"

typedef enum sy_conv_algorithm {
    SY_CONV_AUTO,
    SY_CONV_WINOGRAD,
    SY_CONV_DIRECT
} sy_conv_algorithm;

/* The operation's arguments. Its accesses are the arrays in their order, without an absent bias. */
typedef struct sy_conv_arguments {
    sy_layer layer;
    sy_conv_algorithm algorithm;
    bool is_plain; /* whether it stays off tensor cores */
    int64_t workspace_bytes;
} sy_conv_arguments;

/* What the steps do. The last three are Winograd's phases, for one block of tiles. */
typedef enum sy_conv_phase {
    SY_PREPARE_FILTERS,
    SY_CONVOLVE, /* all the rest at once */
    SY_TRANSFORM_INPUT,
    SY_MULTIPLY,
    SY_TRANSFORM_OUTPUT
} sy_conv_phase;

/* How an implementation means to go about a layer. */
typedef struct sy_conv_scheme {
    bool is_winograd, is_plain, has_phases;
    bool channels_are_dense[2]; /* in the input, and in the output */
    bool goes_by_planes;        /* whether the CPU's vectors run along the rows */
    bool is_depthwise;          /* whether the CPU has a kernel for that */
    bool has_few_tiles;         /* whether the CPU transforms the filters as it multiplies */
    bool goes_by_patches;       /* whether Hopper splits each patch of the input just once */
    bool goes_by_taps;          /* whether CUDA makes a 1 x 1 filter of each place in the window */
    int kernel, threads;
    int box[3];    /* the images, rows and columns of a direct job on the CPU */
    int lane_gap;  /* bytes between the scratch memory of its threads */
    int split;     /* parts that the channels go in */
    int64_t block; /* tiles or pixels at a time */
} sy_conv_scheme;

typedef struct sy_conv_job {
    sy_layer layer;
    sy_conv_scheme scheme;
    int64_t first_tile, tiles;
    /* NULL for what the step does not touch. */
    char *storages[SY_CONV_ARRAYS];
    sy_tensor tensors[SY_FORM];
} sy_conv_job;

typedef struct sy_conv_needs {
    int64_t bytes[SY_CONV_ARRAYS]; /* from SY_FORM on; without phases, the scratch is SY_TILES */
    bool form_follows_input;       /* whether the filters are prepared for the input's strides */
} sy_conv_needs;

typedef struct sy_conv_implementation {
    bool (*prefers_winograd)(const sy_conv_arguments *given, const sy_device *device);
    /* Completes the scheme, within the budget if it can, and loads the kernels. */
    sy_status (*arrange)(sy_device *device, int64_t budget, sy_conv_job *job, sy_conv_needs *needs);
    sy_status (*run)(sy_device *device, void *stream, sy_conv_phase phase, const sy_conv_job *job);
} sy_conv_implementation;

extern const sy_conv_implementation sy_conv_cpu, sy_conv_gpu;

/* gpu/gpu.c: what the first convolution on a device waits for. */
double sy_conv_compiling_seconds(const sy_device *device);

/* steps.c */
sy_status sy_conv_plan(const sy_operation *operation, sy_plan *plan);
bool sy_conv_takes_winograd(const sy_conv_arguments *arguments, const sy_device *device);

static inline bool sy_layer_suits_winograd(const sy_layer *layer) {
    bool suits =
        layer->window[0] == layer->window[1] && (layer->window[0] == 3 || layer->window[0] == 5);
    for (int axis = 0; axis < 2; axis++)
        suits &= layer->stride[axis] == 1 && layer->dilation[axis] == 1;
    return suits;
}

static inline bool sy_layer_is_pointwise(const sy_layer *layer) {
    bool is = true;
    for (int axis = 0; axis < 2; axis++)
        is &= layer->window[axis] == 1 && layer->stride[axis] == 1 && layer->padding[axis] == 0;
    return is;
}

static inline int64_t sy_layer_tiles(const sy_layer *layer) {
    return layer->images * sy_divide_up(layer->out[0], SY_TILE_SIDE(layer)) *
           sy_divide_up(layer->out[1], SY_TILE_SIDE(layer));
}

static inline int64_t sy_layer_pixels(const sy_layer *layer) {
    return (int64_t)layer->images * layer->out[0] * layer->out[1];
}

/* The terms in each output's sum. */
static inline int64_t sy_layer_depth(const sy_layer *layer) {
    return (int64_t)layer->channels * layer->window[0] * layer->window[1];
}

#endif
