/* i32 products on the tensor cores: a step packs each operand, and a third multiplies them. */
#include "ops/matmul/cuda/cuda.h"
#include "ops/matmul/cuda/kernels.h"

extern const unsigned char sy_image_pack[], sy_image_ampere[], sy_image_hopper[];

static const sy_cuda_kernel pack = {sy_image_pack, "sy_pack_limbs", SY_PACK_THREADS, 0};
static const sy_cuda_kernel scale = {sy_image_pack, "sy_scale_squares", SY_UNIT_SIDE, 0};

static const struct engine {
    sy_cuda_kernel kernel;
    int blocks; /* to a square, which keeps two multiprocessors busy */
} engines[SY_GPU_TIERS] = {
    {{sy_image_ampere, "sy_limbs_ampere", SY_AMPERE_THREADS, SY_AMPERE_SHARED_BYTES},
     SY_AMPERE_BLOCKS},
    {{sy_image_hopper, "sy_limbs_hopper", SY_HOPPER_THREADS, SY_HOPPER_SHARED_BYTES},
     SY_HOPPER_BLOCKS}};

enum {
    SCALE_ROW_BLOCKS = 16,
    /* What adding a part to c costs, in the time of one slab of all ten limb products. */
    PART_COST = 2
};

static sy_pack_arguments layout_of(const sy_product *p, int side) {
    sy_matrix from = side ? sy_matrix_transposed(p->b) : p->a;
    int64_t lines = side ? p->n : p->m;
    return (sy_pack_arguments){from,
                               lines,
                               p->k,
                               {from.batch ? p->batch : 1,
                                sy_round_up(lines, SY_UNIT_SIDE) / SY_SLAB_SIDE,
                                sy_divide_up(p->k, SY_SLAB_SIDE), NULL}};
}

static int64_t form_bytes(const sy_pack_arguments *layout) {
    return 4 * sy_slabs_plane(&layout->to) +
           sy_slabs_range_count(&layout->to) * (int64_t)sizeof(sy_value_range);
}

int64_t sy_cuda_limbs_scratch(const sy_product *product) {
    sy_pack_arguments a = layout_of(product, 0), b = layout_of(product, 1);
    return form_bytes(&a) + form_bytes(&b);
}

static sy_status run_pack(const sy_step *step, sy_device *device, void *stream) {
    sy_pack_arguments job = *(const sy_pack_arguments *)step->arguments;
    job.from.data = sy_step_data(step, 0);
    job.to.form = sy_step_data(step, 1);
    sy_blocks grid = {(unsigned)sy_slabs_range_count(&job.to), 1, 1};
    return sy_cuda_launch(device, stream, &pack, grid, &job);
}

/* Into how many parts to cut each of the squares that are left over from the full waves. */
static int64_t best_parts(int64_t squares, int64_t wave, int64_t depth) {
    int64_t best = 1, least_cost = depth;
    for (int64_t parts = 2; parts <= sy_min(depth, wave) && squares > 0; parts++) {
        int64_t cost =
            sy_divide_up(squares * parts, wave) * (sy_divide_up(depth, parts) + PART_COST);
        if (cost < least_cost) {
            least_cost = cost;
            best = parts;
        }
    }
    return best;
}

static sy_status run_product(const sy_step *step, sy_device *device, void *stream) {
    sy_limb_arguments job = {.product = sy_matmul_step_product(step)};
    job.a = layout_of(&job.product, 0).to;
    job.b = layout_of(&job.product, 1).to;
    job.a.form = sy_step_data(step, 3);
    job.b.form = sy_step_data(step, 4);

    int64_t squares = job.product.batch * (job.a.strips / 2) * (job.b.strips / 2);
    int64_t wave = sy_max(device->units / 2, 1);
    job.parts = best_parts(squares % wave, wave, job.a.depth);
    int64_t cut = job.parts > 1 ? squares % wave : 0;
    job.whole_squares = squares - cut;
    if (cut)
        SY_TRY(sy_cuda_launch(device, stream, &scale,
                              (sy_blocks){(unsigned)cut, SCALE_ROW_BLOCKS, 1}, &job));
    const struct engine *engine = &engines[sy_cuda_of(device)->tier];
    int64_t blocks = (job.whole_squares + cut * job.parts) * engine->blocks;
    return sy_cuda_launch(device, stream, &engine->kernel, sy_line_of(blocks), &job);
}

sy_status sy_cuda_limbs_load(sy_device *device) {
    SY_TRY(sy_cuda_kernel_load(device, &pack));
    SY_TRY(sy_cuda_kernel_load(device, &scale));
    return sy_cuda_kernel_load(device, &engines[sy_cuda_of(device)->tier].kernel);
}

sy_status sy_cuda_limbs_plan(const sy_operands *operands, sy_plan *plan, const sy_array **b_form) {
    SY_TRY(sy_cuda_limbs_load(plan->device));
    sy_product product;
    sy_product_of(operands, SY_NO_SPACE, &product);
    const sy_array *a_form = NULL;
    for (int side = *b_form ? 0 : 1; side >= 0; side--) {
        sy_pack_arguments layout = layout_of(&product, side);
        sy_step *step =
            sy_plan_step(plan, side ? "pack b" : "pack a", run_pack, &layout, sizeof layout);
        SY_TRY(sy_plan_derive(plan, step, side ? operands->b : operands->a, form_bytes(&layout),
                              side ? b_form : &a_form));
    }
    sy_step *step = sy_matmul_step(plan, "matmul", run_product, operands);
    sy_step_access(step, plan, a_form, SY_READS);
    sy_step_access(step, plan, *b_form, SY_READS);
    return SY_OK;
}
