/* The calls with which an operation makes its plan. */
#include "graph/plan.h"

#include <string.h>

sy_status sy_plan_make(sy_plan *plan, const sy_operation *operation, sy_device *device,
                       sy_keeper *keeper) {
    plan->device = device;
    plan->algorithm = "";
    plan->keeper = keeper;
    plan->step_count = plan->held_count = 0;
    keeper->plans++;
    SY_TRY(sy_device_check(device));
    return operation->kind->plan(operation, plan);
}

void sy_plan_end(sy_plan *plan) {
    while (plan->held_count)
        sy_array_release(plan->held[--plan->held_count]);
}

sy_step *sy_plan_step(sy_plan *plan, const char *name,
                      sy_status (*run)(const sy_step *, sy_device *, void *), const void *arguments,
                      size_t bytes) {
    sy_step *step = &plan->steps[plan->step_count++];
    step->name = name;
    step->run = run;
    step->derives = step->is_solo = false;
    step->count = 0;
    memset(step->arguments, 0, sizeof step->arguments); /* they are part of a form's key */
    if (bytes)
        memcpy(step->arguments, arguments, bytes);
    return step;
}

void sy_step_access(sy_step *step, const sy_plan *plan, const sy_array *array, sy_mode mode) {
    step->accesses[step->count++] = (sy_access){array, mode, plan->device->index};
}

sy_status sy_plan_part(sy_plan *plan, const sy_array *whole, int axis, int64_t begin, int64_t end,
                       const sy_array **part) {
    SY_TRY(sy_array_part(whole, axis, begin, end, &plan->held[plan->held_count]));
    *part = plan->held[plan->held_count++];
    return SY_OK;
}

/* Makes an array of all of a storage, whose reference it takes over. */
static sy_status hold(sy_plan *plan, sy_storage *storage, const sy_array **array) {
    sy_box whole = sy_frame_whole(&storage->frame);
    sy_status status = sy_array_cover(storage, &whole, &plan->held[plan->held_count]);
    if (status == SY_OK)
        *array = plan->held[plan->held_count++];
    sy_storage_release(storage);
    return status;
}

sy_status sy_plan_scratch(sy_plan *plan, int64_t bytes, const sy_array **scratch) {
    sy_storage *storage = NULL;
    SY_TRY(sy_keeper_scratch(plan->keeper, plan->device, sy_max(bytes, 1), &storage));
    return hold(plan, storage, scratch);
}

sy_status sy_step_scratch(sy_step *step, sy_plan *plan, int64_t bytes) {
    const sy_array *scratch = NULL;
    if (bytes == 0)
        return SY_OK;
    SY_TRY(sy_plan_scratch(plan, bytes, &scratch));
    sy_step_access(step, plan, scratch, SY_OVERWRITES);
    return SY_OK;
}

static sy_status create_zeros(sy_runtime *runtime, int64_t bytes, sy_array **array) {
    sy_storage *storage = NULL;
    SY_TRY(sy_storage_create(runtime, (sy_frame){1, {1}, bytes}, "workspace", &storage));
    sy_box whole = sy_frame_whole(&storage->frame);
    sy_status status = sy_array_cover(storage, &whole, array);
    sy_storage_release(storage);
    return status;
}

sy_status sy_step_workspace(sy_step *step, sy_plan *plan, int64_t bytes) {
    sy_keeper *keeper = plan->keeper;
    sy_array **workspace = &keeper->workspaces[plan->device->index];
    if (!*workspace || (*workspace)->storage->frame.bytes < bytes || keeper->graph) {
        sy_array *made = NULL;
        SY_TRY(create_zeros(plan->device->runtime, bytes, &made));
        sy_array_release(*workspace);
        *workspace = made;
    }
    sy_step_access(step, plan, *workspace, SY_WRITES_SOME);
    return SY_OK;
}

sy_status sy_plan_temporary(sy_plan *plan, const sy_view *like, const sy_array **temporary) {
    sy_array_desc desc = {.type = like->type, .shape.rank = like->rank};
    memcpy(desc.shape.extent, like->shape, sizeof like->shape);
    sy_view view;
    SY_TRY(sy_view_make(&desc, &view));
    SY_TRY(sy_plan_scratch(plan, sy_view_reach(&view).above, temporary));
    plan->held[plan->held_count - 1]->view = view;
    return SY_OK;
}

sy_status sy_plan_derive(sy_plan *plan, sy_step *step, const sy_array *source, int64_t bytes,
                         const sy_array **form) {
    sy_keeper *keeper = plan->keeper;
    step->derives = !sy_storage_is_lent(source->storage) &&
                    atomic_load(&source->storage->handles) > 0 &&
                    !(keeper->graph && keeper->is_written(keeper->graph, source->storage));
    if (step->derives) {
        sy_storage *storage = NULL;
        SY_TRY(sy_keeper_form(keeper, plan->device, step, source, bytes, &storage));
        SY_TRY(hold(plan, storage, form));
    } else {
        SY_TRY(sy_plan_scratch(plan, bytes, form));
    }
    sy_step_access(step, plan, source, SY_READS);
    sy_step_access(step, plan, *form, SY_OVERWRITES);
    return SY_OK;
}

static sy_status run_copy(const sy_step *step, sy_device *device, void *stream) {
    sy_view from = sy_step_view(step, 0), to = sy_step_view(step, 1);
    sy_walk walk = sy_view_walk(&to, &from);
    return device->backend->walk(device, stream, &walk);
}

void sy_plan_copy(sy_plan *plan, const char *name, const sy_array *from, const sy_array *to) {
    sy_step *step = sy_plan_step(plan, name, run_copy, NULL, 0);
    sy_step_access(step, plan, from, SY_READS);
    sy_step_access(step, plan, to, SY_OVERWRITES);
    for (sy_access *access = step->accesses; access < step->accesses + 2; access++)
        if (sy_storage_is_pinned_for(access->array->storage, plan->device) &&
            sy_storage_is_lent(access->array->storage))
            access->space = SY_HOST;
    if (step->accesses[0].space != step->accesses[1].space)
        step->name = step->accesses[0].space == SY_HOST ? "upload" : "download";
}
