/* Kernels' reductions. */
#include "support.h"

#include <float.h>
#include <math.h>

static sy_array *scalar(void *value, sy_type type) {
    return keep(sy_array_wrap(runtime, value, type, SY_RANK_0));
}

SY_KERNEL(survey,
          (SY_IN(double, 3, x), SY_SUM(double, sum), SY_MIN(double, least), SY_MAX(float, most),
           SY_SUM(int32_t, count), SY_MIN(int64_t, first), SY_MAX(uint8_t, byte)),
          (i, j, k), {
              double value = SY_AT(x, i, j, k);
              SY_REDUCE(sum, value);
              SY_REDUCE(least, value);
              SY_REDUCE(most, (float)value);
              if (!(value > 0))
                  return;
              SY_REDUCE(count, 1);
              SY_REDUCE(first, i + j + k - 9);
              SY_REDUCE(byte, (uint8_t)(i + k));
          })

typedef struct findings {
    double sum, least;
    int64_t first;
    float most;
    int32_t count;
    uint8_t byte;
} findings;

static findings survey_of(double *data, sy_shape shape, int group, bool is_recorded) {
    findings *found = memset(memory(sizeof *found), 0x55, sizeof *found);
    sy_array *x = keep(sy_array_wrap(runtime, data, SY_F64, shape));
    sy_graph *graph = new_graph("survey");
    OK(survey(is_recorded ? sy_graph_queue(graph, NULL) : queue,
              sy_range_in_groups(sy_range_of(x), group), x, scalar(&found->sum, SY_F64),
              scalar(&found->least, SY_F64), scalar(&found->most, SY_F32),
              scalar(&found->count, SY_I32), scalar(&found->first, SY_I64),
              scalar(&found->byte, SY_U8)));
    for (int run = 0; run < 2; run++)
        OK(is_recorded ? sy_graph_run(graph) : sy_queue_wait(queue));
    return *found;
}

TEST(several_reductions_match_a_plain_loop) {
    static const int groups[] = {0, 0, 1, 7, 100};
    for (int trial = 0; trial < 25; trial++) {
        int64_t side = trial < 22 ? 30 : is_slow() ? 70 : 200;
        int64_t m = random_in(1, side), n = random_in(1, side), p = random_in(2, 20 * side);
        double *x = memory((size_t)(m * n * p) * sizeof *x);
        findings plain = {0, INFINITY, INT64_MAX, -INFINITY, 0, 0};
        for (int64_t at = 0; at < m * n * p; at++) {
            int64_t i = at / (n * p), j = at / p % n, k = at % p;
            plain.sum += x[at] = (double)random_in(-1000000, 900000) / 64; /* all sums are exact */
            plain.least = fmin(plain.least, x[at]);
            plain.most = fmaxf(plain.most, (float)x[at]);
            plain.count += x[at] > 0;
            plain.first = x[at] > 0 && i + j + k - 9 < plain.first ? i + j + k - 9 : plain.first;
            plain.byte = x[at] > 0 && (uint8_t)(i + k) > plain.byte ? (uint8_t)(i + k) : plain.byte;
        }
        findings found = survey_of(x, SY_SHAPE(m, n, p), groups[trial % 5], trial % 2);
        assert_true(found.sum == plain.sum && found.least == plain.least &&
                    found.most == plain.most);
        assert_int_equal(found.count, plain.count);
        assert_int_equal(found.first, plain.first);
        assert_int_equal(found.byte, plain.byte);
        clean_up();
    }
}

TEST(no_terms_infinities_and_nan) {
    double x[3000];
    findings found = survey_of(x, SY_SHAPE(3, 0, 5), 0, false);
    assert_true(found.sum == 0 && found.least == INFINITY && found.most == -INFINITY);
    assert_true(found.count == 0 && found.first == INT64_MAX && found.byte == 0);
    for (size_t i = 0; i < LENGTH(x); i++)
        x[i] = INFINITY;
    assert_true(survey_of(x, SY_SHAPE(3, 10, 100), 0, false).least == INFINITY);
    for (int trial = 0; trial < 8; trial++) {
        clean_up();
        for (size_t i = 0; i < LENGTH(x); i++)
            x[i] = (double)i;
        x[trial < 2 ? trial * 2999 : random_in(0, 2999)] = NAN;
        found = survey_of(x, SY_SHAPE(3, 10, 100), 0, false);
        assert_true(isnan(found.sum) && isnan(found.least) && isnan(found.most));
    }
    clean_up();
}

SY_KERNEL(count_indices, (SY_SUM(int64_t, count), SY_SUM(uint64_t, checksum)), (i, j), {
    SY_REDUCE(count, 1);
    SY_REDUCE(checksum, (uint64_t)(i + 3 * j));
})

TEST(ranges_past_32_bits_have_each_index_once) {
    const int64_t side = UNDER_SANITIZER ? 3000 : 70000, shapes[][2] = {{2, 131072}, {side, side}};
    for (size_t i = 0; i < LENGTH(shapes); i++) {
        int64_t m = shapes[i][0], n = shapes[i][1], results[2] = {0};
        OK(count_indices(queue, SY_RANGE(m, n), scalar(&results[0], SY_I64),
                         scalar(&results[1], SY_U64)));
        OK(sy_queue_wait(queue));
        assert_int_equal(results[0], m * n);
        assert_int_equal(results[1], m * n * (m - 1 + 3 * (n - 1)) / 2);
        clean_up();
    }
}

SY_KERNEL(mix, (SY_IN(float, 1, x), SY_OUT(float, 1, y), SY_VALUE(float, a)), (i),
          SY_AT(y, i) = a * SY_AT(x, i) + SY_AT(x, i) * SY_AT(x, i);)
SY_KERNEL(dot, (SY_IN(float, 1, x), SY_IN(float, 1, y), SY_SUM(float, sum)), (i),
          SY_REDUCE(sum, SY_AT(x, i) * SY_AT(y, i));)

static float mixed_dot(float *data, int64_t count) {
    float *sum = memory(sizeof *sum);
    sy_array *x = keep(sy_array_wrap(runtime, data, SY_F32, SY_SHAPE(count)));
    sy_array *y = keep(sy_array_create(runtime, SY_F32, SY_SHAPE(count)));
    mix(queue, SY_RANGE(count), x, y, 0.3F);
    dot(queue, SY_RANGE(count), x, y, scalar(sum, SY_F32));
    OK(sy_queue_wait(queue));
    float result = *sum;
    clean_up();
    return result;
}

TEST(a_sum_is_accurate_and_has_the_same_bits_on_any_number_of_threads) {
    static float data[1 << 21];
    static const int64_t counts[] = {777, 40001, LENGTH(data) - 3};
    double exact[LENGTH(counts)] = {0};
    float first[LENGTH(counts)];
    for (size_t i = 0; i < LENGTH(data); i++) {
        double x = data[i] = (float)random_in(0, 99999) / 70001;
        for (size_t k = 0; k < LENGTH(counts); k++)
            exact[k] += (int64_t)i < counts[k] ? x * (0.3F * x + x * x) : 0;
    }
    for (int threads = 1; threads <= (on_gpu ? 2 : 7); threads++) {
        restart(&(sy_runtime_desc){.threads = threads});
        for (size_t k = 0; k < 2 * LENGTH(counts); k++) {
            float sum = mixed_dot(data, counts[k / 2]);
            first[k / 2] = threads == 1 && k % 2 == 0 ? sum : first[k / 2];
            assert_true(sum == first[k / 2]);
            assert_true(fabs(sum - exact[k / 2]) <= 8 * FLT_EPSILON * exact[k / 2]);
        }
    }
}

SY_KERNEL(halve, (SY_INOUT(float, 1, x), SY_MAX(float, most)), (i),
          SY_REDUCE(most, SY_AT(x, i) /= 2);)
SY_KERNEL(judge, (SY_IN(float, 0, most), SY_OUT(int32_t, 0, goes_on), SY_INOUT(int32_t, 0, passes)),
          (i), {
              SY_AT(goes_on) = SY_AT(most) > 1;
              SY_AT(passes)++;
          })

TEST(a_reduction_steers_a_loop) {
    sy_array *x = keep(sy_array_create(runtime, SY_F32, SY_SHAPE(5000)));
    sy_array *most = keep(sy_array_create(runtime, SY_F32, SY_RANK_0));
    sy_array *goes_on = owned_ints("goes on", SY_RANK_0), *passes = owned_ints("passes", SY_RANK_0);
    sy_graph *graph = new_graph("solver"), *body = new_graph("pass");
    halve(sy_graph_queue(body, NULL), sy_range_of(x), x, most);
    judge(sy_graph_queue(body, NULL), SY_RANGE(1), most, goes_on, passes);
    sy_queue *recorder = sy_graph_queue(graph, NULL);
    sy_fill(recorder, keep(sy_array_slice(x, SY_SPANS(SY_SPAN(4321, 4322)))), sy_real(0x1p100));
    sy_fill(recorder, goes_on, sy_int(1));
    sy_graph_add_while(graph, (sy_condition){.value = goes_on}, body);
    sy_graph_add_repeat(graph, 7, body);
    for (int run = 1; run <= 2; run++) {
        OK(sy_graph_run(graph));
        assert_int_equal(peek(passes, 0, 0), 107 * run);
    }
}

SY_KERNEL(accumulate, (SY_IN(int32_t, 0, old), SY_SUM(int32_t, total), SY_MAX(int32_t, most)), (i),
          {
              SY_REDUCE(total, SY_AT(old));
              SY_REDUCE(most, (int32_t)i);
          })

TEST(a_reduction_may_replace_an_input_but_not_another_reduction) {
    sy_array *total = owned_ints("total", SY_RANK_0), *most = owned_ints("most", SY_RANK_0);
    sy_fill(queue, total, sy_int(3));
    OK(accumulate(queue, SY_RANGE(100000), total, total, most));
    assert_int_equal(peek(total, 0, 0), 300000);
    FAILS(accumulate(queue, SY_RANGE(9), total, most, most), SY_INVALID,
          "total and most are one array");
}

TEST(reductions_on_several_queues_and_branches_stay_apart) {
    sy_array *one = owned_ints("one", SY_RANK_0), *totals[8];
    sy_fill(queue, one, sy_int(1));
    sy_graph *graph = new_graph("branches");
    for (int i = 0; i < 8; i++)
        accumulate(i < 4 ? new_queue(NULL) : sy_graph_queue(graph, NULL), SY_RANGE(300000 + i), one,
                   totals[i] = owned_ints("total", SY_RANK_0), owned_ints("most", SY_RANK_0));
    OK(sy_graph_run(graph));
    for (int i = 0; i < 8; i++)
        assert_int_equal(peek(totals[i], 0, 0), 300000 + i);
}

TEST(they_compile_for_cuda) {
    compile_for_cuda((sy_kernel *[]){&survey_kernel, &dot_kernel, &judge_kernel, NULL});
}

RUN_CASES(CASE(they_compile_for_cuda), CASE(several_reductions_match_a_plain_loop),
          CASE(no_terms_infinities_and_nan), CASE(ranges_past_32_bits_have_each_index_once),
          CASE(a_sum_is_accurate_and_has_the_same_bits_on_any_number_of_threads),
          CASE(a_reduction_steers_a_loop),
          CASE(a_reduction_may_replace_an_input_but_not_another_reduction),
          CASE(reductions_on_several_queues_and_branches_stay_apart))
