/* Inherited counters on the real kernel, with threads whose page faults are known. */
#include "linux/perf/inherited.h"
#include "support/fake_pmu.h"
#include "support/measure.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PAGE = 4096, MOST_MEMBERS = 402, FIRST = 0 };

/* A forked child, and the threads that it starts. */
static struct member {
    uint32_t parent;
    size_t pages; /* that it touches */
    bool stays;   /* until it is killed */
    _Atomic pid_t tid;
} * members;

static size_t member_count;
static int ready[2];
static pid_t child;
static struct inherited_counters *counters;
static struct metric_counts counts;
static struct error err;

/* Each thread makes more faults than its pages: on its stack, and on the code that it is first to
 * run. A sanitizer adds its own. */
enum { OTHER_FAULTS = 900 };

static void touch(size_t count)
{
    char *pages = mmap(NULL, (count + 1) * PAGE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (pages == MAP_FAILED)
        _exit(1);
    (void)madvise(pages, count * PAGE, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < count; i++) {
        ((volatile char *)pages)[i * PAGE] = 1;
        if (i % 64 == 0)
            sched_yield(); /* relatives take turns on a CPU, where their counters could be swapped
                            */
    }
    (void)munmap(pages, (count + 1) * PAGE);
}

static void *live(void *argument)
{
    struct member *self = argument;
    pthread_t started[MOST_MEMBERS];
    size_t count = 0;

    self->tid = (pid_t)syscall(SYS_gettid);
    for (size_t i = FIRST + 1; i < member_count; i++)
        if (&members[members[i].parent] == self &&
            pthread_create(&started[count++], NULL, live, &members[i]) != 0)
            _exit(1);
    touch(self->pages);
    if (self->stays && write(ready[1], "", 1) == 1)
        pause();
    while (count > 0)
        pthread_join(started[--count], NULL);
    return NULL;
}

static void add_member(uint32_t parent, size_t pages)
{
    members[member_count++] = (struct member){.parent = parent, .pages = pages};
}

static void start(bool with_rings)
{
    int cpus[CPU_SETSIZE];
    size_t cpu_count = 0;
    cpu_set_t allowed;
    int status = 0;

    need_perf_events();
    assert_int_equal(sched_getaffinity(0, sizeof allowed, &allowed), 0);
    child = fork();
    if (child == 0) {
        raise(SIGSTOP);
        live(&members[FIRST]);
        _exit(0);
    }
    assert_int_equal(waitpid(child, &status, WUNTRACED), child);
    /* A few CPUs are enough, and leave each event its rings on any machine. */
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (cpu_count == 4)
            CPU_CLR(cpu, &allowed);
        if (CPU_ISSET(cpu, &allowed))
            cpus[cpu_count++] = cpu;
    }
    assert_int_equal(sched_setaffinity(child, sizeof allowed, &allowed), 0);
    counters = inherited_new(false);
    assert_true(
        inherited_follow(counters, child, FIRST, false, cpus, with_rings ? cpu_count : 0, &err));
    for (uint32_t i = FIRST + 1; i < member_count; i++)
        inherited_add_child(counters, members[i].parent, i);
    assert_int_equal(kill(child, SIGCONT), 0);
}

static void take(void *taken, const struct perf_event_header *record)
{
    /* The record ends with COUNTER_RECORD_ID: the process and thread, the time, and the event. */
    const uint32_t *ids = (const uint32_t *)((const char *)record + record->size) - 6;

    assert_int_equal(ids[0], child);
    for (uint32_t i = 0; i < member_count; i++)
        if ((uint32_t)members[i].tid == ids[1])
            inherited_take_record(counters, i, record);
    ++*(size_t *)taken;
}

/* Returns how many records came. */
static size_t stop(void)
{
    size_t taken = 0;

    assert_true(inherited_stop(counters, &err));
    inherited_drain(counters, take, &taken);
    return taken;
}

static size_t run(bool with_rings)
{
    int status = 0;

    start(with_rings);
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    size_t taken = stop();
    child = 0;
    return taken;
}

static void need_records(size_t taken)
{
    if (taken == 0)
        need_kernel("6.19"); /* for the counts of a thread that ends */
}

static struct metric_count count_of(uint32_t thread, enum metric_input input)
{
    inherited_thread_counts(counters, thread, &counts);
    return counts.of[input];
}

static void assert_adds_up(enum metric_input input)
{
    uint64_t sum = 0;

    for (uint32_t i = 0; i < member_count; i++) {
        assert_int_equal(count_of(i, input).certainty, VALUE_MEASURED);
        sum += count_of(i, input).value;
    }
    inherited_total(counters, &counts);
    assert_int_equal(counts.of[input].value, sum);
}

static void assert_own_faults(uint32_t thread)
{
    size_t pages = members[thread].pages;

    assert_in_range(count_of(thread, INPUT_PAGE_FAULTS).value, pages, pages + OTHER_FAULTS);
}

static void each_thread_has_its_own_counts(void **state)
{
    (void)state;
    add_member(FIRST, 1000);
    add_member(FIRST, 2000);
    add_member(FIRST, 3000);
    add_member(2, 4000);
    need_records(run(true));
    for (uint32_t i = 0; i < member_count; i++)
        assert_own_faults(i);
    assert_adds_up(INPUT_PAGE_FAULTS);
    assert_adds_up(INPUT_CPU_TIME);
}

static void no_record_is_lost_when_hundreds_end_together(void **state)
{
    (void)state;
    add_member(FIRST, 0);
    while (member_count < MOST_MEMBERS)
        add_member((uint32_t)member_count / 20, 8);
    need_records(run(true));
    assert_adds_up(INPUT_PAGE_FAULTS);
}

static void threads_that_still_run_have_no_counts(void **state)
{
    char byte = 0;

    (void)state;
    add_member(FIRST, 1000);
    add_member(FIRST, 2000);
    members[FIRST].stays = members[1].stays = true;
    start(true);
    assert_int_equal(read(ready[0], &byte, 1) + read(ready[0], &byte, 1), 2);
    assert_int_equal(stop(), 0);
    assert_int_equal(count_of(FIRST, INPUT_PAGE_FAULTS).certainty, VALUE_MISSING);
    assert_int_equal(count_of(1, INPUT_PAGE_FAULTS).certainty, VALUE_MISSING);
    inherited_total(counters, &counts);
    assert_in_range(counts.of[INPUT_PAGE_FAULTS].value, 3000, 3000 + OTHER_FAULTS);
}

static void without_rings_a_lone_thread_has_its_counts(void **state)
{
    (void)state;
    add_member(FIRST, 1000);
    assert_int_equal(run(false), 0);
    assert_own_faults(FIRST);
    inherited_lose_track(counters);
    assert_int_equal(count_of(FIRST, INPUT_PAGE_FAULTS).certainty, VALUE_MISSING);
}

static void without_rings_a_parent_is_not_given_its_childs(void **state)
{
    (void)state;
    add_member(FIRST, 1000);
    add_member(FIRST, 2000);
    run(false);
    assert_contains(count_of(FIRST, INPUT_PAGE_FAULTS).reason, "together");
    inherited_total(counters, &counts);
    assert_in_range(counts.of[INPUT_PAGE_FAULTS].value, 3000, 3000 + OTHER_FAULTS);
}

static void switches_are_missing_and_not_0_without_privilege(void **state)
{
    (void)state;
    fake_ordinary_user();
    add_member(FIRST, 1000);
    run(true);
    assert_own_faults(FIRST);
    assert_int_equal(counts.of[INPUT_CONTEXT_SWITCHES].certainty, VALUE_MISSING);
    assert_int_equal(counts.of[INPUT_MIGRATIONS].certainty, VALUE_MISSING);
    assert_contains(counts.of[INPUT_MIGRATIONS].reason, "sudo");
}

static void from_exec_only_the_command_counts(void **state)
{
    (void)state;
    need_perf_events();
    build_program("known_counts");
    counters = inherited_new(false);
    assert_true(inherited_follow(counters, 0, FIRST, true, NULL, 0, &err));
    touch(5000);
    shell_ok("./known_counts touch 2000");
    stop();
    inherited_total(counters, &counts);
    assert_in_range(counts.of[INPUT_PAGE_FAULTS].value, 2000, 2000 + OTHER_FAULTS);
}

static void a_thread_that_is_gone_spoils_nothing(void **state)
{
    (void)state;
    add_member(FIRST, 1000);
    run(false);
    assert_false(inherited_follow(counters, members[FIRST].tid, 7, false, NULL, 0, &err));
    assert_int_equal(err.number, ESRCH);
    inherited_total(counters, &counts);
    assert_int_equal(counts.of[INPUT_PAGE_FAULTS].certainty, VALUE_MEASURED);
}

static int tear_down(void **state)
{
    (void)state;
    if (child > 0 && kill(child, SIGKILL) == 0)
        waitpid(child, NULL, 0);
    inherited_free(counters);
    metric_counts_free(&counts);
    counters = NULL;
    member_count = child = 0;
    fake_machine_remove();
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(each_thread_has_its_own_counts, tear_down),
        cmocka_unit_test_teardown(no_record_is_lost_when_hundreds_end_together, tear_down),
        cmocka_unit_test_teardown(threads_that_still_run_have_no_counts, tear_down),
        cmocka_unit_test_teardown(without_rings_a_lone_thread_has_its_counts, tear_down),
        cmocka_unit_test_teardown(without_rings_a_parent_is_not_given_its_childs, tear_down),
        cmocka_unit_test_teardown(switches_are_missing_and_not_0_without_privilege, tear_down),
        cmocka_unit_test_teardown(from_exec_only_the_command_counts, tear_down),
        cmocka_unit_test_teardown(a_thread_that_is_gone_spoils_nothing, tear_down),
    };

    members = mmap(NULL, MOST_MEMBERS * sizeof *members, PROT_READ | PROT_WRITE,
                   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (members == MAP_FAILED || pipe(ready) != 0)
        return 1;
    metric_counts_init(&counts);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
