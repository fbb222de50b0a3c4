/* The team of one process. */
#include "heat/team.h"

#include "base/status.h"

#include <errno.h>
#include <string.h>

const bool team_uses_mpi = false;

void team_begin(void) {
}

void team_end(void) {
}

int team_rank(void) {
    return 0;
}

int team_size(void) {
    return 1;
}

void team_abandon(void) {
}

sy_status team_agree(sy_status status) {
    return status;
}

void team_share(void *data, size_t bytes) {
    (void)data, (void)bytes;
}

void team_add(double *values, int count) {
    (void)values, (void)count;
}

void team_take_most(double *values, int count) {
    (void)values, (void)count;
}

uint64_t team_add_bits(uint64_t bits) {
    return bits;
}

sy_status team_create_runtime(const sy_runtime_desc *desc, sy_runtime **runtime) {
    return sy_runtime_create(desc, runtime);
}

sy_status team_choose_device(sy_runtime *runtime, char name[16], int *ranks) {
    (void)runtime, (void)name;
    *ranks = 1;
    return SY_OK;
}

sy_status team_divide(const int64_t cells[3], bool is_for_each, const int parts[3],
                      const bool periodic[3], team_block *block) {
    (void)is_for_each, (void)parts, (void)periodic;
    *block = (team_block){.parts = {1, 1, 1}};
    for (int axis = 0; axis < 3; axis++)
        block->grid[axis] = block->count[axis] = cells[axis];
    return SY_OK;
}

sy_status team_prepare_halo(sy_runtime *runtime, const sy_array *like, int depth,
                            const char *device) {
    (void)runtime, (void)like, (void)depth, (void)device;
    return SY_OK;
}

sy_status team_exchange(sy_graph *graph, sy_array *array) {
    (void)graph, (void)array;
    return SY_OK;
}

void team_forget(void) {
}

team_halo_counts team_count_halo(void) {
    return (team_halo_counts){0};
}

sy_status team_gather(const double *values, team_piece piece, double *plane, int64_t columns) {
    if (values != plane)
        memcpy(plane, values, (size_t)(piece.count[0] * columns) * sizeof *plane);
    return SY_OK;
}

/* With no halo the block is dense. A pipe cannot seek, but is at the offset already. */
sy_status team_write(FILE *file, const char *name, int64_t offset, const sy_view *block) {
    (void)name;
    size_t cells = (size_t)(block->shape[0] * block->shape[1] * block->shape[2]);
    bool is_written = (fseeko(file, offset, SEEK_SET) == 0 || errno == ESPIPE) &&
                      fwrite(block->data, sizeof(double), cells, file) == cells &&
                      fflush(file) == 0;
    return is_written ? SY_OK : sy_fail(SY_FILE_ERROR, "%s", strerror(errno));
}
