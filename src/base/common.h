/* Small tools that every layer uses. */
#ifndef SY_BASE_COMMON_H
#define SY_BASE_COMMON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#define SY_LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define SY_INLINE static inline __attribute__((always_inline))
/* States an invariant that compilers and analysers cannot see. UBSan checks it. */
#define SY_ASSUME(condition) ((condition) ? (void)0 : __builtin_unreachable())
#define SY_CACHE_LINE 64
#define SY_KIB ((int64_t)1 << 10)
#define SY_MIB ((int64_t)1 << 20)

/* The struct of the given type whose member is at pointer. */
#define SY_OWNER(pointer, type, member) ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

static inline int64_t sy_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t sy_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline int64_t sy_clamp(int64_t value, int64_t low, int64_t high) {
    return sy_max(low, sy_min(value, high));
}

static inline int64_t sy_abs(int64_t value) {
    return value < 0 ? -value : value;
}

static inline int64_t sy_divide_up(int64_t value, int64_t unit) {
    return (value + unit - 1) / unit;
}

static inline int64_t sy_round_up(int64_t value, int64_t unit) {
    return sy_divide_up(value, unit) * unit;
}

/* The size, a multiple of unit, that cuts total into the fewest even parts of about most. */
static inline int64_t sy_even_part(int64_t total, int64_t most, int64_t unit) {
    return sy_round_up(total <= most ? total : sy_divide_up(total, sy_divide_up(total, most)),
                       unit);
}

/* The size of the next tile. The last two share evenly where the last would be small. */
static inline int64_t sy_next_part(int64_t left, int64_t most) {
    return left > most && 2 * left <= 3 * most ? (left + 1) / 2 : sy_min(left, most);
}

/* Seconds on a clock that never goes back. */
static inline double sy_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

#endif
