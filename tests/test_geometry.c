/* Boxes, overlap and regions, against sets of bytes. */
#include "array/array.h"

#include "views.h"

enum {
    BYTES = 4096
};

typedef struct byte_set {
    bool has[BYTES];
    bool repeats;
} byte_set;

static byte_set bytes_of(const sy_view *view, int64_t first) {
    byte_set set = {{false}, false};
    int64_t size = (int64_t)sy_type_size(view->type);
    for (int64_t i = 0; i < count_elements(view) * size; i++) {
        bool *byte = &set.has[first + offset_of(view, i / size) * size + i % size];
        set.repeats |= *byte;
        *byte = true;
    }
    return set;
}

static bool is_in(const sy_frame *frame, const sy_box *box, int64_t offset) {
    for (int axis = 0; axis < frame->rank; offset %= frame->pitch[axis++])
        if (offset / frame->pitch[axis] < box->low[axis] ||
            offset / frame->pitch[axis] >= box->high[axis])
            return false;
    return true;
}

static sy_view any_view(void) {
    static const sy_type types[] = {SY_U8, SY_I32, SY_F64};
    sy_view view = {.type = types[random_in(0, 2)], .rank = (int)random_in(0, 3)};
    for (int axis = 0; axis < view.rank; axis++) {
        view.shape[axis] = random_in(1, 5);
        view.strides[axis] = random_in(-12, 12);
    }
    return view;
}

TEST(overlap_is_exact_for_any_strides) {
    for (int trial = 0; trial < (is_slow() ? 2000 : 20000); trial++) {
        sy_view a = any_view(), b = any_view();
        int64_t distance = random_in(-100, 100);
        byte_set of_a = bytes_of(&a, BYTES / 2), of_b = bytes_of(&b, BYTES / 2 + distance);
        bool shared = false;
        for (int i = 0; i < BYTES; i++)
            shared |= of_a.has[i] && of_b.has[i];
        assert_int_equal(sy_views_meet(&a, &b, distance), shared);
        assert_int_equal(sy_view_repeats(&a), of_a.repeats);
    }
}

static void check_box(const sy_array *array) {
    byte_set set = bytes_of(&array->view, array->offset);
    const sy_frame *frame = &array->storage->frame;
    for (int64_t i = 0; i < frame->bytes; i++) {
        bool inside = is_in(frame, &array->box, i);
        assert_true(array->exact ? inside == set.has[i] : inside || !set.has[i]);
    }
}

TEST(a_box_holds_its_view_and_is_exact_for_slices) {
    char *buffer = aligned_alloc(8, BYTES);
    for (int trial = 0; trial < (is_slow() ? 200 : 2000); trial++) {
        sy_shape shape = SY_SHAPE(random_in(1, 6), random_in(1, 6), random_in(1, 6));
        int64_t strides[3] = {(shape.extent[1] + 1) * 8, 8, 1};
        twin whole = {keep(sy_array_wrap_with(
            runtime, &(sy_array_desc){SY_F64, shape, one_in(2) ? strides : NULL, .data = buffer}))};
        whole.model = sy_array_layout(whole.array);
        whole.model.data = buffer;
        twin box = random_permutation(random_slice(whole, NULL, false));
        assert_true(box.array->exact);
        check_box(box.array);
        check_box(random_slice(box, NULL, true).array);

        sy_view inner = any_view();
        sy_array *other = sy_array_wrap_with(
            runtime,
            &(sy_array_desc){inner.type,
                             {inner.rank, {inner.shape[0], inner.shape[1], inner.shape[2]}},
                             inner.strides,
                             .data = buffer + BYTES / 2 - 8 * random_in(0, 100)});
        if (other)
            check_box(keep(other));
        clean_up();
    }
    free(buffer);
}

TEST(regions_follow_a_model_of_each_byte) {
    sy_frame frame = {3, {60, 12, 1}, 4 * 60 + 3 * 12 + 5};
    sy_holders model[BYTES] = {0};
    sy_regions regions = {0};
    for (int trial = 0; trial < 3000; trial++) {
        sy_box box = sy_frame_whole(&frame);
        for (int axis = 0; axis < frame.rank && !one_in(8); axis++) {
            box.low[axis] = random_in(0, box.high[axis] - 1);
            box.high[axis] = random_in(box.low[axis] + 1, box.high[axis]);
        }
        sy_holders keep_bits = (sy_holders)random_in(0, 3), add = (sy_holders)random_in(0, 3),
                   asked = one_in(2) ? 1 : 2;
        sy_region part;
        bool found = sy_regions_find_lacking(&regions, &frame, &box, asked, &part), lacking = false;
        int64_t in_part = 0;
        for (int64_t i = 0; i < frame.bytes; i++) {
            lacking |= is_in(&frame, &box, i) && !(model[i] & asked);
            if (found && is_in(&frame, &part.box, i))
                in_part += is_in(&frame, &box, i) && model[i] == part.holders;
            if (is_in(&frame, &box, i))
                model[i] = (model[i] & keep_bits) | add;
        }
        assert_int_equal(found, lacking);
        assert_int_equal(in_part, found ? sy_box_bytes(&part.box) : 0);
        OK(sy_regions_update(&regions, &frame, &box, keep_bits, add));
    }
    free(regions.pieces.items);
}

RUN_CASES(CASE(overlap_is_exact_for_any_strides),
          CASE(a_box_holds_its_view_and_is_exact_for_slices),
          CASE(regions_follow_a_model_of_each_byte))
