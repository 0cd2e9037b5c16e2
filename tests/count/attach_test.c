/* `fnstat -p` counts in a running process and, however fnstat ends, leaves it as it was. */
#include "support/server.h"

#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define AS_NOBODY "setpriv --reuid=65534 --regid=65534 --clear-groups "

static struct measured detach(struct process *fnstat, int signal_number)
{
    assert_int_equal(kill(fnstat->pid, signal_number), 0);
    return measured_by(process_finish(fnstat));
}

static void only_calls_made_while_attached_count(void **state)
{
    (void)state;
    struct server server = server_start("server", "");
    const char *before = server_fingerprint(server);
    struct process *fnstat = server_attach(server, "-r work");

    for (int i = 0; i < 5; i++)
        server_ask(server);
    assert_counted(detach(fnstat, SIGINT), "work", 5, 5 * SERVER_EVENTS_A_CALL);
    server_assert_unharmed(server, before);
}

static void a_busy_process_survives_repeated_visits(void **state)
{
    (void)state;
    struct server server = server_start("server", "busy");
    const char *before = server_fingerprint(server);

    for (int i = 0; i < 10; i++) {
        measure(0, MEASURE "-r work -r libc:usleep -p %d --duration 20ms", server.pid);
        assert_string_equal(server_fingerprint(server), before);
    }
    server_assert_unharmed(server, before);
}

/* About one detach in a hundred stops a thread between its breakpoint and the report of it. */
static void a_detach_can_race_with_a_probe(void **state)
{
    (void)state;
    struct server server = server_start("server", "busy");
    const char *before = server_fingerprint(server);

    shell_ok("for visit in $(seq 200); do "
             "fnstat --engine $ENGINE -e '' -r work -p %d --duration 2ms || exit; done",
             server.pid);
    server_assert_unharmed(server, before);
}

static void check_detach_by(int signal_number)
{
    struct server server = server_start("server", "busy");
    const char *before = server_fingerprint(server);
    struct process *fnstat = server_attach(server, "-r work");

    server_ask(server);
    assert_true(region_number(detach(fnstat, signal_number), "work", "calls") >= 1);
    server_assert_unharmed(server, before);
}

static void sigint_detaches_and_reports(void **state)
{
    (void)state;
    check_detach_by(SIGINT);
}

static void sigterm_detaches_and_reports(void **state)
{
    (void)state;
    check_detach_by(SIGTERM);
}

static void sighup_detaches_and_reports(void **state)
{
    (void)state;
    check_detach_by(SIGHUP);
}

static void a_closed_pipe_leaves_the_process_running(void **state)
{
    (void)state;
    struct server server = server_start("server", "busy");
    const char *before = server_fingerprint(server);
    struct process *fnstat = server_attach(server, "-V -r work -o /dev/stdout");

    process_close_output(fnstat);
    assert_int_equal(kill(fnstat->pid, SIGINT), 0);
    assert_int_equal(process_finish(fnstat).status, STATUS_FAILED);
    server_assert_unharmed(server, before);
}

static void killing_fnstat_leaves_the_process_running(void **state)
{
    (void)state;
    struct server server = server_start("server", "busy");
    const char *before = server_fingerprint(server);
    struct process *fnstat = server_attach(server, "-r work -o /dev/null");

    assert_int_equal(kill(fnstat->pid, SIGKILL), 0);
    /* The output ends only when the child that does the tracing has gone too. */
    assert_int_equal(process_finish(fnstat).status, 128 + SIGKILL);
    server_assert_unharmed(server, before);
}

static void a_crash_in_fnstat_leaves_the_process_running(void **state)
{
    (void)state;
    struct server server = server_start("server", "busy");
    const char *before = server_fingerprint(server);
    struct process *fnstat = server_attach(server, "-r work -o /dev/null");
    pid_t tracer = atoi(process_status(server.pid, "TracerPid"));

    server_ask(server);
    assert_int_equal(atoi(process_status(tracer, "PPid")), fnstat->pid);
    assert_int_equal(kill(tracer, SIGSEGV), 0);
    assert_int_equal(process_finish(fnstat).status, STATUS_FAILED);
    server_assert_unharmed(server, before);
}

static void a_stopped_process_stays_stopped(void **state)
{
    (void)state;
    struct server server = server_start("server", "busy");
    const char *before = server_fingerprint(server);
    siginfo_t all_stopped;

    assert_int_equal(kill(server.pid, SIGSTOP), 0);
    assert_int_equal(waitid(P_PID, server.pid, &all_stopped, WSTOPPED), 0);
    struct measured run = measure(0, MEASURE_EVENTS "-r work -p %d --duration 100ms", server.pid);

    assert_counted(run, "work", 0, 0);
    wait_until(process_status(server.pid, "State")[0] == 'T');
    assert_int_equal(kill(server.pid, SIGCONT), 0);
    server_assert_unharmed(server, before);
}

static void a_stopped_process_is_measured_once_it_continues(void **state)
{
    (void)state;
    struct server server = server_start("server", "");

    assert_int_equal(kill(server.pid, SIGSTOP), 0);
    wait_until(process_is_stopped(server.pid));
    struct process *fnstat = server_attach(server, "-r work");
    assert_int_equal(kill(server.pid, SIGCONT), 0);
    server_ask(server);
    assert_counted(detach(fnstat, SIGINT), "work", 1, SERVER_EVENTS_A_CALL);
}

static bool is_in_epoll_wait(pid_t pid)
{
    const char *call = keep(file_read_text("/proc/%d/syscall", pid));

    return call && atoi(call) == SYS_epoll_wait && process_status(pid, "State")[0] == 'S';
}

static void a_call_blocked_at_detach_is_unfinished(void **state)
{
    (void)state;
    struct server server = server_start("server", "");
    const char *before = server_fingerprint(server);

    wait_until(is_in_epoll_wait(server.pid));
    struct process *fnstat = server_attach(server, "-r work -r next_line");
    server_ask(server);
    server_ask(server);
    wait_until(is_in_epoll_wait(server.pid));
    struct measured run = detach(fnstat, SIGINT);

    /* The first of three calls began before the attach. */
    assert_counted(run, "next_line", 2, 0);
    assert_int_equal(region_number(run, "next_line", "unfinished"), 1);
    server_assert_unharmed(server, before);
}

static void the_end_of_the_process_ends_the_attach(void **state)
{
    (void)state;
    struct server server = server_start("server", "");
    struct process *fnstat = server_attach(server, "-r work");

    server_ask(server);
    assert_int_equal(process_finish(server.process).status, SERVER_STATUS);
    assert_counted(measured_by(process_finish(fnstat)), "work", 1, SERVER_EVENTS_A_CALL);
}

static void a_misspelt_region_leaves_the_process_alone(void **state)
{
    (void)state;
    struct server server = server_start("server", "busy");
    const char *before = server_fingerprint(server);
    struct outcome refused =
        shell("fnstat --engine $ENGINE -r work -r next_lime -p %d --duration 10ms", server.pid);

    assert_int_equal(refused.status, STATUS_FAILED);
    assert_contains(refused.err, "next_line");
    server_assert_unharmed(server, before);
}

static void assert_refused(const char *fnstat, pid_t pid, const char *cause)
{
    struct outcome refused = shell("%s --engine $ENGINE -r work -p %d --duration 1", fnstat, pid);

    assert_int_equal(refused.status, STATUS_FAILED);
    assert_contains(refused.err, keep(text_format("%d", pid)));
    assert_contains(refused.err, cause);
    assert_string_equal(refused.out, "");
}

static void a_traced_process_is_refused(void **state)
{
    (void)state;
    struct server server = server_start("server", "");
    struct process *first = server_attach(server, "-r work");

    assert_refused("fnstat", server.pid, "already");
    server_ask(server);
    assert_counted(detach(first, SIGINT), "work", 1, SERVER_EVENTS_A_CALL);
}

static void another_users_process_is_refused(void **state)
{
    (void)state;
    need_root();
    need_tool("setpriv");
    struct server server = server_start("server", "");

    build_once("fnstat", "cp \"$(command -v fnstat)\" .");
    assert_refused(AS_NOBODY "./fnstat", server.pid, "user");
}

static void a_process_that_has_gone_is_refused(void **state)
{
    (void)state;
    enum { ABOVE_EVERY_PID = (1 << 22) + 1 };
    struct process *zombie = process_start("true");

    assert_refused("fnstat", ABOVE_EVERY_PID, "no process");
    wait_until(process_status(zombie->pid, "State")[0] == 'Z');
    assert_refused("fnstat", zombie->pid, "ended");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_calls_made_while_attached_count),
        cmocka_unit_test(a_busy_process_survives_repeated_visits),
        cmocka_unit_test(a_detach_can_race_with_a_probe),
        cmocka_unit_test(sigint_detaches_and_reports),
        cmocka_unit_test(sigterm_detaches_and_reports),
        cmocka_unit_test(sighup_detaches_and_reports),
        cmocka_unit_test(a_closed_pipe_leaves_the_process_running),
        cmocka_unit_test(killing_fnstat_leaves_the_process_running),
        cmocka_unit_test(a_crash_in_fnstat_leaves_the_process_running),
        cmocka_unit_test(a_stopped_process_stays_stopped),
        cmocka_unit_test(a_stopped_process_is_measured_once_it_continues),
        cmocka_unit_test(a_call_blocked_at_detach_is_unfinished),
        cmocka_unit_test(the_end_of_the_process_ends_the_attach),
        cmocka_unit_test(a_misspelt_region_leaves_the_process_alone),
        cmocka_unit_test(a_traced_process_is_refused),
        cmocka_unit_test(another_users_process_is_refused),
        cmocka_unit_test(a_process_that_has_gone_is_refused),
    };

    return run_under_each_engine(tests, COUNT_OF(tests));
}
