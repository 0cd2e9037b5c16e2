/* Profiles of the examples, each of which stresses one part of the processor. */
#include "support/support.h"

#include <jansson.h>

static json_t *simd, *chase;

/* Each is profiled once, for all the tests. */
static json_t *profile_of(const char *example, json_t **report)
{
    if (*report)
        return *report;
    need_perf_events();
    /* Without a PMU only the page faults matter, and they come first. */
    shell_ok(
        "e=%s; gcc -O2 -g \"$TESTS/../examples/$e.c\" -o $e && fnstat run -o $e.out -- ./$e %s",
        example, has_hardware_counters() ? "1" : "0.01");
    *report = json_loads(shell_ok("fnstat report %s.out --json", example).out, 0, NULL);
    assert_non_null(*report);
    return *report;
}

static double number_at(const json_t *object, const char *key)
{
    assert_true(json_is_number(json_object_get(object, key)));
    return json_number_value(json_object_get(object, key));
}

/* Skips where this processor has no event for it. */
static double metric_of(const json_t *report, const char *name)
{
    const json_t *metric = json_object_get(json_object_get(report, "metrics"), name);
    const char *reason = json_string_value(json_object_get(metric, "reason"));

    assert_non_null(metric);
    if (reason && strstr(reason, "event for it"))
        skip_because(reason);
    return number_at(metric, "value");
}

static const json_t *top_function(const json_t *part, const char *expected)
{
    const json_t *top = json_array_get(json_object_get(part, "by_function"), 0);

    assert_non_null(top);
    assert_string_equal(json_string_value(json_object_get(top, "name")), expected);
    return top;
}

/* This one runs on any machine. */
static void the_chase_faults_once_on_each_page(void **state)
{
    enum { PAGES = 65536, START_UP_FAULTS = 500 };
    const json_t *report = profile_of("chase", &chase);

    (void)state;
    assert_in_range(metric_of(report, "page_faults"), PAGES, PAGES + START_UP_FAULTS);
    top_function(json_object_get(report, "faults"), "build_ring");
}

static void simd_has_a_far_higher_ipc_than_the_chase(void **state)
{
    (void)state;
    need_hardware_counters();
    double busy = metric_of(profile_of("simd", &simd), "ipc");
    assert_true(busy > 1);
    assert_true(busy > 4 * metric_of(profile_of("chase", &chase), "ipc"));
    assert_string_equal(json_string_value(json_object_get(simd, "event")), "cycles");
}

static void only_the_chase_misses_the_last_cache(void **state)
{
    (void)state;
    need_hardware_counters();
    double misses = metric_of(profile_of("chase", &chase), "llc_misses");
    assert_true(misses > 20 * metric_of(profile_of("simd", &simd), "llc_misses"));
    assert_true(metric_of(chase, "llc_miss_pct") > 10);
}

static void only_the_chase_misses_l1_and_the_tlb(void **state)
{
    (void)state;
    need_hardware_counters();
    assert_true(metric_of(profile_of("chase", &chase), "dtlb_miss_rate_pct") > 10);
    assert_true(metric_of(profile_of("simd", &simd), "dtlb_miss_rate_pct") < 1);
    assert_true(metric_of(chase, "l1d_miss_rate_pct") > 10);
    assert_true(metric_of(simd, "l1d_miss_rate_pct") < 1);
}

static void the_chase_is_backend_bound(void **state)
{
    (void)state;
    need_hardware_counters();
    assert_true(metric_of(profile_of("chase", &chase), "backend_bound_pct") > 40);
}

/* The chase makes only some ten million loads, so the period is short. */
static void the_chases_loads_are_served_from_memory(void **state)
{
    (void)state;
    need_hardware_counters();
    need_root();
    need_kernel("6.2");
    if (shell("cd /sys/bus/event_source/devices && test -d ibs_op || "
              "{ ls cpu*/events/mem-loads && grep -v '^0' cpu*/caps/max_precise; }")
            .status != 0)
        skip_because("this machine has neither IBS nor PEBS");
    profile_of("chase", &chase);
    json_t *report =
        json_loads(shell_ok("fnstat run -o loads --mem-period 20011 -r chase -- ./chase "
                            ">&2 && fnstat report loads --json")
                       .out,
                   0, NULL);
    const json_t *accesses = json_object_get(report, "accesses");
    assert_true(json_is_object(accesses));
    const json_t *levels = json_object_get(top_function(accesses, "chase"), "by_level");
    assert_true(number_at(levels, "dram") + number_at(levels, "remote_dram") >
                number_at(levels, "l1") + number_at(levels, "l2"));
    json_decref(report);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_chase_faults_once_on_each_page),
        cmocka_unit_test(simd_has_a_far_higher_ipc_than_the_chase),
        cmocka_unit_test(only_the_chase_misses_the_last_cache),
        cmocka_unit_test(only_the_chase_misses_l1_and_the_tlb),
        cmocka_unit_test(the_chase_is_backend_bound),
        cmocka_unit_test(the_chases_loads_are_served_from_memory),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);

    json_decref(simd);
    json_decref(chase);
    return failures != 0;
}
