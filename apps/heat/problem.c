/* A problem's physics. */
#include "heat/problem.h"

#include "base/status.h"

#include <math.h>

enum {
    USUAL_STEPS = 1000
};

static const char AXES[] = "zyx";

static sy_face face_of(const heat_problem *problem, int axis, int side) {
    const double *values = problem->wall_values[axis][side];
    double spacing = problem->spacing[axis];
    switch (problem->wall_kinds[axis][side]) {
    case HEAT_INSULATED:
        return sy_wall_insulated();
    case HEAT_FIXED:
        return sy_wall_fixed(values[0]);
    case HEAT_FLUX:
        return sy_wall_flux(values[0], problem->conductivity, spacing);
    case HEAT_CONVECTIVE:
        return sy_wall_convective(values[0], values[1], problem->conductivity, spacing);
    default:
        return (sy_face){SY_PERIODIC};
    }
}

/* Diffusivity over the spacing squared. It is 0 along one cell that no heat crosses the ends of. */
static double rate_of(const heat_problem *problem, int axis) {
    const int64_t *kinds = problem->wall_kinds[axis];
    if (problem->grid[axis] == 1 && kinds[0] <= HEAT_INSULATED && kinds[1] <= HEAT_INSULATED)
        return 0;
    return problem->diffusivity / (problem->spacing[axis] * problem->spacing[axis]);
}

sy_stencil_desc heat_problem_stencil(const heat_problem *problem) {
    sy_stencil_desc desc = {0};
    for (int axis = 0; axis < 3; axis++) {
        desc.weights[axis] = rate_of(problem, axis) * problem->dt;
        for (int side = 0; side < 2; side++)
            desc.faces[axis][side] = face_of(problem, axis, side);
    }
    return desc;
}

double heat_problem_drift(const heat_problem *problem, double source_sum) {
    sy_stencil_desc desc = heat_problem_stencil(problem);
    double change = source_sum / heat_cells(problem->grid);
    for (int axis = 0; axis < 3; axis++)
        for (int side = 0; side < 2; side++) {
            const sy_face *face = &desc.faces[axis][side];
            if (face->kind == SY_WALL && face->factor < 1)
                return 0;
            change += desc.weights[axis] * face->offset / (double)problem->grid[axis];
        }
    return change / problem->dt;
}

static sy_status settle_material(heat_problem *problem) {
    double *diffusivity = &problem->diffusivity, *conductivity = &problem->conductivity;
    double *capacity = &problem->capacity;
    int given = (*diffusivity > 0) + (*conductivity > 0) + (*capacity > 0);
    if (given == 3 || (given < 2 && *diffusivity == 0))
        return sy_fail(SY_INVALID, "give --diffusivity, or any two of that, --conductivity and "
                                   "--heat-capacity");
    if (*diffusivity == 0)
        *diffusivity = *conductivity / *capacity;
    else if (*conductivity > 0)
        *capacity = *conductivity / *diffusivity;
    else
        *conductivity = *diffusivity * *capacity;
    return SY_OK;
}

static sy_status check_wall(const heat_problem *problem, int axis, int side) {
    const int64_t *kinds = problem->wall_kinds[axis];
    char name = AXES[axis], sign = "-+"[side];
    if (kinds[side] == HEAT_NO_WALL_GIVEN)
        return sy_fail(SY_INVALID,
                       "the face %c%c needs a wall, as in --wall %c%c=fixed:20 or --wall "
                       "all=insulated",
                       name, sign, name, sign);
    if (kinds[side] == HEAT_PERIODIC && kinds[!side] > HEAT_PERIODIC)
        return sy_fail(SY_INVALID, "the face %c%c is periodic, but the opposite one is not", name,
                       sign);
    if (kinds[side] >= HEAT_FLUX && problem->conductivity == 0)
        return sy_fail(SY_INVALID, "the wall %c%c needs --conductivity", name, sign);
    return SY_OK;
}

static sy_status make_reference(const heat_settings *settings, heat_problem *problem) {
    bool has_more = settings->source.is_given || problem->spacing[0] > 0 ||
                    problem->diffusivity + problem->conductivity + problem->capacity > 0;
    for (int i = 0; i < 6; i++) {
        has_more |= problem->wall_kinds[i / 2][i % 2] != HEAT_NO_WALL_GIVEN;
        problem->wall_kinds[i / 2][i % 2] = HEAT_PERIODIC;
    }
    problem->is_reference = true;
    problem->diffusivity = 1;
    return has_more ? sy_fail(SY_INVALID, "a problem of your own needs --init: a .npy file, or one "
                                          "temperature")
                    : SY_OK;
}

sy_status heat_problem_begin(const heat_settings *settings, heat_problem *problem) {
    *problem = settings->problem;
    problem->has_source = settings->source.is_given;
    if (!settings->start.is_given)
        return make_reference(settings, problem);
    if (problem->spacing[0] == 0)
        return sy_fail(SY_INVALID, "give --spacing, the side of a cell in metres");
    SY_TRY(settle_material(problem));
    for (int i = 5; i >= 0; i--)
        SY_TRY(check_wall(problem, i / 2, !(i % 2)));
    return SY_OK;
}

/* Beside a wall that cools it, a cell keeps less of itself. With this step it keeps a tenth or
 * more, so the field never overshoots or rings. */
static double gentle_step(const heat_problem *problem) {
    double rate = 0;
    for (int axis = 0; axis < 3; axis++) {
        double low = fmin(face_of(problem, axis, 0).factor, 0);
        double high = fmin(face_of(problem, axis, 1).factor, 0);
        rate += rate_of(problem, axis) *
                (2 - (problem->grid[axis] == 1 ? low + high : fmin(low, high)));
    }
    return 0.9 / (rate > 0 ? rate : problem->diffusivity / pow(problem->spacing[0], 2));
}

/* Forgives the rounding of a quotient that is meant to be whole. */
static double steps_for(double time, double dt) {
    return ceil(time / dt * (1 - 1e-12));
}

/* The six digits that a message shows, which must themselves be stable. */
static double rounded_down(double value) {
    double unit = pow(10, floor(log10(value)) - 5);
    return floor(value / unit * (1 + 1e-13)) * unit;
}

sy_status heat_problem_finish(const heat_settings *settings, heat_problem *problem) {
    double finest = INFINITY, rate = 0;
    for (int axis = 0; axis < 3; axis++) {
        if (problem->is_reference)
            problem->spacing[axis] = 1 / (double)problem->grid[axis];
        finest = fmin(finest, problem->spacing[axis]);
        rate += rate_of(problem, axis);
    }
    if (!isfinite(rate))
        return sy_fail(SY_INVALID, "the spacing is too fine for the diffusivity to compute with");
    problem->dt = problem->asked_dt > 0   ? problem->asked_dt
                  : problem->is_reference ? 0.1 * finest * finest
                                          : gentle_step(problem);
    if (problem->dt * 2 * rate > 1 + 1e-12)
        return sy_fail(SY_INVALID,
                       "--dt is %g s, which is unstable; the largest stable one is %g s",
                       problem->dt, rounded_down(1 / (2 * rate)));
    if (settings->time > 0)
        problem->dt = settings->time / steps_for(settings->time, problem->dt);
    return SY_OK;
}

sy_status heat_goal_settle(const heat_settings *settings, const heat_problem *problem,
                           heat_goal *goal) {
    if (settings->steps >= 0 && settings->time > 0)
        return sy_fail(SY_INVALID, "give either --nbiter or --time, not both");
    double steps =
        settings->time > 0 ? steps_for(settings->time, problem->dt) : (double)settings->steps;
    if (!(steps < (double)HEAT_MOST_STEPS))
        return sy_fail(SY_INVALID, "--time %g would take %.3g steps of %g s", settings->time, steps,
                       problem->dt);
    if (steps >= 0 || settings->steady > 0)
        *goal = (heat_goal){steps >= 0 ? (int64_t)steps : HEAT_MOST_STEPS, settings->steady};
    else if (!settings->resume)
        *goal = (heat_goal){USUAL_STEPS};
    return SY_OK;
}
