/* Lowering: each operation becomes the steps of its plan, and transfers are put between them.
 *
 * The tasks are gone through in order, keeping track of where each box would be current. That
 * decides only where the transfers stand, so that they can overlap with other work. At run time,
 * each node still fetches whatever it lacks, such as an owned array that some other queue has
 * moved. */
#include "graph/program.h"
#include "graph/queue.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct lowering {
    sy_graph *graph;
    sy_program *program;
    bool uses_gpu; /* if not, there is nothing to move, or to keep track of */
    bool is_body;  /* whose results stay where they are, for its next pass */
    sy_map places; /* from a storage to its index in whereabouts */
    SY_LIST(sy_regions) whereabouts;
    uint32_t task;                  /* the one being lowered */
    uint32_t *last_item;            /* each task's */
    SY_LIST(struct origin) origins; /* each item's */
} lowering;

typedef struct origin {
    uint32_t task, previous_item;
    bool is_transfer;
} origin;

static sy_status regions_of(lowering *state, sy_storage *storage, sy_regions **regions) {
    size_t place = sy_map_get(&state->places, storage);
    if (place == SY_ABSENT) {
        place = state->whereabouts.count;
        /* What may be anywhere, as an owned array or a body's may, is taken to be everywhere. */
        sy_holders first = sy_storage_is_lent(storage) && !state->is_body ? sy_holder(storage->home)
                                                                          : SY_ANY_HOLDER;
        SY_TRY(SY_LIST_PUSH(&state->whereabouts, (sy_regions){.uniform = first}));
        SY_TRY(sy_map_put(&state->places, storage, place));
    }
    *regions = &state->whereabouts.items[place];
    return SY_OK;
}

static sy_status add_item(lowering *state, sy_call call, const char *name, bool is_transfer) {
    SY_TRY(SY_LIST_PUSH(&state->origins,
                        (origin){state->task, state->last_item[state->task], is_transfer}));
    state->last_item[state->task] = state->program->items.count;
    return sy_dag_add(&state->program->items, call, name);
}

/* An access conflicts with others on the array as such. It also follows the transfer that made its
 * own space's copy, which to the array as such is only a reader. */
static sy_status note_access(lowering *state, const sy_access *access, bool is_transfer_target) {
    sy_hazards *hazards = &state->program->hazards;
    uint32_t item = state->program->items.count;
    SY_TRY(sy_hazards_add(hazards, item, access->array, SY_EVERY_SPACE, false,
                          sy_access_writes(access)));
    if (!is_transfer_target && !sy_access_fetches(access))
        return SY_OK;
    return sy_hazards_add(hazards, item, access->array, access->space, false, is_transfer_target);
}

static sy_status add_step_node(lowering *state, sy_node_kind kind, const sy_step *step,
                               sy_device *device, bool is_transfer) {
    sy_step_node *made = sy_arena_take(&state->program->arena, sizeof *made);
    if (!made)
        return sy_fail_memory();
    *made = (sy_step_node){{kind, (uint32_t)step->count, made->step.accesses}, device, NULL, *step};
    return add_item(state, (sy_call){sy_node_run, made}, step->name, is_transfer);
}

static sy_status run_pinned_transfer(const sy_step *step, sy_device *device, void *stream) {
    const sy_array *part = step->accesses[0].array;
    const sy_storage *storage = part->storage;
    sy_walk walk =
        sy_box_walk(&storage->frame, &part->box, storage->copies[step->accesses[1].space].data,
                    storage->copies[step->accesses[0].space].data);
    return device->backend->walk(device, stream, &walk);
}

static sy_status add_transfer_of(lowering *state, const sy_array *part, int from, int to) {
    sy_storage *storage = part->storage;
    sy_device *device = storage->runtime->devices[to == SY_HOST ? from : to];
    char name[128];
    snprintf(name, sizeof name, "%s%s%s", to == SY_HOST ? "download" : "upload",
             storage->name ? " " : "", storage->name ? storage->name : "");
    sy_step step = {.name = sy_arena_text(&state->program->arena, name),
                    .run = run_pinned_transfer,
                    .count = 2,
                    .accesses = {{part, SY_READS, from}, {part, SY_MIRRORS, to}}};
    SY_TRY(note_access(state, &step.accesses[0], false));
    SY_TRY(note_access(state, &step.accesses[1], true));
    if (sy_storage_is_pinned_for(storage, device) && sy_storage_is_lent(storage))
        return add_step_node(state, SY_NODE_STEP, &step, device, true);
    step.count = 1;
    step.accesses[0].space = to;
    return add_step_node(state, SY_NODE_MOVE, &step, device, true);
}

static sy_status add_transfer(lowering *state, sy_storage *storage, const sy_box *box, int from,
                              int to) {
    sy_array *part = NULL;
    SY_TRY(sy_array_cover(storage, box, &part));
    sy_status status = add_transfer_of(state, part, from, to);
    sy_array_release(part);
    return status;
}

static sy_status bring(lowering *state, sy_storage *storage, const sy_box *box, int space) {
    sy_regions *regions = NULL;
    SY_TRY(regions_of(state, storage, &regions));
    sy_region part;
    while (sy_regions_find_lacking(regions, &storage->frame, box, sy_holder(space), &part)) {
        int from = __builtin_ctz(part.holders), to = from == SY_HOST ? space : SY_HOST;
        SY_TRY(add_transfer(state, storage, &part.box, from, to));
        SY_TRY(
            sy_regions_update(regions, &storage->frame, &part.box, SY_ANY_HOLDER, sy_holder(to)));
    }
    return SY_OK;
}

/* Adds the transfers that the next item needs, and notes its accesses and what it leaves where. */
static sy_status make_way(lowering *state, const sy_access *accesses, size_t count) {
    const sy_access *end = accesses + count;
    for (const sy_access *access = accesses; access < end && !state->uses_gpu; access++)
        SY_TRY(sy_hazards_note(&state->program->hazards, state->program->items.count, access));
    if (!state->uses_gpu)
        return SY_OK;
    for (const sy_access *access = accesses; access < end; access++)
        if (sy_access_fetches(access))
            SY_TRY(bring(state, access->array->storage, &access->array->box, access->space));
    for (const sy_access *access = accesses; access < end; access++) {
        sy_storage *storage = access->array->storage;
        sy_regions *regions = NULL;
        SY_TRY(note_access(state, access, false));
        SY_TRY(regions_of(state, storage, &regions));
        if (sy_access_writes(access) && !sy_access_is_fleeting(access))
            SY_TRY(sy_regions_update(regions, &storage->frame, &access->array->box, 0,
                                     sy_holder(access->space)));
    }
    for (const sy_access *access = accesses; access < end; access++) {
        sy_storage *storage = access->array->storage;
        sy_regions *regions = NULL;
        SY_TRY(regions_of(state, storage, &regions));
        if (sy_access_is_fleeting(access))
            SY_TRY(sy_regions_update(regions, &storage->frame, &access->array->box, 0,
                                     sy_holder(storage->home)));
    }
    return SY_OK;
}

/* A body fetches what it needs, and leaves what it writes on any device. */
static sy_status lose_track(lowering *state, const sy_access *accesses, size_t count) {
    for (const sy_access *access = accesses; access < accesses + count; access++) {
        sy_storage *storage = access->array->storage;
        sy_regions *regions = NULL;
        SY_TRY(sy_hazards_note(&state->program->hazards, state->program->items.count, access));
        SY_TRY(regions_of(state, storage, &regions));
        if (sy_access_writes(access) && state->uses_gpu)
            SY_TRY(
                sy_regions_update(regions, &storage->frame, &access->array->box, 0, SY_ANY_HOLDER));
    }
    return SY_OK;
}

static sy_status lower_plan(lowering *state, const sy_operation_node *recorded, sy_plan *plan) {
    sy_queue *queue = recorded->queue;
    sy_device *device = queue->device ? queue->device : state->program->chosen;
    SY_TRY(sy_plan_make(plan, &recorded->operation, device, &state->program->keeper));
    if (queue->last_operation == &recorded->operation) {
        queue->last_device = device;
        queue->last_algorithm = plan->algorithm;
    }
    if (plan->step_count == 0)
        sy_plan_step(plan, recorded->operation.name, NULL, NULL, 0);
    for (const sy_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        SY_TRY(make_way(state, step->accesses, step->count));
        SY_TRY(add_step_node(state, SY_NODE_STEP, step, device, false));
    }
    return SY_OK;
}

static sy_status lower_task(lowering *state) {
    const sy_dag *tasks = &state->graph->dag;
    sy_call call = tasks->calls[state->task];
    const sy_node *node = sy_node_of(call);
    if (sy_node_is(node, SY_NODE_OPERATION)) {
        const sy_operation_node *recorded = (const sy_operation_node *)node;
        sy_plan plan;
        sy_status status = lower_plan(state, recorded, &plan);
        sy_plan_end(&plan);
        return sy_in_call(recorded->operation.name, status);
    }
    if (node)
        SY_TRY((node->kind == SY_NODE_CONTROL ? lose_track : make_way)(state, node->accesses,
                                                                       node->count));
    const char *name = tasks->names ? tasks->names[state->task] : NULL;
    if (!name)
        name = sy_arena_text(&state->program->arena, sy_dag_name(tasks, state->task).text);
    return add_item(state, call, name, false);
}

/* Brings each result in wrapped memory home, as part of the task that wrote it last. */
static sy_status add_last_transfers(lowering *state) {
    for (uint32_t item = state->program->items.count; item-- > 0;) {
        const sy_node *node = sy_node_of(state->program->items.calls[item]);
        SY_ASSUME(state->origins.items);
        state->task = state->origins.items[item].task;
        for (size_t i = 0; node && i < node->count; i++) {
            const sy_array *array = node->accesses[i].array;
            if (sy_access_writes(&node->accesses[i]) && sy_storage_is_lent(array->storage))
                SY_TRY(bring(state, array->storage, &array->box, array->storage->home));
        }
    }
    return SY_OK;
}

/* An edge to or from a host task takes in the transfers at its other end, since that task may touch
 * wrapped memory directly. One between two operations leaves them free to overlap. */
static sy_status link_tasks(lowering *state, uint32_t before, uint32_t after) {
    const origin *origins = state->origins.items;
    SY_ASSUME(origins);
    const sy_node *first = sy_node_of(state->graph->dag.calls[before]);
    const sy_node *second = sy_node_of(state->graph->dag.calls[after]);
    bool transfers =
        !sy_node_is(first, SY_NODE_OPERATION) || !sy_node_is(second, SY_NODE_OPERATION);
    for (uint32_t from = state->last_item[before]; from != SY_NONE;
         from = origins[from].previous_item)
        for (uint32_t to = state->last_item[after]; to != SY_NONE; to = origins[to].previous_item)
            if (transfers || (!origins[from].is_transfer && !origins[to].is_transfer))
                SY_TRY(sy_dag_link(&state->program->items, from, to));
    return SY_OK;
}

static sy_status lower(lowering *state) {
    const sy_dag *tasks = &state->graph->dag;
    sy_dag_mark built = state->graph->analysis.built;
    for (uint32_t position = 0; position < tasks->count; position++) {
        state->task = sy_dag_at(tasks, position);
        if (state->task >= built.nodes) /* a join, which is inferred afresh between the items */
            continue;
        state->last_item[state->task] = SY_NONE;
        SY_TRY(lower_task(state));
    }
    if (state->uses_gpu && !state->is_body)
        SY_TRY(add_last_transfers(state));
    SY_TRY(sy_hazards_infer(&state->program->hazards, &state->program->items));
    for (uint32_t task = 0; task < built.nodes; task++)
        SY_EACH_EDGE (edge, tasks, task)
            if (edge < tasks->edges.items + built.edges)
                SY_TRY(link_tasks(state, task, edge->to));
    return sy_dag_sort(&state->program->items);
}

sy_status sy_program_lower(sy_program *program, sy_graph *graph) {
    lowering state = {.graph = graph,
                      .program = program,
                      .uses_gpu = graph->names_gpu || program->chosen->index != SY_HOST,
                      .is_body = atomic_load(&graph->parent),
                      .last_item = calloc(graph->dag.count, sizeof(uint32_t))};
    sy_status status = state.last_item ? lower(&state) : sy_fail_memory();
    for (size_t i = 0; i < state.whereabouts.count; i++)
        free(state.whereabouts.items[i].pieces.items);
    sy_map_free(&state.places);
    free(state.whereabouts.items);
    free(state.origins.items);
    free(state.last_item);
    return status;
}
