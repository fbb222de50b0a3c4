/* What the processor can do. */
#include "base/cpu.h"

#include "base/common.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

const char *const sy_cpu_tier_names[SY_CPU_TIERS] = {"baseline", "avx2", "avx512", "vnni", "amx"};

#ifdef __x86_64__
#include <cpuid.h>
#include <sys/syscall.h>

/* Linux keeps the tile registers from a process until it asks (Documentation/arch/x86/xstate). */
static bool amx_is_usable(void) {
    enum {
        TILE_AND_INT8 = 3 << 24,
        REQUEST_PERMISSION = 0x1023,
        TILE_DATA = 18
    };
    unsigned words[4] = {0};
    __get_cpuid_count(7, 0, &words[0], &words[1], &words[2], &words[3]);
    return (words[3] & TILE_AND_INT8) == TILE_AND_INT8 &&
           syscall(SYS_arch_prctl, REQUEST_PERMISSION, TILE_DATA) == 0;
}

static bool supports(sy_cpu_tier tier) {
    switch (tier) {
    case SY_CPU_AVX2:
        return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    case SY_CPU_AVX512:
        return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
               __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
    case SY_CPU_VNNI:
        return __builtin_cpu_supports("avx512vnni");
    default:
        return amx_is_usable();
    }
}

static void identify(sy_cpu *cpu, sy_cpu_tier limit) {
    while (cpu->tier < limit && supports(cpu->tier + 1))
        cpu->tier++;
    cpu->fast_multiply = __builtin_cpu_is("amd") && cpu->tier >= SY_CPU_AVX2;

    unsigned brand[3][4] = {{0}};
    for (unsigned i = 0; i < 3; i++)
        __get_cpuid(0x80000002 + i, &brand[i][0], &brand[i][1], &brand[i][2], &brand[i][3]);
    memcpy(cpu->model, brand, sizeof brand);
    for (size_t end = strlen(cpu->model); end > 0 && cpu->model[end - 1] == ' ';)
        cpu->model[--end] = '\0';
}
#else
static void identify(sy_cpu *cpu, sy_cpu_tier limit) {
    (void)limit;
    cpu->fast_multiply = true;
    snprintf(cpu->model, sizeof cpu->model, "CPU");
}
#endif

sy_cpu sy_cpu_detect(sy_cpu_tier limit) {
    long level2 = sysconf(_SC_LEVEL2_CACHE_SIZE);
    sy_cpu cpu = {.level2_bytes = level2 > 0 ? level2 : 512 * SY_KIB};
    identify(&cpu, limit);
    return cpu;
}

sy_status sy_tier_limit(const char *variable, const char *const *names, int count, int *limit) {
    const char *value = getenv(variable);
    *limit = count - 1;
    if (!value || !*value)
        return SY_OK;
    char choices[128] = "";
    for (int i = 0; i < count; i++) {
        if (strcasecmp(value, names[i]) == 0) {
            *limit = i;
            return SY_OK;
        }
        size_t used = strlen(choices);
        snprintf(choices + used, sizeof choices - used, "%s%s", i ? ", " : "", names[i]);
    }
    return sy_fail(SY_INVALID, "%s is \"%s\", not one of %s", variable, value, choices);
}
