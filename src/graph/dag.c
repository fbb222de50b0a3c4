/* Building and sorting a dag. Nothing here recurses, so a chain may be of any length. */
#include "graph/dag.h"

#include "base/common.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

sy_status sy_pass(sy_context *context, void *arg) {
    (void)context, (void)arg;
    return SY_OK;
}

static sy_status grow(sy_dag *dag, size_t capacity) {
    SY_TRY(sy_resize(&dag->calls, capacity, sizeof *dag->calls));
    SY_TRY(sy_resize(&dag->links, capacity, sizeof *dag->links));
    if (dag->names)
        SY_TRY(sy_resize(&dag->names, capacity, sizeof *dag->names));
    dag->capacity = (uint32_t)capacity;
    return SY_OK;
}

sy_status sy_dag_add(sy_dag *dag, sy_call call, const char *name) {
    if (dag->count == SY_MAX_NODES)
        return sy_fail(SY_INVALID, "a graph has at most %" PRIu32 " tasks", SY_MAX_NODES);
    if (dag->count == dag->capacity)
        SY_TRY(grow(dag, (size_t)sy_clamp(2 * (int64_t)dag->capacity, 8, SY_MAX_NODES)));
    if (name && !dag->names && !(dag->names = calloc(dag->capacity, sizeof *dag->names)))
        return sy_fail_memory();
    if (dag->names)
        dag->names[dag->count] = name;
    dag->calls[dag->count] = call;
    dag->links[dag->count++] = (struct sy_links){SY_NONE, 0};
    return SY_OK;
}

sy_status sy_dag_link(sy_dag *dag, uint32_t from, uint32_t to) {
    uint32_t first = dag->links[from].first_edge;
    if (first != SY_NONE && dag->edges.items[first].to == to)
        return SY_OK;
    if (dag->edges.count == SY_MAX_NODES)
        return sy_fail(SY_INVALID, "a graph has at most %" PRIu32 " edges", SY_MAX_NODES);
    SY_TRY(SY_LIST_PUSH(&dag->edges, (sy_edge){to, first}));
    dag->links[from].first_edge = (uint32_t)dag->edges.count - 1;
    dag->links[to].predecessors++;
    dag->has_backward_edge |= to <= from;
    return SY_OK;
}

sy_node_text sy_dag_name(const sy_dag *dag, uint32_t node) {
    sy_node_text name;
    if (dag->names && dag->names[node])
        snprintf(name.text, sizeof name.text, "%s", dag->names[node]);
    else
        snprintf(name.text, sizeof name.text, "task %" PRIu32, node);
    return name;
}

/* The nodes that still wait are on cycles or after them, and each has a predecessor among them.
 * Stepping back from any of them for long enough therefore ends on a cycle. */
static sy_status fail_with_cycle(const sy_dag *dag, const uint32_t *waiting, uint32_t *before) {
    uint32_t start = 0;
    for (uint32_t node = 0; node < dag->count; node++)
        if (waiting[node])
            SY_EACH_EDGE (edge, dag, node)
                before[start = edge->to] = node;
    for (uint32_t step = 0; step < dag->count; step++)
        start = before[start];

    sy_set_message("\"%s\"", sy_dag_name(dag, start).text);
    uint32_t node = start;
    do {
        node = before[node];
        if (strlen(sy_last_error()) > SY_MESSAGE_SIZE / 2)
            return sy_fail(SY_INVALID, "the edges form a cycle: ... -> %s", sy_last_error());
        if (dag->calls[node].run != sy_pass || (dag->names && dag->names[node]) || node == start)
            sy_set_message("\"%s\" -> %s", sy_dag_name(dag, node).text, sy_last_error());
    } while (node != start);
    return sy_fail(SY_INVALID, "the edges form a cycle: %s", sy_last_error());
}

sy_status sy_dag_sort(sy_dag *dag) {
    free(dag->order);
    dag->order = NULL;
    if (!dag->has_backward_edge)
        return SY_OK;
    uint32_t *order = calloc(dag->count, sizeof *order),
             *waiting = calloc(dag->count, sizeof *waiting);
    if (!order || !waiting) {
        free(order);
        free(waiting);
        return sy_fail_memory();
    }
    for (uint32_t node = 0; node < dag->count; node++)
        waiting[node] = dag->links[node].predecessors;

    /* A node goes when the scan reaches it, if it is ready; one that was passed, and a join, go as
     * soon as they are ready. */
    uint32_t placed = 0, expanded = 0;
    for (uint32_t scan = 0; scan < dag->count; scan++) {
        bool early = dag->calls[scan].run == sy_pass && dag->links[scan].predecessors > 0;
        if (waiting[scan] == 0 && !early)
            order[placed++] = scan;
        for (; expanded < placed; expanded++)
            SY_EACH_EDGE (edge, dag, order[expanded])
                if (--waiting[edge->to] == 0 &&
                    (edge->to <= scan || dag->calls[edge->to].run == sy_pass))
                    order[placed++] = edge->to;
    }
    sy_status status = placed == dag->count ? SY_OK : fail_with_cycle(dag, waiting, order);
    free(waiting);
    if (status == SY_OK)
        dag->order = order;
    else
        free(order);
    return status;
}

bool sy_dag_is_chain(const sy_dag *dag) {
    bool is_linked = true;
    for (uint32_t position = 1; is_linked && position < dag->count; position++) {
        is_linked = false;
        SY_EACH_EDGE (edge, dag, sy_dag_at(dag, position - 1))
            is_linked |= edge->to == sy_dag_at(dag, position);
    }
    return is_linked;
}

void sy_dag_rewind(sy_dag *dag, sy_dag_mark mark) {
    for (size_t edge = mark.edges; edge < dag->edges.count; edge++)
        dag->links[dag->edges.items[edge].to].predecessors--;
    for (uint32_t node = 0; dag->edges.count > mark.edges && node < mark.nodes; node++)
        for (uint32_t *first = &dag->links[node].first_edge;
             *first != SY_NONE && *first >= mark.edges;)
            *first = dag->edges.items[*first].next;
    dag->count = mark.nodes;
    dag->edges.count = mark.edges;
    dag->has_backward_edge = mark.has_backward_edge;
}

void sy_dag_free(sy_dag *dag) {
    free(dag->calls);
    free(dag->links);
    free((void *)dag->names);
    free(dag->edges.items);
    free(dag->order);
    *dag = (sy_dag){0};
}
