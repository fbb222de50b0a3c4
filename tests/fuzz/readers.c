/* libFuzzer's entry for the readers of files. The first byte of an input chooses one, and the rest
 * is the file. */
#include "heat/files.h"
#include "systolic/network.h"
#include "text/text.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <systole/systole.h>
#include <unistd.h>

static void read_array(const char *path) {
    static sy_runtime *runtime;
    if (!runtime && sy_runtime_create(&(sy_runtime_desc){.threads = 1}, &runtime) != SY_OK)
        abort();
    for (sy_type type = 0; type <= SY_I32; type += SY_I32) {
        sy_array *array = NULL;
        if ((sy_npy_load(runtime, path, type, &array) == SY_OK) != (array != NULL))
            abort();
        sy_array_destroy(array);
    }
}

static void read_topology(const char *path) {
    systolic_network network;
    if (systolic_network_read(path, ANY_KIND, &network) == SY_OK) {
        systolic_results results = {&systolic_default_config, &network,
                                    calloc((size_t)network.count, sizeof(systolic_cost))};
        if (systolic_network_predict(&results) == SY_OK && results.cycles < 1)
            abort();
        free(results.costs);
    }
    systolic_network_free(&network);
}

static void read_configuration(const char *path) {
    systolic_config config;
    if (systolic_config_read(path, &config) == SY_OK && config.design.rows < 1)
        abort();
}

static void read_numbers(const char *path) {
    number_list list;
    number_list_read(path, &list);
    number_list_free(&list);
}

static void read_checkpoint(const char *path) {
    heat_state state = {0};
    heat_checkpoint_read_state(path, &state);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static void (*const readers[])(const char *) = {read_array, read_topology, read_configuration,
                                                    read_numbers, read_checkpoint};
    static int file;
    static char path[32];
    if (!file)
        snprintf(path, sizeof path, "/proc/self/fd/%d", file = memfd_create("input", 0));
    if (size == 0 || (size_t)(data[0] - '0') >= sizeof readers / sizeof *readers)
        return 0;
    if (ftruncate(file, 0) != 0 || pwrite(file, data + 1, size - 1, 0) < 0)
        abort();
    readers[data[0] - '0'](path);
    return 0;
}
