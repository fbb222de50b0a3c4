/* The convolution's kernels for the tensor cores, whose split products have tiles or pixels as
 * rows. */
#include "ops/conv/cuda/dialect.cuh"
#include "ops/matmul/cuda/split_fused.cuh"

#define KERNEL(name, threads, groups_a_unit)                                                       \
    extern "C" __global__ void __launch_bounds__(threads, groups_a_unit)                           \
        name(const __grid_constant__ sy_conv_split_arguments given)

/* A block transforms 8 tiles in a slab of channels. They change hands in shared memory, so that
 * four threads have the channels of one point, and a warp the point's tiles. The peaks go the same
 * way, as four more points. */
KERNEL(sy_transform_and_split, SY_CONV_THREADS, 4) {
    constexpr int TILES = SY_CONV_THREADS / SY_SPLIT_DEPTH, WARPS = SY_CONV_THREADS / 32;
    __shared__ __align__(16) float lines[SY_POINTS + 4][TILES][SY_SPLIT_DEPTH + 4];
    const sy_conv_launch *job = &given.conv.job;
    sy_tile_place own = sy_place_tile(job, 0, true);
    sy_conv_arrays at = begin(given.conv);
    float peaks[4] = {}, points[6][6];
    int channel = own.part * SY_SPLIT_DEPTH + own.lane;
    if (own.rows > 0 && channel < job->layer.channels) {
        sy_transform_patch(job, &at, &own, channel, peaks, points);
        EACH (i, SY_POINTS + 4)
            lines[i][own.slot][own.lane] = i < SY_POINTS ? points[i / 6][i % 6] : peaks[i % 4];
    } else {
        EACH (i, SY_POINTS + 4)
            lines[i][own.slot][own.lane] = 0;
    }
    __syncthreads();

    const sy_halves &form = given.split.a;
    int slot = threadIdx.x % 32 / 4, warp = threadIdx.x / 32;
    own.tile += slot - own.slot;
    line_writer to(form, warp * job->layer.groups + own.group, own.part, own.tile);
    EACH (round, (SY_POINTS + 4) / WARPS) {
        int point = round * WARPS + warp;
        float values[QUARTER];
        load_aligned(&lines[point][slot][threadIdx.x % 4 * QUARTER], values);
        if (point < SY_POINTS) {
            to.store_row(values);
            to.advance(WARPS * job->layer.groups * form.slabs * form.lines);
            continue;
        }
        float peak = __uint_as_float(most_of_line(extremes_of(values).most));
        if (own.tile < job->tiles)
            sy_peaks_of(job, &at, &own, own.part)[point - SY_POINTS] = peak;
    }
}

/* Gathers two pixels' windows by the packed filters' table. Where the channels come in eights or
 * the window is 1 x 1, a thread's depths have one place in it, whose entry it fetches a
 * slab ahead. */
struct window_rows {
    const sy_conv_launch *job;
    sy_window windows[2];
    const int2 *table;
    int depth;
    int2 first;

    INLINE int2 entry(int at) const {
        return depth < SY_PACKED_DEPTH(&job->layer) ? table[depth + at] : int2{0, -1};
    }

    INLINE void load(float (&values)[2][QUARTER]) {
        const sy_layer *layer = &job->layer;
        int count = layer->channels % QUARTER ? min(layer->channels - depth, QUARTER) : QUARTER;
        if (layer->channels % QUARTER == 0 || layer->window[0] * layer->window[1] == 1)
            EACH (half, 2)
                line_reader(windows[half].corner + first.x, STRIDE(SY_INPUT, 1) * sizeof(float),
                            sy_sees(layer, &windows[half], first.y) ? count : 0)
                    .load(values[half]);
        else
            EACH (i, QUARTER) {
                int2 own = entry(i);
                EACH (half, 2)
                    values[half][i] = sy_gather(layer, &windows[half], own.x, own.y);
            }
        depth += SY_SPLIT_DEPTH;
        first = entry(0);
    }
};

/* A tile that is in doubt goes to the plain implicit product. */
__device__ __noinline__ void redo(const sy_conv_launch *job, sy_conv_arrays at, tile own,
                                  int width) {
    constexpr int FILTERS = 32, DEPTH = 16;
    static_assert(SY_IMPLICIT_THREADS(FILTERS, SY_FUSED_ROWS, 1) == SY_FUSED_THREADS);
    unsigned sets = (job->layer.filters + FILTERS - 1) / FILTERS, first = own.left / FILTERS;
    for (unsigned set = first; set < min(first + width / FILTERS, sets); set++)
        sy_run_implicit<FILTERS, SY_FUSED_ROWS, DEPTH, 1>(
            job, &at, (float *)fused_memory(),
            (own.top / SY_FUSED_ROWS * job->layer.groups + own.batch) * sets + set);
}

template <typename Tier, int WIDTH> INLINE void convolve(const sy_conv_split_arguments &given) {
    const sy_conv_launch *job = &given.conv.job;
    tile own(given.split, blockIdx.x);
    sy_conv_arrays at = begin(given.conv);
    window_rows rows = {
        job, {}, (const int2 *)sy_table_of(&job->layer, &at), int(threadIdx.x % 4 * QUARTER)};
    rows.first = rows.entry(0);
    EACH (half, 2)
        rows.windows[half] = sy_window_of(
            job, &at, sy_pixel_after(&job->layer, 0, own.top + own_row() + 8 * half), own.batch);
    piece<WIDTH> made;
    multiply_fused<Tier>(given.split, own, rows, made);
    if (__syncthreads_or(made.is_in_doubt()))
        redo(job, at, own, WIDTH);
    else
        made.store(given.split, (float *)fused_memory());
}

#define CONVOLUTION(tier, width, stages)                                                           \
    KERNEL(sy_convolve_##tier##_##width, SY_FUSED_THREADS, SY_FUSED_BLOCKS(width)) {               \
        convolve<tier, width>(given);                                                              \
    }

SPLIT_TILINGS(CONVOLUTION)
