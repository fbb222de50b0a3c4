/* Launching a kernel on a device: its module, its arguments, and its workspace. */
#include "ops/kernel/device.h"

#include <string.h>

/* Offsets wrap, since an origin may lie far outside the array. */
static int64_t *pack_array(int64_t *word, const sy_array *array, int dense_axis) {
    const sy_view *view = &array->view;
    uint64_t *origin = (uint64_t *)word++;
    *origin = (uint64_t)array->offset >> __builtin_ctzll(sy_type_size(view->type));
    for (int axis = 0; axis < view->rank; axis++) {
        int64_t stride = *word++ = axis == dense_axis ? 1 : view->strides[axis];
        *word++ = view->start[axis];
        *word++ = view->shape[axis];
        *origin -= (uint64_t)view->start[axis] * (uint64_t)stride;
    }
    return word;
}

static void add_address(sy_packed *packed, char *address) {
    packed->addresses[packed->dispatch.count] = address;
    sy_dispatch_address(&packed->dispatch, &packed->addresses[packed->dispatch.count]);
}

static char *workspace_of(const sy_step *step) {
    const sy_kernel_step *given = (const sy_kernel_step *)step->arguments;
    size_t arrays = (size_t)given->bound->kernel->state->array_count;
    return step->count > arrays ? sy_step_data(step, arrays) : NULL;
}

static void pack(const sy_step *step, int space, sy_packed *packed) {
    const sy_kernel_step *given = (const sy_kernel_step *)step->arguments;
    const sy_bound *bound = given->bound;
    const sy_kernel *kernel = bound->kernel;
    const sy_partition *partition = &given->partition;
    sy_dispatch *dispatch = &packed->dispatch;
    packed->module = given->module;
    memcpy(dispatch->groups, (int64_t[]){partition->groups, 1, 1}, sizeof dispatch->groups);
    memcpy(dispatch->threads, (int64_t[]){partition->threads, 1, 1}, sizeof dispatch->threads);
    dispatch->shared_bytes =
        kernel->state->reduction_count ? partition->threads * sizeof(sy_number) : 0;
    dispatch->awaits_others = true;
    dispatch->count = 0;

    packed->partition = *partition;
    int64_t *word = packed->words;
    for (int loop = 0; loop < kernel->rank; loop++) {
        *word++ = bound->range.axis[given->layout.order[loop]].begin;
        *word++ = sy_range_extent(&bound->range, given->layout.order[loop]);
    }
    for (int k = 0; k < kernel->parameters.count; k++) {
        const sy_parameter *parameter = &kernel->parameters.parameter[k];
        int place = kernel->state->places[k];
        if (parameter->role == SY_ROLE_VALUE) {
            for (size_t at = 0; at < parameter->bytes; at += 8)
                memcpy(word++, bound->values + place + at, 8);
            continue;
        }
        const sy_array *array = step->accesses[place].array;
        add_address(packed, array->storage->copies[space].data);
        word = pack_array(word, array, sy_dense_axis(&given->layout, k));
        if (sy_role_reduces(parameter->role))
            *word++ = (int64_t)sy_fold_identity(parameter).u64;
    }
    if (workspace_of(step))
        add_address(packed, workspace_of(step));
    sy_dispatch_value(dispatch, &packed->partition,
                      (size_t)((char *)word - (char *)&packed->partition));
}

static sy_status run(const sy_step *step, sy_device *device, void *stream) {
    const sy_kernel_step *given = (const sy_kernel_step *)step->arguments;
    const sy_compiler *compiler = device->backend->compiler;
    sy_packed own, *packed = given->bound->kept ? given->bound->kept : &own;
    pack(step, device->index, packed);
    SY_TRY(compiler->launch(device, stream, given->module->function, &packed->dispatch));
    if (!packed->dispatch.shared_bytes || given->partition.groups == 1 || compiler->orders_groups)
        return SY_OK;
    packed->partition.only_finishes = true;
    packed->dispatch.groups[0] = 1;
    return compiler->launch(device, stream, given->module->function, &packed->dispatch);
}

static sy_status run_checked(const sy_step *step, sy_device *device, void *stream) {
    const sy_backend *backend = device->backend;
    sy_stray stray = {0};
    SY_TRY(backend->walk(device, stream, &(sy_walk){workspace_of(step), .item = 8, 1, {{1, 8}}}));
    SY_TRY(run(step, device, stream));
    SY_TRY(backend->transfer(device, stream, (char *)&stray, workspace_of(step), sizeof stray));
    void *event = NULL;
    sy_status status = backend->event_record(device, stream, &event);
    if (status == SY_OK)
        status = backend->event_wait(device, event);
    backend->event_destroy(device, event);
    SY_TRY(status);
    const sy_kernel_step *given = (const sy_kernel_step *)step->arguments;
    return sy_stray_report(given->bound->kernel, step->accesses, &stray);
}

/* Whether all indices and strides fit 31 bits, so that multiplying them is one instruction. */
static bool is_narrow(const sy_operation *operation) {
    const sy_range *range = &((const sy_bound *)operation->arguments)->range;
    int64_t bits = 0;
    for (int axis = 0; axis < range->rank; axis++)
        bits |= sy_abs(range->axis[axis].begin) | sy_abs(range->axis[axis].end);
    for (size_t i = 0; i < operation->count; i++) {
        const sy_view *view = &operation->accesses[i].array->view;
        for (int axis = 0; axis < view->rank; axis++)
            bits |= sy_abs(view->strides[axis]);
    }
    return bits >> 29 == 0 &&
           (range->rank <= 3 || ((const sy_bound *)operation->arguments)->count >> 30 == 0);
}

static sy_status find_module(const sy_operation *operation, sy_device *device,
                             sy_kernel_step *step) {
    const sy_kernel *kernel = step->bound->kernel;
    const sy_layout *layout = &step->layout;
    sy_source source = {
        kernel, device->backend, *layout, is_narrow(operation), device->runtime->checks_bounds,
        device};
    sy_variant variant = {
        {layout->dense_axes, (uint64_t)layout->is_apart << 56 | (uint64_t)source.is_narrow << 57}};
    memcpy(&variant.words[1], layout->order, sizeof layout->order);
    if ((step->module = sy_module_find(&kernel->state->modules, device, variant)))
        return SY_OK;
    SY_TRY(sy_kernel_check_types(kernel, device));
    sy_recipe recipe = sy_source_recipe(&source);
    return sy_module_build(&kernel->state->modules, device, variant, &recipe, &step->module);
}

sy_status sy_kernel_plan_on_device(const sy_operation *operation, const sy_layout *layout,
                                   sy_plan *plan) {
    const sy_bound *bound = operation->arguments;
    sy_device *device = plan->device;
    sy_kernel_step arguments = {bound, *layout};
    SY_TRY(find_module(operation, device, &arguments));
    SY_TRY(sy_partition_find(device, &arguments));
    bool checks = device->runtime->checks_bounds;
    sy_step *step = sy_kernel_plan_step(operation, plan, checks ? run_checked : run, &arguments);
    step->is_solo = checks;

    int64_t partials = (int64_t)bound->kernel->state->reduction_count * arguments.partition.groups;
    if (!checks && partials == 0)
        return SY_OK;
    return sy_step_workspace(step, plan,
                             (int64_t)sizeof(sy_workspace) + partials * (int64_t)sizeof(sy_number));
}
