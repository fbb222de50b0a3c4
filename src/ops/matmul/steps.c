/* The parts of planning that sy_matmul's implementations share. */
#include "ops/matmul/matmul.h"

sy_step *sy_matmul_step(sy_plan *plan, const char *name,
                        sy_status (*run)(const sy_step *, sy_device *, void *),
                        const sy_operands *operands) {
    sy_step *step = sy_plan_step(plan, name, run, &operands->arguments, sizeof operands->arguments);
    if (operands->a) {
        sy_step_access(step, plan, operands->a, SY_READS);
        sy_step_access(step, plan, operands->b, SY_READS);
    }
    sy_step_access(step, plan, operands->c, sy_output_mode(operands));
    return step;
}

sy_product sy_matmul_step_product(const sy_step *step) {
    sy_operands operands = sy_operands_of(step->accesses, step->arguments);
    sy_product product;
    sy_product_of(&operands, step->accesses[0].space, &product);
    return product;
}

static sy_status make_dense(sy_plan *plan, const sy_array **operand, bool gather) {
    const sy_array *strided = *operand;
    SY_TRY(sy_plan_temporary(plan, &strided->view, operand));
    if (gather)
        sy_plan_copy(plan, "gather", strided, *operand);
    return SY_OK;
}

sy_status
sy_matmul_stage(const sy_operands *operands, sy_plan *plan,
                bool (*accepts)(const sy_matrix *matrix, int64_t rows, int64_t columns, int size),
                bool inputs_too, sy_status (*plan_dense)(const sy_operands *, sy_plan *)) {
    sy_product product;
    sy_product_of(operands, SY_NO_SPACE, &product);
    sy_operands dense = *operands;
    if (inputs_too && !accepts(&product.a, product.m, product.k, product.size))
        SY_TRY(make_dense(plan, &dense.a, true));
    if (inputs_too && !accepts(&product.b, product.k, product.n, product.size))
        SY_TRY(make_dense(plan, &dense.b, true));
    if (!accepts(&product.c, product.m, product.n, product.size))
        SY_TRY(make_dense(plan, &dense.c, sy_output_mode(operands) == SY_UPDATES));
    if (dense.c != operands->c)
        dense.arguments.staged_bytes = product.batch * product.m * product.n * product.size;
    SY_TRY(plan_dense(&dense, plan));
    if (dense.c != operands->c)
        sy_plan_copy(plan, "scatter", dense.c, operands->c);
    return SY_OK;
}

int64_t sy_product_bytes(const sy_product *p) {
    return p->size * ((p->a.batch ? p->batch : 1) * p->m * p->k +
                      (p->b.batch ? p->batch : 1) * p->k * p->n + p->batch * p->m * p->n);
}

double sy_product_operations(const sy_product *p) {
    return 2.0 * (double)p->batch * (double)p->m * (double)p->n * (double)p->k;
}
