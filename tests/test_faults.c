/* Each allocation, each new thread and each call of OpenCL or the fake CUDA driver fails in turn. A
 * job must then end with a message or with the right result, and the next one must work. The
 * sanitizers look for leaks. */
#include "opencl_faults.h"
#include "support.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>

enum {
    SIDE = 72,
    COUNT = SIDE * SIDE
};

static atomic_long countdown;

static bool fails_now(void) {
    bool fails = atomic_load(&countdown) > 0 && atomic_fetch_sub(&countdown, 1) == 1;
    errno = fails ? ENOMEM : errno;
    return fails;
}

/* The linker sends the library's calls here. */
/* NOLINTBEGIN(*-reserved-identifier, cert-dcl*, bugprone-macro-parentheses) */
#define WRAP(type, name, failure, parameters, ...)                                                 \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters;                                                                 \
    type __wrap_##name parameters {                                                                \
        return fails_now() ? failure : __real_##name(__VA_ARGS__);                                 \
    }

WRAP(void *, malloc, NULL, (size_t a), a)
WRAP(void *, calloc, NULL, (size_t a, size_t b), a, b)
WRAP(void *, realloc, NULL, (void *a, size_t b), a, b)
WRAP(void *, reallocarray, NULL, (void *a, size_t b, size_t c), a, b, c)
WRAP(void *, aligned_alloc, NULL, (size_t a, size_t b), a, b)
WRAP(int, posix_memalign, ENOMEM, (void **a, size_t b, size_t c), a, b, c)
WRAP(char *, strdup, NULL, (const char *a), a)
WRAP(void *, tsearch, NULL, (const void *a, void **b, int (*c)(const void *, const void *)), a, b,
     c)
WRAP(void *, mmap, MAP_FAILED, (void *a, size_t b, int c, int d, int e, off_t f), a, b, c, d, e, f)
WRAP(int, pthread_create, EAGAIN,
     (pthread_t * a, const pthread_attr_t *b, void *(*c)(void *), void *d), a, b, c, d)
/* NOLINTEND(*-reserved-identifier, cert-dcl*, bugprone-macro-parentheses) */

/* clang-format off */
SY_KERNEL(add_up, (SY_IN(float, 2, x), SY_SUM(float, sum)), (i, j), SY_REDUCE(sum, SY_AT(x, i, j));)
/* clang-format on */

/* A job's objects. Its input is all ones, and it must leave a value in every element of its
 * output. */
typedef struct job {
    sy_runtime *runtime;
    float in[COUNT], out[COUNT];
    sy_array *arrays[16];
    int array_count;
} job;

static const char *path;

static sy_array *held(job *own, sy_array *array) {
    return own->arrays[own->array_count++] = array;
}

static sy_array *wrap(job *own, float *data, sy_shape shape) {
    return held(own, sy_array_wrap(own->runtime, data, SY_F32, shape));
}

static sy_status finish(sy_queue *own) {
    sy_status status = sy_queue_wait(own);
    sy_queue_destroy(own);
    return status;
}

static sy_status multiply(job *own) {
    sy_queue *eager = sy_queue_create(own->runtime, NULL);
    sy_array *a = wrap(own, own->in, SY_SHAPE(SIDE, SIDE));
    sy_array *b = held(own, sy_array_create(own->runtime, SY_F32, SY_SHAPE(SIDE, SIDE)));
    sy_copy(eager, held(own, sy_array_transpose(a)), b);
    sy_matmul(eager, a, b, wrap(own, own->out, SY_SHAPE(SIDE, SIDE)),
              &(sy_matmul_options){.algorithm = on_cuda ? "split" : NULL});
    return finish(eager);
}

static sy_status add_one(sy_context *context, void *array) {
    sy_view view = sy_task_view(context, array);
    for (int i = 0; i < COUNT; i++)
        ((float *)view.data)[i]++;
    return SY_OK;
}

static sy_status loop_in_a_graph(job *own) {
    sy_array *a = wrap(own, own->in, SY_SHAPE(SIDE, SIDE)),
             *c = wrap(own, own->out, SY_SHAPE(SIDE, SIDE));
    sy_graph *graph = sy_graph_create(own->runtime, "all"),
             *body = sy_graph_create(own->runtime, "body");
    sy_matmul(sy_graph_queue(body, NULL), a, a, c, &(sy_matmul_options){.beta = sy_int(1)});
    sy_fill(sy_graph_queue(graph, NULL), c, sy_int(0));
    sy_graph_add_repeat(graph, 3, body);
    sy_graph_add(graph, &(sy_task_desc){"add", add_one, c, .writes = SY_ARRAYS(c)});
    sy_status status = sy_graph_run(graph);
    sy_graph_destroy(body);
    sy_graph_destroy(graph);
    return status;
}

static sy_status diffuse_and_save(job *own) {
    sy_queue *eager = sy_queue_create(own->runtime, NULL);
    sy_shape cube = SY_SHAPE(SIDE / 8, 8, SIDE);
    sy_array *to = held(own, sy_array_create(own->runtime, SY_F32, cube)), *loaded = NULL;
    sy_stencil(eager, wrap(own, own->in, cube), to, &(sy_stencil_desc){9, {0.125, 0.125, 0.125}});
    sy_status status = sy_queue_wait(eager);
    if (status == SY_OK && (status = sy_npy_save(to, path)) == SY_OK &&
        (status = sy_npy_load(own->runtime, path, 0, &loaded)) == SY_OK) {
        sy_copy(eager, held(own, loaded), wrap(own, own->out, cube));
        return finish(eager);
    }
    sy_queue_destroy(eager);
    return status;
}

static sy_status convolve_and_sort(job *own) {
    sy_queue *eager = sy_queue_create(own->runtime, NULL);
    sy_array *x = held(own, sy_array_create(own->runtime, SY_F32, SY_SHAPE(1, 16, 20, 20)));
    sy_fill(eager, x, sy_int(1));
    sy_conv2d(eager, x, wrap(own, own->in, SY_SHAPE(16, 16, 3, 3)),
              wrap(own, own->out, SY_SHAPE(1, 16, 18, 18)), NULL);
    sy_array *all = wrap(own, own->out, SY_SHAPE(COUNT));
    sy_sort(eager, all, all, 0, NULL);
    return finish(eager);
}

static sy_status reduce(job *own) {
    sy_queue *eager = sy_queue_create(own->runtime, NULL);
    sy_array *all = wrap(own, own->out, SY_SHAPE(COUNT));
    sy_fill(eager, all, sy_int(COUNT));
    add_up(eager, SY_RANGE(SIDE, SIDE), wrap(own, own->in, SY_SHAPE(SIDE, SIDE)),
           held(own, sy_array_select(all, 0, 7)));
    return finish(eager);
}

static sy_status set_row(sy_context *context, void *row) {
    (void)context;
    for (int i = 0; i < SIDE; i++)
        ((float *)row)[i] = 1;
    return SY_OK;
}

static sy_status spawn_rows(sy_context *context, void *out) {
    for (int i = 0; i < SIDE; i++)
        sy_spawn(context, set_row, (float *)out + i * SIDE);
    return sy_join(context);
}

static sy_status double_row(sy_item *item, void *out) {
    for (int i = 0; i < SIDE && item->number < SIDE; i++)
        ((float *)out)[item->number * SIDE + i] *= 2;
    return item->number < SIDE ? SY_OK : sy_item_end(item);
}

static sy_status spawn_and_stream(job *own) {
    sy_future *first =
        sy_async(own->runtime, &(sy_task_desc){"rows", spawn_rows, own->out}, SY_NOW);
    sy_future *second = sy_async(own->runtime, &(sy_task_desc){"join"}, SY_AFTER(first));
    sy_status status = sy_future_wait(second, SY_FOREVER);
    sy_future_destroy(second);
    sy_future_destroy(first);
    return status != SY_OK
               ? status
               : sy_pipeline_run(own->runtime, 3, SY_STAGES({"double", double_row, own->out}));
}

static sy_status attempt(sy_runtime *on, sy_status (*run)(job *), float expected, long nth) {
    static job own;
    own = (job){on};
    for (int i = 0; i < COUNT; i++)
        own.in[i] = 1;
    sy_status status = run(&own);
    char message[512];
    snprintf(message, sizeof message, "%s", sy_last_error());
    while (own.array_count > 0)
        sy_array_destroy(own.arrays[--own.array_count]);
    REQUIRE(status == SY_OK || strstr(message, "memory") || strstr(message, "thread") ||
                strstr(message, device_name),
            "fault %ld gave the status %d, and: %s", nth, status, message);
    for (int i = 0; status == SY_OK && i < COUNT; i++)
        REQUIRE(own.out[i] > expected - 0.01F && own.out[i] < expected + 0.01F,
                "fault %ld made element %d %g", nth, i, own.out[i]);
    return status;
}

/* set_fault makes the nth call from now fail, and returns how many the last one had to go. */
static void fail_each(long (*set_fault)(long nth), sy_status (*run)(job *), float expected) {
    long nth = 0;
    for (bool was_reached = true; was_reached;) {
        sy_runtime *own = NULL;
        set_fault(++nth);
        if (sy_runtime_create(&(sy_runtime_desc){.threads = 3}, &own) == SY_OK)
            attempt(own, run, expected, nth);
        was_reached = set_fault(0) <= 0;
        if (own)
            REQUIRE(attempt(own, run, expected, nth) == SY_OK, "after fault %ld: %s", nth,
                    sy_last_error());
        sy_runtime_destroy(own);
    }
    assert_true(nth > 5);
}

static void fail_each_in_every_job(long (*set_fault)(long nth)) {
    path = temporary_path("field.npy");
    fail_each(set_fault, multiply, SIDE);
    fail_each(set_fault, loop_in_a_graph, 3 * SIDE + 1);
    fail_each(set_fault, diffuse_and_save, 1);
    if (on_fake_gpu)
        return;
    fail_each(set_fault, convolve_and_sort, 16 * 9);
    fail_each(set_fault, reduce, COUNT);
    if (!on_gpu)
        fail_each(set_fault, spawn_and_stream, 2);
}

static long set_host_fault(long nth) {
    return atomic_exchange(&countdown, nth);
}

TEST(each_allocation_and_thread_may_fail) {
    fail_each_in_every_job(set_host_fault);
}

long fake_cuda_fail_call(long nth);

TEST(each_call_of_the_driver_may_fail) {
    if (!on_fake_gpu)
        skip();
    fail_each_in_every_job(DRIVER(fake_cuda_fail_call));
}

#ifdef SY_WITH_OPENCL
static long set_opencl_fault(long nth) {
    assert_false(opencl_owes_wait());
    return opencl_fail_call(nth);
}
#endif

TEST(each_call_of_opencl_may_fail) {
    if (!on_gpu || on_cuda)
        skip();
#ifdef SY_WITH_OPENCL
    opencl_watch();
    fail_each_in_every_job(set_opencl_fault);
    assert_int_equal(opencl_objects(), 0);
#endif
}

RUN_CASES(CASE(each_allocation_and_thread_may_fail), CASE(each_call_of_the_driver_may_fail),
          CASE(each_call_of_opencl_may_fail))
