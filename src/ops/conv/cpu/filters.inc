/* Preparing the filters: packing them into panels, and for Winograd transforming them. */

SY_INLINE float *taps_at(const sy_conv_work *work, int group, int64_t vector, int64_t channel) {
    const sy_layer *layer = work->layer;
    int64_t vectors = sy_divide_up(layer->filters, LANES),
            taps = (int64_t)layer->window[0] * layer->window[1];
    return work->arrays[SY_FORM] +
           ((group * vectors + vector) * layer->channels + channel) * taps * LANES;
}

/* Vectors of filters for some of a channel's taps, by rows. */
SY_INLINE void load_taps(const sy_conv_work *work, int64_t filter, int64_t filters_left,
                         int64_t channel, float *to, int64_t pitch) {
    const sy_layer *layer = work->layer;
    const int64_t *strides = STRIDES(SY_FILTERS);
    bool is_one_run = strides[2] == layer->window[1] * strides[3];
    pixels taps = {work->arrays[SY_FILTERS] + filter * strides[0] + channel * strides[1],
                   strides[0], strides[3],
                   (int64_t)layer->window[1] * (is_one_run ? layer->window[0] : 1),
                   (int)sy_min(filters_left, LANES)};
    for (int r = 0; r < (is_one_run ? 1 : layer->window[0]); r++, taps.first += strides[2])
        load_pixels(taps, to + r * taps.count * pitch, pitch);
}

SY_INLINE void transform_filter(const f32s *taps, int window, float *to, int64_t pitch) {
    f32s points[6][6];
    if (window == 3)
        sy_transform_filter(taps, 3, points);
    else
        sy_transform_filter(taps, 5, points);
    for (int i = 0; i < SY_POINTS; i++)
        AT(to + i * pitch) = points[i / 6][i % 6];
}

static void prepare_filters(const sy_conv_work *work, int group, int64_t panel,
                            sy_stretch channels) {
    const sy_layer *layer = work->layer;
    int64_t columns = work->product->columns, pitch = layer->channels * columns;
    int64_t first = panel * columns, end = sy_min(first + columns, layer->filters);
    for (int64_t c = channels.begin; c < channels.end; c++)
        for (int64_t k = first; k < end; k += LANES) {
            int64_t filter = (int64_t)group * layer->filters + k, at = c * columns + k - first;
            f32s taps[SY_WIDEST_TAPS * SY_WIDEST_TAPS];
            if (work->job->scheme.is_winograd && !work->job->scheme.has_few_tiles) {
                load_taps(work, filter, end - k, c, (float *)taps, LANES);
                transform_filter(taps, layer->window[0], sy_panel_at(work, group, panel, 0) + at,
                                 pitch);
            } else {
                load_taps(work, filter, end - k, c, taps_at(work, group, k / LANES, c), LANES);
            }
        }
}
