/* A work-stealing deque: Chase and Lev, "Dynamic Circular Work-Stealing Deque" (SPAA 2005). Its
 * owner pushes and pops at the bottom, and any thread steals from the top.
 *
 * top and bottom are sequentially consistent, as in the paper. A thief may read a slot that is
 * being reused, and then loses the race for top, so the slots are atomic. */
#ifndef SY_SCHED_DEQUE_H
#define SY_SCHED_DEQUE_H

#include "sched/sched.h"

#include <stdalign.h>

typedef struct sy_deque_slot {
    _Atomic(sy_group *) group;
    _Atomic(sy_work *) work;
    atomic_uintptr_t index;
    _Atomic(void (*)(void)) function;
    _Atomic(const struct sy_scope *) scope;
} sy_deque_slot;

typedef struct sy_deque_ring {
    struct sy_deque_ring *outgrown; /* kept, since a thief may still be reading it */
    int64_t size;
    sy_deque_slot slots[];
} sy_deque_ring;

/* All zeros is an empty deque. */
typedef struct sy_deque {
    alignas(SY_CACHE_LINE) atomic_int_fast64_t top;
    atomic_int_fast64_t bottom;
    _Atomic(sy_deque_ring *) ring;
} sy_deque;

/* NULL for want of memory. */
sy_deque_ring *sy_deque_grow(sy_deque *deque, int64_t top, int64_t bottom);
void sy_deque_free(sy_deque *deque);

SY_INLINE void sy_deque_load(sy_deque_ring *ring, int64_t position, sy_job *job) {
    sy_deque_slot *slot = &ring->slots[position & (ring->size - 1)];
    job->group = atomic_load_explicit(&slot->group, memory_order_relaxed);
    job->work = atomic_load_explicit(&slot->work, memory_order_relaxed);
    job->index = atomic_load_explicit(&slot->index, memory_order_relaxed);
    job->function = atomic_load_explicit(&slot->function, memory_order_relaxed);
    job->scope = atomic_load_explicit(&slot->scope, memory_order_relaxed);
}

SY_INLINE void sy_deque_store(sy_deque_ring *ring, int64_t position, const sy_job *job,
                              const struct sy_scope *scope) {
    sy_deque_slot *slot = &ring->slots[position & (ring->size - 1)];
    atomic_store_explicit(&slot->group, job->group, memory_order_relaxed);
    atomic_store_explicit(&slot->work, job->work, memory_order_relaxed);
    atomic_store_explicit(&slot->index, job->index, memory_order_relaxed);
    atomic_store_explicit(&slot->function, job->function, memory_order_relaxed);
    atomic_store_explicit(&slot->scope, scope, memory_order_relaxed);
}

/* Fails only for want of memory. With no thieves, nothing here need be ordered. */
SY_INLINE bool sy_deque_push(sy_deque *deque, const sy_job *job, const struct sy_scope *scope,
                             bool has_thieves) {
    int64_t bottom = atomic_load_explicit(&deque->bottom, memory_order_relaxed),
            top = atomic_load(&deque->top);
    sy_deque_ring *ring = atomic_load_explicit(&deque->ring, memory_order_relaxed);
    if ((!ring || bottom - top >= ring->size) && !(ring = sy_deque_grow(deque, top, bottom)))
        return false;
    sy_deque_store(ring, bottom, job, scope);
    if (has_thieves)
        atomic_store(&deque->bottom, bottom + 1);
    else
        atomic_store_explicit(&deque->bottom, bottom + 1, memory_order_relaxed);
    return true;
}

/* The owner looks at its last job, and may then pop it, unless a thief has been quicker. */
SY_INLINE bool sy_deque_last(sy_deque *deque, sy_job *job) {
    int64_t last = atomic_load_explicit(&deque->bottom, memory_order_relaxed) - 1;
    if (atomic_load_explicit(&deque->top, memory_order_relaxed) > last)
        return false;
    sy_deque_load(atomic_load_explicit(&deque->ring, memory_order_relaxed), last, job);
    return true;
}

SY_INLINE bool sy_deque_pop(sy_deque *deque, bool has_thieves) {
    int64_t last = atomic_load_explicit(&deque->bottom, memory_order_relaxed) - 1;
    if (!has_thieves) {
        atomic_store_explicit(&deque->bottom, last, memory_order_relaxed);
        return true;
    }
    atomic_store(&deque->bottom, last);
    int_fast64_t top = atomic_load(&deque->top);
    if (top < last)
        return true;
    bool won = top == last && atomic_compare_exchange_strong(&deque->top, &top, top + 1);
    atomic_store_explicit(&deque->bottom, last + 1, memory_order_release); /* acquired in first */
    return won;
}

/* A thief looks at the first job, and may then steal it, unless another has been quicker. */
SY_INLINE bool sy_deque_first(sy_deque *deque, int_fast64_t *top, sy_job *job) {
    *top = atomic_load(&deque->top);
    if (*top >= atomic_load(&deque->bottom))
        return false;
    sy_deque_load(atomic_load_explicit(&deque->ring, memory_order_acquire), *top, job);
    return true;
}

SY_INLINE bool sy_deque_steal(sy_deque *deque, int_fast64_t top) {
    return atomic_compare_exchange_strong(&deque->top, &top, top + 1);
}

#endif
