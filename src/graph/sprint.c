/* A run's sprint, and how it is handed over to the counters.
 *
 * The sprinter hands over by itself when its nodes are slow, or one fails or will be pending. When
 * it is stuck inside a node, an idle worker does so instead. The sprinter only stores its position
 * and loads the pace, with no atomic instruction; the rescuer pays for the barrier between them. */
#include "graph/run.h"

enum {
    SPRINTING,
    STOPPING, /* a rescuer is reading the position and setting the counters */
    SPREAD
};

enum {
    MOST_NODES_A_CHECK = 1024
};

static const double STUCK_SECONDS = 50e-6;

/* Polled by idle workers, one at a time. */
static bool is_stuck(sy_watch *watch) {
    sy_run *run = SY_OWNER(watch, sy_run, watch);
    double now = sy_now();
    if (now - run->seen_time < STUCK_SECONDS)
        return false;
    uint32_t cursor = atomic_load_explicit(&run->cursor, memory_order_relaxed);
    bool stuck = now - run->seen_time > 8 * sy_sprint_allowance(cursor - run->seen_cursor);
    run->seen_cursor = cursor;
    run->seen_time = now;
    return stuck;
}

/* The node at the position stays the sprinter's, whether or not it has been started. */
static void hand_over(sy_run *run, uint32_t position, sy_seat *seat) {
    sy_run_arm(run, position, position + 1);
    run->handed_over_at = position;
    uint32_t ready_count = run->ready_count;
    atomic_store(&run->pace, SPREAD);
    sy_run_release(run, ready_count, seat);
}

static void rescue(sy_work *work, size_t index, sy_seat *seat) {
    (void)index;
    sy_run *run = SY_OWNER(work, sy_run, rescue_work);
    atomic_store(&run->pace, STOPPING);
    sy_barrier_everywhere();
    hand_over(run, atomic_load(&run->cursor), seat);
}

/* Returns false if a rescuer has come first, once that has handed over. */
static bool withdraw(sy_run *run) {
    if (run->runtime->threads == 1 || sy_sched_unwatch(run->runtime->sched, &run->watch))
        return true;
    for (sy_backoff backoff = {0}; atomic_load(&run->pace) != SPREAD;)
        sy_backoff_turn(&backoff);
    return false;
}

void sy_run_spread(sy_context *context) {
    sy_run *run = context->run;
    if (context->is_sprinting && withdraw(run))
        hand_over(run, atomic_load_explicit(&run->cursor, memory_order_relaxed), context->seat);
    context->is_sprinting = false;
}

/* Runs the positions from the given one up to end. Returns the one at which it was stopped, or end.
 * It stops at a node that fails, or has spread the run, and gives that node's status. */
static uint32_t dash(sy_context *context, uint32_t position, uint32_t end, sy_status *status) {
    sy_run *run = context->run;
    const sy_call *calls = run->dag->calls;
    const uint32_t *order = run->dag->order;
    for (; position < end; position++) {
        atomic_store_explicit(&run->cursor, position, memory_order_release); /* see rescue */
        atomic_signal_fence(memory_order_seq_cst);
        if (atomic_load_explicit(&run->pace, memory_order_relaxed) != SPRINTING)
            break;
        uint32_t node = context->node = order ? order[position] : position;
        sy_status result = calls[node].run(context, calls[node].arg);
        if (__builtin_expect(result != SY_OK || !context->is_sprinting, 0)) {
            *status = result;
            sy_run_spread(context);
            break;
        }
    }
    return position;
}

void sy_sprint(sy_run *run, sy_seat *seat) {
    const sy_dag *dag = run->dag;
    bool alone = run->runtime->threads == 1;
    sy_context context = {.run = run, .seat = seat, .is_sprinting = true};
    atomic_store_explicit(&run->pace, SPRINTING, memory_order_relaxed);
    atomic_store_explicit(&run->cursor, 0, memory_order_relaxed);
    if (!alone) {
        run->rescue_work.run = rescue;
        run->seen_cursor = 0;
        run->seen_time = run->start_time;
        run->watch = (sy_watch){.ready = is_stuck, .job = {run->group, &run->rescue_work, 0}};
        sy_sched_watch(run->runtime->sched, &run->watch);
    }

    uint32_t position = 0, count = dag->count;
    for (double checked = run->start_time; position < count;) {
        uint32_t stride =
            alone ? count : (uint32_t)sy_clamp(3 * (int64_t)position, 1, MOST_NODES_A_CHECK);
        uint32_t end = count - position > stride ? position + stride : count;
        sy_status status = SY_OK;
        position = dash(&context, position, end, &status);
        if (!context.is_sprinting) {
            if (status != SY_PENDING)
                sy_run_complete(run, context.node, status, seat);
            return;
        }
        if (position < end || position == count)
            break;
        double now = sy_now();
        if (now - checked > sy_sprint_allowance(stride))
            break;
        checked = now;
    }

    atomic_store_explicit(&run->cursor, position, memory_order_release); /* see rescue */
    if (withdraw(run)) {
        run->handed_over_at = position;
        if (position < count)
            hand_over(run, position, seat);
    }
    if (run->handed_over_at < position)
        sy_run_complete(run, sy_dag_at(dag, run->handed_over_at), SY_OK, seat);
    else if (position < count)
        sy_run_execute(run, sy_dag_at(dag, position), seat);
    else
        run->finish(run, seat);
}
