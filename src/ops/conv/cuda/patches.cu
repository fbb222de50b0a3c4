/* A 3 x 3 layer of few channels on Hopper's tensor cores, in one pass over the memory, where
 * Winograd's phases would make five and a half.
 *
 * A block keeps 64 filters in shared memory, as the product's rows, and each of its two warpgroups
 * goes through tiles of 14 x 8 pixels. It splits each slab of a tile's input patch once, with one
 * scale, into shared memory: by half, by 8 channels, and then by pixel. So each of the nine windows
 * is the same matrix from another address. While one warpgroup splits or stores, the other has the
 * tensor cores. It runs against shared memory's bandwidth. */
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

constexpr int TAP_BYTES = SY_PATCH_FILTERS * SY_SPLIT_LINE_BYTES, GROUPS = SY_PATCH_THREADS / 128;

struct patch {
    uint4 halves[2][4][PIXELS];
    sy_extremes of_warp[4];
};

/* Among the four of its warpgroup. */
INLINE int own_warp() {
    return threadIdx.x / 32 % 4;
}

INLINE void synchronise_warpgroup() {
    asm volatile("bar.sync %0, 128;" ::"r"(1 + threadIdx.x / 128) : "memory");
}

/* The block's filters. */
struct panel {
    unsigned count;
    int group, first;

    INLINE panel(const sy_layer &layer) {
        unsigned across = (layer.filters + SY_PATCH_FILTERS - 1) / SY_PATCH_FILTERS;
        count = across * layer.groups;
        group = blockIdx.x % count / across;
        first = blockIdx.x % across * SY_PATCH_FILTERS;
    }

    INLINE int filter(int half) const {
        return first + own_row() % SY_PATCH_FILTERS + 8 * half;
    }
};

/* A tile. Those past the last have an image that the layer lacks. */
struct place {
    int image, top, left;

    INLINE place(const sy_conv_split_arguments &given, unsigned index) {
        unsigned rest = divide(index, given.patches[1]);
        image = divide(rest, given.patches[0]);
        top = (rest - image * given.patches[0].value) * ROWS;
        left = (index - rest * given.patches[1].value) * COLUMNS;
    }
};

/* A thread's share of one slab of a patch: its warp's 8 channels, of every 32nd pixel. */
template <bool CHANNELS_ARE_VECTORS> struct patch_reader {
    const sy_conv_launch *job;
    const float *plane;
    int top, left, height;

    INLINE patch_reader(const sy_conv_launch *launch, const float *channels, const place &own,
                        int slab)
        : job(launch), plane(channels + own.image * STRIDE(SY_INPUT, 0) +
                             slab * SY_SPLIT_DEPTH * STRIDE(SY_INPUT, 1)),
          top(own.top - job->layer.padding[0]), left(own.left - job->layer.padding[1]),
          height(own.image < job->layer.images ? job->layer.size[0] : 0) {
    }

    INLINE void load(int round, float (&values)[QUARTER]) const {
        unsigned pixel = 32 * round + threadIdx.x % 32;
        int y = top + pixel / PITCH, x = left + pixel % PITCH, step = STRIDE(SY_INPUT, 1);
        bool is_inside = sy_is_within(y, height) & sy_is_within(x, job->layer.size[1]);
        int offset = y * int(STRIDE(SY_INPUT, 2)) + x * int(STRIDE(SY_INPUT, 3));
        EACH (c, QUARTER)
            values[c] = !CHANNELS_ARE_VECTORS && is_inside ? plane[offset + c * step] : 0;
        if (CHANNELS_ARE_VECTORS && is_inside)
            load_aligned(plane + offset, values);
    }
};

/* Returns the extremes of the whole slab. */
INLINE sy_extremes split_patch(const float (&values)[ROUNDS][QUARTER], patch &shared) {
    int warp = own_warp(), lane = threadIdx.x % 32;
    sy_extremes found = NO_VALUES;
    EACH (i, ROUNDS)
        found = unite(found, extremes_of(values[i]));
    shared.of_warp[warp] = {__reduce_max_sync(~0U, found.most),
                            __reduce_min_sync(~0U, found.least)};
    synchronise_warpgroup(); /* after which the last slab has been read too */
    EACH (i, 4)
        found = unite(found, shared.of_warp[i]);
    EACH (i, ROUNDS) {
        halves made(values[i], scaling(found.most).factor());
        shared.halves[0][warp][32 * i + lane] = *(uint4 *)made.high;
        shared.halves[1][warp][32 * i + lane] = *(uint4 *)made.low;
    }
    hopper::publish_copies();
    synchronise_warpgroup();
    return found;
}

/* With no swizzle: the distances between 8 depths, and between 8 pixels, in units of 16 bytes. */
INLINE uint64_t window(uint32_t halves, int tap, int half, int k) {
    uint32_t first = (halves & 0x3FFFF) >> 4 | PIXELS << 16;
    return (first + (4 * half + 2 * k) * PIXELS + tap / 3 * PITCH + tap % 3) | uint64_t(PITCH)
                                                                                   << 32;
}

/* The next slab's loads go out between the taps. */
template <typename Reader>
INLINE void add_slab(float (&sums)[4 * ROWS], float unit, uint32_t filters, uint32_t halves,
                     const Reader &next, float (&values)[ROUNDS][QUARTER]) {
    float high[4 * ROWS], low[4 * ROWS];
    EACH (tap, TAPS) {
        asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
        EACH (k, 2) {
            uint64_t a_high = describe(filters, tap * TAP_BYTES + 32 * k),
                     a_low = describe(filters, tap * TAP_BYTES + 32 * k + 64);
            if (tap == 0 && k == 0) {
                begin_sums(low, a_low, window(halves, tap, 0, k));
                begin_sums(high, a_high, window(halves, tap, 0, k));
            } else {
                add_to_sums(low, a_low, window(halves, tap, 0, k));
                add_to_sums(high, a_high, window(halves, tap, 0, k));
            }
            add_to_sums(low, a_high, window(halves, tap, 1, k));
        }
        asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
        if (tap < ROUNDS)
            next.load(tap, values[tap]);
        __syncwarp(); /* or the assembler puts off all loads until the end */
    }
    asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
    EACH (i, 4 * ROWS) {
        asm volatile("" : "+f"(high[i]), "+f"(low[i])); /* keeps their use after the wait */
        add_to(sums[i], high[i], low[i], unit);
    }
}

/* A thread has two neighbours in each row, for each of its filters. */
INLINE void store(const sy_conv_launch *job, const sy_conv_arrays &at, const place &own, int filter,
                  float bias, int half, const float (&sums)[4 * ROWS]) {
    const sy_layer &layer = job->layer;
    int x = own.left + threadIdx.x % 4 * 2;
    float *to = sy_output_at(job, &at, {own.image, own.top, x}, filter);
    int rows = x < layer.out[1] ? layer.out[0] - own.top : 0;
    const int64_t down = STRIDE(SY_OUTPUT, 2), along = STRIDE(SY_OUTPUT, 3);
    float2 pairs[ROWS];
    EACH (y, ROWS)
        pairs[y] = {sums[4 * y + 2 * half] + bias, sums[4 * y + 2 * half + 1] + bias};
    if (layer.relu)
        EACH (y, ROWS)
            pairs[y] = {sy_activate(job, pairs[y].x), sy_activate(job, pairs[y].y)};
    if (rows >= ROWS && x + 1 < layer.out[1] && along == 1 && down % 2 == 0 &&
        uintptr_t(to) % 8 == 0) {
        EACH (y, ROWS)
            *(float2 *)(to + y * down) = pairs[y];
        return;
    }
    EACH (y, ROWS) {
        if (y < rows)
            to[y * down] = pairs[y].x;
        if (y < rows && x + 1 < layer.out[1])
            to[y * down + along] = pairs[y].y;
    }
}

/* Takes one filter's sums out of its units. Returns whether any is in doubt. */
INLINE bool settle(float (&sums)[4 * ROWS], int half, sy_column_note note, float most_unit,
                   float tiny_units) {
    float least =
        note.least_sum * most_unit + SY_SPLIT_SUM_FOR_A_TINY * TAPS * SY_SPLIT_DEPTH * tiny_units;
    float smallest = INFINITY, probes[2] = {};
    EACH (i, 2 * ROWS) {
        float &sum = sums[i / 2 * 4 + 2 * half + i % 2];
        smallest = fminf(smallest, fabsf(sum));
        sum *= note.unit;
        probes[i % 2] = fmaf(sum, 0, probes[i % 2]);
    }
    return probes[0] + probes[1] != 0 || (smallest < least && note.unit != 0);
}

/* A warp's filters by plain sums, 4 x 4 at a time. */
__device__ __noinline__ void redo(const sy_conv_launch *job, sy_conv_arrays at, panel filters,
                                  place own) {
    const sy_layer &layer = job->layer;
    constexpr int SQUARES = (ROWS + 3) / 4 * 2;
    int first = filters.first + own_warp() * SY_SPLIT_PIECE_ROWS, lane = threadIdx.x % 32;
    for (int k = first + lane / SQUARES; k < min(first + SY_SPLIT_PIECE_ROWS, layer.filters);
         k += 32 / SQUARES) {
        sy_tile_place square = {};
        square.group = filters.group, square.image = own.image;
        square.top = own.top + lane % SQUARES / 2 * 4, square.left = own.left + lane % 2 * 4;
        square.rows = min(own.top + ROWS, layer.out[0]) - square.top;
        square.columns = layer.out[1] - square.left;
        float y[4][4];
        sy_recompute(job, &at, &square, filters.group * layer.filters + k, y);
        sy_store_tile(job, &at, &square, filters.group * layer.filters + k, y);
    }
    __syncwarp();
}

/* What the ends of all tiles need of each filter. */
struct filter_facts {
    sy_column_note note;
    float bias;
};

/* They go by slab and then by tap, and the form has them the other way round. Filters that the
 * layer lacks are left as they were, and their sums are thrown away. */
INLINE void fetch_filters(const sy_conv_split_arguments &given, const sy_conv_arrays &at,
                          const panel &own, uint32_t to, filter_facts *facts) {
    const sy_halves &form = given.split.b;
    const sy_layer &layer = given.conv.job.layer;
    int slabs = form.slabs / TAPS, lines = min(layer.filters - own.first, SY_PATCH_FILTERS);
    for (int slab = 0; slab < slabs; slab++)
        for (int tap = 0; tap < TAPS; tap++, to += TAP_BYTES)
            for (int byte = 16 * threadIdx.x; byte < lines * SY_SPLIT_LINE_BYTES;
                 byte += 16 * SY_PATCH_THREADS)
                copy_16_bytes(to + byte,
                              sy_halves_line(&form, own.group, tap * slabs + slab, own.first) +
                                  byte);
    int filter = own.first + threadIdx.x;
    if (threadIdx.x < lines)
        facts[threadIdx.x] = {sy_column_notes(&form, own.group)[filter],
                              sy_bias_of(&given.conv.job, &at, own.group * layer.filters + filter)};
    asm volatile("cp.async.wait_all;" ::: "memory");
    hopper::publish_copies();
    __syncthreads();
}

INLINE void end_tile(const sy_conv_launch *job, const sy_conv_arrays &at, const panel &filters,
                     const place &own, const filter_facts *facts, float (&sums)[4 * ROWS],
                     float most_unit, float tiny_units) {
    bool is_in_doubt = false;
    EACH (half, 2)
        is_in_doubt |= settle(sums, half, facts[filters.filter(half) - filters.first].note,
                              most_unit, tiny_units) &
                       (filters.filter(half) < job->layer.filters);
    if (__any_sync(~0U, is_in_doubt))
        return redo(job, at, filters, own);
    EACH (half, 2)
        if (filters.filter(half) < job->layer.filters)
            store(job, at, own, filters.group * job->layer.filters + filters.filter(half),
                  facts[filters.filter(half) - filters.first].bias, half, sums);
}

template <bool CHANNELS_ARE_VECTORS> INLINE void convolve(const sy_conv_split_arguments &given) {
    extern __shared__ char shared[];
    __shared__ __align__(128) patch patches[GROUPS];
    __shared__ filter_facts facts[SY_PATCH_FILTERS];
    const sy_conv_launch *job = &given.conv.job;
    const int slabs = job->layer.channels / SY_SPLIT_DEPTH, group = kept(threadIdx.x / 128);
    const panel filters(job->layer);
    const uint32_t weights = (shared_address(shared) + 1023) & ~1023U;
    const unsigned blocks = gridDim.x / filters.count;
    const sy_conv_arrays at = begin(given.conv, false);
    const float *channels =
        at.input +
        (filters.group * job->layer.channels + own_warp() * QUARTER) * STRIDE(SY_INPUT, 1);
    auto reader = [&](unsigned index, int slab) {
        return patch_reader<CHANNELS_ARE_VECTORS>(job, channels, place(given, index), slab);
    };

    unsigned index = blockIdx.x / filters.count + group * blocks;
    float values[ROUNDS][QUARTER];
    EACH (i, ROUNDS)
        reader(index, 0).load(i, values[i]);
    fetch_filters(given, at, filters, weights, facts);
    for (; place(given, index).image < job->layer.images; index += GROUPS * blocks) {
        float sums[4 * ROWS] = {}, most_unit = 0, tiny_units = 0;
#pragma unroll 1
        for (int slab = 0; slab < slabs; slab++) {
            sy_extremes found = split_patch(values, patches[group]);
            scaling scale(found.most);
            most_unit = fmaxf(most_unit, scale.unit());
            tiny_units += scale.has_tiny(found) ? scale.unit() : 0;
            bool is_last = slab + 1 == slabs;
            add_slab(sums, scale.unit(), weights + slab * TAPS * TAP_BYTES,
                     shared_address(patches + group),
                     reader(is_last ? index + GROUPS * blocks : index, is_last ? 0 : slab + 1),
                     values);
        }
        end_tile(job, at, filters, place(given, index), facts, sums, most_unit, tiny_units);
    }
}

} // namespace

#define KERNEL(name, channels_are_vectors)                                                         \
    extern "C" __global__ void __launch_bounds__(SY_PATCH_THREADS, 1)                              \
        name(const __grid_constant__ sy_conv_split_arguments given) {                              \
        convolve<channels_are_vectors>(given);                                                     \
    }

KERNEL(sy_convolve_patches, false)
KERNEL(sy_convolve_vector_patches, true)
