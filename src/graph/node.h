/* Nodes that are more than a function and its argument. */
#ifndef SY_GRAPH_NODE_H
#define SY_GRAPH_NODE_H

#include "graph/operation.h"
#include "graph/run.h"

typedef enum sy_node_kind {
    SY_NODE_TASK,      /* a host task with arrays */
    SY_NODE_OPERATION, /* as recorded; lowering turns it into the kinds below */
    SY_NODE_STEP,
    SY_NODE_MOVE,   /* makes its one access current, through the pinned ring */
    SY_NODE_SEGMENT /* a device graph of steps */
} sy_node_kind;

typedef struct sy_node {
    sy_node_kind kind;
    size_t count;
    sy_access *accesses;
} sy_node;

typedef struct sy_task_node {
    sy_node node;
    sy_call call;
} sy_task_node;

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
    sy_stream *stream;
    void *graph;
} sy_segment_node;

/* The function of every such node, whose argument is the node. */
sy_status sy_node_run(sy_context *context, void *node);

/* NULL for a plain call. */
static inline sy_node *sy_node_of(sy_call call) {
    return call.run == sy_node_run ? call.arg : NULL;
}

void sy_node_skip(sy_call call);

#endif
