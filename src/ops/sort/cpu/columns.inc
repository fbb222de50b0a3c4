/* Many rows at once, one to a lane, so that a comparator is a minimum and a maximum with no
 * shuffle. Blocks of 16 columns are sorted in registers, and bitonic merges join them, three or
 * four stages to a pass through the cache. It runs against the one vector store of a cycle. */

enum {
    BLOCK = SY_NETWORK_ITEMS,
    SPAN_STAGES = VECTOR_BYTES == 64 && !WITH_PLACES ? 4 : 3, /* as the registers allow */
    /* Columns a page apart share a set of the cache, which has room for only 8 of them. */
    PAGE_LEVELS = 6
};

/* Lines that a later batch of rows will read and write. A few are fetched before each block's turn,
 * which spreads them over the sort. The addresses may be past their arrays. */
typedef struct ahead {
    uintptr_t next[2];
    int64_t pitches[2], left, at_once;
} ahead;

SY_INLINE void fetch_lines(ahead *lines) {
    ahead own = *lines;
    for (int64_t end = sy_max(own.left - own.at_once, 0); own.left > end; own.left--)
        SY_REPEAT (i, 2) {
            __builtin_prefetch((void *)own.next[i], 0, 2); /* NOLINT(performance-no-int-to-ptr) */
            own.next[i] += (uintptr_t)own.pitches[i];
        }
    lines->next[0] = own.next[0];
    lines->next[1] = own.next[1];
    lines->left = own.left;
}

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
static void merge(item *columns, int64_t count, bool begins, ahead *next) {
    if (count <= BLOCK) {
        fetch_lines(next);
        clean_block(columns);
        return;
    }
    int levels = levels_of(count), stages = (int)sy_min(levels - SY_NETWORK_LEVELS, SPAN_STAGES);
    stages -= stages > 3 && levels - stages >= PAGE_LEVELS;
    int64_t piece = (int64_t)1 << (levels - stages);
    SY_REPEAT (i, SPAN_STAGES)
        if (stages == i + 1 && begins)
            span(columns, count, piece, i + 1, true);
        else if (stages == i + 1)
            span(columns, count, piece, i + 1, false);
    for (int64_t at = 0; at < count; at += piece)
        merge(columns + at, sy_min(piece, count - at), false, next);
}

static void sort_columns(item *columns, int64_t count, ahead *next) {
    if (count <= BLOCK) {
        fetch_lines(next);
        sort_block(columns, count);
        return;
    }
    int64_t half = (int64_t)1 << (levels_of(count) - 1);
    sort_columns(columns, half, next);
    sort_columns(columns + half, count - half, next);
    merge(columns, count, true, next);
}
