/* Claims order the submissions of different threads. A request joins the line of each storage that
 * it touches, all at one instant, and is granted once nothing before it conflicts. */
#ifndef SY_ARRAY_CLAIM_H
#define SY_ARRAY_CLAIM_H

#include "array/access.h"

typedef struct sy_claim {
    const sy_access *access;
    struct sy_request *request;
    struct sy_claim *next;
} sy_claim;

typedef struct sy_request {
    sy_runtime *runtime;
    const sy_access *accesses;
    sy_claim *claims; /* room for one an access */
    size_t count;
    const sy_group *group; /* the run that it is for, whose tasks may claim within it; or NULL */
    bool is_mapping;       /* whether it lasts until the program ends it, so that none may wait */
    bool granted;
} sy_request;

/* Blocks until the request is granted. It fails if it conflicts with a mapping. */
sy_status sy_request_take(sy_request *request);
void sy_request_give(sy_request *request);

#endif
