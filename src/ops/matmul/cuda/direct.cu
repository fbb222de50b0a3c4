/* The plain tiled product's kernels. */
#include "ops/matmul/cuda/direct.cuh"

template <typename T> __device__ void multiply(const sy_direct_arguments &job) {
    const sy_product &p = job.product;
    T alpha = *(const T *)&p.alpha, beta = *(const T *)&p.beta;
    int64_t first = blockIdx.y * job.part_depth, end = min(first + job.part_depth, p.k);
    for (int64_t index = blockIdx.x; index < square::count(p); index += gridDim.x) {
        square own(p, index);
        T sums[HELD][HELD] = {};
        sum_square<T>(p, own.sheet, own, first, end, sums);
        for_each_sum<T>(p, p.c, own, sums, [&](T &c, T sum) {
            T scaled = p.k ? alpha * sum : T(0);
            if (job.parts == 1)
                c = p.beta.u64 ? scaled + beta * c : scaled;
            else if constexpr (std::is_integral_v<T>)
                atomicAdd(&c, scaled);
        });
    }
}

#define DEFINE_KERNEL(name, type)                                                                  \
    extern "C" __global__ void __launch_bounds__(SY_DIRECT_THREADS, 2)                             \
        name(const __grid_constant__ sy_direct_arguments job) {                                    \
        multiply<type>(job);                                                                       \
    }

DEFINE_KERNEL(sy_matmul_i32, unsigned)
DEFINE_KERNEL(sy_matmul_i64, unsigned long long)
DEFINE_KERNEL(sy_matmul_f32, float)
DEFINE_KERNEL(sy_matmul_f64, double)
