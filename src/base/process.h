/* What the process is allowed: CPUs and memory. And whether it is the child of a fork. */
#ifndef SY_BASE_PROCESS_H
#define SY_BASE_PROCESS_H

#include <sched.h>
#include <stdint.h>
#include <systole/status.h>

/* The CPUs that workers may run on, which under OMP_PROC_BIND are more than the caller's. */
SY_API cpu_set_t sy_process_cpus(void);

/* The tightest limits of a control group and its ancestors; INT64_MAX where there is none. */
typedef struct sy_quota {
    int64_t cpus, bytes;
} sy_quota;

/* membership is the list of groups, as in /proc/self/cgroup; mount is where they are mounted. */
sy_quota sy_quota_read(const char *membership, const char *mount);

/* The process's quota, within what the machine has. */
SY_API sy_quota sy_process_quota(void);

/* Rises by one in the child of each fork, once sy_process_count_forks has been called. */
extern unsigned sy_process_forks;
void sy_process_count_forks(void);

#endif
