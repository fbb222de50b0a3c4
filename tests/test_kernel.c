/* Kernels' bodies, ranges and arrays, against plain loops. */
#include "support.h"

#include <float.h>
#include <math.h>

#define WEIGHT 7

SY_KERNEL(mark_1, (SY_INOUT(int64_t, 1, a)), (i), SY_AT(a, i) += 1 + i * WEIGHT;)
SY_KERNEL(mark_2, (SY_INOUT(int64_t, 2, a)), (i, j), SY_AT(a, i, j) += 1 + (i + 20 * j) * WEIGHT;)
SY_KERNEL(mark_3, (SY_INOUT(int64_t, 3, a)), (i, j, k),
          SY_AT(a, i, j, k) += 1 + (i + 20 * (j + 20 * k)) * WEIGHT;)
SY_KERNEL(mark_4, (SY_INOUT(int64_t, 4, a)), (i, j, k, l),
          SY_AT(a, i, j, k, l) += 1 + (i + 20 * (j + 20 * (k + 20 * l))) * WEIGHT;)
SY_KERNEL(mark_5, (SY_INOUT(int64_t, 5, a)), (i, j, k, l, m),
          SY_AT(a, i, j, k, l, m) += 1 + (i + 20 * (j + 20 * (k + 20 * (l + 20 * m)))) * WEIGHT;)
SY_KERNEL(mark_6, (SY_INOUT(int64_t, 6, a)), (i, j, k, l, m, n),
          SY_AT(a, i, j, k, l, m, n) +=
          1 + (i + 20 * (j + 20 * (k + 20 * (l + 20 * (m + 20 * n))))) * WEIGHT;)

static sy_kernel *const marks[] = {NULL,           &mark_1_kernel, &mark_2_kernel, &mark_3_kernel,
                                   &mark_4_kernel, &mark_5_kernel, &mark_6_kernel};

typedef enum layout {
    ROWS,
    COLUMNS,
    SCRAMBLED,
    LAYOUTS
} layout;

/* A scrambled array has its last axis outermost, gaps, and strides of both signs. */
static sy_array *laid_out(sy_shape shape, layout kind, bool is_wrapped, sy_view *view) {
    int64_t strides[SY_MAX_RANK], stride = kind == SCRAMBLED ? 2 : 1, first = 0;
    sy_array_desc desc = {SY_I64, shape, strides};
    for (int i = 0; i < shape.rank; i++) {
        int axis =
            kind == COLUMNS ? i : (2 * shape.rank - 1 - i - (kind == SCRAMBLED)) % shape.rank;
        bool is_reversed = kind == SCRAMBLED && one_in(2);
        strides[axis] = is_reversed ? -stride : stride;
        first += is_reversed ? (shape.extent[axis] - 1) * stride : 0;
        stride *= shape.extent[axis] + (kind == SCRAMBLED);
        desc.start[axis] = one_in(8) ? INT64_C(1) << 31 : random_in(-3, 3);
    }
    desc.data = is_wrapped ? (int64_t *)memory((size_t)stride * 8) + first : NULL;
    sy_array *array = keep(is_wrapped ? sy_array_wrap_with(runtime, &desc)
                                      : sy_array_create_with(runtime, &desc));
    *view = sy_array_layout(array);
    return array;
}

static void check_marks(sy_array *array, sy_range range, int64_t times) {
    sy_view view;
    OK(sy_array_map(array, SY_READ, &view));
    int64_t count = 1;
    for (int axis = 0; axis < view.rank; axis++)
        count *= view.shape[axis];
    for (int64_t n = 0; n < count; n++) {
        int64_t index[SY_MAX_RANK] = {0}, left = n;
        uint64_t code = 0;
        bool is_inside = true;
        for (int axis = view.rank - 1; axis >= 0; axis--) {
            index[axis] = view.start[axis] + left % view.shape[axis];
            left /= view.shape[axis];
            code = 20 * code + (uint64_t)index[axis];
            is_inside &=
                index[axis] >= range.axis[axis].begin && index[axis] < range.axis[axis].end;
        }
        assert_int_equal(((int64_t *)view.data)[sy_view_offset(&view, index)],
                         is_inside ? (uint64_t)times * (1 + code * WEIGHT) : 0);
    }
    sy_array_unmap(array);
}

static void try_marks(sy_shape shape, layout kind, int group) {
    sy_view view;
    sy_array *array = laid_out(shape, kind, one_in(2), &view);
    sy_range range = sy_range_in_groups(sy_range_of(array), group);
    for (int axis = 0; axis < shape.rank; axis++) {
        range.axis[axis].begin += one_in(3) && shape.extent[axis] > 1;
        range.axis[axis].end -= one_in(3) && shape.extent[axis] > 2;
    }
    sy_graph *graph = one_in(3) ? new_graph("marks") : NULL;
    for (int time = 0; time < 2; time++)
        OK(sy_launch(graph ? sy_graph_queue(graph, NULL) : queue, marks[shape.rank], &range,
                     SY_ARGUMENTS(SY_PASS(array))));
    OK(graph ? sy_graph_run(graph) : sy_queue_wait(queue));
    check_marks(array, range, 2);
    clean_up();
}

TEST(each_index_of_any_box_runs_once_in_any_layout) {
    static const int longest[] = {0, 9000, 200, 40, 14, 8, 6}, groups[] = {0, 0, 0, 96, 1};
    for (int rank = 1; rank <= SY_MAX_RANK; rank++)
        for (int trial = 0; trial < 12; trial++) {
            sy_shape shape = {rank};
            for (int axis = 0; axis < rank; axis++)
                shape.extent[axis] = random_in(on_gpu && axis == rank - 1 ? 2 : 1, longest[rank]);
            try_marks(shape, (layout)(trial % LAYOUTS), rank <= 3 ? groups[trial % 5] : 0);
        }
}

/* On a GPU each thread does several indices of these, and some need more than one grid. */
TEST(large_and_thin_ranges) {
    int64_t scale = is_slow() ? 1 : 8;
    try_marks(SY_SHAPE(2, 131072), ROWS, 0);
    try_marks(SY_SHAPE(scale * 150001), ROWS, 0);
    try_marks(SY_SHAPE(scale * 50001, 3), ROWS, 1);
    try_marks(SY_SHAPE(scale * 7 + 2, 130, 170), ROWS, 0);
    try_marks(SY_SHAPE(170, 130, scale * 7 + 2), COLUMNS, 96);
    try_marks(SY_SHAPE(scale * 3 + 1, 11, 70, 67), ROWS, 0);
}

SY_KERNEL(add,
          (SY_IN(float, 2, x), SY_IN(float, 2, y), SY_OUT(float, 2, sum), SY_OUT(float, 2, seen)),
          (i, j), {
              SY_AT(sum, i, j) = SY_AT(x, i, j) + SY_AT(y, i, j);
              SY_AT(seen, i, j) = SY_AT(y, i, j);
          })

static sy_array *floats(float **data, int64_t rows, int64_t columns) {
    *data = memory((size_t)(rows * columns) * sizeof(float));
    for (int64_t i = 0; i < rows * columns; i++)
        (*data)[i] = (float)random_in(-99, 99);
    return keep(sy_array_wrap(runtime, *data, SY_F32, SY_SHAPE(rows, columns)));
}

TEST(an_output_may_be_the_same_view_as_an_input) {
    enum {
        N = 70
    };
    float *x, *y, *seen, old[N * N];
    sy_array *xs = floats(&x, N, N), *ys = floats(&y, N, N), *seens = floats(&seen, N, N);
    memcpy(old, y, sizeof old);
    OK(add(queue, SY_RANGE(N, N), keep(sy_array_transpose(xs)), ys, ys, seens));
    OK(sy_queue_wait(queue));
    for (int i = 0; i < N * N; i++)
        assert_true(y[i] == old[i] + x[i % N * N + i / N] && seen[i] == y[i]);
}

TEST(bad_arguments_are_named) {
    float *data;
    sy_array *a = floats(&data, 4, 6), *b = floats(&data, 4, 6), *c = floats(&data, 4, 6);
    sy_array *left = keep(sy_array_slice(a, SY_SPANS(SY_ALL, SY_SPAN(0, 5))));
    sy_array *right = keep(sy_array_slice(a, SY_SPANS(SY_ALL, SY_SPAN(1, 6))));
    sy_array *constant = keep(sy_array_wrap_with(
        runtime, &(sy_array_desc){SY_F32, SY_SHAPE(1, 1), .data = memory(4), .constant = true}));
    sy_range range = SY_RANGE(4, 5);
#define REFUSES(call, text)                                                                        \
    do {                                                                                           \
        FAILS(call, SY_INVALID, text);                                                             \
        FAILS(sy_queue_wait(queue), SY_INVALID, text);                                             \
    } while (0)
    REFUSES(add(queue, range, a, owned_ints("n", SY_SHAPE(4, 6)), b, c),
            "add: y must be f32, but is i32");
    REFUSES(add(queue, range, keep(sy_array_select(a, 0, 0)), a, b, c),
            "x must have rank 2, but has rank 1");
    REFUSES(add(queue, range, left, b, right, c), "sum overlaps x, but is not the same view");
    REFUSES(add(queue, range, b, b, left, right), "seen overlaps sum");
    REFUSES(add(queue, range, a, a, constant, c), "sum is written, but was wrapped as constant");
    REFUSES(add(queue, range, a, NULL, b, c), "y is NULL");
    REFUSES(add(queue, SY_RANGE(4), a, a, b, c), "the range must have rank 2, but has rank 1");
    REFUSES(add(queue, SY_BOX(SY_ALL, SY_ALL), a, a, b, c), "bounds on axis 0");
    REFUSES(add(queue, SY_BOX({0, 4, 1}, {0, 4, 2}), a, a, b, c), "the step 2 on axis 1");
    REFUSES(add(queue, SY_RANGE(INT64_C(1) << 40, INT64_C(1) << 40), a, a, b, c), "more than 2^59");
    REFUSES(sy_launch(queue, &add_kernel, &range, SY_ARGUMENTS(SY_PASS(a))),
            "takes 4 arguments, but is given 1");
    REFUSES(sy_launch(queue, NULL, &range, SY_ARGUMENTS(SY_PASS(a))), "launch: the kernel is NULL");
    if (on_gpu)
        REFUSES(add(queue, sy_range_in_groups(range, 1 << 20), a, a, b, c), "group is 1048576");

    sy_graph *graph = new_graph("rebound");
    OK(add(sy_graph_queue(graph, NULL), range, keep(sy_array_transpose(a)), c, b, c));
    OK(sy_graph_rebind(graph, b, a));
    FAILS(sy_graph_run(graph), SY_INVALID, "add: as it has been rebound, its output overlaps");
}

TEST(an_empty_launch_does_nothing_and_keeps_its_place) {
    sy_array *a = keep(sy_array_create(runtime, SY_I64, SY_SHAPE(4)));
    sy_graph *graph = new_graph("empty");
    sy_queue *recorder = sy_graph_queue(graph, NULL);
    sy_fill(recorder, a, sy_int(9));
    mark_1(recorder, SY_BOX(SY_SPAN(3, -1)), a);
    mark_1(recorder, SY_RANGE(0), keep(sy_array_create(runtime, SY_I64, SY_SHAPE(0))));
    sy_fill(recorder, a, sy_int(0));
    OK(sy_graph_run(graph));
    OK(mark_1(queue, SY_RANGE(0), a));
    check_marks(a, SY_RANGE(0), 0);
}

/* The names are keywords or built-in functions of C++ and OpenCL. */
SY_SHARED(
    typedef struct {
        uint8_t kernel;
        double half;
        float local[3];
        bool new;
    } float3;
    enum {OFFSET = 2}; static const int table[] = {5, 7, 11};
    static float dot(float3 this, int class) {
        static const float weights[] = {1, 2, 4};
        return this.local[class] * weights[class];
    })
SY_SHARED(static void clamp(double *restrict value, float3 by) {
    *value += by.new ? dot(by, OFFSET) + (float)table[by.kernel] : -1;
})

SY_KERNEL(use_values,
          (SY_VALUE(uint8_t, step), SY_OUT(double, 1, out), SY_VALUE(float3, global),
           SY_IN(double, 0, constant), SY_VALUE(long long, private), SY_VALUE(bool, any)),
          (length), {
              if (length == SY_START(out, 0) + SY_EXTENT(out, 0) - 1)
                  return;
              double sum = global.half + step + SY_AT(constant) + (double)(private >> 40) + any;
              clamp(&sum, global);
              SY_AT(out, length) = sum + (double)(length * (long long)sizeof(1LL)) + (';' - ';');
          })

TEST(values_structs_and_helpers_reach_the_device) {
    double out[4] = {0, 0, 0, -5}, constant = 1000;
    sy_array *outs = keep(sy_array_wrap_with(
        runtime, &(sy_array_desc){SY_F64, SY_SHAPE(4), .start = {-2}, .data = out}));
    float3 given = {1, 0.5, {1, 2, 3}, true};
    sy_graph *graph = new_graph("values");
    OK(use_values(sy_graph_queue(graph, NULL), sy_range_of(outs), 200, outs, given,
                  keep(sy_array_wrap(runtime, &constant, SY_F64, SY_RANK_0)), 3LL << 40, true));
    given.half = 99;
    OK(sy_graph_run(graph));
    for (int i = 0; i < 3; i++)
        assert_true(out[i] == 0.5 + 200 + 1000 + 3 + 1 + 12 + 7 + 8 * (i - 2));
    assert_true(out[3] == -5);
}

#define FORMULAS(x, f)                                                                             \
    {                                                                                              \
        sqrt(f), sqrtf(f), exp(x), expf(f), log(x), log1pf(f), sin(x), cosf(f), atan2(x, 2),       \
            pow(x, 3), powf(f, 1.5F), tanh(x), erf(x), floor(3 * (x)), roundf(3 * (f)),            \
            fmod(x, 0.25), fabs(-(x)), fmin(x, NAN), fmaxf(NAN, f), fma(x, x, M_PI), hypot(x, 1),  \
            copysign(x, -1), ldexp(x, 3), abs((int)(x)-9), isnan((x)*NAN), !!isinf((f)*INFINITY),  \
            !!isfinite(x), !!signbit(-(x)), DBL_MAX > FLT_MAX, HUGE_VAL > (double)INT64_MAX        \
    }

SY_KERNEL(evaluate, (SY_IN(double, 1, in), SY_OUT(double, 2, out)), (i), {
    double x = SY_AT(in, i);
    float f = (float)x;
    const double results[] = FORMULAS(x, f);
    for (size_t k = 0; k < sizeof results / sizeof *results; k++)
        SY_AT(out, i, (int64_t)k) = results[k];
})

TEST(maths_means_what_it_does_in_c) {
    enum {
        COUNT = 50,
        FORMULA_COUNT = 30
    };
    static const bool is_float[FORMULA_COUNT] = {[3] = true, [5] = true, [7] = true, [10] = true};
    double in[COUNT], out[COUNT][FORMULA_COUNT];
    for (int i = 0; i < COUNT; i++)
        in[i] = (double)random_in(1, 4000) / 1001;
    OK(evaluate(queue, SY_RANGE(COUNT), keep(sy_array_wrap(runtime, in, SY_F64, SY_SHAPE(COUNT))),
                keep(sy_array_wrap(runtime, out, SY_F64, SY_SHAPE(COUNT, FORMULA_COUNT)))));
    OK(sy_queue_wait(queue));
    for (int i = 0; i < COUNT; i++) {
        float f = (float)in[i];
        /* NOLINTNEXTLINE(performance-type-promotion-in-math-fn): the promotion is under test */
        const double expected[FORMULA_COUNT] = FORMULAS(in[i], f);
        /* OpenCL allows its functions up to 16 units in the last place. */
        for (int k = 0; k < FORMULA_COUNT; k++)
            REQUIRE(fabs(out[i][k] - expected[k]) <=
                        16 * (is_float[k] ? FLT_EPSILON : DBL_EPSILON) * fabs(expected[k]),
                    "formula %d of %g is %.17g, not %.17g", k, in[i], out[i][k], expected[k]);
    }
    clean_up();
}

SY_KERNEL(histogram, (SY_IN(uint8_t, 1, bytes), SY_INOUT(int32_t, 1, counts)), (i),
          SY_ATOMIC_ADD(SY_AT(counts, SY_AT(bytes, i)), 1);)

TEST(a_histogram_is_exact) {
    enum {
        COUNT = 700001
    };
    uint8_t *bytes = memory(COUNT);
    int expected[256] = {0};
    for (int i = 0; i < COUNT; i++)
        expected[bytes[i] = (uint8_t)(one_in(2) ? 7 : random_bits())]++;
    sy_array *counts = owned_ints("counts", SY_SHAPE(256));
    OK(histogram(queue, SY_RANGE(COUNT),
                 keep(sy_array_wrap(runtime, bytes, SY_U8, SY_SHAPE(COUNT))), counts));
    OK(sy_queue_wait(queue));
    for (int bin = 0; bin < 256; bin++)
        assert_int_equal(peek(counts, bin, 0), expected[bin]);
}

#define UPDATE_ALL(a, type, i)                                                                     \
    SY_ATOMIC_ADD(SY_AT(a, 0), (type)(SY_ATOMIC_ADD(SY_AT(a, 1), 1) % 4));                         \
    SY_ATOMIC_MIN(SY_AT(a, 2), (type)((i)-5));                                                     \
    SY_ATOMIC_MAX(SY_AT(a, 3), (type)((i)-5));                                                     \
    SY_ATOMIC_OR(SY_AT(a, 4), (type)(1 << (i) % 20));                                              \
    SY_ATOMIC_AND(SY_AT(a, 5), (type) ~(1 << (i) % 20));                                           \
    SY_ATOMIC_XOR(SY_AT(a, 6), (type)((i) + 1));                                                   \
    SY_ATOMIC_ADD(SY_AT(a, 7), SY_ATOMIC_EXCHANGE(SY_AT(a, 8), 3));                                \
    SY_ATOMIC_ADD(SY_AT(a, 9), SY_ATOMIC_COMPARE_EXCHANGE(SY_AT(a, 10), 0, 5));

SY_KERNEL(update,
          (SY_INOUT(int32_t, 1, a), SY_INOUT(uint32_t, 1, b), SY_INOUT(int64_t, 1, c),
           SY_INOUT(uint64_t, 1, d)),
          (i),
          UPDATE_ALL(a, int32_t, i) UPDATE_ALL(b, uint32_t, i) UPDATE_ALL(c, int64_t, i)
              UPDATE_ALL(d, uint64_t, i))

TEST(each_atomic_of_each_type) {
    enum {
        COUNT = 40000,
        CELLS = 11
    };
    int32_t narrow[2][CELLS] = {{[2] = 9, [5] = -1}, {[2] = 9, [5] = -1}};
    int64_t wide[2][CELLS] = {{[2] = 9, [5] = -1}, {[2] = 9, [5] = -1}};
    sy_array *arrays[4];
    for (int i = 0; i < 4; i++)
        arrays[i] = keep(sy_array_wrap(runtime, i < 2 ? (void *)narrow[i] : wide[i - 2],
                                       (sy_type)(SY_I32 + i), SY_SHAPE(CELLS)));
    OK(update(queue, SY_RANGE(COUNT), arrays[0], arrays[1], arrays[2], arrays[3]));
    OK(sy_queue_wait(queue));
    for (int is_unsigned = 0; is_unsigned < 2; is_unsigned++) {
        const int64_t expected[CELLS] = {COUNT / 4 * 6,
                                         COUNT,
                                         is_unsigned ? 0 : -5,
                                         is_unsigned ? -1 : COUNT - 6,
                                         (1 << 20) - 1,
                                         -(1 << 20),
                                         COUNT,
                                         3 * (COUNT - 1),
                                         3,
                                         5 * (COUNT - 1),
                                         5};
        for (int i = 0; i < CELLS; i++) {
            assert_int_equal((int64_t)narrow[is_unsigned][i], expected[i]);
            assert_int_equal(wide[is_unsigned][i], expected[i]);
        }
    }
    clean_up();
}

SY_KERNEL(shift,
          (SY_IN(int32_t, 2, from), SY_OUT(int32_t, 2, to), SY_VALUE(int, read_by),
           SY_VALUE(int, write_by)),
          (i, j), SY_AT(to, i + write_by, j) = 1 + SY_AT(from, i, j + read_by);)

TEST(checking_bounds_names_the_kernel_the_array_and_the_index) {
    restart(&(sy_runtime_desc){.threads = 3, .check_bounds = true});
    int around[5][4] = {{0}};
    sy_array *from = keep(
        sy_array_create_with(runtime, &(sy_array_desc){SY_I32, SY_SHAPE(5, 5), .start = {-1, -1}}));
    sy_array *to = wrap_ints(around[1], SY_SHAPE(3, 4));
    OK(shift(queue, SY_RANGE(3, 4), from, to, -1, 0));
    OK(sy_queue_wait(queue));
    FAILS(shift(queue, SY_RANGE(1, 4), from, to, 1, 0), SY_TASK_FAILED,
          "from[0, 4] is out of bounds; its indices are [-1 to 3, -1 to 3]");
    FAILS(sy_queue_wait(queue), SY_TASK_FAILED, "shift: " __FILE__ ":");

    sy_graph *graph = new_graph("stray");
    OK(shift(sy_graph_queue(graph, NULL), SY_RANGE(3, 1), from, to, 0, 1));
    FAILS(sy_graph_run(graph), SY_TASK_FAILED, "to[3, 0] is out of bounds");
    SAYS("shift");
    for (int i = 0; i < 20; i++)
        assert_int_equal(around[i / 4][i % 4], i >= 4 && i < 16);

    FAILS(shift(queue, SY_RANGE(1, 1), owned_ints("none", SY_SHAPE(0, 0)), to, 0, 0),
          SY_TASK_FAILED, "from[0, 0]");
    sy_queue_wait(queue);
    OK(shift(queue, SY_RANGE(3, 4), from, to, 0, 0));
    OK(sy_queue_wait(queue));
    clean_up();
}

SY_KERNEL(blend, (SY_IN(int32_t, 1, from), SY_INOUT(int32_t, 1, to), SY_VALUE(int32_t, more)), (i),
          SY_AT(to, i) = (SY_AT(to, i) + 3 * SY_AT(from, i) + more) % 1009;)

enum {
    BLENDED = 300
};

static sy_array *blended(int which, int *wrapped) {
    memset(wrapped, 0, BLENDED * sizeof *wrapped);
    return which == 0 ? sy_array_wrap(runtime, wrapped, SY_I32, SY_SHAPE(BLENDED))
                      : sy_array_create(runtime, SY_I32, SY_SHAPE(BLENDED));
}

/* A queue repeats its earlier launches by a short path, which nothing in between may fool. */
TEST(repeated_launches_match_a_serial_model) {
    int model[3][BLENDED] = {{0}}, wrapped[3][BLENDED], from = 0, to = 1, more = 1, count = BLENDED;
    sy_queue *queues[] = {queue, queue, queue, queue, new_queue(NULL), new_queue("cpu")};
    sy_array *arrays[3];
    for (int i = 0; i < 3; i++)
        arrays[i] = blended(i, wrapped[i]);
    for (int step = 0; step < 3000; step++) {
        int event = (int)random_in(0, 40), which = (int)random_in(0, 2);
        more = event == 0 ? which : more;
        count = event == 1 ? BLENDED - which : count;
        from = event == 2 || event == 3 ? which : from;
        to = event == 4 || event == 5 ? which : to;
        if (event == 6) {
            sy_array_destroy(arrays[which]);
            arrays[which] = blended(which, wrapped[which]);
            memset(model[which], 0, sizeof *model);
        } else if (event == 7) {
            sy_runtime_trim(runtime);
        } else if (event == 8) {
            assert_int_equal(peek(arrays[which], BLENDED - 1, 0), model[which][BLENDED - 1]);
        } else if (event == 9) {
            for (size_t i = 3; i < LENGTH(queues); i++)
                OK(sy_queue_wait(queues[i]));
            assert_memory_equal(wrapped[0], model[0], sizeof *model);
            wrapped[0][5] = model[0][5] = step;
        }
        OK(blend(queues[one_in(4) ? random_in(0, 5) : 0], SY_RANGE(count), arrays[from], arrays[to],
                 more));
        for (int i = 0; i < count; i++)
            model[to][i] = (model[to][i] + 3 * model[from][i] + more) % 1009;
    }
    for (int i = 0; i < 3 * BLENDED; i++)
        assert_int_equal(peek(arrays[i % 3], i / 3, 0), model[i % 3][i / 3]);
    for (int i = 0; i < 3; i++)
        sy_array_destroy(arrays[i]);
}

TEST(they_compile_for_cuda) {
    compile_for_cuda((sy_kernel *[]){&mark_1_kernel, &mark_6_kernel, &use_values_kernel,
                                     &evaluate_kernel, &update_kernel, NULL});
}

RUN_CASES(CASE(they_compile_for_cuda), CASE(repeated_launches_match_a_serial_model),
          CASE(each_index_of_any_box_runs_once_in_any_layout), CASE(large_and_thin_ranges),
          CASE(an_output_may_be_the_same_view_as_an_input), CASE(bad_arguments_are_named),
          CASE(an_empty_launch_does_nothing_and_keeps_its_place),
          CASE(values_structs_and_helpers_reach_the_device), CASE(maths_means_what_it_does_in_c),
          CASE(a_histogram_is_exact), CASE(each_atomic_of_each_type),
          CASE(checking_bounds_names_the_kernel_the_array_and_the_index))
