/* Signals to fnstat and to its process group, and how fnstat ends when one kills the program. */
#include "support/measure.h"

#include <signal.h>
#include <sys/wait.h>

#define TRACED "fnstat -s -e '' -r work -o counts"
#define UNTRACED "fnstat -s -e '' -o counts"
#define SAMPLED "fnstat run"

static struct process *start(const char *prefix, const char *fnstat, int signal, const char *way)
{
    build_program("tally_signals");
    if (strcmp(fnstat, SAMPLED) == 0)
        need_perf_events();
    shell_ok("rm -f counts");
    return process_start("%s %s ./tally_signals %d %s", prefix, fnstat, signal, way);
}

static void assert_caught(struct process *job, pid_t fnstat, int count)
{
    process_expect(job, "caught");
    assert_int_equal(kill(fnstat, SIGRTMAX), 0);
    process_expect(job, "last");
    process_send(job, "\n");
    process_expect(job, "count ");
    assert_int_equal(atoi(process_expect(job, ".")), count);
}

static void a_signal_to_the_group_or_to_fnstat_comes_once(void **state)
{
    const int signals[] = {SIGTERM, SIGINT, SIGWINCH, SIGALRM, SIGRTMIN, SIGRTMIN + 1};

    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        struct process *job = start("", *state, signals[i], "");

        process_expect(job, "ready");
        assert_int_equal(kill(-job->pid, signals[i]), 0);
        assert_caught(job, job->pid, 1);
        assert_int_equal(kill(job->pid, signals[i]), 0);
        assert_caught(job, job->pid, 2);
        assert_int_equal(process_finish(job).status, 0);
    }
}

/* SIGALRM makes timeout do at once what it would when the time is up. */
static void the_two_signals_of_timeout_come_as_one(void **state)
{
    struct process *job = start("timeout 100", *state, SIGTERM, "");

    process_expect(job, "ready ");
    pid_t fnstat = atoi(process_status(atoi(process_expect(job, "\n")), "PPid"));
    assert_int_equal(kill(job->pid, SIGALRM), 0);
    assert_caught(job, fnstat, 1);
    process_finish(job);
}

/* So that `pkill -f` matches the tracer only where it matches the program. */
static void the_tracer_shows_the_programs_command_line(void **state)
{
    (void)state;
    struct process *job = start("", TRACED, SIGTERM, "");

    process_expect(job, "ready ");
    assert_string_equal(
        shell_ok("tr -s '\\0' ' ' </proc/%d/cmdline", atoi(process_expect(job, "\n"))).out,
        "fn-tracer ./tally_signals 15 ");
    process_finish(job);
}

static void assert_ends(struct process *job, int how, int number)
{
    siginfo_t info = {0};

    assert_int_equal(waitid(P_PID, (id_t)job->pid, &info, WEXITED | WNOWAIT), 0);
    assert_int_equal(info.si_code, how);
    assert_int_equal(info.si_status, number);
    process_finish(job);
}

static void fnstat_dies_of_the_signal_that_killed_the_program(void **state)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};

    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        assert_ends(start("", *state, signals[i], "die"), CLD_KILLED, signals[i]);
        if (strcmp(*state, SAMPLED) != 0)
            shell_ok("test -s counts");
    }
    assert_ends(start("", *state, SIGINT, "exit"), CLD_EXITED, 128 + SIGINT);
    assert_ends(start("", *state, SIGKILL, "die"), CLD_EXITED, 128 + SIGKILL);
}

static void a_cycle_dies_of_the_signal_that_stopped_it(void **state)
{
    (void)state;
    struct process *job = process_start("fnstat cycle -e '' sleep 100");

    process_expect(job, "to warm up");
    assert_int_equal(kill(-job->pid, SIGINT), 0);
    assert_ends(job, CLD_KILLED, SIGINT);
}

#define FOR_EACH_COMMAND(test)                                                                     \
    {#test ": traced", test, NULL, process_end_all, TRACED},                                       \
        {#test ": untraced", test, NULL, process_end_all, UNTRACED},                               \
    {                                                                                              \
#test ": sampled", test, NULL, process_end_all, SAMPLED                                    \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        FOR_EACH_COMMAND(a_signal_to_the_group_or_to_fnstat_comes_once),
        FOR_EACH_COMMAND(the_two_signals_of_timeout_come_as_one),
        FOR_EACH_COMMAND(fnstat_dies_of_the_signal_that_killed_the_program),
        cmocka_unit_test_teardown(the_tracer_shows_the_programs_command_line, process_end_all),
        cmocka_unit_test_teardown(a_cycle_dies_of_the_signal_that_stopped_it, process_end_all),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
