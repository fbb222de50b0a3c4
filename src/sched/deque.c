/* The work-stealing deque. top and bottom are sequentially consistent, as in the paper. A thief may
 * read a slot that is being reused, and then loses the race for top, so the slots are atomic. */
#include "sched/deque.h"

#include <stdlib.h>

typedef struct slot {
    _Atomic(sy_group *) group;
    _Atomic(sy_work *) work;
    atomic_size_t index;
} slot;

typedef struct sy_deque_ring {
    struct sy_deque_ring *outgrown; /* kept, since a thief may still be reading it */
    int64_t size;
    slot slots[];
} ring;

static sy_job load(ring *from, int64_t position) {
    slot *at = &from->slots[position & (from->size - 1)];
    return (sy_job){atomic_load_explicit(&at->group, memory_order_relaxed),
                    atomic_load_explicit(&at->work, memory_order_relaxed),
                    atomic_load_explicit(&at->index, memory_order_relaxed)};
}

static void store(ring *to, int64_t position, sy_job job) {
    slot *at = &to->slots[position & (to->size - 1)];
    atomic_store_explicit(&at->group, job.group, memory_order_relaxed);
    atomic_store_explicit(&at->work, job.work, memory_order_relaxed);
    atomic_store_explicit(&at->index, job.index, memory_order_relaxed);
}

static ring *grow(sy_deque *deque, ring *old, int64_t top, int64_t bottom) {
    int64_t size = old ? 2 * old->size : 256;
    ring *grown = calloc(1, sizeof *grown + (size_t)size * sizeof(slot));
    if (!grown)
        return NULL;
    grown->outgrown = old;
    grown->size = size;
    for (int64_t position = top; old && position < bottom; position++)
        store(grown, position, load(old, position));
    atomic_store_explicit(&deque->ring, grown, memory_order_release); /* acquired in peek */
    return grown;
}

bool sy_deque_push(sy_deque *deque, sy_job job) {
    int64_t bottom = atomic_load_explicit(&deque->bottom, memory_order_relaxed);
    int64_t top = atomic_load(&deque->top);
    ring *jobs = atomic_load_explicit(&deque->ring, memory_order_relaxed);
    if (!jobs || bottom - top >= jobs->size)
        jobs = grow(deque, jobs, top, bottom);
    if (!jobs)
        return false;
    store(jobs, bottom, job);
    atomic_store(&deque->bottom, bottom + 1);
    return true;
}

bool sy_deque_last(sy_deque *deque, sy_job *job) {
    int64_t last = atomic_load_explicit(&deque->bottom, memory_order_relaxed) - 1;
    if (atomic_load_explicit(&deque->top, memory_order_relaxed) > last)
        return false;
    *job = load(atomic_load_explicit(&deque->ring, memory_order_relaxed), last);
    return true;
}

bool sy_deque_pop(sy_deque *deque) {
    int64_t last = atomic_load_explicit(&deque->bottom, memory_order_relaxed) - 1;
    atomic_store(&deque->bottom, last);
    int_fast64_t top = atomic_load(&deque->top);
    if (top < last)
        return true;
    bool won = top == last && atomic_compare_exchange_strong(&deque->top, &top, top + 1);
    atomic_store_explicit(&deque->bottom, last + 1, memory_order_release); /* acquired in peek */
    return won;
}

static bool peek(sy_deque *deque, const sy_group *only, int_fast64_t *top, sy_job *job) {
    *top = atomic_load(&deque->top);
    if (*top >= atomic_load(&deque->bottom))
        return false;
    *job = load(atomic_load_explicit(&deque->ring, memory_order_acquire), *top);
    return !only || job->group == only;
}

bool sy_deque_steal(sy_deque *deque, const sy_group *only, sy_job *job) {
    int_fast64_t top = 0;
    return peek(deque, only, &top, job) &&
           atomic_compare_exchange_strong(&deque->top, &top, top + 1);
}

bool sy_deque_offers(sy_deque *deque, const sy_group *only) {
    int_fast64_t top = 0;
    sy_job job;
    return peek(deque, only, &top, &job);
}

void sy_deque_free(sy_deque *deque) {
    for (ring *jobs = atomic_load(&deque->ring); jobs;) {
        ring *outgrown = jobs->outgrown;
        free(jobs);
        jobs = outgrown;
    }
}
