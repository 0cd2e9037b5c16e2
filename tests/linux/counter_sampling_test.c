/* The events for sampling: their set-up on made-up machines, and the kernel's words for accesses.
 */
#include "linux/perf/sampling.h"
#include "support/fake_pmu.h"

#include <errno.h>

enum { IBS = 12 };

static struct perf_event_attr attr;
static struct access_events chosen;
static struct error err;

static int small_cores_are_not_precise(const struct perf_event_attr *asked)
{
    return asked->precise_ip && asked->config >> 32 == SMALL_CORE ? EOPNOTSUPP : 0;
}

static int small_cores_cannot_sample(const struct perf_event_attr *asked)
{
    return asked->sample_period && asked->config >> 32 == SMALL_CORE ? EOPNOTSUPP : 0;
}

static int nothing_is_precise(const struct perf_event_attr *asked)
{
    return asked->precise_ip ? EOPNOTSUPP : 0;
}

static void assert_ticks_on_the_clock(int cpu)
{
    assert_true(counter_tick_event(cpu, 500, &attr, &err));
    assert_int_equal(attr.type, PERF_TYPE_SOFTWARE);
    assert_int_equal(attr.config, PERF_COUNT_SW_CPU_CLOCK);
    assert_int_equal(attr.sample_period, 2 * 1000 * 1000);
    assert_false(attr.freq);
}

static void without_a_pmu_ticks_are_of_the_clock(void **state)
{
    (void)state;
    fake_machine.counters = 0;
    fake_paranoid(2);
    assert_ticks_on_the_clock(0);
    assert_true(attr.exclude_kernel);
    assert_false(counter_tick_event(0, 0, &attr, &err));
    assert_false(counter_access_events(0, 0, 0, &chosen, &err));
    assert_contains(err.text, "no PMU");
}

static void cycles_that_stand_still_are_not_used(void **state)
{
    (void)state;
    fake_machine.trial_count = 0;
    assert_ticks_on_the_clock(0);
    assert_false(attr.exclude_kernel);
}

static void a_refusal_has_its_remedy(void **state)
{
    (void)state;
    fake_paranoid(3);
    assert_false(counter_tick_event(0, 999, &attr, &err));
    assert_contains(err.text, "perf_event_paranoid=2");
}

static void each_kind_of_core_is_as_precise_as_it_can_be(void **state)
{
    struct perf_event_attr small = {0};

    (void)state;
    fake_hybrid();
    fake_machine.refuses = small_cores_are_not_precise;
    assert_true(counter_tick_event(0, 999, &attr, &err) &&
                counter_tick_event(5, 999, &small, &err));
    assert_int_equal(attr.config, (uint64_t)BIG_CORE << 32 | PERF_COUNT_HW_CPU_CYCLES);
    assert_int_equal(small.config, (uint64_t)SMALL_CORE << 32 | PERF_COUNT_HW_CPU_CYCLES);
    assert_int_equal(attr.precise_ip, 2);
    assert_int_equal(small.precise_ip, 0);
    assert_int_equal(attr.sample_period, small.sample_period);
}

static void cycles_and_the_clock_are_never_mixed(void **state)
{
    (void)state;
    fake_hybrid();
    fake_machine.refuses = small_cores_cannot_sample;
    assert_ticks_on_the_clock(0);
    assert_ticks_on_the_clock(1);
}

static void ibs_has_a_period_that_it_can_keep(void **state)
{
    (void)state;
    fake_sysfs("ibs_op/type", "12");
    fake_sysfs("ibs_op/format/cnt_ctl", "config:19");
    assert_true(counter_access_events(0, 10007, 0, &chosen, &err));
    assert_string_equal(chosen.name, "IBS");
    assert_int_equal(chosen.count, 1);
    attr = chosen.events[0].attr;
    assert_int_equal(attr.type, IBS);
    assert_int_equal(attr.config, 1 << 19);
    assert_int_equal(attr.sample_period, 10000);
    assert_false(attr.exclude_kernel || attr.exclude_hv);
}

static void ibs_needs_privilege_unless_the_kernel_can_filter(void **state)
{
    (void)state;
    fake_sysfs("ibs_op/type", "12");
    fake_paranoid(2);
    assert_false(counter_access_events(0, 0, 0, &chosen, &err));
    assert_contains(err.text, "perf_event_paranoid=1");
    fake_sysfs("ibs_op/format/swfilt", "config2:0");
    assert_true(counter_access_events(0, 0, 0, &chosen, &err));
    assert_true(chosen.events[0].attr.exclude_kernel);
    assert_int_equal(chosen.events[0].attr.config2, 1);
}

static void add_pebs(void)
{
    fake_hybrid();
    fake_sysfs("cpu_core/format/ldlat", "config1:0-15");
    fake_sysfs("cpu_core/events/mem-loads", "event=0xcd,ldlat=3");
    fake_sysfs("cpu_core/events/mem-loads-aux", "event=0x03");
    fake_sysfs("cpu_core/events/mem-stores", "event=0xce");
    fake_sysfs("cpu_atom/format/ldlat", "config1:0-15");
}

static void pebs_is_what_sysfs_says_for_each_kind_of_core(void **state)
{
    (void)state;
    add_pebs();
    assert_true(counter_access_events(0, 5000, 64, &chosen, &err));
    assert_string_equal(chosen.name, "PEBS");
    assert_int_equal(chosen.count, 3);
    assert_true(chosen.events[0].is_only_leader);
    assert_int_equal(chosen.events[0].attr.config, 0x03);
    assert_int_equal(chosen.events[0].attr.sample_period, 0);
    attr = chosen.events[1].attr;
    assert_int_equal(attr.config, 0xcd);
    assert_int_equal(attr.config1, 64);
    assert_int_equal(attr.sample_period, 5000);
    assert_true(attr.precise_ip && attr.exclude_kernel);
    assert_int_equal(chosen.events[2].attr.config, 0xce);

    assert_true(counter_access_events(1, 0, 0, &chosen, &err));
    assert_int_equal(chosen.count, 1);
    assert_int_equal(chosen.events[0].attr.type, SMALL_CORE);
    assert_int_equal(chosen.events[0].attr.config, 0xd0);
    assert_int_equal(chosen.events[0].attr.config1, 30);
}

static void pebs_that_cannot_be_had_has_its_cause(void **state)
{
    (void)state;
    assert_false(counter_access_events(0, 0, 0, &chosen, &err));
    assert_contains(err.text, "neither");
    add_pebs();
    assert_false(counter_access_events(0, 0, 65536, &chosen, &err));
    assert_contains(err.text, "at most 65535");
    fake_machine.refuses = nothing_is_precise;
    assert_false(counter_access_events(0, 0, 0, &chosen, &err));
    assert_contains(err.text, "PEBS is refused");
}

#define LOAD PERF_MEM_S(OP, LOAD)
#define STORE PERF_MEM_S(OP, STORE)
#define LEVEL(bit) PERF_MEM_S(LVL, bit)
#define HIT(level) (LEVEL(HIT) | LEVEL(level))
#define NUMBER(level) PERF_MEM_S(LVLNUM, level)
#define REMOTE PERF_MEM_S(REMOTE, REMOTE)
#define HOPS(count) ((uint64_t)((count) + 1) << 43)
#define TLB(a, b) (PERF_MEM_S(TLB, a) | PERF_MEM_S(TLB, b))

static struct memory_access decoded(uint64_t source, uint64_t weight)
{
    struct memory_access result;

    assert_true(counter_decode_access(source, weight, &result));
    return result;
}

static void levels_are_read_from_bits_and_from_numbers(void **state)
{
    static const struct {
        uint64_t source;
        enum access_level level;
    } cases[] = {
        /* Intel */
        {LOAD | HIT(L1) | NUMBER(L1), ACCESS_L1},
        {LOAD | HIT(LFB), ACCESS_FILL_BUFFER},
        {LOAD | HIT(L2), ACCESS_L2},
        {LOAD | HIT(L3) | NUMBER(L3), ACCESS_L3},
        {LOAD | LEVEL(MISS) | NUMBER(L3), ACCESS_MISSED},
        {LOAD | HIT(REM_CCE1) | REMOTE | NUMBER(L3), ACCESS_OTHER_CACHE},
        {LOAD | HIT(REM_RAM1) | REMOTE | NUMBER(L3), ACCESS_REMOTE_DRAM},
        {LOAD | LEVEL(HIT) | REMOTE | NUMBER(RAM), ACCESS_REMOTE_DRAM},
        {LOAD | LEVEL(HIT) | REMOTE | NUMBER(ANY_CACHE), ACCESS_OTHER_CACHE},
        {LOAD | HIT(UNC) | NUMBER(NA), ACCESS_IO},
        {STORE | HIT(L1) | NUMBER(NA), ACCESS_L1},
        {STORE | LEVEL(MISS) | LEVEL(L1), ACCESS_MISSED},
        /* AMD */
        {LOAD | HIT(L3) | LEVEL(REM_CCE1) | NUMBER(ANY_CACHE) | HOPS(0), ACCESS_L3},
        {LOAD | HIT(REM_CCE1) | NUMBER(ANY_CACHE) | REMOTE | HOPS(0), ACCESS_OTHER_CACHE},
        {LOAD | HIT(LOC_RAM) | NUMBER(RAM), ACCESS_DRAM},
        {LOAD | HIT(LOC_RAM) | LEVEL(REM_RAM1) | NUMBER(RAM) | REMOTE | HOPS(1),
         ACCESS_REMOTE_DRAM},
        {LOAD | NUMBER(PMEM), ACCESS_DRAM},
        {STORE | LEVEL(NA) | NUMBER(NA), ACCESS_LEVEL_UNKNOWN},
        /* The numbers alone, as the ABI prefers */
        {LOAD | NUMBER(L2), ACCESS_L2},
        {LOAD | NUMBER(L2) | REMOTE | HOPS(0), ACCESS_OTHER_CACHE},
        {LOAD | NUMBER(LFB), ACCESS_FILL_BUFFER},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (decoded(cases[i].source, 0).level != cases[i].level)
            fail_msg("case %zu has level %d", i, decoded(cases[i].source, 0).level);
}

static void only_amd_tells_the_tlbs_levels_apart(void **state)
{
    (void)state;
    assert_int_equal(decoded(LOAD | TLB(HIT, L1) | PERF_MEM_S(TLB, L2), 0).tlb, ACCESS_TLB_HIT);
    assert_int_equal(decoded(STORE | HIT(L1) | TLB(HIT, L2), 0).tlb, ACCESS_TLB_HIT);
    assert_int_equal(decoded(STORE | NUMBER(L1) | TLB(HIT, L2), 0).tlb, ACCESS_TLB_L2_HIT);
    assert_int_equal(decoded(LOAD | TLB(MISS, L2), 0).tlb, ACCESS_TLB_MISS);
    assert_int_equal(decoded(LOAD | PERF_MEM_S(TLB, NA), 0).tlb, ACCESS_TLB_UNKNOWN);
}

static void only_loads_have_a_latency(void **state)
{
    struct memory_access other;

    (void)state;
    assert_int_equal(decoded(LOAD, 250).latency, 250);
    assert_false(decoded(LOAD, 250).is_store);
    assert_int_equal(decoded(STORE, 250).latency, 0);
    assert_true(decoded(STORE, 250).is_store);
    assert_false(counter_decode_access(PERF_MEM_S(OP, NA) | HIT(L1), 250, &other));
}

/* Every tracepoint's record starts with a few common bytes; these two fields come next. */
static void a_tracepoints_fields_are_found(void **state)
{
    struct trace_field fields[] = {{.name = "prev_comm"}, {.name = "prev_pid"}, {.name = "pid"}};

    (void)state;
    need_tracepoints();
    assert_true(counter_trace_event("sched:sched_switch", &attr, fields, 2, &err));
    assert_int_equal(attr.type, PERF_TYPE_TRACEPOINT);
    assert_in_range(fields[0].offset, 8, 16);
    assert_int_equal(fields[1].offset, fields[0].offset + fields[0].size);
    assert_int_equal(fields[1].size, sizeof(pid_t));
    assert_false(counter_trace_event("sched:sched_switch", &attr, fields, 3, &err));
    assert_contains(err.text, "no field pid");
    assert_false(counter_trace_event("sched:nothing", &attr, NULL, 0, &err));
    assert_contains(err.text, "no tracepoint sched:nothing");
}

static int set_up(void **state)
{
    (void)state;
    fake_machine_install();
    fake_machine.processor.vendor = VENDOR_INTEL;
    fake_machine.trial_count = 1000 * 1000 * 1000;
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    fake_machine_remove();
    return 0;
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(without_a_pmu_ticks_are_of_the_clock),
        TEST(cycles_that_stand_still_are_not_used),
        TEST(a_refusal_has_its_remedy),
        TEST(each_kind_of_core_is_as_precise_as_it_can_be),
        TEST(cycles_and_the_clock_are_never_mixed),
        TEST(ibs_has_a_period_that_it_can_keep),
        TEST(ibs_needs_privilege_unless_the_kernel_can_filter),
        TEST(pebs_is_what_sysfs_says_for_each_kind_of_core),
        TEST(pebs_that_cannot_be_had_has_its_cause),
        TEST(levels_are_read_from_bits_and_from_numbers),
        TEST(only_amd_tells_the_tlbs_levels_apart),
        TEST(only_loads_have_a_latency),
        TEST(a_tracepoints_fields_are_found),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
