/* What the library's kernels do, as plain loops over the same arguments and the same packed
 * layout. */
#include "fake.h"

#include "base/common.h"
#include "base/walk.h"
#include "device/cuda/loop.h"
#include "ops/matmul/cuda/kernels.h"
#include "ops/matmul/cuda/split.h"
#include "ops/stencil/cuda/kernels.h"

#include <stdlib.h>

static void walk_from(const sy_walk *walk, int axis, char *to, const char *from) {
    if (axis < walk->rank) {
        for (int64_t i = 0; i < walk->axes[axis].count; i++)
            walk_from(walk, axis + 1, to + i * walk->axes[axis].to,
                      from ? from + i * walk->axes[axis].from : NULL);
        return;
    }
    if (((uintptr_t)to | (uintptr_t)from) % (uintptr_t)walk->item != 0)
        fake_fault();
    memcpy(to, from ? (const void *)from : (uint64_t[]){walk->value, walk->value},
           (size_t)walk->item);
}

static void run_walk(const void *arguments, unsigned blocks) {
    (void)blocks;
    const sy_walk *walk = arguments;
    if (!fake_is_reachable(walk->to) || (walk->from && !fake_is_reachable(walk->from)))
        fake_fault();
    else
        walk_from(walk, 0, walk->to, walk->from);
}

static char *element(const sy_matrix *matrix, int64_t batch, int64_t row, int64_t column) {
    return matrix->data + batch * matrix->batch + row * matrix->row + column * matrix->column;
}

#define DEFINE_PRODUCT(type, field)                                                                \
    static void multiply_##field(const sy_product *p, int64_t batch, int64_t i, int64_t j,         \
                                 bool adds) {                                                      \
        __typeof__(type) sum = 0, *c = (void *)element(&p->c, batch, i, j);                        \
        for (int64_t k = 0; k < p->k; k++)                                                         \
            sum += *(type *)element(&p->a, batch, i, k) * *(type *)element(&p->b, batch, k, j);    \
        *c = (p->k ? p->alpha.field * sum : 0) + (adds          ? *c                               \
                                                  : p->beta.u64 ? p->beta.field * *c               \
                                                                : 0);                              \
    }
DEFINE_PRODUCT(uint32_t, u32)
DEFINE_PRODUCT(uint64_t, u64)
DEFINE_PRODUCT(float, f32)
DEFINE_PRODUCT(double, f64)

static void run_direct(const void *arguments, unsigned blocks) {
    (void)blocks;
    static void (*const multiply[])(const sy_product *, int64_t, int64_t, int64_t,
                                    bool) = {[SY_I32] = multiply_u32,
                                             [SY_I64] = multiply_u64,
                                             [SY_F32] = multiply_f32,
                                             [SY_F64] = multiply_f64};
    const sy_direct_arguments *job = arguments;
    const sy_product *p = &job->product;
    if (!fake_is_reachable(p->c.data) || job->parts * job->part_depth < p->k)
        fake_fault();
    for (int64_t at = 0; at < p->batch * p->m * p->n; at++)
        multiply[p->type](p, at / (p->m * p->n), at / p->n % p->m, at % p->n, job->parts > 1);
}

static void run_wide(const void *arguments, unsigned blocks) {
    const sy_product *p = arguments;
    run_direct(&(sy_direct_arguments){*p, 1, p->k}, blocks);
}

/* The terms that are left over, and then the parts' sums times a column of ones. */
static void run_add_parts(const void *arguments, unsigned blocks) {
    const sy_parts_arguments *job = arguments;
    sy_product p = job->product;
    int64_t done = job->parts * job->part_depth, column = p.m * p.size;
    if ((int64_t)blocks * SY_PARTS_ELEMENTS < p.m * p.n || done > p.k)
        fake_fault();
    p.a.data += done * p.a.column;
    p.b.data += done * p.b.row;
    p.k -= done;
    run_wide(&p, blocks);

    sy_number one = p.type == SY_F32 ? (sy_number){.f32 = 1} : (sy_number){.f64 = 1};
    p.batch = p.n;
    p.n = 1;
    p.k = job->parts;
    p.a = (sy_matrix){job->sums, column, p.size, p.batch * column};
    p.b = (sy_matrix){(char *)&one};
    p.c.batch = p.c.column;
    p.beta = one;
    run_wide(&p, blocks);
}

static unsigned char *limb_at(const sy_slabs *slabs, int limb, int64_t batch, int64_t line,
                              int64_t k) {
    return (unsigned char *)sy_slab(slabs, limb, batch, line / SY_SLAB_SIDE, k / SY_SLAB_SIDE) +
           sy_swizzle((int)(line % SY_SLAB_SIDE), (int)(k % SY_SLAB_SIDE));
}

static void run_pack(const void *arguments, unsigned blocks) {
    const sy_pack_arguments *job = arguments;
    sy_value_range *range = sy_slabs_ranges(&job->to);
    if ((int)blocks != sy_slabs_range_count(&job->to))
        fake_fault();
    memset(job->to.form, 0, (size_t)(4 * sy_slabs_plane(&job->to)) + blocks * sizeof *range);
    for (int64_t at = 0; at < job->to.batch * job->lines * job->depth; at++) {
        int64_t batch = at / (job->lines * job->depth), line = at / job->depth % job->lines,
                k = at % job->depth;
        uint32_t value = *(uint32_t *)element(&job->from, batch, line, k);
        range->any |= value;
        range->magnitude |= value >> 31 ? ~value : value;
        for (int limb = 0; limb < 4; limb++)
            *limb_at(&job->to, limb, batch, line, k) = (unsigned char)(value >> 8 * limb);
    }
}

/* A square's lines, put together again from just the limbs that the kernels would use. */
static uint32_t *unpack(const sy_slabs *slabs, const sy_share *share, int64_t first, int64_t lines,
                        int64_t depth) {
    sy_limbs limbs = sy_byte_limbs(*sy_slabs_ranges(slabs));
    uint32_t *values = calloc((size_t)(lines * depth + 1), sizeof *values);
    for (int64_t at = 0; values && at < lines * depth; at++)
        for (int limb = 0; limb < limbs.count; limb++) {
            int byte = *limb_at(slabs, limb, share->batch, first + at / depth,
                                share->first * SY_SLAB_SIDE + at % depth);
            values[at] += (uint32_t)(limb == limbs.signed_limb && byte > 127 ? byte - 256 : byte)
                          << 8 * limb;
        }
    return values;
}

static void run_square(const sy_limb_arguments *job, sy_share share, bool only_scales) {
    const sy_product *p = &job->product;
    int64_t top = share.down * SY_UNIT_SIDE, rows = sy_min(SY_UNIT_SIDE, p->m - top);
    int64_t left = share.across * SY_UNIT_SIDE, columns = sy_min(SY_UNIT_SIDE, p->n - left);
    int64_t depth =
        only_scales ? 0 : sy_min(share.end * SY_SLAB_SIDE, p->k) - share.first * SY_SLAB_SIDE;
    uint32_t *a = unpack(&job->a, &share, top, rows, depth),
             *b = unpack(&job->b, &share, left, columns, depth);
    for (int64_t i = 0; a && b && i < rows; i++)
        for (int64_t j = 0; j < columns; j++) {
            uint32_t sum = 0, *c = (uint32_t *)element(&p->c, share.batch, top + i, left + j);
            for (int64_t k = 0; k < depth; k++)
                sum += a[i * depth + k] * b[j * depth + k];
            *c = p->alpha.u32 * sum + (share.is_part && !only_scales ? 1 : p->beta.u32) * *c;
        }
    free(a);
    free(b);
}

static void run_scale(const void *arguments, unsigned blocks) {
    const sy_limb_arguments *job = arguments;
    for (int64_t i = 0; i < blocks; i++)
        run_square(job, sy_share_of(job, job->whole_squares + i * job->parts), true);
}

static void run_hopper(const void *job, unsigned blocks) {
    for (int64_t i = 0; i < blocks / SY_HOPPER_BLOCKS; i++)
        run_square(job, sy_share_of(job, i), false);
}

static void run_ampere(const void *job, unsigned blocks) {
    run_hopper(job, blocks / SY_AMPERE_BLOCKS * SY_HOPPER_BLOCKS);
}

static void run_loop_test(const void *arguments, unsigned blocks) {
    (void)blocks;
    const sy_loop_arguments *loop = arguments;
    fake_set_conditional(loop->handle,
                         --*loop->passes_left > 0 && (!loop->condition || *loop->condition));
}

/* A kernel that is compiled at run time is launched, but does nothing. */
static void run_nothing(const void *arguments, unsigned blocks) {
    (void)arguments, (void)blocks;
}

const fake_kernel *fake_kernel_find(const char *name) {
    static const fake_kernel kernels[] = {
        {"sy_walk_items", sizeof(sy_walk), run_walk},
        {"sy_loop_test", sizeof(sy_loop_arguments), run_loop_test},
        {"sy_walk_tiles", sizeof(sy_walk), run_walk},
        {"sy_matmul_", sizeof(sy_direct_arguments), run_direct},
        {"sy_wide_product", sizeof(sy_product), run_wide},
        {"sy_add_parts", sizeof(sy_parts_arguments), run_add_parts},
        {"sy_pack_limbs", sizeof(sy_pack_arguments), run_pack},
        {"sy_scale_squares", sizeof(sy_limb_arguments), run_scale},
        {"sy_limbs_hopper", sizeof(sy_limb_arguments), run_hopper},
        {"sy_limbs_ampere", sizeof(sy_limb_arguments), run_ampere},
        {"sy_split_rows", sizeof(sy_split_packing), fake_split_rows},
        {"sy_split_columns", sizeof(sy_split_packing), fake_split_columns},
        {"sy_split_packed", sizeof(sy_split_job), fake_split_product},
        {"sy_split_fused", sizeof(sy_split_product), fake_split_fused},
        {"sy_split_redo", sizeof(sy_split_product), fake_split_redo},
        {"sy_split_add", sizeof(sy_split_product), fake_split_add},
        {"sy_sweep_float", sizeof(sy_sweep_arguments), fake_sweep_f32},
        {"sy_sweep_double", sizeof(sy_sweep_arguments), fake_sweep_f64},
        {"", 0, run_nothing}};
    for (size_t i = 0; i < SY_LENGTH(kernels); i++)
        if (strncmp(name, kernels[i].name, strlen(kernels[i].name)) == 0)
            return &kernels[i];
    return NULL;
}
