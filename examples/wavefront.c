/* A wavefront: the edit distance of two texts, in tiles that each follow the one above and the one
 * to the left. An argument names a file to draw the graph in. */
#include <stdio.h>
#include <systole/systole.h>

enum {
    TILES = 4,
    SIDE = 256,
    LENGTH = TILES * SIDE
};

static char first[LENGTH], second[LENGTH];
static int distance[LENGTH + 1][LENGTH + 1];

typedef struct tile {
    int top, left;
} tile;

static int least(int a, int b) {
    return a < b ? a : b;
}

static sy_status fill(sy_context *context, void *arg) {
    (void)context;
    const tile *own = (const tile *)arg;
    for (int i = own->top; i < own->top + SIDE; i++)
        for (int j = own->left; j < own->left + SIDE; j++)
            distance[i + 1][j + 1] = least(least(distance[i][j + 1], distance[i + 1][j]) + 1,
                                           distance[i][j] + (first[i] != second[j]));
    return SY_OK;
}

int main(int argc, char **argv) {
    /* The second text is the first with 11 letters that it does not have, so that is the
     * distance. */
    for (int i = 0; i < LENGTH; i++) {
        first[i] = (char)('a' + i * i % 23);
        second[i] = (char)(i % 100 ? first[i] : '?');
        distance[i + 1][0] = distance[0][i + 1] = i + 1;
    }

    sy_runtime *runtime = NULL;
    sy_runtime_create(NULL, &runtime);
    sy_graph *graph = sy_graph_create(runtime, "wavefront");
    sy_task tasks[TILES][TILES];
    for (int i = 0; i < TILES; i++)
        for (int j = 0; j < TILES; j++) {
            char name[32];
            snprintf(name, sizeof name, "%d, %d", i, j);
            tile own = {i * SIDE, j * SIDE};
            sy_task_desc task = {name, fill, &own, sizeof own};
            tasks[i][j] = sy_graph_add(graph, &task);
            if (i > 0)
                sy_task_precede(tasks[i - 1][j], tasks[i][j]);
            if (j > 0)
                sy_task_precede(tasks[i][j - 1], tasks[i][j]);
        }

    bool failed =
        sy_graph_run(graph) != SY_OK || (argc > 1 && sy_graph_write_dot(graph, argv[1]) != SY_OK);
    if (failed)
        fprintf(stderr, "%s\n", sy_last_error());
    else
        printf("the distance is %d, which is %s\n", distance[LENGTH][LENGTH],
               distance[LENGTH][LENGTH] == 11 ? "right" : "wrong");
    sy_graph_destroy(graph);
    sy_runtime_destroy(runtime);
    return failed;
}
