/* Mapping arrays: an access by the program itself, which lasts until it unmaps. */
#include "array/claim.h"

#include <stdlib.h>

typedef struct sy_mapping {
    sy_access access;
    sy_claim claim;
    sy_request request;
    struct sy_mapping *next;
} mapping;

static sy_status open_mapping(sy_array *array, mapping *made) {
    SY_TRY(sy_accesses_reserve(&made->access, 1, array->storage->runtime->devices[SY_HOST]));
    sy_accesses_lock(&made->access, 1);
    sy_status status = sy_accesses_prepare(&made->access, 1, NULL);
    if (status == SY_OK) {
        made->next = array->mappings;
        array->mappings = made;
    }
    sy_accesses_unlock(&made->access, 1);
    if (status != SY_OK)
        sy_accesses_unreserve(&made->access, 1);
    return status;
}

static sy_status map(sy_array *array, sy_map_mode mode, sy_view *view) {
    static const sy_mode modes[] = {
        [SY_READ] = SY_READS, [SY_WRITE] = SY_WRITES_SOME, [SY_READ_WRITE] = SY_UPDATES};
    if (!array)
        return sy_fail_null("the array");
    SY_TRY(sy_runtime_check(array->storage->runtime));
    if (!view)
        return sy_fail(SY_INVALID, "view is NULL");
    if (mode < SY_READ || mode > SY_READ_WRITE)
        return sy_fail(SY_INVALID, "mode is %d, not SY_READ, SY_WRITE or SY_READ_WRITE", (int)mode);
    if (mode != SY_READ)
        SY_TRY(sy_array_check_output(array, "the array"));

    mapping *made = malloc(sizeof *made);
    if (!made)
        return sy_fail_memory();
    made->access = (sy_access){array, modes[mode], SY_HOST};
    made->request = (sy_request){.runtime = array->storage->runtime,
                                 .accesses = &made->access,
                                 .claims = &made->claim,
                                 .count = 1,
                                 .is_mapping = true};
    sy_status status = sy_request_take(&made->request);
    if (status == SY_OK && (status = open_mapping(array, made)) != SY_OK)
        sy_request_give(&made->request);
    if (status == SY_OK)
        *view = sy_array_view(array, SY_HOST);
    else
        free(made);
    return status;
}

sy_status sy_array_map(sy_array *array, sy_map_mode mode, sy_view *view) {
    return sy_in_call("array_map", map(array, mode, view));
}

void sy_array_unmap(sy_array *array) {
    if (!array || sy_runtime_is_inherited(array->storage->runtime))
        return;
    sy_storage *storage = array->storage;
    sy_lock_take(&storage->lock);
    mapping *last = array->mappings;
    if (last) {
        array->mappings = last->next;
        sy_accesses_conclude(&last->access, 1, (sy_fence){0});
    }
    sy_lock_give(&storage->lock);
    if (!last)
        return;
    if (sy_storage_is_lent(storage) && storage->home != SY_HOST)
        sy_storage_give_back(storage, &array->box);
    sy_accesses_unreserve(&last->access, 1);
    sy_request_give(&last->request);
    free(last);
}
