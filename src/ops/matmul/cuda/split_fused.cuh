/* The split product that splits a's rows itself, for an a that is used too few times to pay for a
 * pass of its own, or that is not a matrix in memory at all.
 *
 * A block makes 64 x WIDTH of c. Each warp splits its own 16 rows into the registers that the
 * tensor cores read, while the next slab's values are on their way. b's halves, which are
 * interleaved, come through a ring in shared memory. It runs against the issue rate, or the L1
 * cache. */
#pragma once

#include "ops/matmul/cuda/split_tiers.cuh"
#include "ops/matmul/cuda/split_tile.cuh"

/* A block's shared memory, which is free again after the sums and a barrier. */
INLINE char *fused_memory() {
    extern __shared__ char shared[];
    return shared + (-shared_address(shared) & 1023);
}

/* Rows is made for a thread's two, and its load gives their quarters of the next slab. */
template <typename Tier, int WIDTH, typename Rows>
INLINE void multiply_fused(const sy_split_job &job, const tile &own, Rows rows,
                           piece<WIDTH> &made) {
    constexpr int STAGES = SY_FUSED_STAGES, BYTES = WIDTH * SY_SPLIT_LINE_BYTES,
                  TURN = 16 * SY_FUSED_THREADS;
    sy_column_note *notes = (sy_column_note *)(fused_memory() + STAGES * BYTES);
    const uint32_t ring = shared_address(fused_memory());
    int64_t b_batch = job.b.batch > 1 ? own.batch : 0;
    int columns = min(job.b.lines - own.left, int64_t(WIDTH));
    const char *b = sy_halves_line(&job.b, b_batch, own.first, own.left) + 16 * threadIdx.x;
    auto fetch = [&](unsigned slab) {
        uint32_t to = ring + slab % STAGES * BYTES + 16 * threadIdx.x;
        int left = slab < own.slabs ? columns * SY_SPLIT_LINE_BYTES - 16 * threadIdx.x : 0;
        EACH (turn, BYTES / TURN)
            if (turn * TURN < left)
                copy_16_bytes(to + turn * TURN, b + turn * TURN);
        asm volatile("cp.async.commit_group;" ::: "memory");
        b += job.b.lines * SY_SPLIT_LINE_BYTES;
    };

    float values[2][QUARTER];
    rows.load(values);
    if (2 * threadIdx.x < columns)
        copy_16_bytes(
            shared_address(notes + 2 * threadIdx.x),
            (const char *)(sy_column_notes(&job.b, b_batch) + own.left + 2 * threadIdx.x));
    EACH (slab, STAGES - 1)
        fetch(slab);
    for (unsigned slab = 0; slab < own.slabs; slab++) {
        float units[2];
        halves split[2];
        EACH (half, 2) {
            sy_extremes found = extremes_of(values[half]);
            scaling scale(most_of_line(found.most));
            made.note_slab(half, units[half] = scale.unit(), scale.has_tiny(found));
            split[half] = halves(values[half], scale.factor());
        }
        if (slab + 1 < own.slabs)
            rows.load(values);
        asm volatile("cp.async.wait_group %0;" ::"n"(STAGES - 2) : "memory");
        Tier::publish_copies();
        __syncthreads();
        auto fetch_more = [&] { fetch(slab + STAGES - 1); };
        Tier::multiply(made.sums, units, fragments(split), ring + slab % STAGES * BYTES, fetch_more,
                       [] {});
    }
    /* Each thread has looked for tiny values in its own quarters alone. */
    EACH (half, 2) {
        float &tiny = made.tiny_units[half];
        tiny += __shfl_xor_sync(~0U, tiny, 1);
        tiny = (tiny + __shfl_xor_sync(~0U, tiny, 2)) / 4;
    }
    made.settle(job, own, notes);
}
