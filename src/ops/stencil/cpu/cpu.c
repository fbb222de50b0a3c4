/* The stencil on the CPU: the choice of tiles, which the workers then share. */
#include "ops/stencil/cpu/tile.h"

#include <math.h>

enum {
    CELLS_A_THREAD = 8192, /* fewer are not worth waking one for */
    ROW_CELLS = 32,        /* that take as long as starting a row */
    FEWEST_THREADS = 3,    /* or else margins and meeting cost more than they gain */
    FEWEST_LEVELS = 3,
    CACHED_BYTES = 24 << 20
};

/* A ring stays in the second-level cache, which two threads may share. */
static int64_t ring_bytes(const sy_device *device) {
    return sy_clamp(device->runtime->cpu.level2_bytes * 3 / 4, 384 * SY_KIB, 768 * SY_KIB);
}

static int64_t scratch_bytes(const sy_device *device) {
    return device->units * ring_bytes(device);
}

/* Margins grow with the levels, so a thread's share of the grid bounds them. So do the planes,
 * since a tile that has them all still has margins along z. */
static int levels_for(const sy_device *device, int64_t cells, int64_t planes) {
    int64_t by_share =
        sy_max((int64_t)(cbrt((double)cells / device->units) / 8), FEWEST_LEVELS + 1);
    return (int)sy_clamp(sy_min(by_share, planes / 4), FEWEST_LEVELS, SY_CPU_LEVELS);
}

static int64_t cells_of(const sy_sweep *sweep) {
    return sweep->axes[SY_Z].length * sweep->axes[SY_Y].length * sweep->axes[SY_X].length;
}

static int threads_for(const sy_device *device, const sy_sweep *sweep) {
    int64_t rows = sweep->axes[SY_Z].length * sweep->axes[SY_Y].length;
    int64_t worth = (cells_of(sweep) + ROW_CELLS * rows) * sweep->levels / CELLS_A_THREAD;
    return worth < FEWEST_THREADS ? 1 : (int)sy_min(worth, device->units);
}

static bool is_large(const sy_sweep_job *job) {
    return cells_of(&job->sweep) * (int64_t)sy_type_size(job->type) > CACHED_BYTES;
}

/* The busiest thread's work, in updates of a cache line. A row has some overhead, and more when it
 * comes from memory. */
static double cost_of(const sy_sweep_job *job, int threads, double fetch) {
    const sy_sweep *sweep = &job->sweep;
    double read[3], mean[3], line = (double)SY_CACHE_LINE / (double)sy_type_size(job->type);
    for (int axis = 0; axis < 3; axis++) {
        double part = (double)sweep->axes[axis].part;
        read[axis] = (double)sy_tile_reach(sweep, axis);
        mean[axis] = part + (read[axis] - part) * (sweep->levels - 1) / (2 * sweep->levels);
    }
    double tile = sweep->levels * mean[SY_Z] * mean[SY_Y] * (mean[SY_X] / line + 2) +
                  fetch * read[SY_Z] * read[SY_Y] * (read[SY_X] / line + 6);
    double share = (double)sy_sweep_tiles(sweep) / threads;
    return tile * (ceil(share) + (threads > 1 ? 0.15 : 0));
}

/* The fewest tiles along y whose rings fit, or 0. */
static int64_t fewest_strips(sy_sweep *sweep, int64_t size, int64_t budget) {
    sy_sweep_axis *down = &sweep->axes[SY_Y];
    sy_sweep_cut(down, down->length, 0);
    sy_tile_ring ring = sy_tile_ring_of(sweep, size);
    if (ring.bytes <= budget)
        return 1;
    int64_t rows = budget / (ring.row_pitch * size) - 3 - 2 * sweep->levels;
    return rows > 0 ? sy_max(sy_divide_up(down->length, rows), 2) : 0;
}

/* Tries some numbers of tiles along y and z, for one along x. */
static double try_width(const sy_device *device, sy_sweep_job *trial, double best,
                        sy_sweep_job *job) {
    sy_sweep_axis *deep = &trial->sweep.axes[SY_Z], *down = &trial->sweep.axes[SY_Y];
    int threads = threads_for(device, &trial->sweep);
    double fetch = is_large(job) ? 3 : 1.5;
    int64_t fewest =
        fewest_strips(&trial->sweep, (int64_t)sy_type_size(job->type), ring_bytes(device));
    for (int64_t strips = fewest; fewest && strips <= fewest + 8; strips++) {
        sy_sweep_cut(down, sy_divide_up(down->length, strips), 0);
        if (strips > 1 && sy_tile_ring_of(&trial->sweep, (int64_t)sy_type_size(job->type)).bytes >
                              ring_bytes(device))
            continue;
        int64_t columns = down->tiles * trial->sweep.axes[SY_X].tiles;
        for (int64_t turns = 1; turns <= 8; turns *= 2) {
            int64_t parts = sy_max(turns * threads / columns, 1);
            sy_sweep_cut(deep, sy_divide_up(deep->length, parts), 0);
            double cost = cost_of(trial, threads, fetch);
            if (cost < best) {
                best = cost;
                *job = *trial;
            }
        }
    }
    return best;
}

static sy_status prepare(sy_device *device, sy_sweep_job *job) {
    enum {
        FEWEST_LINES = 8,
        MOST_LINES = 256
    };
    sy_sweep_job trial = *job;
    sy_sweep_axis *along = &trial.sweep.axes[SY_X];
    int64_t line = SY_CACHE_LINE / (int64_t)sy_type_size(job->type), part = INT64_MAX;
    double best = INFINITY;
    for (int64_t lines = MOST_LINES; lines >= FEWEST_LINES; lines -= (lines + 3) / 4) {
        int64_t narrower = sy_min(sy_even_part(along->length, lines * line, line), along->length);
        if (narrower < part) {
            sy_sweep_cut(along, part = narrower, 0);
            best = try_width(device, &trial, best, job);
        }
    }
    job->streams = is_large(job);
    return SY_OK;
}

typedef struct shared_sweep {
    const sy_sweep_job *job;
    sy_tile_kernel kernel;
    int64_t ring_bytes;
} shared_sweep;

static void run_tile(void *arg, int64_t tile, int lane) {
    const shared_sweep *shared = arg;
    shared->kernel(shared->job, tile, shared->job->scratch + lane * shared->ring_bytes);
}

static sy_status run(sy_device *device, void *stream, const sy_sweep_job *job) {
    (void)stream;
    const sy_tile_kernel *kernels =
        SY_FOR_TIER(device->runtime->cpu.tier, sy_stencil_baseline_kernels, sy_stencil_avx2_kernels,
                    sy_stencil_avx512_kernels);
    sy_sched_loop(device->runtime->sched, sy_sweep_tiles(&job->sweep),
                  threads_for(device, &job->sweep), run_tile,
                  &(shared_sweep){job, kernels[job->type == SY_F64], ring_bytes(device)});
    return SY_OK;
}

const sy_stencil_implementation sy_stencil_cpu = {SY_CPU_LEVELS, levels_for, scratch_bytes,
                                                  prepare,       run,        0.6};
