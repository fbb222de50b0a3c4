/* Placing a rank's block on a device, and reaching it from the host. */
#include "heat/field.h"

#include "base/common.h"
#include "base/status.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <systole/copy.h>
#include <systole/parallel.h>
#include <xxhash.h>

/* What a thread does in the half second that a GPU takes to start. */
static const double UPDATES_A_THREAD = 4e8;
static const double GIB = 1 << 30;

static double bytes_of(const heat_problem *problem, const int64_t shape[3]) {
    return heat_cells(shape) * sizeof(double) * (problem->has_source ? 3 : 2);
}

/* The ranks agree, since it is the largest block's work that counts. */
static void choose_backend(const heat_field *field, const heat_problem *problem, int64_t steps,
                           char name[16]) {
    double work = heat_cells(field->block.count) * (double)steps /
                  (UPDATES_A_THREAD * sy_runtime_threads(field->runtime));
    team_take_most(&work, 1);
    snprintf(name, 16, "cpu");
    sy_device_info info;
    for (int i = 1; work > 1 && sy_device_describe(field->runtime, i, &info) == SY_OK; i++)
        if (info.is_gpu && info.has_f64 &&
            bytes_of(problem, field->block.count) < 0.8 * (double)info.memory) {
            snprintf(name, 16, "%.*s", (int)strcspn(info.name, ":"), info.name);
            return;
        }
}

static sy_status describe(heat_field *field) {
    /* A queue names its device once it has run something. */
    sy_array *one = sy_array_create(field->runtime, SY_I32, SY_RANK_0);
    sy_fill(field->queue, one, sy_int(0));
    sy_status status = sy_queue_wait(field->queue);
    sy_array_destroy(one);
    for (int i = 0;
         status == SY_OK && strcmp(field->device.name, sy_queue_device(field->queue)) != 0; i++)
        status = sy_device_describe(field->runtime, i, &field->device);
    return status;
}

static sy_status open_device(heat_field *field, const heat_problem *problem, const char *given,
                             int64_t steps) {
    const char *preset = getenv("SYSTOLE_DEVICE");
    char name[16];
    snprintf(name, sizeof name, "%s", given ? given : preset && *preset ? preset : "auto");
    if (strcasecmp(name, "auto") == 0)
        choose_backend(field, problem, steps, name);
    SY_TRY(team_choose_device(field->runtime, name, &field->ranks_on_device));
    field->queue = sy_queue_create(field->runtime, name);
    return team_agree(field->queue ? describe(field) : sy_last_status());
}

/* The halo is no deeper than the shallowest device's sweep, or than the thinnest block. */
static void agree_on_devices(heat_field *field) {
    const team_block *block = &field->block;
    int64_t depth = sy_stencil_depth(field->device.name);
    for (int axis = 0; axis < 3; axis++)
        if (block->parts[axis] > 1)
            depth = sy_min(depth, block->grid[axis] / block->parts[axis]);
    double most[] = {-(double)depth, strcmp(field->device.name, "cpu") != 0};
    team_take_most(most, 2);
    field->depth = (int)-most[0];
    field->is_on_host = most[1] == 0;
}

static sy_status allocate(heat_field *field, const heat_problem *problem) {
    static const char *const names[] = {"u", "next u", "source"};
    const team_block *block = &field->block;
    sy_array_desc desc = {SY_F64, {3}};
    sy_spans own = {3};
    for (int axis = 0; axis < 3; axis++) {
        /* Rows with halos are padded, so that the block's own cells begin on a cache line. */
        int64_t unit = axis == 2 && block->parts[2] > 1 ? SY_CACHE_LINE / sizeof(double) : 1;
        const bool *has_neighbour = block->has_neighbour[axis];
        desc.start[axis] = -sy_round_up(field->depth * has_neighbour[0], unit);
        desc.shape.extent[axis] =
            sy_round_up(block->count[axis] + field->depth * has_neighbour[1], unit) -
            desc.start[axis];
        own.span[axis] = SY_SPAN(0, block->count[axis]);
    }
    double bytes = bytes_of(problem, desc.shape.extent) * field->ranks_on_device;
    if (bytes > (double)field->device.memory)
        return sy_fail(SY_NO_MEMORY, "the grid needs %.1f GiB of memory on %s, which has %.1f",
                       bytes / GIB, field->device.name, (double)field->device.memory / GIB);
    for (int i = 0; i < HEAT_SOURCE + !!problem->has_source; i++) {
        desc.name = names[i];
        field->arrays[i] = sy_array_create_with(field->runtime, &desc);
        field->cells[i] = sy_array_slice(field->arrays[i], own);
        sy_fill(field->queue, field->arrays[i], sy_real(0));
    }
    return sy_queue_wait(field->queue);
}

sy_status heat_field_create(const heat_problem *problem, const char *device, int64_t steps,
                            heat_field *field) {
    SY_TRY(open_device(field, problem, device, steps));
    agree_on_devices(field);
    SY_TRY(team_agree(allocate(field, problem)));
    return team_prepare_halo(field->runtime, field->arrays[HEAT_NOW], field->depth,
                             field->device.name);
}

void heat_field_destroy(heat_field *field) {
    sy_queue_destroy(field->queue);
    for (int i = 0; i < HEAT_ARRAYS; i++) {
        sy_array_destroy(field->cells[i]);
        sy_array_destroy(field->arrays[i]);
    }
    team_forget();
}

static void swap(sy_array **pair) {
    sy_array *first = pair[HEAT_NOW];
    pair[HEAT_NOW] = pair[HEAT_OTHER];
    pair[HEAT_OTHER] = first;
}

void heat_field_swap(heat_field *field) {
    swap(field->arrays);
    swap(field->cells);
    field->is_swapped = !field->is_swapped;
}

sy_status heat_field_map(heat_field *field, int which, sy_map_mode mode, sy_view *view) {
    /* Only one of a GPU's two copies ever takes the host's memory. */
    if (which == HEAT_NOW && field->is_swapped && !field->is_on_host) {
        sy_copy(field->queue, field->cells[HEAT_NOW], field->cells[HEAT_OTHER]);
        heat_field_swap(field);
    }
    sy_status own = sy_array_map(field->cells[which], mode, view), status = team_agree(own);
    if (own == SY_OK && status != SY_OK)
        sy_array_unmap(field->cells[which]);
    return status;
}

static sy_status copy_piece(heat_field *field, int axis, int64_t index, team_piece piece,
                            double *values) {
    sy_array *from = sy_array_select(field->cells[HEAT_NOW], axis, index);
    sy_array *to =
        sy_array_wrap(field->runtime, values, SY_F64, SY_SHAPE(piece.count[0], piece.count[1]));
    sy_copy(field->queue, from, to);
    sy_status status = sy_queue_wait(field->queue);
    sy_array_destroy(to);
    sy_array_destroy(from);
    return status;
}

sy_status heat_field_plane(heat_field *field, int axis, int64_t index, double *plane) {
    const team_block *block = &field->block;
    int down = axis == 0, along = axis == 2 ? 1 : 2;
    team_piece piece = {{block->first[down], block->first[along]}};
    double *values = plane;
    sy_status status = SY_OK;
    index -= block->first[axis];
    if (index >= 0 && index < block->count[axis]) {
        piece.count[0] = block->count[down];
        piece.count[1] = block->count[along];
        if (team_uses_mpi)
            values = malloc((size_t)(piece.count[0] * piece.count[1]) * sizeof *values);
        status = values ? copy_piece(field, axis, index, piece, values) : sy_fail_memory();
    }
    status = team_agree(status);
    if (status == SY_OK)
        status = team_gather(values, piece, plane, block->grid[along]);
    if (values != plane)
        free(values);
    return status;
}

typedef struct hashing {
    const team_block *block;
    sy_view view;
} hashing;

/* Each cell is hashed with its place, and the hashes are added, so the order does not matter. */
static void hash_rows(void *arg, int64_t begin, int64_t end, void *sum) {
    const team_block *block = ((const hashing *)arg)->block;
    const sy_view *view = &((const hashing *)arg)->view;
    uint64_t total = 0;
    for (int64_t row = begin; row < end; row++) {
        int64_t z = row / view->shape[1], y = row % view->shape[1];
        const double *values = &SY_ELEMENT(double, *view, z, y, 0);
        int64_t place =
            ((block->first[0] + z) * block->grid[1] + block->first[1] + y) * block->grid[2] +
            block->first[2];
        for (int64_t x = 0; x < view->shape[2]; x++)
            total += XXH3_64bits_withSeed(&values[x], sizeof *values, (uint64_t)(place + x));
    }
    *(uint64_t *)sum += total;
}

static void add_hashes(void *arg, void *sum, const void *more) {
    (void)arg;
    *(uint64_t *)sum += *(const uint64_t *)more;
}

sy_status heat_field_checksum(heat_field *field, int which, uint64_t *checksum) {
    hashing job = {&field->block};
    SY_TRY(heat_field_map(field, which, SY_READ, &job.view));
    uint64_t sum = 0;
    sy_status status =
        sy_parallel_reduce(field->runtime, 0, job.view.shape[0] * job.view.shape[1],
                           &(sy_reduction){sizeof sum, NULL, hash_rows, add_hashes, &job}, &sum);
    sy_array_unmap(field->cells[which]);
    *checksum = team_add_bits(sum);
    return team_agree(status);
}
