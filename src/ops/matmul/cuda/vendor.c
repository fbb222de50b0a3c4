/* f32 and f64 products through cuBLAS. */
#include "ops/matmul/cuda/cuda.h"

#include "array/scalar.h"
#include "device/cuda/blas.h"
#include "ops/matmul/cuda/kernels.h"

extern const unsigned char sy_image_parts[];

static const sy_cuda_kernel adding_kernels[] = {
    [SY_F32] = {sy_image_parts, "sy_add_parts_f32", SY_PARTS_THREADS},
    [SY_F64] = {sy_image_parts, "sy_add_parts_f64", SY_PARTS_THREADS}};

enum {
    WHOLE_WORKSPACE = 32 * SY_MIB, /* what cuBLAS's manual recommends for Hopper */
    WORKSPACE_ALIGNMENT = 256,
    TILE_SIDE = 64,
    LEAST_CUT_DEPTH = 1280,
    LEAST_PART_DEPTH = 128,
    FEWEST_PARTS = 4,
    MOST_PARTS = 64
};

static int64_t scratch_bytes(const sy_product *p) {
    return sy_min(sy_round_up(2 * sy_product_bytes(p), WORKSPACE_ALIGNMENT), WHOLE_WORKSPACE);
}

/* With less than its whole workspace, cuBLAS hardly cuts k, and a small c then leaves most of the
 * device idle. So the parts are made here, in at most half of the scratch memory. */
static int64_t depth_parts(const sy_device *device, const sy_product *p) {
    if (p->batch > 1 || p->k < LEAST_CUT_DEPTH || scratch_bytes(p) == WHOLE_WORKSPACE)
        return 1;
    int64_t tiles = sy_divide_up(p->m, TILE_SIDE) * sy_divide_up(p->n, TILE_SIDE);
    int64_t useful = sy_min(device->units / tiles, p->k / LEAST_PART_DEPTH);
    int64_t fitting = scratch_bytes(p) / (2 * p->m * p->n * p->size);
    int64_t parts = sy_min(sy_min(useful, fitting), MOST_PARTS);
    return parts < FEWEST_PARTS ? 1 : parts;
}

static bool is_column_major(const sy_matrix *matrix, int64_t rows, int64_t columns, int size) {
    return matrix->row == size && (columns == 1 || matrix->column >= rows * size);
}

static bool accepts(const sy_matrix *matrix, int64_t rows, int64_t columns, int size) {
    sy_matrix transposed = sy_matrix_transposed(*matrix);
    return matrix->batch >= 0 && (is_column_major(matrix, rows, columns, size) ||
                                  is_column_major(&transposed, columns, rows, size));
}

bool sy_cuda_vendor_takes_as_is(const sy_product *p) {
    return accepts(&p->a, p->m, p->k, p->size) && accepts(&p->b, p->k, p->n, p->size) &&
           accepts(&p->c, p->m, p->n, p->size);
}

static struct sy_blas_matrix describe(const sy_matrix *matrix, int64_t rows, int64_t columns,
                                      int size) {
    bool transposed = !is_column_major(matrix, rows, columns, size);
    int64_t lead =
        transposed ? sy_max(matrix->row / size, columns) : sy_max(matrix->column / size, rows);
    return (struct sy_blas_matrix){matrix->data, transposed, lead, matrix->batch / size};
}

static sy_status multiply(sy_device *device, void *stream, sy_product p, bool in_tf32,
                          char *workspace, int64_t bytes) {
    if (!is_column_major(&p.c, p.m, p.n, p.size))
        sy_product_transpose(&p);
    bool doubles = p.type == SY_F64;
    /* cuBLAS chooses by the workspace's size, so it is told what was asked for, not what
     * was got. */
    sy_blas_gemm gemm = {.doubles = doubles,
                         .in_tf32 = in_tf32,
                         .m = p.m,
                         .n = p.n,
                         .k = p.k,
                         .batch = p.batch,
                         .alpha = doubles ? p.alpha.f64 : (double)p.alpha.f32,
                         .beta = doubles ? p.beta.f64 : (double)p.beta.f32,
                         .a = describe(&p.a, p.m, p.k, p.size),
                         .b = describe(&p.b, p.k, p.n, p.size),
                         .c = describe(&p.c, p.m, p.n, p.size),
                         .workspace = workspace,
                         .workspace_bytes = (size_t)bytes};
    return sy_blas_run(device, stream, &gemm);
}

/* The parts are a batch. Their depth keeps the operands' alignment. */
static sy_status multiply_in_parts(sy_device *device, void *stream, sy_product p, bool in_tf32,
                                   char *scratch) {
    const int64_t parts = depth_parts(device, &p), bytes = scratch_bytes(&p);
    if (parts == 1)
        return multiply(device, stream, p, in_tf32, scratch, bytes);
    if (!is_column_major(&p.c, p.m, p.n, p.size))
        sy_product_transpose(&p);
    sy_parts_arguments job = {p, parts, p.k / parts / 4 * 4, scratch};
    sy_product batch = p;
    batch.batch = parts;
    batch.k = job.part_depth;
    batch.a.batch = batch.k * p.a.column;
    batch.b.batch = batch.k * p.b.row;
    batch.c = (sy_matrix){scratch, p.m * p.n * p.size, p.size, p.m * p.size};
    batch.alpha = sy_number_of(p.type, 1);
    batch.beta = (sy_number){0};
    int64_t used = sy_round_up(parts * batch.c.batch, WORKSPACE_ALIGNMENT);
    SY_TRY(multiply(device, stream, batch, in_tf32, scratch + used, bytes - used));
    return sy_cuda_launch(device, stream, &adding_kernels[p.type],
                          sy_line_of(sy_divide_up(p.m * p.n, SY_PARTS_ELEMENTS)), &job);
}

static sy_status run(const sy_step *step, sy_device *device, void *stream) {
    bool in_tf32 = ((const sy_matmul_arguments *)step->arguments)->algorithm == SY_MATMUL_TF32;
    return multiply_in_parts(device, stream, sy_matmul_step_product(step), in_tf32,
                             sy_step_data(step, 3));
}

static sy_status plan_dense(const sy_operands *operands, sy_plan *plan) {
    sy_product product;
    sy_product_of(operands, SY_NO_SPACE, &product);
    if (depth_parts(plan->device, &product) > 1)
        SY_TRY(sy_cuda_kernel_load(plan->device, &adding_kernels[product.type]));
    return sy_step_scratch(sy_matmul_step(plan, "matmul", run, operands), plan,
                           scratch_bytes(&product));
}

sy_status sy_cuda_vendor_plan(const sy_operands *operands, sy_plan *plan) {
    SY_TRY(sy_blas_start(plan->device));
    return sy_matmul_stage(operands, plan, accepts, true, plan_dense);
}

sy_status sy_cuda_engine_prepare(sy_device *device, const sy_engine_job *job) {
    (void)job;
    return sy_blas_start(device);
}

sy_status sy_cuda_engine_run(sy_device *device, void *stream, const sy_engine_job *job) {
    return multiply(device, stream, job->product, false, job->workspace, SY_ENGINE_WORKSPACE_BYTES);
}
