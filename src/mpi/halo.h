/* What a halo holds. Axes are exchanged in turn, from the last. Each one's slabs take in the halos
 * of those before, so edges and corners arrive with no messages of their own. */
#ifndef SY_MPI_HALO_H
#define SY_MPI_HALO_H

#include "mpi/calls.h"

typedef enum sy_way {
    SY_OUTWARD,
    SY_INWARD
} sy_way;

struct sy_halo {
    MPI_Comm comm;
    sy_runtime *runtime;
    sy_subdomain block;
    sy_view like;
    int64_t width[SY_MAX_RANK];
    char device[16];
    bool is_direct, is_timed;
    sy_array *buffers[SY_MAX_RANK][2][2]; /* by way and side; made when first needed */
    void *boxes[SY_MAX_RANK][2][2];       /* their memory, where it is shared */
    size_t box_bytes[SY_MAX_RANK];
    struct sy_transfer *transfers;
    int transfer_count;
    sy_halo_counts counts; /* under the lock on MPI */
    double last_end;       /* the same */
};

/* The layers that leave by a side, or those that come in by it. */
sy_spans sy_halo_slab(const sy_halo *halo, int axis, sy_way way, int side);

sy_shape sy_halo_slab_shape(const sy_halo *halo, int axis);

/* boxes.c. The first is collective, and shares only if all ranks want to. */
sy_status sy_halo_share_boxes(sy_halo *halo, bool wants);
void sy_halo_free_buffers(sy_halo *halo);

/* exchange.c */
void sy_halo_free_transfers(sy_halo *halo);

#endif
