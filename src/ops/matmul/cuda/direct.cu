/* The plain tiled product, for any type and strides.
 *
 * A block computes 64 x 64 of c, each thread 4 x 4, from 16-deep tiles of a and b in shared memory.
 * The next tiles wait in registers meanwhile. Small products run against the launch and the memory
 * latency, and large ones against the multipliers. It also ends a split product. */
#include "ops/matmul/cuda/kernels.h"
#include "ops/matmul/cuda/ptx.cuh"
#include "ops/matmul/cuda/split.h"

#include <type_traits>

namespace {

constexpr int SIDE = SY_DIRECT_SIDE, DEPTH = SY_DIRECT_DEPTH, HELD = 4;

/* One thread's share of an operand's tiles. Neighbouring threads go along its denser axis. */
template <typename T> struct loader {
    const char *first;
    int64_t line_stride, depth_stride, lines;
    int line, depth, line_step, depth_step;
    T held[HELD];

    __device__ loader(const sy_matrix &matrix, int64_t batch, int64_t from, int64_t count)
        : first(matrix.data + batch * matrix.batch + from * matrix.row), line_stride(matrix.row),
          depth_stride(matrix.column), lines(count - from) {
        bool along_depth = llabs(depth_stride) <= llabs(line_stride);
        line = along_depth ? threadIdx.x / DEPTH : threadIdx.x % SIDE;
        depth = along_depth ? threadIdx.x % DEPTH : threadIdx.x / SIDE;
        line_step = along_depth ? SY_DIRECT_THREADS / DEPTH : 0;
        depth_step = along_depth ? 0 : SY_DIRECT_THREADS / SIDE;
    }

    __device__ void load(int64_t k, int64_t end) {
        for (int i = 0; i < HELD; i++) {
            int64_t l = line + i * line_step, d = k + depth + i * depth_step;
            held[i] = l < lines && d < end
                          ? *(const T *)(first + l * line_stride + d * depth_stride)
                          : T(0);
        }
    }

    template <typename Sum> __device__ void store(Sum (*tile)[SIDE + HELD]) const {
        for (int i = 0; i < HELD; i++)
            tile[depth + i * depth_step][line + i * line_step] = held[i];
    }
};

/* A tile, and the corner of this thread's square in it. */
struct place {
    int64_t batch, top, left;
    int y = threadIdx.x / (SIDE / HELD) * HELD, x = threadIdx.x % (SIDE / HELD) * HELD;

    static __device__ int64_t count(const sy_product &p) {
        return p.batch * ((p.m + SIDE - 1) / SIDE) * ((p.n + SIDE - 1) / SIDE);
    }

    __device__ place(const sy_product &p, int64_t tile) {
        int64_t across = (p.n + SIDE - 1) / SIDE, down = (p.m + SIDE - 1) / SIDE;
        batch = tile / (down * across), top = tile / across % down * SIDE,
        left = tile % across * SIDE;
    }

    /* An element of the square in one of c's batch, or NULL if it is outside. */
    template <typename T>
    __device__ T *at(const sy_product &p, const sy_matrix &c, int64_t sheet, int i, int j) const {
        int64_t row = top + y + i, column = left + x + j;
        return row < p.m && column < p.n
                   ? (T *)(c.data + sheet * c.batch + row * c.row + column * c.column)
                   : nullptr;
    }
};

template <typename T, typename Sum>
INLINE void sum_tile(const sy_product &p, const place &own, int64_t first, int64_t end,
                     Sum (&sums)[HELD][HELD]) {
    __shared__ __align__(16) Sum a_tile[DEPTH][SIDE + HELD], b_tile[DEPTH][SIDE + HELD];
    loader<T> a(p.a, own.batch, own.top, p.m),
        b(sy_matrix_transposed(p.b), own.batch, own.left, p.n);
    EACH (i, HELD * HELD)
        sums[i / HELD][i % HELD] = 0;
    a.load(first, end);
    b.load(first, end);
    for (int64_t k = first; k < end; k += DEPTH) {
        a.store(a_tile);
        b.store(b_tile);
        __syncthreads();
        a.load(k + DEPTH, end);
        b.load(k + DEPTH, end);
        EACH (d, DEPTH)
            EACH (i, HELD)
                EACH (j, HELD)
                    sums[i][j] += a_tile[d][own.y + i] * b_tile[d][own.x + j];
        __syncthreads();
    }
}

template <typename T, typename Sum>
INLINE void update(const sy_product &p, const place &own, const Sum (&sums)[HELD][HELD],
                   bool adds) {
    T alpha = *(const T *)&p.alpha, beta = *(const T *)&p.beta;
    EACH (i, HELD)
        EACH (j, HELD) {
            T *c = own.at<T>(p, p.c, own.batch, i, j), scaled = p.k ? alpha * T(sums[i][j]) : T(0);
            if constexpr (std::is_integral_v<T>)
                if (c && adds)
                    atomicAdd(c, scaled);
            if (c && !adds)
                *c = p.beta.u64 ? scaled + beta * *c : scaled;
        }
}

template <typename T> __device__ void multiply(const sy_direct_arguments &job) {
    const sy_product &p = job.product;
    int64_t first = blockIdx.y * job.part_depth, end = min(first + job.part_depth, p.k);
    for (int64_t tile = blockIdx.x; tile < place::count(p); tile += gridDim.x) {
        place own(p, tile);
        T sums[HELD][HELD];
        sum_tile<T>(p, own, first, end, sums);
        update<T>(p, own, sums, job.parts > 1);
    }
}

INLINE bool is_doubted(const sy_split_job &split, const place &own, int y) {
    return own.top + y < split.m &&
           split.doubts[sy_split_doubt_at(&split, own.batch, own.top + y, own.left)];
}

/* Whether any of this block's tiles has a piece in doubt, which is rare. */
INLINE bool has_doubts(const sy_split_ending &job) {
    bool has = false;
    for (int64_t tile = blockIdx.x + int64_t(threadIdx.x) * gridDim.x;
         tile < place::count(job.product); tile += int64_t(blockDim.x) * gridDim.x)
        EACH (i, SIDE / SY_SPLIT_PIECE_ROWS)
            has |= is_doubted(job.split, place(job.product, tile), i * SY_SPLIT_PIECE_ROWS);
    return __syncthreads_or(has);
}

/* Returns whether the sums are all finite. */
INLINE bool add_parts(const sy_split_ending &job, const place &own, double (&sums)[HELD][HELD]) {
    const sy_split_job &split = job.split;
    const char *from[HELD * HELD];
    EACH (i, HELD * HELD) {
        from[i] = own.at<char>(job.product, split.c, own.batch * split.parts, i / HELD, i % HELD);
        sums[i / HELD][i % HELD] = 0;
    }
#pragma unroll 2
    for (unsigned part = 0; part < split.parts; part++)
        EACH (i, HELD * HELD)
            sums[i / HELD][i % HELD] +=
                from[i] ? *(const float *)(from[i] + part * split.c.batch) : 0;
    bool are_finite = true;
    EACH (i, HELD * HELD)
        are_finite &= isfinite(sums[i / HELD][i % HELD]);
    return are_finite;
}

} // namespace

#define DEFINE_KERNEL(name, type)                                                                  \
    extern "C" __global__ void __launch_bounds__(SY_DIRECT_THREADS, 2)                             \
        name(const __grid_constant__ sy_direct_arguments job) {                                    \
        multiply<type>(job);                                                                       \
    }

DEFINE_KERNEL(sy_matmul_i32, unsigned)
DEFINE_KERNEL(sy_matmul_i64, unsigned long long)
DEFINE_KERNEL(sy_matmul_f32, float)
DEFINE_KERNEL(sy_matmul_f64, double)

/* What is in doubt is summed in f64, which has the range for any product of two floats. */
extern "C" __global__ void __launch_bounds__(SY_DIRECT_THREADS, 2)
    sy_split_end(const __grid_constant__ sy_split_ending job) {
    const sy_product &p = job.product;
    await_others();
    if (job.split.doubts && !has_doubts(job))
        return;
    for (int64_t tile = blockIdx.x; tile < place::count(p); tile += gridDim.x) {
        place own(p, tile);
        double sums[HELD][HELD];
        bool is_in_doubt =
            job.split.doubts ? is_doubted(job.split, own, own.y) : !add_parts(job, own, sums);
        if (__syncthreads_or(is_in_doubt))
            sum_tile<float>(p, own, 0, p.k, sums);
        if (is_in_doubt || !job.split.doubts)
            update<float>(p, own, sums, false);
    }
}
