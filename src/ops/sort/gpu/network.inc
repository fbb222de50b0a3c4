/* Sorts each row of a tile. A thread sorts its 16 keys by Batcher's network, and bitonic merges
 * join the threads of a row: by shuffles within a warp where the dialect has them, and otherwise
 * through shared memory. */

/* Leaves the lesser of two items in own, or the greater. */
SY_PORTABLE void keep_one(item *own, item other, bool keeps_lesser, bool with_places) {
    if (!with_places)
        own->key = keeps_lesser ? min(own->key, other.key) : max(own->key, other.key);
    else if (keeps_lesser ==
             (own->key > other.key || (own->key == other.key && own->place > other.place)))
        *own = other;
}

SY_PORTABLE void order(item *low, item *high, bool with_places) {
    item former = *low;
    keep_one(low, *high, true, with_places);
    keep_one(high, former, false, with_places);
}

#define ORDER_HELD(low, high) order(&held[low], &held[high], with_places)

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

/* A stage between threads that differ in a bit, and after the last such, the stages within each.
 * One that begins a merge mirrors the lower bits too, and the items. */
SY_PORTABLE void cross(const tile *own, item held[HELD], int bit, bool begins, bool with_places) {
    int bits = begins ? 2 * bit - 1 : bit;
    item others[HELD];
    if (SHUFFLING_THREADS > 1 && bit < SHUFFLING_THREADS)
        SY_REPEAT (i, HELD) {
            item offered = begins ? held[HELD - 1 - i] : held[i];
            others[i].key = SY_SHUFFLE(offered.key, bits);
            others[i].place = with_places ? SY_SHUFFLE(offered.place, bits) : 0;
        }
    else
        SY_REPEAT (i, HELD) {
            int slot = skewed((SY_THREAD ^ bits) * HELD) + (begins ? HELD - 1 - i : i);
            others[i].key = own->shared->keys[slot];
            others[i].place = with_places ? own->shared->places[slot] : 0;
        }
    SY_REPEAT (i, HELD)
        keep_one(&held[i], others[i], !(SY_THREAD & bit), with_places);
    if (bit == 1)
        SY_CLEAN_ITEMS(SY_NETWORK_LEVELS, HELD, ORDER_HELD)
}

/* Places go along if indices are wanted, or if some key's bits would be lost without. The code
 * between barriers is there once for each case, and the barriers only once, which OpenCL's
 * compilers for CPUs need. */
SY_PORTABLE void run_network(tile *own) {
    if (SY_THREAD == 0)
        own->shared->notes[0] = own->job->rows.has_indices;
    SY_BARRIER;
    if (!load_tile(own))
        own->shared->notes[0] = 1;
    SY_BARRIER;
    const bool with_places = own->shared->notes[0];
    item held[HELD];
    take_items(own, held);
    if (with_places)
        sort_held(own, held, true);
    else
        sort_held(own, held, false);
    for (int top = 1, bit = 1; top * HELD < 1 << own->job->levels;) {
        if (SHUFFLING_THREADS == 1 || bit >= SHUFFLING_THREADS)
            share_items(own, held, with_places);
        if (with_places)
            cross(own, held, bit, bit == top, true);
        else
            cross(own, held, bit, bit == top, false);
        top *= bit == 1 ? 2 : 1;
        bit = bit == 1 ? top : bit / 2;
    }
    store_tile(own, held, with_places);
}
