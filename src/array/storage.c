/* A storage's memory on each device, and the device work that is in flight on it. */
#include "array/storage.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_USES = 64 /* past this, a stream's uses are merged into the box around them */
};

sy_status sy_storage_create(sy_runtime *runtime, sy_frame frame, const char *name,
                            sy_storage **made) {
    size_t name_bytes = name ? strlen(name) + 1 : 0;
    sy_storage *storage = malloc(sizeof *storage + name_bytes);
    if (!storage)
        return sy_fail_memory();
    *storage = (sy_storage){.regions.uniform = SY_ZEROS,
                            .version = 1,
                            .runtime = sy_runtime_retain(runtime),
                            .frame = frame,
                            .name = name ? memcpy(storage + 1, name, name_bytes) : NULL,
                            .references = 1};
    *made = storage;
    return SY_OK;
}

sy_storage *sy_storage_retain(sy_storage *storage) {
    atomic_fetch_add_explicit(&storage->references, 1, memory_order_relaxed);
    return storage;
}

static bool is_over(const sy_use *use) {
    return sy_fence_is_past(use->fence) || atomic_load(&use->fence.stream->device->lost);
}

void sy_storage_prune(sy_storage *storage) {
    size_t kept = 0;
    for (size_t i = 0; i < storage->uses.count; i++)
        if (!is_over(&storage->uses.items[i]))
            storage->uses.items[kept++] = storage->uses.items[i];
    storage->uses.count = kept;
}

sy_status sy_storage_order(sy_storage *storage, const sy_box *box, int space, bool writes,
                           sy_stream *stream) {
    for (size_t i = 0; i < storage->uses.count; i++) {
        sy_use *use = &storage->uses.items[i];
        if (sy_use_precedes(use, stream) || !sy_use_conflicts(use, box, space, writes) ||
            is_over(use))
            continue;
        SY_TRY(sy_stream_follow(stream, use->fence));
        use->follower = stream;
    }
    if (stream && storage->wrapped && space == storage->home && space != SY_HOST)
        return sy_stream_follow_foreign(stream, storage->producer);
    return SY_OK;
}

void sy_storage_note_use(sy_storage *storage, const sy_use *use) {
    sy_use latest = *use;
    bool crowded = storage->uses.count >= MOST_USES;
    size_t kept = 0;
    for (size_t i = 0; i < storage->uses.count; i++) {
        const sy_use *old = &storage->uses.items[i];
        bool replaced = old->fence.stream == latest.fence.stream && old->space == latest.space &&
                        old->writes <= latest.writes &&
                        (crowded || sy_box_contains(&latest.box, &old->box));
        if (replaced)
            latest.box = sy_box_hull(&latest.box, &old->box);
        else if (!is_over(old))
            storage->uses.items[kept++] = *old;
    }
    storage->uses.count = kept;
    if (SY_LIST_PUSH(&storage->uses, latest) != SY_OK)
        sy_fence_wait(latest.fence);
}

/* One fence that follows all the uses of a copy. For the host's copy, this waits for them. */
static sy_fence join_uses(sy_storage *storage, sy_device *device) {
    sy_fence last = {0};
    bool several = device->index == SY_HOST;
    for (size_t i = 0; i < storage->uses.count; i++) {
        const sy_use *use = &storage->uses.items[i];
        if (use->space != device->index || is_over(use))
            continue;
        several |= last.stream && last.stream != use->fence.stream;
        if (use->fence.ticket > last.ticket)
            last = use->fence;
    }
    if (!several || !last.stream)
        return last;
    sy_box whole = sy_frame_whole(&storage->frame);
    if (device->sweeper &&
        sy_storage_order(storage, &whole, device->index, true, device->sweeper) == SY_OK)
        return sy_stream_advance(device->sweeper);
    sy_storage_order(storage, &whole, device->index, true, NULL);
    return (sy_fence){0};
}

static void free_copy(sy_storage *storage, sy_device *device) {
    struct sy_copy *copy = &storage->copies[device->index];
    copy->block->free_after = join_uses(storage, device);
    sy_pool_give(device, copy->block);
    *copy = (struct sy_copy){0};
    sy_storage_set_settled(storage, false);
    sy_regions_forget(&storage->regions, sy_holder(device->index));
}

static void evict(sy_evictable *evictable, sy_device *device) {
    sy_storage *storage = SY_OWNER(evictable, sy_storage, evictable);
    if (!sy_lock_try(&storage->lock))
        return;
    const struct sy_copy *copy = &storage->copies[device->index];
    bool redundant = device->index != SY_HOST &&
                     !sy_regions_depend_on(&storage->regions, sy_holder(device->index));
    if (copy->block && copy->reservations == 0 && (storage->disposable || redundant)) {
        free_copy(storage, device);
        storage->made_from = 0;
    }
    sy_lock_give(&storage->lock);
}

sy_status sy_storage_allocate(sy_storage *storage, int space) {
    struct sy_copy *copy = &storage->copies[space];
    if (storage->revoked)
        return sy_fail(SY_INVALID, "%s wraps memory that was given back when it was destroyed",
                       sy_storage_name(storage));
    if (copy->data)
        return SY_OK;
    sy_device *device = storage->runtime->devices[space];
    SY_TRY(sy_pool_take(device, (size_t)storage->frame.bytes, &copy->block));
    copy->data = copy->block->data;
    if (!sy_fence_is_past(copy->block->free_after))
        sy_storage_note_use(storage, &(sy_use){sy_frame_whole(&storage->frame), space, true,
                                               copy->block->free_after});
    if (!storage->listed && (space != SY_HOST || storage->disposable)) {
        storage->evictable.evict = evict;
        sy_evictable_add(storage->runtime, &storage->evictable);
        storage->listed = true;
    }
    return SY_OK;
}

sy_status sy_storage_pin(sy_storage *storage, sy_device *device) {
    if (!sy_storage_is_pinned_for(storage, device) || storage->pinned_by ||
        storage->frame.bytes == 0)
        return SY_OK;
    SY_TRY(sy_storage_allocate(storage, SY_HOST));
    SY_TRY(device->backend->pin(device, storage->copies[SY_HOST].data, (size_t)storage->frame.bytes,
                                &storage->unpin_owed));
    storage->pinned_by = device;
    return SY_OK;
}

void sy_storage_vacate(sy_storage *storage) {
    sy_runtime *runtime = storage->runtime;
    if (storage->unpin_owed) {
        join_uses(storage, runtime->devices[SY_HOST]);
        storage->pinned_by->backend->unpin(storage->pinned_by, storage->copies[SY_HOST].data);
        storage->unpin_owed = false;
    }
    for (int space = atomic_load(&runtime->device_count) - 1; space >= 0; space--)
        if (storage->copies[space].block && storage->copies[space].reservations == 0)
            free_copy(storage, runtime->devices[space]);
}

void sy_storage_release(sy_storage *storage) {
    if (!storage || atomic_fetch_sub(&storage->references, 1) != 1)
        return;
    sy_runtime *runtime = storage->runtime;
    if (storage->listed)
        sy_evictable_remove(runtime, &storage->evictable);
    sy_storage_vacate(storage);
    free(storage->uses.items);
    free(storage->regions.pieces.items);
    free(storage);
    sy_runtime_release(runtime);
}
