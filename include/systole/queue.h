/* Queues: where operations are submitted. The result is that of running all submissions one after
 * another, whichever queues they went to. One thread at a time uses a queue. */
#ifndef SYSTOLE_QUEUE_H
#define SYSTOLE_QUEUE_H

#include <systole/runtime.h>

typedef struct sy_queue sy_queue;

/* Creates an eager queue, which starts each operation as it is submitted. device is "cpu", "cuda",
 * "cuda:N", "opencl", "opencl:N", or "auto", which chooses for each operation. NULL means
 * SYSTOLE_DEVICE, or else "auto". A device that is named is used or refused, never swapped for
 * another. */
SY_API sy_queue *sy_queue_create(sy_runtime *runtime, const char *device);

/* Waits for all that was submitted, and gives wrapped memory back with its results. Returns the
 * first failure since the last wait; the submissions after that one were skipped. */
SY_API sy_status sy_queue_wait(sy_queue *queue);

/* Waits first. A graph's queues are destroyed with the graph, and this leaves them alone. */
SY_API void sy_queue_destroy(sy_queue *queue);

/* The device and the algorithm of the latest operation, once it has run; before that, "". */
SY_API const char *sy_queue_device(const sy_queue *queue);
SY_API const char *sy_queue_algorithm(const sy_queue *queue);

#endif
