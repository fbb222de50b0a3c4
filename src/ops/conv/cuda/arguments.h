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

/* Those for the tensor cores also know the product that they feed, or end. */
typedef struct sy_conv_split_arguments {
    sy_conv_cuda_arguments conv;
    sy_split_job split;
} sy_conv_split_arguments;

/* The tiling that does again what is in doubt, and its threads. */
#define SY_REDO_FILTERS 32
#define SY_REDO_PIXELS 64
#define SY_REDO_DEPTH 16
#define SY_REDO_THREADS SY_IMPLICIT_THREADS(SY_REDO_FILTERS, SY_REDO_PIXELS, 1)

#endif
