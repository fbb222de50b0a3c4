/* Writing a kernel's source for a device: a prelude, the program's own code, macros that describe
 * the parameters, and the frame that calls the body for each index. */
#include "ops/kernel/source.h"

#include <string.h>

extern const char sy_text_cuda[], sy_text_opencl[], sy_text_prelude[], sy_text_portable[],
    sy_text_shared[], sy_text_frame[];

static const char *const type_names[] = {
    [SY_U8] = "uint8_t",   [SY_I32] = "int32_t", [SY_U32] = "uint32_t", [SY_I64] = "int64_t",
    [SY_U64] = "uint64_t", [SY_F32] = "float",   [SY_F64] = "double"};

/* In C, sqrt takes a double and sqrtf a float. On devices the one name is overloaded. */
static const struct {
    const char *parameters, *arguments;
    const char *const *names;
} maths[] = {
    {"T x", "x",
     (const char *const[]){"sqrt",  "cbrt", "exp",   "exp2",  "expm1", "log",    "log2",   "log10",
                           "log1p", "sin",  "cos",   "tan",   "asin",  "acos",   "atan",   "sinh",
                           "cosh",  "tanh", "asinh", "acosh", "atanh", "erf",    "erfc",   "fabs",
                           "floor", "ceil", "trunc", "round", "rint",  "tgamma", "lgamma", NULL}},
    {"T x, T y", "x, y",
     (const char *const[]){"pow", "hypot", "atan2", "fmod", "remainder", "fmin", "fmax", "fdim",
                           "copysign", "nextafter", NULL}},
    {"T x, T y, T z", "x, y, z", (const char *const[]){"fma", NULL}},
    {"T x, int y", "x, y", (const char *const[]){"ldexp", NULL}}};

#define EACH_SHARED(shared, kernel)                                                                \
    for (const sy_shared *(shared) = *(kernel)->shared;                                            \
         (shared) && (shared)->order < (kernel)->order; (shared) = (shared)->next)

static bool uses(const sy_kernel *kernel, const char *word) {
    EACH_SHARED (shared, kernel)
        if (sy_text_has_word(shared->text, word))
            return true;
    return sy_text_has_word(kernel->body, word);
}

static void write_maths(FILE *out, const sy_kernel *kernel) {
    for (size_t i = 0; i < SY_LENGTH(maths); i++)
        for (const char *const *name = maths[i].names; *name; name++)
            for (int is_float = 0; is_float < 2; is_float++) {
                char word[16];
                snprintf(word, sizeof word, "%s%s", *name, is_float ? "f" : "");
                if (uses(kernel, word))
                    fprintf(out,
                            "#define T %s\nSY_PORTABLE T " SY_OWN_NAME "%s(%s) { return %s(%s); }\n"
                            "#undef T\n",
                            is_float ? "float" : "double", word, maths[i].parameters, *name,
                            maths[i].arguments);
            }
    static const char *const absolutes[][2] = {{"abs", "int"}, {"labs", "long"}, {"llabs", "long"}};
    for (size_t i = 0; i < SY_LENGTH(absolutes); i++)
        if (uses(kernel, absolutes[i][0]))
            fprintf(out, "SY_PORTABLE %s " SY_OWN_NAME "%s(%s x) { return x < 0 ? -x : x; }\n",
                    absolutes[i][1], absolutes[i][0], absolutes[i][1]);
}

/* Parameter k is of the type sy_type_k, with the members that the body's macros expect. */
static void write_type(FILE *out, const sy_kernel *kernel, int k) {
    const sy_parameter *parameter = &kernel->parameters.parameter[k];
    const char *element = type_names[parameter->type];
    char text[256];
    if (parameter->role != SY_ROLE_VALUE && !sy_role_reduces(parameter->role))
        snprintf(
            text, sizeof text,
            "typedef struct { SY_GLOBAL %s %s *data; sy_axes axes; int has_rank_%d; } sy_type_%d;",
            parameter->role == SY_ROLE_IN ? "const" : "", element, parameter->rank, k);
    else if (parameter->role != SY_ROLE_VALUE)
        snprintf(text, sizeof text, "typedef struct { %s *total, term; sy_role role; } sy_type_%d;",
                 element, k);
    else
        snprintf(text, sizeof text,
                 "typedef %.100s sy_type_%d; "
                 "typedef char sy_size_as_on_the_host_%d[sizeof(sy_type_%d) == %zu ? 1 : -1];",
                 element ? element : parameter->type_name, k, k, k, parameter->bytes);
    sy_write_own_code(out, text, kernel->file, kernel->line, false);
}

static void write_body(FILE *out, const sy_kernel *kernel) {
    for (int k = 0; k < kernel->parameters.count; k++)
        write_type(out, kernel, k);
    fputs("SY_PORTABLE void sy_body(", out);
    for (int k = 0; k < kernel->parameters.count; k++) {
        fprintf(out, "sy_type_%d ", k);
        sy_write_own_words(out, kernel->parameters.parameter[k].name);
        fputs(", ", out);
    }
    fputs("const int64_t *sy_at) {\nSY_NAME_INDICES(", out);
    sy_write_own_words(out, kernel->indices);
    fputs(")\n{", out);
    sy_write_own_code(out, kernel->body, kernel->file, kernel->line, true);
    fputs("}}\n", out);
}

static void write_axes(FILE *out, const sy_source *source, int k, int word) {
    int rank = source->kernel->parameters.parameter[k].rank;
    for (int field = 0; field < 3; field++) {
        fputs("{", out);
        for (int axis = 0; axis < rank; axis++)
            if (field == 0 && axis == sy_dense_axis(&source->layout, k))
                fputs("1, ", out);
            else
                fprintf(out, "%sSY_WORD(%d), ", field ? "" : "(SY_INDEX)", word + 3 * axis + field);
        fputs(rank ? "}, " : "0}, ", out);
    }
}

/* Returns the number of the word after the parameter's. */
static int write_making(FILE *out, const sy_source *source, int k, int word) {
    const sy_parameter *parameter = &source->kernel->parameters.parameter[k];
    if (parameter->role == SY_ROLE_VALUE) {
        int words = (int)sy_divide_up((int64_t)parameter->bytes, 8);
        fprintf(out, " SY_UNPACK(sy_type_%d, sy_%d, %d, %d)", k, k, word, words);
        return word + words;
    }
    if (sy_role_reduces(parameter->role)) {
        fprintf(out,
                " SY_UNPACK(%s, sy_total_%d, %d, 1) const int64_t sy_offset_%d = SY_WORD(%d);"
                " const sy_type_%d sy_%d = {&sy_total_%d, 0, (sy_role)%d};",
                type_names[parameter->type], k, word + 1, k, word, k, k, k, parameter->role);
        return word + 2;
    }
    fprintf(out, " const sy_type_%d sy_%d = {sy_data_%d, {SY_WORD(%d) + sy_nothing, ", k, k, k,
            word);
    write_axes(out, source, k, word + 1);
    fprintf(out, "SY_STRAY, SY_SINK(sy_data_%d), %d}, %d};", k, k, parameter->rank);
    return word + 1 + 3 * parameter->rank;
}

static void write_parameter_macros(FILE *out, const sy_source *source) {
    const sy_parameters *all = &source->kernel->parameters;
    fputs("#define SY_POINTERS", out);
    for (int k = 0; k < all->count; k++)
        if (all->parameter[k].role != SY_ROLE_VALUE)
            fprintf(out, " SY_GLOBAL %s %s *%s sy_data_%d,",
                    all->parameter[k].role == SY_ROLE_IN ? "const" : "",
                    type_names[all->parameter[k].type],
                    source->layout.is_apart && !source->checks_bounds ? "restrict" : "", k);
    fputs("\n#define SY_MAKE_PARAMETERS", out);
    int word = 2 * source->kernel->rank;
    for (int k = 0; k < all->count; k++)
        word = write_making(out, source, k, word);
    fprintf(out, "\n#define SY_WORDS %d\n#define SY_PARAMETERS", word);
    for (int k = 0; k < all->count; k++)
        fprintf(out, " sy_%d,", k);
    fputs("\n#define SY_EACH_REDUCTION(m)", out);
    for (int k = 0, number = 0; k < all->count; k++)
        if (sy_role_reduces(all->parameter[k].role))
            fprintf(out, " m(%d, %d, %s, %d)", k, number++, type_names[all->parameter[k].type],
                    all->parameter[k].role);
    fputs("\n", out);
}

/* SY_NAME_INDICES(i, j) declares those, from the loops' counters. */
static void write_index_macros(FILE *out, const sy_source *source) {
    int rank = source->kernel->rank;
    fputs("#define SY_NAME_INDICES(", out);
    for (int axis = 0; axis < rank; axis++)
        fprintf(out, "%si%d", axis ? ", " : "", axis);
    fputs(")", out);
    for (int loop = 0; loop < rank; loop++)
        fprintf(out, " const int64_t i%d = sy_at[%d];", source->layout.order[loop], loop);
    fputs("\n", out);
}

static sy_status check_words(const sy_source *source) {
    const sy_kernel *kernel = source->kernel;
    if (uses(kernel, "__builtin_tgmath") || uses(kernel, "__tg_promote"))
        return sy_fail(SY_INVALID,
                       "%s:%d: the macros of <tgmath.h> mean nothing to a device; "
                       "include <math.h> instead",
                       kernel->file, kernel->line);
    if (source->device && uses(kernel, "double"))
        return sy_device_check_type(source->device, SY_F64, "a variable");
    return SY_OK;
}

static sy_status write_portable(FILE *out, const void *arg) {
    const sy_source *source = arg;
    const sy_kernel *kernel = source->kernel;
    SY_TRY(check_words(source));
    fputs(source->backend->id == SY_BACKEND_CUDA ? sy_text_cuda : sy_text_opencl, out);
    fputs(sy_text_prelude, out);
    fputs(sy_text_portable, out);
    write_maths(out, kernel);
    EACH_SHARED (shared, kernel)
        sy_write_own_code(out, shared->text, shared->file, shared->line, false);
    write_index_macros(out, source);
    write_body(out, kernel);
    write_parameter_macros(out, source);
    fprintf(
        out,
        "#define SY_RANK %d\n#define SY_CHECKS %d\n#define SY_REDUCTIONS %d\n#define SY_INDEX %s\n",
        kernel->rank, source->checks_bounds, kernel->state->reduction_count,
        source->is_narrow ? "int32_t" : "int64_t");
    fputs(sy_text_shared, out);
    fputs(sy_text_frame, out);
    return SY_OK;
}

/* CUDA's driver takes arguments on trust, so the compiler is made to compare their sizes. */
static void write_signature_check(FILE *out, const sy_kernel *kernel) {
    fputs("\n#line 1 \"Systole\"\n"
          "template <typename T> constexpr long sy_size = sizeof(T);\n"
          "template <typename T> constexpr long sy_size<T *> = 0;\n"
          "template <long...> struct sy_sizes {};\n"
          "template <typename... T> sy_sizes<sy_size<T>...> sy_sizes_of(void (*)(T...));\n"
          "template <typename, typename> constexpr bool sy_same = false;\n"
          "template <typename T> constexpr bool sy_same<T, T> = true;\n",
          out);
    fprintf(out, "static_assert(sy_same<decltype(sy_sizes_of(%s)), sy_sizes<", kernel->name);
    for (int k = 0; k < kernel->parameters.count; k++) {
        const sy_parameter *parameter = &kernel->parameters.parameter[k];
        fprintf(out, "%s%zu", k ? ", " : "",
                parameter->role == SY_ROLE_VALUE ? parameter->bytes : 0);
    }
    fputs(">>,\n\"the function's parameters are not those that its description lists\");\n", out);
}

static sy_status write_raw(FILE *out, const void *arg) {
    const sy_source *source = arg;
    const char *text = source->kernel->state->sources[source->backend->id];
    if (!text)
        return sy_fail(SY_INVALID, "it has no source for %s", source->backend->name);
    fprintf(out, "#line 1 \"%s\"\n%s", source->kernel->name, text);
    if (source->backend->id == SY_BACKEND_CUDA)
        write_signature_check(out, source->kernel);
    return SY_OK;
}

sy_recipe sy_source_recipe(const sy_source *source) {
    if (source->kernel->body)
        return (sy_recipe){"sy_kernel", write_portable, source};
    return (sy_recipe){source->kernel->name, write_raw, source};
}
