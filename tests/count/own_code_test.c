/* Programs that copy or rewrite their code, or need it to stay where it is. */
#include "support/measure.h"

static struct measured measure_own_code(int status, const char *arguments)
{
    build_program("own_code");
    return measure(status, MEASURE "%s", arguments);
}

static void a_copy_of_a_measured_function_runs(void **state)
{
    (void)state;
    struct measured run = measure_own_code(0, "-r constant ./own_code copy");

    assert_string_equal(run.out, "120\n");
    assert_contains(run.err, "runs a copy of measured code");
    assert_int_equal(region_number(run, "constant", "calls"), 1);
}

static void a_breakpoint_in_code_that_the_program_made_is_its_own(void **state)
{
    (void)state;
    assert_string_equal(measure_own_code(0, "-r constant ./own_code trap").out, "45\n");
}

static void probes_go_before_code_is_made_writable(void **state)
{
    const char *arguments = keep(text_format("-r constant ./own_code %s", (char *)*state));
    struct measured run = measure_own_code(STATUS_FAILED, arguments);

    assert_string_equal(run.out, "42\n");
    assert_contains(run.err, "writable");
}

static void probes_stay_when_data_is_made_writable(void **state)
{
    (void)state;
    struct measured run = measure_own_code(0, "-r constant ./own_code data");

    assert_int_equal(region_number(run, "constant", "calls"), 2);
}

static void code_that_is_writable_from_the_start_is_refused(void **state)
{
    (void)state;
    scratch_write("writable.s", ".section .rewritten, \"awx\"\n.globl f\n.type f, @function\n"
                                "f: ret\n.size f, 1\n.section .note.GNU-stack, \"\"\n");
    shell_ok("echo 'void f(void); int main(void) { f(); }' | gcc -x c - -x none writable.s");

    struct outcome run = shell(MEASURE "-r f ./a.out");
    assert_int_equal(run.status, STATUS_FAILED);
    assert_contains(run.err, "its code is writable");
}

static void a_probe_in_a_restartable_sequence_is_refused(void **state)
{
    (void)state;
    build_program("own_code");
    struct outcome run = shell(MEASURE "-r spin ./own_code data");

    assert_int_equal(run.status, STATUS_FAILED);
    assert_contains(run.err, "cannot measure spin: a probe at");
    assert_contains(run.err, "restartable sequence");
}

static void a_jump_beside_a_restartable_sequence_leaves_it_in_place(void **state)
{
    (void)state;
    build_program("own_code");
    skip_if_it_cannot_run("./own_code sequence",
                          "libc has not registered for restartable sequences");
    assert_string_equal(measure_own_code(0, "-r spin_later ./own_code sequence").out, "1\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_copy_of_a_measured_function_runs),
        cmocka_unit_test(a_breakpoint_in_code_that_the_program_made_is_its_own),
        TEST_WITH(probes_go_before_code_is_made_writable, "rewrite"),
        TEST_WITH(probes_go_before_code_is_made_writable, "rewrite-by-instruction"),
        cmocka_unit_test(probes_stay_when_data_is_made_writable),
        cmocka_unit_test(code_that_is_writable_from_the_start_is_refused),
        cmocka_unit_test(a_probe_in_a_restartable_sequence_is_refused),
        cmocka_unit_test(a_jump_beside_a_restartable_sequence_leaves_it_in_place),
    };
    const struct CMUnitTest with_jumps[] = {
        TEST_WITH(probes_go_before_code_is_made_writable, "rewrite-by-syscall"),
    };

    return run_under_engines("trap jump", tests, COUNT_OF(tests)) |
           run_under_engines("jump", with_jumps, COUNT_OF(with_jumps));
}
