/* Making plans and running their steps, for queues and graphs. */
#ifndef SY_GRAPH_PLAN_H
#define SY_GRAPH_PLAN_H

#include "base/map.h"
#include "graph/operation.h"

/* Holds what outlives a plan, for one queue or one compiled graph. All zeros suits a queue. */
typedef struct sy_keeper {
    SY_LIST(struct sy_form) forms;        /* the latest used last */
    sy_array *workspaces[SY_MAX_DEVICES]; /* a queue's; each of a graph's steps has its own */
    struct sy_memo *memos;                /* a queue's */

    /* A graph's: its scratch stays reserved, and it keeps no form of what it writes itself. */
    bool (*is_written)(const void *graph, const sy_storage *storage);
    const void *graph;
    SY_LIST(struct sy_scratch) scratch;
    int64_t scratch_bytes;
    size_t plans;
} sy_keeper;

void sy_keeper_free(sy_keeper *keeper);

/* Lets go of the forms of arrays that have been destroyed. */
void sy_keeper_sweep(sy_keeper *keeper);

/* Both return a new reference. */
sy_status sy_keeper_scratch(sy_keeper *keeper, sy_device *device, int64_t bytes,
                            sy_storage **storage);
sy_status sy_keeper_form(sy_keeper *keeper, sy_device *device, const sy_step *step,
                         const sy_array *source, int64_t bytes, sy_storage **storage);

/* A plan needs sy_plan_end, whether or not it was made. */
sy_status sy_plan_make(sy_plan *plan, const sy_operation *operation, sy_device *device,
                       sy_keeper *keeper);
void sy_plan_end(sy_plan *plan);

/* Enqueues a step without claims or reservations, which its arrays' locks can stand in for if
 * nobody has claimed the arrays and all have their memory. Returns false if that is not so. */
bool sy_step_enqueue_at_once(const sy_step *step, sy_stream *stream, sy_status *status);

/* Runs a step whose memory is reserved; on a stream, that is complete at the fence. */
sy_status sy_step_execute(const sy_step *step, sy_device *device, sy_stream *stream,
                          sy_fence *fence);

typedef struct sy_enqueuing {
    const char *name;
    const sy_access *accesses;
    size_t count;
    sy_status (*enqueue)(const void *work, sy_stream *stream);
    const void *work;
} sy_enqueuing;

/* Prepares the accesses for a stream, enqueues the work on them, and concludes them. */
sy_status sy_enqueue(const sy_enqueuing *launch, sy_stream *stream, sy_fence *fence);

/* What host work does before and after it touches arrays. */
sy_status sy_host_begin(const sy_access *accesses, size_t count);
sy_status sy_host_end(const sy_access *accesses, size_t count);

#endif
