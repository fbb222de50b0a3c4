/* sy_matmul against the plain loop, on every device and tier. */
#include "product.h"

#include <math.h>

static const sy_type types[] = {SY_I32, SY_I64, SY_F32, SY_F64};

static const char *random_algorithm(sy_type type) {
    if (one_in(2))
        return NULL;
    if (type == SY_I32 && !one_in(3))
        return limbs_if_there();
    if (type >= SY_F32 && on_cuda && one_in(2))
        return type == SY_F64 || one_in(3) ? "wide" : "split";
    return type >= SY_F32 && on_cuda && !one_in(3) ? "cublas" : "direct";
}

static sy_scalar random_scalar(sy_type type) {
    if (one_in(2))
        return (sy_scalar){0};
    if (one_in(2))
        return sy_int(random_in(-1, 2));
    return type >= SY_F32 ? sy_real((double)random_in(-64, 64) / 16)
                          : sy_int((int64_t)random_bits());
}

static product random_product(int64_t m, int64_t n, int64_t k) {
    product p = {types[random_in(0, 3)], m, n, k, .is_recorded = one_in(4),
                 .is_pinned = one_in(16)};
    for (int i = 0; i < 3; i++)
        p.layouts[i] = (layout)random_in(0, LAYOUTS - 1);
    for (int i = 0; i < 2; i++)
        p.bits[i] = one_in(2) ? 0 : (int)random_in(-31, 31);
    p.options.alpha = random_scalar(p.type);
    p.options.beta = random_scalar(p.type);
    p.options.algorithm = random_algorithm(p.type);
    return p;
}

TEST(every_small_shape) {
    for (size_t type = 0; type < LENGTH(types); type++)
        for (int64_t m = 1; m <= 9; m++)
            for (int64_t n = 1; n <= 70; n += n < 18 ? 1 : 3)
                product_try((product){types[type], m, n, random_in(1, 20)});
}

TEST(random_shapes_layouts_and_scalars) {
    for (int i = 0; i < (is_slow() ? 250 : 1200); i++) {
        int64_t most = one_in(4) ? 150 : one_in(2) ? 40 : 8;
        product p = random_product(random_in(0, most), random_in(0, most), random_in(0, most));
        if (one_in(3)) {
            p.batch = random_in(1, 4);
            p.is_shared[0] = one_in(3);
            p.is_shared[1] = one_in(3);
        }
        product_try(p);
    }
}

/* The CPU has a kernel for each of several kinds of these. */
TEST(shapes_with_a_short_side_or_two) {
    for (int i = 0; i < (is_slow() ? 40 : 400); i++) {
        int64_t sides[] = {random_in(1, 34), random_in(1, one_in(2) ? 8 : 200), random_in(1, 1200)};
        int first = (int)random_in(0, 2), step = (int)random_in(1, 2);
        product_try(
            random_product(sides[first], sides[(first + step) % 3], sides[(first + 2 * step) % 3]));
    }
}

TEST(shapes_of_several_blocks) {
    static const int64_t shapes[][3] = {
        {300, 270, 600}, {1100, 70, 530}, {70, 1100, 530}, {1, 700, 900},   {700, 1, 900},
        {3, 2100, 300},  {900, 5, 300},   {13, 900, 400},  {1, 1, 50001},   {20, 33, 9001},
        {600, 520, 3},   {2, 3, 20000},   {7, 1300, 1001}, {40, 1300, 1400}};
    for (size_t i = 0; i < LENGTH(shapes); i++)
        for (int trial = 0; trial < (is_slow() ? 2 : 12); trial++)
            product_try(random_product(shapes[i][0], shapes[i][1], shapes[i][2]));
}

/* The CPU reads such an a where it lies, unless its columns are a multiple of a page apart. */
TEST(a_tall_transposed_a) {
    for (int i = 0; i < (is_slow() ? 2 : 8); i++) {
        product p = random_product(i % 2 ? 1024 : 1001, random_in(20, 100), random_in(280, 600));
        p.layouts[0] = COLUMN_MAJOR;
        p.layouts[2] = ROW_MAJOR;
        product_try(p);
    }
}

/* Each device cuts such a k into parts, and some terms are left over. */
TEST(a_long_sum_into_a_small_c) {
    for (int i = 0; i < (is_slow() ? 3 : 30); i++) {
        product p = random_product(random_in(1, 70), random_in(1, 70), random_in(1200, 6000));
        p.options.algorithm = on_cuda && p.type >= SY_F32 ? "cublas" : NULL;
        product_try(p);
    }
}

/* On a GPU these fill several waves, and go in panels. */
TEST(large_products) {
    if (on_gpu && !on_emulated_gpu)
        for (int trial = 0; trial < 4; trial++) {
            product p =
                random_product(random_in(2100, 2400), random_in(2100, 2400), random_in(900, 1300));
            p.type = SY_I32;
            p.options = (sy_matmul_options){sy_int(3), sy_int(trial % 2), NULL};
            product_try(p);
        }
    int64_t m = UNDER_SANITIZER && !on_gpu ? 3000 : 110000;
    product_try(
        (product){SY_I32, m, 32, 32, .options.algorithm = on_fake_gpu ? NULL : limbs_if_there()});
    product_try((product){SY_F64, m, 8, 24, .is_recorded = true, .options.beta = sy_int(1)});
    product_try((product){SY_F32, 40, 20, 8, .batch = m / 16, .is_shared = {false, true},
                          .is_pinned = true});
    product_try((product){SY_I32, 40, 20, 8, .batch = m / 16});
}

TEST(split_products_of_any_shape) {
    static const int64_t shapes[][3] = {{130, 70, 64},   {20, 200, 100}, {40, 33, 3000},
                                        {300, 270, 600}, {9, 1100, 700}, {2100, 2000, 130},
                                        {9000, 700, 500}};
    for (size_t i = 0; on_cuda && i < 6 * (is_slow() ? 3 : LENGTH(shapes)); i++) {
        const int64_t *shape = shapes[i / 6];
        product p = random_product(shape[0] + random_in(0, 9), shape[1] + random_in(0, 9),
                                   shape[2] + random_in(0, 9));
        p.type = SY_F32;
        p.options = (sy_matmul_options){random_scalar(SY_F32), random_scalar(SY_F32), "split"};
        p.batch = i % 3 == 1 ? 2 : 0;
        p.is_shared[i % 2] = one_in(2);
        product_make(&p);
        if (i % 6 >= 4)
            set_real(&p.a, p.m - 1, random_in(0, p.k - 1), i % 2 ? NAN : INFINITY);
        product_check(&p);
        clean_up();
    }
}

TEST(each_number_of_limbs) {
    static const int bits[] = {1, 8, -8, 9, 16, -16, 17, 24, -24, 25, -31, 0};
    for (size_t a = 0; a < LENGTH(bits); a++)
        for (size_t b = 0; b < LENGTH(bits); b++)
            product_try((product){SY_I32, 35, 67, 70, .bits = {bits[a], bits[b]},
                                  .options.algorithm = limbs_if_there()});
    for (int trial = 0; trial < 20; trial++)
        product_try((product){SY_I32, 90, random_in(60, 90), 70,
                              .bits = {16 + (trial % 5 == 1), trial % 5 == 2 ? -16 : 16},
                              .options.algorithm = "direct"});
    product_try((product){SY_I32, 200, 200, 200, .bits = {16, 16}});
    product_try((product){SY_I32, 200, 200, 200});
}

TEST(one_wide_value_among_millions_keeps_its_limbs) {
    const int64_t side = is_slow() ? 300 : 2304, wide = -123456789;
    sy_array *a = keep(sy_array_create(runtime, SY_I32, SY_SHAPE(side, side)));
    sy_array *b = keep(sy_array_create(runtime, SY_I32, SY_SHAPE(side, 1)));
    sy_array *c = keep(sy_array_create(runtime, SY_I32, SY_SHAPE(side, 1)));
    OK(sy_fill(queue, b, sy_int(1)));
    for (int trial = 0; trial < (on_fake_gpu ? 1 : 8); trial++) {
        int64_t row = (side - 1) * (7 - trial) / 7, column = random_in(0, side - 1);
        sy_array *one = keep(sy_array_slice(a, SY_SPANS({row, row + 1}, {column, column + 1})));
        OK(sy_fill(queue, a, sy_int(1)));
        OK(sy_fill(queue, one, sy_int(wide)));
        OK(sy_matmul(queue, a, b, c, &(sy_matmul_options){.algorithm = limbs_if_there()}));
        sy_view sums;
        OK(sy_array_map(c, SY_READ, &sums));
        assert_int_equal(SY_ELEMENT(int32_t, sums, row, 0), wide + side - 1);
        sy_array_unmap(c);
    }
}

static void fill_integers(const operand *x, uint32_t value) {
    for (size_t at = 0; at < x->bytes; at += sizeof value)
        memcpy(x->buffer + at, &value, sizeof value);
}

TEST(extreme_integers_stay_exact_over_a_long_sum) {
    static const uint32_t values[] = {0x80000000, 0xFFFFFFFF, 0x7FFFFFFF,
                                      0x80808080, 0xFFFF8000, 0x00008000};
    for (size_t a = 0; a < LENGTH(values); a++)
        for (size_t b = a; b < LENGTH(values); b += is_slow() ? 6 : 2) {
            product p = {SY_I32, 2, 3, is_slow() && a != 3 ? 2000 : 200000};
            product_make(&p);
            fill_integers(&p.a, values[a]);
            fill_integers(&p.b, values[b]);
            product_check(&p);
            p.options.algorithm = limbs_if_there();
            product_check(&p);
            clean_up();
        }
}

static void fill_reals(const operand *x, double value) {
    for (int64_t i = 0; i < x->view.shape[1]; i++)
        for (int64_t j = 0; j < x->view.shape[2]; j++)
            set_real(x, i, j, value);
}

TEST(what_is_not_read_may_hold_nan) {
    for (int trial = 0; trial < 24; trial++) {
        int64_t side = trial < 12 ? 7 : 150;
        product p = {trial % 2 ? SY_F32 : SY_F64, side, side + 2, trial % 3 == 2 ? 0 : side + 1};
        p.options.alpha = sy_real(trial % 3 == 1 ? -0.0 : 2);
        p.options.beta = sy_real(trial % 3 && trial % 4 < 2 ? 0.5 : -0.0);
        product_make(&p);
        if (p.options.beta.real == 0)
            fill_reals(&p.c, NAN);
        if (p.options.alpha.real == 0)
            fill_reals(&p.a, NAN);
        product_check(&p);
        clean_up();
    }
}

TEST(nan_and_infinity_appear_only_where_the_loop_puts_them) {
    for (int trial = 0; trial < 30; trial++) {
        product p = {trial % 2 ? SY_F32 : SY_F64, random_in(1, 70), random_in(1, 70),
                     random_in(1, 90)};
        p.layouts[1] = (layout)random_in(0, LAYOUTS - 1);
        p.options.algorithm = random_algorithm(p.type);
        product_make(&p);
        set_real(&p.a, random_in(0, p.m - 1), p.k - 1, trial % 3 ? INFINITY : NAN);
        set_real(&p.b, random_in(0, p.k - 1), p.n - 1, -INFINITY);
        product_check(&p);
        clean_up();
    }
}

static void multiply_with(int threads, const product *p, void *result) {
    sy_runtime *own = NULL;
    OK(sy_runtime_create(&(sy_runtime_desc){.threads = threads}, &own));
    sy_queue *own_queue = sy_queue_create(own, NULL);
    sy_array *a = sy_array_wrap(own, p->a.buffer, p->type, SY_SHAPE(p->m, p->k));
    sy_array *b = sy_array_wrap(own, p->b.buffer, p->type, SY_SHAPE(p->k, p->n));
    sy_array *c =
        sy_array_wrap(own, memcpy(result, p->c.buffer, p->c.bytes), p->type, SY_SHAPE(p->m, p->n));
    sy_matmul(own_queue, a, b, c, &(sy_matmul_options){sy_real(0.3), sy_real(1.7), NULL});
    OK(sy_queue_wait(own_queue));
    sy_runtime_destroy(own);
    sy_queue_destroy(own_queue);
    sy_array_destroy(a);
    sy_array_destroy(b);
    sy_array_destroy(c);
}

TEST(the_bits_do_not_depend_on_the_threads) {
    static const int64_t shapes[][3] = {{130, 150, 700}, {500, 3, 700}, {5, 600, 500},
                                        {30, 30, 20000}, {61, 47, 33},  {9, 1100, 1000}};
    for (size_t i = 0; i < LENGTH(shapes); i++) {
        product p = {i % 2 ? SY_F64 : SY_F32, shapes[i][0], shapes[i][1], shapes[i][2]};
        product_make(&p);
        void *first = memory(p.c.bytes), *other = memory(p.c.bytes);
        multiply_with(1, &p, first);
        for (int threads = 2; threads <= (is_slow() ? 2 : 14); threads += 3) {
            multiply_with(threads, &p, other);
            assert_memory_equal(first, other, p.c.bytes);
        }
    }
}

TEST(scratch_stays_within_the_operands) {
    static const int64_t shapes[][3] = {{100, 100, 100}, {260, 260, 260}, {33, 33, 3000},
                                        {33, 900, 129},  {400, 400, 400}, {40, 50, 9001}};
    for (size_t i = 0; i < LENGTH(types) * LENGTH(shapes); i++) {
        restart(&(sy_runtime_desc){.threads = 16});
        const int64_t *shape = shapes[i / LENGTH(types)];
        product p = {types[i % LENGTH(types)], shape[0], shape[1], shape[2]};
        p.layouts[2] = i / LENGTH(types) % 2 == 0 || on_gpu ? ROW_MAJOR : SPACED;
        product_make(&p);
        product_check(&p);
        /* A GPU holds the operands too. The pool rounds each block up by at most a sixteenth. */
        size_t operands = p.a.bytes + p.b.bytes + sy_type_size(p.type) * (size_t)(p.m * p.n),
               allowed = on_gpu ? 3 * operands : operands;
        assert_true(device_info().peak_bytes <= allowed + allowed / 16);
    }
}

static void refuses(const sy_array *a, const sy_array *b, sy_array *c, sy_matmul_options options,
                    const char *text) {
    FAILS(sy_matmul(queue, a, b, c, &options), SY_INVALID, text);
    FAILS(sy_queue_wait(queue), SY_INVALID, text);
}

TEST(bad_arguments_are_named) {
    int elements[16] = {1, 2, 3, 4};
    sy_matmul_options none = {0};
    sy_array *square = wrap_ints(elements, SY_SHAPE(4, 4)), *c = owned_ints("c", SY_SHAPE(4, 4));
    sy_array *wide = owned_ints("wide", SY_SHAPE(4, 5)),
             *batch = owned_ints("batch", SY_SHAPE(3, 4, 4));
    sy_array *reals = keep(sy_array_create(runtime, SY_F32, SY_SHAPE(4, 4)));
    sy_array *bytes = keep(sy_array_create(runtime, SY_U8, SY_SHAPE(4, 4)));

    refuses(wide, square, c, none, "matmul: a has 5 columns but b has 4 rows");
    refuses(square, wide, c, none, "c is 4 x 4 but the product is 4 x 5");
    refuses(square, reals, c, none, "a is i32, b is f32 and c is i32");
    refuses(bytes, bytes, bytes, none, "the arrays are u8");
    refuses(batch, square, c, none, "a is a batch of 3 but c is one matrix");
    refuses(square, batch, owned_ints("two", SY_SHAPE(2, 4, 4)), none,
            "b is a batch of 3 but c is one of 2");
    refuses(owned_ints("vector", SY_SHAPE(4)), square, c, none, "a has rank 1");
    refuses(c, square, keep(sy_array_transpose(square)), none, "c overlaps b");
    refuses(square, NULL, c, none, "b is NULL");
    refuses(square, square, c, (sy_matmul_options){.alpha = sy_real(0.5)},
            "alpha is 0.5, but the arrays are i32");
    refuses(square, square, c, (sy_matmul_options){.algorithm = "magic"}, "algorithm is \"magic\"");
    refuses(square, square, c, (sy_matmul_options){.algorithm = "cublas"},
            "cublas does not apply to i32");
    refuses(square, square,
            keep(sy_array_create_with(runtime,
                                      &(sy_array_desc){SY_I32, SY_SHAPE(4, 4), (int64_t[]){1, 1}})),
            none, "its strides make elements coincide");

    OK(sy_matmul(queue, square, square, c, NULL));
    OK(sy_queue_wait(queue));
    assert_int_equal(peek(c, 0, 3), 4);
}

TEST(interleaved_views_of_one_array_do_not_overlap) {
    int elements[2][4] = {{1, 0, 2, 0}, {3, 0, 4, 0}};
    sy_array *whole = wrap_ints(elements[0], SY_SHAPE(2, 4));
    sy_array *even = keep(sy_array_slice(whole, SY_SPANS(SY_ALL, {0, 4, 2})));
    sy_array *odd = keep(sy_array_slice(whole, SY_SPANS(SY_ALL, {1, 4, 2})));
    OK(sy_matmul(queue, even, even, odd, NULL));
    OK(sy_queue_wait(queue));
    assert_memory_equal(elements, ((int[]){1, 7, 2, 10, 3, 15, 4, 22}), sizeof elements);
}

RUN_CASES(CASE(every_small_shape), CASE(random_shapes_layouts_and_scalars),
          CASE(shapes_with_a_short_side_or_two), CASE(shapes_of_several_blocks),
          CASE(a_tall_transposed_a), CASE(a_long_sum_into_a_small_c), CASE(large_products),
          CASE(split_products_of_any_shape), CASE(each_number_of_limbs),
          CASE(one_wide_value_among_millions_keeps_its_limbs),
          CASE(extreme_integers_stay_exact_over_a_long_sum), CASE(what_is_not_read_may_hold_nan),
          CASE(nan_and_infinity_appear_only_where_the_loop_puts_them),
          CASE(the_bits_do_not_depend_on_the_threads), CASE(scratch_stays_within_the_operands),
          CASE(bad_arguments_are_named), CASE(interleaved_views_of_one_array_do_not_overlap))
