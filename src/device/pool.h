/* Each device's memory pool, which keeps freed blocks for reuse, up to a cap. */
#ifndef SY_DEVICE_POOL_H
#define SY_DEVICE_POOL_H

#include "device/stream.h"

typedef struct sy_block {
    char *data;
    size_t bytes;
    sy_fence free_after; /* the work of its last holder, which the next one must follow */
    struct sy_block *next;
} sy_block;

typedef struct sy_pool_figures {
    size_t used, peak, spare; /* bytes handed out, the most of that, and bytes kept for reuse */
} sy_pool_figures;

typedef struct sy_pool {
    sy_lock lock;
    sy_block *spare_blocks; /* the latest first */
    sy_pool_figures bytes;
    size_t cap;
} sy_pool;

/* When memory is short, this gives up the spare blocks, and then the runtime's evictables. */
sy_status sy_pool_take(sy_device *device, size_t bytes, sy_block **block);
void sy_pool_give(sy_device *device, sy_block *block);

/* Frees the spare blocks, and restarts the peak. */
void sy_pool_trim(sy_device *device);
sy_pool_figures sy_pool_measure(sy_device *device);

#endif
