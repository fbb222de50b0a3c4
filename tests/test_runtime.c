/* The runtime's manners. */
#include "support.h"

#include "base/process.h"

#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct survey {
    atomic_int arrived, blocking, most_cpus;
} survey;

static void look_around(void *arg, int64_t begin, int64_t end) {
    survey *all = arg;
    sigset_t blocked;
    cpu_set_t cpus;
    pthread_sigmask(SIG_SETMASK, NULL, &blocked);
    sched_getaffinity(0, sizeof cpus, &cpus);
    atomic_fetch_add(&all->blocking,
                     sigismember(&blocked, SIGINT) && sigismember(&blocked, SIGTERM));
    if (CPU_COUNT(&cpus) > atomic_load(&all->most_cpus))
        atomic_store(&all->most_cpus, CPU_COUNT(&cpus));
    atomic_fetch_add(&all->arrived, (int)(end - begin));
    await_count(&all->arrived, sy_runtime_threads(runtime));
}

TEST(sleeping_workers_all_wake_and_block_signals) {
    survey all = {0};
    usleep(20000);
    OK(sy_parallel_for(runtime, 0, 4, look_around, &all));
    assert_int_equal(all.blocking, 3);
}

static long context_switches(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_nvcsw + usage.ru_nivcsw;
}

/* Counted in wake-ups, not in time. A worker that napped or yielded would add hundreds. */
TEST(idle_workers_sleep) {
    sy_graph *graph = new_graph("brief");
    sy_graph_add(graph, &(sy_task_desc){0});
    OK(sy_graph_run(graph));
    long fewest = LONG_MAX;
    for (int tries = 0; tries < 40 && fewest > 4; tries++) {
        long before = context_switches();
        usleep(50000);
        fewest = context_switches() - before;
    }
    assert_in_range(fewest, 0, 4);
}

static void write_setting(const char *name, const char *text) {
    FILE *file = fopen(temporary_path(name), "w");
    REQUIRE(file, "cannot write %s", name);
    fputs(text, file);
    fclose(file);
}

TEST(quotas_are_read_from_control_groups) {
    static const char *const folders[] = {"pod", "pod/box", "cpu,cpuacct", "cpu,cpuacct/old"};
    for (size_t i = 0; i < LENGTH(folders); i++)
        mkdir(temporary_path(folders[i]), 0700);
    write_setting("second", "0::/pod/box\n");
    write_setting("pod/box/cpu.max", "max 100000\n");
    write_setting("pod/box/memory.max", "1000000\n");
    write_setting("pod/cpu.max", "200000 100000\n");
    sy_quota quota = sy_quota_read(temporary_path("second"), temporary_path(""));
    assert_int_equal(quota.cpus, 2);
    assert_int_equal(quota.bytes, 1000000);

    write_setting("first", "3:pids:/pod\n2:cpu,cpuacct:/old\n");
    write_setting("cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
    write_setting("cpu,cpuacct/old/cpu.cfs_quota_us", "250000\n");
    write_setting("cpu,cpuacct/old/cpu.cfs_period_us", "100000\n");
    assert_int_equal(sy_quota_read(temporary_path("first"), temporary_path("")).cpus, 3);
}

TEST(the_default_threads_follow_the_mask_and_the_environment) {
    cpu_set_t all, one;
    sched_getaffinity(0, sizeof all, &all);
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    restart(NULL);
    sched_setaffinity(0, sizeof all, &all);
    assert_int_equal(sy_runtime_threads(runtime), 1);

    setenv("SYSTOLE_THREADS", "3", true);
    restart(NULL);
    assert_int_equal(sy_runtime_threads(runtime), 3);
    sy_runtime *refused = NULL;
    setenv("SYSTOLE_THREADS", "many", true);
    FAILS(sy_runtime_create(NULL, &refused), SY_INVALID, "SYSTOLE_THREADS is \"many\"");
    unsetenv("SYSTOLE_THREADS");
    setenv("SYSTOLE_CPU_TIER", "mmx", true);
    FAILS(sy_runtime_create(NULL, &refused), SY_INVALID, "not one of baseline, avx2");
    unsetenv("SYSTOLE_CPU_TIER");
    FAILS(sy_runtime_create(&(sy_runtime_desc){.threads = -1}, &refused), SY_INVALID,
          "threads is -1");
}

/* Runs a function in a child process, and returns its result. */
static int in_child(int (*run)(void)) {
    pid_t child = fork();
    if (child == 0)
        _exit(run());
    int status = 0;
    waitpid(child, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

static int under_openmp_binding(void) {
    int64_t cpus = sy_process_quota().cpus;
    setenv("OMP_PROC_BIND", "true", true);
    if (!dlopen("libgomp.so.1", RTLD_NOW | RTLD_GLOBAL) ||
        sy_runtime_create(NULL, &runtime) != SY_OK)
        return 1;
    survey all = {0};
    sy_parallel_for(runtime, 0, cpus, look_around, &all);
    return sy_runtime_threads(runtime) == cpus && all.most_cpus >= cpus ? 0 : 2;
}

static int after_a_fork(void) {
    int value = 0;
    if (sy_queue_wait(queue) != SY_INVALID || !strstr(sy_last_error(), "before a fork") ||
        sy_array_create(runtime, SY_I32, SY_RANK_0))
        return 1;
    sy_queue_destroy(queue);
    sy_runtime_destroy(runtime);
    if (sy_runtime_create(&(sy_runtime_desc){.threads = 3}, &runtime) != SY_OK)
        return 2;
    sy_fill(sy_queue_create(runtime, NULL), sy_array_wrap(runtime, &value, SY_I32, SY_RANK_0),
            sy_int(6));
    survey all = {0};
    sy_parallel_for(runtime, 0, 3, look_around, &all);
    return value == 6 && all.blocking == 2 ? 0 : 3;
}

TEST(a_child_process_makes_its_own_runtime) {
    if (UNDER_EMULATOR) /* qemu aborts when a forked child starts a thread */
        skip();
#ifdef __SANITIZE_THREAD__
    skip(); /* it allows no threads after a fork */
#endif
    OK(sy_parallel_for(runtime, 0, 4, look_around, &(survey){0}));
    assert_int_equal(in_child(after_a_fork), 0);
    assert_int_equal(in_child(under_openmp_binding), 0);
}

RUN_CASES(CASE(sleeping_workers_all_wake_and_block_signals), CASE(idle_workers_sleep),
          CASE(quotas_are_read_from_control_groups),
          CASE(the_default_threads_follow_the_mask_and_the_environment),
          CASE(a_child_process_makes_its_own_runtime))
