/* f32 and f64 products through cuBLAS. */
#include "device/cuda/blas.h"
#include "ops/matmul/cuda/cuda.h"
#include "ops/matmul/cuda/halves.h"

/* On Hopper, cuBLAS will not cut k into parts with a byte less than its manual recommends, and a
 * deep product with a small c then takes twice as long. */
static int64_t workspace_bytes(const sy_device *device, const sy_product *p) {
    const int64_t recommended = 32 * SY_MIB;
    bool needs_parts =
        sy_split_is_on_hopper(device) && p->k >= 512 && p->batch * p->m * p->n <= 1 << 20;
    return needs_parts ? recommended
                       : sy_min(sy_round_up(2 * sy_product_bytes(p), 256), recommended);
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
    /* cuBLAS chooses by the workspace's size, so it is told what was asked for, not what was got.
     */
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

static sy_status run(const sy_step *step, sy_device *device, void *stream) {
    sy_product p = sy_matmul_step_product(step);
    bool in_tf32 = ((const sy_matmul_arguments *)step->arguments)->algorithm == SY_MATMUL_TF32;
    return multiply(device, stream, p, in_tf32, sy_step_data(step, 3), workspace_bytes(device, &p));
}

static sy_status plan_dense(const sy_operands *operands, sy_plan *plan) {
    sy_product product;
    sy_product_of(operands, SY_NO_SPACE, &product);
    return sy_step_scratch(sy_matmul_step(plan, "matmul", run, operands), plan,
                           workspace_bytes(plan->device, &product));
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
