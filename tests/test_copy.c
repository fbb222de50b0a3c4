/* sy_copy and sy_fill on random views, against plain loops. */
#include "views.h"

static const sy_type types[] = {SY_U8, SY_I32, SY_U32, SY_I64, SY_U64, SY_F32, SY_F64};

typedef struct buffer {
    twin whole;
    char *data;
    size_t bytes;
} buffer;

static buffer random_buffer(sy_type type, sy_shape shape) {
    buffer made = {.bytes = sy_type_size(type)};
    for (int axis = 0; axis < shape.rank; axis++)
        made.bytes *= (size_t)shape.extent[axis];
    made.data = memory(made.bytes);
    for (size_t i = 0; i < made.bytes; i++)
        made.data[i] = (char)random_bits();
    char *model = memcpy(memory(made.bytes), made.data, made.bytes);
    made.whole.array = keep(sy_array_wrap_with(
        runtime, &(sy_array_desc){type, shape, .data = made.data, .pinned = one_in(4)}));
    made.whole.model = sy_array_layout(made.whole.array);
    made.whole.model.data = model;
    return made;
}

static void copy_in_model(const sy_view *from, const sy_view *to) {
    int64_t size = (int64_t)sy_type_size(to->type);
    for (int64_t i = 0; i < count_elements(to); i++)
        memcpy((char *)to->data + offset_of(to, i) * size,
               (char *)from->data + offset_of(from, i) * size, (size_t)size);
}

static void try_copy(int rank, int64_t side, bool with_steps) {
    sy_type type = types[random_in(0, LENGTH(types) - 1)];
    sy_shape shape = {rank, {side, side, side, side, side, side}};
    buffer source = random_buffer(type, shape), target = random_buffer(type, shape);
    twin from = random_permutation(random_slice(source.whole, NULL, with_steps));
    twin to = random_slice(random_permutation(target.whole), from.model.shape, with_steps);
    sy_graph *graph = one_in(3) ? new_graph("copy") : NULL;
    OK(sy_copy(graph ? sy_graph_queue(graph, NULL) : queue, from.array, to.array));
    OK(graph ? sy_graph_run(graph) : sy_queue_wait(queue));
    copy_in_model(&from.model, &to.model);
    assert_memory_equal(target.data, target.whole.model.data, target.bytes);
    assert_memory_equal(source.data, source.whole.model.data, source.bytes);
    clean_up();
}

TEST(copies_between_random_views) {
    static const int64_t sides[] = {1, 300, 50, 18, 7, 4, 3};
    for (int trial = 0; trial < (is_slow() ? 300 : 1500); trial++)
        try_copy(trial % 7, sides[trial % 7], one_in(2));
}

TEST(copies_that_take_several_threads) {
    for (int trial = 0; trial < (is_slow() ? 4 : 24); trial++)
        try_copy(2 + trial % 2, trial % 2 ? 100 : 1000, trial % 4 == 3);
}

TEST(fills_every_type) {
    for (int trial = 0; trial < 140; trial++) {
        sy_type type = types[trial % 7];
        buffer target = random_buffer(type, SY_SHAPE(random_in(1, 40), trial < 7 ? 5000 : 64));
        twin to = random_slice(target.whole, NULL, one_in(2));
        OK(sy_fill(queue, to.array, one_in(2) ? sy_int(-3) : sy_real(-3)));
        OK(sy_queue_wait(queue));
        sy_view value = {type == SY_F32   ? (void *)&(float){-3}
                         : type == SY_F64 ? (void *)&(double){-3}
                                          : &(int64_t){-3}};
        copy_in_model(&value, &to.model);
        assert_memory_equal(target.data, target.whole.model.data, target.bytes);
        clean_up();
    }
}

TEST(a_scalar_that_varies_between_runs) {
    int value = 0;
    sy_array *grid = owned_ints("grid", SY_SHAPE(3, 5));
    sy_graph *graph = new_graph("spread");
    OK(sy_copy(sy_graph_queue(graph, NULL), wrap_ints(&value, SY_RANK_0), grid));
    for (value = 1; value < 4; value++) {
        OK(sy_graph_run(graph));
        assert_int_equal(peek(grid, 2, 4), value);
    }
    clean_up();
}

TEST(bad_arguments_are_named) {
    sy_array *grid = owned_ints("grid", SY_SHAPE(3, 3));
    FAILS(sy_copy(queue, grid, owned_ints("row", SY_SHAPE(3))), SY_INVALID,
          "copy: from is 3 x 3 but to is 3");
    FAILS(sy_copy(queue, grid, keep(sy_array_create(runtime, SY_F32, SY_SHAPE(3, 3)))), SY_INVALID,
          "from is i32 but to is f32");
    FAILS(sy_copy(queue, grid, keep(sy_array_transpose(grid))), SY_INVALID, "to overlaps from");
    FAILS(sy_fill(queue, grid, sy_real(1.5)), SY_INVALID,
          "fill: value is 1.5, but the arrays are i32");
    FAILS(sy_fill(queue, grid, (sy_scalar){0}), SY_INVALID,
          "value was not made by sy_int or sy_real");
    FAILS(sy_queue_wait(queue), SY_INVALID, "from is 3 x 3 but to is 3");
}

RUN_CASES(CASE(copies_between_random_views), CASE(copies_that_take_several_threads),
          CASE(fills_every_type), CASE(a_scalar_that_varies_between_runs),
          CASE(bad_arguments_are_named))
