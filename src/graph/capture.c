/* Recording steps as one device graph, with their own edges and no others; or, for a backend
 * that has no graphs, as a list. */
#include "graph/program.h"

#include <stdlib.h>

typedef struct recording {
    sy_program *program;
    const sy_capture *wanted;
    void *stream;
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

/* An item's step, if the device graph is to do anything for it. */
static const sy_step *step_of(const recording *state, uint32_t item) {
    const sy_step_node *node = sy_program_step(state->program, item);
    return node && node->step.run && !node->step.derives ? &node->step : NULL;
}

static sy_status gather_all(recording *state) {
    const sy_capture *wanted = state->wanted;
    for (size_t i = 0; i < wanted->count; i++) {
        const sy_step *step = step_of(state, wanted->members[i]);
        for (size_t k = 0; step && k < step->count; k++)
            SY_TRY(gather(state, &step->accesses[k]));
    }
    for (size_t i = 0; wanted->loop && i < wanted->loop->count; i++)
        SY_TRY(gather(state, &wanted->loop->accesses[i]));
    return SY_OK;
}

static sy_status list_steps(recording *state, sy_segment_node *segment) {
    const sy_capture *wanted = state->wanted;
    segment->steps =
        (const sy_step **)sy_arena_take(&state->program->arena, wanted->count * sizeof(sy_step *));
    if (!segment->steps)
        return sy_fail_memory();
    for (size_t i = 0; i < wanted->count; i++)
        if (step_of(state, wanted->members[i]))
            segment->steps[segment->step_count++] = step_of(state, wanted->members[i]);
    return SY_OK;
}

static sy_status follow_predecessors(recording *state) {
    sy_device *device = state->wanted->device;
    void **nodes = state->predecessors.items;
    size_t count = sy_sort_distinct((uintptr_t *)nodes, state->predecessors.count);
    state->predecessors.count = 0;
    return device->backend->capture_after(device, state->stream, nodes, count);
}

static sy_status record_item(recording *state, uint32_t item) {
    const sy_capture *wanted = state->wanted;
    SY_EACH_EDGE (edge, &wanted->before, item)
        SY_TRY(SY_LIST_PUSH(&state->predecessors, wanted->tails[edge->to]));
    SY_TRY(follow_predecessors(state));

    const sy_step *step = step_of(state, item);
    if (step)
        SY_TRY(sy_in_call(step->name, step->run(step, wanted->device, state->stream)));
    return wanted->device->backend->capture_tail(wanted->device, state->stream,
                                                 &wanted->tails[item]);
}

static sy_status record_items(recording *state) {
    const sy_capture *wanted = state->wanted;
    for (size_t i = 0; i < wanted->count; i++)
        SY_TRY(record_item(state, wanted->members[i]));
    if (!wanted->loop)
        return SY_OK;
    /* The loop's test follows them all. */
    for (size_t i = 0; i < wanted->count; i++)
        if (state->program->items.links[wanted->members[i]].first_edge == SY_NONE)
            SY_TRY(SY_LIST_PUSH(&state->predecessors, wanted->tails[wanted->members[i]]));
    return follow_predecessors(state);
}

static sy_status record(recording *state, void **graph) {
    sy_device *device = state->wanted->device;
    const sy_backend *backend = device->backend;
    const sy_program_loop *loop = state->wanted->loop;
    sy_device_loop control = {0};
    if (loop)
        control.passes_left = (int64_t *)sy_array_data(loop->accesses[0].array, device->index);
    if (loop && loop->condition)
        control.condition = (const int32_t *)sy_array_data(loop->condition, device->index);

    /* A new stream, since other threads record events on the pooled ones. */
    SY_TRY(backend->stream_create(device, &state->stream));
    sy_status status = backend->capture_begin(device, state->stream, loop ? &control : NULL);
    if (status == SY_OK) {
        status = record_items(state);
        sy_status ended = backend->capture_end(device, state->stream, loop ? &control : NULL,
                                               status == SY_OK ? graph : NULL);
        status = status == SY_OK ? ended : status;
    }
    backend->stream_destroy(device, state->stream);
    return status;
}

static sy_status make_segment(recording *state, sy_segment_node **made) {
    sy_program *program = state->program;
    sy_segment_node *segment = *made = sy_arena_take(&program->arena, sizeof *segment);
    if (!segment)
        return sy_fail_memory();
    *segment = (sy_segment_node){.node.kind = SY_NODE_SEGMENT,
                                 .name = state->wanted->count > 1
                                             ? "device graph"
                                             : program->items.names[state->wanted->members[0]]};
    SY_TRY(SY_LIST_RESERVE(&program->segments, 1));
    SY_TRY(sy_program_stream(program, state->wanted->device, &segment->stream));
    SY_TRY(gather_all(state));
    SY_TRY(state->wanted->device->backend->capture_begin ? record(state, &segment->graph)
                                                         : list_steps(state, segment));
    program->segments.items[program->segments.count++] = segment;

    segment->node.count = (uint32_t)state->accesses.count;
    segment->node.accesses = sy_arena_copy(&program->arena, state->accesses.items,
                                           state->accesses.count * sizeof(sy_access));
    return segment->node.accesses ? SY_OK : sy_fail_memory();
}

sy_status sy_program_capture(sy_program *program, const sy_capture *capture,
                             sy_segment_node **made) {
    recording state = {.program = program, .wanted = capture};
    sy_status status = make_segment(&state, made);
    sy_map_free(&state.latest);
    free((void *)state.predecessors.items);
    free(state.accesses.items);
    return status;
}
