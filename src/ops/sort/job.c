/* From a sort's arrays to its rows, and from its type to its order. */
#include "ops/sort/sort.h"

#define WORD_BITS 64
typedef int64_t word;
typedef uint64_t uword;
#include "ops/sort/order.inc"

static void swap_axes(sy_rows *rows, int a, int b) {
    int64_t extent = rows->extents[a];
    rows->extents[a] = rows->extents[b];
    rows->extents[b] = extent;
    for (sy_lines *lines = rows->arrays; lines < rows->arrays + SY_SORT_ARRAYS; lines++) {
        int64_t stride = lines->strides[a];
        lines->strides[a] = lines->strides[b];
        lines->strides[b] = stride;
    }
}

static bool continues(const sy_rows *rows, int inner, int outer) {
    bool all = true;
    for (const sy_lines *lines = rows->arrays; lines < rows->arrays + SY_SORT_ARRAYS; lines++)
        all &= lines->strides[outer] == lines->strides[inner] * rows->extents[inner];
    return all;
}

/* Puts the output's densest axes first, and joins those that continue each other. */
static void simplify(sy_rows *rows, int count) {
    const int64_t *strides = rows->arrays[SY_KEYS_OUT].strides;
    for (int i = 1; i < count; i++)
        for (int at = i; at > 0 && sy_abs(strides[at]) < sy_abs(strides[at - 1]); at--)
            swap_axes(rows, at, at - 1);
    for (int i = 1, last = 0; i < count; i++)
        if (continues(rows, last, i)) {
            rows->extents[last] *= rows->extents[i];
            rows->extents[i] = 1;
        } else {
            swap_axes(rows, ++last, i);
        }
}

sy_sort_job sy_sort_job_of(const sy_sort_arguments *given, const sy_access *accesses) {
    const sy_array *from = accesses[0].array, *to = accesses[1].array;
    const sy_array *arrays[SY_SORT_ARRAYS] = {from, NULL, to,
                                              given->has_indices ? accesses[2].array : NULL};
    sy_sort_job job = {given,
                       to->view.type,
                       {to->view.shape[given->axis],
                        {1, 1, 1, 1, 1},
                        .key_bytes = (int)sy_type_size(to->view.type),
                        given->has_indices},
                       1,
                       from->storage == to->storage && from->offset == to->offset};
    int count = 0;
    for (int axis = 0; axis < to->view.rank; axis++) {
        bool is_outer = axis != given->axis;
        if (is_outer && to->view.shape[axis] == 1)
            continue;
        for (int i = 0; i < SY_SORT_ARRAYS; i++)
            if (arrays[i]) {
                sy_lines *lines = &job.rows.arrays[i];
                lines->first = arrays[i]->offset;
                *(is_outer ? &lines->strides[count] : &lines->step) =
                    arrays[i]->view.strides[axis] * (i == SY_INDICES_OUT ? 8 : job.rows.key_bytes);
            }
        if (is_outer)
            job.row_count *= job.rows.extents[count++] = to->view.shape[axis];
    }
    simplify(&job.rows, count);
    return job;
}

void sy_sort_job_locate(sy_sort_job *job, const sy_access *accesses, int space) {
    const sy_access *next = accesses;
    job->storages[SY_KEYS_IN] = next++->array->storage->copies[space].data;
    job->storages[SY_KEYS_OUT] = next++->array->storage->copies[space].data;
    if (job->given->has_indices)
        job->storages[SY_INDICES_OUT] = next++->array->storage->copies[space].data;
    if (job->given->has_phases)
        job->phases = sy_array_data(next->array, space);
}

void sy_rows_widen(sy_rows *rows, int64_t wanted) {
    for (int axis = 1; axis < SY_OUTER_AXES && rows->extents[0] < wanted; axis++)
        if (rows->extents[axis] > rows->extents[0])
            swap_axes(rows, 0, axis);
}

sy_order sy_order_of(sy_type type, bool descending, int word_bits) {
    const uint64_t sign = (uint64_t)1 << 63;
    int unused = 64 - 8 * (int)sy_type_size(type);
    uint64_t bits = UINT64_MAX << unused;
    bool is_unsigned = type == SY_U8 || type == SY_U32 || type == SY_U64;
    sy_order order = {.flip = (int64_t)((is_unsigned ? sign : 0) ^ (descending ? bits : 0)),
                      .last_number = INT64_MAX,
                      .nan = INT64_MAX};
    if (type == SY_F32 || type == SY_F64) {
        uint64_t infinity = (sign - 1) & ~(UINT64_MAX >> (type == SY_F32 ? 9 : 12));
        order.fold = (int64_t)(bits & ~sign);
        order.turn = (int64_t)(bits & ~sign & ~infinity);
        order.last_number = sy_exact_word(&order, (int64_t)(infinity | (descending ? sign : 0)));
        order.nan = sy_exact_word(&order, (int64_t)(infinity | infinity >> 1));
        order.zero = sy_exact_word(&order, 0);
        order.minus_zero = sy_exact_word(&order, INT64_MIN);
    }
    int down = 64 - word_bits;
    return (sy_order){order.fold >> down,        order.flip >> down, order.turn >> down,
                      order.last_number >> down, order.nan >> down,  order.zero >> down,
                      order.minus_zero >> down};
}

bool sy_sort_keeps_going(const sy_sort_job *job, int64_t phases) {
    const sy_sort_arguments *given = job->given;
    return !given->is_odd_even || !given->keep_going || given->keep_going(given->arg, phases);
}

sy_status sy_sort_fail_interrupted(const sy_sort_job *job, int64_t phases) {
    return sy_fail(SY_CANCELLED,
                   "odd-even was interrupted after %" PRId64 " of up to %" PRId64
                   " phases; use the algorithm auto, whose time grows as n log n, not n squared",
                   phases, job->rows.length);
}
