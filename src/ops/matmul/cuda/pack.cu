/* Getting ready for a limb product: packing an operand, and scaling the squares of c that are
 * summed in parts. Both run against memory bandwidth.
 *
 * A packing block reads tiles of 32 lines by 128 depths along whichever axis is dense, through
 * shared memory. Each thread then splits 16 values into one 16-byte chunk of each limb. */
#include "ops/matmul/cuda/limbs.cuh"

namespace {

/* One more word after each 32, and an odd pitch, keep both directions off each other's banks. */
__device__ int place(int line, int depth) {
    return line * (SY_SLAB_SIDE + 5) + depth + depth / 32;
}

__device__ uint32_t gather_bytes(const uint32_t *values, int limb) {
    int pick = limb | (limb + 4) << 4;
    return __byte_perm(__byte_perm(values[0], values[1], pick),
                       __byte_perm(values[2], values[3], pick), 0x5410);
}

/* Returns the range of the values that this thread read. */
__device__ __forceinline__ sy_value_range pack_tile(const sy_pack_arguments &job, uint32_t index) {
    constexpr int EACH = SY_PACK_LINES * SY_SLAB_SIDE / SY_PACK_THREADS;
    __shared__ uint32_t tile[SY_PACK_LINES * (SY_SLAB_SIDE + 5)];
    const sy_matrix &from = job.from;
    bool along_depth = llabs(from.column) <= llabs(from.row);
    uint32_t across = job.to.strips * (SY_SLAB_SIDE / SY_PACK_LINES), deep = job.to.depth;
    uint32_t batch = index / (across * deep), within = index % (across * deep);
    int64_t top = int64_t(along_depth ? within / deep : within % across) * SY_PACK_LINES;
    int64_t slab = along_depth ? within % deep : within / across;

    int line = along_depth ? threadIdx.x / SY_SLAB_SIDE : threadIdx.x % SY_PACK_LINES;
    int depth = along_depth ? threadIdx.x % SY_SLAB_SIDE : threadIdx.x / SY_PACK_LINES;
    int line_step = along_depth ? SY_PACK_THREADS / SY_SLAB_SIDE : 0;
    int depth_step = along_depth ? 0 : SY_PACK_THREADS / SY_PACK_LINES;
    int lines = int(max(min(job.lines - top, int64_t(SY_PACK_LINES)), int64_t(0)));
    int depths = int(min(job.depth - slab * SY_SLAB_SIDE, int64_t(SY_SLAB_SIDE)));
    const char *source = from.data + batch * from.batch + (top + line) * from.row +
                         (slab * SY_SLAB_SIDE + depth) * from.column;
    int64_t step = line_step * from.row + depth_step * from.column;
    uint32_t values[EACH];
#pragma unroll
    for (int i = 0; i < EACH; i++)
        values[i] = line + i * line_step < lines && depth + i * depth_step < depths
                        ? *(const uint32_t *)(source + i * step)
                        : 0;
    sy_value_range range = {0, 0};
#pragma unroll
    for (int i = 0; i < EACH; i++) {
        tile[place(line + i * line_step, depth + i * depth_step)] = values[i];
        range.any |= values[i];
        range.magnitude |= values[i] ^ uint32_t(int32_t(values[i]) >> 31);
    }
    __syncthreads();

    line = threadIdx.x / (SY_SLAB_SIDE / EACH);
    depth = threadIdx.x % (SY_SLAB_SIDE / EACH) * EACH;
#pragma unroll
    for (int i = 0; i < EACH; i++)
        values[i] = tile[place(line, depth) + i];
    char *to = sy_slab(&job.to, 0, batch, top / SY_SLAB_SIDE, slab) +
               sy_swizzle(top % SY_SLAB_SIDE + line, depth);
#pragma unroll
    for (int limb = 0; limb < 4; limb++)
        *(uint4 *)(to + limb * sy_slabs_plane(&job.to)) = {
            gather_bytes(values, limb), gather_bytes(values + 4, limb),
            gather_bytes(values + 8, limb), gather_bytes(values + 12, limb)};
    __syncthreads();
    return range;
}

} // namespace

extern "C" __global__ void __launch_bounds__(SY_PACK_THREADS, 4)
    sy_pack_limbs(const __grid_constant__ sy_pack_arguments job) {
    sy_value_range own = {0, 0};
    for (uint32_t tile = blockIdx.x; tile < sy_slabs_tiles(&job.to); tile += gridDim.x) {
        sy_value_range more = pack_tile(job, tile);
        own = {own.any | more.any, own.magnitude | more.magnitude};
    }
    own = unite(own);
    if (threadIdx.x == 0)
        sy_slabs_ranges(&job.to)[blockIdx.x] = own;
}

/* A thread has one column of a square, and the grid's y divides its rows. */
extern "C" __global__ void __launch_bounds__(SY_UNIT_SIDE)
    sy_scale_squares(const __grid_constant__ sy_limb_arguments job) {
    const sy_product &p = job.product;
    sy_share share = sy_share_of(&job, job.whole_squares + blockIdx.x * job.parts);
    int64_t top = share.down * SY_UNIT_SIDE, column = share.across * SY_UNIT_SIDE + threadIdx.x;
    for (int64_t row = top + blockIdx.y; row < min(top + SY_UNIT_SIDE, p.m) && column < p.n;
         row += gridDim.y) {
        uint32_t *c =
            (uint32_t *)(p.c.data + share.batch * p.c.batch + row * p.c.row + column * p.c.column);
        *c = p.beta.u64 ? p.beta.u32 * *c : 0;
    }
}
