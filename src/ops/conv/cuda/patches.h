/* Hopper's direct convolution for 3 x 3 layers of few channels. */
#ifndef SY_OPS_CONV_CUDA_PATCHES_H
#define SY_OPS_CONV_CUDA_PATCHES_H

#include "ops/conv/conv.h"
#include "ops/matmul/cuda/split.h"

bool sy_patches_apply(const sy_device *device, const sy_layer *layer);
bool sy_patches_beat_winograd(const sy_device *device, const sy_layer *layer);
sy_status sy_patches_load(sy_device *device);

/* Of the product, it needs the split filters alone. */
sy_status sy_patches_run(sy_device *device, void *stream, const sy_conv_job *job,
                         const sy_split_job *product);

#endif
