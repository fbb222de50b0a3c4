/* Choosing and launching the kernels of patches.cu. */
#include "ops/conv/cuda/patches.h"

#include "ops/conv/gpu/gpu.h"

#include "ops/conv/cuda/arguments.h"
#include "ops/matmul/cuda/halves.h"

extern const unsigned char sy_image_patches[];

/* By whether eight channels can be loaded as vectors. */
static const sy_cuda_kernel kernels[2] = {
    {sy_image_patches, "sy_convolve_patches", SY_PATCH_THREADS, SY_PATCH_SHARED_BYTES, true},
    {sy_image_patches, "sy_convolve_vector_patches", SY_PATCH_THREADS, SY_PATCH_SHARED_BYTES,
     true}};

enum {
    MOST_WASTE = 2,
    MOST_PANELS = 16,
    WIN_UP_TO = 60
};

static int64_t panels_of(const sy_layer *layer) {
    return layer->groups * sy_divide_up(layer->filters, SY_PATCH_FILTERS);
}

static int64_t tiles_of(const sy_layer *layer) {
    return layer->images * sy_divide_up(layer->out[0], SY_PATCH_ROWS) *
           sy_divide_up(layer->out[1], SY_PATCH_COLUMNS);
}

/* The multiplications that it makes for each that is needed. */
static double waste_of(const sy_layer *layer) {
    return (double)tiles_of(layer) * SY_PATCH_ROWS * SY_PATCH_COLUMNS * (double)panels_of(layer) *
           SY_PATCH_FILTERS / ((double)sy_layer_pixels(layer) * layer->groups * layer->filters);
}

bool sy_patches_apply(const sy_device *device, const sy_layer *layer) {
    return sy_split_is_on_hopper(device) && sy_layer_suits_winograd(layer) &&
           layer->window[0] == 3 && layer->channels > 0 &&
           layer->channels <= SY_PATCH_MOST_CHANNELS && layer->channels % SY_SPLIT_DEPTH == 0 &&
           panels_of(layer) <= MOST_PANELS && tiles_of(layer) <= INT32_MAX &&
           waste_of(layer) <= MOST_WASTE;
}

/* Winograd's time goes with the sum of the channels and the filters, which it moves through memory,
 * and that of patches with their product. */
bool sy_patches_beat_winograd(const sy_device *device, const sy_layer *layer) {
    double channels = layer->channels, filters = layer->filters;
    return sy_patches_apply(device, layer) &&
           waste_of(layer) * channels * filters / (channels + filters) <= WIN_UP_TO;
}

sy_status sy_patches_load(sy_device *device) {
    SY_TRY(sy_cuda_kernel_load(device, &kernels[0]));
    return sy_cuda_kernel_load(device, &kernels[1]);
}

sy_status sy_patches_run(sy_device *device, void *stream, const sy_conv_job *job,
                         const sy_split_job *product) {
    const sy_layer *layer = &job->layer;
    sy_conv_split_arguments arguments = {
        .split = *product,
        {sy_divisor_of(sy_divide_up(layer->out[0], SY_PATCH_ROWS)),
         sy_divisor_of(sy_divide_up(layer->out[1], SY_PATCH_COLUMNS))}};
    arguments.conv.job = sy_conv_launch_of(device, job, arguments.conv.storages);
    const sy_tensor *input = &job->tensors[SY_INPUT];
    int64_t first = (int64_t)((uintptr_t)job->storages[SY_INPUT] / sizeof(float)) + input->first;
    bool has_vectors = input->strides[1] == 1 &&
                       (first | input->strides[0] | input->strides[2] | input->strides[3]) % 4 == 0;
    int64_t blocks =
        panels_of(layer) * sy_clamp(device->units / panels_of(layer), 1, tiles_of(layer));
    return sy_cuda_launch(device, stream, &kernels[has_vectors], sy_line_of(blocks), &arguments);
}
