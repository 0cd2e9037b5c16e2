/* Programs that do unusual things run as they do alone, and a count that suffers is reported. */
#include "support/measure.h"

static struct measured measure_habit(int status, const char *regions, const char *habit)
{
    build_program("habits");
    return measure(status, MEASURE_EVENTS "%s ./habits %s", regions, habit);
}

static void a_child_keeps_its_trap_handler_though_another_thread_hits_probes(void **state)
{
    (void)state;
    assert_string_equal(measure_habit(0, "-r leaf", "fork-beside-probes").out, "0\n");
}

static void a_child_that_can_open_no_descriptor_runs_on(void **state)
{
    (void)state;
    assert_string_equal(measure_habit(0, "-r work -r leaf", "fork-without-descriptors").out, "3\n");
}

static void probes_work_with_alignment_checks_on(void **state)
{
    (void)state;
    struct measured run = measure_habit(0, "-r work -r leaf", "alignment-check");

    assert_string_equal(run.out, "6\n");
    assert_counted(run, "leaf", 1, 0);
}

static void a_program_may_rewrite_a_function_that_has_probes(void **state)
{
    (void)state;
    struct measured run =
        measure_habit(is_under_exact() ? 0 : STATUS_FAILED, "-r constant", "rewrite");

    assert_string_equal(run.out, "42\n");
    assert_contains(run.err, is_under_exact() ? "rewrites the code" : "writable");
}

static void probes_that_the_program_drops_are_reported(void **state)
{
    struct measured run = measure_habit(STATUS_FAILED, "-r constant", *state);

    assert_string_equal(run.out, "80\n");
    assert_contains(run.err, "calls may be missing");
}

static void code_that_changes_behind_its_translation_voids_the_counts(void **state)
{
    build_program("habits");
    skip_if_it_cannot_run("./habits poke-code",
                          "this kernel does not let a program write to its code through /proc");
    struct measured run = measure_habit(0, "-r work", *state);

    assert_string_equal(run.out, "40\n");
    assert_contains(run.err, "may have run what it used to be");
}

static void a_call_ends_though_its_tail_callee_pops_the_arguments(void **state)
{
    (void)state;
    struct measured run = measure_habit(0, "-r popper", "pop-arguments");

    assert_counted(run, "popper", 5, 0);
    assert_int_equal(region_number(run, "popper", "unfinished"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_child_keeps_its_trap_handler_though_another_thread_hits_probes),
        cmocka_unit_test(a_child_that_can_open_no_descriptor_runs_on),
        cmocka_unit_test(probes_work_with_alignment_checks_on),
        cmocka_unit_test(a_program_may_rewrite_a_function_that_has_probes),
        TEST_WITH(probes_that_the_program_drops_are_reported, "drop-code"),
        TEST_WITH(probes_that_the_program_drops_are_reported, "drop-code after-main"),
        cmocka_unit_test(a_call_ends_though_its_tail_callee_pops_the_arguments),
    };
    const struct CMUnitTest translated[] = {
        TEST_WITH(code_that_changes_behind_its_translation_voids_the_counts, "poke-code"),
        TEST_WITH(code_that_changes_behind_its_translation_voids_the_counts,
                  "poke-code after-main"),
    };

    return run_under_engines("trap jump exact", tests, COUNT_OF(tests)) |
           run_under_engines("exact", translated, COUNT_OF(translated));
}
