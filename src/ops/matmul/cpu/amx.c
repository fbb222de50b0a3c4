/* The i32 kernel on byte limbs, with AMX.
 *
 * A 32 x 32 tile of c is four tile registers, and the other four hold 32 rows of a and 32 columns
 * of b, 64 deep. The limb products of one shift add up in place, wrapping, and the shifts are
 * joined by Horner's rule in vectors. Four multiplications load 4 KiB, so it runs against the
 * bandwidth of the second-level cache. */
#include "ops/matmul/cpu/pack_limbs.h"

enum {
    SIDE = 16, /* of a tile register, in rows and in words */
    ROW_BYTES = 64,
    DEPTH_A_STEP = 64
};

/* The intrinsics do not tell GCC 12 which memory they touch. */
#define MEMORY_BARRIER() __asm__ volatile("" ::: "memory")

static void enter(void) {
    static const struct {
        uint8_t palette, start_row, reserved[14];
        uint16_t row_bytes[16];
        uint8_t rows[16];
    } configuration
        __attribute__((aligned(64))) = {.palette = 1,
                                        .row_bytes = {ROW_BYTES, ROW_BYTES, ROW_BYTES, ROW_BYTES,
                                                      ROW_BYTES, ROW_BYTES, ROW_BYTES, ROW_BYTES},
                                        .rows = {SIDE, SIDE, SIDE, SIDE, SIDE, SIDE, SIDE, SIDE}};
    _tile_loadconfig(&configuration);
}

static void leave(void) {
    _tile_release();
}

/* The register numbers and the signedness are part of the instructions' names. */
#define DEFINE_PASS(name, multiply)                                                                \
    static void name(const char *a, int64_t lower, const char *b, int64_t right, int64_t depth) {  \
        for (int64_t at = 0; at < depth * SIDE; at += (int64_t)DEPTH_A_STEP * SIDE) {              \
            _tile_loadd(4, a + at, ROW_BYTES);                                                     \
            _tile_loadd(6, b + at, ROW_BYTES);                                                     \
            multiply(0, 4, 6);                                                                     \
            _tile_loadd(7, b + right + at, ROW_BYTES);                                             \
            multiply(1, 4, 7);                                                                     \
            _tile_loadd(5, a + lower + at, ROW_BYTES);                                             \
            multiply(2, 5, 6);                                                                     \
            multiply(3, 5, 7);                                                                     \
        }                                                                                          \
    }

DEFINE_PASS(pass_unsigned_unsigned, _tile_dpbuud)
DEFINE_PASS(pass_unsigned_signed, _tile_dpbusd)
DEFINE_PASS(pass_signed_unsigned, _tile_dpbsud)
DEFINE_PASS(pass_signed_signed, _tile_dpbssd)

typedef uint32_t sums[2 * SIDE][2 * SIDE] __attribute__((aligned(SY_CACHE_LINE)));

static void sum_shift(const sy_tile *tile, int rows, int columns, int shift, sums into) {
    static void (*const passes[2][2])(const char *, int64_t, const char *, int64_t, int64_t) = {
        {pass_unsigned_unsigned, pass_unsigned_signed}, {pass_signed_unsigned, pass_signed_signed}};
    sy_limbs a = sy_byte_limbs(tile->limbs[0].range), b = sy_byte_limbs(tile->limbs[1].range);
    /* At an edge with no second panel, the first is used twice. */
    int64_t lower = rows > SIDE ? SIDE * tile->a_row : 0,
            right = columns > SIDE ? SIDE * tile->b_column : 0;
    _tile_zero(0);
    _tile_zero(1);
    _tile_zero(2);
    _tile_zero(3);
    for (int i = sy_first_limb(shift, b); i <= sy_last_limb(shift, a); i++)
        passes[i == a.signed_limb][shift - i == b.signed_limb](
            tile->a + i * tile->limbs[0].apart, lower, tile->b + (shift - i) * tile->limbs[1].apart,
            right, tile->depth);
    _tile_stored(0, &into[0][0], sizeof into[0]);
    _tile_stored(1, &into[0][SIDE], sizeof into[0]);
    _tile_stored(2, &into[SIDE][0], sizeof into[0]);
    _tile_stored(3, &into[SIDE][SIDE], sizeof into[0]);
}

static void run(const sy_tile *tile, int rows, int columns) {
    sums shifts[4];
    int top =
        sy_top_shift(sy_byte_limbs(tile->limbs[0].range), sy_byte_limbs(tile->limbs[1].range));
    MEMORY_BARRIER();
    for (int shift = 0; shift <= top; shift++) {
        for (int i = shift; i < rows; i += top + 1) {
            __builtin_prefetch(tile->c + i * tile->c_row, 1, 2);
            __builtin_prefetch(tile->c + i * tile->c_row + ROW_BYTES, 1, 2);
        }
        sum_shift(tile, rows, columns, shift, shifts[shift]);
    }
    MEMORY_BARRIER();

    for (int64_t j = 0; j < columns; j += SIDE) {
        part words = part_of((int)sy_min(columns - j, SIDE));
        for (int i = 0; i < rows; i++) {
            char *c = tile->c + i * tile->c_row + j * 4;
            u32s sum = {0};
            for (int shift = top; shift >= 0; shift--)
                sum = (sum << 8) + *(const u32s *)&shifts[shift][i][j];
            store_part(c, words,
                       sum * tile->alpha.u32 +
                           (tile->accumulates ? load_part(c, words) : (u32s){0}));
        }
    }
}

static void pack_bytes(const sy_pack_job *job, const sy_packing *packing, sy_value_range *range) {
    pack_limbs(job, packing, 1, range);
}

const sy_microkernel sy_amx_bytes = {.run = run,
                                     .columns = 2 * SIDE,
                                     .lanes = 2 * SIDE,
                                     .rows = {2 * SIDE},
                                     .depth = 1024,
                                     .packings = {{1, SIDE, DEPTH_A_STEP}, {1, SIDE, 4}},
                                     .depth_unit = DEPTH_A_STEP,
                                     .pack_limbs = pack_bytes,
                                     .enter = enter,
                                     .leave = leave};
