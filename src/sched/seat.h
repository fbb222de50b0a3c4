/* The state that the scheduler's own files share. */
#ifndef SY_SCHED_SEAT_H
#define SY_SCHED_SEAT_H

#include "sched/deque.h"

#define SY_MAX_GUESTS 1024 /* threads other than workers that wait at one time */
#define SY_BOARDS 32       /* loops that are shared at one time; any more run on their callers */
#define SY_SCOPES 128      /* jobs within jobs that a seat tells apart */

/* A job that a seat is running, and the one that had pushed it. Scopes live as long as their seats,
 * so a thief can follow them before it steals; if they were stale, the steal fails. */
typedef struct sy_scope {
    _Atomic(const sy_work *) work;
    _Atomic(const struct sy_scope *) outer;
} sy_scope;

struct sy_seat {
    sy_deque deque;

    alignas(SY_CACHE_LINE) atomic_bool asleep;
    bool is_stand_in; /* the worker of a scheduler of one thread, which serves only detached groups
                       */
    int index;
    _Atomic(const void *) wants; /* while asleep: the group waited for, or NULL for any work */
    sy_bell bell;
    sy_sched *sched;

    alignas(SY_CACHE_LINE) const sy_group *group; /* of the job being run */
    const sy_lineage *lineage;
    const sy_scope *scope;
    int depth;
    unsigned victim;   /* the seat to steal from first */
    sy_seat *outer;    /* the thread's seat in another scheduler */
    atomic_bool taken; /* a guest's */
    pthread_t thread;  /* a worker's */
    sy_scope scopes[SY_SCOPES];
};

struct sy_sched {
    int threads;
    atomic_bool stopping, has_stand_in;
    atomic_uint seat_count;
    _Atomic(sy_seat *) *seats; /* the workers', then the guests' */
    struct sy_board *boards;
    sy_trace *trace;

    alignas(SY_CACHE_LINE) atomic_uint open_boards;
    alignas(SY_CACHE_LINE) atomic_int sleepers;

    alignas(SY_CACHE_LINE) sy_lock watch_lock;
    _Atomic(sy_watch *) watches;
    atomic_uint watches_made;
    atomic_bool has_sentry; /* whether a worker naps between polls, instead of sleeping */

    alignas(SY_CACHE_LINE) sy_lock post_lock; /* also guards the groups' mail */
    atomic_size_t posted;
    sy_watch *first_letter, *last_letter;
};

/* seat.c */
sy_seat *sy_seat_of_thread(const sy_sched *sched);
sy_status sy_seat_guest(sy_sched *sched, sy_seat **guest);
void sy_seat_leave(sy_seat *guest);
sy_status sy_sched_start_stand_in(sy_sched *sched);

/* jobs.c. Where a function takes only, that is the group waited for, or NULL for any. */
void sy_seat_run(sy_seat *seat, const sy_job *job);
bool sy_seat_pop(sy_seat *seat, const sy_group *only, sy_job *job);
bool sy_seat_steal(sy_seat *thief, const sy_group *only, sy_job *job);
bool sy_seats_offer(const sy_seat *thief, const sy_group *only);

/* lists.c. With a NULL job, the first only looks. */
bool sy_seat_take_letter(const sy_seat *seat, const sy_group *only, sy_job *job);
bool sy_seat_poll_watches(const sy_seat *seat, const sy_group *only, sy_job *job);
bool sy_group_take_mail(sy_sched *sched, sy_group *group, sy_job *job);

/* idle.c: a thread works until its group is done, or with NULL until the scheduler stops. Or it
 * runs just the group's mail, until a deadline if that is not 0. */
void sy_seat_work(sy_seat *seat, sy_group *group);
void sy_seat_attend(sy_seat *seat, sy_group *group, double deadline);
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
