/* A batch of rows, one to a lane, on its way into columns and back. Short rows run against
 * memory. */

enum {
    AHEAD_BYTES = 4096
};

/* An array's rows. If they are closer than a row's own elements, a vector is a column as it is. */
typedef struct sheet {
    spacing along, across;
    bool is_in_columns;
} sheet;

typedef struct batching {
    sy_order order;
    int64_t length;
    sheet from, to, indices;
    item *columns;
} batching;

SY_INLINE sheet sheet_of(const sy_rows *rows, int array) {
    const sy_lines *lines = &rows->arrays[array];
    return (sheet){{rows->key_bytes, lines->step},
                   {rows->key_bytes, lines->strides[0]},
                   sy_abs(lines->strides[0]) < sy_abs(lines->step)};
}

/* Each of these moves count columns of some rows. Squares of whole words have a path with
 * no loop. */
SY_INLINE void load_square(const sheet *own, const char *first, int rows, int count,
                           words square[LANES]) {
    if (rows == LANES && is_of_words(own->along)) {
        EACH_LANE (i) {
            square[i] = load_words(first, count);
            first += own->across.stride;
        }
    } else {
        words some[LANES];
        for (int i = 0; i < LANES; i++)
            some[i] =
                i < rows ? load_keys(first + i * own->across.stride, own->along, count) : SPREAD(0);
        EACH_LANE (i)
            square[i] = some[i];
    }
    transpose(square);
}

SY_INLINE void store_square(const sheet *own, char *first, int rows, int count,
                            words square[LANES]) {
    transpose(square);
    if (rows == LANES && is_of_words(own->along)) {
        EACH_LANE (i) {
            store_words(first, count, square[i]);
            first += own->across.stride;
        }
    } else {
        words some[LANES];
        EACH_LANE (i)
            some[i] = square[i];
        for (int i = 0; i < rows; i++)
            store_keys(first + i * own->across.stride, own->along, count, some[i]);
    }
}

/* Returns encode_keys's lost bits. */
SY_INLINE words load_columns(const batching *own, const char *first, int rows) {
    const sheet *from = &own->from;
    words lost = {0};
    for (int64_t at = 0; from->is_in_columns && at < own->length; at++) {
        words keys = load_keys(first + at * from->along.stride, from->across, rows);
        own->columns[at] = ITEM(encode_keys(&own->order, keys, &lost), SPREAD((word)at));
    }
    for (int64_t at = 0; !from->is_in_columns && at < own->length; at += LANES) {
        words square[LANES];
        load_square(from, first + at * from->along.stride, rows,
                    (int)sy_min(own->length - at, LANES), square);
        if (!sy_keys_are_words(&own->order))
            EACH_LANE (i)
                square[i] = encode_keys(&own->order, square[i], &lost);
        EACH_LANE (i)
            own->columns[at + i] = ITEM(square[i], SPREAD((word)(at + i)));
    }
    return lost;
}

SY_INLINE void store_columns(const batching *own, char *first, int rows) {
    const sheet *to = &own->to;
    for (int64_t at = 0; to->is_in_columns && at < own->length; at++)
        store_keys(first + at * to->along.stride, to->across, rows,
                   sy_key_of(&own->order, own->columns[at].key));
    for (int64_t at = 0; !to->is_in_columns && at < own->length; at += LANES) {
        words square[LANES];
        EACH_LANE (i)
            square[i] = own->columns[at + i].key;
        if (!sy_keys_are_words(&own->order))
            EACH_LANE (i)
                square[i] = sy_key_of(&own->order, square[i]);
        store_square(to, first + at * to->along.stride, rows, (int)sy_min(own->length - at, LANES),
                     square);
    }
}

SY_INLINE void store_places(const batching *own, char *first, int rows) {
    const sheet *to = &own->indices;
    for (int64_t at = 0; to->is_in_columns && at < own->length; at++)
        store_indices(first + at * to->along.stride, to->across.stride, rows,
                      PLACES_OF(own->columns[at]));
    for (int64_t at = 0; !to->is_in_columns && at < own->length; at += LANES) {
        words square[LANES];
        EACH_LANE (i)
            square[i] = PLACES_OF(own->columns[at + i]);
        transpose(square);
        for (int i = 0; i < rows; i++)
            store_indices(first + at * to->along.stride + i * to->across.stride, to->along.stride,
                          (int)sy_min(own->length - at, LANES), square[i]);
    }
}

/* For a batch at the address 0. Dense rows are fetched in the order of memory, and columns each in
 * its place. Each block has a turn at each level from its own on. */
SY_INLINE ahead ahead_of(const batching *own) {
    ahead made = {
        .left = own->from.is_in_columns
                    ? own->length
                    : sy_divide_up(own->length * LANES * own->from.along.size, SY_CACHE_LINE)};
    int64_t turns = sy_divide_up(own->length, BLOCK) *
                    (levels_of(sy_max(own->length, BLOCK)) - SY_NETWORK_LEVELS + 1);
    made.at_once = sy_divide_up(made.left, turns);
    SY_REPEAT (array, 2) {
        const sheet *lines = array ? &own->to : &own->from;
        int64_t batch = LANES * lines->across.stride;
        made.next[array] = (uintptr_t)(lines->is_in_columns          ? 2 * batch
                                       : sy_abs(batch) > AHEAD_BYTES ? batch
                                                                     : AHEAD_BYTES);
        made.pitches[array] = lines->is_in_columns ? lines->along.stride : SY_CACHE_LINE;
    }
    return made;
}

static void sort_rows(const sy_sort_work *work, sy_row row, int64_t count, char *buffer) {
    const sy_rows *all = &work->job->rows;
    const batching own = {work->order,
                          all->length,
                          sheet_of(all, SY_KEYS_IN),
                          sheet_of(all, SY_KEYS_OUT),
                          sheet_of(all, SY_INDICES_OUT),
                          (item *)buffer};
    const ahead later = ahead_of(&own);
    for (int64_t first = 0; first < count; first += LANES) {
        int rows = (int)sy_min(count - first, LANES);
        const char *from = row.from + first * own.from.across.stride;
        char *to = row.to + first * own.to.across.stride;
        words lost = load_columns(&own, from, rows);
        for (int64_t at = own.length; at <= sy_round_up(own.length, own.length > BLOCK ? BLOCK : 4);
             at++)
            own.columns[at] = PADDING;
        ahead lines = later;
        lines.next[0] += (uintptr_t)from;
        lines.next[1] += (uintptr_t)to;
        sort_columns(own.columns, own.length, &lines);
        for (unsigned lanes = bits_of(is_equal(lost, SPREAD(0))) ^ ((1U << LANES) - 1);
             lanes & ((1U << rows) - 1); lanes &= lanes - 1)
            restore_spaced(work, from + __builtin_ctz(lanes) * own.from.across.stride,
                           (word *)buffer + __builtin_ctz(lanes), sizeof(item) / sizeof(word));
        store_columns(&own, to, rows);
        if (WITH_PLACES)
            store_places(&own, row.indices + first * own.indices.across.stride, rows);
    }
}
