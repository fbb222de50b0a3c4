/* A tile on its way between the arrays, shared memory and the threads' registers. It passes through
 * shared memory so that neighbouring threads touch neighbouring keys, whatever the layout. Before
 * this come a dialect, rows.h, order.inc, kernels.h and pairs.h. */

enum {
    HELD = SY_NETWORK_ITEMS,
    SKEWED_SLOTS = SY_TILE_KEYS + SY_TILE_KEYS / 32
};

typedef struct shared_tile {
    word keys[SKEWED_SLOTS];
    int places[SKEWED_SLOTS];
    int notes[3];
} shared_tile;

/* A word, and the slot that it came from. */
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

/* The skew keeps both a thread's 16 slots and neighbouring slots out of each other's banks. */
SY_PORTABLE int skewed(int slot) {
    return slot + (slot >> 5);
}

SY_PORTABLE int clamped(int64_t value, int most) {
    return value < most ? (int)value : most;
}

SY_PORTABLE void find_tile(tile *own) {
    const sy_sort_launch *job = own->job;
    unsigned line = SY_GROUP / job->segments;
    int rows = SY_TILE_KEYS >> job->levels;
    int64_t across = (int64_t)(line % job->tiles_across) * rows, at[SY_SORT_ARRAYS];
    sy_find_row(&job->rows, line / job->tiles_across, across, at);
    SY_REPEAT (i, SY_SORT_ARRAYS)
        own->first[i] += at[i];
    int64_t core = (int64_t)(SY_GROUP % job->segments) * job->segment;
    own->rows = clamped(job->rows.extents[0] - across, rows);
    own->core_begin = clamped(core, job->halo);
    own->sources[0] = own->begin = core - own->core_begin;
    own->core_end = clamped(job->rows.length - own->begin, own->core_begin + job->segment);
    own->split = own->count = clamped(job->rows.length - own->begin, own->core_end + job->halo);
}

SY_PORTABLE int column_of(const tile *own, int slot) {
    return slot & ((1 << own->job->levels) - 1);
}

SY_PORTABLE int64_t source_of(const tile *own, int column) {
    return column < own->split ? own->sources[0] + column : own->sources[1] + (column - own->split);
}

SY_PORTABLE SY_GLOBAL char *element(const tile *own, int array, int slot, int64_t index) {
    return own->first[array] +
           (slot >> own->job->levels) * own->job->rows.arrays[array].strides[0] +
           index * own->job->rows.arrays[array].step;
}

/* The nth slot that this thread moves. They run along the array's denser axis. */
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

/* Fills the shared keys with words. Returns whether they tell all of this thread's keys. Padding
 * ties with the last of all words, and has a later place. */
SY_PORTABLE bool load_tile(const tile *own) {
    const sy_order *order = &own->job->order;
    word lost = 0;
    _Pragma("unroll 4") for (int nth = 0; nth < HELD; nth++) {
        int slot = slot_to_move(own, SY_KEYS_IN, nth), column = column_of(own, slot);
        word exact = (word)order->nan;
        if (slot >> own->job->levels < own->rows && column < own->count)
            exact = sy_exact_word(order, load_key(own, slot, source_of(own, column)));
        word tied = sy_tied_word(order, exact);
        own->shared->keys[skewed(slot)] = tied;
        lost |= tied ^ exact;
    }
    return !lost;
}

SY_PORTABLE void take_items(const tile *own, item held[HELD]) {
    SY_REPEAT (i, HELD) {
        held[i].place = SY_THREAD * HELD + i;
        held[i].key = own->shared->keys[skewed(held[i].place)];
    }
}

SY_PORTABLE void share_items(const tile *own, const item held[HELD], bool with_places) {
    SY_BARRIER;
    SY_REPEAT (i, HELD) {
        own->shared->keys[skewed(SY_THREAD * HELD + i)] = held[i].key;
        if (with_places)
            own->shared->places[skewed(SY_THREAD * HELD + i)] = held[i].place;
    }
    SY_BARRIER;
}

SY_PORTABLE bool is_stored(const tile *own, int slot) {
    int column = column_of(own, slot);
    return slot >> own->job->levels < own->rows && column >= own->core_begin &&
           column < own->core_end;
}

/* Stores a slot's index, and gives a tied word the bits of its own key again. */
SY_PORTABLE void follow_place(const tile *own, int slot) {
    const sy_sort_launch *job = own->job;
    int64_t source = source_of(own, column_of(own, own->shared->places[skewed(slot)]));
    if (job->rows.has_indices)
        *(SY_GLOBAL int64_t *)element(own, SY_INDICES_OUT, slot,
                                      own->begin + column_of(own, slot)) =
            job->has_indices_in ? *(SY_GLOBAL int64_t *)element(own, SY_INDICES_IN, slot, source)
                                : source;
    SY_LOCAL word *tied = &own->shared->keys[skewed(slot)];
    if (job->order.fold && (*tied == (word)job->order.zero || *tied == (word)job->order.nan))
        *tied = sy_exact_word(&job->order, load_key(own, slot, source));
}

/* The output may be the input, so all keys are read before any is written. */
SY_PORTABLE void store_tile(const tile *own, const item held[HELD], bool with_places) {
    share_items(own, held, with_places);
    for (int nth = 0; with_places && nth < HELD; nth++) {
        int slot = slot_to_move(own, SY_KEYS_OUT, nth);
        if (is_stored(own, slot))
            follow_place(own, slot);
    }
    SY_BARRIER;
    for (int nth = 0; nth < HELD; nth++) {
        int slot = slot_to_move(own, SY_KEYS_OUT, nth);
        if (!is_stored(own, slot))
            continue;
        SY_GLOBAL char *to = element(own, SY_KEYS_OUT, slot, own->begin + column_of(own, slot));
        word key = sy_key_of(&own->job->order, own->shared->keys[skewed(slot)]);
        if (WORD_BITS == 32 && own->job->rows.key_bytes == 1)
            *to = (char)(key >> (WORD_BITS - 8));
        else
            *(SY_GLOBAL word *)to = key;
    }
}
