/* A runtime's life, and the public calls that take nothing but a runtime. */
#include "device/device.h"

#include "base/file.h"
#include "device/timeline.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    DISK_CACHE_MIB = 256,
    MOST_DISK_CACHE_MIB = 1 << 20
};

/* Leaves value alone if the variable is not set. */
static sy_status read_setting(const char *variable, int least, int most, int *value) {
    const char *setting = getenv(variable);
    if (!setting || !*setting)
        return SY_OK;
    char *end = NULL;
    long number = strtol(setting, &end, 10);
    if (*end || number < least || number > most)
        return sy_fail(SY_INVALID, "%s is \"%s\", not a number from %d to %d", variable, setting,
                       least, most);
    *value = (int)number;
    return SY_OK;
}

static sy_status choose_threads(int asked, int *threads) {
    *threads = asked;
    if (asked < 0 || asked > SY_MAX_THREADS)
        return sy_fail(SY_INVALID, "threads is %d, not 1 to %d", asked, SY_MAX_THREADS);
    if (*threads == 0)
        SY_TRY(read_setting("SYSTOLE_THREADS", 1, SY_MAX_THREADS, threads));
    if (*threads == 0)
        *threads = (int)sy_min(sy_process_quota().cpus, SY_MAX_THREADS);
    return SY_OK;
}

static sy_status set_up_kernels(sy_runtime *runtime, const sy_runtime_desc *desc) {
    int checks_bounds = 0, cache_mib = DISK_CACHE_MIB;
    SY_TRY(read_setting("SYSTOLE_CHECK_BOUNDS", 0, 1, &checks_bounds));
    SY_TRY(read_setting("SYSTOLE_CACHE_MIB", 0, MOST_DISK_CACHE_MIB, &cache_mib));
    runtime->checks_bounds = desc->check_bounds || checks_bounds;
    runtime->has_launch_cache = !desc->no_launch_cache;
    runtime->disk_cache_bytes = (size_t)cache_mib * SY_MIB;
    return SY_OK;
}

/* Runtimes after the first that SYSTOLE_TRACE applies to add ".2", ".3" and so on to its name. */
static sy_status start_tracing(sy_runtime *runtime, const char *path) {
    static atomic_int traced_by_default;
    int number = 1;
    if (!path && (path = getenv("SYSTOLE_TRACE")) && *path)
        number += atomic_fetch_add(&traced_by_default, 1);
    if (!path || !*path)
        return SY_OK;
    char *name = NULL;
    if ((number > 1 ? asprintf(&name, "%s.%d", path, number) : asprintf(&name, "%s", path)) < 0)
        return sy_fail_memory();
    runtime->trace_path = name;
    SY_TRY(sy_file_check(name));
    return sy_trace_create(&runtime->trace);
}

static sy_status set_up(sy_runtime *runtime, const sy_runtime_desc *desc) {
    int threads = 0, tier = 0;
    SY_TRY(choose_threads(desc->threads, &threads));
    SY_TRY(sy_tier_limit("SYSTOLE_CPU_TIER", sy_cpu_tier_names, SY_CPU_TIERS, &tier));
    runtime->cpu = sy_cpu_detect((sy_cpu_tier)tier);
    runtime->pool_bytes = desc->pool_bytes;
    SY_TRY(set_up_kernels(runtime, desc));
    const char *device = getenv("SYSTOLE_DEVICE");
    snprintf(runtime->default_device, sizeof runtime->default_device, "%s",
             device && *device ? device : "auto");
    runtime->threads = threads;
    /* This is quick only while the process has one thread, so it comes before the workers. */
    runtime->has_barrier = threads > 1 && sy_barrier_everywhere_prepare();
    SY_TRY(start_tracing(runtime, desc->trace));
    SY_TRY(sy_sched_create(threads, runtime->trace, &runtime->sched));
    SY_TRY(sy_device_add(runtime, &sy_cpu_backend, 0));
    return sy_device_start(runtime->devices[SY_HOST]);
}

static sy_status create(const sy_runtime_desc *desc, sy_runtime **made) {
    if (!made)
        return sy_fail(SY_INVALID, "runtime is NULL");
    sy_process_count_forks();
    sy_runtime *runtime = *made = calloc(1, sizeof *runtime);
    if (!runtime)
        return sy_fail_memory();
    runtime->forks = sy_process_forks;
    atomic_init(&runtime->references, 1);
    pthread_mutex_init(&runtime->searching, NULL);
    pthread_mutex_init(&runtime->evictable_lock, NULL);
    sy_status status = set_up(runtime, desc ? desc : &(sy_runtime_desc){0});
    if (status != SY_OK) {
        sy_runtime_release(runtime);
        *made = NULL;
    }
    return status;
}

sy_status sy_runtime_create(const sy_runtime_desc *desc, sy_runtime **runtime) {
    sy_status status = create(desc, runtime);
    sy_constructed("runtime_create", status, NULL);
    return status;
}

sy_runtime *sy_runtime_retain(sy_runtime *runtime) {
    atomic_fetch_add_explicit(&runtime->references, 1, memory_order_relaxed);
    return runtime;
}

void sy_runtime_release(sy_runtime *runtime) {
    if (atomic_fetch_sub(&runtime->references, 1) != 1)
        return;
    if (runtime->has_warmer)
        pthread_join(runtime->warmer, NULL);
    sy_sched_destroy(runtime->sched);
    for (int i = atomic_load(&runtime->device_count) - 1; i >= 0; i--)
        sy_device_destroy(runtime->devices[i]);
    pthread_mutex_destroy(&runtime->searching);
    pthread_mutex_destroy(&runtime->evictable_lock);
    sy_trace_destroy(runtime->trace);
    free(runtime->trace_path);
    free(runtime);
}

sy_status sy_runtime_write_trace(sy_runtime *runtime) {
    SY_TRY(sy_in_call("runtime_write_trace", sy_runtime_check(runtime)));
    if (!runtime->trace)
        return sy_fail(SY_INVALID, "runtime_write_trace: the runtime is not tracing");
    for (int i = atomic_load(&runtime->device_count) - 1; i > SY_HOST; i--)
        sy_timeline_flush(runtime->devices[i]);
    return sy_in_call("runtime_write_trace", sy_trace_save(runtime->trace, runtime->trace_path));
}

void sy_runtime_destroy(sy_runtime *runtime) {
    if (!runtime || sy_runtime_is_inherited(runtime))
        return;
    if (runtime->trace)
        sy_runtime_write_trace(runtime);
    sy_runtime_release(runtime);
}

int sy_runtime_threads(const sy_runtime *runtime) {
    return runtime ? sy_sched_threads(runtime->sched) : 0;
}

void sy_evictable_add(sy_runtime *runtime, sy_evictable *evictable) {
    pthread_mutex_lock(&runtime->evictable_lock);
    evictable->next = runtime->evictables;
    evictable->link = &runtime->evictables;
    if (evictable->next)
        evictable->next->link = &evictable->next;
    runtime->evictables = evictable;
    pthread_mutex_unlock(&runtime->evictable_lock);
}

void sy_evictable_remove(sy_runtime *runtime, sy_evictable *evictable) {
    pthread_mutex_lock(&runtime->evictable_lock);
    *evictable->link = evictable->next;
    if (evictable->next)
        evictable->next->link = evictable->link;
    pthread_mutex_unlock(&runtime->evictable_lock);
}

void sy_runtime_evict(sy_runtime *runtime, sy_device *device) {
    pthread_mutex_lock(&runtime->evictable_lock);
    for (sy_evictable *evictable = runtime->evictables; evictable; evictable = evictable->next)
        evictable->evict(evictable, device);
    pthread_mutex_unlock(&runtime->evictable_lock);
}

void sy_runtime_trim(sy_runtime *runtime) {
    if (!runtime || sy_runtime_is_inherited(runtime))
        return;
    for (int i = atomic_load(&runtime->device_count) - 1; i >= 0; i--) {
        sy_runtime_evict(runtime, runtime->devices[i]);
        sy_pool_trim(runtime->devices[i]);
    }
}

sy_status sy_device_describe(sy_runtime *runtime, int index, sy_device_info *info) {
    SY_TRY(sy_in_call("device_describe", sy_runtime_check(runtime)));
    if (!info)
        return sy_fail(SY_INVALID, "device_describe: info is NULL");
    sy_device *device = sy_device_listed(runtime, index);
    if (!device)
        return sy_fail(SY_INVALID, "device_describe: index is %d, not 0 to %d", index,
                       sy_device_count(runtime) - 1);

    sy_pool_figures pool = sy_pool_measure(device);
    *info = (sy_device_info){.tier = device->tier,
                             .units = device->units,
                             .memory = device->memory,
                             .used_bytes = pool.used,
                             .peak_bytes = pool.peak,
                             .pool_bytes = pool.spare,
                             .moved_bytes = atomic_load(&device->moved_bytes),
                             .is_gpu = device->is_gpu,
                             .has_f64 = !device->lacks_f64,
                             .started = atomic_load(&device->started),
                             .lost = atomic_load(&device->lost)};
    memcpy(info->name, device->name, sizeof info->name);
    memcpy(info->model, device->model, sizeof info->model);
    return SY_OK;
}
