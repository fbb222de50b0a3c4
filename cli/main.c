/* The command line: finds the subcommand. */
#include "cli.h"

#include <stdio.h>
#include <string.h>

static const command *const commands[] = {
    &devices_command, &matmul_command,   &conv_command, &sort_command,
    &heat3d_command,  &systolic_command, NULL};

static void print_overview(FILE *to) {
    fputs("usage: systole COMMAND [OPTIONS]\n\n", to);
    for (const command *const *each = commands; *each; each++)
        fprintf(to, "  %-10s%s\n", (*each)->name, (*each)->summary);
    fputs("\n'systole COMMAND --help' tells more, and 'systole --version' gives the version.\n",
          to);
}

static int dispatch(int argc, char **argv) {
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_BAD_USAGE;
    }
    for (const command *const *each = commands; *each; each++)
        if (strcmp(argv[1], (*each)->name) == 0)
            return run_command(*each, argc - 1, argv + 1);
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
    return flush_output(dispatch(argc, argv));
}
