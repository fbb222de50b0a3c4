/* Between an array's keys and indices, of any stride, and words and places. */

#define SY_WORDS_ARE_VECTORS
#define SY_IF_ABOVE(a, b, then, otherwise) choose(is_above(a, SPREAD(b)), SPREAD(then), otherwise)
#define SY_IF_EQUAL(a, b, then, otherwise) choose(is_equal(a, SPREAD(b)), SPREAD(then), otherwise)
#include "ops/sort/order.inc"

typedef uint8_t bytes __attribute__((vector_size(LANES), aligned(1)));

/* Elements of some size, and the bytes from each to the next. */
typedef struct spacing {
    int size;
    int64_t stride;
} spacing;

SY_INLINE bool is_of_words(spacing keys) {
    return keys.size == sizeof(word) && keys.stride == sizeof(word);
}

static words gather_keys(const char *from, spacing keys, int count) {
    uword lanes[LANES] = {0};
#if LANES == 16
    if (keys.stride == 1)
        return (words)((uwords)_mm512_cvtepu8_epi32(_mm_maskz_loadu_epi8(part_of(count), from))
                       << 24);
#endif
    if (keys.stride == 1 && count == LANES)
        return (words)(__builtin_convertvector(*(const bytes *)from, uwords) << (WORD_BITS - 8));
    for (int i = 0; i < count; i++, from += keys.stride)
        lanes[i] = keys.size == 1   ? (uword) * (const uint8_t *)from << (WORD_BITS - 8)
                   : keys.size == 4 ? (uword) * (const uint32_t *)from << (WORD_BITS - 32)
                                    : *(const uword *)from;
    return AT(lanes);
}

static void scatter_keys(char *to, spacing keys, int count, words value) {
    uwords lanes = (uwords)value >> (WORD_BITS - 8 * keys.size);
#if LANES == 16
    if (keys.stride == 1) {
        _mm512_mask_cvtepi32_storeu_epi8(to, part_of(count), (__m512i)lanes);
        return;
    }
#endif
    for (int i = 0; i < count; i++, to += keys.stride)
        if (keys.size == 1)
            *(uint8_t *)to = (uint8_t)lanes[i];
        else if (keys.size == 4)
            *(uint32_t *)to = (uint32_t)lanes[i];
        else
            *(uword *)to = lanes[i];
}

SY_INLINE words load_keys(const char *from, spacing keys, int count) {
    return !is_of_words(keys) ? gather_keys(from, keys, count)
           : count == LANES   ? AT(from)
                              : load_words(from, count);
}

SY_INLINE void store_keys(char *to, spacing keys, int count, words value) {
    if (!is_of_words(keys))
        scatter_keys(to, keys, count, value);
    else if (count == LANES)
        AT(to) = value;
    else
        store_words(to, count, value);
}

SY_INLINE void store_indices(char *to, int64_t stride, int count, words places) {
    if (stride != sizeof(int64_t)) {
        for (int i = 0; i < count; i++)
            *(int64_t *)(to + i * stride) = places[i];
    } else if (WORD_BITS == 64) {
        store_words(to, count, places);
    } else {
        store_words(to, (int)sy_min(2 * count, LANES), ZIP(places, SPREAD(0), 0));
        if (2 * count > LANES)
            store_words(to + VECTOR_BYTES, 2 * count - LANES, ZIP(places, SPREAD(0), 1));
    }
}

/* Sets bits of lost in the lanes whose keys the words do not tell. */
SY_INLINE words encode_keys(const sy_order *order, words keys, words *lost) {
    if (!order->fold)
        return keys ^ (word)order->flip;
    words exact = sy_exact_word(order, keys), tied = sy_tied_word(order, exact);
    *lost |= exact ^ tied;
    return tied;
}

SY_INLINE spacing along(const sy_rows *rows, int array) {
    return (spacing){rows->key_bytes, rows->arrays[array].step};
}

static bool encode(const sy_sort_work *work, sy_row row, int64_t first, sy_run run) {
    const sy_order order = work->order;
    const spacing keys = along(&work->job->rows, SY_KEYS_IN);
    const char *from = row.from + first * keys.stride;
    words lost = {0};
    for (int64_t at = 0; at < run.count; at += LANES) {
        int count = (int)sy_min(run.count - at, LANES);
        item made =
            ITEM(encode_keys(&order, load_keys(from + at * keys.stride, keys, count), &lost),
                 (words)((uwords)LANE_NUMBERS + (uword)(first + at)));
        if (count == LANES)
            store_item(run, at, made);
        else
            store_within(run, at, made);
    }
    return is_any(lost);
}

/* The words are pitch apart. Ties never pass each other, so the nth in the row is the nth there. */
static void restore_spaced(const sy_sort_work *work, const char *from, word *first, int64_t pitch) {
    const sy_order order = work->order;
    const sy_rows *rows = &work->job->rows;
    const spacing keys = along(rows, SY_KEYS_IN);
    const word ties[2] = {(word)order.zero, (word)order.nan};
    int64_t next[2] = {0};
    for (int64_t at = 0; at < rows->length; at += LANES) {
        int count = (int)sy_min(rows->length - at, LANES);
        words exact = sy_exact_word(&order, load_keys(from + at * keys.stride, keys, count));
        words tied = sy_tied_word(&order, exact);
        SY_REPEAT (kind, 2)
            for (unsigned lanes = bits_of(is_equal(tied, SPREAD(ties[kind]))) & ((1U << count) - 1);
                 lanes; lanes &= lanes - 1, next[kind] += pitch) {
                while (first[next[kind]] != ties[kind])
                    next[kind] += pitch;
                first[next[kind]] = exact[__builtin_ctz(lanes)];
            }
    }
}

static void restore(const sy_sort_work *work, sy_row row, sy_run run) {
    restore_spaced(work, row.from, (word *)run.words, 1);
}

static void decode(const sy_sort_work *work, sy_row row, int64_t first, sy_run run) {
    const sy_order order = work->order;
    const spacing keys = along(&work->job->rows, SY_KEYS_OUT);
    for (int64_t at = 0; at < run.count; at += LANES) {
        int count = (int)sy_min(run.count - at, LANES);
        item next = count == LANES ? load_item(run, at) : load_padded(run, at);
        store_keys(row.to + (first + at) * keys.stride, keys, count, sy_key_of(&order, next.key));
        if (WITH_PLACES) {
            int64_t step = work->job->rows.arrays[SY_INDICES_OUT].step;
            store_indices(row.indices + (first + at) * step, step, count, PLACES_OF(next));
        }
    }
}
