/* `-p` takes a process with all its descendants, and leaves each as it was. */
#include "linux/tracee.h"
#include "support/prefork.h"
#include "support/server.h"

#include <signal.h>

static struct process *await_attached(struct process *fnstat)
{
    process_expect(fnstat, "attached to");
    return fnstat;
}

#define attach(...) await_attached(process_start(MEASURE_EVENTS "-V " __VA_ARGS__))

static struct measured detach(struct process *fnstat)
{
    assert_int_equal(kill(fnstat->pid, SIGINT), 0);

    struct outcome outcome = process_finish(fnstat);
    assert_int_equal(outcome.status, 0);
    return measured_by(outcome);
}

static const char *fingerprint(const struct process *master)
{
    tid_list processes = prefork_processes(master);
    const char *all = "";

    array_each (pid, &processes)
        if (!proc_has_ended(*pid))
            all = keep(text_format("%s%s", all, server_fingerprint((struct server){.pid = *pid})));
    return all;
}

static bool calls_are_estimated(struct measured run)
{
    json_t *row = json_array_get(json_object_get(run.result, "regions"), 0);

    return json_is_true(json_object_get(row, "calls_estimated"));
}

static void every_descendant_is_counted_and_left_as_it_was(void **state)
{
    (void)state;
    struct process *master = prefork_start("");
    const char *before = fingerprint(master);
    struct process *fnstat = attach("-r work -p %d", master->pid);

    for (int i = 0; i < 4; i++)
        prefork_ask(master);

    struct measured run = detach(fnstat);
    assert_counted(run, "work", 4 * WORKERS, 4 * WORKERS * EVENTS_A_CALL);
    assert_false(calls_are_estimated(run));
    assert_string_equal(fingerprint(master), before);
    prefork_assert_ends_well(master);
}

static void killing_fnstat_leaves_every_descendant_as_it_was(void **state)
{
    (void)state;
    struct process *master = prefork_start("");
    const char *before = fingerprint(master);
    struct process *fnstat = attach("-r work -p %d", master->pid);

    assert_int_equal(kill(fnstat->pid, SIGKILL), 0);
    assert_int_equal(process_finish(fnstat).status, 128 + SIGKILL);
    assert_string_equal(fingerprint(master), before);
    prefork_assert_ends_well(master);
}

static void the_whole_program_is_all_of_them(void **state)
{
    (void)state;
    struct process *master = prefork_start("");
    struct process *fnstat = attach("-p %d", master->pid);

    prefork_ask(master);
    assert_counted(detach(fnstat), "(program)", 1, WORKERS * EVENTS_A_CALL);
    prefork_assert_ends_well(master);
}

static void no_children_leaves_them_out_and_several_may_be_named(void **state)
{
    (void)state;
    struct process *master = prefork_start("");
    tid_list processes = prefork_processes(master);
    struct process *fnstat = attach("-r work --no-children -p %d,%d -p %d", master->pid,
                                    processes.items[FIRST_WORKER], processes.items[SECOND_WORKER]);

    assert_int_equal(proc_tracer_of(processes.items[GRANDCHILD]), 0);
    prefork_ask(master);
    assert_counted(detach(fnstat), "work", 2, 2 * EVENTS_A_CALL);

    fnstat = attach("-r work -p %d,%d", processes.items[GRANDCHILD], master->pid);
    prefork_ask(master);
    assert_counted(detach(fnstat), "work", WORKERS, WORKERS * EVENTS_A_CALL);
    prefork_assert_ends_well(master);
}

static void it_ends_when_all_that_were_named_have(void **state)
{
    (void)state;
    struct process *first = prefork_start(""), *second = prefork_start("");
    struct process *fnstat = attach("-r work -p %d,%d", first->pid, second->pid);

    prefork_assert_ends_well(first);
    prefork_assert_ends_well(second);
    assert_counted(measured_by(process_finish(fnstat)), "work", 2 * WORKERS,
                   2 * WORKERS * EVENTS_A_CALL);
}

static void children_that_come_and_go_during_the_attach_are_not_harmed(void **state)
{
    (void)state;
    struct process *master = prefork_start("churn");

    shell_ok("for visit in $(seq 25); do fnstat --engine $ENGINE -e '' -r chore -r libc:strlen "
             "-p %d --duration 2ms || exit; done",
             master->pid);
    prefork_assert_ends_well(master);
}

static void a_vfork_that_is_under_way_is_waited_out(void **state)
{
    (void)state;
    struct process *master = prefork_start("vfork");
    struct process *fnstat = attach("-r work -p %d", master->pid);

    process_expect(master, "answered\n");
    prefork_ask(master);
    assert_counted(detach(fnstat), "work", WORKERS, WORKERS * EVENTS_A_CALL);
    prefork_assert_ends_well(master);
}

static void a_stopped_child_stays_stopped(void **state)
{
    (void)state;
    struct process *master = prefork_start("");
    pid_t worker = prefork_processes(master).items[SECOND_WORKER];

    assert_int_equal(kill(worker, SIGSTOP), 0);
    wait_until(process_is_stopped(worker));
    detach(attach("-r work -p %d", master->pid));
    wait_until(*process_status(worker, "State") == 'T');
    assert_int_equal(kill(worker, SIGCONT), 0);
    prefork_assert_ends_well(master);
}

static void a_child_that_cannot_be_traced_makes_an_estimate(void **state)
{
    (void)state;
    struct process *master = prefork_start("");
    pid_t worker = prefork_processes(master).items[FIRST_WORKER];
    struct process *other = await_attached(process_start("fnstat -V -e '' -p %d", worker));
    struct process *fnstat = attach("-r work -p %d", master->pid);

    prefork_ask(master);

    struct measured run = detach(fnstat);
    assert_int_equal(region_number(run, "work", "calls"), WORKERS - 1);
    assert_true(calls_are_estimated(run));
    assert_contains(run.err, "already traced");
    assert_int_equal(shell(MEASURE "-r work -p %d,%d", master->pid, worker).status, STATUS_FAILED);
    prefork_assert_ends_well(master);
    process_finish(other);
}

static void a_child_that_shares_its_memory_is_left_alone(void **state)
{
    (void)state;
    struct process *master = prefork_start("shared");
    struct process *fnstat = attach("-r work -p %d", master->pid);

    prefork_ask(master);

    struct measured run = detach(fnstat);
    assert_int_equal(region_number(run, "work", "calls"), WORKERS - 1);
    assert_contains(run.err, "shares its memory");
    prefork_assert_ends_well(master);
}

static void fnstat_leaves_itself_out_of_its_own_shell(void **state)
{
    (void)state;
    need_root();
    struct measured run = measure(0, MEASURE "-r libc:read -p $$ --duration 10ms; exit $?");

    assert_false(calls_are_estimated(run));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_descendant_is_counted_and_left_as_it_was),
        cmocka_unit_test(killing_fnstat_leaves_every_descendant_as_it_was),
        cmocka_unit_test(the_whole_program_is_all_of_them),
        cmocka_unit_test(no_children_leaves_them_out_and_several_may_be_named),
        cmocka_unit_test(it_ends_when_all_that_were_named_have),
        cmocka_unit_test(children_that_come_and_go_during_the_attach_are_not_harmed),
        cmocka_unit_test(a_vfork_that_is_under_way_is_waited_out),
        cmocka_unit_test(a_stopped_child_stays_stopped),
        cmocka_unit_test(a_child_that_cannot_be_traced_makes_an_estimate),
        cmocka_unit_test(a_child_that_shares_its_memory_is_left_alone),
        cmocka_unit_test(fnstat_leaves_itself_out_of_its_own_shell),
    };

    return run_under_each_engine(tests, COUNT_OF(tests));
}
