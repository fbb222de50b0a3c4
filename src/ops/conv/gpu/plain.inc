/* The direct convolution's other kernels: packing its filters, and the plain sum, for groups with
 * too few filters to make a product of. */

SY_PORTABLE void sy_conv_pack_filters(const sy_conv_launch *job, const sy_conv_arrays *at,
                                      SY_LOCAL float *shared) {
    const sy_layer *layer = &job->layer;
    int64_t index = (int64_t)SY_GROUP * SY_CONV_THREADS + SY_THREAD;
    int pitch = SY_PACKED_FILTERS(layer), depths = SY_PACKED_DEPTH(layer);
    int k = (int)(index % pitch), depth = (int)(index / pitch % depths);
    int64_t group = index / pitch / depths;
    if (group >= layer->groups)
        return;
    int c = depth % layer->channels, tap = depth / layer->channels;
    int r = tap / layer->window[1], s = tap % layer->window[1];
    int is_real = k < layer->filters && r < layer->window[0];
    at->form[index] = is_real ? at->filters[(group * layer->filters + k) * STRIDE(SY_FILTERS, 0) +
                                            c * STRIDE(SY_FILTERS, 1) + r * STRIDE(SY_FILTERS, 2) +
                                            s * STRIDE(SY_FILTERS, 3)]
                              : 0;
    if (group > 0 || k > 0)
        return;
    /* A depth of the padding gets a row that no window has, so its input counts as zero. */
    SY_GLOBAL int *entry = sy_table_of(layer, at) + 2 * depth;
    int down = r * layer->dilation[0], along = s * layer->dilation[1];
    entry[0] = is_real ? (int)(c * STRIDE(SY_INPUT, 1) + down * STRIDE(SY_INPUT, 2) +
                               along * STRIDE(SY_INPUT, 3))
                       : 0;
    entry[1] = is_real ? down << 16 | along : -1;
}

/* One channel's share of a short column of outputs. With constants for the last three, a row that
 * several outputs see is loaded once. */
SY_PORTABLE void sy_add_channel(const sy_conv_launch *job, const SY_GLOBAL float *corner,
                                const SY_GLOBAL float *filter, int top, int left,
                                float sums[SY_PLAIN_ROWS], int side, int stride, int dilation) {
    const sy_layer *layer = &job->layer;
    int down = (int)STRIDE(SY_INPUT, 2);
    for (int s = 0; s < (side ? side : layer->window[1]); s++) {
        int x = s * layer->dilation[1], has_column = sy_is_within(left + x, layer->size[1]);
        const SY_GLOBAL float *column = corner + x * (int)STRIDE(SY_INPUT, 3);
        for (int r = 0; r < (side ? side : layer->window[0]); r++) {
            float weight = filter[r * STRIDE(SY_FILTERS, 2) + s * STRIDE(SY_FILTERS, 3)];
            EACH (i, SY_PLAIN_ROWS) {
                int y = i * stride + r * dilation;
                float value =
                    has_column && sy_is_within(top + y, layer->size[0]) ? column[y * down] : 0;
                sums[i] = fma(weight, value, sums[i]);
            }
        }
    }
}

/* Neighbouring threads go along the output's denser axis. */
SY_PORTABLE void sy_conv_plain(const sy_conv_launch *job, const sy_conv_arrays *at,
                               SY_LOCAL float *shared) {
    const sy_layer *layer = &job->layer;
    unsigned filters = layer->groups * layer->filters, width = layer->out[1];
    unsigned places = (layer->out[0] + SY_PLAIN_ROWS - 1) / SY_PLAIN_ROWS * width;
    unsigned groups = (filters * places + SY_CONV_THREADS - 1) / SY_CONV_THREADS;
    unsigned index = SY_GROUP % groups * SY_CONV_THREADS + SY_THREAD;
    int64_t image = SY_GROUP / groups;
    if (index >= filters * places)
        return;
    int is_dense = job->channels_are_dense[1];
    unsigned major = index / (is_dense ? filters : places);
    unsigned minor = index - major * (is_dense ? filters : places);
    unsigned k = is_dense ? minor : major, place = is_dense ? major : minor;
    int p = place / width * SY_PLAIN_ROWS, q = place % width;
    int top = p * layer->stride[0] - layer->padding[0],
        left = q * layer->stride[1] - layer->padding[1];
    int64_t channel = (layer->filters == 1 ? k : k / layer->filters) * layer->channels;
    const SY_GLOBAL float *corner = at->input + image * STRIDE(SY_INPUT, 0) +
                                    channel * STRIDE(SY_INPUT, 1) + top * STRIDE(SY_INPUT, 2) +
                                    left * STRIDE(SY_INPUT, 3);
    const SY_GLOBAL float *filter = at->filters + k * STRIDE(SY_FILTERS, 0);

    float sums[SY_PLAIN_ROWS] = {0};
    int is_small = layer->window[0] == 3 && layer->window[1] == 3 && layer->dilation[0] == 1;
    for (int c = 0; c < layer->channels; c++) {
        if (is_small && layer->stride[0] == 1)
            sy_add_channel(job, corner, filter, top, left, sums, 3, 1, 1);
        else if (is_small && layer->stride[0] == 2)
            sy_add_channel(job, corner, filter, top, left, sums, 3, 2, 1);
        else
            sy_add_channel(job, corner, filter, top, left, sums, 0, layer->stride[0],
                           layer->dilation[0]);
        corner += STRIDE(SY_INPUT, 1);
        filter += STRIDE(SY_FILTERS, 1);
    }
    float bias = sy_bias_of(job, at, k);
    SY_GLOBAL float *out = at->output + image * STRIDE(SY_OUTPUT, 0) + k * STRIDE(SY_OUTPUT, 1) +
                           p * STRIDE(SY_OUTPUT, 2) + q * STRIDE(SY_OUTPUT, 3);
    EACH (i, SY_PLAIN_ROWS)
        if (p + i < layer->out[0])
            out[i * STRIDE(SY_OUTPUT, 2)] = sy_activate(job, sums[i] + bias);
}
