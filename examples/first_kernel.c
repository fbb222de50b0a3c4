/* A first kernel: y = a x + y, and the sum of the result. SYSTOLE_DEVICE chooses where it runs. */
#include <stdio.h>
#include <systole/systole.h>

/* clang-format off */
SY_KERNEL(axpy, (SY_VALUE(float, a), SY_IN(float, 1, x), SY_INOUT(float, 1, y), SY_SUM(float, sum)), (i),
    SY_AT(y, i) += a * SY_AT(x, i);
    SY_REDUCE(sum, SY_AT(y, i));
)
/* clang-format on */

int main(void) {
    float x[] = {1, 2, 3, 4}, y[] = {10, 20, 30, 40}, sum = 0;
    sy_runtime *runtime = NULL;
    sy_runtime_create(NULL, &runtime);
    sy_array *xs = sy_array_wrap(runtime, x, SY_F32, SY_SHAPE(4));
    sy_array *ys = sy_array_wrap(runtime, y, SY_F32, SY_SHAPE(4));
    sy_array *total = sy_array_wrap(runtime, &sum, SY_F32, SY_RANK_0);
    sy_queue *queue = sy_queue_create(runtime, NULL);

    axpy(queue, SY_RANGE(4), 2, xs, ys, total);

    /* A failure in any call above shows here. */
    bool failed = sy_queue_wait(queue) != SY_OK;
    if (failed)
        fprintf(stderr, "%s\n", sy_last_error());
    else
        printf("%g + %g + %g + %g = %g, on %s\n", y[0], y[1], y[2], y[3], sum,
               sy_queue_device(queue));

    sy_queue_destroy(queue);
    sy_array_destroy(xs);
    sy_array_destroy(ys);
    sy_array_destroy(total);
    sy_runtime_destroy(runtime);
    return failed;
}
