/* Depthwise layers, which make no product. A job takes a vector of channels down a piece of the
 * image, through a ring of padded rows. It runs against moving those in and out. */

typedef struct piece {
    const sy_conv_work *work;
    int64_t image, first;     /* channel */
    sy_stretch outputs, span; /* of columns */
    f32s *ring;
    int64_t pitch;
} piece;

/* A slot's last vector has the number of the padded row that it holds. */
SY_INLINE const f32s *ring_row(const piece *own, int32_t row, int32_t slot_number) {
    const sy_layer *layer = own->work->layer;
    f32s *slot = own->ring + slot_number * own->pitch;
    if (((i32s)slot[own->pitch - 1])[0] != row) {
        load_padded(own->work, own->image, own->first, row - layer->padding[0], own->span,
                    layer->groups - own->first, slot);
        slot[own->pitch - 1] = (f32s)((i32s){0} + row);
    }
    return slot;
}

SY_INLINE void sum_3x3(const piece *own, int32_t top, const f32s *taps, f32s *sums) {
    const f32s *rows[3];
    f32s weights[9];
    UNROLLED
    for (int r = 0; r < 3; r++)
        rows[r] = ring_row(own, top + r, (top + r) % 3);
    memcpy(weights, taps, sizeof weights);
    int64_t count = own->outputs.end - own->outputs.begin, stride = own->work->layer->stride[1];
    UNROLLED_TWICE
    for (int64_t q = 0, x = 0; q < count; q++, x += stride) {
        f32s parts[3];
        UNROLLED
        for (int r = 0; r < 3; r++)
            parts[r] = MULTIPLY_ADD(
                weights[3 * r + 2], rows[r][x + 2],
                MULTIPLY_ADD(weights[3 * r + 1], rows[r][x + 1], weights[3 * r] * rows[r][x]));
        sums[q] = parts[0] + parts[1] + parts[2];
    }
}

SY_INLINE void sum_any(const piece *own, int32_t top, const f32s *taps, f32s *sums) {
    const sy_layer *layer = own->work->layer;
    int64_t count = own->outputs.end - own->outputs.begin, width = layer->window[1];
    int64_t stride = layer->stride[1], apart = layer->dilation[1];
    for (int r = 0; r < layer->window[0]; r++, taps += width) {
        const f32s *row = ring_row(own, top + r * layer->dilation[0],
                                   (top / layer->dilation[0] + r) % layer->window[0]);
        for (int64_t q = 0; q < count; q++, row += stride) {
            f32s sum = r ? sums[q] : -(f32s){0};
            for (int64_t s = 0; s < width; s++)
                sum = MULTIPLY_ADD(taps[s], row[s * apart], sum);
            sums[q] = sum;
        }
    }
}

static void depthwise(const sy_conv_work *work, int64_t image, int first, sy_stretch rows,
                      float *scratch) {
    const sy_layer *layer = work->layer;
    const int *window = layer->window;
    bool is_3x3 =
        window[0] == 3 && window[1] == 3 && layer->dilation[0] == 1 && layer->dilation[1] == 1;
    f32s *sums = (f32s *)scratch, *taps = sums + SY_DEPTHWISE_PIECE;
    piece own = {work, image, first, .ring = taps + window[0] * window[1],
                 sy_depthwise_row(layer) + 1};
    finish how = finish_for(work, first, layer->groups - first);
    load_taps(work, first, layer->groups - first, 0, (float *)taps, LANES);
    for (int64_t q = 0; q < layer->out[1]; q += SY_DEPTHWISE_PIECE) {
        int64_t x = q * layer->stride[1] - layer->padding[1];
        own.outputs = (sy_stretch){q, sy_min(q + SY_DEPTHWISE_PIECE, layer->out[1])};
        own.span = (sy_stretch){x, x + sy_span_of_outputs(layer, own.outputs.end - q)};
        for (int64_t slot = 1; slot <= window[0]; slot++)
            own.ring[slot * own.pitch - 1] = (f32s)((i32s){0} - 1);
        for (int64_t p = rows.begin; p < rows.end; p++) {
            if (is_3x3)
                sum_3x3(&own, (int32_t)p * layer->stride[0], taps, sums);
            else
                sum_any(&own, (int32_t)p * layer->stride[0], taps, sums);
            store_pixels(
                pixels_at(work, SY_OUTPUT, image, first, p, own.outputs, layer->groups - first),
                &how, (const float *)sums, LANES);
        }
    }
}
