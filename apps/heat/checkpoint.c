/* Checkpoints: a VTKHDF image of the field, and a group with the rest of the state. */
#include "heat/files.h"

#include "base/common.h"
#include "heat/vtkhdf.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

enum {
    FORMAT_VERSION = 1
};

static const char GROUP[] = "/Systole", SOURCE[] = "/Systole/source";

typedef enum word {
    INTEGER,
    BITS,
    REAL
} word;

typedef struct attribute {
    const char *name;
    size_t offset;
    word kind;
    int count;
    const char *option; /* that can contradict it */
} attribute;

#define AT(member) offsetof(heat_state, member)

/* The format's version 1. The seal hashes their values, in this order. */
static const attribute attributes[] = {
    {"grid", AT(problem.grid), INTEGER, 3, "the grid's size"},
    {"spacing", AT(problem.spacing), REAL, 3, "--spacing"},
    {"diffusivity", AT(problem.diffusivity), REAL, 1, "--diffusivity"},
    {"conductivity", AT(problem.conductivity), REAL, 1, "--conductivity"},
    {"heat_capacity", AT(problem.capacity), REAL, 1, "--heat-capacity"},
    {"dt", AT(problem.dt), REAL, 1},
    {"asked_dt", AT(problem.asked_dt), REAL, 1},
    {"wall_kinds", AT(problem.wall_kinds), INTEGER, 6, "--wall"},
    {"wall_values", AT(problem.wall_values), REAL, 12},
    {"is_reference", AT(problem.is_reference), INTEGER, 1},
    {"has_source", AT(problem.has_source), INTEGER, 1, "--source"},
    {"start_checksum", AT(problem.start_checksum), BITS, 1, "--init"},
    {"source_checksum", AT(problem.source_checksum), BITS, 1, "--source"},
    {"last_step", AT(goal.step), INTEGER, 1},
    {"steady", AT(goal.steady), REAL, 1},
    {"step", AT(step), INTEGER, 1},
    {"checksum", AT(checksum), BITS, 1}};

#define EACH_ATTRIBUTE(at)                                                                         \
    for (const attribute *(at) = attributes; (at) < attributes + SY_LENGTH(attributes); (at)++)

static hid_t type_of(word kind) {
    return kind == REAL ? H5T_NATIVE_DOUBLE : kind == BITS ? H5T_NATIVE_UINT64 : H5T_NATIVE_INT64;
}

static uint64_t seal_of(const heat_state *state) {
    uint64_t seal = 0;
    EACH_ATTRIBUTE (at)
        seal = XXH3_64bits_withSeed((const char *)state + at->offset, 8 * (size_t)at->count, seal);
    return seal;
}

static sy_status lay_out(const sy_draft *draft, const heat_state *state, int64_t offsets[2]) {
    heat_hdf file = heat_hdf_create(draft->name);
    heat_dataset field = heat_hdf_add_image(&file, &state->problem, 0), source = field;
    heat_hdf_add_group(&file, GROUP);
    heat_hdf_put(&file, GROUP, "format_version", H5T_NATIVE_INT, 1, &(int){FORMAT_VERSION});
    heat_hdf_put(&file, GROUP, "seal", H5T_NATIVE_UINT64, 1, &(uint64_t){seal_of(state)});
    EACH_ATTRIBUTE (at)
        heat_hdf_put(&file, GROUP, at->name, type_of(at->kind), at->count,
                     (const char *)state + at->offset);
    if (state->problem.has_source)
        heat_hdf_add_dataset(&file, SOURCE, &source);
    offsets[0] = field.offset;
    offsets[1] = source.offset;
    return heat_hdf_close(&file) ? SY_OK : sy_fail_writing(draft->path);
}

sy_status heat_checkpoint_write(const char *path, heat_state *state, heat_field *field) {
    SY_TRY(heat_field_checksum(field, HEAT_NOW, &state->checksum));
    sy_draft draft;
    int64_t offsets[2] = {0};
    SY_TRY(heat_draft_begin(path, &draft));
    sy_status status = team_agree(draft.file ? lay_out(&draft, state, offsets) : SY_OK);
    if (status == SY_OK)
        status = heat_draft_fill(&draft, offsets[0], field, HEAT_NOW);
    if (status == SY_OK && state->problem.has_source)
        status = heat_draft_fill(&draft, offsets[1], field, HEAT_SOURCE);
    return heat_draft_end(&draft, status);
}

static int version_of(heat_hdf *file) {
    int version = 0;
    heat_hdf_get(file, GROUP, "format_version", H5T_NATIVE_INT, 1, &version);
    return version;
}

bool heat_is_checkpoint(const char *path) {
    struct stat facts;
    if (stat(path, &facts) != 0 || !S_ISREG(facts.st_mode))
        return false;
    heat_hdf file = heat_hdf_open(path, false);
    int version = version_of(&file);
    heat_hdf_close(&file);
    return version != 0;
}

static sy_status fail_reading(const char *path, const char *reason) {
    return sy_fail(SY_FILE_ERROR, "cannot resume from %s: %s", path, reason);
}

static sy_status read_state(const char *path, heat_state *state) {
    if (access(path, R_OK) != 0)
        return fail_reading(path, strerror(errno));
    heat_hdf file = heat_hdf_open(path, false);
    int version = version_of(&file);
    uint64_t seal = 0;
    heat_hdf_get(&file, GROUP, "seal", H5T_NATIVE_UINT64, 1, &seal);
    EACH_ATTRIBUTE (at)
        heat_hdf_get(&file, GROUP, at->name, type_of(at->kind), at->count,
                     (char *)state + at->offset);
    bool is_whole = heat_hdf_close(&file) && seal == seal_of(state);
    if (version > FORMAT_VERSION)
        return sy_fail(SY_FILE_ERROR,
                       "cannot resume from %s: it has format %d, which needs a later Systole", path,
                       version);
    if (version != FORMAT_VERSION)
        return fail_reading(path, "it is not a checkpoint, or is truncated");
    return is_whole ? SY_OK : fail_reading(path, "its description is damaged");
}

sy_status heat_checkpoint_read_state(const char *path, heat_state *state) {
    SY_TRY(team_agree(team_rank() == 0 ? read_state(path, state) : SY_OK));
    team_share(state, sizeof *state);
    return SY_OK;
}

static bool read_block(const char *path, const char *name, const team_block *block,
                       const sy_view *view) {
    hsize_t first[3], count[3], zeros[3] = {0};
    for (int axis = 0; axis < 3; axis++) {
        first[axis] = (hsize_t)block->first[axis];
        count[axis] = (hsize_t)block->count[axis];
    }
    hsize_t padded[] = {count[0], (hsize_t)(view->strides[0] / view->strides[1]),
                        (hsize_t)view->strides[1]};
    heat_hdf file = heat_hdf_open(path, false);
    hid_t dataset = H5Dopen2(file.id, name, H5P_DEFAULT);
    hid_t in_file = H5Dget_space(dataset), in_memory = H5Screate_simple(3, padded, NULL);
    bool is_read =
        H5Sget_simple_extent_ndims(in_file) == 3 &&
        H5Sselect_hyperslab(in_file, H5S_SELECT_SET, first, NULL, count, NULL) >= 0 &&
        H5Sselect_hyperslab(in_memory, H5S_SELECT_SET, zeros, NULL, count, NULL) >= 0 &&
        H5Dread(dataset, H5T_NATIVE_DOUBLE, in_memory, in_file, H5P_DEFAULT, view->data) >= 0;
    H5Sclose(in_memory);
    H5Sclose(in_file);
    H5Dclose(dataset);
    return heat_hdf_close(&file) && is_read;
}

sy_status heat_checkpoint_read_array(const char *path, const heat_state *state, heat_field *field,
                                     int which) {
    bool is_source = which == HEAT_SOURCE;
    sy_view view;
    SY_TRY(heat_field_map(field, which, SY_WRITE, &view));
    bool is_read = read_block(path, is_source ? SOURCE : HEAT_TEMPERATURE, &field->block, &view);
    sy_array_unmap(field->cells[which]);
    SY_TRY(team_agree(is_read ? SY_OK : fail_reading(path, "its field is damaged")));
    uint64_t checksum = 0;
    SY_TRY(heat_field_checksum(field, which, &checksum));
    if (checksum != (is_source ? state->problem.source_checksum : state->checksum))
        return fail_reading(path, "its field is damaged: the checksum does not match");
    return SY_OK;
}

static const char *contradiction(const heat_problem *stored, const heat_problem *given) {
    static const char unset[8] = {0};
    EACH_ATTRIBUTE (at)
        for (size_t i = 0; at->option && i < (size_t)at->count; i++) {
            size_t offset = at->offset - AT(problem) + 8 * i;
            const char *value = (const char *)given + offset;
            if (memcmp(value, unset, 8) != 0 &&
                memcmp(value, (const char *)stored + offset, 8) != 0)
                return at->option;
        }
    /* For these, 0 is a value too. */
    for (int i = 0; i < 12; i++)
        if (given->wall_kinds[i / 4][i / 2 % 2] && given->wall_values[i / 4][i / 2 % 2][i % 2] !=
                                                       stored->wall_values[i / 4][i / 2 % 2][i % 2])
            return "--wall";
    double dt = given->asked_dt;
    return dt > 0 && dt != stored->asked_dt && dt != stored->dt ? "--dt" : NULL;
}

sy_status heat_checkpoint_compare(const char *path, const heat_problem *stored,
                                  const heat_problem *given) {
    const char *option = contradiction(stored, given);
    return option ? sy_fail(SY_INVALID, "%s conflicts with the problem in %s; leave it out", option,
                            path)
                  : SY_OK;
}
