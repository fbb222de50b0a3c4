/* A convolution's steps. The filters are prepared in one, which is skipped while they stay the
 * same. Winograd's other phases are three more for the first block of tiles, and one for all the
 * rest. */
#include "ops/conv/conv.h"

#include <string.h>

/* A step's arguments. Those of the filters' step say which form it makes, so they hold no more than
 * that depends on. */
typedef struct errand {
    sy_layer layer;
    sy_conv_scheme scheme;
    int64_t input_strides[3];
    uint8_t first_phase, last_phase;
    bool is_for_the_rest;
    uint8_t arrays[SY_CONV_ARRAYS]; /* what each access is */
} errand;

_Static_assert(sizeof(errand) <= SY_STEP_BYTES, "a step holds its arguments");

typedef struct planner {
    sy_plan *plan;
    sy_conv_job job;
    const sy_array *arrays[SY_CONV_ARRAYS];
} planner;

static const sy_conv_implementation *implementation_for(const sy_device *device) {
    return device->backend->id == SY_BACKEND_CPU ? &sy_conv_cpu : &sy_conv_gpu;
}

static sy_tensor tensor_of(const sy_array *array) {
    sy_tensor made = {array->offset / (int64_t)sizeof(float)};
    memcpy(made.strides, array->view.strides, sizeof made.strides);
    return made;
}

static sy_status run(const sy_step *step, sy_device *device, void *stream) {
    const errand *own = (const errand *)step->arguments;
    sy_conv_job job = {own->layer, own->scheme};
    memcpy(job.tensors[SY_INPUT].strides + 1, own->input_strides, sizeof own->input_strides);
    for (size_t i = 0; i < step->count; i++) {
        const sy_array *array = step->accesses[i].array;
        job.storages[own->arrays[i]] =
            sy_array_is_empty(array) ? NULL : array->storage->copies[device->index].data;
        if (own->arrays[i] < SY_FORM)
            job.tensors[own->arrays[i]] = tensor_of(array);
    }
    int64_t all = sy_layer_tiles(&job.layer), block = job.scheme.block;
    job.first_tile = own->is_for_the_rest ? block : 0;
    do {
        job.tiles = sy_min(block, all - job.first_tile);
        for (int phase = own->first_phase; phase <= own->last_phase; phase++)
            SY_TRY(implementation_for(device)->run(device, stream, (sy_conv_phase)phase, &job));
    } while (own->is_for_the_rest && (job.first_tile += block) < all);
    return SY_OK;
}

#define BIT(array) (1U << (array))

static void add_step(const planner *state, const char *name, sy_conv_phase first,
                     sy_conv_phase last, unsigned reads, unsigned writes) {
    errand own = {state->job.layer, state->job.scheme, .first_phase = (uint8_t)first,
                  .last_phase = (uint8_t)last, .is_for_the_rest = first < last};
    sy_step *step = sy_plan_step(state->plan, name, run, NULL, 0);
    for (int i = 0; i < 2 * SY_CONV_ARRAYS; i++) {
        int array = i % SY_CONV_ARRAYS;
        bool is_output = i >= SY_CONV_ARRAYS;
        if (!state->arrays[array] || !((is_output ? writes : reads & ~writes) & BIT(array)))
            continue;
        own.arrays[step->count] = (uint8_t)array;
        sy_step_access(
            step, state->plan, state->arrays[array],
            (sy_mode)((reads & BIT(array) ? SY_READS : 0) | (is_output ? SY_OVERWRITES : 0)));
    }
    memcpy(step->arguments, &own, sizeof own);
}

static sy_status add_filter_step(planner *state, const sy_conv_needs *needs) {
    const sy_layer *layer = &state->job.layer;
    const sy_conv_scheme *scheme = &state->job.scheme;
    sy_step *step = sy_plan_step(state->plan,
                                 scheme->is_winograd && !scheme->has_few_tiles ? "filter transform"
                                                                               : "pack filters",
                                 run, NULL, 0);
    errand *own = (errand *)step->arguments; /* whose padding stays zero */
    own->layer = (sy_layer){0,
                            layer->groups,
                            layer->channels,
                            layer->filters,
                            .window = {layer->window[0], layer->window[1]},
                            .dilation = {layer->dilation[0], layer->dilation[1]}};
    own->scheme.is_winograd = scheme->is_winograd;
    own->scheme.is_plain = scheme->is_plain;
    own->scheme.goes_by_patches = scheme->goes_by_patches;
    own->scheme.goes_by_taps = scheme->goes_by_taps;
    own->scheme.has_few_tiles = scheme->has_few_tiles;
    if (needs->form_follows_input)
        memcpy(own->input_strides, state->job.tensors[SY_INPUT].strides + 1,
               sizeof own->input_strides);
    own->arrays[0] = SY_FILTERS;
    own->arrays[1] = SY_FORM;
    return sy_plan_derive(state->plan, step, state->arrays[SY_FILTERS], needs->bytes[SY_FORM],
                          &state->arrays[SY_FORM]);
}

static void add_steps(const planner *state) {
    const sy_conv_scheme *scheme = &state->job.scheme;
    /* Winograd's last phase needs the input and the filters for the tiles that it recomputes. */
    unsigned given = BIT(SY_INPUT) | BIT(SY_FILTERS) | BIT(SY_BIAS), form = BIT(SY_FORM);
    unsigned tiles = BIT(SY_TILES), products = BIT(SY_PRODUCTS), output = BIT(SY_OUTPUT);
    if (!scheme->has_phases) {
        add_step(state,
                 scheme->is_winograd ? "input transform, products, inverse transform" : "conv",
                 SY_CONVOLVE, SY_CONVOLVE, given | form, tiles | output);
        return;
    }
    add_step(state, "input transform", SY_TRANSFORM_INPUT, SY_TRANSFORM_INPUT, BIT(SY_INPUT),
             tiles);
    add_step(state, "products", SY_MULTIPLY, SY_MULTIPLY, form | tiles, products);
    add_step(state, "inverse transform", SY_TRANSFORM_OUTPUT, SY_TRANSFORM_OUTPUT,
             given | tiles | products, output);
    if (scheme->block < sy_layer_tiles(&state->job.layer))
        add_step(state, "the same for the other tiles", SY_TRANSFORM_INPUT, SY_TRANSFORM_OUTPUT,
                 given | form | output, tiles | products | output);
}

bool sy_conv_takes_winograd(const sy_conv_arguments *arguments, const sy_device *device) {
    const sy_layer *layer = &arguments->layer;
    if (arguments->algorithm != SY_CONV_AUTO)
        return arguments->algorithm == SY_CONV_WINOGRAD && layer->channels > 0;
    return sy_layer_suits_winograd(layer) &&
           implementation_for(device)->prefers_winograd(arguments, device);
}

static int64_t scratch_of(const sy_conv_needs *needs) {
    return needs->bytes[SY_TILES] + needs->bytes[SY_PRODUCTS];
}

/* Where Winograd was only preferred, a small workspace rules it out. */
static sy_status arrange(const sy_conv_arguments *given, sy_device *device, sy_conv_job *job,
                         sy_conv_needs *needs) {
    for (bool is_winograd = sy_conv_takes_winograd(given, device);; is_winograd = false) {
        job->scheme = (sy_conv_scheme){is_winograd, given->is_plain};
        for (int i = 0; i < 2; i++) {
            const int64_t *strides = job->tensors[i ? SY_OUTPUT : SY_INPUT].strides;
            job->scheme.channels_are_dense[i] = sy_abs(strides[1]) < sy_abs(strides[3]);
        }
        *needs = (sy_conv_needs){0};
        SY_TRY(implementation_for(device)->arrange(device, given->workspace_bytes, job, needs));
        if (scratch_of(needs) <= given->workspace_bytes)
            return SY_OK;
        if (!is_winograd || given->algorithm == SY_CONV_WINOGRAD)
            return sy_fail(SY_INVALID,
                           "workspace_bytes is %" PRId64 ", but this layer needs %" PRId64 " on %s",
                           given->workspace_bytes, scratch_of(needs), device->name);
    }
}

static sy_status recall_or_arrange(const sy_conv_arguments *given, sy_plan *plan, sy_conv_job *job,
                                   sy_conv_needs *needs) {
    struct {
        sy_conv_arguments given;
        sy_tensor tensors[SY_FORM];
    } facts;
    struct decision {
        sy_layer layer;
        sy_conv_scheme scheme;
        sy_conv_needs needs;
    } kept;
    _Static_assert(sizeof kept <= SY_DECISION_BYTES, "a queue can keep it");
    memcpy(&facts.given, given, sizeof facts.given);
    memcpy(facts.tensors, job->tensors, sizeof facts.tensors);
    sy_question question = sy_plan_question(plan, &facts, sizeof facts);
    if (sy_plan_recall(plan, question, &kept, sizeof kept)) {
        job->layer = kept.layer;
        job->scheme = kept.scheme;
        *needs = kept.needs;
        return SY_OK;
    }
    SY_TRY(arrange(given, plan->device, job, needs));
    kept = (struct decision){job->layer, job->scheme, *needs};
    sy_plan_remember(plan, question, &kept, sizeof kept);
    return SY_OK;
}

sy_status sy_conv_plan(const sy_operation *operation, sy_plan *plan) {
    const sy_conv_arguments *given = operation->arguments;
    planner state = {plan, {given->layer}};
    const sy_access *access = operation->accesses;
    for (int i = 0; i < SY_FORM; i++)
        if (i != SY_BIAS || given->layer.has_bias)
            state.job.tensors[i] = tensor_of(state.arrays[i] = (access++)->array);
    plan->algorithm = "direct";
    if (sy_array_is_empty(state.arrays[SY_OUTPUT]))
        return SY_OK;

    sy_conv_needs needs;
    SY_TRY(recall_or_arrange(given, plan, &state.job, &needs));
    plan->algorithm = state.job.scheme.is_winograd ? "winograd" : "direct";
    if (needs.bytes[SY_FORM] > 0)
        SY_TRY(add_filter_step(&state, &needs));
    for (int i = SY_TILES; i <= SY_PRODUCTS; i++)
        if (needs.bytes[i] > 0)
            SY_TRY(sy_plan_scratch(plan, needs.bytes[i], &state.arrays[i]));
    add_steps(&state);
    return SY_OK;
}
