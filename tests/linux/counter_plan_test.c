/* Plans and intervals on processors that this machine need not have. */
#include "linux/perf.h"
#include "linux/perf/counters.h"
#include "linux/perf/event.h"
#include "support/fake_pmu.h"

#include <errno.h>

static struct counter_plan *plan;
static struct counters *counters;
static uint64_t columns[COUNTER_MOST_COLUMNS];
static struct error err;

static int set_up(void **state)
{
    (void)state;
    fake_machine_install();
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    counters_close(counters);
    counter_plan_free(plan);
    counters = NULL;
    plan = NULL;
    fake_machine_remove();
    return 0;
}

/* ---- Plans ---- */

/* `events` NULL means the defaults. */
static bool try_plan(const char *events, const char *group, const char *second_group)
{
    const char *groups[] = {group, second_group};

    counter_plan_free(plan);
    plan = counter_plan_new(&(struct counter_request){.has_events = events != NULL,
                                                      .events = events,
                                                      .groups = groups,
                                                      .group_count = !!group + !!second_group},
                            &err);
    return plan != NULL;
}

static const struct counter_event *event(size_t index)
{
    assert_true(index < plan->events.count);
    return &plan->events.items[index];
}

/* Each event's name and its group's letter; `-` if it is never multiplexed, `n/a` if lost. */
static void assert_layout(const char *expected)
{
    char letters[COUNTER_MOST_COLUMNS] = {'-'}, next = 'A';
    const char *text = "";

    assert_non_null(plan);
    array_each (shown, &plan->events) {
        char *letter = &letters[shown->enabled_column];
        if (!*letter)
            *letter = next++;
        text = keep(text_format("%s%s%s=%s", text, *text ? " " : "", shown->name,
                                shown->unavailable ? "n/a" : (char[]){*letter, '\0'}));
    }
    assert_string_equal(text, expected);
}

static void the_defaults_follow_the_machine(void **state)
{
    (void)state;
    try_plan(NULL, NULL, NULL);
    assert_layout("instructions=A branch-instructions=A branch-misses=A cache-references=A "
                  "cache-misses=B");
    fake_machine.counters = 0;
    try_plan(NULL, NULL, NULL);
    assert_layout("task-clock=- page-faults=- context-switches=-");
    assert_true(event(0)->is_time && !event(1)->is_time);
    assert_true(event(0)->counts_stops && !event(1)->counts_stops && event(2)->counts_stops);
    fake_machine.filter_error = EPERM;
    try_plan(NULL, NULL, NULL);
    assert_layout("");
    assert_int_equal(plan->column_count, 1);
}

static void groups_are_as_large_as_really_run(void **state)
{
    (void)state;
    fake_machine.free_counters = 3; /* as with the NMI watchdog */
    try_plan("r1,r2,faults,r3,r4,cs", NULL, NULL);
    assert_layout("r1=A r2=A faults=- r3=A r4=B cs=-");
}

static void a_named_group_stays_whole_and_follows_the_events(void **state)
{
    (void)state;
    try_plan("r1,r2", "r3,r4,task-clock,r5", "faults,cs");
    assert_layout("r1=A r2=B r3=A r4=A task-clock=A r5=A faults=- cs=-");
}

static void a_name_is_shown_once_unless_two_groups_need_it(void **state)
{
    (void)state;
    try_plan("r1,r1,time-elapsed", "r2,r1", "r1,r3");
    assert_layout("r1=A r2=A r1#2=B r3=B");
}

static void a_group_that_cannot_run_is_lost_with_the_cause(void **state)
{
    (void)state;
    fake_machine.free_counters = 3;
    try_plan("faults", "r1,r2,r3,r4", NULL);
    assert_layout("faults=- r1=n/a r2=n/a r3=n/a r4=n/a");
    assert_contains(event(1)->unavailable, "nmi_watchdog=0");
    assert_false(try_plan("", "r1,r2,r3,r4,r5", NULL));
    assert_contains(err.text, "cannot count r1, r2, r3, r4, r5: its group cannot be on the");
}

static void each_refusal_has_its_own_cause_and_remedy(void **state)
{
    (void)state;
    fake_machine.counters = 0;
    assert_false(try_plan("cycles,r1,cpu/event=1/", NULL, NULL));
    assert_contains(err.text, "cycles, r1, cpu/event=1/: this machine has no hardware counters");
    fake_paranoid(2);
    assert_false(try_plan("faults:k", NULL, NULL));
    assert_contains(err.text, "sysctl kernel.perf_event_paranoid=1");
    fake_paranoid(4);
    assert_false(try_plan("cs", NULL, NULL));
    assert_contains(err.text, "perf_event_paranoid is 4");
    assert_contains(err.text, "sysctl kernel.perf_event_paranoid=2");
    fake_machine.filter_error = EACCES;
    assert_false(try_plan("faults", NULL, NULL));
    assert_contains(err.text, "seccomp");
    assert_true(try_plan("", NULL, NULL));
}

static void one_event_too_many_is_refused(void **state)
{
    const char *list = "";

    (void)state;
    for (int i = 0; i < COUNTER_MOST_EVENTS; i++)
        list = keep(text_format("%sr%d,", list, i));
    fake_machine.free_counters = 1;
    assert_true(try_plan(list, NULL, NULL));
    assert_int_equal(plan->column_count, COUNTER_MOST_COLUMNS);
    assert_false(try_plan(list, "faults", NULL));
    assert_contains(err.text, "at most 64");
}

/* ---- sysfs ---- */

static struct event parsed(const char *name, enum lookup expected)
{
    struct event result = {0};

    assert_int_equal(event_parse(name, LEVEL_USER, &result, &err), expected);
    return result;
}

static void terms_fill_the_bits_that_sysfs_names(void **state)
{
    (void)state;
    fake_sysfs("cpu/type", "4");
    fake_sysfs("cpu/format/event", "config:0-7,32-35");
    fake_sysfs("cpu/format/umask", "config:8-15");
    fake_sysfs("cpu/format/inv", "config:23");
    fake_sysfs("cpu/format/ldlat", "config1:0-15");
    fake_sysfs("cpu/events/loads", "event=0xcd,umask=0x1,ldlat=3");

    assert_int_equal(parsed("cpu/event=0x1c2,umask=255,inv/", LOOKUP_FOUND).attr->config,
                     0x10080ffc2);
    assert_int_equal(parsed("loads", LOOKUP_FOUND).attr->config, 0x01cd);
    assert_int_equal(parsed("cpu/loads,ldlat=8/:k", LOOKUP_FOUND).attr->config1, 8);
    parsed("cpu/umask=0x100/", LOOKUP_MALFORMED);
    assert_contains(err.text, "umask does not fit in 8 bits");
    parsed("cpu/umask=-1/", LOOKUP_MALFORMED);
    assert_contains(err.text, "not '-1'");
    parsed("cpu/umsk=1/", LOOKUP_MALFORMED);
    assert_contains(err.text, "did you mean umask");
    parsed("cpy/umask=1/", LOOKUP_MALFORMED);
    assert_contains(err.text, "did you mean cpu");
}

static void other_pmus_are_listed_if_they_can_follow_a_thread(void **state)
{
    char *listing = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&listing, &size);

    (void)state;
    fake_machine.counters = 0;
    fake_sysfs("msr/type", "11");
    fake_sysfs("msr/events/tsc", "config=0");
    fake_sysfs("msr/events/tsc.unit", "ticks");
    fake_sysfs("power/type", "11");
    fake_sysfs("power/cpumask", "0");
    fake_sysfs("power/events/energy", "config=2");
    assert_true(counter_list("pmu", out, &err));
    assert_true(counter_list("hardware", out, &err));
    assert_false(counter_list("hard", out, &err));
    assert_int_equal(fclose(out), 0);
    assert_string_equal(keep(listing), "[pmu event]: msr/tsc/\n");
    try_plan("msr/tsc/,power/energy/,faults", NULL, NULL);
    assert_layout("msr/tsc/=A power/energy/=n/a faults=-");
}

/* ---- Intervals ---- */

static void open_thread(const char *events)
{
    assert_true(try_plan(events, NULL, NULL));
    counters = counters_open(plan, FAKE_THREAD, &err);
    assert_non_null(counters);
    assert_true(counters_switch(counters, true, &err));
}

static void assert_interval(uint64_t count, uint64_t enabled_ns, uint64_t running_ns)
{
    assert_true(counters_end_interval(counters, clock_now_ns(), columns, &err));
    assert_int_equal(columns[event(0)->column], count);
    assert_int_equal(columns[event(0)->enabled_column], enabled_ns);
    assert_int_equal(columns[event(0)->enabled_column + 1], running_ns);
}

static void a_multiplexed_interval_has_its_own_times(void **state)
{
    (void)state;
    open_thread("cycles");
    fake_run_on(BIG_CORE, 1000, 1000);
    assert_interval(1000, 1000, 1000);
    fake_run_on(BIG_CORE, 100, 25);
    assert_interval(25, 100, 25);
    fake_run_on(BIG_CORE, 70, 0);
    assert_interval(0, 70, 0);
}

static void nothing_counts_while_switched_off(void **state)
{
    (void)state;
    open_thread("cycles,faults");
    assert_true(counters_switch(counters, false, &err));
    fake_run_on(BIG_CORE, 500, 500);
    assert_true(counters_switch(counters, true, &err));
    fake_run_on(BIG_CORE, 7, 7);
    assert_interval(7, 7, 7);
    assert_int_equal(columns[event(1)->column], 7);
}

static void a_call_costs_two_system_calls_however_many_software_events(void **state)
{
    (void)state;
    open_thread("task-clock,faults,cs,minor-faults");
    assert_true(counters_switch(counters, false, &err));
    fake_machine.calls = 0;
    assert_true(counters_switch(counters, true, &err));
    assert_true(counters_switch(counters, true, &err));
    assert_true(counters_end_interval(counters, clock_now_ns(), columns, &err));
    assert_true(counters_switch(counters, false, &err));
    assert_int_equal(fake_machine.calls, 2);
}

static void a_hybrid_processor_sums_its_kinds_of_core(void **state)
{
    cpu_set_t before, after;

    (void)state;
    fake_hybrid();
    assert_int_equal(sched_getaffinity(0, sizeof before, &before), 0);
    open_thread("instructions,r3c");
    assert_int_equal(sched_getaffinity(0, sizeof after, &after), 0);
    assert_true(CPU_EQUAL(&before, &after));
    fake_run_on(BIG_CORE, 990, 990);
    fake_run_on(SMALL_CORE, 10, 10);
    assert_interval(1000, 1000, 1000);
    assert_int_equal(columns[event(1)->column], 1000);
}

static void each_kind_of_core_gets_its_own_encoding(void **state)
{
    (void)state;
    fake_hybrid();
    struct event generic = parsed("instructions", LOOKUP_FOUND);
    assert_int_equal(generic.attr[0].config, 0x400000001);
    assert_int_equal(generic.attr[1].config, 0xa00000001);
    struct event alias = parsed("mem-loads", LOOKUP_FOUND);
    assert_int_equal(alias.attr[0].config, 0xcd);
    assert_int_equal(alias.attr[1].config, 0xd0);
    assert_int_equal(alias.attr[1].type, SMALL_CORE);
    assert_false(try_plan("", "cpu_core/event=1/,cpu_atom/event=1/", NULL));
    assert_contains(err.text, "different kinds of core");
}

static void an_event_that_one_kind_lacks_shows_the_time_it_missed(void **state)
{
    (void)state;
    fake_hybrid();
    fake_machine.small_core_lacks = PERF_COUNT_HW_BUS_CYCLES;
    open_thread("bus-cycles,instructions");
    assert_layout("bus-cycles=A instructions=B");
    fake_run_on(BIG_CORE, 60, 60);
    fake_run_on(SMALL_CORE, 40, 40);
    assert_interval(60, 100, 60);
    assert_int_equal(columns[event(1)->column], 100);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(the_defaults_follow_the_machine),
        TEST(groups_are_as_large_as_really_run),
        TEST(a_named_group_stays_whole_and_follows_the_events),
        TEST(a_name_is_shown_once_unless_two_groups_need_it),
        TEST(a_group_that_cannot_run_is_lost_with_the_cause),
        TEST(each_refusal_has_its_own_cause_and_remedy),
        TEST(one_event_too_many_is_refused),
        TEST(terms_fill_the_bits_that_sysfs_names),
        TEST(other_pmus_are_listed_if_they_can_follow_a_thread),
        TEST(a_multiplexed_interval_has_its_own_times),
        TEST(nothing_counts_while_switched_off),
        TEST(a_call_costs_two_system_calls_however_many_software_events),
        TEST(a_hybrid_processor_sums_its_kinds_of_core),
        TEST(each_kind_of_core_gets_its_own_encoding),
        TEST(an_event_that_one_kind_lacks_shows_the_time_it_missed),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
