/* The processes that solve a problem together. A program links team_alone.c or team_mpi.c. All
 * ranks make these calls together, and get the same status, unless it says otherwise. */
#ifndef HEAT_TEAM_H
#define HEAT_TEAM_H

#include <stdio.h>
#include <systole/graph.h>

extern const bool team_uses_mpi;

void team_begin(void);
void team_end(void);

/* These two, and team_abandon, are for any rank at any time. */
int team_rank(void);
int team_size(void);

/* For a failure in the midst of messages, which the others would wait for. Alone, it only
 * returns. */
void team_abandon(void);

sy_status team_agree(sy_status status);
void team_share(void *data, size_t bytes); /* rank 0's */
void team_add(double *values, int count);
void team_take_most(double *values, int count);
uint64_t team_add_bits(uint64_t bits);

sy_status team_create_runtime(const sy_runtime_desc *desc, sy_runtime **runtime);

/* Gives each rank a device of a kind, and the number of ranks that share it. */
sy_status team_choose_device(sy_runtime *runtime, char name[16], int *ranks);

/* A rank's part of the grid. */
typedef struct team_block {
    int64_t grid[3], first[3], count[3];
    int parts[3];
    bool has_neighbour[3][2]; /* another rank */
} team_block;

/* The cells are the grid's, or each rank's. Parts that are 0 are chosen. */
sy_status team_divide(const int64_t cells[3], bool is_for_each, const int parts[3],
                      const bool periodic[3], team_block *block);

/* For the arrays of the latest division. Forgetting ends both. */
sy_status team_prepare_halo(sy_runtime *runtime, const sy_array *like, int depth,
                            const char *device);
sy_status team_exchange(sy_graph *graph, sy_array *array);
void team_forget(void);

typedef struct team_halo_counts {
    double pack_seconds, unpack_seconds, message_seconds, bytes, messages;
} team_halo_counts;

team_halo_counts team_count_halo(void);

/* A dense piece of a plane, which may be empty. */
typedef struct team_piece {
    int64_t first[2], count[2];
} team_piece;

/* Puts the ranks' pieces into rank 0's plane. */
sy_status team_gather(const double *values, team_piece piece, double *plane, int64_t columns);

/* Writes each rank's block of f64 into a file that holds the grid, by rows, from an offset. The
 * file is rank 0's, open for writing and flushed, and all ranks have its name. */
sy_status team_write(FILE *file, const char *name, int64_t offset, const sy_view *block);

#endif
