/* What SY_KERNEL's code for the CPU shares with the library. Nothing here is for programs
 * to use. */
#ifndef SYSTOLE_DETAIL_HOST_H
#define SYSTOLE_DETAIL_HOST_H

#include <systole/launch.h>

#define SY_PORTABLE static inline __attribute__((always_inline, unused))
#define SY_GLOBAL

/* NOLINTNEXTLINE(readability-non-const-parameter): the builtin writes it */
SY_PORTABLE int sy_is_first(int32_t *flag) {
    return !__atomic_exchange_n(flag, 1, __ATOMIC_RELAXED);
}

#include <systole/detail/portable.h>

typedef struct sy_parameter {
    const char *name;
    sy_role role;
    sy_type type; /* 0 for a value of some other type */
    int rank;
    const char *type_name;
    size_t bytes;
} sy_parameter;

typedef struct sy_parameters {
    int count;
    const sy_parameter *parameter;
} sy_parameters;

/* The code of one SY_SHARED, in its file's list. */
typedef struct sy_shared {
    const char *text, *file;
    int line, order;
    struct sy_shared *next;
} sy_shared;

SY_PORTABLE void sy_shared_insert(sy_shared **link, sy_shared *shared) {
    while (*link && (*link)->order < shared->order)
        link = &(*link)->next;
    shared->next = *link;
    *link = shared;
}

/* The instances of a kernel's loop. In the first two, the columns run along that axis of the range
 * and the rows along the next, that axis of every array has the stride 1, and no output overlaps
 * another argument. */
typedef enum sy_loop_kind {
    SY_ALONG_LAST,
    SY_ALONG_FIRST,
    SY_ALONG_ANY,
    SY_CHECKING
} sy_loop_kind;

/* A reduction has this many totals, and column c goes to number c modulo this. So the loop can be
 * vectorised, and its result does not depend on how. */
#define SY_LANES 128

/* A rectangle of a range. */
typedef struct sy_tile {
    sy_loop_kind kind;
    int row_axis, column_axis;
    int64_t rows, columns, first[SY_MAX_RANK];
    const sy_view *const *views; /* for each parameter that is an array */
    void *const *data;           /* each one's first element, value or lanes */
    sy_stray *stray;
} sy_tile;

typedef void (*sy_tile_fn)(const sy_tile *tile);

struct sy_kernel {
    struct sy_kernel_state *state; /* made at the first use */
    const char *name;
    sy_parameters parameters;

    /* The rest is all zeros in a raw kernel. */
    int rank;
    const char *indices, *body, *file;
    int line, order;
    sy_shared *const *shared; /* of which those of a lower order count */
    sy_tile_fn checking, baseline, avx2, avx512;
};

SY_PORTABLE sy_axes sy_axes_in(const sy_tile *tile, sy_loop_kind kind, int parameter, int rank,
                               size_t bytes) {
    const sy_view *view = tile->views[parameter];
    int dense = kind == SY_ALONG_LAST ? rank - 1 : kind == SY_ALONG_FIRST ? 0 : -1;
    sy_axes axes;
    axes.origin = 0;
#define SY_TAKE_AXIS(axis)                                                                         \
    axes.strides[axis] = (axis) >= rank ? 0 : (axis) == dense ? 1 : view->strides[axis];           \
    axes.start[axis] = (axis) >= rank ? 0 : view->start[axis];                                     \
    axes.shape[axis] = (axis) >= rank ? 1 : view->shape[axis];                                     \
    axes.origin -= axes.start[axis] * axes.strides[axis]
    SY_TAKE_AXIS(0);
    SY_TAKE_AXIS(1);
    SY_TAKE_AXIS(2);
    SY_TAKE_AXIS(3);
    SY_TAKE_AXIS(4);
    SY_TAKE_AXIS(5);
#undef SY_TAKE_AXIS
    axes.stray = kind == SY_CHECKING ? tile->stray : NULL;
    axes.sink = ((intptr_t)axes.stray + (intptr_t)offsetof(sy_stray, sink) -
                 (intptr_t)tile->data[parameter]) /
                (intptr_t)bytes;
    axes.parameter = parameter;
    return axes;
}

SY_PORTABLE int64_t sy_index_in(const sy_tile *tile, sy_loop_kind kind, int rank, int axis,
                                int64_t row, int64_t column) {
    int column_axis = kind == SY_ALONG_LAST || rank == 1 ? rank - 1
                      : kind == SY_ALONG_FIRST           ? 0
                                                         : tile->column_axis;
    int row_axis = kind == SY_ALONG_LAST || rank == 1 ? rank - 2
                   : kind == SY_ALONG_FIRST           ? 1
                                                      : tile->row_axis;
    return tile->first[axis] + column * (axis == column_axis) + row * (axis == row_axis);
}

#define SY_DEFINE_ATOMIC(name, type)                                                               \
    SY_PORTABLE type name(sy_update update, __typeof__(type) *element, type value, type old) {     \
        switch (update) {                                                                          \
        case SY_ADDS:                                                                              \
            return __atomic_fetch_add(element, value, __ATOMIC_RELAXED);                           \
        case SY_ANDS:                                                                              \
            return __atomic_fetch_and(element, value, __ATOMIC_RELAXED);                           \
        case SY_ORS:                                                                               \
            return __atomic_fetch_or(element, value, __ATOMIC_RELAXED);                            \
        case SY_XORS:                                                                              \
            return __atomic_fetch_xor(element, value, __ATOMIC_RELAXED);                           \
        case SY_EXCHANGES:                                                                         \
            return __atomic_exchange_n(element, value, __ATOMIC_RELAXED);                          \
        case SY_REPLACES:                                                                          \
            __atomic_compare_exchange_n(element, &old, value, false, __ATOMIC_RELAXED,             \
                                        __ATOMIC_RELAXED);                                         \
            return old;                                                                            \
        default:                                                                                   \
            old = __atomic_load_n(element, __ATOMIC_RELAXED);                                      \
            while ((update == SY_LOWERS ? value < old : value > old) &&                            \
                   !__atomic_compare_exchange_n(element, &old, value, true, __ATOMIC_RELAXED,      \
                                                __ATOMIC_RELAXED)) {                               \
            }                                                                                      \
            return old;                                                                            \
        }                                                                                          \
    }

/* C++ overloads one name, as devices do. */
#ifdef __cplusplus
#define SY_ATOMIC_FOR(suffix) sy_atomic
#else
#define SY_ATOMIC_FOR(suffix) sy_atomic_##suffix
#endif

SY_DEFINE_ATOMIC(SY_ATOMIC_FOR(i32), int32_t)
SY_DEFINE_ATOMIC(SY_ATOMIC_FOR(u32), uint32_t)
SY_DEFINE_ATOMIC(SY_ATOMIC_FOR(i64), int64_t)
SY_DEFINE_ATOMIC(SY_ATOMIC_FOR(u64), uint64_t)

#endif
