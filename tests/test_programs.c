/* Random programs of views, copies, products, sorts, kernels and host tasks, over several queues,
 * graphs and devices, against a serial model. */
#include "views.h"

enum {
    ARRAYS = 5,
    SIDE = 12,
    MOST_STEPS = 24
};

typedef enum kind {
    FILL,
    COPY,
    MULTIPLY,
    SORT,
    BLEND,
    MIX,
    KINDS
} kind;

/* to is filled with value, copied from a, given a b plus value times itself, given a's rows in
 * order, or mixed with a by a kernel or a host task. */
typedef struct step {
    kind kind;
    int value;
    twin a, b, to;
} step;

/* clang-format off */
SY_KERNEL(blend, (SY_IN(int, 2, a), SY_INOUT(int, 2, to)), (i, j),
    if ((i + j) % 2)
        SY_AT(to, i, j) = (int)((uint32_t)SY_AT(to, i, j) * 31 + (uint32_t)SY_AT(a, i, j) + 1);
)
/* clang-format on */

static twin wholes[ARRAYS];
static uint32_t *wrapped[ARRAYS];
static const char *devices[3];

static uint32_t *at(const sy_view *view, int64_t i, int64_t j) {
    return (uint32_t *)view->data + i * view->strides[0] + j * view->strides[1];
}

static void insert(const sy_view *to, int64_t i, int64_t j, uint32_t key) {
    for (; j > 0 && (int32_t)*at(to, i, j - 1) > (int32_t)key; j--)
        *at(to, i, j) = *at(to, i, j - 1);
    *at(to, i, j) = key;
}

static void apply(const step *s, const sy_view *a, const sy_view *b, const sy_view *to) {
    for (int64_t i = 0; i < to->shape[0]; i++)
        for (int64_t j = 0; j < to->shape[1]; j++) {
            uint32_t *element = at(to, i, j);
            if (s->kind == SORT)
                insert(to, i, j, *at(a, i, j));
            else if (s->kind == FILL || s->kind == COPY)
                *element = s->kind == FILL ? (uint32_t)s->value : *at(a, i, j);
            else if (s->kind >= BLEND && (i + j) % 2)
                *element = *element * 31 + *at(a, i, j) + 1;
            else if (s->kind == MULTIPLY)
                *element *= (uint32_t)s->value;
            for (int64_t k = 0; s->kind == MULTIPLY && k < a->shape[1]; k++)
                *element += *at(a, i, k) * *at(b, k, j);
        }
}

static sy_status mix(sy_context *context, void *arg) {
    const step *s = arg;
    sy_view a = sy_task_view(context, s->a.array), to = sy_task_view(context, s->to.array);
    apply(s, &a, NULL, &to);
    return SY_OK;
}

static twin part_of(int64_t which, int64_t rows, int64_t columns) {
    twin whole = one_in(3) ? random_permutation(wholes[which]) : wholes[which];
    return random_slice(whole, (int64_t[]){rows, columns}, one_in(4));
}

static step random_step(bool may_mix) {
    int64_t m = one_in(3) ? SIDE : random_in(1, SIDE), n = one_in(3) ? SIDE : random_in(1, SIDE),
            k = random_in(1, SIDE);
    int64_t to = random_in(0, ARRAYS - 1);
    step s = {(kind)random_in(0, KINDS - 1 - !may_mix), .to = part_of(to, m, n)};
    /* The fake driver runs neither of these. */
    s.kind = on_fake_gpu && (s.kind == SORT || s.kind == BLEND) ? COPY : s.kind;
    s.a = part_of((to + random_in(1, ARRAYS - 1)) % ARRAYS, m, s.kind == MULTIPLY ? k : n);
    s.b = part_of((to + random_in(1, ARRAYS - 1)) % ARRAYS, k, n);
    s.value = s.kind == FILL ? (int)random_in(-1000, 1000) : (int)random_in(0, 2);
    return s;
}

static void submit(sy_queue *to, const step *s) {
    sy_matmul_options options = {.beta = sy_int(s->value),
                                 .algorithm = one_in(4) ? limbs_if_there() : NULL};
    if (s->kind == FILL)
        OK(sy_fill(to, s->to.array, sy_int(s->value)));
    else if (s->kind == COPY)
        OK(sy_copy(to, s->a.array, s->to.array));
    else if (s->kind == SORT)
        OK(sy_sort(to, s->a.array, s->to.array, 1, NULL));
    else if (s->kind == BLEND)
        OK(blend(to, sy_range_of(s->to.array), s->a.array, s->to.array));
    else
        OK(sy_matmul(to, s->a.array, s->b.array, s->to.array, &options));
}

static void apply_to_model(const step *s) {
    apply(s, &s->a.model, &s->b.model, &s->to.model);
}

static void check(twin part) {
    sy_view view;
    OK(sy_array_map(part.array, SY_READ, &view));
    for (int64_t i = 0; i < view.shape[0]; i++)
        for (int64_t j = 0; j < view.shape[1]; j++)
            assert_int_equal(*at(&view, i, j), *at(&part.model, i, j));
    sy_array_unmap(part.array);
}

static void make_arrays(void) {
    size_t bytes = sizeof(uint32_t) * SIDE * SIDE;
    for (int i = 0; i < ARRAYS; i++) {
        sy_array_desc desc = {SY_I32, SY_SHAPE(SIDE, SIDE), .pinned = one_in(3)};
        uint32_t *model = memory(bytes);
        desc.data = wrapped[i] = one_in(2) ? memory(bytes) : NULL;
        for (int j = 0; wrapped[i] && j < SIDE * SIDE; j++)
            model[j] = wrapped[i][j] = (uint32_t)random_bits();
        wholes[i].array =
            keep((wrapped[i] ? sy_array_wrap_with : sy_array_create_with)(runtime, &desc));
        wholes[i].model = (sy_view){model, SY_I32, 2, {SIDE, SIDE}, {SIDE, 1}, {0}};
    }
}

/* Once everything has been waited for, wrapped memory is the caller's to read and to change. */
static void take_back(sy_queue *const *queues) {
    for (size_t i = 0; i < LENGTH(devices); i++)
        OK(sy_queue_wait(queues[i]));
    for (int i = 0; i < ARRAYS; i++)
        if (wrapped[i]) {
            assert_memory_equal(wrapped[i], wholes[i].model.data, sizeof(uint32_t) * SIDE * SIDE);
            int64_t changed = random_in(0, SIDE * SIDE - 1);
            wrapped[i][changed] = ((uint32_t *)wholes[i].model.data)[changed] =
                (uint32_t)random_bits();
        }
}

static sy_graph *random_graph(step *steps, int count) {
    sy_graph *graph = new_graph("random");
    sy_queue *queues[LENGTH(devices)];
    for (size_t i = 0; i < LENGTH(devices); i++)
        queues[i] = sy_graph_queue(graph, devices[i]);
    bool one_device = one_in(3);
    for (step *s = steps; s < steps + count; s++) {
        *s = random_step(!one_device);
        if (s->kind == MIX)
            sy_graph_add(graph, &(sy_task_desc){"mix", mix, s, .reads = SY_ARRAYS(s->a.array),
                                                .writes = SY_ARRAYS(s->to.array)});
        else
            submit(queues[one_device ? 0 : random_in(0, LENGTH(devices) - 1)], s);
    }
    return graph;
}

static void try_program(void) {
    make_arrays();
    sy_queue *queues[LENGTH(devices)];
    for (size_t i = 0; i < LENGTH(devices); i++)
        queues[i] = new_queue(devices[i]);
    step steps[MOST_STEPS] = {0};
    int count = (int)random_in(1, MOST_STEPS);
    sy_graph *graph = random_graph(steps, count), *body = graph;
    int passes = one_in(2) ? 1 : (int)random_in(0, 4);
    if (passes != 1)
        sy_graph_add_repeat(graph = new_graph("loop"), passes, body);
    bool is_started = false;

    for (int turn = 0; turn < 40; turn++) {
        int64_t choice = random_in(0, 15);
        if (choice < 9) {
            step eager = random_step(false);
            submit(queues[random_in(0, LENGTH(devices) - 1)], &eager);
            apply_to_model(&eager);
        } else if (choice < 12) {
            if (is_started)
                OK(sy_graph_wait(graph, SY_FOREVER));
            is_started = choice == 11;
            OK(is_started ? sy_graph_start(graph) : sy_graph_run(graph));
            for (int i = 0; i < count * passes; i++)
                apply_to_model(&steps[i % count]);
        } else if (choice == 12) {
            check(part_of(random_in(0, ARRAYS - 1), random_in(1, SIDE), random_in(1, SIDE)));
        } else if (choice == 13 && !is_started) {
            take_back(queues);
        } else if (choice == 14) {
            OK(sy_queue_wait(queues[random_in(0, LENGTH(devices) - 1)]));
        } else {
            sy_runtime_trim(runtime);
        }
    }
    if (is_started)
        OK(sy_graph_wait(graph, SY_FOREVER));
    take_back(queues);
    for (int i = 0; i < ARRAYS; i++)
        check(wholes[i]);
    clean_up();
}

TEST(random_programs_match_the_model) {
    devices[1] = "cpu";
    sy_device_info second = {0};
    sy_device_describe(runtime, 1, &second);
    devices[2] = on_fake_gpu                                    ? "cuda:1"
                 : on_gpu && strcmp(second.name, "cuda:0") == 0 ? "cuda"
                                                                : NULL;
    for (int trial = 0; trial < (UNDER_SANITIZER ? 60 : 300); trial++)
        try_program();
}

RUN_CASES(CASE(random_programs_match_the_model))
