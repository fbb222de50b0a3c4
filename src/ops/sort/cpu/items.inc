/* Vectors of words, and items: such a vector and, if they are wanted, the places of its words. */
#include "base/vector.h"

#define LANES (8 * VECTOR_BYTES / WORD_BITS)
#define SY_REPEAT(index, count)                                                                    \
    UNROLLED_FULLY                                                                                 \
    for (int(index) = 0; (index) < (count); (index)++)

#include "ops/sort/pairs.h"

#if WORD_BITS == 32
typedef int32_t word;
typedef uint32_t uword;
#define ON_WORDS(name, suffix) X86(name##_epi32##suffix)
#else
typedef int64_t word;
typedef uint64_t uword;
#define ON_WORDS(name, suffix) X86(name##_epi64##suffix)
#endif

typedef VECTOR_OF(word) words;
typedef VECTOR_OF(uword) uwords;

#define SHUFFLED words
#include "base/shuffle.h"

#define GREATEST ((word)((uword)-1 >> 1))
#define AT(address) (*(words *)(address))
#define SPREAD(value) ((value) + (words){0})
#define LANE_NUMBERS ((words){FOR_LANES(EVERY_NTH_LANE, 1)})

/* A choice is a truth for each lane. */
#if VECTOR_BYTES == 64
#if LANES == 16
typedef __mmask16 choice;
#else
typedef __mmask8 choice;
#endif

SY_INLINE choice is_above(words a, words b) {
    return ON_WORDS(cmpgt, _mask)((__m512i)a, (__m512i)b);
}

SY_INLINE choice is_equal(words a, words b) {
    return ON_WORDS(cmpeq, _mask)((__m512i)a, (__m512i)b);
}

/* For items: by the word, and among equal ones by the place. */
SY_INLINE choice is_after(words a, words a_place, words b, words b_place) {
    return (choice)(is_above(a, b) | ON_WORDS(mask_cmpgt, _mask)(is_equal(a, b), (__m512i)a_place,
                                                                 (__m512i)b_place));
}

SY_INLINE words choose(choice which, words then, words otherwise) {
    return (words)ON_WORDS(mask_blend, )(which, (__m512i)otherwise, (__m512i)then);
}

SY_INLINE unsigned bits_of(choice which) {
    return which;
}

/* The lanes whose number has a bit, which is a constant. */
SY_INLINE choice lanes_with(int bit) {
    return (choice)(0xFFFF / ((1 << bit) + 1) << bit);
}
#else
typedef words choice;

SY_INLINE choice is_above(words a, words b) {
    return a > b;
}

SY_INLINE choice is_equal(words a, words b) {
    return a == b;
}

SY_INLINE choice is_after(words a, words a_place, words b, words b_place) {
    return (a > b) | ((a == b) & (a_place > b_place));
}

SY_INLINE words choose(choice which, words then, words otherwise) {
    return (then & which) | (otherwise & ~which);
}

SY_INLINE unsigned bits_of(choice which) {
#if defined(__x86_64__) && WORD_BITS == 32
    return (unsigned)X86(movemask_ps)((f32s)which);
#elif defined(__x86_64__)
    return (unsigned)X86(movemask_pd)((f64s)which);
#else
    unsigned bits = 0;
    EACH_LANE (i)
        bits |= (unsigned)which[i] & 1U << i;
    return bits;
#endif
}

SY_INLINE choice lanes_with(int bit) {
    return (LANE_NUMBERS & bit) != 0;
}
#endif

#define HAS_EXTREMES (VECTOR_BYTES == 64 || LANES == 8)

SY_INLINE words smaller(words a, words b) {
#if HAS_EXTREMES
    return (words)ON_WORDS(min, )((x86_integers)a, (x86_integers)b);
#else
    return a ^ ((a ^ b) & is_above(a, b));
#endif
}

SY_INLINE words larger(words a, words b) {
#if HAS_EXTREMES
    return (words)ON_WORDS(max, )((x86_integers)a, (x86_integers)b);
#else
    return b ^ ((a ^ b) & is_above(a, b));
#endif
}

SY_INLINE bool is_any(words bits) {
    return bits_of(is_equal(bits, SPREAD(0))) != (1U << LANES) - 1;
}

/* The first count lanes, which may be none. */
SY_INLINE words load_words(const void *from, int count) {
#if VECTOR_BYTES == 16
    if (count == 0)
        return SPREAD(0);
#endif
    return (words)load_part(from, part_of(count * (WORD_BITS / 32)));
}

SY_INLINE void store_words(void *to, int count, words value) {
    store_part(to, part_of(count * (WORD_BITS / 32)), (u32s)value);
}

/* Each lane takes that of its number with some bits flipped: one, or all up to one. */
SY_INLINE words partners_of(words value, int bits) {
    return bits == 1   ? PARTNERS(value, 1)
           : bits == 2 ? PARTNERS(value, 2)
           : bits == 3 ? PARTNERS(value, 3)
           : bits == 4 ? PARTNERS(value, 4)
           : bits == 7 ? PARTNERS(value, 7)
           : bits == 8 ? PARTNERS(value, 8)
                       : PARTNERS(value, 15);
}

typedef struct item {
    words key;
#if WITH_PLACES
    words place;
#endif
} item;

#if WITH_PLACES
#define ITEM(key, place) ((item){key, place})
#define PLACES_OF(value) (value).place
#else
#define ITEM(key, place) ((item){key})
#define PLACES_OF(value) (value).key
#endif

/* It comes after every real item, so it never takes the place of one. */
#define PADDING ITEM(SPREAD(GREATEST), SPREAD(GREATEST))

SY_INLINE item choose_item(choice which, item then, item otherwise) {
    return ITEM(choose(which, then.key, otherwise.key), choose(which, then.place, otherwise.place));
}

SY_INLINE item partner_items(item value, int bits) {
    return ITEM(partners_of(value.key, bits), partners_of(value.place, bits));
}

SY_INLINE void order(item *low, item *high) {
    item a = *low, b = *high;
#if WITH_PLACES
    choice swaps = is_after(a.key, a.place, b.key, b.place);
    *low = choose_item(swaps, b, a);
    *high = choose_item(swaps, a, b);
#else
    low->key = smaller(a.key, b.key);
    high->key = larger(a.key, b.key);
#endif
}

#define ORDER_HELD(low, high) order(&held[low], &held[high])

SY_INLINE item load_item(sy_run run, int64_t at) {
    return ITEM(AT((word *)run.words + at), AT((word *)run.places + at));
}

SY_INLINE void store_item(sy_run run, int64_t at, item value) {
    AT((word *)run.words + at) = value.key;
    if (WITH_PLACES)
        AT((word *)run.places + at) = PLACES_OF(value);
}

/* These two stop at the run's end. */
SY_INLINE item load_padded(sy_run run, int64_t at) {
    int count = (int)sy_clamp(run.count - at, 0, LANES);
    at = sy_min(at, run.count);
    return choose_item(
        is_above(SPREAD(count), LANE_NUMBERS),
        ITEM(load_words((word *)run.words + at, count), load_words((word *)run.places + at, count)),
        PADDING);
}

SY_INLINE void store_within(sy_run run, int64_t at, item value) {
    int count = (int)sy_clamp(run.count - at, 0, LANES);
    at = sy_min(at, run.count);
    store_words((word *)run.words + at, count, value.key);
    if (WITH_PLACES)
        store_words((word *)run.places + at, count, PLACES_OF(value));
}
