/* Semaphores. A permit that is given back goes straight to the first in line. */
#include "graph/semaphore.h"

#include <stdlib.h>

static sy_status create(sy_runtime *runtime, int count, sy_semaphore **made) {
    SY_TRY(sy_runtime_check(runtime));
    if (count < 1)
        return sy_fail(SY_INVALID, "count is %d, so no task could ever run", count);
    *made = malloc(sizeof **made);
    if (!*made)
        return sy_fail_memory();
    **made = (sy_semaphore){.runtime = sy_runtime_retain(runtime), .references = 1, .free = count};
    return SY_OK;
}

sy_semaphore *sy_semaphore_create(sy_runtime *runtime, int count) {
    sy_semaphore *semaphore = NULL;
    sy_status status = create(runtime, count, &semaphore);
    return sy_constructed("semaphore_create", status, semaphore);
}

void sy_semaphore_destroy(sy_semaphore *semaphore) {
    if (!semaphore || sy_runtime_is_inherited(semaphore->runtime) ||
        atomic_fetch_sub(&semaphore->references, 1) != 1)
        return;
    sy_runtime_release(semaphore->runtime);
    free(semaphore);
}

static bool take(sy_permit *permit, bool or_line_up) {
    sy_semaphore *semaphore = permit->semaphore;
    sy_lock_take(&semaphore->lock);
    bool taken = permit->is_held = semaphore->free > 0;
    semaphore->free -= taken;
    if (!taken && or_line_up) {
        permit->next = NULL;
        *(semaphore->first ? &semaphore->last->next : &semaphore->first) = permit;
        semaphore->last = permit;
    }
    sy_lock_give(&semaphore->lock);
    return taken;
}

bool sy_permit_try(sy_permit *permit) {
    return take(permit, false);
}

sy_status sy_permit_take(sy_permit *permit, sy_context *context) {
    if (!permit->semaphore || permit->is_held || take(permit, false))
        return SY_OK;
    sy_run_spread(context);
    permit->letter.job = (sy_job){context->run->group, &context->run->node_work, context->node};
    return take(permit, true) ? SY_OK : SY_PENDING;
}

void sy_permit_give(sy_permit *permit) {
    if (!permit->is_held)
        return;
    permit->is_held = false;
    sy_semaphore *semaphore = permit->semaphore;
    sy_sched *sched = semaphore->runtime->sched;
    sy_lock_take(&semaphore->lock);
    sy_permit *next = semaphore->first;
    if (next)
        semaphore->first = next->next;
    else
        semaphore->free++;
    sy_lock_give(&semaphore->lock);
    if (next) {
        next->is_held = true;
        sy_sched_post(sched, &next->letter);
    }
}
