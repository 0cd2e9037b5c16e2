/* At an interactive shell, the terminal and its keys belong to the program and not to fnstat. */
#include "support/server.h"

#include <signal.h>

#define PROMPT "prompt> "
#define CONTROL_C "\003"
#define CONTROL_D "\004"
#define CONTROL_Z "\032"

static struct server type_command(const char *command)
{
    build_program("server");
    struct process *terminal = process_start_on_terminal("env ENV= PS1='" PROMPT "' sh -i");

    process_expect(terminal, PROMPT);
    process_send(terminal, command);
    return server_greet(terminal);
}

static struct server type_fnstat(const char *mode)
{
    return type_command(keep(text_format(MEASURE_EVENTS "-r work ./server %s\n", mode)));
}

/* Presses the key that ends the server, and asks the shell for fnstat's status. */
static struct measured end_with(struct server server, const char *key)
{
    process_send(server.process, key);
    process_expect(server.process, PROMPT);
    process_send(server.process, "exit $?\n");
    process_expect(server.process, "exit $?");
    return measured_by(process_finish(server.process));
}

static void the_program_reads_the_terminal_in_the_foreground(void **state)
{
    (void)state;
    struct server server = type_fnstat("");

    assert_contains(server_ask(server), "foreground=1");
    struct measured run = end_with(server, CONTROL_D);
    assert_int_equal(run.status, SERVER_STATUS);
    assert_counted(run, "work", 1, SERVER_EVENTS_A_CALL);
}

static void control_c_ends_the_program_and_keeps_the_counts(void **state)
{
    (void)state;
    struct server server = type_fnstat("");

    server_ask(server);
    server_ask(server);
    struct measured run = end_with(server, CONTROL_C);
    assert_int_equal(run.status, 128 + SIGINT);
    assert_counted(run, "work", 2, 2 * SERVER_EVENTS_A_CALL);
}

static void a_program_that_catches_control_c_gets_it_once_and_is_still_measured(void **state)
{
    (void)state;
    struct server server = type_fnstat("catch");

    server_ask(server);
    process_send(server.process, CONTROL_C);
    process_expect(server.process, "caught");
    server_ask(server);
    assert_contains(server_ask(server), "interrupts=1");
    struct measured run = end_with(server, CONTROL_D);
    assert_int_equal(run.status, SERVER_STATUS);
    assert_counted(run, "work", 3, 3 * SERVER_EVENTS_A_CALL);
}

static void suspend_and_resume(struct server server)
{
    process_send(server.process, CONTROL_Z);
    process_expect(server.process, "Stopped");
    process_expect(server.process, PROMPT);
    wait_until(process_is_stopped(server.pid));
    process_send(server.process, "fg\n");
    process_expect(server.process, "./server");
    assert_contains(server_ask(server), "foreground=1");
}

static void control_z_stops_the_job_and_fg_resumes_it(void **state)
{
    (void)state;
    struct server server = type_fnstat("");

    for (int i = 0; i < 3; i++)
        suspend_and_resume(server);
    struct measured run = end_with(server, CONTROL_D);
    assert_int_equal(run.status, SERVER_STATUS);
    assert_counted(run, "work", 3, 3 * SERVER_EVENTS_A_CALL);
}

static void control_z_stops_threads_that_are_hitting_probes(void **state)
{
    (void)state;
    struct server server = type_fnstat("busy");

    for (int i = 0; i < 5; i++)
        suspend_and_resume(server);
    assert_int_equal(end_with(server, CONTROL_D).status, SERVER_STATUS);
}

static void stop_the_job_before_the_tracer_asks(const char *command)
{
    build_preload("late_stop");
    struct server server =
        type_command(keep(text_format("LD_PRELOAD=./late_stop.so %s ./server\n", command)));

    server_ask(server);
    suspend_and_resume(server);
    assert_int_equal(end_with(server, CONTROL_D).status, SERVER_STATUS);
}

/* On a busy machine, a second Ctrl-Z and fg can both come before the tracer has had a turn. */
static void a_stop_that_is_over_does_not_stop_the_job_again(void **state)
{
    (void)state;
    stop_the_job_before_the_tracer_asks(MEASURE_EVENTS "-r work");
}

static void nor_does_it_when_the_program_is_not_traced(void **state)
{
    (void)state;
    stop_the_job_before_the_tracer_asks("fnstat --json -o result.json -e page-faults");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_program_reads_the_terminal_in_the_foreground),
        cmocka_unit_test(control_c_ends_the_program_and_keeps_the_counts),
        cmocka_unit_test(a_program_that_catches_control_c_gets_it_once_and_is_still_measured),
        cmocka_unit_test(control_z_stops_the_job_and_fg_resumes_it),
        cmocka_unit_test(control_z_stops_threads_that_are_hitting_probes),
        cmocka_unit_test(a_stop_that_is_over_does_not_stop_the_job_again),
        cmocka_unit_test(nor_does_it_when_the_program_is_not_traced),
    };

    return run_under_each_engine(tests, COUNT_OF(tests));
}
