/* A program: a graph with operations, lowered for one choice of the device "auto". */
#ifndef SY_GRAPH_PROGRAM_H
#define SY_GRAPH_PROGRAM_H

#include "graph/graph.h"
#include "graph/plan.h"

/* Device work that is ready at the same time goes to one of this many streams. */
#define SY_PROGRAM_STREAMS 4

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
    sy_stream *streams[SY_MAX_DEVICES][SY_PROGRAM_STREAMS];
    unsigned next_stream;
} sy_program;

/* program.c */
sy_status sy_program_create(sy_graph *graph, sy_device *chosen, sy_program **program);
void sy_program_destroy(sy_program *program);
sy_status sy_program_stream(sy_program *program, sy_device *device, sy_stream **stream);

/* lower.c: makes the items, from the tasks and their plans. */
sy_status sy_program_lower(sy_program *program, sy_graph *graph);

/* merge.c: makes the dag, from the items. */
sy_status sy_program_merge(sy_program *program);

/* capture.c: records items, given in their sorted order, as one device graph. before has the edges
 * between them, reversed. */
sy_status sy_program_capture(sy_program *program, sy_device *device, const sy_dag *before,
                             const uint32_t *members, size_t count, void **tails,
                             sy_segment_node **segment);

/* The step or move that an item is, or NULL. */
static inline sy_step_node *sy_program_step(const sy_program *program, uint32_t item) {
    sy_node *node = sy_node_of(program->items.calls[item]);
    return node && (node->kind == SY_NODE_STEP || node->kind == SY_NODE_MOVE) ? (sy_step_node *)node
                                                                              : NULL;
}

#endif
