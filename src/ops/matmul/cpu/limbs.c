/* i32 products on limbs, for the CPU: a step packs each operand, and a third multiplies them. */
#include "ops/matmul/cpu/driver.h"

enum {
    RANGE_BYTES = 128, /* at the start of a packed operand */
    /* A job packs this much across the operand's dense axis, and up to the most along it. */
    PACK_UNIT = 64, /* a multiple of every panel's width and of every group */
    MOST_PACK_LENGTH = 1024,
    PACK_JOBS_A_THREAD = 4,
    ELEMENTS_A_THREAD = 8192,
    /* Where limbs begin to pay, in multiplications. */
    LEAST_SIDE = 32,
    LEAST_VOLUME = 1 << 18,
    VOLUME_A_THREAD = 1 << 20
};

static const sy_microkernel *kernel_for(const sy_runtime *runtime) {
#ifdef __x86_64__
    if (runtime->cpu.tier >= SY_CPU_VNNI)
        return runtime->cpu.tier == SY_CPU_AMX ? &sy_amx_bytes : &sy_vnni_halves;
#endif
    return sy_microkernels_for(runtime->cpu.tier)->limbs;
}

/* An operand, as lines of some depth, and where its limbs go. */
typedef struct packed {
    int64_t side; /* 0 for the kernel's a, and 1 for its b */
    int64_t batch, lines, depth;
    int64_t batch_stride, line_stride, depth_stride;
    int64_t padded_lines, padded_depth, line_bytes, plane;
} packed;

static packed layout_of(const sy_product *p, const sy_microkernel *kernel, int side) {
    sy_matrix matrix = side ? sy_matrix_transposed(p->b) : p->a;
    const sy_packing *packing = &kernel->packings[side];
    packed made = {side,
                   matrix.batch ? p->batch : 1,
                   side ? p->n : p->m,
                   p->k,
                   matrix.batch,
                   matrix.row,
                   matrix.column,
                   0,
                   0,
                   0,
                   0};
    made.padded_lines = sy_round_up(made.lines, packing->width);
    made.padded_depth = sy_round_up(made.depth, kernel->depth_unit);
    made.line_bytes = made.padded_depth * packing->limb_bytes;
    made.plane = made.batch * made.padded_lines * made.line_bytes;
    return made;
}

static int64_t bytes_of(const packed *operand) {
    return RANGE_BYTES + 4 * operand->batch * operand->padded_lines * operand->padded_depth;
}

typedef struct packing_run {
    const packed *operand;
    const sy_microkernel *kernel;
    const char *from;
    char *to;
    int64_t lines, depth; /* of a job */
    int64_t line_jobs, depth_jobs;
    _Atomic uint32_t any, magnitude;
} packing_run;

static void widen(_Atomic uint32_t *bits, uint32_t more) {
    if (more & ~atomic_load_explicit(bits, memory_order_relaxed))
        atomic_fetch_or_explicit(bits, more, memory_order_relaxed);
}

static void pack_part(void *arg, int64_t index, int lane) {
    (void)lane;
    packing_run *run = arg;
    const packed *x = run->operand;
    const sy_packing *packing = &run->kernel->packings[x->side];
    int64_t k = index % run->depth_jobs * run->depth, strip = index / run->depth_jobs;
    int64_t line = strip % run->line_jobs * run->lines, batch = strip / run->line_jobs;
    sy_pack_job job = {.from = run->from + batch * x->batch_stride + line * x->line_stride +
                               k * x->depth_stride,
                       .line_stride = x->line_stride,
                       .depth_stride = x->depth_stride,
                       .lines = x->lines - line,
                       .depth = x->depth - k,
                       .to = run->to + (batch * x->padded_lines + line) * x->line_bytes +
                             k * packing->limb_bytes * packing->width,
                       .padded_lines = sy_min(run->lines, x->padded_lines - line),
                       .padded_depth = sy_min(run->depth, x->padded_depth - k),
                       .line_bytes = x->line_bytes,
                       .plane = x->plane};
    sy_value_range range = {0, 0};
    run->kernel->pack_limbs(&job, packing, &range);
    widen(&run->any, range.any);
    widen(&run->magnitude, range.magnitude);
}

static sy_status run_pack(const sy_step *step, sy_device *device, void *stream) {
    (void)stream;
    const packed *x = (const packed *)step->arguments;
    char *form = sy_step_data(step, 1);
    packing_run run = {.operand = x,
                       .kernel = kernel_for(device->runtime),
                       .from = sy_step_data(step, 0),
                       .to = form + RANGE_BYTES,
                       .lines = PACK_UNIT,
                       .depth = PACK_UNIT};
    int64_t elements = x->batch * x->lines * x->depth,
            threads = sy_clamp(elements / ELEMENTS_A_THREAD, 1, device->units);
    *(sy_abs(x->line_stride) < sy_abs(x->depth_stride) ? &run.lines : &run.depth) =
        sy_clamp(elements / (threads * PACK_JOBS_A_THREAD * PACK_UNIT) / PACK_UNIT * PACK_UNIT,
                 PACK_UNIT, MOST_PACK_LENGTH);
    run.line_jobs = sy_divide_up(x->padded_lines, run.lines);
    run.depth_jobs = sy_divide_up(x->padded_depth, run.depth);
    sy_sched_loop(device->runtime->sched, x->batch * run.line_jobs * run.depth_jobs, (int)threads,
                  pack_part, &run);
    *(sy_value_range *)form = (sy_value_range){atomic_load(&run.any), atomic_load(&run.magnitude)};
    return SY_OK;
}

/* Where the 32-bit multiplier is as fast as the 16-bit one, three limb products lose to it. */
static bool may_go_direct(const sy_runtime *runtime, const sy_matmul_arguments *arguments) {
    return runtime->cpu.fast_multiply && arguments->algorithm == SY_MATMUL_AUTO;
}

static int64_t spare_bytes(const sy_product *p, const sy_microkernel *kernel,
                           const void *arguments) {
    packed a = layout_of(p, kernel, 0), b = layout_of(p, kernel, 1);
    return sy_scratch_budget(p, arguments) - bytes_of(&a) - bytes_of(&b);
}

static sy_status run_product(const sy_step *step, sy_device *device, void *stream) {
    (void)stream;
    const sy_runtime *runtime = device->runtime;
    sy_planes planes[2];
    sy_schedule schedule = {
        .product = sy_matmul_step_product(step), .kernel = kernel_for(runtime), .limbs = planes};
    sy_product *p = &schedule.product;
    sy_product_stand_up(p);
    sy_product unpacked = *p;
    for (int side = 0; side < 2; side++) {
        packed x = layout_of(&unpacked, schedule.kernel, side);
        const sy_packing *packing = &schedule.kernel->packings[side];
        char *form = sy_step_data(step, 3 + (size_t)side);
        sy_matrix lines = {form + RANGE_BYTES, x.batch > 1 ? x.padded_lines * x.line_bytes : 0,
                           x.line_bytes, (int64_t)packing->limb_bytes * packing->width};
        *(side ? &p->b : &p->a) = side ? sy_matrix_transposed(lines) : lines;
        planes[side] = (sy_planes){x.plane, *(const sy_value_range *)form};
    }
    if (may_go_direct(runtime, (const sy_matmul_arguments *)step->arguments) &&
        planes[0].range.magnitude >> 15 && planes[1].range.magnitude >> 15) {
        sy_multiply_elements(&unpacked, runtime,
                             spare_bytes(&unpacked, schedule.kernel, step->arguments),
                             sy_step_data(step, step->count - 1), true);
        return SY_OK;
    }
    sy_schedule_limbs(&schedule, runtime);
    sy_schedule_run(&schedule, runtime);
    return SY_OK;
}

bool sy_cpu_limbs_pay(const sy_operands *operands, const sy_product *product,
                      const sy_runtime *runtime) {
    const sy_microkernel *kernel = kernel_for(runtime);
    sy_product p = *product;
    sy_product_stand_up(&p);
    if (p.type != SY_I32 || !kernel || sy_min(sy_min(p.m, p.n), p.k) < LEAST_SIDE)
        return false;
    /* Packed limbs must travel to the threads that use them, and those need tiles to share. */
    int64_t others = (runtime->threads - 1) / p.batch;
    return p.m * p.n * p.k >= LEAST_VOLUME + others * VOLUME_A_THREAD &&
           p.m * p.n >= others * LEAST_SIDE * LEAST_SIDE &&
           spare_bytes(&p, kernel, &operands->arguments) >= 0;
}

sy_status sy_cpu_limbs_plan(const sy_operands *operands, const sy_product *product, sy_plan *plan) {
    const sy_runtime *runtime = plan->device->runtime;
    const sy_microkernel *kernel = kernel_for(runtime);
    if (!kernel)
        return sy_fail(SY_INVALID, "the algorithm limbs needs an x86 CPU or a GPU");
    sy_product p = *product;
    bool turned = sy_product_stand_up(&p);
    const sy_array *forms[2] = {NULL, NULL};
    for (int side = 0; side < 2; side++) {
        packed x = layout_of(&p, kernel, side);
        bool is_b = side != turned;
        sy_step *pack = sy_plan_step(plan, is_b ? "pack b" : "pack a", run_pack, &x, sizeof x);
        SY_TRY(sy_plan_derive(plan, pack, is_b ? operands->b : operands->a, bytes_of(&x),
                              &forms[side]));
    }
    sy_step *step = sy_matmul_step(plan, "matmul", run_product, operands);
    sy_step_access(step, plan, forms[0], SY_READS);
    sy_step_access(step, plan, forms[1], SY_READS);
    if (!may_go_direct(runtime, &operands->arguments))
        return SY_OK;
    return sy_step_scratch(step, plan,
                           sy_multiply_elements(&p, runtime,
                                                spare_bytes(&p, kernel, &operands->arguments), NULL,
                                                false));
}
