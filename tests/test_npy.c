/* .npy files through the library. test_cli.py checks them against NumPy itself. */
#include "views.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *file_with(const char *header, const void *data, size_t bytes) {
    const char *path = temporary_path("input.npy");
    FILE *file = fopen(path, "wb");
    REQUIRE(file, "cannot write %s", path);
    uint32_t length = (uint32_t)strlen(header);
    fwrite("\223NUMPY\2\0", 8, 1, file);
    fwrite(&length, sizeof length, 1, file);
    fputs(header, file);
    fwrite(data, bytes, 1, file);
    fclose(file);
    return path;
}

static sy_array *load(const char *path, sy_type type) {
    sy_array *array = NULL;
    OK(sy_npy_load(runtime, path, type, &array));
    return keep(array);
}

TEST(any_view_comes_back_as_it_was_saved) {
    for (int trial = 0; trial < 70; trial++) {
        sy_type type = (sy_type)(SY_U8 + trial % 7);
        int64_t side = trial == 2 ? 900 : 3, size = (int64_t)sy_type_size(type);
        twin whole = {.model = {.type = type}};
        sy_shape shape = {trial % 10 % 7, {side, side, side, side, side, side}};
        char *data = memory((size_t)(900 * 900 * size));
        for (int64_t i = 0; i < (trial == 2 ? 900 * 900 : 729) * size; i++)
            data[i] = (char)random_bits();
        whole.array = keep(sy_array_wrap(runtime, data, type, shape));
        whole.model = sy_array_layout(whole.array);
        whole.model.data = data;
        twin part = random_permutation(trial == 2 ? whole : random_slice(whole, NULL, true));
        OK(sy_npy_save(part.array, temporary_path("view.npy")));

        sy_view found;
        OK(sy_array_map(load(temporary_path("view.npy"), 0), SY_READ, &found));
        assert_int_equal(found.type, type);
        assert_memory_equal(found.shape, part.model.shape, sizeof found.shape);
        for (int64_t i = 0; i < count_elements(&found); i++)
            assert_memory_equal((char *)found.data + i * size,
                                (char *)part.model.data + offset_of(&part.model, i) * size,
                                (size_t)size);
        clean_up();
    }
}

TEST(headers_may_be_spelt_in_any_way_that_python_reads) {
    static const char *const headers[] = {
        "{\"shape\":(2L,2L),\"fortran_order\":True,\"descr\":\">i2\"}",
        " { 'descr' : '>i2' ,\r\n 'fortran_order' : True , 'shape' : ( 2 , 2 , ) , } \n"};
    for (size_t i = 0; i < LENGTH(headers); i++) {
        sy_array *array = load(file_with(headers[i], "\0\1\377\376\0\3\0\4", 8), 0);
        assert_int_equal(peek(array, 1, 0), -2);
        assert_int_equal(peek(array, 0, 1), 3);
    }
}

static void refuses(const char *header, const void *data, size_t bytes, sy_type type,
                    const char *text) {
    sy_array *array = NULL;
    FAILS(sy_npy_load(runtime, file_with(header, data, bytes), type, &array), SY_FILE_ERROR, text);
    SAYS("input.npy");
    assert_null(array);
}

#define HEADER(type, shape) "{'descr': " type ", 'fortran_order': False, 'shape': " shape "}"

TEST(damaged_files_are_refused_with_the_cause) {
    refuses(HEADER("'<i4'", "(1000000000000,)"), "1234", 4, 0,
            "truncated: its shape needs 4000000000000 bytes of data, and it has 4");
    refuses(HEADER("'<i4'", "(4294967296, 4294967296)"), "", 0, 0, "more than 2^56 bytes");
    refuses(HEADER("'<i4'", "(99999999999999999999,)"), "", 0, 0, "overflows");
    refuses(HEADER("'<i4'", "(-1,)"), "", 0, 0, "expected an extent");
    refuses(HEADER("'<i4'", "(1, 1, 1, 1, 1, 1, 1)"), "1234", 4, 0, "more than 6 axes");
    refuses(HEADER("'|O'", "(1,)"), "", 0, 0, "Python objects");
    refuses(HEADER("[('x', '<i4')]", "(1,)"), "", 0, 0, "structured type");
    refuses("{'descr': '<i4'}", "", 0, 0, "lacks descr, fortran_order or shape");
    refuses(HEADER("'<f8'", "(2,)"), (double[]){1, 2.5}, 16, SY_I32,
            "element 1 is 2.5, which i32 cannot hold exactly");
    refuses(HEADER("'<i8'", "()"), &(int64_t){(1LL << 53) + 1}, 8, SY_F64, "9007199254740993");
    refuses(HEADER("'<u8'", "()"), &(uint64_t){1ULL << 63}, 8, SY_I64, "9223372036854775808");
}

TEST(no_change_to_a_header_crashes_the_reader) {
    int loaded = 0;
    for (int trial = 0; trial < 2000; trial++) {
        char header[] = HEADER("'<i4'", "(2, 3)");
        for (int64_t i = random_in(1, 3); i > 0; i--)
            header[random_in(0, sizeof header - 2)] = "0129(),'\" {}:<>uif\0\377"[random_in(0, 19)];
        sy_array *array = NULL;
        sy_status status = sy_npy_load(runtime, file_with(header, (int[64]){0}, 256), 0, &array);
        assert_true(status == SY_OK ? array != NULL : status == SY_FILE_ERROR && !array);
        loaded += status == SY_OK;
        sy_array_destroy(array);
    }
    assert_in_range(loaded, 1, 1999);
}

TEST(a_failed_save_leaves_the_old_file) {
    const char *path = temporary_path("result.npy"), *link = temporary_path("link.npy");
    OK(sy_npy_save(owned_ints("old", SY_SHAPE(2)), path));
    chmod(path, 0600);
    assert_int_equal(symlink(path, link), 0);

    struct rlimit before, full;
    getrlimit(RLIMIT_FSIZE, &before);
    full = (struct rlimit){4096, before.rlim_max};
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &full);
    sy_status status = sy_npy_save(owned_ints("new", SY_SHAPE(100000)), path);
    setrlimit(RLIMIT_FSIZE, &before);
    FAILS(status, SY_FILE_ERROR, "result.npy: File too large");
    assert_int_equal(sy_array_layout(load(path, 0)).shape[0], 2);
    assert_int_not_equal(access(temporary_path("result.npy.0.tmp"), F_OK), 0);

    struct stat facts;
    OK(sy_npy_save(owned_ints("new", SY_SHAPE(3)), link));
    assert_int_equal(sy_array_layout(load(path, 0)).shape[0], 3);
    assert_true(stat(path, &facts) == 0 && (facts.st_mode & 0777) == 0600);
}

TEST(a_part_is_read_in_either_order_into_any_layout) {
    int16_t values[4 * 5 * 6];
    for (size_t i = 0; i < LENGTH(values); i++)
        values[i] = (int16_t)i;
    for (int trial = 0; trial < 40; trial++) {
        bool is_fortran = trial % 2;
        const char *path =
            file_with(is_fortran ? "{'descr': '<i2', 'fortran_order': True, 'shape': (4, 5, 6)}"
                                 : "{'descr': '<i2', 'fortran_order': False, 'shape': (4, 5, 6)}",
                      values, sizeof values);
        sy_type type = 0;
        sy_shape shape;
        OK(sy_npy_describe(path, &type, &shape));
        assert_true(type == SY_I32 && shape.rank == 3 && shape.extent[2] == 6);
        int64_t first[] = {random_in(0, 2), random_in(0, 2), random_in(0, 3)};
        sy_array *part = keep(sy_array_create_with(
            runtime,
            &(sy_array_desc){SY_F64, SY_SHAPE(2, 3, 3), one_in(2) ? (int64_t[]){1, 2, 7} : NULL}));
        OK(sy_npy_load_part(path, first, part));
        sy_view view;
        OK(sy_array_map(part, SY_READ, &view));
        for (int64_t n = 0; n < 18; n++) {
            int64_t i = first[0] + n / 9, j = first[1] + n / 3 % 3, k = first[2] + n % 3;
            assert_int_equal(SY_ELEMENT(double, view, n / 9, n / 3 % 3, n % 3),
                             is_fortran ? i + 4 * j + 20 * k : 30 * i + 6 * j + k);
        }
        sy_array_unmap(part);
        FAILS(sy_npy_load_part(path, (int64_t[]){3, 0, 0}, part), SY_INVALID,
              "it is 4 x 5 x 6, and has no part of 2 x 3 x 3");
    }
}

RUN_CASES(CASE(a_part_is_read_in_either_order_into_any_layout),
          CASE(any_view_comes_back_as_it_was_saved),
          CASE(headers_may_be_spelt_in_any_way_that_python_reads),
          CASE(damaged_files_are_refused_with_the_cause),
          CASE(no_change_to_a_header_crashes_the_reader), CASE(a_failed_save_leaves_the_old_file))
