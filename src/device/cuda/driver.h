/* The CUDA driver, loaded on first use, and a started device's state. */
#ifndef SY_DEVICE_CUDA_DRIVER_H
#define SY_DEVICE_CUDA_DRIVER_H

#include "base/load.h"
#include "device/device.h"

#include <cuda.h>

/* clang-format off */
#define SY_CUDA_FUNCTIONS(X)                                                                       \
    X(cuInit) X(cuGetErrorString)                                                                  \
    X(cuDeviceGetCount) X(cuDeviceGet) X(cuDeviceGetName) X(cuDeviceGetAttribute)                  \
    X(cuDeviceTotalMem) X(cuDevicePrimaryCtxRetain) X(cuDevicePrimaryCtxRelease)                   \
    X(cuCtxPushCurrent) X(cuCtxPopCurrent)                                                         \
    X(cuMemAlloc) X(cuMemFree) X(cuMemHostRegister) X(cuMemHostUnregister)                         \
    X(cuPointerGetAttributes) X(cuMemcpyAsync)                                                     \
    X(cuStreamCreate) X(cuStreamDestroy) X(cuStreamWaitEvent) X(cuStreamQuery)                     \
    X(cuEventCreate) X(cuEventDestroy) X(cuEventRecord) X(cuEventQuery) X(cuEventSynchronize)      \
    X(cuModuleLoadData) X(cuModuleUnload) X(cuModuleGetFunction) X(cuFuncSetAttribute)             \
    X(cuFuncGetAttribute) X(cuOccupancyMaxPotentialBlockSize) X(cuLaunchKernelEx)                  \
    X(cuStreamBeginCapture) X(cuStreamEndCapture) X(cuStreamGetCaptureInfo_v3)                     \
    X(cuStreamUpdateCaptureDependencies_v2) X(cuGraphAddEmptyNode) X(cuGraphInstantiate)           \
    X(cuGraphLaunch) X(cuGraphDestroy) X(cuGraphExecDestroy) X(cuEventElapsedTime)                 \
    X(cuGraphCreate) X(cuGraphConditionalHandleCreate) X(cuGraphAddNode_v2)                        \
    X(cuStreamBeginCaptureToGraph)
/* clang-format on */

extern struct sy_cuda_driver { SY_CUDA_FUNCTIONS(SY_FUNCTION_FIELD) } sy_cuda;

typedef enum sy_gpu_tier {
    SY_GPU_AMPERE, /* any compute capability from 8.0 */
    SY_GPU_HOPPER, /* 9.0 exactly */
    SY_GPU_TIERS
} sy_gpu_tier;

typedef struct sy_cuda_state {
    CUcontext context;
    int capability; /* 90 for 9.0 */
    sy_gpu_tier tier;

    pthread_mutex_t kernel_lock;
    _Atomic(struct sy_cuda_loaded *) kernels;

    pthread_mutex_t blas_lock;
    _Atomic(void *) blas;
} sy_cuda_state;

static inline sy_cuda_state *sy_cuda_of(const sy_device *device) {
    return device->state;
}

/* An estimate may come before the device has started, and then it counts as a Hopper. */
static inline sy_gpu_tier sy_cuda_tier(const sy_device *device) {
    return atomic_load(&device->started) ? sy_cuda_of(device)->tier : SY_GPU_HOPPER;
}

/* Loads and initialises the driver, once in a process. */
sy_status sy_cuda_load(void);

/* Turns a result into a status. One that leaves the context unusable marks the device lost. */
sy_status sy_cuda_check(sy_device *device, const char *function, CUresult result);

/* The device's context is current between these two, and the caller's own is restored. */
void sy_cuda_enter(const sy_device *device);
sy_status sy_cuda_leave(sy_status status);

#define SY_CUDA(device, function, ...)                                                             \
    (sy_cuda_enter(device),                                                                        \
     sy_cuda_leave(sy_cuda_check(device, #function, sy_cuda.function(__VA_ARGS__))))

/* For clean-ups, which have no use for a failure and must keep the thread's message. */
#define SY_CUDA_QUIETLY(device, function, ...)                                                     \
    (sy_cuda_enter(device), (void)sy_cuda.function(__VA_ARGS__), (void)sy_cuda_leave(SY_OK))

#endif
