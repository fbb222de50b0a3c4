/* Many rows at once, one to a lane, so that a comparator is a minimum and a maximum with no
 * shuffle. The rows are turned into columns in a buffer. Blocks of 16 are sorted in registers, and
 * bitonic merges join them, three or four stages to a pass through the cache. Short rows run
 * against memory, and long ones against the vector units. */

enum {
    BLOCK = SY_NETWORK_ITEMS,
    SPAN_STAGES = 3 /* more items so far apart would not fit in one set of the cache */
};

SY_INLINE void sort_held(item *columns, int count) {
    item held[BLOCK];
    SY_REPEAT (i, count)
        held[i] = columns[i];
    SY_SORT_ITEMS(count, ORDER_HELD)
    SY_REPEAT (i, count)
        columns[i] = held[i];
}

static void sort_block(item *columns, int64_t count) {
    if (count > 12)
        sort_held(columns, 16);
    else if (count > 8)
        sort_held(columns, 12);
    else if (count > 4)
        sort_held(columns, 8);
    else
        sort_held(columns, 4);
}

static void clean_block(item *columns) {
    item held[BLOCK];
    SY_REPEAT (i, BLOCK)
        held[i] = columns[i];
    SY_CLEAN_ITEMS(SY_NETWORK_LEVELS, BLOCK, ORDER_HELD)
    SY_REPEAT (i, BLOCK)
        columns[i] = held[i];
}

/* A merge's first stages, on pieces of a power of two of columns. If it begins the merge, the upper
 * half is met from its end. Every comparator sends the greater item up, so the pieces past count
 * can be left out, and all that reads past it can share one column of padding. */
SY_INLINE void span(item *columns, int64_t count, int64_t piece, int stages, bool begins) {
    const int pieces = 1 << stages;
    for (int64_t i = 0; i < piece; i++) {
        item held[1 << SPAN_STAGES], *places[1 << SPAN_STAGES];
        SY_REPEAT (j, pieces) {
            bool is_upper = 2 * j >= pieces;
            int64_t at = j * piece + (begins && is_upper ? piece - 1 - i : i);
            held[j] = *(places[j] = columns + (is_upper ? sy_min(at, count) : at));
        }
        SY_REPEAT (j, pieces / 2)
            ORDER_HELD(j, begins ? pieces - 1 - j : j + pieces / 2);
        SY_CLEAN_ITEMS(stages - 1, pieces, ORDER_HELD)
        SY_REPEAT (j, pieces)
            *places[j] = held[j];
    }
}

static int levels_of(int64_t count) {
    return 64 - __builtin_clzll((uint64_t)count - 1);
}

/* Sorts two sorted halves if it begins a merge, and otherwise what the earlier stages left. */
static void merge(item *columns, int64_t count, bool begins) {
    if (count <= BLOCK) {
        clean_block(columns);
        return;
    }
    int levels = levels_of(count), stages = (int)sy_min(levels - SY_NETWORK_LEVELS, SPAN_STAGES);
    int64_t piece = (int64_t)1 << (levels - stages);
    SY_REPEAT (i, SPAN_STAGES)
        if (stages == i + 1 && begins)
            span(columns, count, piece, i + 1, true);
        else if (stages == i + 1)
            span(columns, count, piece, i + 1, false);
    for (int64_t at = 0; at < count; at += piece)
        merge(columns + at, sy_min(piece, count - at), false);
}

static void sort_columns(item *columns, int64_t count) {
    if (count <= BLOCK) {
        sort_block(columns, count);
        return;
    }
    int64_t half = (int64_t)1 << (levels_of(count) - 1);
    sort_columns(columns, half);
    sort_columns(columns + half, count - half);
    merge(columns, count, true);
}

/* Some rows of one array. If neighbouring rows are closer than a row's own elements, a vector is
 * a column as it stands. */
typedef struct sheet {
    char *first;
    spacing along, across;
    int rows;
    bool is_in_columns;
} sheet;

SY_INLINE sheet sheet_of(const sy_rows *rows, int array, const char *first, int count) {
    const sy_lines *lines = &rows->arrays[array];
    return (sheet){(char *)first,
                   {rows->key_bytes, lines->step},
                   {rows->key_bytes, lines->strides[0]},
                   count,
                   sy_abs(lines->strides[0]) < sy_abs(lines->step)};
}

/* Loads count columns from at on. With a constant width, the shuffles for the others fall away. */
SY_INLINE void load_square(const sheet *from, int64_t at, int count, words square[LANES]) {
    const char *first = from->first + at * from->along.stride;
    if (from->rows == LANES && is_of_words(from->along)) {
        EACH_LANE (i)
            square[i] = load_words(first + i * from->across.stride, count);
    } else {
        words some[LANES] = {0};
        for (int i = 0; i < from->rows; i++)
            some[i] = load_keys(first + i * from->across.stride, from->along, count);
        EACH_LANE (i)
            square[i] = some[i];
    }
    TRANSPOSE(square, LANES)
}

static words load_columns(const sy_sort_work *work, sheet from, item *columns) {
    const sy_order order = work->order;
    const int64_t length = work->job->rows.length;
    words lost = {0};
    for (int64_t at = 0; from.is_in_columns && at < length; at++) {
        words keys = load_keys(from.first + at * from.along.stride, from.across, from.rows);
        columns[at] = ITEM(encode_keys(&order, keys, &lost), SPREAD((word)at));
    }
    for (int64_t at = 0; !from.is_in_columns && at < length; at += LANES) {
        words square[LANES];
        load_square(&from, at, (int)sy_min(length - at, LANES), square);
        EACH_LANE (i)
            columns[at + i] = ITEM(encode_keys(&order, square[i], &lost), SPREAD((word)(at + i)));
    }
    return lost;
}

static void store_columns(const sy_sort_work *work, sheet to, const item *columns) {
    const sy_order order = work->order;
    const int64_t length = work->job->rows.length;
    for (int64_t at = 0; to.is_in_columns && at < length; at++)
        store_keys(to.first + at * to.along.stride, to.across, to.rows,
                   sy_key_of(&order, columns[at].key));
    for (int64_t at = 0; !to.is_in_columns && at < length; at += LANES) {
        char *first = to.first + at * to.along.stride;
        int count = (int)sy_min(length - at, LANES);
        words square[LANES], some[LANES];
        EACH_LANE (i)
            square[i] = sy_key_of(&order, columns[at + i].key);
        TRANSPOSE(square, LANES)
        if (to.rows == LANES && is_of_words(to.along)) {
            EACH_LANE (i)
                store_words(first + i * to.across.stride, count, square[i]);
            continue;
        }
        EACH_LANE (i)
            some[i] = square[i];
        for (int i = 0; i < to.rows; i++)
            store_keys(first + i * to.across.stride, to.along, count, some[i]);
    }
}

static void store_places(int64_t length, sheet to, const item *columns) {
    for (int64_t at = 0; to.is_in_columns && at < length; at++)
        store_indices(to.first + at * to.along.stride, to.across.stride, to.rows,
                      PLACES_OF(columns[at]));
    for (int64_t at = 0; !to.is_in_columns && at < length; at += LANES) {
        words square[LANES];
        EACH_LANE (i)
            square[i] = PLACES_OF(columns[at + i]);
        TRANSPOSE(square, LANES)
        for (int i = 0; i < to.rows; i++)
            store_indices(to.first + at * to.along.stride + i * to.across.stride, to.along.stride,
                          (int)sy_min(length - at, LANES), square[i]);
    }
}

static void sort_rows(const sy_sort_work *work, sy_row row, int count, char *buffer) {
    const sy_rows *rows = &work->job->rows;
    item *columns = (item *)buffer;
    words lost = load_columns(work, sheet_of(rows, SY_KEYS_IN, row.from, count), columns);
    for (int64_t at = rows->length; at <= sy_round_up(rows->length, BLOCK); at++)
        columns[at] = PADDING;
    sort_columns(columns, rows->length);
    if (is_any(lost))
        for (int lane = 0; lane < count; lane++)
            if (lost[lane])
                restore_spaced(work, row.from + lane * rows->arrays[SY_KEYS_IN].strides[0],
                               (word *)buffer + lane, sizeof(item) / sizeof(word));
    store_columns(work, sheet_of(rows, SY_KEYS_OUT, row.to, count), columns);
    if (WITH_PLACES)
        store_places(rows->length, sheet_of(rows, SY_INDICES_OUT, row.indices, count), columns);
}
