/* A job of the direct convolution. Its patch stays in the second-level cache, while the filters
 * pass a slab at a time. Adding up by slabs also rounds less than one long sum. */

enum {
    SUM_PITCH = TILE_VECTORS * LANES
};

/* The strides are those of an image, a channel, a row and a column. Returns the number of spots. */
static int64_t list_pixels(const box *own, const float *from, const int64_t from_strides[4],
                           float *to, const int64_t to_strides[4], sy_spot *spots) {
    const int64_t columns = own->count[2], from_step = from_strides[3], to_step = to_strides[3];
    sy_spot *next = spots;
    for (int64_t image = 0; image < own->count[0]; image++)
        for (int64_t y = 0, x = own->skipped, end = x + own->pixels; end > 0;
             y++, x = 0, end -= columns) {
            const float *from_row = from + image * from_strides[0] + y * from_strides[2];
            float *to_row = to + image * to_strides[0] + y * to_strides[2];
            for (; x < sy_min(end, columns); x++, next++) {
                next->from = from_row + x * from_step;
                next->to = to_row + x * to_step;
            }
        }
    return next - spots;
}

/* Where the output's rows follow each other, a vector runs on into the next, over the patch's
 * margin. */
static int64_t list_vectors(const box *own, const float *from, const int64_t from_strides[4],
                            float *to, const int64_t to_strides[4], sy_spot *spots) {
    const int64_t columns = own->count[2];
    const int64_t margin =
        own->count[1] > 1 && to_strides[2] == columns ? from_strides[2] - columns : LANES;
    sy_spot *next = spots;
    for (int64_t image = 0; image < own->count[0]; image++)
        for (int64_t y = 0, x = own->skipped, left = own->pixels; left > 0; next++) {
            *next = (sy_spot){from + image * from_strides[0] + y * from_strides[2] + x,
                              to + image * to_strides[0] + y * to_strides[2] + x};
            for (int64_t lane = 0; lane < LANES && left > 0;) {
                int count = (int)sy_min(sy_min(columns - x, LANES - lane), left);
                next->has_gaps = lane > next->count;
                for (int i = 0; count < LANES && i < count; i++)
                    next->lanes[next->count + i] = (uint8_t)(lane + i);
                next->count += count;
                lane += count + margin;
                left -= count;
                x += count;
                if (x == columns)
                    x = 0, y++;
            }
        }
    return next - spots;
}

/* Where the input serves as the patch, a vector must not pass the end of its row. That is at
 * least a vector long. */
static void step_back(sy_spot *spots, int64_t count) {
    for (sy_spot *own = spots; own < spots + count; own++) {
        int back = LANES - own->count;
        own->from -= back;
        own->has_gaps = back > 0;
        for (int i = 0; back > 0 && i < own->count; i++)
            own->lanes[i] = (uint8_t)(back + i);
    }
}

/* All of a box's spots, for as many filters as a tile has. */
static void sum_box(const sy_conv_work *work, tile_job *own, int64_t spots, int filters) {
    const bool by_planes = work->job->scheme.goes_by_planes;
    const int64_t most = spots_in_tile(by_planes, filters);
    const tile_job whole = *own;
    int64_t slab = sy_even_part(work->depth, SY_SLAB_DEPTH, 1), done = 0;
    do {
        own->depth = sy_min(slab, work->depth - done);
        own->terms = whole.terms + done;
        own->filters = whole.filters + done * LANES;
        own->adds = done > 0;
        done += slab;
        own->floor = done < work->depth ? SPREAD(-INFINITY) : whole.floor;
        for (int64_t left = spots; left > 0; left -= own->end - own->spots) {
            int64_t count = sy_next_part(left, most);
            own->spots = whole.spots + spots - left;
            own->end = own->spots + (left % most == 0 ? left : sy_max(left / most - 1, 1) * count);
            if (by_planes)
                tile_kernels[true][filters - 1][count - 1](own);
            else
                tile_kernels[false][count - 1][(filters - 1) / LANES](own);
        }
    } while (done < work->depth);
}

static void direct(const sy_conv_work *work, int group, int64_t index, sy_stretch filters,
                   float *scratch) {
    const sy_layer *layer = work->layer;
    const sy_box_plan *plan = &work->plan;
    const bool by_planes = work->job->scheme.goes_by_planes, has_sums = plan->has_sums;
    const box own = box_at(work, group, index);
    const float *patch = scratch + plan->patch;
    if (layer->channels > 0 && plan->is_copied)
        copy_patch(work, &own, scratch + plan->patch);
    else if (layer->channels > 0)
        patch = work->arrays[SY_INPUT] + corner_of(&own, plan->strides) +
                (int64_t)group * layer->channels * plan->strides[1];

    int64_t *terms = (int64_t *)scratch, apart = STRIDES(SY_OUTPUT)[1];
    const int64_t of_sums[] = {own.count[1] * own.count[2] * SUM_PITCH, 1, own.count[2] * SUM_PITCH,
                               SUM_PITCH};
    float *to = has_sums ? scratch + plan->sums
                         : work->arrays[SY_OUTPUT] + corner_of(&own, STRIDES(SY_OUTPUT));
    sy_spot *spots = (sy_spot *)(scratch + plan->spots);
    int64_t count = (by_planes ? list_vectors : list_pixels)(
        &own, patch, plan->strides, to, has_sums ? of_sums : STRIDES(SY_OUTPUT), spots);
    if (by_planes && !plan->is_copied)
        step_back(spots, count);
    list_terms(work, terms);

    for (int64_t k = filters.begin, taken = 0; k < filters.end; k += taken) {
        int64_t left = filters.end - k, filter = (int64_t)group * layer->filters + k;
        taken =
            sy_min(left, by_planes ? TILE_ROWS
                                   : LANES * sy_next_part(sy_divide_up(left, LANES), TILE_VECTORS));
        tile_job made = {spots,
                         NULL,
                         terms,
                         .vector_pitch = work->depth * LANES,
                         has_sums ? 0 : filter * apart,
                         apart,
                         .last = part_of((int)((taken - 1) % LANES + 1))};
        made.filters =
            layer->channels > 0 ? taps_at(work, group, k / LANES, 0) + k % LANES : scratch;
        for (int64_t j = 0; j * LANES < taken; j++) {
            finish how = finish_for(work, filter + j * LANES, taken - j * LANES);
            made.biases[j] = how.bias;
            made.floor = how.floor;
        }
        sum_box(work, &made, count, (int)taken);
        if (has_sums)
            store_sums(work, &own, filter, taken, to, TILE_VECTORS);
    }
}
