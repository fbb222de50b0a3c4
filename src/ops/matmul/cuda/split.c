/* f32 products on the tensor cores. A step splits b, and one a unless the product does that itself.
 * The last multiplies them, and then does again whatever is in doubt. */
#include "ops/matmul/cuda/cuda.h"
#include "ops/matmul/cuda/halves.h"
#include "ops/matmul/cuda/kernels.h"

extern const unsigned char sy_image_split[], sy_image_split_end[];

#define FUSED(tier, width, stages)                                                                 \
    {sy_image_split, "sy_split_fused_" #tier "_" #width, SY_FUSED_THREADS,                         \
     SY_FUSED_SHARED_BYTES(width), true},

static const sy_split_kernels fused = SY_SPLIT_KERNELS(FUSED);
static const sy_cuda_kernel redo = {sy_image_split_end, "sy_split_redo", SY_DIRECT_THREADS, 0,
                                    true},
                            add = {sy_image_split_end, "sy_split_add", SY_SPLIT_ADDING_THREADS, 0,
                                   true};

enum {
    MOST_PARTS = 400,
    FEWEST_LINES = 8, /* cuBLAS has kernels of its own for fewer */
    WIDEST_FUSED = 128,
    FUSED_UP_TO = 300000000,        /* operations */
    MEMORY_MATTERS_FROM = 16 << 20, /* bytes */
    REDOING_BLOCKS_A_UNIT = 2
};

typedef struct packing_errand {
    sy_split_packing packing;
    int64_t of_columns; /* which leaves no padding, since these bytes name the form */
} packing_errand;

static sy_split_job job_of(sy_product *p, const sy_split_choice *choice) {
    if (choice->is_turned)
        sy_product_transpose(p);
    sy_split_job made = {sy_halves_for(p->a.batch ? p->batch : 1, p->m, p->k),
                         sy_halves_for(p->b.batch ? p->batch : 1, p->n, p->k),
                         p->batch,
                         p->m,
                         p->n,
                         .alpha = 1};
    if (choice->width)
        sy_split_tile(&made, choice->is_fused, choice->width, choice->parts);
    return made;
}

/* The workspace has the parts' sums, and then the doubts. */
static int64_t part_bytes(const sy_split_job *job) {
    return job->parts > 1 ? job->batch * job->parts * job->m * job->n * (int64_t)sizeof(float) : 0;
}

static int64_t workspace_bytes(const sy_split_job *job) {
    return part_bytes(job) + sy_split_doubt_bytes(job);
}

/* Rows are split in one pass and columns in two, so the larger operand becomes the rows. They get
 * no pass of their own if one tile's width uses them all, or if a launch costs more than that
 * gains. */
bool sy_cuda_split_choose(const sy_device *device, const sy_product *given,
                          sy_split_choice *choice) {
    sy_product p = *given;
    *choice = (sy_split_choice){2 * p.n > 3 * p.m, sy_min(p.m, p.n) <= WIDEST_FUSED ||
                                                       sy_product_operations(&p) <= FUSED_UP_TO};
    sy_split_job job = job_of(&p, choice);
    int64_t bytes = sy_product_bytes(&p);
    int64_t spare = 2 * bytes - sy_halves_bytes(&job.b, true) -
                    (choice->is_fused ? 0 : sy_halves_bytes(&job.a, false));
    sy_split_arrange(device, &job, choice->is_fused,
                     sy_clamp(sy_min(spare, INT32_MAX) / (p.batch * p.m * p.n * p.size + SY_KIB), 1,
                              MOST_PARTS));
    choice->width = job.width;
    choice->parts = job.parts;

    /* Where memory is the limit, cuBLAS wins unless the columns are few and the rows dense. */
    bool wastes_passes = p.m <= WIDEST_FUSED || (p.n <= SY_FUSED_ROWS && p.a.column != p.size);
    return workspace_bytes(&job) <= spare && sy_min(p.m, p.n) >= FEWEST_LINES &&
           (bytes < MEMORY_MATTERS_FROM || !wastes_passes);
}

static sy_status run_pack(const sy_step *step, sy_device *device, void *stream) {
    packing_errand own = *(const packing_errand *)step->arguments;
    own.packing.from.data = sy_step_data(step, 0);
    own.packing.to.data = sy_step_data(step, 1);
    return sy_split_pack(device, stream, own.packing, own.of_columns);
}

static sy_status run_product(const sy_step *step, sy_device *device, void *stream) {
    const sy_split_choice *choice = &((const sy_matmul_arguments *)step->arguments)->split;
    sy_split_product whole = {sy_matmul_step_product(step)};
    const sy_product *p = &whole.product;
    sy_split_job *job = &whole.split;
    *job = job_of(&whole.product, choice);
    job->b.data = sy_step_data(step, 3);
    job->a.data = choice->is_fused ? NULL : sy_step_data(step, 4);
    char *workspace = sy_step_data(step, step->count - 1);
    job->doubts = (uint8_t *)workspace + part_bytes(job);
    if (job->parts > 1) {
        job->c = (sy_matrix){workspace, p->m * p->n * p->size, p->n * p->size, p->size};
    } else {
        job->c = p->c;
        job->alpha = p->alpha.f32;
        job->beta = p->beta.f32;
    }
    int64_t tiles = sy_split_tiles(job),
            redoing = sy_min(4 * tiles, (int64_t)REDOING_BLOCKS_A_UNIT * device->units);
    SY_TRY(choice->is_fused ? sy_cuda_launch(device, stream, sy_split_kernel(device, &fused, job),
                                             sy_line_of(tiles), &whole)
                            : sy_split_multiply(device, stream, job));
    SY_TRY(sy_cuda_launch(device, stream, &redo, sy_line_of(redoing), &whole));
    if (job->parts == 1)
        return SY_OK;
    return sy_cuda_launch(device, stream, &add,
                          sy_line_of(sy_divide_up(p->batch * p->m * p->n, SY_SPLIT_ADDING_THREADS)),
                          &whole);
}

static sy_status load(sy_device *device) {
    SY_TRY(sy_split_load(device));
    SY_TRY(sy_split_kernels_load(device, &fused));
    SY_TRY(sy_cuda_kernel_load(device, &redo));
    return sy_cuda_kernel_load(device, &add);
}

/* Adds the step that splits the rows or the columns. b's is shared with later panels. */
static sy_status add_pack(const sy_operands *operands, sy_plan *plan, const packing_errand *own,
                          const sy_array **b_form, const sy_array **form) {
    bool is_b = own->of_columns != operands->arguments.split.is_turned;
    if (!is_b || !*b_form)
        SY_TRY(sy_plan_derive(
            plan, sy_plan_step(plan, is_b ? "split b" : "split a", run_pack, own, sizeof *own),
            is_b ? operands->b : operands->a, sy_halves_bytes(&own->packing.to, own->of_columns),
            is_b ? b_form : form));
    *form = is_b ? *b_form : *form;
    return SY_OK;
}

sy_status sy_cuda_split_plan(const sy_operands *operands, sy_plan *plan, const sy_array **b_form) {
    SY_TRY(load(plan->device));
    const sy_split_choice *choice = &operands->arguments.split;
    sy_product p;
    sy_product_of(operands, SY_NO_SPACE, &p);
    sy_split_job job = job_of(&p, choice);
    const packing_errand errands[] = {
        {{sy_matrix_transposed(p.b), p.n, p.k, job.b, choice->is_fused}, true},
        {{p.a, p.m, p.k, job.a}, false}};
    const sy_array *forms[2] = {NULL, NULL};
    int count = choice->is_fused ? 1 : 2;
    for (int i = 0; i < count; i++)
        SY_TRY(add_pack(operands, plan, &errands[i], b_form, &forms[i]));
    sy_step *step = sy_matmul_step(plan, "matmul", run_product, operands);
    for (int i = 0; i < count; i++)
        sy_step_access(step, plan, forms[i], SY_READS);
    return sy_step_scratch(step, plan, workspace_bytes(&job));
}
