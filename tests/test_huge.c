/* Every operation on arrays of more than 2^31 elements. It takes 27 GB, so it runs only with
 * TEST_HUGE set. */
#include "support.h"

#include <math.h>

#define SIDE 1024
#define PLANES 2051 /* of SIDE x SIDE */

/* clang-format off */
#define PATTERN(p, y, x) (float)(((p) * 7 + (y) * 3 + (x) * 5) % SIDE) /* each row has 0 to SIDE - 1 once */

SY_KERNEL(set, (SY_OUT(float, 3, a)), (p, y, x), SY_AT(a, p, y, x) = PATTERN(p, y, x);)

/* Counts the elements that are not scale * pattern + slope * x + offset, and all of them. */
SY_KERNEL(compare, (SY_IN(float, 3, a), SY_VALUE(float, scale), SY_VALUE(float, slope), SY_VALUE(float, offset),
                    SY_SUM(int64_t, wrong), SY_SUM(int64_t, all)), (p, y, x),
    float expected = scale * PATTERN(p, y, x) + slope * (float)x + offset;
    SY_REDUCE(wrong, !(fabsf(SY_AT(a, p, y, x) - expected) <= 0.01F));
    SY_REDUCE(all, 1);
)

SY_KERNEL(set_images, (SY_OUT(float, 4, a)), (n, c, y, x), SY_AT(a, n, c, y, x) = 1000 + PATTERN(n + c, y, x);)
SY_KERNEL(compare_images, (SY_IN(float, 4, a), SY_VALUE(float, scale), SY_SUM(int64_t, wrong)), (n, c, y, x),
    SY_REDUCE(wrong, !(fabsf(SY_AT(a, n, c, y, x) - scale * (1000 + PATTERN(n + c, y, x))) <= 0.1F));
)

SY_KERNEL(diagonal, (SY_OUT(float, 2, a), SY_VALUE(float, value)), (i), SY_AT(a, i, i) = value;)

SY_KERNEL(scatter, (SY_OUT(int, 1, keys)), (i), SY_AT(keys, i) = (int)((SY_EXTENT(keys, 0) - 1 - i) / 2);)
SY_KERNEL(count_misplaced, (SY_IN(int, 1, keys), SY_SUM(int64_t, wrong)), (i), SY_REDUCE(wrong, SY_AT(keys, i) != i / 2);)
/* clang-format on */

static sy_array *from, *to;

static sy_array *scalar(int64_t *value) {
    return keep(sy_array_wrap(runtime, value, SY_I64, SY_RANK_0));
}

static void check(const sy_array *array, float scale, float slope, float offset) {
    int64_t *counts = memory(2 * sizeof *counts);
    compare(queue, sy_range_of(array), array, scale, slope, offset, scalar(counts),
            scalar(counts + 1));
    OK(sy_queue_wait(queue));
    assert_int_equal(counts[0], 0);
    assert_int_equal(counts[1], (int64_t)PLANES * SIDE * SIDE);
}

static void begin(void) {
    if (!getenv("TEST_HUGE"))
        skip();
    restart(NULL);
}

static void begin_with_planes(void) {
    begin();
    from = keep(sy_array_create(runtime, SY_F32, SY_SHAPE(PLANES, SIDE, SIDE)));
    to = keep(sy_array_create(runtime, SY_F32, SY_SHAPE(PLANES, SIDE, SIDE)));
    OK(set(queue, sy_range_of(from), from));
}

TEST(copies_sorts_and_stencils) {
    begin_with_planes();
    OK(sy_copy(queue, from, to));
    check(to, 1, 0, 0);
    OK(sy_sort(queue, from, to, 2, NULL));
    check(to, 0, 1, 0);
    OK(sy_fill(queue, from, sy_int(3)));
    OK(sy_stencil(queue, from, to, &(sy_stencil_desc){2, {0.125, 0.125, 0.125}, .spare = from}));
    check(to, 0, 0, 3);
}

TEST(products) {
    begin_with_planes();
    sy_array *twice = keep(sy_array_create(runtime, SY_F32, SY_SHAPE(SIDE, SIDE)));
    OK(diagonal(queue, SY_RANGE(SIDE), twice, 2));
    OK(sy_matmul(queue, from, twice, to, NULL));
    check(to, 2, 0, 0);
}

TEST(convolutions) {
    begin();
    sy_shape shape = SY_SHAPE(PLANES, 64, 128, 128);
    sy_array *x = keep(sy_array_create(runtime, SY_F32, shape)),
             *y = keep(sy_array_create(runtime, SY_F32, shape));
    sy_array *w = keep(sy_array_create(runtime, SY_F32, SY_SHAPE(64, 64, 3, 3)));
    sy_array *centres = keep(sy_array_select(keep(sy_array_select(w, 3, 1)), 2, 1));
    OK(set_images(queue, sy_range_of(x), x));
    for (int factor = 1; factor <= 2; factor++) {
        int64_t wrong = -1;
        diagonal(queue, SY_RANGE(64), centres, (float)factor);
        sy_conv2d(queue, x, w, y,
                  &(sy_conv_options){{1, 1}, .algorithm = factor == 1 ? "winograd" : "direct"});
        sy_array *count = sy_array_wrap(runtime, &wrong, SY_I64, SY_RANK_0);
        compare_images(queue, sy_range_of(y), y, (float)factor, count);
        OK(sy_queue_wait(queue));
        sy_array_destroy(count);
        assert_int_equal(wrong, 0);
    }
}

TEST(one_long_row) {
    begin();
    int64_t wrong = -1;
    sy_array *keys = owned_ints("keys", SY_SHAPE((int64_t)PLANES * SIDE * SIDE));
    scatter(queue, sy_range_of(keys), keys);
    sy_sort(queue, keys, keys, 0, NULL);
    count_misplaced(queue, sy_range_of(keys), keys, scalar(&wrong));
    OK(sy_queue_wait(queue));
    assert_int_equal(wrong, 0);
}

RUN_CASES(CASE(copies_sorts_and_stencils), CASE(products), CASE(convolutions), CASE(one_long_row))
