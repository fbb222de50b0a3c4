/* Recording steps as one device graph, with their own edges and no others. */
#include "graph/program.h"

#include <stdlib.h>

typedef struct recording {
    sy_program *program;
    sy_device *device;
    const sy_dag *before;
    void **tails; /* each item's last node in the device graph */
    SY_LIST(void *) predecessors;
    SY_LIST(sy_access) accesses;
    sy_map latest; /* from a storage to its latest access */
} recording;

/* A launch prepares these one by one, so an access that repeats the last one is left out. */
static sy_status gather(recording *state, const sy_access *access) {
    size_t place = sy_map_get(&state->latest, access->array->storage);
    const sy_access *last = place == SY_ABSENT ? NULL : &state->accesses.items[place];
    if (last && last->array == access->array && last->space == access->space &&
        (last->mode == access->mode || sy_access_writes(last)))
        return SY_OK;
    SY_TRY(sy_map_put(&state->latest, access->array->storage, state->accesses.count));
    return SY_LIST_PUSH(&state->accesses, *access);
}

static sy_status record_item(recording *state, void *stream, uint32_t item) {
    const sy_backend *backend = state->device->backend;
    state->predecessors.count = 0;
    SY_EACH_EDGE (edge, state->before, item)
        SY_TRY(SY_LIST_PUSH(&state->predecessors, state->tails[edge->to]));
    void **nodes = state->predecessors.items;
    size_t count = sy_sort_distinct((uintptr_t *)nodes, state->predecessors.count);
    SY_TRY(backend->capture_after(state->device, stream, nodes, count));

    const sy_step_node *step = sy_program_step(state->program, item);
    if (step && step->step.run)
        SY_TRY(step->step.run(&step->step, state->device, stream));
    for (size_t i = 0; step && i < step->node.count; i++)
        SY_TRY(gather(state, &step->node.accesses[i]));
    return backend->capture_tail(state->device, stream, &state->tails[item]);
}

static sy_status record(recording *state, const uint32_t *members, size_t count, void **graph) {
    const sy_backend *backend = state->device->backend;
    void *stream = NULL; /* a new one, since other threads record events on the pooled ones */
    SY_TRY(backend->stream_create(state->device, &stream));
    sy_status status = backend->capture_begin(state->device, stream);
    if (status == SY_OK) {
        for (size_t i = 0; i < count && status == SY_OK; i++)
            status = record_item(state, stream, members[i]);
        sy_status ended =
            backend->capture_end(state->device, stream, status == SY_OK ? graph : NULL);
        status = status == SY_OK ? ended : status;
    }
    backend->stream_destroy(state->device, stream);
    return status;
}

static sy_status capture(recording *state, const uint32_t *members, size_t count,
                         sy_segment_node **made) {
    sy_program *program = state->program;
    sy_segment_node *segment = *made = sy_arena_take(&program->arena, sizeof *segment);
    if (!segment)
        return sy_fail_memory();
    *segment = (sy_segment_node){.node.kind = SY_NODE_SEGMENT};
    SY_TRY(SY_LIST_RESERVE(&program->segments, 1));
    SY_TRY(sy_program_stream(program, state->device, &segment->stream));
    SY_TRY(record(state, members, count, &segment->graph));
    program->segments.items[program->segments.count++] = segment;

    segment->node.count = state->accesses.count;
    segment->node.accesses = sy_arena_copy(&program->arena, state->accesses.items,
                                           state->accesses.count * sizeof(sy_access));
    return segment->node.accesses ? SY_OK : sy_fail_memory();
}

sy_status sy_program_capture(sy_program *program, sy_device *device, const sy_dag *before,
                             const uint32_t *members, size_t count, void **tails,
                             sy_segment_node **segment) {
    recording state = {.program = program, .device = device, .before = before, .tails = tails};
    sy_status status = capture(&state, members, count, segment);
    sy_map_free(&state.latest);
    free((void *)state.predecessors.items);
    free(state.accesses.items);
    return status;
}
