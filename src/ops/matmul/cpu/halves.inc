/* The i32 kernel on 16-bit limbs, named by HALVES_KERNEL. It is the outer product on words that
 * hold two depths each: one instruction for two products where the values fit 16 bits, and three
 * where they do not. */
#include "ops/matmul/cpu/pack_limbs.h"

#define NAME halves
#define ELEMENT uint32_t
#define VECTOR u32s
#define FIELD u32
#define MULTIPLY_ADD multiply_add_halves
#define SCALE_ADD PLAIN_MULTIPLY_ADD
#define HALVES
#include "ops/matmul/cpu/outer.inc"

static void pack_halves(const sy_pack_job *job, const sy_packing *packing, sy_value_range *range) {
    pack_limbs(job, packing, 2, range);
}

HALVES_KERNEL = {.run = halves_run,
                 .columns = MOST_VECTORS * LANES,
                 .lanes = LANES,
                 .rows = {OUTER_ROWS},
                 .depth = 512,
                 .packings = {{2, 1, BLOCK}, {2, MOST_VECTORS *LANES, 2}},
                 .depth_unit = WORDS,
                 .pack_limbs = pack_halves};
