/* Building a graph: tasks, edges and recording queues. */
#include "graph/graph.h"
#include "graph/queue.h"

#include <stdlib.h>
#include <string.h>

static sy_status create(sy_runtime *runtime, const char *name, sy_graph **made) {
    SY_TRY(sy_runtime_check(runtime));
    size_t name_bytes = strlen(name) + 1;
    sy_graph *graph = malloc(sizeof *graph + name_bytes);
    if (!graph)
        return sy_fail_memory();
    *graph = (sy_graph){.references = 1, .turn = {.runtime = runtime, .free = 1}};
    graph->runtime = sy_runtime_retain(runtime);
    graph->name = memcpy(graph + 1, name, name_bytes);
    *made = graph;
    return SY_OK;
}

sy_graph *sy_graph_create(sy_runtime *runtime, const char *name) {
    sy_graph *graph = NULL;
    sy_status status = create(runtime, name ? name : "graph", &graph);
    return sy_constructed("graph_create", status, graph);
}

static void free_holdings(sy_holdings *held) {
    for (size_t i = 0; i < held->operations.count; i++)
        held->operations.items[i]->kind->release(held->operations.items[i]);
    free((void *)held->operations.items);
    for (size_t i = 0; i < held->bodies.count; i++)
        sy_graph_release(held->bodies.items[i]);
    for (size_t i = 0; i < held->semaphores.count; i++)
        sy_semaphore_destroy(held->semaphores.items[i]);
    for (size_t i = 0; i < held->recorded.count; i++)
        sy_array_release(held->recorded.items[i]);
    free((void *)held->bodies.items);
    free((void *)held->semaphores.items);
    free((void *)held->recorded.items);
}

void sy_graph_release(sy_graph *graph) {
    if (!graph || atomic_fetch_sub(&graph->references, 1) != 1)
        return;
    graph->analysis.built = sy_dag_mark_of(&graph->dag); /* there is no need to rewind it */
    sy_graph_invalidate(graph);
    sy_run_free(&graph->run);
    free_holdings(&graph->held);
    sy_hazards_free(&graph->hazards);
    sy_dag_free(&graph->dag);
    sy_arena_free(&graph->arena);
    sy_runtime_release(graph->runtime);
    free(graph->poison_message);
    free(graph->own_start);
    free(graph->summary);
    free(graph);
}

void sy_graph_destroy(sy_graph *graph) {
    if (!graph || sy_runtime_is_inherited(graph->runtime))
        return;
    while (graph->is_started)
        sy_graph_wait(graph, SY_FOREVER);
    sy_graph_release(graph);
}

sy_status sy_graph_check(const sy_graph *graph) {
    if (!graph)
        return sy_fail_null("the graph");
    SY_TRY(sy_runtime_check(graph->runtime));
    if (graph->poison != SY_OK)
        return sy_fail(graph->poison, "%s",
                       graph->poison_message ? graph->poison_message : "the host is out of memory");
    return SY_OK;
}

/* A running graph, or a body, is left as it is, since other threads may be reading it. */
sy_status sy_graph_poison(sy_graph *graph, sy_status status) {
    if (graph && status != SY_OK && graph->poison == SY_OK && !atomic_load(&graph->is_running) &&
        !atomic_load(&graph->parent)) {
        graph->poison = status;
        graph->poison_message = strdup(sy_last_error());
    }
    return status;
}

sy_status sy_graph_begin_change(sy_graph *graph) {
    SY_TRY(sy_graph_check(graph));
    if (atomic_load_explicit(&graph->is_running, memory_order_relaxed))
        return sy_fail(SY_INVALID, "\"%s\" is running, and cannot be changed", graph->name);
    if (atomic_load_explicit(&graph->parent, memory_order_relaxed))
        return sy_fail(SY_INVALID, "\"%s\" is a body, and cannot be changed", graph->name);
    if (graph->analysis.is_made)
        sy_graph_invalidate(graph);
    return SY_OK;
}

static sy_status end_change(sy_graph *graph, const char *call, sy_status status) {
    return status == SY_OK ? SY_OK : sy_graph_poison(graph, sy_in_call(call, status));
}

static sy_status add_queue(sy_graph *graph, const char *name, sy_queue **queue) {
    sy_device *device = NULL;
    SY_TRY(sy_graph_begin_change(graph));
    SY_TRY(sy_device_open(graph->runtime, name, &device));
    *queue = sy_arena_take(&graph->arena, sizeof **queue);
    if (!*queue)
        return sy_fail_memory();
    **queue = (sy_queue){
        .runtime = graph->runtime, .device = device, .graph = graph, .last_task = {graph, SY_NONE}};
    return SY_OK;
}

sy_queue *sy_graph_queue(sy_graph *graph, const char *device) {
    sy_queue *queue = NULL;
    sy_status status = add_queue(graph, device, &queue);
    queue = sy_constructed("graph_queue", status, queue);
    sy_graph_poison(graph, status);
    return queue;
}

sy_status sy_graph_add_node(sy_graph *graph, sy_node *node, const char *name) {
    for (const sy_access *access = node->accesses; access < node->accesses + node->count; access++)
        SY_TRY(sy_hazards_note(&graph->hazards, graph->dag.count, access));
    return sy_dag_add(&graph->dag, (sy_call){sy_node_run, node}, name);
}

void *sy_graph_new_node(sy_graph *graph, sy_node_kind kind, size_t bytes, size_t count) {
    sy_node *node = sy_arena_take(&graph->arena, bytes + count * sizeof(sy_access));
    if (node)
        *node = (sy_node){kind, (uint32_t)count, (sy_access *)((char *)node + bytes)};
    return node;
}

static sy_status record(sy_graph *graph, sy_queue *queue, const sy_operation *operation) {
    SY_TRY(sy_graph_begin_change(graph));
    sy_operation_node *made =
        sy_graph_new_node(graph, SY_NODE_OPERATION, sizeof *made, operation->count);
    const void *arguments =
        sy_arena_copy(&graph->arena, operation->arguments, operation->argument_bytes);
    const char *name =
        operation->name ? sy_arena_text(&graph->arena, operation->name) : operation->kind->name;
    if (!made || !arguments || !name)
        return sy_fail_memory();
    made->queue = queue;
    made->operation = *operation;
    made->operation.arguments = arguments;
    made->operation.name = name;
    made->operation.accesses =
        memcpy(made->node.accesses, operation->accesses, operation->count * sizeof(sy_access));
    if (operation->kind->retain) {
        SY_TRY(SY_LIST_PUSH(&graph->held.operations, &made->operation));
        operation->kind->retain(operation);
    }
    SY_TRY(sy_graph_add_node(graph, &made->node, name));
    graph->has_operations = true;
    graph->names_gpu |= queue->device && queue->device->index != SY_HOST;
    queue->last_task.index = graph->dag.count - 1;
    queue->last_operation = &made->operation;
    return SY_OK;
}

sy_status sy_graph_record(sy_queue *queue, const sy_operation *operation) {
    return end_change(queue->graph, operation->kind->name, record(queue->graph, queue, operation));
}

sy_task sy_queue_last_task(const sy_queue *queue) {
    return queue ? queue->last_task : (sy_task){0};
}

static sy_status add_gate(sy_graph *graph, const sy_task_desc *desc, sy_task_node *task) {
    sy_semaphore *semaphore = desc->semaphore;
    if (semaphore && semaphore->runtime != graph->runtime)
        return sy_fail(SY_INVALID, "semaphore belongs to another runtime");
    task->gate =
        sy_arena_copy(&graph->arena, &(sy_gate){{semaphore}, desc->on_waiter}, sizeof(sy_gate));
    if (!task->gate)
        return sy_fail_memory();
    if (semaphore) {
        SY_TRY(SY_LIST_PUSH(&graph->held.semaphores, semaphore));
        atomic_fetch_add(&semaphore->references, 1);
    }
    return SY_OK;
}

static sy_status add_task_node(sy_graph *graph, const sy_task_desc *desc, sy_call call,
                               const char *name) {
    int reads = desc->reads.count, writes = desc->writes.count;
    if (reads < 0 || writes < 0)
        return sy_fail(SY_INVALID, "reads has %d arrays and writes has %d", reads, writes);
    sy_task_node *task =
        sy_graph_new_node(graph, SY_NODE_TASK, sizeof *task, (size_t)reads + (size_t)writes);
    if (!task)
        return sy_fail_memory();
    task->call = call;
    task->gate = NULL;
    SY_TRY(sy_accesses_declare(graph->runtime, desc->reads, desc->writes, task->node.accesses));
    task->storage = task->node.count ? task->node.accesses->array->storage : NULL;
    for (size_t i = 1; i < task->node.count; i++)
        task->storage =
            task->node.accesses[i].array->storage == task->storage ? task->storage : NULL;
    if (desc->semaphore || desc->on_waiter)
        SY_TRY(add_gate(graph, desc, task));
    return sy_graph_add_node(graph, &task->node, name);
}

static sy_status add_task(sy_graph *graph, const sy_task_desc *desc) {
    SY_TRY(sy_graph_begin_change(graph));
    if (!desc)
        return sy_fail(SY_INVALID, "desc is NULL");
    if (desc->arg_size && !desc->arg)
        return sy_fail(SY_INVALID, "arg_size is %zu, but arg is NULL", desc->arg_size);
    const char *name = desc->name ? sy_arena_text(&graph->arena, desc->name) : NULL;
    sy_call call = {desc->run ? desc->run : sy_pass,
                    desc->arg_size ? sy_arena_copy(&graph->arena, desc->arg, desc->arg_size)
                                   : desc->arg};
    if ((desc->name && !name) || (desc->arg_size && !call.arg))
        return sy_fail_memory();
    if (desc->reads.count || desc->writes.count || desc->semaphore || desc->on_waiter)
        return add_task_node(graph, desc, call, name);
    return sy_dag_add(&graph->dag, call, name);
}

sy_task sy_graph_end_addition(sy_graph *graph, const char *call, sy_status status) {
    return (sy_task){graph,
                     end_change(graph, call, status) == SY_OK ? graph->dag.count - 1 : SY_NONE};
}

sy_task sy_graph_add(sy_graph *graph, const sy_task_desc *desc) {
    return sy_graph_end_addition(graph, "graph_add", add_task(graph, desc));
}

static sy_status add_edge(sy_graph *graph, sy_task before, sy_task after) {
    SY_TRY(sy_graph_begin_change(graph));
    if (before.graph && after.graph && before.graph != after.graph)
        return sy_fail(SY_INVALID, "before is a task of \"%s\", but after is one of \"%s\"",
                       before.graph->name, after.graph->name);
    if (!before.graph || before.index >= graph->dag.count)
        return sy_fail(SY_INVALID, "before is not a task");
    if (!after.graph || after.index >= graph->dag.count)
        return sy_fail(SY_INVALID, "after is not a task");
    return sy_dag_link(&graph->dag, before.index, after.index);
}

sy_status sy_task_precede(sy_task before, sy_task after) {
    sy_graph *graph = before.graph ? before.graph : after.graph;
    sy_status status = end_change(graph, "task_precede", add_edge(graph, before, after));
    return sy_graph_poison(after.graph, status);
}
