/* Graphs of plain host tasks: random ones against their serial order, and very large ones. */
#include "support.h"

#include <malloc.h>
#include <unistd.h>

enum {
    MOST_TASKS = 600,
    MOST_BEFORE = 4
};

/* Plain fields, so that ThreadSanitizer sees any edge that is not kept. */
typedef struct cell {
    const struct cell *before[MOST_BEFORE];
    uint64_t value;
    int runs, nap;
    bool fails;
} cell;

static uint64_t value_from(const cell *own) {
    uint64_t value = 1;
    for (int i = 0; i < MOST_BEFORE && own->before[i]; i++)
        value = value * 31 + own->before[i]->value;
    return value + (uint64_t)own->runs;
}

static sy_status update(sy_context *context, void *arg) {
    cell *own = arg;
    if (own->nap)
        usleep((useconds_t)own->nap);
    own->value = value_from(own);
    own->runs++;
    return fail_if(context, &own->fails);
}

/* The tasks are added in a shuffled order, or not, so that edges point both ways. */
static sy_graph *random_graph(cell *cells, int count) {
    sy_graph *graph = new_graph("random");
    int order[MOST_TASKS] = {0};
    sy_task tasks[MOST_TASKS] = {0};
    bool shuffles = one_in(2);
    for (int i = 0; i < count; i++) {
        int other = shuffles ? (int)random_in(0, i) : i;
        order[i] = order[other];
        order[other] = i;
    }
    for (int i = 0; i < count; i++)
        tasks[order[i]] =
            sy_graph_add(graph, &(sy_task_desc){.run = update, .arg = &cells[order[i]]});
    for (int i = 1, reach = (int)random_in(1, count); i < count; i++)
        for (int64_t j = random_in(0, MOST_BEFORE), edge = 0; edge < j; edge++) {
            int64_t from = random_in(i > reach ? i - reach : 0, i - 1);
            cells[i].before[edge] = &cells[from];
            OK(sy_task_precede(tasks[from], tasks[i]));
        }
    return graph;
}

static void run_and_compare(sy_graph *graph, cell *cells, int count) {
    int runs_before[MOST_TASKS];
    bool is_skipped[MOST_TASKS] = {false}, any_fails = false, has_naps = one_in(4),
         has_failures = one_in(4);
    for (int i = 0; i < count; i++) {
        cells[i].nap = has_naps && one_in(count / 2 + 1) ? 400 : 0;
        any_fails |= cells[i].fails = has_failures && one_in(count);
        runs_before[i] = cells[i].runs;
    }
    bool is_started = one_in(4);
    if (is_started)
        OK(sy_graph_start(graph));
    assert_int_equal(is_started ? sy_graph_wait(graph, SY_FOREVER) : sy_graph_run(graph),
                     any_fails ? SY_TASK_FAILED : SY_OK);
    for (int i = 0; i < count; i++) {
        for (int j = 0; j < MOST_BEFORE && cells[i].before[j]; j++)
            is_skipped[i] |= cells[i].before[j]->fails || is_skipped[cells[i].before[j] - cells];
        assert_int_equal(cells[i].runs, runs_before[i] + !is_skipped[i]);
        if (!is_skipped[i])
            assert_int_equal(cells[i].value + 1, value_from(&cells[i]));
    }
}

TEST(random_graphs_run_as_they_would_one_task_after_another) {
    static const int threads[] = {1, 2, 3, 16};
    for (size_t t = 0; t < LENGTH(threads); t++) {
        restart(&(sy_runtime_desc){.threads = threads[t]});
        for (int trial = 0; trial < (UNDER_SANITIZER ? 25 : 80); trial++) {
            int count = (int)random_in(1, one_in(2) ? 8 : MOST_TASKS);
            cell *cells = memory((size_t)count * sizeof *cells);
            sy_graph *graph = random_graph(cells, count);
            for (int run = 0; run < 12; run++)
                run_and_compare(graph, cells, count);
            clean_up();
        }
    }
}

static sy_status next_in_line(sy_context *context, void *count) {
    (void)context;
    ++*(int64_t *)count;
    return SY_OK;
}

static size_t heap_bytes(void) {
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

/* At a power of two, none of the arrays has room to spare. */
TEST(a_chain_of_millions_is_small_and_needs_no_stack) {
    int64_t length = UNDER_SANITIZER ? 1 << 18 : 10000000, count = 0;
    size_t before = heap_bytes();
    sy_graph *graph = new_graph("chain");
    sy_task last = {0};
    for (int64_t i = 0; i < length; i++) {
        sy_task task = sy_graph_add(graph, &(sy_task_desc){.run = next_in_line, .arg = &count});
        if (i > 0)
            sy_task_precede(task, last);
        last = task;
        if (i + 1 == 1 << 17) {
            OK(sy_graph_run(graph));
            assert_in_range(heap_bytes() - before, 0, (64 + 8) << 17);
            count = 0;
        }
    }
    OK(sy_graph_run(graph));
    OK(sy_graph_run(graph));
    assert_int_equal(count, 2 * length);
    OK(sy_graph_write_dot(graph, "/dev/null"));
}

typedef struct section {
    atomic_int inside, most;
    bool fails;
} section;

static sy_status enter_section(sy_context *context, void *arg) {
    section *shared = arg;
    int inside = atomic_fetch_add(&shared->inside, 1) + 1;
    for (int most = atomic_load(&shared->most);
         most < inside && !atomic_compare_exchange_weak(&shared->most, &most, inside);) {
    }
    usleep(200);
    atomic_fetch_sub(&shared->inside, 1);
    return fail_if(context, &shared->fails);
}

TEST(a_semaphore_limits_tasks_across_graphs_however_they_end) {
    restart(&(sy_runtime_desc){.threads = 8});
    section shared = {0};
    sy_semaphore *two = sy_semaphore_create(runtime, 2);
    sy_graph *graphs[] = {new_graph("first"), new_graph("second")};
    for (int i = 0; i < 40; i++)
        sy_graph_add(graphs[i % 2],
                     &(sy_task_desc){"section", enter_section, &shared, .semaphore = two});
    sy_semaphore_destroy(two);
    for (int round = 0; round < 9; round++) {
        shared.fails = round % 3 == 0;
        OK(sy_graph_start(graphs[0]));
        if (round % 3 == 1)
            sy_graph_cancel(graphs[0]);
        assert_int_equal(sy_graph_run(graphs[1]), shared.fails ? SY_TASK_FAILED : SY_OK);
        sy_status status = sy_graph_wait(graphs[0], SY_FOREVER);
        assert_true(status == (shared.fails ? SY_TASK_FAILED : SY_OK) ||
                    (round % 3 == 1 && status == SY_CANCELLED));
    }
    assert_int_equal(shared.most, 2);
    REFUSED(sy_semaphore_create(runtime, 0), "count is 0");
}

RUN_CASES(CASE(random_graphs_run_as_they_would_one_task_after_another),
          CASE(a_chain_of_millions_is_small_and_needs_no_stack),
          CASE(a_semaphore_limits_tasks_across_graphs_however_they_end))
