/* Eager queues. Host work runs within the submission, and device work is enqueued by it. */
#include "graph/queue.h"

#include "graph/graph.h"

#include <stdlib.h>

/* Wrapped memory that a wait must give back. */
typedef struct sy_loan {
    sy_storage *storage;
    sy_box box;
} loan;

static sy_status create(sy_runtime *runtime, const char *name, sy_queue **made) {
    sy_device *device = NULL;
    SY_TRY(sy_device_open(runtime, name, &device));
    sy_queue *queue = *made = calloc(1, sizeof *queue);
    if (!queue)
        return sy_fail_memory();
    queue->runtime = sy_runtime_retain(runtime);
    queue->device = device;
    queue->repeats_launches = device && device->index != SY_HOST && runtime->has_launch_cache &&
                              !runtime->trace && !runtime->checks_bounds;
    return SY_OK;
}

sy_queue *sy_queue_create(sy_runtime *runtime, const char *device) {
    sy_queue *queue = NULL;
    sy_status status = create(runtime, device, &queue);
    return sy_constructed("queue_create", status, queue);
}

static sy_status borrow(sy_queue *queue, const sy_array *array, const sy_device *device) {
    sy_storage *storage = array->storage;
    if (!sy_storage_is_lent(storage) || (device->index == SY_HOST && storage->home == SY_HOST))
        return SY_OK;
    queue->has_duties = true;
    for (size_t i = queue->loans.count; i-- > 0;) {
        loan *old = &queue->loans.items[i];
        if (old->storage == storage) {
            old->box = sy_box_hull(&old->box, &array->box);
            return SY_OK;
        }
    }
    SY_TRY(SY_LIST_PUSH(&queue->loans, (loan){storage, array->box}));
    sy_storage_retain(storage);
    return SY_OK;
}

static sy_status make_plan(sy_queue *queue, const sy_operation *operation, sy_device *device,
                           sy_plan *plan) {
    SY_TRY(sy_plan_make(plan, operation, device, &queue->keeper));
    if (device->index != SY_HOST && !queue->streams[device->index])
        SY_TRY(sy_stream_acquire(device, &queue->streams[device->index]));
    for (size_t i = 0; i < operation->count; i++)
        SY_TRY(borrow(queue, operation->accesses[i].array, device));
    return SY_OK;
}

/* With this, all that can fail before any step has changed anything is done. */
static sy_status reserve(const sy_plan *plan) {
    sy_device *device = plan->device;
    for (size_t i = 0; i < plan->step_count; i++) {
        sy_status status =
            sy_accesses_reserve(plan->steps[i].accesses, plan->steps[i].count, device);
        if (status == SY_OK)
            continue;
        while (i-- > 0)
            sy_accesses_unreserve(plan->steps[i].accesses, plan->steps[i].count);
        return status;
    }
    return SY_OK;
}

static bool writes_lent_memory(const sy_step *step) {
    for (const sy_access *access = step->accesses; access < step->accesses + step->count; access++)
        if (sy_storage_is_lent(access->array->storage) && sy_access_writes(access))
            return true;
    return false;
}

static sy_status run_step(const sy_step *step, sy_device *device, sy_stream *stream,
                          sy_fence *fence) {
    sy_trace *trace = device->runtime->trace;
    sy_open_span span;
    if (trace)
        sy_span_begin(&span, step->name);
    sy_status status = sy_step_execute(step, device, stream, fence);
    if (trace)
        sy_span_end(trace, &span);
    return status;
}

static void note_start(sy_queue *queue, const sy_plan *plan) {
    queue->last_device = plan->device;
    queue->last_algorithm = plan->algorithm;
    queue->has_duties |= plan->device->index != SY_HOST || queue->keeper.forms.count;
}

static sy_status run_steps(sy_queue *queue, const sy_plan *plan) {
    sy_stream *stream = queue->streams[plan->device->index];
    sy_status status = SY_OK;
    sy_stream_submitting(stream);
    for (const sy_step *step = plan->steps, *end = step + plan->step_count; step < end; step++) {
        sy_fence fence = {0};
        if (status == SY_OK)
            status = run_step(step, plan->device, stream, &fence);
        /* Its download can then start while the later steps run. */
        if (status == SY_OK && step + 1 < end && writes_lent_memory(step))
            status = sy_fence_mark(fence);
        sy_accesses_unreserve(step->accesses, step->count);
    }
    sy_stream_submitting(NULL);
    return status;
}

/* Sets begun if the outputs may have been touched. */
static sy_status run_plan(sy_queue *queue, const sy_operation *operation, const sy_plan *plan,
                          bool *begun) {
    SY_TRY(reserve(plan));
    *begun = true;
    note_start(queue, plan);
    sy_status status = run_steps(queue, plan);
    if (status != SY_OK)
        sy_accesses_spoil(operation->accesses, operation->count);
    return status;
}

static sy_status run_on(sy_queue *queue, const sy_operation *operation, sy_device *device,
                        bool *begun) {
    sy_plan plan;
    sy_status status = make_plan(queue, operation, device, &plan);
    if (status == SY_OK)
        status = run_plan(queue, operation, &plan, begun);
    sy_plan_end(&plan);
    return status;
}

static sy_status run_anywhere(sy_queue *queue, const sy_operation *operation) {
    if (!queue->histories && !(queue->histories = calloc(SY_HISTORIES, sizeof(sy_history))))
        return sy_fail_memory();
    uint64_t key = sy_history_key(operation);
    sy_history *history = &queue->histories[key % SY_HISTORIES];
    if (history->key != key)
        *history = (sy_history){.key = key};

    sy_workload workload = {queue->runtime, &operation, 1, operation->accesses, operation->count};
    for (bool alone = !queue->has_duties, begun = false;;) {
        sy_device *device = sy_place(&workload, history);
        double start = sy_now();
        sy_status status = run_on(queue, operation, device, &begun);
        if (!begun && device->index != SY_HOST) {
            sy_history_rule_out(history, device);
            continue;
        }
        queue->timed_seconds = sy_now() - start;
        queue->timed = alone && device->index != SY_HOST ? history : NULL;
        if (status == SY_OK && device->index == SY_HOST)
            sy_history_record(history, device, queue->timed_seconds);
        return status;
    }
}

/* Without a plan, the device is still to be chosen. */
static sy_status run_claimed(sy_queue *queue, const sy_operation *operation, const sy_plan *plan) {
    sy_claim claims[SY_MAX_ACCESSES];
    sy_request request = {.runtime = queue->runtime,
                          .accesses = operation->accesses,
                          .claims = claims,
                          .count = operation->count};
    SY_TRY(sy_request_take(&request));
    bool begun = false;
    sy_status status = SY_OK;
    if (queue->failure.status != SY_OK)
        sy_accesses_spoil(operation->accesses, operation->count);
    else if (plan)
        status = run_plan(queue, operation, plan, &begun);
    else
        status = run_anywhere(queue, operation);
    sy_request_give(&request);
    return status;
}

static sy_status run_planned(sy_queue *queue, const sy_operation *operation, const sy_plan *plan) {
    sy_stream *stream = queue->streams[plan->device->index];
    sy_status status = SY_OK;
    if (!stream || plan->step_count != 1 || queue->runtime->trace ||
        !sy_step_enqueue_at_once(plan->steps, stream, &status))
        return run_claimed(queue, operation, plan);
    note_start(queue, plan);
    if (status != SY_OK)
        sy_accesses_spoil(operation->accesses, operation->count);
    return status;
}

static sy_status run(sy_queue *queue, const sy_operation *operation) {
    if (!queue->device || queue->failure.status != SY_OK)
        return run_claimed(queue, operation, NULL);
    sy_plan plan;
    sy_status status = make_plan(queue, operation, queue->device, &plan);
    if (status == SY_OK)
        status = run_planned(queue, operation, &plan);
    sy_plan_end(&plan);
    return status;
}

bool sy_queue_run_briefly(sy_queue *queue, const sy_operation *operation) {
    if (!operation->brief || queue->runtime->trace ||
        (queue->device && queue->device->index != SY_HOST))
        return false;
    const sy_access *accesses = operation->accesses;
    sy_accesses_lock(accesses, operation->count);
    bool idle = sy_accesses_are_settled(accesses, operation->count);
    for (size_t i = 0; i < operation->count; i++)
        idle &= !accesses[i].array->storage->claims;
    if (idle) {
        queue->last_device = queue->runtime->devices[SY_HOST];
        queue->last_algorithm = operation->kind->run_briefly(operation, queue->runtime);
    }
    sy_accesses_unlock(accesses, operation->count);
    return idle;
}

sy_status sy_submit(sy_queue *queue, const sy_operation *operation) {
    if (!queue->device && !operation->kind->estimate)
        return sy_refuse(queue, sy_operation_name(operation),
                         sy_fail(SY_INVALID, "the queue must name its device, and not be auto"));
    if (queue->graph)
        return sy_graph_record(queue, operation);
    if (queue->failure.status == SY_OK && sy_queue_run_briefly(queue, operation))
        return SY_OK;
    sy_status status = run(queue, operation);
    if (status != SY_OK)
        return sy_refuse(queue, sy_operation_name(operation), status);
    return sy_failure_raise(&queue->failure);
}

/* Wrapped memory must be among the loans, for the next wait to give it back. */
static bool is_borrowed(const sy_queue *queue, const sy_array *array) {
    for (size_t i = 0; i < queue->loans.count; i++)
        if (queue->loans.items[i].storage == array->storage)
            return sy_box_contains(&queue->loans.items[i].box, &array->box);
    return false;
}

bool sy_queue_repeat(sy_queue *queue, const sy_enqueuing *work, char *const *copies,
                     sy_status *status) {
    const sy_device *device = queue->device;
    sy_stream *stream = queue->streams[device->index];
    if (!stream || queue->failure.status != SY_OK || sy_runtime_is_inherited(queue->runtime))
        return false;
    const sy_access *accesses = work->accesses;
    sy_use *uses[SY_MAX_ACCESSES];
    bool is_same = !atomic_load_explicit(&device->lost, memory_order_relaxed);
    sy_accesses_lock(accesses, work->count);
    for (size_t i = 0; is_same && i < work->count; i++) {
        const sy_storage *storage = accesses[i].array->storage;
        is_same = !storage->claims && storage->copies[device->index].data == copies[i] &&
                  (!sy_storage_is_lent(storage) || is_borrowed(queue, accesses[i].array)) &&
                  (uses[i] = sy_access_standing_use(&accesses[i], stream));
    }
    if (is_same) {
        *status = work->enqueue(work->work, stream);
        sy_fence fence = sy_stream_advance(stream);
        for (size_t i = 0; i < work->count; i++) {
            uses[i]->fence = fence;
            uses[i]->follower = NULL;
        }
        queue->has_duties = true;
    }
    sy_accesses_unlock(accesses, work->count);
    if (is_same && *status != SY_OK) {
        sy_accesses_spoil(accesses, work->count);
        sy_refuse(queue, work->name, *status);
    }
    return is_same;
}

sy_status sy_refuse(sy_queue *queue, const char *call, sy_status status) {
    sy_in_call(call, status);
    if (!queue)
        return status;
    if (queue->graph)
        return sy_graph_poison(queue->graph, status);
    queue->has_duties = true;
    return sy_failure_keep(&queue->failure, status);
}

static sy_status finish(sy_queue *queue) {
    double start = queue->timed ? sy_now() : 0;
    for (size_t i = 0; i < queue->loans.count; i++) {
        const loan *lent = &queue->loans.items[i];
        sy_failure_keep(&queue->failure,
                        sy_in_call("queue_wait", sy_storage_give_back(lent->storage, &lent->box)));
        sy_storage_release(lent->storage);
    }
    queue->loans.count = 0;
    for (int i = 1; i < SY_MAX_DEVICES; i++) {
        sy_stream *stream = queue->streams[i];
        if (!stream || sy_failure_keep(
                           &queue->failure,
                           sy_in_call("queue_wait", sy_fence_wait(sy_stream_end(stream)))) == SY_OK)
            continue;
        sy_stream_release(stream); /* so that the fault is reported once */
        queue->streams[i] = NULL;
    }
    if (queue->timed && queue->failure.status == SY_OK)
        sy_history_record(queue->timed, queue->last_device,
                          queue->timed_seconds + sy_now() - start);
    sy_keeper_sweep(&queue->keeper);

    sy_status status = sy_failure_raise(&queue->failure);
    queue->failure.status = SY_OK;
    queue->timed = NULL;
    queue->has_duties = false;
    return status;
}

sy_status sy_queue_wait(sy_queue *queue) {
    sy_runtime *runtime = NULL;
    SY_TRY(sy_in_call("queue_wait", sy_queue_enter(queue, &runtime)));
    if (queue->graph)
        return sy_fail(SY_INVALID, "queue_wait: the queue records into a graph; run the graph");
    return queue->has_duties ? finish(queue) : SY_OK;
}

void sy_queue_destroy(sy_queue *queue) {
    if (!queue || queue->graph || sy_runtime_is_inherited(queue->runtime))
        return;
    finish(queue);
    for (int i = 0; i < SY_MAX_DEVICES; i++)
        sy_stream_release(queue->streams[i]);
    sy_keeper_free(&queue->keeper);
    sy_runtime_release(queue->runtime);
    free(queue->loans.items);
    free(queue->histories);
    free(queue->repeats);
    free(queue);
}

const char *sy_queue_device(const sy_queue *queue) {
    return queue && queue->last_device ? queue->last_device->name : "";
}

const char *sy_queue_algorithm(const sy_queue *queue) {
    return queue && queue->last_algorithm ? queue->last_algorithm : "";
}
