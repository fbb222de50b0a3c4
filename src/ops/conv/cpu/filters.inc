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

SY_INLINE void transform_filter(const f32s taps[9], float *to, int64_t pitch) {
    f32s columns[3][6];
    for (int s = 0; s < 3; s++)
        sy_transform_filter((f32s[]){taps[s], taps[3 + s], taps[6 + s]}, columns[s]);
    for (int i = 0; i < 6; i++) {
        f32s u[6];
        sy_transform_filter((f32s[]){columns[0][i], columns[1][i], columns[2][i]}, u);
        for (int j = 0; j < 6; j++)
            AT(to + (6 * i + j) * pitch) = u[j];
    }
}

static void prepare_filters(const sy_conv_work *work, int group, int64_t panel,
                            sy_stretch channels) {
    const sy_layer *layer = work->layer;
    int64_t columns = work->product->columns, pitch = layer->channels * columns;
    int64_t first = panel * columns, end = sy_min(first + columns, layer->filters);
    for (int64_t c = channels.begin; c < channels.end; c++)
        for (int64_t k = first; k < end; k += LANES) {
            int64_t filter = (int64_t)group * layer->filters + k, at = c * columns + k - first;
            f32s taps[9];
            if (work->job->scheme.is_winograd && !work->job->scheme.has_few_tiles) {
                load_taps(work, filter, end - k, c, (float *)taps, LANES);
                transform_filter(taps, sy_panel_at(work, group, panel, 0) + at, pitch);
            } else {
                load_taps(work, filter, end - k, c, taps_at(work, group, k / LANES, c), LANES);
            }
        }
}
