/* What the classic tutorial does on the GPU: it allocates, copies from pageable memory, gives each
 * element a thread, copies back and frees. */
#include "peers.h"

static __global__ void multiply(const int *a, const int *b, int *c, int n) {
    int row = blockIdx.y * blockDim.y + threadIdx.y, column = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= n || column >= n)
        return;
    unsigned sum = 0;
    for (int k = 0; k < n; k++)
        sum += unsigned(a[row * n + k]) * unsigned(b[k * n + column]);
    c[row * n + column] = int(sum);
}

void *device_allocate(int device, size_t bytes) {
    void *data = nullptr;
    cudaSetDevice(device);
    cudaMalloc(&data, bytes);
    return data;
}

void device_free(void *data) {
    cudaFree(data);
}

void tutorial_multiply(int device, const int *a, const int *b, int *c, int n) {
    size_t bytes = sizeof(int) * n * n;
    int *there[3];
    cudaSetDevice(device);
    for (int *&matrix : there)
        cudaMalloc(&matrix, bytes);
    cudaMemcpy(there[0], a, bytes, cudaMemcpyHostToDevice);
    cudaMemcpy(there[1], b, bytes, cudaMemcpyHostToDevice);
    unsigned blocks = (n + 15) / 16;
    multiply<<<dim3(blocks, blocks), dim3(16, 16)>>>(there[0], there[1], there[2], n);
    cudaMemcpy(c, there[2], bytes, cudaMemcpyDeviceToHost);
    for (int *matrix : there)
        cudaFree(matrix);
}
