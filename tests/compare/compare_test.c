/* The statistics against tables, worked examples and ministat; and the gate's rules. */
#include "compare/statistics.h"
#include "support/comparing.h"
#include "support/random.h"
#include "support/support.h"

#include <math.h>

#define RUNS(...)                                                                                  \
    ((struct runs){(const double[]){__VA_ARGS__}, COUNT_OF(((const double[]){__VA_ARGS__}))})

static void students_quantiles_are_those_of_the_tables(void **state)
{
    static const struct {
        double tail, freedom, t;
    } table[] = {{0.025, 1, 12.706}, {0.025, 2, 4.303},  {0.025, 9, 2.262},    {0.025, 30, 2.042},
                 {0.005, 5, 4.032},  {0.05, 120, 1.658}, {0.0005, 1, 636.619}, {0.025, 2e5, 1.960}};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        double t = student_quantile(table[i].tail, table[i].freedom);
        assert_near(t, table[i].t, 0.0005);
        assert_near(student_tail(-t, table[i].freedom), 1 - table[i].tail, 1e-7);
    }
    /* With two degrees of freedom there is a closed form. */
    for (int t = 0; t < 1000; t += 1 + t)
        assert_near(student_tail(t, 2), 0.5 - t / (2 * sqrt(2 + t * t)), 1e-10);
}

static void a_summary_is_as_worked_by_hand(void **state)
{
    const double values[] = {9, 4, 4, NAN, 5, 5, 2, 4, 7};
    struct summary_statistics stats = summary_statistics_of(values, COUNT_OF(values));

    (void)state;
    assert_int_equal(stats.count, 8);
    assert_true(stats.min == 2 && stats.median == 4.5 && stats.mean == 5 && stats.max == 9);
    assert_near(stats.deviation, sqrt(32.0 / 7), 1e-12);
    assert_int_equal(stats.outliers,
                     1); /* the quartiles are 4 and 5.5, so the fences 1.75 and 7.75 */
    assert_true(isnan(summary_statistics_of(values, 1).deviation) &&
                isnan(summary_statistics_of(values, 0).mean));
}

/* The extra hours of sleep in Student's paper of 1908, which textbooks work both ways. */
static void students_sleep_example_comes_out(void **state)
{
    struct runs first = RUNS(0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0);
    struct runs second = RUNS(1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4);
    struct two_means paired = two_means_paired(first, second);
    struct two_means apart = two_means_independent(first, second);
    double low, high;

    (void)state;
    assert_near(paired.changed - paired.base, 1.58, 1e-9);
    assert_near(1.58 / two_means_error(&paired, 1), 4.0621, 0.0001);
    assert_near(2 * student_tail(4.0621, paired.freedom), 0.002833, 0.000001);
    assert_near(1.58 / two_means_error(&apart, 1), 1.8608, 0.0001);

    /* The first mean cannot be told from zero, so the ratio has no upper end. */
    two_means_ratio_interval(&paired, 0.025, &low, &high);
    assert_true(isinf(high));
    assert_near((2.33 - low * 0.75) / two_means_error(&paired, low), 2.262, 0.001);
}

static void welchs_freedom_and_fiellers_ends_are_as_defined(void **state)
{
    /* The means' variances are 1 / 3 and 10 / 5. */
    struct two_means means = two_means_independent(RUNS(99, 100, 101), RUNS(96, 98, 100, 102, 104));
    double low, high, t = student_quantile(0.025, means.freedom);

    (void)state;
    assert_near(means.freedom, (49.0 / 9) / (1.0 / 18 + 1), 1e-9);
    two_means_ratio_interval(&means, 0.025, &low, &high);
    assert_near(100 - 100 * low, t * sqrt(2 + low * low / 3), 1e-9);
    assert_near(100 * high - 100, t * sqrt(2 + high * high / 3), 1e-9);
}

static struct runs write_column(const char *name, double *values, size_t count, double level,
                                uint64_t *random)
{
    char *text;
    size_t size;
    FILE *out = text_stream(&text, &size);

    for (size_t i = 0; i < count; i++) {
        values[i] = level + (double)random_below(random, 100);
        fprintf(out, "%.0f\n", values[i]);
    }
    text_stream_close(out);
    scratch_write(name, keep(text));
    return (struct runs){values, count};
}

/* With as many runs on each side, its pooled error is Welch's. It has a table of three places. */
static void ministat_agrees(void **state)
{
    (void)state;
    need_tool("ministat");
    for (uint64_t random = 1, count = 5; count < 50; count += 14) {
        double values[2][50], min, max, mean, deviation, difference, margin;
        struct runs base = write_column("base", values[0], count, 1000, &random);
        struct runs changed = write_column("new", values[1], count, 1150, &random);
        struct summary_statistics stats = summary_statistics_of(base.values, count);
        struct two_means means = two_means_independent(base, changed);
        const char *out = shell_ok("ministat -A base new | sed -n '4p;7p'").out;

        assert_int_equal(sscanf(out, "x %*d %lf %lf %*f %lf %lf %lf +/- %lf", &min, &max, &mean,
                                &deviation, &difference, &margin),
                         6);
        assert_true(stats.min == min && stats.max == max);
        assert_near(stats.mean, mean, 1e-3);
        assert_near(stats.deviation, deviation, 1e-4);
        assert_near(means.changed - means.base, difference, 1e-3);
        assert_near(two_means_error(&means, 1) * student_quantile(0.025, 2.0 * (double)count - 2),
                    margin, margin / 1000);
    }
}

/* ---- The gate ---- */

/* The comparison of one event of the region f, which lasts until the next. */
static json_t *gate_on(const char *event, struct runs base, struct runs changed,
                       struct compare_options options)
{
    static json_t *last;
    struct measurements sets[2] = {0};

    add_runs(&sets[0], "f", event, base.values, base.count);
    add_runs(&sets[1], "f", event, changed.values, changed.count);
    options.has_limit = true;
    options.events = &event;
    options.event_count = 1;
    json_decref(last);
    last = compared(&sets[0], &sets[1], &options);
    measurements_free(&sets[0]);
    measurements_free(&sets[1]);
    return last;
}

static int status_of(const char *event, struct runs base, struct runs changed, double limit)
{
    return (int)compared_number(
        gate_on(event, base, changed, (struct compare_options){.limit_percent = limit}), "status");
}

static void a_count_at_the_limit_passes_and_one_more_does_not(void **state)
{
    (void)state;
    for (int tenths = 0; tenths < 200; tenths++) {
        assert_int_equal(
            status_of("instructions", RUNS(1e9), RUNS(1e9 + tenths * 1e6), tenths / 10.0), 0);
        assert_int_equal(
            status_of("instructions", RUNS(1e9), RUNS(1e9 + tenths * 1e6 + 1), tenths / 10.0), 1);
    }
}

static void one_run_is_enough_only_for_steady_counts(void **state)
{
    static const char *const steady[] = {"instructions", "instructions:u", "branches", "calls"};
    static const char *const others[] = {"time-elapsed", "cycles", "page-faults", "instructions:k"};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(steady); i++) {
        assert_int_equal(status_of(steady[i], RUNS(100), RUNS(200), 1), 1);
        assert_int_equal(status_of(others[i], RUNS(100), RUNS(200), 1), 2);
        assert_int_equal(status_of(others[i], RUNS(100, 101, 100), RUNS(50), 1), 2);
    }
    /* Repeats that show the count to vary speak for the single run too. */
    assert_int_equal(status_of("instructions", RUNS(90, 110, 100), RUNS(105), 1), 2);
}

static void a_base_of_zero_passes_only_if_it_stays_zero(void **state)
{
    (void)state;
    assert_int_equal(status_of("page-faults", RUNS(0, 0, 0), RUNS(0, 0, 0), 5), 0);
    assert_int_equal(status_of("page-faults", RUNS(0, 0, 0), RUNS(3, 3, 3), 5), 1);
    assert_int_equal(status_of("page-faults", RUNS(0, 0, 0), RUNS(0, 1, 0), 5), 2);
    assert_int_equal(status_of("page-faults", RUNS(3, 3, 3), RUNS(0, 0, 0), 5), 0);
    /* But no instructions means that it never ran. */
    assert_int_equal(status_of("instructions", RUNS(9), RUNS(0), 5), STATUS_FAILED);
}

static void one_run_that_is_not_counted_fails_the_gate(void **state)
{
    (void)state;
    assert_int_equal(status_of("instructions", RUNS(5, 5, 5), RUNS(5, NAN, 5), 1), STATUS_FAILED);
    assert_int_equal(status_of("instructions", RUNS(NAN), RUNS(5), 1), STATUS_FAILED);
}

static void a_fall_is_the_regression_where_higher_is_better(void **state)
{
    (void)state;
    assert_int_equal(status_of("ipc", RUNS(2, 2.01, 1.99), RUNS(1, 1.01, 0.99), 5), 1);
    assert_int_equal(status_of("ipc", RUNS(1, 1.01, 0.99), RUNS(2, 2.01, 1.99), 5), 0);
}

static void pairs_show_a_change_that_the_noise_between_them_hides(void **state)
{
    struct runs base = RUNS(100, 300, 150, 250, 200), changed = RUNS(105, 316, 157, 262, 211);
    json_t *paired = gate_on("time-elapsed", base, changed,
                             (struct compare_options){.limit_percent = 2, .is_paired = true});
    json_t *row = compared_row(paired, "f", "time-elapsed");

    (void)state;
    assert_string_equal(compared_text(row, "verdict"), "regression");
    assert_near(compared_number(row, "change_pct"), 5.1, 1e-9);
    /* new - 1.04477 * base has a mean of 1.246, which is 2.776 times its error of 0.4488. */
    assert_near(compared_number(row, "low_pct"), 4.477, 0.001);
    assert_int_equal(status_of("time-elapsed", base, changed, 2), 2);
}

static void a_limit_is_a_plain_percentage(void **state)
{
    static const char *const bad[] = {"",    "%",   "-1",  "2 %",   "2%%", "1e3",
                                      "nan", "0x2", "1,5", "1.2.3", "."};
    struct compare_options options = {0};
    struct error err;

    (void)state;
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(compare_parse_limit(bad[i], &options, &err) || options.has_limit);
    assert_true(compare_parse_limit("2", &options, &err) && options.limit_percent == 2);
    assert_true(compare_parse_limit(".5%", &options, &err) && options.limit_percent == 0.5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(students_quantiles_are_those_of_the_tables),
        cmocka_unit_test(a_summary_is_as_worked_by_hand),
        cmocka_unit_test(students_sleep_example_comes_out),
        cmocka_unit_test(welchs_freedom_and_fiellers_ends_are_as_defined),
        cmocka_unit_test(ministat_agrees),
        cmocka_unit_test(a_count_at_the_limit_passes_and_one_more_does_not),
        cmocka_unit_test(one_run_is_enough_only_for_steady_counts),
        cmocka_unit_test(a_base_of_zero_passes_only_if_it_stays_zero),
        cmocka_unit_test(one_run_that_is_not_counted_fails_the_gate),
        cmocka_unit_test(a_fall_is_the_regression_where_higher_is_better),
        cmocka_unit_test(pairs_show_a_change_that_the_noise_between_them_hides),
        cmocka_unit_test(a_limit_is_a_plain_percentage),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
