/* Running a graph for the program: its claim on its data, its run, and the end of its loans. */
#include "graph/program.h"
#include "graph/queue.h"

#include <stdlib.h>

/* On whichever thread ends the last node. */
static void finish(sy_run *run, sy_seat *seat) {
    (void)seat;
    sy_graph *graph = SY_OWNER(run, sy_graph, run);
    for (size_t i = 0; i < graph->analysis.data.count; i++) {
        const sy_array *datum = graph->analysis.data.items[i].array;
        if (!sy_storage_is_settled(datum->storage) && sy_storage_is_lent(datum->storage))
            sy_failure_keep(&run->failure, sy_storage_give_back(datum->storage, &datum->box));
    }
    if (graph->history && run->failure.status == SY_OK)
        sy_history_record(graph->history, graph->program->chosen, sy_now() - graph->start_time);
    if (run->seconds)
        sy_graph_sum_up(graph);
    if (graph->analysis.data.count > 0)
        sy_request_give(&graph->request);
    graph->result.status = SY_OK;
    if (run->failure.status != SY_OK)
        graph->result = run->failure;
    bool has_own_group = run->group == &graph->group;
    sy_permit_give(&graph->own_turn);
    if (graph->start && graph->start->on_finish)
        graph->start->on_finish(graph->start);
    if (has_own_group)
        sy_group_finish(&graph->group);
}

static void begin(sy_graph *graph, sy_seat *seat) {
    if (graph->history || graph->run.seconds)
        graph->start_time = sy_now();
    if (graph->run.seconds)
        graph->busy_at_start = sy_trace_busy_seconds(graph->runtime->trace);
    sy_run_start(&graph->run, seat);
}

static sy_status get_ready(sy_graph *graph, sy_start *start) {
    graph->start = start;
    graph->own_turn.semaphore = &graph->turn;
    if (atomic_load_explicit(&graph->parent, memory_order_relaxed) &&
        !sy_permit_try(&graph->own_turn))
        return sy_fail(SY_INVALID, "\"%s\" is running already, as a body", graph->name);
    SY_TRY(sy_graph_compile(graph));
    SY_TRY(sy_group_begin(graph->runtime->sched, &graph->group, start && !start->within));
    atomic_store_explicit(&graph->cancelled, false, memory_order_relaxed);
    graph->run.finish = finish;
    graph->run.group = start && start->within ? start->within : &graph->group;
    graph->run.lineage = &graph->group.lineage;
    graph->run.cancelled = &graph->cancelled;
    if (graph->analysis.data.count > 0)
        graph->request = (sy_request){.runtime = graph->runtime,
                                      .accesses = graph->analysis.data.items,
                                      .claims = graph->analysis.claims,
                                      .count = graph->analysis.data.count,
                                      .own = graph->group.lineage,
                                      .letter = start ? &start->claim_letter : NULL};
    return SY_OK;
}

static sy_status take_over(sy_graph *graph) {
    SY_TRY(sy_graph_check(graph));
    if (atomic_exchange(&graph->is_running, true))
        return sy_fail(SY_INVALID, "\"%s\" is running already", graph->name);
    return SY_OK;
}

void sy_graph_retire(sy_graph *graph) {
    sy_permit_give(&graph->own_turn);                                       /* if it never began */
    atomic_store_explicit(&graph->is_running, false, memory_order_release); /* see take_over */
}

static sy_status run(sy_graph *graph) {
    const sy_operation_node *lone = graph->analysis.lone;
    if (lone && !atomic_load_explicit(&graph->parent, memory_order_relaxed) &&
        sy_queue_run_briefly(lone->queue, &lone->operation))
        return SY_OK;
    SY_TRY(get_ready(graph, NULL));
    bool has_data = graph->analysis.data.count > 0;
    if (has_data)
        SY_TRY(sy_request_take(&graph->request));
    sy_visit visit;
    sy_status status = sy_visit_begin(graph->runtime->sched, &graph->group, &visit);
    if (status != SY_OK) {
        if (has_data)
            sy_request_give(&graph->request);
        return status;
    }
    begin(graph, visit.seat);
    sy_visit_end(&visit, SY_FOREVER);
    return sy_failure_raise(&graph->result);
}

sy_status sy_graph_run(sy_graph *graph) {
    SY_TRY(sy_in_call("graph_run", take_over(graph)));
    sy_status status = run(graph);
    sy_graph_retire(graph);
    return sy_in_call("graph_run", status);
}

static void begin_detached(const sy_job *job, sy_seat *seat) {
    sy_start *start = SY_OWNER(job->work, sy_start, begin_work);
    sy_graph *graph = start->graph;
    if (start->failure.status == SY_OK) {
        begin(graph, seat);
        return;
    }
    for (uint32_t node = 0; node < graph->run.dag->count; node++)
        sy_node_end(graph->run.dag->calls[node], SY_CANCELLED);
    graph->run.failure = start->failure;
    finish(&graph->run, seat);
}

void sy_start_open(sy_start *start, const sy_failure *failure) {
    if (failure && failure->status != SY_OK) {
        sy_lock_take(&start->lock);
        if (start->failure.status == SY_OK)
            start->failure = *failure;
        sy_lock_give(&start->lock);
    }
    if (atomic_fetch_sub(&start->closed_gates, 1) == 1)
        sy_sched_post(start->graph->runtime->sched, &start->begin_letter);
}

static void claim_again(const sy_job *job, sy_seat *seat) {
    (void)seat;
    sy_start *start = SY_OWNER(job->work, sy_start, claim_work);
    if (sy_request_retry(&start->graph->request))
        sy_start_open(start, NULL);
}

static sy_status launch(sy_graph *graph, sy_start *start) {
    SY_TRY(get_ready(graph, start));
    start->graph = graph;
    start->begin_work.run = begin_detached;
    start->claim_work.run = claim_again;
    start->begin_letter.job = (sy_job){graph->run.group, &start->begin_work};
    start->claim_letter.job = (sy_job){graph->run.group, &start->claim_work};
    start->failure.status = SY_OK;
    atomic_store(&start->closed_gates, start->gates + 1);
    bool has_arrays = true;
    if (graph->analysis.data.count > 0)
        SY_TRY(sy_request_join(&graph->request, &has_arrays));
    if (has_arrays)
        sy_start_open(start, NULL);
    return SY_OK;
}

sy_status sy_graph_launch(sy_graph *graph, sy_start *start) {
    SY_TRY(take_over(graph));
    sy_status status = launch(graph, start);
    if (status != SY_OK)
        sy_graph_retire(graph);
    return status;
}

sy_status sy_graph_await(sy_graph *graph, double seconds) {
    sy_visit visit;
    if (!sy_group_is_done(&graph->group)) {
        SY_TRY(sy_visit_begin(graph->runtime->sched, &graph->group, &visit));
        if (!sy_visit_end(&visit, seconds))
            return sy_fail(SY_PENDING, "\"%s\" is still running after %g seconds", graph->name,
                           seconds);
    }
    return sy_failure_raise(&graph->result);
}

/* The graph keeps one start for the program's use, whose failure is that of the last call here. */
static sy_status start_own(sy_graph *graph) {
    SY_TRY(sy_graph_check(graph));
    if (atomic_load(&graph->is_running))
        return sy_fail(SY_INVALID, "\"%s\" is running already", graph->name);
    if (!graph->own_start && !(graph->own_start = calloc(1, sizeof *graph->own_start)))
        return sy_graph_poison(graph, sy_fail_memory());
    graph->is_started = true;
    sy_status status = sy_graph_launch(graph, graph->own_start);
    if (status != SY_OK) {
        graph->is_started = false;
        graph->own_start->failure.status = SY_OK;
        sy_failure_keep(&graph->own_start->failure, status);
    }
    return status;
}

sy_status sy_graph_start(sy_graph *graph) {
    return sy_in_call("graph_start", start_own(graph));
}

static sy_status wait_for_own(sy_graph *graph, double seconds) {
    SY_TRY(sy_graph_check(graph));
    if (!graph->is_started && graph->own_start)
        SY_TRY(sy_failure_raise(&graph->own_start->failure));
    if (!graph->is_started)
        return sy_fail(SY_INVALID, "\"%s\" has not been started", graph->name);
    sy_status status = sy_graph_await(graph, seconds);
    if (sy_group_is_done(&graph->group) && status != SY_PENDING) {
        graph->is_started = false;
        sy_graph_retire(graph);
    }
    return status;
}

sy_status sy_graph_wait(sy_graph *graph, double seconds) {
    return sy_in_call("graph_wait", wait_for_own(graph, seconds));
}

void sy_graph_cancel(sy_graph *graph) {
    if (graph)
        atomic_store(&graph->cancelled, true);
}
