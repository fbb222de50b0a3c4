/* What the host and the stencil's CUDA kernels agree on. */
#ifndef SY_OPS_STENCIL_CUDA_KERNELS_H
#define SY_OPS_STENCIL_CUDA_KERNELS_H

#include "base/number.h"
#include "ops/stencil/sweep.h"

#define SY_CUDA_LEVELS 4
#define SY_TILE_WIDTH 64 /* a pair of cells to each thread of a warp */

/* Each blocked kernel's type, warps, rows to a warp, planes in flight, whether it has a source, and
 * nanoseconds a plane on an H200. The last of each kind fits in 99 KiB of shared memory. */
#define SY_TILE_SHAPES(X)                                                                          \
    X(double, 8, 5, 4, 0, 1170)                                                                    \
    X(double, 8, 3, 2, 0, 770)                                                                     \
    X(double, 8, 4, 3, 1, 1330)                                                                    \
    X(double, 4, 4, 2, 1, 900)                                                                     \
    X(float, 12, 6, 4, 0, 1500)                                                                    \
    X(float, 8, 3, 4, 0, 640)                                                                      \
    X(float, 12, 4, 3, 1, 1300)                                                                    \
    X(float, 8, 3, 3, 1, 750)

/* Shared memory has two sets of each level's edges, and then the inputs' rings. */
#define SY_EDGE_PAIRS(warps) (2 * SY_CUDA_LEVELS * 2 * 32 * (warps))
#define SY_RING_PAIRS(warps, rows, stages, has_source)                                             \
    (((stages) + (has_source) * ((stages) + SY_CUDA_LEVELS)) * (rows)*32 * (warps))

typedef struct sy_sweep_arguments {
    sy_sweep sweep;
    char *storages[SY_SWEPT];
    int in_pairs; /* whether every array's rows are dense, and made of aligned pairs */
} sy_sweep_arguments;

#endif
