/* Nodes that are more than a function and its argument. */
#ifndef SY_GRAPH_NODE_H
#define SY_GRAPH_NODE_H

#include "graph/operation.h"
#include "graph/run.h"
#include "graph/semaphore.h"

#include <systole/control.h>

typedef enum sy_node_kind {
    SY_NODE_TASK,      /* a host task with arrays, a semaphore or a thread to run on */
    SY_NODE_CONTROL,   /* a task with bodies */
    SY_NODE_OPERATION, /* as recorded; lowering turns it into the kinds below */
    SY_NODE_STEP,
    SY_NODE_MOVE,   /* makes its one access current, through the pinned ring */
    SY_NODE_SEGMENT /* a device graph of steps */
} sy_node_kind;

typedef struct sy_node {
    sy_node_kind kind;
    uint32_t count;
    sy_access *accesses;
    const sy_array **recorded; /* once the graph has been rebound, each access's first array */
} sy_node;

/* What a task must have before it runs. */
typedef struct sy_gate {
    sy_permit permit; /* its letter also takes the task to the waiter */
    bool on_waiter;
} sy_gate;

typedef struct sy_task_node {
    sy_node node;
    sy_call call;
    sy_gate *gate;             /* or NULL */
    const sy_storage *storage; /* of all its arrays, if they have just one */
} sy_task_node;

typedef enum sy_control_kind {
    SY_CONTROL_REPEAT,
    SY_CONTROL_WHILE,
    SY_CONTROL_IF,
    SY_CONTROL_SWITCH
} sy_control_kind;

/* A condition's array is the first access. */
typedef struct sy_control_node {
    sy_node node;
    sy_control_kind kind;
    int body_count;
    sy_graph **bodies;
    sy_condition condition;
    int64_t repeats;

    /* While it runs. */
    sy_run *run;
    uint32_t index;
    atomic_int phase;
    sy_graph *body;
    sy_permit permit;
    int64_t passes;      /* begun */
    bool is_warm;        /* whether a pass has put all in place for a loop on the device */
    int64_t batch;       /* the passes that a device is given at a time */
    double pass_started; /* for a body with operations */
} sy_control_node;

typedef struct sy_operation_node {
    sy_node node;
    sy_operation operation;
    sy_queue *queue;
} sy_operation_node;

/* For steps and moves. A step with no function only keeps the order of an empty operation. */
typedef struct sy_step_node {
    sy_node node;
    sy_device *device;
    sy_stream *stream; /* if it is launched by itself */
    sy_step step;
} sy_step_node;

typedef struct sy_segment_node {
    sy_node node;
    const char *name;
    sy_stream *stream;
    void *graph;
    /* Where the backend has no graphs, the steps are enqueued one after another instead. */
    const sy_step **steps;
    size_t step_count;
} sy_segment_node;

sy_status sy_segment_enqueue(const void *work, sy_stream *stream);

/* The function of every such node, whose argument is the node. */
sy_status sy_node_run(sy_context *context, void *arg);

/* NULL for a plain call. */
static inline sy_node *sy_node_of(sy_call call) {
    return call.run == sy_node_run ? call.arg : NULL;
}

static inline bool sy_node_is(const sy_node *node, sy_node_kind kind) {
    return node && node->kind == kind;
}

/* Ends a node that was pending or is skipped: it lets go of what it holds, and unless all went well
 * its outputs are spoilt. Returns the status, or a failure of its own. */
sy_status sy_node_end(sy_call call, sy_status status);

/* Makes the running node pending until a fence, when it is run again or ends. */
sy_status sy_node_await(sy_context *context, sy_fence fence, bool runs_again);

/* control.c */
sy_status sy_control_run(sy_context *context, sy_control_node *control);
void sy_control_end(sy_control_node *control);

#endif
