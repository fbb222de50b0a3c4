/* VGG-16's thirteen convolutions and five poolings, as one graph that is replayed for each image,
 * with random weights; and an edge detector on the first picture. The argument is the pictures'
 * side. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <systole/systole.h>
#include <time.h>

enum {
    IMAGES = 4,
    POOL = 0,
    MOST_ARRAYS = 64
};

static const int layers[] = {64,   64,  POOL, 128, 128,  POOL, 256, 256, 256,
                             POOL, 512, 512,  512, POOL, 512,  512, 512, POOL};

/* clang-format off */
/* A disc that moves to the right from one picture to the next, in front of a bar. */
SY_KERNEL(draw, (SY_OUT(float, 4, image), SY_VALUE(int, number)), (c, y, x),
    float side = (float)SY_EXTENT(image, 2), u = (float)x / side, v = (float)y / side;
    float across = u - 0.35F - 0.1F * (float)number, down = v - 0.45F;
    SY_AT(image, 0, c, y, x) = across * across + down * down < 0.07F ? 1 - 0.2F * (float)c
                               : v > 0.6F && v < 0.85F && u > 0.45F ? 0.6F : 0.1F;
)

SY_KERNEL(randomise, (SY_OUT(float, 4, w), SY_VALUE(uint32_t, seed), SY_VALUE(float, limit)), (k, c, r, s),
    uint32_t bits = (seed + (uint32_t)(((k * 512 + c) * 3 + r) * 3 + s)) * 2654435761U;
    bits = (bits ^ bits >> 15) * 2246822519U;
    SY_AT(w, k, c, r, s) = limit * (float)(int32_t)(bits ^ bits >> 13) / 2147483648.0F;
)

#define LARGER(a, b) ((a) > (b) ? (a) : (b))
SY_KERNEL(pool, (SY_IN(float, 4, in), SY_OUT(float, 4, out)), (n, c, y, x),
    float upper = LARGER(SY_AT(in, n, c, 2 * y, 2 * x), SY_AT(in, n, c, 2 * y, 2 * x + 1));
    float lower = LARGER(SY_AT(in, n, c, 2 * y + 1, 2 * x), SY_AT(in, n, c, 2 * y + 1, 2 * x + 1));
    SY_AT(out, n, c, y, x) = LARGER(upper, lower);
)

SY_KERNEL(add_up, (SY_IN(float, 4, features), SY_SUM(double, sum)), (n, c, y, x),
    SY_REDUCE(sum, SY_AT(features, n, c, y, x));
)
/* clang-format on */

static sy_runtime *runtime;
static sy_array *arrays[MOST_ARRAYS];
static int array_count;

static sy_array *kept(sy_array *array) {
    return arrays[array_count++] = array;
}

static sy_array *tensor(int64_t n, int64_t c, int64_t side) {
    return kept(sy_array_create(runtime, SY_F32, SY_SHAPE(n, c, side, side)));
}

/* The weights are set now, and the network is recorded. */
static void record(sy_queue *now, sy_queue *network, sy_array *x, sy_array *sum) {
    const sy_conv_options options = {.padding = {1, 1}, .relu = true};
    int64_t channels = 3, side = sy_array_layout(x).shape[2];
    for (uint32_t i = 0; i < sizeof layers / sizeof *layers; i++) {
        sy_array *y =
            layers[i] == POOL ? tensor(1, channels, side /= 2) : tensor(1, layers[i], side);
        if (layers[i] == POOL) {
            pool(network, sy_range_of(y), x, y);
        } else {
            sy_array *w = tensor(layers[i], channels, 3);
            randomise(now, sy_range_of(w), w, i << 24, sqrtf(6.0F / (float)(9 * channels)));
            sy_conv2d(network, x, w, y, &options);
            channels = layers[i];
        }
        x = y;
    }
    add_up(network, sy_range_of(x), x, sum);
}

/* Sobel's two filters, on the first channel. */
static sy_status show_edges(sy_queue *queue, sy_array *image, int64_t side) {
    static float sobel[2][9] = {{-1, 0, 1, -2, 0, 2, -1, 0, 1}, {-1, -2, -1, 0, 0, 0, 1, 2, 1}};
    int stride = (int)side / 32;
    sy_array *red = kept(sy_array_slice(image, SY_SPANS(SY_ALL, SY_SPAN(0, 1))));
    sy_array *filters = kept(sy_array_wrap(runtime, sobel, SY_F32, SY_SHAPE(2, 1, 3, 3)));
    sy_conv_options options = {.stride = {2 * stride, stride}, .dilation = {stride, stride}};
    sy_shape shape = {0};
    sy_conv2d_shape(red, filters, &options, &shape);
    sy_array *slopes = kept(sy_array_create(runtime, SY_F32, shape));
    sy_conv2d(queue, red, filters, slopes, &options);

    sy_view view;
    sy_status status = sy_queue_wait(queue);
    if (status != SY_OK || (status = sy_array_map(slopes, SY_READ, &view)) != SY_OK)
        return status;
    for (int64_t y = 0; y < view.shape[2]; y++, putchar('\n'))
        for (int64_t x = 0; x < view.shape[3]; x++)
            putchar(
                hypotf(SY_ELEMENT(float, view, 0, 0, y, x), SY_ELEMENT(float, view, 0, 1, y, x)) > 1
                    ? '#'
                    : '.');
    sy_array_unmap(slopes);
    return SY_OK;
}

static double milliseconds(void) {
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return 1e3 * (double)now.tv_sec + 1e-6 * (double)now.tv_nsec;
}

int main(int argc, char **argv) {
    int64_t side = argc > 1 ? atol(argv[1]) : 224;
    double sum = 0;
    sy_runtime_create(NULL, &runtime);
    sy_queue *queue = sy_queue_create(runtime, NULL);
    sy_graph *graph = sy_graph_create(runtime, "VGG-16");
    sy_queue *network = sy_graph_queue(graph, NULL);
    sy_array *image = tensor(1, 3, side);
    record(queue, network, image, kept(sy_array_wrap(runtime, &sum, SY_F64, SY_RANK_0)));

    draw(queue, SY_RANGE(3, side, side), image, 0);
    sy_status status = show_edges(queue, image, side);
    for (int number = 0; number < IMAGES && status == SY_OK; number++) {
        draw(queue, SY_RANGE(3, side, side), image, number);
        double start = milliseconds();
        if ((status = sy_queue_wait(queue)) == SY_OK && (status = sy_graph_run(graph)) == SY_OK)
            printf("picture %d: its features add up to %.6g, in %.2f ms on %s\n", number, sum,
                   milliseconds() - start, sy_queue_device(network));
    }
    if (status != SY_OK)
        fprintf(stderr, "%s\n", sy_last_error());

    sy_graph_destroy(graph);
    sy_queue_destroy(queue);
    while (array_count)
        sy_array_destroy(arrays[--array_count]);
    sy_runtime_destroy(runtime);
    return status != SY_OK;
}
