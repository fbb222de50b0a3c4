/* The state that the scheduler's own files share. */
#ifndef SY_SCHED_SEAT_H
#define SY_SCHED_SEAT_H

#include "sched/deque.h"

#define SY_MAX_GUESTS 1024 /* threads other than workers that wait at one time */
#define SY_BOARDS 32       /* loops that are shared at one time; any more run on their callers */

struct sy_seat {
    sy_deque deque;

    alignas(SY_CACHE_LINE) atomic_bool asleep;
    _Atomic(const sy_group *) wants; /* while asleep: the group waited for, or NULL for any work */
    sy_bell bell;
    sy_sched *sched;
    int index;

    alignas(SY_CACHE_LINE) const sy_group *group; /* of the job being run */
    sy_seat *outer;                               /* the thread's seat in another scheduler */
    unsigned victim;                              /* the seat to steal from first */
    atomic_bool taken;                            /* a guest's */
    pthread_t thread;                             /* a worker's */
};

struct sy_sched {
    int threads;
    atomic_bool stopping;
    atomic_uint seat_count;
    _Atomic(sy_seat *) *seats; /* the workers', then the guests' */
    struct sy_board *boards;

    alignas(SY_CACHE_LINE) atomic_uint open_boards;
    alignas(SY_CACHE_LINE) atomic_int sleepers;

    alignas(SY_CACHE_LINE) sy_lock watch_lock;
    _Atomic(sy_watch *) watches;
    atomic_uint watches_made;
    atomic_bool has_sentry; /* whether a worker naps between polls, instead of sleeping */
};

/* seat.c */
sy_seat *sy_seat_of_thread(const sy_sched *sched);
void sy_seat_run(sy_seat *seat, sy_job job);

/* idle.c: a thread works until its group is done, or with NULL until the scheduler stops. */
void sy_seat_work(sy_seat *seat, sy_group *group);
bool sy_seat_wake(sy_seat *seat);
void sy_sched_wake_sleepers(sy_sched *sched, const sy_group *group, int below, int count);

/* Wakes up to count sleepers that may work for the group, and whose index is under below. */
static inline void sy_sched_wake(sy_sched *sched, const sy_group *group, int below, int count) {
    if (atomic_load(&sched->sleepers) > 0)
        sy_sched_wake_sleepers(sched, group, below, count);
}

/* loop.c: the last two return whether there was anything to do. */
sy_status sy_boards_create(sy_sched *sched);
void sy_boards_destroy(sy_sched *sched);
bool sy_boards_help(sy_seat *seat, const sy_group *only);
bool sy_boards_offer(const sy_seat *seat, const sy_group *only);

#endif
