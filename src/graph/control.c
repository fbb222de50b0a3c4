/* Running a task with bodies. It is run again after each pass that did not end within its call, and
 * picks up from its state, so no thread ever waits for a body. */
#include "graph/program.h"

enum {
    IDLE,
    STARTING, /* a pass, whose starter is still there to see it end */
    DETACHED,
    PASSED
};

/* How long a device runs a loop before the host looks for a cancellation. */
static const double BATCH_SECONDS = 0.02;

static sy_status evaluate(const sy_control_node *control, int *value) {
    if (control->condition.test) {
        *value = control->condition.test(control->condition.arg);
        return SY_OK;
    }
    const sy_access *access = control->node.accesses;
    sy_accesses_lock(access, 1);
    sy_status status = sy_accesses_prepare(access, 1, NULL);
    if (status == SY_OK)
        *value = *(const int32_t *)sy_array_data(access->array, SY_HOST);
    sy_accesses_unlock(access, 1);
    return status;
}

/* The body of the next pass, or NULL at the end. */
static sy_status choose(const sy_control_node *control, sy_graph **body) {
    int value = 0;
    *body = NULL;
    if (control->kind == SY_CONTROL_REPEAT)
        value = control->passes < control->repeats;
    else if (control->kind == SY_CONTROL_WHILE || control->passes == 0)
        SY_TRY(evaluate(control, &value));
    else
        return SY_OK;
    int index = control->kind == SY_CONTROL_SWITCH ? value : !value;
    *body = index >= 0 && index < control->body_count ? control->bodies[index] : NULL;
    return SY_OK;
}

static void pass_ended(sy_run *run, sy_seat *seat) {
    sy_control_node *control = SY_OWNER(run, sy_graph, run)->holder;
    if (atomic_exchange(&control->phase, PASSED) == DETACHED)
        sy_run_resume(control->run, control->index, SY_PENDING, seat);
}

static sy_status start_pass(sy_context *context, sy_control_node *control) {
    sy_graph *body = control->body;
    SY_TRY(sy_graph_compile(body));
    control->passes++;
    control->pass_started = body->program ? sy_now() : 0;
    body->holder = control;
    body->run.finish = pass_ended;
    body->run.group = context->run->group;
    body->run.lineage = context->run->lineage;
    body->run.cancelled = context->run->cancelled;
    atomic_store_explicit(&control->phase, STARTING, memory_order_relaxed);
    sy_run_start(&body->run, context->seat);
    if (atomic_load(&control->phase) == PASSED)
        return SY_OK;
    sy_run_spread(context);
    return atomic_exchange(&control->phase, DETACHED) == PASSED ? SY_OK : SY_PENDING;
}

static sy_status review_pass(sy_control_node *control) {
    const sy_graph *body = control->body;
    atomic_store_explicit(&control->phase, IDLE, memory_order_relaxed);
    SY_TRY(sy_failure_raise(&body->run.failure));
    if (!body->program)
        return SY_OK;
    double seconds = sy_now() - control->pass_started;
    if (body->history)
        sy_history_record(body->history, body->program->chosen, seconds);
    control->is_warm = true;
    control->batch = (int64_t)(BATCH_SECONDS / (seconds + 1e-6)) + 1;
    return SY_OK;
}

/* A loop's first pass goes through the host, which puts its data and its derived forms in place.
 * The rest can stay on the device. Returns SY_OK if they cannot. */
static sy_status start_device_passes(sy_context *context, sy_control_node *control) {
    if (!control->is_warm || control->condition.test || control->kind > SY_CONTROL_WHILE)
        return SY_OK;
    const sy_array *condition =
        control->kind == SY_CONTROL_WHILE ? control->node.accesses->array : NULL;
    const sy_program_loop *loop = sy_program_loop_for(control->body->program, condition);
    if (!loop)
        return SY_OK;

    double now = sy_now();
    if (now - control->pass_started < BATCH_SECONDS / 2 && control->passes > 1)
        control->batch *= 2;
    int64_t passes =
        condition ? control->batch : sy_min(control->batch, control->repeats - control->passes);
    control->passes += passes;
    control->pass_started = now;
    sy_fence fence;
    SY_TRY(sy_program_loop_launch(loop, passes, &fence));
    return sy_node_await(context, fence, true);
}

sy_status sy_control_run(sy_context *context, sy_control_node *control) {
    control->run = context->run;
    control->index = context->node;
    for (;;) {
        if (atomic_load(&control->phase) == PASSED)
            SY_TRY(review_pass(control));
        /* One that has waited for its body has chosen it already. */
        if (!control->body || control->passes > 0) {
            sy_graph *body = NULL;
            SY_TRY(choose(control, &body));
            if (!body)
                return SY_OK;
            control->body = body;
            control->permit.semaphore = &body->turn;
        }
        if (sy_run_is_cancelled(control->run))
            return SY_CANCELLED;
        SY_TRY(sy_permit_take(&control->permit, context));
        SY_TRY(start_device_passes(context, control));
        SY_TRY(start_pass(context, control));
    }
}

void sy_control_end(sy_control_node *control) {
    atomic_store_explicit(&control->phase, IDLE, memory_order_relaxed);
    control->body = NULL;
    control->passes = 0;
    control->is_warm = false;
    sy_permit_give(&control->permit);
}
