/* A program's life, and the memory and streams that it holds throughout. */
#include "graph/program.h"

#include "device/transfer.h"

#include <stdlib.h>

sy_status sy_program_stream(sy_program *program, sy_device *device, sy_stream **stream) {
    sy_stream **turn =
        &program->streams[device->index][program->next_stream++ % SY_PROGRAM_STREAMS];
    if (!*turn)
        SY_TRY(sy_stream_acquire(device, turn));
    *stream = *turn;
    return SY_OK;
}

static sy_status reserve(sy_program *program, sy_device *host) {
    for (; program->reserved < program->items.count; program->reserved++) {
        const sy_node *node = sy_node_of(program->items.calls[program->reserved]);
        const sy_step_node *step = sy_program_step(program, program->reserved);
        if (node && node->kind == SY_NODE_MOVE &&
            sy_box_bytes(&node->accesses->array->box) > SY_SMALL_TRANSFER_BYTES)
            SY_TRY(sy_ring_prepare(step->device));
        if (node && node->kind != SY_NODE_CONTROL) /* a body reserves its own */
            SY_TRY(sy_accesses_reserve(node->accesses, node->count, step ? step->device : host));
    }
    return SY_OK;
}

static sy_status make(sy_program *program, sy_graph *graph) {
    SY_TRY(sy_program_lower(program, graph));
    SY_TRY(reserve(program, graph->runtime->devices[SY_HOST]));
    return sy_program_merge(program);
}

sy_status sy_program_create(sy_graph *graph, sy_device *chosen, sy_program **made) {
    sy_program *program = malloc(sizeof *program);
    if (!program)
        return sy_fail_memory();
    *program =
        (sy_program){.chosen = chosen, .keeper = {.is_written = sy_graph_writes, .graph = graph}};
    sy_status status = make(program, graph);
    if (status == SY_OK)
        *made = program;
    else
        sy_program_destroy(program);
    return status;
}

void sy_program_destroy(sy_program *program) {
    if (!program)
        return;
    for (size_t i = 0; i < program->segments.count; i++) {
        sy_segment_node *segment = program->segments.items[i];
        if (segment->graph)
            segment->stream->device->backend->graph_destroy(segment->stream->device,
                                                            segment->graph);
    }
    for (uint32_t item = 0; item < program->reserved; item++) {
        const sy_node *node = sy_node_of(program->items.calls[item]);
        if (node && node->kind != SY_NODE_CONTROL)
            sy_accesses_unreserve(node->accesses, node->count);
    }
    for (int device = 0; device < SY_MAX_DEVICES; device++)
        for (int i = 0; i < SY_PROGRAM_STREAMS; i++)
            sy_stream_release(program->streams[device][i]);
    sy_program_loops_destroy(program);
    sy_hazards_free(&program->hazards);
    sy_keeper_free(&program->keeper);
    sy_dag_free(&program->items);
    sy_dag_free(&program->dag);
    sy_arena_free(&program->arena);
    free((void *)program->segments.items);
    free(program->node_of);
    free(program);
}
