/* The convolution's portable kernels, in CUDA's dialect. */
#pragma once

#include <stdint.h>

#include "ops/conv/cuda/arguments.h"

#define SY_PORTABLE __device__ __forceinline__
#define SY_TILED template <int FILTERS, int PIXELS, int DEPTH, int BLOCKS> SY_PORTABLE
#define TILING <FILTERS, PIXELS, DEPTH, BLOCKS>
#define SY_GLOBAL
#define SY_LOCAL
#define SY_GROUP blockIdx.x
#define SY_THREAD threadIdx.x
#define SY_BARRIER __syncthreads()

#include "ops/conv/gpu/common.inc"
#include "ops/conv/winograd.h"

#include "device/cuda/ptx.cuh"
#include "ops/conv/gpu/implicit.inc"
#include "ops/conv/gpu/plain.inc"
#include "ops/conv/gpu/transforms.inc"

SY_PORTABLE sy_conv_arrays begin(const sy_conv_cuda_arguments &given, bool lets_next_begin = true) {
    await_others(lets_next_begin);
    float *const *first = (float *const *)given.storages;
    const sy_tensor *tensors = given.job.tensors;
    return {first[SY_INPUT] + tensors[SY_INPUT].first,
            first[SY_FILTERS] + tensors[SY_FILTERS].first,
            first[SY_BIAS] + tensors[SY_BIAS].first,
            first[SY_OUTPUT] + tensors[SY_OUTPUT].first,
            first[SY_FORM],
            first[SY_TILES],
            first[SY_PRODUCTS]};
}
