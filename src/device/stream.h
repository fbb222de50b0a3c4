/* Streams and fences. A stream numbers what is enqueued on it, and a fence is such a number. An
 * event is recorded only when something has to wait for a fence. All of this is thread-safe. */
#ifndef SY_DEVICE_STREAM_H
#define SY_DEVICE_STREAM_H

#include "base/sync.h"
#include "device/backend.h"

#define SY_STREAM_MARKS 16

/* A stream lives as long as its device, so a fence never dangles. */
typedef struct sy_stream {
    sy_device *device;
    void *native;
    _Atomic uint64_t submitted, completed;

    sy_lock lock;
    struct sy_mark {
        uint64_t ticket; /* the event covers the work up to this */
        void *event;
    } marks[SY_STREAM_MARKS];
    unsigned next_mark;
    void *foreign_event;

    int number; /* for traces */
    bool taken;
    struct sy_stream *next;
} sy_stream;

/* All zeros is a fence that has been reached. */
typedef struct sy_fence {
    sy_stream *stream;
    uint64_t ticket;
} sy_fence;

sy_status sy_stream_acquire(sy_device *device, sy_stream **acquired);
void sy_stream_release(sy_stream *stream);
void sy_streams_wait(sy_device *device);
void sy_streams_destroy(sy_device *device);

/* The fence of the work that the caller has just enqueued. */
static inline sy_fence sy_stream_advance(sy_stream *stream) {
    return (sy_fence){stream, atomic_fetch_add(&stream->submitted, 1) + 1};
}

static inline sy_fence sy_stream_end(sy_stream *stream) {
    return (sy_fence){stream, atomic_load(&stream->submitted)};
}

/* Whether a fence is known to have been reached, without asking the device. */
static inline bool sy_fence_is_past(sy_fence fence) {
    return !fence.stream || atomic_load(&fence.stream->completed) >= fence.ticket;
}

/* Records the fence's event now, so that waiting for it will not include later work. */
sy_status sy_fence_mark(sy_fence fence);
sy_status sy_fence_poll(sy_fence fence, bool *reached);
sy_status sy_fence_wait(sy_fence fence);

/* Work that failed may have been enqueued in part, and no fence guards its memory. So after a
 * failure this waits for the stream. It returns the status, with its message. */
sy_status sy_stream_settle(sy_stream *stream, sy_status status);

/* Makes later work on the stream follow a fence. With a NULL stream, the caller waits. */
sy_status sy_stream_follow(sy_stream *stream, sy_fence fence);

/* Makes it follow all that is now on one of the caller's own streams. */
sy_status sy_stream_follow_foreign(sy_stream *stream, void *native);

/* From this call until one with NULL, the thread enqueues one submission on the stream. That needs
 * to follow a foreign stream only once, and asking the driver about one takes as long as a
 * launch. */
void sy_stream_submitting(const sy_stream *stream);

#endif
