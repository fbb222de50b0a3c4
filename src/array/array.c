/* Creating and destroying arrays. */
#include "array/array.h"

#include <stdlib.h>

static sy_status new_array(sy_storage *storage, sy_array **made) {
    sy_array *array = malloc(sizeof *array);
    if (!array)
        return sy_fail_memory();
    *array = (sy_array){.storage = sy_storage_retain(storage), .exact = true, .references = 1};
    *made = array;
    return SY_OK;
}

sy_status sy_array_on(sy_storage *storage, const sy_view *view, int64_t offset, sy_array **made) {
    SY_TRY(new_array(storage, made));
    sy_array *array = *made;
    array->offset = offset;
    array->view = *view;
    array->box = sy_box_around(&storage->frame, view, offset);
    array->repeats = sy_view_repeats(view);

    /* An axis of stride 0 adds no bytes; any other repetition leaves their number unknown. */
    sy_view distinct = *view;
    for (int axis = 0; axis < view->rank; axis++)
        if (view->strides[axis] == 0)
            distinct.shape[axis] = sy_min(view->shape[axis], 1);
    int64_t bytes = sy_view_count(&distinct) * (int64_t)sy_type_size(view->type);
    array->exact =
        bytes == sy_box_bytes(&array->box) && !(array->repeats && sy_view_repeats(&distinct));
    return SY_OK;
}

sy_status sy_array_cover(sy_storage *storage, const sy_box *box, sy_array **array) {
    SY_TRY(new_array(storage, array));
    (*array)->box = *box;
    return SY_OK;
}

sy_array *sy_array_retain(const sy_array *array) {
    sy_array *shared = (sy_array *)array; /* its count is not part of its value */
    atomic_fetch_add_explicit(&shared->references, 1, memory_order_relaxed);
    return shared;
}

uint64_t sy_array_serial(const sy_array *array) {
    static _Atomic uint64_t given;
    if (!array->serial)
        atomic_compare_exchange_strong(&((sy_array *)array)->serial, &(uint64_t){0}, ++given);
    return array->serial;
}

void sy_array_release(sy_array *array) {
    if (!array || atomic_fetch_sub(&array->references, 1) != 1)
        return;
    sy_storage_release(array->storage);
    free(array);
}

static sy_status create(sy_runtime *runtime, const sy_array_desc *desc, sy_array **array) {
    SY_TRY(sy_runtime_check(runtime));
    if (!desc)
        return sy_fail(SY_INVALID, "desc is NULL");
    if (desc->data || desc->constant || desc->device || desc->producer)
        return sy_fail(SY_INVALID, "data, constant, device and producer are for wraps");
    sy_view view;
    SY_TRY(sy_view_make(desc, &view));
    sy_reach reach = sy_view_reach(&view);
    sy_storage *storage = NULL;
    SY_TRY(sy_storage_create(runtime, sy_frame_of(&view, reach.above - reach.below), desc->name,
                             &storage));
    storage->pinned = desc->pinned;
    atomic_init(&storage->handles, 1);
    sy_status status = sy_array_on(storage, &view, -reach.below, array);
    sy_storage_release(storage);
    return status;
}

sy_array *sy_array_create_with(sy_runtime *runtime, const sy_array_desc *desc) {
    sy_array *array = NULL;
    sy_status status = create(runtime, desc, &array);
    return sy_constructed("array_create", status, array);
}

sy_array *sy_array_create(sy_runtime *runtime, sy_type type, sy_shape shape) {
    return sy_array_create_with(runtime, &(sy_array_desc){.type = type, .shape = shape});
}

void sy_array_destroy(sy_array *array) {
    if (!array || sy_runtime_is_inherited(array->storage->runtime))
        return;
    while (array->mappings)
        sy_array_unmap(array);
    if (array->storage->wrapped)
        sy_wrap_end(array);
    else
        atomic_fetch_sub(&array->storage->handles, 1);
    sy_array_release(array);
}

sy_view sy_array_layout(const sy_array *array) {
    return array ? array->view : (sy_view){0};
}

bool sy_arrays_coincide(const sy_array *a, const sy_array *b) {
    const sy_view *first = &a->view, *second = &b->view;
    bool same = a->storage == b->storage && a->offset == b->offset && first->type == second->type &&
                first->rank == second->rank;
    for (int axis = 0; same && axis < first->rank; axis++)
        same = first->shape[axis] == second->shape[axis] &&
               first->start[axis] == second->start[axis] &&
               (first->strides[axis] == second->strides[axis] || first->shape[axis] == 1);
    return same;
}
