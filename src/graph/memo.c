/* The decisions that an eager queue keeps for its plans. A later one may take an earlier one's
 * place. */
#include "graph/plan.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

enum {
    MEMOS = 128
};

typedef struct sy_memo {
    sy_question question;
    char decision[SY_DECISION_BYTES];
} memo;

sy_question sy_plan_question(const sy_plan *plan, const void *facts, size_t bytes) {
    XXH128_hash_t hash = XXH3_128bits(facts, bytes);
    return (sy_question){{hash.low64 + (uint64_t)plan->device->index, hash.high64}};
}

bool sy_plan_recall(const sy_plan *plan, sy_question question, void *decision, size_t bytes) {
    const memo *kept = plan->keeper->memos ? &plan->keeper->memos[question.hash[0] % MEMOS] : NULL;
    if (!kept || memcmp(&kept->question, &question, sizeof question) != 0)
        return false;
    memcpy(decision, kept->decision, bytes);
    return true;
}

void sy_plan_remember(sy_plan *plan, sy_question question, const void *decision, size_t bytes) {
    sy_keeper *keeper = plan->keeper;
    if (!keeper->graph && !keeper->memos)
        keeper->memos = calloc(MEMOS, sizeof(memo));
    if (!keeper->memos)
        return;
    memo *kept = &keeper->memos[question.hash[0] % MEMOS];
    kept->question = question;
    memcpy(kept->decision, decision, bytes);
}
