/* A sorted tile on its way back, from the threads' registers to the arrays. */

SY_PORTABLE void put_items(const tile *own, const item held[HELD], bool with_places, layout kind) {
    SY_REPEAT (i, HELD)
        own->shared->keys[held_spot(own, i, kind)] = held[i].key;
    if (with_places)
        SY_REPEAT (i, HELD)
            own->shared->places[held_spot(own, i, kind)] = held[i].place;
}

SY_PORTABLE bool is_stored(const tile *own, int slot) {
    int column = column_of(own, slot);
    return slot >> own->job->levels < own->rows && column >= own->core_begin &&
           column < own->core_end;
}

/* Gives this thread's tied words the bits of their own keys again. */
SY_PORTABLE void restore_bits(const tile *own, bool is_merging) {
    const sy_order *order = &own->job->order;
    _Pragma("unroll 1") for (int slot = SY_THREAD * HELD; slot < (SY_THREAD + 1) * HELD; slot++) {
        int spot = skewed(position_of(own, slot));
        word tied = is_stored(own, slot) ? own->shared->keys[spot] : (word)order->last_number;
        if (tied == (word)order->zero || tied == (word)order->nan)
            own->shared->keys[spot] = sy_exact_word(
                order, load_key(own, slot, source_of(own, own->shared->places[spot], is_merging)));
    }
}

/* Indices come in only where a tile has one row. */
SY_PORTABLE int64_t index_at(const tile *own, int spot, bool is_merging) {
    int64_t source = source_of(own, own->shared->places[spot], is_merging);
    return own->job->has_indices_in ? *(SY_GLOBAL int64_t *)element(own, SY_INDICES_IN, 0, source)
                                    : source;
}

SY_PORTABLE void store_key(const tile *own, int slot, int64_t index, word exact) {
    SY_GLOBAL char *to = element(own, SY_KEYS_OUT, slot, index);
    word key = sy_key_of(&own->job->order, exact);
    if (WORD_BITS == 32 && own->job->rows.key_bytes == 1)
        *to = (char)(key >> (WORD_BITS - 8));
    else
        *(SY_GLOBAL word *)to = key;
}

SY_PORTABLE void store_strided(const tile *own, bool is_merging) {
    _Pragma("unroll 1") for (int nth = 0; nth < HELD; nth++) {
        int slot = slot_to_move(own, SY_KEYS_OUT, nth), spot = skewed(position_of(own, slot));
        if (!is_stored(own, slot))
            continue;
        int64_t index = own->begin + column_of(own, slot);
        store_key(own, slot, index, own->shared->keys[spot]);
        if (own->job->rows.has_indices)
            *(SY_GLOBAL int64_t *)element(own, SY_INDICES_OUT, slot, index) =
                index_at(own, spot, is_merging);
    }
}

SY_PORTABLE bool is_stored_densely(const tile *own, int nth) {
    return (nth * SY_SORT_THREADS >= SY_WIDEST_HALO ||
            nth * SY_SORT_THREADS + SY_THREAD >= own->core_begin) &&
           nth * SY_SORT_THREADS < (own->rows - 1) * own->count + own->core_end - SY_THREAD;
}

SY_PORTABLE void store_dense(const tile *own, bool is_merging) {
    const sy_order *order = &own->job->order;
    SY_GLOBAL word *to = (SY_GLOBAL word *)own->first[SY_KEYS_OUT] + own->begin + SY_THREAD;
    word keys[HELD];
    SY_REPEAT (nth, HELD)
        keys[nth] = own->shared->keys[dense_spot(nth)];
    if (order->fold || order->flip)
        SY_REPEAT (nth, HELD)
            keys[nth] = sy_key_of(order, keys[nth]);
    if (own->core_begin == 0 && own->rows * own->core_end == SY_TILE_KEYS)
        SY_REPEAT (nth, HELD)
            to[nth * SY_SORT_THREADS] = keys[nth];
    else
        SY_REPEAT (nth, HELD)
            if (is_stored_densely(own, nth))
                to[nth * SY_SORT_THREADS] = keys[nth];
    if (!own->job->rows.has_indices)
        return;
    SY_GLOBAL int64_t *indices = (SY_GLOBAL int64_t *)own->first[SY_INDICES_OUT] + own->begin;
    _Pragma("unroll 4") for (int nth = 0; nth < HELD; nth++) {
        if (is_stored_densely(own, nth))
            indices[nth * SY_SORT_THREADS + SY_THREAD] = index_at(own, dense_spot(nth), is_merging);
    }
}

/* The output may be the input, so all keys are read before any is written. */
SY_PORTABLE void store_tile(const tile *own, const item held[HELD], bool with_places,
                            bool is_merging) {
    SY_BARRIER;
    WITH_LAYOUT(put_items, own, held, with_places);
    if (with_places && own->job->order.fold)
        restore_bits(own, is_merging);
    SY_BARRIER;
    if (is_dense(own, SY_KEYS_OUT, sizeof(word)) &&
        (!own->job->rows.has_indices || is_dense(own, SY_INDICES_OUT, sizeof(int64_t))))
        store_dense(own, is_merging);
    else
        store_strided(own, is_merging);
}
