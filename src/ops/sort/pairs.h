/* The sorting networks that all devices keep in registers, as loops that unroll to nothing but
 * their comparators. ORDER(i, j) must leave the lesser item at i. */
#ifndef SY_OPS_SORT_PAIRS_H
#define SY_OPS_SORT_PAIRS_H

#define SY_NETWORK_LEVELS 4
#define SY_NETWORK_ITEMS (1 << SY_NETWORK_LEVELS)

/* Level l of Batcher's odd-even merge sort, which merges sorted runs of 2^l among count items. The
 * includer defines SY_REPEAT(index, count) as a loop that is unrolled. */
#define SY_MERGE_RUNS(level, count, ORDER)                                                         \
    SY_REPEAT (stage, (level) + 1)                                                                 \
        SY_REPEAT (low, count) {                                                                   \
            int high = low + (1 << ((level)-stage));                                               \
            if (high < (count) && (low ^ high) >> ((level) + 1) == 0 &&                            \
                (low >> ((level)-stage) & 1) == (stage > 0))                                       \
                ORDER(low, high);                                                                  \
        }

#define SY_SORT_ITEMS(count, ORDER)                                                                \
    SY_REPEAT (level, SY_NETWORK_LEVELS)                                                           \
        if (1 << level < (count))                                                                  \
            SY_MERGE_RUNS(level, count, ORDER)

/* The stages of a bitonic merge that compare items 2^(stages - 1), ..., 2 and 1 apart. */
#define SY_CLEAN_ITEMS(stages, count, ORDER)                                                       \
    SY_REPEAT (stage, stages)                                                                      \
        SY_REPEAT (low, count)                                                                     \
            if (!(low >> ((stages)-1 - stage) & 1))                                                \
                ORDER(low, low + (1 << ((stages)-1 - stage)));

#endif
