/* sy_sort: its checks, its plan of one step, and its table of implementations. */
#include "ops/sort/sort.h"

#include "ops/sort/cpu/cpu.h"

#include <math.h>
#include <string.h>
#include <strings.h>

static const sy_sort_implementation *implementation_for(const sy_device *device) {
    return device->backend->id == SY_BACKEND_CPU ? &sy_sort_cpu : &sy_sort_gpu;
}

static sy_status run_step(const sy_step *step, sy_device *device, void *stream) {
    const sy_sort_arguments *given = (const sy_sort_arguments *)step->arguments;
    sy_sort_job job = sy_sort_job_of(given, step->accesses);
    sy_sort_job_locate(&job, step->accesses, device->index);
    if (step->count > 2U + given->has_indices + given->has_phases) {
        job.scratch = sy_step_data(step, step->count - 1);
        job.scratch_bytes = step->accesses[step->count - 1].array->storage->frame.bytes;
    }
    return implementation_for(device)->run(device, stream, &job);
}

static sy_status clear_phases(const sy_step *step, sy_device *device, void *stream) {
    sy_view phases = sy_step_view(step, 0);
    sy_walk zero = sy_view_walk(&phases, NULL);
    return device->backend->walk(device, stream, &zero);
}

static sy_status plan(const sy_operation *operation, sy_plan *made) {
    const sy_sort_arguments *given = operation->arguments;
    const sy_access *accesses = operation->accesses;
    if (sy_array_is_empty(accesses[0].array)) {
        made->algorithm = given->is_odd_even ? "odd-even" : "network";
        if (given->has_phases)
            sy_step_access(sy_plan_step(made, "sort", clear_phases, NULL, 0), made,
                           accesses[operation->count - 1].array, SY_OVERWRITES);
        return SY_OK;
    }
    sy_sort_job job = sy_sort_job_of(given, accesses);
    sy_sort_needs needs = {0};
    SY_TRY(implementation_for(made->device)->prepare(made->device, &job, &needs));
    made->algorithm = needs.algorithm;
    sy_step *step = sy_plan_step(made, "sort", run_step, given, sizeof *given);
    step->is_solo = needs.is_solo;
    for (size_t i = 0; i < operation->count; i++)
        sy_step_access(step, made, accesses[i].array, accesses[i].mode);
    return sy_step_scratch(step, made, needs.scratch_bytes);
}

static const char *run_briefly(const sy_operation *operation, const sy_runtime *runtime) {
    sy_sort_job job = sy_sort_job_of(operation->arguments, operation->accesses);
    sy_sort_job_locate(&job, operation->accesses, SY_HOST);
    return sy_sort_briefly(runtime, &job);
}

static sy_estimate estimate(const sy_operation *operation, const sy_device *device) {
    const sy_sort_arguments *given = operation->arguments;
    const sy_view *view = &operation->accesses[0].array->view;
    double length = (double)sy_max(view->shape[given->axis], 1);
    double levels = given->is_odd_even ? length / 4 : log2(length);
    double words = (double)sy_view_count(view) * (sy_type_size(view->type) == 8 ? 2 : 1) *
                   (given->has_indices ? 3 : 1);
    double bytes = words * fmax(8, levels * implementation_for(device)->bytes_a_level);
    return (sy_estimate){.seconds = bytes / device->speeds.memory_rate,
                         .first_seconds = device->backend->id == SY_BACKEND_OPENCL};
}

static uint64_t key(const sy_operation *operation) {
    const sy_sort_arguments *given = operation->arguments;
    return (uint64_t)given->axis << 1 | given->is_odd_even;
}

static const sy_operation_kind kind = {"sort", plan, estimate, NULL, run_briefly, key};

/* Checks an output, and that it shares nothing with the arrays before it. */
static sy_status add_output(sy_operation *operation, const sy_array *array, const char *name,
                            const sy_view *like, sy_type type) {
    static const char *const names[] = {"from", "to", "indices"};
    SY_TRY(sy_array_check(array, name, operation->accesses[0].array->storage->runtime));
    SY_TRY(sy_array_check_output(array, name));
    const sy_view *view = &array->view;
    if (view->type != type)
        return sy_fail(SY_INVALID, "%s is %s, but must be %s", name, sy_type_name(view->type),
                       sy_type_name(type));
    SY_TRY(sy_view_check_shape(view, name, like));
    for (size_t i = 0; i < operation->count && i < SY_LENGTH(names); i++) {
        const sy_array *other = operation->accesses[i].array;
        bool may_coincide = operation->count == 1;
        if (!(may_coincide && sy_arrays_coincide(array, other)) && sy_arrays_overlap(array, other))
            return sy_fail(SY_INVALID, "%s overlaps %s%s", name, names[i],
                           may_coincide ? ", but is not the same view" : "");
    }
    operation->accesses[operation->count++] = (sy_access){array, SY_OVERWRITES, 0};
    return SY_OK;
}

static sy_status read_options(const sy_view *keys, int axis, const sy_sort_options *options,
                              sy_sort_arguments *made) {
    if (axis < -keys->rank || axis >= keys->rank)
        return sy_fail(SY_INVALID, "axis is %d, but from has %d %s", axis, keys->rank,
                       keys->rank == 1 ? "axis" : "axes");
    made->axis = axis < 0 ? axis + keys->rank : axis;
    made->descending = options->descending;
    made->has_indices = options->indices;
    made->has_phases = options->phases;
    made->keep_going = options->keep_going;
    made->arg = options->arg;
    const char *algorithm = options->algorithm;
    made->is_odd_even = algorithm && strcasecmp(algorithm, "odd-even") == 0;
    if (algorithm && !made->is_odd_even && strcasecmp(algorithm, "auto") != 0)
        return sy_fail(SY_INVALID, "algorithm is \"%s\", not auto or odd-even", algorithm);
    if (made->is_odd_even && keys->shape[made->axis] > 1 << 30)
        return sy_fail(SY_INVALID,
                       "odd-even takes rows of up to 2^30 keys, not %" PRId64
                       "; use the algorithm auto",
                       keys->shape[made->axis]);
    return SY_OK;
}

static sy_status check(const sy_queue *queue, const sy_array *to, int axis,
                       const sy_sort_options *options, sy_sort_arguments *arguments,
                       sy_operation *operation) {
    const sy_array *from = operation->accesses[0].array;
    sy_runtime *runtime = NULL;
    SY_TRY(sy_queue_enter(queue, &runtime));
    SY_TRY(sy_array_check(from, "from", runtime));
    SY_TRY(read_options(&from->view, axis, options, arguments));
    SY_TRY(add_output(operation, to, "to", &from->view, from->view.type));
    if (options->indices)
        SY_TRY(add_output(operation, options->indices, "indices", &from->view, SY_I64));
    if (options->phases)
        SY_TRY(add_output(operation, options->phases, "phases", &(sy_view){0}, SY_I64));
    int64_t count = sy_view_count(&from->view);
    operation->brief = count > 0 && count <= (arguments->is_odd_even ? 256 : SY_BRIEF_KEYS);
    return SY_OK;
}

sy_status sy_sort(sy_queue *queue, const sy_array *from, sy_array *to, int axis,
                  const sy_sort_options *options) {
    static const sy_sort_options defaults;
    sy_sort_arguments arguments;
    memset(&arguments, 0, sizeof arguments);
    sy_access accesses[4] = {{from, SY_READS, 0}};
    sy_operation operation = {&kind, &arguments, sizeof arguments, false, 1, accesses};
    sy_status status =
        check(queue, to, axis, options ? options : &defaults, &arguments, &operation);
    return status == SY_OK ? sy_submit(queue, &operation) : sy_refuse(queue, "sort", status);
}
