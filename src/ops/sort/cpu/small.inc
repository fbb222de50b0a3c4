/* One short run in up to 16 vectors. The order goes down the columns, so that most stages of the
 * bitonic merges need no shuffle, and a transposition ends it. */

enum {
    SMALL = SY_NETWORK_ITEMS * LANES
};

/* Orders each lane of low with its partner in high. The greater of the two lanes gets the greater
 * item, and bit tells which that is. */
SY_INLINE void order_lanes(item *low, item *high, int bits, int bit) {
    item least = *low, most = partner_items(*high, bits);
    order(&least, &most);
    *high = partner_items(choose_item(lanes_with(bit), least, most), bits);
    *low = choose_item(lanes_with(bit), most, least);
}

SY_INLINE void sort_vectors(item *held, int count) {
    SY_SORT_ITEMS(count, ORDER_HELD)
    SY_REPEAT (level, __builtin_ctz(LANES)) {
        SY_REPEAT (i, (count + 1) / 2)
            order_lanes(&held[i], &held[count - 1 - i], (2 << level) - 1, 1 << level);
        SY_REPEAT (lower, level)
            SY_REPEAT (i, count)
                order_lanes(&held[i], &held[i], 1 << (level - 1 - lower), 1 << (level - 1 - lower));
        SY_CLEAN_ITEMS(__builtin_ctz((unsigned)count), count, ORDER_HELD)
    }
}

/* The run fills more than half of the vectors. */
SY_INLINE void sort_in(sy_run run, int count) {
    item held[SY_NETWORK_ITEMS];
    words keys[SY_NETWORK_ITEMS], places[SY_NETWORK_ITEMS];
    SY_REPEAT (i, count)
        held[i] = i < count / 2 ? load_item(run, i * LANES) : load_padded(run, i * LANES);
    sort_vectors(held, count);
    SY_REPEAT (i, count) {
        keys[i] = held[i].key;
        places[i] = PLACES_OF(held[i]);
    }
    interleave(keys, count);
    if (WITH_PLACES)
        interleave(places, count);
    SY_REPEAT (i, count)
        if (i < count / 2)
            store_item(run, i * LANES, ITEM(keys[i], places[i]));
        else
            store_within(run, i * LANES, ITEM(keys[i], places[i]));
}

static void sort_small(sy_run run) {
    if (run.count > 8 * LANES)
        sort_in(run, 16);
    else if (run.count > 4 * LANES)
        sort_in(run, 8);
    else if (run.count > 2 * LANES)
        sort_in(run, 4);
    else if (run.count > LANES)
        sort_in(run, 2);
    else if (run.count > 1)
        sort_in(run, 1);
}
