/* Many phases of the odd-even sort on one tile. A thread keeps 16 keys in registers, so only an odd
 * phase needs its neighbours', at one barrier to two phases. A segment's halo goes wrong from the
 * outside in, one key a phase, and so its core stays right for as many phases as the halo
 * is wide. */

#define SWAP_IF_ABOVE(low, high, may)                                                              \
    swap_if((may) & ((low).key > (high).key), &(low), &(high), with_places)

/* Shows a thread's first and last items to its neighbours. Rounds use two sets of slots in turn. */
SY_PORTABLE int edge_slot(int round, int side, int thread) {
    return (round % 2 * 2 + side) * SY_SORT_THREADS + thread;
}

SY_PORTABLE bool run_even_phase(const tile *own, item held[HELD], int round, bool with_places) {
    bool swapped = false;
    SY_REPEAT (pair, HELD / 2)
        swapped |= SWAP_IF_ABOVE(held[2 * pair], held[2 * pair + 1], true);
    SY_REPEAT (side, 2) {
        own->shared->keys[edge_slot(round, side, SY_THREAD)] = held[side * (HELD - 1)].key;
        if (with_places)
            own->shared->places[edge_slot(round, side, SY_THREAD)] = held[side * (HELD - 1)].place;
    }
    return swapped;
}

SY_PORTABLE bool run_odd_phase(const tile *own, item held[HELD], int round, bool with_places) {
    item others[2];
    SY_REPEAT (side, 2) {
        int slot = edge_slot(round, !side, (SY_THREAD + 2 * side - 1) & (SY_SORT_THREADS - 1));
        others[side].key = own->shared->keys[slot];
        others[side].place = with_places ? own->shared->places[slot] : 0;
    }
    bool swapped = false;
    SY_REPEAT (pair, HELD / 2 - 1)
        swapped |= SWAP_IF_ABOVE(held[2 * pair + 1], held[2 * pair + 2],
                                 !with_places || column_of(own, 2 * pair + 2) != 0);
    swapped |= SWAP_IF_ABOVE(others[0], held[0], column_of(own, SY_THREAD * HELD) != 0);
    return swapped |
           SWAP_IF_ABOVE(held[HELD - 1], others[1], column_of(own, (SY_THREAD + 1) * HELD) != 0);
}

/* Returns the phases up to the last in which this thread's keys moved. Each round has a note for
 * whether anything swapped in its even phase or the odd one before. If not, the tile is sorted. */
SY_PORTABLE int run_phases(const tile *own, item held[HELD], bool with_places) {
    SY_LOCAL int *notes = own->shared->notes;
    int moved = 0;
    for (int round = 0, note = 0; 2 * round < own->job->phases; round++) {
        if (with_places ? run_even_phase(own, held, round, true)
                        : run_even_phase(own, held, round, false))
            moved = 2 * round + 1;
        int next = note == 2 ? 0 : note + 1;
        if (moved >= 2 * round)
            notes[note] = 1;
        if (SY_THREAD == 0)
            notes[next] = 0;
        SY_BARRIER;
        bool is_sorted = !notes[note];
        if (with_places ? run_odd_phase(own, held, round, true)
                        : run_odd_phase(own, held, round, false))
            moved = 2 * round + 2;
        if (is_sorted)
            break;
        note = next;
    }
    return moved;
}

SY_PORTABLE void run_odd_even(tile *own) {
    const sy_sort_launch *job = own->job;
    /* The state only grows, and only if this is false, so all threads agree. */
    if (job->has_state && *own->state < job->least_swapped)
        return;
    /* The loop without places is also spared looking for the ends of rows within a thread. */
    item held[HELD];
    const bool with_places = take_tile(own, held, job->levels < SY_NETWORK_LEVELS);
    SY_BARRIER;
    int moved = run_phases(own, held, with_places);
    if (job->has_state && moved && is_stored(own, SY_THREAD * HELD) &&
        *own->state < job->phases_done + moved)
        SY_ATOMIC_MAX(own->state, job->phases_done + moved);
    store_tile(own, held, with_places, false);
}
