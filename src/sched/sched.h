/* The scheduler: worker threads that steal jobs from each other and share parallel loops. */
#ifndef SY_SCHED_SCHED_H
#define SY_SCHED_SCHED_H

#include "base/status.h"
#include "base/sync.h"
#include "base/walk.h"
#include "sched/trace.h"

#include <pthread.h>

typedef struct sy_sched sy_sched;

/* A thread's place in a scheduler. Workers have the indices 1 to threads - 1. Any other thread is
 * seated, with the index 0, while it waits for a group. */
typedef struct sy_seat sy_seat;

typedef struct sy_job sy_job;
typedef struct sy_watch sy_watch;

/* Where a group stands among those that were begun inside each other's jobs. */
typedef struct sy_lineage {
    const void *family; /* only compared; NULL outside any group */
    int depth;
} sy_lineage;

/* Jobs that are waited for together. The waiting thread runs these jobs, and no others. */
typedef struct sy_group {
    _Atomic(sy_seat *) waiter; /* NULL, a seat, or the mark that the group is done */
    sy_lineage lineage;
    bool is_detached;         /* whether it goes on with no thread waiting */
    _Atomic(sy_watch *) mail; /* jobs for its waiter alone */
} sy_group;

/* The head of a struct that knows how to run jobs. */
typedef struct sy_work {
    void (*run)(const sy_job *job, sy_seat *seat);
} sy_work;

struct sy_job {
    sy_group *group;
    sy_work *work;
    union {
        uintptr_t index;
        void *arg;
    };
    void (*function)(void); /* for a child, which the job that pushed it will wait for; or NULL */
    const struct sy_scope *scope; /* the scheduler's */
};

/* A job in one of the scheduler's lists. As a watch, it runs once a condition holds; idle threads
 * poll that, so waiting occupies none. */
struct sy_watch {
    bool (*ready)(sy_watch *watch);
    sy_job job;
    sy_watch *next;
};

/* trace may be NULL. */
sy_status sy_sched_create(int threads, sy_trace *trace, sy_sched **made);
void sy_sched_destroy(sy_sched *sched);
int sy_sched_threads(const sy_sched *sched);

/* That of the job that the calling thread is running. */
sy_lineage sy_sched_lineage(const sy_sched *sched);

/* Gives the rest of the seat's job another lineage than its group's. */
void sy_seat_set_lineage(sy_seat *seat, const sy_lineage *lineage);

/* A scheduler of one thread has no workers, and starts one for its first detached group. */
sy_status sy_group_begin(sy_sched *sched, sy_group *group, bool is_detached);
void sy_group_finish(sy_group *group);
bool sy_group_is_done(sy_group *group);

/* A thread's stay as a group's waiter. Between the two calls it may run and push jobs. The second
 * returns whether the group is done. With a time limit the thread runs only the group's mail, since
 * any other job might make it late. */
typedef struct sy_visit {
    sy_seat *seat;
    sy_group *group;
    const sy_group *outer;
    const sy_lineage *outer_lineage;
    bool is_guest, is_waiter;
} sy_visit;

sy_status sy_visit_begin(sy_sched *sched, sy_group *group, sy_visit *visit);
bool sy_visit_end(sy_visit *visit, double seconds);

int sy_seat_index(const sy_seat *seat);
bool sy_seat_is_waiter(const sy_seat *seat, sy_group *group);
void sy_seat_push(sy_seat *seat, const sy_job *job);

/* Takes back the job that the seat pushed last, if that is still there and is of the given work. */
bool sy_seat_take_back(sy_seat *seat, const sy_work *work, sy_job *job);

/* Runs one job, if there is one, that a job of the given work has pushed, directly or not. */
bool sy_seat_help_offspring(sy_seat *seat, const sy_work *work);

/* From any thread: gives a job to whoever is free, or to its group's waiter. */
void sy_sched_post(sy_sched *sched, sy_watch *letter);
void sy_sched_mail(sy_sched *sched, sy_watch *letter);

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

/* How far apart to put lanes' scratch memory of so many bytes. Prefetchers run many strides past
 * the end of a thread's own, and would take lines from the next, so there is a gap if the budget
 * for all has room. */
static inline int64_t sy_lane_pitch(int64_t bytes, int64_t lanes, int64_t budget) {
    if (bytes == 0 || lanes < 2)
        return bytes;
    return sy_clamp(budget / lanes & -SY_CACHE_LINE, bytes, bytes + 128 * SY_KIB);
}

/* How many threads to share work among that takes one so long, if each should get some least time.
 * Two or three gain least, since each takes some of the next one's lines. */
static inline int sy_threads_worth(double seconds, double least, int threads) {
    double others = 1 - 1.0 / threads;
    if (seconds * others * others < 2.5e-6)
        return 1;
    return seconds < least * threads ? (int)(seconds / least) : threads;
}

/* What it costs to wake the other threads for a loop, and to join them. */
static inline double sy_sharing_seconds(int threads) {
    return 1.5e-6 + 0.3e-6 * threads;
}

/* Runs a simplified walk, on several threads if it is large. */
void sy_sched_walk(sy_sched *sched, const sy_walk *walk);

/* Starts a thread that blocks all signals and may run on all of the process's CPUs. */
sy_status sy_thread_start(pthread_t *thread, void *(*run)(void *), void *arg);

#endif
