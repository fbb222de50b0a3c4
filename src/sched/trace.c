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
    _Atomic(struct lane *) next; /* in the order of their names, which is how they are shown */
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
        _Atomic(lane *) *link = &trace->lanes;
        while (*link && strverscmp((*link)->name, found->name) <= 0)
            link = &(*link)->next;
        found->next = *link;
        *link = found;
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

static void write_span(FILE *file, const sy_trace *trace, const span *own, size_t row) {
    int64_t start = sy_max((int64_t)((own->start - trace->origin) * 1e9), 0);
    fprintf(file, ",\n{\"ph\":\"X\",\"pid\":1,\"tid\":%zu,", row);
    write_text(file, "name", own->name);
    write_time(file, "ts", start);
    write_time(file, "dur", sy_max((int64_t)((own->end - trace->origin) * 1e9) - start, 0));
    if (own->note) {
        fputs(",\"args\":{", file);
        write_text(file, "summary", own->note);
        fputc('}', file);
    }
    fputc('}', file);
}

static int compare_starts(const void *first, const void *second) {
    double a = ((const span *)first)->start, b = ((const span *)second)->start;
    return (a > b) - (a < b);
}

/* A thread's spans nest. Those of other lanes may overlap, which the format does not allow in one
 * row, so such a lane takes as many as it needs. */
static sy_status write_lane(FILE *file, const sy_trace *trace, lane *own, size_t *rows) {
    SY_LIST(double) ends = {0};
    sy_status status = SY_OK;
    if (own->spans.count > 1)
        qsort(own->spans.items, own->spans.count, sizeof(span), compare_starts);
    for (size_t i = 0; i < own->spans.count && status == SY_OK; i++) {
        const span *each = &own->spans.items[i];
        size_t row = 0;
        while (!own->thread && row < ends.count && ends.items[row] > each->start)
            row++;
        if (row < ends.count)
            ends.items[row] = each->end;
        else
            status = SY_LIST_PUSH(&ends, each->end);
        write_span(file, trace, each, *rows + row);
    }
    for (size_t row = 0; row < ends.count; row++) {
        fprintf(file, ",\n{\"ph\":\"M\",\"name\":\"thread_name\",\"pid\":1,\"tid\":%zu,\"args\":{",
                (*rows)++);
        write_text(file, "name", own->name);
        fputs("}}", file);
    }
    free(ends.items);
    return status;
}

static sy_status write_trace(FILE *file, void *arg) {
    sy_trace *trace = arg;
    size_t count = atomic_load(&trace->span_count);
    fprintf(file,
            "{\"otherData\":{\"spans_left_out\":%zu},\"traceEvents\":[\n"
            "{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":1,\"args\":{\"name\":\"Systole\"}}",
            count > SY_MAX_SPANS ? count - SY_MAX_SPANS : 0);
    size_t rows = 2; /* 1 is the process */
    sy_status status = SY_OK;
    for (lane *each = atomic_load(&trace->lanes); each && status == SY_OK; each = each->next) {
        sy_lock_take(&each->lock);
        status = write_lane(file, trace, each, &rows);
        sy_lock_give(&each->lock);
    }
    fputs("\n]}\n", file);
    return status;
}

sy_status sy_trace_save(sy_trace *trace, const char *path) {
    return sy_file_replace(path, write_trace, trace);
}
