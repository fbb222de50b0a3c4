/* The kernels that set and measure a field. */
#include "heat/field.h"

#include "base/status.h"

#include <float.h>
#include <math.h>
#include <systole/kernel.h>

/* clang-format off */
/* cos 2 pi (x + y + z), from each axis's cosine and sine. */
#define WAVE(z, y, x)                                                                              \
    ((SY_AT(deep, 0, z) * SY_AT(down, 0, y) - SY_AT(deep, 1, z) * SY_AT(down, 1, y)) *             \
         SY_AT(along, 0, x) -                                                                      \
     (SY_AT(deep, 1, z) * SY_AT(down, 0, y) + SY_AT(deep, 0, z) * SY_AT(down, 1, y)) *             \
         SY_AT(along, 1, x))
#define TURNS SY_IN(double, 2, deep), SY_IN(double, 2, down), SY_IN(double, 2, along)

SY_KERNEL(set_wave, (TURNS, SY_OUT(double, 3, u)), (z, y, x),
    SY_AT(u, z, y, x) = WAVE(z, y, x);
)

SY_KERNEL(square_error, (TURNS, SY_IN(double, 3, u), SY_VALUE(double, decay), SY_SUM(double, sum)), (z, y, x),
    double error = SY_AT(u, z, y, x) - decay * WAVE(z, y, x);
    SY_REDUCE(sum, error * error);
)

SY_KERNEL(scale, (SY_INOUT(double, 3, u), SY_VALUE(double, factor)), (z, y, x),
    SY_AT(u, z, y, x) *= factor;
)

SY_KERNEL(measure, (SY_IN(double, 3, u), SY_SUM(double, sum), SY_MAX(double, negated), SY_MAX(double, most)), (z, y, x),
    SY_REDUCE(sum, SY_AT(u, z, y, x));
    SY_REDUCE(negated, -SY_AT(u, z, y, x));
    SY_REDUCE(most, SY_AT(u, z, y, x));
)

SY_KERNEL(compare, (SY_IN(double, 3, u), SY_IN(double, 3, v), SY_MAX(double, change), SY_MAX(double, size)), (z, y, x),
    SY_REDUCE(change, fabs(SY_AT(u, z, y, x) - SY_AT(v, z, y, x)));
    SY_REDUCE(size, fabs(SY_AT(u, z, y, x)));
)
/* clang-format on */

enum {
    MOST_RESULTS = 3
};

/* A kernel's small arrays. */
typedef struct helpers {
    double values[MOST_RESULTS];
    sy_array *results[MOST_RESULTS], *turns[3];
} helpers;

static void wrap_results(const heat_field *field, helpers *own) {
    for (int i = 0; i < MOST_RESULTS; i++)
        own->results[i] = sy_array_wrap(field->runtime, &own->values[i], SY_F64, SY_RANK_0);
}

/* A failure leaves a NULL, which the launch reports. */
static void make_turns(const heat_field *field, const heat_problem *problem, helpers *own) {
    for (int axis = 0; axis < 3; axis++) {
        int64_t count = field->block.count[axis];
        int64_t first = field->block.first[axis] - problem->grid[axis] / 2;
        sy_array *turns = sy_array_create(field->runtime, SY_F64, SY_SHAPE(2, count));
        sy_view view;
        if (sy_array_map(turns, SY_WRITE, &view) != SY_OK) {
            sy_array_destroy(turns);
            return;
        }
        for (int64_t i = 0; i < count; i++)
            sincos(2 * M_PI * (double)(first + i) * problem->spacing[axis],
                   &SY_ELEMENT(double, view, 1, i), &SY_ELEMENT(double, view, 0, i));
        sy_array_unmap(turns);
        own->turns[axis] = turns;
    }
}

static sy_status finish(const heat_field *field, helpers *own) {
    sy_status status = sy_queue_wait(field->queue);
    for (int i = 0; i < 3; i++) {
        sy_array_destroy(own->results[i]);
        sy_array_destroy(own->turns[i]);
    }
    return team_agree(status);
}

sy_status heat_field_set_reference(heat_field *field, const heat_problem *problem) {
    helpers own = {0};
    sy_array *u = field->cells[HEAT_NOW];
    make_turns(field, problem, &own);
    set_wave(field->queue, sy_range_of(u), own.turns[0], own.turns[1], own.turns[2], u);
    return finish(field, &own);
}

sy_status heat_field_error(heat_field *field, const heat_problem *problem, double time,
                           double *norm) {
    helpers own = {0};
    sy_array *u = field->cells[HEAT_NOW];
    make_turns(field, problem, &own);
    wrap_results(field, &own);
    square_error(field->queue, sy_range_of(u), own.turns[0], own.turns[1], own.turns[2], u,
                 exp(-12 * M_PI * M_PI * time), own.results[0]);
    SY_TRY(finish(field, &own));
    team_add(own.values, 1);
    *norm = sqrt(own.values[0]);
    return SY_OK;
}

sy_status heat_field_scale(heat_field *field, int which, double factor) {
    scale(field->queue, sy_range_of(field->cells[which]), field->cells[which], factor);
    return team_agree(sy_queue_wait(field->queue));
}

sy_status heat_field_measure(heat_field *field, int which, heat_measures *measures) {
    helpers own = {0};
    sy_array *u = field->cells[which];
    wrap_results(field, &own);
    measure(field->queue, sy_range_of(u), u, own.results[0], own.results[1], own.results[2]);
    SY_TRY(finish(field, &own));
    team_add(own.values, 1);
    team_take_most(own.values + 1, 2);
    *measures = isfinite(own.values[0])
                    ? (heat_measures){own.values[0], -own.values[1], own.values[2]}
                    : (heat_measures){NAN, NAN, NAN};
    return SY_OK;
}

sy_status heat_field_change(heat_field *field, double *change) {
    helpers own = {0};
    sy_array *u = field->cells[HEAT_NOW];
    wrap_results(field, &own);
    compare(field->queue, sy_range_of(u), u, field->cells[HEAT_OTHER], own.results[0],
            own.results[1]);
    SY_TRY(finish(field, &own));
    team_take_most(own.values, 2);
    *change = own.values[0] > 8 * DBL_EPSILON * own.values[1] ? own.values[0] : 0;
    return SY_OK;
}
