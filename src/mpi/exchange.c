/* The tasks of a halo exchange. For each axis, slabs are packed, a host task starts the messages
 * and is polled until they end, and slabs are unpacked.
 *
 * On the staged route that task declares the buffers, which brings them to the host. On the direct
 * one it declares nothing: a native step before it notes their addresses on the device, and one
 * after it stands in for its accesses. A slab that is dense then needs no buffer.
 *
 * Where a buffer is a shared box the messages are empty, and say that it is full. Another round,
 * before the packing, says that the neighbour has emptied it. */
#include "graph/graph.h"
#include "mpi/halo.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <systole/copy.h>
#include <systole/native.h>

enum {
    TAGS = 32768 /* the fewest that MPI may have */
};

static pthread_mutex_t mpi_lock = PTHREAD_MUTEX_INITIALIZER;

/* One axis's messages. The arrays are those that go out, and then those that come in. */
typedef struct sy_transfer {
    sy_halo *halo;
    int axis, tag, sides, side[2];
    sy_array *slabs[4], *arrays[4];
    void *data[4];
    int bytes_each, counts[2]; /* of the elements that each side's messages carry */
    int64_t slab_bytes;        /* 0 for the round that only frees the boxes */
    MPI_Request requests[4];
    double began, sent, arrived;
    struct sy_transfer *next;
} transfer;

static MPI_Datatype datatype_of(const transfer *own) {
    return own->bytes_each == 8 ? MPI_UINT64_T : own->bytes_each == 4 ? MPI_UINT32_T : MPI_UINT8_T;
}

/* The tag tells the two ways apart, where both neighbours are one rank. */
static sy_status post(transfer *own) {
    sy_halo *halo = own->halo;
    for (int i = 0; i < own->sides; i++) {
        int side = own->side[i], rank = halo->block.neighbours[own->axis][side],
            in = own->sides + i;
        SY_TRY(SY_MPI(MPI_Irecv, own->data[in], own->counts[i], datatype_of(own), rank,
                      own->tag + !side, halo->comm, &own->requests[in]));
        SY_TRY(SY_MPI(MPI_Isend, own->data[i], own->counts[i], datatype_of(own), rank,
                      own->tag + side, halo->comm, &own->requests[i]));
        halo->counts.messages += own->slab_bytes > 0;
        halo->counts.bytes += own->slab_bytes;
    }
    return SY_OK;
}

static bool have_arrived(void *arg, const char **failure) {
    transfer *own = arg;
    MPI_Status statuses[4];
    int is_done = 0;
    if (pthread_mutex_trylock(&mpi_lock) != 0)
        return false;
    bool is_right = MPI_Testall(2 * own->sides, own->requests, &is_done, statuses) == MPI_SUCCESS;
    for (int i = 0, count = 0; is_right && is_done && i < own->sides; i++) {
        MPI_Get_count(&statuses[own->sides + i], datatype_of(own), &count);
        is_right = count == own->counts[i];
    }
    if (is_done) {
        /* Rounds of several axes can wait at once, and that time counts once. */
        sy_halo *halo = own->halo;
        own->arrived = sy_now();
        halo->counts.message_seconds += own->arrived - fmax(own->sent, halo->last_end);
        halo->last_end = own->arrived;
    }
    pthread_mutex_unlock(&mpi_lock);
    if (!is_right)
        *failure = "a message failed, or a neighbour's array has other indices";
    return is_done || !is_right;
}

static sy_status send_and_receive(sy_context *context, void *arg) {
    transfer *own = arg;
    sy_halo *halo = own->halo;
    for (int i = 0; !halo->is_direct && i < 2 * own->sides; i++)
        own->data[i] = sy_task_view(context, own->arrays[i]).data;
    pthread_mutex_lock(&mpi_lock);
    own->sent = sy_now();
    /* A GPU's step is enqueued before the last axis has been unpacked. */
    if (halo->is_timed && own->slab_bytes > 0)
        halo->counts.pack_seconds += own->sent - fmax(own->began, halo->last_end);
    sy_status status = post(own);
    pthread_mutex_unlock(&mpi_lock);
    return status == SY_OK ? sy_task_poll(context, have_arrived, own) : status;
}

static const char *note_beginning(void *stream, const sy_view *views, void *arg) {
    (void)stream, (void)views;
    ((transfer *)arg)->began = sy_now();
    return NULL;
}

static sy_status note_end(sy_context *context, void *arg) {
    (void)context;
    transfer *own = arg;
    pthread_mutex_lock(&mpi_lock);
    own->halo->last_end = sy_now();
    own->halo->counts.unpack_seconds += own->halo->last_end - own->arrived;
    pthread_mutex_unlock(&mpi_lock);
    return SY_OK;
}

static const char *note_addresses(void *stream, const sy_view *views, void *arg) {
    (void)stream;
    transfer *own = arg;
    for (int i = 0; i < 2 * own->sides; i++)
        own->data[i] = views[i].data;
    return NULL;
}

static const char *do_nothing(void *stream, const sy_view *views, void *arg) {
    (void)stream, (void)views, (void)arg;
    return NULL;
}

static bool is_dense(const sy_view *view, int64_t *count) {
    bool dense = true;
    *count = 1;
    for (int axis = view->rank - 1; axis >= 0; *count *= view->shape[axis--])
        dense &= view->strides[axis] == *count || view->shape[axis] == 1;
    return dense;
}

/* Chooses what MPI is given for a slab: itself, or a buffer of its shape. */
static sy_status find_array(transfer *own, int index) {
    sy_halo *halo = own->halo;
    if (!own->slabs[index])
        return sy_last_status();
    sy_view slab = sy_array_layout(own->slabs[index]);
    int64_t count = 0;
    sy_way way = (sy_way)(index / own->sides);
    int at = index % own->sides, side = own->side[at];
    bool is_shared = halo->boxes[own->axis][way][side];
    bool needs_buffer = !is_dense(&slab, &count) || !halo->is_direct || is_shared;
    own->counts[at] = is_shared ? 0 : (int)count;
    own->bytes_each = (int)sy_type_size(slab.type);
    own->slab_bytes = count * own->bytes_each;
    sy_array **buffer = &halo->buffers[own->axis][way][side];
    if (needs_buffer && !*buffer)
        *buffer = sy_array_create_with(
            halo->runtime, &(sy_array_desc){slab.type, sy_halo_slab_shape(halo, own->axis),
                                            .name = "halo", .pinned = !halo->is_direct});
    own->arrays[index] = needs_buffer ? *buffer : own->slabs[index];
    return own->arrays[index] ? SY_OK : sy_last_status();
}

/* Gives the task that calls MPI, and that after which the arrays that come in are there. */
static sy_status add_messages(transfer *own, sy_graph *graph, sy_queue *queue, sy_task *task,
                              sy_task *arrival) {
    sy_arrays out = {own->sides, own->arrays}, in = {own->sides, own->arrays + own->sides};
    sy_task_desc messages = {"halo messages", send_and_receive, own};
    if (!own->halo->is_direct) {
        messages.reads = out;
        messages.writes = in;
        *arrival = *task = sy_graph_add(graph, &messages);
        return SY_OK;
    }
    SY_TRY(sy_native(queue, &(sy_native_desc){"halo ready", note_addresses, own, out, in}));
    *task = sy_graph_add(graph, &messages);
    SY_TRY(sy_task_precede(sy_queue_last_task(queue), *task));
    SY_TRY(sy_native(queue, &(sy_native_desc){"halo arrived", do_nothing, NULL, out, in}));
    return sy_task_precede(*task, *arrival = sy_queue_last_task(queue));
}

/* Packs or unpacks the slabs that have buffers, and gives the tasks that do. */
static sy_status add_copies(transfer *own, sy_queue *queue, sy_way way, sy_task *tasks,
                            int *count) {
    for (int i = way == SY_INWARD ? own->sides : 0, end = i + own->sides; i < end; i++)
        if (own->arrays[i] != own->slabs[i]) {
            SY_TRY(way == SY_INWARD ? sy_copy(queue, own->arrays[i], own->slabs[i])
                                    : sy_copy(queue, own->slabs[i], own->arrays[i]));
            tasks[(*count)++] = sy_queue_last_task(queue);
        }
    return SY_OK;
}

static transfer *new_transfer(sy_halo *halo, int axis) {
    transfer *own = malloc(sizeof *own);
    if (!own)
        return NULL;
    *own = (transfer){halo, axis, 2 * halo->transfer_count, .next = halo->transfers};
    halo->transfer_count = (halo->transfer_count + 1) % (TAGS / 2);
    return halo->transfers = own;
}

/* It writes the boxes, so it follows their last unpacking and comes before their packing. */
static sy_status add_freeing(const transfer *coming, sy_graph *graph, sy_task *task) {
    transfer *own = new_transfer(coming->halo, coming->axis); /* on all ranks, for the tags' sake */
    if (!own)
        return sy_fail_memory();
    for (int side = 0; side < 2; side++)
        if (own->halo->boxes[own->axis][SY_OUTWARD][side]) {
            for (int way = 0; way < 2; way++)
                own->arrays[2 * own->sides + way] = own->halo->buffers[own->axis][way][side];
            own->side[own->sides++] = side;
        }
    if (own->sides > 0)
        *task = sy_graph_add(graph, &(sy_task_desc){"halo boxes are free", send_and_receive, own,
                                                    .writes = {2 * own->sides, own->arrays}});
    return SY_OK;
}

static sy_status add_tasks(transfer *own, sy_graph *graph, sy_queue *queue) {
    sy_task freeing = {0}, beginning = {0}, firsts[3], lasts[3];
    int first_count = 1, last_count = 1;
    SY_TRY(add_freeing(own, graph, &freeing));
    if (own->halo->is_timed) {
        SY_TRY(sy_native(queue, &(sy_native_desc){"halo begins", note_beginning, own,
                                                  .reads = {own->sides, own->slabs}}));
        beginning = sy_queue_last_task(queue);
        if (freeing.graph)
            SY_TRY(sy_task_precede(freeing, beginning));
    }
    SY_TRY(add_copies(own, queue, SY_OUTWARD, firsts, &first_count));
    SY_TRY(add_messages(own, graph, queue, &firsts[0], &lasts[0]));
    SY_TRY(add_copies(own, queue, SY_INWARD, lasts, &last_count));
    if (!own->halo->is_timed)
        return SY_OK;
    sy_task end = sy_graph_add(graph, &(sy_task_desc){"halo ends", note_end, own});
    while (first_count)
        SY_TRY(sy_task_precede(beginning, firsts[--first_count]));
    while (last_count)
        SY_TRY(sy_task_precede(lasts[--last_count], end));
    return SY_OK;
}

static sy_status add_transfer(sy_halo *halo, int axis, sy_graph *graph, sy_queue *queue,
                              sy_array *array) {
    transfer *own = new_transfer(halo, axis);
    if (!own)
        return sy_fail_memory();
    for (int side = 0; side < 2; side++)
        if (halo->block.neighbours[axis][side] != MPI_PROC_NULL)
            own->side[own->sides++] = side;
    sy_status status = SY_OK;
    for (int i = 0; i < 2 * own->sides && status == SY_OK; i++) {
        own->slabs[i] = sy_array_slice(
            array, sy_halo_slab(halo, axis, (sy_way)(i / own->sides), own->side[i % own->sides]));
        status = find_array(own, i);
    }
    if (status == SY_OK)
        status = add_tasks(own, graph, queue);
    for (int i = 0; i < 4; i++)
        sy_array_destroy(own->slabs[i]);
    return status;
}

static sy_status wrap_around(const sy_halo *halo, int axis, sy_queue *queue, sy_array *array) {
    for (int side = 0; side < 2; side++) {
        sy_array *from = sy_array_slice(array, sy_halo_slab(halo, axis, SY_OUTWARD, side));
        sy_array *to = sy_array_slice(array, sy_halo_slab(halo, axis, SY_INWARD, !side));
        sy_status status = sy_copy(queue, from, to);
        sy_array_destroy(from);
        sy_array_destroy(to);
        SY_TRY(status);
    }
    return SY_OK;
}

static sy_status exchange(sy_halo *halo, sy_graph *graph, sy_array *array) {
    if (!halo || !array || !graph)
        return sy_fail_null(!halo ? "the halo" : !array ? "array" : "the graph");
    sy_view view = sy_array_layout(array);
    const sy_view *like = &halo->like;
    if (view.type != like->type || view.rank != like->rank ||
        memcmp(view.shape, like->shape, sizeof view.shape) != 0 ||
        memcmp(view.start, like->start, sizeof view.start) != 0)
        return sy_fail(SY_INVALID, "array has another type or other indices than the halo's like");
    sy_queue *queue = sy_graph_queue(graph, halo->device);
    for (int axis = view.rank - 1; axis >= 0; axis--) {
        if (halo->width[axis] > 0 && halo->block.parts[axis] > 1)
            SY_TRY(add_transfer(halo, axis, graph, queue, array));
        else if (halo->width[axis] > 0 && halo->block.neighbours[axis][0] != MPI_PROC_NULL)
            SY_TRY(wrap_around(halo, axis, queue, array));
    }
    return SY_OK;
}

sy_status sy_halo_exchange(sy_halo *halo, sy_graph *graph, sy_array *array) {
    sy_status status = sy_in_call("halo_exchange", exchange(halo, graph, array));
    return status == SY_OK || !graph ? status : sy_graph_poison(graph, status);
}

void sy_halo_free_transfers(sy_halo *halo) {
    while (halo->transfers) {
        transfer *next = halo->transfers->next;
        free(halo->transfers);
        halo->transfers = next;
    }
}
