/* The direct convolution as a product of the packed filters and the input's windows, which are
 * gathered as they are needed.
 *
 * A group makes FILTERS x PIXELS outputs from DEPTH-deep tiles that alternate between two buffers
 * in shared memory; the next ones wait in registers meanwhile. A thread holds BLOCKS x BLOCKS
 * squares of 4 x 4 sums, and gathers for one pixel. Large layers run against the multipliers. The
 * includer defines those sizes, and SY_TILED to begin a function. */

#define DOWN (FILTERS / (4 * BLOCKS))
#define ACROSS (PIXELS / (4 * BLOCKS))
#define GATHERED (DEPTH * PIXELS / (DOWN * ACROSS))

typedef struct sy_pixel {
    int64_t image;
    int row, column;
} sy_pixel;

/* The pixel that comes some after a group's first. */
SY_PORTABLE sy_pixel sy_pixel_after(const sy_layer *layer, int64_t image, unsigned within) {
    unsigned width = layer->out[1], each = layer->out[0] * width;
    sy_pixel found = {image + within / each, (int)(within % each / width), (int)(within % width)};
    return found;
}

/* A pixel's window. One past the last image has no rows to see. */
typedef struct sy_window {
    const SY_GLOBAL float *corner;
    int top, left, height;
} sy_window;

SY_PORTABLE sy_window sy_window_of(const sy_conv_launch *job, const sy_conv_arrays *at,
                                   sy_pixel pixel, int group) {
    const sy_layer *layer = &job->layer;
    int top = pixel.row * layer->stride[0] - layer->padding[0];
    int left = pixel.column * layer->stride[1] - layer->padding[1];
    sy_window made = {at->input + pixel.image * STRIDE(SY_INPUT, 0) +
                          (int64_t)group * layer->channels * STRIDE(SY_INPUT, 1) +
                          top * STRIDE(SY_INPUT, 2) + left * STRIDE(SY_INPUT, 3),
                      top, left, pixel.image < layer->images ? layer->size[0] : 0};
    return made;
}

/* For an entry of the table: whether the image has it, and its value. */
SY_PORTABLE int sy_sees(const sy_layer *layer, const sy_window *own, int tap) {
    return tap >= 0 && sy_is_within(own->top + (tap >> 16), own->height) &&
           sy_is_within(own->left + (tap & 0xFFFF), layer->size[1]);
}

SY_PORTABLE float sy_gather(const sy_layer *layer, const sy_window *own, int offset, int tap) {
    return sy_sees(layer, own, tap) ? own->corner[offset] : 0;
}

SY_PORTABLE SY_GLOBAL float *sy_output_at(const sy_conv_launch *job, const sy_conv_arrays *at,
                                          sy_pixel pixel, int filter) {
    return at->output + pixel.image * STRIDE(SY_OUTPUT, 0) + filter * STRIDE(SY_OUTPUT, 1) +
           pixel.row * STRIDE(SY_OUTPUT, 2) + pixel.column * STRIDE(SY_OUTPUT, 3);
}

/* Stores some filters' sums for four pixels, along whichever of the two is dense. */
SY_PORTABLE void sy_store_square(const sy_conv_launch *job, const sy_conv_arrays *at,
                                 sy_pixel pixel, int filter, int filters, float square[4][4]) {
    const sy_layer *layer = &job->layer;
    EACH (i, 4) {
        float bias = i < filters ? sy_bias_of(job, at, filter + i) : 0;
        EACH (j, 4)
            square[i][j] = sy_activate(job, square[i][j] + bias);
    }
    int is_in_line = STRIDE(SY_OUTPUT, 2) == layer->out[1] * STRIDE(SY_OUTPUT, 3);
    int ahead = layer->out[1] * (is_in_line ? layer->out[0] - pixel.row : 1) - pixel.column;
    if (ahead >= 4 && !job->channels_are_dense[1]) {
        SY_GLOBAL float *to = sy_output_at(job, at, pixel, filter);
        EACH (i, 4)
            if (i < filters && pixel.image < layer->images)
                sy_store_four(to + i * STRIDE(SY_OUTPUT, 1), STRIDE(SY_OUTPUT, 3), 4, square[i]);
        return;
    }
    EACH (j, 4) {
        float column[4] = {square[0][j], square[1][j], square[2][j], square[3][j]};
        if (pixel.image < layer->images)
            sy_store_four(sy_output_at(job, at, pixel, filter), STRIDE(SY_OUTPUT, 1), filters,
                          column);
        if (++pixel.column == layer->out[1]) {
            pixel.column = 0;
            pixel.row = pixel.row + 1 < layer->out[0] ? pixel.row + 1 : 0;
            pixel.image += pixel.row == 0;
        }
    }
}

SY_TILED void sy_multiply_tiles(float sums[4 * BLOCKS][4 * BLOCKS], const SY_LOCAL float *filters,
                                const SY_LOCAL float *pixels) {
    EACH (d, DEPTH) {
        float a[4 * BLOCKS], b[4 * BLOCKS];
        EACH (i, BLOCKS) {
            float4 f = *(const SY_LOCAL float4 *)(filters + d * FILTERS + i * 4 * DOWN);
            float4 p = *(const SY_LOCAL float4 *)(pixels + d * PIXELS + i * 4 * ACROSS);
            a[4 * i] = f.x, a[4 * i + 1] = f.y, a[4 * i + 2] = f.z, a[4 * i + 3] = f.w;
            b[4 * i] = p.x, b[4 * i + 1] = p.y, b[4 * i + 2] = p.z, b[4 * i + 3] = p.w;
        }
        EACH (i, 4 * BLOCKS)
            EACH (j, 4 * BLOCKS)
                sums[i][j] = fma(a[i], b[j], sums[i][j]);
    }
}

SY_TILED void sy_run_implicit(const sy_conv_launch *job, const sy_conv_arrays *at,
                              SY_LOCAL float *shared, unsigned index) {
    const sy_layer *layer = &job->layer;
    const int thread = SY_THREAD, pitch = SY_PACKED_FILTERS(layer), depths = SY_PACKED_DEPTH(layer);
    unsigned sets = (layer->filters + FILTERS - 1) / FILTERS, rest = index / sets;
    int first_filter = index % sets * FILTERS, group = rest % layer->groups;
    int64_t first_pixel = (int64_t)(rest / layer->groups) * PIXELS;
    int64_t each = (int64_t)layer->out[0] * layer->out[1], image = first_pixel / each;
    unsigned within = (unsigned)(first_pixel - image * each);

    /* Filters and pixels past the last only reach sums that are thrown away. */
    sy_window own =
        sy_window_of(job, at, sy_pixel_after(layer, image, within + thread % PIXELS), group);
    int depth = thread / PIXELS * GATHERED;
    const SY_GLOBAL float *weights = at->form +
                                     ((int64_t)group * depths + 4 * thread / FILTERS) * pitch +
                                     min(first_filter + 4 * thread % FILTERS, pitch - 4);
    /* The table's entries come a turn early, so that a gather waits for one load and not two. */
    const SY_GLOBAL int *table = sy_table_of(layer, at);
    SY_LOCAL int *entries = (SY_LOCAL int *)(shared + 2 * DEPTH * (FILTERS + PIXELS));
    if (thread < 2 * DEPTH)
        entries[thread] = table[thread];
    SY_BARRIER;

    /* Threads go in strips 8 wide, so that a warp reads few different vectors. */
    int x = (thread / (8 * DOWN) * 8 + thread % 8) * 4, y = thread / 8 % DOWN * 4;
    float sums[4 * BLOCKS][4 * BLOCKS] = {{0}};
    int turns = (layer->channels * layer->window[0] * layer->window[1] + DEPTH - 1) / DEPTH;
    for (int turn = 0; turn <= turns; turn++) {
        float4 four = {0, 0, 0, 0};
        float gathered[GATHERED];
        int entry =
            turn + 1 < turns && thread < 2 * DEPTH ? table[(turn + 1) * 2 * DEPTH + thread] : 0;
        if (turn < turns) {
            four = *(const SY_GLOBAL float4 *)weights;
            EACH (i, GATHERED) {
                int4 pair =
                    ((const SY_LOCAL int4 *)entries)[(turn % 2 * DEPTH + depth) / 2 + i / 2];
                gathered[i] =
                    sy_gather(layer, &own, i % 2 ? pair.z : pair.x, i % 2 ? pair.w : pair.y);
            }
            weights += DEPTH * pitch;
        }
        SY_LOCAL float *next = shared + turn % 2 * DEPTH * (FILTERS + PIXELS);
        SY_LOCAL float *last = shared + (turn + 1) % 2 * DEPTH * (FILTERS + PIXELS);
        if (turn > 0)
            sy_multiply_tiles TILING(sums, last + y, last + DEPTH * FILTERS + x);
        if (turn < turns) {
            *(SY_LOCAL float4 *)(next + 4 * thread) = four;
            if (thread < 2 * DEPTH)
                entries[(turn + 1) % 2 * 2 * DEPTH + thread] = entry;
            EACH (i, GATHERED)
                next[DEPTH * FILTERS + (depth + i) * PIXELS + thread % PIXELS] = gathered[i];
        }
        SY_BARRIER;
    }

    EACH (j, BLOCKS) {
        sy_pixel pixel = sy_pixel_after(layer, image, within + x + j * 4 * ACROSS);
        EACH (i, BLOCKS) {
            int k = first_filter + y + i * 4 * DOWN;
            float square[4][4];
            EACH (n, 16)
                square[n / 4][n % 4] = sums[4 * i + n / 4][4 * j + n % 4];
            sy_store_square(job, at, pixel, group * layer->filters + k, layer->filters - k, square);
        }
    }
}

SY_TILED void sy_conv_implicit(const sy_conv_launch *job, const sy_conv_arrays *at,
                               SY_LOCAL float *shared) {
    sy_run_implicit TILING(job, at, shared, SY_GROUP);
}
