/* Inferred edges order exactly the accesses that conflict, and are few. */
#include "graph/graph.h"

#include "views.h"

enum {
    TASKS = 150
};

typedef struct reach {
    bool tasks[TASKS];
} reach;

/* Which tasks each node of a sorted dag follows. */
static reach *ancestors_in(const sy_dag *dag) {
    reach *found = memory(dag->count * sizeof *found);
    for (uint32_t position = 0; position < dag->count; position++) {
        uint32_t node = sy_dag_at(dag, position);
        SY_EACH_EDGE (edge, dag, node)
            for (uint32_t task = 0; task < TASKS; task++)
                found[edge->to].tasks[task] |= found[node].tasks[task] || task == node;
    }
    return found;
}

static bool share_an_element(const sy_view *a, const sy_view *b) {
    for (int64_t i = 0; i < count_elements(a); i++)
        for (int64_t j = 0; j < count_elements(b); j++)
            if ((int *)a->data + offset_of(a, i) == (int *)b->data + offset_of(b, j))
                return true;
    return false;
}

TEST(edges_order_conflicts_and_nothing_else) {
    static int cells[12][12];
    for (int trial = 0; trial < (is_slow() ? 6 : 40); trial++) {
        twin whole = {wrap_ints(cells[0], SY_SHAPE(12, 12)),
                      {cells, SY_I32, 2, {12, 12}, {12, 1}, {0}}},
             parts[TASKS];
        bool writes[TASKS];
        sy_dag plain = {0};
        sy_graph *graph = new_graph("boxes");
        for (uint32_t task = 0; task < TASKS; task++) {
            int64_t shapes[][2] = {{1, 12}, {12, 1}, {1, 1}, {2, 3}, {12, 12}};
            parts[task] = random_slice(
                whole, shapes[one_in(10) ? random_in(0, 4) : (task / 30 + (uint32_t)trial) % 4],
                false);
            writes[task] = one_in(1 + trial % 8);
            sy_arrays none = {0}, one = {1, &parts[task].array};
            sy_graph_add(graph, &(sy_task_desc){.reads = writes[task] ? none : one,
                                                .writes = writes[task] ? one : none});
            OK(sy_dag_add(&plain, (sy_call){0}, NULL));
            for (uint32_t other = 0; other < task; other++)
                if ((writes[task] || writes[other]) &&
                    share_an_element(&parts[task].model, &parts[other].model))
                    OK(sy_dag_link(&plain, other, task));
        }
        OK(sy_graph_analyse(graph));
        assert_memory_equal(ancestors_in(&graph->dag), ancestors_in(&plain), TASKS * sizeof(reach));
        sy_dag_free(&plain);
        clean_up();
    }
}

TEST(rows_and_columns_meet_at_joins) {
    enum {
        N = 2000,
        PHASES = 6
    };
    sy_array *grid = keep(sy_array_create(runtime, SY_U8, SY_SHAPE(N, N)));
    sy_graph *graph = new_graph("sweeps");
    for (int phase = 0; phase < PHASES; phase++)
        for (int64_t i = 0; i < N; i++) {
            sy_arrays none = {0},
                      line = SY_ARRAYS(keep(sy_array_select(grid, phase % 2, i * 7 % N)));
            sy_graph_add(graph, &(sy_task_desc){.reads = phase == 1 ? line : none,
                                                .writes = phase == 1 ? none : line});
        }
    OK(sy_graph_analyse(graph));
    assert_in_range(graph->dag.edges.count, N * PHASES, 4 * N * PHASES);
    OK(sy_graph_run(graph));
}

RUN_CASES(CASE(edges_order_conflicts_and_nothing_else), CASE(rows_and_columns_meet_at_joins))
