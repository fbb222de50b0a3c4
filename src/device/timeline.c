/* Device work in a trace. */
#include "device/timeline.h"

#include "base/list.h"
#include "device/device.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_UNREAD = 4096
};

typedef struct timed {
    const sy_stream *stream;
    void *begin, *end;
    char name[64];
} timed;

typedef struct sy_timeline {
    SY_LIST(timed) unread;
} timeline;

void *sy_timeline_begin(sy_stream *stream) {
    sy_device *device = stream->device;
    void *timer = NULL;
    if (device->runtime->trace)
        device->backend->timer_record(device, stream->native, &timer);
    return timer;
}

static void lane_name(const sy_stream *stream, char *name, size_t size) {
    const sy_device *device = stream->device;
    if (stream == device->upload || stream == device->download)
        snprintf(name, size, "%s %s", device->name,
                 stream == device->upload ? "uploads" : "downloads");
    else
        snprintf(name, size, "%s stream %d", device->name, stream->number);
}

/* The device's clock is tied to the host's by an event on an idle stream. Differences are floats,
 * so that is done afresh for each batch. With the lock held. */
static void read_timers(sy_device *device, timeline *line) {
    const sy_backend *backend = device->backend;
    for (size_t i = 0; i < line->unread.count; i++)
        backend->event_wait(device, line->unread.items[i].end);
    void *reference = sy_timeline_begin(device->sweeper);
    bool has_reference = reference && backend->event_wait(device, reference) == SY_OK;
    double now = sy_now();

    for (timed *each = line->unread.items; each < line->unread.items + line->unread.count; each++) {
        double began = 0, ended = 0; /* seconds ago */
        char lane[64];
        lane_name(each->stream, lane, sizeof lane);
        if (has_reference &&
            backend->timer_between(device, each->begin, reference, &began) == SY_OK &&
            backend->timer_between(device, each->end, reference, &ended) == SY_OK)
            sy_trace_add(device->runtime->trace, lane, each->name, NULL, now - began, now - ended);
        backend->event_destroy(device, each->begin);
        backend->event_destroy(device, each->end);
    }
    backend->event_destroy(device, reference);
    line->unread.count = 0;
}

void sy_timeline_end(sy_stream *stream, void *begun, const char *name) {
    if (!begun)
        return;
    sy_device *device = stream->device;
    timed made = {stream, begun, sy_timeline_begin(stream), ""};
    snprintf(made.name, sizeof made.name, "%s", name);
    sy_lock_take(&device->timeline_lock);
    timeline *line = device->timeline =
        device->timeline ? device->timeline : calloc(1, sizeof *line);
    if (!line || !made.end || SY_LIST_PUSH(&line->unread, made) != SY_OK) {
        device->backend->event_destroy(device, made.begin);
        device->backend->event_destroy(device, made.end);
    } else if (line->unread.count == MOST_UNREAD) {
        read_timers(device, line);
    }
    sy_lock_give(&device->timeline_lock);
}

void sy_timeline_flush(sy_device *device) {
    sy_lock_take(&device->timeline_lock);
    if (device->timeline && device->timeline->unread.count > 0)
        read_timers(device, device->timeline);
    sy_lock_give(&device->timeline_lock);
}

void sy_timeline_destroy(sy_device *device) {
    sy_timeline_flush(device);
    if (device->timeline)
        free(device->timeline->unread.items);
    free(device->timeline);
    device->timeline = NULL;
}
