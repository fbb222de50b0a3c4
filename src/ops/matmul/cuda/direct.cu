/* The plain tiled product, for any type and strides.
 *
 * A block computes 64 x 64 of c, each thread 4 x 4, from 16-deep tiles of a and b in shared memory.
 * The next tiles wait in registers meanwhile. Small products run against the launch and the memory
 * latency, and large ones against the multipliers. */
#include "ops/matmul/cuda/kernels.h"

#include <type_traits>

namespace {

constexpr int SIDE = SY_DIRECT_SIDE, DEPTH = SY_DIRECT_DEPTH, EACH = 4;

/* One thread's share of an operand's tiles. Neighbouring threads go along its denser axis. */
template <typename T> struct loader {
    const char *first;
    int64_t line_stride, depth_stride, lines;
    int line, depth, line_step, depth_step;
    T held[EACH];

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
        for (int i = 0; i < EACH; i++) {
            int64_t l = line + i * line_step, d = k + depth + i * depth_step;
            held[i] = l < lines && d < end
                          ? *(const T *)(first + l * line_stride + d * depth_stride)
                          : T(0);
        }
    }

    __device__ void store(T (*tile)[SIDE + EACH]) const {
        for (int i = 0; i < EACH; i++)
            tile[depth + i * depth_step][line + i * line_step] = held[i];
    }
};

template <typename T> __device__ void update(const sy_direct_arguments &job, T *c, T sum) {
    T alpha = *(const T *)&job.product.alpha, beta = *(const T *)&job.product.beta;
    T scaled = job.product.k ? alpha * sum : T(0);
    if constexpr (std::is_integral_v<T>)
        if (job.parts > 1) {
            atomicAdd(c, scaled);
            return;
        }
    *c = job.product.beta.u64 ? scaled + beta * *c : scaled;
}

template <typename T> __device__ void multiply(const sy_direct_arguments &job) {
    __shared__ __align__(16) T a_tile[DEPTH][SIDE + EACH], b_tile[DEPTH][SIDE + EACH];
    const sy_product &p = job.product;
    int64_t across = (p.n + SIDE - 1) / SIDE, down = (p.m + SIDE - 1) / SIDE;
    int64_t first = blockIdx.y * job.part_depth, end = min(first + job.part_depth, p.k);
    int x = threadIdx.x % (SIDE / EACH) * EACH, y = threadIdx.x / (SIDE / EACH) * EACH;

    for (int64_t tile = blockIdx.x; tile < p.batch * down * across; tile += gridDim.x) {
        int64_t batch = tile / (down * across), top = tile / across % down * SIDE,
                left = tile % across * SIDE;
        loader<T> a(p.a, batch, top, p.m), b(sy_matrix_transposed(p.b), batch, left, p.n);
        T sums[EACH][EACH] = {};
        a.load(first, end);
        b.load(first, end);
        for (int64_t k = first; k < end; k += DEPTH) {
            a.store(a_tile);
            b.store(b_tile);
            __syncthreads();
            a.load(k + DEPTH, end);
            b.load(k + DEPTH, end);
#pragma unroll
            for (int d = 0; d < DEPTH; d++)
                for (int i = 0; i < EACH; i++)
                    for (int j = 0; j < EACH; j++)
                        sums[i][j] += a_tile[d][y + i] * b_tile[d][x + j];
            __syncthreads();
        }
        char *c = p.c.data + batch * p.c.batch;
#pragma unroll
        for (int i = 0; i < EACH; i++)
#pragma unroll
            for (int j = 0; j < EACH; j++)
                if (top + y + i < p.m && left + x + j < p.n)
                    update(job, (T *)(c + (top + y + i) * p.c.row + (left + x + j) * p.c.column),
                           sums[i][j]);
    }
}

} // namespace

#define DEFINE_KERNEL(name, type)                                                                  \
    extern "C" __global__ void __launch_bounds__(SY_DIRECT_THREADS)                                \
        name(const __grid_constant__ sy_direct_arguments job) {                                    \
        multiply<type>(job);                                                                       \
    }

DEFINE_KERNEL(sy_matmul_i32, unsigned)
DEFINE_KERNEL(sy_matmul_i64, unsigned long long)
DEFINE_KERNEL(sy_matmul_f32, float)
DEFINE_KERNEL(sy_matmul_f64, double)
