/* Finding devices, and their names. A driver is loaded only when its devices are wanted, so a
 * device's index in the runtime follows the order of discovery. */
#include "device/device.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

const sy_backend *const sy_backends[SY_BACKENDS] = {&sy_cpu_backend, &sy_cuda_backend,
                                                    &sy_opencl_backend};

static sy_status add_devices(sy_runtime *runtime, const sy_backend *backend) {
    int count = 0;
    SY_TRY(backend->count(&count));
    for (int ordinal = runtime->found[backend->id].count; ordinal < count; ordinal++) {
        SY_TRY(sy_device_add(runtime, backend, ordinal));
        runtime->found[backend->id].count++;
    }
    return SY_OK;
}

/* A search that ran out of memory goes on at the next call, if its indices can stay consecutive. */
static sy_found search(sy_runtime *runtime, sy_backend_id id) {
    sy_found *found = &runtime->found[id];
    pthread_mutex_lock(&runtime->searching);
    int first = atomic_load(&runtime->device_count) - found->count;
    bool resumes =
        found->failure.status == SY_NO_MEMORY && (!found->count || found->first == first);
    if (!found->first || resumes) {
        *found = (sy_found){.first = first, .count = found->count};
        sy_failure_keep(&found->failure, add_devices(runtime, sy_backends[id]));
    }
    sy_found so_far = *found;
    pthread_mutex_unlock(&runtime->searching);
    return so_far;
}

/* The OpenCL GPUs of a machine with CUDA are the same ones again, or weaker. */
void sy_devices_find_candidates(sy_runtime *runtime) {
    uint32_t candidates = 0;
    for (sy_backend_id id = SY_BACKEND_CUDA; id < SY_BACKENDS && !candidates; id++) {
        sy_found found = search(runtime, id);
        for (int index = found.first; index < found.first + found.count; index++)
            candidates |= (uint32_t)runtime->devices[index]->is_gpu << index;
    }
    atomic_store(&runtime->candidates, candidates | 1U << SY_HOST);
}

sy_device *sy_device_listed(sy_runtime *runtime, int position) {
    if (position <= 0)
        return position == 0 ? runtime->devices[SY_HOST] : NULL;
    for (sy_backend_id id = SY_BACKEND_CUDA; id < SY_BACKENDS; id++) {
        sy_found found = search(runtime, id);
        if (position <= found.count)
            return runtime->devices[found.first + position - 1];
        position -= found.count;
    }
    return NULL;
}

int sy_device_count(sy_runtime *runtime) {
    if (sy_runtime_check(runtime) != SY_OK)
        return 0;
    for (sy_backend_id id = SY_BACKEND_CUDA; id < SY_BACKENDS; id++)
        search(runtime, id);
    return atomic_load(&runtime->device_count);
}

static sy_status find_gpu(sy_runtime *runtime, const sy_backend *backend, long ordinal,
                          sy_device **device) {
    sy_found found = search(runtime, backend->id);
    if (ordinal < found.count) {
        *device = runtime->devices[found.first + ordinal];
        return SY_OK;
    }
    if (found.failure.status != SY_OK)
        return sy_fail(SY_UNAVAILABLE, "%s:%ld is not available: %s", backend->name, ordinal,
                       found.failure.message);
    return sy_fail(SY_UNAVAILABLE, "%s:%ld is not available: this machine has %d %s device%s",
                   backend->name, ordinal, found.count, backend->name, found.count == 1 ? "" : "s");
}

static sy_status find(sy_runtime *runtime, const char *name, sy_device **found) {
    *found = strcasecmp(name, "cpu") == 0 ? runtime->devices[SY_HOST] : NULL;
    if (*found || strcasecmp(name, "auto") == 0)
        return SY_OK;
    for (sy_backend_id id = SY_BACKEND_CUDA; id < SY_BACKENDS; id++) {
        const sy_backend *backend = sy_backends[id];
        size_t length = strlen(backend->name);
        if (strncasecmp(name, backend->name, length) != 0)
            continue;
        const char *number = name + length;
        char *end = NULL;
        if (!*number)
            return find_gpu(runtime, backend, 0, found);
        if (number[0] != ':' || !isdigit((unsigned char)number[1]))
            continue;
        long ordinal = strtol(number + 1, &end, 10);
        if (!*end)
            return find_gpu(runtime, backend, ordinal, found);
    }
    return sy_fail(SY_INVALID, "%s is \"%s\", not auto, cpu, cuda, cuda:N, opencl or opencl:N",
                   name == runtime->default_device ? "SYSTOLE_DEVICE" : "the device", name);
}

sy_status sy_device_open(sy_runtime *runtime, const char *name, sy_device **device) {
    SY_TRY(sy_runtime_check(runtime));
    SY_TRY(find(runtime, name ? name : runtime->default_device, device));
    return *device ? sy_device_start(*device) : SY_OK;
}
