/* Calls that a wake-up would end, though only tracing has caused it. The wake-ups go on until the
 * call ends, so a timeout that started again would never pass. */
#include "support/measure.h"

#include <signal.h>

static void assert_nap(const char *arguments, const char *expected)
{
    build_program("sleeper");

    struct outcome outcome = shell(MEASURE "-e '' -r nap -r spin ./sleeper %s", arguments);
    if (outcome.status == CANNOT_RUN_HERE)
        skip_if_it_cannot_run(keep(text_format("./sleeper %s", arguments)),
                              "this kernel lacks the call");
    assert_int_equal(outcome.status, 0);
    assert_contains(outcome.out, expected);
    assert_int_equal(region_number(measured_by(outcome), "nap", "calls"), 1);
}

/* The state is the call, and how it times out. */
static void ignored_signals_neither_end_nor_stretch(void **state)
{
    const char *call = *state, *result = strchr(call, ' ');

    assert_nap(keep(text_format("%.*s 60 storm", (int)(result - call), call)),
               keep(text_format("%s full intact", result + 1)));
}

static void ignored_signals_leave_whole(void **state)
{
    assert_nap(keep(text_format("%s 0 storm", (char *)*state)), "all full intact");
}

static void the_end_of_a_child_leaves_a_wait_alone(void **state)
{
    (void)state;
    assert_nap("epoll_wait 100 child", "0 full intact");
}

static void a_handler_still_ends_a_wait_or_a_write(void **state)
{
    (void)state;
    assert_nap("epoll_wait 100000 handled", "EINTR early intact");
    assert_nap("write 0 handled", "part full intact");
}

static void job_control_still_ends_a_wait(void **state)
{
    (void)state;
    assert_nap("epoll_wait 100000 stopped", "EINTR early intact");
}

static void a_signal_that_a_busy_thread_takes_leaves_a_wait_alone(void **state)
{
    (void)state;
    assert_nap("epoll_wait 600 neighbour", "0 full intact");
}

static void counts_that_a_restart_adds_to_are_estimates(void **state)
{
    (void)state;
    need_getppid();
    build_program("sleeper");

    const char *call = "syscalls:sys_enter_epoll_wait";
    const char *fnstat = keep(text_format(
        MEASURE "-e context-switches,page-faults,%s," GETPPID " -r nap -r libc:fork", call));
    struct measured run = measure(0, "%s ./sleeper epoll_wait 200 storm", fnstat);
    assert_true(event_is_estimated(run, "nap", "context-switches"));
    assert_true(event_is_estimated(run, "nap", call));
    assert_false(event_is_estimated(run, "nap", "page-faults"));
    assert_false(event_is_estimated(run, "nap", GETPPID));
    assert_false(event_is_estimated(run, "libc:fork", call));

    run = measure(0, "%s ./sleeper epoll_wait 120 libc", fnstat);
    assert_false(event_is_estimated(run, "nap", call));
    assert_int_equal(event_number(run, "nap", call, "total"), 1);
}

/* Returns whether it has ended, which is the only reason for which an attach may fail. */
static bool attach_briefly(pid_t pid)
{
    struct outcome visit = shell(MEASURE "-e '' -r spin -p %d --duration 10ms", pid);
    bool is_ending = strcmp(keep(file_read_text("/proc/%d/cmdline", pid)), "") == 0;

    if (visit.status != 0 && !is_ending)
        fail_msg("status %d, after:\n%s", visit.status, visit.err);
    return is_ending;
}

static struct outcome attach_to_nap(const char *arguments, bool until_it_ends)
{
    build_program("sleeper");

    struct process *sleeper = process_start("./sleeper %s", arguments);
    process_expect(sleeper, "waiting");
    wait_until(process_status(sleeper->pid, "State")[0] != 'R');
    wait_until(attach_briefly(sleeper->pid) || !until_it_ends);
    return process_finish(sleeper);
}

static void attaching_over_and_over_does_not_put_off(void **state)
{
    assert_contains(attach_to_nap(keep(text_format("%s 400 libc", (char *)*state)), true).out,
                    " full intact");
}

static void a_timeout_that_the_program_reads_again_is_not_changed(void **state)
{
    (void)state;
    assert_contains(attach_to_nap("epoll_wait 1500 raw", false).out, "0 full intact");
}

static void detaching_sees_a_transfer_through(void **state)
{
    (void)state;
    build_program("sleeper");

    struct process *sleeper = process_start("./sleeper write 0 slow");
    process_expect(sleeper, "waiting");

    struct process *fnstat = process_start(MEASURE "-V -e '' -r spin -p %d", sleeper->pid);
    process_expect(fnstat, "attached to");
    process_expect(sleeper, "traced");
    assert_int_equal(kill(fnstat->pid, SIGINT), 0);
    assert_contains(process_finish(sleeper).out, "all full intact");
    assert_int_equal(process_finish(fnstat).status, 0);
}

/* The tracer takes a second over the signal that ends each wait of 100 s. */
static void a_stop_comes_off_the_time_that_select_has_left(void **state)
{
    (void)state;
    build_program("time_left");
    build_preload("slow_signal");

    struct outcome run =
        shell_ok("LD_PRELOAD=./slow_signal.so " MEASURE "-e '' -r main ./time_left");
    uint64_t left[2] = {0}, took[2] = {0};

    assert_int_equal(sscanf(run.out, "%ju %ju %ju %ju", &left[0], &took[0], &left[1], &took[1]), 4);
    for (size_t i = 0; i < COUNT_OF(left); i++)
        assert_in_range(left[i], SECONDS(100) - took[i], SECONDS(99));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_WITH(ignored_signals_neither_end_nor_stretch, "epoll_wait 0"),
        TEST_WITH(ignored_signals_leave_whole, "write"),
        cmocka_unit_test(the_end_of_a_child_leaves_a_wait_alone),
        cmocka_unit_test(a_handler_still_ends_a_wait_or_a_write),
        cmocka_unit_test(job_control_still_ends_a_wait),
        TEST_WITH(attaching_over_and_over_does_not_put_off, "epoll_wait"),
        cmocka_unit_test(counts_that_a_restart_adds_to_are_estimates),
        cmocka_unit_test(detaching_sees_a_transfer_through),
    };
    const struct CMUnitTest under_one_engine[] = {
        TEST_WITH(ignored_signals_neither_end_nor_stretch, "epoll_pwait 0"),
        TEST_WITH(ignored_signals_neither_end_nor_stretch, "epoll_pwait2 0"),
        TEST_WITH(ignored_signals_neither_end_nor_stretch, "sigtimedwait EAGAIN"),
        TEST_WITH(ignored_signals_neither_end_nor_stretch, "semtimedop EAGAIN"),
        TEST_WITH(ignored_signals_neither_end_nor_stretch, "io_getevents 0"),
        TEST_WITH(ignored_signals_neither_end_nor_stretch, "io_pgetevents 0"),
        TEST_WITH(ignored_signals_neither_end_nor_stretch, "io_uring_enter ETIME"),
        TEST_WITH(ignored_signals_neither_end_nor_stretch, "recv EAGAIN"),
        TEST_WITH(ignored_signals_neither_end_nor_stretch, "send EAGAIN"),
        TEST_WITH(ignored_signals_neither_end_nor_stretch, "accept EAGAIN"),
        TEST_WITH(ignored_signals_neither_end_nor_stretch, "connect EINPROGRESS"),
        TEST_WITH(ignored_signals_leave_whole, "writev"),
        TEST_WITH(ignored_signals_leave_whole, "sendmsg"),
        TEST_WITH(ignored_signals_leave_whole, "recvmsg"),
        TEST_WITH(ignored_signals_leave_whole, "recvfrom"),
        TEST_WITH(attaching_over_and_over_does_not_put_off, "sigtimedwait"),
        TEST_WITH(attaching_over_and_over_does_not_put_off, "recv"),
        TEST_WITH(attaching_over_and_over_does_not_put_off, "io_uring_enter"),
        cmocka_unit_test(a_stop_comes_off_the_time_that_select_has_left),
        cmocka_unit_test(a_timeout_that_the_program_reads_again_is_not_changed),
        cmocka_unit_test(a_signal_that_a_busy_thread_takes_leaves_a_wait_alone),
    };

    return run_under_each_engine(tests, COUNT_OF(tests)) |
           run_under_engines("trap", under_one_engine, COUNT_OF(under_one_engine));
}
