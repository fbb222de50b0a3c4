/* Moving data between the host and a device. */
#ifndef SY_DEVICE_TRANSFER_H
#define SY_DEVICE_TRANSFER_H

#include "device/stream.h"

typedef struct sy_transfer {
    sy_walk walk; /* simplified */
    bool upload;
    bool pinned; /* whether the host's side is */
} sy_transfer;

/* Below this size, an event between two streams costs more than their overlap gains. */
#define SY_SMALL_TRANSFER_BYTES (128 * SY_KIB)

/* Enqueues a transfer, which is complete at the fence. */
sy_status sy_transfer_run(sy_stream *stream, const sy_transfer *transfer, sy_fence *fence);

/* The ring of pinned slots that pageable memory goes through. prepare pins it before it is used. */
sy_status sy_ring_create(sy_device *device);
sy_status sy_ring_prepare(sy_device *device);
void sy_ring_destroy(sy_device *device);

#endif
