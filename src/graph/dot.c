/* Drawing a graph for Graphviz. Host tasks are ovals, steps boxes and transfers arrows; a device
 * graph is a cluster, and an inferred edge has the name of the array behind it. */
#include "base/file.h"
#include "graph/program.h"

#include <stdlib.h>

/* Within quotes, Graphviz reads backslash escapes and HTML entities. */
static void write_text(FILE *file, const char *text) {
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if (*at == '"' || *at == '\\')
            fprintf(file, "\\%c", *at);
        else if (*at == '&')
            fputs("&amp;", file);
        else if (*at == '\n')
            fputs("\\n", file);
        else
            fputc(*at < ' ' ? ' ' : *at, file);
    }
}

static void write_node(FILE *file, const sy_dag *dag, uint32_t index) {
    const char *name = dag->names ? dag->names[index] : NULL;
    const sy_node *node = sy_node_of(dag->calls[index]);
    const sy_step_node *step = (const sy_step_node *)node;
    fprintf(file, "  n%" PRIu32 " [", index);
    if (dag->calls[index].run == sy_join && !name) {
        fputs("shape=point];\n", file);
        return;
    }
    fputs("label=\"", file);
    write_text(file, name ? name : sy_dag_name(dag, index).text);
    if (!node || node->kind == SY_NODE_TASK)
        fputs("\"];\n", file);
    else if (node->kind == SY_NODE_MOVE ||
             (node->count && node->accesses[node->count - 1].mode == SY_MIRRORS))
        fputs("\", shape=cds, margin=0.15, fillcolor=\"#fff3c4\"];\n", file);
    else
        fprintf(file, "\\n%s\", shape=box, fillcolor=\"%s\"];\n", step->device->name,
                step->device->index == SY_HOST ? "#dbe9f9" : "#d5efd0");
}

/* The name of an array that two nodes both touch, or NULL. */
static const char *shared_name(const sy_node *from, const sy_node *to) {
    for (size_t i = 0; from && i < from->count; i++)
        for (size_t j = 0; to && j < to->count; j++) {
            const sy_access *a = &from->accesses[i], *b = &to->accesses[j];
            bool conflict =
                from->kind == SY_NODE_MOVE || a->mode != SY_READS || sy_access_writes(b);
            if (conflict && a->array->storage == b->array->storage &&
                sy_box_overlaps(&a->array->box, &b->array->box))
                return a->array->storage->name;
        }
    return NULL;
}

static void write_edges(FILE *file, const sy_dag *dag) {
    for (uint32_t index = 0; index < dag->count; index++)
        SY_EACH_EDGE (edge, dag, index) {
            const char *name =
                shared_name(sy_node_of(dag->calls[index]), sy_node_of(dag->calls[edge->to]));
            fprintf(file, "  n%" PRIu32 " -> n%" PRIu32, index, edge->to);
            if (name) {
                fputs(" [label=\" ", file);
                write_text(file, name);
                fputs("\"]", file);
            }
            fputs(";\n", file);
        }
}

/* Graphviz joins subgraphs of the same name, so each step can open its own. */
static void write_clusters(FILE *file, const sy_program *program) {
    for (uint32_t item = 0; item < program->items.count; item++) {
        uint32_t index = program->node_of[item];
        const sy_node *node = sy_node_of(program->dag.calls[index]);
        if (node && node->kind == SY_NODE_SEGMENT)
            fprintf(file,
                    "  subgraph cluster_%" PRIu32 " { label=\"%s graph\"; style=rounded; n%" PRIu32
                    "; }\n",
                    index, ((const sy_segment_node *)node)->stream->device->name, item);
    }
}

static sy_status write_graph(FILE *file, void *arg) {
    const sy_graph *graph = arg;
    const sy_dag *dag = graph->program ? &graph->program->items : graph->analysis.dag;
    fputs("digraph {\n  label=\"", file);
    write_text(file, graph->name);
    fputs("\"; labelloc=t; fontname=Helvetica;\n"
          "  node [fontname=Helvetica, style=filled, fillcolor=white];\n"
          "  edge [fontname=Helvetica, fontsize=10];\n",
          file);
    for (uint32_t index = 0; index < dag->count; index++)
        write_node(file, dag, index);
    if (graph->program)
        write_clusters(file, graph->program);
    write_edges(file, dag);
    fputs("}\n", file);
    return SY_OK;
}

static sy_status write_dot(sy_graph *graph, const char *path) {
    SY_TRY(sy_graph_check(graph));
    if (!path)
        return sy_fail(SY_INVALID, "path is NULL");
    if (!graph->is_prepared)
        SY_TRY(sy_graph_compile(graph));
    return sy_file_replace(path, write_graph, graph);
}

sy_status sy_graph_write_dot(sy_graph *graph, const char *path) {
    return sy_in_call("graph_write_dot", write_dot(graph, path));
}
