/* Storage: the bytes behind arrays, with a copy on each device that has used them. Every copy has
 * the same layout, so an offset means the same everywhere. */
#ifndef SY_ARRAY_STORAGE_H
#define SY_ARRAY_STORAGE_H

#include "array/regions.h"
#include "device/device.h"

/* Device work on one copy that may not have finished. */
typedef struct sy_use {
    sy_box box;
    int space;
    bool writes;
    sy_fence fence;
    const sy_stream *follower; /* the last other stream that has been made to follow it */
} sy_use;

/* A device's index names its memory too, and is then called a space. */
typedef struct sy_storage {
    /* Whether all of it is current on the host alone, with no device work in flight and no derived
     * form to invalidate. Host work on it then has nothing to prepare. Written under the lock. */
    atomic_bool settled;

    sy_lock lock; /* guards what follows, down to the copies */
    struct sy_claim *claims;
    SY_LIST(sy_use) uses; /* the oldest first */
    sy_regions regions;
    uint64_t version;   /* counts writes, from 1 */
    uint64_t made_from; /* for a derived form: the version of its source, or 0 */
    bool has_forms;     /* whether something has been derived from this version */
    bool revoked;       /* a wrap whose memory the caller has taken back */
    bool listed;        /* among the runtime's evictables */
    sy_device *pinned_by;
    bool unpin_owed;
    struct sy_copy {
        char *data;
        sy_block *block; /* NULL for the caller's memory */
        int reservations;
    } copies[SY_MAX_DEVICES];

    /* These do not change. */
    sy_runtime *runtime;
    sy_frame frame;
    bool wrapped, constant, pinned;
    bool disposable; /* a derived form, which can be made again */
    int home;        /* the space of a wrap's memory */
    void *producer;
    char *name;

    atomic_size_t references;
    atomic_size_t handles; /* the arrays of it that the program holds */
    sy_evictable evictable;
} sy_storage;

/* Creates owned storage, of zeros, with one reference. */
sy_status sy_storage_create(sy_runtime *runtime, sy_frame frame, const char *name,
                            sy_storage **made);
sy_storage *sy_storage_retain(sy_storage *storage);
void sy_storage_release(sy_storage *storage);

/* Whether the caller may change it between runs, so that no copy outlasts a wait. */
static inline bool sy_storage_is_lent(const sy_storage *storage) {
    return storage->wrapped && !storage->constant;
}

static inline bool sy_storage_is_pinned_for(const sy_storage *storage, const sy_device *device) {
    return storage->pinned && device->backend->pin;
}

static inline bool sy_storage_is_settled(const sy_storage *storage) {
    return atomic_load_explicit(&storage->settled, memory_order_acquire);
}

static inline void sy_storage_set_settled(sy_storage *storage, bool settled) {
    atomic_store_explicit(&storage->settled, settled, memory_order_release); /* acquired above */
}

static inline const char *sy_storage_name(const sy_storage *storage) {
    return storage->name ? storage->name : "an array";
}

/* The rest need the lock. */

/* Makes sure that a copy has memory, which then stays for as long as the lock is held. */
sy_status sy_storage_allocate(sy_storage *storage, int space);

/* Pins the host's copy for a device, if the array asked for that. */
sy_status sy_storage_pin(sy_storage *storage, sy_device *device);

/* Frees all memory that is not reserved, and unpins, once the work on it has ended. */
void sy_storage_vacate(sy_storage *storage);

/* Makes a stream, or with NULL the caller, wait for the uses that conflict with an access. */
sy_status sy_storage_order(sy_storage *storage, const sy_box *box, int space, bool writes,
                           sy_stream *stream);
void sy_storage_note_use(sy_storage *storage, const sy_use *use);

/* Forgets the uses that are known to be over. */
void sy_storage_prune(sy_storage *storage);

/* Whether new work on a stream is known to come after a use. */
static inline bool sy_use_precedes(const sy_use *use, const sy_stream *stream) {
    return stream && (use->fence.stream == stream || use->follower == stream);
}

static inline bool sy_use_conflicts(const sy_use *use, const sy_box *box, int space, bool writes) {
    return use->space == space && (use->writes || writes) && sy_box_overlaps(&use->box, box);
}

#endif
