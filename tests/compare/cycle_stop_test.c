/* How a cycle ends early: what it keeps, and that it leaves nothing running. */
#include "support/process.h"
#include "support/tsv.h"

#include <signal.h>

/* `third ACTION` does it in the third run, and nothing in the others. */
static int set_up(void **state)
{
    scratch_write("third", "echo >>count; [ $(wc -l <count) != 3 ] || eval \"$1\"");
    scratch_write("hang", "sleep 1000 & echo \"pids $$ $! $PPID .\" >&2; wait");
    return build_cycle_work(state);
}

static int start_afresh(void **state)
{
    (void)state;
    shell_ok("rm -f count; echo baseline >rows.tsv");
    return 0;
}

static const char *saved_runs(void)
{
    return tsv_column(shell_ok("cat rows.tsv").out, "#run");
}

static bool has_ended(pid_t pid)
{
    char *status = file_read_text("/proc/%d/status", pid);
    bool is_gone = !status || strstr(status, "State:\tZ");

    free(status);
    return is_gone;
}

/* The program, its child and its tracer. */
struct inherited_ids {
    pid_t of[3];
};

static struct inherited_ids await_hang(struct process *fnstat)
{
    struct inherited_ids ids;

    process_expect(fnstat, "pids ");
    assert_int_equal(
        sscanf(process_expect(fnstat, "."), "%d %d %d", &ids.of[0], &ids.of[1], &ids.of[2]), 3);
    return ids;
}

static void await_end(struct inherited_ids ids)
{
    for (size_t i = 0; i < COUNT_OF(ids.of); i++)
        wait_until(has_ended(ids.of[i]));
}

static void a_failed_run_is_named_with_its_status_and_output(void **state)
{
    (void)state;
    struct outcome run = shell("fnstat cycle --warmup 0 --tsv rows.tsv sh third "
                               "'seq 100000; printf \"out of \\033cheese\\n\" >&2; exit 7'");

    assert_int_equal(run.status, 7);
    assert_contains(run.err, "run 3 failed with status 7; 2 of 30 runs");
    assert_contains(run.err, "    100000\n    out of \\x1bcheese\n");
    assert_lacks(run.err, "99900");
    assert_string_equal(saved_runs(), "1 2");
    assert_string_equal(shell_ok("wc -l <count").out, "3\n");
}

static void a_cycle_with_no_row_spares_the_baseline(void **state)
{
    (void)state;
    static const struct {
        const char *arguments, *message;
        int status;
    } cases[] = {
        {"./wrok", "cannot run ./wrok", STATUS_NOT_FOUND},
        {"--vs ./wrok ./work", "of the new command: cannot run", STATUS_NOT_FOUND},
        {"-r spinn ./work", "did you mean spin", STATUS_FAILED},
        {"false", "warm-up run 1 failed with status 1", 1},
        {"sh -c 'kill -9 $$'", "status 137 (Killed)", 137},
        /* 1 would read as a regression. */
        {"--fail-above 1 --vs false true", "failed with status 1", STATUS_FAILED},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct outcome run = shell("fnstat cycle --tsv rows.tsv %s", cases[i].arguments);
        assert_int_equal(run.status, cases[i].status);
        assert_contains(run.err, cases[i].message);
        assert_string_equal(shell_ok("cat rows.tsv").out, "baseline\n");
    }
}

static void ctrl_c_keeps_the_rows_but_not_the_interrupted_run(void **state)
{
    (void)state;
    struct process *fnstat =
        process_start_on_terminal("fnstat cycle --warmup 0 --show-output --tsv rows.tsv sh third "
                                  "'trap \"exit 0\" INT; . ./hang'");
    struct inherited_ids ids = await_hang(fnstat);

    process_send(fnstat, "\003");
    process_expect(fnstat, "2 of 30 runs were measured");
    assert_int_equal(process_finish(fnstat).status, 128 + SIGINT);
    assert_string_equal(saved_runs(), "1 2");
    await_end(ids);
}

static void rows_come_before_the_cycle_ends(void **state)
{
    (void)state;
    struct process *fnstat =
        process_start("fnstat cycle --warmup 0 --show-output sh third '. ./hang'");

    process_expect(fnstat, "\n2\t");
    struct inherited_ids ids = await_hang(fnstat);
    assert_int_equal(kill(fnstat->pid, SIGTERM), 0);

    struct outcome run = process_finish(fnstat);
    assert_int_equal(run.status, 128 + SIGTERM);
    assert_lacks(run.out, "\n3\t");
    await_end(ids);
}

static void a_killed_fnstat_ends_even_a_probed_run_that_ignores_signals(void **state)
{
    (void)state;
    struct process *fnstat = process_start("fnstat cycle --show-output --tsv rows.tsv -r "
                                           "libc:malloc sh -c 'trap \"\" TERM; . ./hang'");
    struct inherited_ids ids = await_hang(fnstat);

    assert_int_equal(kill(-fnstat->pid, SIGKILL), 0);
    await_end(ids);
    assert_int_equal(process_finish(fnstat).status, 128 + SIGKILL);
    assert_string_equal(shell_ok("cat rows.tsv").out, "baseline\n");
}

static void a_closed_pipe_or_a_full_disk_stops_the_cycle(void **state)
{
    (void)state;
    struct outcome run =
        shell_ok("{ fnstat cycle -n 1000000 -j 2 true; echo status $? >&2; } | head -n 2");

    assert_string_equal(tsv_column(run.out, "#run"), "1");
    assert_contains(run.err, "Broken pipe\nstatus 125");

    run = shell("fnstat cycle -n 1000000 --tsv /dev/full true");
    assert_int_equal(run.status, STATUS_FAILED);
    assert_contains(run.err, "No space left");
}

static void an_input_that_stays_silent_holds_nothing_up(void **state)
{
    (void)state;
    struct process *fnstat = process_start("fnstat cycle -n 2 true");

    process_expect(fnstat, "outliers");
    assert_int_equal(process_finish(fnstat).status, 0);
}

#define STOP_TEST(name) cmocka_unit_test_setup_teardown(name, start_afresh, process_end_all)

int main(void)
{
    const struct CMUnitTest tests[] = {
        STOP_TEST(a_failed_run_is_named_with_its_status_and_output),
        STOP_TEST(a_cycle_with_no_row_spares_the_baseline),
        STOP_TEST(ctrl_c_keeps_the_rows_but_not_the_interrupted_run),
        STOP_TEST(rows_come_before_the_cycle_ends),
        STOP_TEST(a_killed_fnstat_ends_even_a_probed_run_that_ignores_signals),
        STOP_TEST(a_closed_pipe_or_a_full_disk_stops_the_cycle),
        STOP_TEST(an_input_that_stays_silent_holds_nothing_up),
    };

    return cmocka_run_group_tests(tests, set_up, NULL);
}
