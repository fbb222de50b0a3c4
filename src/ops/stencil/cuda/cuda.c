/* The stencil on CUDA: the choice of a kernel and of its tiles. */
#include "device/cuda/kernel.h"
#include "ops/stencil/cuda/kernels.h"
#include "ops/stencil/stencil.h"

#include <math.h>

extern const unsigned char sy_image_stencil[];

typedef struct shape {
    sy_cuda_kernel kernel;
    size_t size; /* of an element */
    int rows, has_source, nanoseconds;
} shape;

#define SHAPE(type, warps, rows, stages, has_source, nanoseconds)                                  \
    {{sy_image_stencil, "sy_sweep_" #type "_" #warps "x" #rows "_" #has_source, 32 * (warps),      \
      2 * sizeof(type) * (SY_EDGE_PAIRS(warps) + SY_RING_PAIRS(warps, rows, stages, has_source)),  \
      true},                                                                                       \
     sizeof(type),                                                                                 \
     (warps) * (rows),                                                                             \
     has_source,                                                                                   \
     nanoseconds},

enum {
    SINGLE_F32,
    SINGLE_F64,
    FIRST_BLOCKED,
    MOST_WAVES = 12
};

static const shape shapes[] = {{{sy_image_stencil, "sy_sweep_float", SY_SINGLE_THREADS}},
                               {{sy_image_stencil, "sy_sweep_double", SY_SINGLE_THREADS}},
                               SY_TILE_SHAPES(SHAPE)};

/* The blocked kernels find a cell within a plane by an int. */
static bool suits_blocks(const sy_sweep *sweep) {
    bool suits = sweep->axes[SY_Z].length < INT32_MAX / 2;
    for (int i = 0; i < SY_SWEPT; i++) {
        double reach = 0;
        for (const sy_sweep_axis *axis = &sweep->axes[SY_Y]; axis <= &sweep->axes[SY_X]; axis++)
            reach += (double)(axis->length + 4 * SY_TILE_WIDTH) *
                     (double)sy_max(sy_abs(axis->strides[i]), 1);
        suits &= reach < INT32_MAX;
    }
    return suits;
}

/* A row that fits in one tile needs room only for its ghosts, and a periodic one for nothing. */
static int x_margin(const sy_sweep_axis *axis, int levels) {
    if (axis->wraps && axis->length <= SY_TILE_WIDTH && axis->length % 2 == 0)
        return 0;
    if (axis->walled[0] && axis->walled[1] && axis->length <= SY_TILE_WIDTH - 4)
        return 2;
    return (int)sy_round_up(levels, 2);
}

/* In turns of one block. Starting one costs about two, and those beside walls straggle. */
static double turns_of(const sy_sweep *sweep, int units) {
    bool has_walls = false;
    for (int side = 0; side < 2; side++)
        has_walls |= sweep->axes[SY_X].walled[side] || sweep->axes[SY_Y].walled[side];
    double waves = (double)sy_divide_up(sy_sweep_tiles(sweep), units) + (has_walls ? 0.3 : 0);
    return waves * ((double)sweep->axes[SY_Z].part + 1.3 * sweep->levels + 2);
}

static double try_shape(const sy_device *device, int kernel, double best, sy_sweep_job *job) {
    sy_sweep sweep = job->sweep;
    int levels = sweep.levels, margin = x_margin(&sweep.axes[SY_X], levels);
    sy_sweep_cut(&sweep.axes[SY_X], SY_TILE_WIDTH - 2 * margin, margin);
    sy_sweep_cut(&sweep.axes[SY_Y], shapes[kernel].rows - 2 * levels, levels);
    int64_t columns = sweep.axes[SY_X].tiles * sweep.axes[SY_Y].tiles;
    for (int64_t waves = 1; waves <= MOST_WAVES; waves++) {
        int64_t parts = sy_max(waves * device->units / columns, 1);
        sy_sweep_cut(&sweep.axes[SY_Z], sy_divide_up(sweep.axes[SY_Z].length, parts), levels);
        double cost = turns_of(&sweep, device->units) * shapes[kernel].nanoseconds;
        if (cost < best) {
            best = cost;
            job->sweep = sweep;
            job->kernel = kernel;
        }
    }
    return best;
}

static sy_status prepare(sy_device *device, sy_sweep_job *job) {
    job->kernel = job->type == SY_F32 ? SINGLE_F32 : SINGLE_F64;
    sy_sweep_cut_single(&job->sweep);
    if (job->sweep.levels > 1 && !suits_blocks(&job->sweep))
        return sy_fail(SY_INVALID, "a plane spans 2^31 elements or more, which on CUDA needs the "
                                   "algorithm single");
    double best = INFINITY;
    for (int i = FIRST_BLOCKED; job->sweep.levels > 1 && i < (int)SY_LENGTH(shapes); i++)
        if (shapes[i].size == sy_type_size(job->type) &&
            shapes[i].has_source == job->sweep.has_source &&
            shapes[i].kernel.shared_bytes <= device->most_shared_bytes)
            best = try_shape(device, i, best, job);
    return sy_cuda_kernel_load(device, &shapes[job->kernel].kernel);
}

static bool is_in_pairs(const sy_sweep_job *job) {
    const sy_sweep *sweep = &job->sweep;
    const sy_sweep_axis *along = &sweep->axes[SY_X];
    int64_t odd = along->length;
    /* A pair would straddle the end of an odd number of open layers. */
    if (!along->wraps && !(along->walled[0] && along->walled[1]))
        odd |= sweep->levels;
    for (int i = 0; i < SY_SWEPT; i++) {
        int64_t first = (int64_t)((uintptr_t)job->storages[i] / sy_type_size(job->type));
        odd |= (first + sweep->origins[i]) | sweep->axes[SY_Z].strides[i] |
               sweep->axes[SY_Y].strides[i] | (along->strides[i] != 1);
    }
    return odd % 2 == 0;
}

static sy_status run(sy_device *device, void *stream, const sy_sweep_job *job) {
    char *const *storages = job->storages;
    sy_sweep_arguments arguments = {
        job->sweep, {storages[0], storages[1], storages[2]}, is_in_pairs(job)};
    return sy_cuda_launch(device, stream, &shapes[job->kernel].kernel,
                          sy_line_of(sy_sweep_tiles(&job->sweep)), &arguments);
}

const sy_stencil_implementation sy_stencil_cuda = {
    .depth = SY_CUDA_LEVELS, .prepare = prepare, .run = run, .elements_a_step = 0.6};
