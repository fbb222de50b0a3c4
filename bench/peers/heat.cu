/* The stencil in CUDA, with one thread a cell and a launch a step; and the driver's copy. */
#include "heat.h"

namespace {

cudaStream_t stream;
double *fields[2];

size_t bytes_of(const heat_job *job) {
    return sizeof(double) * job->shape[0] * job->shape[1] * job->shape[2];
}

__global__ void sweep(heat_job job, const double *__restrict__ u, double *__restrict__ v) {
    int nz = job.shape[0], ny = job.shape[1], nx = job.shape[2], plane = ny * nx;
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    int z = blockIdx.z, i = z * plane + y * nx + x;
    if (x >= nx || y >= ny)
        return;
    double cz = job.weights[0], cy = job.weights[1], cx = job.weights[2];
    v[i] = (1 - 2 * (cx + cy + cz)) * u[i] +
           cx * (u[i + (x ? -1 : nx - 1)] + u[i + (x + 1 < nx ? 1 : 1 - nx)]) +
           cy * (u[i + (y ? -1 : ny - 1) * nx] + u[i + (y + 1 < ny ? 1 : 1 - ny) * nx]) +
           cz * (u[i + (z ? -1 : nz - 1) * plane] + u[i + (z + 1 < nz ? 1 : 1 - nz) * plane]);
}

void begin(const heat_job *job, const double *field, int ordinal) {
    cudaSetDevice(ordinal);
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    for (double *&each : fields) {
        cudaMalloc(&each, bytes_of(job));
        cudaMemcpyAsync(each, field, bytes_of(job), cudaMemcpyDefault, stream);
    }
    cudaStreamSynchronize(stream);
}

void step(void *arg) {
    const heat_job &job = *(const heat_job *)arg;
    unsigned width = job.shape[2] % 128 == 0 ? 128 : job.shape[2] % 64 == 0 ? 64 : 32;
    dim3 threads(width, 256 / width);
    dim3 blocks((job.shape[2] + width - 1) / width, (job.shape[1] + threads.y - 1) / threads.y,
                job.shape[0]);
    for (int i = 0; i < job.steps; i++)
        sweep<<<blocks, threads, 0, stream>>>(job, fields[i % 2], fields[1 - i % 2]);
    cudaStreamSynchronize(stream);
}

void copy(void *arg) {
    const heat_job *job = (const heat_job *)arg;
    for (int i = 0; i < job->steps; i++)
        cudaMemcpyAsync(fields[1 - i % 2], fields[i % 2], bytes_of(job), cudaMemcpyDefault, stream);
    cudaStreamSynchronize(stream);
}

void read_field(const heat_job *job, double *field) {
    cudaMemcpy(field, fields[0], bytes_of(job), cudaMemcpyDefault);
}

void end() {
    for (double *each : fields)
        cudaFree(each);
    cudaStreamDestroy(stream);
}

} // namespace

const heat_peer cuda_heat = {begin, step, copy, read_field, end};
