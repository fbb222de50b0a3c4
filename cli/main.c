/* The command line: finds the subcommand, and runs it on a runtime. */
#include "cli.h"

#include <stdio.h>
#include <string.h>

static const command *const commands[] = {&devices_command, &matmul_command, NULL};

static void print_overview(FILE *to) {
    fputs("usage: systole COMMAND [OPTIONS]\n\n", to);
    for (const command *const *each = commands; *each; each++)
        fprintf(to, "  %-10s%s\n", (*each)->name, (*each)->summary);
    fputs("\n'systole COMMAND --help' tells more, and 'systole --version' gives the version.\n",
          to);
}

static int run(const command *chosen, int argc, char **argv) {
    options given;
    int status = read_options(chosen, argc, argv, &given);
    if (status)
        return status;
    sy_runtime *runtime = NULL;
    if (sy_runtime_create(&(sy_runtime_desc){.threads = given.threads, .trace = given.trace},
                          &runtime) != SY_OK)
        return call_failed();
    progress_start();
    status = chosen->run(runtime, &given);
    if (!status && given.trace && sy_runtime_write_trace(runtime) != SY_OK)
        status = call_failed();
    progress_stop();
    sy_runtime_destroy(runtime);
    return status;
}

static int dispatch(int argc, char **argv) {
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_BAD_USAGE;
    }
    for (const command *const *each = commands; *each; each++)
        if (strcmp(argv[1], (*each)->name) == 0)
            return run(*each, argc - 1, argv + 1);
    if (strcmp(argv[1], "--version") == 0)
        puts("systole " SYSTOLE_VERSION);
    else if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 ||
             strcmp(argv[1], "help") == 0)
        print_overview(stdout);
    else
        return bad_usage("there is no command \"%s\"", argv[1]);
    return 0;
}

int main(int argc, char **argv) {
    int status = dispatch(argc, argv);
    return fflush(stdout) != 0 && !status ? job_failed("cannot write to standard output") : status;
}
