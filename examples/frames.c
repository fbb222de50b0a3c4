/* A pipeline: one frame is read while others are blurred, on the GPU if there is one, and another
 * is written. A damaged frame is dropped, and the rest go on.
 *
 *     frames FOLDER [GRAPH.dot]
 */
#include <math.h>
#include <stdio.h>
#include <systole/systole.h>

enum {
    SIDE = 128,
    FRAMES = 24,
    DAMAGED_FRAME = 13,
    SLOTS = 4
};

/* What one frame in flight needs. */
static struct slot {
    float raw[SIDE][SIDE], blurred[SIDE][SIDE];
    sy_array *input, *half_done, *output;
    sy_graph *graph;
} slots[SLOTS];

static float kernel[SIDE][SIDE];

/* It stands in for a camera, which sees a square go by. */
static sy_status read_frame(sy_item *item, void *arg) {
    (void)arg;
    if (item->number == FRAMES)
        return sy_item_end(item);
    if (item->number == DAMAGED_FRAME)
        return sy_item_drop(item);
    for (int i = 0; i < SIDE; i++)
        for (int j = 0; j < SIDE; j++)
            slots[item->slot].raw[i][j] = i / 4 == 16 && j / 4 == item->number ? 1 : 0;
    return SY_OK;
}

static sy_status blur_frame(sy_item *item, void *arg) {
    (void)arg;
    return sy_item_run(item, slots[item->slot].graph);
}

static sy_status write_frame(sy_item *item, void *folder) {
    char path[4096];
    snprintf(path, sizeof path, "%s/frame-%02d.npy", (const char *)folder, (int)item->number);
    return sy_npy_save(slots[item->slot].output, path);
}

/* A wrap, or with no data an owned array. */
static sy_array *frame_of(sy_runtime *runtime, const char *name, void *data, bool constant) {
    sy_array_desc frame = {.type = SY_F32,
                           .shape = SY_SHAPE(SIDE, SIDE),
                           .name = name,
                           .data = data,
                           .constant = constant};
    return data ? sy_array_wrap_with(runtime, &frame) : sy_array_create_with(runtime, &frame);
}

int main(int argc, char **argv) {
    if (argc < 2) {
        fputs("usage: frames FOLDER [GRAPH.dot]\n", stderr);
        return 2;
    }
    for (int i = 0; i < SIDE; i++)
        for (int j = 0; j < SIDE; j++)
            kernel[i][j] = expf((float)((i - j) * (j - i)) / 18) / 7.52F;

    sy_runtime *runtime = NULL;
    sy_runtime_create(NULL, &runtime);
    sy_device_info second = {0};
    sy_device_describe(runtime, 1, &second);
    const char *device = second.is_gpu ? second.name : "cpu";
    sy_array *gauss = frame_of(runtime, "gauss", kernel, true);
    for (struct slot *slot = slots; slot < slots + SLOTS; slot++) {
        slot->input = frame_of(runtime, "frame", slot->raw, false);
        slot->output = frame_of(runtime, "blurred", slot->blurred, false);
        slot->half_done = frame_of(runtime, "half done", NULL, false);
        slot->graph = sy_graph_create(runtime, "blur");
        sy_queue *queue = sy_graph_queue(slot->graph, device);
        sy_matmul(queue, gauss, slot->input, slot->half_done, NULL);
        sy_matmul(queue, slot->half_done, gauss, slot->output, NULL);
    }

    bool failed = sy_pipeline_run(runtime, SLOTS,
                                  SY_STAGES({"read", read_frame},
                                            {.name = "blur", .run = blur_frame, .parallel = true},
                                            {"write", write_frame, argv[1]})) != SY_OK ||
                  (argc > 2 && sy_graph_write_dot(slots[0].graph, argv[2]) != SY_OK);
    if (failed)
        fprintf(stderr, "%s\n", sy_last_error());

    for (struct slot *slot = slots; slot < slots + SLOTS; slot++) {
        sy_graph_destroy(slot->graph);
        sy_array_destroy(slot->input);
        sy_array_destroy(slot->half_done);
        sy_array_destroy(slot->output);
    }
    sy_array_destroy(gauss);
    sy_runtime_destroy(runtime);
    return failed;
}
