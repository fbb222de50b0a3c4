/* Partitioning in place. Some vectors from each end are set aside to make room. Each vector is then
 * arranged with its low words first, and stored at both ends, whose marks move on by what belongs
 * there. Reading from the end that has less room keeps enough at both (Bramas, "A novel hybrid
 * quicksort algorithm vectorized using AVX-512 on Intel Skylake", 2017). */

static int64_t partition_singly(sy_run run, word pivot) {
    word *keys = (word *)run.words, *places = (word *)(WITH_PLACES ? run.places : run.words);
    int64_t low = 0;
    for (int64_t i = 0; i < run.count; i++) {
        word key = keys[i], former = places[i];
        keys[i] = keys[low];
        places[i] = places[low];
        keys[low] = key;
        places[low] = former;
        low += key <= pivot;
    }
    return low;
}

#if VECTOR_BYTES == 16
/* With no shuffle that takes its pattern from a register, vectors would be slower. */
static int64_t partition(sy_run run, int64_t limit) {
    return partition_singly(run, (word)limit);
}
#else
enum {
    AT_ONCE = VECTOR_BYTES == 64 && !WITH_PLACES ? 8 : 4 /* vectors to a choice of an end */
};

#if LANES <= 8
/* For each set of high lanes out of 8, where each lane comes from, in 4 bits. */
#define LOWS_BELOW(high, i) __builtin_popcount(~(high) & ((1U << (i)) - 1))
#define GOAL(high, i)                                                                              \
    ((high) >> (i)&1 ? LOWS_BELOW(high, 8) + (i)-LOWS_BELOW(high, i) : LOWS_BELOW(high, i))
#define SOURCE(high, i) ((uint32_t)(i) << 4 * GOAL(high, i))
#define SOURCES(high, unused)                                                                      \
    (SOURCE(high, 1) | SOURCE(high, 2) | SOURCE(high, 3) | SOURCE(high, 4) | SOURCE(high, 5) |     \
     SOURCE(high, 6) | SOURCE(high, 7))
#define SOURCES_32(i)                                                                              \
    FOR_8(SOURCES, , i), FOR_8(SOURCES, , (i) + 8), FOR_8(SOURCES, , (i) + 16),                    \
        FOR_8(SOURCES, , (i) + 24)
static const uint32_t sources[256] = {SOURCES_32(0U),   SOURCES_32(32U),  SOURCES_32(64U),
                                      SOURCES_32(96U),  SOURCES_32(128U), SOURCES_32(160U),
                                      SOURCES_32(192U), SOURCES_32(224U)};
#endif

/* Puts the low lanes first, in their order. */
SY_INLINE words arrange(words value, choice is_high) {
#if LANES == 16
    /* The form that zeroes the other lanes waits for its output register on AMD's cores. */
    words highs = (words)_mm512_mask_compress_epi32((__m512i)value, is_high, (__m512i)value);
    return (words)_mm512_mask_compress_epi32((__m512i)PARTNERS(highs, 15), _knot_mask16(is_high),
                                             (__m512i)value);
#elif VECTOR_BYTES == 64
    u64s lanes = (u64s)(sources[is_high] + (u32s){0}) >> (u64s)LANE_NUMBERS * 4;
    return (words)_mm512_permutexvar_epi64((__m512i)lanes, (__m512i)value);
#else
    u32s lanes = sources[_mm256_movemask_ps((f32s)is_high)] >> (u32s){0, 4, 8, 12, 16, 20, 24, 28};
    return (words)_mm256_permutevar8x32_epi32((__m256i)value, (__m256i)lanes);
#endif
}

/* Words before low and from high on are done. Those from front to back are still to be read. */
typedef struct marks {
    int64_t low, front, back, high;
} marks;

SY_INLINE void place(sy_run run, marks *at, item value, choice is_high, int count) {
    item arranged = ITEM(arrange(value.key, is_high), arrange(value.place, is_high));
    int64_t highs = __builtin_popcount(bits_of(is_high));
    store_item(run, at->low, arranged);
    store_item(run, at->high - LANES, arranged);
    at->low += count - highs;
    at->high -= highs;
}

SY_INLINE void place_from(sy_run run, marks *at, int64_t first, words pivot, int count) {
    item held[AT_ONCE];
    SY_REPEAT (i, count)
        held[i] = load_item(run, first + i * LANES);
    SY_REPEAT (i, count)
        place(run, at, held[i], is_above(held[i].key, pivot), LANES);
}

/* A branch, which mostly alternates, lets the loads start before the marks are known. */
SY_INLINE void place_next(sy_run run, marks *at, words pivot, int count) {
    if (at->front - at->low <= AT_ONCE * LANES) {
        place_from(run, at, at->front, pivot, count);
        at->front += count * LANES;
    } else {
        at->back -= count * LANES;
        place_from(run, at, at->back, pivot, count);
    }
}

static int64_t partition(sy_run run, int64_t limit) {
    const int64_t aside = AT_ONCE * LANES;
    if (run.count < 2 * aside)
        return partition_singly(run, (word)limit);
    const words pivot = SPREAD((word)limit);
    item kept[2 * AT_ONCE];
    SY_REPEAT (i, AT_ONCE) {
        kept[i] = load_item(run, i * LANES);
        kept[AT_ONCE + i] = load_item(run, run.count - aside + i * LANES);
    }
    /* The odd words go first. The lanes beyond them count as low, and so land in the middle. */
    int odd = (int)(run.count % LANES);
    marks at = {0, aside + odd, run.count - aside, run.count};
    item first = load_item(run, aside);
    place(run, &at, first, is_above(first.key, pivot) & is_above(SPREAD(odd), LANE_NUMBERS), odd);
    while (at.back - at.front >= aside)
        place_next(run, &at, pivot, AT_ONCE);
    while (at.back > at.front)
        place_next(run, &at, pivot, 1);
    SY_REPEAT (i, 2 * AT_ONCE)
        place(run, &at, kept[i], is_above(kept[i].key, pivot), LANES);
    return at.low;
}
#endif
