/* The timeline. Each lane has its own lock and memory, so threads do not hold each other up. */
#include "sched/trace.h"

#include "base/arena.h"
#include "base/file.h"
#include "base/list.h"
#include "base/sync.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct span {
    const char *name, *note;
    double start, end;
} span;

typedef struct lane {
    pid_t thread; /* 0 for a lane that is known by its name */
    char name[64];
    sy_lock lock;
    sy_arena texts;
    SY_LIST(span) spans;
    double busy_seconds;
    struct lane *next;
} lane;

struct sy_trace {
    double origin;
    sy_lock lock; /* for adding a lane */
    _Atomic(lane *) lanes;
    atomic_size_t span_count;
};

static _Thread_local const sy_open_span *innermost;

sy_status sy_trace_create(sy_trace **made) {
    *made = calloc(1, sizeof **made);
    if (!*made)
        return sy_fail_memory();
    (*made)->origin = sy_now();
    return SY_OK;
}

void sy_trace_destroy(sy_trace *trace) {
    for (lane *next = trace ? atomic_load(&trace->lanes) : NULL; next;) {
        lane *own = next;
        next = own->next;
        sy_arena_free(&own->texts);
        free(own->spans.items);
        free(own);
    }
    free(trace);
}

static lane *find_lane(sy_trace *trace, pid_t thread, const char *name) {
    lane *found = atomic_load(&trace->lanes);
    while (found && (found->thread != thread ||
                     (name && strncmp(found->name, name, sizeof found->name - 1) != 0)))
        found = found->next;
    return found;
}

/* Without a name, the calling thread's. NULL for want of memory. */
static lane *lane_of(sy_trace *trace, const char *name) {
    pid_t thread = name ? 0 : gettid();
    lane *found = find_lane(trace, thread, name);
    if (found)
        return found;
    sy_lock_take(&trace->lock);
    found = find_lane(trace, thread, name);
    if (!found && (found = calloc(1, sizeof *found))) {
        found->thread = thread;
        if (name)
            snprintf(found->name, sizeof found->name, "%s", name);
        else
            pthread_getname_np(pthread_self(), found->name, sizeof found->name);
        found->next = atomic_load(&trace->lanes);
        atomic_store(&trace->lanes, found);
    }
    sy_lock_give(&trace->lock);
    return found;
}

static void add(sy_trace *trace, lane *to, span made, bool is_outermost) {
    if (!to)
        return;
    sy_lock_take(&to->lock);
    to->busy_seconds += is_outermost ? made.end - made.start : 0;
    if (atomic_fetch_add_explicit(&trace->span_count, 1, memory_order_relaxed) < SY_MAX_SPANS) {
        made.name = sy_arena_text(&to->texts, made.name);
        made.note = made.note ? sy_arena_text(&to->texts, made.note) : NULL;
        if (made.name)
            (void)SY_LIST_PUSH(&to->spans, made);
    }
    sy_lock_give(&to->lock);
}

void sy_span_begin(sy_open_span *open, const char *name) {
    *open = (sy_open_span){name, sy_now(), innermost};
    innermost = open;
}

void sy_span_end(sy_trace *trace, const sy_open_span *open) {
    span made = {open->name, NULL, open->start, sy_now()};
    innermost = open->outer;
    add(trace, lane_of(trace, NULL), made, !open->outer);
}

const char *sy_span_name(void) {
    return innermost ? innermost->name : NULL;
}

void sy_trace_add(sy_trace *trace, const char *lane_name, const char *name, const char *note,
                  double start, double end) {
    add(trace, lane_of(trace, lane_name), (span){name, note, start, end}, false);
}

double sy_trace_busy_seconds(sy_trace *trace) {
    double seconds = 0;
    for (lane *each = atomic_load(&trace->lanes); each; each = each->next) {
        sy_lock_take(&each->lock);
        seconds += each->busy_seconds;
        sy_lock_give(&each->lock);
    }
    return seconds;
}

static void write_text(FILE *file, const char *key, const char *text) {
    fprintf(file, "\"%s\":\"", key);
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        fprintf(file, *at < ' ' || *at == '"' || *at == '\\' ? "\\u%04x" : "%c", *at);
    fputc('"', file);
}

/* In microseconds, written from integers so that no locale can change the point. */
static void write_time(FILE *file, const char *key, int64_t nanoseconds) {
    fprintf(file, ",\"%s\":%" PRId64 ".%03d", key, nanoseconds / 1000, (int)(nanoseconds % 1000));
}

static void write_lane(FILE *file, const sy_trace *trace, const lane *own, int number) {
    fprintf(file, ",\n{\"ph\":\"M\",\"name\":\"thread_name\",\"pid\":1,\"tid\":%d,\"args\":{",
            number);
    write_text(file, "name", own->name);
    fputs("}}", file);
    for (const span *each = own->spans.items; each < own->spans.items + own->spans.count; each++) {
        int64_t start = sy_max((int64_t)((each->start - trace->origin) * 1e9), 0);
        fprintf(file, ",\n{\"ph\":\"X\",\"pid\":1,\"tid\":%d,", number);
        write_text(file, "name", each->name);
        write_time(file, "ts", start);
        write_time(file, "dur", sy_max((int64_t)((each->end - trace->origin) * 1e9) - start, 0));
        if (each->note) {
            fputs(",\"args\":{", file);
            write_text(file, "summary", each->note);
            fputc('}', file);
        }
        fputc('}', file);
    }
}

static sy_status write_trace(FILE *file, void *arg) {
    sy_trace *trace = arg;
    size_t count = atomic_load(&trace->span_count);
    fprintf(file,
            "{\"otherData\":{\"spans_left_out\":%zu},\"traceEvents\":[\n"
            "{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":1,\"args\":{\"name\":\"Systole\"}}",
            count > SY_MAX_SPANS ? count - SY_MAX_SPANS : 0);
    int number = 1;
    for (lane *each = atomic_load(&trace->lanes); each; each = each->next) {
        sy_lock_take(&each->lock);
        write_lane(file, trace, each, ++number);
        sy_lock_give(&each->lock);
    }
    fputs("\n]}\n", file);
    return SY_OK;
}

sy_status sy_trace_save(sy_trace *trace, const char *path) {
    return sy_file_replace(path, write_trace, trace);
}
