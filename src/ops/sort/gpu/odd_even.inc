/* Many phases of the odd-even sort on one tile. A thread keeps 16 keys in registers, so only an odd
 * phase needs its neighbours', at one barrier to two phases. A segment's halo goes wrong from the
 * outside in, one key a phase, and so its core stays right for as many phases as the halo is wide.
 */

SY_PORTABLE bool swap_if_above(item *low, item *high, bool may) {
    item former = *low;
    bool swaps = may && low->key > high->key;
    *low = swaps ? *high : former;
    *high = swaps ? former : *high;
    return swaps;
}

/* Shows a thread's first and last items to its neighbours. Rounds use two sets of slots in turn. */
SY_PORTABLE int edge_slot(int round, int side, int thread) {
    return (round % 2 * 2 + side) * SY_SORT_THREADS + thread;
}

SY_PORTABLE bool run_odd_phase(const tile *own, item held[HELD], int round) {
    const int first = SY_THREAD * HELD;
    bool swapped = false;
    SY_REPEAT (side, 2)
        if (column_of(own, first + side * HELD) != 0) {
            int slot = edge_slot(round, !side, SY_THREAD + 2 * side - 1);
            item other = {own->shared->keys[slot], own->shared->places[slot]};
            swapped |= side ? swap_if_above(&held[HELD - 1], &other, true)
                            : swap_if_above(&other, &held[0], true);
        }
    SY_REPEAT (pair, HELD / 2 - 1)
        swapped |= swap_if_above(&held[2 * pair + 1], &held[2 * pair + 2],
                                 column_of(own, 2 * pair + 2) != 0);
    return swapped;
}

/* Returns the phases up to the last in which this thread's keys moved. Each round has a note for
 * whether anything swapped in its even phase or the odd one before. If not, the tile is sorted. */
SY_PORTABLE int run_phases(const tile *own, item held[HELD]) {
    SY_LOCAL int *notes = own->shared->notes;
    int moved = 0;
    for (int round = 0; 2 * round < own->job->phases; round++) {
        SY_REPEAT (pair, HELD / 2)
            if (swap_if_above(&held[2 * pair], &held[2 * pair + 1], true))
                moved = 2 * round + 1;
        SY_REPEAT (side, 2) {
            own->shared->keys[edge_slot(round, side, SY_THREAD)] = held[side * (HELD - 1)].key;
            own->shared->places[edge_slot(round, side, SY_THREAD)] = held[side * (HELD - 1)].place;
        }
        if (moved >= 2 * round)
            notes[round % 3] = 1;
        if (SY_THREAD == 0)
            notes[(round + 1) % 3] = 0;
        SY_BARRIER;
        if (!notes[round % 3])
            break;
        if (run_odd_phase(own, held, round))
            moved = 2 * round + 2;
    }
    return moved;
}

SY_PORTABLE void run_odd_even(tile *own) {
    const sy_sort_launch *job = own->job;
    /* The state only grows, and only if this is false, so all threads agree. */
    if (job->has_state && *own->state < job->least_swapped)
        return;
    item held[HELD];
    load_tile(own);
    SY_BARRIER;
    take_items(own, held);
    SY_BARRIER;
    int moved = run_phases(own, held);
    if (job->has_state && moved && is_stored(own, SY_THREAD * HELD) &&
        *own->state < job->phases_done + moved)
        SY_ATOMIC_MAX(own->state, job->phases_done + moved);
    store_tile(own, held, true);
}
