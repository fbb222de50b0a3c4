/* The plain tiled product, for any type and strides.
 *
 * A block computes 64 x 64 of c, each thread 4 x 4, from 16-deep tiles of a and b in shared memory.
 * The next tiles wait in registers meanwhile. Small products run against the launch and the memory
 * latency, and large ones against the multipliers. */
#pragma once

#include "device/cuda/ptx.cuh"
#include "ops/matmul/cuda/kernels.h"
#include "ops/matmul/cuda/split.h"

#include <type_traits>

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

/* A block's square in one of c's batch, and the corner of this thread's share. */
struct square {
    int64_t sheet, top, left;
    int y = threadIdx.x / (SIDE / HELD) * HELD, x = threadIdx.x % (SIDE / HELD) * HELD;

    static __device__ int64_t count(const sy_product &p) {
        return p.batch * ((p.m + SIDE - 1) / SIDE) * ((p.n + SIDE - 1) / SIDE);
    }

    __device__ square(int64_t in_sheet, int64_t row, int64_t column)
        : sheet(in_sheet), top(row), left(column) {
    }

    __device__ square(const sy_product &p, int64_t index) {
        int64_t across = (p.n + SIDE - 1) / SIDE, down = (p.m + SIDE - 1) / SIDE;
        sheet = index / (down * across), top = index / across % down * SIDE,
        left = index % across * SIDE;
    }
};

template <typename T, typename Sum>
INLINE void sum_square(const sy_product &p, int64_t batch, const square &own, int64_t first,
                       int64_t end, Sum (&sums)[HELD][HELD]) {
    __shared__ __align__(16) Sum a_tile[DEPTH][SIDE + HELD], b_tile[DEPTH][SIDE + HELD];
    loader<T> a(p.a, batch, own.top, p.m), b(sy_matrix_transposed(p.b), batch, own.left, p.n);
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

/* Calls visit(element, sum) for those of a thread's share that c has. */
template <typename T, typename Sum, typename Visit>
INLINE void for_each_sum(const sy_product &p, const sy_matrix &c, const square &own,
                         const Sum (&sums)[HELD][HELD], Visit visit) {
    EACH (i, HELD)
        EACH (j, HELD) {
            int64_t row = own.top + own.y + i, column = own.left + own.x + j;
            if (row < p.m && column < p.n)
                visit(*(T *)(c.data + own.sheet * c.batch + row * c.row + column * c.column),
                      T(sums[i][j]));
        }
}

/* For a split product's square that is in doubt. f64 has the range for any product of two
 * floats. */
inline __device__ __noinline__ void redo_square(const sy_split_product &job, square own,
                                                bool stores) {
    const sy_split_job &split = job.split;
    int64_t depth = sy_split_slabs_a_part(&split) * SY_SPLIT_DEPTH,
            first = own.sheet % split.parts * depth;
    double sums[HELD][HELD] = {};
    sum_square<float>(job.product, own.sheet / split.parts, own, first,
                      min(first + depth, job.product.k), sums);
    if (stores)
        for_each_sum<float>(job.product, split.c, own, sums, [&](float &c, float sum) {
            sy_update_f32(&c, split.alpha, sum, split.beta);
        });
}
