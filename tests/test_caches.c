/* Compiling kernels for a device: the launch cache, the disk cache, and what does not compile. The
 * fake driver launches such kernels without running them. */
#include "support.h"

#include <glob.h>
#include <math.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

SY_KERNEL(bump, (SY_INOUT(int32_t, 1, a)), (i), SY_AT(a, i) += 1;)
SY_KERNEL(negate, (SY_INOUT(int32_t, 1, a)), (i), SY_AT(a, i) = -SY_AT(a, i);)

static sy_kernel_counters marked;

/* Each counter's rise since the last call. */
static sy_kernel_counters rise(void) {
    sy_kernel_counters old = marked, now = marked = sy_kernel_count(&bump_kernel);
    return (sy_kernel_counters){now.compilations - old.compilations, now.disk_hits - old.disk_hits,
                                now.queries - old.queries, now.partitions - old.partitions,
                                now.cache_hits - old.cache_hits};
}

static void bump_times(int times, sy_range range, sy_array *a) {
    for (int i = 0; i < times; i++)
        OK(bump(queue, range, a));
    OK(sy_queue_wait(queue));
}

static void holds(sy_array *a, int value) {
    assert_int_equal(peek(a, 1000, 0), on_fake_gpu ? 0 : value);
}

TEST(many_launches_make_one_query) {
    sy_array *a = owned_ints("a", SY_SHAPE(1024));
    rise();
    bump_times(501, SY_RANGE(1024), a);
    sy_kernel_counters counted = rise();
    assert_int_equal(counted.compilations + counted.disk_hits, 1);
    assert_int_equal(counted.queries, 1);
    assert_int_equal(counted.partitions, 1);
    assert_int_equal(counted.cache_hits, 500);

    bump_times(3, SY_RANGE(10), a);
    counted = rise();
    assert_int_equal(counted.compilations + counted.disk_hits + counted.queries, 0);
    assert_int_equal(counted.partitions, 1);
    holds(a, 501);
}

TEST(a_pinned_group_skips_the_query_and_no_cache_repeats_it) {
    sy_array *a = owned_ints("a", SY_SHAPE(1024));
    rise();
    bump_times(5, sy_range_in_groups(SY_RANGE(1024), 64), a);
    assert_int_equal(rise().queries, 0);
    holds(a, 5);

    restart(&(sy_runtime_desc){.no_launch_cache = true});
    bump_times(5, SY_RANGE(1024), owned_ints("a", SY_SHAPE(1024)));
    sy_kernel_counters counted = rise();
    assert_true(counted.queries == 5 && counted.partitions == 5 && counted.cache_hits == 0);
}

static void *bump_own_array(void *array) {
    sy_queue *own = sy_queue_create(runtime, NULL);
    for (int i = 0; i < 200; i++)
        bump(own, SY_RANGE(1001 + i % 2 * 23), array);
    sy_status status = sy_queue_wait(own);
    sy_queue_destroy(own);
    return status == SY_OK ? array : NULL;
}

TEST(threads_share_one_compilation) {
    pthread_t threads[4];
    sy_array *arrays[4];
    rise();
    for (int i = 0; i < 4; i++) {
        arrays[i] = i == 3 ? arrays[2] : owned_ints("a", SY_SHAPE(1024));
        pthread_create(&threads[i], NULL, bump_own_array, arrays[i]);
    }
    for (int i = 0; i < 4; i++) {
        void *result = NULL;
        pthread_join(threads[i], &result);
        assert_non_null(result);
    }
    for (int i = 0; i < 3; i++)
        holds(arrays[i], i == 2 ? 400 : 200);
    sy_kernel_counters counted = rise();
    assert_true(counted.compilations + counted.disk_hits == 1 && counted.queries == 1);
}

/* As when a library is unloaded, and another is loaded in its place. */
TEST(a_kernel_at_a_used_address_gets_its_own_configuration) {
    static sy_kernel place;
    static void *volatile states[2];
    sy_array *a = owned_ints("a", SY_SHAPE(1024));
    for (int i = 0; i < 2; i++) {
        place = i ? negate_kernel : bump_kernel;
        place.state = NULL;
        OK(sy_launch(queue, &place, (sy_range[]){SY_RANGE(1024)}, SY_ARGUMENTS(SY_PASS(a))));
        assert_int_equal(sy_kernel_count(&place).queries, 1);
        states[i] = place.state;
    }
    assert_ptr_not_equal(states[0], states[1]);
    holds(a, -1);
}

SY_KERNEL(churn, (SY_INOUT(int32_t, 1, a)), (i),
          for (int step = 0; step < 2000; step++) SY_AT(a, i) = (SY_AT(a, i) * 5 + 1) % 1021;)

TEST(auto_moves_a_costly_kernel_to_the_gpu) {
    if (!on_cuda)
        return;
    sy_queue *anywhere = new_queue("auto");
    sy_array *a = owned_ints("a", SY_SHAPE(1 << 14));
    OK(bump(anywhere, SY_RANGE(1024), a));
    assert_string_equal(sy_queue_device(anywhere), "cpu");
    for (int run = 0; run < 1000 && strcmp(sy_queue_device(anywhere), "cpu") == 0; run++) {
        OK(churn(anywhere, sy_range_of(a), a));
        OK(sy_queue_wait(anywhere));
    }
    assert_string_equal(sy_queue_device(anywhere), "cuda:0");
}

static const char *usual_cache;

static void use_cache(const char *folder) {
    usual_cache = usual_cache ? usual_cache : getenv("XDG_CACHE_HOME");
    setenv("XDG_CACHE_HOME", folder ? folder : usual_cache ? usual_cache : "", true);
}

/* Whether a new runtime has to compile. */
static bool compiles(void) {
    sy_runtime *own = NULL;
    OK(sy_runtime_create(&(sy_runtime_desc){.threads = 1}, &own));
    sy_queue *on = sy_queue_create(own, NULL);
    int value = 1;
    sy_array *a = sy_array_wrap(own, &value, SY_I32, SY_SHAPE(1));
    rise();
    bump(on, SY_RANGE(1), a);
    OK(sy_queue_wait(on));
    assert_int_equal(value, on_fake_gpu ? 1 : 2);
    sy_array_destroy(a);
    sy_queue_destroy(on);
    sy_runtime_destroy(own);
    return rise().compilations > 0;
}

/* The one file that matches. */
static const char *find_file(const char *pattern) {
    glob_t found;
    assert_int_equal(glob(temporary_path(pattern), 0, NULL, &found), 0);
    assert_int_equal(found.gl_pathc, 1);
    const char *first = found.gl_pathv[0];
    char *path = memcpy(memory(strlen(first)), first, strlen(first));
    globfree(&found);
    return path;
}

static char *opencl_drivers;

__attribute__((constructor)) static void note_opencl_drivers(void) {
    const char *drivers = getenv("OCL_ICD_FILENAMES");
    opencl_drivers = drivers ? strdup(drivers) : NULL;
}

TEST(one_launch_in_a_new_runtime) {
    compiles();
}

TEST(processes_race_to_fill_the_disk_cache_and_damage_is_repaired) {
    use_cache(temporary_path("new/folder"));
    /* Some loaders cut this list short in the environment itself, which children would inherit. */
    if (opencl_drivers)
        setenv("OCL_ICD_FILENAMES", opencl_drivers, true);
    pid_t children[8];
    for (size_t i = 0; i < LENGTH(children); i++)
        assert_int_equal(posix_spawn(&children[i], "/proc/self/exe", NULL, NULL,
                                     (char *[]){"child", "one_launch_in_a_new_runtime", NULL},
                                     environ),
                         0);
    for (size_t i = 0; i < LENGTH(children); i++) {
        int status = -1;
        waitpid(children[i], &status, 0);
        assert_int_equal(status, 0);
    }
    const char *entry = find_file("new/folder/systole/*");
    assert_false(compiles());

    assert_int_equal(truncate(entry, 100), 0);
    assert_true(compiles());
    FILE *file = fopen(entry, "r+");
    assert_true(file && fseek(file, 500, SEEK_SET) == 0 && fputs("damage", file) >= 0);
    fclose(file);
    assert_true(compiles());
    assert_false(compiles());
    use_cache(NULL);
}

static void make_file(const char *name, off_t bytes, time_t used) {
    FILE *file = fopen(temporary_path(name), "w");
    assert_true(file && ftruncate(fileno(file), bytes) == 0);
    futimens(fileno(file), (struct timespec[]){{used}, {used}});
    fclose(file);
}

TEST(the_disk_cache_is_bounded_and_may_be_unwritable) {
    mkdir(temporary_path("systole"), S_IRWXU);
    make_file("systole/oldest.kernel", 600 << 10, 1000);
    make_file("systole/old.kernel", 600 << 10, 2000);
    make_file("systole/notes.txt", 2 << 20, 1);
    use_cache(temporary_path(""));
    setenv("SYSTOLE_CACHE_MIB", "0", true);
    assert_true(compiles() && compiles());
    setenv("SYSTOLE_CACHE_MIB", "1", true);
    assert_true(compiles() && !compiles());
    unsetenv("SYSTOLE_CACHE_MIB");
    assert_non_null(strstr(find_file("systole/old*"), "/old.kernel"));
    find_file("systole/notes.txt");

    /* Permissions would not stop root, but nobody can make a folder inside a file. */
    use_cache(temporary_path("systole/notes.txt"));
    assert_true(compiles() && compiles());
    use_cache(NULL);
}

static int host_only(int value) {
    return value + 1;
}

enum {
    BEFORE_BROKEN = __LINE__
};
SY_KERNEL(broken, (SY_OUT(int32_t, 1, a)), (i), SY_AT(a, i) = host_only(1);)

TEST(a_body_that_does_not_compile_gives_the_file_and_line) {
    char place[256];
    snprintf(place, sizeof place, on_cuda ? "%s(%d)" : "%s:%d", __FILE__, BEFORE_BROKEN + 2);
    sy_array *a = owned_ints("a", SY_SHAPE(1));
    FAILS(broken(queue, SY_RANGE(1), a), SY_INVALID, "broken: it does not compile");
    SAYS(place);
    SAYS("host_only");
    assert_null(strstr(sy_last_error(), "sy_c_"));
    sy_queue_wait(queue);
    FAILS(sy_kernel_check(&broken_kernel, on_cuda ? "sm_90" : "opencl"), SY_INVALID, place);
    OK(broken(new_queue("cpu"), SY_RANGE(1), a));
    assert_int_equal(peek(a, 0, 0), 2);
}

SY_KERNEL(roots, (SY_OUT(double, 1, a)), (i), SY_AT(a, i) = sqrt((double)i);)
SY_KERNEL(thirds, (SY_OUT(int32_t, 1, a)), (i), SY_AT(a, i) = (int32_t)((double)i / 3);)

TEST(a_device_without_f64_refuses_it) {
    if (on_cuda)
        return;
    setenv("SYSTOLE_OPENCL_TIER", "f32", true);
    restart(NULL);
    unsetenv("SYSTOLE_OPENCL_TIER");
    assert_false(device_info().has_f64);
    sy_array *square[2];
    for (int i = 0; i < 2; i++)
        square[i] = keep(sy_array_create(runtime, SY_F64, SY_SHAPE(2, 2)));
    FAILS(roots(new_queue(NULL), SY_RANGE(2), keep(sy_array_select(square[0], 0, 0))),
          SY_UNAVAILABLE, "roots: a is f64, but opencl:0");
    FAILS(thirds(new_queue(NULL), SY_RANGE(2), owned_ints("a", SY_SHAPE(2))), SY_UNAVAILABLE,
          "has no f64 arithmetic");
    FAILS(sy_matmul(new_queue(NULL), square[0], square[0], square[1], NULL), SY_UNAVAILABLE,
          "matmul: c is f64");
    OK(sy_copy(queue, square[0], square[1]));
    bump_times(1, SY_RANGE(2), owned_ints("a", SY_SHAPE(2)));
}

#include <tgmath.h>
SY_KERNEL(generic, (SY_INOUT(float, 1, a)), (i), SY_AT(a, i) = exp(SY_AT(a, i));)

TEST(kernels_are_checked_without_a_device) {
    const char *target = on_cuda ? "CUDA" : "OpenCL";
    OK(sy_kernel_check(&roots_kernel, target));
    FAILS(sy_kernel_check(&generic_kernel, target), SY_INVALID, "include <math.h> instead");
    FAILS(sy_kernel_check(&roots_kernel, "abacus"), SY_INVALID, "target is \"abacus\"");
    FAILS(sy_kernel_check(NULL, target), SY_INVALID, "the kernel is NULL");
    if (on_cuda)
        FAILS(sy_kernel_check(&roots_kernel, "sm_3"), SY_INVALID, "-arch");
}

RUN_CASES(CASE(many_launches_make_one_query),
          CASE(a_pinned_group_skips_the_query_and_no_cache_repeats_it),
          CASE(threads_share_one_compilation),
          CASE(a_kernel_at_a_used_address_gets_its_own_configuration),
          CASE(auto_moves_a_costly_kernel_to_the_gpu), CASE(one_launch_in_a_new_runtime),
          CASE(processes_race_to_fill_the_disk_cache_and_damage_is_repaired),
          CASE(the_disk_cache_is_bounded_and_may_be_unwritable),
          CASE(a_body_that_does_not_compile_gives_the_file_and_line),
          CASE(a_device_without_f64_refuses_it), CASE(kernels_are_checked_without_a_device))
