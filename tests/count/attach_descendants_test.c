/* `-p` takes a process with all its descendants, and leaves each as it was. */
#include "linux/tracee.h"
#include "support/sampled.h"
#include "support/server.h"

#include <signal.h>

#define AS_NOBODY "setpriv --reuid=65534 --regid=65534 --clear-groups "

enum { WORKERS = 3, EVENTS_A_CALL = 2 };

static struct process *start_as(const char *user, const char *mode)
{
    need_attaching();
    build_program("prefork");
    build_once("prefork-copy", "cp prefork prefork-copy");

    struct process *master = process_start("%s./prefork %s", user, mode);
    process_expect(master, strcmp(mode, "vfork") == 0 ? "in vfork\n" : "answered\n");
    return master;
}

static struct process *start(const char *mode)
{
    return start_as("", mode);
}

static void ask(struct process *master)
{
    process_send(master, "\n");
    process_expect(master, "answered\n");
}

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

/* The master, its children in the order of their births, and then theirs. */
static tid_list family_of(const struct process *master)
{
    tid_list family = {0};

    array_push(&family, master->pid);
    for (size_t i = 0; i < family.count; i++)
        proc_children(family.items[i], &family);
    keep(family.items);
    return family;
}

enum { MASTER, ZOMBIE, FIRST_WORKER, SECOND_WORKER, GRANDCHILD };

static const char *fingerprint(const struct process *master)
{
    tid_list family = family_of(master);
    const char *all = "";

    array_each (pid, &family)
        if (!proc_has_ended(*pid))
            all = keep(text_format("%s%s", all, server_fingerprint((struct server){.pid = *pid})));
    return all;
}

static void assert_ends_well(struct process *master)
{
    ask(master);

    struct outcome outcome = process_finish(master);
    assert_int_equal(outcome.status, 0);
    assert_lacks(outcome.out, "harmed");
}

static bool calls_are_estimated(struct measured run)
{
    json_t *row = json_array_get(json_object_get(run.result, "regions"), 0);

    return json_is_true(json_object_get(row, "calls_estimated"));
}

static void every_descendant_is_counted_and_left_as_it_was(void **state)
{
    (void)state;
    struct process *master = start("");
    const char *before = fingerprint(master);
    struct process *fnstat = attach("-r work -p %d", master->pid);

    for (int i = 0; i < 4; i++)
        ask(master);

    struct measured run = detach(fnstat);
    assert_counted(run, "work", 4 * WORKERS, 4 * WORKERS * EVENTS_A_CALL);
    assert_false(calls_are_estimated(run));
    assert_string_equal(fingerprint(master), before);
    assert_ends_well(master);
}

static void killing_fnstat_leaves_every_descendant_as_it_was(void **state)
{
    (void)state;
    struct process *master = start("");
    const char *before = fingerprint(master);
    struct process *fnstat = attach("-r work -p %d", master->pid);

    assert_int_equal(kill(fnstat->pid, SIGKILL), 0);
    assert_int_equal(process_finish(fnstat).status, 128 + SIGKILL);
    assert_string_equal(fingerprint(master), before);
    assert_ends_well(master);
}

static void the_whole_program_is_all_of_them(void **state)
{
    (void)state;
    struct process *master = start("");
    struct process *fnstat = attach("-p %d", master->pid);

    ask(master);
    assert_counted(detach(fnstat), "(program)", 1, WORKERS * EVENTS_A_CALL);
    assert_ends_well(master);
}

static void no_children_leaves_them_out_and_several_may_be_named(void **state)
{
    (void)state;
    struct process *master = start("");
    tid_list family = family_of(master);
    struct process *fnstat = attach("-r work --no-children -p %d,%d -p %d", master->pid,
                                    family.items[FIRST_WORKER], family.items[SECOND_WORKER]);

    assert_int_equal(proc_tracer_of(family.items[GRANDCHILD]), 0);
    ask(master);
    assert_counted(detach(fnstat), "work", 2, 2 * EVENTS_A_CALL);

    fnstat = attach("-r work -p %d,%d", family.items[GRANDCHILD], master->pid);
    ask(master);
    assert_counted(detach(fnstat), "work", WORKERS, WORKERS * EVENTS_A_CALL);
    assert_ends_well(master);
}

static void it_ends_when_all_that_were_named_have(void **state)
{
    (void)state;
    struct process *first = start(""), *second = start("");
    struct process *fnstat = attach("-r work -p %d,%d", first->pid, second->pid);

    assert_ends_well(first);
    assert_ends_well(second);
    assert_counted(measured_by(process_finish(fnstat)), "work", 2 * WORKERS,
                   2 * WORKERS * EVENTS_A_CALL);
}

static void children_that_come_and_go_during_the_attach_are_not_harmed(void **state)
{
    (void)state;
    struct process *master = start("churn");

    shell_ok("for visit in $(seq 25); do fnstat --engine $ENGINE -e '' -r chore -r libc:strlen "
             "-p %d --duration 2ms || exit; done",
             master->pid);
    assert_ends_well(master);
}

static void a_vfork_that_is_under_way_is_waited_out(void **state)
{
    (void)state;
    struct process *master = start("vfork");
    struct process *fnstat = attach("-r work -p %d", master->pid);

    process_expect(master, "answered\n");
    ask(master);
    assert_counted(detach(fnstat), "work", WORKERS, WORKERS * EVENTS_A_CALL);
    assert_ends_well(master);
}

static void a_stopped_child_stays_stopped(void **state)
{
    (void)state;
    struct process *master = start("");
    pid_t worker = family_of(master).items[SECOND_WORKER];

    assert_int_equal(kill(worker, SIGSTOP), 0);
    wait_until(process_is_stopped(worker));
    detach(attach("-r work -p %d", master->pid));
    wait_until(*process_status(worker, "State") == 'T');
    assert_int_equal(kill(worker, SIGCONT), 0);
    assert_ends_well(master);
}

static void a_child_that_cannot_be_traced_makes_an_estimate(void **state)
{
    (void)state;
    struct process *master = start("");
    pid_t worker = family_of(master).items[FIRST_WORKER];
    struct process *other = await_attached(process_start("fnstat -V -e '' -p %d", worker));
    struct process *fnstat = attach("-r work -p %d", master->pid);

    ask(master);

    struct measured run = detach(fnstat);
    assert_int_equal(region_number(run, "work", "calls"), WORKERS - 1);
    assert_true(calls_are_estimated(run));
    assert_contains(run.err, "already traced");
    assert_int_equal(shell(MEASURE "-r work -p %d,%d", master->pid, worker).status, STATUS_FAILED);
    assert_ends_well(master);
    process_finish(other);
}

static void a_child_that_shares_its_memory_is_left_alone(void **state)
{
    (void)state;
    struct process *master = start("shared");
    struct process *fnstat = attach("-r work -p %d", master->pid);

    ask(master);

    struct measured run = detach(fnstat);
    assert_int_equal(region_number(run, "work", "calls"), WORKERS - 1);
    assert_contains(run.err, "shares its memory");
    assert_ends_well(master);
}

static void fnstat_leaves_itself_out_of_its_own_shell(void **state)
{
    (void)state;
    need_root();
    struct measured run = measure(0, MEASURE "-r libc:read -p $$ --duration 10ms; exit $?");

    assert_false(calls_are_estimated(run));
}

/* ---- Sampling ---- */

static size_t count_threads(const char *options, struct process *master)
{
    struct process *fnstat =
        process_start("sh -c 'rm -rf profile; exec fnstat attach %s -o profile cat'", options);

    process_expect(fnstat, "sampling process");
    ask(master);
    assert_int_equal(process_finish(fnstat).status, 0);
    return load_profile("profile")->threads.count;
}

static void every_descendant_is_sampled(void **state)
{
    (void)state;
    need_perf_events();
    struct process *master = start("burn");
    tid_list family = family_of(master);

    assert_int_equal(count_threads(keep(text_format("-p %d", master->pid)), master), 1 + WORKERS);

    const struct profile *profile = load_profile("profile");
    assert_always_under(profile, "burn", "*;serve*;work;burn;*");
    /* Each worker has burnt 100 ms, which the kernel gives in ticks of 10. */
    assert_true(profile->counts.of[INPUT_CPU_TIME].value >= MILLISECONDS(290));
    assert_true(profile->counts.of[INPUT_USER_TIME].value +
                    profile->counts.of[INPUT_SYSTEM_TIME].value >=
                MILLISECONDS(240));

    assert_int_equal(count_threads(keep(text_format("--no-children -p %d,%d", master->pid,
                                                    family.items[GRANDCHILD])),
                                   master),
                     2);
    assert_true(has_note(load_profile("profile"), "already had"));
    assert_ends_well(master);
}

static void a_child_that_cannot_be_inspected_is_told_of(void **state)
{
    (void)state;
    need_root();
    need_tool("setpriv");
    struct process *master = start_as(AS_NOBODY, "foreign");

    build_once("fnstat", "cp \"$(command -v fnstat)\" .");
    struct outcome run =
        shell(AS_NOBODY "./fnstat attach -p %d --duration 10ms -o foreign", master->pid);
    assert_int_equal(run.status, 0);
    assert_true(has_note(load_profile("foreign"), "is not sampled"));
    assert_int_equal(load_profile("foreign")->threads.count, WORKERS);
    assert_ends_well(master);
}

int main(void)
{
    const struct CMUnitTest counting[] = {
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
    const struct CMUnitTest sampling[] = {
        cmocka_unit_test_teardown(every_descendant_is_sampled, process_end_all),
        cmocka_unit_test_teardown(a_child_that_cannot_be_inspected_is_told_of, process_end_all),
    };

    return run_under_each_engine(counting, COUNT_OF(counting)) |
           cmocka_run_group_tests(sampling, NULL, NULL);
}
