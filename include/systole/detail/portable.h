/* What a body's macros expand to. This is compiled as C, and its text also as CUDA and OpenCL. The
 * includer defines the integer types, SY_PORTABLE for functions, SY_GLOBAL for pointers to arrays,
 * and sy_is_first, which sets a flag atomically. Nothing here is for programs to use. */
#ifndef SYSTOLE_DETAIL_PORTABLE_H
#define SYSTOLE_DETAIL_PORTABLE_H

typedef enum sy_role {
    SY_ROLE_IN,
    SY_ROLE_OUT,
    SY_ROLE_INOUT,
    SY_ROLE_SUM,
    SY_ROLE_MIN,
    SY_ROLE_MAX,
    SY_ROLE_VALUE
} sy_role;

#define SY_COMBINE(role, total, term)                                                              \
    ((role) == SY_ROLE_SUM ? (total) + (term)                                                      \
     : (((role) == SY_ROLE_MIN ? (term) < (total) : (term) > (total)) | ((term) != (term)))        \
         ? (term)                                                                                  \
         : (total))

typedef enum sy_update {
    SY_ADDS,
    SY_LOWERS,
    SY_RAISES,
    SY_ANDS,
    SY_ORS,
    SY_XORS,
    SY_EXCHANGES,
    SY_REPLACES
} sy_update;

/* The first access that a bounds check has caught. */
typedef struct sy_stray {
    int32_t found, parameter;
    int64_t index[6];
    int64_t sink; /* what such accesses touch instead */
} sy_stray;

/* An array as a body sees it. Axes past its rank have the one index 0. */
typedef struct sy_axes {
    int64_t origin; /* the offset that the indices 0 would have */
    int64_t strides[6], start[6], shape[6];

    SY_GLOBAL sy_stray *stray; /* NULL unless bounds are checked */
    int64_t sink;              /* the offset of stray->sink */
    int32_t parameter;
} sy_axes;

SY_PORTABLE int sy_is_within(const sy_axes *axes, int rank, int axis, int64_t index) {
    return axis >= rank ||
           (uint64_t)index - (uint64_t)axes->start[axis] < (uint64_t)axes->shape[axis];
}

SY_PORTABLE int64_t sy_offset(const sy_axes *axes, int rank, int64_t i0, int64_t i1, int64_t i2,
                              int64_t i3, int64_t i4, int64_t i5) {
    if (!axes->stray || (sy_is_within(axes, rank, 0, i0) && sy_is_within(axes, rank, 1, i1) &&
                         sy_is_within(axes, rank, 2, i2) && sy_is_within(axes, rank, 3, i3) &&
                         sy_is_within(axes, rank, 4, i4) && sy_is_within(axes, rank, 5, i5)))
        return axes->origin + i0 * axes->strides[0] + i1 * axes->strides[1] +
               i2 * axes->strides[2] + i3 * axes->strides[3] + i4 * axes->strides[4] +
               i5 * axes->strides[5];
    if (sy_is_first(&axes->stray->found)) {
        SY_GLOBAL int64_t *index = axes->stray->index;
        axes->stray->parameter = axes->parameter;
        index[0] = i0, index[1] = i1, index[2] = i2, index[3] = i3, index[4] = i4, index[5] = i5;
    }
    return axes->sink;
}

#endif
