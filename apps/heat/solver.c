/* The main loop: stretches of steps, and between them whatever is due. */
#include "heat/pictures.h"
#include "heat/setup.h"
#include "heat/slices.h"
#include "heat/stepper.h"

#include "base/common.h"

#include <math.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>

enum {
    REFERENCE_SLICE_EVERY = 10,
    USUAL_FRAMES = 50,
    STEADY_TEST_EVERY = 100,
    LONGEST_STRETCH = 4800
};

typedef enum request {
    NO_REQUEST,
    SAVE,
    SAVE_AND_STOP
} request;

typedef struct solver {
    const heat_settings *settings;
    heat_result *result;
    heat_state state;
    heat_field field;
    heat_stepper stepper;
    heat_slices slices;
    heat_pictures pictures;
    heat_series series;
    int64_t slice_every, frame_every, stretch;
    bool has_saved;
} solver;

static atomic_bool wants_save, wants_stop;

static void note_signal(int number) {
    atomic_store(number == SIGTERM ? &wants_stop : &wants_save, true);
}

static void catch_signals(const heat_settings *settings) {
    struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
    signal(SIGXFSZ, SIG_IGN); /* a limit on a file's size is then an error like a full disk */
    if (settings->checkpoint) {
        sigaction(SIGUSR1, &action, NULL);
        sigaction(SIGTERM, &action, NULL);
    }
}

/* A signal to any rank counts for all. */
static request agreed_request(void) {
    double most = atomic_exchange(&wants_save, false) ? SAVE : NO_REQUEST;
    if (atomic_load(&wants_stop))
        most = SAVE_AND_STOP;
    team_take_most(&most, 1);
    return (request)most;
}

static sy_status timed(solver *own, heat_timer timer, double start, int64_t calls,
                       sy_status status) {
    own->result->seconds[timer] += sy_now() - start;
    own->result->calls[timer] += calls;
    return status;
}

static double time_of(const solver *own) {
    return (double)own->state.step * own->state.problem.dt;
}

static bool is_due(int64_t step, int64_t every) {
    return every > 0 && step % every == 0;
}

static int64_t until_due(int64_t step, int64_t every) {
    return every > 0 ? every - step % every : INT64_MAX;
}

/* About a tenth of a second, so that signals are answered soon. */
static int64_t stretch_for(const heat_field *field) {
    double updates = field->device.is_gpu ? 4e10 : 1e8 * sy_runtime_threads(field->runtime);
    double negated = -fmin(updates / heat_cells(field->block.count), LONGEST_STRETCH);
    team_take_most(&negated, 1);
    return sy_round_up((int64_t)-negated + 1, 2 * field->depth);
}

static sy_status begin(solver *own) {
    const heat_settings *settings = own->settings;
    const heat_state *state = &own->state;
    SY_TRY(heat_set_up(settings, &own->state, &own->field));
    SY_TRY(heat_pictures_begin(&own->pictures, settings, &state->problem, state->step));
    SY_TRY(heat_stepper_begin(&own->field, &state->problem, settings, &own->stepper));
    if (settings->dot)
        SY_TRY(heat_stepper_draw(&own->stepper, settings->dot));

    own->result->first_step = state->step;
    own->stretch = stretch_for(&own->field);
    own->slice_every = settings->slice_every >= 0    ? settings->slice_every
                       : state->problem.is_reference ? REFERENCE_SLICE_EVERY
                                                     : 0;
    bool is_open_ended = state->goal.steady > 0;
    if (settings->gif || settings->series)
        own->frame_every = settings->frame_every ? settings->frame_every
                           : is_open_ended
                               ? 10 * STEADY_TEST_EVERY
                               : sy_max(sy_divide_up(state->goal.step, USUAL_FRAMES), 1);
    if (!settings->series)
        return SY_OK;
    int64_t first = state->step, last = state->goal.step, every = own->frame_every;
    int64_t frames = sy_divide_up(last, every) - sy_divide_up(first, every) + 1;
    return heat_series_begin(&own->series, settings->series, &state->problem, time_of(own),
                             is_open_ended ? sy_min(frames, USUAL_FRAMES) : frames);
}

static sy_status write_frame(solver *own) {
    if (own->settings->series)
        SY_TRY(heat_series_add(&own->series, &own->field, time_of(own)));
    return own->settings->gif ? heat_pictures_add_frame(&own->pictures, &own->field, time_of(own))
                              : SY_OK;
}

/* The animation is brought up to date after it, since a resumed run begins another. */
static sy_status save(solver *own) {
    if (!own->has_saved)
        SY_TRY(heat_check_outputs(own->settings)); /* another run may have taken the name */
    SY_TRY(heat_checkpoint_write(own->settings->checkpoint, &own->state, &own->field));
    own->has_saved = true;
    return heat_pictures_flush(&own->pictures);
}

static sy_status write_what_is_due(solver *own, bool is_last, request asked) {
    const heat_settings *settings = own->settings;
    int64_t step = own->state.step;
    bool slices = !is_last && is_due(step, own->slice_every);
    bool frames = own->frame_every && (is_last || is_due(step, own->frame_every));
    bool saves = settings->checkpoint &&
                 (is_last || asked != NO_REQUEST ||
                  (step > own->result->first_step && is_due(step, settings->checkpoint_every)));
    double start = sy_now();
    sy_status status = slices ? heat_slices_write(&own->slices, &own->field, step) : SY_OK;
    if (status == SY_OK && frames)
        status = write_frame(own);
    if (status == SY_OK && saves)
        status = save(own);
    return timed(own, HEAT_FILES, start, slices + frames + saves, status);
}

static sy_status advance(solver *own, int64_t steps) {
    double start = sy_now();
    own->state.step += steps;
    return timed(own, HEAT_STEPS, start, steps,
                 steps > 0 ? heat_stepper_advance(&own->stepper, steps) : SY_OK);
}

static sy_status take_stretch(solver *own) {
    const heat_goal *goal = &own->state.goal;
    int64_t step = own->state.step, test_every = goal->steady > 0 ? STEADY_TEST_EVERY : 0;
    int64_t steps = sy_min(goal->step - step, own->stretch);
    const int64_t intervals[] = {own->slice_every, own->frame_every,
                                 own->settings->checkpoint_every, test_every};
    for (size_t i = 0; i < SY_LENGTH(intervals); i++)
        steps = sy_min(steps, until_due(step, intervals[i]));
    if (!is_due(step + steps, test_every))
        return advance(own, steps);

    double change = 0;
    SY_TRY(advance(own, steps - 1));
    SY_TRY(advance(own, 1));
    SY_TRY(heat_field_change(&own->field, &change));
    own->result->is_steady = change <= goal->steady * own->state.problem.dt;
    return SY_OK;
}

static sy_status loop(solver *own) {
    const heat_settings *settings = own->settings;
    heat_result *result = own->result;
    for (;;) {
        bool is_last = own->state.step == own->state.goal.step || result->is_steady;
        request asked = settings->checkpoint ? agreed_request() : NO_REQUEST;
        SY_TRY(write_what_is_due(own, is_last, asked));
        result->was_stopped = asked == SAVE_AND_STOP && !is_last;
        if (is_last || result->was_stopped)
            break;
        if (settings->show_progress)
            settings->show_progress(
                own->state.step, own->state.goal.step < HEAT_MOST_STEPS ? own->state.goal.step : 0);
        SY_TRY(take_stretch(own));
    }
    double start = sy_now();
    return timed(own, HEAT_FILES, start, 0, team_agree(heat_slices_end(&own->slices)));
}

static sy_status write_results(solver *own) {
    const heat_settings *settings = own->settings;
    if (settings->output)
        SY_TRY(heat_write_result(settings->output, &own->state.problem, &own->field));
    SY_TRY(heat_pictures_flush(&own->pictures));
    if (settings->png)
        SY_TRY(heat_pictures_write_png(&own->pictures, &own->field, time_of(own)));
    return settings->series ? heat_series_trim(&own->series) : SY_OK;
}

static sy_status measure(solver *own) {
    const heat_problem *problem = &own->state.problem;
    heat_result *result = own->result;
    if (problem->is_reference)
        return heat_field_error(&own->field, problem, time_of(own), &result->l2_norm);
    heat_measures found;
    SY_TRY(heat_field_measure(&own->field, HEAT_NOW, &found));
    if (isnan(found.sum))
        return sy_fail(SY_TASK_FAILED, "the temperatures have grown past what f64 holds");
    const double *spacing = problem->spacing;
    result->minimum = found.minimum;
    result->maximum = found.maximum;
    result->mean = found.sum / heat_cells(problem->grid);
    result->energy = found.sum * heat_capacity(problem) * spacing[0] * spacing[1] * spacing[2];
    return SY_OK;
}

static void describe_run(const solver *own, heat_result *result) {
    const team_block *block = &own->field.block;
    result->problem = own->state.problem;
    result->step = own->state.step;
    result->algorithm = own->stepper.algorithm;
    memcpy(result->device, own->field.device.name, sizeof result->device);
    for (int axis = 0; axis < 3; axis++) {
        result->parts[axis] = block->parts[axis];
        result->block[axis] = sy_divide_up(block->grid[axis], block->parts[axis]);
    }
    team_halo_counts halo = team_count_halo();
    double *seconds = result->seconds, sent[] = {halo.bytes, halo.messages};
    result->step_seconds = seconds[HEAT_STEPS];
    seconds[HEAT_PACK] = halo.pack_seconds;
    seconds[HEAT_UNPACK] = halo.unpack_seconds;
    seconds[HEAT_MESSAGES] = halo.message_seconds;
    for (int timer = HEAT_PACK; timer <= HEAT_MESSAGES; timer++) {
        result->calls[timer] = own->stepper.exchanges;
        seconds[HEAT_STEPS] =
            fmax(seconds[HEAT_STEPS] - (own->stepper.overlaps ? 0 : seconds[timer]), 0);
    }
    team_take_most(seconds, HEAT_TIMERS);
    team_take_most(sent, 2);
    result->halo_bytes = sent[0];
    result->halo_messages = sent[1];
}

static sy_status solve(solver *own) {
    double begun = sy_now();
    catch_signals(own->settings);
    SY_TRY(begin(own));
    catch_signals(own->settings); /* an OpenCL compiler takes them for itself as it loads */
    double start = sy_now();
    SY_TRY(timed(own, HEAT_LOOP, start, 1, loop(own)));
    if (!own->result->was_stopped) {
        const heat_settings *settings = own->settings;
        SY_TRY(measure(own));
        start = sy_now();
        SY_TRY(timed(own, HEAT_FILES, start, !!settings->output + !!settings->png,
                     write_results(own)));
    }
    timed(own, HEAT_TOTAL, begun, 1, SY_OK);
    describe_run(own, own->result);
    return SY_OK;
}

sy_status heat_solve(sy_runtime *runtime, const heat_settings *settings, heat_result *result) {
    *result = (heat_result){0};
    solver own = {settings, result, .field.runtime = runtime};
    sy_failure failure = {SY_OK};
    sy_failure_keep(&failure, solve(&own));
    heat_slices_end(&own.slices);
    heat_pictures_end(&own.pictures);
    heat_stepper_end(&own.stepper);
    heat_field_destroy(&own.field);
    return sy_failure_raise(&failure);
}
