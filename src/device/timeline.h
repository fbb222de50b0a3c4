/* Device work in a trace. It is timed by events on its stream, which are read once they have
 * passed. */
#ifndef SY_DEVICE_TIMELINE_H
#define SY_DEVICE_TIMELINE_H

#include "device/stream.h"

/* Around the enqueuing of some work. Both do nothing unless the runtime is tracing. */
void *sy_timeline_begin(sy_stream *stream);
void sy_timeline_end(sy_stream *stream, void *begun, const char *name);

/* Waits for the device's timed work, and adds it to the trace. */
void sy_timeline_flush(sy_device *device);
void sy_timeline_destroy(sy_device *device);

#endif
