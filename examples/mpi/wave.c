/* The wave equation on a periodic square, by leapfrog steps, over any number of ranks. It begins as
 * a standing wave, which the scheme carries exactly. The argument is the device. */
#include <math.h>
#include <stdio.h>
#include <systole/mpi.h>
#include <systole/systole.h>

#define SIDE 96
#define STEPS 200 /* even */
#define COURANT 0.5

/* clang-format off */
#define MODE(y, x) (sin(2 * M_PI * (double)((y) + top) / SIDE) * sin(2 * M_PI * (double)((x) + left) / SIDE))

SY_KERNEL(begin, (SY_OUT(double, 2, u), SY_VALUE(int64_t, top), SY_VALUE(int64_t, left), SY_VALUE(double, height)), (y, x),
    SY_AT(u, y, x) = height * MODE(y, x);
)

/* The step before becomes the step after. */
SY_KERNEL(leap, (SY_IN(double, 2, u), SY_INOUT(double, 2, other)), (y, x),
    double around = SY_AT(u, y - 1, x) + SY_AT(u, y + 1, x) + SY_AT(u, y, x - 1) + SY_AT(u, y, x + 1);
    SY_AT(other, y, x) = 2 * SY_AT(u, y, x) - SY_AT(other, y, x) + COURANT * COURANT * (around - 4 * SY_AT(u, y, x));
)

SY_KERNEL(compare, (SY_IN(double, 2, u), SY_VALUE(int64_t, top), SY_VALUE(int64_t, left), SY_VALUE(double, height),
                    SY_MAX(double, error)), (y, x),
    SY_REDUCE(error, fabs(SY_AT(u, y, x) - height * MODE(y, x)));
)
/* clang-format on */

/* Gives this rank's largest error. */
static sy_status solve(sy_runtime *runtime, const char *device, double *error) {
    sy_domain_desc square = {.shape = SY_SHAPE(SIDE, SIDE), .periodic = {true, true}};
    sy_domain *domain = sy_domain_create(MPI_COMM_WORLD, &square);
    sy_subdomain block = sy_domain_block(domain);
    int64_t rows = block.shape.extent[0], columns = block.shape.extent[1];
    sy_array_desc field = {
        .type = SY_F64, .shape = SY_SHAPE(rows + 2, columns + 2), .start = {-1, -1}};
    sy_array *u[] = {sy_array_create_with(runtime, &field), sy_array_create_with(runtime, &field)};
    sy_array *largest = sy_array_wrap(runtime, error, SY_F64, SY_RANK_0);
    sy_halo_desc rim = {.like = u[0], .width = {1, 1}, .device = device};
    sy_halo *halo = sy_halo_create(domain, runtime, &rim);

    sy_range cells = SY_RANGE(rows, columns);
    sy_graph *two_steps = sy_graph_create(runtime, "two steps"),
             *graph = sy_graph_create(runtime, "wave");
    for (int i = 0; i < 2; i++) {
        sy_halo_exchange(halo, two_steps, u[i]);
        leap(sy_graph_queue(two_steps, device), cells, u[i], u[1 - i]);
    }
    double turn = 2 * asin(sqrt(2) * COURANT * sin(M_PI / SIDE)); /* of the phase, in a step */
    sy_queue *queue = sy_graph_queue(graph, device);
    begin(queue, cells, u[0], block.first[0], block.first[1], 1);
    begin(queue, cells, u[1], block.first[0], block.first[1], cos(turn));
    sy_graph_add_repeat(graph, STEPS / 2, two_steps);
    compare(queue, cells, u[0], block.first[0], block.first[1], cos(STEPS * turn), largest);
    sy_status status = sy_graph_run(graph);

    sy_graph_destroy(graph);
    sy_graph_destroy(two_steps);
    sy_halo_destroy(halo);
    sy_array_destroy(largest);
    sy_array_destroy(u[0]);
    sy_array_destroy(u[1]);
    sy_domain_destroy(domain);
    return status;
}

int main(int argc, char **argv) {
    int provided = 0, rank = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    sy_runtime *runtime = NULL;
    sy_mpi_device device;
    double error = 0;
    if (sy_mpi_runtime_create(MPI_COMM_WORLD, NULL, &runtime) != SY_OK ||
        sy_mpi_choose_device(MPI_COMM_WORLD, runtime, argc > 1 ? argv[1] : "cpu", &device) !=
            SY_OK ||
        solve(runtime, device.name, &error) != SY_OK) {
        fprintf(stderr, "%s\n", sy_last_error());
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    int is_right = error < 1e-10, all_are_right = 0;
    MPI_Allreduce(&is_right, &all_are_right, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
    if (rank == 0)
        printf("the wave is %s\n", all_are_right ? "right" : "wrong");
    sy_runtime_destroy(runtime);
    MPI_Finalize();
    return !all_are_right;
}
