/* Repeating a launch. A driver's launch leaves the caches cold, so even checks that are cheap would
 * add a fifth to its time. An eager queue therefore keeps its latest launches, ready for the
 * driver. Arrays are known by their serial numbers, and a kernel by its state, which is never
 * freed. */
#include "ops/kernel/device.h"

#include "graph/queue.h"

#include <stdlib.h>
#include <string.h>

enum {
    PLACE_BITS = 5
};

struct sy_repeat {
    const sy_kernel_state *state;        /* NULL if the place is empty */
    uint64_t serials[SY_MAX_PARAMETERS]; /* by parameter */
    sy_access accesses[SY_MAX_PARAMETERS];
    char *copies[SY_MAX_PARAMETERS]; /* where each access's storage was */
    sy_range range;
    sy_packed packed;
    char values[SY_MAX_VALUE_BYTES];
};

sy_repeat *sy_repeat_place(sy_queue *queue, const sy_kernel *kernel, sy_arguments arguments) {
    if (!queue || !queue->repeats_launches || !kernel || !arguments.argument)
        return NULL;
    uint64_t hash = (uintptr_t)kernel;
    for (int k = 0; k < arguments.count; k++)
        hash = (hash + (uintptr_t)arguments.argument[k].array) * UINT64_C(0x9E3779B97F4A7C15);
    if (!queue->repeats)
        queue->repeats = calloc(1 << PLACE_BITS, sizeof(sy_repeat));
    return queue->repeats ? &queue->repeats[hash >> (64 - PLACE_BITS)] : NULL;
}

static bool is_same_range(const sy_range *a, const sy_range *b) {
    bool same = a->rank == b->rank && a->group == b->group;
    for (int axis = 0; same && axis < a->rank; axis++)
        same = a->axis[axis].begin == b->axis[axis].begin &&
               a->axis[axis].end == b->axis[axis].end && a->axis[axis].step == b->axis[axis].step;
    return same;
}

static bool are_same_arguments(const sy_repeat *kept, const sy_kernel *kernel,
                               sy_arguments arguments) {
    bool same = arguments.count == kernel->parameters.count;
    for (int k = 0; same && k < arguments.count; k++) {
        const sy_argument *given = &arguments.argument[k];
        if (kept->serials[k])
            same = given->array && !given->value && given->array->serial == kept->serials[k];
        else
            same = given->value && given->bytes == kernel->parameters.parameter[k].bytes &&
                   memcmp(given->value, kept->values + kept->state->places[k], given->bytes) == 0;
    }
    return same;
}

static sy_status enqueue(const void *work, sy_stream *stream) {
    const sy_packed *packed = work;
    return stream->device->backend->compiler->launch(stream->device, stream->native,
                                                     packed->module->function, &packed->dispatch);
}

bool sy_repeat_launch(sy_repeat *place, sy_queue *queue, const sy_kernel *kernel,
                      const sy_range *range, sy_arguments arguments, sy_status *status) {
    sy_kernel_state *state = sy_state_of(kernel);
    if (!state || place->state != state || !range || !is_same_range(&place->range, range) ||
        !are_same_arguments(place, kernel, arguments))
        return false;
    sy_enqueuing launch = {kernel->name, place->accesses, (size_t)state->array_count, enqueue,
                           &place->packed};
    if (!sy_queue_repeat(queue, &launch, place->copies, status))
        return false;
    queue->last_algorithm = "kernel";
    atomic_fetch_add_explicit(&state->cache_hits, 1, memory_order_relaxed);
    return true;
}

sy_status sy_repeat_submit(sy_repeat *place, sy_queue *queue, const sy_operation *operation,
                           sy_bound *bound) {
    const sy_kernel *kernel = bound->kernel;
    if (kernel->state->reduction_count > 0 || bound->count == 0)
        return sy_submit(queue, operation);
    place->state = NULL;
    bound->kept = &place->packed;
    SY_TRY(sy_submit(queue, operation));
    place->state = kernel->state;
    place->range = bound->range;
    memcpy(place->values, bound->values, kernel->state->value_bytes);
    for (int k = 0, addressed = 0; k < kernel->parameters.count; k++) {
        int at = kernel->state->places[k];
        place->serials[k] = 0;
        if (kernel->parameters.parameter[k].role == SY_ROLE_VALUE)
            continue;
        place->accesses[at] = operation->accesses[at];
        place->accesses[at].space = queue->device->index;
        place->copies[at] = place->packed.addresses[addressed++];
        place->serials[k] = sy_array_serial(operation->accesses[at].array);
    }
    return SY_OK;
}
