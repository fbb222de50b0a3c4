/* A tile of a sweep on the CPU, and the ring of planes that it is worked on in. */
#ifndef SY_OPS_STENCIL_CPU_TILE_H
#define SY_OPS_STENCIL_CPU_TILE_H

#include "ops/stencil/stencil.h"

#define SY_CPU_LEVELS 6

/* Whether a tile ends with its own ghosts on a side: at a wall, or where it has all of a periodic
 * axis within a plane. Elsewhere it reads a margin. */
static inline bool sy_axis_is_closed(const sy_sweep *sweep, int axis, int side) {
    const sy_sweep_axis *own = &sweep->axes[axis];
    return own->walled[side] || (own->wraps && own->tiles == 1 && axis != SY_Z);
}

/* The most cells that a tile reads on an axis. */
static inline int64_t sy_tile_reach(const sy_sweep *sweep, int axis) {
    const sy_sweep_axis *own = &sweep->axes[axis];
    int margins = 2;
    for (int side = 0; side < 2 && own->tiles == 1; side++)
        margins -= sy_axis_is_closed(sweep, axis, side);
    return own->part + margins * sweep->levels;
}

/* A ring holds each row of the tile for each of its slots, and then the next row. */
typedef struct sy_tile_ring {
    int slots, source_slots;
    int64_t lead;  /* elements before a tile's first own one in a row */
    int64_t pitch; /* elements to a row */
    int64_t row_pitch, bytes;
} sy_tile_ring;

static inline sy_tile_ring sy_tile_ring_of(const sy_sweep *sweep, int64_t size) {
    int64_t line = SY_CACHE_LINE / size;
    const sy_sweep_axis *along = &sweep->axes[SY_X];
    int64_t margin = sy_tile_reach(sweep, SY_X) > along->part ? sweep->levels : 1;
    sy_tile_ring ring = {2 * sweep->levels + 1, sweep->has_source ? sweep->levels : 0,
                         sy_round_up(margin, line)};
    ring.pitch = ring.lead + sy_round_up(along->part + margin, line);
    ring.row_pitch =
        (ring.pitch * (ring.slots + ring.source_slots)) | line; /* spreads cache sets */
    ring.bytes = (sy_tile_reach(sweep, SY_Y) + 3) * ring.row_pitch * size;
    return ring;
}

typedef void (*sy_tile_kernel)(const sy_sweep_job *job, int64_t tile, char *ring);

/* For each tier, f32 and f64. */
extern const sy_tile_kernel sy_stencil_baseline_kernels[2], sy_stencil_avx2_kernels[2],
    sy_stencil_avx512_kernels[2];

#endif
