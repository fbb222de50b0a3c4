/* The limb product for any GPU from compute capability 8.0, on mma.sync.
 *
 * A block computes 128 x 128 of c, and each of its 8 warps 64 x 32. Slabs of a and b arrive by
 * cp.async, three stages deep, and go to registers by ldmatrix. It runs against the tensor cores'
 * issue rate. */
#include "ops/matmul/cuda/limbs.cuh"

namespace {

constexpr int STAGES = SY_AMPERE_STAGES, DOWN = 4, ACROSS = 4; /* 16 x 8 tiles of a warp */

__device__ void fetch(uint32_t to, const char *slab) {
#pragma unroll
    for (int at = 0; at < SY_SLAB_BYTES; at += SY_AMPERE_THREADS * 16)
        copy_16_bytes(to + at + threadIdx.x * 16, slab + at + threadIdx.x * 16);
}

template <bool A_SIGNED, bool B_SIGNED>
__device__ __forceinline__ void multiply_add(uint32_t *c, const uint32_t *a, const uint32_t *b) {
#define MMA(types)                                                                                 \
    asm("mma.sync.aligned.m16n8k32.row.col.s32." types ".s32 "                                     \
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                          \
        : "+r"(c[0]), "+r"(c[1]), "+r"(c[2]), "+r"(c[3])                                           \
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))
    WITH_TYPES(A_SIGNED, B_SIGNED, MMA);
}

template <bool A_SIGNED, bool B_SIGNED>
__device__ __forceinline__ void multiply_slabs(uint32_t (&sums)[DOWN][4 * ACROSS], uint32_t stage,
                                               int top, int left) {
    int lane = threadIdx.x % 32;
#pragma unroll
    for (int k = 0; k < SY_SLAB_SIDE; k += 32) {
        uint32_t a[4], b[2 * ACROSS];
#pragma unroll
        for (int j = 0; j < ACROSS; j += 2)
            load_matrices(b + 2 * j, stage + SY_SLAB_BYTES +
                                         sy_swizzle(left + 8 * j + lane / 16 * 8 + lane % 8,
                                                    k + lane / 8 % 2 * 16));
#pragma unroll
        for (int i = 0; i < DOWN; i++) {
            load_matrices(a, stage + sy_swizzle(top + 16 * i + lane % 16, k + lane / 16 * 16));
#pragma unroll
            for (int j = 0; j < ACROSS; j++)
                multiply_add<A_SIGNED, B_SIGNED>(sums[i] + 4 * j, a, b + 2 * j);
        }
    }
}

} // namespace

extern "C" __global__ void __launch_bounds__(SY_AMPERE_THREADS, 2)
    sy_limbs_ampere(const __grid_constant__ sy_limb_arguments job) {
    extern __shared__ __align__(128) char shared[];
    sy_share share = sy_share_of(&job, blockIdx.x / SY_AMPERE_BLOCKS);
    int64_t a_strip = 2 * share.down + blockIdx.x % 2,
            b_strip = 2 * share.across + blockIdx.x / 2 % 2;
    if (a_strip * SY_SLAB_SIDE >= job.product.m || b_strip * SY_SLAB_SIDE >= job.product.n)
        return;
    int warp = threadIdx.x / 32, top = warp % 2 * 16 * DOWN, left = warp / 2 * 8 * ACROSS;
    int slabs = int(share.end - share.first);
    auto stage = [&](int slab) {
        return shared_address(shared) + slab % STAGES * 2 * SY_SLAB_BYTES;
    };

    uint32_t sums[DOWN][4 * ACROSS] = {};
    auto next_shift = [&] {
        for (auto &row : sums)
            for (uint32_t &sum : row)
                sum <<= 8;
    };
    for_each_pair(
        find_limbs<SY_AMPERE_THREADS>(job), next_shift,
        [&](int i, int j, auto a_signed, auto b_signed) {
            const char *a = sy_slab(&job.a, i, share.batch, a_strip, share.first);
            const char *b = sy_slab(&job.b, j, share.batch, b_strip, share.first);
            for (int slab = 1 - STAGES; slab < slabs; slab++) {
                asm volatile("cp.async.wait_group %0;" ::"n"(STAGES - 2) : "memory");
                __syncthreads();
                int ahead = slab + STAGES - 1;
                if (ahead < slabs) {
                    fetch(stage(ahead), a + int64_t(ahead) * SY_SLAB_BYTES);
                    fetch(stage(ahead) + SY_SLAB_BYTES, b + int64_t(ahead) * SY_SLAB_BYTES);
                }
                asm volatile("cp.async.commit_group;");
                if (slab >= 0)
                    multiply_slabs<a_signed.value, b_signed.value>(sums, stage(slab), top, left);
            }
        });
#pragma unroll
    for (int i = 0; i < DOWN; i++)
        store_sums<ACROSS>(job.product, share, a_strip * SY_SLAB_SIDE + top + 16 * i,
                           b_strip * SY_SLAB_SIDE + left, sums[i]);
}
