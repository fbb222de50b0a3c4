/* Calling MPI, and what a domain holds. */
#ifndef SY_MPI_CALLS_H
#define SY_MPI_CALLS_H

#include "base/common.h"
#include "base/status.h"

#include <systole/mpi.h>

struct sy_domain {
    MPI_Comm comm;
    sy_subdomain block;
};

sy_status sy_mpi_check(const char *function, int result);

#define SY_MPI(function, ...) sy_mpi_check(#function, function(__VA_ARGS__))

/* Refuses a call before MPI_Init or after MPI_Finalize, which MPI would end the program for. */
sy_status sy_mpi_check_running(void);

#endif
