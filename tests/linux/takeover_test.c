/* fn-tracer is killed, and the process that the user started frees the program of its probes. */
#include "support/server.h"

#include "linux/tracee.h"

#include <signal.h>
#include <sys/syscall.h>

#define RUNS_ON "so the results are lost; the probes are out, and the program runs on"

static pid_t tracer_of(pid_t pid)
{
    pid_t tracer = proc_tracer_of(pid);

    assert_true(tracer > 0);
    return tracer;
}

/* Each mapping of code holds what its file does. */
static void assert_has_own_code(pid_t pid)
{
    shell_ok("grep ' r-xp .* /' /proc/%1$d/maps | "
             "while read -r range _ offset _ _ path; do start=${range%%-*} end=${range#*-}; "
             "cmp -n $((0x$end - 0x$start)) /proc/%1$d/mem \"$path\" 0x$start 0x$offset || exit; "
             "done",
             pid);
    assert_int_equal(proc_tracer_of(pid), 0);
}

static bool sleeps_in(pid_t pid, long call)
{
    const char *text = keep(file_read_text("/proc/%d/syscall", pid));

    return text && text_starts_with(text, keep(text_format("%ld ", call)));
}

/* It has answered, and sleeps with no stop under way. */
static void ask_and_let_settle(struct server server)
{
    server_ask(server);
    wait_until(sleeps_in(server.pid, SYS_epoll_wait) && !process_is_stopped(server.pid));
}

static void kill_tracer_of(struct server server, struct process *fnstat)
{
    assert_int_equal(kill(tracer_of(server.pid), SIGKILL), 0);

    struct outcome end = process_finish(fnstat);
    assert_int_equal(end.status, STATUS_FAILED);
    assert_contains(end.err, "fn-tracer was killed");
    assert_contains(end.err, RUNS_ON);
}

static void a_server_gets_its_code_back(void **state)
{
    (void)state;
    struct server server = server_start("server", "");
    struct process *fnstat = server_attach(server, "-r work -r answer -r libc:printf");

    ask_and_let_settle(server);
    kill_tracer_of(server, fnstat);
    assert_has_own_code(server.pid);
    server_ask(server);
    assert_int_equal(process_finish(server.process).status, SERVER_STATUS);
}

static void the_server_can_be_measured_again(void **state)
{
    (void)state;
    struct server server = server_start("server", "");
    struct process *fnstat = server_attach(server, "-r work");

    ask_and_let_settle(server);
    kill_tracer_of(server, fnstat);
    fnstat = server_attach(server, "-r work");
    server_ask(server);
    server_ask(server);
    assert_int_equal(kill(fnstat->pid, SIGINT), 0);

    struct measured run = measured_by(process_finish(fnstat));
    assert_counted(run, "work", 2, 2 * SERVER_EVENTS_A_CALL);
    assert_string_equal(json_string_value(json_object_get(run.result, "engine")), getenv("ENGINE"));
    assert_int_equal(process_finish(server.process).status, SERVER_STATUS);
}

static void a_started_program_is_waited_for_and_gets_signals(void **state)
{
    (void)state;
    build_program("server");
    struct server server = server_greet(process_start(MEASURE "-r work ./server catch"));

    ask_and_let_settle(server);
    assert_int_equal(kill(tracer_of(server.pid), SIGKILL), 0);
    process_expect(server.process, RUNS_ON);
    assert_has_own_code(server.pid);
    assert_int_equal(kill(server.process->pid, SIGINT), 0);
    process_expect(server.process, "caught");
    assert_contains(server_ask(server), "interrupts=1");
    assert_false(proc_has_ended(server.process->pid));
    assert_int_equal(process_finish(server.process).status, STATUS_FAILED);
    assert_true(proc_has_ended(server.pid));
}

static void a_stopped_server_stays_stopped(void **state)
{
    (void)state;
    struct server server = server_start("server", "");
    struct process *fnstat = server_attach(server, "-r work");

    ask_and_let_settle(server);
    assert_int_equal(kill(server.pid, SIGSTOP), 0);
    wait_until(process_is_stopped(server.pid) && sleeps_in(tracer_of(server.pid), SYS_wait4));
    kill_tracer_of(server, fnstat);
    wait_until(process_is_stopped(server.pid));
    assert_has_own_code(server.pid);
    assert_int_equal(kill(server.pid, SIGCONT), 0);
    server_ask(server);
}

static size_t count_children(pid_t pid, tid_list *children)
{
    children->count = 0;
    proc_child_processes(pid, children);
    return children->count;
}

/* The tracer is held still for the second fork, and so never hears of that child. */
static void forks_get_their_code_back_though_the_tracer_missed_one(void **state)
{
    (void)state;
    build_program("brood");
    struct server parent = server_greet(process_start(MEASURE "-r work ./brood"));
    pid_t tracer = tracer_of(parent.pid);
    tid_list children = {0};

    process_send(parent.process, "f");
    process_expect(parent.process, "a child waits");
    process_send(parent.process, "?");
    process_expect(parent.process, "the parent waits");
    assert_int_equal(kill(tracer, SIGSTOP), 0);
    wait_until(process_is_stopped(tracer));
    process_send(parent.process, "q");
    wait_until(count_children(parent.pid, &children) == 2);
    assert_int_equal(kill(tracer, SIGKILL), 0);
    process_expect(parent.process, RUNS_ON);
    assert_has_own_code(parent.pid);
    array_each (child, &children)
        assert_has_own_code(*child);
    array_free(&children);
    assert_contains(process_finish(parent.process).out, "2 children ended well");
}

/* From the seizing to the detaching, with every inferior call between. */
static void a_server_survives_whichever_request_is_the_tracers_last(void **state)
{
    (void)state;
    enum { STRIDE = 5 };
    size_t last = 1;

    build_preload("last_request");
    for (int status = STATUS_FAILED; status != 0; last += STRIDE) {
        struct server server = server_start("server", "");
        status = shell("LD_PRELOAD=./last_request.so LAST_REQUEST=%zu " MEASURE
                       "-e '' -r work -p %d --duration 1ms",
                       last, server.pid)
                     .status;
        process_send(server.process, "question\n");
        if (process_finish(server.process).status != SERVER_STATUS)
            fail_msg("the server died when request %zu was the last", last);
        assert_true(status == 0 || status == STATUS_FAILED);
    }
    assert_true(last > 10UL * STRIDE);
}

/* Signals are held while a thread is brought out of a probe. One that is being stepped dies, and
 * says nothing. */
static void no_signal_stays_held(void **state)
{
    (void)state;
    enum { FIRST = 1000, TRIES = 24 };
    size_t survivors = 0;

    build_preload("last_request");
    build_program("alarmed");
    for (size_t last = FIRST; last < FIRST + TRIES; last++) {
        struct process *fnstat = process_start(
            "env LD_PRELOAD=./last_request.so LAST_REQUEST=%zu " MEASURE "-e '' -r work ./alarmed",
            last);
        process_expect(fnstat, "fn-tracer was killed");

        const char *out = process_finish(fnstat).out;
        assert_null(strstr(out, "blocked"));
        survivors += strstr(out, "open") != NULL;
    }
    assert_true(survivors > 0);
}

/* Attaching cuts the write short, and the tracer is killed while it has the rest written. */
static void a_write_that_was_being_continued_has_its_whole_count(void **state)
{
    build_program("pour");

    struct process *pour = process_start("./pour");
    wait_until(sleeps_in(pour->pid, SYS_write));

    struct process *fnstat = process_start(MEASURE "-V -e '' %s -p %d", (char *)*state, pour->pid);
    process_expect(fnstat, "attached to");
    wait_until(sleeps_in(pour->pid, SYS_write) && process_status(pour->pid, "State")[0] == 'S');
    assert_int_equal(kill(tracer_of(pour->pid), SIGKILL), 0);
    assert_int_equal(process_finish(fnstat).status, STATUS_FAILED);
    process_send(pour, "\n");
    assert_string_equal(process_finish(pour).out, "1048576\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_server_gets_its_code_back),
        cmocka_unit_test(the_server_can_be_measured_again),
        cmocka_unit_test(a_started_program_is_waited_for_and_gets_signals),
        cmocka_unit_test(a_stopped_server_stays_stopped),
        TEST_WITH(a_write_that_was_being_continued_has_its_whole_count, "-r libc:getppid"),
    };

    /* The exact engine stops a thread before it forks. */
    const struct CMUnitTest with_unseen_forks[] = {
        cmocka_unit_test(forks_get_their_code_back_though_the_tracer_missed_one),
    };
    const struct CMUnitTest with_jumps[] = {
        cmocka_unit_test(a_server_survives_whichever_request_is_the_tracers_last),
        cmocka_unit_test(no_signal_stays_held),
        TEST_WITH(a_write_that_was_being_continued_has_its_whole_count, ""),
    };

    return run_under_each_engine(tests, COUNT_OF(tests)) |
           run_under_engines("trap jump", with_unseen_forks, COUNT_OF(with_unseen_forks)) |
           run_under_engines("jump", with_jumps, COUNT_OF(with_jumps));
}
