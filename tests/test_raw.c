/* Raw CUDA and OpenCL kernels. The fake driver launches them without running them. */
#include "support.h"

enum {
    GROUP = 64,
    COUNT = 12 * GROUP
};

/* Reverses each group's elements through shared memory, and adds a number. */
static sy_kernel *make_reverse(int extra) {
    char cuda[512], opencl[512];
    snprintf(cuda, sizeof cuda,
             "extern \"C\" __global__ void reverse(const int *from, int *to, int add) {\n"
             "    extern __shared__ int held[];\n"
             "    int first = (blockIdx.y * gridDim.x + blockIdx.x) * 64;\n"
             "    int own = threadIdx.y * blockDim.x + threadIdx.x;\n"
             "    held[own] = from[first + own];\n"
             "    __syncthreads();\n"
             "    to[first + own] = held[63 - own] + add + %d;\n"
             "}",
             extra);
    snprintf(
        opencl, sizeof opencl,
        "kernel void reverse(const global int *from, global int *to, int add, local int *held) {\n"
        "    int first = (get_group_id(1) * get_num_groups(0) + get_group_id(0)) * 64;\n"
        "    int own = get_local_id(1) * get_local_size(0) + get_local_id(0);\n"
        "    held[own] = from[first + own];\n"
        "    barrier(CLK_LOCAL_MEM_FENCE);\n"
        "    to[first + own] = held[63 - own] + add + %d;\n"
        "}",
        extra);
    return sy_kernel_create(&(sy_kernel_desc){
        "reverse", SY_PARAMETERS(SY_IN(int, 1, from), SY_OUT(int, 1, to), SY_VALUE(int, add)), cuda,
        opencl});
}

static sy_status reverse(sy_queue *on, sy_kernel *kernel, sy_array *from, sy_array *to, int add) {
    sy_grid grid = {SY_SHAPE(4, 3), SY_SHAPE(16, 4), on_cuda ? 100 << 10 : GROUP * sizeof(int)};
    return sy_launch_grid(on, kernel, &grid,
                          SY_ARGUMENTS(SY_PASS(from), SY_PASS(to), SY_PASS_VALUE(int, add)));
}

static sy_array *counting(int first) {
    int *data = memory((size_t)(first + COUNT) * sizeof *data);
    for (int i = 0; i < COUNT; i++)
        data[first + i] = i;
    return keep(
        sy_array_slice(wrap_ints(data, SY_SHAPE(first + COUNT)), SY_SPANS(SY_SPAN(first, SY_END))));
}

static void is_reversed(sy_array *array, int added) {
    for (int i = 0; i < COUNT && !on_fake_gpu; i++)
        assert_int_equal(peek(array, i, 0), (i ^ (GROUP - 1)) + added);
}

TEST(queues_and_graphs_run_a_raw_kernel_that_is_destroyed_meanwhile) {
    sy_kernel *kernel = make_reverse(0);
    sy_array *to[4];
    for (int i = 0; i < 4; i++)
        to[i] = owned_ints("to", SY_SHAPE(COUNT));
    sy_graph *graph = new_graph("raw");
    OK(reverse(queue, kernel, counting(0), to[0], 1));
    OK(reverse(queue, kernel, counting(1024), to[1], 2));
    OK(reverse(sy_graph_queue(graph, NULL), kernel, to[0], to[2], 10));
    OK(reverse(sy_graph_queue(graph, NULL), kernel, to[2], to[3], 100));
    sy_kernel_destroy(kernel);
    OK(sy_graph_run(graph));
    OK(sy_queue_wait(queue));
    is_reversed(to[1], 2);
    is_reversed(to[3], 111);
}

TEST(a_new_kernel_or_array_never_gets_an_old_one_s_state) {
    for (int round = 0; round < 4; round++) {
        sy_kernel *kernel = make_reverse(round % 2);
        sy_array *to = NULL;
        for (int i = 0; i < 3; i++) {
            clean_up();
            sy_runtime_trim(runtime);
            OK(reverse(queue, kernel, counting(0), to = owned_ints("to", SY_SHAPE(COUNT)), 0));
        }
        sy_kernel_counters counted = sy_kernel_count(kernel);
        assert_true(counted.compilations + counted.disk_hits == 1 && counted.queries == 0);
        sy_kernel_destroy(kernel);
        is_reversed(to, round % 2);
    }
}

TEST(a_kernel_outlives_its_runtimes) {
    sy_kernel *kernel = make_reverse(0);
    for (int round = 0; round < 3; round++) {
        sy_array *to = owned_ints("to", SY_SHAPE(COUNT));
        OK(reverse(queue, kernel, counting(0), to, round));
        is_reversed(to, round);
        restart(NULL);
    }
    sy_kernel_destroy(kernel);
}

static void refuses(sy_kernel *kernel, sy_grid grid, sy_arguments arguments, const char *text) {
    FAILS(sy_launch_grid(new_queue(NULL), kernel, &grid, arguments), SY_INVALID, text);
}

TEST(bad_grids_and_arguments_are_refused) {
    sy_kernel *kernel = make_reverse(0);
    sy_array *a = counting(0), *b = counting(0);
    sy_arguments good = SY_ARGUMENTS(SY_PASS(a), SY_PASS(b), SY_PASS_VALUE(int, 0));
    sy_shape one = SY_SHAPE(1);
    refuses(kernel, (sy_grid){SY_SHAPE(1, 70000), one}, good, "reverse: groups is 70000 along y");
    refuses(kernel, (sy_grid){one}, good, "threads has 0 axes");
    refuses(kernel, (sy_grid){one, SY_SHAPE(1000, 1000)}, good, "a group has 1000000 threads");
    refuses(kernel, (sy_grid){one, one, 1 << 30}, good, "shared_bytes is 1073741824");
    refuses(kernel, (sy_grid){one, one},
            SY_ARGUMENTS(SY_PASS(a), SY_PASS(b), SY_PASS_VALUE(double, 0)),
            "add must be a value of 4 bytes, but has 8");
    refuses(kernel, (sy_grid){one, one},
            SY_ARGUMENTS(SY_PASS_VALUE(int, 0), SY_PASS(b), SY_PASS(a)), "from must be an array");
    OK(sy_launch_grid(queue, kernel, &(sy_grid){SY_SHAPE(3, 0), one}, good));
    FAILS(reverse(new_queue("cpu"), kernel, a, b, 0), SY_INVALID, "does not run on the CPU");
    FAILS(reverse(new_queue("auto"), kernel, a, b, 0), SY_INVALID, "must name its device");
    FAILS(sy_launch(new_queue(NULL), kernel, (sy_range[]){SY_RANGE(1)}, good), SY_INVALID,
          "raw kernel");
    if (!on_cuda)
        FAILS(reverse(new_queue(NULL), kernel, counting(1), b, 0), SY_INVALID,
              "from must begin a multiple");
    sy_kernel_destroy(kernel);
    REFUSED(sy_kernel_create(&(sy_kernel_desc){"none"}), "cuda and opencl are both NULL");
    REFUSED(sy_kernel_create(&(sy_kernel_desc){"sum", SY_PARAMETERS(SY_SUM(int, total)), ""}),
            "total is a reduction");
}

static void source_fails(const char *cuda, const char *opencl, const char *text) {
    sy_kernel *kernel =
        sy_kernel_create(&(sy_kernel_desc){"odd", SY_PARAMETERS(SY_VALUE(int, n)), cuda, opencl});
    refuses(kernel, (sy_grid){SY_SHAPE(1), SY_SHAPE(1)}, SY_ARGUMENTS(SY_PASS_VALUE(int, 0)), text);
    sy_kernel_destroy(kernel);
}

TEST(source_that_does_not_fit_its_description_is_refused) {
    source_fails("\n\nnonsense;", "\n\nnonsense + 1;", on_cuda ? "odd(3)" : "odd:3");
    source_fails("extern \"C\" __global__ void odd(int *n) {}",
                 "kernel void odd(int a, int b, int c) {}", "parameters");
    source_fails(on_cuda ? NULL : "", on_cuda ? "" : NULL, "odd: it has no source for");
    if (!on_fake_gpu)
        source_fails("__global__ void odd(int n) {}", "kernel void even(int n) {}",
                     "the source has no");
}

static const char *fill_through_opencl(void *stream, const sy_view *views, void *value) {
    int (*fill)(void *, void *, const void *, size_t, size_t, size_t, unsigned, void *, void *) =
        dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), "clEnqueueFillBuffer");
    size_t offset = 0, bytes = (size_t)views->shape[0] * sizeof(int);
    void *buffer = sy_native_buffer(views->data, &offset);
    return fill(stream, buffer, value, sizeof(int), offset, bytes, 0, NULL, NULL) ? "no" : NULL;
}

TEST(native_opencl_code_gets_the_queue_and_the_buffers) {
    if (on_cuda)
        return;
    sy_array *whole = counting(0), *part = keep(sy_array_slice(whole, SY_SPANS(SY_SPAN(3, 5))));
    OK(sy_native(queue, &(sy_native_desc){"fill", fill_through_opencl, &(int){-7},
                                          .writes = SY_ARRAYS(part)}));
    OK(sy_queue_wait(queue));
    for (int i = 0; i < 8; i++)
        assert_int_equal(peek(whole, i, 0), i == 3 || i == 4 ? -7 : i);
    REFUSED(sy_array_wrap_with(runtime,
                               &(sy_array_desc){SY_I32, .data = memory(4), .device = "opencl"}),
            "cannot be wrapped");
}

RUN_CASES(CASE(native_opencl_code_gets_the_queue_and_the_buffers),
          CASE(queues_and_graphs_run_a_raw_kernel_that_is_destroyed_meanwhile),
          CASE(a_new_kernel_or_array_never_gets_an_old_one_s_state),
          CASE(a_kernel_outlives_its_runtimes), CASE(bad_grids_and_arguments_are_refused),
          CASE(source_that_does_not_fit_its_description_is_refused))
