/* The program's own CUDA code, as an operation. */
#ifndef SYSTOLE_NATIVE_H
#define SYSTOLE_NATIVE_H

#include <systole/array.h>
#include <systole/queue.h>

#define SY_MAX_NATIVE_ARRAYS 8

/* Enqueues work on stream, which is a CUstream and a cudaStream_t, with the device's context
 * current. views has the reads and then the writes, in the device's memory. On the CPU the stream
 * is NULL, and the work is done at once. It returns NULL, or why it failed; it must not call
 * Systole. */
typedef const char *(*sy_native_fn)(void *stream, const sy_view *views, void *arg);

typedef struct sy_native_desc {
    const char *name;
    sy_native_fn enqueue;
    void *arg;
    sy_arrays reads;
    sy_arrays writes; /* elements that it leaves alone keep their values */
    /* If so, a graph calls it once, under stream capture, and replays what it enqueued as part of a
     * device graph. If not, it is called in each run. */
    bool capturable;
} sy_native_desc;

/* The queue must name its device. */
SY_API sy_status sy_native(sy_queue *queue, const sy_native_desc *desc);

#endif
