/* The reference problem of heat3d in kernels of one's own, on a column-major array whose indices
 * start at -1. The arguments are the cells on a side and the steps. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <systole/systole.h>

/* clang-format off */
#define WAVE(x, y, z) cos(2 * M_PI * (double)((x) + (y) + (z) - 3 * (n >> 1)) / (double)n)

SY_KERNEL(begin, (SY_OUT(double, 3, u), SY_VALUE(int64_t, n)), (x, y, z),
    SY_AT(u, x, y, z) = WAVE(x, y, z);
)

SY_KERNEL(wrap, (SY_INOUT(double, 3, u), SY_VALUE(int64_t, n)), (i, j),
    SY_AT(u, -1, i, j) = SY_AT(u, n - 1, i, j), SY_AT(u, n, i, j) = SY_AT(u, 0, i, j);
    SY_AT(u, i, -1, j) = SY_AT(u, i, n - 1, j), SY_AT(u, i, n, j) = SY_AT(u, i, 0, j);
    SY_AT(u, i, j, -1) = SY_AT(u, i, j, n - 1), SY_AT(u, i, j, n) = SY_AT(u, i, j, 0);
)

SY_KERNEL(diffuse, (SY_IN(double, 3, u), SY_OUT(double, 3, next)), (x, y, z),
    SY_AT(next, x, y, z) = 0.4 * SY_AT(u, x, y, z) +
                           0.1 * (SY_AT(u, x - 1, y, z) + SY_AT(u, x + 1, y, z) +
                                  SY_AT(u, x, y - 1, z) + SY_AT(u, x, y + 1, z) +
                                  SY_AT(u, x, y, z - 1) + SY_AT(u, x, y, z + 1));
)

SY_KERNEL(compare, (SY_IN(double, 3, u), SY_VALUE(int64_t, n), SY_VALUE(double, decay), SY_SUM(double, sum)), (x, y, z),
    double error = SY_AT(u, x, y, z) - decay * WAVE(x, y, z);
    SY_REDUCE(sum, error * error);
)
/* clang-format on */

int main(int argc, char **argv) {
    int64_t n = argc > 1 ? atol(argv[1]) : 64, steps = argc > 2 ? atol(argv[2]) : 100, m = n + 2;
    double squares = 0, time = 0.1 * (double)steps / (double)(n * n);
    sy_runtime *runtime = NULL;
    sy_runtime_create(NULL, &runtime);
    const int64_t strides[] = {1, m, m * m};
    sy_array_desc field = {SY_F64, SY_SHAPE(m, m, m), strides, {-1, -1, -1}};
    sy_array *u[] = {sy_array_create_with(runtime, &field), sy_array_create_with(runtime, &field)};
    sy_array *sum = sy_array_wrap(runtime, &squares, SY_F64, SY_RANK_0);
    sy_queue *queue = sy_queue_create(runtime, NULL);

    begin(queue, SY_RANGE(n, n, n), u[0], n);
    for (int64_t step = 0; step < steps; step++) {
        wrap(queue, SY_RANGE(n, n), u[step % 2], n);
        diffuse(queue, SY_RANGE(n, n, n), u[step % 2], u[1 - step % 2]);
    }
    compare(queue, SY_RANGE(n, n, n), u[steps & 1], n, exp(-12 * M_PI * M_PI * time), sum);

    bool failed = sy_queue_wait(queue) != SY_OK;
    if (failed)
        fprintf(stderr, "%s\n", sy_last_error());
    else
        printf("L2_norm: %g\n", sqrt(squares));
    sy_queue_destroy(queue);
    sy_array_destroy(sum);
    sy_array_destroy(u[0]);
    sy_array_destroy(u[1]);
    sy_runtime_destroy(runtime);
    return failed;
}
