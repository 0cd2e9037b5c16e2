/* fnstat's own stops and faults are in no count. tests/programs/costs.c has the true figures. */
#include "support/measure.h"

#include <stdlib.h>

enum { ROUNDS = 100, INNER_CALLS = 10, PAGES_A_CALL = 5 };

static struct measured measure_costs(const char *arguments)
{
    need_perf_events();
    build_program("costs");
    return measure(0, MEASURE "%s ./costs", arguments);
}

static void an_empty_region_has_no_page_faults(void **state)
{
    (void)state;
    struct measured run = measure_costs("-e page-faults -r empty -r only_calls_empty");

    assert_int_equal(region_number(run, "empty", "calls"), ROUNDS * INNER_CALLS);
    assert_int_equal(event_number(run, "empty", "page-faults", "total"), 0);
    assert_int_equal(event_number(run, "only_calls_empty", "page-faults", "total"), 0);
}

/* Not the total, since a busy machine may really preempt a call. */
static void an_empty_region_has_no_context_switches(void **state)
{
    (void)state;
    struct measured run = measure_costs("-e context-switches -r empty -r only_calls_empty -r nap");

    assert_int_equal(event_number(run, "empty", "context-switches", "p50"), 0);
    assert_int_equal(event_number(run, "only_calls_empty", "context-switches", "min"), 0);
    assert_true(event_number(run, "nap", "context-switches", "p50") >= 3);
}

static void page_faults_are_exact_in_both_of_two_nested_regions(void **state)
{
    (void)state;
    struct measured run = measure_costs("-e page-faults -r touch -r only_calls_touch");

    assert_int_equal(event_number(run, "touch", "page-faults", "min"), PAGES_A_CALL);
    assert_int_equal(event_number(run, "touch", "page-faults", "max"), PAGES_A_CALL);
    assert_int_equal(event_number(run, "only_calls_touch", "page-faults", "total"),
                     ROUNDS * PAGES_A_CALL);
    assert_int_equal(event_number(run, "only_calls_touch", "page-faults", "self"), 0);
}

/* The outer regions add next to nothing, so noise in the subtraction would soon show here. */
static void an_outer_region_is_never_smaller_than_one_inside_it(void **state)
{
    (void)state;
    static const char *const events[] = {"task-clock", "context-switches", "time-elapsed"};

    for (int round = 0; round < 3; round++) {
        struct measured run = measure_costs("-e task-clock,context-switches -r empty -r touch "
                                            "-r only_calls_empty -r only_calls_touch");
        for (size_t i = 0; i < COUNT_OF(events); i++) {
            assert_true(event_number(run, "only_calls_empty", events[i], "total") >=
                        event_number(run, "empty", events[i], "total"));
            assert_true(event_number(run, "only_calls_touch", events[i], "total") >=
                        event_number(run, "touch", events[i], "total"));
        }
    }
}

static void only_a_region_too_short_to_resolve_gets_a_note(void **state)
{
    (void)state;
    struct measured brief = measure_costs("-e '' -r empty");

    assert_contains(brief.err, "empty");
    assert_contains(brief.err, "short");
    assert_lacks(measure_costs("-e '' -r nap").err, "short");
}

static void a_time_of_zero_does_not_pass_for_a_measurement(void **state)
{
    (void)state;
    assert_contains(measure_costs("-e '' -r lone_return").err, "short");
}

/* The program's readings of the clock around the call, less the time for which it was held. */
static uint64_t time_not_held(const char *out)
{
    uint64_t until_stopped = number_after(out, "stopped=") - number_after(out, "called=");

    if (!strstr(out, "returned="))
        return until_stopped;
    return until_stopped + number_after(out, "returned=") - number_after(out, "released=");
}

/* What comes off for a stop is its usual cost, which may be a little more than this one's. */
static void assert_only_the_work_elapsed(struct measured run)
{
    assert_in_range(event_number(run, "held", "time-elapsed", "total"),
                    number_after(run.out, "worked=") - MICROSECONDS(500), time_not_held(run.out));
}

/* The call waits for 200 ms, at a stop, and works for 10 ms. The calls before it decide
 * whether the jump engine's thread is hot. */
static void waiting_for_a_slow_tracer_is_in_no_time(void **state)
{
    need_perf_events();
    build_program("delays");
    const char *command = keep(text_format("-r held -r spin ./delays %s", (char *)*state));
    struct measured timed = measure(0, MEASURE "-e task-clock %s", command);
    struct measured counted = measure(0, MEASURE "-e page-faults %s", command);

    assert_in_range(event_number(timed, "held", "task-clock", "total"), MICROSECONDS(9500),
                    time_not_held(timed.out));
    assert_only_the_work_elapsed(timed);
    assert_only_the_work_elapsed(counted);
}

/* A call takes 1 ms of CPU time, of which a signal's stop may be part; on a busy machine that can
 * be 150 µs. */
static void assert_no_burn_is_cut_short(struct measured run, const char *event)
{
    const char *own_median = strcmp(event, "task-clock") == 0 ? "cpu=" : "wall=";

    assert_in_range(event_number(run, "burn", event, "min"), MICROSECONDS(1000 - 150),
                    number_after(run.out, own_median));
}

/* The signals sweep across the opening probes, of which the first also learns their cost. */
static void a_signal_in_a_probe_takes_no_time_off_the_call(void **state)
{
    (void)state;
    need_perf_events();
    build_program("delays");
    for (int first_us = 1; first_us <= 20; first_us += 2)
        assert_no_burn_is_cut_short(
            measure(0, MEASURE "-e task-clock -r burn ./delays timer %d", first_us), "task-clock");
}

static void a_busy_start_takes_no_time_off_later_calls(void **state)
{
    need_perf_events();
    build_program("delays");
    build_preload("slow_start");
    assert_no_burn_is_cut_short(
        measure(0, "LD_PRELOAD=./slow_start.so " MEASURE "-e '%s' -r burn ./delays timer 500",
                (char *)*state),
        "time-elapsed");
}

/* With no switch records, the tracer's waits for a CPU are in what it takes for a stop's cost. */
static void a_busy_start_takes_no_time_off_later_calls_without_perf_events(void **state)
{
    (void)state;
    build_program("delays");
    build_program("refuse_call");
    build_preload("slow_start");
    assert_no_burn_is_cut_short(
        measure(0, "./refuse_call perf error env LD_PRELOAD=./slow_start.so " MEASURE
                   "-e '' -r burn ./delays timer 500"),
        "time-elapsed");
}

static struct measured measure_on_a_slow_host(const char *arguments)
{
    need_perf_events();
    build_program("delays");
    build_preload("slow_host");
    return measure(0, "LD_PRELOAD=./slow_host.so " MEASURE "-e task-clock %s", arguments);
}

static void a_spell_of_slow_stops_takes_no_time_off_later_calls(void **state)
{
    (void)state;
    assert_no_burn_is_cut_short(measure_on_a_slow_host("-r burn ./delays timer 500"), "task-clock");
}

/* The program has no alarm, so the spell lasts. */
static void a_time_that_slow_stops_may_have_swollen_is_an_estimate(void **state)
{
    (void)state;
    struct measured run = measure_on_a_slow_host("-r libc:nanosleep sleep 0.3");

    assert_contains(run.err, "estimates in libc:nanosleep: the machine held the thread up");
}

static void so_is_one_where_only_some_stops_are_slow(void **state)
{
    (void)state;
    need_perf_events();
    build_preload("slow_host");
    struct measured run = measure(0, "SLOW_EVERY=3 LD_PRELOAD=./slow_host.so " MEASURE
                                     "-e task-clock -r libc:nanosleep sleep 0.05");

    assert_contains(run.err, "estimates in libc:nanosleep: the machine held the thread up");
}

/* 2,000 stops are most of its CPU time, and little of its wall time. */
static void sleeping_does_not_hide_that_cpu_time_is_mostly_ours(void **state)
{
    (void)state;
    need_perf_events();
    scratch_write("dozer.c",
                  "#include <unistd.h>\n"
                  "__attribute__((noipa)) void tiny(void) {}\n"
                  "int main() { for (int i = 0; i < 1000; i++) tiny(); usleep(500000); }\n");
    shell_ok("gcc -g -O2 dozer.c -o dozer");

    assert_true(event_is_estimated(measure(0, MEASURE "-e task-clock -r main -r tiny ./dozer"),
                                   "main", "task-clock"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_empty_region_has_no_page_faults),
        cmocka_unit_test(an_empty_region_has_no_context_switches),
        cmocka_unit_test(page_faults_are_exact_in_both_of_two_nested_regions),
    };
    /* The exact engine measures no times. */
    const struct CMUnitTest timed[] = {
        cmocka_unit_test(an_outer_region_is_never_smaller_than_one_inside_it),
        cmocka_unit_test(only_a_region_too_short_to_resolve_gets_a_note),
        cmocka_unit_test(a_time_of_zero_does_not_pass_for_a_measurement),
        TEST_WITH(waiting_for_a_slow_tracer_is_in_no_time, "signal 0"),
        TEST_WITH(waiting_for_a_slow_tracer_is_in_no_time, "exit 0"),
        TEST_WITH(waiting_for_a_slow_tracer_is_in_no_time, "signal 100"),
        TEST_WITH(waiting_for_a_slow_tracer_is_in_no_time, "exit 100"),
        cmocka_unit_test(a_signal_in_a_probe_takes_no_time_off_the_call),
        TEST_WITH(a_busy_start_takes_no_time_off_later_calls, "task-clock"),
        TEST_WITH(a_busy_start_takes_no_time_off_later_calls, "page-faults"),
        TEST_WITH(a_busy_start_takes_no_time_off_later_calls, ""),
        cmocka_unit_test(a_busy_start_takes_no_time_off_later_calls_without_perf_events),
        cmocka_unit_test(a_spell_of_slow_stops_takes_no_time_off_later_calls),
    };
    const struct CMUnitTest timed_by_the_tracer[] = {
        cmocka_unit_test(a_time_that_slow_stops_may_have_swollen_is_an_estimate),
        cmocka_unit_test(so_is_one_where_only_some_stops_are_slow),
        cmocka_unit_test(sleeping_does_not_hide_that_cpu_time_is_mostly_ours),
    };

    return run_under_each_engine(tests, COUNT_OF(tests)) |
           run_under_engines("trap jump", timed, COUNT_OF(timed)) |
           run_under_engines("trap", timed_by_the_tracer, COUNT_OF(timed_by_the_tracer));
}
