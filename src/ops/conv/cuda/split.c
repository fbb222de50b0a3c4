/* The convolution on CUDA's tensor cores, as split products whose columns are the filters. The rows
 * are Winograd's tiles, or else the pixels' windows, which one fused kernel gathers. */
#include "ops/conv/gpu/gpu.h"

#include "ops/conv/cuda/arguments.h"
#include "ops/conv/cuda/patches.h"
#include "ops/conv/cuda/taps.h"
#include "ops/matmul/cuda/halves.h"

extern const unsigned char sy_image_tensor[];

#define CONVOLUTION(tier, width, stages)                                                           \
    {sy_image_tensor, "sy_convolve_" #tier "_" #width, SY_FUSED_THREADS,                           \
     SY_FUSED_SHARED_BYTES(width), true},

static const sy_split_kernels convolutions = SY_SPLIT_KERNELS(CONVOLUTION);
static const sy_cuda_kernel transform = {sy_image_tensor, "sy_transform_and_split", SY_CONV_THREADS,
                                         0, true};

enum {
    FEWEST_FILTERS = 24, /* in a group, for splitting the windows to pay */
    FEWEST_DEPTHS = 24,
    FEWEST_TILES_A_BLOCK = 64
};

static int64_t batch_of(const sy_conv_job *job) {
    return (int64_t)(job->scheme.is_winograd ? SY_POINTS : 1) * job->layer.groups;
}

static int64_t depth_of(const sy_conv_job *job) {
    return job->scheme.is_winograd ? job->layer.channels : sy_layer_depth(&job->layer);
}

static sy_halves filter_form(const sy_conv_job *job) {
    return sy_halves_for(batch_of(job), job->layer.filters, depth_of(job));
}

/* The product for so many rows. The filters' halves follow their plain form. */
static sy_split_job product_of(const sy_device *device, const sy_conv_job *job, int64_t rows) {
    sy_split_job made = {sy_halves_for(batch_of(job), rows, depth_of(job)),
                         filter_form(job),
                         batch_of(job),
                         rows,
                         job->layer.filters,
                         .alpha = 1};
    if (job->storages[SY_FORM])
        made.b.data = job->storages[SY_FORM] + sy_conv_form_bytes(job);
    sy_split_arrange(device, &made, !job->scheme.is_winograd, 1);
    return made;
}

static int64_t row_bytes(const sy_conv_job *job, int64_t rows) {
    sy_halves form = sy_halves_for(batch_of(job), rows, depth_of(job));
    return sy_halves_bytes(&form, false);
}

/* A tile's share of the workspace: its rows, their products and its peaks. */
static int64_t tile_bytes(const sy_conv_job *job) {
    const sy_layer *layer = &job->layer;
    return row_bytes(job, SY_SPLIT_LINE_UNIT) / SY_SPLIT_LINE_UNIT +
           (int64_t)sizeof(float) * layer->groups *
               (SY_POINTS * sy_round_up(layer->filters, 8) +
                4 * sy_divide_up(layer->channels, SY_SPLIT_DEPTH));
}

/* Tiles of 2 x 2 move nine floats for each pixel and channel. A few channels that are gathered in
 * eights take less time than that, once the fused kernel has enough tiles to fill the device. */
static bool beat_winograd(const sy_device *device, const sy_layer *layer) {
    if (layer->window[0] == 3)
        return sy_patches_beat_winograd(device, layer);
    return sy_split_suits(device) && layer->channels <= 64 && layer->channels % 8 == 0 &&
           layer->groups * sy_layer_pixels(layer) * sy_divide_up(layer->filters, 64) >=
               120 * (int64_t)device->units;
}

/* The fused kernel stores an image's pixels at even steps, and counts all pixels by an int. */
static bool gain(const sy_device *device, int64_t budget, const sy_conv_job *job) {
    const sy_layer *layer = &job->layer;
    const int64_t *strides = job->tensors[SY_OUTPUT].strides;
    if (job->scheme.is_winograd)
        return sy_split_suits(device) && FEWEST_TILES_A_BLOCK * tile_bytes(job) <= budget;
    if (sy_patches_apply(device, layer) || sy_taps_gain(device, budget, job))
        return true;
    bool is_in_line = layer->out[0] == 1 || strides[2] == layer->out[1] * strides[3];
    return sy_split_suits(device) && is_in_line && layer->filters >= FEWEST_FILTERS &&
           depth_of(job) >= FEWEST_DEPTHS && sy_layer_pixels(layer) <= INT32_MAX;
}

static sy_status arrange(sy_device *device, int64_t budget, sy_conv_job *job,
                         sy_conv_needs *needs) {
    job->scheme.goes_by_patches = !job->scheme.is_winograd && sy_patches_apply(device, &job->layer);
    job->scheme.goes_by_taps = !job->scheme.is_winograd && !job->scheme.goes_by_patches &&
                               sy_taps_gain(device, budget, job);
    if (job->scheme.goes_by_taps)
        return sy_taps_arrange(device, budget, job, needs);
    sy_halves filters = filter_form(job);
    needs->bytes[SY_FORM] = sy_conv_form_bytes(job) + sy_halves_bytes(&filters, true);
    SY_TRY(sy_split_load(device));
    if (!job->scheme.is_winograd) {
        needs->form_follows_input = true;
        SY_TRY(sy_conv_cuda.load(device, SY_KERNEL_PACK));
        return job->scheme.goes_by_patches ? sy_patches_load(device)
                                           : sy_split_kernels_load(device, &convolutions);
    }
    sy_conv_choose_block(budget, tile_bytes(job), job);
    job->scheme.split = (int)filters.slabs;
    needs->bytes[SY_TILES] = sy_conv_peak_bytes(job) + row_bytes(job, job->tiles);
    needs->bytes[SY_PRODUCTS] = sy_conv_spectrum_bytes(job, 1);
    SY_TRY(sy_conv_cuda.load(device, SY_KERNEL_FILTERS));
    SY_TRY(sy_conv_cuda.load(device, SY_KERNEL_OUTPUT));
    return sy_cuda_kernel_load(device, &transform);
}

static sy_status launch(sy_device *device, void *stream, const sy_cuda_kernel *kernel,
                        int64_t groups, const sy_conv_job *job, const sy_split_job *product) {
    sy_conv_split_arguments arguments = {.split = *product};
    arguments.conv.job = sy_conv_launch_of(device, job, arguments.conv.storages);
    return sy_cuda_launch(device, stream, kernel, sy_line_of(groups), &arguments);
}

static sy_matrix matrix_of(const sy_conv_job *job, int array, int filter_axis, int pixel_axis) {
    const sy_tensor *own = &job->tensors[array];
    const int64_t size = sizeof(float), step = own->strides[filter_axis] * size;
    return (sy_matrix){job->storages[array] + own->first * size, job->layer.filters * step,
                       own->strides[pixel_axis] * size, step};
}

static sy_status convolve(sy_device *device, void *stream, const sy_conv_job *job) {
    const sy_layer *layer = &job->layer;
    sy_split_job product = product_of(device, job, sy_layer_pixels(layer));
    if (job->scheme.goes_by_patches)
        return sy_patches_run(device, stream, job, &product);
    product.c = matrix_of(job, SY_OUTPUT, 1, 3);
    int64_t pixels = (int64_t)layer->out[0] * layer->out[1];
    product.sheet = job->tensors[SY_OUTPUT].strides[0] * (int64_t)sizeof(float);
    product.rows_a_sheet = sy_divisor_of(product.sheet == pixels * product.c.row ? 0 : pixels);
    product.bias = layer->has_bias ? matrix_of(job, SY_BIAS, 0, 0) : (sy_matrix){0};
    product.relu = layer->relu;
    return launch(device, stream, sy_split_kernel(device, &convolutions, &product),
                  sy_split_tiles(&product), job, &product);
}

static sy_status prepare_filters(sy_device *device, void *stream, const sy_conv_job *job) {
    SY_TRY(sy_conv_run_plainly(device, stream, SY_PREPARE_FILTERS, job));
    bool is_interleaved = !job->scheme.is_winograd && !job->scheme.goes_by_patches;
    return sy_split_pack(device, stream,
                         (sy_split_packing){sy_conv_filter_matrix(job), job->layer.filters,
                                            depth_of(job), product_of(device, job, 1).b,
                                            is_interleaved},
                         true);
}

/* A product in doubt is NaN, which makes the inverse transform do its tile again. */
static sy_status run(sy_device *device, void *stream, sy_conv_phase phase, const sy_conv_job *job) {
    if (job->scheme.goes_by_taps)
        return sy_taps_run(device, stream, phase, job);
    if (phase == SY_PREPARE_FILTERS)
        return prepare_filters(device, stream, job);
    if (phase == SY_CONVOLVE)
        return convolve(device, stream, job);
    if (phase == SY_TRANSFORM_OUTPUT)
        return sy_conv_run_plainly(device, stream, phase, job);
    sy_split_job product = product_of(device, job, job->tiles);
    product.a.data = sy_conv_spectrum_matrix(job, 0).data;
    product.c = sy_conv_spectrum_matrix(job, 1);
    product.sheet = (int64_t)sizeof(float) * 8 * sy_round_up(product.n, 8);
    if (phase == SY_MULTIPLY)
        return sy_split_multiply(device, stream, &product);
    int64_t groups = job->layer.groups * product.a.slabs * product.a.lines / SY_SPLIT_LINE_UNIT;
    return launch(device, stream, &transform, groups, job, &product);
}

const sy_conv_tensor_cores sy_conv_split = {beat_winograd, gain, arrange, run};
