/* A font for numbers. */
#include "picture/picture.h"

#include <string.h>

enum {
    COLUMNS = 5,
    ROWS = 7,
    ZOOM = 2
};

static const char letters[] = "0123456789.-+=est";

/* Each row's five dots, with the leftmost in the highest bit. */
static const uint8_t glyphs[][ROWS] = {
    {14, 17, 17, 17, 17, 17, 14}, {4, 12, 4, 4, 4, 4, 14},  {14, 17, 1, 2, 4, 8, 31},
    {30, 1, 1, 14, 1, 1, 30},     {2, 6, 10, 18, 31, 2, 2}, {31, 16, 30, 1, 1, 17, 14},
    {6, 8, 16, 30, 17, 17, 14},   {31, 1, 2, 2, 4, 4, 4},   {14, 17, 17, 14, 17, 17, 14},
    {14, 17, 17, 15, 1, 2, 12},   {0, 0, 0, 0, 0, 6, 6},    {0, 0, 0, 14, 0, 0, 0},
    {0, 4, 4, 31, 4, 4, 0},       {0, 0, 31, 0, 31, 0, 0},  {0, 0, 14, 17, 31, 16, 15},
    {0, 0, 15, 16, 14, 1, 30},    {8, 8, 30, 8, 8, 8, 6}};

void picture_write_text(picture *on, int left, int top, const char *text) {
    for (; *text && left + PICTURE_LETTER_WIDTH <= on->width;
         text++, left += PICTURE_LETTER_WIDTH) {
        const char *letter = strchr(letters, *text);
        for (int y = 0; letter && y < ROWS * ZOOM; y++)
            for (int x = 0; x < COLUMNS * ZOOM; x++)
                if (glyphs[letter - letters][y / ZOOM] >> (COLUMNS - 1 - x / ZOOM) & 1)
                    on->pixels[(top + y) * on->width + left + x] = PICTURE_INK;
    }
}
