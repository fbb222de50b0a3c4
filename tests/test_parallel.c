/* Parallel loops, reductions and scans. */
#include "support.h"

#include <math.h>
#include <pthread.h>

typedef struct tally {
    int64_t first;
    atomic_int *visits;
    int64_t inner; /* the length of a nested loop for each index, or 0 */
} tally;

static void visit(void *arg, int64_t begin, int64_t end) {
    const tally *own = arg;
    for (int64_t i = begin; i < end; i++)
        if (own->inner)
            sy_parallel_for(runtime, 0, own->inner, visit,
                            &(tally){0, own->visits + (i - own->first) * own->inner, 0});
        else
            atomic_fetch_add(&own->visits[i - own->first], 1);
}

static bool visits_each_once(int64_t first, int64_t count, int64_t inner) {
    int64_t total = count * (inner ? inner : 1), right = 0;
    tally own = {first, calloc((size_t)total + 1, sizeof *own.visits), inner};
    sy_parallel_for(runtime, first, first + count, visit, &own);
    for (int64_t i = 0; own.visits && i < total; i++)
        right += own.visits[i] == 1;
    free(own.visits);
    return right == total;
}

TEST(a_loop_visits_each_index_once) {
    for (int trial = 0; trial < 400; trial++)
        assert_true(visits_each_once(random_in(-1000, 1000),
                                     random_in(0, trial % 8 == 1 ? 30000 : 300),
                                     trial % 8 ? 0 : 20));
    assert_true(visits_each_once(INT64_MAX - 100, 100, 0));
    assert_true(visits_each_once(INT64_MIN, 100, 0));
    OK(sy_parallel_for(runtime, 0, -1, visit, NULL));
    FAILS(sy_parallel_for(runtime, 0, 1, NULL, NULL), SY_INVALID, "parallel_for: body is NULL");
}

static void *loop_often(void *wrong) {
    for (int i = 0; i < 200; i++)
        atomic_fetch_add((atomic_int *)wrong, !visits_each_once(0, 50, i % 2 ? 5 : 0));
    return NULL;
}

TEST(many_threads_loop_at_once) {
    atomic_int wrong = 0;
    pthread_t threads[6];
    for (size_t i = 0; i < LENGTH(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, loop_often, &wrong), 0);
    for (size_t i = 0; i < LENGTH(threads); i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(wrong, 0);
}

/* The maps x -> a x + b compose associatively, but do not commute. */
typedef struct affine {
    uint64_t a, b;
} affine;

static void compose(void *arg, void *value, const void *right) {
    (void)arg;
    affine *first = value;
    const affine *second = right;
    *first = (affine){second->a * first->a, second->a * first->b + second->b};
}

static void fold_maps(void *maps, int64_t begin, int64_t end, void *value) {
    for (int64_t i = begin; i < end; i++)
        compose(NULL, value, (affine *)maps + i);
}

static void scan_maps(void *maps, int64_t begin, int64_t end, void *value) {
    for (int64_t i = begin; i < end; i++) {
        compose(NULL, value, (affine *)maps + i);
        ((affine *)maps)[i] = *(affine *)value;
    }
}

TEST(reductions_and_scans_keep_the_order_and_count_the_start_once) {
    for (int trial = 0; trial < 60; trial++) {
        int64_t count = trial < 3 ? trial : random_in(0, trial % 20 ? 500 : 400000);
        size_t bytes = (size_t)count * sizeof(affine);
        affine *maps = memory(bytes), start = {3, 100}, expected = start, reduced = start,
               scanned = start;
        for (int64_t i = 0; i < count; i++)
            maps[i] = (affine){random_bits() | 1, random_bits()};
        affine *running = memcpy(memory(bytes), maps, bytes);
        scan_maps(running, 0, count, &expected);

        sy_reduction reduction = {sizeof start, &(affine){1, 0}, fold_maps, compose, maps};
        OK(sy_parallel_reduce(runtime, 0, count, &reduction, &reduced));
        OK(sy_parallel_scan(runtime, 0, count, &reduction, scan_maps, &scanned));
        assert_memory_equal(&reduced, &expected, sizeof expected);
        assert_memory_equal(&scanned, &expected, sizeof expected);
        assert_memory_equal(maps, running, bytes);
        clean_up();
    }
    FAILS(
        sy_parallel_reduce(runtime, 0, 1, &(sy_reduction){0, NULL, fold_maps, compose}, &(int){0}),
        SY_INVALID, "size is 0");
}

static void add_sines(void *arg, int64_t begin, int64_t end, void *sum) {
    (void)arg;
    for (int64_t i = begin; i < end; i++)
        *(float *)sum += sinf((float)i);
}

static void add_floats(void *arg, void *sum, const void *right) {
    (void)arg;
    *(float *)sum += *(const float *)right;
}

TEST(a_sum_of_floats_does_not_depend_on_the_threads) {
    float sums[6] = {0};
    for (int i = 0; i < 6; i++) {
        restart(&(sy_runtime_desc){.threads = i + 1});
        OK(sy_parallel_reduce(runtime, -7, 500000,
                              &(sy_reduction){sizeof(float), NULL, add_sines, add_floats},
                              &sums[i]));
        assert_memory_equal(&sums[i], &sums[0], sizeof sums[0]);
    }
}

RUN_CASES(CASE(a_loop_visits_each_index_once), CASE(many_threads_loop_at_once),
          CASE(reductions_and_scans_keep_the_order_and_count_the_start_once),
          CASE(a_sum_of_floats_does_not_depend_on_the_threads))
