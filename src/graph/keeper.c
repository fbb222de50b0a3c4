/* The derived forms and the scratch memory that a queue or a graph keeps between operations. */
#include "graph/plan.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_FORMS = 256,
    /* A graph gives each step its own scratch up to this total. Past it they share, in turn. */
    PRIVATE_SCRATCH_BYTES = 256 << 20
};

typedef struct sy_form {
    sy_storage *source, *storage;
    struct form_key {
        const sy_device *device;
        sy_status (*run)(const sy_step *, sy_device *, void *);
        int64_t offset;
        sy_view view;
        char arguments[SY_STEP_BYTES];
    } key;
} form;

typedef struct sy_scratch {
    sy_storage *storage;
    const sy_device *device;
    size_t last_plan;
} scratch;

static sy_status new_storage(sy_device *device, int64_t bytes, sy_storage **storage) {
    return sy_storage_create(device->runtime, (sy_frame){1, {1}, bytes}, "scratch", storage);
}

static scratch *longest_unused(sy_keeper *keeper, const sy_device *device, int64_t bytes) {
    scratch *best = NULL;
    for (size_t i = 0; i < keeper->scratch.count; i++) {
        scratch *old = &keeper->scratch.items[i];
        if (old->device == device && old->storage->frame.bytes >= bytes &&
            old->last_plan < (best ? best->last_plan : keeper->plans))
            best = old;
    }
    return best;
}

sy_status sy_keeper_scratch(sy_keeper *keeper, sy_device *device, int64_t bytes,
                            sy_storage **storage) {
    if (!keeper->graph)
        return new_storage(device, bytes, storage);
    scratch *shared = keeper->scratch_bytes + bytes > PRIVATE_SCRATCH_BYTES
                          ? longest_unused(keeper, device, bytes)
                          : NULL;
    if (!shared) {
        SY_TRY(SY_LIST_RESERVE(&keeper->scratch, 1));
        SY_TRY(new_storage(device, bytes, storage));
        shared = &keeper->scratch.items[keeper->scratch.count++];
        *shared = (scratch){.storage = *storage, .device = device};
        keeper->scratch_bytes += bytes;
    }
    shared->last_plan = keeper->plans;
    *storage = sy_storage_retain(shared->storage);
    return SY_OK;
}

static form remove_form(sy_keeper *keeper, size_t index) {
    form *at = &keeper->forms.items[index], removed = *at;
    memmove(at, at + 1, (--keeper->forms.count - index) * sizeof *at);
    return removed;
}

static void drop_form(sy_keeper *keeper, size_t index) {
    form dropped = remove_form(keeper, index);
    sy_storage_release(dropped.source);
    sy_storage_release(dropped.storage);
}

void sy_keeper_sweep(sy_keeper *keeper) {
    for (size_t i = keeper->forms.count; i-- > 0;)
        if (atomic_load(&keeper->forms.items[i].source->handles) == 0)
            drop_form(keeper, i);
}

/* Drops the oldest forms, so that with a new one they stay within the device's pool cap. */
static void make_room(sy_keeper *keeper, const sy_device *device, int64_t bytes) {
    sy_keeper_sweep(keeper);
    size_t count = 0;
    for (size_t i = keeper->forms.count; i-- > 0;) {
        if (keeper->forms.items[i].key.device != device)
            continue;
        bytes += keeper->forms.items[i].storage->frame.bytes;
        if (++count >= MOST_FORMS || (size_t)bytes > device->pool.cap)
            drop_form(keeper, i);
    }
}

sy_status sy_keeper_form(sy_keeper *keeper, sy_device *device, const sy_step *step,
                         const sy_array *source, int64_t bytes, sy_storage **storage) {
    form wanted = {source->storage, NULL, {device, step->run, source->offset, source->view, {0}}};
    memcpy(wanted.key.arguments, step->arguments, SY_STEP_BYTES);
    for (size_t i = keeper->forms.count; i-- > 0 && !wanted.storage;)
        if (keeper->forms.items[i].source == wanted.source &&
            memcmp(&keeper->forms.items[i].key, &wanted.key, sizeof wanted.key) == 0)
            wanted = remove_form(keeper, i);

    if (!wanted.storage) {
        make_room(keeper, device, bytes);
        SY_TRY(SY_LIST_RESERVE(&keeper->forms, 1));
        SY_TRY(new_storage(device, bytes, &wanted.storage));
        wanted.storage->disposable = true;
        sy_storage_retain(wanted.source);
    }
    keeper->forms.items[keeper->forms.count++] = wanted;
    *storage = sy_storage_retain(wanted.storage);
    return SY_OK;
}

void sy_keeper_free(sy_keeper *keeper) {
    while (keeper->forms.count)
        drop_form(keeper, keeper->forms.count - 1);
    for (size_t i = 0; i < keeper->scratch.count; i++)
        sy_storage_release(keeper->scratch.items[i].storage);
    for (int i = 0; i < SY_MAX_DEVICES; i++)
        sy_array_release(keeper->workspaces[i]);
    free(keeper->memos);
    free(keeper->forms.items);
    free(keeper->scratch.items);
}
