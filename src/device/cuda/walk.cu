/* Strided copies and fills.
 *
 * sy_walk_items gives each thread an item, with neighbouring threads along the last axis, where the
 * destination is densest. sy_walk_tiles is for a source that is dense along the axis before that:
 * it turns 32 x 32 tiles in shared memory, so that both sides are coalesced. Both run against
 * memory bandwidth; the host widens items to 16 bytes where it can, to spread the index
 * arithmetic. */
#include "base/walk.h"

namespace {

struct offsets {
    int64_t to, from;
};

/* Where an index into the first rank axes leads. The outermost axis needs no division. */
template <typename Index> __device__ offsets locate(const sy_walk &walk, int rank, Index index) {
    offsets at = {0, 0};
    for (int i = rank - 1; i >= 0; i--) {
        const sy_walk_axis &axis = walk.axes[i];
        Index outer = i ? index / Index(axis.count) : 0;
        int64_t place = index - outer * Index(axis.count);
        at.to += place * axis.to;
        at.from += place * axis.from;
        index = outer;
    }
    return at;
}

__device__ int64_t count_of(const sy_walk &walk, int rank) {
    int64_t count = 1;
    for (int i = 0; i < rank; i++)
        count *= walk.axes[i].count;
    return count;
}

template <typename Item> __device__ void move_items(const sy_walk &walk, Item value) {
    int64_t count = count_of(walk, walk.rank), step = int64_t(gridDim.x) * blockDim.x;
    for (int64_t i = int64_t(blockIdx.x) * blockDim.x + threadIdx.x; i < count; i += step) {
        offsets at = count >> 32 ? locate(walk, walk.rank, uint64_t(i))
                                 : locate(walk, walk.rank, uint32_t(i));
        *(Item *)(walk.to + at.to) = walk.from ? *(const Item *)(walk.from + at.from) : value;
    }
}

template <typename Item> __device__ void turn_tiles(const sy_walk &walk, Item (*tile)[33]) {
    const sy_walk_axis &rows = walk.axes[walk.rank - 2], &columns = walk.axes[walk.rank - 1];
    int64_t across = (columns.count + 31) / 32, in_plane = across * ((rows.count + 31) / 32);
    int x = threadIdx.x % 32, y = threadIdx.x / 32, warps = blockDim.x / 32;
    for (int64_t t = blockIdx.x; t < in_plane * count_of(walk, walk.rank - 2); t += gridDim.x) {
        offsets at = locate(walk, walk.rank - 2, uint64_t(t / in_plane));
        int64_t top = t % in_plane / across * 32, left = t % across * 32;
        for (int j = y; j < 32; j += warps)
            if (top + x < rows.count && left + j < columns.count)
                tile[j][x] = *(const Item *)(walk.from + at.from + (top + x) * rows.from +
                                             (left + j) * columns.from);
        __syncthreads();
        for (int i = y; i < 32; i += warps)
            if (top + i < rows.count && left + x < columns.count)
                *(Item *)(walk.to + at.to + (top + i) * rows.to + (left + x) * columns.to) =
                    tile[x][i];
        __syncthreads();
    }
}

} // namespace

extern "C" __global__ void sy_walk_items(const __grid_constant__ sy_walk walk) {
    if (walk.item == 16)
        move_items(walk, make_ulonglong2(walk.value, walk.value));
    else if (walk.item == 8)
        move_items(walk, walk.value);
    else if (walk.item == 4)
        move_items(walk, uint32_t(walk.value));
    else
        move_items(walk, uint8_t(walk.value));
}

extern "C" __global__ void sy_walk_tiles(const __grid_constant__ sy_walk walk) {
    __shared__ uint64_t tile[32][33];
    if (walk.item == 8)
        turn_tiles(walk, tile);
    else if (walk.item == 4)
        turn_tiles(walk, (uint32_t(*)[33])tile);
    else
        turn_tiles(walk, (uint8_t(*)[33])tile);
}
