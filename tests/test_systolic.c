/* The simulator against a plain convolution and the closed form, and the memory model's
 * promises. */
#include "support.h"

#include "systolic/simulate.h"

#include <math.h>

static systolic_layer random_layer(int64_t most) {
    systolic_shape shape = {random_in(1, 2), .channels = random_in(1, most / 3),
                            random_in(1, most)};
    for (int axis = 0; axis < 2; axis++) {
        shape.window[axis] = random_in(1, 4);
        shape.stride[axis] = random_in(1, 5);
        shape.side[axis] = shape.window[axis] + random_in(0, most / 2);
    }
    if (one_in(3))
        shape = systolic_product_shape(random_in(1, most), random_in(1, most), random_in(1, most));
    systolic_layer layer;
    OK(systolic_layer_make(&shape, &layer));
    return layer;
}

static systolic_design random_design(void) {
    return (systolic_design){random_in(1, 20),
                             random_in(1, 20),
                             (systolic_dataflow)random_in(0, DATAFLOWS - 1),
                             {random_in(2, 3000), random_in(2, 3000), random_in(2, 3000)},
                             random_in(1, 12)};
}

static double convolve_at(const systolic_product *product, int64_t pixel, int64_t filter) {
    const systolic_layer *layer = &product->layer;
    const systolic_shape *s = &layer->shape;
    int64_t height = (layer->outputs[0] - 1) * s->stride[0] + s->window[0];
    int64_t width = (layer->outputs[1] - 1) * s->stride[1] + s->window[1];
    int64_t x = pixel % layer->outputs[1], y = pixel / layer->outputs[1] % layer->outputs[0];
    int64_t image = pixel / layer->outputs[1] / layer->outputs[0];
    const double *weight = product->matrices[FILTER].data + filter;
    double sum = 0;
    for (int64_t i = y * s->stride[0]; i < y * s->stride[0] + s->window[0]; i++)
        for (int64_t j = x * s->stride[1]; j < x * s->stride[1] + s->window[1]; j++)
            for (int64_t c = 0; c < s->channels; c++, weight += s->filters)
                sum += *weight * product->matrices[IFMAP]
                                     .data[((image * height + i) * width + j) * s->channels + c];
    return sum;
}

TEST(the_simulator_convolves_and_counts_as_the_closed_form_does) {
    for (int trial = 0; trial < 400; trial++) {
        systolic_layer layer = random_layer(24);
        systolic_design design = random_design();
        systolic_product product;
        systolic_activity counted, predicted;
        systolic_film film = {.most_cells = 1 << 22};
        OK(systolic_product_create(&layer, &product));
        systolic_product_randomise(&product, random_bits());
        assert_true(systolic_predict(&design, &layer, &predicted));
        bool is_filmed = predicted.cycles < 300;
        OK(systolic_multiply(runtime, &design, &product, is_filmed ? &film : NULL, &counted));
        assert_memory_equal(&counted, &predicted, sizeof counted);
        for (int64_t i = 0; i < layer.m * layer.n; i++)
            REQUIRE(product.matrices[OFMAP].data[i] ==
                        convolve_at(&product, i / layer.n, i % layer.n),
                    "trial %d, output %ld", trial, i);
        OK(systolic_product_verify(&product));
        product.matrices[OFMAP].data[random_in(0, layer.m * layer.n - 1)]++;
        FAILS(systolic_product_verify(&product), SY_TASK_FAILED, "is wrong");

        int64_t working = 0;
        for (size_t i = 0; i < film.frame_count * (size_t)(film.rows * film.columns); i++)
            working += film.cells[i].works;
        assert_int_equal(working, is_filmed ? layer.macs : 0);
        systolic_film_free(&film);
        systolic_product_free(&product);
    }
}

TEST(distinct_inputs_are_those_that_windows_cover) {
    for (int trial = 0; trial < 300; trial++) {
        systolic_layer layer = random_layer(30);
        const systolic_shape *shape = &layer.shape;
        int64_t count = shape->images * shape->channels;
        for (int axis = 0; axis < 2; axis++) {
            int64_t covered = 0,
                    windows = (int64_t)ceil((double)(shape->side[axis] - shape->window[axis]) /
                                                (double)shape->stride[axis] +
                                            1);
            for (int64_t i = 0; i < shape->side[axis]; i++) {
                bool any = false;
                for (int64_t w = 0; w < windows; w++)
                    any |= i >= w * shape->stride[axis] &&
                           i < w * shape->stride[axis] + shape->window[axis];
                covered += any;
            }
            assert_int_equal(layer.outputs[axis], windows);
            count *= covered;
        }
        assert_int_equal(layer.inputs, count);
    }
}

static systolic_cost cost_of(const systolic_design *design, const systolic_layer *layer) {
    systolic_cost cost;
    assert_true(systolic_predict(design, layer, &cost.array));
    assert_true(systolic_add_memory(design, layer, &cost));
    return cost;
}

TEST(more_memory_or_bandwidth_never_costs) {
    for (int trial = 0; trial < 20000; trial++) {
        systolic_layer layer = random_layer(60);
        systolic_design design = random_design(), better = design;
        *(one_in(4) ? &better.bandwidth : &better.sram_words[random_in(0, 2)]) +=
            random_in(1, one_in(2) ? 3 : 3000);
        systolic_cost before = cost_of(&design, &layer), after = cost_of(&better, &layer);
        const int64_t distinct[] = {layer.inputs, layer.n * layer.k, layer.m * layer.n};
        for (int i = 0; i < OPERANDS; i++) {
            assert_in_range(after.dram[i], distinct[i], before.dram[i]);
            assert_true(before.dram[i] <= before.array.sram[i].count);
            better.sram_words[i] = 2 * distinct[i];
        }
        assert_in_range(after.cycles, after.array.cycles, before.cycles);
        assert_in_range(after.cold_cycles, after.cycles, before.cold_cycles);

        systolic_cost roomy = cost_of(&better, &layer);
        assert_memory_equal(roomy.dram, distinct, sizeof distinct);
        assert_int_equal(roomy.stalls, 0);
        design.bandwidth = before.needed_bandwidth;
        assert_int_equal(cost_of(&design, &layer).stalls, 0);
        if (--design.bandwidth > 0)
            assert_true(cost_of(&design, &layer).stalls > 0);
    }
}

/* 4 x 4, with weights stationary: 2 x 3 folds of 20 cycles. Each half of an SRAM holds 30 words. */
TEST(traffic_and_stalls_of_a_worked_example) {
    systolic_shape shape = systolic_product_shape(10, 12, 8);
    systolic_layer layer;
    OK(systolic_layer_make(&shape, &layer));
    systolic_cost cost =
        cost_of(&(systolic_design){4, 4, WEIGHT_STATIONARY, {60, 60, 60}, 1}, &layer);
    assert_int_equal(cost.dram[IFMAP], 80 + 2 * (80 - 30));
    assert_int_equal(cost.dram[FILTER], 96);
    assert_int_equal(cost.dram[OFMAP], 120 + 3 * (40 - 30));
    assert_int_equal(cost.read_back, 30);
    assert_int_equal(cost.stalls, 180 - 30 - 120);
    assert_int_equal(cost.needed_bandwidth, 2);
}

TEST(the_line_sorts_as_the_library_does) {
    for (int trial = 0; trial < 200; trial++) {
        int64_t count = random_in(1, 60), phases = -1;
        double *keys = memory((size_t)count * sizeof *keys),
               *expected = memory((size_t)count * sizeof *keys);
        for (int64_t i = 0; i < count; i++)
            expected[i] = keys[i] = trial % 2   ? (double)(i + random_in(0, 3))
                                    : one_in(9) ? NAN
                                                : (double)random_in(-9, 9);
        sy_array *all = keep(sy_array_wrap(runtime, expected, SY_F64, SY_SHAPE(count)));
        OK(sy_sort(queue, all, all, 0,
                   &(sy_sort_options){
                       .algorithm = "odd-even",
                       .phases = keep(sy_array_wrap(runtime, &phases, SY_I64, SY_RANK_0))}));
        OK(sy_queue_wait(queue));
        systolic_sorting counts;
        OK(systolic_sort(keys, count, NULL, &counts));
        assert_memory_equal(keys, expected, (size_t)count * sizeof *keys);
        assert_int_equal(counts.phases, phases);
        assert_int_equal(counts.cycles, phases + 2 < count ? phases + 2 : count);
        clean_up();
    }
}

RUN_CASES(CASE(the_simulator_convolves_and_counts_as_the_closed_form_does),
          CASE(distinct_inputs_are_those_that_windows_cover),
          CASE(more_memory_or_bandwidth_never_costs), CASE(traffic_and_stalls_of_a_worked_example),
          CASE(the_line_sorts_as_the_library_does))
