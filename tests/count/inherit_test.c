/* --inherit, and the waits that tracing a call's children adds to it. tests/programs/offspring.c
 * says what is right. */
#include "support/measure.h"

static struct measured measure_offspring(const char *options, const char *way)
{
    need_getppid();
    build_program("offspring");
    return measure(0, MEASURE_EVENTS "%s ./offspring %s", options, way);
}

static void without_the_flag_a_note_says_what_is_left_out(void **state)
{
    (void)state;
    struct measured run = measure_offspring("-r in_parallel", "threads");

    assert_each_call(run, "in_parallel", 1, 3);
    assert_contains(run.err, "in_parallel starts threads");
    assert_contains(run.err, "--inherit");
    assert_lacks(measure_offspring("-r step", "threads").err, "--inherit");
}

static void each_call_has_the_threads_that_it_started(void **state)
{
    (void)state;
    struct measured run = measure_offspring("--inherit --tree -r in_parallel -r step", "repeats");

    assert_counted(run, "in_parallel", 30, 30UL * 203);
    assert_each_call(run, "in_parallel", 30, 203);
    assert_each_call(run, "step", 30UL * 160, 1);
    assert_int_equal(event_number(run, "in_parallel", GETPPID, "self"), 30 * 43);
    assert_string_equal(tree_totals(run, GETPPID), "[in_parallel 6090][in_parallel>step 4800]");
    assert_lacks(run.err, "--inherit");
}

/* With no distribution to keep, the agent takes its short cuts. */
static void a_summary_has_them_too(void **state)
{
    (void)state;
    need_getppid();
    build_program("offspring");
    struct outcome run = shell_ok(
        "fnstat --engine $ENGINE --inherit -s --csv -e $EVENT -r in_parallel ./offspring repeats");

    assert_int_equal(csv_number(run.out, "in_parallel", GETPPID), 30 * 203);
}

static void wall_time_passes_once(void **state)
{
    (void)state;
    struct measured run = measure_offspring("--inherit --tree -r in_parallel -r step", "threads");
    uint64_t elapsed = event_number(run, "in_parallel", "time-elapsed", "total");

    assert_int_equal(event_number(run, "in_parallel", "time-elapsed", "self"), elapsed);
    assert_contains(tree_totals(run, "time-elapsed"),
                    keep(text_format("[in_parallel %ju]", elapsed)));
}

static void a_thread_s_own_calls_of_the_region_count_once(void **state)
{
    (void)state;
    struct measured run = measure_offspring("--inherit -r divide", "divides");

    assert_counted(run, "divide", 31, 31);
    assert_int_equal(event_number(run, "divide", GETPPID, "self"), 31);
    assert_int_equal(event_number(run, "divide", GETPPID, "max"), 31);
}

static void processes_count_through_exec_with_their_threads(void **state)
{
    (void)state;
    struct measured run = measure_offspring("--inherit -r run_programs -r step", "programs");

    assert_counted(run, "run_programs", 1, 411);
    assert_each_call(run, "run_programs", 1, 411);
    assert_int_equal(event_number(run, "run_programs", GETPPID, "self"), 411 - 320);
}

static void a_thread_counts_only_until_each_call_ends(void **state)
{
    static const char *const options[] = {"", "-r step"};

    for (size_t i = 0; i < COUNT_OF(options); i++) {
        struct measured run = measure_offspring(
            keep(text_format("--inherit -r use_helper -r start_helper %s", options[i])), *state);
        assert_counted(run, "start_helper", 1, 50);
        assert_counted(run, "use_helper", 1, 100);
        assert_each_call(run, "use_helper", 1, 100);
        assert_int_equal(event_number(run, "use_helper", GETPPID, "self"), i ? 10 : 50);
    }
}

static void the_tree_has_a_lasting_thread_below_each_call_while_it_lasts(void **state)
{
    (void)state;
    const char *tree = tree_totals(
        measure_offspring("--inherit --tree -r use_helper -r start_helper -r step", "sleeps"),
        GETPPID);

    assert_contains(tree, "[use_helper 100]");
    assert_contains(tree, "[use_helper>start_helper 50]");
    assert_contains(tree, "[use_helper>start_helper>step 40]");
    assert_contains(tree, "[use_helper>step 40]");
    assert_contains(tree, "[step 40]");
}

static size_t uncounted_regions(struct measured run)
{
    return json_array_size(json_object_get(run.result, "uncounted_children"));
}

static void a_pool_s_work_for_later_calls_is_said_to_be_missing(void **state)
{
    (void)state;
    struct measured run = measure_offspring("--inherit -r use_pool", "pool");

    assert_counted(run, "use_pool", 3, 50);
    assert_contains(run.err, "use_pool starts threads or processes that outlive the call");
    assert_int_equal(uncounted_regions(run), 1);
    assert_int_equal(uncounted_regions(measure_offspring("--inherit -r in_parallel", "repeats")),
                     0);
}

/* handle() starts one, but runtime.GC() only those of the collector. */
static void so_is_the_work_of_goroutines(void **state)
{
    (void)state;
    need_tool("go");
    build_once("goroutines", "go build -o goroutines \"$TESTS/programs/stacks/goroutines.go\"");
    struct measured run =
        measure(0, MEASURE_EVENTS "-r runtime.GC -r main.quit -r main.handle ./goroutines");

    assert_contains(run.err, "main.handle starts goroutines");
    assert_int_equal(uncounted_regions(run), 1);
}

static void a_skipped_call_s_threads_are_skipped(void **state)
{
    (void)state;
    assert_counted(measure_offspring("--inherit --skip 28 -r in_parallel", "repeats"),
                   "in_parallel", 2, 406);
}

static void instructions_are_inherited(void **state)
{
    (void)state;
    build_program("offspring");
    struct measured own = measure(0, MEASURE "-r in_parallel -r worker ./offspring threads");
    struct measured all = measure(0, MEASURE "--inherit -r in_parallel ./offspring threads");
    uint64_t workers = event_number(own, "worker", "instructions", "total");
    uint64_t inherited = event_number(all, "in_parallel", "instructions", "total") -
                         event_number(own, "in_parallel", "instructions", "total");

    /* The rest is the C library's, as four threads start and end. */
    assert_in_range(inherited, workers, workers + 4UL * 1000);
}

/* The mark is for a share of the time, so the hold is made far longer than any wait for a CPU. */
static void a_wait_for_children_that_fnstat_sets_up_is_marked(void **state)
{
    need_perf_events();
    build_program("waiter");
    build_preload("slow_exec");
    struct measured run =
        measure(0, "LD_PRELOAD=./slow_exec.so " MEASURE "%s -r await_output ./waiter true",
                (const char *)*state);

    assert_true(event_number(run, "await_output", "time-elapsed", "total") > SECONDS(1));
    assert_true(event_is_estimated(run, "await_output", "time-elapsed"));
    assert_contains(run.err, "waited while fnstat held");
}

static void a_hold_of_the_only_child_is_not_in_the_wait_for_it(void **state)
{
    need_perf_events();
    need_root(); /* for the child to see where its parent is */
    build_program("waiter");
    build_preload("slow_signal");
    struct measured run = measure(0, "LD_PRELOAD=./slow_signal.so " MEASURE "%s -r await ./waiter",
                                  (const char *)*state);

    uint64_t with_the_hold = number_after(run.out, "took=");

    assert_true(with_the_hold > SECONDS(1));
    assert_in_range(event_number(run, "await", "time-elapsed", "total"), 1,
                    with_the_hold - SECONDS(1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_the_flag_a_note_says_what_is_left_out),
        cmocka_unit_test(each_call_has_the_threads_that_it_started),
        cmocka_unit_test(a_summary_has_them_too),
        cmocka_unit_test(a_thread_s_own_calls_of_the_region_count_once),
        cmocka_unit_test(processes_count_through_exec_with_their_threads),
        TEST_WITH(a_thread_counts_only_until_each_call_ends, "sleeps"),
        TEST_WITH(a_thread_counts_only_until_each_call_ends, "spins"),
        cmocka_unit_test(the_tree_has_a_lasting_thread_below_each_call_while_it_lasts),
        cmocka_unit_test(a_pool_s_work_for_later_calls_is_said_to_be_missing),
        cmocka_unit_test(so_is_the_work_of_goroutines),
        cmocka_unit_test(a_skipped_call_s_threads_are_skipped),
    };
    const struct CMUnitTest timed[] = {
        cmocka_unit_test(wall_time_passes_once),
        TEST_WITH(a_hold_of_the_only_child_is_not_in_the_wait_for_it, "-e task-clock"),
        TEST_WITH(a_hold_of_the_only_child_is_not_in_the_wait_for_it, "-e ''"),
        TEST_WITH(a_wait_for_children_that_fnstat_sets_up_is_marked, "-e task-clock"),
        TEST_WITH(a_wait_for_children_that_fnstat_sets_up_is_marked, "-e ''"),
    };
    const struct CMUnitTest exact[] = {cmocka_unit_test(instructions_are_inherited)};

    return run_under_each_engine(tests, COUNT_OF(tests)) |
           run_under_engines("trap jump", timed, COUNT_OF(timed)) |
           run_under_engines("exact", exact, COUNT_OF(exact));
}
