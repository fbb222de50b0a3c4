/* sy_stencil: its checks, and its table of implementations. */
#include "ops/stencil/stencil.h"

#include <math.h>
#include <string.h>
#include <strings.h>

_Static_assert(sizeof(sy_stencil_arguments) <= SY_STEP_BYTES, "a step holds the arguments");

const sy_stencil_implementation *const sy_stencil_implementations[SY_BACKENDS] = {
    [SY_BACKEND_CPU] = &sy_stencil_cpu,
#ifdef SY_WITH_CUDA
    [SY_BACKEND_CUDA] = &sy_stencil_cuda,
#endif
#ifdef SY_WITH_OPENCL
    [SY_BACKEND_OPENCL] = &sy_stencil_opencl,
#endif
};

int sy_stencil_depth(const char *device) {
    for (int id = 0; device && id < SY_BACKENDS; id++)
        if (sy_stencil_implementations[id] &&
            strncasecmp(device, sy_backends[id]->name, strlen(sy_backends[id]->name)) == 0)
            return sy_stencil_implementations[id]->depth;
    return 1;
}

static sy_estimate estimate(const sy_operation *operation, const sy_device *device) {
    static const double SWEEP_SECONDS = 5e-6;
    const sy_stencil_arguments *given = operation->arguments;
    const sy_stencil_implementation *own = sy_stencil_implementations[device->backend->id];
    const sy_view *view = &operation->accesses[0].array->view;
    if (view->type == SY_F64 && device->lacks_f64)
        return (sy_estimate){.seconds = INFINITY};
    double steps = (double)given->steps, sweeps = ceil(steps / own->depth);
    double bytes = (double)sy_view_count(view) * (double)sy_type_size(view->type) *
                   fmax(2 * sweeps, own->elements_a_step * steps);
    return (sy_estimate){.seconds = bytes / device->speeds.memory_rate + sweeps * SWEEP_SECONDS};
}

static uint64_t key(const sy_operation *operation) {
    return (uint64_t)((const sy_stencil_arguments *)operation->arguments)->steps;
}

static const sy_operation_kind kind = {"stencil", sy_stencil_plan, estimate, .key = key};

static sy_status read_axis(const sy_stencil_desc *desc, int axis, sy_stencil_arguments *made) {
    const sy_face *faces = desc->faces[axis];
    if (!isfinite(desc->weights[axis]))
        return sy_fail(SY_INVALID, "weights[%d] is %g", axis, desc->weights[axis]);
    made->weights[axis] = desc->weights[axis];
    for (int side = 0; side < 2; side++) {
        const sy_face *face = &faces[side];
        if ((unsigned)face->kind > SY_OPEN)
            return sy_fail(SY_INVALID, "faces[%d][%d] has the kind %d, which is no sy_face_kind",
                           axis, side, (int)face->kind);
        if (face->kind == SY_PERIODIC && faces[!side].kind != SY_PERIODIC)
            return sy_fail(SY_INVALID, "faces[%d][%d] is periodic, but the opposite face is not",
                           axis, side);
        if (face->kind == SY_WALL && !(isfinite(face->factor) && isfinite(face->offset)))
            return sy_fail(SY_INVALID, "faces[%d][%d] has the factor %g and the offset %g", axis,
                           side, face->factor, face->offset);
        made->kinds[axis][side] = (uint8_t)face->kind;
        made->factors[axis][side] = face->factor;
        made->offsets[axis][side] = face->offset;
    }
    return SY_OK;
}

static sy_status read_desc(const sy_stencil_desc *desc, sy_stencil_arguments *made) {
    static const char *const algorithms[] = {"auto", "blocked", "single"};
    if (!desc)
        return sy_fail(SY_INVALID, "desc is NULL");
    if (desc->steps < 0 || desc->steps > SY_MAX_BYTES)
        return sy_fail(SY_INVALID, "steps is %" PRId64, desc->steps);
    made->steps = desc->steps;
    for (int axis = 0; axis < 3; axis++)
        SY_TRY(read_axis(desc, axis, made));
    made->has_source = desc->source;
    made->has_spare = desc->spare && !sy_stencil_is_open(made);
    while (desc->algorithm && strcasecmp(desc->algorithm, algorithms[made->algorithm]) != 0)
        if (++made->algorithm == SY_LENGTH(algorithms))
            return sy_fail(SY_INVALID, "algorithm is \"%s\", not auto, blocked or single",
                           desc->algorithm);
    return SY_OK;
}

static sy_status check_like(const sy_array *array, const char *name, const sy_view *wanted,
                            const sy_runtime *runtime) {
    SY_TRY(sy_array_check(array, name, runtime));
    const sy_view *view = &array->view;
    if (view->type != wanted->type)
        return sy_fail(SY_INVALID, "%s is %s but to is %s", name, sy_type_name(view->type),
                       sy_type_name(wanted->type));
    return sy_view_check_shape(view, name, wanted);
}

static sy_status check_output(const sy_array *output, const char *name, const sy_array *from,
                              const sy_array *source) {
    SY_TRY(sy_array_check_output(output, name));
    if (sy_arrays_overlap(output, from) && !sy_arrays_coincide(output, from))
        return sy_fail(SY_INVALID, "%s overlaps from, but is not the same view", name);
    if (source && sy_arrays_overlap(output, source))
        return sy_fail(SY_INVALID, "%s overlaps source", name);
    return SY_OK;
}

static sy_status check(const sy_queue *queue, const sy_array *from, const sy_array *to,
                       const sy_stencil_desc *desc, sy_stencil_arguments *arguments) {
    sy_runtime *runtime = NULL;
    SY_TRY(sy_queue_enter(queue, &runtime));
    SY_TRY(read_desc(desc, arguments));
    SY_TRY(sy_array_check(to, "to", runtime));
    if (to->view.type != SY_F32 && to->view.type != SY_F64)
        return sy_fail(SY_INVALID, "to is %s, not f32 or f64", sy_type_name(to->view.type));
    if (to->view.rank != 3)
        return sy_fail(SY_INVALID, "to has rank %d, not 3", to->view.rank);

    sy_view input = to->view;
    for (int face = 0; face < 6; face++)
        input.shape[face / 2] += arguments->kinds[face / 2][face % 2] == SY_OPEN ? desc->steps : 0;
    SY_TRY(check_like(from, "from", &input, runtime));
    if (desc->source)
        SY_TRY(check_like(desc->source, "source", &input, runtime));
    SY_TRY(check_output(to, "to", from, desc->source));
    if (!arguments->has_spare)
        return SY_OK;
    SY_TRY(check_like(desc->spare, "spare", &to->view, runtime));
    SY_TRY(check_output(desc->spare, "spare", from, desc->source));
    return sy_arrays_overlap(desc->spare, to) ? sy_fail(SY_INVALID, "spare overlaps to") : SY_OK;
}

sy_status sy_stencil(sy_queue *queue, const sy_array *from, sy_array *to,
                     const sy_stencil_desc *desc) {
    sy_stencil_arguments arguments;
    memset(&arguments, 0, sizeof arguments);
    sy_status status = check(queue, from, to, desc, &arguments);
    if (status != SY_OK)
        return sy_refuse(queue, "stencil", status);

    sy_access accesses[4] = {{from, SY_READS, 0}};
    size_t count = 1;
    if (arguments.has_source)
        accesses[count++] = (sy_access){desc->source, SY_READS, 0};
    if (arguments.has_spare)
        accesses[count++] = (sy_access){desc->spare, SY_OVERWRITES, 0};
    accesses[count++] = (sy_access){to, SY_OVERWRITES, 0};
    return sy_submit(queue,
                     &(sy_operation){&kind, &arguments, sizeof arguments, false, count, accesses});
}
