/* The events behind the metrics, on made-up processors. */
#include "linux/perf/inherited.h"
#include "support/fake_pmu.h"

#include <errno.h>

enum { FIRST, CHILD, CPUS = 2 };

static const struct processor zen_3 = {VENDOR_AMD, 0x19, 0x21}, zen_4 = {VENDOR_AMD, 0x19, 0x61},
                              zen_5 = {VENDOR_AMD, 0x1a, 0x44}, zen_next = {VENDOR_AMD, 0x1b, 0},
                              intel = {VENDOR_INTEL, 6, 0x97};

static struct inherited_counters *counters;
static struct metric_counts counts;
static struct error err;

/* A raw event happens as often in a nanosecond as its unit mask says, so that each can be told. */
static uint64_t by_unit_mask(const struct perf_event_attr *attr)
{
    bool is_generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;

    return is_generic ? 1 : attr->config >> 8 & 0xff;
}

static int lacks_stalls_and_llc(const struct perf_event_attr *attr)
{
    uint32_t config = (uint32_t)attr->config;
    bool is_stalls = config == PERF_COUNT_HW_STALLED_CYCLES_FRONTEND ||
                     config == PERF_COUNT_HW_STALLED_CYCLES_BACKEND;

    if (attr->type == PERF_TYPE_HW_CACHE)
        return (config & 0xff) == PERF_COUNT_HW_CACHE_LL ? ENOENT : 0;
    return attr->type == PERF_TYPE_HARDWARE && is_stalls ? ENOENT : 0;
}

static void follow(struct processor processor, size_t cpu_count)
{
    int cpus[128];

    for (size_t i = 0; i < cpu_count; i++)
        cpus[i] = (int)i;
    fake_machine.processor = processor;
    counters = inherited_new(true);
    assert_true(inherited_follow(counters, FAKE_THREAD, FIRST, false, cpus, cpu_count, &err));
}

static void take(void *unused, const struct perf_event_header *record)
{
    (void)unused;
    inherited_take_record(counters, CHILD, record);
}

static void total(void)
{
    assert_true(inherited_stop(counters, &err));
    inherited_drain(counters, take, NULL);
    inherited_total(counters, &counts);
}

static void count_100_ns(struct processor processor)
{
    follow(processor, CPUS);
    fake_run_on(BIG_CORE, 100, 100);
    total();
}

static void assert_count(enum metric_input input, enum certainty certainty, uint64_t value)
{
    assert_int_equal(counts.of[input].certainty, certainty);
    assert_int_equal(counts.of[input].value, value);
}

static void assert_missing(enum metric_input input, const char *cause)
{
    assert_int_equal(counts.of[input].certainty, VALUE_MISSING);
    assert_contains(counts.of[input].reason, cause);
}

static void add_alias(const char *pmu, const char *alias, const char *terms)
{
    fake_sysfs(keep(text_format("%s/events/%s", pmu, alias)), terms);
}

static void add_topdown(const char *pmu)
{
    fake_sysfs(keep(text_format("%s/format/umask", pmu)), "config:8-15");
    add_alias(pmu, "topdown-retiring", "umask=4");
    add_alias(pmu, "topdown-bad-spec", "umask=1");
    add_alias(pmu, "topdown-fe-bound", "umask=2");
    add_alias(pmu, "topdown-be-bound", "umask=3");
}

static void add_skylake(const char *total_slots)
{
    fake_sysfs("cpu/type", "4");
    fake_sysfs("cpu/format/umask", "config:8-15");
    fake_sysfs("cpu/format/any", "config:21");
    add_alias("cpu", "topdown-total-slots", total_slots);
    add_alias("cpu", "topdown-total-slots.scale", "4");
    add_alias("cpu", "topdown-fetch-bubbles", "umask=5");
    add_alias("cpu", "topdown-slots-issued", "umask=20");
    add_alias("cpu", "topdown-recovery-bubbles", "umask=1");
    add_alias("cpu", "topdown-recovery-bubbles.scale", "4");
}

static void moving_between_cpus_is_not_multiplexing(void **state)
{
    (void)state;
    follow(intel, CPUS);
    fake_run_on_cpu(0, BIG_CORE, 300, 300, false);
    fake_run_on_cpu(1, BIG_CORE, 700, 700, false);
    total();
    assert_count(INPUT_CYCLES, VALUE_MEASURED, 1000);
    assert_int_equal(counts.vendor, VENDOR_INTEL);
}

static void each_thread_is_scaled_by_its_own_turns(void **state)
{
    (void)state;
    follow(intel, CPUS);
    inherited_add_child(counters, FIRST, CHILD);
    fake_run_on_cpu(0, BIG_CORE, 600, 600, false);
    fake_run_on_cpu(0, BIG_CORE, 100, 100, true);
    fake_run_on_cpu(1, BIG_CORE, 300, 0, true);
    fake_child_ends();
    total();
    assert_count(INPUT_INSTRUCTIONS, VALUE_ESTIMATED, 1000);
    inherited_thread_counts(counters, CHILD, &counts);
    assert_count(INPUT_INSTRUCTIONS, VALUE_ESTIMATED, 400);
    assert_contains(counts.of[INPUT_INSTRUCTIONS].reason, "25%");
    inherited_thread_counts(counters, FIRST, &counts);
    assert_count(INPUT_INSTRUCTIONS, VALUE_MEASURED, 600);
}

static void counters_that_never_ran_are_missing(void **state)
{
    (void)state;
    follow(intel, CPUS);
    fake_run_on(BIG_CORE, 1000, 0);
    total();
    assert_missing(INPUT_CYCLES, "never had a turn");
    assert_count(INPUT_CPU_TIME, VALUE_MEASURED, 1000);
}

static void few_free_counters_split_a_group_into_its_ratios(void **state)
{
    (void)state;
    fake_machine.free_counters = 2;
    count_100_ns(intel);
    assert_count(INPUT_INSTRUCTIONS, VALUE_MEASURED, 100);
    assert_count(INPUT_BRANCH_MISSES, VALUE_MEASURED, 100);
    assert_count(INPUT_LOADS, VALUE_MEASURED, 100);
    assert_missing(INPUT_DTLB_MISSES, "never had a turn");
}

static void no_pmu_is_the_cause_of_each_hardware_count(void **state)
{
    (void)state;
    fake_machine.counters = 0;
    count_100_ns(zen_4);
    for (unsigned input = FIRST_HARDWARE_INPUT; input < METRIC_INPUTS; input++)
        assert_missing(input, "no PMU");
    assert_int_equal(inherited_descriptors(counters), 5);
}

static void zen_4_has_fills_slots_and_widths(void **state)
{
    (void)state;
    count_100_ns(zen_4);
    assert_count(INPUT_L1_FILLS, VALUE_MEASURED, 100 * 0xff);
    assert_count(INPUT_L2_MISSES, VALUE_MEASURED, 100 * 0x09);
    assert_count(INPUT_SLOTS, VALUE_MEASURED, 100 * 6);
    assert_count(INPUT_BACKEND_STALLS, VALUE_MEASURED, 100 * 0x1e);
    assert_count(INPUT_FP_OPERATIONS, VALUE_MEASURED, 100 * 0x1f);
    assert_count(INPUT_FP_256_UOPS, VALUE_MEASURED, 100 * 0x10);
    assert_count(INPUT_FP_UOPS, VALUE_MEASURED, 100 * (0x04 + 0x08 + 0x10 + 0x20));
}

static void zen_5_has_eight_slots(void **state)
{
    (void)state;
    count_100_ns(zen_5);
    assert_count(INPUT_SLOTS, VALUE_MEASURED, 100 * 8);
    assert_count(INPUT_FP_OPERATIONS, VALUE_MEASURED, 100 * 0x0f);
}

static void zen_3_has_no_widths(void **state)
{
    (void)state;
    count_100_ns(zen_3);
    assert_count(INPUT_LLC_MISSES, VALUE_MEASURED, 100 * 0x48);
    assert_missing(INPUT_FP_UOPS, "no event for it");
}

static void an_unknown_amd_is_given_no_raw_code(void **state)
{
    (void)state;
    count_100_ns(zen_next);
    assert_missing(INPUT_LLC_MISSES, "no event for it");
    for (unsigned input = FIRST_AMD_INPUT; input < METRIC_INPUTS; input++)
        assert_missing(input, "no event for it");
}

static void skylakes_backend_is_what_remains(void **state)
{
    (void)state;
    add_skylake("umask=10");
    count_100_ns(intel);
    assert_count(INPUT_SLOTS, VALUE_MEASURED, 100 * 40);
    assert_count(INPUT_FRONTEND_STALLS, VALUE_MEASURED, 100 * 5);
    assert_count(INPUT_BACKEND_STALLS, VALUE_MEASURED, 100 * (40 - 5 - 20 - 4));
}

static void slots_that_a_sibling_thread_shares_are_not_used(void **state)
{
    (void)state;
    add_skylake("umask=10,any=1");
    count_100_ns(intel);
    assert_missing(INPUT_BACKEND_STALLS, "follows one thread");
}

static void kinds_of_core_are_added(void **state)
{
    (void)state;
    fake_hybrid();
    add_topdown("cpu_core");
    add_topdown("cpu_atom");
    add_alias("cpu_core", "slots", "umask=99");
    fake_machine.counters = fake_machine.free_counters = 5;
    fake_machine.small_core_lacks = PERF_COUNT_HW_CACHE_RESULT_MISS << 16; /* of L1D */
    for (size_t cpu_count = 0; cpu_count <= CPUS; cpu_count += CPUS) {
        inherited_free(counters);
        follow(intel, cpu_count);
        fake_run_on_cpu(0, BIG_CORE, 10, 10, false);
        fake_run_on_cpu(1, SMALL_CORE, 90, 90, false);
        total();
        assert_count(INPUT_CYCLES, VALUE_MEASURED, 100);
        assert_count(INPUT_SLOTS, VALUE_MEASURED, 100 * 10);
        assert_count(INPUT_BACKEND_STALLS, VALUE_MEASURED, 100 * 3);
        assert_count(INPUT_DTLB_MISSES, VALUE_MEASURED, 100);
        assert_missing(INPUT_L1D_MISSES, "not every kind of core");
    }
}

static void on_many_cpus_threads_keep_the_first_groups_and_the_total_all(void **state)
{
    (void)state;
    follow(zen_4, 64);
    inherited_add_child(counters, FIRST, CHILD);
    fake_run_on_cpu(63, BIG_CORE, 100, 100, true);
    fake_child_ends();
    total();
    assert_count(INPUT_LOADS, VALUE_MEASURED, 100);
    for (uint32_t thread = FIRST; thread <= CHILD; thread++) {
        inherited_thread_counts(counters, thread, &counts);
        assert_count(INPUT_CYCLES, VALUE_MEASURED, thread == CHILD ? 100 : 0);
        assert_missing(INPUT_LOADS, "only together");
    }
}

static int is_before_6_12(const struct perf_event_attr *attr)
{
    return attr->inherit && attr->sample_type & PERF_SAMPLE_READ ? EINVAL : 0;
}

static void an_old_kernel_gives_totals_alone(void **state)
{
    (void)state;
    fake_machine.refuses = is_before_6_12;
    count_100_ns(intel);
    assert_count(INPUT_CYCLES, VALUE_MEASURED, 100);
    inherited_add_child(counters, FIRST, CHILD);
    inherited_thread_counts(counters, CHILD, &counts);
    assert_missing(INPUT_CYCLES, "needs Linux");
}

static void a_refused_thread_spoils_the_total_until_it_is_followed(void **state)
{
    (void)state;
    count_100_ns(intel);
    fake_machine.filter_error = EMFILE;
    assert_false(inherited_follow(counters, FAKE_THREAD, 9, false, NULL, 0, &err));
    total();
    assert_missing(INPUT_CYCLES, "ulimit -n");
    fake_machine.filter_error = 0;
    assert_true(inherited_follow(counters, FAKE_THREAD, 9, false, NULL, 0, &err));
    fake_run_on(BIG_CORE, 50, 50);
    total();
    assert_count(INPUT_CYCLES, VALUE_MEASURED, 100 + 50);
}

static int set_up(void **state)
{
    (void)state;
    fake_machine_install();
    fake_machine.events_a_ns = by_unit_mask;
    fake_machine.refuses = lacks_stalls_and_llc;
    metric_counts_init(&counts);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    inherited_free(counters);
    counters = NULL;
    metric_counts_free(&counts);
    fake_machine_remove();
    return 0;
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(moving_between_cpus_is_not_multiplexing),
        TEST(each_thread_is_scaled_by_its_own_turns),
        TEST(counters_that_never_ran_are_missing),
        TEST(few_free_counters_split_a_group_into_its_ratios),
        TEST(no_pmu_is_the_cause_of_each_hardware_count),
        TEST(zen_4_has_fills_slots_and_widths),
        TEST(zen_5_has_eight_slots),
        TEST(zen_3_has_no_widths),
        TEST(an_unknown_amd_is_given_no_raw_code),
        TEST(skylakes_backend_is_what_remains),
        TEST(slots_that_a_sibling_thread_shares_are_not_used),
        TEST(kinds_of_core_are_added),
        TEST(on_many_cpus_threads_keep_the_first_groups_and_the_total_all),
        TEST(an_old_kernel_gives_totals_alone),
        TEST(a_refused_thread_spoils_the_total_until_it_is_followed),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
