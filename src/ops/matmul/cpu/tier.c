/* One tier's microkernels. This file is compiled once for each, with its flags and its
 * TIER_KERNELS. */
#include "base/vector.h"
#include "ops/matmul/cpu/microkernel.h"

#include <stdalign.h>

#define LANES (VECTOR_BYTES / 4)
#define SHUFFLED u32s
#include "base/shuffle.h"
#undef LANES

/* Reads b row by row, which is how it lies, and fetches ahead since each row is on another page. */
static void pack_rows(char *to, const char *from, int64_t from_row, int64_t rows, int64_t row_bytes,
                      int64_t panel_bytes) {
    enum {
        ROWS_AHEAD = 4
    };
    part last = part_of((int)(row_bytes % VECTOR_BYTES / 4));
    for (int64_t row = 0; row < rows; row++, from += from_row) {
        char *panel = to + row * panel_bytes;
        for (int64_t at = 0; at < row_bytes; panel += rows * panel_bytes)
            for (int64_t within = 0; within < panel_bytes && at < row_bytes;
                 within += VECTOR_BYTES, at += VECTOR_BYTES) {
                __builtin_prefetch(from + ROWS_AHEAD * from_row + at, 0, 2);
                *(u32s *)(panel + within) = at + VECTOR_BYTES <= row_bytes
                                                ? *(const u32s *)(from + at)
                                                : load_part(from + at, last);
            }
    }
}

#define NAME f32
#define ELEMENT float
#define VECTOR f32s
#define FIELD f32
#define MULTIPLY_ADD F32_MULTIPLY_ADD
#include "ops/matmul/cpu/elements.inc"

#define NAME f64
#define ELEMENT double
#define VECTOR f64s
#define FIELD f64
#define MULTIPLY_ADD F64_MULTIPLY_ADD
#include "ops/matmul/cpu/elements.inc"

#define NAME i32
#define ELEMENT uint32_t
#define VECTOR u32s
#define FIELD u32
#define MULTIPLY_ADD PLAIN_MULTIPLY_ADD
#include "ops/matmul/cpu/elements.inc"

#define NAME i64
#define ELEMENT uint64_t
#define VECTOR u64s
#define FIELD u64
#define MULTIPLY_ADD PLAIN_MULTIPLY_ADD
#include "ops/matmul/cpu/elements.inc"

#ifdef __x86_64__
#define HALVES_KERNEL static const sy_microkernel halves_kernel
#include "ops/matmul/cpu/halves.inc"
#endif

const sy_microkernels TIER_KERNELS = {
    .outer = {[SY_I32] = &i32_outer,
              [SY_I64] = &i64_outer,
              [SY_F32] = &f32_outer,
              [SY_F64] = &f64_outer},
    .dot = {[SY_I32] = &i32_dot, [SY_I64] = &i64_dot, [SY_F32] = &f32_dot, [SY_F64] = &f64_dot},
    .turning = {[SY_I32] = &i32_turning,
                [SY_I64] = &i64_turning,
                [SY_F32] = &f32_turning,
                [SY_F64] = &f64_turning},
#ifdef __x86_64__
    .limbs = &halves_kernel,
#endif
};
