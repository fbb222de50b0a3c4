/* Pipelines, against the loop that they equal. */
#include "support.h"

#include <unistd.h>

enum {
    MOST_STAGES = 5,
    MOST_SLOTS = 7
};

/* Plain fields, so that ThreadSanitizer sees a stage or a slot that is used twice at once. */
typedef struct stream {
    int64_t length, napping, failing;
    int drop_every, failing_stage, stage_count;
    struct {
        int64_t number;
        int stages_passed;
    } slots[MOST_SLOTS];
    struct stage_state {
        struct stream *all;
        int index;
        bool parallel;
        int64_t last;
        atomic_int items;
    } stages[MOST_STAGES];
} stream;

static bool is_dropped(const stream *all, int64_t number, int stage) {
    return number % all->drop_every == 1 && stage > number % all->stage_count;
}

static sy_status pass(sy_item *item, void *arg) {
    struct stage_state *own = arg;
    stream *all = own->all;
    if (own->index == 0 && item->number == all->length)
        return sy_item_end(item);
    if (own->index == 0) {
        all->slots[item->slot].number = item->number;
        all->slots[item->slot].stages_passed = 0;
    }
    if (all->slots[item->slot].number != item->number ||
        all->slots[item->slot].stages_passed++ != own->index)
        return sy_item_fail(item, "its slot is mixed up");
    if (!own->parallel && item->number <= own->last)
        return sy_item_fail(item, "it is out of order");
    if (!own->parallel)
        own->last = item->number;
    if (item->number == all->napping)
        usleep(400);
    if (item->number == all->failing && own->index == all->failing_stage)
        return sy_item_fail(item, "it is rotten");
    own->items += item->number < all->failing;
    return is_dropped(all, item->number, own->index + 1) ? sy_item_drop(item) : SY_OK;
}

static void try_stream(void) {
    stream all = {random_in(0, one_in(2) ? 5 : 2000), .drop_every = (int)random_in(1, 9),
                  .stage_count = (int)random_in(1, MOST_STAGES)};
    all.napping = one_in(2) ? random_in(0, all.length) : -1;
    all.failing = one_in(3) ? random_in(0, all.length) : all.length;
    all.failing_stage = (int)random_in(0, all.stage_count - 1);
    if (is_dropped(&all, all.failing, all.failing_stage))
        all.failing = all.length;
    sy_stage stages[MOST_STAGES];
    for (int i = 0; i < all.stage_count; i++) {
        all.stages[i] = (struct stage_state){&all, i, i > 0 && one_in(2), -1, 0};
        stages[i] = (sy_stage){NULL, pass, &all.stages[i], all.stages[i].parallel};
    }

    sy_status status = sy_pipeline_run(runtime, (int)random_in(1, MOST_SLOTS),
                                       (sy_stages){all.stage_count, stages});
    char text[64];
    snprintf(text, sizeof text, "\"stage %d\" failed on item %d: it is rotten", all.failing_stage,
             (int)all.failing);
    if (all.failing < all.length)
        FAILS(status, SY_TASK_FAILED, text);
    else
        OK(status);
    for (int i = 0; i < all.stage_count; i++) {
        int expected = 0;
        for (int64_t number = 0; number < all.failing; number++)
            expected += !is_dropped(&all, number, i);
        assert_int_equal(all.stages[i].items, expected);
    }
}

TEST(random_streams_pass_as_in_the_loop) {
    static const int threads[] = {1, 2, 8};
    for (size_t t = 0; t < LENGTH(threads); t++) {
        restart(&(sy_runtime_desc){.threads = threads[t]});
        for (int trial = 0; trial < (UNDER_SANITIZER ? 80 : 400); trial++)
            try_stream();
    }
}

static sy_status make_some(sy_item *item, void *count) {
    return item->number < *(int *)count ? SY_OK : sy_item_end(item);
}

/* The last three items wait for each other. */
static sy_status meet(sy_item *item, void *arrived) {
    if (item->number < 5000)
        return SY_OK;
    atomic_fetch_add((atomic_int *)arrived, 1);
    return await_count(arrived, 3) ? SY_OK : sy_item_fail(item, "nobody came");
}

TEST(a_parallel_stage_overlaps_even_after_tiny_items) {
    atomic_int arrived = 0;
    OK(sy_pipeline_run(
        runtime, 3,
        SY_STAGES({"make", make_some, &(int){5003}}, {"meet", meet, &arrived, .parallel = true})));
}

typedef struct squares {
    int inputs[3], outputs[3], sum;
    sy_graph *graphs[3];
} squares;

static sy_status load(sy_item *item, void *arg) {
    ((squares *)arg)->inputs[item->slot] = (int)item->number;
    return make_some(item, &(int){30});
}

static sy_status square(sy_item *item, void *arg) {
    return sy_item_run(item, ((squares *)arg)->graphs[item->slot]);
}

static sy_status store(sy_item *item, void *arg) {
    ((squares *)arg)->sum += ((squares *)arg)->outputs[item->slot];
    return SY_OK;
}

static sy_status look_inside(sy_context *context, void *array) {
    (void)context;
    sy_view view;
    sy_status status = sy_array_map(array, SY_READ, &view);
    sy_array_unmap(array);
    return status;
}

TEST(a_stage_can_be_a_graph) {
    for (int threads = 1; threads <= 3; threads++) {
        restart(&(sy_runtime_desc){.threads = threads});
        squares all = {0};
        bool fails = false;
        sy_array *total = owned_ints("total", SY_SHAPE(1, 1));
        for (int slot = 0; slot < 3; slot++) {
            sy_array *x = wrap_ints(&all.inputs[slot], SY_SHAPE(1, 1)),
                     *y = wrap_ints(&all.outputs[slot], SY_SHAPE(1, 1));
            sy_graph *graph = all.graphs[slot] = new_graph("square");
            sy_queue *recorder = sy_graph_queue(graph, NULL);
            sy_matmul(recorder, x, x, y, NULL);
            sy_matmul(recorder, x, x, total, &(sy_matmul_options){.beta = sy_int(1)});
            sy_graph_add(graph, &(sy_task_desc){"look", look_inside, y, .reads = SY_ARRAYS(y)});
            sy_graph_add(graph, &(sy_task_desc){"check", fail_if, &fails, .on_waiter = true});
        }
        sy_stages stages =
            SY_STAGES({"load", load, &all}, {"square", square, &all, .parallel = true},
                      {"store", store, &all});
        OK(sy_pipeline_run(runtime, 3, stages));
        assert_int_equal(all.sum, 29 * 30 * 59 / 6);
        assert_int_equal(peek(total, 0, 0), all.sum);
        fails = true;
        FAILS(sy_pipeline_run(runtime, 3, stages), SY_TASK_FAILED,
              "\"square\" failed on item 0: \"check\" failed");
        clean_up();
    }
}

TEST(misuse_is_refused) {
    sy_stage make = {"make", make_some, &(int){3}}, ender = {"ender", make_some, &(int){1}};
    FAILS(sy_pipeline_run(runtime, 0, SY_STAGES(make)), SY_INVALID, "pipeline_run: slots is 0");
    FAILS(sy_pipeline_run(runtime, 1, SY_STAGES(make, {0})), SY_INVALID, "stage 1 has no function");
    FAILS(sy_pipeline_run(runtime, 2, SY_STAGES(make, ender)), SY_INVALID,
          "only the first stage can end");
    make.parallel = true;
    FAILS(sy_pipeline_run(runtime, 1, SY_STAGES(make)), SY_INVALID, "must be serial");
}

RUN_CASES(CASE(random_streams_pass_as_in_the_loop),
          CASE(a_parallel_stage_overlaps_even_after_tiny_items), CASE(a_stage_can_be_a_graph),
          CASE(misuse_is_refused))
