/* Accesses: what a piece of work does to an array, and where. Work locks its accesses' storages,
 * prepares them, runs or is enqueued, and concludes them. */
#ifndef SY_ARRAY_ACCESS_H
#define SY_ARRAY_ACCESS_H

#include "array/array.h"

typedef enum sy_mode {
    SY_READS = 1,
    SY_OVERWRITES = 2, /* every element, so the old ones are not fetched */
    SY_UPDATES = SY_READS | SY_OVERWRITES,
    SY_KEEPING = 4, /* fetches what can be had, and zeros for the rest */
    SY_WRITES_SOME = SY_KEEPING | SY_OVERWRITES,
    SY_MIRRORS = 8 /* makes this space's copy current, without changing the array */
} sy_mode;

typedef struct sy_access {
    const sy_array *array;
    sy_mode mode;
    int space;
} sy_access;

static inline bool sy_access_writes(const sy_access *access) {
    return access->mode & SY_OVERWRITES;
}

/* Whether the old elements are needed. Those around an inexact view move with it. */
static inline bool sy_access_fetches(const sy_access *access) {
    return (access->mode & (SY_READS | SY_KEEPING)) || !access->array->exact;
}

/* Only a view's own elements are lent. If they are not a box, a copy of the box around them may
 * neither be written back nor outlive the access. */
static inline bool sy_access_is_fleeting(const sy_access *access) {
    const sy_storage *storage = access->array->storage;
    return !access->array->exact && sy_storage_is_lent(storage) && access->space != storage->home;
}

/* Takes all the storages' locks, or none while any is busy, so the order does not matter. A storage
 * may appear twice: its lock then already holds the list's address. */
static inline void sy_accesses_unlock(const sy_access *accesses, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (sy_lock_owner(&accesses[i].array->storage->lock) == accesses)
            sy_lock_give(&accesses[i].array->storage->lock);
}

static inline void sy_accesses_lock(const sy_access *accesses, size_t count) {
    for (size_t i = 0; i < count;) {
        sy_lock *lock = &accesses[i].array->storage->lock;
        if (sy_lock_try_as(lock, accesses) || sy_lock_owner(lock) == accesses) {
            i++;
            continue;
        }
        sy_accesses_unlock(accesses, i);
        sy_lock_await(lock);
        i = 0;
    }
}

/* Checks the arrays that the program says it reads and writes, and makes their accesses, for the
 * host. */
sy_status sy_accesses_declare(const sy_runtime *runtime, sy_arrays reads, sy_arrays writes,
                              sy_access *accesses);

static inline bool sy_accesses_are_settled(const sy_access *accesses, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!sy_storage_is_settled(accesses[i].array->storage))
            return false;
    return true;
}

/* These two take the locks themselves. Reserved memory is allocated, pinned if it is to be, and
 * stays where it is. device is the one that does the work. */
sy_status sy_accesses_reserve(const sy_access *accesses, size_t count, sy_device *device);
void sy_accesses_unreserve(const sy_access *accesses, size_t count);

/* So do these. The first is for work that was skipped or failed: what it was to write, if owned,
 * cannot be read until it is rewritten. The second ends a loan: a wrap's own memory gets the
 * results within box, and the other copies are forgotten. */
void sy_accesses_spoil(const sy_access *accesses, size_t count);
sy_status sy_storage_give_back(sy_storage *storage, const sy_box *box);

/* The rest need the locks. stream is where the work will run, or NULL for the calling thread. */

/* In order: fetches what each reads, waits for what it conflicts with, and marks what it writes. */
sy_status sy_accesses_prepare(const sy_access *accesses, size_t count, sy_stream *stream);

/* If an access would find all as its stream's last work on the storage left it, and change nothing,
 * this is the use of that work. Moving its fence on then replaces preparing and concluding. */
sy_use *sy_access_standing_use(const sy_access *access, const sy_stream *stream);

/* For work that was enqueued up to fence, or has run. */
sy_status sy_accesses_conclude(const sy_access *accesses, size_t count, sy_fence fence);

/* For work that was prepared, but could not be enqueued. */
void sy_accesses_abandon(const sy_access *accesses, size_t count);

/* Device work that host work on these would have to wait for; all zeros if there is none. */
sy_fence sy_accesses_obstacle(const sy_access *accesses, size_t count);

#endif
