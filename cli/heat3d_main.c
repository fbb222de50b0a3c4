/* heat3d and heat3d_mpi, which differ in the team that they are linked with. */
#include "cli.h"
#include "heat/team.h"

int main(int argc, char **argv) {
    team_begin();
    int status = flush_output(run_command(&heat3d_command, argc, argv));
    team_end();
    return status;
}
