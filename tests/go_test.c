/* Counters follow threads, and a goroutine need not. Go's stacks and panics are in tests/cases. */
#include "support/measure.h"

static void a_goroutine_that_changes_threads_is_reported(void **state)
{
    (void)state;
    need_tool("go");
    need_perf_events();
    build_once("wander", "go build -o wander \"$TESTS/programs/wander.go\"");
    struct measured run = measure(0, MEASURE "-e page-faults${EVENT:+,$EVENT} "
                                             "-r main.wander -r main.settled ./wander");

    assert_string_equal(run.out, "true\n");
    assert_int_equal(region_number(run, "main.wander", "calls"), 1);
    assert_true(event_is_missing(run, "main.wander", "page-faults"));
    assert_contains(run.err, "main.wander");
    assert_contains(run.err, "goroutine");
    assert_counted(run, "main.settled", 2, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_goroutine_that_changes_threads_is_reported),
    };

    return run_under_each_engine(tests, COUNT_OF(tests));
}
