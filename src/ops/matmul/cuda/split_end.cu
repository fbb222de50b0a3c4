/* The ends of a split product: doing again what is in doubt, and adding up its parts. */
#include "ops/matmul/cuda/direct.cuh"

namespace {

INLINE bool is_doubted(const sy_split_job &split, const square &own, int y) {
    return own.top + y < split.m &&
           split.doubts[sy_split_doubt_at(&split, own.sheet, own.top + y, own.left)];
}

} // namespace

/* Doubts are rare, so a block first looks at all of its squares at once. */
extern "C" __global__ void __launch_bounds__(SY_DIRECT_THREADS, 2)
    sy_split_redo(const __grid_constant__ sy_split_product job) {
    const sy_product &p = job.product;
    int64_t count = square::count(p) * job.split.parts;
    bool has_doubts = false;
    await_others();
    for (int64_t index = blockIdx.x + int64_t(threadIdx.x) * gridDim.x; index < count;
         index += int64_t(blockDim.x) * gridDim.x)
        EACH (i, SY_DIRECT_SIDE / SY_SPLIT_PIECE_ROWS)
            has_doubts |= is_doubted(job.split, square(p, index), i * SY_SPLIT_PIECE_ROWS);
    if (!__syncthreads_or(has_doubts))
        return;
    for (int64_t index = blockIdx.x; index < count; index += gridDim.x) {
        square own(p, index);
        bool is_in_doubt = is_doubted(job.split, own, own.y);
        if (__syncthreads_or(is_in_doubt))
            redo_square(job, own, is_in_doubt);
    }
}

extern "C" __global__ void __launch_bounds__(SY_SPLIT_ADDING_THREADS)
    sy_split_add(const __grid_constant__ sy_split_product job) {
    const sy_product &p = job.product;
    unsigned index = blockIdx.x * SY_SPLIT_ADDING_THREADS + threadIdx.x, each = p.m * p.n;
    unsigned batch = index / each, at = index % each;
    await_others();
    if (batch >= p.batch)
        return;
    const float *parts =
        (const float *)job.split.c.data + int64_t(batch) * job.split.parts * each + at;
    double sum = 0;
#pragma unroll 16
    for (unsigned part = 0; part < job.split.parts; part++)
        sum += parts[int64_t(part) * each];
    float *c = (float *)(p.c.data + batch * p.c.batch + at / unsigned(p.n) * p.c.row +
                         at % unsigned(p.n) * p.c.column);
    sy_update_f32(c, p.alpha.f32, float(sum), p.beta.f32);
}
