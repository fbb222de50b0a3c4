/* sy_sort, against a stable sort by C's own comparisons, bit for bit. */
#include "views.h"

#include "ops/sort/pairs.h"

#include <math.h>

static const sy_type types[] = {SY_U8, SY_I32, SY_U32, SY_I64, SY_U64, SY_F32, SY_F64};

typedef union key {
    uint64_t u64;
    int64_t i64;
    uint32_t u32;
    int32_t i32;
    uint8_t u8;
    float f32;
    double f64;
} key;

typedef struct entry {
    key value;
    int64_t index;
} entry;

typedef enum kind {
    ANY_BITS, /* for floats, NaNs with all payloads too */
    ORDINARY,
    EXTREMES,
    FEW,
    EVER_MORE, /* kinds along the row, up to about as many as the CPU counts */
    EQUAL,
    RISING,
    FALLING,
    NEARLY_RISING,
    KINDS
} kind;

typedef struct trial {
    sy_type type;
    sy_shape shape;
    int axis;
    kind kind;
    bool descending, has_indices, is_in_place, is_odd_even, is_strided, is_recorded;
} trial;

static long double number_of(sy_type type, key value) {
    return type == SY_U8    ? value.u8
           : type == SY_I32 ? value.i32
           : type == SY_U32 ? value.u32
           : type == SY_I64 ? value.i64
           : type == SY_U64 ? value.u64
           : type == SY_F32 ? value.f32
                            : (long double)value.f64;
}

static bool comes_before(const trial *own, key first, key second) {
    long double a = number_of(own->type, first), b = number_of(own->type, second);
    return isnan(b) ? !isnan(a) : own->descending ? a > b : a < b;
}

static int compare(const void *first, const void *second, void *own) {
    const entry *a = first, *b = second;
    return comes_before(own, a->value, b->value)   ? -1
           : comes_before(own, b->value, a->value) ? 1
           : a->index < b->index                   ? -1
                                                   : 1;
}

static int64_t phases_by_hand(const trial *own, entry *row, int64_t length) {
    int64_t swapped = 0;
    for (int64_t phase = 0; phase < swapped + 2; phase++)
        for (int64_t i = phase % 2; i + 1 < length; i += 2)
            if (comes_before(own, row[i + 1].value, row[i].value)) {
                entry former = row[i];
                row[i] = row[i + 1];
                row[i + 1] = former;
                swapped = phase + 1;
            }
    return swapped;
}

static key key_near(sy_type type, int64_t number) {
    key made = {.i64 = number};
    if (type == SY_F32)
        made.f32 = (float)number / 4;
    if (type == SY_F64)
        made.f64 = (double)number / 4;
    return made;
}

/* The ends of each integer type; or zeros, infinities, the least numbers and NaNs, of
 * both signs. */
static key extreme_key(sy_type type) {
    int unused = 64 - 8 * (int)sy_type_size(type);
    uint64_t infinity = type == SY_F32 ? 0x7F800000 : 0x7FF0000000000000;
    uint64_t all = UINT64_MAX >> unused >> 1, sign = one_in(2) ? all + 1 : 0;
    uint64_t magnitudes[] = {0, 1, all, infinity, infinity + 1, (infinity | infinity >> 1) & all};
    return (key){sign | (magnitudes[random_in(0, type >= SY_F32 ? 5 : 2)] & all)};
}

static key make_key(const trial *own, int64_t index) {
    switch (own->kind) {
    case ANY_BITS:
        return (key){random_bits()};
    case ORDINARY:
        return key_near(own->type, random_in(-1000000, 1000000));
    case EXTREMES:
        return extreme_key(own->type);
    case FEW:
        return key_near(own->type, random_in(-1, 0));
    case EVER_MORE:
        return key_near(own->type, random_in(-2, index * (13 + own->shape.extent[own->axis] % 4) /
                                                     own->shape.extent[own->axis]));
    case EQUAL:
        return key_near(own->type, 7);
    default:
        index += own->kind == NEARLY_RISING ? random_in(0, 8) : 0;
        return key_near(own->type, (own->kind == FALLING) == own->descending ? index : -index);
    }
}

/* A view with the trial's shape, in memory whose other bytes must stay as they are. */
typedef struct operand {
    twin view;
    char *memory;
    size_t bytes;
} operand;

static operand new_operand(const trial *own, sy_type type) {
    sy_view model = {NULL, type, own->shape.rank};
    int64_t count = 1;
    for (int i = 0, first = own->is_strided ? (int)random_in(0, model.rank - 1) : 0; i < model.rank;
         i++) {
        int axis = (first + 2 * model.rank - 1 - i) % model.rank;
        model.shape[axis] = own->shape.extent[axis];
        if (own->is_strided && one_in(2))
            model.shape[axis] += one_in(2) ? 3 : model.shape[axis];
        model.strides[axis] = count;
        count *= model.shape[axis];
    }
    operand made = {.bytes = (size_t)count * sy_type_size(type)};
    model.data = made.memory = memset(memory(made.bytes), 0x5A, made.bytes);
    sy_array_desc desc = {type, {model.rank}, model.strides, .data = model.data};
    memcpy(desc.shape.extent, model.shape, sizeof model.shape);
    made.view = (twin){keep(sy_array_wrap_with(runtime, &desc)), model};
    if (own->is_strided)
        made.view = random_slice(made.view, own->shape.extent, true);
    return made;
}

/* The nth element, where rows are counted one after another. */
static char *element(const trial *own, const operand *of, int64_t row, int64_t index) {
    sy_view rows = of->view.model;
    rows.shape[own->axis] = 1;
    return (char *)rows.data + (offset_of(&rows, row) + index * rows.strides[own->axis]) *
                                   (int64_t)sy_type_size(rows.type);
}

/* Checks an output, and then blanks it, so that what is left must be blank. */
static void check(const trial *own, const operand *output, const entry *expected, int64_t count,
                  bool of_indices) {
    int64_t length = own->shape.extent[own->axis];
    size_t size = sy_type_size(output->view.model.type);
    for (int64_t i = 0; i < count; i++) {
        char *found = element(own, output, i / length, i % length);
        REQUIRE(
            memcmp(found, of_indices ? (void *)&expected[i].index : &expected[i].value, size) == 0,
            "%s %ld of row %ld is wrong: %ld rows of %ld %s, axis %d, kind %d, %s, flags %d%d%d%d",
            of_indices ? "index" : "key", i % length, i / length, count / length, length,
            sy_type_name(own->type), own->axis, own->kind, sy_queue_algorithm(queue),
            own->descending, own->has_indices, own->is_in_place, own->is_strided);
        memset(found, 0x5A, size);
    }
    for (size_t i = 0; i < output->bytes; i++)
        REQUIRE(output->memory[i] == 0x5A, "byte %zu, outside the view, was written", i);
}

/* Returns the phases that it reported. */
static int64_t run(trial own) {
    operand from = new_operand(&own, own.type), indices = {0};
    operand to = own.is_in_place ? from : new_operand(&own, own.type);
    if (own.has_indices)
        indices = new_operand(&own, SY_I64);
    int64_t length = own.shape.extent[own.axis], count = count_elements(&from.view.model);
    int64_t phases = -1, expected_phases = 0;
    entry *expected = memory((size_t)count * sizeof *expected);
    for (int64_t i = 0; i < count; i++) {
        expected[i] = (entry){make_key(&own, i % length), i % length};
        memcpy(element(&own, &from, i / length, i % length), &expected[i].value,
               sy_type_size(own.type));
    }
    for (entry *row = expected; row < expected + count; row += length) {
        int64_t needed = own.is_odd_even ? phases_by_hand(&own, row, length) : 0;
        expected_phases = needed > expected_phases ? needed : expected_phases;
        qsort_r(row, (size_t)length, sizeof *row, compare, &own);
    }

    sy_array *reported = keep(sy_array_wrap(runtime, &phases, SY_I64, SY_RANK_0));
    bool has_phases = own.kind == NEARLY_RISING || !one_in(4);
    sy_graph *graph = own.is_recorded ? new_graph("sort") : NULL;
    OK(sy_sort(graph ? sy_graph_queue(graph, NULL) : queue, from.view.array, to.view.array,
               own.axis - (one_in(2) ? own.shape.rank : 0),
               &(sy_sort_options){own.descending, indices.view.array,
                                  own.is_odd_even ? "odd-even" : NULL,
                                  has_phases ? reported : NULL}));
    OK(graph ? sy_graph_run(graph) : sy_queue_wait(queue));
    check(&own, &to, expected, count, false);
    if (own.has_indices)
        check(&own, &indices, expected, count, true);
    if (own.is_odd_even && has_phases)
        assert_int_equal(phases, expected_phases);
    clean_up();
    return phases;
}

static trial random_trial(sy_shape shape, int axis) {
    return (trial){types[random_in(0, LENGTH(types) - 1)],
                   shape,
                   axis,
                   one_in(3) ? EXTREMES : (kind)random_in(0, KINDS - 1),
                   one_in(2),
                   one_in(2),
                   one_in(2),
                   .is_strided = one_in(3),
                   one_in(4)};
}

#define SY_REPEAT(index, count) for (int(index) = 0; (index) < (count); (index)++)
#define ORDER_BITS(low, high)                                                                      \
    (bits ^= (bits >> (low) & ~bits >> (high)&1) * (1U << (low) | 1U << (high)))

TEST(the_networks_sort_all_zeros_and_ones) {
    for (int count = 1; count <= SY_NETWORK_ITEMS; count++)
        for (unsigned input = 0; input < 1U << count; input++) {
            unsigned bits = input, zeros = (unsigned)(count - __builtin_popcount(input));
            SY_SORT_ITEMS(count, ORDER_BITS)
            assert_int_equal(bits, (1U << count) - (1U << zeros));
        }
}

/* The same proof, of the kernels as they were compiled. */
TEST(all_rows_of_zeros_and_ones_are_sorted) {
    for (int length = 1; length <= (is_slow() ? 16 : 19); length++) {
        int rows = 1 << length, *bits = memory(sizeof(int) * (size_t)(rows * length));
        for (int i = 0; i < rows * length; i++)
            bits[i] = i / length >> i % length & 1;
        sy_array *all = wrap_ints(bits, SY_SHAPE(rows, length));
        OK(sy_sort(queue, all, all, 1, NULL));
        OK(sy_queue_wait(queue));
        for (int i = 0; i < rows * length; i++)
            REQUIRE(bits[i] == (i % length >= length - __builtin_popcount((unsigned)(i / length))),
                    "row %d of length %d", i / length, length);
        clean_up();
    }
}

TEST(rows_of_every_short_length) {
    for (int length = 1; length <= 300; length++) {
        run(random_trial(SY_SHAPE(random_in(9, 40), length), 1));
        run(random_trial(SY_SHAPE(length, random_in(2, 40)), 0));
        run(random_trial(SY_SHAPE(length), 0));
    }
}

TEST(any_axis_of_any_view) {
    for (int i = 0; i < 300; i++) {
        sy_shape shape = {(int)random_in(1, SY_MAX_RANK)};
        for (int axis = 0; axis < shape.rank; axis++)
            shape.extent[axis] = random_in(1, shape.rank > 3 ? 4 : 20);
        trial own = random_trial(shape, (int)random_in(0, shape.rank - 1));
        own.is_strided = !one_in(4);
        own.is_odd_even = one_in(5);
        run(own);
    }
}

TEST(middling_rows) {
    static const int lengths[] = {511, 1000, 1024, 1025, 2047, 2048, 2049, 4096, 5000, 9001, 17000};
    for (size_t i = 0; i < LENGTH(lengths); i++)
        for (int axis = 0; axis < 2; axis++) {
            int64_t rows = one_in(3) ? random_in(1, 8) : random_in(33, 40);
            run(random_trial(axis ? SY_SHAPE(rows, lengths[i]) : SY_SHAPE(lengths[i], rows), axis));
        }
}

/* The CPU leaves its networks for these, a batch of rows at a time. */
TEST(many_middling_rows_of_few_keys) {
    for (size_t i = 0; i < (is_slow() ? 1 : 3) * LENGTH(types); i++) {
        trial own = random_trial(SY_SHAPE(random_in(33, 40), random_in(768, 1500)), 1);
        own.type = types[i % LENGTH(types)];
        own.kind = (kind)random_in(EXTREMES, EVER_MORE);
        own.has_indices = own.is_strided = false;
        run(own);
    }
}

/* Later chunks meet keys that the first did not, and perhaps too many. */
TEST(long_rows_of_few_keys) {
    for (int i = 0; i < (is_slow() ? 2 : 16); i++) {
        trial own = random_trial(SY_SHAPE(70000 + 4 * random_in(0, 10000) + i), 0);
        own.kind = i < 12 ? EVER_MORE : EXTREMES;
        own.has_indices = own.is_strided = false;
        run(own);
    }
}

TEST(long_rows_of_every_kind) {
    for (kind each = 0; each < KINDS; each++)
        for (size_t i = 0; i < (is_slow() ? 2 : LENGTH(types)); i++) {
            trial own = random_trial(SY_SHAPE(random_in(1, 2), random_in(33000, 70000)), 1);
            own.kind = each;
            own.type = is_slow() ? own.type : types[i];
            run(own);
        }
    trial bytes = {SY_U8, SY_SHAPE(600001), .descending = true};
    run(bytes);
}

TEST(rows_that_cuda_leaves_to_cub) {
    for (size_t i = 0; on_cuda && i < 3 * LENGTH(types); i++) {
        trial own = random_trial(SY_SHAPE(random_in(1150000, 1200000)), 0);
        own.type = types[i / 3];
        own.kind = i % 3 == 0 ? ANY_BITS : EXTREMES;
        own.is_strided = i % 3 == 2;
        own.is_recorded &= i % 3 > 0;
        run(own);
        if (i % 3 == 0)
            assert_string_equal(sy_queue_algorithm(queue), "radix");
    }
}

TEST(odd_even_swaps_as_the_plain_loop_does) {
    for (int i = 0; i < (is_slow() ? 20 : 60); i++) {
        int64_t length = random_in(1, i % 10 ? 300 : 4500);
        trial own = random_trial(SY_SHAPE(random_in(1, length > 300 ? 2 : 20), length), 1);
        own.is_odd_even = true;
        run(own);
    }
    run((trial){SY_F64, SY_SHAPE(3100), 0, FALLING, .has_indices = true, .is_odd_even = true});
}

TEST(odd_even_stops_early) {
    for (int i = 0; i < 8; i++) {
        trial own = random_trial(SY_SHAPE(random_in(10000, 80000)), 0);
        own.type = i % 2 ? SY_F32 : SY_I64;
        own.kind = NEARLY_RISING;
        own.is_odd_even = i < 6 || on_gpu;
        assert_in_range(run(own), 4, 16);
    }
}

static bool until(void *limit, int64_t phases) {
    return phases < *(int64_t *)limit;
}

TEST(odd_even_can_be_interrupted) {
    enum {
        COUNT = 50000
    };
    int *keys = memory(COUNT * sizeof *keys), *seen = memory(COUNT * sizeof *seen);
    for (int i = 0; i < COUNT; i++)
        keys[i] = COUNT - 1 - i;
    sy_array *all = wrap_ints(keys, SY_SHAPE(COUNT));
    sy_sort(
        queue, all, all, 0,
        &(sy_sort_options){.algorithm = "odd-even", .keep_going = until, .arg = &(int64_t){100}});
    FAILS(sy_queue_wait(queue), SY_CANCELLED, "use the algorithm auto");
    for (int i = 0; i < COUNT; i++)
        REQUIRE(seen[keys[i]]++ == 0, "a key was lost");
}

/* Where the medians of samples are poor, the bounds take over. */
TEST(patterns_that_defeat_pivots) {
    enum {
        COUNT = 1 << 16
    };
    int *keys = memory(COUNT * sizeof *keys);
    sy_array *all = wrap_ints(keys, SY_SHAPE(COUNT));
    for (int pattern = 0; pattern < 3; pattern++) {
        int64_t sum = 0;
        for (int i = 0; i < COUNT; i++)
            sum += keys[i] = pattern == 0   ? abs(COUNT / 2 - i)
                             : pattern == 1 ? i % (COUNT / 4)
                                            : INT32_MAX >> __builtin_ctz((unsigned)i + 1);
        OK(sy_sort(queue, all, all, 0, NULL));
        OK(sy_queue_wait(queue));
        for (int i = 0; i < COUNT; sum -= keys[i++])
            REQUIRE(i == 0 || keys[i - 1] <= keys[i], "key %d of pattern %d", i, pattern);
        assert_int_equal(sum, 0);
    }
}

TEST(scratch_memory_is_one_copy) {
    const int64_t count = 1 << 20, copy = count * (int64_t)(sizeof(float) + sizeof(int64_t));
    sy_array *keys = keep(sy_array_create(runtime, SY_F32, SY_SHAPE(count)));
    sy_array *indices = keep(sy_array_create(runtime, SY_I64, SY_SHAPE(count)));
    OK(sy_sort(queue, keys, keys, 0, &(sy_sort_options){.indices = indices}));
    OK(sy_queue_wait(queue));
    assert_in_range(device_info().peak_bytes, copy, 2 * copy + copy / 8);
}

TEST(empty_arrays_are_fine) {
    int64_t phases = -1;
    sy_array *none = owned_ints("none", SY_SHAPE(0, 3));
    sy_sort_options options = {.phases = keep(sy_array_wrap(runtime, &phases, SY_I64, SY_RANK_0))};
    OK(sy_sort(queue, none, none, 0, NULL));
    OK(sy_sort(queue, none, none, 1, &options));
    OK(sy_queue_wait(queue));
    assert_int_equal(phases, 0);
}

#define REFUSES(from, to, axis, text, ...)                                                         \
    do {                                                                                           \
        FAILS(sy_sort(queue, from, to, axis, &(sy_sort_options){__VA_ARGS__}), SY_INVALID, text);  \
        sy_queue_wait(queue);                                                                      \
    } while (0)

TEST(bad_arguments_are_named) {
    sy_array *a = owned_ints("a", SY_SHAPE(4, 4)), *b = owned_ints("b", SY_SHAPE(4, 5));
    sy_array *wide = keep(sy_array_create(runtime, SY_I64, SY_SHAPE(4, 5)));
    sy_array *one = owned_ints("one", SY_RANK_0), *huge = owned_ints("huge", SY_SHAPE(1 << 30 | 1));
    REFUSES(a, a, 2, "sort: axis is 2, but from has 2 axes", 0);
    REFUSES(a, a, -3, "axis is -3", 0);
    REFUSES(one, one, 0, "from has 0 axes", 0);
    REFUSES(a, NULL, 0, "to is NULL", 0);
    REFUSES(a, b, 0, "to is 4 x 5, but must be 4 x 4", 0);
    REFUSES(b, wide, 0, "to is i64, but must be i32", 0);
    REFUSES(a, keep(sy_array_transpose(a)), 0, "to overlaps from, but is not the same view", 0);
    REFUSES(a, a, 0, "indices is 4 x 5, but must be 4 x 4", .indices = wide);
    REFUSES(b, b, 0, "indices is i32, but must be i64", .indices = b);
    REFUSES(wide, wide, 0, "indices overlaps from", .indices = wide);
    REFUSES(a, a, 0, "phases is 4 x 5, but must be a scalar", .phases = wide);
    REFUSES(a, a, 0, "algorithm is \"bogo\", not auto or odd-even", .algorithm = "bogo");
    REFUSES(huge, huge, 0, "up to 2^30 keys", .algorithm = "odd-even");
}

RUN_CASES(CASE(the_networks_sort_all_zeros_and_ones), CASE(all_rows_of_zeros_and_ones_are_sorted),
          CASE(rows_of_every_short_length), CASE(any_axis_of_any_view), CASE(middling_rows),
          CASE(many_middling_rows_of_few_keys), CASE(long_rows_of_few_keys),
          CASE(long_rows_of_every_kind), CASE(rows_that_cuda_leaves_to_cub),
          CASE(odd_even_swaps_as_the_plain_loop_does), CASE(odd_even_stops_early),
          CASE(odd_even_can_be_interrupted), CASE(patterns_that_defeat_pivots),
          CASE(scratch_memory_is_one_copy), CASE(empty_arrays_are_fine),
          CASE(bad_arguments_are_named))
