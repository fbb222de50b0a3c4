/* What the parts of sy_launch and sy_launch_grid share. */
#ifndef SY_OPS_KERNEL_KERNEL_H
#define SY_OPS_KERNEL_KERNEL_H

#include "base/arena.h"
#include "base/number.h"
#include "device/module.h"
#include "graph/operation.h"

#include <systole/raw.h>

#include "ops/kernel/text/shared.h"

_Static_assert(SY_MAX_PARAMETERS < SY_MAX_ACCESSES, "a step has room for a workspace as well");

typedef struct sy_kernel_state {
    /* A parameter's place among the accesses, which have the inputs first; or a value's offset. */
    int places[SY_MAX_PARAMETERS];
    int array_count, reduction_count; /* the reductions are the last of the arrays */
    size_t value_bytes;

    /* What one index took on one thread, and a hash of the values that it had. */
    _Atomic double index_seconds;
    _Atomic uint64_t timed_with;

    sy_modules modules;
    _Atomic uint64_t queries, partitions, cache_hits;

    /* A raw kernel's. */
    const char *sources[SY_BACKENDS];
    atomic_size_t references;
    sy_arena arena;
} sy_kernel_state;

static inline bool sy_role_reduces(sy_role role) {
    return role >= SY_ROLE_SUM && role <= SY_ROLE_MAX;
}

/* kernel.c: checks a kernel's parameters, and gives it its state. */
sy_status sy_kernel_begin(sy_kernel *kernel);

/* The state never changes once it is there. */
static inline sy_kernel_state *sy_state_of(const sy_kernel *kernel) {
    return __atomic_load_n(&kernel->state, __ATOMIC_ACQUIRE); /* released in sy_kernel_begin */
}

/* How a launch's arrays lie in memory. */
typedef struct sy_layout {
    int8_t order[SY_MAX_RANK]; /* the range's axes, the fastest-moving last */
    bool is_apart;             /* whether no output shares an element with another argument */
    uint64_t dense_axes;       /* four bits for each parameter: 1 + its axis of stride 1, or 0 */
} sy_layout;

static inline int sy_dense_axis(const sy_layout *layout, int parameter) {
    return (int)(layout->dense_axes >> 4 * parameter & 15) - 1;
}

/* An operation's arguments. Only the values that are in use are recorded. */
typedef struct sy_bound {
    sy_kernel *kernel;
    union {
        struct {
            sy_range range;
            int64_t count; /* of its indices */
            sy_layout layout;
            struct sy_packed *kept; /* where to leave the launch for the driver, or NULL */
        };
        sy_grid grid;
    };
    alignas(8) char values[SY_MAX_VALUE_BYTES];
} sy_bound;

static inline int64_t sy_range_extent(const sy_range *range, int axis) {
    return sy_max(range->axis[axis].end - range->axis[axis].begin, 0);
}

/* arguments.c: checks the arguments, and makes an operation of them that lacks only its kind. */
sy_status sy_kernel_bind(const sy_runtime *runtime, sy_kernel *kernel, sy_arguments arguments,
                         sy_bound *bound, sy_operation *operation);

/* Refuses an output that overlaps another argument without being the same view. */
sy_status sy_layout_find(const sy_kernel *kernel, const sy_access *accesses, sy_layout *layout);
sy_status sy_kernel_check_types(const sy_kernel *kernel, const sy_device *device);

/* The failure for an access that a bounds check has caught, if there was one. */
sy_status sy_stray_report(const sy_kernel *kernel, const sy_access *accesses,
                          const sy_stray *stray);

/* A step's arguments. Its accesses are the operation's, and then perhaps a workspace. */
typedef struct sy_kernel_step {
    const sy_bound *bound;
    sy_layout layout;
    sy_module *module;
    sy_partition partition;
} sy_kernel_step;

_Static_assert(sizeof(sy_kernel_step) <= SY_STEP_BYTES, "a step has room for it");

sy_step *sy_kernel_plan_step(const sy_operation *operation, sy_plan *plan,
                             sy_status (*run)(const sy_step *, sy_device *, void *),
                             const sy_kernel_step *arguments);

/* host.c */
double sy_kernel_host_seconds(const sy_bound *bound); /* on one thread */
sy_status sy_kernel_run_on_host(const sy_runtime *runtime, const sy_bound *bound,
                                const sy_layout *layout, const sy_access *accesses);

/* fold.c: a reduction's start; setting count elements to that; and combining count elements, in a
 * fixed tree, into the first. */
sy_number sy_fold_identity(const sy_parameter *reduction);
void sy_fold_begin(const sy_parameter *reduction, void *elements, int64_t count);
void sy_fold(const sy_parameter *reduction, void *elements, int64_t count);

#endif
