/* Merges a row of a few sorted tiles in one pass. A key's place is its own in its tile, plus its
 * rank in each of the others, which pass through shared memory in turn. Earlier tiles win ties. The
 * searches have no branch, so only the loads from shared memory limit them. */

enum {
    SEARCHES = 8 /* at once */
};

SY_PORTABLE word word_after(const tile *own, unsigned bytes, int spots) {
    return ((SY_LOCAL const word *)((SY_LOCAL const char *)own->shared->keys + bytes))[spots];
}

/* Adds how many of the shared words are below each key's, or up to it. The skew of a sum of
 * distinct powers of two is the sum of their skews. */
SY_PORTABLE void add_ranks(const tile *own, const word *keys, bool counts_ties, int *places) {
    const word greatest = (word)own->job->order.nan;
    unsigned passed[SEARCHES]; /* in bytes */
    word bounds[SEARCHES];
    SY_REPEAT (i, SEARCHES) {
        word tied = sy_tied_word(&own->job->order, keys[i]);
        passed[i] = 0;
        bounds[i] = tied + (counts_ties && tied != greatest);
    }
    SY_REPEAT (level, SY_TILE_LEVELS)
        SY_REPEAT (i, SEARCHES) {
            int step = SY_TILE_KEYS / 2 >> level;
            if (word_after(own, passed[i], skewed(step - 1)) < bounds[i])
                passed[i] += skewed(step) * (unsigned)sizeof(word);
        }
    SY_REPEAT (i, SEARCHES) {
        unsigned spot = passed[i] / (unsigned)sizeof(word);
        int below = (int)(spot - spot / skewed(32)) + (word_after(own, passed[i], 0) < bounds[i]);
        places[i] += counts_ties && sy_tied_word(&own->job->order, keys[i]) == greatest
                         ? SY_TILE_KEYS
                         : below;
    }
}

/* Only a row's last tile has padding, which is below no word. */
SY_PORTABLE void load_rival(const tile *own, int64_t begin) {
    tile rival = *own;
    rival.sources[0] = begin;
    rival.count = clamped(own->job->rows.length - begin, SY_TILE_KEYS);
    if (!is_dense(own, SY_KEYS_IN, sizeof(word)))
        SY_REPEAT (nth, HELD)
            own->shared->keys[dense_spot(nth)] = (word)own->job->order.nan;
    load_tile(&rival, false);
}

SY_PORTABLE void run_ranks(tile *own) {
    const sy_order *order = &own->job->order;
    word keys[HELD];
    int places[HELD];
    SY_REPEAT (nth, HELD) {
        places[nth] = nth * SY_SORT_THREADS + SY_THREAD;
        keys[nth] =
            sy_exact_word(order, load_key(own, 0, own->begin + min(places[nth], own->count - 1)));
    }
    for (int begin = 0; begin < own->job->rows.length - SY_TILE_KEYS; begin += SY_TILE_KEYS) {
        SY_BARRIER;
        load_rival(own, begin < own->begin ? begin : begin + SY_TILE_KEYS);
        SY_BARRIER;
        SY_REPEAT (i, HELD / SEARCHES)
            add_ranks(own, keys + i * SEARCHES, begin < own->begin, places + i * SEARCHES);
    }
    SY_REPEAT (nth, HELD) {
        int column = nth * SY_SORT_THREADS + SY_THREAD;
        if (column >= own->count)
            continue;
        store_key(own, 0, places[nth], keys[nth]);
        if (own->job->rows.has_indices)
            *(SY_GLOBAL int64_t *)element(own, SY_INDICES_OUT, 0, places[nth]) =
                *(SY_GLOBAL int64_t *)element(own, SY_INDICES_IN, 0, own->begin + column);
    }
}
