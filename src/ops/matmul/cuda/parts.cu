/* Ends a product that was cut along k. It adds up the parts, and the terms that no part holds, in a
 * fixed order. There is little of either, so it runs against the memory's latency. */
#include "ops/matmul/cuda/kernels.h"

constexpr int SHARERS = SY_PARTS_THREADS / SY_PARTS_ELEMENTS; /* of an element */

template <typename T> __device__ T &element(const sy_matrix &matrix, int64_t row, int64_t column) {
    return *(T *)(matrix.data + row * matrix.row + column * matrix.column);
}

template <typename T> __device__ void add_parts(const sy_parts_arguments &job) {
    __shared__ T shares[SHARERS][SY_PARTS_ELEMENTS];
    const sy_product &p = job.product;
    const int lane = threadIdx.x % SY_PARTS_ELEMENTS, sharer = threadIdx.x / SY_PARTS_ELEMENTS;
    const int rows = (int)p.m, count = rows * (int)p.n;
    const int index = min((int)blockIdx.x * SY_PARTS_ELEMENTS + lane, count - 1);
    const int row = index % rows, column = index / rows;

    T sum = 0;
#pragma unroll 4
    for (int64_t part = sharer; part < job.parts; part += SHARERS)
        sum += ((const T *)job.sums)[part * count + index];
#pragma unroll 4
    for (int64_t at = job.parts * job.part_depth + sharer; at < p.k; at += SHARERS)
        sum += element<T>(p.a, row, at) * element<T>(p.b, at, column);
    shares[sharer][lane] = sum;
    __syncthreads();
    if (sharer > 0 || index % SY_PARTS_ELEMENTS != lane)
        return;

    for (int other = 1; other < SHARERS; other++)
        sum += shares[other][lane];
    T &c = element<T>(p.c, row, column), scaled = *(const T *)&p.alpha * sum;
    c = p.beta.u64 ? scaled + *(const T *)&p.beta * c : scaled;
}

extern "C" __global__ void sy_add_parts_f32(const __grid_constant__ sy_parts_arguments job) {
    add_parts<float>(job);
}

extern "C" __global__ void sy_add_parts_f64(const __grid_constant__ sy_parts_arguments job) {
    add_parts<double>(job);
}
