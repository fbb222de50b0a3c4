/* The threaded driver of all CPU products. */
#ifndef SY_OPS_MATMUL_CPU_DRIVER_H
#define SY_OPS_MATMUL_CPU_DRIVER_H

#include "ops/matmul/cpu/microkernel.h"
#include "ops/matmul/matmul.h"

enum {
    SY_FEW_ROWS = 32 /* of a. With so few, packing b costs more than it saves. */
};

/* A product, cut up. Everything that affects rounding, the kernel and the depth of a block, follows
 * from the product alone; the number of threads only decides who computes which elements. */
typedef struct sy_schedule {
    sy_product product; /* perhaps transposed, to suit the kernel */
    const sy_microkernel *kernel;
    const sy_narrow_kernel *narrow; /* or NULL */
    const sy_planes *limbs;         /* as in sy_tile */
    int64_t rows, columns, depth;   /* of a block */
    int64_t row_blocks, column_blocks;
    int64_t tile_columns;
    bool packs_a, packs_b;
    bool keeps_b;   /* whether a thread keeps its packed columns, at all depths, for its next job */
    bool fetches_b; /* whether the next block of b is fetched while this one is used */
    bool fetches_a; /* or else, the next rows of an a that is read from its columns */
    /* Whether a job sums its block of c in scratch memory. It would otherwise go back many times to
     * lines that its neighbours use or prefetch. Nothing is packed then. */
    bool holds_c;
    int threads;
    char *scratch;
    int64_t lane_bytes; /* each thread's share of it */
} sy_schedule;

SY_INLINE const sy_microkernels *sy_microkernels_for(sy_cpu_tier tier) {
    return SY_FOR_TIER(tier, &sy_baseline_kernels, &sy_avx2_kernels, &sy_avx512_kernels);
}

/* Makes c's rows the dense ones. Returns whether a and b had to change places for that. */
SY_INLINE bool sy_product_stand_up(sy_product *p) {
    bool turns = p->c.row == p->size && (p->c.column != p->size || p->n == 1);
    if (turns)
        sy_product_transpose(p);
    return turns;
}

/* choice.c: it may turn the product too. */
const sy_microkernel *sy_kernel_for_odd_shape(sy_product *p, const sy_microkernels *kernels);

/* Turns the product to suit a kernel, chooses that, and says which operands it cannot read where
 * they lie. c must have a dense row or column. */
SY_INLINE void sy_schedule_kernel(sy_schedule *s, const sy_runtime *runtime) {
    sy_product *p = &s->product;
    sy_product_stand_up(p);
    const sy_microkernels *kernels = sy_microkernels_for(runtime->cpu.tier);
    s->kernel = kernels->outer[p->type];
    /* The dot kernel needs a deep a, and turning needs a tall one. */
    bool has_no_rival = p->n >= 3 * s->kernel->lanes ||
                        (p->a.column == p->size ? p->k <= 4 * p->n : p->m <= 2 * p->n);
    if (p->b.column != p->size || !has_no_rival)
        s->kernel = sy_kernel_for_odd_shape(p, kernels);
    s->limbs = NULL;
    s->tile_columns = s->kernel->columns;
    s->packs_a = s->keeps_b = s->fetches_b = s->fetches_a = s->holds_c = false;
    s->packs_b = (s->kernel->along_depth ? p->b.row : p->b.column) != p->size;
}

/* schedule.c: these start from a schedule that has its product. The first chooses the kernel, and
 * fits within most_scratch if it can; the second is for one that has its kernel and its packed
 * limbs. */
void sy_schedule_elements(sy_schedule *schedule, const sy_runtime *runtime, int64_t most_scratch);
void sy_schedule_limbs(sy_schedule *schedule, const sy_runtime *runtime);

static inline int64_t sy_schedule_scratch(const sy_schedule *schedule) {
    return schedule->threads * schedule->lane_bytes;
}

/* A product's scratch stays within the size of its operands. */
static inline int64_t sy_scratch_budget(const sy_product *product, const void *arguments) {
    return sy_product_bytes(product) - ((const sy_matmul_arguments *)arguments)->staged_bytes;
}

/* cpu.c: runs a product on its elements, or only counts; either way it returns the
 * scratch bytes. */
int64_t sy_multiply_elements(const sy_product *product, const sy_runtime *runtime,
                             int64_t most_scratch, char *scratch, bool runs);

/* limbs.c */
bool sy_cpu_limbs_pay(const sy_operands *operands, const sy_product *product,
                      const sy_runtime *runtime);
sy_status sy_cpu_limbs_plan(const sy_operands *operands, const sy_product *product, sy_plan *plan);

/* driver.c */
void sy_schedule_run(sy_schedule *schedule, const sy_runtime *runtime);

/* A thread's scratch holds which columns it has packed, a strip of a, and a block of b for each
 * depth that it keeps. */
#define SY_TAG_BYTES SY_CACHE_LINE
#define SY_STRIP_ROWS 48

static inline int64_t sy_strip_pitch(const sy_schedule *schedule) {
    /* An odd number of lines, so that the rows fall into different cache sets. */
    return (sy_divide_up(schedule->depth * schedule->product.size, SY_CACHE_LINE) | 1) *
           SY_CACHE_LINE;
}

/* Whether a few tiles of rows can all pass each panel of b, where it lies, while that is in the
 * first-level cache. All of b must fit in the second. */
static inline bool sy_keeps_panels(const sy_schedule *s) {
    const sy_product *p = &s->product;
    return p->n > s->tile_columns && p->m > 8 && p->m <= 40 && p->k <= 100 &&
           p->k * p->n * p->size <= 512 * SY_KIB && !s->limbs && !s->kernel->along_depth;
}

/* Columns in a panel of packed b. */
static inline int64_t sy_panel_columns(const sy_schedule *schedule) {
    const sy_microkernel *kernel = schedule->kernel;
    return schedule->columns >= kernel->columns
               ? kernel->columns
               : (schedule->columns + kernel->lanes - 1) & -kernel->lanes;
}

static inline int64_t sy_strip_bytes(const sy_schedule *schedule) {
    return schedule->packs_a ? SY_STRIP_ROWS * sy_strip_pitch(schedule) : 0;
}

static inline int64_t sy_own_c_pitch(const sy_schedule *schedule) {
    return sy_round_up(schedule->columns * schedule->product.size, SY_CACHE_LINE) | SY_CACHE_LINE;
}

static inline int64_t sy_own_c_bytes(const sy_schedule *schedule) {
    return schedule->holds_c
               ? sy_min(schedule->rows, schedule->product.m) * sy_own_c_pitch(schedule)
               : 0;
}

static inline int64_t sy_packed_block_bytes(const sy_schedule *schedule) {
    if (schedule->kernel->along_depth)
        return schedule->columns * sy_strip_pitch(schedule);
    return sy_round_up(schedule->columns, sy_panel_columns(schedule)) * schedule->depth *
           schedule->product.size;
}

#endif
