/* CUB's radix sort of one dense row, in sy_sort's order. It needs the device's context current. */
#ifndef SY_OPS_SORT_CUDA_RADIX_H
#define SY_OPS_SORT_CUDA_RADIX_H

#include <systole/array.h>

#ifdef __cplusplus
extern "C" {
#endif

/* CUB sorts shorter rows in one block, where a descending sort would put NaNs first. */
#define SY_RADIX_FEWEST_KEYS (1 << 14)

typedef struct sy_radix_job {
    sy_type type;
    bool descending, has_indices;
    bool is_in_place; /* whether from is unused, as it must be with indices */
    int64_t length;   /* below 2^31 */
    char *scratch;    /* NULL asks for its size */
    size_t scratch_bytes;
    char *from, *keys, *indices;
} sy_radix_job;

/* Returns a cudaError_t, whose values are those of the driver's results. */
int sy_radix_sort(sy_radix_job *job, void *stream);

#ifdef __cplusplus
}
#endif

#endif
