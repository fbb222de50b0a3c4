/* A kernel's state and life, and the calls that take nothing but a kernel. */
#include "ops/kernel/source.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static sy_status check_parameter(const sy_parameter *parameter, bool is_raw) {
    if (!parameter->name || parameter->role > SY_ROLE_VALUE)
        return sy_fail(SY_INVALID, "a parameter has no name or no role");
    if (is_raw && sy_role_reduces(parameter->role))
        return sy_fail(SY_INVALID, "%s is a reduction, which a raw kernel cannot have",
                       parameter->name);
    if (parameter->role == SY_ROLE_VALUE ? parameter->bytes == 0
                                         : !sy_type_size(parameter->type) || parameter->rank < 0 ||
                                               parameter->rank > SY_MAX_RANK)
        return sy_fail(SY_INVALID, "%s has a type or a rank that it cannot have", parameter->name);
    return SY_OK;
}

static int turn_of(sy_role role) {
    return role == SY_ROLE_IN ? 0 : role == SY_ROLE_INOUT ? 1 : role == SY_ROLE_OUT ? 2 : 3;
}

static sy_status place_parameters(const sy_kernel *kernel, sy_kernel_state *state) {
    const sy_parameter *parameters = kernel->parameters.parameter;
    for (int k = 0; k < kernel->parameters.count; k++)
        SY_TRY(check_parameter(&parameters[k], !kernel->body));
    for (int turn = 0; turn <= turn_of(SY_ROLE_SUM); turn++)
        for (int k = 0; k < kernel->parameters.count; k++)
            if (parameters[k].role != SY_ROLE_VALUE && turn_of(parameters[k].role) == turn)
                state->places[k] = state->array_count++;
    for (int k = 0; k < kernel->parameters.count; k++) {
        state->reduction_count += sy_role_reduces(parameters[k].role);
        if (parameters[k].role != SY_ROLE_VALUE)
            continue;
        state->places[k] = (int)state->value_bytes;
        state->value_bytes += (size_t)sy_round_up((int64_t)parameters[k].bytes, 8);
    }
    if (state->value_bytes > SY_MAX_VALUE_BYTES)
        return sy_fail(SY_INVALID, "the values take %zu bytes, but the limit is %d",
                       state->value_bytes, SY_MAX_VALUE_BYTES);
    if (state->reduction_count > SY_MAX_REDUCTIONS)
        return sy_fail(SY_INVALID, "there are %d reductions, but the limit is %d",
                       state->reduction_count, SY_MAX_REDUCTIONS);
    return SY_OK;
}

sy_status sy_kernel_begin(sy_kernel *kernel) {
    if (!kernel)
        return sy_fail_null("the kernel");
    if (sy_state_of(kernel))
        return SY_OK;
    sy_kernel_state *state = malloc(sizeof *state), *none = NULL;
    if (!state)
        return sy_fail_memory();
    *state = (sy_kernel_state){.modules.building = PTHREAD_MUTEX_INITIALIZER, .references = 1};
    sy_status status = place_parameters(kernel, state);
    if (status != SY_OK || !__atomic_compare_exchange_n(&kernel->state, &none, state, false,
                                                        __ATOMIC_RELEASE, __ATOMIC_RELAXED))
        free(state);
    return status;
}

static sy_status copy_text(sy_arena *arena, const char *text, const char **copy) {
    *copy = text ? sy_arena_text(arena, text) : NULL;
    return text && !*copy ? sy_fail_memory() : SY_OK;
}

static sy_status copy_description(const sy_kernel_desc *desc, sy_kernel *kernel) {
    sy_kernel_state *state = kernel->state;
    int count = desc->parameters.count;
    sy_parameter *parameters = sy_arena_take(&state->arena, SY_MAX_PARAMETERS * sizeof *parameters);
    if (!parameters)
        return sy_fail_memory();
    for (int k = 0; k < count; k++) {
        parameters[k] = desc->parameters.parameter[k];
        SY_TRY(copy_text(&state->arena, parameters[k].name, &parameters[k].name));
        SY_TRY(copy_text(&state->arena, parameters[k].type_name, &parameters[k].type_name));
    }
    kernel->parameters.parameter = parameters;
    SY_TRY(copy_text(&state->arena, desc->cuda, &state->sources[SY_BACKEND_CUDA]));
    SY_TRY(copy_text(&state->arena, desc->opencl, &state->sources[SY_BACKEND_OPENCL]));
    return copy_text(&state->arena, desc->name, &kernel->name);
}

static sy_status create(const sy_kernel_desc *desc, sy_kernel **made) {
    if (!desc || !desc->name)
        return sy_fail(SY_INVALID, "%s is NULL", desc ? "name" : "desc");
    if (!desc->cuda && !desc->opencl)
        return sy_fail(SY_INVALID, "cuda and opencl are both NULL");
    int count = desc->parameters.count;
    if (count < 0 || count > SY_MAX_PARAMETERS || (count && !desc->parameters.parameter))
        return sy_fail(SY_INVALID, "parameters is not a list of 0 to %d", SY_MAX_PARAMETERS);
    sy_kernel *kernel = *made = calloc(1, sizeof *kernel);
    if (!kernel)
        return sy_fail_memory();
    kernel->parameters = desc->parameters;
    SY_TRY(sy_kernel_begin(kernel));
    return copy_description(desc, kernel);
}

sy_kernel *sy_kernel_create(const sy_kernel_desc *desc) {
    sy_kernel *kernel = NULL;
    sy_status status = create(desc, &kernel);
    if (status != SY_OK)
        sy_kernel_destroy(kernel);
    return sy_constructed("kernel_create", status, status == SY_OK ? kernel : NULL);
}

void sy_kernel_destroy(sy_kernel *kernel) {
    sy_kernel_state *state = kernel ? kernel->state : NULL;
    if (!kernel || kernel->body || (state && atomic_fetch_sub(&state->references, 1) != 1))
        return;
    if (state) {
        sy_modules_free(&state->modules);
        sy_arena_free(&state->arena);
    }
    free(state);
    free(kernel);
}

sy_kernel_counters sy_kernel_count(sy_kernel *kernel) {
    const sy_kernel_state *state = kernel ? sy_state_of(kernel) : NULL;
    if (!state)
        return (sy_kernel_counters){0};
    return (sy_kernel_counters){state->modules.compilations, state->modules.disk_hits,
                                state->queries, state->partitions, state->cache_hits};
}

static sy_status check(sy_kernel *kernel, const char *target) {
    SY_TRY(sy_kernel_begin(kernel));
    if (!target)
        return sy_fail(SY_INVALID, "target is NULL");
    const char *architecture = strncmp(target, "sm_", 3) == 0 ? target : NULL;
    const sy_backend *backend = strcasecmp(target, "opencl") == 0 ? &sy_opencl_backend
                                : architecture || strcasecmp(target, "cuda") == 0 ? &sy_cuda_backend
                                                                                  : NULL;
    if (!backend)
        return sy_fail(SY_INVALID, "target is \"%s\", not cuda, opencl, or sm_ and a number",
                       target);
    if (!backend->compiler)
        return backend->count(&(int){0});

    sy_source wanted = {kernel, backend, .layout.order = {0, 1, 2, 3, 4, 5}};
    sy_recipe recipe = sy_source_recipe(&wanted);
    char *source = NULL;
    sy_status status = sy_recipe_source(&recipe, &source);
    if (status == SY_OK)
        status = backend->compiler->check(architecture, source);
    free(source);
    return sy_in_call(kernel->name, status);
}

sy_status sy_kernel_check(sy_kernel *kernel, const char *target) {
    return sy_in_call("kernel_check", check(kernel, target));
}
