/* Copying and filling. Both are one walk, which every backend has. */
#include "array/scalar.h"
#include "graph/operation.h"

#include <string.h>
#include <systole/copy.h>

enum {
    BRIEF_BYTES = 32 * 1024
};

static const sy_array *output_of(const sy_operation *operation) {
    return operation->accesses[operation->count - 1].array;
}

static int64_t bytes_of(const sy_array *array) {
    return sy_view_count(&array->view) * (int64_t)sy_type_size(array->view.type);
}

static sy_estimate estimate(const sy_operation *operation, const sy_device *device) {
    double bytes = (double)bytes_of(output_of(operation)) * (double)operation->count;
    return (sy_estimate){.seconds = bytes / device->speeds.memory_rate};
}

static sy_walk fill_walk(const sy_array *array, int space, const void *value) {
    sy_view view = sy_array_view(array, space);
    sy_walk walk = sy_view_walk(&view, NULL);
    walk.value = ((const sy_number *)value)->u64;
    return walk;
}

static sy_status run_fill(const sy_step *step, sy_device *device, void *stream) {
    sy_walk walk = fill_walk(step->accesses[0].array, device->index, step->arguments);
    return device->backend->walk(device, stream, &walk);
}

static sy_status plan_fill(const sy_operation *operation, sy_plan *plan) {
    plan->algorithm = "direct";
    if (!sy_array_is_empty(output_of(operation)))
        sy_step_access(
            sy_plan_step(plan, "fill", run_fill, operation->arguments, sizeof(sy_number)), plan,
            output_of(operation), SY_OVERWRITES);
    return SY_OK;
}

static const char *fill_briefly(const sy_operation *operation, const sy_runtime *runtime) {
    (void)runtime;
    sy_walk walk = fill_walk(output_of(operation), SY_HOST, operation->arguments);
    sy_walk_run(&walk);
    return "direct";
}

static sy_status plan_copy(const sy_operation *operation, sy_plan *plan) {
    plan->algorithm = "direct";
    if (!sy_array_is_empty(output_of(operation)))
        sy_plan_copy(plan, "copy", operation->accesses[0].array, output_of(operation));
    return SY_OK;
}

static const char *copy_briefly(const sy_operation *operation, const sy_runtime *runtime) {
    (void)runtime;
    sy_view from = sy_array_view(operation->accesses[0].array, SY_HOST);
    sy_view to = sy_array_view(output_of(operation), SY_HOST);
    sy_walk walk = sy_view_walk(&to, &from);
    sy_walk_run(&walk);
    return "direct";
}

static const sy_operation_kind fill_kind = {"fill", plan_fill, estimate, NULL, fill_briefly};
static const sy_operation_kind copy_kind = {"copy", plan_copy, estimate, NULL, copy_briefly};

static bool is_brief(const sy_array *output) {
    return !sy_array_is_empty(output) && bytes_of(output) <= BRIEF_BYTES;
}

static sy_status check_fill(const sy_queue *queue, const sy_array *array, sy_scalar value,
                            sy_number *number) {
    sy_runtime *runtime = NULL;
    SY_TRY(sy_queue_enter(queue, &runtime));
    SY_TRY(sy_array_check(array, "array", runtime));
    SY_TRY(sy_array_check_output(array, "array"));
    return sy_scalar_convert(value, "value", array->view.type, number);
}

sy_status sy_fill(sy_queue *queue, sy_array *array, sy_scalar value) {
    sy_number number;
    sy_status status = check_fill(queue, array, value, &number);
    if (status != SY_OK)
        return sy_refuse(queue, "fill", status);
    sy_access access = {array, SY_OVERWRITES, 0};
    return sy_submit(
        queue, &(sy_operation){&fill_kind, &number, sizeof number, is_brief(array), 1, &access});
}

static sy_status check_copy(const sy_queue *queue, const sy_array *from, const sy_array *to) {
    sy_runtime *runtime = NULL;
    SY_TRY(sy_queue_enter(queue, &runtime));
    SY_TRY(sy_array_check(from, "from", runtime));
    SY_TRY(sy_array_check(to, "to", runtime));
    SY_TRY(sy_array_check_output(to, "to"));
    const sy_view *source = &from->view, *target = &to->view;
    if (source->type != target->type)
        return sy_fail(SY_INVALID, "from is %s but to is %s", sy_type_name(source->type),
                       sy_type_name(target->type));
    if (source->rank > 0 && (source->rank != target->rank ||
                             memcmp(source->shape, target->shape, sizeof source->shape) != 0))
        return sy_fail(SY_INVALID, "from is %s but to is %s", sy_view_shape_text(source).text,
                       sy_view_shape_text(target).text);
    if (sy_arrays_overlap(from, to))
        return sy_fail(SY_INVALID, "to overlaps from");
    return SY_OK;
}

sy_status sy_copy(sy_queue *queue, const sy_array *from, sy_array *to) {
    sy_status status = check_copy(queue, from, to);
    if (status != SY_OK)
        return sy_refuse(queue, "copy", status);
    sy_access accesses[] = {{from, SY_READS, 0}, {to, SY_OVERWRITES, 0}};
    return sy_submit(queue, &(sy_operation){&copy_kind, NULL, 0, is_brief(to), 2, accesses});
}
