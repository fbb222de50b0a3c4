/* Walks on OpenCL. Kernels cannot reach the host, so what is strided on the device crosses the bus
 * dense, and is rearranged in the device's own twin of the ring. */
#include "device/opencl/compiler.h"
#include "device/opencl/memory.h"
#include "device/spread.h"

extern const char sy_text_walk[];

/* As in walk.cl. */
typedef struct arguments {
    int64_t to, from; /* offsets in the buffers */
    uint64_t value;
    int64_t item, rank, in_tiles, fills;
    sy_walk_axis axes[SY_WALK_RANK];
} arguments;

static sy_status run_kernel(sy_device *device, void *stream, const sy_walk *plain) {
    sy_spread_walk spread = sy_walk_spread(plain, device->units);
    const sy_walk *walk = &spread.walk;
    arguments given = {.to = (int64_t)sy_opencl_place_of(walk->to).offset,
                       .from = (int64_t)sy_opencl_place_of(walk->from).offset,
                       .value = walk->value,
                       .item = walk->item,
                       .rank = walk->rank,
                       .in_tiles = spread.in_tiles,
                       .fills = !walk->from};
    for (int i = 0; i < walk->rank; i++)
        given.axes[i] = walk->axes[i];
    char *to = walk->to - given.to, *from = walk->from ? (char *)walk->from - given.from : to;

    sy_module *module = NULL;
    SY_TRY(sy_opencl_built_in(device, &(sy_built_in){sy_text_walk, "sy_walk"}, &module));
    sy_dispatch dispatch = {{spread.groups, 1, 1},
                            {sy_min(SY_WALK_THREADS, device->most_threads), 1, 1}};
    sy_dispatch_address(&dispatch, &to);
    sy_dispatch_address(&dispatch, &from);
    sy_dispatch_value(&dispatch, &given, sizeof given);
    return sy_opencl_compiler.launch(device, stream, module->function, &dispatch);
}

sy_status sy_opencl_walk(sy_device *device, void *stream, const sy_walk *walk) {
    const sy_opencl_state *state = sy_opencl_of(device);
    size_t bytes = (size_t)sy_walk_bytes(walk);
    sy_opencl_place target = sy_opencl_place_of(walk->to);
    if (sy_walk_is_dense(walk))
        return sy_opencl_transfer(device, stream, walk->to, walk->from, bytes);
    if (!walk->from && walk->rank == 1 && walk->axes[0].to == walk->item && walk->value == 0)
        return SY_OPENCL(device, clEnqueueFillBuffer, stream, target.buffer, &walk->value,
                         (size_t)walk->item, target.offset, bytes, 0, NULL, NULL);

    sy_walk within = *walk;
    if (!target.buffer) {
        within.to = state->staging + (walk->to - state->ring);
        SY_TRY(run_kernel(device, stream, &within));
        return sy_opencl_transfer(device, stream, walk->to, within.to, bytes);
    }
    if (walk->from && !sy_opencl_place_of(walk->from).buffer) {
        char *staged = state->staging + (walk->from - state->ring);
        SY_TRY(sy_opencl_transfer(device, stream, staged, walk->from, bytes));
        within.from = staged;
    }
    return run_kernel(device, stream, &within);
}
