/* The split product of two operands that have been split already.
 *
 * A block stays on its multiprocessor, and goes through tiles of 128 x WIDTH. Its last warps fetch
 * slabs of a and b into a ring in shared memory, and each of the first 8 sums 16 rows. It runs
 * against the tensor cores, whose clock the power limit sets, or for few depths against the
 * memory. */
#pragma once

#include "ops/matmul/cuda/split_tiers.cuh"
#include "ops/matmul/cuda/split_tile.cuh"

constexpr int SUMMING_WARPS = SY_PACKED_ROWS / SY_SPLIT_PIECE_ROWS;

/* Each stage has a barrier that says it is full, and one that says it has been read. The columns'
 * notes come with a tile's last slab. */
template <int WIDTH, int STAGES> struct ring {
    static constexpr int BYTES = SY_PACKED_STAGE_BYTES(WIDTH),
                         B = SY_PACKED_ROWS * SY_SPLIT_LINE_BYTES;
    static constexpr int ROW_NOTES = B + WIDTH * SY_SPLIT_LINE_BYTES;
    static constexpr int COLUMN_NOTES = ROW_NOTES + SY_PACKED_ROWS * sizeof(float);
    static_assert(COLUMN_NOTES + WIDTH * sizeof(sy_column_note) <= BYTES && BYTES % 1024 == 0);
    uint32_t stages, barriers, index = 0, phase = 0;

    INLINE uint32_t stage() const {
        return stages + index * BYTES;
    }
    template <typename T> INLINE const T *part(int offset) const {
        return (const T *)__cvta_shared_to_generic(stage() + offset);
    }
    INLINE uint32_t full() const {
        return barriers + index * 16;
    }
    INLINE uint32_t empty() const {
        return full() + 8;
    }
    INLINE void advance() {
        phase ^= index == STAGES - 1;
        index = index == STAGES - 1 ? 0 : index + 1;
    }
    INLINE void release() const {
        __syncwarp();
        if (threadIdx.x % 32 == 0)
            barrier_arrive(empty());
    }
};

/* Lines that a form lacks are left as they were, and reach only sums that are thrown away. */
template <typename Tier, int WIDTH, int STAGES>
INLINE void fetch_tile(const sy_split_job &job, tile own, ring<WIDTH, STAGES> &slabs) {
    int64_t a_batch = job.a.batch > 1 ? own.batch : 0, b_batch = job.b.batch > 1 ? own.batch : 0;
    const char *a = sy_halves_line(&job.a, a_batch, own.first, own.top);
    const char *b = sy_halves_line(&job.b, b_batch, own.first, own.left);
    const float *row_notes = sy_row_notes(&job.a, a_batch, own.first) + own.top;
    int rows = min(job.a.lines - own.top, int64_t(SY_PACKED_ROWS));
    int columns = min(job.b.lines - own.left, int64_t(WIDTH));
    for (unsigned left = own.slabs; left > 0; left--) {
        uint32_t to = slabs.stage(), full = slabs.full();
        int note_bytes = left == 1 ? columns * sizeof(sy_column_note) : 0;
        barrier_wait(slabs.empty(), slabs.phase ^ 1);
        Tier::copy(to, a, rows * SY_SPLIT_LINE_BYTES, full);
        Tier::copy(to + slabs.B, b, columns * SY_SPLIT_LINE_BYTES, full);
        Tier::copy(to + slabs.ROW_NOTES, row_notes, rows * sizeof(float), full);
        if (left == 1)
            Tier::copy(to + slabs.COLUMN_NOTES, sy_column_notes(&job.b, b_batch) + own.left,
                       note_bytes, full);
        Tier::end_copies(full, (rows + columns) * SY_SPLIT_LINE_BYTES + rows * sizeof(float) +
                                   note_bytes);
        a += job.a.lines * SY_SPLIT_LINE_BYTES;
        b += job.b.lines * SY_SPLIT_LINE_BYTES;
        row_notes += job.a.lines;
        slabs.advance();
    }
}

template <typename Tier, int WIDTH, int STAGES>
INLINE void sum_tile(const sy_split_job &job, tile own, ring<WIDTH, STAGES> &slabs, int group) {
    if (own.top + group * (SY_PACKED_ROWS / 2) >= job.m) {
        for (unsigned left = own.slabs; left > 0; left--, slabs.advance()) {
            barrier_wait(slabs.full(), slabs.phase);
            slabs.release();
        }
        return;
    }
    piece<WIDTH> made;
    unsigned left = own.slabs;
    barrier_wait(slabs.full(), slabs.phase);
    do {
        const ring<WIDTH, STAGES> now = slabs;
        float units[2];
        EACH (half, 2) {
            float note = now.template part<float>(now.ROW_NOTES)[own_row() + 8 * half];
            made.note_slab(half, units[half] = fabsf(note), note < 0);
        }
        left--;
        auto await_next = [&] {
            if (left > 0) {
                slabs.advance();
                barrier_wait(slabs.full(), slabs.phase);
            }
        };
        Tier::multiply(made.sums, units, now.stage() + group * now.B / 2, now.stage() + now.B,
                       await_next, [&] {
                           if (left > 0)
                               now.release();
                       });
    } while (left > 0);
    made.settle(job, own, slabs.template part<sy_column_note>(slabs.COLUMN_NOTES));
    slabs.release();
    slabs.advance();
    if (job.doubts)
        made.store_or_doubt(job,
                            (float *)__cvta_shared_to_generic(slabs.stages + STAGES * slabs.BYTES));
    else
        made.store_blocked(job);
}

template <typename Tier, int WIDTH, int STAGES>
INLINE void multiply_packed(const sy_split_job &job) {
    extern __shared__ char shared[];
    __shared__ uint64_t barriers[2 * STAGES];
    ring<WIDTH, STAGES> slabs = {kept((shared_address(shared) + 1023) & ~1023U),
                                 kept(shared_address(barriers))};
    if (threadIdx.x < 2 * STAGES)
        barrier_begin(slabs.barriers + 8 * threadIdx.x,
                      threadIdx.x % 2 ? SUMMING_WARPS : Tier::FETCHING_THREADS);
    Tier::publish_barriers();
    __syncthreads();
    await_others(false);

    int group = kept(threadIdx.x / 128);
    unsigned count = sy_split_tiles(&job);
    if (group == SUMMING_WARPS / 4) {
        Tier::begin_fetching();
        if (threadIdx.x < 32 * SUMMING_WARPS + Tier::FETCHING_THREADS)
            for (unsigned index = blockIdx.x; index < count; index += gridDim.x)
                fetch_tile<Tier>(job, tile(job, index), slabs);
        Tier::end_fetching();
    } else {
        Tier::begin_summing();
        for (unsigned index = blockIdx.x; index < count; index += gridDim.x)
            sum_tile<Tier>(job, tile(job, index), slabs, group);
    }
}
