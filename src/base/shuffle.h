/* Moving lanes within and between vectors. The includer defines LANES. */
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

#define ZIPPED_LANE(i, first) ((first) + (i) / 2 + (i) % 2 * LANES)
#define EVERY_NTH_LANE(i, n) ((i) * (n))
#define PARTNER_LANE(i, bits) (((i) ^ (bits)) % LANES)

/* Takes from a and b in turn, starting at a lane of each. */
#define ZIP(a, b, first) __builtin_shufflevector(a, b, FOR_LANES(ZIPPED_LANE, first))
#define EVENS(a, b) __builtin_shufflevector(a, b, FOR_LANES(EVERY_NTH_LANE, 2))
#define PARTNERS(a, bits) __builtin_shufflevector(a, a, FOR_LANES(PARTNER_LANE, bits))

#define EACH_LANE(index)                                                                           \
    UNROLLED_FULLY                                                                                 \
    for (int(index) = 0; (index) < LANES; (index)++)

/* Rewrites a power of two of vectors, 16 at most, so that reading them in turn goes down their
 * former columns. Each round of zips moves one bit of the row's number into the column's. */
#define TRANSPOSE(rows, count)                                                                     \
    UNROLLED                                                                                       \
    for (int round = 0; round < __builtin_ctz((unsigned)(count)); round++) {                       \
        __typeof__(*(rows)) zipped[16];                                                            \
        UNROLLED                                                                                   \
        for (int row = 0; row < (count) / 2; row++) {                                              \
            zipped[2 * row] = ZIP((rows)[row], (rows)[row + (count) / 2], 0);                      \
            zipped[2 * row + 1] = ZIP((rows)[row], (rows)[row + (count) / 2], LANES / 2);          \
        }                                                                                          \
        UNROLLED_FULLY                                                                             \
        for (int row = 0; row < (count); row++)                                                    \
            (rows)[row] = zipped[row];                                                             \
    }

#endif
