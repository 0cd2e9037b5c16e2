/* The places where fnstat follows a program's runtime: they are found in any libc, and under the
 * jump engine neither they nor the agent's requests are breakpoints. */
#include "support/jumping.h"
#include "support/ordinary_user.h"

enum { CALLS = 100 };

static void sigtrap_stays_as_it_was_set(void **state)
{
    build_jump_program("trap_state");
    struct measured run =
        measure(0, MEASURE_EVENTS "-r work -r cramped ./trap_state %s", (const char *)*state);

    assert_counted(run, "work", CALLS, CALLS);
    assert_counted(run, "cramped", CALLS + 1, 0);
}

static void a_program_on_musl_keeps_its_handler_and_its_counts(void **state)
{
    need_tool("musl-gcc");
    shell_ok("musl-gcc -O2 -I \"$TESTS/cases\" \"$TESTS/programs/on_musl.c\" -o on_musl %s",
             (const char *)*state);
    shell_ok("strip -K work on_musl");
    struct measured run = measure(0, MEASURE_EVENTS "-r work ./on_musl");

    assert_counted(run, "work", 2, 2);
    assert_int_equal(region_number(run, "work", "unwound"), 1);
}

static void a_filter_does_not_kill_for_what_fnstat_puts_back(void **state)
{
    (void)state;
    build_jump_program("hooked");
    struct outcome run = shell("%s --engine $ENGINE -s -e page-faults -r work ./hooked sigtrap",
                               fnstat_as_ordinary_user());

    assert_int_equal(run.status, STATUS_FAILED);
    assert_contains(run.out, "done\n");
    assert_contains(run.err, "handles SIGTRAP and installs a seccomp filter");
}

/* Any breakpoint would unblock SIGTRAP and reset its handler, as fnstat cannot know of them. */
static void no_breakpoint_is_hit(void **state)
{
    (void)state;
    need_perf_events();
    build_jump_program("trap_state");
    struct measured run = measure(0, MEASURE "-e page-faults -r work ./trap_state unseen");

    assert_int_equal(region_number(run, "work", "calls"), CALLS);
    assert_int_equal(region_number(run, "work", "unwound"), CALLS);
}

static void hooked_system_calls_are_no_stops(void **state)
{
    (void)state;
    build_jump_program("hooked");
    assert_in_range(number_after(measure(0, MEASURE "-r work ./hooked switches").out, "switches="),
                    0, 10);
}

static void the_program_does_not_notice_the_agents_requests(void **state)
{
    build_jump_program("hooked");
    struct measured run = measure(0, MEASURE_EVENTS "-r work ./hooked %s", (const char *)*state);

    assert_string_equal(run.out, "done\n");
    assert_counted(run, "work", CALLS, CALLS);
}

/* With a table after each call, the thread is asking nearly all the time. */
static void no_sigurg_of_the_programs_is_lost(void **state)
{
    build_jump_program("hooked");
    struct outcome run =
        shell("fnstat --engine jump -e '' -o /dev/null -r work ./hooked %s", (const char *)*state);

    assert_int_equal(run.status, 0);
    assert_string_equal(run.out, "done\n");
}

static void the_agents_own_system_calls_are_not_counted(void **state)
{
    need_getppid();
    build_jump_program("hooked");
    struct measured run = measure(0, MEASURE "-e %s -r work ./hooked thread", (const char *)*state);

    assert_int_equal(event_number(run, "work", *state, "total"), strstr(*state, "raw") ? CALLS : 0);
}

static void a_probe_does_not_take_the_fault_for_a_page_of_stack(void **state)
{
    (void)state;
    need_perf_events();
    build_jump_program("hooked");
    struct measured run = measure(0, MEASURE "-e page-faults -r spill ./hooked faults");

    assert_int_equal(event_number(run, "spill", "page-faults", "min"), 1);
    assert_int_equal(event_number(run, "spill", "page-faults", "p50"), 1);
    assert_int_equal(region_number(run, "spill", "calls"), CALLS);
}

static void setting_the_gs_base_unseen_ends_the_measuring(void **state)
{
    (void)state;
    build_jump_program("hooked");
    struct measured run = measure(STATUS_FAILED, MEASURE_EVENTS "-r work ./hooked gs");

    assert_string_equal(run.out, "done\n");
    assert_contains(run.err, "has set its gs base");
    assert_int_equal(region_number(run, "work", "calls"), CALLS);
}

static void unusual_control_flow_gets_jumps(void **state)
{
    static const char *const functions[] = {"skips_lock", "after_dead_call", "computes_goto",
                                            "three_bytes"};

    (void)state;
    build_jump_program("unusual");
    struct measured run = measure(0, MEASURE_EVENTS "-V -r skips_lock -r after_dead_call "
                                                    "-r computes_goto -r three_bytes ./unusual");

    for (size_t i = 0; i < COUNT_OF(functions); i++)
        assert_counted(run, functions[i], 20000, 0);
    assert_jumped(run, 100);
}

int main(void)
{
    const struct CMUnitTest under_each[] = {
        TEST_WITH(sigtrap_stays_as_it_was_set, "libc"),
        TEST_WITH(sigtrap_stays_as_it_was_set, "inline"),
        TEST_WITH(sigtrap_stays_as_it_was_set, "handler"),
        TEST_WITH(a_program_on_musl_keeps_its_handler_and_its_counts, "-pie"),
        TEST_WITH(a_program_on_musl_keeps_its_handler_and_its_counts, "-static"),
        cmocka_unit_test(a_filter_does_not_kill_for_what_fnstat_puts_back),
    };
    const struct CMUnitTest under_jump[] = {
        TEST_WITH(sigtrap_stays_as_it_was_set, "function"),
        cmocka_unit_test(no_breakpoint_is_hit),
        cmocka_unit_test(hooked_system_calls_are_no_stops),
        TEST_WITH(the_program_does_not_notice_the_agents_requests, "handler"),
        TEST_WITH(the_program_does_not_notice_the_agents_requests, "thread"),
        TEST_WITH(the_program_does_not_notice_the_agents_requests, "process"),
        TEST_WITH(the_program_does_not_notice_the_agents_requests, "prctl"),
        TEST_WITH(the_program_does_not_notice_the_agents_requests, "seccomp"),
        TEST_WITH(the_program_does_not_notice_the_agents_requests, "inline"),
        TEST_WITH(the_program_does_not_notice_the_agents_requests, "stack"),
        TEST_WITH(no_sigurg_of_the_programs_is_lost, "caught"),
        TEST_WITH(no_sigurg_of_the_programs_is_lost, "awaited"),
        TEST_WITH(the_agents_own_system_calls_are_not_counted, "raw_syscalls:sys_enter"),
        TEST_WITH(the_agents_own_system_calls_are_not_counted, "syscalls:sys_enter_ppoll"),
        cmocka_unit_test(a_probe_does_not_take_the_fault_for_a_page_of_stack),
        cmocka_unit_test(setting_the_gs_base_unseen_ends_the_measuring),
        cmocka_unit_test(unusual_control_flow_gets_jumps),
    };

    return run_under_each_engine(under_each, COUNT_OF(under_each)) |
           run_under_jump(under_jump, COUNT_OF(under_jump));
}
