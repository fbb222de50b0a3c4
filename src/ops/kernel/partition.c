/* The launch configuration: a group size, for which the driver is asked once for each module, and a
 * partition of the range, which is kept while the range repeats. */
#include "ops/kernel/device.h"

#include <string.h>

enum {
    MOST_THREADS = 256,
    /* A tile of a box is at most 2 to this wide, so that a stencil finds its neighbours in the
     * cache. */
    WIDTH_BITS = 6,
    /* A thread takes more planes only while each unit still gets this many groups. A reduction
     * wants few groups, since each adds a step at the end. */
    GROUPS_A_UNIT = 8,
    REDUCING_GROUPS_A_UNIT = 1,
    MOST_REDUCING_GROUPS_A_UNIT = 12, /* which is whole waves of 2, 3, 4 or 6 */
    MOST_PLANES = 4,
    MOST_STENCIL_PLANES = 8 /* or twice that in a reduction */
};

/* The bits that it takes to count to extent. */
static int bits_for(int64_t extent) {
    return extent > 1 ? 64 - __builtin_clzll((uint64_t)extent - 1) : 0;
}

static int64_t planes_a_thread(const int64_t extents[3], int threads, const sy_device *device,
                               const sy_kernel *kernel) {
    bool reduces = kernel->state->reduction_count > 0;
    int64_t groups_a_unit = extents[0] * extents[1] * extents[2] / threads / device->units;
    int64_t each = sy_clamp(groups_a_unit / (reduces ? REDUCING_GROUPS_A_UNIT : GROUPS_A_UNIT), 1,
                            kernel->rank > 2 ? MOST_STENCIL_PLANES << reduces : MOST_PLANES);
    each = reduces ? sy_max(each, groups_a_unit / MOST_REDUCING_GROUPS_A_UNIT) : each;
    each = sy_max(each, groups_a_unit * device->units >> 28);
    return sy_even_part(sy_max(extents[2], 1), each, each >= SY_UNROLLED ? SY_UNROLLED : 1);
}

static sy_status divide(const int64_t extents[3], int threads, const sy_device *device,
                        const sy_kernel *kernel, sy_partition *made) {
    int64_t each = planes_a_thread(extents, threads, device, kernel);
    int spare = __builtin_ctz((unsigned)threads);
    int x = (int)sy_min(sy_min(bits_for(extents[0]), spare), kernel->rank > 2 ? WIDTH_BITS : spare);
    int y = (int)sy_min(bits_for(extents[1]), spare - x);
    int z = (int)sy_min(bits_for(sy_divide_up(extents[2], each)), spare - x - y);
    x = spare - y - z;
    *made = (sy_partition){extents[2], each, .threads = (uint32_t)threads,
                           .bits = {(uint8_t)x, (uint8_t)y}};

    int64_t groups = sy_max(sy_divide_up(extents[2], (threads >> (x + y)) * each), 1);
    for (int axis = 0; axis < 2; axis++) {
        int64_t tiles = sy_divide_up(extents[axis], 1 << made->bits[axis]);
        if ((groups *= tiles) > INT32_MAX)
            return sy_fail(SY_INVALID, "the range needs 2^31 groups or more on %s", device->name);
        int shift = 31 + bits_for(tiles);
        made->tiles[axis] =
            (sy_divisor){(uint32_t)tiles, (uint32_t)sy_divide_up((int64_t)1 << shift, tiles)};
        made->shifts[axis] = (uint8_t)shift;
    }
    made->groups = (uint32_t)groups;
    return SY_OK;
}

static void fold_loops(const sy_kernel_step *step, int64_t extents[3]) {
    const sy_range *range = &step->bound->range;
    const int8_t *order = step->layout.order;
    int rank = range->rank;
    if (rank == 1 || step->bound->count == 0) {
        memcpy(extents, (int64_t[]){SY_ROW, 1, sy_divide_up(step->bound->count, SY_ROW)},
               3 * sizeof *extents);
        return;
    }
    extents[0] = sy_range_extent(range, order[rank - 1]);
    extents[1] = rank > 2 ? sy_range_extent(range, order[rank - 2]) : 1;
    extents[2] = 1;
    for (int loop = 0; loop < (rank > 2 ? rank - 2 : 1); loop++)
        extents[2] *= sy_range_extent(range, order[loop]);
}

/* With the module's lock held. */
static sy_status find(sy_device *device, sy_kernel_step *step) {
    const sy_kernel *kernel = step->bound->kernel;
    sy_configuration *kept = (sy_configuration *)step->module->configuration;
    if (!device->runtime->has_launch_cache)
        *kept = (sy_configuration){0};
    int threads = step->bound->range.group;
    if (!threads && !kept->advised_threads) {
        kernel->state->queries++;
        SY_TRY(device->backend->compiler->advise(device, step->module->function, MOST_THREADS,
                                                 &kept->advised_threads));
    }
    threads = threads ? threads : kept->advised_threads;

    int64_t extents[3];
    fold_loops(step, extents);
    if ((int)kept->partition.threads == threads &&
        memcmp(kept->extents, extents, sizeof extents) == 0) {
        kernel->state->cache_hits++;
        step->partition = kept->partition;
        return SY_OK;
    }
    kernel->state->partitions++;
    SY_TRY(divide(extents, threads, device, kernel, &step->partition));
    memcpy(kept->extents, extents, sizeof extents);
    kept->partition = step->partition;
    return SY_OK;
}

sy_status sy_partition_find(sy_device *device, sy_kernel_step *step) {
    if (step->bound->range.group > device->most_threads)
        return sy_fail(SY_INVALID, "the range's group is %d, but %s allows %d",
                       step->bound->range.group, device->name, device->most_threads);
    sy_lock_take(&step->module->lock);
    sy_status status = find(device, step);
    sy_lock_give(&step->module->lock);
    return status;
}
