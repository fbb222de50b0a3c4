/* sy_matmul's plans for the CPU. */
#include "ops/matmul/cpu/driver.h"

#include "array/scalar.h"

#include <math.h>

/* A small c has too few tiles for the threads, and one with few rows would have each of them read b
 * in narrow columns. A long k is then cut into parts too. Their number follows from the shape
 * alone, which keeps the result the same on any number of threads. */
enum {
    SMALL_SIDE = 128,
    SMALL_PART_DEPTH = 1024,
    MOST_PARTS = 32,
    DEPTH_A_ROW = 16 /* in a part, so that adding the parts up costs little beside reading b */
};

/* c's rows are dense. */
static int64_t depth_parts(const sy_product *p) {
    if (p->batch > 1 || p->m > SMALL_SIDE)
        return 1;
    if (p->n <= SMALL_SIDE && p->k >= 4 * (int64_t)SMALL_PART_DEPTH)
        return sy_min(p->k / SMALL_PART_DEPTH, MOST_PARTS);
    int64_t bytes = p->b.column == p->size ? p->k * p->n * p->size : 0;
    bool is_narrow = p->k >= 2 * p->n && p->m <= SY_FEW_ROWS;
    /* Many threads can share long rows, as long as their columns stay in their caches. */
    bool has_long_rows = p->n * p->size >= 8 * SY_KIB;
    if (bytes < (is_narrow ? 512 * SY_KIB : has_long_rows ? 32 * SY_MIB : 4 * SY_MIB))
        return 1;
    return sy_clamp(p->k / (DEPTH_A_ROW * p->m), 1,
                    bytes < 4 * SY_MIB ? MOST_PARTS / 2 : MOST_PARTS);
}

static int64_t multiply(const sy_product *product, const sy_runtime *runtime, int64_t most_scratch,
                        char *scratch, bool runs) {
    sy_schedule schedule;
    schedule.product = *product;
    schedule.scratch = scratch;
    sy_schedule_elements(&schedule, runtime, most_scratch);
    if (runs)
        sy_schedule_run(&schedule, runtime);
    return sy_schedule_scratch(&schedule);
}

/* The parts are a batch, and what is left over is one more. Adding them up is a product too: for
 * each row of c, a row of ones times that row of every part. */
static int64_t multiply_in_parts(const sy_product *p, const sy_runtime *runtime,
                                 int64_t most_scratch, char *scratch, bool runs) {
    int64_t parts = depth_parts(p), depth = p->k / parts;
    int64_t part_bytes = sy_round_up(p->m * p->n * p->size, SY_CACHE_LINE),
            sums_bytes = (parts + 1) * part_bytes;
    sy_number one = sy_number_of(p->type, 1);

    sy_product stages[3] = {*p, *p, *p}, *batch = &stages[0], *rest = &stages[1],
               *total = &stages[2];
    batch->batch = parts;
    batch->k = depth;
    batch->a.batch = depth * p->a.column;
    batch->b.batch = depth * p->b.row;
    rest->k = p->k - parts * depth;
    batch->c = rest->c = (sy_matrix){scratch, part_bytes, p->n * p->size, p->size};
    batch->alpha = rest->alpha = one;
    batch->beta = rest->beta = (sy_number){0};
    if (runs) {
        rest->a.data += parts * batch->a.batch;
        rest->b.data += parts * batch->b.batch;
        rest->c.data += parts * part_bytes;
    }
    total->batch = p->m;
    total->m = 1;
    total->k = parts + 1;
    total->a = (sy_matrix){(char *)&one, 0, 0, 0};
    total->b = (sy_matrix){scratch, p->n * p->size, part_bytes, p->size};
    total->c = (sy_matrix){p->c.data, p->c.row, 0, p->c.column};

    int64_t most = 0;
    for (size_t i = 0; i < SY_LENGTH(stages); i++)
        most = sy_max(most, multiply(&stages[i], runtime, most_scratch - sums_bytes,
                                     runs ? scratch + sums_bytes : NULL, runs));
    return sums_bytes + most;
}

int64_t sy_multiply_elements(const sy_product *product, const sy_runtime *runtime,
                             int64_t most_scratch, char *scratch, bool runs) {
    sy_product upright = *product;
    sy_product_stand_up(&upright);
    return (depth_parts(&upright) > 1 ? multiply_in_parts : multiply)(&upright, runtime,
                                                                      most_scratch, scratch, runs);
}

static sy_status run_direct(const sy_step *step, sy_device *device, void *stream) {
    (void)stream;
    sy_product product = sy_matmul_step_product(step);
    sy_multiply_elements(&product, device->runtime, sy_scratch_budget(&product, step->arguments),
                         sy_step_data(step, step->count - 1), true);
    return SY_OK;
}

static sy_status run_briefly(const sy_step *step, sy_device *device, void *stream) {
    (void)device, (void)stream;
    sy_operands operands = sy_operands_of(step->accesses, step->arguments);
    sy_matmul_cpu_briefly(&operands);
    return SY_OK;
}

static sy_status plan_direct(const sy_operands *operands, const sy_product *product,
                             sy_plan *plan) {
    int64_t bytes =
        sy_multiply_elements(product, plan->device->runtime,
                             sy_scratch_budget(product, &operands->arguments), NULL, false);
    return sy_step_scratch(sy_matmul_step(plan, "matmul", run_direct, operands), plan, bytes);
}

static sy_status plan_dense(const sy_operands *operands, sy_plan *plan) {
    sy_product product;
    sy_product_of(operands, SY_NO_SPACE, &product);
    sy_matmul_algorithm algorithm = operands->arguments.algorithm;
    if (product.k == 0 || algorithm == SY_MATMUL_DIRECT ||
        (algorithm == SY_MATMUL_AUTO &&
         !sy_cpu_limbs_pay(operands, &product, plan->device->runtime)))
        return plan_direct(operands, &product, plan);
    plan->algorithm = sy_matmul_algorithm_names[SY_MATMUL_LIMBS];
    return sy_cpu_limbs_plan(operands, &product, plan);
}

static bool has_dense_line(const sy_matrix *matrix, int64_t rows, int64_t columns, int size) {
    (void)rows, (void)columns;
    return matrix->row == size || matrix->column == size;
}

static sy_status plan(const sy_operands *operands, sy_plan *made) {
    if (operands->arguments.algorithm > SY_MATMUL_LIMBS)
        return sy_fail(SY_INVALID, "the algorithm %s needs a CUDA device, and this is the CPU",
                       sy_matmul_algorithm_names[operands->arguments.algorithm]);
    if (sy_matmul_is_brief(operands)) {
        sy_matmul_step(made, "matmul", run_briefly, operands);
        return SY_OK;
    }
    return sy_matmul_stage(operands, made, has_dense_line, false, plan_dense);
}

static sy_estimate estimate(const sy_operands *operands, const sy_device *device) {
    sy_product product;
    sy_product_of(operands, SY_NO_SPACE, &product);
    const sy_speeds *speeds = &device->speeds;
    double rate = product.type == SY_F32   ? speeds->f32_rate
                  : product.type == SY_F64 ? speeds->f64_rate
                  : product.type == SY_I32 ? fmax(speeds->i8_rate / 10, speeds->f32_rate / 2)
                                           : speeds->f64_rate / 4;
    if (operands->arguments.algorithm > SY_MATMUL_LIMBS)
        return (sy_estimate){INFINITY, 0};
    return (sy_estimate){sy_product_operations(&product) / rate +
                             (double)sy_product_bytes(&product) / speeds->memory_rate,
                         0};
}

const sy_matmul_implementation sy_matmul_cpu = {plan, estimate, NULL};
