/* Dividing a stencil's steps into sweeps, which pass the field between two places and end in to. */
#include "ops/stencil/stencil.h"

enum {
    ALIGNMENT = 256,
    MOST_RECORDED_SWEEPS = 1024 /* more would make a device graph slow to build */
};

/* An array, or a part of the scratch memory, with its axes in the sweep's order. */
typedef struct field {
    char *storage;
    int64_t origin, strides[3]; /* in elements; the origin is where to's first cell belongs */
} field;

typedef struct course {
    const sy_stencil_implementation *implementation;
    const sy_stencil_arguments *given;
    const sy_array *from, *source, *spare, *to;
    bool is_reversed; /* whether the arrays' first axis is the densest */
    int64_t sweeps;
    int temporaries;
    int64_t temporary_strides[3], temporary_bytes;
} course;

static int array_axis(const course *own, int axis) {
    return own->is_reversed ? 2 - axis : axis;
}

static bool is_open(const course *own, int axis, int side) {
    return own->given->kinds[array_axis(own, axis)][side] == SY_OPEN;
}

/* The first sweep cannot write where it reads, which can take one more. */
static int64_t count_sweeps(const course *own, const sy_device *device) {
    const sy_stencil_implementation *implementation = own->implementation;
    int levels = implementation->depth;
    if (own->given->algorithm == SY_STENCIL_SINGLE)
        levels = 1;
    else if (implementation->levels_for && !sy_stencil_is_open(own->given))
        levels = implementation->levels_for(device, sy_view_count(&own->to->view),
                                            own->to->view.shape[array_axis(own, SY_Z)]);
    int64_t sweeps = sy_max(sy_divide_up(own->given->steps, levels), 1);
    const sy_array *first = sweeps % 2 ? own->to : own->spare;
    return sweeps + (first && sy_arrays_coincide(first, own->from));
}

static course course_of(const sy_access *accesses, const sy_stencil_arguments *given,
                        const sy_device *device) {
    course own = {sy_stencil_implementations[device->backend->id], given, (accesses++)->array};
    own.source = given->has_source ? (accesses++)->array : NULL;
    own.spare = given->has_spare ? (accesses++)->array : NULL;
    own.to = accesses->array;
    own.is_reversed = sy_abs(own.to->view.strides[0]) < sy_abs(own.to->view.strides[2]);
    own.sweeps = count_sweeps(&own, device);
    /* Until the last sweep, a field with open faces is larger than to. */
    own.temporaries = (int)sy_min(own.sweeps - 1, sy_stencil_is_open(given) ? 2 : !own.spare);

    int64_t elements = 1;
    for (int axis = SY_X; axis >= SY_Z; axis--) {
        own.temporary_strides[axis] = elements;
        elements = sy_round_up(elements * own.from->view.shape[array_axis(&own, axis)], 2);
    }
    own.temporary_bytes =
        sy_round_up(elements * (int64_t)sy_type_size(own.to->view.type), ALIGNMENT);
    return own;
}

static field past_open_faces(const course *own, field input) {
    for (int axis = 0; axis < 3; axis++)
        input.origin += is_open(own, axis, 0) ? own->given->steps * input.strides[axis] : 0;
    return input;
}

static field field_of(const course *own, const sy_array *array, const sy_device *device) {
    field made = {array->storage->copies[device->index].data,
                  array->offset / (int64_t)sy_type_size(array->view.type)};
    for (int axis = 0; axis < 3; axis++)
        made.strides[axis] = array->view.strides[array_axis(own, axis)];
    return made;
}

static field output_of(const course *own, int64_t sweep, const sy_device *device, char *scratch) {
    int64_t later = own->sweeps - 1 - sweep;
    if (later == 0 || (later % 2 == 0 && own->temporaries < 2))
        return field_of(own, own->to, device);
    if (own->spare)
        return field_of(own, own->spare, device);
    const int64_t *strides = own->temporary_strides;
    int64_t elements = own->temporary_bytes / (int64_t)sy_type_size(own->to->view.type);
    return past_open_faces(
        own, (field){scratch, later % 2 ? 0 : elements, {strides[0], strides[1], strides[2]}});
}

static sy_number number_of(sy_type type, double value) {
    sy_number number = {0};
    if (type == SY_F32)
        number.f32 = (float)value;
    else
        number.f64 = value;
    return number;
}

static sy_sweep_job job_of(const course *own) {
    const sy_stencil_arguments *given = own->given;
    const double *weights = given->weights;
    sy_type type = own->to->view.type;
    sy_sweep_job job = {.type = type, .sweep.has_source = given->has_source};
    job.sweep.centre = number_of(type, 1 - 2 * (weights[0] + weights[1] + weights[2]));
    for (int i = 0; i < 3; i++) {
        sy_sweep_axis *axis = &job.sweep.axes[i];
        int at = array_axis(own, i);
        axis->weight = number_of(type, weights[at]);
        bool is_periodic = given->kinds[at][0] == SY_PERIODIC;
        /* One cell that wraps is its own ghost, and as a wall that needs no margin. */
        bool is_alone = is_periodic && own->to->view.shape[at] == 1;
        axis->wraps = is_periodic && !is_alone;
        for (int side = 0; side < 2; side++) {
            axis->walled[side] = is_alone || given->kinds[at][side] == SY_WALL;
            axis->factors[side] = number_of(type, is_alone ? 1 : given->factors[at][side]);
            axis->offsets[side] = number_of(type, is_alone ? -0.0 : given->offsets[at][side]);
        }
    }
    return job;
}

/* Sets a sweep's arrays, and its extent: to's, and the layers that later steps still need. */
static void aim(const course *own, const field fields[SY_SWEPT], int64_t steps_left,
                sy_sweep_job *job) {
    for (int i = 0; i < SY_SWEPT; i++) {
        job->storages[i] = fields[i].storage;
        job->sweep.origins[i] = fields[i].origin;
    }
    for (int at = 0; at < 3; at++) {
        sy_sweep_axis *axis = &job->sweep.axes[at];
        int64_t before = is_open(own, at, 0) ? steps_left : 0;
        axis->length = before + own->to->view.shape[array_axis(own, at)] +
                       (is_open(own, at, 1) ? steps_left : 0);
        for (int i = 0; i < SY_SWEPT; i++) {
            axis->strides[i] = fields[i].strides[at];
            job->sweep.origins[i] -= before * axis->strides[i];
        }
    }
}

static sy_status copy(sy_device *device, void *stream, const sy_sweep_job *job) {
    int64_t size = (int64_t)sy_type_size(job->type);
    sy_walk walk = {.to = job->storages[SY_TO] + job->sweep.origins[SY_TO] * size,
                    .from = job->storages[SY_FROM] + job->sweep.origins[SY_FROM] * size,
                    .item = (int)size,
                    .rank = 3};
    for (int i = 0; i < 3; i++) {
        const sy_sweep_axis *axis = &job->sweep.axes[i];
        walk.axes[i] = (sy_walk_axis){axis->length, axis->strides[SY_TO] * size,
                                      axis->strides[SY_FROM] * size};
    }
    sy_walk_simplify(&walk);
    return device->backend->walk(device, stream, &walk);
}

/* Goes through the sweeps. Without scratch memory's address yet, it only prepares them. */
static sy_status follow(const course *own, sy_device *device, void *stream, char *scratch,
                        bool only_prepares) {
    const sy_stencil_implementation *implementation = own->implementation;
    sy_sweep_job job = job_of(own);
    job.scratch = scratch ? scratch + own->temporaries * own->temporary_bytes : NULL;
    const sy_array *source = own->source ? own->source : own->from;
    field fields[SY_SWEPT] = {past_open_faces(own, field_of(own, own->from, device)),
                              past_open_faces(own, field_of(own, source, device))};
    int64_t steps = own->given->steps, left = steps;
    for (int64_t sweep = 0; sweep < own->sweeps; sweep++) {
        int levels = (int)(steps / own->sweeps + (sweep < steps % own->sweeps));
        bool is_new = levels != job.sweep.levels || sweep < 3 || sy_stencil_is_open(own->given);
        left -= job.sweep.levels = levels;
        if (only_prepares && !is_new)
            continue;
        fields[SY_TO] = output_of(own, sweep, device, scratch);
        aim(own, fields, left, &job);
        if (is_new && levels > 0)
            SY_TRY(implementation->prepare(device, &job));
        if (!only_prepares)
            SY_TRY(levels ? implementation->run(device, stream, &job) : copy(device, stream, &job));
        fields[SY_FROM] = fields[SY_TO];
    }
    return SY_OK;
}

static int64_t scratch_bytes(const course *own, const sy_device *device) {
    return own->temporaries * own->temporary_bytes +
           (own->implementation->scratch_bytes ? own->implementation->scratch_bytes(device) : 0);
}

static sy_status run(const sy_step *step, sy_device *device, void *stream) {
    course own = course_of(step->accesses, (const sy_stencil_arguments *)step->arguments, device);
    char *scratch = scratch_bytes(&own, device) ? sy_step_data(step, step->count - 1) : NULL;
    return follow(&own, device, stream, scratch, false);
}

sy_status sy_stencil_plan(const sy_operation *operation, sy_plan *plan) {
    course own = course_of(operation->accesses, operation->arguments, plan->device);
    plan->algorithm = own.given->algorithm == SY_STENCIL_SINGLE ? "single" : "blocked";
    SY_TRY(sy_device_check_type(plan->device, own.to->view.type, "to"));
    if (sy_array_is_empty(own.to))
        return SY_OK;
    /* A GPU's kernels cannot be loaded while a graph is being recorded. */
    if (plan->device->index != SY_HOST)
        SY_TRY(follow(&own, plan->device, NULL, NULL, true));

    sy_step *step = sy_plan_step(plan, "stencil", run, own.given, sizeof *own.given);
    step->is_solo = own.sweeps > MOST_RECORDED_SWEEPS;
    for (size_t i = 0; i < operation->count; i++)
        sy_step_access(step, plan, operation->accesses[i].array, operation->accesses[i].mode);
    return sy_step_scratch(step, plan, scratch_bytes(&own, plan->device));
}
