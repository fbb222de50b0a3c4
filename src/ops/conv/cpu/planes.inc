/* Layers that do too little for each pixel to repay turning planes into vectors of channels. Here
 * vectors run along the rows of an input and an output that are both dense that way. */

/* Every stride-th float, up to a vector of them. With no stride, zeros. */
SY_INLINE f32s load_spaced(const float *from, int count, int64_t stride) {
    if (stride == 1)
        return (f32s)load_part((const char *)from, part_of(count));
    if (stride == 2) {
        int span = 2 * count - 1;
        return EVENS((f32s)load_part((const char *)from, part_of((int)sy_min(span, LANES))),
                     span > LANES
                         ? (f32s)load_part((const char *)(from + LANES), part_of(span - LANES))
                         : (f32s){0});
    }
    f32s made = {0};
    for (int i = 0; stride && i < count; i++)
        made[i] = from[i * stride];
    return made;
}

/* Of some outputs, those whose column at an offset is in the input. */
SY_INLINE sy_stretch outputs_inside(const sy_layer *layer, sy_stretch outputs, int64_t offset) {
    int64_t stride = layer->stride[1], room = layer->size[1] - offset;
    int64_t begin =
        sy_clamp(offset < 0 ? sy_divide_up(-offset, stride) : 0, outputs.begin, outputs.end);
    return (sy_stretch){begin,
                        sy_clamp(room > 0 ? sy_divide_up(room, stride) : 0, begin, outputs.end)};
}

/* One vector of the panel for each row and channel of the window: what some pixels see through a
 * column of it. They see the input from x on, or with no stride, the padding. */
SY_INLINE void lay_out_vector(const sy_conv_work *work, int group, const segment *own, int64_t x,
                              int count, int64_t stride, float *to, int64_t pitch) {
    const sy_layer layer = *work->layer;
    const int64_t *strides = STRIDES(SY_INPUT), plane = strides[1], down = strides[2];
    const float *input = work->arrays[SY_INPUT];
    int64_t first = own->image * strides[0] + (int64_t)group * layer.channels * plane + x;
    int64_t row = own->row * layer.stride[0] - layer.padding[0];
    for (int r = 0; r < layer.window[0]; r++, row += layer.dilation[0]) {
        float *next = to + (int64_t)r * layer.window[1] * layer.channels * pitch;
        if (stride == 0 || row < 0 || row >= layer.size[0])
            for (int c = 0; c < layer.channels; c++)
                AT(next + c * pitch) = (f32s){0};
        else
            for (int c = 0; c < layer.channels; c++)
                AT(next + c * pitch) =
                    load_spaced(input + first + row * down + c * plane, count, stride);
    }
}

/* A vector may spill past its pixels, so they go from left to right. */
static void lay_out_column(const sy_conv_work *work, int group, const segment *own, int64_t offset,
                           sy_stretch inside, float *to, int64_t pitch) {
    const int64_t stride = work->layer->stride[1];
    for (int64_t q = own->columns.begin, count = 0; q < own->columns.end; q += count, to += count) {
        int64_t end = q < inside.begin ? inside.begin
                      : q < inside.end ? inside.end
                                       : own->columns.end;
        int64_t x = q * stride + offset;
        count = sy_min(end - q, LANES);
        if (q < inside.begin || q >= inside.end)
            lay_out_vector(work, group, own, 0, 0, 0, to, pitch);
        else if (stride == 1)
            lay_out_vector(work, group, own, x, (int)count, 1, to, pitch);
        else if (stride == 2)
            lay_out_vector(work, group, own, x, (int)count, 2, to, pitch);
        else
            lay_out_vector(work, group, own, x, (int)count, stride, to, pitch);
    }
}

static void lay_out_panel(const sy_conv_work *work, int group, sy_stretch places, float *panel,
                          int64_t pitch) {
    const sy_layer *layer = work->layer;
    for (int64_t pixel = places.begin; pixel < places.end;) {
        bool is_pointwise = sy_layer_is_pointwise(layer);
        segment own = is_pointwise ? long_segment_from(work, SY_INPUT, pixel, places.end)
                                   : segment_from(layer, pixel, places.end);
        for (int64_t s = 0; s < layer->window[1]; s++) {
            int64_t offset = s * layer->dilation[1] - layer->padding[1];
            lay_out_column(work, group, &own, offset,
                           is_pointwise ? own.columns : outputs_inside(layer, own.columns, offset),
                           panel + s * layer->channels * pitch + pixel - places.begin, pitch);
        }
        pixel += own.columns.end - own.columns.begin;
    }
}

SY_INLINE finish finish_of_plane(const sy_conv_work *work, int64_t filter) {
    finish how = finish_for(work, filter, 1);
    how.bias = SPREAD(how.bias[0]);
    return how;
}

SY_INLINE void store_row(float *to, const finish *how, const float *sums, int64_t count) {
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES)
        AT(to + i) = finished(how, sums + i);
    if (i < count) {
        part some = part_of((int)(count - i));
        f32s last = (f32s)load_part((const char *)(sums + i), some);
        store_part((char *)(to + i), some, (u32s)finished(how, (const float *)&last));
    }
}

/* The filters times a panel of pixels, straight into the output's planes. */
static void direct_by_planes(const sy_conv_work *work, const sy_conv_share *share, float *scratch) {
    const sy_layer *layer = work->layer;
    int64_t columns = work->product->columns, pitch = columns + SY_WIDEST_LANES;
    int64_t plane = STRIDES(SY_OUTPUT)[1];
    for (int64_t pixel = share->places.begin; pixel < share->places.end;) {
        segment own =
            long_segment_from(work, SY_OUTPUT, pixel, sy_min(pixel + columns, share->places.end));
        int64_t count = own.columns.end - own.columns.begin;
        lay_out_panel(work, share->group, (sy_stretch){pixel, pixel + count}, scratch, pitch);
        for (int64_t panel = share->panels.begin; panel < share->panels.end; panel++) {
            int64_t first = (int64_t)share->group * layer->filters + panel * columns;
            float *to = pixels_at(work, SY_OUTPUT, own.image, first, own.row, own.columns, 0).first;
            sy_conv_multiply_planes(work, share->group, panel, scratch, pitch, count, to, plane);
            int64_t filters = sy_min(layer->filters - panel * columns, columns);
            for (int64_t k = 0; (layer->has_bias || layer->relu) && k < filters; k++) {
                finish how = finish_of_plane(work, first + k);
                store_row(to + k * plane, &how, to + k * plane, count);
            }
        }
        pixel += count;
    }
}

/* Goes down a column of vectors, so that each padded row is loaded once for its three outputs. */
SY_INLINE void slide_3x3(const f32s w[9], const float *padded, int64_t pitch, const finish *how,
                         float *to, int64_t to_pitch, int64_t rows, part some) {
    f32s older = {0}, newer = {0};
    for (int64_t y = 0; y < rows + 2; y++, padded += pitch) {
        f32s a = AT(padded), b = AT(padded + 1), c = AT(padded + 2);
        f32s sum = MULTIPLY_ADD(w[8], c, MULTIPLY_ADD(w[7], b, MULTIPLY_ADD(w[6], a, older)));
        older = MULTIPLY_ADD(w[5], c, MULTIPLY_ADD(w[4], b, MULTIPLY_ADD(w[3], a, newer)));
        newer = MULTIPLY_ADD(w[2], c, MULTIPLY_ADD(w[1], b, w[0] * a));
        if (y >= 2)
            store_part((char *)(to + (y - 2) * to_pitch), some,
                       (u32s)finished(how, (const float *)&sum));
    }
}

/* Some rows and columns of a 3 x 3 depthwise layer. The padding is the same for all channels, and a
 * row's copy spills only zeros into it. */
static void depthwise_patch(const sy_conv_work *work, int64_t image, sy_stretch channels,
                            sy_stretch rows, sy_stretch columns, float *padded) {
    const sy_layer *layer = work->layer;
    const int64_t *filter = STRIDES(SY_FILTERS), down = STRIDES(SY_INPUT)[2];
    const int64_t width = columns.end - columns.begin, height = rows.end - rows.begin;
    const int64_t pitch = sy_round_up(width + 2, LANES) + LANES;
    const int64_t top = rows.begin - layer->padding[0], left = columns.begin - layer->padding[1];
    sy_stretch across = {sy_clamp(0, left, left + width + 2),
                         sy_clamp(layer->size[1], left, left + width + 2)};
    sy_stretch inside = {sy_max(top, 0),
                         across.begin < across.end ? sy_min(top + height + 2, layer->size[0]) : 0};
    finish all = finish_for(work, channels.begin, channels.end - channels.begin);
    clear_floats(padded, (height + 2) * pitch);
    for (int64_t channel = channels.begin; channel < channels.end; channel++) {
        const float *from = pixels_at(work, SY_INPUT, image, channel, 0, across, 0).first;
        for (int64_t row = inside.begin; row < inside.end; row++)
            copy_floats(padded + (row - top) * pitch + across.begin - left, from + row * down,
                        across.end - across.begin);
        f32s w[9];
        UNROLLED_FULLY
        for (int i = 0; i < 9; i++)
            w[i] = SPREAD(work->arrays[SY_FILTERS][channel * filter[0] + i / 3 * filter[2] +
                                                   i % 3 * filter[3]]);
        finish how = {SPREAD(all.bias[channel - channels.begin]), all.floor};
        float *to = pixels_at(work, SY_OUTPUT, image, channel, rows.begin, columns, 0).first;
        for (int64_t x = 0; x < width; x += LANES)
            slide_3x3(w, padded + x, pitch, &how, to + x, STRIDES(SY_OUTPUT)[2], height,
                      part_of((int)sy_min(width - x, LANES)));
    }
}

static void depthwise_by_planes(const sy_conv_work *work, int64_t image, int first, sy_stretch rows,
                                float *scratch) {
    const sy_layer *layer = work->layer;
    for (int64_t y = rows.begin; y < rows.end; y += SY_DEPTHWISE_ROWS)
        for (int64_t x = 0; x < layer->out[1]; x += SY_DEPTHWISE_PIECE)
            depthwise_patch(work, image, (sy_stretch){first, sy_min(first + LANES, layer->groups)},
                            (sy_stretch){y, sy_min(y + SY_DEPTHWISE_ROWS, rows.end)},
                            (sy_stretch){x, sy_min(x + SY_DEPTHWISE_PIECE, layer->out[1])},
                            scratch);
}
