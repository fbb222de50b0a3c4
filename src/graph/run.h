/* Running a dag on the workers.
 *
 * A run starts as a sprint: one thread calls the nodes in order, with no counters and no other
 * thread woken. If the nodes turn out long, or one blocks, the run spreads: each join gets a
 * counter, and ready nodes become jobs. A dag that had to spread starts that way for its next few
 * runs. */
#ifndef SY_GRAPH_RUN_H
#define SY_GRAPH_RUN_H

#include "device/device.h"
#include "graph/dag.h"
#include "sched/sprint.h"

typedef struct sy_run {
    /* Set by its owner. */
    sy_runtime *runtime;
    const sy_dag *dag;                                 /* sorted */
    void (*finish)(struct sy_run *run, sy_seat *seat); /* once every node has been run or skipped */
    sy_group *group;
    const sy_lineage *lineage;
    const atomic_bool *cancelled;

    sy_work node_work; /* its jobs run the node of their index, again if that was pending */
    sy_work ready_work;
    /* How many predecessors each node still waits for; its top bit says that one of them failed. */
    _Atomic uint32_t *counters;
    uint32_t *ready; /* the nodes that were ready when the run spread */
    uint32_t ready_count, sink_count;
    bool is_serial;              /* whether no other thread could help, so that it always sprints */
    bool is_armed;               /* whether the counters and ready are those of a fresh start */
    int spread_starts, patience; /* runs left before the next sprint, and how many there were */
    double *seconds;             /* each node's, when tracing */

    sy_sprint sprint;
    sy_lock failure_lock;
    sy_failure failure;
    _Atomic uint32_t sinks_left; /* past the message, away from the lines that every node reads */
} sy_run;

struct sy_context {
    sy_work children; /* the work of its children's jobs */
    sy_run *run;
    sy_seat *seat;
    const struct sy_node *task; /* while a host task with arrays runs */
    uint32_t node;
    bool is_sprinting, is_child;
    sy_promise *promise;
    size_t unjoined;               /* children */
    atomic_size_t stolen_and_done; /* of those */
    _Atomic(sy_failure *) failure; /* the first of theirs */
};

/* Readies a run, which is otherwise all zeros, for its dag. */
sy_status sy_run_prepare(sy_run *run);
void sy_run_free(sy_run *run);

/* Starts the run on the calling thread, which does what it can of it before it returns. */
void sy_run_start(sy_run *run, sy_seat *seat);

/* A node calls this before it pushes a job, and before anything else can complete it. */
void sy_run_spread(sy_context *context);

/* Goes on from a node that returned SY_PENDING: with that status it is run again, and with any
 * other it ends. */
void sy_run_resume(sy_run *run, uint32_t node, sy_status status, sy_seat *seat);

static inline bool sy_run_is_cancelled(const sy_run *run) {
    return atomic_load_explicit(run->cancelled, memory_order_relaxed);
}

/* context.c: what the program's function has left to be done when it returns: its children are
 * joined, and its promise decides whether it is pending. */
sy_status sy_task_settle(sy_context *context, sy_status status);

/* Ends a task with the given status on some other thread, which then goes on with its
 * successors. */
sy_status sy_task_end_elsewhere(sy_context *context, sy_status status);

static inline sy_status sy_task_returned(sy_context *context, sy_status status) {
    return status != SY_PENDING && !context->unjoined && !context->promise
               ? status
               : sy_task_settle(context, status);
}

#endif
