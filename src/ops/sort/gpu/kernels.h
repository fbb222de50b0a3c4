/* What the host and the sort's GPU kernels agree on. CUDA and OpenCL read this file too. */
#ifndef SY_OPS_SORT_GPU_KERNELS_H
#define SY_OPS_SORT_GPU_KERNELS_H

/* A group of threads holds a tile of keys, 16 to a thread. */
#define SY_SORT_THREADS 128
#define SY_TILE_LEVELS 11
#define SY_TILE_KEYS (1 << SY_TILE_LEVELS)
#define SY_WIDEST_HALO 256

typedef struct sy_sort_launch {
    sy_rows rows;
    sy_order order;
    /* A tile has whole rows, each padded to 2^levels slots, or one of a longer row's segments. */
    int levels, segment;
    unsigned segments, tiles_across;
    int has_indices_in, one;

    /* For odd-even: the keys on each side that a segment reads too, the phases to run and those
     * done before. The state, if there is one, counts the phases up to the last that swapped, and
     * the launch has nothing to do while that is below least_swapped. */
    int halo, phases, phases_done, has_state, least_swapped;
    /* For a merge: the length of the sorted runs. */
    int64_t run;
} sy_sort_launch;

/* The one argument of the CUDA kernels. */
#ifndef __OPENCL_VERSION__
typedef struct sy_sort_call {
    sy_sort_launch job;
    char *storages[SY_SORT_ARRAYS], *state;
} sy_sort_call;
#endif

#endif
