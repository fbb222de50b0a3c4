/* A 5 x 5 median filter, which takes the specks out of a picture. A kernel gathers each pixel's
 * window into 25 planes, sy_sort sorts along them, and the middle plane is the answer. */
#include <stdio.h>
#include <stdlib.h>
#include <systole/systole.h>

enum {
    HEIGHT = 22,
    WIDTH = 64
};

#define SIDE 5

/* clang-format off */
/* Windows that pass the border repeat it. */
#define WITHIN(index, count) ((index) < 0 ? 0 : (index) < (count) ? (index) : (count) - 1)
SY_KERNEL(gather, (SY_IN(uint8_t, 2, image), SY_OUT(uint8_t, 3, windows)), (tap, y, x),
    int64_t row = y + tap / SIDE - SIDE / 2, column = x + tap % SIDE - SIDE / 2;
    SY_AT(windows, tap, y, x) =
        SY_AT(image, WITHIN(row, SY_EXTENT(image, 0)), WITHIN(column, SY_EXTENT(image, 1)));
)
/* clang-format on */

/* A disc, with one pixel in five replaced by black or white. */
static void draw(uint8_t picture[HEIGHT][WIDTH]) {
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++) {
            int across = x - WIDTH / 2, down = 2 * (y - HEIGHT / 2);
            long speck = lrand48() % 10;
            picture[y][x] = speck == 0                            ? 0
                            : speck == 1                          ? 255
                            : across * across + down * down < 300 ? 160
                                                                  : 96;
        }
}

static void show(uint8_t picture[HEIGHT][WIDTH]) {
    for (int y = 0; y < HEIGHT; y++) {
        for (int x = 0; x < WIDTH; x++)
            putchar(" .o#"[picture[y][x] / 64]);
        putchar('\n');
    }
    putchar('\n');
}

int main(void) {
    static uint8_t before[HEIGHT][WIDTH], after[HEIGHT][WIDTH];
    draw(before);

    sy_runtime *runtime = NULL;
    sy_runtime_create(NULL, &runtime);
    sy_queue *queue = sy_queue_create(runtime, NULL);
    sy_array *noisy = sy_array_wrap(runtime, before, SY_U8, SY_SHAPE(HEIGHT, WIDTH));
    sy_array *clean = sy_array_wrap(runtime, after, SY_U8, SY_SHAPE(HEIGHT, WIDTH));
    sy_array *windows = sy_array_create(runtime, SY_U8, SY_SHAPE(SIDE * SIDE, HEIGHT, WIDTH));
    sy_array *medians = sy_array_select(windows, 0, SIDE * SIDE / 2);

    gather(queue, sy_range_of(windows), noisy, windows);
    sy_sort(queue, windows, windows, 0, NULL);
    sy_copy(queue, medians, clean);
    sy_status status = sy_queue_wait(queue);
    if (status == SY_OK) {
        show(before);
        show(after);
    } else {
        fprintf(stderr, "%s\n", sy_last_error());
    }

    sy_array_destroy(medians);
    sy_array_destroy(windows);
    sy_array_destroy(clean);
    sy_array_destroy(noisy);
    sy_queue_destroy(queue);
    sy_runtime_destroy(runtime);
    return status == SY_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
