/* The parts of launching a kernel on a device. */
#ifndef SY_OPS_KERNEL_DEVICE_H
#define SY_OPS_KERNEL_DEVICE_H

#include "ops/kernel/source.h"

/* What a module keeps for its launches. */
typedef struct sy_configuration {
    int advised_threads; /* 0 until the driver has been asked */
    int64_t extents[3];  /* that the partition is of */
    sy_partition partition;
} sy_configuration;

_Static_assert(sizeof(sy_configuration) <= SY_CONFIGURATION_BYTES, "a module has room for it");

/* A launch, ready for the driver. The compiled function takes an address for each array, one for
 * the workspace if it has one, and a struct of the partition and some words. Those are the first
 * index and the extent of each loop, from the outermost; and for each parameter, a value's bytes, a
 * reduction's offset and identity, or an array's origin and each axis's stride, start and
 * extent. */
typedef struct sy_packed {
    const sy_module *module;
    char *addresses[SY_MAX_ACCESSES];
    sy_dispatch dispatch;
    sy_partition partition;
    int64_t
        words[2 * SY_MAX_RANK + SY_MAX_PARAMETERS * (1 + 3 * SY_MAX_RANK) + SY_MAX_VALUE_BYTES / 8];
} sy_packed;

/* device.c */
sy_status sy_kernel_plan_on_device(const sy_operation *operation, const sy_layout *layout,
                                   sy_plan *plan);

/* partition.c: sets the step's, for its module. */
sy_status sy_partition_find(sy_device *device, sy_kernel_step *step);

/* repeat.c. A launch that an eager queue has just made, to be made again as it is. */
typedef struct sy_repeat sy_repeat;

/* The place for such a launch, or NULL if it is not of the kind that is kept. */
sy_repeat *sy_repeat_place(sy_queue *queue, const sy_kernel *kernel, sy_arguments arguments);

/* Returns false, having done nothing, if the place holds another launch or the arrays
 * have moved. */
bool sy_repeat_launch(sy_repeat *place, sy_queue *queue, const sy_kernel *kernel,
                      const sy_range *range, sy_arguments arguments, sy_status *status);

/* Submits an operation, and keeps its launch. */
sy_status sy_repeat_submit(sy_repeat *place, sy_queue *queue, const sy_operation *operation,
                           sy_bound *bound);

#endif
