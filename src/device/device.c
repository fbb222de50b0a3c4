/* Adding, starting and stopping devices. */
#include "device/device.h"

#include "device/module.h"
#include "device/timeline.h"
#include "device/transfer.h"

#include <stdio.h>
#include <stdlib.h>

sy_status sy_device_add(sy_runtime *runtime, const sy_backend *backend, int ordinal) {
    int index = atomic_load(&runtime->device_count);
    if (index == SY_MAX_DEVICES)
        return sy_fail(SY_UNAVAILABLE, "at most %d GPUs are used", SY_MAX_DEVICES - 1);
    sy_device *device = calloc(1, sizeof *device);
    if (!device)
        return sy_fail_memory();
    device->backend = backend;
    device->runtime = runtime;
    device->index = index;
    device->ordinal = ordinal;
    if (index == SY_HOST)
        snprintf(device->name, sizeof device->name, "%s", backend->name);
    else
        snprintf(device->name, sizeof device->name, "%s:%d", backend->name, ordinal);

    sy_status status = backend->describe(device);
    if (status != SY_OK) {
        free(device);
        return status;
    }
    pthread_mutex_init(&device->starting, NULL);
    device->pool.cap = runtime->pool_bytes ? runtime->pool_bytes : device->memory / 8;
    runtime->devices[index] = device;
    atomic_store(&runtime->device_count, index + 1);
    return SY_OK;
}

static void stop(sy_device *device) {
    sy_timeline_destroy(device);
    sy_modules_unload(device);
    sy_pool_trim(device);
    sy_ring_destroy(device);
    sy_streams_destroy(device);
    if (device->backend->stop)
        device->backend->stop(device);
}

static sy_status start(sy_device *device) {
    if (device->index == SY_HOST)
        return SY_OK;
    SY_TRY(device->backend->start(device));
    sy_status status = sy_ring_create(device);
    sy_stream **streams[] = {&device->upload, &device->download, &device->sweeper};
    for (size_t i = 0; i < SY_LENGTH(streams) && status == SY_OK; i++)
        status = sy_stream_acquire(device, streams[i]);
    if (status != SY_OK)
        stop(device);
    return status;
}

sy_status sy_device_start(sy_device *device) {
    if (atomic_load(&device->started))
        return sy_device_check(device);
    pthread_mutex_lock(&device->starting);
    sy_status status = atomic_load(&device->started) ? SY_OK : start(device);
    if (!atomic_load(&device->started)) /* so that "auto" does not keep trying */
        atomic_store(&device->lost, status == SY_UNAVAILABLE);
    atomic_store(&device->started, status == SY_OK);
    pthread_mutex_unlock(&device->starting);
    return status;
}

void sy_device_destroy(sy_device *device) {
    if (atomic_load(&device->started))
        stop(device);
    pthread_mutex_destroy(&device->starting);
    free(device);
}

static void *warm_first_gpu(void *arg) {
    sy_runtime *runtime = arg;
    sy_devices_find_candidates(runtime);
    uint32_t gpus = atomic_load(&runtime->candidates) & ~(1U << SY_HOST);
    if (gpus) {
        sy_device *device = runtime->devices[__builtin_ctz(gpus)];
        if (sy_device_start(device) == SY_OK && sy_ring_prepare(device) == SY_OK && runtime->warm)
            runtime->warm(device);
    }
    atomic_store(&runtime->warming, false);
    return NULL;
}

void sy_devices_warm(sy_runtime *runtime, sy_status (*warm)(sy_device *device)) {
    sy_lock_take(&runtime->warm_lock);
    if (!atomic_load(&runtime->warming)) {
        if (runtime->has_warmer)
            pthread_join(runtime->warmer, NULL);
        runtime->warm = warm;
        atomic_store(&runtime->warming, true);
        runtime->has_warmer = sy_thread_start(&runtime->warmer, warm_first_gpu, runtime) == SY_OK;
        if (!runtime->has_warmer)
            atomic_store(&runtime->warming, false);
    }
    sy_lock_give(&runtime->warm_lock);
}
