/* What would put a process beyond fnstat's sight: a child that cannot be traced, and a /proc that
 * shows other processes. */
#include "support/measure.h"

enum { UNTRACED_STATUS = 7 };

/* The state is an argument for untraced.c. */
static void an_untraced_child_finds_no_probe(void **state)
{
    build_once("untraced",
               "cd \"$TESTS/programs/exact\" && gcc -O2 -g -D_GNU_SOURCE -I ../../cases "
               "untraced.c shapes.S -o \"$OLDPWD/untraced\"");
    struct measured run =
        measure(UNTRACED_STATUS, MEASURE "-e '' -r triangle ./untraced %s", (const char *)*state);

    assert_int_equal(region_number(run, "triangle", "calls"), 1);
    assert_contains(run.err, "a task that cannot be traced");
}

static void the_proc_of_another_pid_namespace_is_refused(void **state)
{
    (void)state;
    need_namespaces("--pid --fork");
    struct outcome run = shell("unshare -pf " MEASURE "-e '' -r libc:puts echo ran");

    assert_int_equal(run.status, STATUS_FAILED);
    assert_string_equal(run.out, "");
    assert_contains(run.err, "/proc is not mounted for this pid namespace");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_WITH(an_untraced_child_finds_no_probe, ""),
        TEST_WITH(an_untraced_child_finds_no_probe, "shared"),
        cmocka_unit_test(the_proc_of_another_pid_namespace_is_refused),
    };

    return run_under_each_engine(tests, COUNT_OF(tests));
}
