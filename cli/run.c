/* Running a command on a runtime. */
#include "cli.h"
#include "heat/team.h"

#include <stdio.h>

int run_command(const command *chosen, int argc, char **argv) {
    options given;
    int status = read_options(chosen, argc, argv, &given);
    if (status)
        return status == HELP_WAS_GIVEN ? 0 : status;
    const char *trace = team_rank() == 0 ? given.trace : NULL;
    sy_runtime *runtime = NULL;
    if (team_create_runtime(&(sy_runtime_desc){.threads = given.threads, .trace = trace},
                            &runtime) != SY_OK)
        return call_failed();
    progress_start();
    status = chosen->run(runtime, &given);
    if (!status && trace && sy_runtime_write_trace(runtime) != SY_OK)
        status = call_failed();
    progress_stop();
    sy_runtime_destroy(runtime);
    return status;
}

int flush_output(int status) {
    return fflush(stdout) != 0 && !status ? job_failed("cannot write to standard output") : status;
}
