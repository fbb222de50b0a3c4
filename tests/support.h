/* The harness. A test program runs its cases on the device that SYSTOLE_DEVICE names, at the tier
 * that the environment forces, and is skipped if this machine lacks either. */
#ifndef TESTS_SUPPORT_H
#define TESTS_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <systole/systole.h>

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

/* Made afresh for each case. */
extern sy_runtime *runtime;
extern sy_queue *queue;

/* The device under test. Here any OpenCL device counts as a GPU. */
extern bool on_gpu, on_cuda, on_fake_gpu, on_emulated_gpu;
extern char device_name[16];

#ifdef __SANITIZE_THREAD__
#define UNDER_SANITIZER true
#elif defined(__SANITIZE_ADDRESS__)
#define UNDER_SANITIZER true
#else
#define UNDER_SANITIZER false
#endif

/* Whether large inputs would take too long here. */
static inline bool is_slow(void) {
    return UNDER_SANITIZER || UNDER_EMULATOR || on_emulated_gpu;
}

#define TEST(name) static void name(__attribute__((unused)) void **state)
#define CASE(name) cmocka_unit_test_setup_teardown(name, begin_case, end_case)
#define RUN_CASES(...)                                                                             \
    int main(int argc, char **argv) {                                                              \
        const struct CMUnitTest cases[] = {__VA_ARGS__};                                           \
        begin_program(argc > 1 ? argv[1] : NULL);                                                  \
        return cmocka_run_group_tests(cases, NULL, NULL) != 0;                                     \
    }

/* filter is a pattern for the names of the cases to run. */
void begin_program(const char *filter);
int begin_case(void **state);
int end_case(void **state);

/* These end the case, and analysers know that they do. */
_Noreturn void give_up(const char *file, int line, const char *format, ...) SY_PRINTF(3);
#define REQUIRE(condition, ...) ((condition) ? (void)0 : give_up(__FILE__, __LINE__, __VA_ARGS__))
#define OK(call) REQUIRE((call) == SY_OK, "%s: %s", #call, sy_last_error())
#define SAYS(text) REQUIRE(strstr(sy_last_error(), text), "the message is: %s", sy_last_error())
#define FAILS(call, status, text)                                                                  \
    do {                                                                                           \
        assert_int_equal(call, status);                                                            \
        SAYS(text);                                                                                \
    } while (0)
#define REFUSED(constructor, text)                                                                 \
    do {                                                                                           \
        assert_null(constructor);                                                                  \
        SAYS(text);                                                                                \
    } while (0)

/* Each of these is destroyed at the end of the case, or at clean_up, the latest first. */
void *memory(size_t bytes); /* zeros */
sy_array *keep(sy_array *array);
sy_graph *new_graph(const char *name);
sy_queue *new_queue(const char *device);
void clean_up(void);

/* Replaces the case's runtime and queue. */
void restart(const sy_runtime_desc *desc);

static inline sy_array *wrap_ints(int *data, sy_shape shape) {
    return keep(sy_array_wrap(runtime, data, SY_I32, shape));
}

static inline sy_array *owned_ints(const char *name, sy_shape shape) {
    return keep(sy_array_create_with(runtime, &(sy_array_desc){SY_I32, shape, .name = name}));
}

/* An element of an i32 array of rank 1 or 2, through a mapping. */
int peek(sy_array *array, int64_t i, int64_t j);

sy_device_info device_info(void);

/* The algorithm for i32 products that packs its operands, where the device has it. */
static inline const char *limbs_if_there(void) {
#ifdef __x86_64__
    return on_cuda || !on_gpu ? "limbs" : NULL;
#else
    return on_cuda ? "limbs" : NULL;
#endif
}

/* Checks that kernels compile for CUDA, unless this machine cannot tell. The list ends
 * with NULL. */
void compile_for_cuda(sy_kernel *const *kernels);

/* Seeded afresh for each case. */
uint64_t random_bits(void);
int64_t random_in(int64_t least, int64_t most);
float random_normal(void);
bool one_in(int count);

/* A path in a folder that is removed at the end of the case; and a file's contents. */
const char *temporary_path(const char *name);
char *read_file(const char *path);
const char *drawing_of(sy_graph *graph);
int count_of(const char *text, const char *part);

/* Tasks: the first counts itself, and the second fails if its flag is set. */
sy_status count_task(sy_context *context, void *counter);
sy_status fail_if(sy_context *context, void *flag);

/* A function of the CUDA driver, real or fake. */
#define DRIVER(name) ((__typeof__(name) *)dlsym(dlopen("libcuda.so.1", RTLD_NOW), #name))

/* Waits for another thread to bring a counter to a value; false after some seconds without. */
bool await_count(atomic_int *counter, int value);

#endif
