/* sy_matmul's plans for CUDA: the choice of an algorithm, and panels that overlap it with
 * transfers. */
#include "ops/matmul/cuda/cuda.h"

#include "device/cuda/blas.h"
#include "ops/matmul/cuda/halves.h"
#include "ops/matmul/cuda/kernels.h"

extern const unsigned char sy_image_direct[], sy_image_wide[];

static const sy_cuda_kernel direct_kernels[] = {
    [SY_I32] = {sy_image_direct, "sy_matmul_i32", SY_DIRECT_THREADS, 0},
    [SY_I64] = {sy_image_direct, "sy_matmul_i64", SY_DIRECT_THREADS, 0},
    [SY_F32] = {sy_image_direct, "sy_matmul_f32", SY_DIRECT_THREADS, 0},
    [SY_F64] = {sy_image_direct, "sy_matmul_f64", SY_DIRECT_THREADS, 0}};

static const sy_cuda_kernel wide_kernels[] = {
    [SY_F32] = {sy_image_wide, "sy_wide_product_f32", SY_WIDE_THREADS, 0, true},
    [SY_F64] = {sy_image_wide, "sy_wide_product_f64", SY_WIDE_THREADS, 0, true}};

enum {
    MOST_PANELS =
        3, /* each transfer ends with the bus idle, which costs more than further overlap gains */
    LEAST_PANEL_BYTES = 12 << 20, /* of a and c; below it, the ring's threads are not all busy */
    LEAST_PART_DEPTH = 256,
    BLOCKS_A_UNIT = 4,
    MOST_WIDE_TILES = 850,
    SHALLOW_DEPTH = 128,    /* up to which a call of cuBLAS takes longer than a second wave */
    LEAST_WIDE_DEPTH = 192, /* for each block of a cluster */
    LEAST_PAIRED_DEPTH = 420,
    MOST_WIDE_DEPTH = 1024,
    MOST_SMALL_DEPTH = 2560, /* instead, where a product is too small to split */
    MOST_F64_DEPTH = 600,    /* of all waves, each of which takes a shallow one to begin and end */
    LARGEST_CLUSTER = 8,
    LEAST_SPLIT_DEPTH = 64 /* below it, plain sums are the more accurate */
};

/* The operations from which an algorithm's extra launches, or its library, pay. */
static const double LIMBS_FROM = 8e7, SPLIT_FROM = 2e8, CUBLAS_FROM = 5e6;
static const double CUBLAS_SETUP_SECONDS = 0.15;

static bool is_float(sy_type type) {
    return type == SY_F32 || type == SY_F64;
}

/* An integer product with few tiles is also cut along k, after c has been scaled. */
static sy_status run_direct(const sy_step *step, sy_device *device, void *stream) {
    sy_direct_arguments job = {.product = sy_matmul_step_product(step), .parts = 1};
    const sy_product *p = &job.product;
    const sy_cuda_kernel *kernel = &direct_kernels[p->type];
    int64_t tiles =
        p->batch * sy_divide_up(p->m, SY_DIRECT_SIDE) * sy_divide_up(p->n, SY_DIRECT_SIDE);
    sy_blocks grid = sy_line_of(sy_min(tiles, INT32_MAX));
    int64_t parts = is_float(p->type) ? 1
                                      : sy_min((int64_t)device->units * BLOCKS_A_UNIT / tiles,
                                               p->k / LEAST_PART_DEPTH);
    if (parts > 1) {
        sy_direct_arguments scaling = job;
        scaling.product.k = 0;
        SY_TRY(sy_cuda_launch(device, stream, kernel, grid, &scaling));
        job.parts = parts;
        grid.y = (unsigned)parts;
    }
    job.part_depth = sy_round_up(sy_divide_up(p->k, job.parts), SY_DIRECT_DEPTH);
    return sy_cuda_launch(device, stream, kernel, grid, &job);
}

static sy_status run_wide(const sy_step *step, sy_device *device, void *stream) {
    sy_product p = sy_matmul_step_product(step);
    unsigned parts = ((const sy_matmul_arguments *)step->arguments)->wide_parts;
    sy_blocks grid = {(unsigned)sy_divide_up(p.m, SY_WIDE_SIDE) * parts,
                      (unsigned)sy_min(sy_divide_up(p.n, SY_WIDE_SIDE), UINT16_MAX),
                      (unsigned)sy_min(p.batch, UINT16_MAX), parts};
    return sy_cuda_launch(device, stream, &wide_kernels[p.type], grid, &p);
}

static int64_t wide_tiles(const sy_product *p) {
    return p->batch * sy_divide_up(p->m, SY_WIDE_SIDE) * sy_divide_up(p->n, SY_WIDE_SIDE);
}

/* The blocks that share each tile, while a multiprocessor gets one, or two deep ones. */
static unsigned wide_parts(const sy_device *device, const sy_product *p) {
    if (!sy_split_is_on_hopper(device))
        return 1;
    int64_t alone = sy_min(device->units / wide_tiles(p), p->k / LEAST_WIDE_DEPTH);
    int64_t paired = sy_min(2 * (int64_t)device->units / wide_tiles(p), p->k / LEAST_PAIRED_DEPTH);
    return (unsigned)sy_clamp(sy_max(alone, paired), 1, LARGEST_CLUSTER);
}

/* For tensor cores that gain on f32, or else AUTO. Where wide could serve, cuBLAS cuts k into
 * parts, and split would be the less accurate. */
static sy_matmul_algorithm choose_for_f32(const sy_device *device, const sy_product *p,
                                          sy_split_choice *split) {
    if (p->type != SY_F32 || !sy_split_suits(device))
        return SY_MATMUL_AUTO;
    bool is_one_wave = wide_tiles(p) <= (int64_t)device->units * SY_WIDE_BLOCKS;
    bool loads_well = p->a.column == p->size && p->a.row % 16 == 0 && p->k >= LEAST_PART_DEPTH;
    int64_t part_depth = sy_divide_up(p->k, wide_parts(device, p));
    if (wide_tiles(p) <= MOST_WIDE_TILES && part_depth <= MOST_WIDE_DEPTH)
        return is_one_wave || loads_well || p->k <= SHALLOW_DEPTH ? SY_MATMUL_WIDE : SY_MATMUL_AUTO;
    if (sy_product_operations(p) < SPLIT_FROM)
        return is_one_wave && part_depth <= MOST_SMALL_DEPTH ? SY_MATMUL_WIDE : SY_MATMUL_AUTO;
    return p->k >= LEAST_SPLIT_DEPTH && sy_cuda_split_choose(device, p, split) ? SY_MATMUL_SPLIT
                                                                               : SY_MATMUL_AUTO;
}

/* While a call of cuBLAS would take longer on the host than this does on the device. */
static bool is_wide_in_f64(const sy_device *device, const sy_product *p) {
    if (p->type != SY_F64 || !sy_split_suits(device))
        return false;
    int64_t waves = sy_divide_up(wide_tiles(p), (int64_t)device->units * SY_WIDE_BLOCKS);
    return waves * (p->k / wide_parts(device, p) + SHALLOW_DEPTH) <= MOST_F64_DEPTH;
}

static sy_matmul_algorithm choose(const sy_device *device, const sy_operands *operands,
                                  const sy_product *p, sy_split_choice *split) {
    double operations = sy_product_operations(p);
    if (p->k == 0)
        return SY_MATMUL_DIRECT;
    if (operands->arguments.algorithm == SY_MATMUL_SPLIT)
        sy_cuda_split_choose(device, p, split);
    if (operands->arguments.algorithm != SY_MATMUL_AUTO)
        return operands->arguments.algorithm;
    sy_matmul_algorithm on_tensor_cores = choose_for_f32(device, p, split);
    if (on_tensor_cores != SY_MATMUL_AUTO)
        return on_tensor_cores;
    if (is_wide_in_f64(device, p))
        return SY_MATMUL_WIDE;
    if (is_float(p->type))
        return operations >= CUBLAS_FROM || p->k > LEAST_PART_DEPTH ? SY_MATMUL_CUBLAS
                                                                    : SY_MATMUL_DIRECT;
    bool limbs = p->type == SY_I32 && operations >= LIMBS_FROM &&
                 sy_min(sy_min(p->m, p->n), p->k) >= 32 &&
                 sy_cuda_limbs_scratch(p) <= 2 * sy_product_bytes(p);
    return limbs ? SY_MATMUL_LIMBS : SY_MATMUL_DIRECT;
}

static bool crosses_the_bus(const sy_array *array, const sy_device *device) {
    return sy_storage_is_lent(array->storage) && array->storage->home != device->index;
}

/* A batch is cut between its products, and one product between rows, if those lie one after
 * another. */
static int64_t panel_length(const sy_product *p) {
    int64_t length = p->batch > 1 ? p->batch : p->m;
    int64_t bytes = p->batch * p->m * (p->k + p->n) * p->size;
    bool in_order =
        p->batch > 1 ? p->a.batch != 0 : p->a.row > p->a.column && p->c.row > p->c.column;
    int64_t panels = in_order ? sy_clamp(bytes / LEAST_PANEL_BYTES, 1, MOST_PANELS) : 1;
    return sy_round_up(sy_divide_up(length, panels), p->batch > 1 ? 1 : 2 * SY_UNIT_SIDE);
}

static sy_status plan_panel(const sy_operands *operands, sy_matmul_algorithm algorithm,
                            sy_plan *plan, const sy_array **b_form) {
    if (algorithm == SY_MATMUL_LIMBS)
        return sy_cuda_limbs_plan(operands, plan, b_form);
    if (algorithm == SY_MATMUL_SPLIT)
        return sy_cuda_split_plan(operands, plan, b_form);
    if (algorithm >= SY_MATMUL_CUBLAS)
        return sy_cuda_vendor_plan(operands, plan);
    bool is_wide = algorithm == SY_MATMUL_WIDE;
    sy_matmul_step(plan, "matmul", is_wide ? run_wide : run_direct, operands);
    return sy_cuda_kernel_load(plan->device,
                               &(is_wide ? wide_kernels : direct_kernels)[operands->c->view.type]);
}

static sy_status plan_panels(const sy_operands *whole, const sy_product *p,
                             sy_matmul_algorithm algorithm, sy_plan *plan) {
    int64_t length = p->batch > 1 ? p->batch : p->m, step = panel_length(p);
    const sy_array *b_form = NULL;
    for (int64_t first = 0; first < length; first += step) {
        sy_operands panel = *whole;
        int64_t end = sy_min(first + step, length);
        SY_TRY(sy_plan_part(plan, whole->a, p->batch > 1 ? 0 : whole->a->view.rank - 2, first, end,
                            &panel.a));
        SY_TRY(sy_plan_part(plan, whole->c, p->batch > 1 ? 0 : whole->c->view.rank - 2, first, end,
                            &panel.c));
        if (p->b.batch) {
            SY_TRY(sy_plan_part(plan, whole->b, 0, first, end, &panel.b));
            b_form = NULL;
        }
        SY_TRY(plan_panel(&panel, algorithm, plan, &b_form));
    }
    return SY_OK;
}

/* Panels give the bits of the whole, or count as another algorithm: cuBLAS rounds differently for
 * another shape. Each panel of a split product would have a workspace for its parts. */
static bool can_cut(const sy_operands *operands, const sy_product *p,
                    sy_matmul_algorithm algorithm) {
    const sy_split_choice *split = &operands->arguments.split;
    return p->k > 0 && panel_length(p) < (p->batch > 1 ? p->batch : p->m) &&
           (algorithm != SY_MATMUL_SPLIT || split->parts == 1) &&
           (algorithm < SY_MATMUL_CUBLAS || sy_cuda_vendor_takes_as_is(p));
}

static sy_status plan(const sy_operands *given, sy_plan *made) {
    sy_operands operands = *given;
    sy_product p;
    sy_product_of(given, SY_NO_SPACE, &p);
    bool is_free = given->arguments.algorithm == SY_MATMUL_AUTO;
    sy_matmul_algorithm algorithm = choose(made->device, given, &p, &operands.arguments.split);
    if (is_free && algorithm == SY_MATMUL_CUBLAS && sy_blas_start(made->device) != SY_OK)
        algorithm = SY_MATMUL_DIRECT;

    if (algorithm == SY_MATMUL_WIDE)
        operands.arguments.wide_parts = wide_parts(made->device, &p);

    bool cuts = can_cut(&operands, &p, algorithm);
    bool gains = cuts && (crosses_the_bus(given->a, made->device) ||
                          crosses_the_bus(given->c, made->device));
    if (is_free && gains && algorithm == SY_MATMUL_CUBLAS)
        algorithm = SY_MATMUL_CUBLAS_PANELS;
    made->algorithm = sy_matmul_algorithm_names[algorithm];
    if (algorithm == SY_MATMUL_CUBLAS_PANELS ? cuts : gains && algorithm < SY_MATMUL_CUBLAS)
        return plan_panels(&operands, &p, algorithm, made);
    return plan_panel(&operands, algorithm, made, &(const sy_array *){NULL});
}

static sy_estimate estimate(const sy_operands *operands, const sy_device *device) {
    sy_product p;
    sy_product_of(operands, SY_NO_SPACE, &p);
    const sy_speeds *speeds = &device->speeds;
    sy_matmul_algorithm algorithm = choose(device, operands, &p, &(sy_split_choice){0});
    double rate = p.type == SY_F64 ? speeds->f64_rate : speeds->f32_rate;
    bool packs = algorithm == SY_MATMUL_LIMBS || algorithm == SY_MATMUL_SPLIT;
    if (packs)
        rate = speeds->i8_rate / (algorithm == SY_MATMUL_LIMBS ? 10 : 8);
    else if (algorithm == SY_MATMUL_DIRECT)
        rate /= p.type == SY_I64 ? 8 : 2.5;
    bool loads = algorithm >= SY_MATMUL_CUBLAS && !sy_blas_is_started(device);
    return (sy_estimate){(packs ? 4 : 1) * 3e-6 + sy_product_operations(&p) / rate +
                             (double)sy_product_bytes(&p) / speeds->memory_rate,
                         loads ? CUBLAS_SETUP_SECONDS : 0};
}

const sy_matmul_implementation sy_matmul_cuda = {plan, estimate, sy_blas_start,
                                                 sy_cuda_engine_prepare, sy_cuda_engine_run};
