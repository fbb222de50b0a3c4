/* Cutting a range of indices into even parts. */
#ifndef SY_SCHED_CUTTING_H
#define SY_SCHED_CUTTING_H

#include "base/common.h"

/* Long ranges are cut at multiples of this, which keeps vectors aligned and lines unshared. */
#define SY_CUT_UNIT 64

/* A range in parts whose lengths differ by about a unit. Its length may not fit a signed
 * integer. */
typedef struct sy_cutting {
    int64_t begin, end, parts;
    uint64_t unit, length, longer; /* a part has length units, and the first longer have one more */
} sy_cutting;

static inline uint64_t sy_length_between(int64_t begin, int64_t end) {
    return (uint64_t)end - (uint64_t)begin;
}

static inline sy_cutting sy_cut(int64_t begin, int64_t end, uint64_t parts) {
    uint64_t count = sy_length_between(begin, end),
             unit = count >= 2 * parts * SY_CUT_UNIT ? SY_CUT_UNIT : 1;
    parts = count < parts ? count : parts;
    SY_ASSUME(parts > 0);
    return (sy_cutting){
        begin, end, (int64_t)parts, unit, count / unit / parts, count / unit % parts};
}

static inline int64_t sy_cut_at(const sy_cutting *range, int64_t index) {
    uint64_t part = (uint64_t)index,
             units = part * range->length + (part < range->longer ? part : range->longer);
    return index == range->parts ? range->end
                                 : (int64_t)((uint64_t)range->begin + units * range->unit);
}

#endif
