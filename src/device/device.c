/* Finding, naming, starting and stopping devices. */
#include "device/device.h"

#include "device/timeline.h"
#include "device/transfer.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const sy_backend *const gpu_backends[] = {&sy_cuda_backend};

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

static sy_status add_devices(sy_runtime *runtime, const sy_backend *backend) {
    int count = 0;
    SY_TRY(backend->count(&count));
    for (int ordinal = 0; ordinal < count; ordinal++)
        SY_TRY(sy_device_add(runtime, backend, ordinal));
    return SY_OK;
}

int sy_devices_search(sy_runtime *runtime) {
    pthread_mutex_lock(&runtime->searching);
    for (size_t i = 0; i < SY_LENGTH(gpu_backends) && !atomic_load(&runtime->searched); i++)
        sy_failure_keep(&runtime->absent[gpu_backends[i]->id],
                        add_devices(runtime, gpu_backends[i]));
    atomic_store(&runtime->searched, true);
    pthread_mutex_unlock(&runtime->searching);
    return atomic_load(&runtime->device_count);
}

static void stop(sy_device *device) {
    sy_timeline_destroy(device);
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

static sy_status find_gpu(sy_runtime *runtime, const sy_backend *backend, long ordinal,
                          sy_device **found) {
    int count = sy_devices_search(runtime), present = 0;
    for (int i = 0; i < count; i++)
        if (runtime->devices[i]->backend == backend && present++ == ordinal) {
            *found = runtime->devices[i];
            return SY_OK;
        }
    const sy_failure *absent = &runtime->absent[backend->id];
    if (absent->status != SY_OK)
        return sy_fail(SY_UNAVAILABLE, "%s:%ld is not available: %s", backend->name, ordinal,
                       absent->message);
    return sy_fail(SY_UNAVAILABLE, "%s:%ld is not available: this machine has %d %s device%s",
                   backend->name, ordinal, present, backend->name, present == 1 ? "" : "s");
}

static sy_status find(sy_runtime *runtime, const char *name, sy_device **found) {
    *found = strcasecmp(name, "cpu") == 0 ? runtime->devices[SY_HOST] : NULL;
    if (*found || strcasecmp(name, "auto") == 0)
        return SY_OK;
    for (size_t i = 0; i < SY_LENGTH(gpu_backends); i++) {
        size_t length = strlen(gpu_backends[i]->name);
        if (strncasecmp(name, gpu_backends[i]->name, length) != 0)
            continue;
        const char *number = name + length;
        char *end = NULL;
        if (!*number)
            return find_gpu(runtime, gpu_backends[i], 0, found);
        if (number[0] != ':' || !isdigit((unsigned char)number[1]))
            continue;
        long ordinal = strtol(number + 1, &end, 10);
        if (!*end)
            return find_gpu(runtime, gpu_backends[i], ordinal, found);
    }
    return sy_fail(SY_INVALID, "%s is \"%s\", not auto, cpu, cuda or cuda:N",
                   name == runtime->default_device ? "SYSTOLE_DEVICE" : "the device", name);
}

sy_status sy_device_open(sy_runtime *runtime, const char *name, sy_device **device) {
    SY_TRY(sy_runtime_check(runtime));
    SY_TRY(find(runtime, name ? name : runtime->default_device, device));
    return *device ? sy_device_start(*device) : SY_OK;
}

static void *warm_first_gpu(void *arg) {
    sy_runtime *runtime = arg;
    if (sy_devices_search(runtime) > 1) {
        sy_device *device = runtime->devices[1];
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
