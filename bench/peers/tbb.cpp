/* oneTBB: its flow graph, task groups and pipeline. */
#include "tasks.h"

#include <deque>
#include <tbb/flow_graph.h>
#include <tbb/global_control.h>
#include <tbb/parallel_pipeline.h>
#include <tbb/task_group.h>

namespace {

using node = tbb::flow::continue_node<tbb::flow::continue_msg>;

struct flow {
    tbb::flow::graph graph;
    std::deque<node> nodes;
    std::vector<node *> roots;
};

std::unique_ptr<tbb::global_control> limit;

void *build(const task_shape *shape) {
    auto *made = new flow;
    for (int i = 0; i < shape->count; i++) {
        node &added = made->nodes.emplace_back(
            made->graph, [own = &shape->cells[i]](tbb::flow::continue_msg) { run_cell(own); });
        for (int k = 0; k < MOST_BEFORE && shape->before[i][k] >= 0; k++)
            tbb::flow::make_edge(made->nodes[shape->before[i][k]], added);
        if (shape->before[i][0] < 0)
            made->roots.push_back(&added);
    }
    return made;
}

void run(void *graph) {
    for (node *root : static_cast<flow *>(graph)->roots)
        root->try_put({});
    static_cast<flow *>(graph)->graph.wait_for_all();
}

int64_t fibonacci(int n) {
    if (n < 2)
        return n;
    int64_t last = 0;
    tbb::task_group children;
    children.run([n, &last] { last = fibonacci(n - 1); });
    int64_t before_last = fibonacci(n - 2);
    children.wait();
    return last + before_last;
}

int64_t pipeline(int64_t items, int slots) {
    using tbb::filter_mode;
    int64_t made = 0, result = 0;
    auto make = [&](tbb::flow_control &control) {
        if (made++ == items)
            control.stop();
        return int64_t(1);
    };
    auto add = [](int64_t value) { return value + 1; };
    tbb::parallel_pipeline(
        slots, tbb::make_filter<void, int64_t>(filter_mode::serial_in_order, make) &
                   tbb::make_filter<int64_t, int64_t>(filter_mode::parallel, add) &
                   tbb::make_filter<int64_t, int64_t>(filter_mode::serial_in_order, add) &
                   tbb::make_filter<int64_t, void>(filter_mode::serial_in_order,
                                                   [&](int64_t value) { result += value + 1; }));
    return result;
}

} // namespace

const task_library tbb_tasks = {"oneTBB",
                                [](int threads) {
                                    limit = std::make_unique<tbb::global_control>(
                                        tbb::global_control::max_allowed_parallelism, threads);
                                },
                                [] { limit.reset(); },
                                build,
                                run,
                                [](void *graph) { delete static_cast<flow *>(graph); },
                                fibonacci,
                                pipeline};
