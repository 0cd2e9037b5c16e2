/* A program cannot tell that it runs through jumps and the agent, and cannot hurt fnstat by way of
 * them. The programs in programs/jump check themselves, and end with 99 if something is amiss. */
#include "support/jumping.h"

#include <signal.h>

enum { FNSTAT_FAILED = 125, SCRIBBLE_SEEDS = 40 };

static void signals_in_the_agent_see_the_programs_own_state(void **state)
{
    build_jump_program("storm");
    struct measured run = measure(0, MEASURE "-V %s -r tiny -r work ./storm", (char *)*state);
    uint64_t works = number_after(run.out, "work=");

    assert_int_equal(region_number(run, "tiny", "calls"), number_after(run.out, "tiny="));
    if (strstr(*state, "$EVENT"))
        assert_counted(run, "work", works, works);
    assert_int_equal(region_number(run, "work", "calls"), works);
    assert_int_equal(region_number(run, "tiny", "unwound"), 0);
    assert_int_equal(region_number(run, "tiny", "unfinished"), 0);
    assert_jumped(run, 50);
}

static void a_fault_in_a_window_is_handled_at_its_own_address(void **state)
{
    static const char *const functions[] = {"first", "second"};
    const char *mode = *state;

    build_jump_program("faults");
    struct measured run = measure(0, MEASURE_EVENTS "-V -r first -r second ./faults %s", mode);

    assert_lacks(run.err, "in first is a breakpoint");
    assert_lacks(run.err, "in second is a breakpoint");
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        assert_counted(run, functions[i], 1000, 0);
        assert_int_equal(region_number(run, functions[i], "unwound"),
                         strcmp(mode, "longjmp") == 0 ? 100 : 0);
    }
}

static void return_sites_are_patched_under_running_threads(void **state)
{
    enum { CALLS = 2 * 50 * 64 };

    (void)state;
    build_jump_program("returns");
    for (int i = 0; i < 3; i++) {
        struct measured run = measure(0, MEASURE_EVENTS "-V -r forward ./returns");
        assert_counted(run, "forward", CALLS, CALLS);
        assert_int_equal(region_number(run, "forward", "unfinished"), 0);
        assert_jumped(run, 50);
    }
}

static void registers_flags_red_zone_and_errno_are_kept(void **state)
{
    build_jump_program("registers");
    struct measured run = measure(0, MEASURE "-V %s -r idle ./registers", (char *)*state);

    assert_int_equal(region_number(run, "idle", "calls"), 20000);
    assert_jumped(run, 100);
}

static void environment_stack_and_descriptors_are_as_without_fnstat(void **state)
{
    (void)state;
    need_fixed_addresses();
    build_jump_program("surroundings");
    struct measured run = measure(0, "setarch -R " MEASURE "-V -r work ./surroundings show");

    assert_string_equal(run.out, shell_ok("setarch -R ./surroundings show").out);
    assert_jumped(run, 100);
}

static void other_threads_get_the_descriptors_that_they_would(void **state)
{
    (void)state;
    need_perf_events();
    build_jump_program("surroundings");
    struct measured run = measure(0, MEASURE "-V -e page-faults -r work ./surroundings open");

    assert_int_equal(region_number(run, "work", "calls"), 40 * 200);
    assert_lacks(run.err, "stop at each probe");
    assert_jumped(run, 100);
}

static void threads_that_die_in_the_agent_keep_their_counts(void **state)
{
    const char *how = *state;

    build_jump_program("killed");
    for (int i = 0; i < 8; i++) {
        struct measured run = measure(strcmp(how, "kill") == 0 ? 128 + SIGKILL : 0,
                                      MEASURE "%s -r tiny ./killed %s", i % 2 ? "--tree" : "", how);
        assert_true(region_number(run, "tiny", "calls") >= number_after(run.out, "least="));
        assert_in_range(region_number(run, "tiny", "unfinished"), 0, 3);
    }
}

/* ---- Scribbling ---- */

static struct outcome scribble(const char *how, int seed)
{
    build_jump_program("scribble");
    return shell("rm -f result.json; " MEASURE_EVENTS
                 "--tree --trace trace.json -r outer -r work ./scribble %s %d",
                 how, seed);
}

static bool is_reported(struct outcome outcome)
{
    return outcome.status == FNSTAT_FAILED && strstr(outcome.err, "overwritten");
}

static void wiped_counts_are_an_error(void **state)
{
    struct outcome outcome = scribble(*state, 1);

    if (!is_reported(outcome))
        fail_msg("status %d, after:\n%s", outcome.status, outcome.err);
}

static void one_damaged_word_never_stops_fnstat(void **state)
{
    (void)state;
    for (int seed = 1; seed <= SCRIBBLE_SEEDS; seed++) {
        struct outcome outcome = scribble("word", seed);
        if (!is_reported(outcome) && !(outcome.status == 0 && strstr(outcome.out, "survived")))
            fail_msg("seed %d: status %d, after:\n%s", seed, outcome.status, outcome.err);
    }
}

static void one_damaged_word_gives_an_error_or_the_right_counts(void **state)
{
    const char *wanted = getenv("SEEDS");
    int seeds = wanted ? (int)strtol(wanted, NULL, 10) : 40, wrong = 0;

    (void)state;
    for (int seed = 1; seed <= seeds; seed++) {
        struct outcome outcome = scribble("word", seed);
        if (is_reported(outcome))
            continue;
        if (outcome.status == 0) {
            struct measured run = measured_by(outcome);
            if (region_number(run, "work", "calls") == 2000 &&
                region_number(run, "outer", "calls") == 1)
                continue;
        }
        print_message("seed %d: status %d, after:\n%s", seed, outcome.status, outcome.err);
        wrong++;
    }
    assert_int_equal(wrong, 0);
}

static void a_crash_from_a_damaged_pointer_is_not_blamed_on_the_program(void **state)
{
    assert_true(is_reported(scribble(*state, 1)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_WITH(signals_in_the_agent_see_the_programs_own_state, "-e ''"),
        TEST_WITH(signals_in_the_agent_see_the_programs_own_state, "-e \"$EVENT\""),
        TEST_WITH(a_fault_in_a_window_is_handled_at_its_own_address, "retry"),
        TEST_WITH(a_fault_in_a_window_is_handled_at_its_own_address, "skip"),
        TEST_WITH(a_fault_in_a_window_is_handled_at_its_own_address, "longjmp"),
        cmocka_unit_test(return_sites_are_patched_under_running_threads),
        TEST_WITH(registers_flags_red_zone_and_errno_are_kept, "-e ''"),
        TEST_WITH(registers_flags_red_zone_and_errno_are_kept, "--tree --trace trace.json"),
        cmocka_unit_test(environment_stack_and_descriptors_are_as_without_fnstat),
        cmocka_unit_test(other_threads_get_the_descriptors_that_they_would),
        TEST_WITH(threads_that_die_in_the_agent_keep_their_counts, "kill"),
        TEST_WITH(threads_that_die_in_the_agent_keep_their_counts, "exit"),
        TEST_WITH(threads_that_die_in_the_agent_keep_their_counts, "exec"),
        TEST_WITH(wiped_counts_are_an_error, "zeros"),
        TEST_WITH(wiped_counts_are_an_error, "random"),
        cmocka_unit_test(one_damaged_word_never_stops_fnstat),
        cmocka_unit_test(one_damaged_word_gives_an_error_or_the_right_counts),
        TEST_WITH(a_crash_from_a_damaged_pointer_is_not_blamed_on_the_program, "entry"),
        TEST_WITH(a_crash_from_a_damaged_pointer_is_not_blamed_on_the_program, "callbacks"),
    };

    return run_under_jump(tests, COUNT_OF(tests));
}
