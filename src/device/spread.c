/* Readying a walk for a GPU's threads. */
#include "device/spread.h"

#include "base/common.h"

enum {
    GROUPS_A_UNIT = 32,
    WIDEST_ITEM = 16,
    TILE_SIDE = 32
};

/* Joins the items of a dense last axis into the widest that every address allows. */
static void widen(sy_walk *walk) {
    sy_walk_axis *last = &walk->axes[walk->rank - 1];
    if (last->to != walk->item || (walk->from && last->from != walk->item))
        return;
    int64_t bytes = last->count * walk->item;
    uint64_t bits = (uintptr_t)walk->to | (uintptr_t)walk->from | (uint64_t)bytes | WIDEST_ITEM;
    for (int i = 0; i < walk->rank - 1; i++)
        bits |= (uint64_t)(walk->axes[i].to | walk->axes[i].from);
    int item = 1 << __builtin_ctzll(bits);
    if (item <= walk->item || item == 2)
        return;
    for (int filled = walk->item; filled < 8; filled *= 2)
        walk->value |= walk->value << 8 * filled;
    *last = (sy_walk_axis){bytes / item, item, item};
    walk->item = item;
}

/* If the walk transposes, moves the source's dense axis next to the last one. */
static bool arrange_for_tiles(sy_walk *walk) {
    sy_walk_axis *last = &walk->axes[walk->rank - 1];
    if (!walk->from || last->from == walk->item || last->count < TILE_SIDE / 2)
        return false;
    for (sy_walk_axis *axis = walk->axes; axis < last; axis++)
        if (axis->from == walk->item && axis->count >= TILE_SIDE / 2) {
            sy_walk_axis dense = *axis;
            *axis = last[-1];
            last[-1] = dense;
            return true;
        }
    return false;
}

sy_spread_walk sy_walk_spread(const sy_walk *walk, int units) {
    sy_spread_walk made = {*walk};
    made.in_tiles = arrange_for_tiles(&made.walk);
    if (!made.in_tiles)
        widen(&made.walk);
    int64_t groups = sy_divide_up(sy_walk_bytes(walk) / made.walk.item,
                                  made.in_tiles ? TILE_SIDE * TILE_SIDE : SY_WALK_THREADS);
    made.groups = sy_min(groups, (int64_t)units * GROUPS_A_UNIT);
    return made;
}
