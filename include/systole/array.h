/* Arrays: typed, strided views of the caller's memory or of memory that Systole owns.
 * They are thread-safe. */
#ifndef SYSTOLE_ARRAY_H
#define SYSTOLE_ARRAY_H

#include <systole/detail/language.h>
#include <systole/runtime.h>

typedef struct sy_array sy_array;

#define SY_MAX_RANK 6

typedef enum sy_type {
    SY_U8 = 1,
    SY_I32,
    SY_U32,
    SY_I64,
    SY_U64,
    SY_F32,
    SY_F64
} sy_type;

/* Bytes an element, and "f32" and the like; 0 and "?" for what is not a type. */
SY_API size_t sy_type_size(sy_type type);
SY_API const char *sy_type_name(sy_type type);

/* A number for any element type: sy_int(-3), sy_real(0.5). All zeros means "not given". */
typedef struct sy_scalar {
    sy_type type;
    int64_t integer;
    double real;
} sy_scalar;

static inline sy_scalar sy_int(int64_t value) {
    sy_scalar scalar = {SY_I64, value, 0};
    return scalar;
}

static inline sy_scalar sy_real(double value) {
    sy_scalar scalar = {SY_F64, 0, value};
    return scalar;
}

typedef struct sy_shape {
    int rank;
    int64_t extent[SY_MAX_RANK];
} sy_shape;

#define SY_SHAPE(...) ((sy_shape){SY_COUNT_OF(int64_t, __VA_ARGS__), {__VA_ARGS__}})
#define SY_RANK_0 ((sy_shape){0, {0}})

/* An array as the host sees it. Index i runs from start[i] to start[i] + shape[i] - 1. */
typedef struct sy_view {
    void *data; /* the element at the start indices */
    sy_type type;
    int rank;
    int64_t shape[SY_MAX_RANK];
    int64_t strides[SY_MAX_RANK]; /* in elements */
    int64_t start[SY_MAX_RANK];
} sy_view;

static inline int64_t sy_view_offset(const sy_view *view, const int64_t index[SY_MAX_RANK]) {
    int64_t offset = 0;
    for (int axis = 0; axis < view->rank; axis++)
        offset += (index[axis] - view->start[axis]) * view->strides[axis];
    return offset;
}

/* One element: SY_ELEMENT(float, view, i, j) = 1. */
#define SY_ELEMENT(c_type, view, ...)                                                              \
    (((c_type *)(view).data)[sy_view_offset(&(view), ((const sy_shape){0, {__VA_ARGS__}}).extent)])

typedef struct sy_array_desc {
    sy_type type;
    sy_shape shape;
    const int64_t *strides;     /* in elements, of either sign. Default: row-major, no gaps */
    int64_t start[SY_MAX_RANK]; /* the first index on each axis; -1 for a halo */
    const char *name;           /* for messages and drawings */
    /* Page-locks the host memory when a GPU first uses it. That takes about as long as two
     * transfers, after which they run at the bus's speed, and inside device graphs. */
    bool pinned;

    /* The rest describes a wrap. */
    void *data;         /* the element at the start indices */
    bool constant;      /* nobody changes it while it is wrapped, so copies are kept */
    const char *device; /* where data points, such as "cuda:0". Default: the host */
    void *producer;     /* the CUstream whose work must come first. Default: the default stream */
} sy_array_desc;

/* Wraps the caller's memory. It is lent from a submission until the wait for that work returns:
 * changes made outside that time are seen, and results are in it afterwards. Memory inside another
 * wrap shares that wrap's storage; any other overlap is refused. */
SY_API sy_array *sy_array_wrap(sy_runtime *runtime, void *data, sy_type type, sy_shape shape);
SY_API sy_array *sy_array_wrap_with(sy_runtime *runtime, const sy_array_desc *desc);

/* Creates an owned array of zeros. It takes memory on a device when it is first used there, stays
 * on the device that used it last, and moves when another needs it. */
SY_API sy_array *sy_array_create(sy_runtime *runtime, sy_type type, sy_shape shape);
SY_API sy_array *sy_array_create_with(sy_runtime *runtime, const sy_array_desc *desc);

/* Safe while queued work uses the array. For a wrap, or the last view of one, it returns when the
 * results are in the caller's memory and that can be freed. */
SY_API void sy_array_destroy(sy_array *array);

/* The type, shape, strides and start indices. data is NULL. */
SY_API sy_view sy_array_layout(const sy_array *array);

typedef struct sy_arrays {
    int count;
    sy_array *const *array;
} sy_arrays;

#define SY_ARRAYS(...)                                                                             \
    ((sy_arrays){SY_COUNT_OF(sy_array *, __VA_ARGS__), SY_LIST_OF(sy_array *, __VA_ARGS__)})

/* Indices begin to end - 1. A step of 0 means 1; a negative one runs down from end - 1. */
typedef struct sy_span {
    int64_t begin, end, step;
} sy_span;

typedef struct sy_spans {
    int count;
    sy_span span[SY_MAX_RANK];
} sy_spans;

/* Stand for an axis's own bounds. */
#define SY_FIRST INT64_MIN
#define SY_END INT64_MAX
#define SY_SPAN(begin, end) ((sy_span){begin, end, 1})
#define SY_ALL SY_SPAN(SY_FIRST, SY_END)
#define SY_SPANS(...) ((sy_spans){SY_COUNT_OF(sy_span, __VA_ARGS__), {__VA_ARGS__}})

/* Views share the array's elements, and are destroyed like any array, in any order. */

/* sy_array_slice(a, SY_SPANS(SY_ALL, SY_SPAN(2, 5))) is columns 2 to 4. The indices are the
 * array's own; those of the result start at 0. Axes without a span are kept as they are. */
SY_API sy_array *sy_array_slice(const sy_array *array, sy_spans spans);

/* The elements with one index on an axis, without that axis. */
SY_API sy_array *sy_array_select(const sy_array *array, int axis, int64_t index);

/* Swaps the last two axes. */
SY_API sy_array *sy_array_transpose(const sy_array *array);

/* Axis i of the result is axis axes[i] of the array. */
SY_API sy_array *sy_array_permute(const sy_array *array, const int *axes);

typedef enum sy_map_mode {
    SY_READ = 1,
    SY_WRITE = 2, /* keeps the elements, and mends an array that a failed task left unreadable */
    SY_READ_WRITE = 3
} sy_map_mode;

/* Waits for the work submitted on the array and makes it current on the host. Until it is unmapped,
 * work that conflicts with the mapping is refused. */
SY_API sy_status sy_array_map(sy_array *array, sy_map_mode mode, sy_view *view);
SY_API void sy_array_unmap(sy_array *array);

#endif
