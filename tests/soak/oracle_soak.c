/* The exact engine against the single-stepping oracle, on programs that take it too long for CI. */
#include "soak.h"

#define EXACT "fnstat --exact --json -o result.json "
#define BUILD "gcc -g -O2 -pthread -D_GNU_SOURCE -I \"$TESTS/cases\" \"$TESTS/programs/exact/\""

static void assert_agrees(struct measured run, const char *region, const char *function)
{
    const char *truth = shell_ok("cat truth.csv").out;

    assert_int_equal(event_number(run, region, "instructions", "total"),
                     csv_number(truth, function, "total instructions"));
    assert_int_equal(event_number(run, region, "branch-instructions", "total"),
                     csv_number(truth, function, "total branch-instructions"));
}

/* bash spells out its pid and its parent's, which in a new namespace have one digit. */
static void bash_matches(void **state)
{
    static const char alike[] = "env -i PATH=\"$PATH\" unshare -pf --mount-proc ";
    static const char command[] =
        "/bin/bash -c 'for i in 1 2 3; do s=${s}x$i; a[i]=${s//x/y}; done; exec /bin/true'";

    (void)state;
    need_namespaces("--mount");
    build_once("oracle", BUILD "oracle.c -o oracle");
    shell_ok("%s ./oracle truth.csv -- %s", alike, command);
    assert_agrees(measure(0, "%s" EXACT "%s", alike, command), "(program)", "program");
}

/* jemalloc gives pages back by the clock, and sets up for as many CPUs as it may use. The oracle is
 * slow, and keeps to one. */
static void threads_with_jemalloc_match(void **state)
{
    static const char alike[] = "MALLOC_CONF=dirty_decay_ms:-1,narenas:1 ";

    (void)state;
    build_once("oracle", BUILD "oracle.c -o oracle");
    if (shell(BUILD "churn.c -ljemalloc -o churn").status != 0)
        skip_because("libjemalloc-dev is not installed");
    shell_ok("%s ./oracle -a truth.csv churn=$(nm churn | sed -n 's/ T churn$//p') -- ./churn",
             alike);
    assert_agrees(measure(0, "%s" EXACT "-r churn ./churn", alike), "churn", "churn");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bash_matches),
        cmocka_unit_test(threads_with_jemalloc_match),
    };

    return soak_run_once(tests, COUNT_OF(tests));
}
