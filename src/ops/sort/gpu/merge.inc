/* One pass of a merge sort. A group makes one tile of two runs' merger. It finds what it needs of
 * each by a search, and each thread does the same for its 16 slots (Odeh and others, "Merge path:
 * parallel merging made simple", 2012). The first run wins ties, which keeps the sort stable. */

enum {
    GUESSES = 15
};

SY_PORTABLE word word_at(const tile *own, bool is_shared, int64_t index) {
    const sy_order *order = &own->job->order;
    return is_shared ? own->shared->keys[skewed((int)index)]
                     : sy_tied_word(order, sy_exact_word(order, load_key(own, 0, index)));
}

/* Two runs, and how many of their merger's first words are asked about. */
typedef struct merger {
    int64_t begin, middle, end, count;
} merger;

SY_PORTABLE int64_t fewest_from_first(merger of) {
    return max(of.count - (of.end - of.middle), (int64_t)0);
}

SY_PORTABLE int64_t most_from_first(merger of) {
    return min(of.count, of.middle - of.begin);
}

/* Whether more than so many come from the first run. The guess is from the fewest to below the
 * most. */
SY_PORTABLE bool takes_more(const tile *own, bool is_shared, merger of, int64_t guess) {
    return word_at(own, is_shared, of.begin + guess) <=
           word_at(own, is_shared, of.middle + of.count - 1 - guess);
}

SY_PORTABLE int taken_from_first(const tile *own, merger of) {
    int low = (int)fewest_from_first(of), high = (int)most_from_first(of);
    while (low < high) {
        int guess = (low + high) / 2;
        if (takes_more(own, true, of, guess))
            low = guess + 1;
        else
            high = guess;
    }
    return low;
}

/* Each step through memory is slow, so for each end of the tile, several threads try a
 * guess each. */
SY_PORTABLE void find_sources(tile *own) {
    const int64_t run = own->job->run, length = own->job->rows.length;
    const int end = SY_THREAD / GUESSES % 2;
    int64_t begin = own->begin & -2 * run, middle = min(begin + run, length), step = 1;
    merger of = {begin, middle, min(middle + run, length), own->begin - begin + end * own->count};
    int64_t found = fewest_from_first(of);
    while (step * (GUESSES + 1) <= run)
        step *= GUESSES + 1;
    for (SY_LOCAL int *answers = own->shared->places + 4; step > 0;
         step /= GUESSES + 1, answers += 2 * GUESSES) {
        int64_t guess = found + (SY_THREAD % GUESSES + 1) * step - 1;
        if (SY_THREAD < 2 * GUESSES)
            answers[SY_THREAD] = guess < most_from_first(of) && takes_more(own, false, of, guess);
        SY_BARRIER;
        int passed = 0;
        SY_REPEAT (i, GUESSES)
            passed += answers[end * GUESSES + i];
        found += passed * step;
    }
    SY_LOCAL int64_t *taken = (SY_LOCAL int64_t *)own->shared->places;
    if (SY_THREAD == end * GUESSES)
        taken[end] = found;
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
    merger in_tile = {0, own->split, own->count, done};
    int first = taken_from_first(own, in_tile);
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
