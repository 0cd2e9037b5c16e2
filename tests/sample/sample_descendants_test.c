/* `fnstat attach` samples a process with all its descendants. */
#include "support/prefork.h"
#include "support/sampled.h"

#define AS_NOBODY "setpriv --reuid=65534 --regid=65534 --clear-groups "

static size_t count_threads(const char *options, struct process *master)
{
    struct process *fnstat =
        process_start("sh -c 'rm -rf profile; exec fnstat attach %s -o profile cat'", options);

    process_expect(fnstat, "sampling process");
    prefork_ask(master);
    assert_int_equal(process_finish(fnstat).status, 0);
    return load_profile("profile")->threads.count;
}

static void every_descendant_is_sampled(void **state)
{
    (void)state;
    need_perf_events();
    struct process *master = prefork_start("burn");
    tid_list processes = prefork_processes(master);

    assert_int_equal(count_threads(keep(text_format("-p %d", master->pid)), master), 1 + WORKERS);

    const struct profile *profile = load_profile("profile");
    assert_always_under(profile, "burn", "*;serve*;work;burn;*");
    /* Each worker has burnt 100 ms, which the kernel gives in ticks of 10. */
    assert_true(profile->counts.of[INPUT_CPU_TIME].value >= MILLISECONDS(290));
    assert_true(profile->counts.of[INPUT_USER_TIME].value +
                    profile->counts.of[INPUT_SYSTEM_TIME].value >=
                MILLISECONDS(240));

    assert_int_equal(count_threads(keep(text_format("--no-children -p %d,%d", master->pid,
                                                    processes.items[GRANDCHILD])),
                                   master),
                     2);
    assert_true(has_note(load_profile("profile"), "already had"));
    prefork_assert_ends_well(master);
}

static void a_child_that_cannot_be_inspected_is_told_of(void **state)
{
    (void)state;
    need_root();
    need_tool("setpriv");
    struct process *master = prefork_start_as(AS_NOBODY, "foreign");

    build_once("fnstat", "cp \"$(command -v fnstat)\" .");
    struct outcome run =
        shell(AS_NOBODY "./fnstat attach -p %d --duration 10ms -o foreign", master->pid);
    assert_int_equal(run.status, 0);
    assert_true(has_note(load_profile("foreign"), "is not sampled"));
    assert_int_equal(load_profile("foreign")->threads.count, WORKERS);
    prefork_assert_ends_well(master);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(every_descendant_is_sampled, process_end_all),
        cmocka_unit_test_teardown(a_child_that_cannot_be_inspected_is_told_of, process_end_all),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
