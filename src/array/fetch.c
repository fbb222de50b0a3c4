/* Making one copy of a storage current from the others. Data goes between devices by the host. */
#include "array/fetch.h"

#include "device/transfer.h"

static sy_status upload(sy_storage *storage, const sy_box *box, sy_transfer *transfer,
                        sy_device *device, sy_stream *consumer) {
    bool small = sy_walk_bytes(&transfer->walk) <= SY_SMALL_TRANSFER_BYTES;
    sy_stream *stream = small && consumer && consumer->device == device ? consumer : device->upload;
    SY_TRY(sy_storage_order(storage, box, SY_HOST, false, transfer->pinned ? stream : NULL));
    SY_TRY(sy_storage_order(storage, box, device->index, true, stream));
    sy_fence fence;
    sy_status status = sy_transfer_run(stream, transfer, &fence);
    sy_storage_note_use(storage, &(sy_use){*box, device->index, true, fence});
    if (small || transfer->pinned) /* the device reads the host's copy itself */
        sy_storage_note_use(storage, &(sy_use){*box, SY_HOST, false, fence});
    return status;
}

/* The stream whose latest work wrote the box, if there is one. */
static sy_stream *last_writer(const sy_storage *storage, const sy_box *box, int space) {
    for (size_t i = storage->uses.count; i-- > 0;) {
        const sy_use *use = &storage->uses.items[i];
        if (sy_use_conflicts(use, box, space, false) &&
            use->fence.ticket == sy_stream_end(use->fence.stream).ticket)
            return use->fence.stream;
    }
    return NULL;
}

static sy_status download(sy_storage *storage, const sy_box *box, sy_transfer *transfer,
                          sy_device *device) {
    sy_stream *stream = NULL;
    if (sy_walk_bytes(&transfer->walk) <= SY_SMALL_TRANSFER_BYTES)
        stream = last_writer(storage, box, device->index);
    else /* the workers that copy must not stand waiting for a kernel */
        SY_TRY(sy_storage_order(storage, box, device->index, false, NULL));
    stream = stream ? stream : device->download;
    SY_TRY(sy_storage_order(storage, box, device->index, false, stream));
    SY_TRY(sy_storage_order(storage, box, SY_HOST, true, NULL));
    sy_fence fence;
    SY_TRY(sy_transfer_run(stream, transfer, &fence));
    return sy_stream_settle(stream, sy_fence_wait(fence));
}

/* Moves an array's elements, or without one a box, between the host and a device. */
static sy_status move(sy_storage *storage, const sy_box *box, const sy_array *array, int from,
                      int to, sy_stream *consumer) {
    sy_device *device = storage->runtime->devices[from == SY_HOST ? to : from];
    SY_TRY(sy_device_check(device));
    sy_storage_set_settled(storage, false);
    SY_TRY(sy_storage_allocate(storage, to));
    SY_TRY(sy_storage_pin(storage, device));
    sy_transfer transfer = {.upload = from == SY_HOST,
                            .pinned = sy_storage_is_pinned_for(storage, device)};
    if (array) {
        sy_view to_view = sy_array_view(array, to), from_view = sy_array_view(array, from);
        transfer.walk = sy_view_walk(&to_view, &from_view);
    } else {
        transfer.walk =
            sy_box_walk(&storage->frame, box, storage->copies[to].data, storage->copies[from].data);
    }
    return transfer.upload ? upload(storage, box, &transfer, device, consumer)
                           : download(storage, box, &transfer, device);
}

static sy_status clear(sy_storage *storage, const sy_box *box, int space, sy_stream *consumer) {
    sy_device *device = storage->runtime->devices[space];
    sy_stream *stream = consumer && consumer->device == device ? consumer : device->upload;
    SY_TRY(sy_storage_allocate(storage, space));
    SY_TRY(sy_storage_order(storage, box, space, true, stream));
    sy_walk walk = sy_box_walk(&storage->frame, box, storage->copies[space].data, NULL);
    SY_TRY(device->backend->walk(device, stream ? stream->native : NULL, &walk));
    if (stream)
        sy_storage_note_use(storage, &(sy_use){*box, space, true, sy_stream_advance(stream)});
    return SY_OK;
}

/* The first of the holders that can still be read, the host before any device; or -1. */
static int source_among(const sy_runtime *runtime, sy_holders holders) {
    for (holders &= ~SY_ZEROS; holders; holders &= holders - 1)
        if (!atomic_load(&runtime->devices[__builtin_ctz(holders)]->lost))
            return __builtin_ctz(holders);
    return -1;
}

static sy_status fetch_part(sy_storage *storage, const sy_region *part, int space, bool mend,
                            sy_stream *consumer) {
    int source = source_among(storage->runtime, part->holders);
    if ((part->holders & SY_ZEROS) || (source < 0 && mend))
        return clear(storage, &part->box, space, consumer);
    if (source < 0 && part->holders)
        return sy_fail(SY_DEVICE_FAULT, "%s cannot be read: it was only on %s, which was lost",
                       sy_storage_name(storage),
                       storage->runtime->devices[__builtin_ctz(part->holders)]->name);
    if (source < 0)
        return sy_fail(SY_TASK_FAILED,
                       "%s cannot be read: the task that was to write it failed or was skipped",
                       sy_storage_name(storage));
    if (source != SY_HOST && space != SY_HOST) {
        SY_TRY(sy_storage_fetch(storage, &part->box, SY_HOST, mend, NULL));
        source = SY_HOST;
    }
    return move(storage, &part->box, NULL, source, space, consumer);
}

sy_status sy_storage_fetch(sy_storage *storage, const sy_box *box, int space, bool mend,
                           sy_stream *consumer) {
    sy_region part;
    while (
        sy_regions_find_lacking(&storage->regions, &storage->frame, box, sy_holder(space), &part)) {
        SY_TRY(fetch_part(storage, &part, space, mend, consumer));
        SY_TRY(sy_regions_update(&storage->regions, &storage->frame, &part.box, SY_ANY_HOLDER,
                                 sy_holder(space)));
    }
    return SY_OK;
}

/* Fetches what each kernel in flight writes as that kernel ends, while the later ones run. Adjacent
 * parts that are finished go as one transfer, which keeps the bus busier. */
static sy_status fetch_as_written(sy_storage *storage, const sy_box *box) {
    sy_box run = {0};
    for (size_t i = 0; i < storage->uses.count; i++) {
        sy_use use = storage->uses.items[i];
        if (!use.writes || use.space == storage->home)
            continue;
        sy_box part = sy_box_intersection(&use.box, box), both = sy_box_hull(&run, &part);
        bool joins = sy_box_bytes(&both) == sy_box_bytes(&run) + sy_box_bytes(&part);
        if (joins && !sy_box_is_empty(&run))
            SY_TRY(sy_fence_poll(use.fence, &joins));
        if (!joins)
            SY_TRY(sy_storage_fetch(storage, &run, storage->home, false, NULL));
        run = joins ? both : part;
    }
    SY_TRY(sy_storage_fetch(storage, &run, storage->home, false, NULL));
    return sy_storage_fetch(storage, box, storage->home, false, NULL);
}

sy_status sy_storage_bring_home(sy_storage *storage, const sy_box *box) {
    sy_status status = fetch_as_written(storage, box);
    sy_status waited = sy_storage_order(storage, box, storage->home, true, NULL);
    sy_holders home = sy_holder(storage->home);
    if (sy_regions_update(&storage->regions, &storage->frame, box, 0, home) != SY_OK) {
        /* No stale copy may stay, so with no memory to split the list, all of it comes home. */
        sy_box whole = sy_frame_whole(&storage->frame);
        sy_storage_fetch(storage, &whole, storage->home, false, NULL);
        sy_regions_reset(&storage->regions, home);
        status = sy_fail_memory();
    }
    sy_storage_prune(storage);
    return status != SY_OK ? status : waited;
}

sy_status sy_array_write_home(const sy_array *array, int space) {
    sy_storage *storage = array->storage;
    if (space != SY_HOST)
        SY_TRY(move(storage, &array->box, array, space, SY_HOST, NULL));
    if (storage->home != SY_HOST)
        SY_TRY(move(storage, &array->box, array, SY_HOST, storage->home, NULL));
    return SY_OK;
}
