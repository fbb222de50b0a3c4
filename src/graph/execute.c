/* Running a graph from the program: its claim on its data, its run, and the end of its loans. */
#include "graph/program.h"

static void finish(sy_run *run, sy_seat *seat) {
    (void)seat;
    sy_group_finish(run->group);
}

static sy_status run_claimed(sy_graph *graph) {
    SY_TRY(sy_graph_compile(graph));
    SY_TRY(sy_group_begin(graph->runtime->sched, &graph->group));
    double start = graph->history ? sy_now() : 0;
    graph->run.finish = finish;
    sy_run_start(&graph->run, &graph->group, graph->group.waiter);
    sy_group_wait(&graph->group);

    sy_failure *failure = &graph->run.failure;
    for (size_t i = 0; i < graph->analysis.data.count; i++) {
        const sy_array *datum = graph->analysis.data.items[i].array;
        if (!sy_storage_is_settled(datum->storage) && sy_storage_is_lent(datum->storage))
            sy_failure_keep(failure, sy_storage_give_back(datum->storage, &datum->box));
    }
    if (graph->history && failure->status == SY_OK)
        sy_history_record(graph->history, graph->program->chosen, sy_now() - start);
    return sy_failure_raise(failure);
}

static sy_status run(sy_graph *graph) {
    SY_TRY(sy_graph_analyse(graph));
    if (graph->analysis.data.count == 0)
        return run_claimed(graph);
    graph->request = (sy_request){.runtime = graph->runtime,
                                  .accesses = graph->analysis.data.items,
                                  .claims = graph->analysis.claims,
                                  .count = graph->analysis.data.count,
                                  .group = &graph->group};
    SY_TRY(sy_request_take(&graph->request));
    sy_status status = run_claimed(graph);
    sy_request_give(&graph->request);
    return status;
}

sy_status sy_graph_run(sy_graph *graph) {
    SY_TRY(sy_in_call("graph_run", sy_graph_check(graph)));
    if (atomic_exchange(&graph->is_running, true))
        return sy_fail(SY_INVALID, "graph_run: \"%s\" is running already", graph->name);
    sy_status status = run(graph);
    atomic_store_explicit(&graph->is_running, false, memory_order_release); /* see above */
    return sy_in_call("graph_run", status);
}
