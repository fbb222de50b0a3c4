/* Drawing a plane of numbers and its colour bar. */
#include "picture/picture.h"

#include "base/common.h"
#include "base/status.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    SHADES = PICTURE_INK,
    SHORTEST_SIDE = 24,
    USUAL_SIDE = 512,
    LONGEST_SIDE = 2048,
    GAP = 16,
    BAR_WIDTH = 20,
    SHORTEST_BAR = 200,
    TICKS = 5,
    LABEL_LETTERS = 14,
    CAPTION_LETTERS = 22
};

/* Its brightness rises all the way, so it also reads in grey. */
void picture_palette(uint8_t colours[PICTURE_COLOURS][3]) {
    static const double stops[][3] = {{8, 8, 40},    {68, 24, 116},  {152, 40, 112},
                                      {220, 80, 60}, {250, 156, 24}, {252, 244, 160}};
    int last = (int)SY_LENGTH(stops) - 1;
    for (int shade = 0; shade < SHADES; shade++) {
        double place = (double)shade * last / (SHADES - 1);
        int stop = (int)sy_min((int)place, last - 1);
        for (int i = 0; i < 3; i++)
            colours[shade][i] = (uint8_t)lround(
                stops[stop][i] + (place - stop) * (stops[stop + 1][i] - stops[stop][i]));
    }
    memset(colours[PICTURE_INK], 0, 3);
    memset(colours[PICTURE_PAPER], 255, 3);
}

static uint8_t shade_of(double share) {
    return isnan(share) ? PICTURE_PAPER : (uint8_t)lround(fmin(fmax(share, 0), 1) * (SHADES - 1));
}

static void draw_plane(const picture_map *map, picture *on, int width, int height) {
    double range = map->high - map->low;
    for (int y = 0; y < height; y++) {
        int64_t row = (2 * (height - y) - 1) * map->rows / (2 * height);
        for (int x = 0; x < width; x++) {
            double value =
                map->values[row * map->columns + (2 * x + 1) * map->columns / (2 * width)];
            on->pixels[(GAP + y) * on->width + GAP + x] =
                shade_of(range > 0 ? (value - map->low) / range : 0.5);
        }
    }
}

static void draw_bar(const picture_map *map, picture *on, int left, int height) {
    for (int y = 0; y < height; y++)
        memset(&on->pixels[(GAP + y) * on->width + left], shade_of(1 - y / (height - 1.0)),
               BAR_WIDTH);
    /* Enough digits to tell the labels apart. */
    double range = map->high - map->low, largest = fmax(fabs(map->low), fabs(map->high));
    int digits = range > 0 ? (int)fmin(fmax(ceil(log10(largest / range)) + 3, 4), 8) : 6;
    for (int tick = 0; tick < TICKS; tick++) {
        double share = tick / (TICKS - 1.0), value = map->low + share * range;
        int y = GAP + (int)lround((1 - share) * (height - 1));
        char label[32];
        snprintf(label, sizeof label, "%.*g", digits, fabs(value) < 1e-9 * range ? 0 : value);
        memset(&on->pixels[y * on->width + left + BAR_WIDTH], PICTURE_INK, GAP / 3);
        picture_write_text(on, left + BAR_WIDTH + GAP / 2, y - PICTURE_LETTER_HEIGHT / 2, label);
    }
}

sy_status picture_draw(const picture_map *map, picture *made) {
    double across = (double)map->columns * map->column_spacing;
    double up = (double)map->rows * map->row_spacing;
    double side = (double)sy_clamp(sy_max(map->rows, map->columns), USUAL_SIDE, LONGEST_SIDE);
    int width = (int)sy_max(lround(side * across / fmax(across, up)), SHORTEST_SIDE);
    int height = (int)sy_max(lround(side * up / fmax(across, up)), SHORTEST_SIDE);
    int bar_height = (int)sy_max(height, SHORTEST_BAR);

    made->width = (int)sy_max(width + 2 * GAP + BAR_WIDTH + LABEL_LETTERS * PICTURE_LETTER_WIDTH,
                              CAPTION_LETTERS * PICTURE_LETTER_WIDTH) +
                  GAP;
    made->height = bar_height + 3 * GAP + PICTURE_LETTER_HEIGHT;
    size_t bytes = (size_t)made->width * (size_t)made->height;
    if (!(made->pixels = malloc(bytes)))
        return sy_fail_memory();
    memset(made->pixels, PICTURE_PAPER, bytes);
    draw_plane(map, made, width, height);
    draw_bar(map, made, width + 2 * GAP, bar_height);
    picture_write_text(made, GAP, bar_height + 2 * GAP, map->caption);
    return SY_OK;
}
