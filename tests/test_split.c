/* The accuracy of f32 products on the tensor cores, beside cuBLAS's, against products in f64. */
#include "support.h"

#include <float.h>
#include <math.h>

static const double ROUNDING = FLT_EPSILON / 2;

typedef enum kind {
    NORMAL,
    POSITIVE,
    SCALED_LINES,
    SPREAD,
    HUGE_MEETS_ZERO,
    SUBNORMAL,
    CANCELLING,
    IDENTITY_FIRST,
    IDENTITY_SECOND,
    SMALL_INTEGERS,
    KINDS
} kind;

static const char *const kind_names[KINDS] = {
    "normal",    "positive",   "scaled lines",   "spread",          "huge meets zero",
    "subnormal", "cancelling", "identity first", "identity second", "small integers"};

static double uniform(void) {
    return (double)(random_bits() >> 11) * 0x1p-53;
}

/* Of line and depth, in a (side 0) or in b. */
static double entry(kind of, int side, int64_t line, int64_t k) {
    double usual = random_normal();
    switch (of) {
    case POSITIVE:
        return uniform();
    case SCALED_LINES: /* some products overflow, and some underflow */
        return usual * pow(10, (double)(line * (7 + 4 * side) % 61 - 30));
    case SPREAD:
        return usual * exp2((double)random_in(-40, 40));
    case HUGE_MEETS_ZERO:
        return k == 5 ? (side ? 0 : 1e25) : k == 40 ? (side ? -1e20 : 0) : usual;
    case SUBNORMAL:
        return usual * (side ? 1e20 : line % 2 ? 1e-40 : 1e-37);
    case IDENTITY_FIRST:
    case IDENTITY_SECOND:
        return side == (of == IDENTITY_SECOND) ? line == k : usual * (one_in(5000) ? 1e-11 : 1);
    case SMALL_INTEGERS:
        return (double)random_in(-12, 12);
    default:
        return usual;
    }
}

/* The operand in f32, in f64, and its magnitudes, all with the lines as rows. */
static void make_operand(kind of, int side, int64_t lines, int64_t depth, sy_array *made[3]) {
    float *values = memory((size_t)(lines * depth) * sizeof *values);
    double *exact = memory((size_t)(2 * lines * depth) * sizeof *exact);
    for (int64_t at = 0; at < lines * depth; at++) {
        values[at] = (float)entry(of, side, at / depth, at % depth);
        if (of == CANCELLING && at % depth >= depth / 2)
            values[at] = values[at - depth / 2] * (side ? 1 : -1 - (float)uniform() / 1000);
        exact[at] = values[at];
        exact[lines * depth + at] = fabs(exact[at]);
    }
    void *data[] = {values, exact, exact + lines * depth};
    for (int i = 0; i < 3; i++) {
        made[i] =
            keep(sy_array_wrap(runtime, data[i], i ? SY_F64 : SY_F32, SY_SHAPE(lines, depth)));
        made[i] = side ? keep(sy_array_transpose(made[i])) : made[i];
    }
}

static void *product_of(sy_array *a, sy_array *b, sy_type type, int64_t side,
                        const char *algorithm) {
    void *data = memory((size_t)(side * side) * sy_type_size(type));
    OK(sy_matmul(queue, a, b, keep(sy_array_wrap(runtime, data, type, SY_SHAPE(side, side))),
                 &(sy_matmul_options){.algorithm = algorithm}));
    OK(sy_queue_wait(queue));
    return data;
}

typedef struct errors {
    double l2, largest;
} errors;

/* Elements are weighed by their sizes only where those differ by line. Those that f32 cannot hold
 * to full precision, or whose sums may overflow on the way, are left out. */
static errors errors_of(const float *found, const double *exact, const double *sizes, int64_t count,
                        bool weighs) {
    double wrong = 0, all = DBL_MIN, largest = 0;
    for (int64_t i = 0; i < count; i++) {
        REQUIRE(fabs(exact[i]) < 2.0 * FLT_MAX || !isfinite(found[i]), "an overflow was lost");
        if (sizes[i] > FLT_MAX || (sizes[i] > 0 && sizes[i] < 1e-30))
            continue;
        double error = fabs(found[i] - exact[i]), unit = weighs ? sizes[i] : 1;
        REQUIRE(isfinite(error), "element %ld is %g, not %g", i, found[i], exact[i]);
        wrong += pow(error / unit, 2);
        all += pow(exact[i] / unit, 2);
        largest = fmax(largest, error > 0 ? error / sizes[i] : 0);
    }
    return (errors){sqrt(wrong / all), largest};
}

/* Returns whether the algorithm is as accurate as cuBLAS, or where that is exact, nearly so. */
static bool matches_cublas(kind of, int64_t side, int64_t depth, const char *algorithm) {
    sy_array *a[3], *b[3];
    make_operand(of, 0, side, depth, a);
    make_operand(of, 1, side, depth, b);
    const double *exact = product_of(a[1], b[1], SY_F64, side, NULL);
    const double *sizes = product_of(a[2], b[2], SY_F64, side, NULL);
    errors found[2];
    for (int i = 0; i < 2; i++)
        found[i] = errors_of(product_of(a[0], b[0], SY_F32, side, i ? "cublas" : algorithm), exact,
                             sizes, side * side, of == SCALED_LINES);
    errors allowed = found[1];
    if (allowed.largest == 0 && of != SMALL_INTEGERS)
        allowed = (errors){ROUNDING, 4 * ROUNDING};
    bool matches = found[0].l2 <= allowed.l2 && found[0].largest <= allowed.largest;
    print_message("%-16s k = %6ld: L2 %.2e beside %.2e, largest %.2e beside %.2e%s\n",
                  kind_names[of], depth, found[0].l2, found[1].l2, found[0].largest,
                  found[1].largest, matches ? "" : ", which is too much");
    clean_up();
    return matches;
}

TEST(every_kind_of_operand_is_as_accurate_as_in_cublas) {
    static const int64_t shapes[][2] = {
        {1024, 64}, {1024, 100}, {1024, 256}, {1024, 1000}, {512, 4096}};
    bool all = true;
    for (kind of = 0; of < KINDS; of++)
        for (size_t i = 0; i < LENGTH(shapes); i++)
            all &= matches_cublas(of, shapes[i][0], shapes[i][1], "split");
    assert_true(all);
}

TEST(small_products_summed_in_f64_are_too) {
    bool all = true;
    static const int64_t shapes[][2] = {{150, 333}, {150, 1365}, {45, 700}, {70, 5001}};
    for (kind of = 0; of < KINDS; of++)
        for (size_t i = 0; i < LENGTH(shapes); i++)
            all &= matches_cublas(of, shapes[i][0], shapes[i][1], "wide");
    assert_true(all);
}

TEST(the_default_is_as_accurate_at_any_depth) {
    static const int64_t shapes[][2] = {{200, 64},   {100, 777},   {2048, 1},
                                        {2048, 7},   {2048, 63},   {3000, 64},
                                        {2048, 128}, {1024, 9001}, {300, 100000}};
    bool all = true;
    for (kind of = NORMAL; of <= POSITIVE; of++)
        for (size_t i = 0; i < LENGTH(shapes); i++)
            all &= matches_cublas(of, shapes[i][0], shapes[i][1], NULL);
    assert_true(all);
}

TEST(a_replayed_graph_guards_each_run) {
    enum {
        SIDE = 1200
    };
    float(*a)[SIDE] = memory(sizeof(float[SIDE][SIDE])),
    (*c)[SIDE] = memory(sizeof(float[SIDE][SIDE]));
    sy_array *ones = keep(sy_array_create(runtime, SY_F32, SY_SHAPE(SIDE, SIDE)));
    OK(sy_fill(queue, ones, sy_real(1)));
    OK(sy_fill(queue, keep(sy_array_slice(ones, SY_SPANS({0, 1}, {1, SIDE}))), sy_real(0)));
    sy_graph *graph = new_graph("product");
    OK(sy_matmul(sy_graph_queue(graph, NULL),
                 keep(sy_array_wrap(runtime, a, SY_F32, SY_SHAPE(SIDE, SIDE))), ones,
                 keep(sy_array_wrap(runtime, c, SY_F32, SY_SHAPE(SIDE, SIDE))), NULL));
    static const float strays[] = {0, 0x1p100F, INFINITY, 0};
    a[700][1] = 0.1F;
    for (size_t run = 0; run < LENGTH(strays); run++) {
        a[700][0] = strays[run];
        OK(sy_graph_run(graph));
        assert_float_equal(c[699][0], 0, 0);
        assert_true(isinf(strays[run]) ? isinf(c[700][0]) && isnan(c[700][900])
                                       : fabsf(c[700][900] - 0.1F) <= 0.2 * ROUNDING);
    }
    assert_non_null(strstr(drawing_of(graph), "split b"));
}

TEST(tf32_is_used_only_when_asked_for) {
    assert_false(matches_cublas(NORMAL, 1024, 1024, "tf32"));
    assert_true(matches_cublas(NORMAL, 1024, 1024, NULL));
}

RUN_CASES(CASE(every_kind_of_operand_is_as_accurate_as_in_cublas),
          CASE(small_products_summed_in_f64_are_too), CASE(the_default_is_as_accurate_at_any_depth),
          CASE(a_replayed_graph_guards_each_run), CASE(tf32_is_used_only_when_asked_for))
