/* Boxes of shared memory between CPU ranks of one node. A rank packs a slab into its own, and the
 * neighbour unpacks it from there, each with all its threads. That saves MPI's copy, which has one.
 *
 * Each rank offers each neighbour a box by name. One that cannot open it is on another node, or
 * shared memory is short, and the two then send messages. */
#include "mpi/halo.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

enum {
    NAME_BYTES = 48
};

static void *map_box(const char *name, size_t bytes, bool creates) {
    int file = shm_open(name, creates ? O_RDWR | O_CREAT | O_EXCL : O_RDWR, 0600);
    if (file < 0)
        return NULL;
    bool is_whole = creates ? posix_fallocate(file, 0, (off_t)bytes) == 0
                            : lseek(file, 0, SEEK_END) == (off_t)bytes;
    void *data = is_whole
                     ? mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, file, 0)
                     : MAP_FAILED;
    close(file);
    return data == MAP_FAILED ? NULL : data;
}

static void unmap_side(sy_halo *halo, int axis, int side) {
    for (int way = 0; way < 2; way++) {
        sy_array_destroy(halo->buffers[axis][way][side]);
        if (halo->boxes[axis][way][side])
            munmap(halo->boxes[axis][way][side], halo->box_bytes[axis]);
        halo->buffers[axis][way][side] = NULL;
        halo->boxes[axis][way][side] = NULL;
    }
}

/* Gives each neighbour the bytes for its side, and takes its bytes for ours. */
static sy_status trade(const sy_halo *halo, int axis, const void *given, void *taken, int bytes) {
    const int *neighbours = halo->block.neighbours[axis];
    for (int side = 0; side < 2; side++)
        SY_TRY(SY_MPI(MPI_Sendrecv, (const char *)given + side * bytes, bytes, MPI_BYTE,
                      neighbours[side], 0, (char *)taken + !side * bytes, bytes, MPI_BYTE,
                      neighbours[!side], 0, halo->comm, MPI_STATUS_IGNORE));
    return SY_OK;
}

static bool take_box(sy_halo *halo, int axis, sy_way way, int side, const char *name,
                     sy_shape shape) {
    void *data = halo->boxes[axis][way][side] =
        map_box(name, halo->box_bytes[axis], way == SY_OUTWARD);
    if (data)
        halo->buffers[axis][way][side] = sy_array_wrap_with(
            halo->runtime, &(sy_array_desc){halo->like.type, shape, .name = "halo", .data = data});
    return halo->buffers[axis][way][side];
}

static sy_status share_axis(sy_halo *halo, int axis) {
    sy_shape shape = sy_halo_slab_shape(halo, axis);
    halo->box_bytes[axis] = sy_type_size(halo->like.type);
    for (int other = 0; other < shape.rank; other++)
        halo->box_bytes[axis] *= (size_t)shape.extent[other];

    char names[2][NAME_BYTES] = {0}, offered[2][NAME_BYTES] = {0};
    bool is_ready[2] = {0}, agrees[2] = {0};
    for (int side = 0; side < 2; side++) {
        uint64_t random[2] = {0};
        if (halo->block.neighbours[axis][side] == MPI_PROC_NULL ||
            getentropy(random, sizeof random))
            continue;
        snprintf(names[side], NAME_BYTES, "/systole-%016" PRIx64 "%016" PRIx64, random[0],
                 random[1]);
        is_ready[side] = take_box(halo, axis, SY_OUTWARD, side, names[side], shape);
    }
    sy_status status = trade(halo, axis, names, offered, NAME_BYTES);
    for (int side = 0; side < 2; side++)
        is_ready[side] =
            is_ready[side] && take_box(halo, axis, SY_INWARD, side, offered[side], shape);
    if (status == SY_OK)
        status = trade(halo, axis, is_ready, agrees, sizeof(bool));
    for (int side = 0; side < 2; side++) {
        shm_unlink(names[side]);
        if (!is_ready[side] || !agrees[side])
            unmap_side(halo, axis, side);
    }
    return status;
}

sy_status sy_halo_share_boxes(sy_halo *halo, bool wants) {
    int all_want = 0;
    SY_TRY(SY_MPI(MPI_Allreduce, &(int){wants}, &all_want, 1, MPI_INT, MPI_LAND, halo->comm));
    for (int axis = 0; all_want && axis < halo->like.rank; axis++)
        if (halo->width[axis] > 0 && halo->block.parts[axis] > 1)
            SY_TRY(share_axis(halo, axis));
    return SY_OK;
}

void sy_halo_free_buffers(sy_halo *halo) {
    for (int axis = 0; axis < SY_MAX_RANK; axis++)
        for (int side = 0; side < 2; side++)
            unmap_side(halo, axis, side);
}
