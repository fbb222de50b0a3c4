/* One pass of a merge sort. A group makes one tile of two runs' merger. It finds what it needs of
 * each by bisection, and each thread does the same for its 16 slots (Odeh and others, "Merge path:
 * parallel merging made simple", 2012). The first run wins ties, which keeps the sort stable. */

SY_PORTABLE word word_at(const tile *own, bool is_shared, int64_t index) {
    const sy_order *order = &own->job->order;
    return is_shared ? own->shared->keys[skewed((int)index)]
                     : sy_tied_word(order, sy_exact_word(order, load_key(own, 0, index)));
}

/* How many of the merger's first count words come from the first run. */
SY_PORTABLE int64_t taken_from_first(const tile *own, bool is_shared, int64_t begin, int64_t middle,
                                     int64_t end, int64_t count) {
    int64_t low = max(count - (end - middle), (int64_t)0), high = min(count, middle - begin);
    while (low < high) {
        int64_t guess = (low + high) / 2;
        if (word_at(own, is_shared, begin + guess) <=
            word_at(own, is_shared, middle + count - 1 - guess))
            low = guess + 1;
        else
            high = guess;
    }
    return low;
}

SY_PORTABLE void find_sources(tile *own) {
    const int64_t run = own->job->run, length = own->job->rows.length;
    int64_t begin = own->begin & -2 * run, middle = min(begin + run, length);
    SY_LOCAL int64_t *taken = (SY_LOCAL int64_t *)own->shared->places;
    if (SY_THREAD < 2)
        taken[SY_THREAD] = taken_from_first(own, false, begin, middle, min(middle + run, length),
                                            own->begin - begin + SY_THREAD * own->count);
    SY_BARRIER;
    own->sources[0] = begin + taken[0];
    own->sources[1] = middle + (own->begin - begin - taken[0]);
    own->split = (int)(taken[1] - taken[0]);
}

SY_PORTABLE void run_merge(tile *own) {
    find_sources(own);
    load_tile(own, true);
    SY_BARRIER;
    int done = min(SY_THREAD * HELD, own->count);
    int first = (int)taken_from_first(own, true, 0, own->split, own->count, done);
    int second = own->split + done - first;
    item held[HELD];
    SY_REPEAT (i, HELD) {
        word a = word_at(own, true, min(first, SY_TILE_KEYS - 1));
        word b = word_at(own, true, min(second, SY_TILE_KEYS - 1));
        bool takes_first = second >= own->count || (first < own->split && a <= b);
        held[i].key = takes_first ? a : b;
        held[i].place = takes_first ? first++ : second++;
    }
    store_tile(own, held, own->job->rows.has_indices || own->job->order.fold, true);
}
