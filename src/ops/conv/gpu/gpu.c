/* The convolution on CUDA and OpenCL: the choice of kernels, and their grids. */
#include "ops/conv/gpu/gpu.h"

#include "ops/matmul/matmul.h"

#include <math.h>
#include <string.h>

enum {
    FEWEST_FILTERS = 8, /* in a group, for a product */
    GROUPS_A_UNIT = 12, /* that the transforms aim for */
    TILE_UNIT = 32,
    LEAST_BLOCK = 4,
    ALIGNMENT = 256
};

static const sy_conv_launcher *const launchers[SY_BACKENDS] = {
    [SY_BACKEND_CPU] = NULL,
#ifdef SY_WITH_CUDA
    [SY_BACKEND_CUDA] = &sy_conv_cuda,
#endif
#ifdef SY_WITH_OPENCL
    [SY_BACKEND_OPENCL] = &sy_conv_opencl,
#endif
};

#define TILING(name, filters, pixels, depth, blocks, speed) {filters, pixels, speed},

static const struct tiling {
    int filters, pixels;
    double speed;
} tilings[] = {SY_IMPLICIT_TILINGS(TILING)};

double sy_conv_compiling_seconds(const sy_device *device) {
    const sy_conv_launcher *launcher = launchers[device->backend->id];
    return launcher && launcher->compiling_seconds ? launcher->compiling_seconds(device) : 0;
}

static bool prefers_winograd(const sy_conv_arguments *given, const sy_device *device) {
    const sy_conv_tensor_cores *cores = launchers[device->backend->id]->tensor_cores;
    return given->layer.channels >= 24 && given->layer.filters >= 24 &&
           (given->is_plain || !cores || !cores->beat_winograd(device, &given->layer));
}

static int64_t implicit_groups(const sy_layer *layer, int tiling) {
    return layer->groups * sy_divide_up(layer->filters, tilings[tiling].filters) *
           sy_divide_up(sy_layer_pixels(layer), tilings[tiling].pixels);
}

/* By the busiest unit's work. One that has a single group cannot hide its waits. */
static int choose_tiling(const sy_device *device, const sy_layer *layer) {
    int best = 0;
    double least = INFINITY;
    for (int i = 0; i < SY_CONV_TILINGS; i++) {
        double turns = (double)sy_divide_up(implicit_groups(layer, i), device->units);
        double cost = (turns + 0.4) * tilings[i].filters * tilings[i].pixels / tilings[i].speed;
        if (cost < least) {
            least = cost;
            best = i;
        }
    }
    return best;
}

static int64_t packed_elements(const sy_layer *layer) {
    return (int64_t)layer->groups * SY_PACKED_DEPTH(layer) * SY_PACKED_FILTERS(layer);
}

/* A transformed filter for each channel. */
static int64_t filter_pairs(const sy_layer *layer) {
    return (int64_t)layer->groups * layer->channels * SY_PACKED_FILTERS(layer);
}

/* The transforms' groups have so many channels. */
static int lanes_of(const sy_conv_scheme *scheme, int end) {
    return scheme->channels_are_dense[end] ? 32 : 8;
}

static int64_t tile_sets(const sy_conv_job *job, int end) {
    return job->layer.groups *
           sy_divide_up(job->tiles, SY_CONV_THREADS / lanes_of(&job->scheme, end));
}

/* Its dense axis is that of the array at its end. Rows stay aligned, for the products' sake. */
static sy_spectrum spectrum_of(const sy_conv_job *job, int end) {
    int64_t channels = end ? job->layer.filters : job->layer.channels;
    int64_t tiles = sy_round_up(job->scheme.block, job->scheme.block < TILE_UNIT ? 4 : TILE_UNIT);
    if (!job->scheme.is_plain) {
        channels = sy_round_up(channels, 8);
        return (sy_spectrum){sy_round_up(tiles, 8) * channels, 1, 8, 64, 8 * channels};
    }
    if (!job->scheme.channels_are_dense[end])
        return (sy_spectrum){tiles * channels, tiles, 1, 8 * tiles, 8};
    channels = sy_round_up(channels, 4);
    return (sy_spectrum){tiles * channels, 1, channels, 8, 8 * channels};
}

int64_t sy_conv_spectrum_bytes(const sy_conv_job *job, int end) {
    return sy_round_up((int64_t)sizeof(float) * SY_POINTS * job->layer.groups *
                           spectrum_of(job, end).matrix,
                       ALIGNMENT);
}

int64_t sy_conv_peak_bytes(const sy_conv_job *job) {
    return sy_round_up(4 * (int64_t)sizeof(float) * job->layer.groups * job->scheme.split *
                           job->scheme.block,
                       ALIGNMENT);
}

sy_matrix sy_conv_spectrum_matrix(const sy_conv_job *job, int end) {
    const int64_t size = sizeof(float);
    sy_spectrum own = spectrum_of(job, end);
    char *storage = job->storages[SY_TILES + end];
    return (sy_matrix){storage && end == 0 ? storage + sy_conv_peak_bytes(job) : storage,
                       own.matrix * size, own.channel * size, own.tile * size};
}

sy_matrix sy_conv_filter_matrix(const sy_conv_job *job) {
    const sy_layer *layer = &job->layer;
    int64_t pitch = (int64_t)sizeof(float) * SY_PACKED_FILTERS(layer);
    int64_t depth = job->scheme.is_winograd ? layer->channels : SY_PACKED_DEPTH(layer);
    return (sy_matrix){job->storages[SY_FORM], depth * pitch, sizeof(float), pitch};
}

int64_t sy_conv_form_bytes(const sy_conv_job *job) {
    const sy_layer *layer = &job->layer;
    int64_t floats = job->scheme.is_winograd
                         ? SY_POINTS * filter_pairs(layer)
                         : packed_elements(layer) + 2 * (int64_t)SY_PACKED_DEPTH(layer);
    return sy_round_up(floats * (int64_t)sizeof(float), ALIGNMENT);
}

static sy_engine_job product_of(const sy_conv_job *job) {
    const sy_layer *layer = &job->layer;
    char *products = job->storages[SY_PRODUCTS];
    return (sy_engine_job){{SY_F32, sizeof(float), (int64_t)SY_POINTS * layer->groups,
                            layer->filters, job->tiles, layer->channels, sy_conv_filter_matrix(job),
                            sy_conv_spectrum_matrix(job, 0), sy_conv_spectrum_matrix(job, 1),
                            .alpha.f32 = 1},
                           products ? products + sy_conv_spectrum_bytes(job, 1) : NULL};
}

/* Few enough that a thread's set-up serves several channels, and enough to fill the device. */
static int64_t parts_for(const sy_device *device, const sy_conv_job *job, int end) {
    int64_t most =
        sy_divide_up(end ? job->layer.filters : job->layer.channels, lanes_of(&job->scheme, end));
    int64_t wanted = sy_divide_up((int64_t)GROUPS_A_UNIT * device->units, tile_sets(job, end));
    return sy_divide_up(most, sy_divide_up(most, wanted));
}

void sy_conv_choose_block(int64_t budget, int64_t tile_bytes, sy_conv_job *job) {
    int64_t all = sy_layer_tiles(&job->layer);
    int64_t most = sy_min((budget - 3 * ALIGNMENT) / tile_bytes, 1 << 24);
    int64_t unit = most < TILE_UNIT ? LEAST_BLOCK : TILE_UNIT;
    most = sy_max(most - most % unit, LEAST_BLOCK);
    job->scheme.has_phases = true;
    job->tiles = job->scheme.block = all <= most ? all : sy_even_part(all, most, unit);
}

static sy_status arrange_winograd(sy_device *device, int64_t budget, sy_conv_job *job,
                                  sy_conv_needs *needs) {
    const sy_layer *layer = &job->layer;
    int64_t all = sy_layer_tiles(layer);
    sy_conv_choose_block(budget - SY_ENGINE_WORKSPACE_BYTES,
                         (int64_t)sizeof(float) * layer->groups * (SY_POINTS + 1) *
                             (sy_round_up(layer->channels, 4) + sy_round_up(layer->filters, 4)),
                         job);
    job->scheme.split = (int)parts_for(device, job, 0);
    needs->bytes[SY_FORM] = sy_conv_form_bytes(job);
    needs->bytes[SY_TILES] = sy_conv_peak_bytes(job) + sy_conv_spectrum_bytes(job, 0);
    needs->bytes[SY_PRODUCTS] = sy_conv_spectrum_bytes(job, 1) + SY_ENGINE_WORKSPACE_BYTES;
    for (int kernel = SY_KERNEL_FILTERS; kernel <= SY_KERNEL_OUTPUT; kernel++)
        SY_TRY(launchers[device->backend->id]->load(device, (sy_conv_kernel)kernel));
    /* The last block may take another of the engine's kernels. */
    sy_engine_job first = product_of(job), last = first;
    last.product.n = (all - 1) % job->tiles + 1;
    SY_TRY(sy_matmul_engine_prepare(device, &first));
    return sy_matmul_engine_prepare(device, &last);
}

/* The kernels count within one image by ints. */
static sy_status check_size(const sy_device *device, const sy_conv_job *job) {
    const sy_layer *layer = &job->layer;
    const int64_t *strides = job->tensors[SY_INPUT].strides;
    double reach = (double)layer->channels * (double)sy_abs(strides[1]);
    for (int axis = 0; axis < 2; axis++)
        reach +=
            (layer->size[axis] + 2.0 * layer->padding[axis]) * (double)sy_abs(strides[2 + axis]);
    double outputs = (double)layer->out[0] * layer->out[1] * layer->groups * layer->filters;
    if (fmax(fmax(reach, outputs), (double)sy_layer_depth(layer)) >= INT32_MAX - 1024)
        return sy_fail(
            SY_INVALID,
            "on %s, one image of the input or the output must span fewer than 2^31 elements",
            device->name);
    return SY_OK;
}

static sy_status arrange(sy_device *device, int64_t budget, sy_conv_job *job,
                         sy_conv_needs *needs) {
    const sy_layer *layer = &job->layer;
    const sy_conv_launcher *launcher = launchers[device->backend->id];
    SY_TRY(check_size(device, job));
    const sy_conv_tensor_cores *cores = launcher->tensor_cores;
    job->scheme.is_plain |= !cores || !cores->gain(device, budget, job);
    if (cores && !job->scheme.is_plain)
        return cores->arrange(device, budget, job, needs);
    if (job->scheme.is_winograd)
        return arrange_winograd(device, budget, job, needs);
    bool has_no_product = layer->filters < FEWEST_FILTERS || layer->channels == 0;
    job->scheme.kernel = has_no_product ? SY_KERNEL_PLAIN : choose_tiling(device, layer);
    if (!has_no_product) {
        needs->bytes[SY_FORM] = sy_conv_form_bytes(job);
        needs->form_follows_input = true;
        SY_TRY(launcher->load(device, SY_KERNEL_PACK));
    }
    return launcher->load(device, (sy_conv_kernel)job->scheme.kernel);
}

static sy_conv_kernel kernel_for(const sy_device *device, sy_conv_phase phase,
                                 const sy_conv_job *job, int64_t *groups) {
    const sy_layer *layer = &job->layer;
    const sy_conv_scheme *scheme = &job->scheme;
    switch (phase) {
    case SY_PREPARE_FILTERS:
        *groups = sy_divide_up(scheme->is_winograd ? filter_pairs(layer) : packed_elements(layer),
                               SY_CONV_THREADS);
        return scheme->is_winograd ? SY_KERNEL_FILTERS : SY_KERNEL_PACK;
    case SY_TRANSFORM_INPUT:
        *groups = tile_sets(job, 0) * scheme->split;
        return SY_KERNEL_INPUT;
    case SY_TRANSFORM_OUTPUT:
        *groups = tile_sets(job, 1) * parts_for(device, job, 1);
        return SY_KERNEL_OUTPUT;
    default:
        *groups =
            scheme->kernel != SY_KERNEL_PLAIN
                ? implicit_groups(layer, scheme->kernel)
                : layer->images * sy_divide_up(sy_divide_up(layer->out[0], SY_PLAIN_ROWS) *
                                                   layer->out[1] * layer->groups * layer->filters,
                                               SY_CONV_THREADS);
        return (sy_conv_kernel)scheme->kernel;
    }
}

sy_conv_launch sy_conv_launch_of(const sy_device *device, const sy_conv_job *job,
                                 char *storages[SY_CONV_ARRAYS]) {
    const sy_conv_scheme *scheme = &job->scheme;
    sy_conv_launch launch = {job->layer, .channels_are_dense = {scheme->channels_are_dense[0],
                                                                scheme->channels_are_dense[1]}};
    memcpy(launch.tensors, job->tensors, sizeof launch.tensors);
    if (scheme->has_phases) {
        int64_t each = sy_layer_tiles(&job->layer) / job->layer.images;
        launch.first_image = job->first_tile / each;
        launch.first_in_image = (int)(job->first_tile % each);
        launch.tiles = (int)job->tiles;
        launch.parts[0] = scheme->split;
        launch.parts[1] = (int)parts_for(device, job, 1);
        launch.spectra[0] = spectrum_of(job, 0);
        launch.spectra[1] = spectrum_of(job, 1);
        launch.peaks = sy_conv_peak_bytes(job) / (int64_t)sizeof(float);
    }
    char *any = NULL;
    for (int i = 0; i < SY_CONV_ARRAYS; i++)
        any = job->storages[i] ? job->storages[i] : any;
    for (int i = 0; i < SY_CONV_ARRAYS; i++)
        storages[i] = job->storages[i] ? job->storages[i] : any;
    return launch;
}

sy_status sy_conv_run_plainly(sy_device *device, void *stream, sy_conv_phase phase,
                              const sy_conv_job *job) {
    if (phase == SY_MULTIPLY) {
        sy_engine_job product = product_of(job);
        return sy_matmul_engine_run(device, stream, &product);
    }
    char *storages[SY_CONV_ARRAYS];
    sy_conv_launch launch = sy_conv_launch_of(device, job, storages);
    int64_t groups = 0;
    sy_conv_kernel kernel = kernel_for(device, phase, job, &groups);
    return launchers[device->backend->id]->launch(device, stream, kernel, groups, storages,
                                                  &launch);
}

static sy_status run(sy_device *device, void *stream, sy_conv_phase phase, const sy_conv_job *job) {
    return job->scheme.is_plain
               ? sy_conv_run_plainly(device, stream, phase, job)
               : launchers[device->backend->id]->tensor_cores->run(device, stream, phase, job);
}

const sy_conv_implementation sy_conv_gpu = {prefers_winograd, arrange, run};
