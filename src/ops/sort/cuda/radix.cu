/* The one unit that uses CUB and the CUDA runtime. The build hides both inside it. */
#include "ops/sort/cuda/radix.h"

#include <cub/block/radix_rank_sort_operations.cuh>

/* CUB takes a float's digits from its bits as they are ordered for the sort's direction, and first
 * makes the two zeros alike. This also puts all NaNs last and makes them alike, at no
 * extra pass. */
template <typename Bits, Bits INFINITY_BITS> struct tied_digits {
    using UnsignedBits = Bits;

    static __host__ __device__ __forceinline__ Bits ProcessFloatMinusZero(Bits key) {
        constexpr Bits ZERO = ~(~Bits(0) >> 1), LEAST = ZERO - INFINITY_BITS,
                       NANS = 2 * INFINITY_BITS + 1;
        Bits rank = key + (key < ZERO) - LEAST;
        return (rank < NANS ? rank : NANS) + ~NANS;
    }
};

CUB_NAMESPACE_BEGIN
template <> struct BaseDigitExtractor<float> : tied_digits<uint32_t, 0x7F800000> {};
template <> struct BaseDigitExtractor<double> : tied_digits<uint64_t, 0x7FF0000000000000> {};
static_assert(std::is_base_of_v<BaseDigitExtractor<float>, ShiftDigitExtractor<float>>);
CUB_NAMESPACE_END

#include <cub/device/device_radix_sort.cuh>

namespace {

using radix = CUB_NS_QUALIFIER::DeviceRadixSort;
template <typename T> using buffers = CUB_NS_QUALIFIER::DoubleBuffer<T>;

constexpr int COUNTING_THREADS = 512;

__global__ void count_up(int64_t *indices, unsigned length) {
    unsigned index = blockIdx.x * COUNTING_THREADS + threadIdx.x;
    if (index < length)
        indices[index] = index;
}

size_t padded(size_t bytes) {
    return (bytes + 255) / 256 * 256;
}

template <typename T> cudaError_t bring_home(buffers<T> &both, int length, cudaStream_t stream) {
    return both.selector == 0 ? cudaSuccess
                              : cudaMemcpyAsync(both.Alternate(), both.Current(),
                                                length * sizeof(T), cudaMemcpyDefault, stream);
}

/* The scratch memory has a second buffer for the keys, one for the indices, and then CUB's own. */
template <typename Key> cudaError_t sort_in_place(sy_radix_job &job, cudaStream_t stream) {
    int length = int(job.length);
    size_t key_bytes = padded(length * sizeof(Key));
    size_t taken = key_bytes + (job.has_indices ? padded(length * sizeof(int64_t)) : 0);
    buffers<Key> keys((Key *)job.keys, (Key *)job.scratch);
    buffers<int64_t> indices((int64_t *)job.indices, (int64_t *)(job.scratch + key_bytes));
    char *rest = job.scratch ? job.scratch + taken : nullptr;
    size_t bytes = job.scratch_bytes - taken;
    if (job.scratch && job.has_indices)
        count_up<<<(length - 1) / COUNTING_THREADS + 1, COUNTING_THREADS, 0, stream>>>(
            indices.Current(), length);

    constexpr int BITS = 8 * sizeof(Key);
    cudaError_t result =
        job.has_indices && job.descending
            ? radix::SortPairsDescending(rest, bytes, keys, indices, length, 0, BITS, stream)
        : job.has_indices ? radix::SortPairs(rest, bytes, keys, indices, length, 0, BITS, stream)
        : job.descending  ? radix::SortKeysDescending(rest, bytes, keys, length, 0, BITS, stream)
                          : radix::SortKeys(rest, bytes, keys, length, 0, BITS, stream);
    job.scratch_bytes = taken + bytes;
    if (result == cudaSuccess && job.scratch)
        result = bring_home(keys, length, stream);
    return result == cudaSuccess && job.scratch ? bring_home(indices, length, stream) : result;
}

template <typename Key> cudaError_t sort(sy_radix_job &job, cudaStream_t stream) {
    if (job.is_in_place)
        return sort_in_place<Key>(job, stream);
    const Key *from = (const Key *)job.from;
    int length = int(job.length), bits = 8 * sizeof(Key);
    return job.descending ? radix::SortKeysDescending(job.scratch, job.scratch_bytes, from,
                                                      (Key *)job.keys, length, 0, bits, stream)
                          : radix::SortKeys(job.scratch, job.scratch_bytes, from, (Key *)job.keys,
                                            length, 0, bits, stream);
}

} // namespace

int sy_radix_sort(sy_radix_job *job, void *stream) {
    switch (job->type) {
    case SY_U8:
        return sort<uint8_t>(*job, cudaStream_t(stream));
    case SY_I32:
        return sort<int32_t>(*job, cudaStream_t(stream));
    case SY_U32:
        return sort<uint32_t>(*job, cudaStream_t(stream));
    case SY_I64:
        return sort<int64_t>(*job, cudaStream_t(stream));
    case SY_U64:
        return sort<uint64_t>(*job, cudaStream_t(stream));
    case SY_F32:
        return sort<float>(*job, cudaStream_t(stream));
    default:
        return sort<double>(*job, cudaStream_t(stream));
    }
}
