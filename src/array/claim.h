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
    sy_lineage own;  /* of the run that it is for, whose tasks may claim within it */
    bool is_mapping; /* whether it lasts until the program ends it, so that none may wait */
    /* If nobody waits for it: posted when it may have become free, to call sy_request_retry. */
    sy_watch *letter;

    sy_lineage within; /* of the task that made it */
    bool granted;
    atomic_bool is_posted;
} sy_request;

/* Blocks until the request is granted. It fails if it conflicts with a mapping. */
sy_status sy_request_take(sy_request *request);

/* The same for a request with a letter, without blocking. Both say whether it has been granted. */
sy_status sy_request_join(sy_request *request, bool *granted);
bool sy_request_retry(sy_request *request);

void sy_request_give(sy_request *request);

#endif
