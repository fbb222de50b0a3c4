/* Poisson's equation on the unit cube, with zero on its faces, by conjugate gradients. The whole
 * solve is one graph. Its scalars are arrays of rank 0, so on a GPU the loop needs nothing of the
 * host. The arguments are the points on a side (64), the device, and a file to draw the
 * graph in. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <systole/systole.h>
#include <time.h>

#define TOLERANCE 1e-8 /* of the residual, relative to the first */
#define MOST_ITERATIONS 10000
#define ITERATIONS_A_TEST 4 /* even; on a GPU a loop's test takes as long as two small kernels */

/* clang-format off */

SY_SHARED(
    /* The solution is the product of three of these, for which the stencil is exact. */
    static double bump(int64_t index, double h) {
        double x = (double)(index + 1) * h;
        return x * (1 - x);
    }

    /* Once the residual is zero, nothing moves. */
    static double ratio(double top, double bottom) {
        return top / (bottom + (bottom == 0));
    }
)

SY_KERNEL(begin, (SY_VALUE(double, h), SY_OUT(double, 3, u), SY_OUT(double, 3, r),
                  SY_OUT(double, 3, p), SY_SUM(double, rr)), (i, j, k),
    double x = bump(i, h), y = bump(j, h), z = bump(k, h);
    double source = 2 * (x * y + y * z + z * x) * h * h;
    SY_AT(u, i, j, k) = 0;
    SY_AT(r, i, j, k) = SY_AT(p, i, j, k) = source;
    SY_REDUCE(rr, source * source);
)

SY_KERNEL(apply, (SY_IN(double, 3, p), SY_OUT(double, 3, q), SY_SUM(double, pq)), (i, j, k),
    double centre = SY_AT(p, i, j, k);
    double result = 6 * centre - SY_AT(p, i - 1, j, k) - SY_AT(p, i + 1, j, k)
                               - SY_AT(p, i, j - 1, k) - SY_AT(p, i, j + 1, k)
                               - SY_AT(p, i, j, k - 1) - SY_AT(p, i, j, k + 1);
    SY_AT(q, i, j, k) = result;
    SY_REDUCE(pq, centre * result);
)

SY_KERNEL(descend, (SY_IN(double, 0, rr), SY_IN(double, 0, pq), SY_IN(double, 3, q),
                    SY_INOUT(double, 3, r), SY_SUM(double, next_rr)), (i, j, k),
    double residual = SY_AT(r, i, j, k) -= ratio(SY_AT(rr), SY_AT(pq)) * SY_AT(q, i, j, k);
    SY_REDUCE(next_rr, residual * residual);
)

SY_KERNEL(turn, (SY_IN(double, 0, rr), SY_IN(double, 0, pq), SY_IN(double, 0, next_rr),
                 SY_IN(double, 3, r), SY_INOUT(double, 3, u), SY_INOUT(double, 3, p)), (i, j, k),
    double old = SY_AT(p, i, j, k);
    SY_AT(u, i, j, k) += ratio(SY_AT(rr), SY_AT(pq)) * old;
    SY_AT(p, i, j, k) = SY_AT(r, i, j, k) + ratio(SY_AT(next_rr), SY_AT(rr)) * old;
)

SY_KERNEL(judge, (SY_IN(double, 0, first_rr), SY_IN(double, 0, rr), SY_INOUT(int, 0, iterations),
                  SY_OUT(int, 0, goes_on)), (once),
    SY_AT(iterations) += ITERATIONS_A_TEST;
    SY_AT(goes_on) = SY_AT(iterations) < MOST_ITERATIONS &&
                     SY_AT(rr) > TOLERANCE * TOLERANCE * SY_AT(first_rr);
)

SY_KERNEL(compare, (SY_VALUE(double, h), SY_IN(double, 3, u), SY_MAX(double, error)), (i, j, k),
    SY_REDUCE(error, fabs(SY_AT(u, i, j, k) - bump(i, h) * bump(j, h) * bump(k, h)));
)

/* clang-format on */

static sy_runtime *runtime;
static sy_array *arrays[16];
static int array_count;

static sy_array *create(sy_array_desc desc) {
    return arrays[array_count++] = desc.data ? sy_array_wrap_with(runtime, &desc)
                                             : sy_array_create_with(runtime, &desc);
}

static void record_solve(sy_graph *graph, const char *device, int64_t n, sy_array *u,
                         sy_array *iterations) {
    sy_shape cube = SY_SHAPE(n, n, n), with_faces = SY_SHAPE(n + 2, n + 2, n + 2);
    sy_array *r = create((sy_array_desc){SY_F64, cube}), *q = create((sy_array_desc){SY_F64, cube});
    sy_array *p =
        create((sy_array_desc){.type = SY_F64, .shape = with_faces, .start = {-1, -1, -1}});
    sy_array_desc number = {SY_F64};
    sy_array *first_rr = create(number), *rr[] = {create(number), create(number)};
    sy_array *pq = create(number), *goes_on = create((sy_array_desc){SY_I32});
    sy_range all = sy_range_of(u);

    sy_graph *body = sy_graph_create(runtime, "iterations");
    sy_queue *queue = sy_graph_queue(body, device);
    for (int i = 0; i < ITERATIONS_A_TEST; i++) {
        apply(queue, all, p, q, pq);
        descend(queue, all, rr[i % 2], pq, q, r, rr[1 - i % 2]);
        turn(queue, all, rr[i % 2], pq, rr[1 - i % 2], r, u, p);
    }
    judge(queue, SY_RANGE(1), first_rr, rr[0], iterations, goes_on);

    queue = sy_graph_queue(graph, device);
    sy_fill(queue, iterations, sy_int(0));
    sy_fill(queue, goes_on, sy_int(1));
    begin(queue, all, 1 / (double)(n + 1), u, r, p, first_rr);
    sy_copy(queue, first_rr, rr[0]);
    sy_graph_add_while(graph, (sy_condition){.value = goes_on}, body);
    sy_graph_destroy(body);
}

/* The first runs also compile the kernels. */
static double time_runs(sy_graph *graph) {
    double least = INFINITY;
    for (int run = 0; run < 4; run++) {
        struct timespec start, end;
        timespec_get(&start, TIME_UTC);
        if (sy_graph_run(graph) != SY_OK)
            return NAN;
        timespec_get(&end, TIME_UTC);
        least = fmin(least, difftime(end.tv_sec, start.tv_sec) +
                                1e-9 * (double)(end.tv_nsec - start.tv_nsec));
    }
    return least;
}

int main(int argc, char **argv) {
    int64_t n = argc > 1 ? strtol(argv[1], NULL, 10) : 64;
    const char *device = argc > 2 ? argv[2] : NULL;
    if (n < 1 || n > 4096) {
        fputs("usage: conjugate_gradient [POINTS-A-SIDE [DEVICE [DRAWING.dot]]]\n", stderr);
        return 2;
    }
    sy_runtime_create(NULL, &runtime);
    sy_array *u = create((sy_array_desc){SY_F64, SY_SHAPE(n, n, n)});
    sy_array *iterations = create((sy_array_desc){SY_I32});
    sy_graph *graph = sy_graph_create(runtime, "solve");
    record_solve(graph, device, n, u, iterations);
    double seconds = time_runs(graph), error = NAN;

    int count = 0;
    sy_queue *queue = sy_queue_create(runtime, device);
    if (!isnan(seconds)) {
        sy_copy(queue, iterations, create((sy_array_desc){.type = SY_I32, .data = &count}));
        compare(queue, sy_range_of(u), 1 / (double)(n + 1), u,
                create((sy_array_desc){.type = SY_F64, .data = &error}));
    }
    bool failed = isnan(seconds) || sy_queue_wait(queue) != SY_OK ||
                  (argc > 3 && sy_graph_write_dot(graph, argv[3]) != SY_OK);
    if (failed)
        fprintf(stderr, "%s\n", sy_last_error());
    else
        printf("%d iterations in %g seconds; the largest error is %.1e\n", count, seconds, error);

    sy_queue_destroy(queue);
    sy_graph_destroy(graph);
    while (array_count > 0)
        sy_array_destroy(arrays[--array_count]);
    sy_runtime_destroy(runtime);
    return failed || !(error < TOLERANCE);
}
