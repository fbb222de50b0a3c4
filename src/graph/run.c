/* A run that has spread. A thread that finishes a node goes on with one of the successors that it
 * made ready, and offers the others. Only nodes with several predecessors have their counter used,
 * and only nodes with no successor count towards the end. */
#include "graph/run.h"

#include <stdlib.h>

/* In a counter, and in a job's index: a predecessor failed or was skipped. */
#define SKIP ((uint32_t)1 << 31)

static void keep_failure(sy_run *run, uint32_t node, sy_status status) {
    sy_lock_take(&run->failure_lock);
    if (run->failure.status == SY_OK)
        sy_failure_keep(&run->failure, sy_fail(status, "\"%s\" failed: %s",
                                               sy_dag_name(run->dag, node).text, sy_last_error()));
    sy_lock_give(&run->failure_lock);
}

/* Tells a node of one predecessor's end. Returns it, perhaps with SKIP, if that was the last. */
static uint32_t arrive(sy_run *run, uint32_t node, uint32_t skip) {
    uint32_t predecessors = run->dag->links[node].predecessors;
    if (predecessors == 1)
        return node | skip;
    _Atomic uint32_t *counter = &run->counters[node];
    if (skip)
        atomic_fetch_or_explicit(counter, SKIP, memory_order_relaxed);
    /* Each predecessor releases its work here, and the last one acquires it all. */
    uint32_t before = atomic_fetch_sub_explicit(counter, 1, memory_order_acq_rel);
    if ((before & ~SKIP) != 1)
        return SY_NONE;
    atomic_store_explicit(counter, predecessors, memory_order_relaxed);
    return node | (before & SKIP);
}

/* Returns the successor to go on with. If there is none, other threads may already have ended the
 * run, so nothing of it is read after the last arrival. */
static uint32_t pass_on(sy_run *run, uint32_t edge_index, uint32_t skip, sy_seat *seat) {
    uint32_t kept = SY_NONE;
    while (edge_index != SY_NONE) {
        sy_edge edge = run->dag->edges.items[edge_index];
        uint32_t ready = arrive(run, edge.to, skip);
        if (ready != SY_NONE && kept != SY_NONE)
            sy_seat_push(seat, (sy_job){run->group, &run->node_work, kept});
        kept = ready != SY_NONE ? ready : kept;
        edge_index = edge.next;
    }
    return kept;
}

static void end(sy_run *run, sy_seat *seat) {
    if (run->runtime->threads > 1)
        run->is_slow = sy_now() - run->start_time > 2 * sy_sprint_allowance(run->dag->count);
    run->finish(run, seat);
}

/* Goes on from a node that has ended with the given status, or with SY_PENDING has yet to run.
 * Sinks are counted here, and reported together once this thread has nothing more of the run at
 * hand. */
static void proceed(sy_run *run, uint32_t next, sy_status status, sy_seat *seat) {
    const sy_dag *dag = run->dag;
    const sy_work *node_work = &run->node_work;
    sy_context context = {.run = run, .seat = seat};
    uint32_t sinks = 0;
    for (bool to_run = status == SY_PENDING; next != SY_NONE; to_run = true) {
        uint32_t node = context.node = next & ~SKIP, skip = next & SKIP;
        uint32_t first_edge = dag->links[node].first_edge;
        sy_call call = dag->calls[node];
        if (skip)
            run->skip(call);
        else if (to_run)
            status = call.run(&context, call.arg);

        next = SY_NONE;
        if (skip || status != SY_PENDING) {
            if (!skip && status != SY_OK) {
                keep_failure(run, node, status);
                skip = SKIP;
            }
            sinks += first_edge == SY_NONE;
            next = pass_on(run, first_edge, skip, seat);
        }
        size_t offered = 0;
        if (next == SY_NONE && sinks > 0 && sy_seat_take_back(seat, node_work, &offered))
            next = (uint32_t)offered;
    }
    if (sinks > 0 && atomic_fetch_sub(&run->sinks_left, sinks) == sinks)
        end(run, seat);
}

void sy_run_execute(sy_run *run, uint32_t node, sy_seat *seat) {
    proceed(run, node, SY_PENDING, seat);
}

void sy_run_complete(sy_run *run, uint32_t node, sy_status status, sy_seat *seat) {
    proceed(run, node, status, seat);
}

static void run_node(sy_work *work, size_t node, sy_seat *seat) {
    sy_run_execute(SY_OWNER(work, sy_run, node_work), (uint32_t)node, seat);
}

/* The index is a range of the ready nodes. Halving it lets thieves take many at once. */
static void run_ready(sy_work *work, size_t range, sy_seat *seat) {
    sy_run *run = SY_OWNER(work, sy_run, ready_work);
    size_t first = range >> 32;
    for (size_t last = range & UINT32_MAX; last - first > 1;) {
        size_t middle = first + (last - first) / 2;
        sy_seat_push(seat, last - middle > 1
                               ? (sy_job){run->group, work, middle << 32 | last}
                               : (sy_job){run->group, &run->node_work, run->ready[middle]});
        last = middle;
    }
    sy_run_execute(run, run->ready[first], seat);
}

void sy_run_release(sy_run *run, uint32_t ready_count, sy_seat *seat) {
    if (ready_count > 0)
        sy_seat_push(seat, (sy_job){run->group, &run->ready_work, ready_count});
}

/* Sets the counters for a run in which the positions before done have been run, and those before
 * taken have been started. */
void sy_run_arm(sy_run *run, uint32_t done, uint32_t taken) {
    const sy_dag *dag = run->dag;
    for (uint32_t node = 0; node < dag->count; node++)
        atomic_init(&run->counters[node], dag->links[node].predecessors);
    for (uint32_t position = 0; position < done; position++)
        SY_EACH_EDGE (edge, dag, sy_dag_at(dag, position)) {
            _Atomic uint32_t *counter = &run->counters[edge->to];
            atomic_init(counter, atomic_load_explicit(counter, memory_order_relaxed) - 1);
        }

    run->ready_count = run->sink_count = 0;
    for (uint32_t position = done; position < dag->count; position++) {
        uint32_t node = sy_dag_at(dag, position);
        run->sink_count += dag->links[node].first_edge == SY_NONE;
        if (position >= taken &&
            atomic_load_explicit(&run->counters[node], memory_order_relaxed) == 0)
            run->ready[run->ready_count++] = node;
    }
    atomic_init(&run->sinks_left, run->sink_count);
    run->is_armed = taken == 0;
}

sy_status sy_run_prepare(sy_run *run) {
    run->node_work.run = run_node;
    run->ready_work.run = run_ready;
    run->is_armed = run->is_slow = false;
    /* A run that never spreads never touches this memory. */
    SY_TRY(sy_resize(&run->ready, 2 * (size_t)run->dag->count + 1, sizeof *run->ready));
    run->counters = (_Atomic uint32_t *)(run->ready + run->dag->count);
    return SY_OK;
}

void sy_run_free(sy_run *run) {
    free(run->ready);
}

void sy_run_start(sy_run *run, sy_group *group, sy_seat *seat) {
    const sy_runtime *runtime = run->runtime;
    run->group = group;
    run->failure.status = SY_OK;
    if (runtime->threads > 1)
        run->start_time = sy_now();
    if (runtime->threads == 1 || (runtime->has_barrier && !run->is_slow) || run->dag->count == 0) {
        sy_sprint(run, seat);
        return;
    }
    if (!run->is_armed)
        sy_run_arm(run, 0, 0);
    atomic_init(&run->sinks_left, run->sink_count);
    run_ready(&run->ready_work, run->ready_count, seat);
}
