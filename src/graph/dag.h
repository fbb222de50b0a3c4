/* Nodes and edges in flat arrays: 32 bytes a node and 8 an edge. Both what the program builds and
 * what is finally run have this form, and for a graph of plain host tasks they are the same. */
#ifndef SY_GRAPH_DAG_H
#define SY_GRAPH_DAG_H

#include "base/list.h"

#include <systole/graph.h>

#define SY_NONE UINT32_MAX
#define SY_MAX_NODES (UINT32_MAX / 2)

typedef struct sy_call {
    sy_task_fn run;
    void *arg;
} sy_call;

/* A node's edges form a list, the latest first. */
typedef struct sy_edge {
    uint32_t to, next;
} sy_edge;

/* All zeros is an empty dag. */
typedef struct sy_dag {
    uint32_t count, capacity;
    sy_call *calls;
    struct sy_links {
        uint32_t first_edge, predecessors;
    } * links;
    const char **names; /* NULL until some node has one */
    SY_LIST(sy_edge) edges;
    bool has_backward_edge; /* whether the order of the indices is not one to run in */
    uint32_t *order;        /* if it is not, sy_dag_sort puts one here */
} sy_dag;

/* NOLINTBEGIN(bugprone-macro-parentheses): edge is a name to declare */
#define SY_EACH_EDGE(edge, dag, node)                                                              \
    for (const sy_edge *edge = sy_dag_edge(dag, (dag)->links[node].first_edge); edge;              \
         edge = sy_dag_edge(dag, edge->next))
/* NOLINTEND(bugprone-macro-parentheses) */

static inline const sy_edge *sy_dag_edge(const sy_dag *dag, uint32_t index) {
    return index == SY_NONE ? NULL : &dag->edges.items[index];
}

/* The node at a position of the sorted order. */
static inline uint32_t sy_dag_at(const sy_dag *dag, uint32_t position) {
    return dag->order ? dag->order[position] : position;
}

/* The function of a node that only joins edges. */
sy_status sy_pass(sy_context *context, void *arg);

/* The new node's index is the count before the call. The name is not copied. */
sy_status sy_dag_add(sy_dag *dag, sy_call call, const char *name);
sy_status sy_dag_link(sy_dag *dag, uint32_t from, uint32_t to);

/* Orders the nodes, as near to the order of their indices as the edges allow; or names a cycle. */
sy_status sy_dag_sort(sy_dag *dag);

/* Whether the edges allow only the sorted order, so that no two nodes can run at once. */
bool sy_dag_is_chain(const sy_dag *dag);

/* How far a dag had been built, and going back to that. */
typedef struct sy_dag_mark {
    uint32_t nodes, edges;
    bool has_backward_edge;
} sy_dag_mark;

static inline sy_dag_mark sy_dag_mark_of(const sy_dag *dag) {
    return (sy_dag_mark){dag->count, (uint32_t)dag->edges.count, dag->has_backward_edge};
}

void sy_dag_rewind(sy_dag *dag, sy_dag_mark mark);
void sy_dag_free(sy_dag *dag);

/* The node's name, or "task 7". */
typedef struct sy_node_text {
    char text[128];
} sy_node_text;

sy_node_text sy_dag_name(const sy_dag *dag, uint32_t node);

#endif
