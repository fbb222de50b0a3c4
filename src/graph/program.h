/* A program: a graph with operations, lowered for one choice of the device "auto". */
#ifndef SY_GRAPH_PROGRAM_H
#define SY_GRAPH_PROGRAM_H

#include "graph/graph.h"
#include "graph/plan.h"

/* Device work that is ready at the same time goes to one of this many streams. */
#define SY_PROGRAM_STREAMS 4

typedef struct sy_program_loop {
    const sy_array *condition;
    sy_access accesses[2]; /* the count of passes left, and the condition */
    size_t count;
    sy_segment_node *segment;
    struct sy_program_loop *next;
} sy_program_loop;

typedef struct sy_program {
    sy_device *chosen; /* for "auto" */
    sy_arena arena;
    sy_keeper keeper;
    sy_hazards hazards; /* holds the steps' arrays */

    sy_dag items;      /* host tasks, steps and moves */
    uint32_t *node_of; /* each item's node in dag; the steps of a device graph share one */
    sy_dag dag;        /* what is run */

    uint32_t reserved; /* how many of the items have their memory */
    SY_LIST(sy_segment_node *) segments;
    sy_program_loop *loops;
    sy_stream *streams[SY_MAX_DEVICES][SY_PROGRAM_STREAMS];
    unsigned next_stream;
} sy_program;

/* program.c */
sy_status sy_program_create(sy_graph *graph, sy_device *chosen, sy_program **made);
void sy_program_destroy(sy_program *program);
sy_status sy_program_stream(sy_program *program, sy_device *device, sy_stream **stream);

/* lower.c: makes the items, from the tasks and their plans. */
sy_status sy_program_lower(sy_program *program, sy_graph *graph);

/* merge.c: makes the dag, from the items. */
sy_status sy_program_merge(sy_program *program);

/* capture.c: records items as one device graph. */
typedef struct sy_capture {
    sy_device *device;
    uint32_t *members; /* in their sorted order */
    size_t count;
    sy_dag before;               /* the edges between them, reversed */
    void **tails;                /* room for each item's last node in the device graph */
    const sy_program_loop *loop; /* or NULL */
} sy_capture;

sy_status sy_program_capture(sy_program *program, const sy_capture *capture,
                             sy_segment_node **made);

/* loop.c: the whole program as a loop on its device, which goes on while a condition, if there is
 * one, holds; or NULL if it cannot be that. */
const sy_program_loop *sy_program_loop_for(sy_program *program, const sy_array *condition);
sy_status sy_program_loop_launch(const sy_program_loop *loop, int64_t passes, sy_fence *fence);
void sy_program_loops_destroy(sy_program *program);

/* merge.c: whether a step may be part of a device graph. */
bool sy_step_merges(const sy_step_node *step);

/* The step or move that an item is, or NULL. */
static inline sy_step_node *sy_program_step(const sy_program *program, uint32_t item) {
    sy_node *node = sy_node_of(program->items.calls[item]);
    return node && (node->kind == SY_NODE_STEP || node->kind == SY_NODE_MOVE) ? (sy_step_node *)node
                                                                              : NULL;
}

#endif
