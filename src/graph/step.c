/* Running one step: on a stream, or on the calling thread. */
#include "graph/plan.h"

#include "device/timeline.h"

sy_status sy_host_begin(const sy_access *accesses, size_t count) {
    if (sy_accesses_are_settled(accesses, count))
        return SY_OK;
    sy_accesses_lock(accesses, count);
    sy_status status = sy_accesses_prepare(accesses, count, NULL);
    sy_accesses_unlock(accesses, count);
    return status;
}

sy_status sy_host_end(const sy_access *accesses, size_t count) {
    bool fleeting = false;
    for (size_t i = 0; i < count; i++)
        fleeting |= sy_access_is_fleeting(&accesses[i]);
    if (!fleeting)
        return SY_OK;
    sy_accesses_lock(accesses, count);
    sy_status status = sy_accesses_conclude(accesses, count, (sy_fence){0});
    sy_accesses_unlock(accesses, count);
    return status;
}

static sy_status enqueue_locked(const sy_enqueuing *launch, sy_stream *stream, sy_fence *fence) {
    SY_TRY(sy_device_check(stream->device));
    SY_TRY(sy_accesses_prepare(launch->accesses, launch->count, stream));
    void *begun = sy_timeline_begin(stream);
    sy_status status = sy_stream_settle(stream, launch->enqueue(launch->work, stream));
    sy_timeline_end(stream, begun, launch->name);
    *fence = sy_stream_advance(stream);
    if (status == SY_OK)
        return sy_accesses_conclude(launch->accesses, launch->count, *fence);
    sy_accesses_abandon(launch->accesses, launch->count);
    return status;
}

sy_status sy_enqueue(const sy_enqueuing *launch, sy_stream *stream, sy_fence *fence) {
    sy_accesses_lock(launch->accesses, launch->count);
    sy_status status = enqueue_locked(launch, stream, fence);
    sy_accesses_unlock(launch->accesses, launch->count);
    return status;
}

static sy_status launch_step(const void *work, sy_stream *stream) {
    const sy_step *step = work;
    return step->run(step, stream->device, stream->native);
}

bool sy_step_enqueue_at_once(const sy_step *step, sy_stream *stream, sy_status *status) {
    const sy_access *accesses = step->accesses;
    bool is_free = !step->derives;
    sy_accesses_lock(accesses, step->count);
    for (size_t i = 0; i < step->count; i++) {
        const sy_storage *storage = accesses[i].array->storage;
        is_free &= !storage->claims && accesses[i].space != SY_HOST &&
                   storage->copies[accesses[i].space].data;
    }
    if (is_free)
        *status =
            enqueue_locked(&(sy_enqueuing){step->name, accesses, step->count, launch_step, step},
                           stream, &(sy_fence){0});
    sy_accesses_unlock(accesses, step->count);
    return is_free;
}

static sy_status execute(const sy_step *step, sy_device *device, sy_stream *stream,
                         sy_fence *fence) {
    if (stream)
        return sy_enqueue(
            &(sy_enqueuing){step->name, step->accesses, step->count, launch_step, step}, stream,
            fence);
    SY_TRY(sy_host_begin(step->accesses, step->count));
    SY_TRY(step->run(step, device, NULL));
    return sy_host_end(step->accesses, step->count);
}

/* A form belongs to one queue or graph, and its reservation keeps the evictor away from it. */
static sy_status derive(const sy_step *step, sy_device *device, sy_stream *stream,
                        sy_fence *fence) {
    sy_storage *source = step->accesses[0].array->storage, *form = step->accesses[1].array->storage;
    sy_accesses_lock(step->accesses, step->count);
    uint64_t version = source->version;
    bool current =
        form->made_from == version && sy_regions_are(&form->regions, sy_holder(device->index));
    source->has_forms = true;
    sy_storage_set_settled(source, false);
    sy_accesses_unlock(step->accesses, step->count);
    if (current)
        return SY_OK;

    sy_status status = execute(step, device, stream, fence);
    sy_lock_take(&form->lock);
    form->made_from = status == SY_OK ? version : 0;
    sy_lock_give(&form->lock);
    return status;
}

sy_status sy_step_execute(const sy_step *step, sy_device *device, sy_stream *stream,
                          sy_fence *fence) {
    *fence = (sy_fence){0};
    return step->derives ? derive(step, device, stream, fence)
                         : execute(step, device, stream, fence);
}
