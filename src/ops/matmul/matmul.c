/* sy_matmul: its checks, and the choice of an implementation. */
#include "ops/matmul/matmul.h"

#include "array/scalar.h"

#include <strings.h>
#include <systole/matmul.h>

const char *const sy_matmul_algorithm_names[SY_MATMUL_ALGORITHMS] = {
    "auto", "direct", "limbs", "split", "wide", "cublas", "cublas-panels", "tf32"};

static const sy_matmul_implementation *const implementations[SY_BACKENDS] = {
    [SY_BACKEND_CPU] = &sy_matmul_cpu,
#ifdef SY_WITH_CUDA
    [SY_BACKEND_CUDA] = &sy_matmul_cuda,
#endif
#ifdef SY_WITH_OPENCL
    [SY_BACKEND_OPENCL] = &sy_matmul_opencl,
#endif
};

static sy_status plan(const sy_operation *operation, sy_plan *made) {
    sy_operands operands = sy_operands_of(operation->accesses, operation->arguments);
    made->algorithm = sy_matmul_algorithm_names[SY_MATMUL_DIRECT];
    return sy_array_is_empty(operands.c)
               ? SY_OK
               : implementations[made->device->backend->id]->plan(&operands, made);
}

static sy_estimate estimate(const sy_operation *operation, const sy_device *device) {
    sy_operands operands = sy_operands_of(operation->accesses, operation->arguments);
    return implementations[device->backend->id]->estimate(&operands, device);
}

static sy_status warm(sy_device *device) {
    return implementations[device->backend->id]->warm(device);
}

sy_status sy_matmul_engine_prepare(sy_device *device, const sy_engine_job *job) {
    return implementations[device->backend->id]->prepare_engine(device, job);
}

sy_status sy_matmul_engine_run(sy_device *device, void *stream, const sy_engine_job *job) {
    return implementations[device->backend->id]->run_engine(device, stream, job);
}

static const char *run_briefly(const sy_operation *operation, const sy_runtime *runtime) {
    (void)runtime;
    sy_operands operands = sy_operands_of(operation->accesses, operation->arguments);
    sy_matmul_cpu_briefly(&operands);
    return sy_matmul_algorithm_names[SY_MATMUL_DIRECT];
}

static const sy_operation_kind kind = {"matmul", plan, estimate, warm, run_briefly};

SY_INLINE sy_status check_types(const sy_view *a, const sy_view *b, const sy_view *c) {
    if (a->type != b->type || a->type != c->type)
        return sy_fail(SY_INVALID, "a is %s, b is %s and c is %s, but they must have one type",
                       sy_type_name(a->type), sy_type_name(b->type), sy_type_name(c->type));
    if (c->type != SY_I32 && c->type != SY_I64 && c->type != SY_F32 && c->type != SY_F64)
        return sy_fail(SY_INVALID, "the arrays are %s, not i32, i64, f32 or f64",
                       sy_type_name(c->type));
    return SY_OK;
}

SY_INLINE sy_status check_rank(const sy_view *view, const char *name, const sy_view *c) {
    if (view->rank == 2)
        return SY_OK;
    if (view->rank != 3)
        return sy_fail(SY_INVALID, "%s has rank %d, not 2 (a matrix) or 3 (a batch)", name,
                       view->rank);
    if (c->rank == 2)
        return sy_fail(SY_INVALID, "%s is a batch of %" PRId64 " but c is one matrix", name,
                       view->shape[0]);
    if (view->shape[0] != c->shape[0] && view->shape[0] != 1)
        return sy_fail(SY_INVALID, "%s is a batch of %" PRId64 " but c is one of %" PRId64, name,
                       view->shape[0], c->shape[0]);
    return SY_OK;
}

SY_INLINE sy_status check_shapes(const sy_view *a, const sy_view *b, const sy_view *c) {
    SY_TRY(check_rank(c, "c", c));
    SY_TRY(check_rank(a, "a", c));
    SY_TRY(check_rank(b, "b", c));
    const int64_t *mk = a->shape + a->rank - 2, *kn = b->shape + b->rank - 2,
                  *mn = c->shape + c->rank - 2;
    if (mk[1] != kn[0])
        return sy_fail(SY_INVALID, "a has %" PRId64 " columns but b has %" PRId64 " rows", mk[1],
                       kn[0]);
    if (mn[0] != mk[0] || mn[1] != kn[1])
        return sy_fail(SY_INVALID,
                       "c is %" PRId64 " x %" PRId64 " but the product is %" PRId64 " x %" PRId64,
                       mn[0], mn[1], mk[0], kn[1]);
    return SY_OK;
}

static sy_status read_algorithm(const char *name, sy_type type, sy_matmul_algorithm *algorithm) {
    while (*algorithm < SY_MATMUL_ALGORITHMS &&
           strcasecmp(name, sy_matmul_algorithm_names[*algorithm]) != 0)
        ++*algorithm;
    if (*algorithm == SY_MATMUL_ALGORITHMS)
        return sy_fail(SY_INVALID,
                       "algorithm is \"%s\", not auto, direct, limbs, split, wide, cublas, "
                       "cublas-panels or tf32",
                       name);
    bool takes_f64 = *algorithm != SY_MATMUL_SPLIT && *algorithm != SY_MATMUL_TF32;
    if (*algorithm == SY_MATMUL_LIMBS
            ? type != SY_I32
            : *algorithm > SY_MATMUL_LIMBS && type != SY_F32 && !(takes_f64 && type == SY_F64))
        return sy_fail(SY_INVALID, "the algorithm %s does not apply to %s", name,
                       sy_type_name(type));
    return SY_OK;
}

static sy_status read_options(const sy_matmul_options *options, sy_type type,
                              sy_matmul_arguments *arguments) {
    if (options->alpha.type)
        SY_TRY(sy_scalar_convert(options->alpha, "alpha", type, &arguments->alpha));
    if (options->beta.type)
        SY_TRY(sy_scalar_convert(options->beta, "beta", type, &arguments->beta));
    if (sy_number_is_zero(type, arguments->alpha))
        arguments->alpha.u64 = 0;
    if (sy_number_is_zero(type, arguments->beta))
        arguments->beta.u64 = 0;
    return options->algorithm ? read_algorithm(options->algorithm, type, &arguments->algorithm)
                              : SY_OK;
}

SY_INLINE sy_status check(const sy_queue *queue, const sy_matmul_options *options,
                          sy_operands *operands) {
    const sy_array *a = operands->a, *b = operands->b, *c = operands->c;
    sy_runtime *runtime = NULL;
    SY_TRY(sy_queue_enter(queue, &runtime));
    SY_TRY(sy_array_check(a, "a", runtime));
    SY_TRY(sy_array_check(b, "b", runtime));
    SY_TRY(sy_array_check(c, "c", runtime));
    SY_TRY(check_types(&a->view, &b->view, &c->view));
    SY_TRY(check_shapes(&a->view, &b->view, &c->view));
    SY_TRY(sy_array_check_output(c, "c"));
    if (sy_arrays_overlap(a, c) || sy_arrays_overlap(b, c))
        return sy_fail(SY_INVALID, "c overlaps %s", sy_arrays_overlap(a, c) ? "a" : "b");
    operands->arguments.alpha = sy_number_of(c->view.type, 1);
    return options ? read_options(options, c->view.type, &operands->arguments) : SY_OK;
}

sy_status sy_matmul(sy_queue *queue, const sy_array *a, const sy_array *b, sy_array *c,
                    const sy_matmul_options *options) {
    sy_operands operands = {.a = a, .b = b, .c = c};
    sy_status status = check(queue, options, &operands);
    if (status != SY_OK)
        return sy_refuse(queue, "matmul", status);

    sy_access accesses[] = {{a, SY_READS, 0}, {b, SY_READS, 0}, {c, sy_output_mode(&operands), 0}};
    operands.arguments.only_scales = operands.arguments.alpha.u64 == 0 || sy_array_is_empty(a);
    size_t unread = operands.arguments.only_scales ? 2 : 0;
    return sy_submit(queue,
                     &(sy_operation){&kind, &operands.arguments, sizeof operands.arguments,
                                     sy_matmul_is_brief(&operands), 3 - unread, accesses + unread});
}
