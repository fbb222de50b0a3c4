/* Reading the options of heat3d. They give axes as x, y, z, and the settings as z, y, x. */
#include "heat/team.h"
#include "heat3d.h"

#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    NZ = 512,
    NY,
    NX,
    PZ,
    PY,
    PX,
    GRID,
    STEPS,
    SLICE_EVERY,
    FRAME_EVERY,
    CHECKPOINT_EVERY,
    START,
    SOURCE,
    SPACING,
    WALL,
    SLICE,
    SCALE,
    OVERLAP,
    DIFFUSIVITY,
    CONDUCTIVITY,
    CAPACITY,
    DENSITY,
    DT,
    TIME,
    STEADY,
    PNG,
    GIF,
    SERIES,
    CHECKPOINT,
    RESUME,
    LONGEST_SIDE = 1 << 30
};

#define TAKES(name, code)                                                                          \
    { name, required_argument, NULL, code }

/* clang-format off */
const struct option heat3d_options[] = {
    TAKES("nx", NX), TAKES("ny", NY), TAKES("nz", NZ), TAKES("grid", GRID),
    TAKES("px", PX), TAKES("py", PY), TAKES("pz", PZ), TAKES("overlap", OVERLAP),
    TAKES("nbiter", STEPS), TAKES("time", TIME), TAKES("steady", STEADY), TAKES("dt", DT),
    TAKES("init", START), TAKES("source", SOURCE), TAKES("spacing", SPACING), TAKES("wall", WALL),
    TAKES("diffusivity", DIFFUSIVITY), TAKES("conductivity", CONDUCTIVITY),
    TAKES("heat-capacity", CAPACITY), TAKES("density", DENSITY),
    TAKES("freq_diag", SLICE_EVERY), TAKES("output", 'o'), TAKES("png", PNG), TAKES("gif", GIF),
    TAKES("series", SERIES), TAKES("frame-every", FRAME_EVERY), TAKES("slice", SLICE),
    TAKES("scale", SCALE), TAKES("checkpoint", CHECKPOINT),
    TAKES("checkpoint-every", CHECKPOINT_EVERY), TAKES("resume", RESUME), {0}};
/* clang-format on */

const char heat3d_help[] =
    "usage: systole heat3d [--nx N --ny N --nz N] [--nbiter N] [--freq_diag N]\n"
    "       systole heat3d --init U.npy --spacing H --diffusivity A --wall all=insulated --time T\n"
    "\n"
    "Solves the heat equation: a reference problem, or with --init your own, in SI units.\n"
    "heat3d is the same command, and heat3d_mpi runs it under mpirun.\n"
    "\n"
    "The grid\n"
    "  --nx N, --ny N, --nz N   cells, 128 by default; with MPI, for each rank\n"
    "  --grid X,Y,Z             cells in all\n"
    "  --px N, --py N, --pz N   ranks along each axis; by default they are chosen\n"
    "  --overlap yes|no         whether to compute during halo exchange; by default it is chosen\n"
    "Your own problem\n"
    "  --init F|T               temperatures: a .npy file indexed [z, y, x], or one for all\n"
    "  --source F|Q             heating, likewise: W/m^3, or K/s with only a diffusivity\n"
    "  --spacing H|X,Y,Z        a cell's sides, m\n"
    "  --diffusivity A          m^2/s; or any two of this and the next two\n"
    "  --conductivity K         W/(m K)\n"
    "  --heat-capacity C        J/(m^3 K); or J/(kg K) with --density D, kg/m^3\n"
    "  --wall FACES=RULE        FACES is all, x, x-, x+, y and so on. RULE is periodic, "
    "insulated,\n"
    "                           fixed:T, flux:Q (W/m^2 inwards) or convective:H,T (W/(m^2 K))\n"
    "The end\n"
    "  --nbiter N               after N steps; 1000 by default\n"
    "  --time T                 after T seconds\n"
    "  --steady R               once no cell changes by more than R K/s\n"
    "  --dt T                   a step's seconds; by default, safely within the stable ones\n"
    "Outputs\n"
    "  -o, --output F           the last field, as .npy or .vtkhdf\n"
    "  --freq_diag N            a CSV slice every N steps: 10 for the reference problem; 0 is off\n"
    "  --png F, --gif F         a plane at the end, and in each frame\n"
    "  --slice AXIS=I           that plane; by default the middle of z\n"
    "  --scale LOW,HIGH         its colours; by default the range of all frames\n"
    "  --series F               the field in each frame, as .vtkhdf for ParaView\n"
    "  --frame-every N          steps between frames; by default there are about 50\n"
    "  --checkpoint F           written at the end, on SIGUSR1 and on SIGTERM\n"
    "  --checkpoint-every N     and every N steps\n"
    "  --resume F               go on from a checkpoint\n"
    "Running\n"
    "  --algorithm A   auto (the default), blocked or single\n";

static heat_settings own = {.steps = -1, .slice_every = -1, .picture_index = -1, .overlap = -1};
static double density;
static int wall_ranks[3][2]; /* how closely the option that set each wall named it */

/* For messages. */
static const char *name_of(int code) {
    static char name[32];
    const struct option *found = heat3d_options;
    while (found->val != code)
        found++;
    snprintf(name, sizeof name, "--%s", found->name);
    return name;
}

static int read_positive(int code, const char *text, double *number) {
    return parse_reals(text, 1, number) && *number > 0
               ? 0
               : bad_usage("%s is \"%s\", not a number above 0", name_of(code), text);
}

/* One number for all axes, or three. */
static int read_triple(int code, const char *text, double zyx[3]) {
    double xyz[3];
    int count = parse_reals(text, 3, xyz);
    for (int axis = 0; axis < 3; axis++) {
        zyx[axis] = count == 3 ? xyz[2 - axis] : count == 1 ? xyz[0] : 0;
        if (code == GRID && (zyx[axis] < 1 || zyx[axis] > LONGEST_SIDE || fmod(zyx[axis], 1) > 0))
            return bad_usage("--grid is \"%s\", not X,Y,Z in whole numbers from 1 to 2^30", text);
        if (zyx[axis] <= 0)
            return bad_usage("--spacing is \"%s\", not one number above 0 or three, X,Y,Z", text);
    }
    return 0;
}

static int read_grid(const char *text) {
    double cells[3] = {0};
    int status = read_triple(GRID, text, cells);
    for (int axis = 0; !status && axis < 3; axis++)
        own.problem.grid[axis] = (int64_t)cells[axis];
    return status;
}

static int read_input(const char *text, heat_input *input) {
    *input = (heat_input){true};
    input->path = parse_reals(text, 1, &input->value) ? NULL : text;
    return 0;
}

static int axis_of(char letter) {
    int lower = tolower((unsigned char)letter);
    return lower >= 'x' && lower <= 'z' ? 'z' - lower : -1;
}

static heat_wall_kind parse_rule(const char *text, double values[2]) {
    static const struct {
        const char *name;
        int values;
    } rules[] = {[HEAT_PERIODIC] = {"periodic", 0},
                 [HEAT_INSULATED] = {"insulated", 0},
                 [HEAT_FIXED] = {"fixed:", 1},
                 [HEAT_FLUX] = {"flux:", 1},
                 [HEAT_CONVECTIVE] = {"convective:", 2}};
    for (heat_wall_kind kind = HEAT_PERIODIC; kind <= HEAT_CONVECTIVE; kind++) {
        size_t length = strlen(rules[kind].name);
        int count = rules[kind].values;
        if (strncasecmp(text, rules[kind].name, length) == 0 &&
            (count ? parse_reals(text + length, count, values) == count : !text[length]))
            return kind == HEAT_CONVECTIVE && values[0] < 0 ? HEAT_NO_WALL_GIVEN : kind;
    }
    return HEAT_NO_WALL_GIVEN;
}

/* A face's own option beats its axis's, and that beats all's, in whatever order they come. */
static int read_wall(const char *text) {
    size_t length = strcspn(text, "=");
    int axis = axis_of(text[0]), side = length == 2 ? (int)strspn(text + 1, "+") : -1;
    bool is_all = length == 3 && strncasecmp(text, "all", 3) == 0;
    if (!text[length] ||
        !(is_all || (axis >= 0 && length == 1 + strspn(text + 1, "-+") && length < 3)))
        return bad_usage(
            "--wall is \"%s\", not FACES=RULE, where FACES is all, x, x-, x+, y and so on", text);
    double values[2] = {0};
    heat_wall_kind kind = parse_rule(text + length + 1, values);
    if (kind == HEAT_NO_WALL_GIVEN)
        return bad_usage(
            "--wall is \"%s\", whose rule is not periodic, insulated, fixed:T, flux:Q or "
            "convective:H,T with H of 0 or more",
            text);
    int rank = is_all ? 0 : (int)length;
    for (int face = 0; face < 6; face++) {
        int a = face / 2, s = face % 2;
        if ((is_all || (a == axis && side != !s)) && rank >= wall_ranks[a][s]) {
            wall_ranks[a][s] = rank;
            own.problem.wall_kinds[a][s] = kind;
            memcpy(own.problem.wall_values[a][s], values, sizeof values);
        }
    }
    return 0;
}

static int read_slice(const char *text) {
    own.picture_axis = axis_of(text[0]);
    if (own.picture_axis < 0 || (text[1] && text[1] != '='))
        return bad_usage("--slice is \"%s\", not an axis and an index, such as y=40", text);
    return text[1] ? read_number("--slice's index", text + 2, 0, LONGEST_SIDE, &own.picture_index)
                   : 0;
}

static int read_scale(const char *text) {
    return parse_reals(text, 2, own.scale) == 2 && own.scale[0] < own.scale[1]
               ? 0
               : bad_usage("--scale is \"%s\", not LOW,HIGH with LOW below HIGH", text);
}

static int read_overlap(const char *text) {
    own.overlap = strcasecmp(text, "yes") == 0;
    return own.overlap || strcasecmp(text, "no") == 0
               ? 0
               : bad_usage("--overlap is \"%s\", not yes or no", text);
}

static int read_count(int code, const char *text) {
    int64_t *const steps[] = {&own.steps, &own.slice_every, &own.frame_every,
                              &own.checkpoint_every};
    if (code >= STEPS)
        return read_number(name_of(code), text, code >= FRAME_EVERY, (int64_t)1 << 50,
                           steps[code - STEPS]);
    int64_t number = 0;
    int status = read_number(name_of(code), text, 1, LONGEST_SIDE, &number);
    if (code <= NX)
        own.block[code - NZ] = number;
    else
        own.parts[code - PZ] = (int)number;
    return status;
}

int heat3d_read_option(int code, const char *value) {
    double *const positives[] = {&own.problem.diffusivity,
                                 &own.problem.conductivity,
                                 &own.problem.capacity,
                                 &density,
                                 &own.problem.asked_dt,
                                 &own.time,
                                 &own.steady};
    const char **const paths[] = {&own.png, &own.gif, &own.series, &own.checkpoint, &own.resume};
    if (code == 'o' || code >= PNG) {
        *(code == 'o' ? &own.output : paths[code - PNG]) = value;
        return *value ? 0 : bad_usage("%s needs a file's name", name_of(code));
    }
    if (code >= DIFFUSIVITY)
        return read_positive(code, value, positives[code - DIFFUSIVITY]);
    switch (code) {
    case GRID:
        return read_grid(value);
    case START:
        return read_input(value, &own.start);
    case SOURCE:
        return read_input(value, &own.source);
    case SPACING:
        return read_triple(SPACING, value, own.problem.spacing);
    case WALL:
        return read_wall(value);
    case SLICE:
        return read_slice(value);
    case SCALE:
        return read_scale(value);
    case OVERLAP:
        return read_overlap(value);
    default:
        return read_count(code, value);
    }
}

static int check_parts(void) {
    const int *parts = own.parts;
    double product = fmax(parts[0], 1) * fmax(parts[1], 1) * fmax(parts[2], 1);
    bool is_whole = parts[0] && parts[1] && parts[2];
    if (is_whole ? product == team_size() : fmod(team_size(), product) == 0)
        return 0;
    if (!team_uses_mpi)
        return bad_usage("--px, --py and --pz are for heat3d_mpi");
    return bad_usage("px * py * pz is %s%.0f, but the number of ranks is %d",
                     is_whole ? "" : "a multiple of ", product, team_size());
}

int heat3d_settings(const options *given, heat_settings *settings) {
    if (given->operand_count > 0)
        return bad_usage("heat3d takes only options, and \"%s\" is none", given->operands[0]);
    if (density > 0 && own.problem.capacity == 0)
        return bad_usage("--density needs --heat-capacity");
    if (own.checkpoint_every && !own.checkpoint)
        return bad_usage("--checkpoint-every needs --checkpoint FILE");
    if (given->repeat > 1 && own.checkpoint)
        return bad_usage("--repeat would overwrite the checkpoint");
    *settings = own;
    settings->problem.capacity *= density > 0 ? density : 1;
    settings->device = given->device;
    settings->algorithm = given->algorithm;
    settings->dot = given->dot;
    return check_parts();
}
