/* Timing one operation. */
#include "job.h"

#include <stdio.h>
#include <string.h>

sy_shape shape_of(const sy_view *view) {
    sy_shape shape = {view->rank, {0}};
    memcpy(shape.extent, view->shape, sizeof view->shape);
    return shape;
}

int job_allocate(job *work, int which, sy_type type, sy_shape shape) {
    work->memory[which] = sy_array_create(work->runtime, type, shape);
    return work->memory[which] &&
                   sy_array_map(work->memory[which], SY_WRITE, &work->views[which]) == SY_OK
               ? 0
               : call_failed();
}

void job_wrap(job *work, int which, const char *name) {
    const sy_view *view = &work->views[which];
    work->wraps[which] = sy_array_wrap_with(
        work->runtime,
        &(sy_array_desc){view->type, shape_of(view), view->strides, .name = name,
                         .data = view->data,
                         .constant = which >= work->changing && which < work->inputs});
}

/* The arrays of a run: the resident ones, once there are such. */
static sy_array *const *arrays_of(const job *work) {
    return work->resident[0] ? work->resident : work->wraps;
}

/* Rewriting resident inputs keeps their packed forms from being reused. */
static sy_status prepare(void *arg, int repeat) {
    const job *work = arg;
    progress_set(work->activity, repeat, work->given->repeat);
    for (int i = 0; work->resident[0] && i < (repeat ? work->changing : work->inputs); i++)
        sy_copy(work->queue, work->wraps[i], work->resident[i]);
    return sy_queue_wait(work->queue);
}

static sy_status run_once(void *arg) {
    const job *work = arg;
    work->submit(work, work->queue, arrays_of(work));
    return sy_queue_wait(work->queue);
}

int job_run(job *work) {
    int status = time_repeats(work->given, prepare, run_once, work, &work->seconds);
    snprintf(work->device, sizeof work->device, "%s", sy_queue_device(work->queue));
    snprintf(work->algorithm, sizeof work->algorithm, "%s", sy_queue_algorithm(work->queue));
    return status;
}

static int time_resident(job *work) {
    work->resident_seconds = work->seconds;
    if (strcmp(work->device, "cpu") == 0)
        return 0;
    sy_queue_destroy(work->queue);
    sy_runtime_trim(work->runtime);
    work->queue = sy_queue_create(work->runtime, work->device);
    for (int i = 0; i < work->count; i++) {
        const sy_view *view = &work->views[i];
        if (!(work->resident[i] = sy_array_create(work->runtime, view->type, shape_of(view))))
            return call_failed();
    }
    for (int i = work->inputs; i < work->count; i++)
        sy_fill(work->queue, work->resident[i], sy_int(0));
    return time_repeats(work->given, prepare, run_once, work, &work->resident_seconds);
}

static int draw(const job *work) {
    sy_graph *graph = sy_graph_create(work->runtime, work->name);
    work->submit(work, sy_graph_queue(graph, work->device), work->wraps);
    int status = sy_graph_write_dot(graph, work->given->dot) == SY_OK ? 0 : call_failed();
    sy_graph_destroy(graph);
    return status;
}

int job_study(job *work) {
    int status = work->given->json ? time_resident(work) : 0;
    return status || !work->given->dot ? status : draw(work);
}

void job_begin_json(const job *work) {
    begin_json(work->runtime, work->device, work->algorithm, work->seconds, work->resident_seconds);
}

void job_free(job *work) {
    sy_queue_destroy(work->queue);
    for (int i = 0; i < JOB_MOST_ARRAYS; i++) {
        sy_array_destroy(work->resident[i]);
        sy_array_destroy(work->wraps[i]);
        sy_array_destroy(work->memory[i]);
    }
}
