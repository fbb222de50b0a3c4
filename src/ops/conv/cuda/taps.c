/* Choosing the way by taps, and making its 1 x 1 layer. */
#include "ops/conv/cuda/taps.h"

#include "ops/conv/gpu/gpu.h"

#include "ops/conv/cuda/arguments.h"
#include "ops/matmul/cuda/halves.h"

extern const unsigned char sy_image_taps[];

static const sy_cuda_kernel list = {sy_image_taps, "sy_list_taps", SY_CONV_THREADS, 0, true},
                            add = {sy_image_taps, "sy_add_taps", SY_CONV_THREADS, 0, true};

enum {
    FEWEST_CHANNELS = 24,
    NARROW_TILE = 64,
    SLABS_FOR_A_TILE = 3, /* that starting and storing one take as long as */
    ALIGNMENT = 256
};

/* A block's time for a slab, if its channels come in eights and if not; and the time to add. */
static const double SLAB_SECONDS[] = {0.7e-6, 1.25e-6}, ADDING_SECONDS = 4e-6;

static int64_t taps_of(const sy_layer *layer) {
    return (int64_t)layer->groups * layer->filters * layer->window[0] * layer->window[1];
}

static int64_t list_bytes(const sy_layer *layer) {
    return sy_round_up(taps_of(layer) * (layer->channels + 1) * (int64_t)sizeof(float), ALIGNMENT);
}

static double shares_of(const sy_layer *layer) {
    return (double)taps_of(layer) * layer->images * layer->size[0] * layer->size[1];
}

static sy_conv_job pointwise_job(const sy_conv_job *job) {
    const sy_layer *layer = &job->layer;
    const int *size = layer->size;
    int64_t taps = taps_of(layer), pixels = (int64_t)size[0] * size[1];
    sy_conv_job made = *job;
    made.layer = (sy_layer){
        layer->images,      layer->groups, layer->channels,    (int)(taps / layer->groups),
        {size[0], size[1]}, {1, 1},        {size[0], size[1]}, .stride = {1, 1},
        .dilation = {1, 1}};
    made.scheme.goes_by_taps = false;
    made.tensors[SY_FILTERS] = (sy_tensor){taps, {layer->channels, 1}};
    made.tensors[SY_OUTPUT] = job->scheme.channels_are_dense[1]
                                  ? (sy_tensor){0, {pixels * taps, 1, size[1] * taps, taps}}
                                  : (sy_tensor){0, {pixels * taps, pixels, size[1], 1}};
    made.storages[SY_FILTERS] = job->storages[SY_FORM];
    made.storages[SY_FORM] =
        job->storages[SY_FORM] ? job->storages[SY_FORM] + list_bytes(layer) : NULL;
    made.storages[SY_OUTPUT] = job->storages[SY_TILES];
    return made;
}

static double product_seconds(const sy_device *device, const sy_layer *layer, bool gathers_singly) {
    int64_t tiles = layer->groups * sy_divide_up(layer->filters, NARROW_TILE) *
                    sy_divide_up(sy_layer_pixels(layer), SY_FUSED_ROWS);
    return (double)sy_divide_up(tiles, (int64_t)device->units * SY_FUSED_BLOCKS(NARROW_TILE)) *
           (double)(sy_divide_up(sy_layer_depth(layer), SY_SPLIT_DEPTH) + SLABS_FOR_A_TILE) *
           SLAB_SECONDS[gathers_singly];
}

/* The kernels count the outputs and the taps' shares of them by ints. */
bool sy_taps_gain(const sy_device *device, int64_t budget, const sy_conv_job *job) {
    const sy_layer *layer = &job->layer;
    double bytes = shares_of(layer) * sizeof(float);
    double outputs = (double)sy_layer_pixels(layer) * layer->groups * layer->filters;
    if (!sy_split_suits(device) || layer->channels < FEWEST_CHANNELS ||
        sy_layer_depth(layer) == layer->channels || bytes == 0 ||
        bytes > (double)sy_min(budget, INT32_MAX) || outputs > INT32_MAX)
        return false;
    sy_layer pointwise = pointwise_job(job).layer;
    return product_seconds(device, &pointwise, false) + ADDING_SECONDS +
               3 * bytes / device->speeds.memory_rate <
           0.9 * product_seconds(device, layer, layer->channels % 8);
}

sy_status sy_taps_arrange(sy_device *device, int64_t budget, const sy_conv_job *job,
                          sy_conv_needs *needs) {
    sy_conv_job pointwise = pointwise_job(job);
    SY_TRY(sy_conv_split.arrange(device, budget, &pointwise, needs));
    needs->bytes[SY_FORM] += list_bytes(&job->layer);
    needs->bytes[SY_TILES] = (int64_t)shares_of(&job->layer) * (int64_t)sizeof(float);
    SY_TRY(sy_cuda_kernel_load(device, &list));
    return sy_cuda_kernel_load(device, &add);
}

static sy_status launch(sy_device *device, void *stream, const sy_cuda_kernel *kernel,
                        int64_t threads, const sy_conv_job *job) {
    sy_conv_cuda_arguments arguments;
    arguments.job = sy_conv_launch_of(device, job, arguments.storages);
    return sy_cuda_launch(device, stream, kernel,
                          sy_line_of(sy_divide_up(threads, SY_CONV_THREADS)), &arguments);
}

sy_status sy_taps_run(sy_device *device, void *stream, sy_conv_phase phase,
                      const sy_conv_job *job) {
    const sy_layer *layer = &job->layer;
    sy_conv_job pointwise = pointwise_job(job), sum = *job;
    if (phase == SY_PREPARE_FILTERS) {
        SY_TRY(launch(device, stream, &list, 32 * taps_of(layer), job));
        return sy_conv_split.run(device, stream, phase, &pointwise);
    }
    SY_TRY(sy_conv_split.run(device, stream, phase, &pointwise));
    sum.storages[SY_INPUT] = pointwise.storages[SY_OUTPUT];
    sum.tensors[SY_INPUT] = pointwise.tensors[SY_OUTPUT];
    return launch(device, stream, &add, sy_layer_pixels(layer) * layer->groups * layer->filters,
                  &sum);
}
