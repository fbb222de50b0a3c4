/* Which copies of a storage are current, box by box. */
#ifndef SY_ARRAY_REGIONS_H
#define SY_ARRAY_REGIONS_H

#include "array/box.h"
#include "base/list.h"

/* A bit for each device whose copy is current. With none, the bytes cannot be read. */
typedef uint32_t sy_holders;

#define SY_ZEROS ((sy_holders)1 << 31) /* never written, so any device can make them */
#define SY_ANY_HOLDER (~(sy_holders)0)

static inline sy_holders sy_holder(int device) {
    return (sy_holders)1 << device;
}

typedef struct sy_region {
    sy_box box;
    sy_holders holders;
} sy_region;

typedef struct sy_regions {
    sy_holders uniform;        /* those of every byte, while the list is empty */
    SY_LIST(sy_region) pieces; /* disjoint, and together the whole storage */
} sy_regions;

static inline bool sy_regions_are(const sy_regions *regions, sy_holders holders) {
    return regions->pieces.count == 0 && regions->uniform == holders;
}

static inline void sy_regions_reset(sy_regions *regions, sy_holders holders) {
    regions->pieces.count = 0;
    regions->uniform = holders;
}

/* Within box, the holders become (holders & keep) | add. On failure nothing changes. */
sy_status sy_regions_update(sy_regions *regions, const sy_frame *frame, const sy_box *box,
                            sy_holders keep, sy_holders add);

/* Finds a part of box that has none of the given holders. */
bool sy_regions_find_lacking(const sy_regions *regions, const sy_frame *frame, const sy_box *box,
                             sy_holders holders, sy_region *part);

/* How many bytes of box have none of them. */
int64_t sy_regions_bytes_lacking(const sy_regions *regions, const sy_box *box, sy_holders holders);

/* Whether some bytes have this holder and no other. */
bool sy_regions_depend_on(const sy_regions *regions, sy_holders holder);

/* Takes a holder from every byte. */
void sy_regions_forget(sy_regions *regions, sy_holders holder);

#endif
