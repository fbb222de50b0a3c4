/* sy_stencil against the plain loop, and its blocked sweeps against single steps. */
#include "reference_stencil.h"
#include "views.h"

#include <float.h>
#include <math.h>

typedef enum layout {
    ROWS,
    PADDED,
    COLUMNS,
    SCATTERED,
    LAYOUTS
} layout;

static double random_real(void) {
    return (double)random_in(-1000000, 1000000) / 999983;
}

static sy_array *new_field(sy_type type, const int64_t shape[3], layout kind) {
    int64_t pad = kind == PADDED ? random_in(1, 4) : 0, step = kind == SCATTERED ? 2 : 1;
    if (kind == COLUMNS)
        return keep(sy_array_permute(
            keep(sy_array_create(runtime, type, SY_SHAPE(shape[2], shape[1], shape[0]))),
            (int[]){2, 1, 0}));
    sy_array *whole = keep(sy_array_create(
        runtime, type, SY_SHAPE(shape[0], shape[1] + pad, step * shape[2] + 2 * pad)));
    return keep(sy_array_slice(whole, SY_SPANS({0, shape[0], kind == SCATTERED ? -1 : 1},
                                               SY_SPAN(pad, pad + shape[1]),
                                               {pad, pad + step * shape[2], step})));
}

static void put(sy_array *array, const double *values) {
    sy_view view;
    OK(sy_array_map(array, SY_WRITE, &view));
    for (int64_t i = 0, count = count_elements(&view); i < count; i++)
        if (view.type == SY_F32)
            ((float *)view.data)[offset_of(&view, i)] = (float)values[i];
        else
            ((double *)view.data)[offset_of(&view, i)] = values[i];
    sy_array_unmap(array);
}

static double *values_of(sy_array *array) {
    sy_view view;
    OK(sy_array_map(array, SY_READ, &view));
    int64_t count = count_elements(&view);
    double *values = memory((size_t)count * sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = view.type == SY_F32 ? ((float *)view.data)[offset_of(&view, i)]
                                        : ((double *)view.data)[offset_of(&view, i)];
    sy_array_unmap(array);
    return values;
}

static double *random_values(int64_t count, double scale) {
    double *values = memory((size_t)count * sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = (float)(scale * random_real());
    return values;
}

static sy_face random_face(bool may_be_open) {
    switch (random_in(0, 3 + 2 * may_be_open)) {
    case 0:
        return sy_wall_fixed(random_real());
    case 1:
        return sy_wall_insulated();
    case 2:
        return sy_wall_flux(random_real(), 2, 0.1);
    case 3:
        return sy_wall_convective(5, random_real(), 2, 0.1);
    default:
        return (sy_face){SY_OPEN};
    }
}

typedef struct trial {
    sy_type type;
    layout kind;
    int64_t shape[3], input[3], before[3];
    sy_stencil_desc desc;
    bool is_open;
    double *start, *source;
} trial;

static trial random_trial(sy_shape shape, int64_t steps) {
    trial made = {one_in(3) ? SY_F32 : SY_F64,
                  one_in(2) ? ROWS : (layout)random_in(0, LAYOUTS - 1)};
    made.desc.steps = steps;
    bool may_be_open = one_in(3);
    for (int axis = 0; axis < 3; axis++) {
        made.input[axis] = made.shape[axis] = shape.extent[axis];
        made.desc.weights[axis] = 0.1 + 0.06 * random_real();
        for (int side = one_in(3) ? 2 : 0; side < 2; side++) {
            made.desc.faces[axis][side] = random_face(may_be_open);
            bool is_open = made.desc.faces[axis][side].kind == SY_OPEN;
            made.is_open |= is_open;
            made.input[axis] += is_open * steps;
            made.before[axis] += is_open * steps * !side;
        }
    }
    int64_t count = made.input[0] * made.input[1] * made.input[2];
    made.start = random_values(count, 1);
    made.source = one_in(3) ? random_values(count, 0.1) : NULL;
    return made;
}

/* With to or the spare as from, or neither, through a queue or a graph. */
static double *solve(const trial *given, const char *algorithm) {
    sy_stencil_desc desc = given->desc;
    desc.algorithm = algorithm;
    sy_array *from = new_field(given->type, given->input, given->kind), *source = NULL;
    sy_array *to =
        !given->is_open && one_in(3) ? from : new_field(given->type, given->shape, given->kind);
    put(from, given->start);
    if (given->source)
        put(source = new_field(given->type, given->input, given->kind), given->source);
    desc.source = source;
    if (one_in(2))
        desc.spare =
            to != from && one_in(2) ? from : new_field(given->type, given->shape, given->kind);
    sy_graph *graph = one_in(3) ? new_graph("steps") : NULL;
    OK(sy_stencil(graph ? sy_graph_queue(graph, NULL) : queue, from, to, &desc));
    OK(graph ? sy_graph_run(graph) : sy_queue_wait(queue));
    if (to != from && desc.spare != from)
        assert_memory_equal(values_of(from), given->start,
                            (size_t)(given->input[0] * given->input[1] * given->input[2]) * 8);
    return values_of(to);
}

static void check(const trial *given) {
    const int64_t *shape = given->shape, *input = given->input, *before = given->before;
    double *found = solve(given, NULL), *single = solve(given, "single");
    reference_stencil(given->start, given->source, input, &given->desc);
    double bound =
        8 * (double)given->desc.steps * (given->type == SY_F32 ? FLT_EPSILON : DBL_EPSILON);
    for (int64_t i = 0; i < shape[0] * shape[1] * shape[2]; i++) {
        int64_t z = i / shape[2] / shape[1], y = i / shape[2] % shape[1], x = i % shape[2];
        double expected =
            given->start[((z + before[0]) * input[1] + y + before[1]) * input[2] + x + before[2]];
        bool is_right = isnan(expected)
                            ? isnan(found[i]) && isnan(single[i])
                            : fabs(found[i] - expected) <= bound && found[i] == single[i];
        REQUIRE(is_right,
                "%ld steps on %ld x %ld x %ld: [%ld, %ld, %ld] is %.17g; single steps give %.17g, "
                "and the loop %.17g",
                given->desc.steps, shape[0], shape[1], shape[2], z, y, x, found[i], single[i],
                expected);
    }
    clean_up();
}

static void try_shape(sy_shape shape, int64_t steps) {
    trial made = random_trial(shape, steps);
    check(&made);
}

TEST(small_grids_with_any_faces_and_layout) {
    for (int i = 0; i < (is_slow() ? 60 : 400); i++)
        try_shape(SY_SHAPE(random_in(1, 9), random_in(1, 12), random_in(1, one_in(2) ? 5 : 70)),
                  random_in(0, 11));
}

TEST(grids_of_many_tiles) {
    int trials = is_slow() ? 1 : on_gpu ? 12 : 2;
    for (int i = 0; i < trials; i++) {
        try_shape(SY_SHAPE(random_in(20, 50), random_in(30, 70), random_in(57, 130)),
                  random_in(2, 12));
        try_shape(SY_SHAPE(random_in(1, 6), random_in(100, 150), random_in(300, 600)),
                  random_in(2, 12));
        try_shape(SY_SHAPE(random_in(100, 300), random_in(1, 40), 2 * random_in(28, 33)),
                  random_in(2, 12));
        try_shape(SY_SHAPE(2, 3, random_in(4000, 9000)), random_in(2, 5));
    }
}

/* The CPU streams its output past the caches here, and takes its most levels. */
TEST(a_large_grid) {
    if (is_slow())
        skip();
    try_shape(SY_SHAPE(130, 201, 251), on_gpu ? 7 : 3);
    try_shape(SY_SHAPE(70, 75, 100), 20);
}

/* The CPU streams these straight from its last level to the output. */
TEST(large_rows_of_whole_cache_lines) {
    if (is_slow())
        skip();
    trial made = random_trial(SY_SHAPE(130, 201, 256), 3);
    made.type = SY_F64;
    made.kind = ROWS;
    check(&made);
}

TEST(a_nan_spreads_by_one_cell_a_step) {
    for (int i = 0; i < 10; i++) {
        trial made = random_trial(SY_SHAPE(14, 40, 66), random_in(1, 6));
        made.start[random_in(0, 14 * 40 * 66 - 1)] = NAN;
        check(&made);
    }
}

TEST(a_uniform_f32_field_stays_as_it_is) {
    sy_array *u = new_field(SY_F32, (int64_t[]){4, 4, 4}, ROWS);
    OK(sy_fill(queue, u, sy_real(293.15F)));
    OK(sy_stencil(queue, u, u, &(sy_stencil_desc){2000, {0.1, 0.07, 0.013}}));
    assert_true(values_of(u)[21] == 293.15F);
}

/* In the steady state of a rod, the temperature falls in a line through the walls' values. */
TEST(walls_give_the_steady_state_of_their_physics) {
    double h = 0.25, k = 3, flux = 6, transfer = 4, ambient = 20;
    sy_face ends[][2] = {{sy_wall_fixed(23.5), sy_wall_fixed(21.5)},
                         {sy_wall_flux(flux, k, h), sy_wall_convective(transfer, ambient, k, h)}};
    for (int i = 0; i < 2; i++) {
        sy_array *u = new_field(SY_F64, (int64_t[]){1, 1, 4}, ROWS);
        OK(sy_stencil(queue, u, u,
                      &(sy_stencil_desc){1500, {0, 0, 0.3}, {[2] = {ends[i][0], ends[i][1]}}}));
        for (int x = 0; x < 4; x++)
            assert_true(fabs(values_of(u)[x] - (23.5 - flux / k * h * (x + 0.5))) < 1e-9);
    }
}

static void refuses(const sy_array *from, sy_array *to, sy_stencil_desc desc, const char *text) {
    FAILS(sy_stencil(queue, from, to, &desc), SY_INVALID, text);
    FAILS(sy_queue_wait(queue), SY_INVALID, "stencil: ");
}

TEST(bad_arguments_are_named) {
    int64_t shape[] = {4, 5, 6};
    sy_array *u = new_field(SY_F64, shape, ROWS), *v = new_field(SY_F64, shape, ROWS);
    sy_array *low = keep(sy_array_slice(u, SY_SPANS(SY_SPAN(0, 3))));
    sy_array *high = keep(sy_array_slice(u, SY_SPANS(SY_SPAN(1, 4))));
    sy_stencil_desc one = {1};
    refuses(u, low, one, "from is 4 x 5 x 6, but must be 3 x 5 x 6");
    refuses(low, high, one, "to overlaps from");
    refuses(new_field(SY_F32, shape, ROWS), v, one, "from is f32 but to is f64");
    refuses(u, owned_ints("i", SY_SHAPE(4, 5, 6)), one, "to is i32");
    refuses(u, keep(sy_array_select(v, 0, 0)), one, "to has rank 2");
    refuses(u, v, (sy_stencil_desc){-1}, "steps is -1");
    refuses(u, v, (sy_stencil_desc){1, {0, NAN}}, "weights[1] is nan");
    refuses(u, v, (sy_stencil_desc){1, .faces[2][0] = {SY_WALL}}, "faces[2][1] is periodic");
    refuses(u, v, (sy_stencil_desc){2, .faces[0] = {{SY_OPEN}, {SY_WALL}}}, "must be 6 x 5 x 6");
    refuses(u, v, (sy_stencil_desc){1, .source = v}, "to overlaps source");
    refuses(u, v, (sy_stencil_desc){1, .spare = v}, "spare overlaps to");
    refuses(u, v, (sy_stencil_desc){1, .algorithm = "fast"}, "algorithm is \"fast\"");

    sy_array *empty = new_field(SY_F64, (int64_t[]){3, 0, 2}, ROWS);
    OK(sy_stencil(queue, empty, empty, &one));
    OK(sy_queue_wait(queue));
}

RUN_CASES(CASE(small_grids_with_any_faces_and_layout), CASE(grids_of_many_tiles),
          CASE(a_large_grid), CASE(large_rows_of_whole_cache_lines),
          CASE(a_nan_spreads_by_one_cell_a_step), CASE(a_uniform_f32_field_stays_as_it_is),
          CASE(walls_give_the_steady_state_of_their_physics), CASE(bad_arguments_are_named))
