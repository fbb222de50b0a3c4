/* Memory pools. Sizes are rounded up by at most a sixteenth, so that similar ones share blocks. */
#include "device/pool.h"

#include "device/device.h"

#include <stdlib.h>

enum {
    LEAST_UNIT = 256,
    MOST_SPARE_BLOCKS = 256 /* keeps the search short */
};

static size_t size_class(size_t bytes) {
    size_t unit = ((size_t)1 << (63 - __builtin_clzll(bytes | 1))) / 16;
    unit = unit > LEAST_UNIT ? unit : LEAST_UNIT;
    return bytes ? (bytes + unit - 1) / unit * unit : unit;
}

/* Frees the oldest spare blocks, so that at most keep bytes are left. */
static void shrink(sy_device *device, size_t keep) {
    sy_pool *pool = &device->pool;
    sy_lock_take(&pool->lock);
    sy_block **link = &pool->spare_blocks;
    size_t kept = 0;
    for (int count = 0; *link && count < MOST_SPARE_BLOCKS && kept + (*link)->bytes <= keep;
         count++) {
        kept += (*link)->bytes;
        link = &(*link)->next;
    }
    sy_block *block = *link;
    *link = NULL;
    pool->bytes.spare = kept;
    sy_lock_give(&pool->lock);

    while (block) {
        sy_block *next = block->next;
        sy_fence_wait(block->free_after);
        device->backend->release(device, block->data, block->bytes);
        free(block);
        block = next;
    }
}

/* Counts bytes as used. Overcommitment would let the host promise more than it has. */
static bool charge(sy_device *device, size_t bytes) {
    sy_pool_figures *figures = &device->pool.bytes;
    if (bytes > device->memory - figures->used - figures->spare)
        return false;
    figures->used += bytes;
    figures->peak = figures->used > figures->peak ? figures->used : figures->peak;
    return true;
}

static sy_status take(sy_device *device, size_t bytes, sy_block **taken) {
    sy_pool *pool = &device->pool;
    sy_lock_take(&pool->lock);
    sy_block **link = &pool->spare_blocks;
    while (*link && (*link)->bytes != bytes)
        link = &(*link)->next;
    sy_block *block = *taken = *link;
    if (block) {
        *link = block->next;
        pool->bytes.spare -= bytes;
    }
    bool fits = charge(device, bytes);
    sy_lock_give(&pool->lock);
    if (block || !fits)
        return block ? SY_OK : SY_NO_MEMORY;

    block = calloc(1, sizeof *block);
    sy_status status =
        block ? device->backend->allocate(device, bytes, &block->data) : SY_NO_MEMORY;
    if (status != SY_OK) {
        free(block);
        sy_lock_take(&pool->lock);
        pool->bytes.used -= bytes;
        sy_lock_give(&pool->lock);
        return status;
    }
    block->bytes = bytes;
    *taken = block;
    return SY_OK;
}

sy_status sy_pool_take(sy_device *device, size_t bytes, sy_block **block) {
    sy_status status = SY_NO_MEMORY;
    for (int attempt = 0; attempt < 3 && status == SY_NO_MEMORY && bytes <= device->memory;
         attempt++) {
        if (attempt == 2)
            sy_runtime_evict(device->runtime, device);
        if (attempt >= 1)
            shrink(device, 0);
        status = take(device, size_class(bytes), block);
    }
    if (status != SY_NO_MEMORY)
        return status;
    return sy_fail(SY_NO_MEMORY,
                   "%s is out of memory: %.1f MiB more are needed, and Systole holds %.1f of its "
                   "%.0f MiB",
                   device->name, (double)bytes / SY_MIB,
                   (double)sy_pool_measure(device).used / SY_MIB, (double)device->memory / SY_MIB);
}

void sy_pool_give(sy_device *device, sy_block *block) {
    sy_pool *pool = &device->pool;
    sy_lock_take(&pool->lock);
    block->next = pool->spare_blocks;
    pool->spare_blocks = block;
    pool->bytes.used -= block->bytes;
    pool->bytes.spare += block->bytes;
    sy_lock_give(&pool->lock);
    shrink(device, pool->cap);
}

void sy_pool_trim(sy_device *device) {
    shrink(device, 0);
    sy_lock_take(&device->pool.lock);
    device->pool.bytes.peak = device->pool.bytes.used;
    sy_lock_give(&device->pool.lock);
}

sy_pool_figures sy_pool_measure(sy_device *device) {
    sy_lock_take(&device->pool.lock);
    sy_pool_figures figures = device->pool.bytes;
    sy_lock_give(&device->pool.lock);
    return figures;
}
