/* The convolution's products on the CPU, by sy_matmul's microkernel. All the rows pass one slab of
 * the panel, and the next slab is fetched meanwhile. Adding
 * up by slabs also rounds less than one long sum. */
#include "ops/conv/cpu/cpu.h"

enum {
    SLAB_DEPTH = 256
};

/* whole has the strides, and all of the depth. What follows b is fetched, as far as b_end. */
static void multiply(const sy_microkernel *kernel, const sy_tile *whole, int64_t rows, int columns,
                     const char *b_end) {
    int64_t most_rows = kernel->rows[(columns - 1) / kernel->lanes], row_bytes = whole->b_depth;
    int64_t slab = whole->depth ? sy_even_part(whole->depth, SLAB_DEPTH, SY_WIDEST_LANES) : 1;
    sy_tile tile = *whole;
    tile.alpha.f32 = 1;
    for (int64_t first = 0; first == 0 || first < whole->depth; first += slab) {
        tile.depth = sy_min(slab, whole->depth - first);
        tile.b = whole->b + first * row_bytes;
        tile.accumulates = first > 0;
        bool fetches_b = b_end - tile.b >= 2 * tile.depth * row_bytes;
        for (int64_t row = 0, pass = 0; row < rows; pass++) {
            /* Whole tiles run fastest, but a last one of few rows runs slowly. */
            int64_t left = rows - row, count = sy_min(left, most_rows);
            if (left > most_rows && left <= most_rows + most_rows / 2)
                count = (left + 1) / 2;
            tile.a = whole->a + row * whole->a_row + first * whole->a_depth;
            tile.c = whole->c + row * whole->c_row;
            /* A whole tile fetches a line for each depth, so the first few share the next slab. */
            int64_t share =
                count == most_rows && columns == kernel->columns ? SY_CACHE_LINE : row_bytes;
            tile.ahead = fetches_b && pass * share < row_bytes
                             ? tile.b + tile.depth * (row_bytes + pass * share)
                             : NULL;
            tile.ahead_depth = share;
            kernel->run(&tile, (int)count, columns);
            row += count;
        }
    }
}

static int64_t filters_in(const sy_conv_work *work, int64_t panel) {
    return sy_min(work->layer->filters - panel * work->product->columns, work->product->columns);
}

void sy_conv_multiply(const sy_conv_work *work, int group, int64_t panel, int64_t point,
                      const float *a, int64_t a_pitch, int64_t rows, float *c, int64_t c_pitch) {
    const int64_t size = sizeof(float);
    sy_tile whole = {(const char *)a,
                     (const char *)sy_panel_at(work, group, panel, point),
                     (char *)c,
                     size * a_pitch,
                     size,
                     size * work->product->columns,
                     size,
                     size * c_pitch,
                     size,
                     work->depth};
    multiply(work->product, &whole, rows,
             (int)sy_round_up(filters_in(work, panel), work->product->lanes),
             (const char *)sy_panel_at(work, work->layer->groups, 0, 0));
}

void sy_conv_multiply_planes(const sy_conv_work *work, int group, int64_t panel, const float *b,
                             int64_t b_pitch, int64_t pixels, float *c, int64_t c_pitch) {
    const int64_t size = sizeof(float);
    sy_tile whole = {(const char *)sy_panel_at(work, group, panel, 0),
                     (const char *)b,
                     (char *)c,
                     size,
                     size * work->product->columns,
                     size * b_pitch,
                     size,
                     size * c_pitch,
                     size,
                     work->depth};
    multiply(work->product, &whole, filters_in(work, panel), (int)pixels, whole.b);
}
