/* Moving lanes within and between vectors. The includer defines their LANES and their type,
 * SHUFFLED. */
#ifndef SY_BASE_SHUFFLE_H
#define SY_BASE_SHUFFLE_H

#include "base/vector.h"

/* The list f(0, x), f(1, x) and so on, for all lanes. */
#define FOR_2(f, x, i) f((i), x), f((i) + 1, x)
#define FOR_4(f, x, i) FOR_2(f, x, i), FOR_2(f, x, (i) + 2)
#define FOR_8(f, x, i) FOR_4(f, x, i), FOR_4(f, x, (i) + 4)
#if LANES == 16
#define FOR_LANES(f, x) FOR_8(f, x, 0), FOR_8(f, x, 8)
#elif LANES == 8
#define FOR_LANES(f, x) FOR_8(f, x, 0)
#elif LANES == 4
#define FOR_LANES(f, x) FOR_4(f, x, 0)
#else
#define FOR_LANES(f, x) FOR_2(f, x, 0)
#endif

/* Where lane i comes from, in the first or the second of a pair's two results. */
#define BLOCK_LANES (LANES * 16 / VECTOR_BYTES)
#define ZIPPED_LANE(i, half) ((half)*LANES / 2 + (i) / 2 + (i) % 2 * LANES)
#define ZIPPED_IN_BLOCK(i, half)                                                                   \
    ((i) / BLOCK_LANES * BLOCK_LANES + ((half)*BLOCK_LANES + (i) % BLOCK_LANES) / 2 +              \
     (i) % 2 * LANES)
#define UNZIPPED_BLOCK(i, half) (((i) / BLOCK_LANES * 2 + (half)) * BLOCK_LANES + (i) % BLOCK_LANES)
#define EVERY_NTH_LANE(i, n) ((i) * (n))
#define ODD_LANE(i, x) (2 * (i) + 1)
#define PARTNER_LANE(i, bits) (((i) ^ (bits)) % LANES)

#define SHUFFLE(a, b, lane_of, x) __builtin_shufflevector(a, b, FOR_LANES(lane_of, x))
#define ZIP(a, b, half) SHUFFLE(a, b, ZIPPED_LANE, half)
#define EVENS(a, b) SHUFFLE(a, b, EVERY_NTH_LANE, 2)
#define ODDS(a, b) SHUFFLE(a, b, ODD_LANE, 0)
#define PARTNERS(a, bits) SHUFFLE(a, a, PARTNER_LANE, bits)

#define EACH_LANE(index)                                                                           \
    UNROLLED_FULLY                                                                                 \
    for (int(index) = 0; (index) < LANES; (index)++)

SY_INLINE void zip_rounds(SHUFFLED *rows, int count, bool within_blocks) {
    UNROLLED_FULLY
    for (int round = 0; round < __builtin_ctz((unsigned)count); round++) {
        SHUFFLED made[16];
        UNROLLED_FULLY
        for (int i = 0; i < count / 2; i++) {
            SHUFFLED a = rows[i], b = rows[i + count / 2];
            made[2 * i] = within_blocks ? SHUFFLE(a, b, ZIPPED_IN_BLOCK, 0) : ZIP(a, b, 0);
            made[2 * i + 1] = within_blocks ? SHUFFLE(a, b, ZIPPED_IN_BLOCK, 1) : ZIP(a, b, 1);
        }
        UNROLLED_FULLY
        for (int i = 0; i < count; i++)
            rows[i] = made[i];
    }
}

/* Rewrites a power of two of vectors, 16 at most, so that reading them in turn goes down their
 * former columns. Each round moves one bit of the row's number into the column's. */
SY_INLINE void interleave(SHUFFLED *rows, int count) {
    zip_rounds(rows, count, false);
}

/* The same for a square, by cheaper shuffles: within blocks of 16 bytes, and then of whole ones. */
SY_INLINE void transpose(SHUFFLED square[LANES]) {
    UNROLLED_FULLY
    for (int first = 0; first < LANES; first += BLOCK_LANES)
        zip_rounds(square + first, BLOCK_LANES, true);
    UNROLLED_FULLY
    for (int round = 0; round < __builtin_ctz(LANES / BLOCK_LANES); round++) {
        SHUFFLED made[LANES];
        UNROLLED_FULLY
        for (int i = 0; i < LANES / 2; i++) {
            const SHUFFLED *pair = square + i + i / BLOCK_LANES * BLOCK_LANES;
            made[i] = SHUFFLE(pair[0], pair[BLOCK_LANES], UNZIPPED_BLOCK, 0);
            made[i + LANES / 2] = SHUFFLE(pair[0], pair[BLOCK_LANES], UNZIPPED_BLOCK, 1);
        }
        EACH_LANE (i)
            square[i] = made[i];
    }
}

#endif
