/* The convolution's kernels that write split operands for the tensor cores, with tiles or pixels as
 * the rows, and the one that does again what the product doubts. They run against the memory. */
#include "ops/conv/cuda/dialect.cuh"
#include "ops/matmul/cuda/halves.cuh"

#define KERNEL(name, threads, groups_a_unit)                                                       \
    extern "C" __global__ void __launch_bounds__(threads, groups_a_unit)                           \
        name(const __grid_constant__ sy_conv_split_arguments given)

/* A block transforms 8 tiles in a slab of channels. They change hands in shared memory, so that
 * four threads have the channels of one point. */
KERNEL(sy_transform_and_split, SY_CONV_THREADS, 3) {
    constexpr int TILES = SY_CONV_THREADS / SY_SPLIT_DEPTH, PITCH = SY_SPLIT_DEPTH + 4;
    __shared__ __align__(16) float lines[SY_POINTS * TILES][PITCH], shared[SY_PEAK_FLOATS];
    const sy_conv_launch *job = &given.conv.job;
    sy_tile_place own = sy_place_tile(job, 0, true);
    sy_conv_arrays at = begin(given.conv);
    float peaks[4] = {}, points[6][6] = {};
    int channel = own.part * SY_SPLIT_DEPTH + own.lane;
    if (own.rows > 0 && channel < job->layer.channels)
        sy_transform_patch(job, &at, &own, channel, peaks, points);
    EACH (i, SY_POINTS)
        lines[i * TILES + own.slot][own.lane] = points[i / 6][i % 6];
    sy_store_peaks(job, &at, &own, shared, peaks); /* which has barriers */
    for (int line = threadIdx.x / 4; line < SY_POINTS * TILES; line += SY_CONV_THREADS / 4) {
        float values[QUARTER];
        EACH (i, QUARTER / 4)
            ((float4 *)values)[i] = ((float4 *)lines[line])[threadIdx.x % 4 * QUARTER / 4 + i];
        store_row(values, given.split.a, line / TILES * job->layer.groups + own.group, own.part,
                  own.tile - own.slot + line % TILES);
    }
}

/* A block gathers a few slabs of 64 pixels' windows, by the packed filters' table. */
KERNEL(sy_gather_and_split, SY_SPLIT_PACK_THREADS, 4) {
    const sy_conv_launch *job = &given.conv.job;
    const sy_layer *layer = &job->layer;
    const sy_halves &form = given.split.a;
    unsigned turns = (unsigned(form.slabs) + SY_SPLIT_PACK_SLABS - 1) / SY_SPLIT_PACK_SLABS;
    unsigned first = blockIdx.x % turns * SY_SPLIT_PACK_SLABS, rest = blockIdx.x / turns;
    unsigned group = rest % layer->groups;
    unsigned line = rest / layer->groups * SY_SPLIT_PACK_LINES + threadIdx.x / 4;
    sy_conv_arrays at = begin(given.conv);
    sy_window own = sy_window_of(job, &at, sy_pixel_after(layer, 0, line), group);
    const int4 *table = (const int4 *)sy_table_of(layer, &at);
    float values[SY_SPLIT_PACK_SLABS][QUARTER];
    EACH (slab, SY_SPLIT_PACK_SLABS) {
        int depth = (first + slab) * SY_SPLIT_DEPTH + threadIdx.x % 4 * QUARTER;
        EACH (i, QUARTER / 2) {
            int4 pair = depth < SY_PACKED_DEPTH(layer) ? table[depth / 2 + i] : int4{0, -1, 0, -1};
            values[slab][2 * i] = sy_gather(layer, &own, pair.x, pair.y);
            values[slab][2 * i + 1] = sy_gather(layer, &own, pair.z, pair.w);
        }
    }
    EACH (slab, SY_SPLIT_PACK_SLABS)
        if (first + slab < form.slabs)
            store_row(values[slab], form, group, first + slab, line);
}

/* Whether one of the implicit product's groups overlaps a piece that is in doubt. */
INLINE bool is_doubted(const sy_split_job &split, unsigned index) {
    unsigned sets = (unsigned(split.n) + SY_REDO_FILTERS - 1) / SY_REDO_FILTERS,
             rest = index / sets;
    unsigned groups = split.batch;
    bool is = false;
    EACH (i, SY_REDO_PIXELS / SY_SPLIT_PIECE_ROWS) {
        int64_t pixel = int64_t(rest / groups) * SY_REDO_PIXELS + i * SY_SPLIT_PIECE_ROWS;
        is |= pixel < split.m && split.doubts[sy_split_doubt_at(&split, rest % groups, pixel,
                                                                index % sets * SY_REDO_FILTERS)];
    }
    return is;
}

KERNEL(sy_redo_doubts, SY_REDO_THREADS, 4) {
    __shared__ __align__(
        16) float shared[SY_IMPLICIT_FLOATS(SY_REDO_FILTERS, SY_REDO_PIXELS, SY_REDO_DEPTH)];
    const sy_split_job &split = given.split;
    unsigned count = split.batch * ((split.n + SY_REDO_FILTERS - 1) / SY_REDO_FILTERS) *
                     ((split.m + SY_REDO_PIXELS - 1) / SY_REDO_PIXELS);
    sy_conv_arrays at = begin(given.conv);
    bool has_doubts = false;
    for (unsigned index = blockIdx.x + threadIdx.x * gridDim.x; index < count;
         index += blockDim.x * gridDim.x)
        has_doubts |= is_doubted(split, index);
    if (!__syncthreads_or(has_doubts))
        return;
    for (unsigned index = blockIdx.x; index < count; index += gridDim.x)
        if (is_doubted(split, index))
            sy_run_implicit<SY_REDO_FILTERS, SY_REDO_PIXELS, SY_REDO_DEPTH, 1>(&given.conv.job, &at,
                                                                               shared, index);
}
