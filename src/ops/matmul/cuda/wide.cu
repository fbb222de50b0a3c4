/* Small products, summed in f64 on the tensor cores: one launch, and for f32 one rounding.
 *
 * A block makes 32 x 32 of c. Its warps take the slabs of k in turn, straight from memory, and then
 * add up their sums. On Hopper a cluster of blocks may share a square in the same way. Which depths
 * a thread holds is free, so long as a and b agree. It runs against the latency of the L2 cache. */
#include "ops/matmul/cuda/halves.cuh"

#include <cooperative_groups.h>

namespace {

constexpr int SIDE = SY_WIDE_SIDE, LINES = SIDE / 8, WARPS = SY_WIDE_THREADS / 32;

/* Two rows, 8 apart, by two neighbouring columns. */
INLINE void multiply_add(double (&upper)[2], double (&lower)[2], double a0, double a1, double b) {
#if __CUDA_ARCH__ >= 900
    asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, "
        "%1, %2, %3};"
        : "+d"(upper[0]), "+d"(upper[1]), "+d"(lower[0]), "+d"(lower[1])
        : "d"(a0), "d"(a1), "d"(b));
#else
    EACH (half, 2)
        asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
            : "+d"((half ? lower : upper)[0]), "+d"((half ? lower : upper)[1])
            : "d"(half ? a1 : a0), "d"(b));
#endif
}

/* Every eighth line. They all take the same branch, so that all their loads are under way
 * at once. */
INLINE void load(const sy_matrix &lines, int64_t batch, int64_t first, int64_t count, int64_t slab,
                 int64_t depth, float (&values)[LINES][QUARTER]) {
    auto reader = [&](int i) {
        return line_reader(lines, batch, min(first + 8 * i + threadIdx.x % 32 / 4, count - 1), slab,
                           depth);
    };
    if (reader(0).is_aligned() && lines.row % 16 == 0)
        EACH (i, LINES)
            load_aligned(reader(i).next, values[i]);
    else
        EACH (i, LINES)
            reader(i).gather(values[i]);
}

/* Twice as wide, so a slab is half as deep. Neighbouring threads take neighbouring depths. */
INLINE void load(const sy_matrix &lines, int64_t batch, int64_t first, int64_t count, int64_t slab,
                 int64_t depth, double (&values)[LINES][QUARTER / 2]) {
    int64_t begin = slab * (SY_SPLIT_DEPTH / 2) + threadIdx.x % 4;
    EACH (i, LINES) {
        const char *line = lines.data + batch * lines.batch + begin * lines.column +
                           min(first + 8 * i + threadIdx.x % 32 / 4, count - 1) * lines.row;
        EACH (k, QUARTER / 2)
            values[i][k] =
                begin + 4 * k < depth ? *(const double *)(line + 4 * k * lines.column) : 0;
    }
}

INLINE void update(const sy_product &p, float *c, double sum) {
    sy_update_f32(c, p.alpha.f32, float(sum), p.beta.f32);
}

INLINE void update(const sy_product &p, double *c, double sum) {
    *c = p.beta.u64 ? p.alpha.f64 * sum + p.beta.f64 * *c : p.alpha.f64 * sum;
}

/* The blocks that share a square: one alone, or a cluster. */
struct one_block {
    static constexpr int size = 1, rank = 0;

    INLINE void meet() const {
        __syncthreads();
    }

    INLINE const double *in_block(int, const double *shared) const {
        return shared;
    }
};

#if __CUDA_ARCH__ >= 900
struct cluster {
    cooperative_groups::cluster_group all = cooperative_groups::this_cluster();
    int size = all.num_blocks(), rank = all.block_rank();

    INLINE void meet() const {
        all.sync();
    }

    INLINE const double *in_block(int other, const double *shared) const {
        return all.map_shared_rank(shared, other);
    }
};
#endif

__shared__ double parts[WARPS][SIDE][SIDE + 2];

template <typename T, typename Team>
INLINE void multiply_square(const sy_product &p, const Team &blocks, int64_t batch, int64_t top,
                            int64_t left) {
    constexpr int DEPTHS = QUARTER * sizeof(float) / sizeof(T); /* a thread's, of a slab */
    int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    int turn = warp * blocks.size + blocks.rank, turns = WARPS * blocks.size;
    double sums[LINES][LINES][2] = {};
    for (int64_t slab = turn; slab * 4 * DEPTHS < p.k; slab += turns) {
        T a[LINES][DEPTHS], b[LINES][DEPTHS];
        load(p.a, batch, top, p.m, slab, p.k, a);
        load(sy_matrix_transposed(p.b), batch, left, p.n, slab, p.k, b);
        __syncwarp();
        EACH (k, DEPTHS)
            EACH (i, LINES / 2)
                EACH (j, LINES)
                    multiply_add(sums[2 * i][j], sums[2 * i + 1][j], a[2 * i][k], a[2 * i + 1][k],
                                 b[j][k]);
    }
    EACH (i, LINES)
        EACH (j, 2 * LINES)
            parts[warp][8 * i + lane / 4][j / 2 * 8 + lane % 4 * 2 + j % 2] = sums[i][j / 2][j % 2];
    blocks.meet();
    for (int row = turn; row < SIDE && top + row < p.m && left + lane < p.n; row += turns) {
        double sum = 0;
#pragma unroll 4
        for (int block = 0; block < blocks.size; block++)
            EACH (part, WARPS)
                sum += *blocks.in_block(block, &parts[part][row][lane]);
        update(p,
               (T *)(p.c.data + batch * p.c.batch + (top + row) * p.c.row +
                     (left + lane) * p.c.column),
               sum);
    }
    blocks.meet(); /* before the parts are written again, or their block ends */
}

template <typename T, typename Team> INLINE void multiply(const sy_product &p, const Team &blocks) {
    for (int64_t batch = blockIdx.z; batch < p.batch; batch += gridDim.z)
        for (int64_t left = blockIdx.y * SIDE; left < p.n; left += gridDim.y * SIDE)
            multiply_square<T>(p, blocks, batch, int64_t(blockIdx.x / blocks.size) * SIDE, left);
}

template <typename T> INLINE void multiply(const sy_product &p) {
    await_others();
#if __CUDA_ARCH__ >= 900
    if (cluster().size > 1)
        return multiply<T>(p, cluster());
#endif
    multiply<T>(p, one_block());
}

} // namespace

/* The grid's axes are for the rows, the columns and the batch. */
#define KERNEL(name, type)                                                                         \
    extern "C" __global__ void __launch_bounds__(SY_WIDE_THREADS, SY_WIDE_BLOCKS)                  \
        sy_wide_product_##name(const __grid_constant__ sy_product p) {                             \
        multiply<type>(p);                                                                         \
    }

KERNEL(f32, float)
KERNEL(f64, double)
