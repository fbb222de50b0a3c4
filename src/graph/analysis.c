/* What follows from a graph's tasks: their inferred edges, their order, and the data they touch. */
#include "graph/graph.h"
#include "graph/queue.h"

#include <stdlib.h>

static const void *data_key(const sy_storage *storage, bool written) {
    return (const char *)storage + written;
}

bool sy_graph_writes(const void *graph, const sy_storage *storage) {
    return sy_map_get(&((const sy_graph *)graph)->analysis.data_places, data_key(storage, true)) !=
           SY_ABSENT;
}

static sy_status add_datum(sy_analysis *analysis, const sy_subject *subject) {
    const sy_array *array = subject->array;
    sy_mode mode = (subject->is_input ? SY_READS : 0) | (subject->is_written ? SY_OVERWRITES : 0);
    const void *key = data_key(array->storage, subject->is_written);
    size_t place = sy_map_get(&analysis->data_places, key);
    if (place == SY_ABSENT) {
        SY_TRY(sy_map_put(&analysis->data_places, key, analysis->data.count));
        SY_TRY(SY_LIST_PUSH(&analysis->data, (sy_access){array, mode, SY_HOST}));
        sy_array_retain(array);
        return SY_OK;
    }

    sy_access *datum = &analysis->data.items[place];
    sy_array *around = (sy_array *)datum->array;
    datum->mode |= mode;
    if (around->view.type != 0) { /* still one of the program's arrays, and not a cover */
        SY_TRY(sy_array_cover(array->storage, &datum->array->box, &around));
        sy_array_release((sy_array *)datum->array);
        datum->array = around;
    }
    sy_box_extend(&around->box, &array->box, array->storage->frame.rank);
    return SY_OK;
}

/* Rebinding may have put an operation's output on its input. */
static sy_status check_overlap(const sy_operation_node *recorded) {
    const sy_node *node = &recorded->node;
    for (size_t i = 0; node->recorded && i < node->count; i++)
        for (size_t j = 0; j < node->count && sy_access_writes(&node->accesses[i]); j++)
            if (sy_arrays_overlap(node->accesses[i].array, node->accesses[j].array) &&
                !sy_arrays_overlap(node->recorded[i], node->recorded[j]))
                return sy_fail(SY_INVALID,
                               "%s: as it has been rebound, its output overlaps an input",
                               sy_operation_name(&recorded->operation));
    return SY_OK;
}

static sy_status analyse(sy_graph *graph, sy_analysis *analysis) {
    analysis->is_made = true;
    analysis->built = sy_dag_mark_of(&graph->dag);
    SY_TRY(sy_hazards_infer(&graph->hazards, &graph->dag));
    SY_TRY(sy_dag_sort(&graph->dag));
    if (graph->hazards.subjects.count == 0)
        return SY_OK;

    for (size_t i = 0; i < graph->hazards.subjects.count; i++)
        SY_TRY(add_datum(analysis, &graph->hazards.subjects.items[i]));
    SY_TRY(sy_resize(&analysis->claims, analysis->data.count, sizeof *analysis->claims));
    for (uint32_t task = 0; graph->has_operations && task < graph->dag.count; task++) {
        const sy_node *node = sy_node_of(graph->dag.calls[task]);
        const sy_operation_node *recorded = (const sy_operation_node *)node;
        if (!sy_node_is(node, SY_NODE_OPERATION))
            continue;
        SY_TRY(check_overlap(recorded));
        analysis->lone = graph->dag.count == 1 && !node->recorded ? recorded : NULL;
        if (!recorded->queue->device)
            SY_TRY(SY_LIST_PUSH(&analysis->unplaced, &recorded->operation));
    }
    return SY_OK;
}

sy_status sy_graph_analyse(sy_graph *graph) {
    if (graph->analysis.is_made)
        return SY_OK;
    sy_status status = analyse(graph, &graph->analysis);
    if (status != SY_OK)
        sy_graph_forget_analysis(graph);
    return status;
}

void sy_graph_forget_analysis(sy_graph *graph) {
    sy_analysis *analysis = &graph->analysis;
    if (!analysis->is_made)
        return;
    sy_dag_rewind(&graph->dag, analysis->built);
    for (size_t i = 0; i < analysis->data.count; i++)
        sy_array_release((sy_array *)analysis->data.items[i].array);
    sy_map_free(&analysis->data_places);
    free(analysis->data.items);
    free(analysis->claims);
    free((void *)analysis->unplaced.items);
    *analysis = (sy_analysis){0};
}
