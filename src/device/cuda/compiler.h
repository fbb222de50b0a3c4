/* The compiler of the CUDA backend's table. */
#ifndef SY_DEVICE_CUDA_COMPILER_H
#define SY_DEVICE_CUDA_COMPILER_H

#include "device/compiler.h"

extern const sy_compiler sy_cuda_compiler;

#endif
