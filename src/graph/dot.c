/* Drawing a graph for Graphviz. Host tasks are ovals, steps boxes and transfers arrows. A device
 * graph is a cluster, and so is a body, to which its task points. An inferred edge has its array's
 * name. */
#include "base/file.h"
#include "graph/program.h"

#include <stdlib.h>

typedef struct drawing {
    FILE *file;
    sy_map bodies;  /* from a body that has been drawn to its first node's number */
    size_t numbers; /* given out so far */
} drawing;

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

static const sy_dag *drawn_dag(const sy_graph *graph) {
    return graph->program ? &graph->program->items : &graph->dag;
}

static void write_node(FILE *file, const sy_dag *dag, uint32_t index, size_t number) {
    const char *name = dag->names ? dag->names[index] : NULL;
    const sy_node *node = sy_node_of(dag->calls[index]);
    const sy_step_node *step = (const sy_step_node *)node;
    fprintf(file, "  n%zu [", number);
    if (dag->calls[index].run == sy_pass && !name) {
        fputs("shape=point];\n", file);
        return;
    }
    fputs("label=\"", file);
    write_text(file, name ? name : sy_dag_name(dag, index).text);
    if (!node || node->kind == SY_NODE_TASK)
        fputs("\"];\n", file);
    else if (node->kind == SY_NODE_CONTROL)
        fputs("\", shape=hexagon, fillcolor=\"#eadcf4\"];\n", file);
    else if (node->kind == SY_NODE_MOVE ||
             (node->count && node->accesses[node->count - 1].mode == SY_MIRRORS))
        fputs("\", shape=cds, margin=0.15, fillcolor=\"#fff3c4\"];\n", file);
    else
        fprintf(file, "\\n%s\", shape=box, fillcolor=\"%s\"];\n", step->device->name,
                step->device->index == SY_HOST ? "#dbe9f9" : "#d5efd0");
}

/* An array that is behind an edge, or NULL. Outputs come last, and are the better reason. */
static const sy_array *shared_array(const sy_node *from, const sy_node *to) {
    for (size_t i = from ? from->count : 0; i-- > 0;)
        for (size_t j = 0; to && j < to->count; j++) {
            const sy_access *a = &from->accesses[i], *b = &to->accesses[j];
            bool conflict =
                from->kind == SY_NODE_MOVE || a->mode != SY_READS || sy_access_writes(b);
            if (conflict && a->array->storage == b->array->storage &&
                sy_box_overlaps(&a->array->box, &b->array->box))
                return a->array->view.type ? a->array : b->array;
        }
    return NULL;
}

static void write_edge_label(FILE *file, const sy_array *array) {
    fputs(" [label=\" ", file);
    if (array->storage->name)
        write_text(file, array->storage->name);
    else if (array->view.type)
        fprintf(file, "%s, %s", sy_type_name(array->view.type),
                sy_view_shape_text(&array->view).text);
    fputs("\"]", file);
}

static void write_edges(FILE *file, const sy_dag *dag, size_t first) {
    for (uint32_t index = 0; index < dag->count; index++)
        SY_EACH_EDGE (edge, dag, index) {
            const sy_array *array =
                shared_array(sy_node_of(dag->calls[index]), sy_node_of(dag->calls[edge->to]));
            fprintf(file, "  n%zu -> n%zu", first + index, first + edge->to);
            if (array)
                write_edge_label(file, array);
            fputs(";\n", file);
        }
}

/* Graphviz joins subgraphs of the same name, so each step can open its own. */
static void write_device_graphs(FILE *file, const sy_program *program, size_t first) {
    for (uint32_t item = 0; item < program->items.count; item++) {
        uint32_t index = program->node_of[item];
        const sy_node *node = sy_node_of(program->dag.calls[index]);
        if (sy_node_is(node, SY_NODE_SEGMENT))
            fprintf(file,
                    "  subgraph cluster_%zu { label=\"%s graph\"; labeljust=l; fontsize=10; "
                    "style=rounded; n%zu; }\n",
                    first + index, ((const sy_segment_node *)node)->stream->device->name,
                    first + item);
    }
}

static sy_status write_contents(drawing *state, const sy_graph *graph) {
    FILE *file = state->file;
    const sy_dag *dag = drawn_dag(graph);
    size_t first = state->numbers;
    state->numbers += dag->count + 1;
    fputs("  label=\"", file);
    write_text(file, graph->name);
    fputs("\";\n", file);
    for (uint32_t index = 0; index < dag->count; index++)
        write_node(file, dag, index, first + index);
    if (dag->count == 0) /* arrows need a node to point at */
        fprintf(file, "  n%zu [shape=point, style=invis];\n", first);
    if (graph->program)
        write_device_graphs(file, graph->program, first);
    write_edges(file, dag, first);
    return sy_map_put(&state->bodies, graph, first);
}

static void write_arrow(const drawing *state, size_t from, const sy_control_node *control,
                        int which) {
    size_t to = sy_map_get(&state->bodies, control->bodies[which]);
    fprintf(state->file, "  n%zu -> n%zu [lhead=cluster_body_%zu, style=dashed, minlen=2", from, to,
            to);
    if (control->kind == SY_CONTROL_IF)
        fprintf(state->file, ", label=\" %s\"", which ? "else" : "then");
    else if (control->kind == SY_CONTROL_SWITCH)
        fprintf(state->file, ", label=\" %d\"", which);
    fputs("];\n", state->file);
}

/* Each body is drawn once, beside the graph that holds it, however many tasks use it. */
static sy_status write_bodies(drawing *state, const sy_graph *graph) {
    for (size_t i = 0; i < graph->held.bodies.count; i++) {
        const sy_graph *body = graph->held.bodies.items[i];
        if (sy_map_get(&state->bodies, body) != SY_ABSENT)
            continue;
        fprintf(state->file, "  subgraph cluster_body_%zu { style=dashed;\n", state->numbers);
        SY_TRY(write_contents(state, body));
        fputs("  }\n", state->file);
        SY_TRY(write_bodies(state, body));
    }
    const sy_dag *dag = drawn_dag(graph);
    for (uint32_t index = 0; graph->held.bodies.count && index < dag->count; index++) {
        const sy_node *node = sy_node_of(dag->calls[index]);
        const sy_control_node *control = (const sy_control_node *)node;
        for (int which = 0; sy_node_is(node, SY_NODE_CONTROL) && which < control->body_count;
             which++)
            write_arrow(state, sy_map_get(&state->bodies, graph) + index, control, which);
    }
    return SY_OK;
}

static sy_status write_graph(FILE *file, void *graph) {
    drawing state = {.file = file};
    fputs("digraph {\n  compound=true; labelloc=t; fontname=Helvetica;\n"
          "  node [fontname=Helvetica, style=filled, fillcolor=white];\n"
          "  edge [fontname=Helvetica, fontsize=10];\n",
          file);
    sy_status status = write_contents(&state, graph);
    if (status == SY_OK)
        status = write_bodies(&state, graph);
    fputs("}\n", file);
    sy_map_free(&state.bodies);
    return status;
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
