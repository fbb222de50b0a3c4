/* Settling the problem, dividing its grid, and filling the field. */
#include "heat/setup.h"

#include "base/common.h"

#include <math.h>
#include <string.h>
#include <systole/copy.h>
#include <systole/npy.h>

enum {
    USUAL_SIDE = 128,
    LONGEST_SIDE = 1 << 30
};

static sy_status fail_shape(const char *path, const int64_t found[3], const int64_t wanted[3]) {
    return sy_fail(SY_FILE_ERROR,
                   "%s has the shape (%" PRId64 ", %" PRId64 ", %" PRId64 "), but the grid's "
                   "(nz, ny, nx) is (%" PRId64 ", %" PRId64 ", %" PRId64 ")",
                   path, found[0], found[1], found[2], wanted[0], wanted[1], wanted[2]);
}

static sy_status read_shape(const char *path, sy_shape *shape) {
    SY_TRY(team_agree(sy_npy_describe(path, NULL, shape)));
    if (shape->rank != 3)
        return sy_fail(SY_FILE_ERROR, "%s has %d axes, not 3: [z, y, x]", path, shape->rank);
    if (heat_cells(shape->extent) == 0)
        return sy_fail(SY_FILE_ERROR, "%s has no cells", path);
    return SY_OK;
}

/* The grid is the checkpoint's, the one given, a file's, or what the ranks' blocks make up. */
static sy_status divide(const heat_settings *settings, heat_problem *problem, team_block *block) {
    const char *path = settings->start.path ? settings->start.path : settings->source.path;
    sy_shape shape = {0};
    if (path)
        SY_TRY(read_shape(path, &shape));
    const int64_t *grid = problem->grid[0] ? problem->grid : path ? shape.extent : NULL;
    int64_t cells[3];
    bool periodic[3];
    for (int axis = 0; axis < 3; axis++) {
        cells[axis] = grid                    ? grid[axis]
                      : settings->block[axis] ? settings->block[axis]
                                              : USUAL_SIDE;
        periodic[axis] = problem->wall_kinds[axis][0] == HEAT_PERIODIC;
    }
    SY_TRY(team_divide(cells, !grid, settings->parts, periodic, block));
    memcpy(problem->grid, block->grid, sizeof problem->grid);

    for (int axis = 0; axis < 3; axis++) {
        int64_t asked = settings->block[axis] * block->parts[axis], found = block->grid[axis];
        if (found > LONGEST_SIDE)
            return sy_fail(SY_INVALID, "the grid has more than 2^30 cells along %c", "zyx"[axis]);
        if (asked && asked != found)
            return sy_fail(SY_INVALID,
                           "--n%c makes %" PRId64 " cells, which conflicts with the %" PRId64
                           " of %s",
                           "zyx"[axis], asked, found,
                           settings -> resume ? settings -> resume
                                              : settings -> problem.grid[axis] ? "--grid" : path);
    }
    return SY_OK;
}

static sy_status check_shape(const heat_input *input, const int64_t grid[3]) {
    sy_shape shape = {0};
    if (!input->path)
        return SY_OK;
    SY_TRY(read_shape(input->path, &shape));
    return memcmp(shape.extent, grid, 3 * sizeof *grid) == 0
               ? SY_OK
               : fail_shape(input->path, shape.extent, grid);
}

/* The checksum is what a resumed run's input is compared by. */
static sy_status load(const heat_input *input, heat_field *field, int which, double factor,
                      uint64_t *checksum) {
    sy_array *cells = field->cells[which];
    SY_TRY(team_agree(input->path ? sy_npy_load_part(input->path, field->block.first, cells)
                                  : sy_fill(field->queue, cells, sy_real(input->value))));
    if (factor != 1)
        SY_TRY(heat_field_scale(field, which, factor));
    heat_measures measures;
    SY_TRY(heat_field_measure(field, which, &measures));
    if (isnan(measures.sum))
        return sy_fail(SY_FILE_ERROR, "%s has values that are not finite, or too large",
                       input->path ? input->path : "the input");
    return checksum ? heat_field_checksum(field, which, checksum) : SY_OK;
}

static sy_status load_inputs(const heat_settings *settings, const heat_problem *problem,
                             heat_field *field, heat_problem *sums) {
    bool is_summed = settings->checkpoint || settings->resume;
    if (settings->start.is_given)
        SY_TRY(
            load(&settings->start, field, HEAT_NOW, 1, is_summed ? &sums->start_checksum : NULL));
    if (settings->source.is_given)
        SY_TRY(load(&settings->source, field, HEAT_SOURCE, problem->dt / heat_capacity(problem),
                    is_summed ? &sums->source_checksum : NULL));
    return SY_OK;
}

static sy_status fill_from_checkpoint(const heat_settings *settings, const heat_state *state,
                                      heat_field *field) {
    heat_problem given = {0};
    SY_TRY(load_inputs(settings, &state->problem, field, &given));
    SY_TRY(heat_checkpoint_compare(settings->resume, &state->problem, &given));
    if (state->problem.has_source)
        SY_TRY(heat_checkpoint_read_array(settings->resume, state, field, HEAT_SOURCE));
    return heat_checkpoint_read_array(settings->resume, state, field, HEAT_NOW);
}

static sy_status settle(const heat_settings *settings, heat_state *state, team_block *block) {
    heat_problem *problem = &state->problem, given = settings->problem;
    given.has_source = settings->source.is_given;
    if (settings->resume) {
        SY_TRY(heat_checkpoint_read_state(settings->resume, state));
        SY_TRY(heat_checkpoint_compare(settings->resume, problem, &given));
    } else {
        SY_TRY(heat_problem_begin(settings, problem));
    }
    SY_TRY(divide(settings, problem, block));
    SY_TRY(check_shape(&settings->start, problem->grid));
    SY_TRY(check_shape(&settings->source, problem->grid));
    if (!settings->resume)
        SY_TRY(heat_problem_finish(settings, problem));
    SY_TRY(heat_goal_settle(settings, problem, &state->goal));
    if (state->goal.step < state->step)
        return sy_fail(SY_INVALID,
                       "the run is to end at step %" PRId64 ", but %s is at step %" PRId64,
                       state->goal.step, settings->resume, state->step);
    return SY_OK;
}

static sy_status check_steady_state(const heat_state *state, heat_field *field) {
    heat_measures source = {0};
    if (state->goal.step < HEAT_MOST_STEPS)
        return SY_OK;
    if (state->problem.has_source)
        SY_TRY(heat_field_measure(field, HEAT_SOURCE, &source));
    double drift = heat_problem_drift(&state->problem, source.sum);
    if (fabs(drift) > state->goal.steady)
        return sy_fail(SY_INVALID,
                       "there is no steady state: no wall is fixed or convective, and the mean "
                       "temperature changes by %g K/s for ever",
                       drift);
    return SY_OK;
}

sy_status heat_set_up(const heat_settings *settings, heat_state *state, heat_field *field) {
    heat_problem *problem = &state->problem;
    SY_TRY(settle(settings, state, &field->block));
    SY_TRY(heat_check_outputs(settings));
    /* Heat takes about as many steps to cross a grid as the square of its side. */
    int64_t side = sy_max(sy_max(problem->grid[0], problem->grid[1]), problem->grid[2]);
    int64_t steps = state->goal.step - state->step;
    SY_TRY(heat_field_create(problem, settings->device,
                             state->goal.steady > 0 ? sy_min(steps, side * side) : steps, field));
    SY_TRY(settings->resume        ? fill_from_checkpoint(settings, state, field)
           : problem->is_reference ? heat_field_set_reference(field, problem)
                                   : load_inputs(settings, problem, field, problem));
    return check_steady_state(state, field);
}
