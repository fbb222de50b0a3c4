/* A list of disjoint boxes with their holders, merged wherever two make a box. */
#include "array/regions.h"

static bool absorb(sy_region *region, const sy_region *other) {
    if (region->holders != other->holders)
        return false;
    sy_box hull = sy_box_hull(&region->box, &other->box);
    if (sy_box_bytes(&hull) != sy_box_bytes(&region->box) + sy_box_bytes(&other->box))
        return false;
    region->box = hull;
    return true;
}

/* Merges the pieces from first on with any others, and empties a list that says only one thing. */
static void tidy(sy_regions *regions, size_t first) {
    sy_region *pieces = regions->pieces.items;
    for (size_t i = first; i < regions->pieces.count; i++)
        for (size_t j = 0; j < regions->pieces.count && !sy_box_is_empty(&pieces[i].box); j++)
            if (j != i && !sy_box_is_empty(&pieces[j].box) && absorb(&pieces[i], &pieces[j])) {
                pieces[j].box = (sy_box){0};
                j = (size_t)-1; /* the grown piece may now join one that was passed */
            }

    bool uniform = true;
    for (size_t i = regions->pieces.count; i-- > 0;)
        if (sy_box_is_empty(&pieces[i].box))
            SY_LIST_DROP(&regions->pieces, i);
    for (size_t i = 1; i < regions->pieces.count; i++)
        uniform &= pieces[i].holders == pieces[0].holders;
    if (uniform && regions->pieces.count)
        sy_regions_reset(regions, pieces[0].holders);
}

static sy_status list_pieces(sy_regions *regions, const sy_frame *frame) {
    sy_box tiles[SY_BOX_RANK];
    int count = sy_frame_tiles(frame, tiles);
    for (int i = 0; i < count; i++)
        if (SY_LIST_PUSH(&regions->pieces, (sy_region){tiles[i], regions->uniform}) != SY_OK) {
            regions->pieces.count = 0;
            return SY_NO_MEMORY;
        }
    return SY_OK;
}

static bool changes(const sy_region *piece, const sy_box *box, sy_holders keep, sy_holders add) {
    return ((piece->holders & keep) | add) != piece->holders && sy_box_overlaps(&piece->box, box);
}

sy_status sy_regions_update(sy_regions *regions, const sy_frame *frame, const sy_box *box,
                            sy_holders keep, sy_holders add) {
    if (regions->pieces.count == 0) {
        sy_holders holders = (regions->uniform & keep) | add;
        if (holders == regions->uniform)
            return SY_OK;
        sy_box whole = sy_frame_whole(frame);
        if (sy_box_contains(box, &whole)) {
            regions->uniform = holders;
            return SY_OK;
        }
        SY_TRY(list_pieces(regions, frame));
    }

    size_t count = regions->pieces.count, changing = 0;
    for (size_t i = 0; i < count; i++)
        changing += changes(&regions->pieces.items[i], box, keep, add);
    SY_TRY(SY_LIST_RESERVE(&regions->pieces, changing * (2 * SY_BOX_RANK + 1)));

    sy_region *pieces = regions->pieces.items;
    for (size_t i = 0; i < count; i++) {
        if (!changes(&pieces[i], box, keep, add))
            continue;
        sy_box inside = sy_box_intersection(&pieces[i].box, box), rest[2 * SY_BOX_RANK];
        for (int left = sy_box_subtract(&pieces[i].box, &inside, rest); left-- > 0;)
            pieces[regions->pieces.count++] = (sy_region){rest[left], pieces[i].holders};
        pieces[regions->pieces.count++] = (sy_region){inside, (pieces[i].holders & keep) | add};
        pieces[i].box = (sy_box){0};
    }
    tidy(regions, count);
    return SY_OK;
}

static bool lacks(const sy_region *piece, const sy_box *box, sy_holders holders, sy_region *part) {
    if ((piece->holders & holders) || !sy_box_overlaps(&piece->box, box))
        return false;
    *part = (sy_region){sy_box_intersection(&piece->box, box), piece->holders};
    return true;
}

bool sy_regions_find_lacking(const sy_regions *regions, const sy_frame *frame, const sy_box *box,
                             sy_holders holders, sy_region *part) {
    for (size_t i = 0; i < regions->pieces.count; i++)
        if (lacks(&regions->pieces.items[i], box, holders, part))
            return true;
    if (regions->pieces.count > 0 || (regions->uniform & holders))
        return false;
    sy_box tiles[SY_BOX_RANK];
    for (int i = sy_frame_tiles(frame, tiles); i-- > 0;)
        if (lacks(&(sy_region){tiles[i], regions->uniform}, box, holders, part))
            return true;
    return false;
}

int64_t sy_regions_bytes_lacking(const sy_regions *regions, const sy_box *box, sy_holders holders) {
    int64_t bytes = regions->pieces.count || (regions->uniform & holders) ? 0 : sy_box_bytes(box);
    sy_region part;
    for (size_t i = 0; i < regions->pieces.count; i++)
        if (lacks(&regions->pieces.items[i], box, holders, &part))
            bytes += sy_box_bytes(&part.box);
    return bytes;
}

bool sy_regions_depend_on(const sy_regions *regions, sy_holders holder) {
    for (size_t i = 0; i < regions->pieces.count; i++)
        if (regions->pieces.items[i].holders == holder)
            return true;
    return sy_regions_are(regions, holder);
}

void sy_regions_forget(sy_regions *regions, sy_holders holder) {
    regions->uniform &= ~holder;
    for (size_t i = 0; i < regions->pieces.count; i++)
        regions->pieces.items[i].holders &= ~holder;
    tidy(regions, 0);
}
