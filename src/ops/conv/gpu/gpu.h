/* The convolution's GPU kernels, which CUDA and OpenCL each build from the same text. */
#ifndef SY_OPS_CONV_GPU_GPU_H
#define SY_OPS_CONV_GPU_GPU_H

#include "ops/conv/conv.h"
#include "ops/conv/gpu/kernels.h"
#include "ops/matmul/product.h"

#define SY_TILING_ENUMERATOR(name, filters, pixels, depth, blocks, speed) SY_IMPLICIT_##name,

typedef enum sy_conv_kernel {
    SY_IMPLICIT_TILINGS(SY_TILING_ENUMERATOR) SY_CONV_TILINGS,
    SY_KERNEL_PLAIN = SY_CONV_TILINGS,
    SY_KERNEL_PACK,
    SY_KERNEL_FILTERS,
    SY_KERNEL_INPUT,
    SY_KERNEL_OUTPUT,
    SY_CONV_KERNELS
} sy_conv_kernel;

/* A backend's own way for layers that its tensor cores gain on. */
typedef struct sy_conv_tensor_cores {
    bool (*beat_winograd)(const sy_device *device, const sy_layer *layer);
    bool (*gain)(const sy_device *device, int64_t budget, const sy_conv_job *job);
    sy_status (*arrange)(sy_device *device, int64_t budget, sy_conv_job *job, sy_conv_needs *needs);
    sy_status (*run)(sy_device *device, void *stream, sy_conv_phase phase, const sy_conv_job *job);
} sy_conv_tensor_cores;

typedef struct sy_conv_launcher {
    sy_status (*load)(sy_device *device, sy_conv_kernel kernel);
    /* The storages are all the device's, even those that the kernel does not touch. */
    sy_status (*launch)(sy_device *device, void *stream, sy_conv_kernel kernel, int64_t groups,
                        char *const storages[SY_CONV_ARRAYS], const sy_conv_launch *job);
    double (*compiling_seconds)(const sy_device *device); /* optional */
    const sy_conv_tensor_cores *tensor_cores;             /* optional */
} sy_conv_launcher;

extern const sy_conv_launcher sy_conv_cuda, sy_conv_opencl;
extern const sy_conv_tensor_cores sy_conv_split;

/* gpu.c: the parts of the plain way that tensor cores build on. */

/* The prepared filters, as the columns of a batch of products, and the size of that form. */
sy_matrix sy_conv_filter_matrix(const sy_conv_job *job);
int64_t sy_conv_form_bytes(const sy_conv_job *job);
/* Winograd's tiles (end 0) or products (end 1), as channels by tiles, and their size. */
sy_matrix sy_conv_spectrum_matrix(const sy_conv_job *job, int end);
int64_t sy_conv_spectrum_bytes(const sy_conv_job *job, int end);
/* Sets Winograd's block, within a budget that has so many bytes for each tile. */
void sy_conv_choose_block(int64_t budget, int64_t tile_bytes, sy_conv_job *job);
int64_t sy_conv_peak_bytes(const sy_conv_job *job);

sy_conv_launch sy_conv_launch_of(const sy_device *device, const sy_conv_job *job,
                                 char *storages[SY_CONV_ARRAYS]);
sy_status sy_conv_run_plainly(sy_device *device, void *stream, sy_conv_phase phase,
                              const sy_conv_job *job);

#endif
