/* libsystole-mpi: one grid over many MPI ranks. Calls that take a communicator or a domain are
 * collective, and their failures reach every rank. */
#ifndef SYSTOLE_MPI_H
#define SYSTOLE_MPI_H

#include <mpi.h>
#include <systole/graph.h>

/* Gives all ranks the status and the message of the first that has failed, if one has. */
SY_API sy_status sy_mpi_agree(MPI_Comm comm, sy_status status);

/* As sy_runtime_create. Ranks of a node that may run on the same CPUs divide them, and the calling
 * thread and the workers are bound to their share. */
SY_API sy_status sy_mpi_runtime_create(MPI_Comm comm, const sy_runtime_desc *desc,
                                       sy_runtime **runtime);

typedef struct sy_mpi_device {
    char name[16];
    int ranks; /* how many use it */
} sy_mpi_device;

/* Deals a node's "cuda" or "opencl" devices out to its ranks. Any other name stays as it is. */
SY_API sy_status sy_mpi_choose_device(MPI_Comm comm, sy_runtime *runtime, const char *name,
                                      sy_mpi_device *device);

/* A grid, cut into one block for each rank. Their sides differ by at most one cell. */
typedef struct sy_domain sy_domain;

typedef struct sy_domain_desc {
    sy_shape shape;
    bool is_for_each;       /* whether shape is a block's, and not the grid's */
    int parts[SY_MAX_RANK]; /* blocks along each axis; those left 0 are chosen for the least surface
                             */
    bool periodic[SY_MAX_RANK];
} sy_domain_desc;

typedef struct sy_subdomain {
    sy_shape whole, shape;
    int64_t first[SY_MAX_RANK]; /* where it begins in the grid */
    int parts[SY_MAX_RANK];
    int neighbours[SY_MAX_RANK][2]; /* ranks below and above, or MPI_PROC_NULL */
} sy_subdomain;

SY_API sy_domain *sy_domain_create(MPI_Comm comm, const sy_domain_desc *desc);
SY_API void sy_domain_destroy(sy_domain *domain);

/* The calling rank's. This call is not collective. */
SY_API sy_subdomain sy_domain_block(const sy_domain *domain);

/* A way to fill halos, with its buffers. MPI must have been started with MPI_THREAD_SERIALIZED, or
 * with MPI_THREAD_MULTIPLE if the program calls it while a graph runs. */
typedef struct sy_halo sy_halo;

typedef enum sy_halo_route {
    /* Through shared memory between the CPU ranks of a node. Otherwise direct on the CPU, and on
     * CUDA if MPI says that it is CUDA-aware; or else staged. */
    SY_HALO_AUTO,
    SY_HALO_STAGED, /* through pinned host memory */
    SY_HALO_DIRECT  /* MPI is given addresses on the device */
} sy_halo_route;

typedef struct sy_halo_desc {
    const sy_array *like;       /* has the type and the indices of the arrays to be filled */
    int64_t width[SY_MAX_RANK]; /* layers on each axis; no more than any block has */
    const char *device;         /* where the arrays are worked on. Default: "cpu" */
    sy_halo_route route;
    bool is_timed; /* whether packing and unpacking are, which takes two more tasks an axis */
} sy_halo_desc;

/* An array holds its block at the indices from 0, and has room for the halo on each side that has a
 * neighbour. Two neighbours' arrays have the same indices on the other axes. */
SY_API sy_halo *sy_halo_create(const sy_domain *domain, sy_runtime *runtime,
                               const sy_halo_desc *desc);

/* After the graphs that use it. */
SY_API void sy_halo_destroy(sy_halo *halo);

/* Adds tasks that equal
 *
 *     for (each cell of the halo that lies in the grid, edges and corners included)
 *         array[cell] = the same cell of the rank that holds it;
 *
 * They read only the block's outer layers and hold no thread while they wait, so work on the block
 * goes on meanwhile. All ranks add their exchanges in the same order. */
SY_API sy_status sy_halo_exchange(sy_halo *halo, sy_graph *graph, sy_array *array);

/* What this rank's exchanges have taken, added up. None may be running. */
typedef struct sy_halo_counts {
    int64_t messages, bytes; /* sent */
    double pack_seconds, message_seconds, unpack_seconds;
} sy_halo_counts;

SY_API sy_halo_counts sy_halo_count(const sy_halo *halo);

#endif
