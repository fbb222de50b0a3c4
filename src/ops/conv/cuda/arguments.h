/* The one argument of the convolution's CUDA kernels. */
#ifndef SY_OPS_CONV_CUDA_ARGUMENTS_H
#define SY_OPS_CONV_CUDA_ARGUMENTS_H

#include "ops/conv/layer.h"

#include "ops/conv/gpu/kernels.h"
#include "ops/matmul/cuda/split.h"

typedef struct sy_conv_cuda_arguments {
    sy_conv_launch job;
    char *storages[SY_CONV_ARRAYS];
} sy_conv_cuda_arguments;

/* Those for the tensor cores also know the product that they feed, or make. */
typedef struct sy_conv_split_arguments {
    sy_conv_cuda_arguments conv;
    sy_split_job split;
    sy_divisor patches[2]; /* down an image, and across it */
} sy_conv_split_arguments;

/* A block of the kernel for patches. */
enum {
    SY_PATCH_THREADS = 256,
    SY_PATCH_FILTERS = 64,
    SY_PATCH_MOST_CHANNELS = 64,
    SY_PATCH_SHARED_BYTES = 9 * SY_PATCH_FILTERS * SY_PATCH_MOST_CHANNELS * 4 + 1024,
    SY_PATCH_ROWS = 14,
    SY_PATCH_COLUMNS = 8
};

#endif
