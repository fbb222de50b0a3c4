/* The split product, whatever the instructions that a tier copies and multiplies by.
 *
 * A block stays on its multiprocessor, and goes through tiles of 128 x WIDTH. Its last warps fetch
 * slabs of a and b into a ring in shared memory, and each of the first 8 sums 16 rows. Tensor cores
 * truncate as they add, so each slab's sums begin from zero, and then join ordinary ones. */
#pragma once

#include "ops/matmul/cuda/split_store.cuh"

constexpr int SUMMING_WARPS = SY_SPLIT_ROWS / SY_SPLIT_PIECE_ROWS;
constexpr float LOW_UNIT = 1.0F / 2048;

/* Where a stage's parts begin. The columns' notes come with a tile's last slab. */
template <int WIDTH> struct stage_layout {
    static constexpr int B = SY_SPLIT_ROWS * SY_SPLIT_LINE_BYTES;
    static constexpr int ROW_NOTES = B + WIDTH * SY_SPLIT_LINE_BYTES;
    static constexpr int COLUMN_NOTES = ROW_NOTES + SY_SPLIT_ROWS * sizeof(float);
    static_assert(COLUMN_NOTES + WIDTH * sizeof(sy_column_note) <= SY_SPLIT_STAGE_BYTES(WIDTH));
};

/* Each stage has a barrier that says it is full, and one that says it has been read. */
template <int WIDTH, int STAGES> struct ring {
    char *stages;
    uint32_t barriers, index = 0, phase = 0;

    INLINE char *stage() const {
        return stages + index * SY_SPLIT_STAGE_BYTES(WIDTH);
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
    INLINE void release() {
        __syncwarp();
        if (threadIdx.x % 32 == 0)
            barrier_arrive(empty());
        advance();
    }
};

/* Tiles go down bands of 8, so that those in flight share their operands in the L2 cache. */
template <int WIDTH> struct tile {
    unsigned sheet, batch, strip, panel, first, slabs; /* a sheet is a part of one of the batch */

    static INLINE unsigned down(const sy_split_job &job) {
        return (job.m + SY_SPLIT_ROWS - 1) / SY_SPLIT_ROWS;
    }
    static INLINE unsigned across(const sy_split_job &job) {
        return (job.n + WIDTH - 1) / WIDTH;
    }
    static INLINE unsigned count(const sy_split_job &job) {
        return unsigned(job.batch) * job.parts * down(job) * across(job);
    }

    INLINE tile(const sy_split_job &job, unsigned index) {
        batch = sheet = index / (down(job) * across(job));
        unsigned within = index - sheet * down(job) * across(job);
        unsigned band = within / (8 * across(job)) * 8, height = min(down(job) - band, 8U);
        within -= band * across(job);
        panel = within / height;
        strip = band + within - panel * height;
        first = 0, slabs = job.a.slabs;
        if (job.parts > 1) {
            unsigned each = (slabs + job.parts - 1) / job.parts;
            batch = sheet / job.parts;
            first = sheet % job.parts * each;
            slabs = min(each, slabs - first);
        }
    }
    INLINE int64_t top() const {
        return int64_t(strip) * SY_SPLIT_ROWS;
    }
    INLINE int64_t left() const {
        return int64_t(panel) * WIDTH;
    }
};

/* Lines that a form lacks are left as they were, and reach only sums that are thrown away. */
template <typename Tier, int WIDTH, int STAGES>
INLINE void fetch_tile(const sy_split_job &job, tile<WIDTH> own, ring<WIDTH, STAGES> &slabs) {
    using layout = stage_layout<WIDTH>;
    int64_t a_batch = job.a.batch > 1 ? own.batch : 0, b_batch = job.b.batch > 1 ? own.batch : 0;
    const char *a = sy_halves_line(&job.a, a_batch, own.first, own.top());
    const char *b = sy_halves_line(&job.b, b_batch, own.first, own.left());
    const float *row_notes = sy_row_notes(&job.a, a_batch, own.first) + own.top();
    int rows = min(job.a.lines - own.top(), int64_t(SY_SPLIT_ROWS));
    int columns = min(job.b.lines - own.left(), int64_t(WIDTH));
    for (unsigned left = own.slabs; left > 0; left--) {
        uint32_t to = shared_address(slabs.stage()), full = slabs.full();
        int note_bytes = left == 1 ? columns * sizeof(sy_column_note) : 0;
        barrier_wait(slabs.empty(), slabs.phase ^ 1);
        Tier::copy(to, a, rows * SY_SPLIT_LINE_BYTES, full);
        Tier::copy(to + layout::B, b, columns * SY_SPLIT_LINE_BYTES, full);
        Tier::copy(to + layout::ROW_NOTES, row_notes, rows * sizeof(float), full);
        if (left == 1)
            Tier::copy(to + layout::COLUMN_NOTES, sy_column_notes(&job.b, b_batch) + own.left(),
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
INLINE void sum_tile(const sy_split_job &job, tile<WIDTH> own, ring<WIDTH, STAGES> &slabs,
                     int warp) {
    using layout = stage_layout<WIDTH>;
    if (own.top() + warp / 4 * (SY_SPLIT_ROWS / 2) >= job.m) {
        for (unsigned left = own.slabs; left > 0; left--, slabs.release())
            barrier_wait(slabs.full(), slabs.phase);
        return;
    }
    int row = warp * SY_SPLIT_PIECE_ROWS + threadIdx.x % 32 / 4;
    piece<WIDTH> made;
    for (unsigned left = own.slabs;; slabs.release()) {
        barrier_wait(slabs.full(), slabs.phase);
        float units[2];
        EACH (half, 2) {
            float note = ((const float *)(slabs.stage() + layout::ROW_NOTES))[row + 8 * half];
            units[half] = fabsf(note);
            made.most_unit[half] = fmaxf(made.most_unit[half], units[half]);
            made.tiny_units[half] -= fminf(note, 0);
        }
        Tier::multiply(made.sums, units, shared_address(slabs.stage()), layout::B, warp);
        if (--left == 0)
            break;
    }
    made.batch = own.sheet;
    made.top = own.top() + row;
    made.left = own.left() + threadIdx.x % 4 * 2;
    made.rows = min(job.m - made.top, int64_t(SY_SPLIT_PIECE_ROWS));
    made.columns = min(job.n - made.left, int64_t(WIDTH));
    bool is_in_doubt = made.settle((const sy_column_note *)(slabs.stage() + layout::COLUMN_NOTES));
    slabs.release();
    made.store(job, is_in_doubt);
}

template <typename Tier, int WIDTH, int STAGES>
INLINE void multiply_split(const sy_split_job &job) {
    extern __shared__ char shared[];
    __shared__ uint64_t barriers[2 * STAGES];
    ring<WIDTH, STAGES> slabs = {shared + (-shared_address(shared) & 1023),
                                 shared_address(barriers)};
    if (threadIdx.x < 2 * STAGES)
        barrier_begin(slabs.barriers + 8 * threadIdx.x,
                      threadIdx.x % 2 ? SUMMING_WARPS : Tier::FETCHING_THREADS);
    Tier::publish_barriers();
    __syncthreads();
    await_others();

    int warp = __shfl_sync(~0U, threadIdx.x / 32, 0);
    unsigned count = tile<WIDTH>::count(job);
    if (warp >= SUMMING_WARPS) {
        Tier::begin_fetching();
        if (threadIdx.x < 32 * SUMMING_WARPS + Tier::FETCHING_THREADS)
            for (unsigned index = blockIdx.x; index < count; index += gridDim.x)
                fetch_tile<Tier>(job, tile<WIDTH>(job, index), slabs);
        Tier::end_fetching();
    } else {
        Tier::begin_summing();
        for (unsigned index = blockIdx.x; index < count; index += gridDim.x)
            sum_tile<Tier>(job, tile<WIDTH>(job, index), slabs, warp);
    }
}

#define SPLIT_KERNEL(tier, width, stages)                                                          \
    extern "C" __global__ void __launch_bounds__(SY_SPLIT_THREADS, 1)                              \
        sy_split_##tier##_##width(const __grid_constant__ sy_split_job job) {                      \
        multiply_split<tier, width, stages>(job);                                                  \
    }
