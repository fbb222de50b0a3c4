/* Adding tasks that hold other graphs as their bodies. */
#include "graph/graph.h"

#include <stdio.h>

static sy_status check_body(const sy_graph *graph, sy_graph *body) {
    if (!body)
        return sy_fail_null("a body");
    SY_TRY(sy_graph_check(body));
    if (body == graph)
        return sy_fail(SY_INVALID, "\"%s\" cannot be its own body", graph->name);
    if (body->runtime != graph->runtime)
        return sy_fail(SY_INVALID, "the body \"%s\" belongs to another runtime", body->name);
    if (body->held.recorded.count > 0)
        return sy_fail(SY_INVALID,
                       "the body \"%s\" has been rebound; rebind the graph that holds it",
                       body->name);
    if (atomic_load(&body->parent))
        return SY_OK;
    if (atomic_load(&body->is_running))
        return sy_fail(SY_INVALID, "the body \"%s\" is running", body->name);
    return sy_graph_analyse(body); /* to refuse a cycle now */
}

/* A body never changes again, so no graph can come to hold itself. */
static sy_status adopt(sy_graph *graph, sy_graph *body) {
    SY_TRY(SY_LIST_PUSH(&graph->held.bodies, body));
    atomic_fetch_add(&body->references, 1);
    graph->has_operations |= body->has_operations;
    const sy_graph *parent = NULL;
    if (atomic_compare_exchange_strong(&body->parent, &parent, graph))
        sy_graph_invalidate(body); /* as a body it leaves its results where they are */
    else if (parent != graph)
        atomic_store(&body->parent, body);
    return SY_OK;
}

static sy_status check_condition(const sy_graph *graph, const sy_condition *condition) {
    if (!condition->test && !condition->value)
        return sy_fail_null("the condition's value");
    if (condition->test && condition->value)
        return sy_fail(SY_INVALID, "the condition has both a test and a value");
    if (condition->test)
        return SY_OK;
    SY_TRY(sy_array_check(condition->value, "the condition's value", graph->runtime));
    const sy_view *view = &condition->value->view;
    if (view->type != SY_I32 || view->rank != 0)
        return sy_fail(SY_INVALID, "the condition's value is %s of rank %d, not i32 of rank 0",
                       sy_type_name(view->type), view->rank);
    return SY_OK;
}

/* A body may not run, so what it writes is also read. */
static void gather_accesses(sy_control_node *control) {
    sy_access *next = control->node.accesses;
    if (control->condition.value)
        *next++ = (sy_access){control->condition.value, SY_READS, SY_HOST};
    for (int i = 0; i < control->body_count; i++) {
        const sy_hazards *hazards = &control->bodies[i]->hazards;
        for (const sy_subject *subject = hazards->subjects.items;
             subject < hazards->subjects.items + hazards->subjects.count; subject++)
            *next++ = (sy_access){subject->array, subject->is_written ? SY_WRITES_SOME : SY_READS,
                                  SY_HOST};
    }
}

static sy_status add(sy_graph *graph, const sy_control_node *wanted, const char *name) {
    SY_TRY(sy_graph_begin_change(graph));
    if (wanted->kind != SY_CONTROL_REPEAT)
        SY_TRY(check_condition(graph, &wanted->condition));
    if (wanted->repeats < 0 || wanted->body_count < 0)
        return sy_fail(SY_INVALID, "count is %" PRId64,
                       sy_min(wanted->repeats, wanted->body_count));
    size_t count = wanted->condition.value != NULL;
    for (int i = 0; i < wanted->body_count; i++) {
        sy_graph *body = wanted->bodies ? wanted->bodies[i] : NULL;
        SY_TRY(check_body(graph, body));
        SY_TRY(adopt(graph, body));
        count += body->hazards.subjects.count;
    }

    sy_control_node *control = sy_graph_new_node(graph, SY_NODE_CONTROL, sizeof *control, count);
    sy_graph **bodies = (sy_graph **)sy_arena_copy(&graph->arena, (const void *)wanted->bodies,
                                                   (size_t)wanted->body_count * sizeof(sy_graph *));
    name = sy_arena_text(&graph->arena, name);
    if (!control || !bodies || !name)
        return sy_fail_memory();
    *control = (sy_control_node){control->node, wanted->kind,      wanted->body_count,
                                 bodies,        wanted->condition, wanted->repeats};
    gather_accesses(control);
    return sy_graph_add_node(graph, &control->node, name);
}

sy_task sy_graph_add_graph(sy_graph *graph, sy_graph *body) {
    sy_control_node once = {
        .kind = SY_CONTROL_REPEAT, .body_count = 1, .bodies = &body, .repeats = 1};
    return sy_graph_end_addition(graph, "graph_add_graph",
                                 add(graph, &once, body ? body->name : ""));
}

sy_task sy_graph_add_repeat(sy_graph *graph, int64_t count, sy_graph *body) {
    char name[48];
    snprintf(name, sizeof name, "repeat %" PRId64 " times", count);
    sy_control_node loop = {
        .kind = SY_CONTROL_REPEAT, .body_count = 1, .bodies = &body, .repeats = count};
    return sy_graph_end_addition(graph, "graph_add_repeat", add(graph, &loop, name));
}

sy_task sy_graph_add_while(sy_graph *graph, sy_condition condition, sy_graph *body) {
    sy_control_node loop = {
        .kind = SY_CONTROL_WHILE, .body_count = 1, .bodies = &body, .condition = condition};
    return sy_graph_end_addition(graph, "graph_add_while", add(graph, &loop, "while"));
}

sy_task sy_graph_add_if(sy_graph *graph, sy_condition condition, sy_graph *then,
                        sy_graph *otherwise) {
    sy_control_node branch = {.kind = SY_CONTROL_IF,
                              .body_count = otherwise ? 2 : 1,
                              .bodies = (sy_graph *[]){then, otherwise},
                              .condition = condition};
    return sy_graph_end_addition(graph, "graph_add_if", add(graph, &branch, "if"));
}

sy_task sy_graph_add_switch(sy_graph *graph, sy_condition condition, int count,
                            sy_graph *const *cases) {
    sy_control_node branch = {.kind = SY_CONTROL_SWITCH,
                              .body_count = count,
                              .bodies = (sy_graph **)cases,
                              .condition = condition};
    return sy_graph_end_addition(graph, "graph_add_switch", add(graph, &branch, "switch"));
}
