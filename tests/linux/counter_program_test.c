/* A whole program's counters, on the real kernel. */
#include "linux/perf.h"
#include "linux/perf/counters.h"
#include "support/fake_pmu.h"
#include "support/measure.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static struct counter_plan *plan;
static struct rusage usage; /* of the last run */
static struct error err;

/* Runs known_counts as a grandchild and returns the first event, or -1 if nothing can be counted.
 */
static long count(const char *events, const char *arguments)
{
    const char *line = keep(text_format("%s/known_counts %s; true", scratch_folder(), arguments));
    uint64_t columns[COUNTER_MOST_COLUMNS];
    int gate[2];
    char byte = 0;

    need_perf_events();
    build_program("known_counts");
    counter_plan_free(plan);
    plan = counter_plan_new(&(struct counter_request){.has_events = true, .events = events}, &err);
    assert_non_null(plan);
    assert_int_equal(pipe(gate), 0);
    pid_t child = fork();
    if (child == 0) {
        close(gate[1]);
        if (read(gate[0], &byte, 1) == 0)
            execlp("sh", "sh", "-c", line, NULL);
        _exit(STATUS_CANNOT_RUN);
    }
    struct program_counters *counters = program_counters_open(plan, child, &err);
    close(gate[0]);
    close(gate[1]);
    assert_int_equal(wait4(child, NULL, 0, &usage), child);
    if (!counters)
        return -1;
    assert_true(program_counters_read(counters, &usage, columns, &err));
    program_counters_close(counters);
    return (long)columns[plan->events.items[0].column];
}

static void children_are_counted(void **state)
{
    enum { START_UP_FAULTS = 500 };

    (void)state;
    assert_in_range(count("faults,task-clock", "touch 5000"), 5000, 5000 + START_UP_FAULTS);
}

static void context_switches_need_no_kernel_permission(void **state)
{
    (void)state;
    fake_ordinary_user();
    long switches = count("cs,migrations", "nap 50 2>/dev/null");

    assert_true(switches >= 50);
    assert_int_equal(switches, usage.ru_nvcsw + usage.ru_nivcsw);
    assert_contains(plan->events.items[1].unavailable, "name a region");
    assert_int_equal(count("migrations", "nap 0"), -1);
    assert_contains(err.text, "cannot count migrations");
}

static int tear_down(void **state)
{
    (void)state;
    counter_plan_free(plan);
    plan = NULL;
    fake_machine_remove();
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(children_are_counted, tear_down),
        cmocka_unit_test_teardown(context_switches_need_no_kernel_permission, tear_down),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
