/* Taskflow, used as its handbook shows. */
#include "tasks.h"

#include <taskflow/algorithm/pipeline.hpp>
#include <taskflow/taskflow.hpp>

namespace {

std::unique_ptr<tf::Executor> executor;

void *build(const task_shape *shape) {
    auto *graph = new tf::Taskflow;
    std::vector<tf::Task> tasks(shape->count);
    for (int i = 0; i < shape->count; i++) {
        tasks[i] = graph->emplace([own = &shape->cells[i]] { run_cell(own); });
        for (int k = 0; k < MOST_BEFORE && shape->before[i][k] >= 0; k++)
            tasks[shape->before[i][k]].precede(tasks[i]);
    }
    return graph;
}

int64_t fibonacci(int n) {
    if (n < 2)
        return n;
    int64_t last = 0;
    tf::TaskGroup children = executor->task_group();
    children.silent_async([n, &last] { last = fibonacci(n - 1); });
    int64_t before_last = fibonacci(n - 2);
    children.corun();
    return last + before_last;
}

int64_t pipeline(int64_t items, int slots) {
    std::vector<cell> values(slots);
    int64_t result = 0;
    auto make = [&](tf::Pipeflow &item) {
        if (int64_t(item.token()) == items)
            item.stop();
        else
            values[item.line()].runs = 1;
    };
    auto add = [&](tf::Pipeflow &item) { values[item.line()].runs++; };
    auto collect = [&](tf::Pipeflow &item) { result += values[item.line()].runs + 1; };
    auto copy = [](auto stage) { return stage; }; /* a pipe takes only a temporary */
    tf::Pipeline line(slots, tf::Pipe{tf::PipeType::SERIAL, copy(make)},
                      tf::Pipe{tf::PipeType::PARALLEL, copy(add)},
                      tf::Pipe{tf::PipeType::SERIAL, copy(add)},
                      tf::Pipe{tf::PipeType::SERIAL, copy(collect)});
    tf::Taskflow graph;
    graph.composed_of(line);
    executor->run(graph).wait();
    return result;
}

} // namespace

const task_library taskflow_tasks = {
    "Taskflow",
    [](int threads) { executor = std::make_unique<tf::Executor>(threads); },
    [] { executor.reset(); },
    build,
    [](void *graph) { executor->run(*static_cast<tf::Taskflow *>(graph)).wait(); },
    [](void *graph) { delete static_cast<tf::Taskflow *>(graph); },
    [](int n) { return executor->async([n] { return fibonacci(n); }).get(); },
    pipeline};
