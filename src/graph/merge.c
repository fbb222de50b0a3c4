/* Merging device steps into device graphs.
 *
 * A device graph ends as a whole, so a host task that follows one of its steps waits for them all.
 * Connected steps are therefore merged only if they lead to the same host tasks. Then no host task
 * gains a predecessor, and no cycle can form: a path that left a device graph and came back to it
 * would make some host task follow itself. Each step's host tasks are known by a hash. */
#include "graph/program.h"

#include <stdlib.h>
#include <xxhash.h>

typedef struct item {
    sy_device *device; /* if it may be merged */
    bool is_reached;
    uint64_t destination; /* the hash; 0 if it leads to none */
    uint32_t leader;      /* towards the item that stands for its device graph */
    uint32_t members, next_member;
} item;

typedef struct merging {
    sy_program *program;
    item *items;
    SY_LIST(uint64_t) destinations;
    sy_capture capture; /* its edges are those within all the device graphs */
} merging;

/* A step whose work depends on the state at run time is launched by itself. */
bool sy_step_merges(const sy_step_node *step) {
    bool merges = step->node.kind == SY_NODE_STEP && step->device->index != SY_HOST &&
                  !step->step.derives && !step->step.is_solo;
    for (size_t i = 0; i < step->node.count; i++)
        merges = merges && !sy_access_is_fleeting(&step->node.accesses[i]);
    return merges;
}

/* A join is on a device if all that it joins is. */
static void find_devices(merging *state) {
    const sy_dag *dag = &state->program->items;
    for (uint32_t position = 0; position < dag->count; position++) {
        uint32_t index = sy_dag_at(dag, position);
        item *own = &state->items[index];
        const sy_step_node *step = sy_program_step(state->program, index);
        if (dag->calls[index].run != sy_pass)
            own->device = step && sy_step_merges(step) ? step->device : NULL;
        own->leader = index;
        own->members = SY_NONE;
        SY_EACH_EDGE (edge, dag, index) {
            item *next = &state->items[edge->to];
            next->device = !next->is_reached || next->device == own->device ? own->device : NULL;
            next->is_reached = true;
        }
    }
}

static sy_status find_destination(merging *state, uint32_t index) {
    item *own = &state->items[index];
    state->destinations.count = 0;
    SY_EACH_EDGE (edge, &state->program->items, index) {
        const item *next = &state->items[edge->to];
        uint64_t destination = next->device == own->device ? next->destination : edge->to + 1;
        if (destination)
            SY_TRY(SY_LIST_PUSH(&state->destinations, destination));
    }
    uint64_t *all = state->destinations.items;
    size_t count = sy_sort_distinct(all, state->destinations.count);
    own->destination = count == 0 ? 0 : count == 1 ? all[0] : XXH3_64bits(all, count * sizeof *all);
    return SY_OK;
}

static uint32_t leader_of(item *items, uint32_t index) {
    while (items[index].leader != index)
        index = items[index].leader = items[items[index].leader].leader;
    return index;
}

static sy_status group_items(merging *state) {
    const sy_dag *dag = &state->program->items;
    item *items = state->items;
    for (uint32_t index = 0; index < dag->count; index++)
        SY_TRY(sy_dag_add(&state->capture.before, (sy_call){0}, NULL));
    for (uint32_t position = dag->count; position-- > 0;) {
        uint32_t index = sy_dag_at(dag, position);
        if (!items[index].device)
            continue;
        SY_TRY(find_destination(state, index));
        SY_EACH_EDGE (edge, dag, index)
            if (items[edge->to].device == items[index].device &&
                items[edge->to].destination == items[index].destination) {
                uint32_t own = leader_of(items, index);
                items[own].leader = leader_of(items, edge->to);
                SY_TRY(sy_dag_link(&state->capture.before, edge->to, index));
            }
    }
    for (uint32_t position = dag->count; position-- > 0;) {
        uint32_t index = sy_dag_at(dag, position);
        item *leader = &items[leader_of(items, index)];
        items[index].next_member = leader->members;
        leader->members = index;
    }
    return SY_OK;
}

static sy_status add_node(merging *state, uint32_t first) {
    sy_program *program = state->program;
    sy_device *device = state->items[first].device;
    state->capture.device = device;
    state->capture.count = 0;
    for (uint32_t index = first; index != SY_NONE; index = state->items[index].next_member) {
        program->node_of[index] = program->dag.count;
        state->capture.members[state->capture.count++] = index;
    }
    sy_call call = program->items.calls[first];
    const char *name = program->items.names[first];
    sy_step_node *step = sy_program_step(program, first);
    if (device) {
        sy_segment_node *segment = NULL;
        SY_TRY(sy_program_capture(program, &state->capture, &segment));
        call = (sy_call){sy_node_run, segment};
        name = segment->name;
    } else if (step && step->node.kind == SY_NODE_STEP && step->device->index != SY_HOST) {
        SY_TRY(sy_program_stream(program, step->device, &step->stream));
    }
    return sy_dag_add(&program->dag, call, name);
}

static sy_status merge(merging *state) {
    sy_program *program = state->program;
    const sy_dag *items = &program->items;
    find_devices(state);
    SY_TRY(group_items(state));
    for (uint32_t position = 0; position < items->count; position++) {
        uint32_t index = sy_dag_at(items, position);
        if (state->items[leader_of(state->items, index)].members == index)
            SY_TRY(add_node(state, index));
    }
    for (uint32_t index = 0; index < items->count; index++)
        SY_EACH_EDGE (edge, items, index)
            if (program->node_of[index] != program->node_of[edge->to])
                SY_TRY(sy_dag_link(&program->dag, program->node_of[index],
                                   program->node_of[edge->to]));
    return sy_dag_sort(&program->dag);
}

sy_status sy_program_merge(sy_program *program) {
    size_t count = program->items.count;
    merging state = {.program = program,
                     .items = calloc(count, sizeof *state.items),
                     .capture = {.members = calloc(count, sizeof(uint32_t)),
                                 .tails = (void **)calloc(count, sizeof(void *))}};
    program->node_of = calloc(count, sizeof *program->node_of);
    sy_status status =
        state.items && state.capture.members && state.capture.tails && program->node_of
            ? merge(&state)
            : sy_fail_memory();
    sy_dag_free(&state.capture.before);
    free(state.items);
    free((void *)state.capture.tails);
    free(state.destinations.items);
    free(state.capture.members);
    return status;
}
