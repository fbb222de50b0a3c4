/* What sy_stencil's parts share. */
#ifndef SY_OPS_STENCIL_STENCIL_H
#define SY_OPS_STENCIL_STENCIL_H

#include "base/number.h"
#include "graph/operation.h"
#include "ops/stencil/sweep.h"

#include <systole/stencil.h>

/* The operation's arguments, and those of its step. The accesses of both are from, the source and
 * the spare if there are such, and to. */
typedef struct sy_stencil_arguments {
    int64_t steps;
    double weights[3], factors[3][2], offsets[3][2];
    uint8_t kinds[3][2];
    bool has_source, has_spare;
    enum {
        SY_STENCIL_AUTO,
        SY_STENCIL_BLOCKED,
        SY_STENCIL_SINGLE
    } algorithm;
} sy_stencil_arguments;

static inline bool sy_stencil_is_open(const sy_stencil_arguments *arguments) {
    bool any = false;
    for (int face = 0; face < 6; face++)
        any |= arguments->kinds[face / 2][face % 2] == SY_OPEN;
    return any;
}

/* A sweep, with what only the host needs. */
typedef struct sy_sweep_job {
    sy_sweep sweep;
    sy_type type;
    int kernel;   /* these two are the implementation's choices */
    bool streams; /* whether the output goes past the caches */
    char *storages[SY_SWEPT], *scratch;
} sy_sweep_job;

typedef struct sy_stencil_implementation {
    int depth; /* the most levels to a sweep */
    /* Optional: how many levels suit a grid, and the scratch memory for any sweep. */
    int (*levels_for)(const sy_device *device, int64_t cells, int64_t planes);
    int64_t (*scratch_bytes)(const sy_device *device);
    /* Cuts the axes into tiles, and chooses and loads a kernel. The storages are not known yet. */
    sy_status (*prepare)(sy_device *device, sy_sweep_job *job);
    sy_status (*run)(sy_device *device, void *stream, const sy_sweep_job *job);
    /* For each cell and step, the bytes that memory could move in as long, over an element's. */
    double elements_a_step;
} sy_stencil_implementation;

extern const sy_stencil_implementation sy_stencil_cpu, sy_stencil_cuda, sy_stencil_opencl;
extern const sy_stencil_implementation *const sy_stencil_implementations[SY_BACKENDS];

/* sweeps.c */
sy_status sy_stencil_plan(const sy_operation *operation, sy_plan *plan);

static inline void sy_sweep_cut(sy_sweep_axis *axis, int64_t cells, int margin) {
    axis->part = cells;
    axis->tiles = sy_divide_up(axis->length, cells);
    axis->margin = margin;
}

static inline int64_t sy_sweep_tiles(const sy_sweep *sweep) {
    return sweep->axes[SY_Z].tiles * sweep->axes[SY_Y].tiles * sweep->axes[SY_X].tiles;
}

/* For single.inc, in groups of this many threads. */
#define SY_SINGLE_THREADS 256

static inline void sy_sweep_cut_single(sy_sweep *sweep) {
    enum {
        WIDTH = 64,
        MANY_GROUPS = 2048
    };
    sy_sweep_cut(&sweep->axes[SY_X], WIDTH, 0);
    sy_sweep_cut(&sweep->axes[SY_Y], SY_SINGLE_THREADS / WIDTH, 0);
    sy_sweep_cut(&sweep->axes[SY_Z], 1, 0);
    sy_sweep_cut(&sweep->axes[SY_Z], sy_clamp(sy_sweep_tiles(sweep) / MANY_GROUPS, 1, 8), 0);
}

#endif
