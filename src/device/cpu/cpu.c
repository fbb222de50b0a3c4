/* The CPU backend: host memory, and work that runs on the calling thread with the workers. */
#include "device/device.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
    HUGE_PAGE_BYTES = 2 * 1024 * 1024,
    STAGGERS = 16,
    STAGGER_BYTES = 8192 + 1280
};

static sy_status describe(sy_device *device) {
    /* Operations a second on one hardware thread, which may share its core with another. */
    static const double f32_rates[SY_CPU_TIERS] = {15e9, 45e9, 75e9, 75e9, 75e9};
    static const double i8_rates[SY_CPU_TIERS] = {60e9, 200e9, 300e9, 500e9, 1500e9};
    const sy_runtime *runtime = device->runtime;
    sy_cpu_tier tier = runtime->cpu.tier;
    int threads = sy_sched_threads(runtime->sched);

    snprintf(device->model, sizeof device->model, "%s", runtime->cpu.model);
    device->tier = sy_cpu_tier_names[tier];
    device->units = threads;
    device->memory = (size_t)sy_process_quota().bytes;
    device->speeds = (sy_speeds){.memory_rate = 8e9 * (double)sy_min(threads, 12),
                                 .f32_rate = threads * f32_rates[tier],
                                 .f64_rate = threads * f32_rates[tier] / 2,
                                 .i8_rate = threads * i8_rates[tier]};
    return SY_OK;
}

/* Huge pages spare large arrays most of their page faults and TLB misses. Each begins at another
 * place in its first one, or a loop over several would meet the same cache sets in all. */
static sy_status allocate(sy_device *device, size_t bytes, char **data) {
    (void)device;
    static atomic_size_t made;
    bool huge = bytes >= HUGE_PAGE_BYTES;
    size_t stagger = huge ? made++ % STAGGERS * STAGGER_BYTES : 0;
    void *memory = NULL;
    if (posix_memalign(&memory, huge ? HUGE_PAGE_BYTES : 2 * SY_CACHE_LINE, stagger + bytes) != 0)
        return sy_fail_memory();
    if (huge)
        madvise(memory, stagger + bytes, MADV_HUGEPAGE);
    *data = (char *)memory + stagger;
    return SY_OK;
}

static void release(sy_device *device, char *data, size_t bytes) {
    (void)device;
    free(bytes >= HUGE_PAGE_BYTES ? data - (uintptr_t)data % HUGE_PAGE_BYTES : data);
}

static sy_status walk(sy_device *device, void *stream, const sy_walk *items) {
    (void)stream;
    sy_sched_walk(device->runtime->sched, items);
    return SY_OK;
}

const sy_backend sy_cpu_backend = {.id = SY_BACKEND_CPU,
                                   .name = "cpu",
                                   .describe = describe,
                                   .allocate = allocate,
                                   .release = release,
                                   .walk = walk};
