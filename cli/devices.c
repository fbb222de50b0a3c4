/* systole devices. */
#include "cli.h"

#include <stdio.h>

static void print_json(const sy_device_info *device, int index) {
    printf("%s{\"name\": \"%s\", \"model\": ", index ? ", " : "{\"devices\": [", device->name);
    print_json_string(device->model);
    printf(", \"tier\": \"%s\", \"units\": %d, \"memory_bytes\": %zu}", device->tier, device->units,
           device->memory);
}

static void print_line(const sy_device_info *device, int index) {
    printf("%-10s%s: %d %s%s, %.1f GiB, %s\n", device->name, device->model, device->units,
           index ? "compute unit" : "thread", device->units == 1 ? "" : "s",
           (double)device->memory / (1 << 30), device->tier);
}

static int run(sy_runtime *runtime, const options *given) {
    if (given->operand_count > 0)
        return bad_usage("devices takes no operands, but has \"%s\"", given->operands[0]);
    int count = sy_device_count(runtime);
    progress_stop();
    for (int index = 0; index < count; index++) {
        sy_device_info device;
        if (sy_device_describe(runtime, index, &device) != SY_OK)
            return call_failed();
        (given->json ? print_json : print_line)(&device, index);
    }
    if (given->json)
        puts("]}");
    for (int i = 0; i < 2 && !given->json && count == 1; i++)
        if (!sy_queue_create(runtime, i ? "opencl" : "cuda"))
            printf("(%s)\n", reason_of_failure());
    return 0;
}

const command devices_command = {
    .name = "devices",
    .summary = "list the CPU and the GPUs",
    .help = "usage: systole devices\n\nLists the devices that Systole can use.\n\n",
    .short_options = "",
    .run = run};
