/* A deque's memory. */
#include "sched/deque.h"

#include <stdlib.h>

sy_deque_ring *sy_deque_grow(sy_deque *deque, int64_t top, int64_t bottom) {
    sy_deque_ring *old = atomic_load_explicit(&deque->ring, memory_order_relaxed);
    int64_t size = old ? 2 * old->size : 256;
    sy_deque_ring *grown = calloc(1, sizeof *grown + (size_t)size * sizeof(sy_deque_slot));
    if (!grown)
        return NULL;
    grown->outgrown = old;
    grown->size = size;
    for (int64_t position = top; old && position < bottom; position++) {
        sy_job job;
        sy_deque_load(old, position, &job);
        sy_deque_store(grown, position, &job, job.scope);
    }
    atomic_store_explicit(&deque->ring, grown, memory_order_release); /* see sy_deque_first */
    return grown;
}

void sy_deque_free(sy_deque *deque) {
    for (sy_deque_ring *ring = atomic_load(&deque->ring); ring;) {
        sy_deque_ring *outgrown = ring->outgrown;
        free(ring);
        ring = outgrown;
    }
}
