/* Runs. Once one has spread, a thread that finishes a node goes on with one of the successors that
 * it made ready, and offers the others. Only nodes with several predecessors have their counter
 * used, and only nodes with no successor count towards the end. */
#include "graph/run.h"

#include "graph/node.h"

#include <stdlib.h>
#include <string.h>

/* In a counter, and in a job's index: a predecessor failed or was skipped. */
#define SKIP ((uint32_t)1 << 31)

enum {
    MOST_PATIENCE = 32
};

static void keep_failure(sy_run *run, uint32_t node, sy_status status) {
    sy_lock_take(&run->failure_lock);
    if (run->failure.status == SY_OK && status == SY_CANCELLED)
        sy_failure_keep(&run->failure, sy_fail(status, "it was cancelled"));
    else if (run->failure.status == SY_OK)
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
            sy_seat_push(seat, &(sy_job){run->group, &run->node_work, kept});
        kept = ready != SY_NONE ? ready : kept;
        edge_index = edge.next;
    }
    return kept;
}

/* A library node settles its own task, if it has one. */
SY_INLINE sy_status call_node(sy_context *context, sy_call call) {
    sy_status status = call.run(context, call.arg);
    return call.run == sy_node_run ? status : sy_task_returned(context, status);
}

/* A node's time runs from its first call to its end, so it starts as minus the former. */
static sy_status call_traced(sy_context *context, sy_call call) {
    sy_run *run = context->run;
    sy_trace *trace = run->runtime->trace;
    sy_node_text name = sy_dag_name(run->dag, context->node);
    sy_open_span span;
    sy_span_begin(&span, name.text);
    if (run->seconds[context->node] == 0)
        run->seconds[context->node] = -span.start;
    sy_status status = call_node(context, call);
    sy_span_end(trace, &span);
    return status;
}

/* Runs or skips a node; with a status, it has been run already. Returns SKIP or 0 for its
 * successors, or SY_NONE if it is pending, when the run may be gone at any moment. */
SY_INLINE uint32_t visit(sy_context *context, uint32_t skip, sy_status status) {
    sy_run *run = context->run;
    uint32_t node = context->node;
    sy_call call = run->dag->calls[node];
    if (status == SY_PENDING && (skip || sy_run_is_cancelled(run))) {
        status = skip ? SY_OK : SY_CANCELLED;
        skip = SKIP;
        sy_node_end(call, SY_CANCELLED);
    } else if (status == SY_PENDING) {
        status = run->seconds && call.run != sy_pass ? call_traced(context, call)
                                                     : call_node(context, call);
        if (status == SY_PENDING)
            return SY_NONE;
    }
    if (run->seconds && run->seconds[node] < 0)
        run->seconds[node] += sy_now();
    if (status != SY_OK)
        keep_failure(run, node, status);
    return status != SY_OK ? SKIP : skip;
}

/* Sinks are counted here, and reported together once this thread has nothing more of the run at
 * hand. */
void sy_run_resume(sy_run *run, uint32_t node, sy_status status, sy_seat *seat) {
    const struct sy_links *links = run->dag->links;
    sy_context context = {.run = run, .seat = seat};
    uint32_t sinks = 0;
    sy_seat_set_lineage(seat, run->lineage);
    for (uint32_t next = node; next != SY_NONE; status = SY_PENDING) {
        context.node = next & ~SKIP;
        uint32_t first_edge = links[context.node].first_edge,
                 skip = visit(&context, next & SKIP, status);
        sinks += skip != SY_NONE && first_edge == SY_NONE;
        next = skip == SY_NONE ? SY_NONE : pass_on(run, first_edge, skip, seat);
        sy_job offered;
        if (next == SY_NONE && sinks > 0 && sy_seat_take_back(seat, &run->node_work, &offered))
            next = (uint32_t)offered.index;
    }
    if (sinks > 0 && atomic_fetch_sub(&run->sinks_left, sinks) == sinks)
        run->finish(run, seat);
}

static void run_node(const sy_job *job, sy_seat *seat) {
    sy_run_resume(SY_OWNER(job->work, sy_run, node_work), (uint32_t)job->index, SY_PENDING, seat);
}

static sy_job ready_job(sy_run *run, uintptr_t first, uintptr_t end) {
    if (end - first == 1)
        return (sy_job){run->group, &run->node_work, run->ready[first]};
    return (sy_job){run->group, end > first ? &run->ready_work : NULL, first << 32 | end};
}

/* Halving a range of the ready nodes lets thieves take many at once. */
static void run_ready(sy_run *run, uintptr_t first, uintptr_t end, sy_seat *seat) {
    while (end - first > 1) {
        uintptr_t middle = first + (end - first) / 2;
        sy_job half = ready_job(run, middle, end);
        sy_seat_push(seat, &half);
        end = middle;
    }
    sy_run_resume(run, run->ready[first], SY_PENDING, seat);
}

static void run_range(const sy_job *job, sy_seat *seat) {
    run_ready(SY_OWNER(job->work, sy_run, ready_work), job->index >> 32, job->index & UINT32_MAX,
              seat);
}

/* Sets the counters for a run in which the positions before done have been run, and those before
 * taken have been started. */
static void arm(sy_run *run, uint32_t done, uint32_t taken) {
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

static sy_job hand_over(sy_sprint *sprint, uint64_t position) {
    sy_run *run = SY_OWNER(sprint, sy_run, sprint);
    run->spread_starts = run->patience =
        (int)sy_clamp(2 * (int64_t)run->patience, 1, MOST_PATIENCE);
    arm(run, (uint32_t)position, (uint32_t)position + 1);
    return ready_job(run, 0, run->ready_count);
}

void sy_run_spread(sy_context *context) {
    sy_sprint *sprint = &context->run->sprint;
    if (context->is_sprinting)
        sy_sprint_stop(sprint, atomic_load_explicit(&sprint->position, memory_order_relaxed), false,
                       context->seat);
    context->is_sprinting = false;
}

/* Returns the position that it came to: end, or one at which the sprint must stop, or that of a
 * node which has failed or has spread the run. Such a node's status is given, and it is no longer
 * sprinting. */
static uint32_t run_leg(sy_context *context, uint32_t position, uint32_t end, sy_status *status) {
    sy_run *run = context->run;
    const sy_call *calls = run->dag->calls;
    const uint32_t *order = run->dag->order;
    const atomic_bool *cancelled = run->cancelled;
    for (; position < end && sy_sprint_reach(&run->sprint, position) &&
           !atomic_load_explicit(cancelled, memory_order_relaxed);
         position++) {
        sy_call call = calls[context->node = order ? order[position] : position];
        sy_status result = call.run(context, call.arg);
        if (__builtin_expect(result != SY_OK || !context->is_sprinting, 0)) {
            *status = call.run == sy_node_run ? result : sy_task_returned(context, result);
            if (context->is_sprinting)
                sy_run_spread(context);
            break;
        }
    }
    return position;
}

static void sprint(sy_run *run, sy_seat *seat) {
    const sy_dag *dag = run->dag;
    sy_context context = {.run = run, .seat = seat, .is_sprinting = true};
    sy_seat_set_lineage(seat, run->lineage);
    sy_sprint_begin(&run->sprint, run->is_serial ? NULL : run->runtime->sched, run->group);
    uint32_t position = 0, count = dag->count;
    for (uint64_t leg = 0, end = 0;
         position == end && position < count && (leg = sy_sprint_leg(&run->sprint, position));) {
        sy_status status = SY_OK;
        end = position + leg < count ? position + leg : count;
        position = run_leg(&context, position, (uint32_t)end, &status);
        if (context.is_sprinting)
            continue;
        if (status != SY_PENDING)
            sy_run_resume(run, context.node, status, seat);
        return;
    }

    if (sy_sprint_stop(&run->sprint, position, position == count, seat) < position) {
        sy_run_resume(run, sy_dag_at(dag, position - 1), SY_OK, seat);
    } else if (position < count) {
        sy_run_resume(run, sy_dag_at(dag, position), SY_PENDING, seat);
    } else {
        run->patience = run->spread_starts = 0;
        run->finish(run, seat);
    }
}

sy_status sy_run_prepare(sy_run *run) {
    size_t count = run->dag->count;
    run->node_work.run = run_node;
    run->ready_work.run = run_range;
    run->sprint.hand_over = hand_over;
    run->is_serial = run->runtime->threads == 1 || sy_dag_is_chain(run->dag);
    run->is_armed = false;
    run->patience = run->spread_starts = 0;
    /* A run that never spreads never touches this memory. */
    SY_TRY(sy_resize(&run->ready, 2 * count + 1, sizeof *run->ready));
    run->counters = (_Atomic uint32_t *)(run->ready + count);
    return run->runtime->trace ? sy_resize(&run->seconds, count + 1, sizeof *run->seconds) : SY_OK;
}

void sy_run_free(sy_run *run) {
    free(run->ready);
    free(run->seconds);
}

void sy_run_start(sy_run *run, sy_seat *seat) {
    const sy_runtime *runtime = run->runtime;
    run->failure.status = SY_OK;
    if (run->seconds)
        memset(run->seconds, 0, run->dag->count * sizeof *run->seconds);
    bool may_sprint =
        !run->seconds && (run->is_serial || (runtime->has_barrier && run->spread_starts == 0));
    if (run->dag->count == 0) {
        run->finish(run, seat);
    } else if (may_sprint) {
        sprint(run, seat);
    } else {
        run->spread_starts -= run->spread_starts > 0;
        if (!run->is_armed)
            arm(run, 0, 0);
        atomic_init(&run->sinks_left, run->sink_count);
        run_ready(run, 0, run->ready_count, seat);
    }
}
