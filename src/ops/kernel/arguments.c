/* A launch's arguments: their checks, their layout, and the step that carries them. */
#include "ops/kernel/kernel.h"

#include <string.h>

static sy_status bind_value(const sy_parameter *parameter, const sy_argument *given, char *value) {
    if (!given->value || given->bytes != parameter->bytes)
        return sy_fail(SY_INVALID, "%s must be a value of %zu bytes, but has %zu", parameter->name,
                       parameter->bytes, given->value ? given->bytes : 0);
    memset(value + (given->bytes - 1) / 8 * 8, 0, 8);
    memcpy(value, given->value, given->bytes);
    return SY_OK;
}

static sy_status bind_array(const sy_runtime *runtime, const sy_parameter *parameter,
                            const sy_argument *given, sy_access *access) {
    static const sy_mode modes[] = {[SY_ROLE_IN] = SY_READS,       [SY_ROLE_OUT] = SY_WRITES_SOME,
                                    [SY_ROLE_INOUT] = SY_UPDATES,  [SY_ROLE_SUM] = SY_OVERWRITES,
                                    [SY_ROLE_MIN] = SY_OVERWRITES, [SY_ROLE_MAX] = SY_OVERWRITES};
    if (given->value)
        return sy_fail(SY_INVALID, "%s must be an array, but is a value", parameter->name);
    SY_TRY(sy_array_check(given->array, parameter->name, runtime));
    const sy_view *view = &given->array->view;
    if (view->type != parameter->type)
        return sy_fail(SY_INVALID, "%s must be %s, but is %s", parameter->name,
                       sy_type_name(parameter->type), sy_type_name(view->type));
    if (view->rank != parameter->rank)
        return sy_fail(SY_INVALID, "%s must have rank %d, but has rank %d", parameter->name,
                       parameter->rank, view->rank);
    *access = (sy_access){given->array, modes[parameter->role], SY_HOST};
    return sy_access_writes(access) ? sy_array_check_output(given->array, parameter->name) : SY_OK;
}

sy_status sy_kernel_bind(const sy_runtime *runtime, sy_kernel *kernel, sy_arguments arguments,
                         sy_bound *bound, sy_operation *operation) {
    if (!kernel)
        return sy_fail_null("the kernel");
    if (!sy_state_of(kernel))
        SY_TRY(sy_kernel_begin(kernel));
    const sy_kernel_state *state = sy_state_of(kernel);
    if (arguments.count != kernel->parameters.count || (arguments.count && !arguments.argument))
        return sy_fail(SY_INVALID, "it takes %d arguments, but is given %d",
                       kernel->parameters.count, arguments.argument ? arguments.count : 0);
    for (int k = 0; k < arguments.count; k++) {
        const sy_parameter *parameter = &kernel->parameters.parameter[k];
        const sy_argument *given = &arguments.argument[k];
        SY_TRY(parameter->role == SY_ROLE_VALUE
                   ? bind_value(parameter, given, bound->values + state->places[k])
                   : bind_array(runtime, parameter, given, &operation->accesses[state->places[k]]));
    }
    bound->kernel = kernel;
    operation->arguments = bound;
    operation->argument_bytes = offsetof(sy_bound, values) + state->value_bytes;
    operation->count = (size_t)state->array_count;
    operation->name = kernel->name;
    return SY_OK;
}

static const char *name_at(const sy_kernel *kernel, int place) {
    int k = 0;
    while (kernel->parameters.parameter[k].role == SY_ROLE_VALUE ||
           kernel->state->places[k] != place)
        k++;
    return kernel->parameters.parameter[k].name;
}

static sy_status find_overlaps(const sy_kernel *kernel, const sy_access *accesses, bool *is_apart) {
    const sy_kernel_state *state = kernel->state;
    *is_apart = true;
    for (int later = 1; later < state->array_count; later++)
        for (int earlier = 0; earlier < later && sy_access_writes(&accesses[later]); earlier++) {
            const sy_array *a = accesses[earlier].array, *b = accesses[later].array;
            if (!sy_arrays_overlap(a, b))
                continue;
            if (earlier >= state->array_count - state->reduction_count)
                return sy_fail(SY_INVALID, "%s and %s are one array", name_at(kernel, earlier),
                               name_at(kernel, later));
            if (!sy_arrays_coincide(a, b))
                return sy_fail(SY_INVALID, "%s overlaps %s, but is not the same view",
                               name_at(kernel, later), name_at(kernel, earlier));
            *is_apart = false;
        }
    return SY_OK;
}

/* The stride of an axis with one index is free, so it can count as 1. */
static int dense_axis_of(const sy_view *view) {
    for (int axis = view->rank - 1; axis >= 0; axis--)
        if (view->strides[axis] == 1 && view->shape[axis] > 1)
            return axis;
    return view->rank > 0 && view->shape[view->rank - 1] <= 1 ? view->rank - 1 : -1;
}

/* An axis that moves nowhere goes first. */
static uint64_t pace_of(const sy_view *view, int axis) {
    return (uint64_t)sy_abs(view->strides[axis]) - 1;
}

/* The order is that of an array of the range's rank, an output if there is one. */
static void find_order(const sy_kernel *kernel, const sy_access *accesses, int8_t *order) {
    const sy_view *lead = NULL;
    for (int place = 0; place < kernel->state->array_count && kernel->rank > 1; place++)
        if (accesses[place].array->view.rank == kernel->rank &&
            (!lead || sy_access_writes(&accesses[place])))
            lead = &accesses[place].array->view;
    for (int axis = 0; axis < SY_MAX_RANK; axis++) {
        int at = axis;
        for (; lead && axis < kernel->rank && at > 0 &&
               pace_of(lead, order[at - 1]) < pace_of(lead, axis);
             at--)
            order[at] = order[at - 1];
        order[at] = (int8_t)axis;
    }
}

sy_status sy_layout_find(const sy_kernel *kernel, const sy_access *accesses, sy_layout *layout) {
    find_order(kernel, accesses, layout->order);
    layout->dense_axes = 0;
    for (int k = 0; k < kernel->parameters.count; k++)
        if (kernel->parameters.parameter[k].rank > 0)
            layout->dense_axes |=
                (uint64_t)(1 + dense_axis_of(&accesses[kernel->state->places[k]].array->view))
                << 4 * k;
    return find_overlaps(kernel, accesses, &layout->is_apart);
}

sy_status sy_kernel_check_types(const sy_kernel *kernel, const sy_device *device) {
    for (int k = 0; k < kernel->parameters.count && device->lacks_f64; k++)
        SY_TRY(sy_device_check_type(device, kernel->parameters.parameter[k].type,
                                    kernel->parameters.parameter[k].name));
    return SY_OK;
}

sy_step *sy_kernel_plan_step(const sy_operation *operation, sy_plan *plan,
                             sy_status (*run)(const sy_step *, sy_device *, void *),
                             const sy_kernel_step *arguments) {
    sy_step *step = sy_plan_step(plan, operation->name, run, arguments, sizeof *arguments);
    for (size_t i = 0; i < operation->count; i++)
        sy_step_access(step, plan, operation->accesses[i].array, operation->accesses[i].mode);
    return step;
}

sy_status sy_stray_report(const sy_kernel *kernel, const sy_access *accesses,
                          const sy_stray *stray) {
    if (!stray->found)
        return SY_OK;
    const sy_view *view = &accesses[kernel->state->places[stray->parameter]].array->view;
    char index[SY_MAX_RANK * 24] = "", bounds[SY_MAX_RANK * 48] = "";
    for (int axis = 0; axis < view->rank; axis++) {
        const char *comma = axis ? ", " : "";
        size_t used = strlen(index), bounds_used = strlen(bounds);
        snprintf(index + used, sizeof index - used, "%s%" PRId64, comma, stray->index[axis]);
        snprintf(bounds + bounds_used, sizeof bounds - bounds_used, "%s%" PRId64 " to %" PRId64,
                 comma, view->start[axis], view->start[axis] + view->shape[axis] - 1);
    }
    return sy_fail(SY_TASK_FAILED, "%s:%d: %s[%s] is out of bounds; its indices are [%s]",
                   kernel->file, kernel->line, kernel->parameters.parameter[stray->parameter].name,
                   index, bounds);
}
