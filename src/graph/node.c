/* Running each kind of node. One that must wait for a device leaves a watch, and frees its
 * thread. */
#include "graph/node.h"

#include "array/fetch.h"
#include "device/transfer.h"
#include "graph/plan.h"

#include <stdlib.h>

typedef struct fence_watch {
    sy_watch watch;
    sy_work work;
    sy_run *run;
    sy_fence fence;
    bool runs_again;
    sy_failure failure;
} fence_watch;

static bool is_reached(sy_watch *watch) {
    fence_watch *waiting = SY_OWNER(watch, fence_watch, watch);
    bool reached = false;
    return sy_failure_keep(&waiting->failure, sy_fence_poll(waiting->fence, &reached)) != SY_OK ||
           reached;
}

static void resume(const sy_job *job, sy_seat *seat) {
    fence_watch *waiting = SY_OWNER(job->work, fence_watch, work);
    sy_run *run = waiting->run;
    uint32_t node = (uint32_t)job->index;
    sy_status status = sy_failure_raise(&waiting->failure);
    bool runs_again = waiting->runs_again && status == SY_OK;
    free(waiting);
    sy_run_resume(run, node, runs_again ? SY_PENDING : sy_node_end(run->dag->calls[node], status),
                  seat);
}

sy_status sy_node_await(sy_context *context, sy_fence fence, bool runs_again) {
    SY_TRY(sy_fence_mark(fence));
    fence_watch *waiting = malloc(sizeof *waiting);
    if (!waiting)
        return sy_fail_memory();
    sy_run *run = context->run;
    *waiting =
        (fence_watch){.watch = {is_reached, {run->group, &waiting->work, context->node}, NULL},
                      .work = {resume},
                      .run = run,
                      .fence = fence,
                      .runs_again = runs_again};
    sy_run_spread(context);
    sy_sched_watch(run->runtime->sched, &waiting->watch);
    return SY_PENDING;
}

/* Returns SY_PENDING if device work that is in flight stands in the way of host work. */
static sy_status await_obstacle(sy_context *context, const sy_node *node) {
    if (sy_accesses_are_settled(node->accesses, node->count))
        return SY_OK;
    sy_accesses_lock(node->accesses, node->count);
    sy_fence fence = sy_accesses_obstacle(node->accesses, node->count);
    sy_accesses_unlock(node->accesses, node->count);
    return fence.stream ? sy_node_await(context, fence, true) : SY_OK;
}

static sy_status pass_gate(sy_context *context, sy_gate *gate) {
    sy_run *run = context->run;
    SY_TRY(sy_permit_take(&gate->permit, context));
    if (!gate->on_waiter || sy_seat_is_waiter(context->seat, run->group))
        return SY_OK;
    sy_run_spread(context);
    gate->permit.letter.job = (sy_job){run->group, &run->node_work, {context->node}};
    sy_sched_mail(run->runtime->sched, &gate->permit.letter);
    return SY_PENDING;
}

static sy_status call_task(sy_context *context, const sy_task_node *task) {
    context->task = &task->node;
    sy_status status = sy_task_returned(context, task->call.run(context, task->call.arg));
    context->task = NULL;
    return status;
}

static sy_status run_task(sy_context *context, const sy_task_node *task) {
    const sy_node *node = &task->node;
    SY_TRY(await_obstacle(context, node));
    if (task->gate)
        SY_TRY(pass_gate(context, task->gate));
    SY_TRY(sy_host_begin(node->accesses, node->count));
    /* A waiter with a time limit must not go on to this task's successors. */
    bool passes_on = task->gate && task->gate->on_waiter && context->run->group->is_detached;
    sy_status status = call_task(context, task);
    return passes_on && status != SY_PENDING ? sy_task_end_elsewhere(context, status) : status;
}

/* Tasks on parts of one array can be very many. While that is settled, they need not look at the
 * parts. */
static bool needs_nothing(const sy_task_node *task) {
    return task->storage && !task->node.recorded && !task->gate &&
           sy_storage_is_settled(task->storage);
}

static sy_status run_step(sy_context *context, const sy_step_node *item) {
    if (!item->step.run)
        return SY_OK;
    if (!item->stream)
        SY_TRY(await_obstacle(context, &item->node));
    sy_fence fence;
    SY_TRY(sy_step_execute(&item->step, item->device, item->stream, &fence));
    /* Only steps of the same operation use a form, and its storage orders them. */
    return item->step.derives || sy_fence_is_past(fence) ? SY_OK
                                                         : sy_node_await(context, fence, false);
}

static sy_status run_move(sy_context *context, const sy_node *move) {
    const sy_access *access = move->accesses;
    sy_storage *storage = access->array->storage;
    if (access->space == SY_HOST)
        SY_TRY(await_obstacle(context, move));
    else if (sy_box_bytes(&access->array->box) <= SY_SMALL_TRANSFER_BYTES)
        return SY_OK; /* the step that needs it fetches it, on its own stream */
    sy_lock_take(&storage->lock);
    sy_status status = sy_storage_allocate(storage, access->space);
    if (status == SY_OK)
        status = sy_storage_fetch(storage, &access->array->box, access->space, false, NULL);
    sy_lock_give(&storage->lock);
    return status;
}

sy_status sy_segment_enqueue(const void *work, sy_stream *stream) {
    const sy_segment_node *segment = work;
    sy_device *device = stream->device;
    if (segment->graph)
        return device->backend->graph_launch(device, stream->native, segment->graph);
    for (size_t i = 0; i < segment->step_count; i++) {
        const sy_step *step = segment->steps[i];
        SY_TRY(sy_in_call(step->name, step->run(step, device, stream->native)));
    }
    return SY_OK;
}

static sy_status run_segment(sy_context *context, const sy_segment_node *segment) {
    sy_fence fence = {0};
    SY_TRY(sy_enqueue(&(sy_enqueuing){segment->name, segment->node.accesses, segment->node.count,
                                      sy_segment_enqueue, segment},
                      segment->stream, &fence));
    return sy_node_await(context, fence, false);
}

sy_status sy_node_run(sy_context *context, void *arg) {
    const sy_node *node = arg;
    sy_status status = SY_OK;
    if (node->kind == SY_NODE_TASK && needs_nothing(arg)) {
        status = call_task(context, arg);
        if (status == SY_OK)
            return SY_OK;
    } else if (node->kind == SY_NODE_TASK)
        status = run_task(context, arg);
    else if (node->kind == SY_NODE_CONTROL)
        status = sy_control_run(context, arg);
    else if (node->kind == SY_NODE_STEP)
        status = run_step(context, arg);
    else if (node->kind == SY_NODE_MOVE)
        status = run_move(context, node);
    else
        status = run_segment(context, arg);
    return status == SY_PENDING ? status : sy_node_end((sy_call){sy_node_run, arg}, status);
}

sy_status sy_node_end(sy_call call, sy_status status) {
    sy_node *node = sy_node_of(call);
    if (!node)
        return status;
    if (status == SY_OK && node->kind == SY_NODE_TASK)
        status = sy_host_end(node->accesses, node->count);
    if (status != SY_OK)
        sy_accesses_spoil(node->accesses, node->count);
    if (node->kind == SY_NODE_TASK && ((sy_task_node *)node)->gate)
        sy_permit_give(&((sy_task_node *)node)->gate->permit);
    if (node->kind == SY_NODE_CONTROL)
        sy_control_end((sy_control_node *)node);
    return status;
}
