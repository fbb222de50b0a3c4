/* A walk: a strided copy of items, described once for the host and for devices. */
#ifndef SY_BASE_WALK_H
#define SY_BASE_WALK_H

#include <stdbool.h>
#include <stdint.h>

#define SY_WALK_RANK 7

typedef struct sy_walk_axis {
    int64_t count, to, from; /* strides in bytes */
} sy_walk_axis;

typedef struct sy_walk {
    char *to;
    const char *from; /* NULL to store value everywhere */
    uint64_t value;
    int item; /* bytes: 1, 4 or 8 */
    int rank;
    sy_walk_axis axes[SY_WALK_RANK];
} sy_walk;

/* Orders the axes as they lie in the destination, and merges those that continue each other. The
 * result has at least one axis. The functions below expect a walk that has been through this. */
void sy_walk_simplify(sy_walk *walk);

int64_t sy_walk_bytes(const sy_walk *walk);

/* Whether it is one memcpy. */
bool sy_walk_is_dense(const sy_walk *walk);

/* Cuts a walk into parts of at most part_bytes. */
int64_t sy_walk_parts(const sy_walk *walk, int64_t part_bytes);
sy_walk sy_walk_part(const sy_walk *walk, int64_t part_bytes, int64_t index);

/* The two halves of a walk that passes through a dense buffer. */
void sy_walk_through(const sy_walk *walk, char *buffer, sy_walk *in, sy_walk *out);

/* Runs a walk on the calling thread. */
void sy_walk_run(const sy_walk *walk);

/* The same for two axes, of which inner should be dense in the destination. */
void sy_copy_plane(char *to, const char *from, int item, sy_walk_axis outer, sy_walk_axis inner);

#endif
