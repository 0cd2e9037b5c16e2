/* What a launched program inherits, and what outside signals do to it. Forks, execs and threads are
 * in tests/cases. */
#include "support/server.h"

#include <signal.h>
#include <sys/resource.h>

/* A failure prints the environment, so the real one is left out. */
#define FEW_VARIABLES "-i PATH=\"$PATH\" COLOUR=green "

static void the_program_inherits_what_it_would_alone(void **state)
{
    (void)state;
    static const char *const settings[] = {
        "env",
        "umask 027 && ulimit -S -n 300 && exec 7</dev/null && "
        "env --ignore-signal=INT,PIPE,HUP,CHLD --block-signal=TERM,TRAP,USR1",
    };

    /* The exact engine turns address randomisation off, where that is allowed. */
    const char *persona =
        is_under_exact() && shell("setarch -R true").status == 0 ? "setarch -R" : "";

    build_program("heritage");
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        struct outcome alone = shell_ok("%s " FEW_VARIABLES "%s ./heritage", settings[i], persona);
        struct measured run =
            measure(0, "%s " FEW_VARIABLES MEASURE "-r describe ./heritage", settings[i]);
        assert_string_equal(run.out, alone.out);
        assert_int_equal(region_number(run, "describe", "calls"), 1);
    }
}

static void standard_input_is_left_to_the_program(void **state)
{
    (void)state;
    struct measured run = measure(0, "printf 'a\\nb\\n' | " MEASURE "-r libc:read wc -l");

    assert_string_equal(run.out, "2\n");
    assert_int_equal(region_number(run, "libc:read", "calls"), 2);
}

static void a_thousand_live_threads_outgrow_the_programs_descriptor_limit(void **state)
{
    (void)state;
    struct rlimit limit;

    need_perf_events();
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &limit), 0);
    if (limit.rlim_max < 4096)
        skip_because("the hard limit on descriptors is below 4096");
    build_program("crowd");
    struct measured run = measure(0, "ulimit -S -n 1024 && " MEASURE
                                     "-e page-faults,task-clock${EVENT:+,$EVENT} -r meet ./crowd");

    assert_string_equal(run.out, "1024\n");
    assert_counted(run, "meet", 1000, 3000);
    assert_false(event_is_missing(run, "meet", "page-faults"));
}

static struct server launch_server(void)
{
    build_program("server");
    struct server server = server_greet(process_start(MEASURE_EVENTS "-r work ./server"));
    server_ask(server);
    return server;
}

static void sigkill_from_outside_keeps_the_counts(void **state)
{
    (void)state;
    struct server server = launch_server();

    assert_int_equal(kill(server.pid, SIGKILL), 0);
    struct measured run = measured_by(process_finish(server.process));
    assert_int_equal(run.status, 128 + SIGKILL);
    assert_counted(run, "work", 1, SERVER_EVENTS_A_CALL);
}

static bool is_stopped_with_a_child(pid_t pid)
{
    const char *children = keep(file_read_text("/proc/%1$d/task/%1$d/children", pid));

    if (!children)
        skip_because("this kernel does not list a thread's children");
    return children && *children && process_is_stopped(pid);
}

/* The tracer is held still meanwhile, so the fork is never reported to it. */
static void the_child_of_a_parent_killed_in_mid_fork_is_measured(void **state)
{
    build_program("forker");
    struct server parent = server_greet(process_start(MEASURE_EVENTS "-r work %s", (char *)*state));
    pid_t tracer = atoi(process_status(parent.pid, "TracerPid"));

    assert_int_equal(kill(tracer, SIGSTOP), 0);
    wait_until(process_is_stopped(tracer));
    process_send(parent.process, "fork\n");
    wait_until(is_stopped_with_a_child(parent.pid));
    assert_int_equal(kill(parent.pid, SIGKILL), 0);
    wait_until(shell("grep -L '^State:.t' /proc/%d/task/*/status", parent.pid).out[0] == '\0');
    assert_int_equal(kill(tracer, SIGCONT), 0);

    struct measured run = measured_by(process_finish(parent.process));
    assert_int_equal(run.status, 128 + SIGKILL);
    assert_contains(run.out, "the child made 5 calls");
    assert_counted(run, "work", 5, 10);
}

/* It stops once for the signal, and for good when the tracer has passed that on. */
static bool stays_stopped_while_the_tracer_rests(pid_t pid)
{
    if (!process_is_stopped(pid))
        return false;
    keep(file_read_text("/proc/%d/syscall", pid)); /* this waits until the tracer has been told */

    const char *switches = process_status(pid, "voluntary_ctxt_switches");
    return *process_status(atoi(process_status(pid, "TracerPid")), "State") == 'S' &&
           process_is_stopped(pid) &&
           strcmp(process_status(pid, "voluntary_ctxt_switches"), switches) == 0;
}

static void sigstop_holds_the_program_until_sigcont(void **state)
{
    (void)state;
    struct server server = launch_server();

    assert_int_equal(kill(server.pid, SIGSTOP), 0);
    wait_until(stays_stopped_while_the_tracer_rests(server.pid));
    assert_int_equal(kill(server.pid, SIGCONT), 0);
    server_ask(server);
    assert_counted(measured_by(process_finish(server.process)), "work", 2,
                   2 * SERVER_EVENTS_A_CALL);
}

static void a_region_that_no_child_had_fails_at_the_end(void **state)
{
    (void)state;
    struct outcome run = shell("fnstat --engine $ENGINE -s -r nowhere sh -c 'env true; echo ran'");

    assert_int_equal(run.status, STATUS_FAILED);
    assert_contains(run.out, "ran\n");
    assert_contains(run.err, "nowhere");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_program_inherits_what_it_would_alone),
        cmocka_unit_test(standard_input_is_left_to_the_program),
        cmocka_unit_test(a_thousand_live_threads_outgrow_the_programs_descriptor_limit),
        cmocka_unit_test(sigkill_from_outside_keeps_the_counts),
        TEST_WITH(the_child_of_a_parent_killed_in_mid_fork_is_measured, "./forker"),
        TEST_WITH(the_child_of_a_parent_killed_in_mid_fork_is_measured, "./forker beside-vfork"),
        cmocka_unit_test(sigstop_holds_the_program_until_sigcont),
        cmocka_unit_test(a_region_that_no_child_had_fails_at_the_end),
    };

    return run_under_each_engine(tests, COUNT_OF(tests));
}
