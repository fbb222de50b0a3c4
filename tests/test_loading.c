/* The shared library can be unloaded once its last runtime is gone. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <dlfcn.h>
#include <sys/wait.h>
#include <systole/systole.h>
#include <unistd.h>

static const char *path;

#define FIND(library, name) ((__typeof__(name) *)dlsym(library, #name))

static void dlclose_after_the_last_destroy_is_safe(void **state) {
    (void)state;
    for (int round = 0; round < 3; round++) {
        void *library = dlopen(path, RTLD_NOW);
        assert_non_null(library);
        assert_null(dlsym(library, "sy_sched_create"));
        sy_runtime *runtime = NULL;
        assert_int_equal(
            FIND(library, sy_runtime_create)(&(sy_runtime_desc){.threads = 3}, &runtime), SY_OK);
        assert_null(FIND(library, sy_queue_create)(runtime, "abacus"));
        FIND(library, sy_runtime_destroy)(runtime);
        assert_int_equal(dlclose(library), 0);
        assert_null(dlopen(path, RTLD_NOW | RTLD_NOLOAD));
    }
    /* A fork would call any handler that the library had left behind. */
    int status = -1;
    if (fork() == 0)
        _exit(0);
    wait(&status);
    assert_int_equal(status, 0);
}

int main(int argc, char **argv) {
    path = argv[argc - 1];
    const struct CMUnitTest cases[] = {cmocka_unit_test(dlclose_after_the_last_destroy_is_safe)};
    return cmocka_run_group_tests(cases, NULL, NULL);
}
