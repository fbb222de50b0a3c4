/* sy_launch: its range, and the operation that queues and graphs see. */
#include "ops/kernel/device.h"

#include "graph/queue.h"

#include <math.h>
#include <xxhash.h>

/* For estimates: a thread's operations a second; loading a compiler; and compiling a kernel. */
static const double THREAD_RATE = 50e9, LOADING_SECONDS = 0.05, COMPILING_SECONDS = 0.08;
static const double LAUNCH_SECONDS = 2e-6;

sy_range sy_range_inside(const sy_array *array, int64_t margin) {
    sy_range range = {.rank = array ? array->view.rank : 0};
    margin = sy_clamp(margin, -SY_MAX_BYTES, SY_MAX_BYTES);
    for (int axis = 0; axis < range.rank; axis++)
        range.axis[axis] = SY_SPAN(array->view.start[axis] + margin,
                                   array->view.start[axis] + array->view.shape[axis] - margin);
    return range;
}

sy_range sy_range_of(const sy_array *array) {
    return sy_range_inside(array, 0);
}

static sy_status run_on_host(const sy_step *step, sy_device *device, void *stream) {
    (void)stream;
    const sy_kernel_step *given = (const sy_kernel_step *)step->arguments;
    return sy_kernel_run_on_host(device->runtime, given->bound, &given->layout, step->accesses);
}

static sy_status plan(const sy_operation *operation, sy_plan *made) {
    const sy_bound *bound = operation->arguments;
    sy_layout layout = bound->layout;
    made->algorithm = "kernel";
    if (made->keeper->graph) /* which may have been rebound */
        SY_TRY(sy_layout_find(bound->kernel, operation->accesses, &layout));
    if (bound->count == 0 && bound->kernel->state->reduction_count == 0)
        return SY_OK;
    if (made->device->index != SY_HOST)
        return sy_kernel_plan_on_device(operation, &layout, made);
    sy_kernel_plan_step(operation, made, run_on_host, &(sy_kernel_step){bound, layout});
    return SY_OK;
}

static sy_estimate estimate(const sy_operation *operation, const sy_device *device) {
    const sy_bound *bound = operation->arguments;
    double bytes = 0, work = sy_kernel_host_seconds(bound);
    for (size_t i = 0; i < operation->count; i++) {
        const sy_view *view = &operation->accesses[i].array->view;
        bytes +=
            (double)sy_min(sy_view_count(view), bound->count) * (double)sy_type_size(view->type);
    }
    double moving = bytes / device->speeds.memory_rate;
    if (device->index == SY_HOST)
        return (sy_estimate){fmax(moving, work / device->units)};
    const sy_compiler *compiler = device->backend->compiler;
    return (sy_estimate){
        LAUNCH_SECONDS + fmax(moving, work * THREAD_RATE / device->speeds.f32_rate),
        compiler->is_warm && !compiler->is_warm() ? LOADING_SECONDS : 0,
        sy_modules_serve(&bound->kernel->state->modules, device) ? 0 : COMPILING_SECONDS};
}

static sy_status warm(sy_device *device) {
    const sy_compiler *compiler = device->backend->compiler;
    return compiler->warm ? compiler->warm(device) : SY_OK;
}

static const char *run_briefly(const sy_operation *operation, const sy_runtime *runtime) {
    const sy_bound *bound = operation->arguments;
    sy_kernel_run_on_host(runtime, bound, &bound->layout, operation->accesses);
    return "kernel";
}

static uint64_t key(const sy_operation *operation) {
    const sy_bound *bound = operation->arguments;
    return XXH3_64bits_withSeed(&bound->count, sizeof bound->count,
                                (uintptr_t)bound->kernel->state);
}

static const sy_operation_kind kind = {"launch", plan, estimate, warm, run_briefly, key};

static sy_status take_range(const sy_kernel *kernel, const sy_range *range, sy_bound *bound) {
    if (!kernel->body)
        return sy_fail(SY_INVALID, "it is a raw kernel, which sy_launch_grid takes");
    if (!range || range->rank != kernel->rank)
        return sy_fail(SY_INVALID, "the range must have rank %d, but has rank %d", kernel->rank,
                       range ? range->rank : 0);
    if (range->group < 0)
        return sy_fail(SY_INVALID, "the range's group is %d", range->group);
    bound->range.rank = range->rank;
    bound->range.group = range->group;
    bound->count = 1;
    bound->kept = NULL;
    bool overflows = false, is_empty = false;
    for (int axis = 0; axis < range->rank; axis++) {
        sy_span span = bound->range.axis[axis] = range->axis[axis];
        if (span.step != 0 && span.step != 1)
            return sy_fail(SY_INVALID, "the range has the step %" PRId64 " on axis %d, not 1",
                           span.step, axis);
        if (sy_min(span.begin, span.end) < -4 * SY_MAX_BYTES ||
            sy_max(span.begin, span.end) > 4 * SY_MAX_BYTES)
            return sy_fail(SY_INVALID, "the range's bounds on axis %d are not numbers within 2^58",
                           axis);
        is_empty |= span.end <= span.begin;
        overflows |=
            __builtin_mul_overflow(bound->count, sy_range_extent(range, axis), &bound->count);
    }
    if (!is_empty && (overflows || bound->count > 8 * SY_MAX_BYTES))
        return sy_fail(SY_INVALID, "the range has more than 2^59 indices");
    return SY_OK;
}

static sy_status check(const sy_queue *queue, sy_kernel *kernel, const sy_range *range,
                       sy_arguments arguments, sy_bound *bound, sy_operation *operation) {
    sy_runtime *runtime = NULL;
    SY_TRY(sy_queue_enter(queue, &runtime));
    SY_TRY(sy_kernel_bind(runtime, kernel, arguments, bound, operation));
    SY_TRY(take_range(kernel, range, bound));
    /* A recorded launch may turn out dearer than it is thought to be now. */
    operation->brief = !runtime->checks_bounds && !queue->graph &&
                       sy_kernel_host_seconds(bound) < sy_sharing_seconds(runtime->threads);
    return sy_layout_find(kernel, operation->accesses, &bound->layout);
}

static __attribute__((noinline)) sy_status submit(sy_queue *queue, sy_kernel *kernel,
                                                  const sy_range *range, sy_arguments arguments,
                                                  sy_repeat *place) {
    sy_bound bound;
    sy_access accesses[SY_MAX_PARAMETERS];
    sy_operation operation = {.kind = &kind, .accesses = accesses};
    sy_status status = check(queue, kernel, range, arguments, &bound, &operation);
    if (status != SY_OK)
        return sy_refuse(queue, kernel ? kernel->name : "launch", status);
    return place ? sy_repeat_submit(place, queue, &operation, &bound)
                 : sy_submit(queue, &operation);
}

sy_status sy_launch(sy_queue *queue, sy_kernel *kernel, const sy_range *range,
                    sy_arguments arguments) {
    sy_repeat *place = sy_repeat_place(queue, kernel, arguments);
    sy_status status = SY_OK;
    if (place && sy_repeat_launch(place, queue, kernel, range, arguments, &status))
        return status;
    return submit(queue, kernel, range, arguments, place);
}
