/* Winograd's transforms on a GPU. A thread takes one tile of one channel, and a group has 32 tiles
 * of 8 channels, or the reverse where channels are dense. They run against the memory's
 * bandwidth. */

SY_PORTABLE void sy_transform_taps(const sy_conv_launch *job, const SY_GLOBAL float *filter,
                                   int window, float points[6][6]) {
    float taps[SY_WIDEST_TAPS * SY_WIDEST_TAPS];
    EACH (i, SY_WIDEST_TAPS * SY_WIDEST_TAPS)
        if (i < window * window)
            taps[i] =
                filter[i / window * STRIDE(SY_FILTERS, 2) + i % window * STRIDE(SY_FILTERS, 3)];
    sy_transform_filter(taps, window, points);
}

/* The filters become [point][group][channel][filter]. */
SY_PORTABLE void sy_conv_transform_filters(const sy_conv_launch *job, const sy_conv_arrays *at,
                                           SY_LOCAL float *shared) {
    const sy_layer *layer = &job->layer;
    int64_t index = (int64_t)SY_GROUP * SY_CONV_THREADS + SY_THREAD;
    int pitch = SY_PACKED_FILTERS(layer), k = (int)(index % pitch);
    int64_t channel = index / pitch, count = (int64_t)layer->groups * layer->channels;
    if (channel >= count || k >= layer->filters)
        return;
    const SY_GLOBAL float *filter =
        at->filters + (channel / layer->channels * layer->filters + k) * STRIDE(SY_FILTERS, 0) +
        channel % layer->channels * STRIDE(SY_FILTERS, 1);
    float points[6][6];
    if (layer->window[0] == 3)
        sy_transform_taps(job, filter, 3, points);
    else
        sy_transform_taps(job, filter, 5, points);
    EACH (i, SY_POINTS)
        at->form[i * count * pitch + index] = points[i / 6][i % 6];
}

/* Where a thread works. Neighbouring groups take neighbouring memory. */
typedef struct sy_tile_place {
    int slot, lane, lanes; /* its tile among the group's, and its channel among so many */
    int tile, part, group;
    int64_t image;
    int top, left, rows, columns; /* of the outputs; no rows if it is past the last tile */
} sy_tile_place;

/* Completes a place from its tile. */
SY_PORTABLE void sy_locate_tile(const sy_conv_launch *job, sy_tile_place *own) {
    const sy_layer *layer = &job->layer;
    const int side = SY_TILE_SIDE(layer), bits = side / 2;
    unsigned across = (layer->out[1] + side - 1) >> bits;
    unsigned each = ((layer->out[0] + side - 1) >> bits) * across;
    unsigned within = (unsigned)job->first_in_image + own->tile;
    own->image = job->first_image + within / each;
    own->top = within % each / across * side;
    own->left = within % each % across * side;
    own->rows = own->tile < job->tiles ? min(layer->out[0] - own->top, side) : 0;
    own->columns = min(layer->out[1] - own->left, side);
}

/* For a group of 8 tiles by 32 channels, or the reverse. */
SY_PORTABLE sy_tile_place sy_place_tile(const sy_conv_launch *job, int end, int has_few_tiles) {
    sy_tile_place own;
    int channels_are_dense = job->channels_are_dense[end], slots = has_few_tiles ? 8 : 32;
    unsigned parts = job->parts[end],
             sets = has_few_tiles ? (job->tiles + 7) / 8 : (job->tiles + 31) / 32;
    unsigned inner = channels_are_dense ? parts : sets, rest = SY_GROUP / inner;
    own.group = rest / (channels_are_dense ? sets : parts);
    unsigned minor = SY_GROUP - rest * inner,
             major = rest - own.group * (channels_are_dense ? sets : parts);
    own.lanes = SY_CONV_THREADS / slots;
    own.slot = channels_are_dense ? SY_THREAD / 32 : SY_THREAD & (slots - 1);
    own.lane = channels_are_dense ? SY_THREAD % 32 : has_few_tiles ? SY_THREAD / 8 : SY_THREAD / 32;
    /* A warp reads half a square of products. */
    if (!has_few_tiles && job->spectra[end].channel == 1) {
        own.slot = SY_THREAD / 32 * 4 + SY_THREAD % 4;
        own.lane = SY_THREAD / 4 % 8;
    }
    own.part = channels_are_dense ? minor : major;
    own.tile = (channels_are_dense ? major : minor) * slots + own.slot;
    sy_locate_tile(job, &own);
    return own;
}

SY_PORTABLE void sy_load_patch(const sy_conv_launch *job, const sy_conv_arrays *at,
                               const sy_tile_place *own, int channel, float patch[6][6]) {
    const sy_layer *layer = &job->layer;
    int top = own->top - layer->padding[0], left = own->left - layer->padding[1];
    int down = (int)STRIDE(SY_INPUT, 2), along = (int)STRIDE(SY_INPUT, 3);
    const SY_GLOBAL float *corner = at->input + own->image * STRIDE(SY_INPUT, 0) +
                                    (own->group * layer->channels + channel) * STRIDE(SY_INPUT, 1) +
                                    (int64_t)top * down + (int64_t)left * along;
    /* With a padding of 1 and aligned rows, the middle of each is one vector. */
    if (along == 1 && layer->window[1] == 3 && layer->padding[1] == 1 &&
        (down | layer->size[1]) % 4 == 0 && (size_t)(corner + 1) % 16 == 0) {
        EACH (i, 6) {
            int has_row = sy_is_within(top + i, layer->size[0]);
            float4 middle = {0, 0, 0, 0};
            if (has_row)
                middle = *(const SY_GLOBAL float4 *)(corner + 1);
            patch[i][0] = has_row && left >= 0 ? corner[0] : 0;
            patch[i][1] = middle.x, patch[i][2] = middle.y, patch[i][3] = middle.z,
            patch[i][4] = middle.w;
            patch[i][5] = has_row && left + 5 < layer->size[1] ? corner[5] : 0;
            corner += down;
        }
        return;
    }
    EACH (i, 6) {
        int has_row = sy_is_within(top + i, layer->size[0]);
        EACH (j, 6)
            patch[i][j] = has_row && sy_is_within(left + j, layer->size[1]) ? corner[j * along] : 0;
        corner += down;
    }
}

SY_PORTABLE SY_GLOBAL float *sy_peaks_of(const sy_conv_launch *job, const sy_conv_arrays *at,
                                         const sy_tile_place *own, int part) {
    return at->tiles + 4 * (((int64_t)own->group * job->parts[0] + part) * job->tiles + own->tile);
}

/* Gives every thread the largest of its tile's peaks. */
SY_PORTABLE void sy_share_peaks(const sy_tile_place *own, SY_LOCAL float *shared, float peaks[4]) {
    int slots = SY_CONV_THREADS / own->lanes;
    EACH (i, 4)
        shared[(own->lane * slots + own->slot) * 5 + i] = peaks[i];
    SY_BARRIER;
    if (own->lane < 4) {
        float most = 0;
        for (int lane = 0; lane < own->lanes; lane++)
            most = fmax(most, shared[(lane * slots + own->slot) * 5 + own->lane]);
        shared[(own->lane * slots + own->slot) * 5 + 4] = most;
    }
    SY_BARRIER;
    EACH (i, 4)
        peaks[i] = shared[(i * slots + own->slot) * 5 + 4];
}

SY_PORTABLE void sy_add_peaks(const sy_tile_place *own, int side, float patch[6][6],
                              float peaks[4]) {
    float ends[2][6];
    EACH (j, 6) {
        float sizes[6], found[2];
        EACH (i, 6)
            sizes[i] = fabs(patch[i][j]);
        sy_find_peaks(sizes, side, own->rows, found);
        ends[0][j] = found[0];
        ends[1][j] = found[1];
    }
    EACH (end, 2) {
        float found[2];
        sy_find_peaks(ends[end], side, own->columns, found);
        EACH (i, 2)
            peaks[2 * end + i] = fmax(peaks[2 * end + i], found[i]);
    }
}

/* Gives the 36 points of a thread's tile in one channel, and adds to the tile's peaks. */
SY_PORTABLE void sy_transform_patch(const sy_conv_launch *job, const sy_conv_arrays *at,
                                    const sy_tile_place *own, int channel, float peaks[4],
                                    float points[6][6]) {
    float patch[6][6], columns[6][6];
    sy_load_patch(job, at, own, channel, patch);
    sy_add_peaks(own, SY_TILE_SIDE(&job->layer), patch, peaks);
    EACH (j, 6) {
        float column[6];
        EACH (i, 6)
            column[i] = patch[i][j];
        sy_transform_input(column, columns[j]);
    }
    EACH (i, 6) {
        float row[6];
        EACH (j, 6)
            row[j] = columns[j][i];
        sy_transform_input(row, points[i]);
    }
}

SY_PORTABLE void sy_conv_transform_input(const sy_conv_launch *job, const sy_conv_arrays *at,
                                         SY_LOCAL float *shared) {
    const sy_spectrum *to = &job->spectra[0];
    sy_tile_place own = sy_place_tile(job, 0, job->channels_are_dense[0]);
    int64_t point = to->matrix * job->layer.groups;
    float peaks[4] = {0, 0, 0, 0};
    for (int c = own.part * own.lanes + own.lane; own.rows > 0 && c < job->layer.channels;
         c += job->parts[0] * own.lanes) {
        float points[6][6];
        sy_transform_patch(job, at, &own, c, peaks, points);
        SY_GLOBAL float *next =
            at->tiles + job->peaks + own.group * to->matrix + c * to->channel + own.tile * to->tile;
        EACH (i, SY_POINTS) {
            *next = points[i / 6][i % 6];
            next += point;
        }
    }
    sy_share_peaks(&own, shared, peaks);
    if (own.rows > 0 && own.lane == 0)
        sy_store_four(sy_peaks_of(job, at, &own, own.part), 1, 4, peaks);
}

/* By the plain sum. It is rare, so it keeps to few registers. */
SY_PORTABLE void sy_recompute(const sy_conv_launch *job, const sy_conv_arrays *at,
                              const sy_tile_place *own, int filter, float y[4][4]) {
    const sy_layer *layer = &job->layer;
    const int window = layer->window[0];
    EACH (i, 16)
        y[i / 4][i % 4] = 0;
    _Pragma("unroll 1") for (int term = 0; term < window * window * layer->channels; term++) {
        int c = term / window / window, r = term / window % window, s = term % window;
        int top = own->top - layer->padding[0] + r, left = own->left - layer->padding[1] + s;
        float weight = at->filters[filter * STRIDE(SY_FILTERS, 0) + c * STRIDE(SY_FILTERS, 1) +
                                   r * STRIDE(SY_FILTERS, 2) + s * STRIDE(SY_FILTERS, 3)];
        const SY_GLOBAL float *corner = at->input + own->image * STRIDE(SY_INPUT, 0) +
                                        (own->group * layer->channels + c) * STRIDE(SY_INPUT, 1) +
                                        top * STRIDE(SY_INPUT, 2) + left * STRIDE(SY_INPUT, 3);
        EACH (i, 4)
            EACH (j, 4) {
                int is_inside =
                    sy_is_within(top + i, layer->size[0]) && sy_is_within(left + j, layer->size[1]);
                int offset = i * (int)STRIDE(SY_INPUT, 2) + j * (int)STRIDE(SY_INPUT, 3);
                y[i][j] = fma(weight, is_inside ? corner[offset] : 0, y[i][j]);
            }
    }
}

SY_PORTABLE void sy_store_tile(const sy_conv_launch *job, const sy_conv_arrays *at,
                               const sy_tile_place *own, int filter, float y[4][4]) {
    float bias = sy_bias_of(job, at, filter);
    SY_GLOBAL float *row = at->output + own->image * STRIDE(SY_OUTPUT, 0) +
                           filter * STRIDE(SY_OUTPUT, 1) + own->top * STRIDE(SY_OUTPUT, 2) +
                           own->left * STRIDE(SY_OUTPUT, 3);
    EACH (i, 4) {
        EACH (j, 4)
            y[i][j] = sy_activate(job, y[i][j] + bias);
        if (i < own->rows)
            sy_store_four(row, STRIDE(SY_OUTPUT, 3), own->columns, y[i]);
        row += STRIDE(SY_OUTPUT, 2);
    }
}

/* Gives the sum of the outputs, which is finite only if they all are. */
SY_PORTABLE float sy_invert(const SY_GLOBAL float *next, int64_t point, int side, float y[4][4]) {
    float m[6][6], columns[6][4], sum = 0;
    EACH (i, 36) {
        m[i % 6][i / 6] = *next;
        next += point;
    }
    EACH (j, 6)
        sy_transform_output(m[j], side, columns[j]);
    EACH (i, 4) {
        float row[6];
        EACH (j, 6)
            row[j] = columns[j][i];
        sy_transform_output(row, side, y[i]);
        sum += y[i][0] + y[i][1] + y[i][2] + y[i][3];
    }
    return sum;
}

SY_PORTABLE void sy_conv_transform_output(const sy_conv_launch *job, const sy_conv_arrays *at,
                                          SY_LOCAL float *shared) {
    const sy_spectrum *from = &job->spectra[1];
    sy_tile_place own = sy_place_tile(job, 1, job->channels_are_dense[1]);
    float peaks[4] = {0, 0, 0, 0};
    for (int part = own.lane; own.rows > 0 && part < job->parts[0]; part += own.lanes) {
        float4 found = *(const SY_GLOBAL float4 *)sy_peaks_of(job, at, &own, part);
        float each[4] = {found.x, found.y, found.z, found.w};
        EACH (i, 4)
            peaks[i] = fmax(peaks[i], each[i]);
    }
    sy_share_peaks(&own, shared, peaks);
    int is_swamped = sy_is_swamped(peaks);

    const SY_GLOBAL float *products = at->products + own.group * from->matrix +
                                      own.tile / 8 * from->eight_tiles + own.tile % 8 * from->tile +
                                      own.lane % 8 * from->channel;
    for (int k = own.part * own.lanes + own.lane; own.rows > 0 && k < job->layer.filters;
         k += job->parts[1] * own.lanes) {
        int filter = own.group * job->layer.filters + k;
        float y[4][4];
        float sum = sy_invert(products + k / 8 * from->eight_channels,
                              from->matrix * job->layer.groups, SY_TILE_SIDE(&job->layer), y);
        if (is_swamped || !isfinite(sum))
            sy_recompute(job, at, &own, filter, y);
        sy_store_tile(job, at, &own, filter, y);
    }
}
