/* Getting a graph ready to run: choosing its device, lowering it, and reserving its memory. */
#include "graph/program.h"

#include <stdlib.h>

static void unprepare(sy_graph *graph) {
    if (graph->is_prepared && !graph->program)
        sy_accesses_unreserve(graph->analysis.data.items, graph->analysis.data.count);
    sy_program_destroy(graph->program);
    graph->program = NULL;
    graph->is_prepared = false;
}

void sy_graph_invalidate(sy_graph *graph) {
    unprepare(graph);
    sy_graph_forget_analysis(graph);
    free(graph->history);
    graph->history = NULL;
}

/* A body whose turn is another's has been made ready by that. */
static sy_status prepare_bodies(const sy_graph *graph) {
    for (size_t i = 0; i < graph->held.bodies.count; i++) {
        sy_graph *body = graph->held.bodies.items[i];
        sy_permit turn = {.semaphore = &body->turn};
        sy_status status =
            sy_permit_try(&turn) && !body->is_prepared ? sy_graph_compile(body) : SY_OK;
        sy_permit_give(&turn);
        SY_TRY(status);
    }
    return SY_OK;
}

static sy_status prepare(sy_graph *graph, sy_device *chosen) {
    const sy_analysis *analysis = &graph->analysis;
    unprepare(graph);
    SY_TRY(prepare_bodies(graph));
    if (graph->has_operations)
        SY_TRY(sy_program_create(graph, chosen, &graph->program));
    else
        SY_TRY(sy_accesses_reserve(analysis->data.items, analysis->data.count, chosen));
    graph->is_prepared = true;

    graph->run.runtime = graph->runtime;
    graph->run.dag = graph->program ? &graph->program->dag : &graph->dag;
    sy_status status = sy_run_prepare(&graph->run);
    if (status != SY_OK)
        unprepare(graph);
    return status;
}

static sy_status place(sy_graph *graph) {
    const sy_analysis *analysis = &graph->analysis;
    if (!graph->history && !(graph->history = calloc(1, sizeof *graph->history)))
        return sy_fail_memory();
    sy_workload workload = {graph->runtime, analysis->unplaced.items, analysis->unplaced.count,
                            analysis->data.items, analysis->data.count};
    for (;;) {
        sy_device *chosen = sy_place(&workload, graph->history);
        if (graph->is_prepared && graph->program->chosen == chosen)
            return SY_OK;
        sy_status status = prepare(graph, chosen);
        if (status == SY_OK || chosen->index == SY_HOST)
            return status;
        sy_history_rule_out(graph->history, chosen);
    }
}

sy_status sy_graph_compile(sy_graph *graph) {
    SY_TRY(sy_graph_analyse(graph));
    if (graph->analysis.unplaced.count > 0)
        return place(graph);
    return graph->is_prepared ? SY_OK : prepare(graph, graph->runtime->devices[SY_HOST]);
}
