/* SCALE-Sim's configurations, of versions 2 and 3. No key occurs in two sections, so those are not
 * looked at. */
#include "systolic/network.h"

#include "base/common.h"
#include "base/status.h"
#include "text/text.h"

#include <ini.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

const systolic_config systolic_default_config = {
    "systolic", {32, 32, WEIGHT_STATIONARY, {64 * SY_KIB, 64 * SY_KIB, 64 * SY_KIB}}};

enum {
    HEIGHT,
    WIDTH,
    FIRST_SRAM,
    DATAFLOW = FIRST_SRAM + OPERANDS,
    FIRST_OPTIONAL,
    RUN_NAME = FIRST_OPTIONAL,
    BANDWIDTH,
    INTERFACE,
    BANKS,
    FIRST_SWITCH, /* of features that are not modelled */
    KEYS = FIRST_SWITCH + 4
};

static const char *const key_names[KEYS] = {
    "ArrayHeight",        "ArrayWidth",       "IfmapSramSzkB",   "FilterSramSzkB",
    "OfmapSramSzkB",      "Dataflow",         "run_name",        "Bandwidth",
    "InterfaceBandwidth", "MemoryBanks",      "SparsitySupport", "IfmapCustomLayout",
    "FilterCustomLayout", "UseRamulatorTrace"};

typedef struct reading {
    const char *path;
    char *rest;
    int line;
    struct setting {
        int line; /* 0 if it is absent */
        char value[INI_MAX_LINE];
    } settings[KEYS];
    sy_status status;
} reading;

/* Lines are trimmed, or inih would take an indented one to continue the last. */
static char *next_line(char *line, int room, void *arg) {
    reading *own = arg;
    if (!own->rest || own->status != SY_OK)
        return NULL;
    own->line++;
    char *text = strsep(&own->rest, "\n");
    for (char *mark = text; (mark = strchr(mark, '#')); mark++)
        if (mark == text || mark[-1] == ' ' || mark[-1] == '\t')
            mark[0] = ';';
    snprintf(line, (size_t)room, "%s", text_trim(text));
    return line;
}

static int take_setting(void *arg, const char *section, const char *key, const char *value) {
    (void)section;
    reading *own = arg;
    for (int i = 0; i < KEYS; i++) {
        struct setting *setting = &own->settings[i];
        if (strcasecmp(key, key_names[i]) != 0)
            continue;
        char copy[INI_MAX_LINE];
        snprintf(copy, sizeof copy, "%s", value);
        const char *bare = text_unquote(copy);
        if (setting->line && strcasecmp(setting->value, bare) != 0)
            own->status =
                sy_fail(SY_FILE_ERROR, "%s, line %d: %s was given another value on line %d",
                        own->path, own->line, key_names[i], setting->line);
        setting->line = own->line;
        snprintf(setting->value, sizeof setting->value, "%s", bare);
    }
    return true;
}

static sy_status refuse(const reading *own, int key, const char *why) {
    return sy_fail(SY_FILE_ERROR, "%s, line %d: %s is \"%s\", %s", own->path,
                   own->settings[key].line, key_names[key], own->settings[key].value, why);
}

static sy_status read_count(const reading *own, int key, int64_t most, int64_t *count) {
    char why[64];
    snprintf(why, sizeof why, "not a whole number from 1 to %" PRId64, most);
    return text_to_count(own->settings[key].value, count) && *count <= most ? SY_OK
                                                                            : refuse(own, key, why);
}

static bool is_one_of(const reading *own, int key, const char *const *words) {
    while (*words && strcasecmp(*words, own->settings[key].value) != 0)
        words++;
    return *words;
}

static sy_status refuse_what_is_not_modelled(const reading *own) {
    for (int key = FIRST_SWITCH; key < KEYS; key++)
        if (is_one_of(own, key, (const char *[]){"true", "yes", "on", "1", NULL}))
            return refuse(own, key, "but that is not modelled; switch it off");
        else if (!is_one_of(own, key, (const char *[]){"", "false", "no", "off", "0", NULL}))
            return refuse(own, key, "not true or false");
    return is_one_of(own, BANKS, (const char *[]){"", "1", NULL})
               ? SY_OK
               : refuse(own, BANKS, "but only one bank is modelled");
}

static sy_status read_bandwidth(const reading *own, int64_t *bandwidth) {
    if (is_one_of(own, INTERFACE, (const char *[]){"", "calc", NULL}))
        return SY_OK;
    if (!is_one_of(own, INTERFACE, (const char *[]){"user", NULL}))
        return refuse(own, INTERFACE, "not USER or CALC");
    return own->settings[BANDWIDTH].line ? read_count(own, BANDWIDTH, INT32_MAX, bandwidth)
                                         : refuse(own, INTERFACE, "but Bandwidth is missing");
}

static sy_status read_run_name(const reading *own, systolic_config *config) {
    const char *name = own->settings[RUN_NAME].value;
    size_t length = strlen(name);
    if (strchr(name, '/') || length >= sizeof config->run_name ||
        is_one_of(own, RUN_NAME, (const char *[]){".", "..", NULL}))
        return refuse(own, RUN_NAME, "which cannot be the name of a folder");
    if (length > 0)
        memcpy(config->run_name, name, length + 1);
    return SY_OK;
}

static sy_status interpret(const reading *own, systolic_config *config) {
    systolic_design *design = &config->design;
    for (int key = 0; key < FIRST_OPTIONAL; key++)
        if (!own->settings[key].line)
            return sy_fail(SY_FILE_ERROR, "%s has no %s", own->path, key_names[key]);
    SY_TRY(refuse_what_is_not_modelled(own));
    SY_TRY(read_count(own, HEIGHT, SYSTOLIC_MOST_SIDE, &design->rows));
    SY_TRY(read_count(own, WIDTH, SYSTOLIC_MOST_SIDE, &design->columns));
    for (int i = 0; i < OPERANDS; i++) {
        SY_TRY(read_count(own, FIRST_SRAM + i, INT32_MAX, &design->sram_words[i]));
        design->sram_words[i] *= SY_KIB;
    }
    if (!systolic_find_dataflow(own->settings[DATAFLOW].value, &design->dataflow))
        return refuse(own, DATAFLOW, "not os, ws or is");
    SY_TRY(read_bandwidth(own, &design->bandwidth));
    return read_run_name(own, config);
}

sy_status systolic_config_read(const char *path, systolic_config *config) {
    *config = systolic_default_config;
    char *text = NULL;
    SY_TRY(text_read(path, SY_MIB, &text));
    reading own = {path, text};
    int bad_line = ini_parse_stream(next_line, &own, take_setting, &own);
    free(text);
    SY_TRY(own.status);
    if (bad_line)
        return sy_fail(SY_FILE_ERROR, "%s, line %d, is neither [a section] nor \"key: value\"",
                       path, bad_line);
    return interpret(&own, config);
}
