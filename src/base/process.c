/* What the process is allowed, from its affinity mask, OpenMP's places and control groups. */
#include "base/process.h"

#include "base/common.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* OpenMP pins the first thread to one place before main starts. Its places are the mask that the
 * process had until then. */
static void add_openmp_places(cpu_set_t *cpus) {
    int (*count_places)(void) = NULL;
    int (*count_cpus)(int) = NULL;
    void (*list_cpus)(int, int *) = NULL;
    *(void **)&count_places = dlsym(RTLD_DEFAULT, "omp_get_num_places");
    *(void **)&count_cpus = dlsym(RTLD_DEFAULT, "omp_get_place_num_procs");
    *(void **)&list_cpus = dlsym(RTLD_DEFAULT, "omp_get_place_proc_ids");
    if (!count_places || !count_cpus || !list_cpus)
        return;
    for (int place = 0; place < count_places(); place++) {
        int ids[CPU_SETSIZE];
        int count = count_cpus(place);
        if (count > CPU_SETSIZE)
            continue;
        list_cpus(place, ids);
        for (int i = 0; i < count; i++)
            CPU_SET((size_t)ids[i], cpus);
    }
}

cpu_set_t sy_process_cpus(void) {
    cpu_set_t cpus;
    if (sched_getaffinity(0, sizeof cpus, &cpus) != 0)
        memset(&cpus, 0xFF, sizeof cpus);
    if (getenv("OMP_PROC_BIND") || getenv("OMP_PLACES") || getenv("GOMP_CPU_AFFINITY"))
        add_openmp_places(&cpus);
    return cpus;
}

/* Reads up to two numbers from a group's file. "max", like a file that is absent, gives 0. */
static int64_t read_setting(const char *folder, const char *name, int64_t *second) {
    char path[PATH_MAX + 32];
    char line[64] = "";
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    char *rest = fgets(line, sizeof line, file);
    fclose(file);
    int64_t first = rest ? strtoll(line, &rest, 10) : 0;
    if (rest && second)
        *second = strtoll(rest, NULL, 10);
    return first;
}

/* Version 2 of control groups has the files that end in .max; version 1 has the others. */
static void tighten(sy_quota *quota, const char *folder) {
    int64_t period = 0;
    int64_t time = read_setting(folder, "cpu.max", &period);
    if (time <= 0) {
        time = read_setting(folder, "cpu.cfs_quota_us", NULL);
        period = time > 0 ? read_setting(folder, "cpu.cfs_period_us", NULL) : 0;
    }
    if (time > 0 && period > 0)
        quota->cpus = sy_min(quota->cpus, sy_divide_up(time, period));

    int64_t bytes = read_setting(folder, "memory.max", NULL);
    if (bytes <= 0)
        bytes = read_setting(folder, "memory.limit_in_bytes", NULL);
    if (bytes > 0)
        quota->bytes = sy_min(quota->bytes, bytes);
}

sy_quota sy_quota_read(const char *membership, const char *mount) {
    sy_quota quota = {INT64_MAX, INT64_MAX};
    FILE *groups = fopen(membership, "re");
    if (!groups)
        return quota;
    for (char line[PATH_MAX / 2]; fgets(line, sizeof line, groups);) {
        char *rest = line; /* number:controllers:path */
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":");
        char *path = strsep(&rest, "\n");
        if (!path ||
            (*controllers && !strstr(controllers, "cpu") && !strstr(controllers, "memory")))
            continue;
        for (char *end = path + strlen(path); end; end = strrchr(path, '/')) {
            char folder[PATH_MAX];
            *end = '\0';
            snprintf(folder, sizeof folder, "%s/%s%s", mount, controllers, path);
            tighten(&quota, folder);
        }
    }
    fclose(groups);
    return quota;
}

sy_quota sy_process_quota(void) {
    sy_quota quota = sy_quota_read("/proc/self/cgroup", "/sys/fs/cgroup");
    cpu_set_t cpus = sy_process_cpus();
    quota.cpus = sy_min(quota.cpus, CPU_COUNT(&cpus));
    quota.bytes = sy_min(quota.bytes, sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
    return quota;
}

unsigned sy_process_forks;

static void count_fork(void) {
    sy_process_forks++;
}

static void register_handler(void) {
    pthread_atfork(NULL, NULL, count_fork);
}

void sy_process_count_forks(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_handler);
}
