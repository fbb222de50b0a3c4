/* MPI's failures, and sharing one's own among the ranks. */
#include "mpi/calls.h"

#include <limits.h>
#include <stdio.h>

sy_status sy_mpi_check(const char *function, int result) {
    if (result == MPI_SUCCESS)
        return SY_OK;
    char reason[MPI_MAX_ERROR_STRING] = "";
    MPI_Error_string(result, reason, &(int){0});
    return sy_fail(SY_UNAVAILABLE, "%s failed: %s", function, reason);
}

sy_status sy_mpi_check_running(void) {
    int has_begun = 0, has_ended = 0;
    MPI_Initialized(&has_begun);
    MPI_Finalized(&has_ended);
    return has_begun && !has_ended ? SY_OK : sy_fail(SY_INVALID, "MPI is not running");
}

sy_status sy_mpi_agree(MPI_Comm comm, sy_status status) {
    SY_TRY(sy_mpi_check_running());
    int rank = 0, first = 0;
    SY_TRY(SY_MPI(MPI_Comm_rank, comm, &rank));
    SY_TRY(SY_MPI(MPI_Allreduce, &(int){status == SY_OK ? INT_MAX : rank}, &first, 1, MPI_INT,
                  MPI_MIN, comm));
    if (first == INT_MAX)
        return SY_OK;
    sy_failure failure = {status};
    snprintf(failure.message, sizeof failure.message, "%s", sy_last_error());
    SY_TRY(SY_MPI(MPI_Bcast, &failure, sizeof failure, MPI_BYTE, first, comm));
    return sy_failure_raise(&failure);
}
