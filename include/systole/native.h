/* The program's own CUDA or OpenCL code, as an operation. */
#ifndef SYSTOLE_NATIVE_H
#define SYSTOLE_NATIVE_H

#include <systole/array.h>
#include <systole/queue.h>

#define SY_MAX_NATIVE_ARRAYS 8

/* Enqueues work on stream. That is a CUstream and a cudaStream_t, with the device's context
 * current, or a cl_command_queue. views has the reads and then the writes, in the device's memory.
 * On the CPU the stream is NULL, and the work is done at once. It returns NULL, or why it failed;
 * it must not call Systole, apart from sy_native_buffer. */
typedef const char *(*sy_native_fn)(void *stream, const sy_view *views, void *arg);

typedef struct sy_native_desc {
    const char *name;
    sy_native_fn enqueue;
    void *arg;
    sy_arrays reads;
    sy_arrays writes; /* elements that it leaves alone keep their values */
    /* If so, a graph calls it once, under stream capture, and replays what it enqueued as part of a
     * CUDA graph. Otherwise it is called in each run. */
    bool capturable;
} sy_native_desc;

/* The queue must name its device. */
SY_API sy_status sy_native(sy_queue *queue, const sy_native_desc *desc);

/* On OpenCL a view's data is not a real address. This gives its cl_mem, and its offset in bytes. */
SY_API void *sy_native_buffer(const void *data, size_t *offset);

#endif
