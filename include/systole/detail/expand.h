/* What SY_KERNEL expands to: the body as a function of one index; a loop over a tile around that,
 * compiled for each kind of layout and each instruction tier; the kernel object, which also has the
 * body as text for devices; and a typed launcher. Nothing here is for programs to use. */
#ifndef SYSTOLE_DETAIL_EXPAND_H
#define SYSTOLE_DETAIL_EXPAND_H

#include <systole/detail/lists.h>
#include <systole/detail/maths.h>

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): these take types and declare names */

#define SY_AT_(rank, ...) SY_AT_OF_RANK(rank, __VA_ARGS__)
#define SY_AT_OF_RANK(rank, array, i0, i1, i2, i3, i4, i5, ...)                                    \
    array.data[sy_offset(&array.axes, array.has_rank_##rank, i0, i1, i2, i3, i4, i5)]

#ifdef __cplusplus
template <typename Type> constexpr sy_type sy_type_of = sy_type(0);
template <> constexpr inline sy_type sy_type_of<uint8_t> = SY_U8;
template <> constexpr inline sy_type sy_type_of<int32_t> = SY_I32;
template <> constexpr inline sy_type sy_type_of<uint32_t> = SY_U32;
template <> constexpr inline sy_type sy_type_of<int64_t> = SY_I64;
template <> constexpr inline sy_type sy_type_of<uint64_t> = SY_U64;
template <> constexpr inline sy_type sy_type_of<float> = SY_F32;
template <> constexpr inline sy_type sy_type_of<double> = SY_F64;
#define SY_TYPE_OF(type) sy_type_of<type>
#define SY_ATOMIC_(update, element, value, expected) sy_atomic(update, &(element), value, expected)
#else
/* On devices _Generic is a macro, which gives an overloaded function. */
#define SY_ATOMIC_(update, element, value, expected)                                               \
    _Generic((element), int32_t: sy_atomic_i32, uint32_t: sy_atomic_u32, int64_t: sy_atomic_i64,   \
             uint64_t: sy_atomic_u64)(update, &(element), value, expected)

#define SY_TYPE_OF(type)                                                                           \
    _Generic((type *)0, uint8_t *: SY_U8, int32_t *: SY_I32, uint32_t *: SY_U32,                   \
             int64_t *: SY_I64, uint64_t *: SY_U64, float *: SY_F32, double *: SY_F64,             \
             default: (sy_type)0)
#endif

/* A parameter is (sort, type, rank, name, qualifier, role). SY_FOR gives it to the macro whose name
 * joins its sort and a use. */
#define SY_FOR(use, k, parameter) SY_FOR_(use, k, SY_OPENED parameter)
#define SY_FOR_(...) SY_FOR_OPENED(__VA_ARGS__)
#define SY_FOR_OPENED(use, k, sort, ...) sort##use(k, __VA_ARGS__)

/* Its description. */
#define SY_DESCRIBE(k, parameter) SY_FOR(DESCRIPTION, k, parameter)
#define SY_ARRAY_DESCRIPTION(k, type, rank, name, qualifier, role)                                 \
    {#name, role, SY_TYPE_OF(type), rank, #type, sizeof(type)},
#define SY_VALUE_DESCRIPTION SY_ARRAY_DESCRIPTION
#define SY_REDUCTION_DESCRIPTION SY_ARRAY_DESCRIPTION

/* The launcher's parameter, and what that passes on. */
#define SY_TAKE(k, parameter) , SY_FOR(TAKEN, k, parameter)
#define SY_ARRAY_TAKEN(k, type, rank, name, qualifier, role) qualifier sy_array *name
#define SY_VALUE_TAKEN(k, type, rank, name, ...) type name
#define SY_REDUCTION_TAKEN SY_ARRAY_TAKEN

#define SY_GIVE(k, parameter) SY_FOR(GIVEN, k, parameter),
#define SY_ARRAY_GIVEN(k, type, rank, name, ...) {name, NULL, 0}
#define SY_VALUE_GIVEN(k, type, rank, name, ...) {NULL, &name, sizeof name}
#define SY_REDUCTION_GIVEN SY_ARRAY_GIVEN

/* Its pointer, as the loops pass it down. */
#define SY_POINTER(k, parameter) , void *SY_FOR(POINTER, k, parameter)
#define SY_SOLE_POINTER(k, parameter) , void *__restrict SY_FOR(POINTER, k, parameter)
#define SY_PASS_POINTER(k, parameter) , SY_FOR(POINTER, k, parameter)
#define SY_LOAD_POINTER(k, parameter) , sy_at->data[k]
#define SY_ARRAY_POINTER(k, type, rank, name, ...) sy_data_##name
#define SY_VALUE_POINTER SY_ARRAY_POINTER
#define SY_REDUCTION_POINTER SY_ARRAY_POINTER

/* What is read before the loop, where no store can seem to change it; and how the body gets that. */
#define SY_HOIST(k, parameter) SY_FOR(HOISTED, k, parameter)
#define SY_ARRAY_HOISTED(k, type, rank, name, ...)                                                 \
    SY_ASSERT(SY_TYPE_OF(type) != 0 && rank <= SY_MAX_RANK, #name " has no array's type or rank"); \
    const sy_axes sy_own_##name = sy_axes_in(sy_at, sy_kind, k, rank, sizeof(type));
#define SY_VALUE_HOISTED(k, type, rank, name, ...)                                                 \
    SY_ASSERT(__alignof__(type) <= 8, #name " needs more alignment than 8 bytes"); \
    const type sy_own_##name = *(const type *)sy_data_##name;
#define SY_REDUCTION_HOISTED(k, type, rank, name, ...)                                             \
    SY_ASSERT(SY_TYPE_OF(type) != 0, #name " has no array's type");                                \
    sy_reduces = true;

#define SY_OFFER(k, parameter) SY_FOR(OFFERED, k, parameter),
#define SY_ARRAY_OFFERED(k, type, rank, name, ...) sy_data_##name, &sy_own_##name
#define SY_VALUE_OFFERED(k, type, rank, name, ...) sy_own_##name
#define SY_REDUCTION_OFFERED(k, type, rank, name, ...) (type *)sy_data_##name + sy_lane

#define SY_RECEIVE(k, parameter) SY_FOR(RECEIVED, k, parameter),
#define SY_ARRAY_RECEIVED(k, type, rank, name, ...)                                                \
    void *sy_data_##name, const sy_axes *sy_own_##name
#define SY_VALUE_RECEIVED(k, type, rank, name, ...) type sy_own_##name
#define SY_REDUCTION_RECEIVED(k, type, rank, name, ...) type *sy_data_##name

#define SY_DECLARE(k, parameter) SY_FOR(DECLARED, k, parameter)
#define SY_ARRAY_DECLARED(k, type, rank, name, qualifier, role)                                    \
    const struct { qualifier type *data; sy_axes axes; int has_rank_##rank; } name                 \
        __attribute__((unused)) = {(qualifier type *)sy_data_##name, *sy_own_##name, rank};
#define SY_VALUE_DECLARED(k, type, rank, name, ...) type name __attribute__((unused)) = sy_own_##name;
#define SY_REDUCTION_DECLARED(k, type, rank, name, qualifier, its_role)                            \
    struct { type *total; type term; sy_role role; } name                                          \
        __attribute__((unused)) = {sy_data_##name, 0, its_role};

#define SY_RECEIVE_INDEX(axis, name) const int64_t name __attribute__((unused)),
#define SY_OFFER_INDEX(axis, name)                                                                 \
    sy_index_in(&sy_own, sy_kind, sy_rank, axis, sy_row, sy_first + sy_lane),

/* At -O2, GCC vectorises few loops. */
#ifdef __clang__
#define SY_TUNED flatten
#else
#define SY_TUNED flatten, optimize("O3", "no-trapping-math", "fp-contract=fast")
#endif

#define SY_DEFINE_TIER(name, tier, parameters, ...)                                                \
    __attribute__((__VA_ARGS__)) static void sy_##tier##_##name(const sy_tile *sy_at) {                        \
        if (sy_at->kind == SY_ALONG_LAST)                                                          \
            sy_apart_##name(sy_at, SY_ALONG_LAST SY_EACH(SY_LOAD_POINTER, SY_OPENED parameters));  \
        else if (sy_at->kind == SY_ALONG_FIRST && sy_rank_##name > 1)                              \
            sy_apart_##name(sy_at, SY_ALONG_FIRST SY_EACH(SY_LOAD_POINTER, SY_OPENED parameters)); \
        else                                                                                       \
            sy_loop_##name(sy_at, SY_ALONG_ANY SY_EACH(SY_LOAD_POINTER, SY_OPENED parameters));    \
    }

#ifdef __x86_64__
#ifdef __clang__
#define SY_AVX512 target("fma,avx512f,avx512bw,avx512dq,avx512vl"), min_vector_width(512)
#else
#define SY_AVX512 target("fma,avx512f,avx512bw,avx512dq,avx512vl,prefer-vector-width=512")
#endif
#define SY_DEFINE_WIDE_TIERS(name, parameters)                                                     \
    SY_DEFINE_TIER(name, avx2, parameters, SY_TUNED, target("avx2,fma"))                    \
    SY_DEFINE_TIER(name, avx512, parameters, SY_TUNED, SY_AVX512)
#define SY_WIDE_TIERS(name) sy_avx2_##name, sy_avx512_##name
#else
#define SY_DEFINE_WIDE_TIERS(name, parameters)
#define SY_WIDE_TIERS(name) NULL, NULL
#endif

#define SY_DEFINE_LOOPS(name, parameters, indices, ...)                                            \
    SY_PORTABLE void sy_body_##name(SY_EACH(SY_RECEIVE, SY_OPENED parameters)                      \
                                    SY_EACH(SY_RECEIVE_INDEX, SY_OPENED indices)                   \
                                    int sy_end __attribute__((unused))) {                          \
        SY_SHADOW_MATHS \
        { \
            SY_EACH(SY_DECLARE, SY_OPENED parameters) \
            { __VA_ARGS__ } \
        } \
    }                                                                                              \
    SY_PORTABLE void sy_loop_##name(const sy_tile *sy_at, sy_loop_kind sy_kind                     \
                                    SY_EACH(SY_POINTER, SY_OPENED parameters)) {                   \
        const int sy_rank = sy_rank_##name;                                                        \
        const sy_tile sy_own = *sy_at;                                                            \
        bool sy_reduces = false;                                                                  \
        SY_EACH(SY_HOIST, SY_OPENED parameters)                                                    \
        /* A tile is never empty. Loops that say so let what they do not change be hoisted. */     \
        int64_t sy_row = 0;                                                                        \
        do {                                                                                       \
            int64_t sy_first = 0, sy_left = sy_own.columns;                                        \
            do {                                                                                   \
                int64_t sy_lanes = sy_reduces && sy_left > SY_LANES ? SY_LANES : sy_left;          \
                int64_t sy_lane = 0;                                                               \
                do                                                                                 \
                    sy_body_##name(SY_EACH(SY_OFFER, SY_OPENED parameters)                         \
                                   SY_EACH(SY_OFFER_INDEX, SY_OPENED indices) 0);                  \
                while (++sy_lane < sy_lanes);                                                      \
                sy_first += SY_LANES;                                                              \
            } while (sy_reduces && (sy_left -= SY_LANES) > 0);                                     \
        } while (sy_rank > 1 && ++sy_row < sy_own.rows);                                           \
    }                                                                                              \
    SY_PORTABLE void sy_apart_##name(const sy_tile *sy_at, sy_loop_kind sy_kind                    \
                                     SY_EACH(SY_SOLE_POINTER, SY_OPENED parameters)) {             \
        sy_loop_##name(sy_at, sy_kind SY_EACH(SY_PASS_POINTER, SY_OPENED parameters));             \
    }                                                                                              \
    static void sy_checking_##name(const sy_tile *sy_at) {                                         \
        sy_loop_##name(sy_at, SY_CHECKING SY_EACH(SY_LOAD_POINTER, SY_OPENED parameters));         \
    }                                                                                              \
    SY_DEFINE_TIER(name, baseline, parameters, SY_TUNED)                                                   \
    SY_DEFINE_WIDE_TIERS(name, parameters)

#define SY_DEFINE_KERNEL(name, parameters, indices, text, ...)                                     \
    enum { sy_rank_##name = SY_COUNT indices };                                                    \
    SY_ASSERT(sy_rank_##name <= SY_MAX_RANK, #name " has too many indices");                  \
    SY_DEFINE_LOOPS(name, parameters, indices, __VA_ARGS__)                              \
    static const sy_parameter sy_parameters_##name[] = {                                           \
        SY_EACH(SY_DESCRIBE, SY_OPENED parameters)};                                               \
    __extension__ static sy_kernel name##_kernel = {                                               \
        NULL, #name, {SY_COUNT parameters, sy_parameters_##name},                                  \
        sy_rank_##name, SY_TEXT_OF indices, text, __FILE__, __LINE__, __COUNTER__,                 \
        &sy_shared_in_file, sy_checking_##name, sy_baseline_##name, SY_WIDE_TIERS(name)};          \
    __attribute__((unused)) static inline sy_status name(                                          \
            sy_queue *sy_to, sy_range sy_over SY_EACH(SY_TAKE, SY_OPENED parameters)) {            \
        const sy_argument sy_given[] = {SY_EACH(SY_GIVE, SY_OPENED parameters)};                   \
        const sy_arguments sy_all = {SY_COUNT parameters, sy_given};                               \
        return sy_launch(sy_to, &name##_kernel, &sy_over, sy_all);                                 \
    }

static sy_shared *sy_shared_in_file __attribute__((unused));

#define SY_DEFINE_SHARED(order, text, ...)                                                         \
    __VA_ARGS__                                                                          \
    __attribute__((constructor)) static void SY_JOIN(sy_share_, order)(void) {                     \
        static sy_shared sy_own = {text, __FILE__, __LINE__, order, NULL};                         \
        sy_shared_insert(&sy_shared_in_file, &sy_own);                                             \
    }

/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

#endif
