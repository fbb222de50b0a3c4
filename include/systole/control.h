/* Control flow: tasks that hold other graphs as their bodies.
 *
 * Such a task reads and writes all that its bodies do, so its edges are inferred like any other's.
 * From then on a body cannot be changed. Tasks that share a body run it in turn. */
#ifndef SYSTOLE_CONTROL_H
#define SYSTOLE_CONTROL_H

#include <systole/graph.h>

/* A number, found anew each time that it is needed: from a function, or from an i32 array of rank
 * 0. */
typedef struct sy_condition {
    int (*test)(void *arg);
    void *arg;
    const sy_array *value;
} sy_condition;

/*     body; */
SY_API sy_task sy_graph_add_graph(sy_graph *graph, sy_graph *body);

/*     for (i = 0; i < count; i++) body;
 *
 * This loop, and a while loop on an array, stay on the device if all of the body is one
 * GPU's work. */
SY_API sy_task sy_graph_add_repeat(sy_graph *graph, int64_t count, sy_graph *body);

/*     while (condition) body; */
SY_API sy_task sy_graph_add_while(sy_graph *graph, sy_condition condition, sy_graph *body);

/*     if (condition) then; else otherwise;
 *
 * otherwise may be NULL. */
SY_API sy_task sy_graph_add_if(sy_graph *graph, sy_condition condition, sy_graph *then,
                               sy_graph *otherwise);

/*     if (0 <= condition && condition < count) cases[condition]; */
SY_API sy_task sy_graph_add_switch(sy_graph *graph, sy_condition condition, int count,
                                   sy_graph *const *cases);

#endif
