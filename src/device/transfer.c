/* Transfers. The bus reads only pinned memory, and one thread copying into that is several times
 * slower than the bus. So pageable memory is cut into parts, and each worker copies its parts
 * through two pinned slots of its own, filling one while the device empties the other. */
#include "device/transfer.h"

#include "device/device.h"
#include "device/timeline.h"

#include <stdlib.h>

enum {
    /* More threads, or smaller parts, only queue up for the driver's lock. */
    MOST_LANES = 12,
    SLOT_BYTES = 1024 * 1024,
    LEAST_PART_BYTES = 512 * 1024
};

typedef struct slot {
    char *data;
    void *event; /* of the transfer that used it last */
} slot;

typedef struct lane {
    sy_lock lock;
    unsigned turn;
    slot slots[2];
} lane;

typedef struct sy_ring {
    sy_lock lock;
    char *memory;
    int width;
    lane lanes[MOST_LANES];
} ring;

typedef struct staging {
    sy_stream *stream;
    const sy_transfer *transfer;
    int64_t part_bytes;
    sy_lock failure_lock;
    sy_failure failure;
} staging;

sy_status sy_ring_create(sy_device *device) {
    device->ring = calloc(1, sizeof *device->ring);
    if (!device->ring)
        return sy_fail_memory();
    device->ring->width = (int)sy_min(sy_sched_threads(device->runtime->sched), MOST_LANES);
    return SY_OK;
}

static size_t ring_bytes(const ring *slots) {
    return (size_t)slots->width * 2 * SLOT_BYTES;
}

static sy_status pin_ring(sy_device *device, ring *slots) {
    char *memory = NULL;
    SY_TRY(device->backend->ring_allocate(device, ring_bytes(slots), &memory));
    slots->memory = memory;
    for (int64_t i = 0; i < 2 * (int64_t)slots->width; i++)
        slots->lanes[i / 2].slots[i % 2].data = memory + i * SLOT_BYTES;
    return SY_OK;
}

sy_status sy_ring_prepare(sy_device *device) {
    sy_lock_take(&device->ring->lock);
    sy_status status = device->ring->memory ? SY_OK : pin_ring(device, device->ring);
    sy_lock_give(&device->ring->lock);
    return status;
}

void sy_ring_destroy(sy_device *device) {
    ring *slots = device->ring;
    if (slots && slots->memory) {
        for (int i = 0; i < 2 * slots->width; i++) {
            void *event = slots->lanes[i / 2].slots[i % 2].event;
            if (event)
                device->backend->event_wait(device, event);
            device->backend->event_destroy(device, event);
        }
        device->backend->ring_release(device, slots->memory, ring_bytes(slots));
    }
    free(slots);
    device->ring = NULL;
}

static sy_status move_through(const staging *job, const sy_walk *part, slot *through) {
    sy_device *device = job->stream->device;
    const sy_backend *backend = device->backend;
    bool upload = job->transfer->upload;
    sy_walk in, out;
    sy_walk_through(part, through->data, &in, &out);

    if (through->event)
        SY_TRY(backend->event_wait(device, through->event));
    if (upload)
        sy_walk_run(&in);
    SY_TRY(backend->walk(device, job->stream->native, upload ? &out : &in));
    SY_TRY(backend->event_record(device, job->stream->native, &through->event));
    if (!upload) {
        SY_TRY(backend->event_wait(device, through->event));
        sy_walk_run(&out);
    }
    return SY_OK;
}

static void move_part(void *arg, int64_t index, int lane_index) {
    staging *job = arg;
    lane *own = &job->stream->device->ring->lanes[lane_index];
    sy_walk part = sy_walk_part(&job->transfer->walk, job->part_bytes, index);

    sy_lock_take(&own->lock);
    sy_status status = move_through(job, &part, &own->slots[own->turn++ % 2]);
    sy_lock_give(&own->lock);
    if (status != SY_OK) {
        sy_lock_take(&job->failure_lock);
        sy_failure_keep(&job->failure, status);
        sy_lock_give(&job->failure_lock);
    }
}

static sy_status stage(sy_stream *stream, const sy_transfer *transfer, int64_t bytes) {
    sy_device *device = stream->device;
    SY_TRY(sy_ring_prepare(device));
    int width = device->ring->width;
    staging job = {.stream = stream,
                   .transfer = transfer,
                   .part_bytes =
                       sy_clamp(sy_round_up(bytes / width, 4096), LEAST_PART_BYTES, SLOT_BYTES)};
    sy_sched_loop(device->runtime->sched, sy_walk_parts(&transfer->walk, job.part_bytes), width,
                  move_part, &job);
    return sy_failure_raise(&job.failure);
}

sy_status sy_transfer_run(sy_stream *stream, const sy_transfer *transfer, sy_fence *fence) {
    sy_device *device = stream->device;
    const sy_walk *walk = &transfer->walk;
    int64_t bytes = sy_walk_bytes(walk);
    atomic_fetch_add_explicit(&device->moved_bytes, (size_t)bytes, memory_order_relaxed);

    void *begun = sy_timeline_begin(stream);
    sy_status status = SY_OK;
    if (transfer->pinned)
        status = device->backend->walk(device, stream->native, walk);
    else if (bytes <= SY_SMALL_TRANSFER_BYTES && sy_walk_is_dense(walk))
        status =
            device->backend->transfer(device, stream->native, walk->to, walk->from, (size_t)bytes);
    else
        status = stage(stream, transfer, bytes);
    sy_timeline_end(stream, begun, transfer->upload ? "upload" : "download");
    *fence = sy_stream_advance(stream);
    return sy_stream_settle(stream, status);
}
