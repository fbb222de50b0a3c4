/* A tiled Cholesky factorisation, written as the serial algorithm. Every edge is inferred from the
 * tiles that each task touches. An argument names a file to draw the graph in. */
#include <math.h>
#include <stdio.h>
#include <systole/systole.h>

enum {
    TILES = 3,
    SIDE = 96,
    N = TILES * SIDE
};

static double elements[N][N];

/* Solves x l^T = x for a tile x, with l the factor on the diagonal above it; or factors l, if it is
 * x. */
typedef struct step {
    sy_array *l, *x;
} step;

static sy_status solve(sy_context *context, void *arg) {
    const step *own = (const step *)arg;
    sy_view l = sy_task_view(context, own->l), x = sy_task_view(context, own->x);
    bool factors = own->l == own->x;
    for (int i = 0; i < SIDE; i++)
        for (int j = 0; j < (factors ? i + 1 : SIDE); j++) {
            double rest = SY_ELEMENT(double, x, i, j);
            for (int k = 0; k < j; k++)
                rest -= SY_ELEMENT(double, x, i, k) * SY_ELEMENT(double, l, j, k);
            if (factors && i == j && rest <= 0)
                return sy_task_fail(context, "the matrix is not positive definite");
            SY_ELEMENT(double, x, i, j) =
                factors && i == j ? sqrt(rest) : rest / SY_ELEMENT(double, l, j, j);
        }
    return SY_OK;
}

static void record(sy_graph *graph, sy_array *tiles[TILES][TILES]) {
    const sy_matmul_options subtracting = {.alpha = sy_int(-1), .beta = sy_int(1)};
    sy_queue *queue = sy_graph_queue(graph, NULL);
    for (int k = 0; k < TILES; k++) {
        for (int i = k; i < TILES; i++) {
            step own = {tiles[k][k], tiles[i][k]};
            sy_task_desc task = {i == k ? "factor" : "solve",
                                 solve,
                                 &own,
                                 sizeof own,
                                 SY_ARRAYS(own.l),
                                 SY_ARRAYS(own.x)};
            sy_graph_add(graph, &task);
        }
        for (int j = k + 1; j < TILES; j++) {
            sy_array *turned = sy_array_transpose(tiles[j][k]);
            for (int i = j; i < TILES; i++)
                sy_matmul(queue, tiles[i][k], turned, tiles[i][j], &subtracting);
            sy_array_destroy(turned);
        }
    }
}

int main(int argc, char **argv) {
    /* The factor of min(i, j) + 1 is all ones, on and below the diagonal. */
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            elements[i][j] = (i < j ? i : j) + 1;

    sy_runtime *runtime = NULL;
    sy_runtime_create(NULL, &runtime);
    sy_array_desc whole = {.type = SY_F64, .shape = SY_SHAPE(N, N), .name = "a", .data = elements};
    sy_array *a = sy_array_wrap_with(runtime, &whole);
    sy_array *tiles[TILES][TILES] = {{NULL}};
    for (int i = 0; i < TILES; i++)
        for (int j = 0; j <= i; j++)
            tiles[i][j] =
                sy_array_slice(a, SY_SPANS({i * SIDE, (i + 1) * SIDE}, {j * SIDE, (j + 1) * SIDE}));
    sy_graph *graph = sy_graph_create(runtime, "Cholesky");
    record(graph, tiles);

    bool failed =
        sy_graph_run(graph) != SY_OK || (argc > 1 && sy_graph_write_dot(graph, argv[1]) != SY_OK);
    int wrong = 0;
    for (int i = 0; i < N; i++)
        for (int j = 0; j <= i; j++)
            wrong += elements[i][j] != 1;
    if (failed)
        fprintf(stderr, "%s\n", sy_last_error());
    else
        printf("the factor is %s\n", wrong ? "wrong" : "right");

    sy_graph_destroy(graph);
    for (int i = 0; i < TILES * TILES; i++)
        sy_array_destroy(tiles[i / TILES][i % TILES]);
    sy_array_destroy(a);
    sy_runtime_destroy(runtime);
    return failed;
}
