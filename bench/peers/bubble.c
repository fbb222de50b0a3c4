/* Sorting by swapping neighbours, as textbooks give it. */
#include "sort.h"

#include <stdbool.h>
#include <string.h>

static bool pass(int32_t *keys, int64_t first, int64_t end, int step) {
    bool swapped = false;
    for (int64_t i = first; i + 1 < end; i += step)
        if (keys[i] > keys[i + 1]) {
            int32_t former = keys[i];
            keys[i] = keys[i + 1];
            keys[i + 1] = former;
            swapped = true;
        }
    return swapped;
}

void bubble_sort(const sort_rows *job) {
    int32_t *keys = memcpy(job->to, job->from, (size_t)job->length * sizeof *keys);
    for (int64_t end = job->length; pass(keys, 0, end, 1);)
        end--;
}

void serial_odd_even(const sort_rows *job) {
    int32_t *keys = memcpy(job->to, job->from, (size_t)job->length * sizeof *keys);
    for (bool swapped = true; swapped;) {
        swapped = pass(keys, 0, job->length, 2);
        swapped |= pass(keys, 1, job->length, 2);
    }
}
