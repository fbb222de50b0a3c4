/* A tile, and its way from the arrays to the threads' registers. It passes through
 * shared memory so that neighbouring threads touch neighbouring keys, whatever the layout. Before
 * this come a dialect, rows.h, order.inc, kernels.h and pairs.h.
 *
 * The threads hold slots, of which each row has a power of two. Shared memory has positions, with
 * no padding between the rows, so that a dense tile gets there by a plain copy. */

enum {
    HELD = SY_NETWORK_ITEMS,
    SKEWED_SLOTS = SY_TILE_KEYS + SY_TILE_KEYS / 32,
    SPARE_SPOT = SKEWED_SLOTS - 1
};

typedef struct shared_tile {
    word keys[SKEWED_SLOTS];
    int places[SKEWED_SLOTS];
    int notes[4];
} shared_tile;

/* A word, and the column that it came from. */
typedef struct item {
    word key;
    int place;
} item;

typedef struct tile {
    const sy_sort_launch *job;
    SY_LOCAL shared_tile *shared;
    SY_GLOBAL char *first[SY_SORT_ARRAYS]; /* of its first row */
    SY_GLOBAL int *state;
    /* Its slots are a row's keys from begin on, of which it stores those in the core. */
    int64_t begin;
    int rows, count, core_begin, core_end;
    /* A merge reads from two places: the slots before split from one, and the rest from another. */
    int split;
    int64_t sources[2];
} tile;

SY_PORTABLE item chosen(bool condition, item then, item otherwise) {
    item made = {condition ? then.key : otherwise.key, condition ? then.place : otherwise.place};
    return made;
}

SY_PORTABLE bool swap_if(bool swaps, item *a, item *b, bool with_places) {
    item to_a = chosen(swaps, *b, *a), to_b = chosen(swaps, *a, *b);
    a->key = to_a.key, b->key = to_b.key;
    if (with_places)
        a->place = to_a.place, b->place = to_b.place;
    return swaps;
}

/* The skew keeps both a thread's 16 slots and neighbouring slots out of each other's banks. */
SY_PORTABLE int skewed(int slot) {
    return slot + (slot >> 5);
}

SY_PORTABLE int clamped(int64_t value, int most) {
    return value < most ? (int)value : most;
}

/* Most launches need no division. */
SY_PORTABLE unsigned quotient(unsigned value, unsigned divisor) {
    return divisor == 1 ? value : value < divisor ? 0 : value / divisor;
}

SY_PORTABLE void find_tile(tile *own) {
    const sy_sort_launch *job = own->job;
    unsigned line = quotient(SY_GROUP, job->segments), sheet = quotient(line, job->tiles_across);
    int rows = SY_TILE_KEYS >> job->levels;
    int64_t across = (int64_t)(line - sheet * job->tiles_across) * rows, at[SY_SORT_ARRAYS];
    sy_find_row(&job->rows, sheet, across, at);
    SY_REPEAT (i, SY_SORT_ARRAYS)
        own->first[i] += at[i];
    int64_t core = (int64_t)(SY_GROUP - line * job->segments) * job->segment;
    own->rows = clamped(job->rows.extents[0] - across, rows);
    own->core_begin = clamped(core, job->halo);
    own->sources[0] = own->begin = core - own->core_begin;
    own->core_end = clamped(job->rows.length - own->begin, own->core_begin + job->segment);
    own->split = own->count = clamped(job->rows.length - own->begin, own->core_end + job->halo);
}

SY_PORTABLE int column_of(const tile *own, int slot) {
    return slot & ((1 << own->job->levels) - 1);
}

SY_PORTABLE int position_of(const tile *own, int slot) {
    return (slot >> own->job->levels) * own->count + column_of(own, slot);
}

SY_PORTABLE int64_t source_of(const tile *own, int column, bool is_merging) {
    return is_merging && column >= own->split ? own->sources[1] + (column - own->split)
                                              : own->sources[0] + column;
}

SY_PORTABLE SY_GLOBAL char *element(const tile *own, int array, int slot, int64_t index) {
    return own->first[array] +
           (slot >> own->job->levels) * own->job->rows.arrays[array].strides[0] +
           index * own->job->rows.arrays[array].step;
}

/* Whether an array's elements, of this size, lie as the positions do. */
SY_PORTABLE bool is_dense(const tile *own, int array, int size) {
    const sy_lines *lines = &own->job->rows.arrays[array];
    return own->job->rows.key_bytes == sizeof(word) && lines->step == size &&
           (own->rows == 1 || lines->strides[0] == own->count * size);
}

/* The nth position that this thread moves in a dense tile, in shared memory. */
SY_PORTABLE int dense_spot(int nth) {
    return skewed(SY_THREAD) + nth * skewed(SY_SORT_THREADS);
}

/* The nth slot that it moves in any other. They run along the array's denser axis. */
SY_PORTABLE int slot_to_move(const tile *own, int array, int nth) {
    int64_t across = own->job->rows.arrays[array].strides[0];
    int64_t along = own->job->rows.arrays[array].step;
    int turn = nth * SY_SORT_THREADS + SY_THREAD, row_bits = SY_TILE_LEVELS - own->job->levels;
    if ((across < 0 ? -across : across) >= (along < 0 ? -along : along) || own->rows == 1)
        return turn;
    return (turn & ((1 << row_bits) - 1)) << own->job->levels | turn >> row_bits;
}

SY_PORTABLE word load_key(const tile *own, int slot, int64_t index) {
    SY_GLOBAL const char *from = element(own, SY_KEYS_IN, slot, index);
    if (WORD_BITS == 32 && own->job->rows.key_bytes == 1)
        return (word)((uword)(unsigned char)*from << (WORD_BITS - 8));
    return *(SY_GLOBAL const word *)from;
}

/* Notes in lost any bits of a key that its word does not tell. */
SY_PORTABLE word word_of(const sy_order *order, word key, word *lost) {
    word exact = sy_exact_word(order, key), tied = sy_tied_word(order, exact);
    *lost |= tied ^ exact;
    return tied;
}

/* Fills the shared keys with words. Returns whether they tell all of this thread's keys. Padding
 * ties with the last of all words, and has a later place. */
SY_PORTABLE bool load_tile(const tile *own, bool is_merging) {
    const sy_order *order = &own->job->order;
    word lost = 0, keys[HELD], padding = sy_key_of(order, (word)order->nan);
    if (!is_dense(own, SY_KEYS_IN, sizeof(word))) {
        _Pragma("unroll 4") for (int nth = 0; nth < HELD; nth++) {
            int slot = slot_to_move(own, SY_KEYS_IN, nth), column = column_of(own, slot);
            word key = slot >> own->job->levels < own->rows && column < own->count
                           ? load_key(own, slot, source_of(own, column, is_merging))
                           : padding;
            if (column < own->count)
                own->shared->keys[skewed(position_of(own, slot))] = word_of(order, key, &lost);
        }
        return !lost;
    }
    SY_GLOBAL const word *from = (SY_GLOBAL const word *)own->first[SY_KEYS_IN];
    int left = own->rows * own->count - SY_THREAD;
    if (own->rows * own->count == SY_TILE_KEYS)
        SY_REPEAT (nth, HELD)
            keys[nth] = from[source_of(own, nth * SY_SORT_THREADS + SY_THREAD, is_merging)];
    else
        SY_REPEAT (nth, HELD)
            keys[nth] = nth * SY_SORT_THREADS < left
                            ? from[source_of(own, nth * SY_SORT_THREADS + SY_THREAD, is_merging)]
                            : padding;
    if (order->fold)
        SY_REPEAT (nth, HELD)
            keys[nth] = word_of(order, keys[nth], &lost);
    else if (order->flip)
        SY_REPEAT (nth, HELD)
            keys[nth] ^= (word)order->flip;
    SY_REPEAT (nth, HELD)
        own->shared->keys[dense_spot(nth)] = keys[nth];
    return !lost;
}

/* Each layout has code of its own, since addresses would otherwise cost as much as short rows'
 * sorting. */
typedef enum layout {
    UNPADDED,
    ONE_ROW_A_THREAD,
    SEVERAL_ROWS_A_THREAD
} layout;

#define WITH_LAYOUT(function, own, ...)                                                            \
    ((own)->count == 1 << (own)->job->levels ? function(own, __VA_ARGS__, UNPADDED)                \
     : (own)->job->levels >= SY_NETWORK_LEVELS                                                     \
         ? function(own, __VA_ARGS__, ONE_ROW_A_THREAD)                                            \
         : function(own, __VA_ARGS__, SEVERAL_ROWS_A_THREAD))

/* Where this thread's ith slot is in shared memory. All padding shares a spare place. */
SY_PORTABLE int held_spot(const tile *own, int i, layout kind) {
    int first = SY_THREAD * HELD;
    if (kind == UNPADDED)
        return skewed(first) + i;
    int spot =
        skewed(position_of(own, first) + (kind == ONE_ROW_A_THREAD ? i : position_of(own, i)));
    int column = kind == ONE_ROW_A_THREAD ? i : column_of(own, i);
    return column < own->count - column_of(own, first) ? spot : SPARE_SPOT;
}

SY_PORTABLE void take_keys(const tile *own, item held[HELD], layout kind) {
    SY_REPEAT (i, HELD)
        held[i].key = own->shared->keys[held_spot(own, i, kind)];
}

/* Loads the tile, and gives each thread its words. Returns whether places must go along: if indices
 * are wanted, or some key's bits would be lost without. */
SY_PORTABLE bool take_tile(const tile *own, item held[HELD], bool wants_places) {
    SY_LOCAL int *needs_places = &own->shared->notes[3];
    if (SY_THREAD == 0) {
        *needs_places = wants_places || own->job->rows.has_indices;
        own->shared->keys[SPARE_SPOT] = (word)own->job->order.nan;
    }
    SY_BARRIER;
    if (!load_tile(own, false))
        *needs_places = 1;
    SY_BARRIER;
    WITH_LAYOUT(take_keys, own, held);
    if (*needs_places)
        SY_REPEAT (i, HELD)
            held[i].place = column_of(own, SY_THREAD * HELD + i);
    return *needs_places;
}
