/* Launching a kernel on a device: its module, the partition of its range, and its arguments. */
#include "ops/kernel/source.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_GROUP = 256,
    MOST_GROUPS_AN_AXIS = 65535,
    REDUCING_GROUPS_A_UNIT = 32,
    /* A group's tile is at most 2 to this wide, unless the other axes cannot fill it. */
    WIDTH_BITS = 6,
    /* With this many indices to a unit, it stays busy when each thread does several. */
    UNROLLING_FROM = 4096,
    REDUCTIONS_UNROLL_FROM = 512
};
static int knob(const char *name, int value) {
    return getenv(name) ? atoi(getenv(name)) : value;
}

/* The bits that it takes to count to extent. */
static int bits_for(int64_t extent) {
    return extent > 1 ? 64 - __builtin_clzll((uint64_t)extent - 1) : 0;
}

static int64_t most_reducing_groups(const sy_device *device) {
    return (int64_t)device->units * knob("RG", REDUCING_GROUPS_A_UNIT);
}

/* Threads lie along x, y and the planes. A group is a power of two along the first two, so that a
 * thread finds its place by shifts, and goes on by whole grids where the grid is too small. */
static void fill_partition(sy_partition *made, const sy_device *device, const sy_bound *bound) {
    const int64_t *extents = made->extents;
    bool reduces = bound->kernel->state->reduction_count > 0;
    int64_t busy = (int64_t)device->units *
                   (reduces ? knob("RU", REDUCTIONS_UNROLL_FROM) : knob("UF", UNROLLING_FROM));
    made->each =
        extents[0] * extents[1] * extents[2] >= busy && extents[2] >= SY_UNROLLED ? SY_UNROLLED : 1;

    int spare = __builtin_ctz((unsigned)made->group);
    int x = (int)sy_min(sy_min(bits_for(extents[0]), knob("WB", WIDTH_BITS)), spare);
    int y = (int)sy_min(bits_for(extents[1]), spare - x);
    int z = (int)sy_min(bits_for(sy_divide_up(extents[2], made->each)), spare - x - y);
    made->bits[0] = x = spare - y - z;
    made->bits[1] = y;

    int64_t sides[] = {1 << x, 1 << y, (int64_t)(made->group >> (x + y)) * made->each};
    int64_t left = reduces ? most_reducing_groups(device) : INT64_MAX;
    for (int axis = 0; axis < 3; axis++) {
        int64_t tiles = sy_max(sy_divide_up(extents[axis], sides[axis]), 1);
        made->groups[axis] = sy_even_part(tiles, sy_min(left, MOST_GROUPS_AN_AXIS), 1);
        left /= made->groups[axis];
    }
}

static sy_status choose_group(const sy_kernel_step *given, sy_device *device, int *group) {
    sy_module *module = given->module;
    *group = given->bound->range.group;
    if (!*group && device->runtime->has_launch_cache)
        *group = module->group;
    if (*group)
        return SY_OK;
    given->bound->kernel->state->queries++;
    SY_TRY(
        device->backend->compiler->advise(device, module->function, knob("MG", MOST_GROUP), group));
    module->group = *group;
    return SY_OK;
}

static sy_status find_partition(const sy_kernel_step *given, sy_device *device,
                                sy_partition *found) {
    const sy_bound *bound = given->bound;
    sy_kernel_state *state = bound->kernel->state;
    int rank = bound->range.rank;
    int64_t extents[3] = {SY_ROW, 1, sy_divide_up(bound->count, SY_ROW)};
    if (rank > 1 && bound->count > 0) {
        extents[0] = sy_range_extent(&bound->range, given->layout.order[rank - 1]);
        extents[1] = rank > 2 ? sy_range_extent(&bound->range, given->layout.order[rank - 2]) : 1;
        extents[2] = 1;
        for (int loop = 0; loop < (rank > 2 ? rank - 2 : 1); loop++)
            extents[2] *= sy_range_extent(&bound->range, given->layout.order[loop]);
    }

    sy_module *module = given->module;
    sy_partition *last = &module->partition;
    int group = 0;
    sy_lock_take(&module->lock);
    sy_status status = choose_group(given, device, &group);
    if (status == SY_OK && device->runtime->has_launch_cache && last->group == group &&
        memcmp(last->extents, extents, sizeof extents) == 0) {
        module->hits++;
    } else if (status == SY_OK) {
        *last = (sy_partition){{extents[0], extents[1], extents[2]}, group};
        fill_partition(last, device, bound);
        state->partitions++;
    }
    *found = *last;
    sy_lock_give(&module->lock);
    return status;
}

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

/* Adds the arrays' addresses to the dispatch, and returns the end of the words. */
static int64_t *pack(const sy_step *step, int space, int64_t *word, sy_dispatch *dispatch) {
    const sy_kernel_step *given = (const sy_kernel_step *)step->arguments;
    const sy_bound *bound = given->bound;
    const sy_kernel *kernel = bound->kernel;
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
        sy_dispatch_address(dispatch, &array->storage->copies[space].data);
        word = pack_array(word, array, sy_dense_axis(&given->layout, k));
        if (sy_role_reduces(parameter->role))
            *word++ = (int64_t)sy_fold_identity(parameter).u64;
    }
    return word;
}

static char *workspace_of(const sy_step *step) {
    const sy_kernel_step *given = (const sy_kernel_step *)step->arguments;
    size_t arrays = (size_t)given->bound->kernel->state->array_count;
    return step->count > arrays ? sy_step_data(step, arrays) : NULL;
}

static sy_status run(const sy_step *step, sy_device *device, void *stream) {
    const sy_kernel_step *given = (const sy_kernel_step *)step->arguments;
    const sy_compiler *compiler = device->backend->compiler;
    bool reduces = given->bound->kernel->state->reduction_count > 0;
    sy_partition plan;
    SY_TRY(find_partition(given, device, &plan));

    int64_t words[SY_MOST_WORDS];
    words[SY_WORD_PLAN] = plan.bits[0] | plan.bits[1] << 8 | plan.each << 16;
    words[SY_WORD_PLANES] = plan.extents[2];
    words[SY_WORD_GROUPS] = plan.groups[0] * plan.groups[1] * plan.groups[2];
    sy_dispatch dispatch;
    memcpy(dispatch.groups, plan.groups, sizeof plan.groups);
    memcpy(dispatch.threads, (int64_t[]){plan.group, 1, 1}, sizeof dispatch.threads);
    dispatch.shared_bytes = reduces ? (size_t)plan.group * sizeof(sy_number) : 0;
    dispatch.count = 0;
    char *workspace = workspace_of(step);
    int64_t *end = pack(step, device->index, words + SY_NAMED_WORDS, &dispatch);
    if (workspace)
        sy_dispatch_address(&dispatch, &workspace);
    sy_dispatch_value(&dispatch, words, (size_t)(end - words) * sizeof *words);
    SY_TRY(compiler->launch(device, stream, given->module->function, &dispatch));

    if (!reduces || words[SY_WORD_GROUPS] == 1 || compiler->orders_groups)
        return SY_OK;
    words[SY_WORD_PLAN] |= SY_FINISHES;
    dispatch.groups[0] = dispatch.groups[1] = dispatch.groups[2] = 1;
    return compiler->launch(device, stream, given->module->function, &dispatch);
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

static sy_status find_module(const sy_kernel *kernel, sy_device *device, sy_kernel_step *step) {
    const sy_layout *layout = &step->layout;
    sy_variant variant = {{layout->dense_axes, (uint64_t)layout->is_apart << 56}};
    memcpy(&variant.words[1], layout->order, sizeof layout->order);
    if ((step->module = sy_module_find(&kernel->state->modules, device, variant)))
        return SY_OK;
    SY_TRY(sy_kernel_check_types(kernel, device));
    sy_source source = {kernel, device->backend, *layout, device->runtime->checks_bounds, device};
    sy_recipe recipe = sy_source_recipe(&source);
    return sy_module_build(&kernel->state->modules, device, variant, &recipe, &step->module);
}

sy_status sy_kernel_plan_on_device(const sy_operation *operation, const sy_layout *layout,
                                   sy_plan *plan) {
    const sy_bound *bound = operation->arguments;
    sy_device *device = plan->device;
    if (bound->range.group > device->most_threads)
        return sy_fail(SY_INVALID, "the range's group is %d, but %s allows %d", bound->range.group,
                       device->name, device->most_threads);
    sy_kernel_step arguments = {bound, *layout};
    SY_TRY(find_module(bound->kernel, device, &arguments));
    bool checks = device->runtime->checks_bounds;
    sy_step *step = sy_kernel_plan_step(operation, plan, checks ? run_checked : run, &arguments);
    step->is_solo = checks;

    int reductions = bound->kernel->state->reduction_count;
    if (!checks && reductions == 0)
        return SY_OK;
    int64_t partials = reductions * sy_min(most_reducing_groups(device), bound->count + SY_ROW);
    return sy_step_workspace(step, plan,
                             (int64_t)sizeof(sy_workspace) + partials * (int64_t)sizeof(sy_number));
}
