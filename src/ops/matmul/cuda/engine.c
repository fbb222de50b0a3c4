/* The CUDA engine for other operations' products: split operands on the tensor cores, or cuBLAS. */
#include "device/cuda/blas.h"
#include "ops/matmul/cuda/cuda.h"
#include "ops/matmul/cuda/split.h"

#include <math.h>

extern const unsigned char sy_image_split[];

#define KERNEL(rows, columns, layout)                                                              \
    {                                                                                              \
        sy_image_split, "sy_split_" #rows "x" #columns "_" layout, SY_SPLIT_THREADS,               \
            sizeof(float) * SY_SPLIT_STAGES *SY_SPLIT_STAGE_FLOATS(rows, columns), true            \
    }
#define TILING(rows, columns, warp_rows, speed)                                                    \
    {rows, columns, speed, {KERNEL(rows, columns, "lines"), KERNEL(rows, columns, "depths")}},

static const struct tiling {
    int rows, columns;
    double speed;
    sy_cuda_kernel kernels[2]; /* by whether b is dense along k */
} tilings[] = {SY_SPLIT_TILINGS(TILING)};

/* By the busiest unit's work. One with few blocks cannot hide its waits. */
static const sy_cuda_kernel *choose(const sy_device *device, const sy_product *p, int64_t *blocks) {
    const struct tiling *best = tilings;
    double least = INFINITY;
    for (const struct tiling *own = tilings; own < tilings + SY_LENGTH(tilings); own++) {
        int64_t count = p->batch * sy_divide_up(p->m, own->rows) * sy_divide_up(p->n, own->columns);
        double cost = ((double)sy_divide_up(count, device->units) + 1) * own->rows * own->columns /
                      own->speed;
        if (cost < least) {
            least = cost;
            best = own;
            *blocks = count;
        }
    }
    return &best->kernels[p->b.column != p->size];
}

sy_status sy_cuda_engine_prepare(sy_device *device, const sy_engine_job *job) {
    return job->is_plain
               ? sy_blas_start(device)
               : sy_cuda_kernel_load(device, choose(device, &job->product, &(int64_t){0}));
}

sy_status sy_cuda_engine_run(sy_device *device, void *stream, const sy_engine_job *job) {
    if (job->is_plain)
        return sy_cuda_vendor_run(device, stream, job->product, job->workspace,
                                  SY_ENGINE_WORKSPACE_BYTES);
    sy_product product = job->product;
    int64_t blocks = 0;
    const sy_cuda_kernel *kernel = choose(device, &product, &blocks);
    return sy_cuda_launch(device, stream, kernel, (sy_blocks){(unsigned)blocks, 1, 1}, &product);
}
