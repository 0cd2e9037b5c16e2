/* Intervals of a real traced child, on the real kernel. */
#include "linux/perf.h"
#include "linux/perf/counters.h"
#include "support/support.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PAGE = 4096, MILLISECOND = 1000 * 1000, NOBODY = 65534, RING_SWITCHES = 64 };

/* The child does `work(amount)` in each interval. The amount is shared, so that an interval can be
 * empty. */
static struct {
    pid_t child;
    volatile long *amount;
    struct counter_plan *plan;
    struct counters *counters;
    uint64_t columns[COUNTER_MOST_COLUMNS];
    uint64_t outside_ns; /* the last interval as the tracer saw it */
    struct rlimit locked_memory;
    int cpus[2];
} run;

static struct error err;

/* ---- Work ---- */

__attribute__((no_sanitize("address"))) static void touch_pages(long count)
{
    char *pages = mmap(NULL, count * PAGE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    madvise(pages, count * PAGE, MADV_NOHUGEPAGE);
    for (long i = 0; i < count; i++)
        ((volatile char *)pages)[i * PAGE] = 1;
}

static void call_getppid(long count)
{
    for (long i = 0; i < count; i++)
        syscall(SYS_getppid);
}

static void call_getppid_and_die(long count)
{
    call_getppid(count);
    if (count)
        kill(getpid(), SIGKILL);
}

static void spin(long ns)
{
    for (uint64_t start = clock_now_ns(); clock_now_ns() - start < (uint64_t)ns;)
        continue;
}

static void spin_and_die(long ns)
{
    spin(ns);
    if (ns)
        kill(getpid(), SIGKILL);
}

static void pin(pid_t pid, int cpu)
{
    cpu_set_t set;

    CPU_ZERO(&set);
    CPU_SET(cpu, &set);
    assert_int_equal(sched_setaffinity(pid, sizeof set, &set), 0);
}

/* Each hop is one migration and at least one context switch. */
static void hop(long count)
{
    for (long i = 0; i < count; i++)
        pin(0, run.cpus[sched_getcpu() == run.cpus[0]]);
}

/* ---- The tracer ---- */

static void await_stop(void)
{
    struct user_regs_struct registers;
    int status = 0;

    assert_int_equal(waitpid(run.child, &status, 0), run.child);
    if (WIFSTOPPED(status)) /* this waits until the child is off its CPU */
        assert_int_equal(ptrace(PTRACE_GETREGS, run.child, 0, &registers), 0);
    else
        run.child = 0;
}

static void resume(long amount)
{
    *run.amount = amount;
    assert_int_equal(ptrace(PTRACE_CONT, run.child, 0, 0), 0);
    await_stop();
}

static void interval(long amount)
{
    uint64_t start = clock_now_ns();

    assert_true(counters_switch(run.counters, true, &err));
    counters_begin_interval(run.counters);
    resume(amount);
    assert_true(counters_end_interval(run.counters, clock_now_ns(), run.columns, &err));
    run.outside_ns = clock_now_ns() - start;
}

static void start_child(const char *events, void (*work)(long))
{
    need_ptrace();
    need_perf_events();
    run.plan =
        counter_plan_new(&(struct counter_request){.has_events = true, .events = events}, &err);
    if (!run.plan)
        fail_msg("%s", err.text);
    run.amount = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    run.child = fork();
    assert_true(run.child >= 0);
    if (run.child == 0) {
        uid_t user = getuid();
        if (setresuid(user, user, user) != 0 || prctl(PR_SET_DUMPABLE, 1) != 0 ||
            prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || ptrace(PTRACE_TRACEME, 0, 0, 0) != 0)
            _exit(1);
        for (;; work(*run.amount))
            __asm__ volatile("int3");
    }
    await_stop();
}

static void start(const char *events, void (*work)(long))
{
    start_child(events, work);
    run.counters = counters_open(run.plan, run.child, &err);
    if (!run.counters)
        fail_msg("%s", err.text);
}

static uint64_t count_of(size_t event)
{
    assert_null(run.plan->events.items[event].unavailable);
    return run.columns[run.plan->events.items[event].column];
}

static bool is_estimate(size_t event)
{
    unsigned enabled = run.plan->events.items[event].enabled_column;

    return enabled && run.columns[enabled + 1] < run.columns[enabled];
}

/* Root stays as the saved id, to come back to. */
static void become_unprivileged(void)
{
    need_paranoid_level_2();
    if (geteuid() == 0)
        assert_int_equal(setresuid(NOBODY, NOBODY, 0), 0);
    assert_int_equal(prctl(PR_SET_DUMPABLE, 1), 0);
}

static void start_as(bool unprivileged, const char *events, void (*work)(long))
{
    if (unprivileged)
        become_unprivileged();
    else
        need_root();
    start(events, work);
}

static void start_hopping(void **state, const char *events)
{
    need_two_cpus(run.cpus);
    start_as(*state != NULL, events, hop);
    pin(run.child, run.cpus[0]);
}

static int set_up(void **state)
{
    (void)state;
    memset(&run, 0, sizeof run);
    return getrlimit(RLIMIT_MEMLOCK, &run.locked_memory);
}

static int tear_down(void **state)
{
    uid_t real = 0, effective = 0, saved = 0;

    (void)state;
    if (run.child > 0 && kill(run.child, SIGKILL) == 0)
        waitpid(run.child, NULL, 0);
    counters_close(run.counters);
    counter_plan_free(run.plan);
    return getresuid(&real, &effective, &saved) || setresuid(saved, saved, saved) ||
           prctl(PR_SET_DUMPABLE, 1) || setrlimit(RLIMIT_MEMLOCK, &run.locked_memory);
}

/* ---- Tests ---- */

static void page_faults_are_exact(void **state)
{
    start_as(*state != NULL, "task-clock,page-faults,major-faults", touch_pages);
    interval(1); /* faults in the code */
    interval(37);
    assert_true(count_of(0) > 0);
    assert_int_equal(count_of(1), 37);
    assert_int_equal(count_of(2), 0);
    interval(5);
    assert_int_equal(count_of(1), 5);
}

static void work_while_switched_off_is_in_no_interval(void **state)
{
    (void)state;
    start("page-faults", touch_pages);
    interval(1);
    assert_true(counters_switch(run.counters, false, &err));
    resume(100);
    interval(3);
    assert_int_equal(count_of(0), 3);
}

static void a_dead_threads_last_interval_can_be_read(void **state)
{
    (void)state;
    need_tracepoints();
    start("task-clock,syscalls:sys_enter_getppid", call_getppid_and_die);
    interval(0);
    assert_int_equal(count_of(1), 0);
    interval(21);
    assert_int_equal(run.child, 0);
    assert_int_equal(count_of(1), 21);
    assert_in_range(run.columns[0], 1, run.outside_ns);
    assert_true(counters_switch(run.counters, false, &err));
}

static void a_thread_that_is_gone_is_told_by_its_error_number(void **state)
{
    (void)state;
    start_child("page-faults", call_getppid_and_die);
    pid_t gone = run.child;
    resume(1);
    assert_null(counters_open(run.plan, gone, &err));
    assert_int_equal(err.number, ESRCH);
}

/* tracefs stays open once root has found it, which stands in for one that a group may read. */
static void system_calls_count_without_kernel_permission(void **state)
{
    (void)state;
    need_tracepoints();
    start_child("syscalls:sys_enter_getppid", call_getppid);
    assert_int_equal(tear_down(state), 0);
    assert_int_equal(set_up(state), 0);
    start_as(true, "syscalls:sys_enter_getppid", call_getppid);
    interval(17);
    assert_int_equal(count_of(0), 17);
}

static void the_tracers_delay_is_not_in_wall_time(void **state)
{
    start_as(*state != NULL, "", spin);
    assert_true(counters_switch(run.counters, true, &err));
    counters_begin_interval(run.counters);
    spin(5L * MILLISECOND);
    uint64_t resumed = clock_now_ns();
    resume(2L * MILLISECOND);
    uint64_t stopped = clock_now_ns();
    spin(5L * MILLISECOND);
    assert_true(counters_end_interval(run.counters, clock_now_ns(), run.columns, &err));
    assert_in_range(run.columns[0], 2L * MILLISECOND, stopped - resumed);
}

/* A thread that dies leaves no record of when, so the tracer's usual delay is taken off. */
static void earlier_delays_of_the_tracer_do_not_shorten_a_last_interval(void **state)
{
    enum { SLOW_INTERVALS = 200 };

    (void)state;
    start("", spin_and_die);
    assert_true(counters_switch(run.counters, true, &err));
    for (int i = 0; i < SLOW_INTERVALS; i++) {
        counters_begin_interval(run.counters);
        resume(0);
        assert_true(counters_end_interval(run.counters, clock_now_ns() + 50L * MILLISECOND,
                                          run.columns, &err));
    }
    interval(20L * MILLISECOND);
    assert_in_range(run.columns[0], 19L * MILLISECOND, run.outside_ns);
}

/* The kernel's own tally is the oracle, since a busy machine adds switches of its own. */
static uint64_t switches_so_far(void)
{
    const char *at = keep(file_read_text("/proc/%d/status", run.child));
    uint64_t sum = 0;

    while ((at = strstr(at, "ctxt_switches:")))
        sum += strtoull(at += strlen("ctxt_switches:"), NULL, 10);
    return sum;
}

static void assert_switches_exact(long hops)
{
    uint64_t before = switches_so_far();

    interval(hops);
    assert_int_equal(count_of(0), switches_so_far() - before);
    assert_true(count_of(0) > (uint64_t)hops);
    assert_false(is_estimate(0));
    assert_in_range(run.columns[0], 0, run.outside_ns);
}

static void context_switches_are_exact_past_the_rings_size(void **state)
{
    start_hopping(state, "context-switches");
    assert_switches_exact(0);
    assert_switches_exact(5);
    assert_switches_exact(2L * RING_SWITCHES);
}

static void a_migration_at_our_stop_is_left_out(void **state)
{
    start_hopping(state, "cpu-migrations");
    interval(0);
    pin(run.child, run.cpus[1]);
    interval(3);
    assert_int_equal(count_of(0), 3);
    assert_false(is_estimate(0));
}

static void migrations_past_the_rings_size_are_exact_or_marked(void **state)
{
    bool unprivileged = *state != NULL;

    start_hopping(state, "cpu-migrations");
    interval(0);
    interval(2L * RING_SWITCHES);
    assert_int_equal(is_estimate(0), unprivileged);
    if (unprivileged)
        assert_in_range(count_of(0), 1, RING_SWITCHES);
    else
        assert_int_equal(count_of(0), 2 * RING_SWITCHES);
}

static void switches_are_still_counted_when_locked_memory_runs_out(void **state)
{
    enum { MOST_RINGS = 20000 };
    ARRAY(struct counters *) hoard = {0};

    (void)state;
    need_two_cpus(run.cpus);
    become_unprivileged();
    start_child("context-switches,cpu-migrations", hop);
    assert_int_equal(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){PAGE, run.locked_memory.rlim_max}),
                     0);
    while (counter_can_record_switches(&err) && hoard.count < MOST_RINGS)
        array_push(&hoard, counters_open(run.plan, run.child, &err));
    const char *cause = keep(text_copy(err.text));
    run.counters = counters_open(run.plan, run.child, &err);
    size_t rings = hoard.count;
    array_each (counters, &hoard)
        counters_close(*counters);
    array_free(&hoard);
    if (rings == MOST_RINGS)
        skip_because("this user's allowance of locked memory is too large to use up");

    assert_contains(cause, "locked memory");
    assert_contains(cause, "ulimit -l");
    assert_non_null(run.counters);
    assert_switches_exact(4);
    assert_true(is_estimate(1));
}

static void running_out_of_descriptors_names_the_limit(void **state)
{
    struct rlimit usual = {0};

    (void)state;
    start_child("page-faults", spin);
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &usual), 0);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, usual.rlim_max}), 0);
    run.counters = counters_open(run.plan, run.child, &err);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &usual), 0);
    assert_null(run.counters);
    assert_contains(err.text, "limit of 3 file descriptors");
    assert_contains(err.text, "ulimit -n");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
#define UNPRIVILEGED(name)                                                                         \
    ((struct CMUnitTest){#name ", unprivileged", name, set_up, tear_down, &run})

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(page_faults_are_exact),
        UNPRIVILEGED(page_faults_are_exact),
        TEST(work_while_switched_off_is_in_no_interval),
        TEST(a_dead_threads_last_interval_can_be_read),
        TEST(a_thread_that_is_gone_is_told_by_its_error_number),
        TEST(system_calls_count_without_kernel_permission),
        TEST(the_tracers_delay_is_not_in_wall_time),
        UNPRIVILEGED(the_tracers_delay_is_not_in_wall_time),
        TEST(earlier_delays_of_the_tracer_do_not_shorten_a_last_interval),
        TEST(context_switches_are_exact_past_the_rings_size),
        UNPRIVILEGED(context_switches_are_exact_past_the_rings_size),
        TEST(a_migration_at_our_stop_is_left_out),
        UNPRIVILEGED(a_migration_at_our_stop_is_left_out),
        TEST(migrations_past_the_rings_size_are_exact_or_marked),
        UNPRIVILEGED(migrations_past_the_rings_size_are_exact_or_marked),
        TEST(switches_are_still_counted_when_locked_memory_runs_out),
        TEST(running_out_of_descriptors_names_the_limit),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
