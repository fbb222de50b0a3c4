/* The loops in CUDA, and raw launches through the driver. */
#include "loops.h"

#include <chrono>
#include <cub/cub.cuh>
#include <cuda.h>
#include <dlfcn.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

namespace {

constexpr int THREADS = 256, MARCH = 16, MOST_ITERATIONS = 10000;
constexpr size_t WORKSPACE_BYTES = 1 << 20;

cudaStream_t stream;
void *workspace;

__global__ void bump(float *a, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        a[i] += 1;
}

int64_t count_of(const loop_arrays *arrays) {
    return arrays->shape[0] * arrays->shape[1] * arrays->shape[2];
}

unsigned parts(int64_t count, int each) {
    return unsigned((count + each - 1) / each);
}

template <int WIDTH> struct alignas(8 * WIDTH) pack { double at[WIDTH]; };

template <int WIDTH>
__global__ void triad_kernel(pack<WIDTH> *__restrict__ a, const pack<WIDTH> *__restrict__ b,
                             const pack<WIDTH> *__restrict__ c, int64_t count) {
    int64_t i = int64_t(blockIdx.x) * THREADS + threadIdx.x;
    if (i >= count)
        return;
    pack<WIDTH> sum = b[i], scaled = c[i];
    for (int k = 0; k < WIDTH; k++)
        sum.at[k] += TRIAD_FACTOR * scaled.at[k];
    a[i] = sum;
}

template <int WIDTH> void launch_triad(const loop_arrays *x) {
    int64_t count = count_of(x) / WIDTH;
    triad_kernel<<<parts(count, THREADS), THREADS, 0, stream>>>(
        (pack<WIDTH> *)x->out, (pack<WIDTH> *)x->first, (pack<WIDTH> *)x->second, count);
}

/* An element a thread, or 16 bytes. */
void triad(const loop_arrays *arrays, int way) {
    (way && count_of(arrays) % 2 == 0 ? launch_triad<2> : launch_triad<1>)(arrays);
    cudaStreamSynchronize(stream);
}

struct product {
    const double *__restrict__ b, *__restrict__ c;
    __host__ __device__ double operator()(int i) const {
        return b[i] * c[i];
    }
};

void dot(const loop_arrays *x, int) {
    size_t bytes = WORKSPACE_BYTES;
    auto terms = thrust::make_transform_iterator(thrust::counting_iterator<int>(0),
                                                 product{x->first, x->second});
    cub::DeviceReduce::Sum(workspace, bytes, terms, x->out, int(count_of(x)), stream);
    cudaStreamSynchronize(stream);
}

template <int PLANES>
__global__ void stencil_kernel(double *__restrict__ v, const double *__restrict__ u, int nz, int ny,
                               int nx) {
    int x = 1 + blockIdx.x * blockDim.x + threadIdx.x,
        y = 1 + blockIdx.y * blockDim.y + threadIdx.y;
    int z = 1 + blockIdx.z * PLANES, plane = nx * ny, at = z * plane + y * nx + x;
    if (x >= nx - 1 || y >= ny - 1)
        return;
    double below = u[at - plane], centre = u[at];
#pragma unroll
    for (int i = 0; i < PLANES && z + i < nz - 1; i++, at += plane) {
        double above = u[at + plane];
        v[at] = below + above + u[at - nx] + u[at + nx] + u[at - 1] + u[at + 1] - 6 * centre;
        below = centre;
        centre = above;
    }
}

/* A cell a thread, or marching along z. */
void stencil(const loop_arrays *x, int way) {
    int nz = int(x->shape[0]), ny = int(x->shape[1]), nx = int(x->shape[2]);
    dim3 grid(parts(nx - 2, 64), parts(ny - 2, 4), parts(nz - 2, way ? MARCH : 1));
    (way ? stencil_kernel<MARCH>
         : stencil_kernel<1>)<<<grid, dim3(64, 4), 0, stream>>>(x->out, x->first, nz, ny, nx);
    cudaStreamSynchronize(stream);
}

struct fields {
    int n;
    double *__restrict__ u, *__restrict__ r, *__restrict__ q, *__restrict__ p;
};

/* Calls body with a point's indices and its places without and with faces, and adds up what it
 * returns. */
template <typename Body> __global__ void each_point(int n, double *sum, Body body) {
    double own = 0;
    for (int at = blockIdx.x * THREADS + threadIdx.x; at < n * n * n; at += gridDim.x * THREADS) {
        int k = at % n, j = at / n % n, i = at / n / n;
        own += body(make_int3(i, j, k), at, ((i + 1) * (n + 2) + j + 1) * (n + 2) + k + 1);
    }
    if (!sum)
        return;
    __shared__ typename cub::BlockReduce<double, THREADS>::TempStorage shared;
    own = cub::BlockReduce<double, THREADS>(shared).Sum(own);
    if (threadIdx.x == 0)
        atomicAdd(sum, own);
}

template <typename Body> void launch(int n, double *sum, Body body) {
    each_point<<<min(parts(int64_t(n) * n * n, THREADS), 132U * 64), THREADS, 0, stream>>>(n, sum,
                                                                                           body);
}

} // namespace

/* The scalars stay on the device, in a new place for each iteration. The host reads the
 * residual. */
int cuda_solve_once(fields f, double *rr, double *pq, double *seen) {
    int n = f.n, row = n + 2, plane = row * row, iterations = 0;
    double scale = 2 * pow(1.0 / (n + 1), 6);
    cudaMemsetAsync(rr, 0, 2 * MOST_ITERATIONS * sizeof *rr, stream);
    launch(n, rr, [=] __device__(int3 i, int at, int padded) {
        double x = (i.x + 1) * (n - i.x), y = (i.y + 1) * (n - i.y), z = (i.z + 1) * (n - i.z);
        double source = f.r[at] = f.p[padded] = scale * (x * y + y * z + z * x);
        f.u[at] = 0;
        return source * source;
    });
    for (double goal = 0;; iterations++, rr++, pq++) {
        cudaMemcpyAsync(seen, rr, sizeof *seen, cudaMemcpyDeviceToHost, stream);
        cudaStreamSynchronize(stream);
        goal = iterations ? goal : 1e-16 * *seen;
        if (!(*seen > goal) || iterations == MOST_ITERATIONS - 1)
            return iterations;
        launch(n, pq, [=] __device__(int3, int at, int padded) {
            const double *p = f.p + padded;
            double centre = *p,
                   result = 6 * centre - p[-plane] - p[plane] - p[-row] - p[row] - p[-1] - p[1];
            f.q[at] = result;
            return centre * result;
        });
        launch(n, rr + 1, [=] __device__(int3, int at, int) {
            double residual = f.r[at] -= *rr / *pq * f.q[at];
            return residual * residual;
        });
        launch(n, nullptr, [=] __device__(int3, int at, int padded) {
            double old = f.p[padded], u = f.u[at], r = f.r[at], alpha = *rr / *pq,
                   beta = rr[1] / *rr;
            f.u[at] = u + alpha * old;
            f.p[padded] = r + beta * old;
            return 0.0;
        });
    }
}

namespace {

void *allocate(size_t bytes) {
    void *data = nullptr;
    if (cudaMalloc(&data, bytes) != cudaSuccess || cudaMemset(data, 0, bytes) != cudaSuccess)
        abort();
    cudaDeviceSynchronize();
    return data;
}

void copy(void *to, const void *from, size_t bytes) {
    cudaMemcpy(to, from, bytes, cudaMemcpyDefault);
    cudaDeviceSynchronize();
}

void release(void *data) {
    cudaFree(data);
}

double now() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch())
        .count();
}

double solve(int n, int *iterations) {
    size_t padded = (size_t(n + 2) * (n + 2) * (n + 2) + 63) / 64 * 64;
    auto *all = (double *)allocate((4 * padded + 2 * MOST_ITERATIONS) * sizeof(double));
    double *scalars = all + 4 * padded, *seen = nullptr, least = INFINITY;
    cudaMallocHost(&seen, sizeof *seen);
    for (int run = 0; run < 4; run++) {
        double start = now();
        *iterations = cuda_solve_once({n, all, all + padded, all + 2 * padded, all + 3 * padded},
                                      scalars, scalars + MOST_ITERATIONS, seen);
        least = fmin(least, now() - start);
    }
    cudaFreeHost(seen);
    release(all);
    return least;
}

} // namespace

const loop_peer cuda_loops = {"CUDA", 2, allocate, copy, release, triad, dot, stencil, solve};

void cuda_begin(int ordinal) {
    cudaSetDevice(ordinal);
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    workspace = allocate(WORKSPACE_BYTES);
}

void cuda_bump(int times) {
    static auto launch_kernel =
        (decltype(&cuLaunchKernel))dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuLaunchKernel");
    CUfunction function = nullptr;
    cudaGetFuncBySymbol(&function, (void *)bump);
    int count = BUMPED;
    void *arguments[] = {&workspace, &count};
    for (int time = 0; time < times; time++)
        if (launch_kernel(function, BUMPED / THREADS, 1, 1, THREADS, 1, 1, 0, stream, arguments,
                          nullptr))
            abort();
    cudaStreamSynchronize(stream);
}
