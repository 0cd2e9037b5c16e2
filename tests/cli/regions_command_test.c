/* `fnstat regions`, as a user runs it. */
#include "binary/image_support.h"

static int build_program(void **state)
{
    (void)state;
    shell_ok("gcc -g -O2 " PROGRAMS "plain.c -o plain");
    return 0;
}

static void rows_are_sorted_and_aligned(void **state)
{
    (void)state;
    assert_string_equal(shell_ok("fnstat regions plain '[imo]*'").out,
                        "name    object  file:line   inline sites\n"
                        "inner   plain   plain.c:4              2\n"
                        "main    plain   plain.c:21             0\n"
                        "middle  plain   plain.c:9              1\n"
                        "outer   plain   plain.c:15             0\n");
}

static void a_pattern_is_a_name_or_any_part_of_one(void **state)
{
    (void)state;
    assert_contains(shell_ok("fnstat regions plain").out, "\n_start ");
    assert_string_equal(shell_ok("fnstat regions plain iddl | cut -d' ' -f1").out,
                        "name\nmiddle\n");
    assert_string_equal(shell_ok("fnstat regions plain inner | awk 'NR > 1 { print $NF }'").out,
                        "2\n");
    assert_contains(shell_ok("fnstat regions -V plain middle").out,
                    "middle in outer at plain.c:18");
}

static void a_bare_name_is_looked_for_on_the_path(void **state)
{
    (void)state;
    assert_contains(
        shell_ok("install -D plain tools/moved && PATH=$PWD/tools:$PATH fnstat regions moved").out,
        "middle");
}

static void control_characters_do_not_reach_the_terminal(void **state)
{
    (void)state;
    shell_ok("objcopy --redefine-sym \"outer=$(printf 'out\\033[2J')\" plain hostile");
    const char *listing = shell_ok("fnstat regions -V hostile").out;
    assert_contains(listing, "out\\x1b[2J");
    assert_lacks(listing, "\033");
}

static void expect_failure(const char *arguments, const char *words)
{
    struct outcome outcome = shell("fnstat regions %s", arguments);

    assert_int_equal(outcome.status, 125);
    assert_string_equal(outcome.out, "");
    assert_contains(outcome.err, words);
}

static void bad_input_is_explained(void **state)
{
    (void)state;
    shell_ok("strip plain -o stripped");
    expect_failure("", "BINARY");
    expect_failure("--nonsense plain", "'--nonsense'");
    expect_failure("plain a b", "quotes");
    expect_failure("no-such-program", "no-such-program: No such file");
    expect_failure(".", "directory");
    expect_failure("plain midlde", "did you mean middle?");
    expect_failure("stripped", "build it with -g");
    expect_failure("plain >/dev/full", "No space left");
    assert_contains(shell_ok("fnstat regions --help").out, "Usage: fnstat regions BINARY");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_are_sorted_and_aligned),
        cmocka_unit_test(a_pattern_is_a_name_or_any_part_of_one),
        cmocka_unit_test(a_bare_name_is_looked_for_on_the_path),
        cmocka_unit_test(control_characters_do_not_reach_the_terminal),
        cmocka_unit_test(bad_input_is_explained),
    };

    return cmocka_run_group_tests(tests, build_program, NULL);
}
