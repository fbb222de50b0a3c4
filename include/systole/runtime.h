/* The runtime: worker threads and devices. It is thread-safe, and a process may have several. */
#ifndef SYSTOLE_RUNTIME_H
#define SYSTOLE_RUNTIME_H

#include <systole/status.h>

typedef struct sy_runtime sy_runtime;

#define SY_MAX_THREADS 1024

typedef struct sy_runtime_desc {
    /* Threads that work, the waiting one included. Default: SYSTOLE_THREADS, or else the CPUs that
     * the affinity mask and the cgroup quota allow. */
    int threads;
    /* Freed memory that each device keeps for reuse. Default: an eighth of the device's memory. */
    size_t pool_bytes;
    /* A file for a timeline of all work, which Perfetto opens. Default: SYSTOLE_TRACE, or else
     * none. */
    const char *trace;
    /* Makes a kernel that reaches outside an array fail, with the array and the index. It is slow.
     * SYSTOLE_CHECK_BOUNDS=1 does the same. */
    bool check_bounds;
    /* Makes each launch ask the driver for a group size and partition its range, as a measure of
     * what the cache saves. */
    bool no_launch_cache;
} sy_runtime_desc;

typedef struct sy_device_info {
    char name[16];      /* what a queue is created with: "cpu", "cuda:0", "opencl:0" */
    char model[96];     /* the maker's name for it */
    const char *tier;   /* the instructions in use: "avx2", "amx", "hopper", ... */
    size_t memory;      /* bytes in all */
    size_t used_bytes;  /* what Systole holds for arrays and scratch */
    size_t peak_bytes;  /* the most of that since the last trim */
    size_t pool_bytes;  /* what it holds for reuse */
    size_t moved_bytes; /* what has been uploaded and downloaded outside device graphs */
    int units;          /* threads, or multiprocessors */
    bool is_gpu;        /* an OpenCL device may also be the CPU */
    bool has_f64;       /* whether it computes in double precision */
    bool started;       /* whether its start-up has been paid */
    bool lost;          /* whether it has had a fault, and takes no more work */
} sy_device_info;

/* Starts the workers. No GPU is touched until one is used or asked about. desc may be NULL. */
SY_API sy_status sy_runtime_create(const sy_runtime_desc *desc, sy_runtime **runtime);

/* The runtime ends once its arrays, queues and graphs have been destroyed too, in any order. A
 * trace is written now. */
SY_API void sy_runtime_destroy(sy_runtime *runtime);

/* Writes the trace so far, and unlike sy_runtime_destroy says whether that worked. */
SY_API sy_status sy_runtime_write_trace(sy_runtime *runtime);

SY_API int sy_runtime_threads(const sy_runtime *runtime);

/* Frees pooled memory, packed operands, and device copies of data that is current elsewhere. */
SY_API void sy_runtime_trim(sy_runtime *runtime);

/* The number of devices: the CPU, then those of CUDA, then those of OpenCL. This loads the GPU
 * drivers. */
SY_API int sy_device_count(sy_runtime *runtime);

SY_API sy_status sy_device_describe(sy_runtime *runtime, int index, sy_device_info *info);

#endif
