/* Running a dag on the workers.
 *
 * A run starts as a sprint: one thread calls the nodes in order, with no counters and no other
 * thread woken. If the nodes turn out long, or one blocks, the run spreads: each join gets a
 * counter, and ready nodes become jobs. A dag that was worth spreading starts that way next time.
 */
#ifndef SY_GRAPH_RUN_H
#define SY_GRAPH_RUN_H

#include "device/device.h"
#include "graph/dag.h"

#include <stdalign.h>

typedef struct sy_run {
    /* Set by its owner. */
    sy_runtime *runtime;
    const sy_dag *dag;                                 /* sorted */
    void (*skip)(sy_call call);                        /* for each node that is not run */
    void (*finish)(struct sy_run *run, sy_seat *seat); /* once every node has been run or skipped */

    sy_group *group;
    sy_work node_work, ready_work, rescue_work;
    /* How many predecessors each node still waits for; its top bit says that one of them failed. */
    _Atomic uint32_t *counters;
    uint32_t *ready; /* the nodes that were ready when the run spread */
    uint32_t ready_count, sink_count;
    bool is_armed; /* whether the counters and ready are those of a fresh start */
    bool is_slow;  /* whether the next run should start spread */
    double start_time;

    atomic_int pace;
    _Atomic uint32_t cursor; /* the sprint's position */
    uint32_t handed_over_at;
    sy_watch watch;
    uint32_t seen_cursor; /* by the watch */
    double seen_time;

    sy_lock failure_lock;
    sy_failure failure;
    _Atomic uint32_t sinks_left; /* past the message, away from the lines that every node reads */
} sy_run;

struct sy_context {
    sy_run *run;
    sy_seat *seat;
    uint32_t node;
    bool is_sprinting;
    const struct sy_node *task; /* while a host task with arrays runs */
};

/* Readies a run, which is otherwise all zeros, for its dag. */
sy_status sy_run_prepare(sy_run *run);
void sy_run_free(sy_run *run);

/* Starts the run on the calling thread, which does what it can of it before it returns. */
void sy_run_start(sy_run *run, sy_group *group, sy_seat *seat);

/* A node that will return SY_PENDING calls this before anything can complete it. */
void sy_run_spread(sy_context *context);

/* Ends a node that returned SY_PENDING, and goes on with those that follow it. */
void sy_run_complete(sy_run *run, uint32_t node, sy_status status, sy_seat *seat);

/* Between run.c and sprint.c. */
void sy_sprint(sy_run *run, sy_seat *seat);
void sy_run_arm(sy_run *run, uint32_t done, uint32_t taken);
void sy_run_release(sy_run *run, uint32_t ready_count, sy_seat *seat);
void sy_run_execute(sy_run *run, uint32_t node, sy_seat *seat);

/* Below this much a node, on top of a fixed cost, threads lose more than they gain. */
static inline double sy_sprint_allowance(uint32_t nodes) {
    return 4e-6 + 40e-9 * nodes;
}

#endif
