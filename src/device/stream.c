/* Streams and fences, on a backend's streams and events. */
#include "device/stream.h"

#include "device/device.h"

#include <stdlib.h>

sy_status sy_stream_acquire(sy_device *device, sy_stream **acquired) {
    sy_lock_take(&device->stream_lock);
    sy_stream *stream = device->streams;
    while (stream && stream->taken)
        stream = stream->next;
    if (stream)
        stream->taken = true;
    sy_lock_give(&device->stream_lock);

    if (!stream) {
        stream = calloc(1, sizeof *stream);
        sy_status status =
            stream ? device->backend->stream_create(device, &stream->native) : sy_fail_memory();
        if (status != SY_OK) {
            free(stream);
            return status;
        }
        stream->device = device;
        stream->taken = true;
        sy_lock_take(&device->stream_lock);
        stream->number = device->streams ? device->streams->number + 1 : 0;
        stream->next = device->streams;
        device->streams = stream;
        sy_lock_give(&device->stream_lock);
    }
    *acquired = stream;
    return SY_OK;
}

void sy_stream_release(sy_stream *stream) {
    if (!stream)
        return;
    sy_lock_take(&stream->device->stream_lock);
    stream->taken = false;
    sy_lock_give(&stream->device->stream_lock);
}

void sy_streams_wait(sy_device *device) {
    sy_lock_take(&device->stream_lock);
    sy_stream *stream = device->streams;
    sy_lock_give(&device->stream_lock);
    for (; stream && !atomic_load(&device->lost); stream = stream->next)
        sy_fence_wait(sy_stream_end(stream));
}

void sy_streams_destroy(sy_device *device) {
    const sy_backend *backend = device->backend;
    while (device->streams) {
        sy_stream *stream = device->streams;
        device->streams = stream->next;
        for (int i = 0; i < SY_STREAM_MARKS; i++)
            backend->event_destroy(device, stream->marks[i].event);
        backend->event_destroy(device, stream->foreign_event);
        backend->stream_destroy(device, stream->native);
        free(stream);
    }
}

/* Finds the earliest event that covers a fence, or records one. An event that is recorded again
 * while another thread waits for it only makes that wait cover more. */
static sy_status mark_for(sy_fence fence, struct sy_mark *found) {
    sy_stream *stream = fence.stream;
    SY_TRY(sy_device_check(stream->device));
    sy_status status = SY_OK;
    sy_lock_take(&stream->lock);
    struct sy_mark *best = NULL;
    for (struct sy_mark *mark = stream->marks; mark < stream->marks + SY_STREAM_MARKS; mark++)
        if (mark->ticket >= fence.ticket && (!best || mark->ticket < best->ticket))
            best = mark;
    if (!best) {
        best = &stream->marks[stream->next_mark++ % SY_STREAM_MARKS];
        uint64_t ticket = atomic_load(&stream->submitted);
        status =
            stream->device->backend->event_record(stream->device, stream->native, &best->event);
        best->ticket = status == SY_OK ? ticket : 0;
    }
    *found = *best;
    sy_lock_give(&stream->lock);
    return status;
}

static void note_completed(sy_stream *stream, uint64_t ticket) {
    uint64_t seen = atomic_load(&stream->completed);
    while (seen < ticket && !atomic_compare_exchange_weak(&stream->completed, &seen, ticket)) {
    }
}

sy_status sy_fence_mark(sy_fence fence) {
    struct sy_mark mark;
    return sy_fence_is_past(fence) ? SY_OK : mark_for(fence, &mark);
}

sy_status sy_fence_poll(sy_fence fence, bool *reached) {
    *reached = sy_fence_is_past(fence);
    if (*reached)
        return SY_OK;
    sy_device *device = fence.stream->device;
    struct sy_mark mark;
    SY_TRY(mark_for(fence, &mark));
    SY_TRY(device->backend->event_poll(device, mark.event, reached));
    if (*reached)
        note_completed(fence.stream, mark.ticket);
    return SY_OK;
}

sy_status sy_fence_wait(sy_fence fence) {
    if (sy_fence_is_past(fence))
        return SY_OK;
    sy_device *device = fence.stream->device;
    struct sy_mark mark;
    SY_TRY(mark_for(fence, &mark));
    SY_TRY(device->backend->event_wait(device, mark.event));
    note_completed(fence.stream, mark.ticket);
    return SY_OK;
}

sy_status sy_stream_settle(sy_stream *stream, sy_status status) {
    if (status == SY_OK)
        return SY_OK;
    sy_failure failure;
    failure.status = SY_OK;
    sy_failure_keep(&failure, status);
    sy_fence_wait(sy_stream_advance(stream));
    return sy_failure_raise(&failure);
}

sy_status sy_stream_follow(sy_stream *stream, sy_fence fence) {
    if (fence.stream == stream || sy_fence_is_past(fence))
        return SY_OK;
    if (!stream || stream->device != fence.stream->device)
        return sy_fence_wait(fence);
    struct sy_mark mark;
    SY_TRY(mark_for(fence, &mark));
    return stream->device->backend->stream_follow(stream->device, stream->native, mark.event);
}

static _Thread_local struct {
    const sy_stream *stream;
    bool has_followed;
    void *followed;
} submission;

void sy_stream_submitting(const sy_stream *stream) {
    submission.stream = stream;
    submission.has_followed = false;
}

sy_status sy_stream_follow_foreign(sy_stream *stream, void *native) {
    sy_device *device = stream->device;
    if (stream == submission.stream) {
        if (submission.has_followed && submission.followed == native)
            return SY_OK;
        submission.has_followed = true;
        submission.followed = native;
    }
    if (device->backend->stream_is_idle(device, native))
        return SY_OK;
    sy_lock_take(&stream->lock);
    sy_status status = device->backend->event_record(device, native, &stream->foreign_event);
    if (status == SY_OK)
        status = device->backend->stream_follow(device, stream->native, stream->foreign_event);
    sy_lock_give(&stream->lock);
    return status;
}
