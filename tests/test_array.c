/* Arrays: their views, their mappings, and when their memory is whose. */
#include "support.h"

static int grid[4][5];

static sy_array *numbered_grid(void) {
    for (int i = 0; i < 20; i++)
        grid[i / 5][i % 5] = i;
    return wrap_ints(grid[0], SY_SHAPE(4, 5));
}

TEST(views_name_the_right_elements) {
    sy_array *whole = numbered_grid();
    assert_int_equal(
        peek(keep(sy_array_slice(whole, SY_SPANS(SY_SPAN(1, 3), SY_SPAN(2, SY_END)))), 1, 2), 14);
    assert_int_equal(peek(keep(sy_array_slice(whole, SY_SPANS(SY_ALL, {0, 5, -2}))), 1, 0), 9);
    assert_int_equal(peek(keep(sy_array_transpose(whole)), 4, 1), 9);
    assert_int_equal(peek(keep(sy_array_select(whole, 1, 3)), 2, 0), 13);
    assert_int_equal(sy_array_layout(keep(sy_array_slice(whole, SY_SPANS({2, 2})))).shape[0], 0);
}

TEST(a_halo_cell_is_index_minus_one) {
    sy_array *field = keep(
        sy_array_create_with(runtime, &(sy_array_desc){SY_I32, SY_SHAPE(6, 6), .start = {-1, -1}}));
    OK(sy_fill(queue, keep(sy_array_slice(field, SY_SPANS({0, 4}, {0, 4}))), sy_int(1)));
    OK(sy_fill(queue, keep(sy_array_select(field, 0, -1)), sy_int(2)));
    assert_int_equal(peek(field, -1, 4), 2);
    assert_int_equal(peek(field, 0, 0), 1);
    assert_int_equal(peek(field, 3, 3), 1);
    assert_int_equal(peek(field, 0, -1), 0);
    assert_int_equal(peek(field, 4, 3), 0);
}

TEST(constructors_say_what_is_wrong) {
    sy_array *whole = numbered_grid();
    REFUSED(sy_array_create(runtime, (sy_type)99, SY_SHAPE(1)), "array_create: type is 99");
    REFUSED(sy_array_create(runtime, SY_I32, SY_SHAPE(3, -2)), "axis 1 has the extent -2");
    REFUSED(sy_array_create(runtime, SY_I32, (sy_shape){7, {0}}), "the rank is 7");
    REFUSED(sy_array_create(runtime, SY_F64, SY_SHAPE(1LL << 40, 1LL << 40)),
            "more than 2^56 bytes");
    REFUSED(sy_array_wrap(runtime, NULL, SY_I32, SY_SHAPE(1)), "data is NULL");
    REFUSED(sy_array_wrap(runtime, (char *)grid + 1, SY_I32, SY_SHAPE(1)), "not aligned for i32");
    REFUSED(sy_array_slice(whole, SY_SPANS(SY_ALL, {3, 6})),
            "[3, 6) is not a span of axis 1, which is [0, 5)");
    REFUSED(sy_array_select(whole, 0, 4), "index is 4");
    REFUSED(sy_array_permute(whole, (int[]){1, 1}), "axes[1] is 1");
    FAILS(sy_fill(queue, sy_array_select(whole, 2, 0), sy_int(0)), SY_INVALID,
          "array is NULL, after array_select: axis is 2");
    FAILS(sy_queue_wait(queue), SY_INVALID, "axis is 2");
}

TEST(memory_inside_a_wrap_shares_its_storage) {
    static int pair[8];
    sy_array *whole = numbered_grid(), *row = wrap_ints(grid[2], SY_SHAPE(5)),
             *copy = owned_ints("copy", SY_SHAPE(5));
    OK(sy_fill(queue, whole, sy_int(7)));
    OK(sy_copy(queue, row, copy));
    assert_int_equal(peek(copy, 4, 0), 7);

    wrap_ints(pair, SY_SHAPE(5));
    REFUSED(sy_array_wrap(runtime, pair + 4, SY_I32, SY_SHAPE(4)), "are not inside it");
    REFUSED(sy_array_wrap_with(
                runtime, &(sy_array_desc){SY_I32, SY_SHAPE(2), .data = pair, .constant = true}),
            "another constant");
    wrap_ints(pair + 5, SY_SHAPE(3));
}

TEST(changes_between_waits_are_seen) {
    sy_array *whole = numbered_grid(), *copy = owned_ints("copy", SY_SHAPE(4, 5));
    for (int round = 0; round < 3; round++) {
        grid[1][1] = 100 + round;
        OK(sy_copy(queue, whole, copy));
        OK(sy_queue_wait(queue));
        assert_int_equal(peek(copy, 1, 1), 100 + round);
    }
}

TEST(elements_beside_a_lent_view_stay_the_callers) {
    sy_array *whole = numbered_grid(), *copy = owned_ints("copy", SY_SHAPE(4, 2));
    sy_array *even = keep(sy_array_slice(whole, SY_SPANS(SY_ALL, {0, 5, 2})));
    sy_array *odd = keep(sy_array_slice(whole, SY_SPANS(SY_ALL, {1, 5, 2})));
    OK(sy_fill(queue, even, sy_int(-1)));
    grid[2][1] = 99;
    OK(sy_copy(queue, odd, copy));
    OK(sy_queue_wait(queue));
    assert_memory_equal(grid[2], ((int[]){-1, 99, -1, 13, -1}), sizeof grid[2]);
    assert_int_equal(peek(copy, 2, 0), 99);
}

/* The packed forms and the device copies of an array must never outlive its contents. */
TEST(kept_forms_follow_their_source) {
    enum {
        N = 80
    };
    sy_matmul_options limbs = {.algorithm = limbs_if_there()};
    sy_array *a = owned_ints("a", SY_SHAPE(N, N)), *c = owned_ints("c", SY_SHAPE(N, N));
    int *weights = memory((size_t)N * N * sizeof *weights);
    for (int round = 1; round <= 6; round++) {
        for (int i = 0; i < N * N; i++)
            weights[i] = round;
        sy_array *b = sy_array_wrap_with(
            runtime, &(sy_array_desc){SY_I32, SY_SHAPE(N, N), .data = weights, .constant = true});
        sy_graph *graph = sy_graph_create(runtime, "layer");
        sy_matmul(sy_graph_queue(graph, NULL), a, b, c, &limbs);
        for (int value = 1; value <= 6; value++) {
            sy_view view;
            OK(sy_array_map(a, SY_WRITE, &view));
            SY_ELEMENT(int, view, N - 1, N - 1) = value;
            sy_array_unmap(a);
            for (int again = 0; again < 2; again++)
                OK(round % 2 ? sy_graph_run(graph) : sy_matmul(queue, a, b, c, &limbs));
            assert_int_equal(peek(c, N - 1, 3), value * round);
            if (value == 4)
                sy_runtime_trim(runtime);
        }
        FAILS(sy_fill(queue, b, sy_int(0)), SY_INVALID, "was wrapped as constant");
        sy_queue_wait(queue);
        sy_graph_destroy(graph);
        sy_array_destroy(b);
    }
}

TEST(a_mapping_refuses_work_that_conflicts) {
    sy_array *whole = owned_ints("field", SY_SHAPE(4, 4)),
             *other = owned_ints("other", SY_SHAPE(2, 4));
    sy_array *top = keep(sy_array_slice(whole, SY_SPANS({0, 2}))),
             *bottom = keep(sy_array_slice(whole, SY_SPANS({2, 4})));
    sy_view view;
    OK(sy_array_map(top, SY_READ, &view));
    OK(sy_fill(queue, bottom, sy_int(5)));
    OK(sy_copy(queue, top, other));
    FAILS(sy_fill(queue, whole, sy_int(6)), SY_INVALID, "field is mapped");
    FAILS(sy_queue_wait(queue), SY_INVALID, "field is mapped");
    sy_array_unmap(top);
    assert_int_equal(peek(whole, 3, 3), 5);
    assert_int_equal(peek(whole, 0, 0), 0);
}

TEST(destroying_what_queued_work_uses_is_safe) {
    int *results = calloc(6, sizeof *results);
    sy_array *source = sy_array_create(runtime, SY_I32, SY_SHAPE(6)),
             *target = sy_array_wrap(runtime, results, SY_I32, SY_SHAPE(6));
    OK(sy_fill(queue, source, sy_int(8)));
    OK(sy_copy(queue, source, target));
    sy_graph *graph = new_graph("late");
    sy_fill(sy_graph_queue(graph, NULL), target, sy_int(9));
    sy_array_destroy(source);
    OK(sy_fill(queue, owned_ints("reuser", SY_SHAPE(6)), sy_int(1)));
    sy_array_destroy(target);
    assert_int_equal(results[5], 8);
    free(results);
    OK(sy_queue_wait(queue));
    FAILS(sy_graph_run(graph), SY_INVALID, "wraps memory that was given back");
}

TEST(a_size_past_memory_is_refused_and_loses_nothing) {
    sy_array *vast = owned_ints("vast", SY_SHAPE(1 << 24, 1 << 24)),
             *small = owned_ints("small", SY_SHAPE(2));
    OK(sy_fill(queue, small, sy_int(4)));
    FAILS(sy_fill(queue, vast, sy_int(1)), SY_NO_MEMORY, "is out of memory");
    FAILS(sy_queue_wait(queue), SY_NO_MEMORY, "is out of memory");
    sy_view view;
    FAILS(sy_array_map(vast, SY_WRITE, &view), SY_NO_MEMORY, "cpu is out of memory");
    assert_int_equal(peek(small, 1, 0), 4);
}

TEST(pools_keep_to_their_cap_and_can_be_trimmed) {
    restart(&(sy_runtime_desc){.pool_bytes = 1 << 20});
    for (int kib = 100; kib < 900; kib += 100) {
        OK(sy_fill(queue, owned_ints("block", SY_SHAPE(kib, 256)), sy_int(1)));
        clean_up();
        assert_in_range(device_info().pool_bytes, 1, 1 << 20);
    }
    sy_runtime_trim(runtime);
    assert_int_equal(device_info().pool_bytes + device_info().used_bytes, 0);
}

RUN_CASES(CASE(views_name_the_right_elements), CASE(a_halo_cell_is_index_minus_one),
          CASE(constructors_say_what_is_wrong), CASE(memory_inside_a_wrap_shares_its_storage),
          CASE(changes_between_waits_are_seen), CASE(elements_beside_a_lent_view_stay_the_callers),
          CASE(kept_forms_follow_their_source), CASE(a_mapping_refuses_work_that_conflicts),
          CASE(destroying_what_queued_work_uses_is_safe),
          CASE(a_size_past_memory_is_refused_and_loses_nothing),
          CASE(pools_keep_to_their_cap_and_can_be_trimmed))
