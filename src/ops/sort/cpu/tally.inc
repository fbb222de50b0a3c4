/* Counting a few distinct keys. Some vectors stay in registers while each known key is compared
 * with them, so it runs against the comparing units. */

enum {
    TALLIED_VECTORS = 8,
    TALLIED = TALLIED_VECTORS * LANES,
    TALLY_AHEAD = 2048 /* bytes that are fetched */
};

SY_INLINE bool tally_block(const word *keys, bool is_first, sy_tally *own) {
    words held[TALLIED_VECTORS];
    SY_REPEAT (i, TALLIED_VECTORS)
        held[i] = AT(keys + i * LANES);
    for (int kind = 0, seen = 0, searched = 0; seen < TALLIED; kind++) {
        if (kind == own->kinds) {
            if (is_first && kind == 2 && seen == 2) /* most rows have no repeats */
                return false;
            while (sy_tally_find(own, keys[searched]) < kind)
                searched++;
            if (!sy_tally_add(own, keys[searched++]))
                return false;
        }
        const words key = SPREAD((word)own->counts[kind].key);
        int found = 0;
        SY_REPEAT (i, TALLIED_VECTORS)
            found += __builtin_popcount(bits_of(is_equal(held[i], key)));
        own->counts[kind].count += found;
        seen += found;
    }
    return true;
}

/* The last block is filled up with the first kind, which is then counted down again. */
static bool tally(const char *first, int64_t count, sy_tally *own) {
    const word *keys = (const word *)first;
    for (; count >= TALLIED; keys += TALLIED, count -= TALLIED) {
        if (!tally_block(keys, own->kinds == 0, own))
            return false;
        for (size_t at = 0; at < sizeof(word) * TALLIED; at += SY_CACHE_LINE)
            __builtin_prefetch((const char *)keys + TALLY_AHEAD + at, 0, 2);
    }
    word last[TALLIED];
    SY_REPEAT (i, TALLIED_VECTORS) {
        int some = (int)sy_clamp(count - i * LANES, 0, LANES);
        AT(last + i * LANES) = choose(is_above(SPREAD(some), LANE_NUMBERS),
                                      load_words(keys + sy_min(i * LANES, count), some),
                                      SPREAD((word)own->counts[0].key));
    }
    own->counts[0].count -= TALLIED - count;
    return tally_block(last, false, own);
}

static word word_of_count(const sy_order *order, sy_count own) {
    return sy_tied_word(order, sy_exact_word(order, SPREAD((word)own.key)))[0];
}

static bool order_tally(const sy_order *order, sy_tally *own) {
    word found[SY_FEW_KEYS];
    for (int i = 0; i < own->kinds; i++) {
        sy_count next = own->counts[i];
        word tied = word_of_count(order, next);
        int at = i;
        for (; at > 0 && found[at - 1] > tied; at--) {
            found[at] = found[at - 1];
            own->counts[at] = own->counts[at - 1];
        }
        if (at > 0 && found[at - 1] == tied)
            return false;
        found[at] = tied;
        own->counts[at] = next;
    }
    return true;
}
