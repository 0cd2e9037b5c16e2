/* What the jump engine cannot do safely goes to breakpoints, and the user can learn why. */
#include "support/jumping.h"
#include "support/ordinary_user.h"

#define FALLBACK "is measured by the trap engine: "

static void assert_fell_back(struct measured run, const char *reason)
{
    assert_contains(run.err, FALLBACK);
    assert_contains(strstr(run.err, FALLBACK), reason);
}

static void a_go_program_gets_jumps(void **state)
{
    (void)state;
    need_jump_engine();
    need_tool("go");
    build_once("wander", "go build -o wander \"$TESTS/programs/stacks/wander.go\"");
    struct measured run = measure(0, MEASURE_EVENTS "-r main.settled ./wander");

    assert_string_equal(json_string_value(json_object_get(run.result, "engine")), "jump");
    assert_counted(run, "main.settled", 4, 4);

    /* Even with a table after each call, as each switch of goroutines would be a stop. */
    assert_contains(shell_ok("fnstat -V -e '' -r main.settled ./wander").err, "probes fired");
}

static void a_program_that_sets_its_gs_base_keeps_it(void **state)
{
    (void)state;
    build_jump_program("gs");
    struct measured run = measure(0, MEASURE_EVENTS "-V -r read_gs ./gs");

    assert_fell_back(run, "gs base");
    assert_string_equal(run.out, "gs kept\n");
    assert_counted(run, "read_gs", 100, 0);
}

/* Such a thread dies with its parent's gs base. About one run in fifty has one. */
static void a_thread_that_is_killed_as_it_starts_is_not_said_to_have_set_it(void **state)
{
    (void)state;
    need_jump_engine();
    build_program("exit_among_births");
    shell_ok("for run in $(seq 150); do fnstat -s -e '' -r work ./exit_among_births || exit; done");
}

static void loading_a_user_of_the_gs_base_ends_the_measuring(void **state)
{
    (void)state;
    build_jump_program("gs_loader");
    shell_ok("gcc -O2 -shared -fPIC -I \"$TESTS/cases\" \"$TESTS/programs/jump/gs.c\" -o libgs.so");
    /* The pipe waits for the program, which may outlive fnstat. */
    struct measured run =
        measure(0, "(" MEASURE_EVENTS "-r work ./gs_loader; echo status=$?) | cat");

    assert_int_equal(number_after(run.out, "status="), 125);
    assert_contains(run.out, "gs kept\n");
    assert_contains(run.err, "libgs.so may set the gs base");
    assert_contains(run.err, "--engine trap");
    assert_counted(run, "work", 100, 100);
}

static struct measured run_sandboxed(const char *fnstat, const char *mode)
{
    need_perf_events();
    build_jump_program("sandbox");
    struct measured run =
        measure(0, "%s --engine jump --json -o result.json -V -e page-faults -r work ./sandbox %s",
                fnstat, mode);

    assert_string_equal(run.out, "done\n");
    assert_int_equal(region_number(run, "work", "calls"), 1000);
    assert_int_equal(event_number(run, "work", "page-faults", "p99"), 0);
    return run;
}

static void root_measures_under_seccomp(void **state)
{
    need_root();
    struct measured run = run_sandboxed("fnstat", *state);

    if (strcmp(*state, "strict") == 0)
        assert_contains(run.err, "time stamp counter");
}

static void a_users_thread_under_seccomp_stops_at_each_probe(void **state)
{
    assert_contains(run_sandboxed(fnstat_as_ordinary_user(), *state).err, "at each probe");
}

static void a_users_new_program_under_a_filter_gets_breakpoints(void **state)
{
    assert_fell_back(run_sandboxed(fnstat_as_ordinary_user(), *state), "seccomp");
}

static void a_filter_that_fnstat_is_under_too_kills_neither(void **state)
{
    build_jump_program("sandbox");
    build_program("refuse_call");
    struct measured run =
        measure(0, "./refuse_call %s " MEASURE "-e '' -r work ./sandbox", (const char *)*state);

    assert_string_equal(run.out, "done\n");
    assert_string_equal(json_string_value(json_object_get(run.result, "engine")), "trap");
    assert_int_equal(region_number(run, "work", "calls"), 1000);
}

static void a_filter_that_allows_sharing_memory_keeps_the_jumps(void **state)
{
    (void)state;
    build_jump_program("sandbox");
    build_program("refuse_call");
    assert_jumped(measure(0, "./refuse_call perf error " MEASURE "-V -e '' -r work ./sandbox"), 90);
}

static void an_event_that_needs_a_system_call_gets_breakpoints(void **state)
{
    (void)state;
    need_root();
    need_perf_events();
    build_jump_program("sandbox");
    struct measured run = measure(0, MEASURE "-e cpu-migrations -r work ./sandbox");

    assert_contains(run.err, "the jump engine cannot be used");
    assert_int_equal(region_number(run, "work", "calls"), 1000);
}

static void a_breakpoint_is_noted_only_when_it_is_hot(void **state)
{
    (void)state;
    build_jump_program("cramped");
    assert_lacks(measure(0, MEASURE_EVENTS "-r cramped ./cramped 100").err, "breakpoint");
    assert_contains(measure(0, MEASURE_EVENTS "-V -r cramped ./cramped 100").err,
                    "in cramped is a breakpoint: the function is too short");

    struct measured run = measure(0, MEASURE_EVENTS "-r cramped ./cramped 10000");
    assert_contains(run.err, "in cramped is a breakpoint");
    assert_contains(run.err, "hit often");
    assert_counted(run, "cramped", 10000, 0);
}

static void a_hot_probe_with_no_room_finds_another_way(void **state)
{
    (void)state;
    build_jump_program("tight");
    struct measured run =
        measure(0, MEASURE_EVENTS "-V -r early_out -r forward -r deep_out -r tiny ./tight");

    assert_counted(run, "early_out", 3000000, 0);
    assert_counted(run, "deep_out", 3000000, 0);
    assert_counted(run, "tiny", 1000200, 0);
    assert_counted(run, "forward", 3000000, 3000);
    assert_int_equal(region_number(run, "forward", "unfinished"), 0);
    assert_jumped(run, 99);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_go_program_gets_jumps),
        cmocka_unit_test(a_hot_probe_with_no_room_finds_another_way),
        cmocka_unit_test(a_program_that_sets_its_gs_base_keeps_it),
        cmocka_unit_test(a_thread_that_is_killed_as_it_starts_is_not_said_to_have_set_it),
        cmocka_unit_test(loading_a_user_of_the_gs_base_ends_the_measuring),
        TEST_WITH(root_measures_under_seccomp, "strict"),
        TEST_WITH(root_measures_under_seccomp, "filter"),
        TEST_WITH(root_measures_under_seccomp, "fork"),
        TEST_WITH(root_measures_under_seccomp, "exec"),
        TEST_WITH(a_users_thread_under_seccomp_stops_at_each_probe, "strict"),
        TEST_WITH(a_users_thread_under_seccomp_stops_at_each_probe, "filter"),
        TEST_WITH(a_users_new_program_under_a_filter_gets_breakpoints, "fork"),
        TEST_WITH(a_users_new_program_under_a_filter_gets_breakpoints, "exec"),
        TEST_WITH(a_filter_that_fnstat_is_under_too_kills_neither, "socket kill"),
        TEST_WITH(a_filter_that_fnstat_is_under_too_kills_neither, "recvmsg kill"),
        TEST_WITH(a_filter_that_fnstat_is_under_too_kills_neither, "recvmsg error"),
        cmocka_unit_test(a_filter_that_allows_sharing_memory_keeps_the_jumps),
        cmocka_unit_test(an_event_that_needs_a_system_call_gets_breakpoints),
        cmocka_unit_test(a_breakpoint_is_noted_only_when_it_is_hot),
    };

    return run_under_jump(tests, COUNT_OF(tests));
}
