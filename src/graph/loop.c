/* A program as the body of a loop that stays on its device. */
#include "graph/program.h"

#include <stdlib.h>

/* The device that does all of the program, if that touches only its own memory. Steps that derive
 * kept forms do not count, since the first pass has run them. */
static sy_device *sole_device(const sy_program *program) {
    sy_device *device = NULL;
    for (uint32_t item = 0; item < program->items.count; item++) {
        const sy_step_node *step = sy_program_step(program, item);
        if (program->items.calls[item].run == sy_pass || (step && step->step.derives))
            continue;
        if (!step || !sy_step_merges(step) || (device && device != step->device))
            return NULL;
        device = step->device;
        for (size_t i = 0; i < step->node.count; i++)
            if (step->node.accesses[i].space != device->index)
                return NULL;
    }
    return device;
}

static sy_status capture(sy_program *program, sy_device *device, sy_program_loop *loop) {
    const sy_dag *items = &program->items;
    sy_capture recording = {.device = device,
                            .members = calloc(items->count, sizeof(uint32_t)),
                            .count = items->count,
                            .tails = (void **)calloc(items->count, sizeof(void *)),
                            .loop = loop};
    sy_status status = recording.members && recording.tails ? SY_OK : sy_fail_memory();
    for (uint32_t item = 0; item < items->count && status == SY_OK; item++) {
        recording.members[item] = sy_dag_at(items, item);
        status = sy_dag_add(&recording.before, (sy_call){0}, NULL);
    }
    for (uint32_t item = 0; item < items->count; item++)
        SY_EACH_EDGE (edge, items, item)
            status = status == SY_OK ? sy_dag_link(&recording.before, edge->to, item) : status;
    if (status == SY_OK)
        status = sy_program_capture(program, &recording, &loop->segment);
    sy_dag_free(&recording.before);
    free(recording.members);
    free((void *)recording.tails);
    return status;
}

static sy_status make(sy_program *program, sy_program_loop *loop) {
    sy_device *device = sole_device(program);
    if (!device || (loop->condition && !device->backend->capture_begin))
        return SY_UNAVAILABLE;
    sy_array *counter = sy_array_create(device->runtime, SY_I64, SY_RANK_0);
    if (!counter)
        return SY_NO_MEMORY;
    loop->accesses[0] = (sy_access){counter, SY_OVERWRITES, device->index};
    loop->accesses[1] = (sy_access){loop->condition, SY_READS, device->index};
    SY_TRY(sy_accesses_reserve(loop->accesses, 1 + !!loop->condition, device));
    loop->count = 1 + !!loop->condition;
    return capture(program, device, loop);
}

const sy_program_loop *sy_program_loop_for(sy_program *program, const sy_array *condition) {
    sy_program_loop *loop = program->loops;
    while (loop && loop->condition != condition)
        loop = loop->next;
    if (!loop && (loop = sy_arena_take(&program->arena, sizeof *loop))) {
        *loop = (sy_program_loop){.condition = condition ? sy_array_retain(condition) : NULL,
                                  .next = program->loops};
        program->loops = loop;
        if (make(program, loop) != SY_OK)
            loop->segment = NULL;
    }
    return loop && loop->segment ? loop : NULL;
}

typedef struct batch {
    const sy_program_loop *loop;
    int64_t passes;
} batch;

static sy_status launch(const void *work, sy_stream *stream) {
    const batch *next = work;
    const sy_segment_node *segment = next->loop->segment;
    for (int64_t pass = 0; pass < next->passes && !segment->graph; pass++)
        SY_TRY(sy_segment_enqueue(segment, stream));
    if (!segment->graph)
        return SY_OK;
    sy_device *device = stream->device;
    sy_walk set = {.to = sy_array_data(next->loop->accesses[0].array, device->index),
                   .value = (uint64_t)next->passes,
                   .item = sizeof next->passes};
    sy_walk_simplify(&set);
    SY_TRY(device->backend->walk(device, stream->native, &set));
    return sy_segment_enqueue(segment, stream);
}

sy_status sy_program_loop_launch(const sy_program_loop *loop, int64_t passes, sy_fence *fence) {
    const sy_segment_node *segment = loop->segment;
    return sy_enqueue(&(sy_enqueuing){"device loop", segment->node.accesses, segment->node.count,
                                      launch, &(batch){loop, passes}},
                      segment->stream, fence);
}

void sy_program_loops_destroy(sy_program *program) {
    for (const sy_program_loop *loop = program->loops; loop; loop = loop->next) {
        sy_accesses_unreserve(loop->accesses, loop->count);
        sy_array_destroy((sy_array *)loop->accesses[0].array);
        sy_array_release((sy_array *)loop->condition);
    }
}
