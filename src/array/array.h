/* Arrays, as the layers above see them. Apart from its counts, an array never changes. */
#ifndef SY_ARRAY_ARRAY_H
#define SY_ARRAY_ARRAY_H

#include "array/storage.h"
#include "array/view.h"

struct sy_array {
    sy_storage *storage;
    atomic_size_t references;
    _Atomic uint32_t hint; /* where the graph that saw it last has listed it; any value is safe */
    bool exact;            /* whether box holds no other bytes than the array's */
    bool repeats;          /* whether some element has two indices, so that it cannot be written */
    bool is_wrap;          /* whether it came from sy_array_wrap, and is not a view of such */
    _Atomic uint64_t serial; /* 0 until it is asked for */
    int64_t offset;          /* bytes from the start of the storage to the first element */
    sy_box box;
    sy_view view;
    struct sy_mapping *mappings; /* under the storage's lock */
};

/* These make arrays for the library's own use: they hold a reference, but not a handle. */
sy_status sy_array_on(sy_storage *storage, const sy_view *view, int64_t offset, sy_array **made);

/* An array that has only a box, for what needs no view. */
sy_status sy_array_cover(sy_storage *storage, const sy_box *box, sy_array **array);

/* Indices first to end - 1 of one axis, counted from 0. */
sy_status sy_array_part(const sy_array *whole, int axis, int64_t first, int64_t end,
                        sy_array **array);

sy_array *sy_array_retain(const sy_array *array);
void sy_array_release(sy_array *array);

/* A number, other than 0, that no other array has had or will have. */
uint64_t sy_array_serial(const sy_array *array);

/* Refuses an argument that is NULL or is another runtime's. */
static inline sy_status sy_array_check(const sy_array *array, const char *argument,
                                       const sy_runtime *runtime) {
    if (!array)
        return sy_fail_null(argument);
    if (array->storage->runtime != runtime)
        return sy_fail(SY_INVALID, "%s belongs to another runtime", argument);
    return SY_OK;
}

/* Refuses an argument that cannot be written. */
static inline sy_status sy_array_check_output(const sy_array *array, const char *argument) {
    if (array->storage->constant)
        return sy_fail(SY_INVALID, "%s is written, but was wrapped as constant", argument);
    if (array->repeats)
        return sy_fail(SY_INVALID, "%s is written, but its strides make elements coincide",
                       argument);
    return SY_OK;
}

static inline bool sy_array_is_empty(const sy_array *array) {
    return sy_box_is_empty(&array->box);
}

static inline bool sy_arrays_overlap(const sy_array *a, const sy_array *b) {
    return a->storage == b->storage && sy_box_overlaps(&a->box, &b->box) &&
           sy_views_meet(&a->view, &b->view, b->offset - a->offset);
}

/* Whether they are the same view of the same elements. */
bool sy_arrays_coincide(const sy_array *a, const sy_array *b);

/* The first element in a space, whose copy is locked or reserved. NULL for an empty array. */
static inline char *sy_array_data(const sy_array *array, int space) {
    return sy_array_is_empty(array) ? NULL : array->storage->copies[space].data + array->offset;
}

static inline sy_view sy_array_view(const sy_array *array, int space) {
    sy_view view = array->view;
    view.data = sy_array_data(array, space);
    return view;
}

/* wrap.c: gives a handle's memory back to the program. */
void sy_wrap_end(sy_array *array);

#endif
