/* Copying the input that a box of outputs sees into its patch. */

/* This may write up to a vector past the end. */
SY_INLINE void clear_floats(float *to, int64_t count) {
    for (int64_t i = 0; i < count; i += LANES)
        AT(to + i) = (f32s){0};
}

/* Every stride-th float, up to a vector of them. */
SY_INLINE f32s load_spaced(const float *from, int count, int64_t stride) {
    if (stride == 1)
        return (f32s)load_part((const char *)from, part_of(count));
    if (stride == 2) {
        int words = 2 * count - 1;
        return EVENS((f32s)load_part((const char *)from, part_of((int)sy_min(words, LANES))),
                     words > LANES
                         ? (f32s)load_part((const char *)(from + LANES), part_of(words - LANES))
                         : (f32s){0});
    }
    f32s made = {0};
    for (int i = 0; i < count; i++)
        made[i] = from[i * stride];
    return made;
}

/* Rows of floats, which become dense. */
typedef struct plane {
    int64_t rows, columns, from_pitch, to_pitch;
} plane;

SY_INLINE void copy_plane(float *to, const float *from, plane own, int64_t stride) {
    const int64_t whole = (own.columns - 1) & -LANES;
    const int last = (int)(own.columns - whole);
    for (int64_t y = 0; y < own.rows; y++, to += own.to_pitch, from += own.from_pitch) {
        for (int64_t x = 0; x < whole; x += LANES)
            AT(to + x) = load_spaced(from + x * stride, LANES, stride);
        store_part((char *)(to + whole), part_of(last),
                   (u32s)load_spaced(from + whole * stride, last, stride));
    }
}

/* What of one phase is not padding: where it begins in the input and in the phase, and its rows and
 * columns, with their steps in the input. */
typedef struct phase {
    const float *first;
    int64_t corner, count[2], steps[2];
    bool is_padded;
} phase;

static phase phase_of(const sy_conv_work *work, const box *own, const int64_t number[2]) {
    const sy_layer *layer = work->layer;
    const int64_t *strides = STRIDES(SY_INPUT);
    int64_t at = own->first[0] * strides[0] + (int64_t)own->group * layer->channels * strides[1];
    phase made = {0};
    for (int axis = 0; axis < 2; axis++) {
        int64_t stride = layer->stride[axis], length = work->plan.axes[axis].length;
        int64_t origin = own->first[1 + axis] * stride - layer->padding[axis] +
                         number[axis] * layer->dilation[axis];
        int64_t begin = sy_divide_up(sy_max(-origin, 0), stride);
        int64_t end = sy_min(sy_divide_up(sy_max(layer->size[axis] - origin, 0), stride), length);
        if (begin >= end)
            return (phase){0};
        made.steps[axis] = stride * strides[2 + axis];
        made.count[axis] = end - begin;
        made.is_padded |= end - begin < length;
        made.corner += begin * work->plan.strides[2 + axis];
        at += (origin + begin * stride) * strides[2 + axis];
    }
    made.first = work->arrays[SY_INPUT] + at;
    return made;
}

/* Each channel is cleared just before it is copied, while that costs least. So is what a vector may
 * read past the end. stride is the input's from column to column. */
SY_INLINE void copy_by_planes(const sy_conv_work *work, const phase *from, int64_t images,
                              float *to, int64_t stride) {
    const int64_t *strides = work->plan.strides, channels = work->layer->channels;
    const int64_t image_step = STRIDES(SY_INPUT)[0], channel_step = STRIDES(SY_INPUT)[1];
    const plane each = {from->count[0], from->count[1], from->steps[0], strides[2]};
    const int64_t pitch = strides[1],
                  filled = from->is_padded ? 0 : (each.rows * each.to_pitch) & -LANES;
    for (int64_t c = 0; c < channels; c++, to += pitch) {
        clear_floats(to + filled, pitch - filled);
        for (int64_t image = 0; image < images; image++)
            copy_plane(to + from->corner + image * strides[0],
                       from->first + c * channel_step + image * image_step, each, stride);
    }
    clear_floats(to, LANES);
}

static void copy_by_pixels(const sy_conv_work *work, const phase *from, int64_t images, float *to) {
    const int64_t *strides = work->plan.strides, channels = work->layer->channels;
    plane row = {from->count[1], channels, from->steps[1], strides[3]};
    if (row.from_pitch == channels && row.to_pitch == channels)
        row = (plane){1, row.rows * channels};
    clear_floats(to, from->is_padded ? work->plan.phase : 0);
    for (int64_t image = 0; image < images; image++)
        for (int64_t y = 0; y < from->count[0]; y++)
            copy_plane(to + from->corner + image * strides[0] + y * strides[2],
                       from->first + image * STRIDES(SY_INPUT)[0] + y * from->steps[0], row, 1);
}

static void copy_patch(const sy_conv_work *work, const box *own, float *to) {
    const sy_box_plan *plan = &work->plan;
    for (int64_t y = 0; y < plan->axes[0].phases; y++)
        for (int64_t x = 0; x < plan->axes[1].phases; x++, to += plan->phase) {
            phase from = phase_of(work, own, (int64_t[]){y, x});
            if (from.count[0] == 0)
                clear_floats(to, plan->phase + LANES);
            else if (plan->is_by_pixels)
                copy_by_pixels(work, &from, own->count[0], to);
            else if (from.steps[1] == 1)
                copy_by_planes(work, &from, own->count[0], to, 1);
            else if (from.steps[1] == 2)
                copy_by_planes(work, &from, own->count[0], to, 2);
            else
                copy_by_planes(work, &from, own->count[0], to, from.steps[1]);
        }
}

/* Each term's distance in the patch, by channel, row and column. */
static void list_terms(const sy_conv_work *work, int64_t *terms) {
    const sy_layer *layer = work->layer;
    const sy_box_plan *plan = &work->plan;
    const int64_t taps = (int64_t)layer->window[0] * layer->window[1], apart = plan->strides[1];
    if (layer->channels == 0)
        return;
    for (int64_t tap = 0; tap < taps; tap++) {
        int64_t distance = 0, number = 0;
        for (int axis = 0; axis < 2; axis++) {
            const sy_patch_axis *own = &plan->axes[axis];
            int64_t place = axis ? tap % layer->window[1] : tap / layer->window[1];
            number = number * own->phases + place % own->phases;
            distance += plan->is_copied
                            ? place / own->phases * own->shift * plan->strides[2 + axis]
                            : place * layer->dilation[axis] * STRIDES(SY_INPUT)[2 + axis];
        }
        distance += number * plan->phase;
        for (int64_t c = 0; c < layer->channels; c++)
            terms[c * taps + tap] = distance + c * apart;
    }
}
