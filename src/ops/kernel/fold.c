/* Reductions on the host. */
#include "ops/kernel/kernel.h"

#include <math.h>

/* Sums of integers are unsigned, so that they wrap. */
#define DEFINE_FOLD(name, type, summed)                                                            \
    SY_INLINE void name##_pairs(sy_role role, __typeof__(type) *restrict low,                      \
                                const type *restrict high, int64_t count) {                        \
        for (int64_t i = 0; i < count; i++)                                                        \
            low[i] = role == SY_ROLE_SUM ? (type)((summed)low[i] + (summed)high[i])                \
                                         : (type)SY_COMBINE(role, low[i], high[i]);                \
    }                                                                                              \
    static void name(sy_role role, void *elements, int64_t count) {                                \
        for (int64_t half = 0; count > 1; count = half) {                                          \
            half = (count + 1) / 2;                                                                \
            const type *high = (type *)elements + half;                                            \
            if (role == SY_ROLE_SUM)                                                               \
                name##_pairs(SY_ROLE_SUM, elements, high, count - half);                           \
            else if (role == SY_ROLE_MIN)                                                          \
                name##_pairs(SY_ROLE_MIN, elements, high, count - half);                           \
            else                                                                                   \
                name##_pairs(SY_ROLE_MAX, elements, high, count - half);                           \
        }                                                                                          \
    }

DEFINE_FOLD(fold_u8, uint8_t, uint8_t)
DEFINE_FOLD(fold_i32, int32_t, uint32_t)
DEFINE_FOLD(fold_u32, uint32_t, uint32_t)
DEFINE_FOLD(fold_i64, int64_t, uint64_t)
DEFINE_FOLD(fold_u64, uint64_t, uint64_t)
DEFINE_FOLD(fold_f32, float, float)
DEFINE_FOLD(fold_f64, double, double)

static const struct {
    void (*fold)(sy_role role, void *elements, int64_t count);
    sy_number least, greatest;
} types[] = {[SY_U8] = {fold_u8, {0}, {UINT8_MAX}},
             [SY_I32] = {fold_i32, {(uint32_t)INT32_MIN}, {INT32_MAX}},
             [SY_U32] = {fold_u32, {0}, {UINT32_MAX}},
             [SY_I64] = {fold_i64, {(uint64_t)INT64_MIN}, {INT64_MAX}},
             [SY_U64] = {fold_u64, {0}, {UINT64_MAX}},
             [SY_F32] = {fold_f32, {.f32 = -INFINITY}, {.f32 = INFINITY}},
             [SY_F64] = {fold_f64, {.f64 = -INFINITY}, {.f64 = INFINITY}}};

sy_number sy_fold_identity(const sy_parameter *reduction) {
    return reduction->role == SY_ROLE_MIN   ? types[reduction->type].greatest
           : reduction->role == SY_ROLE_MAX ? types[reduction->type].least
                                            : (sy_number){0};
}

void sy_fold_begin(const sy_parameter *reduction, void *elements, int64_t count) {
    int item = (int)reduction->bytes;
    sy_walk_run(
        &(sy_walk){elements, NULL, sy_fold_identity(reduction).u64, item, 1, {{count, item}}});
}

void sy_fold(const sy_parameter *reduction, void *elements, int64_t count) {
    types[reduction->type].fold(reduction->role, elements, count);
}
