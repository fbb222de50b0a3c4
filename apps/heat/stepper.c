/* Taking steps. */
#include "heat/stepper.h"

#include "base/common.h"
#include "base/status.h"

#include <string.h>
#include <strings.h>

enum {
    SHELL_WIDTH = 56 /* narrower rows would waste most of a tile */
};

/* Steps a box of the block from one copy into the other. Cells around it are its open faces. */
static void add_box(const heat_stepper *stepper, sy_queue *queue, sy_spans box, int steps) {
    const heat_field *field = stepper->field;
    sy_stencil_desc desc = stepper->stencil;
    sy_spans around = box;
    for (int axis = 0; axis < 3; axis++) {
        sy_span *span = &around.span[axis];
        const bool *has_neighbour = field->block.has_neighbour[axis];
        if (span->begin > 0 || has_neighbour[0]) {
            desc.faces[axis][0] = (sy_face){SY_OPEN};
            span->begin -= steps;
        }
        if (span->end < field->block.count[axis] || has_neighbour[1]) {
            desc.faces[axis][1] = (sy_face){SY_OPEN};
            span->end += steps;
        }
    }
    sy_array *from = sy_array_slice(field->arrays[HEAT_NOW], around);
    sy_array *to = sy_array_slice(field->arrays[HEAT_OTHER], box);
    sy_array *source = desc.source ? sy_array_slice(desc.source, around) : NULL;
    desc.source = source;
    desc.steps = steps;
    sy_stencil(queue, from, stepper->stencil.source && !source ? NULL : to, &desc);
    sy_array_destroy(source);
    sy_array_destroy(to);
    sy_array_destroy(from);
}

/* The shell is peeled off an axis at a time. What is left reads no halo, so it waits for none. */
static void add_sweep(const heat_stepper *stepper, sy_queue *queue, int steps) {
    const team_block *block = &stepper->field->block;
    sy_spans box = SY_SPANS(SY_SPAN(0, block->count[0]), SY_SPAN(0, block->count[1]),
                            SY_SPAN(0, block->count[2]));
    sy_spans shell[6];
    int count = 0, depth = stepper->field->depth;
    for (int face = 0; stepper->overlaps && face < 6; face++) {
        int axis = face / 2, side = face % 2;
        int64_t thickness = axis == 2 && block->count[2] >= 4 * SHELL_WIDTH ? SHELL_WIDTH : depth;
        if (!block->has_neighbour[axis][side] || block->count[axis] < 4 * thickness)
            continue;
        shell[count] = box;
        sy_span *peeled = &shell[count++].span[axis], *left = &box.span[axis];
        if (side)
            left->end = peeled->begin = left->end - thickness;
        else
            left->begin = peeled->end = thickness;
    }
    add_box(stepper, queue, box, steps);
    for (int i = 0; i < count; i++)
        add_box(stepper, queue, shell[i], steps);
}

/* All ranks record the same exchanges in the same order. A failure shows when the graph is used. */
static sy_graph *graph_for(heat_stepper *stepper, int steps) {
    heat_field *field = stepper->field;
    sy_graph **graph = &stepper->graphs[steps][field->is_swapped];
    if (!*graph) {
        *graph = sy_graph_create(field->runtime, "heat");
        team_exchange(*graph, field->arrays[HEAT_NOW]);
        add_sweep(stepper, sy_graph_queue(*graph, field->device.name), steps);
    }
    return *graph;
}

static sy_status run_or_abandon(sy_graph *graph) {
    sy_status status = sy_graph_run(graph);
    if (status != SY_OK)
        team_abandon();
    return status;
}

static sy_status exchange_source(heat_field *field) {
    sy_graph *graph = sy_graph_create(field->runtime, "source");
    team_exchange(graph, field->arrays[HEAT_SOURCE]);
    sy_status status = run_or_abandon(graph);
    sy_graph_destroy(graph);
    return status;
}

sy_status heat_stepper_begin(heat_field *field, const heat_problem *problem,
                             const heat_settings *settings, heat_stepper *stepper) {
    *stepper = (heat_stepper){field, heat_problem_stencil(problem)};
    stepper->stencil.source = field->arrays[HEAT_SOURCE];
    stepper->stencil.algorithm = settings->algorithm;
    bool is_single = settings->algorithm && strcasecmp(settings->algorithm, "single") == 0;
    stepper->algorithm = is_single ? "single" : "blocked";
    /* Among CPU ranks of one machine, messages are copies by the same cores: nothing to hide. */
    bool is_local = field->is_on_host && field->ranks_on_device == team_size();
    stepper->overlaps = settings->overlap < 0 ? !is_local : settings->overlap;
    return problem->has_source ? exchange_source(field) : SY_OK;
}

void heat_stepper_end(heat_stepper *stepper) {
    for (int steps = 0; steps <= HEAT_MOST_DEPTH; steps++)
        for (int i = 0; i < 2; i++)
            sy_graph_destroy(stepper->graphs[steps][i]);
}

/* An even number of sweeps ends where it began. */
static sy_status advance_alone(heat_stepper *stepper, int64_t steps) {
    heat_field *field = stepper->field;
    int depth = strcmp(stepper->algorithm, "single") == 0 ? 1 : field->depth;
    bool is_odd = sy_divide_up(steps, depth) % 2;
    sy_stencil_desc desc = stepper->stencil;
    desc.steps = steps;
    desc.spare = field->arrays[is_odd ? HEAT_NOW : HEAT_OTHER];
    /* With no spare, a single step leaves its input as it was. */
    if (steps == 1)
        desc.spare = NULL;
    sy_stencil(field->queue, field->arrays[HEAT_NOW], field->arrays[is_odd ? HEAT_OTHER : HEAT_NOW],
               &desc);
    if (is_odd)
        heat_field_swap(field);
    return sy_queue_wait(field->queue);
}

sy_status heat_stepper_advance(heat_stepper *stepper, int64_t steps) {
    if (team_size() == 1)
        return advance_alone(stepper, steps);
    for (int64_t sweeps = sy_divide_up(steps, stepper->field->depth); sweeps > 0; sweeps--) {
        int levels = (int)sy_divide_up(steps, sweeps);
        SY_TRY(run_or_abandon(graph_for(stepper, levels)));
        heat_field_swap(stepper->field);
        stepper->exchanges++;
        steps -= levels;
    }
    return SY_OK;
}

sy_status heat_stepper_draw(heat_stepper *stepper, const char *path) {
    sy_graph *graph = graph_for(stepper, stepper->field->depth);
    return team_agree(team_rank() == 0 ? sy_graph_write_dot(graph, path) : SY_OK);
}
