/* Waiting: a back-off, a lock for short sections, and a bell to sleep on. */
#ifndef SY_BASE_SYNC_H
#define SY_BASE_SYNC_H

#include "base/common.h"

#include <stdatomic.h>
#include <systole/status.h>

static inline void sy_relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

/* One turn of a polling loop: it spins at first, then yields the core, then naps. */
typedef struct sy_backoff {
    unsigned turns;
    double since;
} sy_backoff;

void sy_backoff_turn(sy_backoff *backoff);

/* Costs one atomic instruction, half of what a mutex does. It holds its owner's token, or NULL. */
typedef _Atomic(const void *) sy_lock;

static inline bool sy_lock_try_as(sy_lock *lock, const void *token) {
    const void *nobody = NULL;
    return atomic_compare_exchange_strong_explicit(lock, &nobody, token, memory_order_acquire,
                                                   memory_order_relaxed);
}

static inline bool sy_lock_try(sy_lock *lock) {
    return sy_lock_try_as(lock, (const void *)lock);
}

static inline const void *sy_lock_owner(sy_lock *lock) {
    return atomic_load_explicit(lock, memory_order_relaxed);
}

void sy_lock_await(sy_lock *lock);

static inline void sy_lock_take(sy_lock *lock) {
    while (!sy_lock_try(lock))
        sy_lock_await(lock);
}

static inline void sy_lock_give(sy_lock *lock) {
    atomic_store_explicit(lock, NULL, memory_order_release); /* acquired in sy_lock_try_as */
}

/* An event count. A sleeper calls listen, checks its condition, and then calls sleep or leave. A
 * ringer changes the condition, with sequential consistency, and then rings; no wake-up is lost. */
typedef struct sy_bell {
    atomic_uint rings;
    atomic_int listeners;
} sy_bell;

#define SY_EVERYONE INT32_MAX

static inline unsigned sy_bell_listen(sy_bell *bell) {
    atomic_fetch_add(&bell->listeners, 1);
    return atomic_load(&bell->rings);
}

static inline void sy_bell_leave(sy_bell *bell) {
    atomic_fetch_sub(&bell->listeners, 1);
}

/* Sleeps until a ring after heard, or for seconds, and leaves. Returns whether the bell rang. */
bool sy_bell_sleep(sy_bell *bell, unsigned heard, double seconds);
void sy_bell_wake(sy_bell *bell, int sleepers);

static inline void sy_bell_ring(sy_bell *bell, int sleepers) {
    if (atomic_load(&bell->listeners) > 0)
        sy_bell_wake(bell, sleepers);
}

/* A memory barrier whose whole cost is on one side. A thread that stores and then loads needs only
 * a compiler barrier between the two, if its rival calls sy_barrier_everywhere between its own
 * store and load. The first call says whether the system can do that. */
bool sy_barrier_everywhere_prepare(void);
void sy_barrier_everywhere(void);

#endif
