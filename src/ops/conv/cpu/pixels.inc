/* Moving a row of pixels between an array of any layout and vectors of channels. */

/* Up to LANES channels of some pixels. Strides are in elements. */
typedef struct pixels {
    float *first;
    int64_t channel_stride, pixel_stride, count;
    int channels, next_channels; /* the second are those of the next vector, which are fetched */
} pixels;

SY_INLINE pixels pixels_at(const sy_conv_work *work, int array, int64_t image, int64_t channel,
                           int64_t row, sy_stretch columns, int64_t channels_left) {
    const int64_t *strides = STRIDES(array);
    return (pixels){work->arrays[array] + image * strides[0] + channel * strides[1] +
                        row * strides[2] + columns.begin * strides[3],
                    strides[1],
                    strides[3],
                    columns.end - columns.begin,
                    (int)sy_min(channels_left, LANES),
                    (int)sy_min(channels_left - LANES, LANES)};
}

/* The same place in the next channels is fetched, since rows are too short for the hardware to.
 * Past the array that would cost a walk of the page tables each time. */
static void load_across(const pixels *from, float *to, int64_t pitch) {
    const int64_t stride = from->channel_stride;
    for (int64_t x = 0; x < from->count; x += LANES, to += LANES * pitch) {
        int count = (int)sy_min(from->count - x, LANES);
        const float *row = from->first + x;
        part some = part_of(count);
        f32s square[LANES];
        EACH_LANE (c) {
            square[c] = c < from->channels ? (f32s)load_part((const char *)row, some) : (f32s){0};
            if (c < from->next_channels)
                __builtin_prefetch(row + LANES * stride, 0, 2);
            row += stride;
        }
        transpose(square);
        EACH_LANE (i)
            if (i < count)
                AT(to + i * pitch) = square[i];
    }
}

/* Stores a whole vector for each pixel, in order, with zeros after the channels. */
SY_INLINE void load_pixels(pixels from, float *to, int64_t pitch) {
    if (from.channel_stride == 1) {
        part some = part_of(from.channels);
        for (int64_t x = 0; x < from.count; x++)
            AT(to + x * pitch) =
                (f32s)load_part((const char *)(from.first + x * from.pixel_stride), some);
    } else if (from.pixel_stride == 1) {
        load_across(&from, to, pitch);
    } else {
        for (int64_t x = 0; x < from.count; x++)
            for (int c = 0; c < LANES; c++)
                to[x * pitch + c] =
                    c < from.channels ? from.first[x * from.pixel_stride + c * from.channel_stride]
                                      : 0;
    }
}

/* Some columns of an input row, which may reach into the padding or lie in it. */
SY_INLINE void load_padded(const sy_conv_work *work, int64_t image, int64_t channel, int64_t row,
                           sy_stretch columns, int64_t channels_left, f32s *to) {
    const int *size = work->layer->size;
    sy_stretch inside = {sy_clamp(0, columns.begin, columns.end),
                         sy_clamp(size[1], columns.begin, columns.end)};
    if (row < 0 || row >= size[0])
        inside.end = inside.begin;
    for (int64_t x = columns.begin; x < inside.begin; x++)
        to[x - columns.begin] = (f32s){0};
    if (inside.begin < inside.end)
        load_pixels(pixels_at(work, SY_INPUT, image, channel, row, inside, channels_left),
                    (float *)(to + (inside.begin - columns.begin)), LANES);
    for (int64_t x = inside.end; x < columns.end; x++)
        to[x - columns.begin] = (f32s){0};
}

/* What the last pass does to the sums of some filters. Without ReLU, the floor is minus
 * infinity. */
typedef struct finish {
    f32s bias, floor;
} finish;

SY_INLINE finish finish_for(const sy_conv_work *work, int64_t filter, int64_t filters_left) {
    finish made = {-(f32s){0}, SPREAD(work->layer->relu ? 0.0F : -INFINITY)};
    int64_t stride = STRIDES(SY_BIAS)[0];
    if (work->layer->has_bias)
        load_pixels((pixels){work->arrays[SY_BIAS] + filter * stride, stride, 0, 1,
                             (int)sy_min(filters_left, LANES)},
                    (float *)&made.bias, 0);
    return made;
}

/* larger gives its second argument if that is NaN. */
SY_INLINE f32s finished(const finish *how, f32s sums) {
    return larger(how->floor, sums + how->bias);
}

static void store_across(const pixels *to, const finish *how, const float *from, int64_t pitch) {
    const int64_t stride = to->channel_stride;
    for (int64_t x = 0; x < to->count; x += LANES, from += LANES * pitch) {
        int count = (int)sy_min(to->count - x, LANES);
        float *row = to->first + x;
        part some = part_of(count);
        f32s square[LANES];
        EACH_LANE (i)
            square[i] = i < count ? finished(how, AT(from + i * pitch)) : (f32s){0};
        transpose(square);
        EACH_LANE (c) {
            if (c < to->channels)
                store_part((char *)row, some, (u32s)square[c]);
            if (c < to->next_channels)
                __builtin_prefetch(row + LANES * stride, 1, 2);
            row += stride;
        }
    }
}

SY_INLINE void store_pixels(pixels to, const finish *how, const float *from, int64_t pitch) {
    if (to.channel_stride == 1) {
        part some = part_of(to.channels);
        for (int64_t x = 0; x < to.count; x++)
            store_part((char *)(to.first + x * to.pixel_stride), some,
                       (u32s)finished(how, AT(from + x * pitch)));
    } else if (to.pixel_stride == 1) {
        store_across(&to, how, from, pitch);
    } else {
        for (int64_t x = 0; x < to.count; x++) {
            f32s values = finished(how, AT(from + x * pitch));
            for (int c = 0; c < to.channels; c++)
                to.first[x * to.pixel_stride + c * to.channel_stride] = values[c];
        }
    }
}
