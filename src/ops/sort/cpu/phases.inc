/* One phase of the odd-even sort, and the test for runs that need few. */

/* Equal words stay where they are, so places need not be compared. */
SY_INLINE item order_pairs(item pairs, words *changes) {
    item other = partner_items(pairs, 1);
    words keys = choose(lanes_with(1), larger(pairs.key, other.key), smaller(pairs.key, other.key));
    *changes |= keys ^ pairs.key;
    return ITEM(keys, choose(is_equal(keys, pairs.key), pairs.place, other.place));
}

static bool phase(sy_run run) {
    words changes = {0};
    int64_t at = 0;
    UNROLLED_TWICE
    for (; at + LANES <= run.count; at += LANES)
        store_item(run, at, order_pairs(load_item(run, at), &changes));
    if (at + 1 < run.count)
        store_within(run, at, order_pairs(load_padded(run, at), &changes));
    return is_any(changes);
}

/* Every distance from 64 on is a sum of these, so no two words that far apart are out of order. */
static bool is_nearly_sorted(const char *first, int64_t count) {
    for (int64_t at = 0; at < count; at += LANES) {
        const word *own = (const word *)first + sy_min(at, count - LANES);
        words least =
            smaller(smaller(AT(own + 16), AT(own + 17)), smaller(AT(own + 19), AT(own + SY_NEAR)));
        if (bits_of(is_above(AT(own), least)))
            return false;
    }
    return true;
}
