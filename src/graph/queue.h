/* A queue's state. */
#ifndef SY_GRAPH_QUEUE_H
#define SY_GRAPH_QUEUE_H

#include "graph/place.h"
#include "graph/plan.h"

#include <systole/graph.h>

#define SY_HISTORIES 32

struct sy_queue {
    sy_runtime *runtime; /* first, for sy_queue_enter */
    sy_device *device;   /* NULL for auto */
    const sy_device *last_device;
    const char *last_algorithm;

    /* A recording queue's. */
    sy_graph *graph;
    sy_task last_task;
    const sy_operation *last_operation;

    /* An eager queue's. */
    bool has_duties; /* whether a wait has anything to do */
    sy_stream *streams[SY_MAX_DEVICES];
    SY_LIST(struct sy_loan) loans;
    sy_keeper keeper;
    bool repeats_launches;
    struct sy_repeat *repeats; /* from malloc */
    sy_history *histories;
    /* Device work is timed if it is alone between two waits. */
    sy_history *timed;
    double timed_seconds;
    sy_failure failure;
};

/* A brief operation on settled arrays runs on the host while it holds their locks, and needs no
 * claim. Returns false, having done nothing, for any other. */
bool sy_queue_run_briefly(sy_queue *queue, const sy_operation *operation);

/* Enqueues work that the queue has done before, on storages whose copies were at the given
 * addresses. Returns false, having done nothing, unless all is as that left it. */
bool sy_queue_repeat(sy_queue *queue, const sy_enqueuing *work, char *const *copies,
                     sy_status *status);

/* build.c */
sy_status sy_graph_record(sy_queue *queue, const sy_operation *operation);

#endif
