/* The sort on a GPU: its launches. A row that fits in a tile takes one. A longer one goes back and
 * forth between the output and a copy in scratch memory, and ends in the output. */
#include "ops/sort/gpu/gpu.h"

enum {
    STATE_BYTES = 256,
    FIRST_HALO = 32, /* data that is nearly sorted should not pay for a wide one */
    /* Odd-even enqueues all that a row up to this length may need. For longer ones, the host asks
     * now and then whether they are done. */
    UNWATCHED_KEYS = 1 << 14,
    WATCHED_EVERY = 1 << 11 /* phases, at most */
};

typedef enum place {
    INPUT,
    OUTPUT,
    COPY
} place;

typedef struct sorting {
    sy_device *device;
    void *stream;
    const sy_sort_job *job;
    const sy_sort_launcher *launcher;
    bool is_wide, is_long, has_state;
    sy_sort_launch launch;
} sorting;

static const sy_sort_launcher *const launchers[SY_BACKENDS] = {
    [SY_BACKEND_CPU] = NULL,
#ifdef SY_WITH_CUDA
    [SY_BACKEND_CUDA] = &sy_sort_cuda,
#endif
#ifdef SY_WITH_OPENCL
    [SY_BACKEND_OPENCL] = &sy_sort_opencl,
#endif
};

static void begin(sorting *own, sy_device *device, void *stream, sy_sort_job *job) {
    int64_t length = job->rows.length;
    int levels = 1;
    while (levels < SY_TILE_LEVELS && 1 << levels < length)
        levels++;
    sy_rows_widen(&job->rows, SY_TILE_KEYS >> levels);
    bool is_wide = job->rows.key_bytes == 8, is_long = length > SY_TILE_KEYS;
    bool has_state = job->given->is_odd_even && (is_long || job->given->has_phases);
    *own =
        (sorting){device,
                  stream,
                  job,
                  launchers[device->backend->id],
                  is_wide,
                  is_long,
                  has_state,
                  {job->rows, sy_order_of(job->type, job->given->descending, is_wide ? 64 : 32),
                   levels, SY_TILE_KEYS, .one = 1, .phases = 1 << levels, .has_state = has_state}};
    own->launch.tiles_across = (unsigned)sy_divide_up(job->rows.extents[0], SY_TILE_KEYS >> levels);
}

/* The scratch memory has the state, and then the copy's indices and keys. */
static int64_t copy_offset(const sy_sort_job *job, bool of_indices) {
    return STATE_BYTES + (!of_indices && job->rows.has_indices) * job->row_count *
                             job->rows.length * (int64_t)sizeof(int64_t);
}

static sy_lines copy_lines(const sy_sort_job *job, bool of_indices) {
    sy_lines lines = {copy_offset(job, of_indices), of_indices ? 8 : job->rows.key_bytes};
    lines.strides[0] = lines.step * job->rows.length;
    for (int axis = 1; axis < SY_OUTER_AXES; axis++)
        lines.strides[axis] = lines.strides[axis - 1] * job->rows.extents[axis - 1];
    return lines;
}

static sy_status launch(const sorting *own, sy_sort_kernel kernel, place from, place to) {
    const sy_sort_job *job = own->job;
    sy_sort_call call = {own->launch,
                         .state = own->has_state ? job->scratch : job->storages[SY_KEYS_OUT]};
    for (int array = 0; array < SY_SORT_ARRAYS; array++) {
        place where = array < SY_KEYS_OUT ? from : to;
        bool of_indices = (array == SY_INDICES_IN || array == SY_INDICES_OUT) &&
                          job->rows.has_indices && where != INPUT;
        int given = where == INPUT ? SY_KEYS_IN : of_indices ? SY_INDICES_OUT : SY_KEYS_OUT;
        call.storages[array] = where == COPY ? job->scratch : job->storages[given];
        call.job.rows.arrays[array] =
            where == COPY ? copy_lines(job, of_indices) : job->rows.arrays[given];
    }
    call.job.has_indices_in = from != INPUT;
    call.job.segments = (unsigned)sy_divide_up(job->rows.length, call.job.segment);
    int64_t sheets = job->row_count / job->rows.extents[0];
    return own->launcher->launch(own->device, own->stream, kernel, own->is_wide,
                                 sheets * call.job.tiles_across * call.job.segments, &call);
}

/* Ranks do more work for four tiles than two merges, but in one launch, which is what counts while
 * the device has room to spare. */
static bool takes_ranks(const sorting *own) {
    int64_t tiles = sy_divide_up(own->job->rows.length, SY_TILE_KEYS);
    bool has_room = tiles * own->job->row_count <= 2 * (int64_t)own->device->units;
    return tiles <= (has_room ? 8 : 3);
}

static sy_status sort_by_ranks(const sorting *own) {
    SY_TRY(launch(own, SY_SORT_NETWORK, INPUT, COPY));
    return launch(own, SY_SORT_RANKS, COPY, OUTPUT);
}

static sy_status sort_by_merging(sorting *own) {
    bool is_in_copy = false;
    for (int64_t run = SY_TILE_KEYS; run < own->job->rows.length; run *= 2)
        is_in_copy = !is_in_copy;
    SY_TRY(launch(own, SY_SORT_NETWORK, INPUT, is_in_copy ? COPY : OUTPUT));
    for (own->launch.run = SY_TILE_KEYS; own->launch.run < own->job->rows.length;
         own->launch.run *= 2, is_in_copy = !is_in_copy)
        SY_TRY(launch(own, SY_SORT_MERGE, is_in_copy ? COPY : OUTPUT, is_in_copy ? OUTPUT : COPY));
    return SY_OK;
}

/* Copies 8 bytes, or with no source, clears them. */
static sy_status move_count(const sorting *own, char *to, const char *from) {
    sy_walk walk = {.to = to, .from = from, .item = sizeof(int64_t)};
    sy_walk_simplify(&walk);
    return own->device->backend->walk(own->device, own->stream, &walk);
}

static sy_status read_state(const sorting *own, int64_t *swapped) {
    const sy_backend *backend = own->device->backend;
    void *event = NULL;
    SY_TRY(backend->transfer(own->device, own->stream, (char *)swapped, own->job->scratch,
                             sizeof *swapped));
    sy_status status = backend->event_record(own->device, own->stream, &event);
    if (status == SY_OK)
        status = backend->event_wait(own->device, event);
    if (event)
        backend->event_destroy(own->device, event);
    return status;
}

/* The launches go in pairs, there and back, which both run or both do nothing. */
static sy_status sweep_twice(sorting *own) {
    sy_sort_launch *next = &own->launch;
    next->phases = next->halo = (int)sy_clamp(next->phases_done, FIRST_HALO, SY_WIDEST_HALO);
    next->segment = SY_TILE_KEYS - 2 * next->halo;
    next->least_swapped = next->phases_done - 1;
    SY_TRY(launch(own, SY_SORT_ODD_EVEN, next->phases_done ? OUTPUT : INPUT, COPY));
    next->phases_done += next->phases;
    SY_TRY(launch(own, SY_SORT_ODD_EVEN, COPY, OUTPUT));
    next->phases_done += next->phases;
    return SY_OK;
}

static sy_status sweep_until_sorted(sorting *own) {
    int64_t length = own->job->rows.length, due = length > UNWATCHED_KEYS ? 0 : INT64_MAX;
    while (own->launch.phases_done < length) {
        SY_TRY(sweep_twice(own));
        int64_t done = own->launch.phases_done, swapped = 0;
        if (done < due)
            continue;
        SY_TRY(read_state(own, &swapped));
        if (swapped + 2 <= done)
            break;
        if (!sy_sort_keeps_going(own->job, done))
            return sy_sort_fail_interrupted(own->job, done);
        due = done + sy_min(done, WATCHED_EVERY);
    }
    return SY_OK;
}

static bool takes_radix(const sorting *own) {
    const sy_sort_radix *radix = own->launcher->radix;
    return radix && !own->job->given->is_odd_even && radix->wins(own->job);
}

static sy_sort_kernel first_kernel(const sy_sort_job *job) {
    return job->given->is_odd_even ? SY_SORT_ODD_EVEN : SY_SORT_NETWORK;
}

static sy_status run(sy_device *device, void *stream, sy_sort_job *job) {
    sorting own;
    begin(&own, device, stream, job);
    if (own.has_state)
        SY_TRY(move_count(&own, job->scratch, NULL));
    SY_TRY(takes_radix(&own)         ? own.launcher->radix->run(device, stream, job)
           : !own.is_long            ? launch(&own, first_kernel(job), INPUT, OUTPUT)
           : job->given->is_odd_even ? sweep_until_sorted(&own)
           : takes_ranks(&own)       ? sort_by_ranks(&own)
                                     : sort_by_merging(&own));
    return job->phases ? move_count(&own, job->phases, own.has_state ? job->scratch : NULL) : SY_OK;
}

static sy_status prepare(sy_device *device, sy_sort_job *job, sy_sort_needs *needs) {
    sorting own;
    begin(&own, device, NULL, job);
    if (takes_radix(&own)) {
        *needs = (sy_sort_needs){"radix"};
        return own.launcher->radix->measure(device, job, &needs->scratch_bytes);
    }
    bool is_odd_even = job->given->is_odd_even;
    int64_t key_bytes = job->row_count * job->rows.length * job->rows.key_bytes;
    *needs = (sy_sort_needs){is_odd_even   ? "odd-even"
                             : own.is_long ? "merge"
                                           : "network",
                             own.is_long ? copy_offset(job, false) + key_bytes
                                         : own.has_state * STATE_BYTES,
                             is_odd_even && job->rows.length > UNWATCHED_KEYS};
    if (own.is_long && !is_odd_even)
        SY_TRY(own.launcher->load(device, takes_ranks(&own) ? SY_SORT_RANKS : SY_SORT_MERGE,
                                  own.is_wide));
    return own.launcher->load(device, first_kernel(job), own.is_wide);
}

const sy_sort_implementation sy_sort_gpu = {prepare, run, 6};
