/* f32 products on the tensor cores: a step splits each operand, and a third multiplies them and
 * then does again whatever is in doubt. */
#include "ops/matmul/cuda/cuda.h"
#include "ops/matmul/cuda/halves.h"
#include "ops/matmul/cuda/kernels.h"

#include <math.h>

extern const unsigned char sy_image_direct[];

static const sy_cuda_kernel ending = {sy_image_direct, "sy_split_end", SY_DIRECT_THREADS, 0, true};

enum {
    MOST_PARTS = 132,
    ENDING_BLOCKS_A_UNIT = 2
};

typedef struct packing_errand {
    sy_split_packing packing;
    int64_t of_columns;
} packing_errand;

static sy_split_job job_of(sy_product *p, const sy_split_choice *choice) {
    if (choice->is_turned)
        sy_product_transpose(p);
    return (sy_split_job){sy_halves_for(p->a.batch ? p->batch : 1, p->m, p->k),
                          sy_halves_for(p->b.batch ? p->batch : 1, p->n, p->k),
                          p->batch,
                          p->m,
                          p->n,
                          .alpha = 1,
                          .width = choice->width,
                          .parts = choice->parts};
}

/* The parts' sums, or the doubts. */
static int64_t workspace_bytes(const sy_split_job *job) {
    return job->parts > 1 ? job->batch * job->parts * job->m * job->n * (int64_t)sizeof(float)
                          : sy_split_doubt_bytes(job);
}

/* Rows are split in one pass and columns in two, so a b much larger than a and c becomes the rows.
 */
double sy_cuda_split_choose(const sy_device *device, sy_product p, sy_split_choice *choice) {
    static const double LAUNCHES_SECONDS = 14e-6;
    *choice = (sy_split_choice){.is_turned = p.n > 2 * p.m && p.k > 2 * p.m};
    sy_split_job job = job_of(&p, choice);
    int64_t a = sy_halves_bytes(&job.a, false), b = sy_halves_bytes(&job.b, true);
    int64_t c = p.batch * p.m * p.n * p.size, spare = 2 * sy_product_bytes(&p) - a - b;
    double seconds = sy_split_arrange(device, &job, sy_clamp(spare / c, 1, MOST_PARTS));
    choice->width = job.width;
    choice->parts = job.parts;
    return workspace_bytes(&job) > spare
               ? INFINITY
               : LAUNCHES_SECONDS + seconds + (double)(2 * a + 3 * b) / device->speeds.memory_rate;
}

static sy_status run_pack(const sy_step *step, sy_device *device, void *stream) {
    packing_errand own = *(const packing_errand *)step->arguments;
    own.packing.from.data = sy_step_data(step, 0);
    own.packing.to.data = sy_step_data(step, 1);
    return sy_split_pack(device, stream, own.packing, own.of_columns);
}

static sy_status run_product(const sy_step *step, sy_device *device, void *stream) {
    const sy_split_choice *choice = &((const sy_matmul_arguments *)step->arguments)->split;
    sy_split_ending whole = {sy_matmul_step_product(step)};
    const sy_product *p = &whole.product;
    sy_split_job *job = &whole.split;
    *job = job_of(&whole.product, choice);
    job->a.data = sy_step_data(step, choice->is_turned ? 4 : 3);
    job->b.data = sy_step_data(step, choice->is_turned ? 3 : 4);
    char *workspace = sy_step_data(step, 5);
    if (job->parts > 1) {
        job->c = (sy_matrix){workspace, p->m * p->n * p->size, p->n * p->size, p->size};
    } else {
        job->c = p->c;
        job->alpha = p->alpha.f32;
        job->beta = p->beta.f32;
        job->doubts = (uint8_t *)workspace;
    }
    SY_TRY(sy_split_multiply(device, stream, job));
    int64_t tiles =
        p->batch * sy_divide_up(p->m, SY_DIRECT_SIDE) * sy_divide_up(p->n, SY_DIRECT_SIDE);
    int64_t blocks = sy_min(tiles, (int64_t)ENDING_BLOCKS_A_UNIT * device->units);
    return sy_cuda_launch(device, stream, &ending, (sy_blocks){(unsigned)blocks, 1, 1}, &whole);
}

sy_status sy_cuda_split_plan(const sy_operands *operands, sy_plan *plan, const sy_array **b_form) {
    SY_TRY(sy_split_load(plan->device));
    SY_TRY(sy_cuda_kernel_load(plan->device, &ending));
    const sy_split_choice *choice = &operands->arguments.split;
    sy_product p;
    sy_product_of(operands, SY_NO_SPACE, &p);
    sy_split_job job = job_of(&p, choice);
    const sy_array *a_form = NULL;
    for (int side = *b_form ? 0 : 1; side >= 0; side--) {
        packing_errand own =
            side == choice->is_turned
                ? (packing_errand){{p.a, p.m, p.k, job.a}, false}
                : (packing_errand){{sy_matrix_transposed(p.b), p.n, p.k, job.b}, true};
        sy_step *step =
            sy_plan_step(plan, side ? "split b" : "split a", run_pack, &own, sizeof own);
        SY_TRY(sy_plan_derive(plan, step, side ? operands->b : operands->a,
                              sy_halves_bytes(&own.packing.to, own.of_columns),
                              side ? b_form : &a_form));
    }
    sy_step *step = sy_matmul_step(plan, "matmul", run_product, operands);
    sy_step_access(step, plan, a_form, SY_READS);
    sy_step_access(step, plan, *b_form, SY_READS);
    return sy_step_scratch(step, plan, workspace_bytes(&job));
}
