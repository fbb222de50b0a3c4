/* The i32 kernels for AVX-512 VNNI, which multiplies 16-bit halves and adds them at once. */
#include "base/vector.h"
#include "ops/matmul/cpu/microkernel.h"

/* Values that fit 16 bits need no packing: with b's high halves cleared, a's do not count. That is
 * one instruction where the 32-bit multiply and its add are three. */
#define NAME narrow
#define ELEMENT uint32_t
#define VECTOR u32s
#define FIELD u32
#define MULTIPLY_ADD multiply_add_halves
#define SCALE_ADD PLAIN_MULTIPLY_ADD
#define B_MASK 0xFFFF
#include "ops/matmul/cpu/outer.inc"
#undef B_MASK
#undef NAME

static bool fits_16_bits(const char *row, int64_t row_stride, int64_t rows, int64_t columns) {
    int64_t bytes = 4 * columns;
    part last = part_of((int)(columns % LANES));
    for (; rows > 0; rows--, row += row_stride) {
        u32s biased = load_part(row + bytes / VECTOR_BYTES * VECTOR_BYTES, last) + 0x8000;
        for (int64_t at = 0; at + VECTOR_BYTES <= bytes; at += VECTOR_BYTES)
            biased |= *(const u32s *)(row + at) + 0x8000;
        if (_mm512_cmpgt_epu32_mask((__m512i)biased, _mm512_set1_epi32(0xFFFF)))
            return false;
    }
    return true;
}

const sy_narrow_kernel sy_vnni_narrow = {narrow_run, fits_16_bits};

#define HALVES_KERNEL const sy_microkernel sy_vnni_halves
#include "ops/matmul/cpu/halves.inc"
