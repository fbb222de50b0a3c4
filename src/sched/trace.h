/* A timeline of named spans, which is written in the Trace Event format that Perfetto opens. */
#ifndef SY_SCHED_TRACE_H
#define SY_SCHED_TRACE_H

#include "base/status.h"

typedef struct sy_trace sy_trace;

/* Past this many spans, the rest are counted but not kept. */
#define SY_MAX_SPANS (1 << 22)

sy_status sy_trace_create(sy_trace **made);
void sy_trace_destroy(sy_trace *trace);

/* A span on the calling thread's lane. Spans nest. The name must last until the span ends. */
typedef struct sy_open_span {
    const char *name;
    double start;
    const struct sy_open_span *outer;
} sy_open_span;

void sy_span_begin(sy_open_span *open, const char *name);
void sy_span_end(sy_trace *trace, const sy_open_span *open);

/* The name of the calling thread's innermost span, or NULL. */
const char *sy_span_name(void);

/* A span on a lane of some other name, such as a stream's. note may be NULL. */
void sy_trace_add(sy_trace *trace, const char *lane, const char *name, const char *note,
                  double start, double end);

/* The time that threads have spent in their outermost spans, up to now. */
double sy_trace_busy_seconds(sy_trace *trace);

sy_status sy_trace_save(sy_trace *trace, const char *path);

#endif
