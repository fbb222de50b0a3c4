/* The kernels of a split product of two matrices. */
#include "ops/matmul/cuda/split_fused.cuh"
#include "ops/matmul/cuda/split_packed.cuh"

struct matrix_rows {
    line_reader lines[2];

    INLINE void load(float (&values)[2][QUARTER]) {
        EACH (half, 2) {
            lines[half].load(values[half]);
            lines[half].prefetch(2);
        }
    }
};

template <typename Tier, int WIDTH> INLINE void multiply_matrix(const sy_split_product &job) {
    const sy_product &p = job.product;
    tile own(job.split, blockIdx.x);
    auto reader = [&](int half) {
        return line_reader(p.a, own.batch, min(own.top + own_row() + 8 * half, p.m - 1), own.first,
                           p.k);
    };
    piece<WIDTH> made;
    await_others();
    multiply_fused<Tier>(job.split, own, matrix_rows{{reader(0), reader(1)}}, made);
    __syncthreads();
    made.store_or_doubt(job.split, (float *)fused_memory());
}

#define KERNELS(tier, width, stages)                                                               \
    extern "C" __global__ void __launch_bounds__(SY_PACKED_THREADS, 1)                             \
        sy_split_packed_##tier##_##width(const __grid_constant__ sy_split_job job) {               \
        multiply_packed<tier, width, stages>(job);                                                 \
    }                                                                                              \
    extern "C" __global__ void __launch_bounds__(SY_FUSED_THREADS, SY_FUSED_BLOCKS(width))         \
        sy_split_fused_##tier##_##width(const __grid_constant__ sy_split_product job) {            \
        multiply_matrix<tier, width>(job);                                                         \
    }

SPLIT_TILINGS(KERNELS)
