/* Sharing a node's cores and GPUs among its ranks. */
#include "base/process.h"
#include "mpi/calls.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Where a rank stands among those of its node, and among those that have given the same bytes. */
typedef struct standing {
    int rank, ranks, place, alike;
} standing;

static sy_status compare_on_node(MPI_Comm comm, const void *own, size_t bytes, standing *found) {
    SY_TRY(sy_mpi_check_running());
    MPI_Comm node = MPI_COMM_NULL;
    SY_TRY(SY_MPI(MPI_Comm_split_type, comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
    *found = (standing){0};
    MPI_Comm_rank(node, &found->rank);
    MPI_Comm_size(node, &found->ranks);
    char *all = malloc((size_t)found->ranks * bytes);
    sy_status status = sy_mpi_agree(comm, all ? SY_OK : sy_fail_memory());
    if (status == SY_OK)
        status = SY_MPI(MPI_Allgather, own, (int)bytes, MPI_BYTE, all, (int)bytes, MPI_BYTE, node);
    for (int other = 0; all && status == SY_OK && other < found->ranks; other++)
        if (memcmp(all + (size_t)other * bytes, own, bytes) == 0) {
            found->place += other < found->rank;
            found->alike++;
        }
    free(all);
    MPI_Comm_free(&node);
    return status;
}

/* With fewer CPUs than ranks, each is left free to use any. */
static cpu_set_t share_of(const cpu_set_t *cpus, int place, int parts) {
    int count = CPU_COUNT(cpus), seen = 0;
    cpu_set_t share = *cpus;
    for (size_t cpu = 0; count >= parts && cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, cpus) && seen++ * parts / count != place)
            CPU_CLR(cpu, &share);
    return share;
}

static sy_status create_runtime(MPI_Comm comm, const sy_runtime_desc *desc, sy_runtime **runtime) {
    cpu_set_t cpus = sy_process_cpus();
    int64_t allowed = sy_process_quota().cpus;
    standing own;
    SY_TRY(compare_on_node(comm, &cpus, sizeof cpus, &own));
    sy_runtime_desc mine = desc ? *desc : (sy_runtime_desc){0};
    if (!mine.threads && !getenv("SYSTOLE_THREADS")) {
        mine.threads = (int)sy_max((allowed + own.alike - 1 - own.place) / own.alike, 1);
        cpu_set_t share = share_of(&cpus, own.place, own.alike);
        mine.threads = (int)sy_min(mine.threads, CPU_COUNT(&share));
        sched_setaffinity(0, sizeof share, &share);
    }
    return sy_mpi_agree(comm, sy_runtime_create(&mine, runtime));
}

sy_status sy_mpi_runtime_create(MPI_Comm comm, const sy_runtime_desc *desc, sy_runtime **runtime) {
    if (!runtime)
        return sy_fail(SY_INVALID, "mpi_runtime_create: runtime is NULL");
    *runtime = NULL;
    sy_status status = create_runtime(comm, desc, runtime);
    if (status != SY_OK) {
        sy_runtime_destroy(*runtime);
        *runtime = NULL;
    }
    return status;
}

/* Counts a backend's GPUs, and names one of them if there is such. */
static int find_gpu(sy_runtime *runtime, const char *backend, int wanted, sy_mpi_device *found) {
    int count = 0;
    sy_device_info info;
    for (int index = 1; sy_device_describe(runtime, index, &info) == SY_OK; index++)
        if (info.is_gpu && strncasecmp(info.name, backend, strlen(backend)) == 0 &&
            count++ == wanted)
            memcpy(found->name, info.name, sizeof found->name);
    return count;
}

static sy_status choose_device(MPI_Comm comm, sy_runtime *runtime, const char *name,
                               sy_mpi_device *device) {
    SY_TRY(
        sy_mpi_agree(comm, name && device ? SY_OK : sy_fail(SY_INVALID, "name or device is NULL")));
    SY_ASSUME(name && device);
    standing own;
    SY_TRY(compare_on_node(comm, "", 1, &own));
    *device = (sy_mpi_device){0};
    snprintf(device->name, sizeof device->name, "%s", name);
    bool is_backend = strcasecmp(name, "cuda") == 0 || strcasecmp(name, "opencl") == 0;
    int count = is_backend ? find_gpu(runtime, name, -1, device) : 0;
    if (count > 0)
        find_gpu(runtime, name, own.rank % count, device);

    /* A launcher that shows each rank one GPU makes them all the first. */
    char identity[256] = "";
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    bool is_host = strcasecmp(name, "cpu") == 0;
    snprintf(identity, sizeof identity, "%s %s", device->name, visible && !is_host ? visible : "");
    SY_TRY(compare_on_node(comm, identity, sizeof identity, &own));
    device->ranks = own.alike;
    return SY_OK;
}

sy_status sy_mpi_choose_device(MPI_Comm comm, sy_runtime *runtime, const char *name,
                               sy_mpi_device *device) {
    return sy_in_call("mpi_choose_device", choose_device(comm, runtime, name, device));
}
