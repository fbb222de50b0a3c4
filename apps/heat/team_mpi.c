/* The team of MPI's ranks. A failure of MPI's own messages ends the job, by its default. */
#include "heat/team.h"

#include "base/status.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <systole/mpi.h>

const bool team_uses_mpi = true;

static struct {
    int rank, size;
    sy_domain *domain;
    sy_halo *halo;
} team;

void team_begin(void) {
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &(int){0});
    MPI_Comm_rank(MPI_COMM_WORLD, &team.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &team.size);
}

void team_end(void) {
    MPI_Finalize();
}

int team_rank(void) {
    return team.rank;
}

int team_size(void) {
    return team.size;
}

void team_abandon(void) {
    if (team.size == 1)
        return;
    fprintf(stderr, "systole: rank %d: %s\n", team.rank, sy_last_error());
    MPI_Abort(MPI_COMM_WORLD, 1);
}

sy_status team_agree(sy_status status) {
    return sy_mpi_agree(MPI_COMM_WORLD, status);
}

void team_share(void *data, size_t bytes) {
    MPI_Bcast(data, (int)bytes, MPI_BYTE, 0, MPI_COMM_WORLD);
}

static void reduce(void *values, int count, MPI_Datatype type, MPI_Op operation) {
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): that is how MPI spells it */
    MPI_Allreduce(MPI_IN_PLACE, values, count, type, operation, MPI_COMM_WORLD);
}

void team_add(double *values, int count) {
    reduce(values, count, MPI_DOUBLE, MPI_SUM);
}

void team_take_most(double *values, int count) {
    reduce(values, count, MPI_DOUBLE, MPI_MAX);
}

uint64_t team_add_bits(uint64_t bits) {
    reduce(&bits, 1, MPI_UINT64_T, MPI_SUM);
    return bits;
}

sy_status team_create_runtime(const sy_runtime_desc *desc, sy_runtime **runtime) {
    return sy_mpi_runtime_create(MPI_COMM_WORLD, desc, runtime);
}

sy_status team_choose_device(sy_runtime *runtime, char name[16], int *ranks) {
    sy_mpi_device device;
    SY_TRY(sy_mpi_choose_device(MPI_COMM_WORLD, runtime, name, &device));
    memcpy(name, device.name, sizeof device.name);
    *ranks = device.ranks;
    return SY_OK;
}

sy_status team_divide(const int64_t cells[3], bool is_for_each, const int parts[3],
                      const bool periodic[3], team_block *block) {
    team.domain = sy_domain_create(MPI_COMM_WORLD,
                                   &(sy_domain_desc){SY_SHAPE(cells[0], cells[1], cells[2]),
                                                     is_for_each,
                                                     {parts[0], parts[1], parts[2]},
                                                     {periodic[0], periodic[1], periodic[2]}});
    if (!team.domain)
        return sy_last_status();
    sy_subdomain own = sy_domain_block(team.domain);
    for (int axis = 0; axis < 3; axis++) {
        block->grid[axis] = own.whole.extent[axis];
        block->first[axis] = own.first[axis];
        block->count[axis] = own.shape.extent[axis];
        block->parts[axis] = own.parts[axis];
        for (int side = 0; side < 2; side++)
            block->has_neighbour[axis][side] =
                own.parts[axis] > 1 && own.neighbours[axis][side] != MPI_PROC_NULL;
    }
    return SY_OK;
}

/* The stencil itself wraps an axis that has one rank. */
sy_status team_prepare_halo(sy_runtime *runtime, const sy_array *like, int depth,
                            const char *device) {
    sy_halo_desc desc = {like, .device = device, .is_timed = true};
    for (int axis = 0; axis < 3; axis++)
        desc.width[axis] = sy_domain_block(team.domain).parts[axis] > 1 ? depth : 0;
    team.halo = sy_halo_create(team.domain, runtime, &desc);
    return team.halo ? SY_OK : sy_last_status();
}

sy_status team_exchange(sy_graph *graph, sy_array *array) {
    return sy_halo_exchange(team.halo, graph, array);
}

void team_forget(void) {
    sy_halo_destroy(team.halo);
    sy_domain_destroy(team.domain);
    team.halo = NULL;
    team.domain = NULL;
}

team_halo_counts team_count_halo(void) {
    sy_halo_counts own = sy_halo_count(team.halo);
    return (team_halo_counts){own.pack_seconds, own.unpack_seconds, own.message_seconds,
                              (double)own.bytes, (double)own.messages};
}

static MPI_Datatype rows_of(const int64_t count[2], int64_t pitch) {
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Type_create_hvector((int)count[0], (int)count[1], pitch * (MPI_Aint)sizeof(double),
                            MPI_DOUBLE, &type);
    MPI_Type_commit(&type);
    return type;
}

sy_status team_gather(const double *values, team_piece piece, double *plane, int64_t columns) {
    team_piece *pieces = calloc(team.rank == 0 ? (size_t)team.size : 1, sizeof *pieces);
    sy_status status = team_agree(pieces ? SY_OK : sy_fail_memory());
    if (!pieces || status != SY_OK) {
        free(pieces);
        return status;
    }
    MPI_Gather(&piece, sizeof piece, MPI_BYTE, pieces, sizeof piece, MPI_BYTE, 0, MPI_COMM_WORLD);
    MPI_Request sent = MPI_REQUEST_NULL;
    MPI_Datatype own = rows_of(piece.count, piece.count[1]);
    if (piece.count[0] > 0)
        MPI_Isend(values, 1, own, 0, 0, MPI_COMM_WORLD, &sent);
    for (int rank = 0; team.rank == 0 && rank < team.size; rank++) {
        const team_piece *other = &pieces[rank];
        if (other->count[0] == 0)
            continue;
        MPI_Datatype type = rows_of(other->count, columns);
        MPI_Recv(plane + other->first[0] * columns + other->first[1], 1, type, rank, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Type_free(&type);
    }
    if (piece.count[0] > 0)
        MPI_Wait(&sent, MPI_STATUS_IGNORE);
    MPI_Type_free(&own);
    free(pieces);
    return SY_OK;
}

static sy_status check_io(int result) {
    char reason[MPI_MAX_ERROR_STRING] = "";
    if (result != MPI_SUCCESS)
        MPI_Error_string(result, reason, &(int){0});
    return team_agree(result == MPI_SUCCESS ? SY_OK : sy_fail(SY_FILE_ERROR, "%s", reason));
}

static sy_status set_view(MPI_File file, int64_t offset, const sy_subdomain *own) {
    int grid[3], count[3], first[3];
    for (int axis = 0; axis < 3; axis++) {
        grid[axis] = (int)own->whole.extent[axis];
        count[axis] = (int)own->shape.extent[axis];
        first[axis] = (int)own->first[axis];
    }
    MPI_Datatype part = MPI_DATATYPE_NULL;
    MPI_Type_create_subarray(3, grid, count, first, MPI_ORDER_C, MPI_DOUBLE, &part);
    MPI_Type_commit(&part);
    int result = MPI_File_set_view(file, offset, MPI_DOUBLE, part, "native", MPI_INFO_NULL);
    MPI_Type_free(&part);
    return check_io(result);
}

/* A few planes at a time, which bounds MPI's buffers and keeps its counts small. */
static sy_status write_planes(MPI_File file, const sy_subdomain *own, const sy_view *block) {
    enum {
        BATCH_CELLS = 1 << 21
    };
    const int64_t *grid = own->whole.extent;
    int64_t most = (grid[0] + own->parts[0] - 1) / own->parts[0];
    int64_t batch = BATCH_CELLS / (grid[1] / own->parts[1] * (grid[2] / own->parts[2])) + 1;
    MPI_Datatype rows = rows_of(block->shape + 1, block->strides[1]), plane = MPI_DATATYPE_NULL;
    MPI_Type_create_resized(rows, 0, block->strides[0] * (MPI_Aint)sizeof(double), &plane);
    MPI_Type_commit(&plane);
    sy_status status = SY_OK;
    for (int64_t z = 0; z < most && status == SY_OK; z += batch) {
        int planes = (int)(z + batch < block->shape[0] ? batch : block->shape[0] - z);
        status = check_io(MPI_File_write_all(file, (double *)block->data + z * block->strides[0],
                                             planes, plane, MPI_STATUS_IGNORE));
    }
    MPI_Type_free(&plane);
    MPI_Type_free(&rows);
    return status;
}

sy_status team_write(FILE *file, const char *name, int64_t offset, const sy_view *block) {
    sy_subdomain own = sy_domain_block(team.domain);
    const int64_t *grid = own.whole.extent;
    /* Taking the room first makes a full disk an error, which MPI-IO does not always report. */
    int error = team.rank == 0
                    ? posix_fallocate(fileno(file), offset,
                                      grid[0] * grid[1] * grid[2] * (off_t)sizeof(double))
                    : 0;
    SY_TRY(team_agree(error ? sy_fail(SY_FILE_ERROR, "%s", strerror(error)) : SY_OK));

    MPI_File shared = MPI_FILE_NULL;
    SY_TRY(check_io(MPI_File_open(MPI_COMM_WORLD, name, MPI_MODE_WRONLY, MPI_INFO_NULL, &shared)));
    sy_status status = set_view(shared, offset, &own);
    if (status == SY_OK)
        status = write_planes(shared, &own, block);
    if (status == SY_OK)
        status = check_io(MPI_File_sync(shared));
    int closed = MPI_File_close(&shared);
    return status == SY_OK ? check_io(closed) : status;
}
