/* Summing up a traced run: its critical path, and how long the threads were idle. */
#include "graph/graph.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The longest path from a node on. */
typedef struct path {
    double seconds;
    uint32_t next;
} path;

static uint32_t find_paths(const sy_run *run, path *paths) {
    const sy_dag *dag = run->dag;
    uint32_t first = SY_NONE;
    for (uint32_t position = dag->count; position-- > 0;) {
        uint32_t node = sy_dag_at(dag, position);
        path longest = {0, SY_NONE};
        SY_EACH_EDGE (edge, dag, node)
            if (paths[edge->to].seconds >= longest.seconds)
                longest = (path){paths[edge->to].seconds, edge->to};
        paths[node] = (path){longest.seconds + run->seconds[node], longest.next};
        if (first == SY_NONE || paths[node].seconds >= paths[first].seconds)
            first = node;
    }
    return first;
}

static void describe_path(const sy_run *run, const path *paths, uint32_t first,
                          sy_summary *summary) {
    static const char more[] = " -> ...";
    size_t used = 0;
    bool is_full = false;
    summary->critical_seconds = first == SY_NONE ? 0 : paths[first].seconds;
    for (uint32_t node = first; node != SY_NONE; node = paths[node].next) {
        if (run->dag->calls[node].run == sy_pass)
            continue;
        summary->critical_tasks++;
        if (is_full)
            continue;
        sy_node_text name = sy_dag_name(run->dag, node);
        is_full = used + strlen(name.text) + 2 * sizeof more > sizeof summary->critical_path;
        used +=
            (size_t)snprintf(summary->critical_path + used, sizeof summary->critical_path - used,
                             "%s%s", used ? " -> " : "", is_full ? "..." : name.text);
    }
}

void sy_graph_sum_up(sy_graph *graph) {
    const sy_runtime *runtime = graph->runtime;
    double now = sy_now(), busy = sy_trace_busy_seconds(runtime->trace) - graph->busy_at_start;
    path *paths = calloc((size_t)graph->run.dag->count + 1, sizeof *paths);
    free(graph->summary);
    sy_summary *summary = graph->summary =
        paths && graph->start_time > 0 ? calloc(1, sizeof *summary) : NULL;
    if (summary) {
        summary->seconds = now - graph->start_time;
        summary->idle_seconds = runtime->threads * summary->seconds > busy
                                    ? runtime->threads * summary->seconds - busy
                                    : 0;
        describe_path(&graph->run, paths, find_paths(&graph->run, paths), summary);

        char note[512], lane[64];
        snprintf(note, sizeof note, "threads idle %.0f%%; critical path %.3f ms, %zu tasks: %s",
                 100 * summary->idle_seconds / (runtime->threads * summary->seconds),
                 1e3 * summary->critical_seconds, summary->critical_tasks, summary->critical_path);
        snprintf(lane, sizeof lane, "runs of %s", graph->name);
        sy_trace_add(runtime->trace, lane, graph->name, note, graph->start_time, now);
    }
    free(paths);
}

sy_status sy_graph_summarise(const sy_graph *graph, sy_summary *summary) {
    SY_TRY(sy_in_call("graph_summarise", sy_graph_check(graph)));
    if (!summary)
        return sy_fail(SY_INVALID, "graph_summarise: summary is NULL");
    if (atomic_load(&graph->is_running) || !graph->summary)
        return sy_fail(SY_INVALID,
                       "graph_summarise: \"%s\" has no finished run in a runtime that traces",
                       graph->name);
    *summary = *graph->summary;
    return SY_OK;
}
