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

sy_status sy_enqueue(const sy_launch *launch, sy_stream *stream, sy_fence *fence) {
    const sy_access *accesses = launch->accesses;
    size_t count = launch->count;
    SY_TRY(sy_device_check(stream->device));
    sy_accesses_lock(accesses, count);
    sy_status status = sy_accesses_prepare(accesses, count, stream);
    if (status == SY_OK) {
        void *begun = sy_timeline_begin(stream);
        status = launch->enqueue(launch->work, stream);
        sy_timeline_end(stream, begun, launch->name);
        *fence = sy_stream_advance(stream);
        if (status == SY_OK)
            status = sy_accesses_conclude(accesses, count, *fence);
        else
            sy_accesses_abandon(accesses, count);
    }
    sy_accesses_unlock(accesses, count);
    return status;
}

static sy_status launch_step(const void *work, sy_stream *stream) {
    const sy_step *step = work;
    return step->run(step, stream->device, stream->native);
}

static sy_status execute(const sy_step *step, sy_device *device, sy_stream *stream,
                         sy_fence *fence) {
    if (stream)
        return sy_enqueue(&(sy_launch){step->name, step->accesses, step->count, launch_step, step},
                          stream, fence);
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
