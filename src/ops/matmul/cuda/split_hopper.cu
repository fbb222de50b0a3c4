/* The split product for Hopper. One thread fetches by bulk copies, and two warpgroups multiply by
 * wgmma, straight from shared memory; while one adds up a slab, the other has the tensor cores. It
 * runs against those, whose clock the power limit sets, or for few depths against the memory. */
#include "ops/matmul/cuda/split.cuh"

namespace {

#define WGMMA(shape, names, a, b, adds, ...)                                                       \
    asm volatile("wgmma.mma_async.sync.aligned." shape ".f32.f16.f16 {" names "}, " a ", " b       \
                 ", " adds ", 1, 1, 0, 0;"                                                         \
                 : __VA_ARGS__                                                                     \
                 : "l"(rows), "l"(columns))

INLINE void begin_sums(float (&sums)[64], uint64_t rows, uint64_t columns) {
    WGMMA("m64n128k16", NAMES_64, "%64", "%65", "0", SUMS_64("=f", 0));
}

INLINE void begin_sums(float (&sums)[32], uint64_t rows, uint64_t columns) {
    WGMMA("m64n64k16", NAMES_32, "%32", "%33", "0", SUMS_32("=f", 0));
}

INLINE void add_to_sums(float (&sums)[64], uint64_t rows, uint64_t columns) {
    WGMMA("m64n128k16", NAMES_64, "%64", "%65", "1", SUMS_64("+f", 0));
}

INLINE void add_to_sums(float (&sums)[32], uint64_t rows, uint64_t columns) {
    WGMMA("m64n64k16", NAMES_32, "%32", "%33", "1", SUMS_32("+f", 0));
}

struct hopper {
    static constexpr int FETCHING_THREADS = 1;

    static INLINE void publish_barriers() {
        asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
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

    template <int GROUPS>
    static INLINE void multiply(float (&sums)[GROUPS][2][2], const float (&units)[2],
                                uint32_t stage, int b_offset, int warp) {
        constexpr int NEXT = 2, LOW = 4; /* a descriptor counts by 16 bytes */
        uint64_t a = describe(stage + warp / 4 * b_offset / 2), b = describe(stage + b_offset);
        float high[4 * GROUPS], low[4 * GROUPS];
        asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
        begin_sums(low, a + LOW, b);
        add_to_sums(low, a, b + LOW);
        add_to_sums(low, a + NEXT + LOW, b + NEXT);
        add_to_sums(low, a + NEXT, b + NEXT + LOW);
        begin_sums(high, a, b);
        add_to_sums(high, a + NEXT, b + NEXT);
        asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" ::
                         : "memory");
        EACH (i, 4 * GROUPS) {
            asm volatile("" : "+f"(high[i]), "+f"(low[i])); /* keeps their use after the wait */
            float &sum = sums[i / 4][i / 2 % 2][i % 2];
            sum = fmaf(fmaf(low[i], LOW_UNIT, high[i]), units[i / 2 % 2], sum);
        }
    }
};

} // namespace

SY_SPLIT_HOPPER_TILINGS(SPLIT_KERNEL)
