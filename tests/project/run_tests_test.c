/* scripts/run-tests, on programs that print what cmocka would. */
#include "support/support.h"

#define BEGIN "echo '[ RUN      ] t'\n"
#define PASS BEGIN "echo '[       OK ] t'\n"
#define FAIL BEGIN "echo 1 != 2; echo '[  FAILED  ] t'\n"
#define BARE_SKIP BEGIN "echo '[  SKIPPED ] t'\n"
#define SKIP BEGIN "echo chatter; echo 'skipped: it needs luck'; echo '[  SKIPPED ] t'\n"

static const char *run_two(const char *first, const char *second, int status, const char *totals)
{
    scratch_write("first", keep(text_format("#!/bin/sh\n%s", first)));
    scratch_write("second", keep(text_format("#!/bin/sh\n%s", second)));

    struct outcome run =
        shell("chmod +x first second && \"$TESTS/../scripts/run-tests\" ./first ./second");
    assert_string_equal(run.err, "");
    if (run.status != status || !text_ends_with(run.out, totals))
        fail_msg("status %d, after:\n%s", run.status, run.out);
    return run.out;
}

static void a_few_skips_pass_and_are_counted_by_their_reason(void **state)
{
    (void)state;
    assert_contains(run_two(PASS SKIP, SKIP PASS, 0, "\n2 passed, 0 failed, 2 skipped\n"),
                    " 2 skipped: it needs luck\n");
}

static void a_failure_fails_the_run_and_is_shown(void **state)
{
    (void)state;
    assert_contains(run_two(PASS PASS, FAIL "exit 1", 1, "\n2 passed, 1 failed, 0 skipped\n"),
                    "  FAILED t\n    1 != 2\n");
}

static void a_program_that_ends_badly_or_in_mid_test_fails(void **state)
{
    (void)state;
    assert_contains(run_two(PASS, PASS "exit 3", 1, "\n2 passed, 1 failed, 0 skipped\n"),
                    "ended with 3");
    run_two(PASS, BEGIN, 1, "\n1 passed, 1 failed, 0 skipped\n");
}

static void a_run_in_which_nothing_passed_fails(void **state)
{
    (void)state;
    assert_contains(run_two(SKIP, SKIP, 1, "\n0 passed, 0 failed, 2 skipped\n"), "No test passed");
    assert_contains(run_two("", "", 1, "\n0 passed, 0 failed, 0 skipped\n"), "No test passed");
    assert_int_equal(shell("\"$TESTS/../scripts/run-tests\"").status, 1);
}

static void a_run_in_which_most_were_skipped_fails(void **state)
{
    (void)state;
    assert_contains(run_two(PASS SKIP, SKIP, 1, "\n1 passed, 0 failed, 2 skipped\n"),
                    "Most tests were skipped");
}

static void a_skip_with_no_reason_is_a_failure(void **state)
{
    (void)state;
    assert_contains(run_two(PASS PASS, SKIP BARE_SKIP, 1, "\n2 passed, 1 failed, 1 skipped\n"),
                    "FAILED t (skipped with no reason)");
}

static void checks_that_were_left_out_are_told_of_once(void **state)
{
    const char *program = "echo 'weakened: no luck'\n" PASS;

    (void)state;
    run_two(program, program, 0,
            ")\nSome checks were left out: no luck\n2 passed, 0 failed, 0 skipped\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_few_skips_pass_and_are_counted_by_their_reason),
        cmocka_unit_test(a_failure_fails_the_run_and_is_shown),
        cmocka_unit_test(a_program_that_ends_badly_or_in_mid_test_fails),
        cmocka_unit_test(a_run_in_which_nothing_passed_fails),
        cmocka_unit_test(a_run_in_which_most_were_skipped_fails),
        cmocka_unit_test(a_skip_with_no_reason_is_a_failure),
        cmocka_unit_test(checks_that_were_left_out_are_told_of_once),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
