/* A work-stealing deque: Chase and Lev, "Dynamic Circular Work-Stealing Deque" (SPAA 2005). Its
 * owner pushes and pops at the bottom, and any thread steals from the top. */
#ifndef SY_SCHED_DEQUE_H
#define SY_SCHED_DEQUE_H

#include "sched/sched.h"

#include <stdalign.h>

/* All zeros is an empty deque. */
typedef struct sy_deque {
    alignas(SY_CACHE_LINE) atomic_int_fast64_t top;
    atomic_int_fast64_t bottom;
    _Atomic(struct sy_deque_ring *) ring;
} sy_deque;

/* Fails only for want of memory. */
bool sy_deque_push(sy_deque *deque, sy_job job);

/* The owner looks at its last job, and may then pop it, unless a thief has been quicker. */
bool sy_deque_last(sy_deque *deque, sy_job *job);
bool sy_deque_pop(sy_deque *deque);

/* Where only is not NULL, these see just a job of that group. */
bool sy_deque_steal(sy_deque *deque, const sy_group *only, sy_job *job);
bool sy_deque_offers(sy_deque *deque, const sy_group *only);

void sy_deque_free(sy_deque *deque);

#endif
