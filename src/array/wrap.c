/* Wraps of the caller's memory. The runtime keeps them in a tree by address, so that memory which
 * is wrapped twice has one storage, and its accesses are ordered. */
#include "array/claim.h"

#include <search.h>

static uintptr_t begin_of(const sy_storage *storage) {
    return (uintptr_t)storage->copies[storage->home].data;
}

static uintptr_t end_of(const sy_storage *storage) {
    return begin_of(storage) + (uintptr_t)storage->frame.bytes;
}

/* Ranges that overlap are equal. */
static int compare(const void *a, const void *b) {
    return end_of(a) <= begin_of(b) ? -1 : begin_of(a) >= end_of(b);
}

static sy_status check_sharing(const sy_storage *inner, const sy_storage *outer) {
    if (begin_of(inner) < begin_of(outer) || end_of(inner) > end_of(outer))
        return sy_fail(SY_INVALID,
                       "the %" PRId64 " bytes at %p overlap the wrap of %" PRId64
                       " at %p, but are not "
                       "inside it; wrap the whole first, or slice it",
                       inner->frame.bytes, (void *)inner->copies[inner->home].data,
                       outer->frame.bytes, (void *)outer->copies[outer->home].data);
    if (inner->home != outer->home || inner->constant != outer->constant ||
        inner->producer != outer->producer)
        return sy_fail(SY_INVALID,
                       "the memory is inside a wrap with another constant, device or producer");
    return SY_OK;
}

/* Enters a new storage in the tree, or finds the one that contains it, and adds a handle. */
static sy_status enter(sy_storage *storage, const sy_view *view, int64_t offset, sy_array **array) {
    sy_runtime *runtime = storage->runtime;
    sy_storage *shared = storage;
    if (storage->frame.bytes > 0) {
        sy_storage **found = tsearch(storage, &runtime->wraps, compare);
        if (!found)
            return sy_fail_memory();
        shared = *found;
    }
    SY_TRY(check_sharing(storage, shared));
    offset += (int64_t)(begin_of(storage) - begin_of(shared));
    sy_status status = sy_array_on(shared, view, offset, array);
    if (status == SY_OK && offset % (int64_t)sy_type_size(view->type) != 0) {
        /* Devices keep the offset, not the address, so the elements would be misaligned there. */
        sy_array_release(*array);
        status = sy_fail(SY_INVALID,
                         "the memory is %" PRId64 " bytes into another wrap, which is not "
                         "a whole number of %s elements",
                         offset, sy_type_name(view->type));
    }
    if (status == SY_OK) {
        (*array)->is_wrap = true;
        atomic_fetch_add(&shared->handles, 1);
    } else if (shared == storage && storage->frame.bytes > 0) {
        tdelete(storage, &runtime->wraps, compare);
    }
    return status;
}

static sy_status find_home(sy_runtime *runtime, const sy_array_desc *desc, sy_reach reach,
                           int *home) {
    sy_device *device = runtime->devices[SY_HOST];
    if (desc->device)
        SY_TRY(sy_device_open(runtime, desc->device, &device));
    if (!device)
        return sy_fail(SY_INVALID, "device is \"auto\", but must say where the memory is");
    *home = device->index;
    if (*home != SY_HOST && desc->pinned)
        return sy_fail(SY_INVALID, "pinned is for host memory, and this is on %s", device->name);
    if (*home == SY_HOST || reach.above == 0)
        return SY_OK;
    return device->backend->check_pointer(device, (char *)desc->data + reach.below,
                                          (size_t)(reach.above - reach.below));
}

static sy_status wrap(sy_runtime *runtime, const sy_array_desc *desc, sy_array **array) {
    SY_TRY(sy_runtime_check(runtime));
    if (!desc)
        return sy_fail(SY_INVALID, "desc is NULL");
    sy_view view;
    SY_TRY(sy_view_make(desc, &view));
    sy_reach reach = sy_view_reach(&view);
    if (!desc->data && reach.above > 0)
        return sy_fail(SY_INVALID, "data is NULL");
    if ((uintptr_t)desc->data % sy_type_size(view.type) != 0)
        return sy_fail(SY_INVALID, "data is %p, which is not aligned for %s", desc->data,
                       sy_type_name(view.type));
    int home = SY_HOST;
    SY_TRY(find_home(runtime, desc, reach, &home));

    sy_storage *storage = NULL;
    SY_TRY(sy_storage_create(runtime, sy_frame_of(&view, reach.above - reach.below), desc->name,
                             &storage));
    storage->wrapped = true;
    storage->constant = desc->constant;
    storage->pinned = desc->pinned;
    storage->home = home;
    storage->producer = desc->producer;
    storage->copies[home].data = desc->data ? (char *)desc->data + reach.below : NULL;
    sy_regions_reset(&storage->regions, sy_holder(home));
    sy_storage_set_settled(storage, home == SY_HOST);

    sy_lock_take(&runtime->wrap_lock);
    sy_status status = enter(storage, &view, -reach.below, array);
    sy_lock_give(&runtime->wrap_lock);
    sy_storage_release(storage);
    return status;
}

sy_array *sy_array_wrap_with(sy_runtime *runtime, const sy_array_desc *desc) {
    sy_array *array = NULL;
    sy_status status = wrap(runtime, desc, &array);
    return sy_constructed("array_wrap", status, array);
}

sy_array *sy_array_wrap(sy_runtime *runtime, void *data, sy_type type, sy_shape shape) {
    return sy_array_wrap_with(runtime,
                              &(sy_array_desc){.data = data, .type = type, .shape = shape});
}

void sy_wrap_end(sy_array *array) {
    sy_storage *storage = array->storage;
    sy_runtime *runtime = storage->runtime;
    sy_lock_take(&runtime->wrap_lock);
    bool last = atomic_fetch_sub(&storage->handles, 1) == 1;
    if (last && storage->frame.bytes > 0)
        tdelete(storage, &runtime->wraps, compare);
    sy_lock_give(&runtime->wrap_lock);
    if (!last && !array->is_wrap)
        return;

    /* A claim to write waits for the work that other threads have running on the memory. */
    sy_array extent = {.storage = storage,
                       .box = last ? sy_frame_whole(&storage->frame) : array->box};
    sy_access access = {&extent, SY_UPDATES, storage->home};
    sy_request request = {
        .runtime = runtime, .accesses = &access, .claims = &(sy_claim){0}, .count = 1};
    bool claimed = sy_request_take(&request) == SY_OK;
    sy_storage_give_back(storage, &extent.box);

    sy_lock_take(&storage->lock);
    storage->version++;
    if (last) {
        storage->revoked = true;
        sy_storage_set_settled(storage, false);
        sy_storage_vacate(storage);
    }
    sy_lock_give(&storage->lock);
    if (claimed)
        sy_request_give(&request);
}
