/* What the processor can do. */
#ifndef SY_BASE_CPU_H
#define SY_BASE_CPU_H

#include "base/status.h"

/* Each tier includes those before it. */
typedef enum sy_cpu_tier {
    SY_CPU_BASELINE, /* SSE2 or NEON */
    SY_CPU_AVX2,     /* with FMA */
    SY_CPU_AVX512,   /* F, BW, DQ and VL */
    SY_CPU_VNNI,
    SY_CPU_AMX,
    SY_CPU_TIERS
} sy_cpu_tier;

extern const char *const sy_cpu_tier_names[SY_CPU_TIERS];

/* Picks among three builds of the same code. Only the baseline's exists off x86. */
#ifdef __x86_64__
#define SY_FOR_TIER(tier, baseline, avx2, avx512)                                                  \
    ((tier) >= SY_CPU_AVX512 ? (avx512) : (tier) >= SY_CPU_AVX2 ? (avx2) : (baseline))
#else
#define SY_FOR_TIER(tier, baseline, avx2, avx512) ((void)(tier), (baseline))
#endif

typedef struct sy_cpu {
    sy_cpu_tier tier;
    bool fast_multiply; /* whether a 32-bit vector multiply costs no more than a 16-bit one */
    int64_t level2_bytes;
    char model[49];
} sy_cpu;

/* Finds the best tier that is no higher than limit. */
sy_cpu sy_cpu_detect(sy_cpu_tier limit);

/* Reads the highest tier that an environment variable allows; if it is not set, the last. */
sy_status sy_tier_limit(const char *variable, const char *const *names, int count, int *limit);

#endif
