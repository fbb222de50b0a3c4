/* Pipelines. They start as a sprint, one item at a time. Once that is handed over, a thread takes
 * an item through the stages as far as it can.
 *
 * A serial stage takes an item once two things have happened: the item has come to it, and the one
 * before has left it. Each toggles a flag of the item's slot, and the second goes on. For the first
 * stage, coming to it means that the slot is free. */
#include "graph/graph.h"

#include <stdio.h>
#include <stdlib.h>
#include <systole/pipeline.h>

enum {
    MOST_SLOTS = 1 << 16,
    MOST_STAGES = 1 << 10
};

typedef struct slot {
    alignas(SY_CACHE_LINE) sy_item item;
    int stage; /* that it is at */
    bool is_dropped, is_end;
    sy_graph *graph; /* that its stage is running */
    struct pipeline *line;
    atomic_uchar *flags; /* a stage each */
    sy_start *start;
    sy_watch letter;
} slot;

typedef struct pipeline {
    sy_runtime *runtime;
    const sy_stage *stages;
    int stage_count, slot_count;
    slot *slots;
    sy_group group;
    sy_work work;
    _Atomic int64_t end; /* the number of the first item that is not to go on */
    sy_sprint sprint;
    sy_lock failure_lock;
    sy_failure failure;
    atomic_size_t in_flight; /* items, and one for the stream while it lasts */
} pipeline;

sy_status sy_item_end(sy_item *item) {
    slot *own = SY_OWNER(item, slot, item);
    own->is_end = true;
    return own->stage == 0 ? SY_PENDING
                           : sy_fail(SY_INVALID, "only the first stage can end the stream");
}

sy_status sy_item_drop(sy_item *item) {
    SY_OWNER(item, slot, item)->is_dropped = true;
    return SY_OK;
}

sy_status sy_item_fail(sy_item *item, const char *format, ...) {
    (void)item;
    va_list arguments;
    va_start(arguments, format);
    sy_set_message_list(format, arguments);
    va_end(arguments);
    return SY_TASK_FAILED;
}

sy_status sy_item_run(sy_item *item, sy_graph *graph) {
    slot *own = SY_OWNER(item, slot, item);
    SY_TRY(sy_in_call("item_run", sy_graph_check(graph)));
    if (graph->runtime != own->line->runtime)
        return sy_fail(SY_INVALID, "item_run: \"%s\" belongs to another runtime", graph->name);
    own->graph = graph;
    return SY_PENDING;
}

static sy_node_text name_of(const pipeline *line, int stage) {
    sy_node_text name;
    if (line->stages[stage].name)
        snprintf(name.text, sizeof name.text, "%s", line->stages[stage].name);
    else
        snprintf(name.text, sizeof name.text, "stage %d", stage);
    return name;
}

/* The failure of the earliest item is kept, as one thread would have met it first. */
static void fail(pipeline *line, const slot *own, sy_status status) {
    sy_lock_take(&line->failure_lock);
    if (own->item.number < atomic_load(&line->end)) {
        atomic_store(&line->end, own->item.number);
        line->failure.status = SY_OK;
        sy_failure_keep(&line->failure,
                        sy_fail(status, "\"%s\" failed on item %" PRId64 ": %s",
                                name_of(line, own->stage).text, own->item.number, sy_last_error()));
    }
    sy_lock_give(&line->failure_lock);
}

static sy_job job_of(pipeline *line, const slot *own) {
    return (sy_job){&line->group, &line->work, (uintptr_t)own->item.slot};
}

static sy_status call_stage(pipeline *line, slot *own) {
    const sy_stage *stage = &line->stages[own->stage];
    sy_trace *trace = line->runtime->trace;
    if (own->is_dropped ||
        own->item.number >= atomic_load_explicit(&line->end, memory_order_relaxed))
        return SY_OK;
    if (!trace)
        return stage->run(&own->item, stage->arg);
    sy_node_text name = name_of(line, own->stage);
    sy_open_span span;
    sy_span_begin(&span, name.text);
    sy_status status = stage->run(&own->item, stage->arg);
    sy_span_end(trace, &span);
    return status;
}

static void graph_ended(sy_start *start) {
    slot *own = start->arg;
    sy_sched_post(own->line->runtime->sched, &own->letter);
}

/* Returns SY_PENDING if the graph is under way, when its end brings the item back. */
static sy_status launch_graph(pipeline *line, slot *own) {
    if (!own->graph)
        return sy_fail(SY_INVALID, "it returned SY_PENDING of its own accord");
    if (!own->start && !(own->start = calloc(1, sizeof *own->start)))
        return sy_fail_memory();
    own->start->on_finish = graph_ended;
    own->start->arg = own;
    own->start->within = &line->group;
    own->letter.job = job_of(line, own);
    SY_TRY(sy_graph_launch(own->graph, own->start));
    return SY_PENDING;
}

static bool is_second(slot *own, int stage) {
    return atomic_fetch_xor_explicit(&own->flags[stage], 1, memory_order_acq_rel);
}

static slot *next_slot(const pipeline *line, const slot *own) {
    return &line->slots[own->item.slot + 1 < line->slot_count ? own->item.slot + 1 : 0];
}

static void begin_item(slot *own, int64_t number) {
    own->item.number = number;
    own->stage = 0;
    own->is_dropped = false;
}

static void leave(pipeline *line) {
    if (atomic_fetch_sub(&line->in_flight, 1) == 1)
        sy_group_finish(&line->group);
}

/* Moves an item on from the stage that it has passed. Returns the slot to go on with, which is the
 * next item's if only that can. If there is none, the pipeline may be gone. */
static slot *advance(pipeline *line, slot *own, sy_seat *seat) {
    int stage = own->stage++;
    int64_t number = own->item.number;
    if (stage == 0 && (own->is_end || number >= atomic_load(&line->end))) {
        leave(line);
        return NULL;
    }
    if (stage == 0)
        atomic_fetch_add(&line->in_flight, 1);
    slot *after = next_slot(line, own);
    bool wakes = !line->stages[stage].parallel && is_second(after, stage),
         is_last = stage + 1 == line->stage_count;
    if (is_last)
        begin_item(own, number + line->slot_count);
    bool goes_on = line->stages[own->stage].parallel || is_second(own, own->stage);
    if (wakes && goes_on) {
        sy_job job = job_of(line, after);
        sy_seat_push(seat, &job);
    }
    if (is_last)
        leave(line);
    return goes_on ? own : wakes ? after : NULL;
}

static void proceed(pipeline *line, slot *own, sy_status status, sy_seat *seat) {
    for (;; status = call_stage(line, own)) {
        if (status == SY_PENDING && !own->is_end &&
            (status = launch_graph(line, own)) == SY_PENDING)
            return;
        own->graph = NULL;
        if (status != SY_OK && status != SY_PENDING)
            fail(line, own, status);
        own = advance(line, own, seat);
        if (!own)
            return;
    }
}

static void run_job(const sy_job *job, sy_seat *seat) {
    pipeline *line = SY_OWNER(job->work, pipeline, work);
    slot *own = &line->slots[job->index];
    if (!own->graph) {
        proceed(line, own, call_stage(line, own), seat);
        return;
    }
    sy_status status = sy_failure_raise(&own->graph->result);
    sy_graph_retire(own->graph);
    proceed(line, own, status, seat);
}

/* The sprinter touches no flag, and no slot but that of its own item. */
static sy_job hand_over(sy_sprint *sprint, uint64_t position) {
    pipeline *line = SY_OWNER(sprint, pipeline, sprint);
    int64_t number = (int64_t)(position / (uint64_t)line->stage_count);
    int stage = (int)(position % (uint64_t)line->stage_count);
    slot *own = &line->slots[number % line->slot_count], *after = next_slot(line, own);
    for (int64_t later = number + 1; later < number + line->slot_count; later++) {
        slot *free_slot = &line->slots[later % line->slot_count];
        begin_item(free_slot, later);
        atomic_init(&free_slot->flags[0], 1);
    }
    for (int other = 1; other < line->stage_count; other++)
        if (other != stage)
            atomic_init(&(other > stage ? own : after)->flags[other], 1);
    atomic_init(&line->in_flight, 1 + (size_t)(stage > 0));
    return stage > 0 && is_second(after, 0) ? job_of(line, after) : (sy_job){0};
}

static void sprint(pipeline *line, sy_seat *seat) {
    const sy_stage *stages = line->stages;
    sy_sprint_begin(&line->sprint, line->runtime->sched, &line->group);
    slot *own = line->slots, *previous = own;
    int64_t number = 0;
    uint64_t position = 0;
    int stage = 0;
    for (uint64_t end = 0;
         position == end && (end += sy_sprint_leg(&line->sprint, position)) > position;)
        for (; position < end && sy_sprint_reach(&line->sprint, position); position++) {
            if (stage == 0)
                begin_item(own, number);
            own->stage = stage;
            sy_status status =
                own->is_dropped ? SY_OK : stages[stage].run(&own->item, stages[stage].arg);
            if (__builtin_expect(status != SY_OK, 0)) {
                sy_sprint_stop(&line->sprint, position, false, seat);
                proceed(line, own, status, seat);
                return;
            }
            previous = own;
            if (++stage == line->stage_count) {
                stage = 0;
                number++;
                own = next_slot(line, own);
            }
        }

    if (sy_sprint_stop(&line->sprint, position, false, seat) < position) {
        proceed(line, previous, SY_OK, seat);
        return;
    }
    if (stage == 0)
        begin_item(own, number);
    own->stage = stage;
    proceed(line, own, call_stage(line, own), seat);
}

static sy_status check(const sy_runtime *runtime, int slots, sy_stages stages) {
    SY_TRY(sy_runtime_check(runtime));
    if (slots < 1 || slots > MOST_SLOTS)
        return sy_fail(SY_INVALID, "slots is %d, not 1 to %d", slots, MOST_SLOTS);
    if (!stages.stage || stages.count < 1 || stages.count > MOST_STAGES)
        return sy_fail(SY_INVALID, "there are %d stages, not 1 to %d",
                       stages.stage ? stages.count : 0, MOST_STAGES);
    for (int i = 0; i < stages.count; i++)
        if (!stages.stage[i].run)
            return sy_fail(SY_INVALID, "stage %d has no function", i);
    return stages.stage[0].parallel
               ? sy_fail(SY_INVALID, "the first stage makes the items, and must be serial")
               : SY_OK;
}

static sy_status run(pipeline *line, atomic_uchar *flags, int64_t pitch) {
    sy_runtime *runtime = line->runtime;
    for (int i = 0; i < line->slot_count; i++)
        line->slots[i] = (slot){.item.slot = i, .line = line, .flags = flags + i * pitch};
    sy_visit visit;
    SY_TRY(sy_group_begin(runtime->sched, &line->group, false));
    SY_TRY(sy_visit_begin(runtime->sched, &line->group, &visit));
    if (!runtime->trace && (runtime->threads == 1 || runtime->has_barrier)) {
        sprint(line, visit.seat);
    } else {
        hand_over(&line->sprint, 0);
        proceed(line, line->slots, call_stage(line, line->slots), visit.seat);
    }
    sy_visit_end(&visit, SY_FOREVER);
    for (int i = 0; i < line->slot_count; i++)
        free(line->slots[i].start);
    return sy_failure_raise(&line->failure);
}

sy_status sy_pipeline_run(sy_runtime *runtime, int slots, sy_stages stages) {
    SY_TRY(sy_in_call("pipeline_run", check(runtime, slots, stages)));
    int64_t pitch = sy_round_up(stages.count, SY_CACHE_LINE);
    atomic_uchar *flags = calloc((size_t)slots, (size_t)pitch);
    pipeline line = {.runtime = sy_runtime_retain(runtime),
                     .stages = stages.stage,
                     .stage_count = stages.count,
                     .slot_count = slots,
                     .slots = aligned_alloc(alignof(slot), (size_t)slots * sizeof(slot)),
                     .work = {run_job},
                     .end = INT64_MAX,
                     .sprint.hand_over = hand_over};
    sy_status status = flags && line.slots ? run(&line, flags, pitch) : sy_fail_memory();
    free(flags);
    free(line.slots);
    sy_runtime_release(runtime);
    return sy_in_call("pipeline_run", status);
}
