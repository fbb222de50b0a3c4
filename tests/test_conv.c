/* sy_conv2d against the direct sum in f64. */
#include "layer.h"

#include <math.h>

/* Also sets the axis's options. */
static int64_t random_window(sy_conv_options *options, int axis) {
    options->stride[axis] = one_in(2) ? 1 : (int)random_in(2, 3);
    options->dilation[axis] = one_in(4) ? (int)random_in(2, 3) : 1;
    options->padding[axis] = (int)random_in(0, 4);
    return one_in(2) ? 3 : random_in(1, 5);
}

TEST(any_window_stride_dilation_and_groups) {
    for (int trial = 0; trial < (is_slow() ? 60 : 250); trial++) {
        sy_conv_options options = {.groups = one_in(2) ? 1 : (int)random_in(2, 20),
                                   .relu = one_in(2)};
        int64_t window[2], size[2], most = options.groups > 1 ? 9 : 75;
        bool is_pointwise = one_in(5), is_depthwise = options.groups > 1 && one_in(2);
        for (int i = 0; i < 2; i++) {
            window[i] = is_pointwise ? 1 : random_window(&options, i);
            int64_t least =
                (window[i] - 1) * at_least_1(options.dilation[i]) + 1 - 2 * options.padding[i];
            size[i] = (least > 1 ? least : 1) + random_in(0, i && is_depthwise ? 150 : 14);
        }
        layer own = layer_of(SY_SHAPE(random_in(1, 3),
                                      options.groups * (is_depthwise ? 1 : random_in(1, most / 2)),
                                      size[0], size[1]),
                             SY_SHAPE(options.groups * (is_depthwise ? 1 : random_in(1, most)),
                                      window[0], window[1]),
                             options);
        own.has_bias = one_in(2);
        check(&own, "direct");
    }
}

/* On CUDA these gather their windows for the tensor cores. */
TEST(deep_layers_of_any_window) {
    static const float strays[] = {0, NAN, -INFINITY, 3e30F, 1e-30F};
    for (int trial = 0; trial < (is_slow() ? 5 : 60); trial++) {
        sy_conv_options options = {.groups = (int)random_in(1, 2), .relu = one_in(2)};
        int64_t rows = random_window(&options, 0), columns = random_window(&options, 1);
        layer own = layer_of(
            SY_SHAPE(random_in(1, 5),
                     options.groups * (trial % 2 ? random_in(20, 70) : 8 * random_in(3, 9)),
                     random_in(13, 20), random_in(13, 20)),
            SY_SHAPE(options.groups * random_in(32, 140), rows, columns), options);
        own.has_bias = one_in(2);
        own.x.values[random_in(0, own.x.count - 1)] = strays[trial % 5];
        check(&own, "direct");
    }
}

/* On CUDA these make a 1 x 1 filter of each place in the window. */
TEST(many_channels_and_few_filters) {
    static const float strays[] = {0, NAN, INFINITY, 3e30F, 1e-30F};
    for (int trial = 0; trial < (on_gpu && !is_slow() ? 100 : 10); trial++) {
        sy_conv_options options = {.groups = (int)random_in(1, 3), .relu = one_in(2)};
        int64_t rows = random_window(&options, 0), columns = random_window(&options, 1);
        layer own = layer_of(SY_SHAPE(random_in(1, 3), options.groups * random_in(60, 200),
                                      random_in(13, 16), random_in(13, 16)),
                             SY_SHAPE(options.groups * random_in(1, 12), rows, columns), options);
        own.has_bias = one_in(2);
        tensor *spoilt = trial % 5 < 3 && one_in(2) ? &own.w : &own.x;
        spoilt->values[random_in(0, spoilt->count - 1)] = strays[trial % 5];
        check(&own, "direct");
    }
}

/* On Hopper these split each patch of the input once. */
TEST(direct_3x3_with_channels_in_32s) {
    static const float strays[] = {0, NAN, INFINITY, 1e9F, 1e-30F, -3e30F};
    for (int trial = 0; trial < (is_slow() ? 3 : on_gpu ? 60 : 12); trial++) {
        sy_conv_options options = {{(int)random_in(0, 2), (int)random_in(0, 2)},
                                   .groups = 1 + one_in(4),
                                   .relu = one_in(2)};
        layer own = layer_of(
            SY_SHAPE(random_in(1, 2), options.groups * 32 * random_in(1, 2), random_in(24, 28),
                     random_in(14, on_gpu && trial % 7 == 0 ? 700 : 24)),
            SY_SHAPE(options.groups * (64 * random_in(1, 2) - random_in(0, 9)), 3, 3), options);
        own.has_bias = one_in(2);
        own.x.values[random_in(0, own.x.count - 1)] = strays[trial % 6];
        check(&own, "direct");
    }
}

static layer random_winograd_layer(void) {
    int window = one_in(3) ? 5 : 3;
    sy_conv_options options = {{(int)random_in(0, 3), (int)random_in(0, 3)},
                               .groups = one_in(4) ? 3 : 1,
                               .relu = one_in(3)};
    int64_t most = 80 / options.groups;
    layer own = layer_of(SY_SHAPE(random_in(1, 3), options.groups * random_in(1, most / 2),
                                  random_in(window, 13), random_in(window, one_in(4) ? 70 : 13)),
                         SY_SHAPE(options.groups * random_in(1, most), window, window), options);
    own.has_bias = one_in(2);
    return own;
}

TEST(winograd_of_any_size_within_any_workspace) {
    for (int trial = 0; trial < (is_slow() ? 30 : 150); trial++) {
        layer own = random_winograd_layer();
        own.options.no_tensor_cores = one_in(4);
        own.options.workspace_bytes = one_in(2) ? 0 : (size_t)random_in(250000, 2000000);
        check(&own, "winograd");
    }
}

TEST(awkward_and_large_layers) {
    static const int shapes[][7] = {
        {1, 144, 12, 144, 3, 1, 1}, {2, 20, 1, 30, 3, 1, 1},   {1, 3, 57, 64, 7, 2, 3},
        {2, 300, 7, 520, 3, 1, 1},  {6, 32, 61, 140, 3, 1, 1}, {9, 40, 60, 200, 1, 1, 0},
        {8, 3, 130, 64, 3, 1, 1},   {2, 5, 150, 70, 3, 3, 4},  {4, 24, 70, 260, 5, 1, 2}};
    for (size_t i = 0; i < 3 * (is_slow() ? 3 : LENGTH(shapes)); i++) {
        const int *n = shapes[i / 3];
        layer own = layer_of(SY_SHAPE(n[0], n[1], n[2], n[2]), SY_SHAPE(n[3], n[4], n[4]),
                             (sy_conv_options){{n[6], n[6]}, {n[5], n[5]}});
        check(&own, i % 3 == 0                             ? "direct"
                    : i % 3 == 1 && n[4] >= 3 && n[5] == 1 ? "winograd"
                                                           : NULL);
    }
}

/* With AVX-512, these transform their filters as they multiply. */
TEST(few_tiles_of_many_channels) {
    for (int trial = 0; trial < (on_gpu || is_slow() ? 2 : 12); trial++) {
        int groups = 1 + trial % 2, channels = trial ? (int)random_in(150, 200) : 512;
        layer own = layer_of(SY_SHAPE(1, groups * channels, random_in(3, 8), random_in(3, 8)),
                             SY_SHAPE(groups * random_in(150, 170), 3, 3),
                             (sy_conv_options){{1, 1},
                                               .groups = groups,
                                               .relu = one_in(2),
                                               .workspace_bytes = trial % 3 == 2 ? 250000 : 0});
        own.has_bias = one_in(2);
        if (trial % 4 == 1)
            own.w.values[random_in(0, own.w.count - 1)] = NAN;
        check(&own, "winograd");
    }
}

TEST(depthwise_layers_of_the_usual_windows) {
    for (int trial = 0; trial < (is_slow() ? 40 : 160); trial++) {
        int groups = (int)random_in(2, 36), side = one_in(2) ? 3 : 5, stride = 1 + one_in(2);
        layer own = layer_of(
            SY_SHAPE(random_in(1, 2), groups, random_in(5, 30), random_in(5, one_in(4) ? 150 : 30)),
            SY_SHAPE(groups, side, side),
            (sy_conv_options){{(int)random_in(0, 3), (int)random_in(0, 3)},
                              {one_in(8) ? 3 - stride : stride, stride},
                              .groups = groups,
                              .relu = one_in(2)});
        own.has_bias = one_in(2);
        tensor *spoilt = trial % 2 ? &own.w : &own.x;
        if (trial % 3 == 0)
            spoilt->values[random_in(0, spoilt->count - 1)] = INFINITY;
        check(&own, NULL);
    }
}

/* On the CPU these are cut along their rows too, and fetch ahead. */
TEST(large_and_wide_depthwise_layers) {
    for (int trial = 0; trial < (is_slow() ? 1 : 6); trial++) {
        int groups = trial % 2 ? 3 : 40, stride = 1 + one_in(2);
        layer own = layer_of(SY_SHAPE(1, groups, trial % 2 ? 5 : 50, 1100), SY_SHAPE(groups, 3, 3),
                             (sy_conv_options){{1, 1}, {stride, stride}, .groups = groups});
        convolve(&own, NULL, trial < 4 ? NCHW : NHWC, trial < 4 ? NCHW : NHWC);
        compare(&own, 7);
        clean_up();
    }
}

TEST(the_stride_of_a_single_row_does_not_matter) {
    layer own = layer_of(SY_SHAPE(2, 5, 1, 50), SY_SHAPE(3, 1, 1), (sy_conv_options){0});
    sy_array *y = keep(sy_array_wrap(runtime, own.y.values, SY_F32, SY_SHAPE(2, 3, 1, 50)));
    sy_array_desc x = {SY_F32, SY_SHAPE(2, 5, 1, 50), (int64_t[]){250, 50, 1, 1},
                       .data = own.x.values};
    OK(sy_conv2d(queue, keep(sy_array_wrap_with(runtime, &x)), array_of(&own.w, NCHW), y, NULL));
    OK(sy_queue_wait(queue));
    compare(&own, 1);
}

TEST(windows_that_are_mostly_gaps_or_padding) {
    for (int trial = 0; trial < (is_slow() ? 20 : 100); trial++) {
        sy_conv_options options = {.groups = (int)random_in(1, 3)};
        int64_t window[2], size[2], each = one_in(3) ? 1 : 5;
        for (int i = 0; i < 2; i++) {
            window[i] = random_in(1, 4);
            options.stride[i] = (int)random_in(1, one_in(2) ? 4 : 30);
            options.dilation[i] = (int)random_in(1, one_in(2) ? 4 : 30);
            size[i] = random_in(1, 60);
            options.padding[i] =
                (int)((window[i] - 1) * options.dilation[i] / 2 + random_in(1, 20));
        }
        layer own = layer_of(SY_SHAPE(random_in(1, 2), options.groups * each, size[0], size[1]),
                             SY_SHAPE(options.groups * each, window[0], window[1]), options);
        check(&own, "direct");
    }
}

TEST(the_error_stays_below_3e_6_up_to_512_channels) {
    for (int trial = 0; trial < 18; trial++) {
        int window = trial < 12 ? 3 : 5;
        layer own = layer_of(SY_SHAPE(1, trial % 2 ? 512 : 64, 12, 12),
                             SY_SHAPE(on_gpu ? 64 : 32, window, window), (sy_conv_options){{1, 1}});
        for (int64_t i = 0; trial / 2 % 3 > 0 && i < own.x.count; i++)
            own.x.values[i] = fabsf(own.x.values[i]);
        for (int64_t i = 0; trial / 2 % 3 > 1 && i < own.w.count; i++)
            own.w.values[i] = fabsf(own.w.values[i]);
        convolve(&own, trial / 6 == 1 ? "direct" : "winograd", NCHW, NCHW);
        double error = compare(&own, 1);
        REQUIRE(error <= 3e-6, "trial %d has an error of %g", trial, error);
        clean_up();
    }
}

TEST(outliers_and_nans_stay_in_their_own_windows) {
    static const float strays[] = {NAN, INFINITY, -INFINITY, 1e8F, -3e30F, 1e5F};
    for (int trial = 0; trial < (is_slow() ? 30 : 180); trial++) {
        layer own = random_winograd_layer();
        if (trial % 5 == 4)
            memset(own.x.values, 0, (size_t)own.x.count * sizeof(float));
        tensor *spoilt = trial % 6 < 2 && one_in(4) ? &own.w : &own.x;
        spoilt->values[random_in(0, spoilt->count - 1)] = strays[trial % 6];
        check(&own, trial % 7 ? "winograd" : "direct");
    }
}

TEST(channels_may_differ_widely_in_scale) {
    for (int trial = 0; trial < 4; trial++) {
        layer own =
            layer_of(SY_SHAPE(1, 64, 12, 12), SY_SHAPE(64, 3, 3), (sy_conv_options){{1, 1}});
        int step = trial < 2 ? 4 : 15;
        for (int i = 0; i < own.x.count; i++)
            own.x.values[i] = ldexpf(own.x.values[i], i / 144 % 5 * step);
        for (int i = 0; i < own.w.count; i++)
            own.w.values[i] = ldexpf(own.w.values[i], -(i / 9 % 64 % 5 * step));
        convolve(&own, trial % 2 ? "winograd" : "direct", NCHW, NCHW);
        double error = compare(&own, 1);
        REQUIRE(error <= 3e-6, "trial %d has an error of %g", trial, error);
        clean_up();
    }
}

TEST(the_bits_do_not_depend_on_the_threads) {
    float first[2][40 * 30 * 30];
    for (int trial = 0; trial < 6; trial++) {
        restart(&(sy_runtime_desc){.threads = 1 + 7 * (trial / 2)});
        layer own =
            layer_of(SY_SHAPE(1, 150, 30, 30), SY_SHAPE(40, 3, 3), (sy_conv_options){{1, 1}});
        for (int64_t i = 0; i < own.x.count; i++)
            own.x.values[i] = sinf((float)i);
        for (int64_t i = 0; i < own.w.count; i++)
            own.w.values[i] = cosf((float)i);
        convolve(&own, trial % 2 ? "winograd" : "direct", NCHW, NCHW);
        if (trial < 2)
            memcpy(first[trial], own.y.values, sizeof *first);
        assert_memory_equal(first[trial % 2], own.y.values, sizeof *first);
    }
}

TEST(nor_do_the_cpu_s_direct_bits_on_the_workspace_or_the_layout) {
    if (on_gpu)
        skip();
    restart(&(sy_runtime_desc){.threads = 7});
    for (int trial = 0; trial < (is_slow() ? 8 : 60); trial++) {
        int side = 2 * (int)random_in(0, 2) + 1, stride = 1 + one_in(3),
            channels = (int)random_in(1, 30);
        bool is_depthwise = one_in(3);
        layer own = layer_of(
            SY_SHAPE(random_in(1, 3), channels, random_in(5, 40), random_in(5, 40)),
            SY_SHAPE(is_depthwise ? channels : random_in(1, 70), side, side),
            (sy_conv_options){
                {side / 2, side / 2}, {stride, stride}, .groups = is_depthwise ? channels : 1});
        own.has_bias = true;
        convolve(&own, "direct", NCHW, NCHW);
        compare(&own, 7);
        size_t bytes = (size_t)own.y.count * sizeof(float);
        const float *first = memcpy(memory(bytes), own.y.values, bytes);
        own.options.workspace_bytes = (size_t)random_in(70000, 200000);
        convolve(&own, "direct", (layout)random_in(0, LAYOUTS - 1),
                 (layout)random_in(0, LAYOUTS - 1));
        assert_memory_equal(first, own.y.values, bytes);
        clean_up();
    }
}

static sy_array *zeros(sy_shape shape) {
    return keep(sy_array_create(runtime, SY_F32, shape));
}

static float corner_of(sy_array *array) {
    sy_view view;
    OK(sy_array_map(array, SY_READ, &view));
    float value = *(float *)view.data;
    sy_array_unmap(array);
    return value;
}

TEST(filters_are_transformed_again_only_once_they_have_changed) {
    sy_array *x = zeros(SY_SHAPE(1, 32, 6, 6)), *w = zeros(SY_SHAPE(32, 32, 3, 3)),
             *y = zeros(SY_SHAPE(1, 32, 4, 4));
    sy_graph *graph = new_graph("layer");
    OK(sy_conv2d(sy_graph_queue(graph, NULL), x, w, y,
                 &(sy_conv_options){.algorithm = "winograd"}));
    OK(sy_fill(queue, x, sy_real(1)));
    for (int run = 0; run < 6; run++) {
        int weight = 1 + run / 3;
        if (run % 3 == 0)
            OK(sy_fill(queue, w, sy_real(weight)));
        OK(sy_graph_run(graph));
        assert_float_equal(corner_of(y), (float)(288 * weight), 0.01F);
    }
    const char *drawing = drawing_of(graph);
    static const char *const phases[] = {"filter transform", "input transform", "products",
                                         "inverse transform"};
    for (size_t i = 0; i < LENGTH(phases); i++)
        assert_non_null(strstr(drawing, phases[i]));

    /* Breaking a constant's promise shows that it is not read again. */
    float *values = memory(sizeof(float[32][32][3][3]));
    w = keep(sy_array_wrap_with(runtime, &(sy_array_desc){SY_F32, SY_SHAPE(32, 32, 3, 3),
                                                          .data = values, .constant = true}));
    for (int run = 1; run <= 2; run++) {
        values[0] = (float)run;
        OK(sy_conv2d(queue, x, w, y, &(sy_conv_options){.algorithm = "winograd"}));
        OK(sy_queue_wait(queue));
        assert_float_equal(corner_of(y), 1, 0.01F);
    }
}

static void refuses(sy_shape x, sy_shape w, sy_shape y, sy_conv_options options, const char *text) {
    FAILS(sy_conv2d(queue, zeros(x), zeros(w), zeros(y), &options), SY_INVALID, text);
    FAILS(sy_queue_wait(queue), SY_INVALID, text);
}

TEST(bad_arguments_are_refused_with_their_numbers) {
    sy_shape x = SY_SHAPE(2, 4, 5, 6), w = SY_SHAPE(8, 4, 3, 3), y = SY_SHAPE(2, 8, 3, 4);
    sy_conv_options none = {0};
    refuses(x, SY_SHAPE(8, 3, 3, 3), y, none, "the input has 4 channels, but the filters have 3");
    refuses(x, SY_SHAPE(8, 4, 3, 9), y, (sy_conv_options){{0, 1}},
            "span 9 columns, but the input has 8");
    refuses(x, w, y, (sy_conv_options){{-1, 0}}, "the rows have a padding of -1");
    refuses(x, w, y, (sy_conv_options){.groups = 3}, "8 filters cannot be divided into 3 groups");
    refuses(x, w, x, none, "output is 2 x 4 x 5 x 6, but must be 2 x 8 x 3 x 4");
    refuses(SY_SHAPE(4, 5, 6), w, y, none, "input has rank 3");
    refuses(x, w, y, (sy_conv_options){.bias = zeros(SY_SHAPE(7))},
            "bias has 7 values, but there are 8");
    refuses(x, w, SY_SHAPE(2, 8, 2, 4),
            (sy_conv_options){.stride = {2, 1}, .algorithm = "winograd"},
            "these are 3 x 3 with 2 x 1 and 1 x 1");
    refuses(x, w, y, (sy_conv_options){.algorithm = "fft"}, "algorithm is \"fft\"");
    refuses(x, w, y, (sy_conv_options){.algorithm = "winograd", .workspace_bytes = 100},
            "workspace_bytes is 100, but this layer needs");
    sy_array *square = zeros(SY_SHAPE(1, 2, 3, 3));
    FAILS(sy_conv2d(queue, square, zeros(SY_SHAPE(2, 2, 1, 1)), square, NULL), SY_INVALID,
          "output overlaps input");
    FAILS(sy_queue_wait(queue), SY_INVALID, "conv2d");
}

TEST(empty_batches_channels_and_images) {
    const sy_shape inputs[] = {SY_SHAPE(0, 16, 5, 5), SY_SHAPE(2, 0, 5, 5), SY_SHAPE(1, 16, 0, 4)};
    for (size_t i = 0; i < 2 * LENGTH(inputs); i++) {
        layer own = layer_of(inputs[i / 2], SY_SHAPE(16, 3, 3), (sy_conv_options){{2, 2}});
        own.has_bias = true;
        check(&own, i % 2 ? "winograd" : "direct");
    }
    for (int trial = 0; trial < 8; trial++) {
        layer own = layer_of(SY_SHAPE(1, 4, trial % 2 * 5, 40 - trial % 2 * 40), SY_SHAPE(4, 3, 3),
                             (sy_conv_options){{2, 2}, .groups = 4});
        own.has_bias = true;
        check(&own, NULL);
    }
}

RUN_CASES(CASE(any_window_stride_dilation_and_groups), CASE(deep_layers_of_any_window),
          CASE(many_channels_and_few_filters), CASE(direct_3x3_with_channels_in_32s),
          CASE(channels_may_differ_widely_in_scale),
          CASE(winograd_of_any_size_within_any_workspace), CASE(awkward_and_large_layers),
          CASE(few_tiles_of_many_channels), CASE(depthwise_layers_of_the_usual_windows),
          CASE(large_and_wide_depthwise_layers), CASE(the_stride_of_a_single_row_does_not_matter),
          CASE(windows_that_are_mostly_gaps_or_padding),
          CASE(the_error_stays_below_3e_6_up_to_512_channels),
          CASE(outliers_and_nans_stay_in_their_own_windows),
          CASE(the_bits_do_not_depend_on_the_threads),
          CASE(nor_do_the_cpu_s_direct_bits_on_the_workspace_or_the_layout),
          CASE(filters_are_transformed_again_only_once_they_have_changed),
          CASE(bad_arguments_are_refused_with_their_numbers),
          CASE(empty_batches_channels_and_images))
