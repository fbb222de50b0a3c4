/* What a running host task can do: ask about itself, spawn children, and put off its end. */
#include "graph/node.h"

#include <stdlib.h>

sy_view sy_task_view(const sy_context *context, const sy_array *array) {
    const sy_node *task = context->task;
    for (size_t i = 0; task && i < task->count; i++)
        if ((task->recorded ? task->recorded[i] : task->accesses[i].array) == array)
            return sy_array_view(task->accesses[i].array, SY_HOST);
    return (sy_view){0};
}

int sy_task_worker(const sy_context *context) {
    return sy_seat_index(context->seat);
}

bool sy_task_is_cancelled(const sy_context *context) {
    return sy_run_is_cancelled(context->run);
}

sy_status sy_task_fail(sy_context *context, const char *format, ...) {
    (void)context;
    va_list arguments;
    va_start(arguments, format);
    sy_set_message_list(format, arguments);
    va_end(arguments);
    return SY_TASK_FAILED;
}

/* What a join reports when there is no memory to carry the real failure in. */
static sy_failure unexplained = {SY_NO_MEMORY, "a child failed, and the host is out of memory"};

static void discard(sy_failure *failure) {
    if (failure != &unexplained)
        free(failure);
}

static void keep_failure(sy_context *parent, sy_status status) {
    sy_failure *made = calloc(1, sizeof *made), *none = NULL;
    if (made)
        sy_failure_keep(made, status);
    if (!atomic_compare_exchange_strong(&parent->failure, &none, made ? made : &unexplained))
        free(made);
}

SY_INLINE sy_status call_child(const sy_context *parent, sy_task_fn child, void *arg,
                               sy_seat *seat) {
    sy_context own = {.run = parent->run, .seat = seat, .task = parent->task, .is_child = true};
    if (sy_run_is_cancelled(own.run))
        return sy_fail(SY_CANCELLED, "it was cancelled");
    return sy_task_returned(&own, child(&own, arg));
}

sy_status sy_task_call(sy_context *context, sy_task_fn child, void *arg) {
    if (context->is_sprinting)
        sy_run_spread(context);
    return child ? call_child(context, child, arg, context->seat) : SY_OK;
}

SY_INLINE void run_child(sy_context *parent, const sy_job *job, sy_seat *seat) {
    sy_status status = call_child(parent, (sy_task_fn)job->function, job->arg, seat);
    if (status != SY_OK)
        keep_failure(parent, status);
}

static void run_stolen(const sy_job *job, sy_seat *seat) {
    sy_context *parent = SY_OWNER(job->work, sy_context, children);
    sy_trace *trace = parent->run->runtime->trace;
    sy_open_span span;
    sy_seat_set_lineage(seat, parent->run->lineage);
    if (trace)
        sy_span_begin(&span, "child");
    run_child(parent, job, seat);
    if (trace)
        sy_span_end(trace, &span);
    atomic_fetch_add_explicit(&parent->stolen_and_done, 1, memory_order_release); /* see sy_join */
}

void sy_spawn(sy_context *context, sy_task_fn child, void *arg) {
    if (context->is_sprinting)
        sy_run_spread(context);
    if (context->unjoined++ == 0)
        context->children.run = run_stolen;
    sy_seat_push(context->seat, &(sy_job){.group = context->run->group,
                                          .work = &context->children,
                                          .arg = arg,
                                          .function = (void (*)(void))(child ? child : sy_pass)});
}

sy_status sy_join(sy_context *context) {
    sy_job job;
    size_t stolen = context->unjoined;
    for (; stolen > 0 && sy_seat_take_back(context->seat, &context->children, &job); stolen--)
        run_child(context, &job, context->seat);
    context->unjoined = 0;
    if (stolen > 0) {
        for (sy_backoff backoff = {0};
             atomic_load_explicit(&context->stolen_and_done, memory_order_acquire) < stolen;)
            if (sy_seat_help_offspring(context->seat, &context->children))
                backoff = (sy_backoff){0};
            else
                sy_backoff_turn(&backoff);
        atomic_store_explicit(&context->stolen_and_done, 0, memory_order_relaxed);
    }

    sy_failure *failure = atomic_load_explicit(&context->failure, memory_order_relaxed);
    if (!failure)
        return SY_OK;
    atomic_store_explicit(&context->failure, NULL, memory_order_relaxed);
    sy_status status = sy_failure_raise(failure);
    discard(failure);
    return status;
}

/* It has two parties, the task and the keeper, and the later one acts on it. */
struct sy_promise {
    sy_work work;
    sy_watch letter;
    sy_run *run;
    atomic_int parties;
    bool is_awaited;    /* false if the task ended without waiting for it */
    sy_poll_fn is_done; /* in place of a keeper */
    void *arg;
    sy_failure failure;
};

static void complete(const sy_job *job, sy_seat *seat) {
    sy_promise *promise = SY_OWNER(job->work, sy_promise, work);
    sy_run *run = promise->run;
    uint32_t node = (uint32_t)job->index;
    sy_status status = sy_failure_raise(&promise->failure);
    free(promise);
    sy_run_resume(run, node, sy_node_end(run->dag->calls[node], status), seat);
}

static void arrive(sy_promise *promise) {
    if (atomic_fetch_sub(&promise->parties, 1) != 1)
        return;
    if (!promise->is_awaited) {
        free(promise);
        return;
    }
    /* The run, and with it the runtime, may end before the post has returned. */
    sy_runtime *runtime = sy_runtime_retain(promise->run->runtime);
    (promise->is_done ? sy_sched_watch : sy_sched_post)(runtime->sched, &promise->letter);
    sy_runtime_release(runtime);
}

static sy_status defer(sy_context *context) {
    if (context->is_child || context->promise)
        return sy_fail(SY_INVALID, context->is_child ? "a spawned child cannot be deferred"
                                                     : "the task has a promise already");
    sy_promise *promise = context->promise = calloc(1, sizeof *promise);
    if (!promise)
        return sy_fail_memory();
    promise->work.run = complete;
    promise->letter.job = (sy_job){context->run->group, &promise->work, context->node};
    promise->run = context->run;
    atomic_init(&promise->parties, 2);
    sy_run_spread(context);
    return SY_OK;
}

sy_promise *sy_task_defer(sy_context *context) {
    sy_status status = defer(context);
    return sy_constructed("task_defer", status, context->promise);
}

void sy_promise_keep(sy_promise *promise, const char *failure) {
    if (!promise)
        return;
    if (failure)
        sy_failure_keep(&promise->failure, sy_fail(SY_TASK_FAILED, "%s", failure));
    arrive(promise);
}

static bool poll_promise(sy_watch *watch) {
    sy_promise *promise = SY_OWNER(watch, sy_promise, letter);
    const char *failure = NULL;
    bool is_done = promise->is_done(promise->arg, &failure);
    if (is_done && failure)
        sy_failure_keep(&promise->failure, sy_fail(SY_TASK_FAILED, "%s", failure));
    return is_done;
}

sy_status sy_task_poll(sy_context *context, sy_poll_fn is_done, void *arg) {
    SY_TRY(
        sy_in_call("task_poll", is_done ? defer(context) : sy_fail(SY_INVALID, "is_done is NULL")));
    sy_promise *promise = context->promise;
    promise->is_done = is_done;
    promise->arg = arg;
    promise->letter.ready = poll_promise;
    arrive(promise);
    return SY_PENDING;
}

sy_status sy_task_end_elsewhere(sy_context *context, sy_status status) {
    if (defer(context) != SY_OK)
        return status;
    sy_failure_keep(&context->promise->failure, status);
    arrive(context->promise);
    return sy_task_settle(context, SY_PENDING);
}

sy_status sy_task_settle(sy_context *context, sy_status status) {
    sy_failure failure;
    failure.status = SY_OK;
    if (status == SY_PENDING && !context->promise)
        status = sy_fail(SY_INVALID, "it returned SY_PENDING without a promise from sy_task_defer");
    sy_failure_keep(&failure, status == SY_PENDING ? SY_OK : status);
    sy_failure_keep(&failure, sy_join(context));

    sy_promise *promise = context->promise;
    bool is_pending = status == SY_PENDING && failure.status == SY_OK;
    context->promise = NULL;
    if (promise) {
        promise->is_awaited = is_pending;
        arrive(promise);
    }
    return is_pending ? SY_PENDING : sy_failure_raise(&failure);
}
