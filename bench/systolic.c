/* The systolic benchmark, beside SCALE-Sim. Systole's times are those of whole processes, files
 * included. */
#include "harness.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define FOLDER BENCH_BUILD "/bench/systolic"
#define CONFIG FOLDER "/array.cfg"
#define TOPOLOGY FOLDER "/layers.csv"
#define PATIENCE "60" /* seconds, for SCALE-Sim to finish a layer */

enum {
    RESNET_LAYERS = 54
};

typedef struct layer {
    int side, window, channels, filters, stride;
} layer;

typedef struct outcome {
    double seconds;
    long kib, cycles;
} outcome;

typedef struct job {
    const char *option, *value;
    outcome last;
} job;

static int threads;

static FILE *create(const char *path) {
    FILE *file = fopen(path, "w");
    if (!file)
        abort();
    return file;
}

static void write_config(int rows, int columns, const char *dataflow) {
    FILE *file = create(CONFIG);
    fprintf(file,
            "[general]\nrun_name = run\n[architecture_presets]\nArrayHeight: %d\nArrayWidth: %d\n"
            "Dataflow: %s\nReadRequestBuffer: 32\nWriteRequestBuffer: 32\n",
            rows, columns, dataflow);
    static const char *const operands[] = {"Ifmap", "Filter", "Ofmap"};
    for (int i = 0; i < 3; i++)
        fprintf(file, "%sSramSzkB: 64\n%sOffset: %d\n", operands[i], operands[i], i * 10000000);
    fputs("[layout]\n", file);
    for (int i = 0; i < 2; i++)
        fprintf(file,
                "%sCustomLayout: False\n%sSRAMBankBandwidth: 10\n%sSRAMBankNum: 10\n"
                "%sSRAMBankPort: 2\n",
                operands[i], operands[i], operands[i], operands[i]);
    fputs("[sparsity]\nSparsitySupport: false\n[run_presets]\nInterfaceBandwidth: CALC\n"
          "UseRamulatorTrace: False\n",
          file);
    fclose(file);
}

static void write_topology(const layer *layers, int count) {
    FILE *file = create(TOPOLOGY);
    fputs("Layer, IFMAP Height, IFMAP Width, Filter Height, Filter Width, Channels, Num Filter, "
          "Strides,\n",
          file);
    for (const layer *next = layers; next < layers + count; next++)
        fprintf(file, "layer, %d, %d, %d, %d, %d, %d, %d,\n", next->side, next->side, next->window,
                next->window, next->channels, next->filters, next->stride);
    fclose(file);
}

/* Gives no seconds if it did not finish. */
static outcome run_peer(layer one) {
    write_topology(&one, 1);
    child peer = child_start((const char *[]){BENCH_BUILD "/scalesim/bin/python",
                                              "bench/peers/scalesim_layer.py", CONFIG, TOPOLOGY,
                                              FOLDER, PATIENCE, NULL});
    char line[128] = "", *rest = line;
    while (fgets(line, sizeof line, peer.output)) {
    }
    outcome made = {strtod(rest, &rest)};
    made.kib = strtol(rest, &rest, 10);
    made.cycles = strtol(rest, &rest, 10) + 1;
    return child_end(&peer) ? made : (outcome){0};
}

static void run_ours(void *arg) {
    job *own = arg;
    child process = child_start((const char *[]){BENCH_BUILD "/systole", "systolic", "-c", CONFIG,
                                                 "-t", TOPOLOGY, "-p", FOLDER, "--json",
                                                 own->option, own->value, NULL});
    char *text = NULL;
    const char *cycles =
        getline(&text, &(size_t){0}, process.output) > 0 ? strstr(text, "\"cycles\": ") : NULL;
    own->last.cycles = cycles ? strtol(strchr(cycles, ' '), NULL, 10) : 0;
    free(text);
    if (!child_end(&process))
        exit(1);
    own->last.kib = process.peak_kib;
}

static outcome time_ours(const char *option, const char *value) {
    job own = {option, value};
    double seconds = bench_time(run_ours, &own, 1);
    return (outcome){seconds, own.last.kib, own.last.cycles};
}

static void record(const char *name, outcome ours, outcome theirs, bool is_same_job) {
    if (theirs.seconds == 0 || (is_same_job && ours.cycles != theirs.cycles)) {
        printf("%-34s SCALE-Sim failed, or its cycles are not ours\n", name);
        exit(1);
    }
    bench_record(name, "cpu", threads, "SCALE-Sim", ours.seconds, theirs.seconds);
}

static void compare_simulation(layer one, int rows, int columns, const char *dataflow) {
    char name[64];
    snprintf(name, sizeof name, "simulate %d>%d @%d %dx%d %s", one.channels, one.filters, one.side,
             rows, columns, dataflow);
    if (!bench_wants(name, "cpu"))
        return;
    write_config(rows, columns, dataflow);
    outcome theirs = run_peer(one), ours = time_ours("--simulate", NULL);
    record(name, ours, theirs, true);
    printf("    peak memory: %ld MiB beside %ld\n", ours.kib >> 10, theirs.kib >> 10);
}

/* He and others, "Deep residual learning for image recognition", 2016. As in SCALE-Sim's own
 * topologies, nothing is padded. */
static void make_resnet(layer *next) {
    static const int blocks[] = {3, 4, 6, 3};
    *next++ = (layer){224, 7, 3, 64, 2};
    for (int stage = 0, side = 56, channels = 64; stage < 4; stage++)
        for (int block = 0, width = 64 << stage; block < blocks[stage]; block++) {
            int stride = stage > 0 && block == 0 ? 2 : 1;
            if (block == 0)
                *next++ = (layer){side, 1, channels, 4 * width, stride};
            *next++ = (layer){side, 1, channels, width, stride};
            side /= stride;
            *next++ = (layer){side, 3, width, width, 1};
            *next++ = (layer){side, 1, width, channels = 4 * width, 1};
        }
    *next = (layer){1, 1, 2048, 1000, 1};
}

static void compare_reports(const layer *resnet) {
    layer finished[RESNET_LAYERS];
    outcome theirs = {0};
    int count = 0;
    for (int i = 0; i < RESNET_LAYERS; i++) {
        outcome one = run_peer(resnet[i]);
        if (one.seconds > 0)
            finished[count++] = resnet[i];
        theirs.seconds += one.seconds;
        theirs.cycles += one.cycles;
    }
    write_topology(finished, count);
    record("ResNet-50's reports", time_ours(NULL, NULL), theirs, true);
    printf("    on the %d of %d layers that SCALE-Sim finished\n", count, RESNET_LAYERS);
}

int main(int argc, char **argv) {
    bench_begin(argc, argv);
    sy_runtime *runtime = NULL;
    bench_require(sy_runtime_create(NULL, &runtime));
    threads = sy_runtime_threads(runtime);
    sy_runtime_destroy(runtime);
    mkdir(FOLDER, 0777);

    static const char *const dataflows[] = {"ws", "os", "is"};
    for (int i = 0; i < 3; i++)
        compare_simulation((layer){30, 3, 128, 128, 1}, 32, 32, dataflows[i]);
    compare_simulation((layer){16, 1, 256, 256, 1}, 32, 32, "ws");
    compare_simulation((layer){37, 5, 23, 75, 2}, 12, 14, "is");
    compare_simulation((layer){28, 3, 256, 256, 1}, 128, 128, "os");

    layer resnet[RESNET_LAYERS];
    make_resnet(resnet);
    write_config(32, 32, "ws");
    /* A budget of 75 elements has 1,014 designs. */
    if (bench_wants("sweep", "cpu")) {
        outcome theirs = run_peer((layer){16, 3, 3, 20, 2});
        write_topology(resnet, RESNET_LAYERS);
        record("sweep of 1,014 designs", time_ours("--sweep", "75"), theirs, false);
    }
    if (bench_wants("ResNet-50's reports", "cpu"))
        compare_reports(resnet);
    return bench_end();
}
