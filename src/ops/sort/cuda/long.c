/* Long rows on CUDA, which go to CUB one at a time. */
#include "device/cuda/driver.h"
#include "ops/sort/cuda/radix.h"
#include "ops/sort/gpu/gpu.h"

/* The unit has no C++ library to guard its first calls. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Each row pays for CUB's launches, a pass for each byte. Merging is faster for short ones, and for
 * many. */
static bool wins(const sy_sort_job *job) {
    const sy_rows *rows = &job->rows;
    int64_t size = rows->key_bytes;
    int64_t alone = size == 1           ? SY_RADIX_FEWEST_KEYS
                    : rows->has_indices ? 8000 * size * size
                                        : 140000 * size;
    int64_t fewest = job->row_count == 1 ? alone : 1 << 21;
    return rows->length >= fewest && rows->length <= INT32_MAX &&
           rows->arrays[SY_KEYS_OUT].step == rows->key_bytes &&
           (!rows->has_indices || rows->arrays[SY_INDICES_OUT].step == sizeof(int64_t));
}

static sy_radix_job radix_job_of(const sy_sort_job *job) {
    const sy_rows *rows = &job->rows;
    return (sy_radix_job){job->type,
                          job->given->descending,
                          rows->has_indices,
                          job->is_in_place || rows->has_indices ||
                              rows->arrays[SY_KEYS_IN].step != rows->key_bytes,
                          rows->length,
                          job->scratch,
                          (size_t)job->scratch_bytes};
}

static sy_status call(sy_device *device, void *stream, sy_radix_job *row) {
    pthread_mutex_lock(&lock);
    sy_cuda_enter(device);
    sy_status status = sy_cuda_leave(
        sy_cuda_check(device, "CUB's radix sort", (CUresult)sy_radix_sort(row, stream)));
    pthread_mutex_unlock(&lock);
    return status;
}

static sy_status measure(sy_device *device, const sy_sort_job *job, int64_t *scratch_bytes) {
    sy_radix_job row = radix_job_of(job);
    SY_TRY(call(device, NULL, &row));
    *scratch_bytes = (int64_t)row.scratch_bytes;
    return SY_OK;
}

static sy_status run(sy_device *device, void *stream, const sy_sort_job *job) {
    const sy_rows *rows = &job->rows;
    for (int64_t index = 0; index < job->row_count; index++) {
        int64_t at[SY_SORT_ARRAYS];
        sy_find_row(rows, index / rows->extents[0], index % rows->extents[0], at);
        sy_radix_job row = radix_job_of(job);
        row.from = job->storages[SY_KEYS_IN] + at[SY_KEYS_IN];
        row.keys = job->storages[SY_KEYS_OUT] + at[SY_KEYS_OUT];
        row.indices = row.has_indices ? job->storages[SY_INDICES_OUT] + at[SY_INDICES_OUT] : NULL;
        if (row.is_in_place && !job->is_in_place) {
            sy_walk walk = {
                row.keys, row.from, .item = rows->key_bytes, .rank = 1,
                .axes = {{rows->length, rows->key_bytes, rows->arrays[SY_KEYS_IN].step}}};
            sy_walk_simplify(&walk);
            SY_TRY(device->backend->walk(device, stream, &walk));
        }
        SY_TRY(call(device, stream, &row));
    }
    return SY_OK;
}

const sy_sort_radix sy_sort_cub = {wins, measure, run};
