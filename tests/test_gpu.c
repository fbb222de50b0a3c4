/* What is particular to GPUs: transfers, device graphs, mixing with CUDA code, "auto", and
 * faults. */
#include "device/cuda/driver.h"
#include "graph/place.h"

#include "fake_cuda/fake.h"
#include "product.h"

#include <sys/wait.h>
#include <unistd.h>

static size_t moved_since(size_t *mark) {
    size_t before = *mark;
    *mark = device_info().moved_bytes;
    return *mark - before;
}

TEST(only_what_is_needed_moves) {
    enum {
        N = 40,
        BYTES = 4 * N * N
    };
    size_t mark = 0;
    sy_array *cube = owned_ints("cube", SY_SHAPE(N, N, N)),
             *copy = owned_ints("copy", SY_SHAPE(N, N));
    sy_array *face = keep(sy_array_select(cube, 2, N - 1));
    OK(sy_fill(queue, cube, sy_int(3)));
    assert_int_equal(moved_since(&mark), 0);
    assert_int_equal(peek(face, 5, 6) + peek(face, 6, 5), 6);
    assert_int_equal(moved_since(&mark), BYTES);

    OK(sy_fill(new_queue("cpu"), face, sy_int(4)));
    OK(sy_copy(queue, cube, owned_ints("other", SY_SHAPE(N, N, N))));
    assert_int_equal(moved_since(&mark), BYTES);

    sy_array *lent = wrap_ints(memory(BYTES), SY_SHAPE(N, N));
    sy_array *constant = keep(
        sy_array_wrap_with(runtime, &(sy_array_desc){SY_I32, SY_SHAPE(N, N), .data = memory(BYTES),
                                                     .constant = true}));
    for (int round = 0; round < 3; round++) {
        OK(sy_matmul(queue, lent, constant, copy, NULL));
        OK(sy_matmul(queue, constant, lent, copy, NULL));
        OK(sy_queue_wait(queue));
        assert_int_equal(moved_since(&mark), round ? BYTES : 2 * BYTES);
    }
}

static int steps_in_clusters(sy_graph *graph, int *clusters) {
    const char *drawing = drawing_of(graph);
    *clusters = 0;
    for (int index = 0; index < 32; index++) {
        char name[32];
        snprintf(name, sizeof name, "cluster_%d ", index);
        *clusters += count_of(drawing, name) > 0;
    }
    return count_of(drawing, "subgraph");
}

TEST(copies_join_the_device_graph_only_when_pinned) {
    for (int pinned = 0; pinned < 2; pinned++) {
        product p = {SY_I32, 30, 30, 30, .is_pinned = pinned};
        product_make(&p);
        sy_graph *graph = new_graph("tutorial");
        sy_matmul(sy_graph_queue(graph, NULL), p.a.array, p.b.array, p.c.array, NULL);
        int clusters = 0;
        assert_int_equal(steps_in_clusters(graph, &clusters), pinned ? 4 : 1);
        assert_int_equal(clusters, 1);
        assert_int_equal(count_of(drawing_of(graph), "upload"), 2);
        assert_int_equal(count_of(drawing_of(graph), "download"), 1);
    }
}

TEST(merging_never_delays_a_host_task) {
    sy_array *x[4];
    for (int i = 0; i < 4; i++)
        x[i] = owned_ints("x", SY_SHAPE(8));
    sy_graph *graph = new_graph("chain");
    sy_queue *recorder = sy_graph_queue(graph, NULL);
    sy_fill(recorder, x[0], sy_int(1));
    for (int i = 1; i < 4; i++)
        sy_copy(recorder, x[i - 1], x[i]);
    int clusters = 0;
    assert_int_equal(steps_in_clusters(graph, &clusters), 4);
    assert_int_equal(clusters, 1);

    sy_graph_add(graph, &(sy_task_desc){"look", .reads = SY_ARRAYS(x[1])});
    assert_int_equal(steps_in_clusters(graph, &clusters), 4);
    assert_int_equal(clusters, 2);
    int made = on_fake_gpu ? DRIVER(fake_cuda_graphs_made)() : 0;
    for (int run = 0; run < 3; run++)
        OK(sy_graph_run(graph));
    assert_int_equal(peek(x[3], 7, 0), 1);
    assert_int_equal(on_fake_gpu ? DRIVER(fake_cuda_graphs_made)() : 0, made);
}

TEST(a_long_graph_shares_its_scratch) {
    enum {
        N = 1200
    };
    sy_array *x = keep(sy_array_create(runtime, SY_F64, SY_SHAPE(N, N))),
             *y = keep(sy_array_create(runtime, SY_F64, SY_SHAPE(N, N)));
    sy_graph *graph = new_graph("powers");
    sy_queue *recorder = sy_graph_queue(graph, NULL);
    for (int i = 0; i < 100; i++)
        sy_matmul(recorder, i % 2 ? x : y, i % 2 ? x : y, i % 2 ? y : x, NULL);
    drawing_of(graph);
    assert_in_range(device_info().used_bytes, 1, 320 << 20);
}

TEST(device_pointers_mix_with_cuda_code) {
    enum {
        COUNT = 1 << 20
    };
    CUcontext context = NULL, current = NULL;
    CUstream producer = NULL;
    CUdeviceptr there = 0;
    int *staged = memory(COUNT * sizeof *staged);
    bool pinned_here = false;
    sy_device *device = runtime->devices[1];
    OK(device->backend->pin(device, (char *)staged, COUNT * sizeof *staged, &pinned_here));
    sy_cuda.cuDevicePrimaryCtxRetain(&context, 0);
    sy_cuda.cuCtxPushCurrent(context);
    sy_cuda.cuStreamCreate(&producer, CU_STREAM_NON_BLOCKING);
    sy_cuda.cuMemAlloc(&there, COUNT * sizeof *staged);
    sy_array_desc desc = {SY_I32, SY_SHAPE(COUNT), .data = fake_pointer(there), .device = "cuda",
                          .producer = producer};
    sy_array *theirs = keep(sy_array_wrap_with(runtime, &desc)),
             *copy = owned_ints("copy", SY_SHAPE(COUNT));
    sy_graph *graph = new_graph("consumer");
    sy_copy(sy_graph_queue(graph, NULL), theirs, copy);

    sy_queue *queues[] = {queue, new_queue("cpu"), NULL};
    for (int round = 0; round < 6; round++) {
        staged[COUNT - 1] = round;
        sy_cuda.cuMemcpyAsync(there, (CUdeviceptr)staged, COUNT * sizeof *staged, producer);
        sy_queue *consumer = queues[round % 3];
        OK(consumer ? sy_copy(consumer, theirs, copy) : sy_graph_run(graph));
        OK(consumer ? sy_queue_wait(consumer) : SY_OK);
        assert_int_equal(peek(copy, COUNT - 1, 0), round);
    }
    int last = 0;
    OK(sy_fill(queues[1], keep(sy_array_slice(theirs, SY_SPANS({1, COUNT, 2}))), sy_int(77)));
    OK(sy_queue_wait(queues[1]));
    sy_cuda.cuMemcpyAsync((CUdeviceptr)&last, there + (COUNT - 1) * sizeof last, sizeof last,
                          producer);
    assert_int_equal(last, 77);

    desc.data = memory(COUNT * sizeof *staged);
    REFUSED(sy_array_wrap_with(runtime, &desc), "are not memory of cuda:0");
    sy_cuda.cuCtxPopCurrent(&current);
    assert_ptr_equal(current, context);
    assert_int_equal(peek(theirs, 1, 0), 77);
    DRIVER(cuCtxGetCurrent)(&current);
    assert_null(current);
    device->backend->unpin(device, (char *)staged);
    clean_up();
    SY_CUDA_QUIETLY(device, cuMemFree, there);
    SY_CUDA_QUIETLY(device, cuStreamDestroy, producer);
    sy_cuda.cuDevicePrimaryCtxRelease(0);
}

static sy_queue *auto_on_one_thread(void) {
    setenv("SYSTOLE_DEVICE", "auto", true);
    restart(&(sy_runtime_desc){.threads = 1});
    setenv("SYSTOLE_DEVICE", "cuda", true);
    return queue;
}

TEST(auto_leaves_the_gpu_alone_for_small_work) {
    auto_on_one_thread();
    product_try((product){SY_I32, 10, 10, 10});
    product_try((product){SY_F32, 200, 200, 200, .is_recorded = true});
    assert_string_equal(sy_queue_device(queue), "cpu");
    assert_false(atomic_load(&runtime->candidates));
}

TEST(auto_takes_the_gpu_for_large_work_that_fits) {
    auto_on_one_thread();
    for (int fits = on_fake_gpu ? 0 : 1; fits < 2; fits++) {
        sy_shape shape = fits ? SY_SHAPE(6000, 6000) : SY_SHAPE(9000, 9000);
        sy_array *x[3];
        for (int i = 0; i < 3; i++)
            x[i] = keep(sy_array_create(runtime, SY_F32, shape));
        sy_graph *graph = new_graph("large");
        sy_queue *recorder = sy_graph_queue(graph, "auto");
        sy_matmul(recorder, x[0], x[1], x[2], NULL);
        drawing_of(graph);
        assert_string_equal(sy_queue_device(recorder), fits ? "cuda:0" : "cpu");
        clean_up();
    }
}

TEST(auto_starts_the_gpu_for_repeated_work) {
    auto_on_one_thread();
    product p = {SY_I64, 300, 300, 300};
    product_make(&p);
    int runs = 0;
    for (; runs < 20000 && strcmp(sy_queue_device(queue), "cuda:0") != 0; runs++) {
        OK(sy_matmul(queue, p.a.array, p.b.array, p.c.array, NULL));
        OK(sy_queue_wait(queue));
    }
    assert_in_range(runs, 2, 19999);
    product_check(&p);
}

TEST(auto_knows_a_gpu_that_was_started_by_name) {
    auto_on_one_thread();
    new_queue("cuda");
    sy_shape shape = SY_SHAPE(400, 400);
    sy_graph *graph = new_graph("middling");
    sy_queue *recorder = sy_graph_queue(graph, "auto");
    sy_array *a = keep(sy_array_create(runtime, SY_I64, shape));
    sy_matmul(recorder, a, a, keep(sy_array_create(runtime, SY_I64, shape)), NULL);
    drawing_of(graph);
    assert_string_equal(sy_queue_device(recorder), "cuda:0");
}

TEST(auto_now_and_then_retries_a_device_that_measured_badly) {
    sy_history history = {0};
    const sy_workload nothing = {runtime};
    for (int run = 0; run < 6; run++)
        sy_history_record(&history, runtime->devices[run % 2], run % 2 ? 2 : 1);
    int retries = 0;
    for (int run = 0; run < 1000; run++) {
        const sy_device *device = sy_place(&nothing, &history);
        retries += device->index == 1;
        sy_history_record(&history, device, device->index == 1 ? 2 : 1);
    }
    assert_in_range(retries, 1, 25);
}

TEST(cached_copies_go_first_when_memory_is_short) {
    if (!on_fake_gpu)
        skip();
    sy_shape third = SY_SHAPE(FAKE_MEMORY_BYTES / 12 - 4096);
    sy_array *x[4], *ends[4];
    for (int i = 0; i < 4; i++) {
        x[i] = owned_ints("x", third);
        ends[i] = keep(sy_array_slice(x[i], SY_SPANS({0, 1})));
        OK(i == 3 ? SY_OK : sy_fill(queue, ends[i], sy_int(i + 1)));
    }
    FAILS(sy_fill(queue, ends[3], sy_int(4)), SY_NO_MEMORY, "cuda:0 is out of memory");
    sy_queue_wait(queue);
    assert_int_equal(peek(ends[0], 0, 0), 1);
    OK(sy_fill(queue, ends[3], sy_int(4)));
    for (int i = 0; i < 4; i++)
        assert_int_equal(peek(ends[i], 0, 0), i + 1);
}

TEST(a_fault_loses_the_device_and_nothing_else) {
    if (!on_fake_gpu)
        skip();
    for (int recorded = 0; recorded < 2; recorded++) {
        restart(NULL);
        int value = 5;
        sy_array *safe = owned_ints("safe", SY_SHAPE(1)), *lost = owned_ints("lost", SY_SHAPE(1)),
                 *lent = wrap_ints(&value, SY_SHAPE(1));
        OK(sy_fill(queue, safe, sy_int(1)));
        OK(sy_fill(queue, lost, sy_int(2)));
        OK(sy_queue_wait(queue));
        assert_int_equal(peek(safe, 0, 0), 1);

        DRIVER(fake_cuda_set_faulty)(true);
        sy_graph *graph = new_graph("doomed");
        sy_fill(recorded ? sy_graph_queue(graph, NULL) : queue, lent, sy_int(6));
        FAILS(recorded ? sy_graph_run(graph) : sy_queue_wait(queue), SY_DEVICE_FAULT,
              "illegal memory access");
        assert_true(device_info().lost);
        REFUSED(sy_queue_create(runtime, "cuda"), "cuda:0 was lost");

        sy_view view;
        sy_queue *host = new_queue("cpu");
        FAILS(sy_array_map(lost, SY_READ, &view), SY_DEVICE_FAULT,
              "it was only on cuda:0, which was lost");
        OK(sy_copy(host, safe, lost));
        OK(sy_copy(host, lost, lent));
        assert_int_equal(value, 1);
        clean_up();
        DRIVER(fake_cuda_set_faulty)(false);
    }
}

static const char *copy_natively(void *stream, const sy_view *views, void *calls) {
    CUcontext current = NULL;
    DRIVER(cuCtxGetCurrent)(&current);
    ++*(int *)calls;
    if (!current)
        return "no context is current";
    return sy_cuda.cuMemcpyAsync((CUdeviceptr)views[1].data, (CUdeviceptr)views[0].data,
                                 sizeof(int), stream)
               ? "it failed"
               : NULL;
}

TEST(native_work_is_ordered_and_may_be_captured) {
    for (int capturable = 0; capturable < 2; capturable++) {
        int input = 0, output[2] = {0, 9}, calls = 0;
        sy_array *middle = owned_ints("middle", SY_SHAPE(1)),
                 *from = wrap_ints(&input, SY_SHAPE(1)), *to = wrap_ints(output, SY_SHAPE(2));
        sy_native_desc desc = {"mine",        copy_natively, &calls, SY_ARRAYS(middle),
                               SY_ARRAYS(to), capturable};
        sy_graph *graph = new_graph("mixed");
        sy_queue *queues[] = {sy_graph_queue(graph, NULL), queue};
        for (size_t i = 0; i < LENGTH(queues); i++) {
            OK(sy_copy(queues[i], from, middle));
            OK(sy_native(queues[i], &desc));
        }
        OK(sy_queue_wait(queue));
        for (input = 1; input <= 3; input++) {
            OK(sy_graph_run(graph));
            assert_memory_equal(output, ((int[]){input, 9}), sizeof output);
        }
        assert_int_equal(calls, capturable ? 2 : 4);
        FAILS(sy_native(new_queue("auto"), &desc), SY_INVALID,
              "mine: the queue must name its device");
        clean_up();
    }
}

TEST(a_loop_of_device_work_does_not_return_to_the_host_for_each_pass) {
    enum {
        PASSES = 3000
    };
    sy_array *one = owned_ints("one", SY_SHAPE(1, 1)), *left = owned_ints("left", SY_SHAPE(1, 1)),
             *sum = owned_ints("sum", SY_SHAPE(1, 1));
    sy_graph *body = new_graph("pass"), *graph = new_graph("loops");
    sy_queue *recorder = sy_graph_queue(body, NULL);
    sy_matmul(recorder, one, one, left, &(sy_matmul_options){sy_int(-1), sy_int(1), NULL});
    sy_matmul(recorder, one, one, sum,
              &(sy_matmul_options){sy_int(1), sy_int(1), on_fake_gpu ? NULL : "limbs"});
    sy_graph_add_repeat(graph, PASSES / 3, body);
    sy_graph_add_while(
        graph,
        (sy_condition){.value = keep(sy_array_select(keep(sy_array_select(left, 0, 0)), 0, 0))},
        body);
    OK(sy_fill(queue, one, sy_int(1)));
    OK(sy_fill(queue, left, sy_int(PASSES)));

    size_t mark = 0;
    int launches = on_fake_gpu ? DRIVER(fake_cuda_graphs_launched)() : 0;
    OK(sy_graph_run(graph));
    assert_in_range(moved_since(&mark), 1, 100 * sizeof(int));
    assert_in_range(on_fake_gpu ? DRIVER(fake_cuda_graphs_launched)() - launches : 0, 0, 200);
    assert_int_equal(peek(sum, 0, 0), PASSES);
}

TEST(a_child_process_has_only_the_cpu) {
    int status = -1;
    if (fork() == 0) {
        bool created = sy_runtime_create(&(sy_runtime_desc){.threads = 1}, &runtime) == SY_OK;
        _exit(!created || sy_queue_create(runtime, "cuda") ||
              !strstr(sy_last_error(), "after a fork"));
    }
    wait(&status);
    assert_int_equal(status, 0);
}

RUN_CASES(CASE(only_what_is_needed_moves), CASE(copies_join_the_device_graph_only_when_pinned),
          CASE(merging_never_delays_a_host_task), CASE(a_long_graph_shares_its_scratch),
          CASE(device_pointers_mix_with_cuda_code), CASE(auto_leaves_the_gpu_alone_for_small_work),
          CASE(auto_takes_the_gpu_for_large_work_that_fits),
          CASE(auto_starts_the_gpu_for_repeated_work),
          CASE(auto_knows_a_gpu_that_was_started_by_name),
          CASE(auto_now_and_then_retries_a_device_that_measured_badly),
          CASE(cached_copies_go_first_when_memory_is_short),
          CASE(a_fault_loses_the_device_and_nothing_else),
          CASE(native_work_is_ordered_and_may_be_captured),
          CASE(a_loop_of_device_work_does_not_return_to_the_host_for_each_pass),
          CASE(a_child_process_has_only_the_cpu))
