/* The part of tier.c that depends on the elements' type. Rows are known by their cell x = 0. */

typedef struct weight_set {
    VECTOR x, y, z, centre;
} weight_set;

/* The first rows of a level's inputs. The result replaces those behind. */
typedef struct planes {
    ELEMENT *behind, *middle, *ahead;
    const ELEMENT *source;
    ELEMENT *out; /* or NULL; the output's own rows, which it is streamed to instead */
    int64_t out_pitch;
} planes;

/* Whole vectors are updated, so cells beyond a span get values that nothing uses. */
SY_INLINE void update(const weight_set *weights, planes at, int64_t pitch, span along,
                      const char *soon, int rows, bool has_source, bool streams) {
    const weight_set k = *weights;
    VECTOR last[ROWS], now[ROWS];
    UNROLLED
    for (int64_t row = 0; row < rows; row++) {
        last[row] = AT(at.middle + along.begin + row * pitch - LANES);
        now[row] = AT(at.middle + along.begin + row * pitch);
    }
    for (int64_t x = along.begin; x < along.end; x += LANES) {
        fetch_line(soon + x * SIZE);
        VECTOR up = AT(at.middle + x - pitch);
        UNROLLED
        for (int64_t row = 0; row < rows; row++) {
            int64_t cell = x + row * pitch;
            VECTOR u = now[row], next = AT(at.middle + cell + LANES);
            VECTOR down = row + 1 < rows ? now[row + 1] : AT(at.middle + cell + pitch);
            VECTOR beside = SUM_BESIDE(at.middle + cell, last[row], u, next);
            VECTOR heat = has_source ? AT(at.source + cell) : -(VECTOR){0};
            VECTOR begun = SY_BEGIN(ELEMENT, MULTIPLY_ADD, k, u, beside, up + down,
                                    AT(at.behind + cell), heat);
            VECTOR made = SY_FINISH(ELEMENT, MULTIPLY_ADD, k, u, begun, AT(at.ahead + cell));
            if (streams)
                stream((char *)(at.out + x + row * at.out_pitch), (u32s)made);
            else
                AT(at.behind + cell) = made;
            last[row] = up = u;
            now[row] = next;
        }
    }
}

SY_INLINE planes moved(planes at, int64_t elements) {
    return (planes){at.behind + elements,
                    at.middle + elements,
                    at.ahead + elements,
                    at.source + elements,
                    at.out,
                    at.out_pitch};
}

SY_INLINE void update_rows(const weight_set *weights, planes at, int64_t pitch, span along,
                           const char *soon, int64_t rows, bool has_source) {
    if (at.out) {
        update(weights, at, pitch, along, soon, ROWS, has_source, true);
        return;
    }
    int64_t row = 0;
    for (; row + ROWS <= rows; row += ROWS)
        update(weights, moved(at, row * pitch), pitch, along, soon, ROWS, has_source, false);
    for (; row < rows; row++)
        update(weights, moved(at, row * pitch), pitch, along, soon, 1, has_source, false);
}

/* Makes a row of ghosts from the row inside the face, or from that at the axis's other end. */
static void ghost_row(const sy_sweep_axis *axis, int side, ELEMENT *ghosts, const ELEMENT *inside,
                      const ELEMENT *opposite, span along) {
    VECTOR factor = SPREAD(axis->factors[side].FIELD), offset = SPREAD(axis->offsets[side].FIELD);
    for (int64_t x = along.begin; x < along.end; x += LANES)
        AT(ghosts + x) =
            axis->wraps ? AT(opposite + x) : MULTIPLY_ADD(factor, AT(inside + x), offset);
}

SY_INLINE void set_x_ghosts(const tile *own, int level, ELEMENT *row, int64_t rows) {
    const sy_sweep_axis *axis = &own->axes[SY_X];
    span along = own->spans[level + 1][SY_X];
    int64_t last = axis->length - 1, pitch = own->ring.row_pitch;
    UNROLLED_TWICE
    for (int side = 0; side < 2; side++) {
        int64_t inside = side ? last : 0;
        if (!own->is_closed[SY_X][side] || !holds(along, inside))
            continue;
        ELEMENT factor = axis->factors[side].FIELD, offset = axis->offsets[side].FIELD;
        for (ELEMENT *at = row; at < row + rows * pitch; at += pitch)
            at[side ? last + 1 : -1] =
                axis->wraps ? at[last - inside] : SCALAR_MULTIPLY_ADD(factor, at[inside], offset);
    }
}

static void set_other_ghosts(const tile *own, planes at, int64_t z, span rows, span along) {
    const sy_sweep_axis *deep = &own->axes[SY_Z], *down = &own->axes[SY_Y];
    int64_t pitch = own->ring.row_pitch;
    ELEMENT *first = at.middle, *last = at.middle + (down->length - 1) * pitch;
    if (own->is_closed[SY_Y][0] && rows.begin == 0)
        ghost_row(down, 0, first - pitch, first, last, along);
    if (own->is_closed[SY_Y][1] && rows.end == down->length)
        ghost_row(down, 1, last + pitch, last, first, along);
    for (int side = 0; side < 2; side++) {
        if (!deep->walled[side] || z != (side ? deep->length - 1 : 0))
            continue;
        ELEMENT *ghosts = side ? at.ahead : at.behind;
        for (int64_t row = rows.begin * pitch; row < rows.end * pitch; row += pitch)
            ghost_row(deep, side, ghosts + row, at.middle + row, at.middle + row, along);
    }
}

static void load(const tile *own, int array, int64_t z, span rows, ELEMENT *plane) {
    const sy_sweep_axis *axis = &own->axes[SY_X];
    span along = own->spans[0][SY_X];
    int64_t stride = axis->strides[array];
    for (int64_t x = along.begin, count = 0; x < along.end; x += count) {
        int64_t first = wrapped(axis, x);
        count = axis->wraps ? sy_min(along.end - x, axis->length - first) : along.end - x;
        for (int64_t y = rows.begin; y < rows.end; y++) {
            const ELEMENT *from = (ELEMENT *)array_row(own, array, SIZE, z, y) + first * stride;
            ELEMENT *to = plane + y * own->ring.row_pitch + x;
            if (stride == 1)
                copy_row((char *)to, (const char *)from, count * SIZE, false);
            else
                for (int64_t i = 0; i < count; i++)
                    to[i] = from[i * stride];
        }
    }
}

static void store(const tile *own, int64_t z, span rows, const ELEMENT *plane) {
    span along = own->spans[own->levels][SY_X];
    int64_t stride = own->axes[SY_X].strides[SY_TO], count = along.end - along.begin;
    for (int64_t y = rows.begin; y < rows.end; y++) {
        ELEMENT *to = (ELEMENT *)array_row(own, SY_TO, SIZE, z, y) + along.begin * stride;
        const ELEMENT *from = plane + y * own->ring.row_pitch + along.begin;
        if (stride == 1)
            copy_row((char *)to, (const char *)from, count * SIZE, own->job->streams);
        else
            for (int64_t i = 0; i < count; i++)
                to[i * stride] = from[i];
    }
}

/* Makes some rows of a level's plane z. soon is an input row to fetch meanwhile. */
SY_INLINE void advance(const tile *own, const weight_set *weights, int level, int64_t z, span rows,
                       planes at, const char *soon) {
    const sy_sweep_axis *axes = own->axes;
    int64_t pitch = own->ring.row_pitch, count = rows.end - rows.begin;
    span along = own->spans[level][SY_X];
    along.begin &= -LANES;
    if (rows.begin == 0 || rows.end == axes[SY_Y].length || z == 0 || z == axes[SY_Z].length - 1)
        set_other_ghosts(own, at, z, rows, along);
    at = moved(at, rows.begin * pitch);
    if (own->ring.source_slots)
        update_rows(weights, at, pitch, along, soon, count, true);
    else
        update_rows(weights, at, pitch, along, soon, count, false);
    if (level < own->levels)
        set_x_ghosts(own, level, at.behind, count);
}

/* The turn for plane z, on some rows. slots and sources list the ring's planes, newest first. */
SY_INLINE void turn(const tile *own, const weight_set *weights, int64_t z, span block,
                    ELEMENT *const *slots, ELEMENT *const *sources) {
    const span(*spans)[3] = own->spans;
    span rows = common(block, spans[0][SY_Y]);
    if (holds(spans[0][SY_Z], z)) {
        load(own, SY_FROM, z, rows, slots[0]);
        set_x_ghosts(own, 0, slots[0] + rows.begin * own->ring.row_pitch, rows.end - rows.begin);
    }
    if (own->ring.source_slots && holds(spans[1][SY_Z], z - 1))
        load(own, SY_SOURCE, z - 1, rows, sources[0]);

    if (own->claims_rows && holds(spans[own->levels][SY_Z], z - own->levels))
        claim_rows(own, SIZE, z - own->levels, common(block, spans[own->levels][SY_Y]));

    const char *soon[2 * ROWS];
    int waiting = own->block_rows > ROWS ? 0 : list_fetches(own, SIZE, z, rows, soon);
    for (int t = 1; t <= own->levels; t++) {
        rows = common(block, spans[t][SY_Y]);
        if (!holds(spans[t][SY_Z], z - t) || rows.begin >= rows.end)
            continue;
        planes at = {slots[2 * t], slots[2 * t - 1], slots[2 * t - 2], sources[t - 1]};
        const char *row =
            waiting ? soon[--waiting] : (char *)(at.middle + rows.begin * own->ring.row_pitch);
        if (t == own->levels && own->streams_directly && rows.end - rows.begin == ROWS) {
            at.out = (ELEMENT *)array_row(own, SY_TO, SIZE, z - t, rows.begin);
            at.out_pitch = own->axes[SY_Y].strides[SY_TO];
        }
        advance(own, weights, t, z - t, rows, at, row);
    }
    while (waiting)
        fetch_cells(soon[--waiting], SIZE, spans[own->levels][SY_X]);
    if (holds(spans[own->levels][SY_Z], z - own->levels) &&
        !(own->streams_directly && rows.end - rows.begin == ROWS))
        store(own, z - own->levels, rows, slots[2 * own->levels]);
}

static void rotate(ELEMENT **slots, int count) {
    ELEMENT *oldest = slots[count - 1];
    memmove((void *)(slots + 1), (void *)slots, (size_t)(count - 1) * sizeof *slots);
    slots[0] = oldest;
}

static void march(const sy_sweep_job *job, int64_t index, char *ring) {
    tile own;
    lay_out(job, index, ring, SIZE, &own);
    const sy_sweep_axis *axes = own.axes;
    const weight_set weights = {SPREAD(axes[SY_X].weight.FIELD), SPREAD(axes[SY_Y].weight.FIELD),
                                SPREAD(axes[SY_Z].weight.FIELD), SPREAD(job->sweep.centre.FIELD)};
    ELEMENT *slots[3 * SY_CPU_LEVELS + 1], **sources = slots + own.ring.slots;
    for (int i = 0; i < (int)SY_LENGTH(slots); i++)
        slots[i] = (ELEMENT *)own.origin + i * own.ring.pitch;

    span down = own.spans[0][SY_Y];
    int64_t end = own.spans[own.levels][SY_Z].end + own.levels;
    for (int64_t z = own.spans[0][SY_Z].begin; z < end; z++) {
        for (int64_t y = down.begin; y < down.end; y += own.block_rows)
            turn(&own, &weights, z, (span){y, y + own.block_rows}, slots, sources);
        rotate(slots, own.ring.slots);
        rotate(sources, own.levels);
    }
    end_streaming();
}

#undef NAMED
#undef ELEMENT
#undef VECTOR
#undef FIELD
#undef MULTIPLY_ADD
