/* Programs that tracing stands in the way of: undumpable ones, those with privileges of their own,
 * tracers, and those that get signals without pause. */
#include "support/measure.h"
#include "support/ordinary_user.h"

#define OPTIONS " --engine $ENGINE --json -o result.json "

static void assert_is_lower_bound(struct measured run, const char *lack)
{
    assert_contains(run.err, "they lack");
    assert_contains(run.err, lack);
}

static void an_undumpable_program_is_measured_and_stays_undumpable(void **state)
{
    (void)state;
    build_program("secretive");
    build_once(
        "plugin.so",
        "cc -O2 -g -shared -fPIC -I \"$TESTS/cases\" \"$TESTS/programs/plugin.c\" -o plugin.so");
    struct measured run =
        measure(0, "%s" OPTIONS "-r work -r plugin_work ./secretive", fnstat_as_ordinary_user());

    assert_string_equal(run.out, "done\n");
    assert_int_equal(region_number(run, "work", "calls"), 4 * 40 + 1);
    assert_int_equal(region_number(run, "plugin_work", "calls"), 1);
    assert_lacks(run.err, "they lack");
}

/* As for root in a container. */
static void a_child_that_cannot_be_looked_into_runs_unmeasured(void **state)
{
    (void)state;
    need_root();
    need_tool("setpriv");
    build_program("secretive");
    struct measured run = measure(0, "setpriv --bounding-set -sys_ptrace " MEASURE
                                     "-e '' -r work ./secretive setuid");

    assert_string_equal(run.out, "done\n");
    assert_is_lower_bound(run, "may not look into");
}

static void a_tracer_gets_its_child(void **state)
{
    build_program("debugger");
    /* In a region, the exact engine meets the call in translated code. */
    for (int is_region = 0; is_region < 2; is_region++) {
        struct measured run = measure(0, MEASURE "-e '' -r work %s ./debugger %s",
                                      is_region ? "-r trace" : "", (char *)*state);

        assert_string_equal(run.out, "saw its signal\n");
        /* The child of a vfork has its parent's memory, so both are let go. */
        assert_int_equal(region_number(run, "work", "calls"), strcmp(*state, "vfork") ? 2 : 1);
        assert_is_lower_bound(run, "traces itself");
    }
}

static void a_tracer_gets_its_child_where_there_are_no_probes(void **state)
{
    (void)state;
    need_perf_events();
    build_program("debugger");

    struct process *script = process_start("sh -c 'echo ready; read line; ./debugger vfork'");
    process_expect(script, "ready");
    struct process *fnstat = process_start(MEASURE "-V -p %d", script->pid);
    process_expect(fnstat, "attached to");
    process_send(script, "\n");
    assert_contains(process_finish(script).out, "saw its signal");
    assert_contains(process_finish(fnstat).err, "they lack");
}

static void strace_works(void **state)
{
    (void)state;
    need_tool("strace");
    assert_contains(measure(0, MEASURE "-e '' -r libc:fork strace -e trace=exit_group true").err,
                    "exit_group(0)");
}

static void a_program_that_signals_stall_is_let_go(void **state)
{
    (void)state;
    build_program("ticker");
    struct measured run = measure(STATUS_FAILED, MEASURE "-e '' -r work ./ticker");

    assert_string_equal(run.out, "done\n");
    assert_contains(run.err, "signals came faster");
    assert_int_equal(region_number(run, "work", "calls"), 1);
}

static void a_backlog_of_signals_is_no_stall(void **state)
{
    (void)state;
    build_program("backlog");

    struct outcome outcome = shell(MEASURE "-e '' -r work ./backlog");
    if (outcome.status == CANNOT_RUN_HERE)
        skip_if_it_cannot_run("./backlog", "the limit on pending signals is too low");
    assert_int_equal(outcome.status, 0);
    assert_int_equal(region_number(measured_by(outcome), "work", "calls"), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_undumpable_program_is_measured_and_stays_undumpable),
        cmocka_unit_test(a_child_that_cannot_be_looked_into_runs_unmeasured),
        TEST_WITH(a_tracer_gets_its_child, "fork"),
        TEST_WITH(a_tracer_gets_its_child, "vfork"),
        TEST_WITH(a_tracer_gets_its_child, "seize"),
        cmocka_unit_test(a_tracer_gets_its_child_where_there_are_no_probes),
        cmocka_unit_test(strace_works),
        cmocka_unit_test(a_program_that_signals_stall_is_let_go),
    };
    const struct CMUnitTest with_jumps[] = {
        TEST_WITH(a_tracer_gets_its_child, "fork syscall"),
        TEST_WITH(a_tracer_gets_its_child, "seize syscall"),
        cmocka_unit_test(a_backlog_of_signals_is_no_stall),
    };

    return run_under_each_engine(tests, COUNT_OF(tests)) |
           run_under_engines("jump", with_jumps, COUNT_OF(with_jumps));
}
