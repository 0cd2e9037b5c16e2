/* Metrics, from counts whose ratios can be worked out by hand. */
#include "model/metrics.h"
#include "output/wording.h"
#include "support/random.h"
#include "support/support.h"

#include <math.h>

#define SECOND 1000000000ULL

static struct metric_counts counts;

static struct metric_value value_of(const char *name)
{
    const struct metric *metric = metric_find(name);

    assert_non_null(metric);
    return metric_compute(metric, &counts);
}

static void assert_metric(const char *name, enum certainty certainty, double expected)
{
    assert_int_equal(value_of(name).certainty, certainty);
    assert_float_equal(value_of(name).value, expected, 1e-4);
}

static void assert_missing(const char *name, const char *cause)
{
    struct metric_value value = value_of(name);

    assert_int_equal(value.certainty, VALUE_MISSING);
    assert_contains(value.reason, cause);
}

static int set_up(void **state)
{
    static const uint64_t known[METRIC_INPUTS] = {
        [INPUT_ELAPSED] = 2 * SECOND,   [INPUT_CPU_TIME] = 3 * SECOND,
        [INPUT_CONTEXT_SWITCHES] = 50,  [INPUT_PAGE_FAULTS] = 700,
        [INPUT_CYCLES] = 10000,         [INPUT_INSTRUCTIONS] = 25000,
        [INPUT_BRANCHES] = 5000,        [INPUT_BRANCH_MISSES] = 100,
        [INPUT_LOADS] = 8000,           [INPUT_L1D_MISSES] = 400,
        [INPUT_DTLB_MISSES] = 8,        [INPUT_LLC_ACCESSES] = 200,
        [INPUT_LLC_MISSES] = 50,        [INPUT_SLOTS] = 60000,
        [INPUT_FRONTEND_STALLS] = 6000, [INPUT_BACKEND_STALLS] = 18000,
        [INPUT_FP_OPERATIONS] = 900,    [INPUT_FP_UOPS] = 100,
        [INPUT_FP_SCALAR_UOPS] = 20,    [INPUT_FP_256_UOPS] = 80,
    };

    (void)state;
    metric_counts_free(&counts);
    counts.vendor = VENDOR_AMD;
    for (unsigned input = 0; input < METRIC_INPUTS; input++)
        metric_counts_set(&counts, input, known[input]);
    return 0;
}

static void each_metric_divides_the_right_counts(void **state)
{
    static const struct {
        const char *name;
        double value;
    } expected[] = {
        {"elapsed_s", 2},
        {"cpu_time_s", 3},
        {"util_cores", 1.5},
        {"ipc", 2.5},
        {"cpi", 0.4},
        {"branch_mispredict_pct", 2},
        {"l1d_miss_rate_pct", 5},
        {"dtlb_miss_rate_pct", 0.1},
        {"llc_miss_pct", 25},
        {"frontend_bound_pct", 10},
        {"backend_bound_pct", 30},
        {"cs_per_sec", 25},
        {"page_faults_per_sec", 350},
        {"fp_ops_per_sec", 450},
        {"vectorization_pct", 80},
        {"fp_256_pct", 80},
        {"fp_512_pct", 0},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        assert_metric(expected[i].name, VALUE_MEASURED, expected[i].value);
}

static void bad_speculation_is_a_model_that_names_its_penalty(void **state)
{
    (void)state;
    assert_metric("bad_speculation_pct", VALUE_ESTIMATED, 13);
    assert_metric("retiring_pct", VALUE_ESTIMATED, 100 - 10 - 30 - 13);
    counts.vendor = VENDOR_INTEL;
    metric_counts_estimate(&counts, INPUT_CYCLES, 10000, "took turns");
    struct metric_value model = value_of("bad_speculation_pct");
    assert_float_equal(model.value, 15, 1e-4);
    assert_contains(model.reason, "15 cycles");
    counts.vendor = VENDOR_OTHER;
    assert_missing("bad_speculation_pct", "only for Intel and AMD");
}

static void retiring_needs_all_its_parts_and_room_for_them(void **state)
{
    (void)state;
    metric_counts_set(&counts, INPUT_BACKEND_STALLS, 50000);
    assert_missing("retiring_pct", "overlap");
    metric_counts_lose(&counts, INPUT_BACKEND_STALLS, "no such event");
    assert_missing("retiring_pct", "no such event");
}

static void doubt_is_passed_on_with_its_reason(void **state)
{
    (void)state;
    metric_counts_estimate(&counts, INPUT_CYCLES, 5000, "took turns");
    assert_metric("ipc", VALUE_ESTIMATED, 5);
    metric_counts_lose(&counts, INPUT_INSTRUCTIONS, "no PMU");
    assert_missing("ipc", "no PMU");
    assert_missing("cpi", "no PMU");
    metric_counts_set(&counts, INPUT_FP_UOPS, 0);
    assert_missing("vectorization_pct", "fp-uops is 0");
}

static void only_amd_is_shown_what_only_amd_has(void **state)
{
    metric_values amd = {0}, intel = {0};

    (void)state;
    metric_compute_all(&counts, &amd);
    counts.vendor = VENDOR_INTEL;
    metric_compute_all(&counts, &intel);
    assert_null(metric_at(amd.count));
    assert_int_equal(amd.count - intel.count, 2 + 7); /* L1 and L2 misses, and floating point */
    assert_true(metric_needs_hardware(metric_find("retiring_pct")));
    assert_false(metric_needs_hardware(metric_find("cs_per_sec")));
    array_free(&amd);
    array_free(&intel);
}

static void any_counts_give_a_finite_number_or_a_reason(void **state)
{
    static const uint64_t amounts[] = {0, 1, 1000, UINT64_MAX};
    uint64_t seed = 1;

    (void)state;
    for (int round = 0; round < 500; round++) {
        for (unsigned input = 0; input < METRIC_INPUTS; input++) {
            metric_counts_set(&counts, input, amounts[random_below(&seed, COUNT_OF(amounts))]);
            if (random_below(&seed, 8) == 0)
                metric_counts_lose(&counts, input, NULL);
        }
        for (size_t i = 0; metric_at(i); i++) {
            struct metric_value value = metric_compute(metric_at(i), &counts);
            assert_true(isfinite(value.value) && value.value >= 0);
            assert_int_equal(value.certainty != VALUE_MEASURED, value.reason[0] != '\0');
        }
    }
}

static void numbers_are_short_and_never_rounded_to_nothing(void **state)
{
    static const struct {
        const char *metric;
        double value;
        const char *text;
    } cases[] = {
        {"elapsed_s", 1.25, "1.25 s"},
        {"elapsed_s", 0.0123, "12.3 ms"},
        {"elapsed_s", 0.9999, "1.00 s"},
        {"elapsed_s", 4e-6, "4.00 µs"},
        {"elapsed_s", 0, "0 s"},
        {"elapsed_s", 7200, "7200 s"},
        {"llc_miss_pct", 3.44, "3.4%"},
        {"llc_miss_pct", 0.04, "0.04%"},
        {"llc_miss_pct", 1e-5, "<0.01%"},
        {"cs_per_sec", 12100, "12.1k/s"},
        {"cs_per_sec", 999999, "1.00M/s"},
        {"page_faults", 7, "7"},
        {"ipc", 2.5, "2.50"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct metric_value value = {.metric = metric_find(cases[i].metric),
                                     .value = cases[i].value};
        assert_string_equal(keep(metric_format(&value)), cases[i].text);
        value.certainty = VALUE_MISSING;
        assert_string_equal(keep(metric_format(&value)), "n/a");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(each_metric_divides_the_right_counts, set_up),
        cmocka_unit_test_setup(bad_speculation_is_a_model_that_names_its_penalty, set_up),
        cmocka_unit_test_setup(retiring_needs_all_its_parts_and_room_for_them, set_up),
        cmocka_unit_test_setup(doubt_is_passed_on_with_its_reason, set_up),
        cmocka_unit_test_setup(only_amd_is_shown_what_only_amd_has, set_up),
        cmocka_unit_test_setup(any_counts_give_a_finite_number_or_a_reason, set_up),
        cmocka_unit_test(numbers_are_short_and_never_rounded_to_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
