/* Sorts each row of a tile. A thread sorts its 16 keys by Batcher's network, and bitonic merges
 * join the threads of a row: by shuffles within a warp where the dialect has them, and otherwise
 * through shared memory. */

SY_PORTABLE bool is_after(item a, item b) {
    if (WORD_BITS == 32)
        return (int64_t)a.key * 0x100000000 + (unsigned)a.place >
               (int64_t)b.key * 0x100000000 + (unsigned)b.place;
    return (a.key > b.key) | ((a.key == b.key) & (a.place > b.place));
}

/* Leaves the lesser of two items in own, or the greater. */
SY_PORTABLE void keep_one(item *own, item other, bool keeps_lesser, bool with_places) {
    if (!with_places)
        own->key = keeps_lesser == (own->key > other.key) ? other.key : own->key;
    else
        *own = chosen(keeps_lesser == is_after(*own, other), other, *own);
}

/* Comparisons keep one kind of unit busy. A dialect whose multipliers are as fast has them find
 * most of the greater keys, through a factor of 1 that the compiler cannot see. */
SY_PORTABLE word greater(const tile *own, word a, word b, word least, bool may_multiply) {
#if defined(SY_MULTIPLIES_FAST) && WORD_BITS == 32
    uword one = own->job->one;
    if (may_multiply)
        return (word)((uword)least * -one + ((uword)a * one + (uword)b));
#endif
    return max(a, b);
}

SY_PORTABLE void order(const tile *own, item *low, item *high, bool may_multiply,
                       bool with_places) {
    if (with_places) {
        swap_if(is_after(*low, *high), low, high, true);
        return;
    }
    word least = min(low->key, high->key);
    high->key = greater(own, low->key, high->key, least, may_multiply);
    low->key = least;
}

#define ORDER_HELD(low, high) order(own, &held[low], &held[high], (low) % 3 != 0, with_places)

SY_PORTABLE void sort_held(const tile *own, item held[HELD], bool with_places) {
    SY_REPEAT (level, SY_NETWORK_LEVELS)
        if (level < own->job->levels)
            SY_MERGE_RUNS(level, HELD, ORDER_HELD)
}

#ifdef SY_SHUFFLE
#define SHUFFLING_THREADS 32
#else
#define SHUFFLING_THREADS 1
#define SY_SHUFFLE(value, bits) (value)
#endif

/* The ith item of the thread that differs in these bits. */
SY_PORTABLE item item_of(const tile *own, const item held[HELD], int bits, int i, bool shuffles,
                         bool with_places) {
    item other = {0, 0};
    int slot = skewed((SY_THREAD ^ bits) * HELD) + i;
    other.key = shuffles ? SY_SHUFFLE(held[i].key, bits) : own->shared->keys[slot];
    if (with_places)
        other.place = shuffles ? SY_SHUFFLE(held[i].place, bits) : own->shared->places[slot];
    return other;
}

/* A stage between threads that differ in a bit. One that begins a merge mirrors the lower bits too,
 * and the items. */
SY_PORTABLE void exchange(const tile *own, item held[HELD], int bit, bool begins, bool shuffles,
                          bool with_places) {
    int bits = begins ? 2 * bit - 1 : bit;
    SY_REPEAT (i, HELD / 2) {
        int j = HELD - 1 - i;
        item for_i = item_of(own, held, bits, begins ? j : i, shuffles, with_places);
        item for_j = item_of(own, held, bits, begins ? i : j, shuffles, with_places);
        keep_one(&held[i], for_i, !(SY_THREAD & bit), with_places);
        keep_one(&held[j], for_j, !(SY_THREAD & bit), with_places);
    }
}

/* The rest of a merge from this bit down, as far as it goes without a barrier. */
SY_PORTABLE void merge_down(const tile *own, item held[HELD], int bit, bool begins,
                            bool with_places) {
    if (bit < SHUFFLING_THREADS)
        exchange(own, held, bit, true, true, with_places);
    else if (begins)
        exchange(own, held, bit, true, false, with_places);
    else
        exchange(own, held, bit, false, false, with_places);
    if (bit > SHUFFLING_THREADS)
        return;
    _Pragma("unroll 1") while (SHUFFLING_THREADS > 1 && (bit /= 2) > 0) {
        exchange(own, held, bit, false, true, with_places);
    }
    SY_CLEAN_ITEMS(SY_NETWORK_LEVELS, HELD, ORDER_HELD)
}

/* The code between barriers is there once with places and once without, and the barriers only once,
 * which OpenCL's compilers for CPUs need. */
SY_PORTABLE void run_network(tile *own) {
    item held[HELD];
    const bool with_places = take_tile(own, held, false);
    if (with_places)
        sort_held(own, held, true);
    else
        sort_held(own, held, false);
    for (int top = 1, bit = 1; top * HELD < 1 << own->job->levels;) {
        if (bit >= SHUFFLING_THREADS) {
            SY_BARRIER;
            put_items(own, held, with_places, UNPADDED);
            SY_BARRIER;
        }
        if (with_places)
            merge_down(own, held, bit, bit == top, true);
        else
            merge_down(own, held, bit, bit == top, false);
        top *= bit > SHUFFLING_THREADS ? 1 : 2;
        bit = bit > SHUFFLING_THREADS ? bit / 2 : top;
    }
    store_tile(own, held, with_places, false);
}
