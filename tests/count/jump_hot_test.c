/* Threads that probe often read their own counters, and must get what the tracer would have.
 * programs/jump/hot.c fails unless its calls have ceased to stop it. */
#include "support/jumping.h"
#include "support/ordinary_user.h"
#include "support/server.h"

#include <dirent.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>

#define SOFTWARE_EVENTS "-e task-clock,page-faults,context-switches"
#define HOT_REGIONS " -r touch -r nap "
#define MEASURE_HOT MEASURE SOFTWARE_EVENTS "${EVENT:+,$EVENT}" HOT_REGIONS

enum { SLEEPS = 100, SLEEP_NS = 1000000, MANY_CALLS = 2 * 3 * 10000 };

static void build_hot(void)
{
    need_perf_events();
    build_jump_program("hot");
}

static void assert_faults_are_exact(struct measured run)
{
    assert_int_equal(region_number(run, "touch", "calls"), number_after(run.out, "calls="));
    assert_int_equal(event_number(run, "touch", "page-faults", "total"),
                     number_after(run.out, "faults="));
}

/* A busy machine can only add to the time off the CPU, and the program knows its preemptions. */
static void assert_sleeps_are_seen(struct measured run)
{
    assert_in_range(event_number(run, "nap", "context-switches", "total"), SLEEPS,
                    SLEEPS + number_after(run.out, "preempted="));
    assert_in_range(event_number(run, "nap", "task-clock", "total"), 1,
                    event_number(run, "nap", "time-elapsed", "total") - SLEEPS * SLEEP_NS / 2);
}

static void assert_all_exact(struct measured run)
{
    uint64_t calls = number_after(run.out, "calls=");

    assert_counted(run, "touch", calls, calls);
    assert_faults_are_exact(run);
    assert_sleeps_are_seen(run);
}

static void a_hot_thread_counts_exactly(void **state)
{
    build_hot();
    assert_all_exact(measure(0, MEASURE_HOT "./hot %s", (char *)*state));
}

/* Thousands of switches, of which some come between the agent's reading of the clock and of the
 * meter. The first calls, which stop, are left out. */
static void a_switch_in_a_probe_takes_no_time_off_the_call(void **state)
{
    (void)state;
    need_perf_events();
    build_program("delays");
    struct measured run = measure(0, MEASURE "-e task-clock --skip 100 -r spin ./delays rival");

    assert_true(event_number(run, "spin", "task-clock", "min") > 0);
}

/* The signals sweep across the probe at which a thread learns the agent's cost. A cost that had a
 * stop in it would come off each of the 200 intervals in a call of 1 ms, and leave nothing. */
static void a_signal_does_not_become_part_of_the_agents_cost(void **state)
{
    (void)state;
    need_perf_events();
    build_program("delays");
    struct measured run = measure(0, MEASURE "-e task-clock -r stroll -r step ./delays newcomers");

    assert_in_range(event_number(run, "stroll", "task-clock", "min"), MICROSECONDS(1000 - 150),
                    number_after(run.out, "cpu="));
}

static void a_hot_thread_needs_no_privilege(void **state)
{
    build_hot();
    struct measured run =
        measure(0, "%s --engine jump --json -o result.json " SOFTWARE_EVENTS HOT_REGIONS "./hot %s",
                fnstat_as_ordinary_user(), (char *)*state);

    assert_faults_are_exact(run);
    assert_sleeps_are_seen(run);
}

static void a_thread_of_another_user_gets_hot(void **state)
{
    need_root();
    build_hot();
    assert_all_exact(measure(0, MEASURE_HOT "--user nobody ./hot %s", (char *)*state));
}

static void a_thread_in_another_network_namespace_gets_hot(void **state)
{
    need_namespaces("--net");
    build_hot();
    assert_all_exact(measure(0, MEASURE_HOT "unshare -n ./hot %s", (char *)*state));
}

static void cooling_and_heating_again_loses_nothing(void **state)
{
    (void)state;
    build_hot();
    struct measured run = measure(0, MEASURE_HOT "./hot phases");
    uint64_t calls = number_after(run.out, "calls=");

    assert_counted(run, "touch", calls, calls);
    assert_faults_are_exact(run);
}

static void short_hot_threads_leave_no_mappings(void **state)
{
    (void)state;
    need_perf_events();
    build_jump_program("surroundings");
    struct measured run =
        measure(0, MEASURE SOFTWARE_EVENTS "${EVENT:+,$EVENT} -r work ./surroundings leak");

    assert_counted(run, "work", 300 * 200, 300 * 200);
    assert_lacks(run.err, "at each probe");
    assert_in_range(number_after(run.out, "gained="), 0, 3); /* the last thread's may wait */
}

/* ---- Attaching ---- */

static uint64_t gs_base_of(pid_t tid)
{
    struct user_regs_struct registers;

    assert_int_equal(ptrace(PTRACE_SEIZE, tid, NULL, NULL), 0);
    assert_int_equal(ptrace(PTRACE_INTERRUPT, tid, NULL, NULL), 0);
    assert_int_equal(waitpid(tid, NULL, __WALL), tid);
    assert_int_equal(ptrace(PTRACE_GETREGS, tid, NULL, &registers), 0);
    assert_int_equal(ptrace(PTRACE_DETACH, tid, NULL, NULL), 0);
    return registers.gs_base;
}

static void assert_no_gs_base(pid_t pid)
{
    DIR *threads = opendir(keep(text_format("/proc/%d/task", pid)));

    assert_non_null(threads);
    for (struct dirent *entry = readdir(threads); entry; entry = readdir(threads))
        if (entry->d_name[0] != '.')
            assert_int_equal(gs_base_of((pid_t)strtol(entry->d_name, NULL, 10)), 0);
    assert_int_equal(closedir(threads), 0);
}

static size_t count_of(const char *text, const char *part)
{
    size_t count = 0;

    for (; text && (text = strstr(text, part)); text++)
        count++;
    return count;
}

static void detaching_from_hot_threads_leaves_nothing(void **state)
{
    enum { BUSY_THREADS = 3, MAPPED_COUNTERS_EACH = 2 }; /* the faults, and the switch records */

    (void)state;
    need_jump_engine();
    need_perf_events();
    build_program("server");
    struct server server = server_greet(process_start("./server busy"));
    server_ask(server);
    const char *fingerprint = server_fingerprint(server);

    for (int visit = 0; visit < 3; visit++) {
        struct process *fnstat = process_start(MEASURE "-e page-faults -r work -p %d", server.pid);
        wait_until(count_of(keep(file_read_text("/proc/%d/maps", server.pid)), "[perf_event]") ==
                   (size_t)BUSY_THREADS * MAPPED_COUNTERS_EACH);
        assert_int_equal(kill(fnstat->pid, SIGINT), 0);
        assert_true(region_number(measured_by(process_finish(fnstat)), "work", "calls") > 0);
        assert_string_equal(server_fingerprint(server), fingerprint);
        assert_no_gs_base(server.pid);
        server_ask(server);
    }
    assert_int_equal(process_finish(server.process).status, SERVER_STATUS);
}

/* ---- Calls across threads and processes ---- */

static void skip_leaves_out_just_that_many(void **state)
{
    (void)state;
    build_jump_program("many");
    assert_counted(measure(0, MEASURE_EVENTS "--skip 25000 -r work ./many"), "work",
                   MANY_CALLS - 25000, MANY_CALLS - 25000);
    /* Without distributions, calls are numbered only until enough have been skipped. */
    const char *csv = shell_ok("fnstat --engine jump -s --csv --skip 25000 -r work ./many").out;
    assert_int_equal(csv_number(csv, "work", "calls"), MANY_CALLS - 25000);
}

static void stats_cover_every_call(void **state)
{
    const char *event = getenv("EVENT");

    (void)state;
    build_jump_program("many");
    const char *csv =
        shell_ok("fnstat --engine jump --stats --csv -e \"$EVENT\" -r work ./many").out;

    assert_int_equal(csv_number(csv, "work", "calls"), MANY_CALLS);
    if (event && *event) {
        assert_int_equal(csv_number(csv, "work", "total"), MANY_CALLS);
        assert_int_equal(csv_number(csv, "work", "min"), 1);
        assert_int_equal(csv_number(csv, "work", "max"), 1);
    }
}

static void per_call_has_each_number_once(void **state)
{
    (void)state;
    build_jump_program("many");
    shell_ok("fnstat --engine jump --per-call --csv -e '' -o calls.csv -r work ./many && "
             "seq %d > numbers && tail -n +2 calls.csv | cut -d, -f3 | sort -n | cmp - numbers",
             MANY_CALLS);
}

static void the_trace_has_every_threads_calls(void **state)
{
    (void)state;
    build_jump_program("many");
    measure(0, MEASURE_EVENTS "--trace trace.json -r work ./many");
    assert_string_equal(
        shell_ok("grep -o '\"tid\":[0-9]*' trace.json | sort | uniq -c | awk '{print $1}'").out,
        "10000\n10000\n10000\n10000\n10000\n10000\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_switch_in_a_probe_takes_no_time_off_the_call),
        cmocka_unit_test(a_signal_does_not_become_part_of_the_agents_cost),
        TEST_WITH(a_hot_thread_counts_exactly, "plain"),
        TEST_WITH(a_hot_thread_counts_exactly, "thread"),
        TEST_WITH(a_hot_thread_counts_exactly, "fork"),
        TEST_WITH(a_hot_thread_needs_no_privilege, "plain"),
        TEST_WITH(a_hot_thread_needs_no_privilege, "thread"),
        TEST_WITH(a_thread_of_another_user_gets_hot, "plain"),
        TEST_WITH(a_thread_of_another_user_gets_hot, "thread"),
        TEST_WITH(a_thread_in_another_network_namespace_gets_hot, "plain"),
        TEST_WITH(a_thread_in_another_network_namespace_gets_hot, "thread"),
        cmocka_unit_test(cooling_and_heating_again_loses_nothing),
        cmocka_unit_test(short_hot_threads_leave_no_mappings),
        cmocka_unit_test(detaching_from_hot_threads_leaves_nothing),
        cmocka_unit_test(skip_leaves_out_just_that_many),
        cmocka_unit_test(stats_cover_every_call),
        cmocka_unit_test(per_call_has_each_number_once),
        cmocka_unit_test(the_trace_has_every_threads_calls),
    };

    return run_under_jump(tests, COUNT_OF(tests));
}
