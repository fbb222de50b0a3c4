/* The sort's peers on a GPU. */
#include "sort.h"

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_segmented_sort.cuh>
#include <vector>

namespace {

int *from, *to, *offsets;
int64_t *columns, *indices;
void *scratch;
size_t scratch_bytes;
cudaStream_t stream;

template <typename T> T *upload(const T *data, size_t count) {
    T *made = nullptr;
    cudaMalloc(&made, count * sizeof(T));
    cudaMemcpyAsync(made, data, count * sizeof(T), cudaMemcpyDefault, stream);
    cudaStreamSynchronize(stream);
    return made;
}

template <typename Key> void call_cub(const sort_rows *job) {
    int rows = int(job->rows), count = rows * int(job->length);
    const Key *in = (const Key *)from;
    Key *out = (Key *)to;
    if (rows == 1 && indices)
        cub::DeviceRadixSort::SortPairs(scratch, scratch_bytes, in, out, columns, indices, count, 0,
                                        32, stream);
    else if (rows == 1)
        cub::DeviceRadixSort::SortKeys(scratch, scratch_bytes, in, out, count, 0, 32, stream);
    else if (indices)
        cub::DeviceSegmentedSort::StableSortPairs(scratch, scratch_bytes, in, out, columns, indices,
                                                  count, rows, offsets, offsets + 1, stream);
    else
        cub::DeviceSegmentedSort::SortKeys(scratch, scratch_bytes, in, out, count, rows, offsets,
                                           offsets + 1, stream);
}

#define SY_REPEAT(index, count) _Pragma("unroll") for (int index = 0; index < (count); index++)

template <int LEVELS, int EACH> __global__ void network(const int4 *in, int4 *out) {
    size_t first = (blockIdx.x * size_t(128) + threadIdx.x) * (EACH / 4);
    int held[EACH], others[EACH];
    SY_REPEAT (i, EACH / 4)
        ((int4 *)held)[i] = in[first + i];
    SY_REPEAT (level, LEVELS)
        SY_REPEAT (stage, level + 1) {
            int gap = 1 << (level - stage), mask = stage == 0 ? 2 * gap - 1 : gap;
            SY_REPEAT (i, EACH) {
                int mirrored = held[i ^ mask % EACH];
                others[i] = gap < EACH ? mirrored : __shfl_xor_sync(~0U, mirrored, mask / EACH);
            }
            SY_REPEAT (i, EACH) {
                bool is_high = gap < EACH ? i & gap : threadIdx.x & gap / EACH;
                held[i] = is_high ? max(held[i], others[i]) : min(held[i], others[i]);
            }
        }
    SY_REPEAT (i, EACH / 4)
        out[first + i] = ((int4 *)held)[i];
}

__global__ void one_phase(int *keys, int length, int phase) {
    int low = 2 * (blockIdx.x * 256 + threadIdx.x) + phase % 2;
    if (low + 1 < length && keys[low] > keys[low + 1])
        cuda::std::swap(keys[low], keys[low + 1]);
}

} // namespace

void gpu_sort_begin(const sort_rows *job, int ordinal, bool with_indices) {
    cudaSetDevice(ordinal);
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    size_t count = job->rows * job->length;
    from = upload((const int *)job->from, count);
    to = upload((const int *)job->from, count);
    std::vector<int> begins;
    for (size_t at = 0; at <= count; at += job->length)
        begins.push_back(int(at));
    offsets = upload(begins.data(), begins.size());
    std::vector<int64_t> places(with_indices ? count : 0);
    for (size_t at = 0; at < places.size(); at++)
        places[at] = at % job->length;
    columns = with_indices ? upload(places.data(), count) : nullptr;
    indices = with_indices ? upload(places.data(), count) : nullptr;
    scratch = nullptr;
    cub_sort(job);
    cudaMalloc(&scratch, scratch_bytes);
}

void gpu_sort_read(const sort_rows *job) {
    cudaMemcpy(job->to, to, job->rows * job->length * sizeof(int), cudaMemcpyDefault);
    cudaMemsetAsync(to, 0, job->rows * job->length * sizeof(int), stream);
}

void gpu_sort_end(void) {
    for (void *each : std::initializer_list<void *>{from, to, offsets, columns, indices, scratch})
        cudaFree(each);
    cudaStreamDestroy(stream);
}

void cub_sort(const sort_rows *job) {
    (job->type[0] == 'f' ? call_cub<float> : call_cub<int>)(job);
    cudaStreamSynchronize(stream);
}

void fixed_network(const sort_rows *job) {
    int each = job->length == 32 ? 8 : job->length == 256 ? 16 : 32;
    auto kernel = each == 8 ? network<5, 8> : each == 16 ? network<8, 16> : network<10, 32>;
    kernel<<<job->rows * job->length / each / 128, 128, 0, stream>>>((int4 *)from, (int4 *)to);
    cudaStreamSynchronize(stream);
}

void launch_each_phase(const sort_rows *job) {
    int length = int(job->length);
    cudaMemcpyAsync(to, from, length * sizeof(int), cudaMemcpyDefault, stream);
    for (int phase = 0; phase < length; phase++) {
        one_phase<<<length / 512 + 1, 256, 0, stream>>>(to, length, phase);
        cudaStreamSynchronize(stream);
    }
}
