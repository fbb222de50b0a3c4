/* sy_launch_grid: a raw kernel as the one step of an operation. */
#include "ops/kernel/source.h"

enum {
    MOST_GROUPS_ALONG_X = INT32_MAX,
    MOST_GROUPS_BEYOND = 65535 /* CUDA's limit, kept everywhere so that launches are portable */
};

static int64_t along(const sy_shape *shape, int axis) {
    return axis < shape->rank ? shape->extent[axis] : 1;
}

static sy_status run(const sy_step *step, sy_device *device, void *stream) {
    const sy_kernel_step *given = (const sy_kernel_step *)step->arguments;
    const sy_bound *bound = given->bound;
    const sy_kernel *kernel = bound->kernel;
    sy_dispatch dispatch = {.shared_bytes = bound->grid.shared_bytes};
    for (int axis = 0; axis < 3; axis++) {
        dispatch.groups[axis] = along(&bound->grid.groups, axis);
        dispatch.threads[axis] = along(&bound->grid.threads, axis);
    }
    char *addresses[SY_MAX_PARAMETERS];
    for (int k = 0; k < kernel->parameters.count; k++) {
        const sy_parameter *parameter = &kernel->parameters.parameter[k];
        int place = kernel->state->places[k];
        if (parameter->role == SY_ROLE_VALUE) {
            sy_dispatch_value(&dispatch, bound->values + place, parameter->bytes);
        } else {
            addresses[k] = sy_step_data(step, (size_t)place);
            sy_dispatch_address(&dispatch, &addresses[k]);
        }
    }
    return device->backend->compiler->launch(device, stream, given->module->function, &dispatch);
}

static sy_status check_fit(const sy_operation *operation, const sy_device *device) {
    const sy_bound *bound = operation->arguments;
    const sy_kernel *kernel = bound->kernel;
    const sy_shape *threads = &bound->grid.threads;
    int64_t group = along(threads, 0) * along(threads, 1) * along(threads, 2);
    if (group > device->most_threads)
        return sy_fail(SY_INVALID, "a group has %" PRId64 " threads, but %s allows %d", group,
                       device->name, device->most_threads);
    if (bound->grid.shared_bytes > device->most_shared_bytes)
        return sy_fail(SY_INVALID, "shared_bytes is %zu, but %s allows %zu",
                       bound->grid.shared_bytes, device->name, device->most_shared_bytes);
    for (int k = 0; k < kernel->parameters.count && device->pointer_alignment; k++) {
        const sy_parameter *parameter = &kernel->parameters.parameter[k];
        if (parameter->role == SY_ROLE_VALUE)
            continue;
        const sy_array *array = operation->accesses[kernel->state->places[k]].array;
        if ((size_t)array->offset % device->pointer_alignment != 0 ||
            sy_view_reach(&array->view).below < 0)
            return sy_fail(SY_INVALID,
                           "on %s, %s must begin a multiple of %zu bytes into its array, and have "
                           "no negative stride; pass the whole array and an offset",
                           device->name, parameter->name, device->pointer_alignment);
    }
    return sy_kernel_check_types(kernel, device);
}

static sy_status plan(const sy_operation *operation, sy_plan *made) {
    const sy_bound *bound = operation->arguments;
    sy_device *device = made->device;
    sy_kernel_step arguments = {bound};
    made->algorithm = "raw";
    if (device->index == SY_HOST)
        return sy_fail(SY_INVALID, "a raw kernel does not run on the CPU");
    SY_TRY(sy_layout_find(bound->kernel, operation->accesses, &arguments.layout));
    SY_TRY(check_fit(operation, device));
    for (int axis = 0; axis < 3; axis++)
        if (along(&bound->grid.groups, axis) == 0)
            return SY_OK;
    sy_source source = {bound->kernel, device->backend};
    sy_recipe recipe = sy_source_recipe(&source);
    SY_TRY(sy_module_build(&bound->kernel->state->modules, device, (sy_variant){0}, &recipe,
                           &arguments.module));
    sy_kernel_plan_step(operation, made, run, &arguments);
    return SY_OK;
}

static void retain(const sy_operation *operation) {
    atomic_fetch_add(&((const sy_bound *)operation->arguments)->kernel->state->references, 1);
}

static void release(const sy_operation *operation) {
    sy_kernel_destroy(((const sy_bound *)operation->arguments)->kernel);
}

/* With no estimate, it cannot be placed. */
static const sy_operation_kind kind = {"launch_grid", plan, .retain = retain, .release = release};

static sy_status check_shape(const sy_shape *shape, const char *name, int least, int most_along_x) {
    if (shape->rank < 1 || shape->rank > 3)
        return sy_fail(SY_INVALID, "%s has %d axes, not 1 to 3", name, shape->rank);
    for (int axis = 0; axis < shape->rank; axis++) {
        int most = axis ? MOST_GROUPS_BEYOND : most_along_x;
        if (shape->extent[axis] < least || shape->extent[axis] > most)
            return sy_fail(SY_INVALID, "%s is %" PRId64 " along %c, not %d to %d", name,
                           shape->extent[axis], 'x' + axis, least, most);
    }
    return SY_OK;
}

static sy_status check(const sy_queue *queue, sy_kernel *kernel, const sy_grid *grid,
                       sy_arguments arguments, sy_bound *bound, sy_operation *operation) {
    sy_runtime *runtime = NULL;
    SY_TRY(sy_queue_enter(queue, &runtime));
    SY_TRY(sy_kernel_bind(runtime, kernel, arguments, bound, operation));
    if (kernel->body)
        return sy_fail(SY_INVALID, "it is not a raw kernel, and takes a range");
    if (!grid)
        return sy_fail(SY_INVALID, "grid is NULL");
    bound->grid = *grid;
    SY_TRY(check_shape(&grid->groups, "groups", 0, MOST_GROUPS_ALONG_X));
    return check_shape(&grid->threads, "threads", 1, MOST_GROUPS_BEYOND);
}

sy_status sy_launch_grid(sy_queue *queue, sy_kernel *kernel, const sy_grid *grid,
                         sy_arguments arguments) {
    sy_bound bound;
    sy_access accesses[SY_MAX_PARAMETERS];
    sy_operation operation = {.kind = &kind, .accesses = accesses};
    sy_status status = check(queue, kernel, grid, arguments, &bound, &operation);
    if (status != SY_OK)
        return sy_refuse(queue, kernel ? kernel->name : "launch_grid", status);
    return sy_submit(queue, &operation);
}
