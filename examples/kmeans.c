/* Lloyd's k-means, as a graph that repeats until no point changes its cluster. Distances come from
 * a matrix product, and the new centres from another, so the loop needs nothing of the host. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <systole/systole.h>

enum {
    POINTS = 20000,
    AXES = 8,
    CLUSTERS = 5
};

/* clang-format off */

/* The nearest centre is the one with the largest x.c - c.c / 2. */
SY_KERNEL(assign, (SY_IN(float, 2, products), SY_IN(float, 2, centres), SY_INOUT(float, 2, belongs),
                   SY_SUM(int, moved)), (point),
    int64_t nearest = 0;
    float best = 0;
    for (int64_t c = 0; c < SY_EXTENT(centres, 0); c++) {
        float score = SY_AT(products, point, c);
        for (int64_t axis = 0; axis < SY_EXTENT(centres, 1); axis++)
            score -= SY_AT(centres, c, axis) * SY_AT(centres, c, axis) / 2;
        if (c == 0 || score > best)
            best = score, nearest = c;
    }
    SY_REDUCE(moved, SY_AT(belongs, nearest, point) == 0);
    for (int64_t c = 0; c < SY_EXTENT(centres, 0); c++)
        SY_AT(belongs, c, point) = c == nearest ? 1 : 0;
)

/* The last axis of each point is 1, so that of each sum is the cluster's size. */
SY_KERNEL(average, (SY_IN(float, 2, sums), SY_INOUT(float, 2, centres)), (c, axis),
    float size = SY_AT(sums, c, SY_EXTENT(sums, 1) - 1);
    if (size > 0)
        SY_AT(centres, c, axis) = SY_AT(sums, c, axis) / size;
)

/* clang-format on */

static float points[POINTS][AXES + 1], means[CLUSTERS][AXES + 1];

/* Cluster c lies 4 along axis c. Its first point is the first guess at its centre. */
static void scatter(void) {
    for (int i = 0; i < POINTS; i++)
        for (int axis = 0; axis <= AXES; axis++) {
            float place = (axis == i % CLUSTERS ? 3.0F : -1.0F) + 2 * (float)drand48();
            points[i][axis] = axis == AXES ? 1 : place;
            if (i < CLUSTERS)
                means[i][axis] = points[i][axis];
        }
}

int main(void) {
    scatter();
    sy_runtime *runtime = NULL;
    sy_runtime_create(NULL, &runtime);
    sy_array *x = sy_array_wrap(runtime, points, SY_F32, SY_SHAPE(POINTS, AXES + 1));
    sy_array *centres = sy_array_wrap(runtime, means, SY_F32, SY_SHAPE(CLUSTERS, AXES + 1));
    sy_array *turned = sy_array_transpose(centres);
    sy_array *products = sy_array_create(runtime, SY_F32, SY_SHAPE(POINTS, CLUSTERS));
    sy_array *belongs = sy_array_create(runtime, SY_F32, SY_SHAPE(CLUSTERS, POINTS));
    sy_array *sums = sy_array_create(runtime, SY_F32, SY_SHAPE(CLUSTERS, AXES + 1));
    sy_array *moved = sy_array_create(runtime, SY_I32, SY_RANK_0);

    sy_graph *round = sy_graph_create(runtime, "round"),
             *graph = sy_graph_create(runtime, "k-means");
    sy_queue *queue = sy_graph_queue(round, NULL);
    sy_matmul(queue, x, turned, products, NULL);
    assign(queue, SY_RANGE(POINTS), products, centres, belongs, moved);
    sy_matmul(queue, belongs, x, sums, NULL);
    average(queue, sy_range_of(centres), sums, centres);
    sy_fill(sy_graph_queue(graph, NULL), moved, sy_int(1));
    sy_graph_add_while(graph, (sy_condition){.value = moved}, round);

    bool failed = sy_graph_run(graph) != SY_OK;
    int wrong = 0;
    for (int c = 0; c < CLUSTERS; c++)
        for (int axis = 0; axis < AXES; axis++)
            wrong += !(fabsf(means[c][axis] - (axis == c ? 4.0F : 0.0F)) < 0.05F);
    if (failed)
        fprintf(stderr, "%s\n", sy_last_error());
    else
        printf("the clustering is %s\n", wrong ? "wrong" : "right");

    sy_graph_destroy(graph);
    sy_graph_destroy(round);
    sy_array *arrays[] = {x, centres, turned, products, belongs, sums, moved};
    for (size_t i = 0; i < sizeof arrays / sizeof(sy_array *); i++)
        sy_array_destroy(arrays[i]);
    sy_runtime_destroy(runtime);
    return failed || wrong;
}
