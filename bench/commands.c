/* The command line on drawn shapes, from files to a file: beside a script that uses NumPy, and on
 * auto beside each named device. Times are those of whole processes. */
#include "harness.h"
#include "problem.h"

#include <libgen.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    OURS = 2, /* among the files, after the inputs */
    THEIRS,
    FILES,
    MOST_DEVICES = 4,
    USUAL_DRAWS = 12
};

typedef struct command {
    const char *words[16];
} command;

static sy_runtime *runtime;
static char program[4200], paths[FILES][4200];

static void run(void *arg) {
    const char *const *words = ((const command *)arg)->words;
    child process = child_start(words);
    while (fgetc(process.output) != EOF)
        continue;
    if (!child_end(&process)) {
        fprintf(stderr, "%s %s failed\n", words[0], words[1]);
        exit(1);
    }
}

static double measure(void *arg) {
    double start = bench_now();
    run(arg);
    return bench_now() - start;
}

/* The peer has run before. */
static bool agrees(const contestant *self) {
    run(self->arg);
    sy_array *arrays[2];
    sy_view views[2];
    int64_t counts[] = {1, 1};
    for (int i = 0; i < 2; i++) {
        sy_array *loaded = NULL;
        bench_require(sy_npy_load(runtime, paths[OURS + i], SY_F64, &loaded));
        sy_view found = sy_array_layout(loaded);
        sy_shape shape = {found.rank};
        for (int axis = 0; axis < found.rank; axis++)
            counts[i] *= shape.extent[axis] = found.shape[axis];
        sy_queue *queue = sy_queue_create(runtime, "cpu");
        sy_copy(queue, loaded, arrays[i] = sy_array_create(runtime, SY_F64, shape));
        bench_require(sy_array_map(arrays[i], SY_READ, &views[i]));
        sy_queue_destroy(queue);
        sy_array_destroy(loaded);
    }
    double wrong = 0, all = 0;
    for (int64_t at = 0; counts[0] == counts[1] && at < counts[0]; at++) {
        double ours = ((double *)views[0].data)[at], theirs = ((double *)views[1].data)[at];
        wrong += (ours - theirs) * (ours - theirs);
        all += theirs * theirs;
    }
    for (int i = 0; i < 2; i++)
        sy_array_destroy(arrays[i]);
    return all > 0 && wrong <= 1e-10 * all;
}

static void save_random(const char *path, sy_type type, sy_shape shape, uint64_t seed) {
    sy_array *array = sy_array_create(runtime, type, shape);
    sy_view all;
    bench_require(sy_array_map(array, SY_WRITE, &all));
    sy_view rows = {all.data, type, 2, {all.shape[0], all.strides[0]}, {all.strides[0], 1}};
    problem_randomise(runtime, &rows, 32, seed);
    sy_array_unmap(array);
    bench_require(sy_npy_save(array, path));
    sy_array_destroy(array);
}

/* A sort's second shape has no axes. */
static void compare(const char *verb, sy_type type, const sy_shape shapes[2]) {
    char name[128], pad[32];
    int inputs = shapes[1].rank ? 2 : 1,
        used = snprintf(name, sizeof name, "%s %s", verb, sy_type_name(type));
    for (int i = 0; i < inputs; i++)
        for (int axis = 0; axis < shapes[i].rank; axis++)
            used += snprintf(name + used, sizeof name - (size_t)used, "%c%ld", axis ? 'x' : ' ',
                             shapes[i].extent[axis]);
    if (!bench_wants(name, "auto"))
        return;
    for (int i = 0; i < inputs; i++)
        save_random(paths[i], type, shapes[i], (uint64_t)i + 1);
    const char *second = inputs > 1 ? paths[1] : NULL;
    snprintf(pad, sizeof pad, "--pad=%ld", shapes[1].extent[3] / 2);
    command ours = {{program, verb, "--device", "auto", "-o", paths[OURS], paths[0], second,
                     strcmp(verb, "conv") == 0 ? pad : NULL}};
    command script = {
        {"python3", "bench/peers/numpy_command.py", verb, paths[THEIRS], paths[0], second}};
    run(&script);
    int threads = sy_runtime_threads(runtime), count = 0;
    contestant all[MOST_DEVICES + 2] = {{"Systole", run, &ours, agrees, measure},
                                        {"NumPy", run, &script, NULL, measure}};
    bench_compare(name, "auto", threads, all);

    sy_device_info infos[MOST_DEVICES];
    command named[MOST_DEVICES];
    for (; count < MOST_DEVICES && count <= bench_cuda_devices(runtime); count++) {
        bench_require(sy_device_describe(runtime, count, &infos[count]));
        named[count] = ours;
        named[count].words[3] = infos[count].name;
        all[1 + count] = (contestant){infos[count].name, run, &named[count], agrees, measure};
    }
    if (count > 1)
        bench_compare(name, "auto", threads, all);
}

static void draw(int kind) {
    sy_type type = (sy_type[]){SY_F32, SY_F64, SY_I32}[bench_draw_below(kind == 1 ? 3 : 2)];
    if (kind == 0) {
        int m = bench_draw_size(30, 8000), n = bench_draw_size(30, 8000),
            k = bench_draw_size(30, 8000);
        compare("matmul", type, (sy_shape[]){SY_SHAPE(m, k), SY_SHAPE(k, n)});
    } else if (kind == 1) {
        int keys = bench_draw_size(1 << 14, 1 << 26), length = bench_draw_size(4, keys);
        compare("sort", type, (sy_shape[]){SY_SHAPE(keys / length, length), {0}});
    } else {
        int channels = bench_draw_size(3, 256), filters = bench_draw_size(8, 256);
        int images = bench_draw_size(1, 8), side = bench_draw_size(14, 112),
            window = 1 + 2 * bench_draw_below(3);
        compare("conv", SY_F32,
                (sy_shape[]){SY_SHAPE(images, channels, side, side),
                             SY_SHAPE(filters, channels, window, window)});
    }
}

/* The program is in the folder above this one's, and the files go beside the CSV. */
int main(int argc, char **argv) {
    bench_begin(argc, argv);
    child probe = child_start((const char *[]){"python3", "-c", "import numpy", NULL});
    if (!child_end(&probe)) {
        puts("python3 cannot import NumPy, so the command line is left out.");
        return bench_end();
    }
    bench_require(sy_runtime_create(NULL, &runtime));
    char *self = realpath("/proc/self/exe", NULL);
    snprintf(program, sizeof program, "%s/../systole", dirname(self));
    free(self);
    for (int i = 0; i < FILES; i++)
        snprintf(paths[i], sizeof paths[i], "%s.%d.npy", argv[1], i);
    int draws = bench_sweep();
    for (int i = 0; i < (draws ? draws : USUAL_DRAWS); i++)
        draw(i % 3);
    for (int i = 0; i < FILES; i++)
        unlink(paths[i]);
    sy_runtime_destroy(runtime);
    return bench_end();
}
