/* What the parts of the CPU's sort share. */
#ifndef SY_OPS_SORT_CPU_CPU_H
#define SY_OPS_SORT_CPU_CPU_H

#include "ops/sort/sort.h"

/* The first elements of a row. indices is NULL if there are none. */
typedef struct sy_row {
    const char *from;
    char *to, *indices;
} sy_row;

/* Dense words, and beside them the places that they came from, of the same width, or NULL. */
typedef struct sy_run {
    char *words, *places;
    int64_t count;
} sy_run;

/* A run in a quicksort, with bounds on its words, and how many more pivots may be chosen freely. */
typedef struct sy_part {
    sy_run run;
    int64_t low, high;
    int credit;
} sy_part;

/* A key's own bits, as a signed integer if it is wider than a byte, and how often it occurs. */
typedef struct sy_count {
    int64_t key, count;
} sy_count;

#define SY_FEW_KEYS 16

typedef struct sy_tally {
    int kinds;
    sy_count counts[SY_FEW_KEYS];
} sy_tally;

/* Gives the number of kinds for a key that is not there. */
static inline int sy_tally_find(const sy_tally *tally, int64_t key) {
    int kind = 0;
    while (kind < tally->kinds && tally->counts[kind].key != key)
        kind++;
    return kind;
}

static inline bool sy_tally_add(sy_tally *tally, int64_t key) {
    if (tally->kinds == SY_FEW_KEYS)
        return false;
    tally->counts[tally->kinds++] = (sy_count){key};
    return true;
}

typedef struct sy_sort_work sy_sort_work;

/* The kernels for one instruction tier and width of word, with places or without. */
typedef struct sy_sort_kernels {
    int lanes, word_bytes;
    /* Sorts neighbouring rows by networks. The buffer has room for length + 32 vectors of words,
     * and as many of places. */
    void (*sort_rows)(const sy_sort_work *work, sy_row row, int64_t count, char *buffer);

    /* Between a row's keys from first on and a run. encode says whether restore is needed, which
     * gives the tied words of a whole row their own bits again, in their order. */
    bool (*encode)(const sy_sort_work *work, sy_row row, int64_t first, sy_run run);
    void (*restore)(const sy_sort_work *work, sy_row row, sy_run run);
    void (*decode)(const sy_sort_work *work, sy_row row, int64_t first, sy_run run);

    /* Moves the words up to the pivot to the front, and returns their number. */
    int64_t (*partition)(sy_run run, int64_t pivot);
    void (*quicksort)(const sy_sort_work *work, sy_part part);

    /* Orders the pairs 0 and 1, 2 and 3, and so on, and says whether any swapped. */
    bool (*phase)(sy_run run);
    /* Whether each of the first count words is at most those at some distances, the greatest of
     * which is SY_NEAR. If all are, none has many places to go. */
    bool (*is_nearly_sorted)(const char *first, int64_t count);

    /* The first adds dense keys, at least 128 at first, unless they seem of too many kinds. The
     * second sorts the kinds, unless some tie, whose order in the row would then matter. */
    bool (*tally)(const char *first, int64_t count, sy_tally *own);
    bool (*order_tally)(const sy_order *order, sy_tally *own);
} sy_sort_kernels;

#define SY_NEAR 23

struct sy_sort_work {
    const sy_sort_job *job;
    sy_order order;
    const sy_sort_kernels *kernels[2]; /* without places, and with */
    sy_sched *sched;
};

static inline bool sy_keys_are_words(const sy_order *order) {
    return !(order->fold | order->flip);
}

static inline const sy_sort_kernels *sy_kernels_for(const sy_sort_work *work, sy_run run) {
    return work->kernels[run.places != NULL];
}

static inline sy_run sy_run_cut(sy_run run, int word_bytes, int64_t begin, int64_t end) {
    return (sy_run){run.words + begin * word_bytes,
                    run.places ? run.places + begin * word_bytes : NULL, end - begin};
}

static inline sy_part sy_part_of(sy_run run, int word_bytes) {
    int64_t high = INT64_MAX >> (64 - 8 * word_bytes);
    return (sy_part){run, -high - 1, high, 2 * (64 - __builtin_clzll((uint64_t)run.count | 1))};
}

/* What is left to do in a part whose words are all equal: its places, as words of their own. */
static inline sy_part sy_part_places(sy_part part, int word_bytes) {
    return sy_part_of((sy_run){part.run.places, NULL, part.run.places ? part.run.count : 0},
                      word_bytes);
}

/* The pivot stays below the upper bound, so both sides' bounds narrow. Once the credit is spent,
 * it halves them, and so no input takes more levels than that and the bits of a word. */
static inline int64_t sy_part_pivot(const sy_part *part, int64_t median) {
    return sy_min(part->credit > 0 ? median : (part->low >> 1) + (part->high >> 1), part->high - 1);
}

static inline void sy_part_split(sy_part part, int word_bytes, int64_t pivot, int64_t middle,
                                 sy_part sides[2]) {
    sides[0] =
        (sy_part){sy_run_cut(part.run, word_bytes, 0, middle), part.low, pivot, part.credit - 1};
    sides[1] = (sy_part){sy_run_cut(part.run, word_bytes, middle, part.run.count), pivot + 1,
                         part.high, part.credit - 1};
}

static inline void sy_raise_to(_Atomic int64_t *most, int64_t value) {
    for (int64_t seen = atomic_load(most);
         seen < value && !atomic_compare_exchange_weak(most, &seen, value);) {
    }
}

/* cpu.c: on the calling thread and its stack. It names the algorithm. */
#define SY_BRIEF_KEYS 1024
const char *sy_sort_briefly(const sy_runtime *runtime, sy_sort_job *job);

/* The rest sort one row on width threads. */

/* quicksort.c. On several threads it needs memory for a ledger. */
extern const int64_t sy_quicksort_ledger_bytes;
void sy_quicksort(const sy_sort_work *work, sy_run run, int width, void *memory);

/* odd_even.c. The second gives the phases, and returns false if it was interrupted. */
bool sy_is_nearly_sorted(const sy_sort_work *work, sy_run run, int width);
bool sy_odd_even(const sy_sort_work *work, sy_run run, int width, int64_t *phases);

/* counting.c, without indices. The first is for bytes. The second is for dense keys as wide as the
 * words; it returns false, having written nothing, unless they are of few kinds. */
void sy_counting_sort(const sy_sort_work *work, sy_row row, int width);
bool sy_sort_few_keys(const sy_sort_work *work, sy_row row, int width);

#endif
