/* The sort's kernels for one tier. This file is compiled for each, with WORD_BITS of 32 and 64, and
 * WITH_PLACES of 0 and 1. */
#include "ops/sort/cpu/cpu.h"

#include "ops/sort/cpu/items.inc"

#include "ops/sort/cpu/columns.inc"
#include "ops/sort/cpu/keys.inc"

#include "ops/sort/cpu/batches.inc"
#include "ops/sort/cpu/partition.inc"
#include "ops/sort/cpu/phases.inc"
#include "ops/sort/cpu/small.inc"
#include "ops/sort/cpu/tally.inc"

/* The median of the lanes' medians of three. */
SY_INLINE word guess_median(sy_run run) {
    const word *first = (const word *)run.words;
    int64_t quarter = run.count / 4 - LANES / 4;
    words a = AT(first + quarter), b = AT(first + 2 * quarter), c = AT(first + 3 * quarter);
    item medians = {larger(smaller(a, b), smaller(larger(a, b), c))};
    sort_vectors(&medians, 1);
    return medians.key[LANES / 2];
}

static void quicksort(const sy_sort_work *work, sy_part whole) {
    while (whole.run.count > SMALL && whole.low < whole.high) {
        int64_t pivot = sy_part_pivot(&whole, guess_median(whole.run));
        sy_part sides[2];
        sy_part_split(whole, sizeof(word), pivot, partition(whole.run, pivot), sides);
        quicksort(work, sides[0]);
        whole = sides[1];
    }
    if (whole.low < whole.high)
        sort_small(whole.run);
    else if (WITH_PLACES)
        work->kernels[0]->quicksort(work, sy_part_places(whole, sizeof(word)));
}

const sy_sort_kernels TIER_KERNELS = {LANES,   sizeof(word),     sort_rows, encode,
                                      restore, decode,           partition, quicksort,
                                      phase,   is_nearly_sorted, tally,     order_tally};
