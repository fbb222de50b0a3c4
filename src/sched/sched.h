/* The scheduler: worker threads that steal jobs from each other and share parallel loops. */
#ifndef SY_SCHED_SCHED_H
#define SY_SCHED_SCHED_H

#include "base/status.h"
#include "base/sync.h"
#include "base/walk.h"

#include <pthread.h>

typedef struct sy_sched sy_sched;

/* A thread's place in a scheduler. Workers have the indices 1 to threads - 1. Any other thread is
 * seated, with the index 0, while it waits for a group. */
typedef struct sy_seat sy_seat;

/* Jobs that are waited for together. The waiting thread runs these jobs, and no others. */
typedef struct sy_group {
    const struct sy_group *outer; /* the group of the job that waits for this one */
    sy_seat *waiter;
    atomic_bool done;
} sy_group;

/* The head of a struct that knows how to run jobs. */
typedef struct sy_work {
    void (*run)(struct sy_work *work, size_t index, sy_seat *seat);
} sy_work;

typedef struct sy_job {
    sy_group *group;
    sy_work *work;
    size_t index;
} sy_job;

/* A job that runs once a condition holds. Idle threads poll it, so waiting occupies none. */
typedef struct sy_watch {
    bool (*ready)(struct sy_watch *watch);
    sy_job job;
    struct sy_watch *next;
} sy_watch;

sy_status sy_sched_create(int threads, sy_sched **sched);
void sy_sched_destroy(sy_sched *sched);
int sy_sched_threads(const sy_sched *sched);

/* The group of the job that the calling thread is running, or NULL. */
const sy_group *sy_sched_group(const sy_sched *sched);

/* Seats the calling thread as a group's waiter. It pushes jobs, and then calls sy_group_wait, which
 * returns once some job has called sy_group_finish. */
sy_status sy_group_begin(sy_sched *sched, sy_group *group);
void sy_group_wait(sy_group *group);
void sy_group_finish(sy_group *group);

int sy_seat_index(const sy_seat *seat);
void sy_seat_push(sy_seat *seat, sy_job job);

/* Takes back the job that the seat pushed last, if that is still there and is of the given work. */
bool sy_seat_take_back(sy_seat *seat, const sy_work *work, size_t *index);

void sy_sched_watch(sy_sched *sched, sy_watch *watch);

/* Withdraws a watch. Returns false if its job has been started. */
bool sy_sched_unwatch(sy_sched *sched, sy_watch *watch);

/* Equals
 *
 *     for (index = 0; index < count; index++) body(arg, index, 0);
 *
 * on at most width threads. Calls that overlap in time get different lanes, below width. A repeated
 * loop tends to give each thread the same indices and lane, so their data stays in its cache. */
typedef void (*sy_loop_fn)(void *arg, int64_t index, int lane);
void sy_sched_loop(sy_sched *sched, int64_t count, int width, sy_loop_fn body, void *arg);

/* Runs a simplified walk, on several threads if it is large. */
void sy_sched_walk(sy_sched *sched, const sy_walk *walk);

/* Starts a thread that blocks all signals and may run on all of the process's CPUs. */
sy_status sy_thread_start(pthread_t *thread, void *(*run)(void *), void *arg);

#endif
