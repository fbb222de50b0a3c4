/* The CUDA backend: devices, streams and events, on the driver's primary contexts. */
#include "device/cuda/blas.h"
#include "device/cuda/compiler.h"
#include "device/cuda/graph.h"
#include "device/cuda/kernel.h"
#include "device/cuda/memory.h"

#include <stdlib.h>

static const char *const tier_names[SY_GPU_TIERS] = {"ampere", "hopper"};
static const char too_old[] = "too old";

static sy_status count(int *devices) {
    SY_TRY(sy_cuda_load());
    if (sy_cuda.cuDeviceGetCount(devices) != CUDA_SUCCESS)
        return sy_fail(SY_UNAVAILABLE, "the driver cannot count its devices");
    return SY_OK;
}

static CUdevice handle_of(const sy_device *device) {
    CUdevice handle = 0;
    sy_cuda.cuDeviceGet(&handle, device->ordinal);
    return handle;
}

static int attribute(const sy_device *device, CUdevice_attribute which) {
    int value = 0;
    sy_cuda.cuDeviceGetAttribute(&value, which, handle_of(device));
    return value;
}

static sy_status describe(sy_device *device) {
    int limit = 0;
    SY_TRY(sy_tier_limit("SYSTOLE_GPU_TIER", tier_names, SY_GPU_TIERS, &limit));
    SY_TRY(sy_cuda_check(
        device, "cuDeviceGetName",
        sy_cuda.cuDeviceGetName(device->model, sizeof device->model, handle_of(device))));
    SY_TRY(sy_cuda_check(device, "cuDeviceTotalMem",
                         sy_cuda.cuDeviceTotalMem(&device->memory, handle_of(device))));
    int major = attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
    int minor = attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    bool hopper = major == 9 && minor == 0 && limit >= SY_GPU_HOPPER;
    device->tier = major < 8 ? too_old : tier_names[hopper ? SY_GPU_HOPPER : SY_GPU_AMPERE];
    device->units = attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    device->is_gpu = true;
    device->most_threads = attribute(device, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    device->most_shared_bytes =
        (size_t)attribute(device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);

    /* The backend's figures are those of 132 Hopper multiprocessors. */
    device->speeds = device->backend->speeds;
    double share = device->units / 132.0;
    device->speeds.memory_rate *= share;
    device->speeds.f32_rate *= share;
    device->speeds.f64_rate *= share * (minor == 0 && major < 12 ? 1 : 1.0 / 64);
    device->speeds.i8_rate *= share * (hopper ? 1 : 0.4);
    return SY_OK;
}

static void stop(sy_device *device) {
    sy_cuda_state *state = sy_cuda_of(device);
    if (state->context) {
        sy_blas_stop(device);
        sy_cuda_kernels_unload(device);
        sy_cuda.cuDevicePrimaryCtxRelease(handle_of(device));
    }
    pthread_mutex_destroy(&state->kernel_lock);
    pthread_mutex_destroy(&state->blas_lock);
    free(state);
    device->state = NULL;
}

static sy_status start(sy_device *device) {
    if (device->tier == too_old)
        return sy_fail(SY_UNAVAILABLE, "%s (%s) has a compute capability below 8.0", device->name,
                       device->model);
    if (!attribute(device, CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM))
        return sy_fail(SY_UNAVAILABLE, "%s cannot address pinned host memory", device->name);
    sy_cuda_state *state = device->state = calloc(1, sizeof *state);
    if (!state)
        return sy_fail_memory();
    pthread_mutex_init(&state->kernel_lock, NULL);
    pthread_mutex_init(&state->blas_lock, NULL);
    state->capability = 10 * attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                        attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    state->tier = device->tier == tier_names[SY_GPU_HOPPER] ? SY_GPU_HOPPER : SY_GPU_AMPERE;

    sy_status status =
        sy_cuda_check(device, "cuDevicePrimaryCtxRetain",
                      sy_cuda.cuDevicePrimaryCtxRetain(&state->context, handle_of(device)));
    if (status == SY_OK)
        status = sy_cuda_memory_start(device);
    if (status != SY_OK)
        stop(device);
    return status;
}

static sy_status stream_create(sy_device *device, void **stream) {
    return SY_CUDA(device, cuStreamCreate, (CUstream *)stream, CU_STREAM_NON_BLOCKING);
}

static void stream_destroy(sy_device *device, void *stream) {
    SY_CUDA_QUIETLY(device, cuStreamDestroy, stream);
}

static bool stream_is_idle(sy_device *device, void *stream) {
    sy_cuda_enter(device);
    bool idle = sy_cuda.cuStreamQuery(stream) == CUDA_SUCCESS;
    sy_cuda_leave(SY_OK);
    return idle;
}

static sy_status stream_follow(sy_device *device, void *stream, void *event) {
    return SY_CUDA(device, cuStreamWaitEvent, stream, event, 0);
}

static sy_status event_record(sy_device *device, void *stream, void **event) {
    if (!*event)
        SY_TRY(SY_CUDA(device, cuEventCreate, (CUevent *)event, CU_EVENT_DISABLE_TIMING));
    return SY_CUDA(device, cuEventRecord, *event, stream);
}

static sy_status event_poll(sy_device *device, void *event, bool *reached) {
    sy_cuda_enter(device);
    CUresult result = sy_cuda.cuEventQuery(event);
    *reached = result == CUDA_SUCCESS;
    return sy_cuda_leave(
        result == CUDA_ERROR_NOT_READY ? SY_OK : sy_cuda_check(device, "cuEventQuery", result));
}

static sy_status event_wait(sy_device *device, void *event) {
    return SY_CUDA(device, cuEventSynchronize, event);
}

static void event_destroy(sy_device *device, void *event) {
    if (event)
        SY_CUDA_QUIETLY(device, cuEventDestroy, event);
}

static sy_status timer_record(sy_device *device, void *stream, void **event) {
    SY_TRY(SY_CUDA(device, cuEventCreate, (CUevent *)event, CU_EVENT_DEFAULT));
    return event_record(device, stream, event);
}

static sy_status timer_between(sy_device *device, void *first, void *second, double *seconds) {
    float milliseconds = 0;
    SY_TRY(SY_CUDA(device, cuEventElapsedTime, &milliseconds, first, second));
    *seconds = 1e-3 * milliseconds;
    return SY_OK;
}

const sy_backend sy_cuda_backend = {
    .id = SY_BACKEND_CUDA,
    .name = "cuda",
    .speeds = {.start_seconds = 0.45,
               .launch_seconds = 12e-6,
               .transfer_seconds = 6e-6,
               .bus_rate = 50e9,
               .memory_rate = 2.5e12,
               .f32_rate = 48e12,
               .f64_rate = 55e12,
               .i8_rate = 1200e12},
    .compiler = &sy_cuda_compiler,
    .count = count,
    .describe = describe,
    .start = start,
    .stop = stop,
    .enter = sy_cuda_enter,
    .leave = sy_cuda_leave,
    .allocate = sy_cuda_allocate,
    .release = sy_cuda_release,
    .walk = sy_cuda_walk,
    .ring_allocate = sy_cuda_ring_allocate,
    .ring_release = sy_cuda_ring_release,
    .pin = sy_cuda_pin,
    .unpin = sy_cuda_unpin,
    .transfer = sy_cuda_transfer,
    .check_pointer = sy_cuda_check_pointer,
    .stream_create = stream_create,
    .stream_destroy = stream_destroy,
    .stream_is_idle = stream_is_idle,
    .stream_follow = stream_follow,
    .event_record = event_record,
    .event_poll = event_poll,
    .event_wait = event_wait,
    .event_destroy = event_destroy,
    .timer_record = timer_record,
    .timer_between = timer_between,
    .capture_begin = sy_cuda_capture_begin,
    .capture_after = sy_cuda_capture_after,
    .capture_tail = sy_cuda_capture_tail,
    .capture_end = sy_cuda_capture_end,
    .graph_launch = sy_cuda_graph_launch,
    .graph_destroy = sy_cuda_graph_destroy,
};
