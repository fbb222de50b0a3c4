/* The split product for any GPU from compute capability 8.0. Four warps fetch by cp.async, and the
 * others multiply by ldmatrix and mma.sync. It runs against shared memory's bandwidth. */
#include "ops/matmul/cuda/kernels.h"
#include "ops/matmul/cuda/split.cuh"

namespace {

INLINE void multiply_add(float (&c)[4], const uint32_t (&a)[4], const uint32_t *b) {
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

struct ampere {
    static constexpr int FETCHING_THREADS = 128, LOW = SY_SPLIT_LINE_BYTES / 2;

    static INLINE void publish_barriers() {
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

    template <int GROUPS>
    static INLINE void multiply(float (&sums)[GROUPS][2][2], const float (&units)[2],
                                uint32_t stage, int b_offset, int warp) {
        int lane = threadIdx.x % 32, row = warp * SY_SPLIT_PIECE_ROWS + lane % 16;
        uint32_t a[2][2][4], b[2][4]; /* by half, and then by 16 depths */
        EACH (half, 2)
            EACH (k, 2)
                load_matrices(a[half][k],
                              stage + sy_swizzle(row, half * LOW + k * 32 + lane / 16 * 16));
        EACH (j, GROUPS) {
            EACH (half, 2)
                load_matrices(b[half],
                              stage + b_offset +
                                  sy_swizzle(8 * j + lane % 8, half * LOW + lane / 8 * 16));
            float high[4] = {}, low[4] = {};
            EACH (k, 2) {
                multiply_add(low, a[1][k], b[0] + 2 * k);
                multiply_add(high, a[0][k], b[0] + 2 * k);
                multiply_add(low, a[0][k], b[1] + 2 * k);
            }
            EACH (i, 4)
                sums[j][i / 2][i % 2] =
                    fmaf(fmaf(low[i], LOW_UNIT, high[i]), units[i / 2], sums[j][i / 2][i % 2]);
        }
    }
};

} // namespace

SY_SPLIT_AMPERE_TILINGS(SPLIT_KERNEL)
