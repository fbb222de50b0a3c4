/* The split product as the host uses it, for sy_matmul and as a part of other operations. */
#ifndef SY_OPS_MATMUL_CUDA_HALVES_H
#define SY_OPS_MATMUL_CUDA_HALVES_H

#include "device/cuda/kernel.h"
#include "ops/matmul/cuda/split.h"

/* Whether its tensor cores do three products in well under the time of one in f32. */
bool sy_split_suits(const sy_device *device);

bool sy_split_is_on_hopper(const sy_device *device);

/* A plan must call this before its steps call those that take a stream. */
sy_status sy_split_load(sy_device *device);

/* A form, with no data yet, and its size. */
sy_halves sy_halves_for(int64_t batch, int64_t lines, int64_t depth);
int64_t sy_halves_bytes(const sy_halves *form, bool of_columns);

/* The packing needs all but its surveys. */
sy_status sy_split_pack(sy_device *device, void *stream, sy_split_packing packing, bool of_columns);

/* Chooses the tiles, and at most so many parts, from the job's sizes. */
void sy_split_arrange(const sy_device *device, sy_split_job *job, bool is_fused,
                      int64_t most_parts);
void sy_split_tile(sy_split_job *job, bool is_fused, unsigned width, unsigned parts);
int64_t sy_split_doubt_bytes(const sy_split_job *job);

/* An operation's kernels for one way to multiply, one for each tiling. X makes an entry. */
typedef struct sy_split_kernels {
    sy_cuda_kernel of[SY_GPU_TIERS][2];
} sy_split_kernels;

#define SY_SPLIT_KERNELS(X)                                                                        \
    {                                                                                              \
        {                                                                                          \
            [SY_GPU_AMPERE] =                                                                      \
            { SY_SPLIT_AMPERE_TILINGS(X) },                                                        \
            [SY_GPU_HOPPER] = {                                                                    \
                SY_SPLIT_HOPPER_TILINGS(X)                                                         \
            }                                                                                      \
        }                                                                                          \
    }

sy_status sy_split_kernels_load(sy_device *device, const sy_split_kernels *kernels);
const sy_cuda_kernel *sy_split_kernel(const sy_device *device, const sy_split_kernels *kernels,
                                      const sy_split_job *job);

/* The product of two forms. */
sy_status sy_split_multiply(sy_device *device, void *stream, sy_split_job *job);

#endif
