/* Raw kernels: CUDA or OpenCL source, launched on an explicit grid. */
#ifndef SYSTOLE_RAW_H
#define SYSTOLE_RAW_H

#include <systole/kernel.h>

/* SY_PARAMETERS(SY_IN(float, 1, x), SY_VALUE(int, n)), from SY_IN, SY_OUT, SY_INOUT and
 * SY_VALUE. */
#define SY_PARAMETERS(...)                                                                         \
    ((sy_parameters){SY_COUNT(__VA_ARGS__),                                                        \
                     SY_LIST_OF(sy_parameter, SY_EACH(SY_DESCRIBE, __VA_ARGS__))})

typedef struct sy_kernel_desc {
    const char *name; /* of the __global__ or __kernel function */
    /* The function's, in order. An array is passed as a pointer to its first element. */
    sy_parameters parameters;
    const char *cuda, *opencl; /* the source for each kind of device; one may be NULL */
} sy_kernel_desc;

/* Copies the description. The source is compiled when a device first needs it. */
SY_API sy_kernel *sy_kernel_create(const sy_kernel_desc *desc);

/* Safe while queued work or a graph uses the kernel. */
SY_API void sy_kernel_destroy(sy_kernel *kernel);

typedef struct sy_grid {
    sy_shape groups, threads; /* along x, y and z, as in SY_SHAPE(32, 8); threads are a group's */
    /* A group's dynamic shared memory. An OpenCL function gets it as one more parameter, which is a
     * __local pointer. */
    size_t shared_bytes;
} sy_grid;

/* The queue must name its device. */
SY_API sy_status sy_launch_grid(sy_queue *queue, sy_kernel *kernel, const sy_grid *grid,
                                sy_arguments arguments);

#endif
