/* The limb product for Hopper, on wgmma.
 *
 * A cluster of two blocks computes a 256 x 256 square of c. In each block one thread fetches slabs
 * by bulk copies, four stages deep: its own 128 rows of a, and half of b's 256 columns, which it
 * sends to both blocks. Two warpgroups each multiply 64 x 256, straight from shared memory. It runs
 * against the tensor cores, whose clock the power limit sets. */
#include "ops/matmul/cuda/limbs.cuh"

namespace {

constexpr int STAGES = SY_HOPPER_STAGES, STAGE_BYTES = 3 * SY_SLAB_BYTES;
constexpr int CONSUMER_WARPS = 8, SUMS = 128;

/* The stages, with a barrier that says each is full, and one that says both blocks have read it. */
struct pipeline {
    uint32_t stages, barriers;
    uint32_t turn;

    __device__ uint32_t stage() const {
        return stages + turn % STAGES * STAGE_BYTES;
    }
    __device__ uint32_t full(uint32_t at) const {
        return barriers + at % STAGES * 16;
    }
    __device__ uint32_t empty(uint32_t at) const {
        return full(at) + 8;
    }
    __device__ uint32_t phase() const {
        return turn / STAGES % 2;
    }
};

/* The first two threads of a warp each tell one block. */
__device__ void release(uint32_t barrier) {
    uint32_t block = threadIdx.x % 32;
    if (block < SY_HOPPER_BLOCKS)
        asm volatile("{ .reg .b32 there; mapa.shared::cluster.u32 there, %0, %1;\n"
                     "mbarrier.arrive.shared::cluster.b64 _, [there]; }" ::"r"(barrier),
                     "r"(block)
                     : "memory");
}

__device__ void synchronise_cluster() {
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}

__device__ void fetch(pipeline &pipe, const char *a, const char *b, int rank) {
    uint32_t full = pipe.full(pipe.turn);
    barrier_wait(pipe.empty(pipe.turn), pipe.phase() ^ 1);
    barrier_expect(full, STAGE_BYTES);
    copy_bulk(pipe.stage(), a, SY_SLAB_BYTES, full);
    asm volatile(
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster "
        "[%0], [%1], %2, [%3], %4;" ::"r"(pipe.stage() + (1 + rank) * SY_SLAB_BYTES),
        "l"(b), "n"(int(SY_SLAB_BYTES)), "r"(full), "h"(uint16_t(3))
        : "memory");
    pipe.turn++;
}

/* clang-format off */
#define WGMMA(types)                                                                               \
    asm volatile("wgmma.mma_async.sync.aligned.m64n256k32.s32." types " {" NAMES_128 "}, "         \
                 "%128, %129, 1;" : SUMS_128("+r") : "l"(a), "l"(b))
/* clang-format on */

template <bool A_SIGNED, bool B_SIGNED>
__device__ __forceinline__ void multiply_add(uint32_t (&sums)[SUMS], uint64_t a, uint64_t b) {
    WITH_TYPES(A_SIGNED, B_SIGNED, WGMMA);
}

/* Each stage is released while the next one is being multiplied. */
template <bool A_SIGNED, bool B_SIGNED>
__device__ __forceinline__ void multiply(uint32_t (&sums)[SUMS], pipeline &pipe, int slabs,
                                         int group) {
    int slab = 0;
#pragma unroll 1
    do {
        barrier_wait(pipe.full(pipe.turn), pipe.phase());
        uint64_t a = describe(pipe.stage() + group * SY_SLAB_BYTES / 2),
                 b = describe(pipe.stage() + SY_SLAB_BYTES);
        asm volatile("wgmma.fence.sync.aligned;" : SUMS_128("+r")::"memory");
#pragma unroll
        for (int k = 0; k < SY_SLAB_SIDE; k += 32)
            multiply_add<A_SIGNED, B_SIGNED>(sums, a + k / 16, b + k / 16);
        asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 1;" ::
                         : "memory");
        if (slab > 0)
            release(pipe.empty(pipe.turn - 1));
        pipe.turn++;
    } while (++slab < slabs);
    asm volatile("wgmma.wait_group.sync.aligned 0;" : SUMS_128("+r")::"memory");
    release(pipe.empty(pipe.turn - 1));
}

} // namespace

extern "C" __global__ void __cluster_dims__(SY_HOPPER_BLOCKS)
    __launch_bounds__(SY_HOPPER_THREADS, 1)
        sy_limbs_hopper(const __grid_constant__ sy_limb_arguments job) {
    extern __shared__ char shared[];
    __shared__ uint64_t barriers[2 * STAGES];
    pipeline pipe = {(shared_address(shared) + 1023) & ~1023u, shared_address(barriers), 0};
    if (threadIdx.x < STAGES) {
        barrier_begin(pipe.full(threadIdx.x), 1);
        barrier_begin(pipe.empty(threadIdx.x), CONSUMER_WARPS * SY_HOPPER_BLOCKS);
        asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
    }
    needed_limbs limbs = find_limbs<SY_HOPPER_THREADS>(job);
    synchronise_cluster();

    sy_share share = sy_share_of(&job, blockIdx.x / SY_HOPPER_BLOCKS);
    int rank = blockIdx.x % SY_HOPPER_BLOCKS, slabs = int(share.end - share.first);
    int group = __shfl_sync(~0u, threadIdx.x / 128, 0);
    if (group < 2) {
        uint32_t sums[SUMS] = {};
        auto next_shift = [&] {
            for (uint32_t &sum : sums)
                sum <<= 8;
        };
        for_each_pair(limbs, next_shift, [&](int, int, auto a_signed, auto b_signed) {
            multiply<a_signed.value, b_signed.value>(sums, pipe, slabs, group);
        });
        store_sums<SUMS / 4>(job.product, share,
                             share.down * SY_UNIT_SIDE + rank * SY_SLAB_SIDE +
                                 threadIdx.x / 32 * 16,
                             share.across * SY_UNIT_SIDE, sums);
    } else if (threadIdx.x == 32 * CONSUMER_WARPS) {
        for_each_pair(
            limbs, [] {},
            [&](int i, int j, auto, auto) {
                const char *a = sy_slab(&job.a, i, share.batch, 2 * share.down + rank, share.first);
                const char *b =
                    sy_slab(&job.b, j, share.batch, 2 * share.across + rank, share.first);
                for (int64_t at = 0; at < int64_t(slabs) * SY_SLAB_BYTES; at += SY_SLAB_BYTES)
                    fetch(pipe, a + at, b + at, rank);
            });
    }
    /* Neither block may leave while the other can still signal it. */
    __syncwarp();
    synchronise_cluster();
}
