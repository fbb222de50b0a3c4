/* Winograd's products on the CPU, by sy_matmul's microkernel. All the rows pass one slab of the
 * panel, and the next slab is fetched meanwhile. Adding up by slabs also rounds less than one long
 * sum. */
#include "ops/conv/cpu/cpu.h"

void sy_conv_multiply(const sy_conv_work *work, int group, int64_t panel, int64_t point,
                      int64_t rows, const float *tiles, float *products) {
    const float *a = tiles + point * work->tiles.point;
    float *c = products + point * work->products.point;
    const int64_t a_pitch = work->tiles.tile, c_pitch = work->products.tile;
    const sy_microkernel *kernel = work->product;
    const int64_t size = sizeof(float), row_bytes = size * kernel->columns;
    const char *b = (const char *)sy_panel_at(work, group, panel, point);
    const char *b_end = (const char *)sy_panel_at(work, work->layer->groups, 0, 0);
    int columns = (int)sy_round_up(
        sy_min(work->layer->filters - panel * kernel->columns, kernel->columns), kernel->lanes);
    int64_t most_rows = kernel->rows[(columns - 1) / kernel->lanes];
    int64_t slab = sy_even_part(work->depth, SY_SLAB_DEPTH, SY_WIDEST_LANES);
    sy_tile tile = {
        .a_row = size * a_pitch, size, row_bytes, size, size * c_pitch, size, .alpha.f32 = 1};
    for (int64_t first = 0; first < work->depth; first += slab) {
        tile.depth = sy_min(slab, work->depth - first);
        tile.b = b + first * row_bytes;
        tile.accumulates = first > 0;
        bool fetches_b = b_end - tile.b >= 2 * tile.depth * row_bytes;
        for (int64_t row = 0, pass = 0; row < rows; pass++) {
            int64_t count = sy_next_part(rows - row, most_rows);
            tile.a = (const char *)(a + row * a_pitch + first);
            tile.c = (char *)(c + row * c_pitch);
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
