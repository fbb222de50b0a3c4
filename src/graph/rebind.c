/* Pointing a built graph, and its bodies, at other arrays. */
#include "graph/graph.h"

#include <string.h>

typedef struct binding {
    const sy_array *from;
    sy_array *to;
    size_t uses;
} binding;

static const sy_array *recorded_array(const sy_node *node, size_t access) {
    return node->recorded ? node->recorded[access] : node->accesses[access].array;
}

static bool is_bound(const binding *change, const sy_array *array) {
    return array == change->from || sy_arrays_overlap(array, change->from);
}

static sy_status check_access(const binding *change, const sy_array *array, bool writes) {
    const sy_array *from = change->from, *to = change->to;
    if (array != from && (!from->exact || !sy_box_contains(&from->box, &array->box)))
        return sy_fail(SY_INVALID, "a task uses a view that is partly outside recorded");
    if (array != from && memcmp(from->view.strides, to->view.strides, sizeof to->view.strides) != 0)
        return sy_fail(SY_INVALID, "a task uses a view of recorded, and now has other strides");
    return writes ? sy_array_check_output(to, "now") : SY_OK;
}

/* Goes through all that apply will, so that a refusal changes nothing. */
static sy_status check(const sy_graph *graph, binding *change) {
    for (uint32_t task = 0; task < graph->dag.count; task++) {
        const sy_node *node = sy_node_of(graph->dag.calls[task]);
        for (size_t i = 0; node && i < node->count; i++)
            if (is_bound(change, recorded_array(node, i))) {
                change->uses++;
                SY_TRY(check_access(change, recorded_array(node, i),
                                    sy_access_writes(&node->accesses[i])));
            }
    }
    for (size_t i = 0; i < graph->held.bodies.count; i++) {
        const sy_graph *body = graph->held.bodies.items[i];
        size_t before = change->uses;
        SY_TRY(check(body, change));
        if (change->uses > before &&
            (atomic_load(&body->parent) != graph || atomic_load(&body->is_running)))
            return sy_fail(SY_INVALID,
                           "the body \"%s\" uses recorded, and is not this graph's alone",
                           body->name);
    }
    return SY_OK;
}

static sy_status remember_recorded(sy_graph *graph, sy_node *node) {
    SY_TRY(SY_LIST_RESERVE(&graph->held.recorded, node->count));
    node->recorded =
        (const sy_array **)sy_arena_take(&graph->arena, node->count * sizeof(sy_array *));
    if (!node->recorded)
        return sy_fail_memory();
    for (size_t i = 0; i < node->count; i++)
        node->recorded[i] = graph->held.recorded.items[graph->held.recorded.count++] =
            sy_array_retain(node->accesses[i].array);
    return SY_OK;
}

/* The new hazards hold the views that are made here. */
static sy_status apply_to_node(sy_graph *graph, uint32_t task, const binding *change,
                               sy_hazards *hazards) {
    sy_node *node = sy_node_of(graph->dag.calls[task]);
    for (size_t i = 0; i < node->count; i++) {
        const sy_array *array = recorded_array(node, i);
        sy_access *access = &node->accesses[i];
        sy_array *made = NULL;
        if (is_bound(change, array) && !node->recorded)
            SY_TRY(remember_recorded(graph, node));
        if (array == change->from)
            made = sy_array_retain(change->to);
        else if (is_bound(change, array))
            SY_TRY(sy_array_on(change->to->storage, &array->view,
                               array->offset - change->from->offset + change->to->offset, &made));
        access->array = made ? made : access->array;
        sy_status status = sy_hazards_note(hazards, task, access);
        sy_array_release(made);
        SY_TRY(status);
    }
    return SY_OK;
}

static sy_status apply(sy_graph *graph, const binding *change) {
    binding own = {change->from, change->to, 0};
    if (check(graph, &own) != SY_OK || own.uses == 0)
        return SY_OK;
    sy_graph_invalidate(graph);
    sy_hazards hazards = {0};
    sy_status status = SY_OK;
    for (uint32_t task = 0; task < graph->dag.count && status == SY_OK; task++)
        if (sy_node_of(graph->dag.calls[task]))
            status = apply_to_node(graph, task, change, &hazards);
    sy_hazards_free(&graph->hazards);
    graph->hazards = hazards;
    for (size_t i = 0; i < graph->held.bodies.count && status == SY_OK; i++)
        status = apply(graph->held.bodies.items[i], change);
    return sy_graph_poison(graph, status);
}

static sy_status rebind(sy_graph *graph, const sy_array *recorded, sy_array *now) {
    SY_TRY(sy_graph_begin_change(graph));
    SY_TRY(sy_array_check(recorded, "recorded", graph->runtime));
    SY_TRY(sy_array_check(now, "now", graph->runtime));
    const sy_view *from = &recorded->view, *to = &now->view;
    if (from->type != to->type || from->rank != to->rank ||
        memcmp(from->shape, to->shape, sizeof to->shape) != 0)
        return sy_fail(SY_INVALID, "recorded is %s %s but now is %s %s", sy_type_name(from->type),
                       sy_view_shape_text(from).text, sy_type_name(to->type),
                       sy_view_shape_text(to).text);
    binding change = {recorded, now, 0};
    SY_TRY(check(graph, &change));
    if (change.uses == 0)
        return sy_fail(SY_INVALID, "no task of \"%s\" was recorded with %s", graph->name,
                       sy_storage_name(recorded->storage));
    return apply(graph, &change);
}

sy_status sy_graph_rebind(sy_graph *graph, const sy_array *recorded, sy_array *now) {
    return sy_graph_poison(graph, sy_in_call("graph_rebind", rebind(graph, recorded, now)));
}
