/* A 3 x 3 layer of few channels on Hopper's tensor cores, in one pass over the memory, where
 * Winograd's phases would make five and a half.
 *
 * A block makes 64 filters' outputs for 14 x 8 pixels. It splits each slab of its input patch once,
 * with one scale, into shared memory: by half, by 8 channels, and then by pixel. So each of the
 * nine windows is the same matrix from another address. The filters are the product's rows, and go
 * straight to registers. While one block splits, another has the tensor cores, which it runs
 * against. */
#include "ops/conv/cuda/dialect.cuh"
#include "ops/matmul/cuda/split_tiers.cuh"
#include "ops/matmul/cuda/split_tile.cuh"

/* clang-format off */
DEFINE_WGMMA(begin_sums, "0", "=f", 112, 56, 56, 57, 58, 59, 60)
DEFINE_WGMMA(add_to_sums, "1", "+f", 112, 56, 56, 57, 58, 59, 60)
/* clang-format on */

namespace {

constexpr int ROWS = SY_PATCH_ROWS, COLUMNS = SY_PATCH_COLUMNS, TAPS = 9;
constexpr int PITCH = COLUMNS + 2, PIXELS = (ROWS + 2) * PITCH, ROUNDS = PIXELS / 32;
static_assert(PIXELS % 32 == 0 && COLUMNS == 8);

struct patch {
    uint4 halves[2][4][PIXELS];
    sy_extremes of_warp[4];
};

struct place {
    int group, filter, top, left; /* the filter is the block's first */
    int64_t image;

    INLINE place(const sy_layer &layer) {
        unsigned rest = blockIdx.x;
        auto next = [&](unsigned extent, unsigned unit) {
            unsigned count = (extent + unit - 1) / unit, index = rest % count;
            rest /= count;
            return int(index * unit);
        };
        filter = next(layer.filters, SY_PATCH_FILTERS);
        left = next(layer.out[1], COLUMNS);
        top = next(layer.out[0], ROWS);
        group = next(layer.groups, 1);
        image = rest;
    }
};

/* Each warp takes 8 channels. Returns the extremes of all. */
INLINE sy_extremes split_patch(const sy_conv_launch *job, const sy_conv_arrays &at,
                               const place &own, int slab, patch &shared) {
    const sy_layer &layer = job->layer;
    int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    int channel = own.group * layer.channels + slab * SY_SPLIT_DEPTH + warp * QUARTER;
    const float *plane = at.input + own.image * STRIDE(SY_INPUT, 0) + channel * STRIDE(SY_INPUT, 1);
    float values[ROUNDS][QUARTER];
    EACH (i, ROUNDS) {
        int y = own.top - layer.padding[0] + (32 * i + lane) / PITCH;
        int x = own.left - layer.padding[1] + (32 * i + lane) % PITCH;
        bool is_inside = sy_is_within(y, layer.size[0]) && sy_is_within(x, layer.size[1]);
        line_reader(plane + (y * int(STRIDE(SY_INPUT, 2)) + x * int(STRIDE(SY_INPUT, 3))),
                    STRIDE(SY_INPUT, 1) * sizeof(float), is_inside ? QUARTER : 0)
            .load(values[i]);
    }
    sy_extremes found = NO_VALUES;
    EACH (i, ROUNDS)
        found = unite(found, extremes_of(values[i]));
    shared.of_warp[warp] = {__reduce_max_sync(~0U, found.most),
                            __reduce_min_sync(~0U, found.least)};
    __syncthreads(); /* after which the last slab has been read too */
    EACH (i, 4)
        found = unite(found, shared.of_warp[i]);
    EACH (i, ROUNDS) {
        halves made(values[i], scaling(found.most).factor());
        shared.halves[0][warp][32 * i + lane] = *(uint4 *)made.high;
        shared.halves[1][warp][32 * i + lane] = *(uint4 *)made.low;
    }
    hopper::publish_copies();
    __syncthreads();
    return found;
}

/* A thread's two filters. Their lines are interleaved, so a quarter of one is just its fragments.
 */
struct filter_rows {
    const char *lines[2];
    int64_t tap_bytes;

    INLINE fragments at(int tap) const {
        halves rows[2];
        EACH (i, 2) {
            const char *high = lines[i] + tap * tap_bytes;
            *(uint4 *)rows[i].high = *(const uint4 *)high;
            *(uint4 *)rows[i].low = *(const uint4 *)(high + (uintptr_t(high) & 64 ? -64 : 64));
        }
        return fragments(rows);
    }
};

/* With no swizzle: the distances between 8 depths, and between 8 pixels, in units of 16 bytes. */
INLINE uint64_t window(const patch &shared, int tap, int half, int k) {
    uint32_t first = (shared_address(&shared) & 0x3FFFF) >> 4 | PIXELS << 16;
    return (first + (4 * half + 2 * k) * PIXELS + tap / 3 * PITCH + tap % 3) | uint64_t(PITCH)
                                                                                   << 32;
}

/* The filters' fragments take turns in three sets of registers, of which the first two are loaded.
 */
INLINE void add_slab(float (&sums)[4 * ROWS], float unit, const filter_rows &filters,
                     fragments (&sets)[3], const patch &shared) {
    float high[4 * ROWS], low[4 * ROWS];
    EACH (tap, TAPS) {
        fragments &a = sets[tap % 3];
        hopper::pin(a);
        asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
        EACH (k, 2) {
            if (tap == 0 && k == 0) {
                begin_sums(low, a.of[1][k], window(shared, tap, 0, k));
                begin_sums(high, a.of[0][k], window(shared, tap, 0, k));
            } else {
                add_to_sums(low, a.of[1][k], window(shared, tap, 0, k));
                add_to_sums(high, a.of[0][k], window(shared, tap, 0, k));
            }
            add_to_sums(low, a.of[0][k], window(shared, tap, 1, k));
        }
        asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 1;" ::
                         : "memory");
        if (tap + 2 < TAPS)
            sets[(tap + 2) % 3] = filters.at(tap + 2);
    }
    asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
    EACH (i, 4 * ROWS) {
        asm volatile("" : "+f"(high[i]), "+f"(low[i])); /* keeps their use after the wait */
        add_to(sums[i], high[i], low[i], unit);
    }
}

/* A thread has two neighbours in each row, for each of its filters. */
INLINE void store(const sy_conv_launch *job, const sy_conv_arrays &at, const place &own, int half,
                  const float (&sums)[4 * ROWS]) {
    const sy_layer &layer = job->layer;
    int filter = own.group * layer.filters + own.filter + own_row() + 8 * half,
        x = own.left + threadIdx.x % 4 * 2;
    float bias = sy_bias_of(job, &at, filter),
          *to = sy_output_at(job, &at, {own.image, own.top, x}, filter);
    int rows = x < layer.out[1] ? layer.out[0] - own.top : 0;
    bool has_two = x + 1 < layer.out[1];
    bool is_pair = has_two && STRIDE(SY_OUTPUT, 3) == 1 && STRIDE(SY_OUTPUT, 2) % 2 == 0 &&
                   uintptr_t(to) % 8 == 0;
    EACH (y, ROWS) {
        float2 two = {sy_activate(job, sums[4 * y + 2 * half] + bias),
                      sy_activate(job, sums[4 * y + 2 * half + 1] + bias)};
        if (y < rows && is_pair)
            *(float2 *)to = two;
        if (y < rows && !is_pair)
            to[0] = two.x;
        if (y < rows && !is_pair && has_two)
            to[STRIDE(SY_OUTPUT, 3)] = two.y;
        to += STRIDE(SY_OUTPUT, 2);
    }
}

/* By plain sums, 4 x 4 at a time. */
__device__ __noinline__ void redo(const sy_conv_launch *job, sy_conv_arrays at, place own) {
    const sy_layer &layer = job->layer;
    constexpr int SQUARES = (ROWS + 3) / 4 * 2;
    for (int k = own.filter + threadIdx.x / SQUARES;
         k < min(own.filter + SY_PATCH_FILTERS, layer.filters); k += blockDim.x / SQUARES) {
        sy_tile_place square = {};
        square.group = own.group, square.image = own.image;
        square.top = own.top + threadIdx.x % SQUARES / 2 * 4,
        square.left = own.left + threadIdx.x % 2 * 4;
        square.rows = min(own.top + ROWS, layer.out[0]) - square.top;
        square.columns = layer.out[1] - square.left;
        float y[4][4];
        sy_recompute(job, &at, &square, own.group * layer.filters + k, y);
        sy_store_tile(job, &at, &square, own.group * layer.filters + k, y);
    }
}

} // namespace

extern "C" __global__ void __launch_bounds__(SY_PATCH_THREADS, 2)
    sy_convolve_patches(const __grid_constant__ sy_conv_split_arguments given) {
    __shared__ __align__(128) patch shared;
    const sy_conv_launch *job = &given.conv.job;
    const sy_halves &form = given.split.b;
    const int slabs = job->layer.channels / SY_SPLIT_DEPTH;
    place own(job->layer);
    sy_conv_arrays at = begin(given.conv);
    filter_rows filters = {{}, slabs * form.lines * SY_SPLIT_LINE_BYTES};
    auto filter_at = [&](int half) {
        return min(own.filter + own_row() + 8 * half, job->layer.filters - 1);
    };
    float sums[4 * ROWS] = {}, most_unit = 0, tiny_units = 0;
    for (int slab = 0; slab < slabs; slab++) {
        EACH (half, 2)
            filters.lines[half] = sy_halves_line(&form, own.group, slab, filter_at(half)) +
                                  sy_swizzled(filter_at(half), threadIdx.x % 4 * 16);
        fragments sets[3] = {filters.at(0), filters.at(1)};
        sy_extremes found = split_patch(job, at, own, slab, shared);
        scaling scale(found.most);
        most_unit = fmaxf(most_unit, scale.unit());
        tiny_units += scale.has_tiny(found) ? scale.unit() : 0;
        add_slab(sums, scale.unit(), filters, sets, shared);
    }

    bool is_in_doubt = false;
    EACH (half, 2) {
        sy_column_note note = sy_column_notes(&form, own.group)[filter_at(half)];
        float least = note.least_sum * most_unit +
                      SY_SPLIT_SUM_FOR_A_TINY * TAPS * SY_SPLIT_DEPTH * tiny_units;
        least = note.unit != 0 ? least : 0;
        EACH (i, 2 * ROWS) {
            float &sum = sums[i / 2 * 4 + 2 * half + i % 2];
            is_in_doubt |= fabsf(sum) < least;
            is_in_doubt |= !isfinite(sum *= note.unit);
        }
    }
    if (__syncthreads_or(is_in_doubt))
        return redo(job, at, own);
    EACH (half, 2)
        if (own.filter + own_row() + 8 * half < job->layer.filters)
            store(job, at, own, half, sums);
}
