/* Choosing a device. Each has a cost that every run pays, and one that is paid once: its start-up,
 * and moving the data that will then stay there. Work goes where this run is cheapest. If another
 * device is cheaper in the long run, the saving forgone is added up, and the once-only cost is paid
 * when the sum has reached it. That never loses more than the cost itself, however long the series
 * turns out to be. Measured times replace the estimates as they come in. */
#include "graph/place.h"

#include <math.h>
#include <xxhash.h>

enum {
    UNQUESTIONED_RUNS = 64,
    TRUSTED_RUNS = 3 /* the first run on a device pays for page faults and for waking threads */
};

/* Once the device in use has been measured, the others' estimates count for this much, so that a
 * device which may be faster is tried. */
static const double OPTIMISM = 0.5;
/* An unlucky measurement is taken again after work elsewhere of this many times its length. */
static const double PATIENCE = 50 * TRUSTED_RUNS;
static const double STAGING_RATE_A_THREAD = 8e9; /* bytes a second through the pinned ring */

typedef struct offer {
    sy_device *device; /* NULL for a GPU that there may be */
    double each, start, move;
    sy_status (*warm)(sy_device *device);
} offer;

static double transfer_seconds(const sy_device *gpu, const sy_storage *storage, int64_t bytes) {
    double rate = gpu->speeds.bus_rate;
    if (!sy_storage_is_pinned_for(storage, gpu)) {
        /* A thread takes parts of half a megabyte or more. */
        double threads = (double)sy_clamp(bytes / (512 * SY_KIB), 1, storage->runtime->threads);
        rate = 1 / (1 / rate + 1 / (threads * STAGING_RATE_A_THREAD));
    }
    return bytes ? gpu->speeds.transfer_seconds + (double)bytes / rate : 0;
}

static void add_data(offer *made, const sy_device *device, const sy_device *bus,
                     const sy_access *access) {
    sy_storage *storage = access->array->storage;
    const sy_box *box = &access->array->box;
    int64_t lacking = 0;
    if (sy_access_fetches(access)) {
        sy_lock_take(&storage->lock);
        lacking =
            sy_regions_bytes_lacking(&storage->regions, box, sy_holder(device->index) | SY_ZEROS);
        sy_lock_give(&storage->lock);
    }
    if (!sy_storage_is_lent(storage))
        made->move += transfer_seconds(bus, storage, lacking);
    else if (storage->home != device->index)
        made->each +=
            transfer_seconds(bus, storage, lacking) +
            (sy_access_writes(access) ? transfer_seconds(bus, storage, sy_box_bytes(box)) : 0);
}

static offer offer_of(const sy_workload *workload, const sy_device *device, const sy_device *bus) {
    offer made = {.each = device->speeds.launch_seconds};
    double setup = 0;
    for (size_t i = 0; i < workload->operation_count; i++) {
        const sy_operation *operation = workload->operations[i];
        sy_estimate estimate = operation->kind->estimate(operation, device);
        made.each += estimate.seconds;
        made.move += estimate.first_seconds;
        if (estimate.setup_seconds > setup) {
            setup = estimate.setup_seconds;
            made.warm = operation->kind->warm;
        }
    }
    made.start = setup + (atomic_load(&device->started) ? 0 : device->speeds.start_seconds);
    for (size_t i = 0; i < workload->data_count; i++) {
        add_data(&made, device, bus, &workload->data[i]);
        if ((size_t)workload->data[i].array->storage->frame.bytes > device->memory)
            made.each = INFINITY;
    }
    return made;
}

static int gather_offers(const sy_workload *workload, offer offers[SY_MAX_DEVICES]) {
    sy_runtime *runtime = workload->runtime;
    uint32_t candidates = atomic_load(&runtime->candidates);
    int count = candidates ? atomic_load(&runtime->device_count) : 1;
    const sy_backend *likely = sy_cuda_backend.start ? &sy_cuda_backend : &sy_opencl_backend;
    const sy_device guess = {
        .backend = likely, .index = 1, .memory = SIZE_MAX, .speeds = likely->speeds};
    for (int i = 0; i < count; i++) {
        sy_device *device = runtime->devices[i];
        if (i == SY_HOST || (candidates >> i & 1 && !atomic_load(&device->lost)))
            offers[i] = offer_of(workload, device, i == SY_HOST ? &guess : device);
        else
            offers[i].each = INFINITY;
        offers[i].device = device;
    }
    if (!candidates && likely->start)
        offers[count++] = offer_of(workload, &guess, &guess);
    return count;
}

static void apply_history(const sy_history *history, offer *offers, int count) {
    bool measured = false;
    for (int i = 0; i < count; i++)
        measured |= history->on[i].runs >= TRUSTED_RUNS;
    for (int i = 0; i < count; i++) {
        const struct sy_timing *timing = &history->on[i];
        if (isinf(offers[i].each))
            continue;
        if (timing->runs >= TRUSTED_RUNS)
            offers[i].each = timing->seconds;
        else if (measured)
            offers[i].each *= OPTIMISM;
    }
}

/* Start-up is shared by all of a runtime's work, so the saving forgone is too. */
static void save_for_start(sy_runtime *runtime, const offer *better, double saving) {
    sy_lock_take(&runtime->warm_lock);
    runtime->forgone_seconds += saving;
    bool due = runtime->forgone_seconds > better->start;
    if (due)
        runtime->forgone_seconds = 0;
    sy_lock_give(&runtime->warm_lock);
    if (due)
        sy_devices_warm(runtime, better->warm);
}

static const offer *choose(sy_runtime *runtime, sy_history *history, const offer *offers,
                           int count) {
    const offer *now = offers, *in_time = offers;
    for (const offer *other = offers + 1; other < offers + count; other++) {
        if (other->each + other->start + other->move < now->each + now->start + now->move)
            now = other;
        if (other->each < in_time->each)
            in_time = other;
    }
    if (count > 1 && in_time == offers && history->on[SY_HOST].runs >= TRUSTED_RUNS)
        history->host_runs_left = UNQUESTIONED_RUNS;
    if (in_time == now)
        return now;
    if (in_time->start > 0) {
        save_for_start(runtime, in_time, now->each - in_time->each);
        return now;
    }
    history->forgone_seconds += now->each - in_time->each;
    if (history->forgone_seconds < in_time->move)
        return now;
    history->forgone_seconds = 0;
    return in_time;
}

sy_device *sy_place(const sy_workload *workload, sy_history *history) {
    sy_runtime *runtime = workload->runtime;
    if (history->host_runs_left > 0 &&
        sy_accesses_are_settled(workload->data, workload->data_count)) {
        history->host_runs_left--;
        return runtime->devices[SY_HOST];
    }
    /* A GPU that the program has asked for may have started, and is then no longer a guess. */
    if (!atomic_load(&runtime->candidates) && atomic_load(&runtime->device_count) > 1)
        sy_devices_find_candidates(runtime);
    while (atomic_load(&runtime->candidates) != 1U << SY_HOST) {
        offer offers[SY_MAX_DEVICES] = {0};
        int count = gather_offers(workload, offers);
        apply_history(history, offers, count);
        sy_device *device = choose(runtime, history, offers, count)->device;
        if (!device)
            sy_devices_find_candidates(runtime);
        else if (sy_device_start(device) == SY_OK)
            return device;
        else
            sy_history_rule_out(history, device);
    }
    return runtime->devices[SY_HOST];
}

/* Noise only ever adds time, so a lower figure is taken at once and a higher one slowly. */
void sy_history_record(sy_history *history, const sy_device *device, double seconds) {
    struct sy_timing *timing = &history->on[device->index];
    bool lower = timing->runs == 0 || seconds < timing->seconds;
    double rise = fmin(seconds - timing->seconds, timing->seconds) / 16;
    timing->seconds = lower ? seconds : timing->seconds + rise;
    timing->runs += timing->runs < TRUSTED_RUNS;
    for (struct sy_timing *other = history->on;
         other < history->on + atomic_load(&device->runtime->device_count); other++) {
        other->unused_seconds = other == timing ? 0 : other->unused_seconds + seconds;
        if (other->runs == TRUSTED_RUNS && other->unused_seconds > PATIENCE * other->seconds)
            other->runs = 0;
    }
}

void sy_history_rule_out(sy_history *history, const sy_device *device) {
    history->on[device->index] = (struct sy_timing){.seconds = INFINITY, .runs = TRUSTED_RUNS};
}

uint64_t sy_history_key(const sy_operation *operation) {
    uint64_t key = (uintptr_t)operation->kind;
    if (operation->kind->key)
        key += operation->kind->key(operation);
    for (size_t i = 0; i < operation->count; i++) {
        const sy_array *array = operation->accesses[i].array;
        const sy_storage *storage = array->storage;
        uint64_t kind = (uint64_t)storage->home << 3 | (uint64_t)storage->wrapped << 2 |
                        (uint64_t)storage->constant << 1 | storage->pinned;
        key = XXH3_64bits_withSeed(&array->view, sizeof array->view, key + kind);
    }
    return key;
}
