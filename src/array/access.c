/* What happens to a storage around each piece of work. */
#include "array/access.h"

#include "array/fetch.h"

sy_status sy_accesses_declare(const sy_runtime *runtime, sy_arrays reads, sy_arrays writes,
                              sy_access *accesses) {
    for (int i = 0; i < reads.count; i++) {
        *accesses = (sy_access){reads.array ? reads.array[i] : NULL, SY_READS, SY_HOST};
        SY_TRY(sy_array_check(accesses++->array, "an array in reads", runtime));
    }
    for (int i = 0; i < writes.count; i++) {
        *accesses = (sy_access){writes.array ? writes.array[i] : NULL, SY_WRITES_SOME, SY_HOST};
        SY_TRY(sy_array_check(accesses->array, "an array in writes", runtime));
        SY_TRY(sy_array_check_output(accesses++->array, "an array in writes"));
    }
    return SY_OK;
}

static sy_status reserve(const sy_access *access, sy_device *device) {
    sy_storage *storage = access->array->storage;
    SY_TRY(sy_storage_allocate(storage, access->space));
    if (device->index != SY_HOST && storage->wrapped)
        SY_TRY(sy_storage_pin(storage, device));
    storage->copies[access->space].reservations++;
    return SY_OK;
}

sy_status sy_accesses_reserve(const sy_access *accesses, size_t count, sy_device *device) {
    for (size_t i = 0; i < count; i++) {
        sy_lock *lock = &accesses[i].array->storage->lock;
        sy_lock_take(lock);
        sy_status status =
            sy_array_is_empty(accesses[i].array) ? SY_OK : reserve(&accesses[i], device);
        sy_lock_give(lock);
        if (status != SY_OK) {
            sy_accesses_unreserve(accesses, i);
            return status;
        }
    }
    return SY_OK;
}

void sy_accesses_unreserve(const sy_access *accesses, size_t count) {
    for (size_t i = 0; i < count; i++) {
        sy_storage *storage = accesses[i].array->storage;
        sy_lock_take(&storage->lock);
        storage->copies[accesses[i].space].reservations -= !sy_array_is_empty(accesses[i].array);
        sy_lock_give(&storage->lock);
    }
}

static bool changes_copy(const sy_access *access) {
    return access->mode & (SY_OVERWRITES | SY_MIRRORS);
}

static void count_write(sy_storage *storage) {
    storage->version++;
    storage->has_forms = false;
}

/* The host's first use of a new array zeroes all of it, so that its parts need no tracking. */
static sy_status materialise(const sy_access *access) {
    sy_storage *storage = access->array->storage;
    sy_box whole = sy_frame_whole(&storage->frame);
    if (sy_access_fetches(access) || !sy_box_contains(&access->array->box, &whole)) {
        SY_TRY(sy_storage_fetch(storage, &whole, SY_HOST, false, NULL));
        sy_regions_reset(&storage->regions, sy_holder(SY_HOST));
    }
    return SY_OK;
}

static sy_status prepare(const sy_access *access, sy_stream *stream) {
    const sy_array *array = access->array;
    sy_storage *storage = array->storage;
    int space = access->space;
    if (!stream && sy_storage_is_settled(storage))
        return SY_OK;
    sy_storage_set_settled(storage, false);
    SY_TRY(sy_storage_allocate(storage, space));
    if (space == SY_HOST && sy_regions_are(&storage->regions, SY_ZEROS))
        SY_TRY(materialise(access));
    if (sy_access_fetches(access)) {
        bool mend = !(access->mode & SY_READS) && array->exact;
        SY_TRY(sy_storage_fetch(storage, &array->box, space, mend, stream));
    }
    SY_TRY(sy_storage_order(storage, &array->box, space, changes_copy(access), stream));

    if (sy_access_writes(access))
        count_write(storage);
    if (changes_copy(access) && !sy_access_is_fleeting(access))
        SY_TRY(sy_regions_update(&storage->regions, &storage->frame, &array->box,
                                 sy_access_writes(access) ? 0 : SY_ANY_HOLDER, sy_holder(space)));
    if (!stream) {
        sy_storage_prune(storage);
        sy_storage_set_settled(storage, storage->home == SY_HOST && !storage->has_forms &&
                                            storage->uses.count == 0 &&
                                            sy_regions_are(&storage->regions, sy_holder(SY_HOST)));
    }
    return SY_OK;
}

sy_status sy_accesses_prepare(const sy_access *accesses, size_t count, sy_stream *stream) {
    for (size_t i = 0; i < count; i++) {
        sy_status status =
            sy_array_is_empty(accesses[i].array) ? SY_OK : prepare(&accesses[i], stream);
        if (status != SY_OK) {
            sy_accesses_abandon(accesses, i);
            return status;
        }
    }
    return SY_OK;
}

sy_use *sy_access_standing_use(const sy_access *access, const sy_stream *stream) {
    const sy_storage *storage = access->array->storage;
    bool writes = sy_access_writes(access);
    sy_holders own = sy_holder(access->space), holders = storage->regions.uniform;
    if (storage->uses.count == 0 || storage->regions.pieces.count > 0 || storage->home != SY_HOST ||
        (writes ? holders != own || storage->has_forms : !(holders & own)) ||
        sy_access_is_fleeting(access))
        return NULL;
    sy_use *last = &storage->uses.items[storage->uses.count - 1];
    for (const sy_use *use = storage->uses.items; use < last; use++)
        if (use->space == access->space && (use->writes || writes) &&
            !sy_use_precedes(use, stream) && !sy_fence_is_past(use->fence))
            return NULL;
    return last->fence.stream == stream && last->space == access->space && last->writes >= writes &&
                   sy_box_contains(&last->box, &access->array->box)
               ? last
               : NULL;
}

sy_status sy_accesses_conclude(const sy_access *accesses, size_t count, sy_fence fence) {
    const sy_access *end = accesses + count;
    for (const sy_access *access = accesses; access < end && fence.stream; access++)
        if (!sy_array_is_empty(access->array))
            sy_storage_note_use(access->array->storage, &(sy_use){access->array->box, access->space,
                                                                  changes_copy(access), fence});
    sy_failure failure;
    failure.status = SY_OK;
    for (const sy_access *access = accesses; access < end; access++)
        if (sy_access_is_fleeting(access) && sy_access_writes(access))
            sy_failure_keep(&failure, sy_array_write_home(access->array, access->space));
    for (const sy_access *access = accesses; access < end; access++)
        if (sy_access_is_fleeting(access))
            sy_failure_keep(&failure,
                            sy_storage_bring_home(access->array->storage, &access->array->box));
    return sy_failure_raise(&failure);
}

/* Leaves a wrap's box current only at home, and an owned one's nowhere. */
static void discard(const sy_array *array) {
    sy_storage *storage = array->storage;
    sy_holders holders = storage->wrapped ? sy_holder(storage->home) : 0;
    count_write(storage);
    sy_storage_set_settled(storage, false);
    if (sy_regions_update(&storage->regions, &storage->frame, &array->box, 0, holders) != SY_OK)
        sy_regions_reset(&storage->regions, holders);
}

void sy_accesses_abandon(const sy_access *accesses, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (sy_access_is_fleeting(&accesses[i]))
            sy_storage_bring_home(accesses[i].array->storage, &accesses[i].array->box);
        else if (changes_copy(&accesses[i]))
            discard(accesses[i].array);
}

void sy_accesses_spoil(const sy_access *accesses, size_t count) {
    for (size_t i = 0; i < count; i++) {
        sy_storage *storage = accesses[i].array->storage;
        if (storage->wrapped || !sy_access_writes(&accesses[i]))
            continue;
        sy_lock_take(&storage->lock);
        discard(accesses[i].array);
        sy_lock_give(&storage->lock);
    }
}

sy_status sy_storage_give_back(sy_storage *storage, const sy_box *box) {
    sy_lock_take(&storage->lock);
    bool at_home = sy_regions_are(&storage->regions, sy_holder(storage->home));
    sy_status status =
        at_home && storage->uses.count == 0 ? SY_OK : sy_storage_bring_home(storage, box);
    sy_lock_give(&storage->lock);
    return status;
}

sy_fence sy_accesses_obstacle(const sy_access *accesses, size_t count) {
    for (const sy_access *access = accesses; access < accesses + count; access++) {
        sy_storage *storage = access->array->storage;
        sy_storage_prune(storage);
        for (size_t i = 0; i < storage->uses.count; i++) {
            const sy_use *use = &storage->uses.items[i];
            bool writes = use->space == SY_HOST && sy_access_writes(access);
            if (sy_use_conflicts(use, &access->array->box, use->space, writes))
                return use->fence;
        }
    }
    return (sy_fence){0};
}
