/* Inferring edges from what nodes read and write. */
#ifndef SY_GRAPH_HAZARDS_H
#define SY_GRAPH_HAZARDS_H

#include "array/access.h"
#include "graph/dag.h"

/* For accesses to an array as such, and not to one device's copy of it. */
#define SY_EVERY_SPACE (-1)

/* All zeros has no accesses. */
typedef struct sy_hazards {
    SY_LIST(struct sy_subject) subjects; /* an array is usually listed once */
    SY_LIST(struct sy_touch) touches;
} sy_hazards;

typedef struct sy_subject {
    sy_array *array; /* retained */
    int space;
    bool is_input; /* whether it is read before it is written */
    bool is_written;
} sy_subject;

typedef struct sy_touch {
    uint32_t node, subject : 31, writes : 1;
} sy_touch;

/* Accesses are added in the order of the submissions, those of one node together. */
sy_status sy_hazards_add(sy_hazards *hazards, uint32_t node, const sy_array *array, int space,
                         bool reads, bool writes);

static inline sy_status sy_hazards_note(sy_hazards *hazards, uint32_t node,
                                        const sy_access *access) {
    return sy_hazards_add(hazards, node, access->array, SY_EVERY_SPACE, sy_access_fetches(access),
                          sy_access_writes(access));
}

/* Adds to a dag the edges, and the joins, that keep conflicting accesses in order. */
sy_status sy_hazards_infer(const sy_hazards *hazards, sy_dag *dag);

void sy_hazards_free(sy_hazards *hazards);

#endif
