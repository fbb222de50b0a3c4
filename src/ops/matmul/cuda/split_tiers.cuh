/* The instructions that each tier of GPU copies and multiplies by, in a split product.
 *
 * A tier's multiply adds one slab to a warp's 16 rows of sums. Those rows are in shared memory,
 * with the rest of their warpgroup's, or in registers. Tensor cores truncate as they add, so each
 * slab's sums begin from zero, and then join ordinary ones. It calls meanwhile() while the tensor
 * cores are at work, and has_read() once shared memory is free again. */
#pragma once

#include "ops/matmul/cuda/halves.cuh"

/* The first operand of an instruction: by half, and then by 16 depths. */
struct fragments {
    uint32_t of[2][2][4];

    fragments() = default;

    /* This takes a thread's depths out of order, as a form that is interleaved has them. */
    INLINE fragments(const halves (&rows)[2]) {
        EACH (k, 2)
            EACH (i, 4) {
                of[0][k][i] = rows[i % 2].high[2 * k + i / 2];
                of[1][k][i] = rows[i % 2].low[2 * k + i / 2];
            }
    }
};

INLINE void add_to(float &sum, float high, float low, float unit) {
    sum = fmaf(fmaf(low, 1 / LOW_FACTOR, high), unit, sum);
}

/* From compute capability 8.0: cp.async, ldmatrix and mma.sync. */
struct ampere {
    static constexpr int FETCHING_THREADS = 128, LOW = SY_SPLIT_LINE_BYTES / 2;

    static INLINE void publish_barriers() {
    }
    static INLINE void publish_copies() {
    }
    static INLINE void begin_fetching() {
    }
    static INLINE void end_fetching() {
        asm volatile("cp.async.wait_all;" ::: "memory");
    }
    static INLINE void begin_summing() {
    }
    static INLINE void copy(uint32_t to, const void *from, int bytes, uint32_t) {
        for (int at = threadIdx.x % FETCHING_THREADS * 16; at < bytes; at += FETCHING_THREADS * 16)
            copy_16_bytes(to + at, (const char *)from + at);
    }
    static INLINE void end_copies(uint32_t barrier, int) {
        asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(barrier) : "memory");
    }

    static INLINE void multiply_add(float (&c)[4], const uint32_t (&a)[4], const uint32_t *b) {
        asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
            "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
            : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
            : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
    }

    static INLINE const fragments &fragments_of(const fragments &rows) {
        return rows;
    }
    static INLINE fragments fragments_of(uint32_t rows) {
        int lane = threadIdx.x % 32, row = threadIdx.x / 32 % 4 * SY_SPLIT_PIECE_ROWS + lane % 16;
        fragments made;
        EACH (half, 2)
            EACH (k, 2)
                load_matrices(made.of[half][k],
                              rows + sy_swizzle(row, half * LOW + k * 32 + lane / 16 * 16));
        return made;
    }

    template <int GROUPS, typename Rows, typename Meanwhile, typename HasRead>
    static INLINE void multiply(float (&sums)[GROUPS][2][2], const float (&units)[2],
                                const Rows &rows, uint32_t columns, Meanwhile meanwhile,
                                HasRead has_read) {
        int lane = threadIdx.x % 32;
        fragments a = fragments_of(rows);
        EACH (j, GROUPS) {
            uint32_t b[2][4];
            EACH (half, 2)
                load_matrices(b[half],
                              columns + sy_swizzle(8 * j + lane % 8, half * LOW + lane / 8 * 16));
            float high[4] = {}, low[4] = {};
            EACH (k, 2) {
                multiply_add(low, a.of[1][k], b[0] + 2 * k);
                multiply_add(high, a.of[0][k], b[0] + 2 * k);
                multiply_add(low, a.of[0][k], b[1] + 2 * k);
            }
            EACH (i, 4)
                add_to(sums[j][i / 2][i % 2], high[i], low[i], units[i / 2]);
        }
        has_read();
        meanwhile();
    }
};

/* Hopper's kernels exist only in the code for it. */
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
#define SPLIT_TILINGS(X)                                                                           \
    SY_SPLIT_AMPERE_TILINGS(X)                                                                     \
    SY_SPLIT_HOPPER_TILINGS(X)

/* clang-format off */
#define WGMMA(width, names, operands, adds)                                                        \
    "wgmma.mma_async.sync.aligned.m64n" #width "k16.f32.f16.f16 {" names "}, " operands ", " adds  \
    ", 1, 1, 0"
#define DEFINE_WGMMA(name, adds, access, width, count, n0, n1, n2, n3, n4)                         \
    INLINE void name(float (&sums)[count], uint64_t a, uint64_t b) {                               \
        asm volatile(WGMMA(width, NAMES_##count, "%" #n0 ", %" #n1, adds) ", 0;"                   \
                     : SUMS_##count(access, 0) : "l"(a), "l"(b));                                  \
    }                                                                                              \
    INLINE void name(float (&sums)[count], const uint32_t (&a)[4], uint64_t b) {                   \
        asm volatile(WGMMA(width, NAMES_##count,                                                   \
                           "{%" #n0 ", %" #n1 ", %" #n2 ", %" #n3 "}, %" #n4, adds) ";"            \
                     : SUMS_##count(access, 0)                                                     \
                     : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b));                        \
    }

DEFINE_WGMMA(begin_sums, "0", "=f", 64, 32, 32, 33, 34, 35, 36)
DEFINE_WGMMA(begin_sums, "0", "=f", 128, 64, 64, 65, 66, 67, 68)
DEFINE_WGMMA(add_to_sums, "1", "+f", 64, 32, 32, 33, 34, 35, 36)
DEFINE_WGMMA(add_to_sums, "1", "+f", 128, 64, 64, 65, 66, 67, 68)
/* clang-format on */

/* Bulk copies and wgmma. While one warpgroup adds up a slab, another has the tensor cores. */
struct hopper {
    static constexpr int FETCHING_THREADS = 1;

    static INLINE void publish_barriers() {
        asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
    }
    static INLINE void publish_copies() {
        asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    }
    static INLINE void begin_fetching() {
        asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
    }
    static INLINE void end_fetching() {
    }
    static INLINE void begin_summing() {
        asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
    }
    static INLINE void copy(uint32_t to, const void *from, int bytes, uint32_t barrier) {
        copy_bulk(to, from, bytes, barrier);
    }
    static INLINE void end_copies(uint32_t barrier, int bytes) {
        barrier_expect(barrier, bytes);
    }

    static INLINE const uint32_t (&operand(const fragments &rows, int half, int k))[4] {
        return rows.of[half][k];
    }
    static INLINE uint64_t operand(uint32_t lines, int half, int k) {
        return describe(lines, 64 * half + 32 * k);
    }

    /* Keeps the compiler from moving the registers' writes past the fence. */
    static INLINE void pin(fragments &rows) {
        EACH (i, 16)
            asm volatile("" : "+r"(rows.of[i / 8][i / 4 % 2][i % 4]));
    }
    static INLINE void pin(uint32_t) {
    }

    template <int GROUPS, typename Rows, typename Meanwhile, typename HasRead>
    static INLINE void multiply(float (&sums)[GROUPS][2][2], const float (&units)[2], Rows a,
                                uint32_t b, Meanwhile meanwhile, HasRead has_read) {
        float high[4 * GROUPS], low[4 * GROUPS];
        pin(a);
        asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
        begin_sums(low, operand(a, 1, 0), operand(b, 0, 0));
        begin_sums(high, operand(a, 0, 0), operand(b, 0, 0));
        add_to_sums(low, operand(a, 0, 0), operand(b, 1, 0));
        add_to_sums(low, operand(a, 1, 1), operand(b, 0, 1));
        add_to_sums(high, operand(a, 0, 1), operand(b, 0, 1));
        add_to_sums(low, operand(a, 0, 1), operand(b, 1, 1));
        asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
        meanwhile();
        asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
        has_read();
        EACH (i, 4 * GROUPS) {
            asm volatile("" : "+f"(high[i]), "+f"(low[i])); /* keeps their use after the wait */
            add_to(sums[i / 4][i / 2 % 2][i % 2], high[i], low[i], units[i / 2 % 2]);
        }
    }
};
#else
#define SPLIT_TILINGS(X) SY_SPLIT_AMPERE_TILINGS(X)
#endif
