/* A call belongs to its stack: fibers, goroutines, and the jumps that leave calls behind. The
 * programs in tests/programs/stacks say what is right. Go's panics are in tests/cases. */
#include "support/measure.h"

#define STACKS "\"$TESTS/programs/stacks\""
#define C_FLAGS "-g -O2 -pthread -U_FORTIFY_SOURCE -I \"$TESTS/cases\" "
#define FIBER_REGIONS "-r handle -r descend -r schedule "

static const char *build_fibers(const char *way)
{
    const char *program = keep(text_format("fibers_%s", way));

    build_once("libtransfer.so", "gcc -shared -s " STACKS "/transfer.s -o libtransfer.so");
    build_once(program, keep(text_format("gcc " C_FLAGS "-DBY_%s " STACKS "/fibers.c "
                                         "\"$PWD/libtransfer.so\" -o %s",
                                         way, program)));
    return program;
}

static void assert_fibers(struct measured run, uint64_t threads, uint64_t fibers, uint64_t calls)
{
    assert_string_equal(run.out, "done\n");
    assert_counted(run, "handle", fibers * calls, fibers * calls * 7);
    assert_counted(run, "descend", fibers * calls * 4, fibers * calls * 4);
    assert_counted(run, "schedule", threads, fibers * (6 * calls + 1));
    assert_each_call(run, "handle", fibers * calls, 7);
    assert_each_call(run, "descend", fibers * calls, 4);
    assert_int_equal(event_number(run, "handle", GETPPID, "self"), fibers * calls * 3);
    assert_int_equal(region_number(run, "handle", "unwound"), 0);
    assert_int_equal(region_number(run, "handle", "unfinished"), 0);
}

static void a_fiber_takes_its_calls_from_thread_to_thread(void **state)
{
    need_getppid();
    assert_fibers(measure(0, MEASURE_EVENTS FIBER_REGIONS "./%s 3 20 5", build_fibers(*state)), 3,
                  20, 5);
}

static void signals_do_not_repeat_a_switch(void **state)
{
    need_getppid();
    assert_fibers(
        measure(0, MEASURE_EVENTS FIBER_REGIONS "./%s 2 10 40 timer", build_fibers(*state)), 2, 10,
        40);
}

/* Its switches are then the only way that a thread comes to be in a region. */
static void a_fiber_is_resumed_from_outside_any_region(void **state)
{
    need_getppid();
    struct measured run = measure(0, MEASURE_EVENTS "-r handle ./%s 2 3 10", build_fibers(*state));

    assert_each_call(run, "handle", 30, 7);
}

/* More than the table has slots for. */
static void many_fibers_can_be_suspended_at_once(void **state)
{
    (void)state;
    need_getppid();
    build_once("many_fibers",
               "sed s/^.Lhidden/hidden/\\;s/.Lhidden/hidden/ " STACKS "/transfer.s >named.s && "
               "gcc " C_FLAGS "-DBY_ASSEMBLY " STACKS "/fibers.c named.s -o many_fibers");
    assert_fibers(measure(0, MEASURE_EVENTS FIBER_REGIONS "./many_fibers 2 16000 1"), 2, 16000, 1);
}

static void skipped_calls_stay_skipped_when_resumed(void **state)
{
    (void)state;
    need_getppid();
    struct measured run =
        measure(0, MEASURE_EVENTS "--skip 4 -r handle ./%s 2 6 3", build_fibers("SWAPCONTEXT"));

    assert_counted(run, "handle", 14, 98);
}

static void the_tree_has_each_stack_s_own_callers(void **state)
{
    (void)state;
    need_getppid();
    struct measured run = measure(0, MEASURE_EVENTS "--tree " FIBER_REGIONS "./%s 2 4 2",
                                  build_fibers("SWAPCONTEXT"));

    assert_int_equal(json_array_size(json_object_get(run.result, "tree")), 3);
    assert_contains(tree_totals(run, GETPPID), "[schedule 52]");
    assert_contains(tree_totals(run, GETPPID), "[handle 56][handle>descend 32]");
}

static void boost_context_is_followed(void **state)
{
    (void)state;
    need_getppid();
    need_tool("g++");
    if (shell("g++ -E -x c++ -include boost/context/fiber.hpp /dev/null >/dev/null").status)
        skip_because("it needs Boost.Context");
    build_once("generator", "g++ " C_FLAGS STACKS "/generator.cc -lboost_context -o generator");
    struct measured run = measure(0, MEASURE_EVENTS "-r produce -r consume -r abandon ./generator");

    assert_each_call(run, "produce", 10, 100);
    assert_each_call(run, "consume", 10, 150);
    assert_each_call(run, "abandon", 10, 1);
    assert_int_equal(region_number(run, "abandon", "unwound"), 10);
}

static void builtin_longjmp_ends_the_calls_that_it_leaves(void **state)
{
    need_getppid();
    need_tool(text_starts_with(*state, "gcc") ? "gcc" : "clang");
    shell_ok("%s -g -I \"$TESTS/cases\" " STACKS "/escape.c -o escape", (const char *)*state);
    struct measured run = measure(0, MEASURE_EVENTS "-r work -r guard ./escape");

    assert_each_call(run, "work", 20, 1);
    assert_each_call(run, "guard", 20, 4);
    assert_int_equal(region_number(run, "work", "unwound"), 20);
}

static void a_jump_that_cannot_be_followed_marks_the_row(void **state)
{
    (void)state;
    need_getppid();
    build_once("hidden_escape", "gcc " C_FLAGS STACKS "/escape.c -o hidden_escape");
    struct measured run = measure(0, MEASURE_EVENTS "-r work -r guard ./hidden_escape returns");

    assert_true(event_is_estimated(run, "work", GETPPID));
    assert_each_call(run, "guard", 1, 4);

    run = measure(0, MEASURE_EVENTS "-r work ./hidden_escape exits");
    assert_true(event_is_estimated(run, "work", GETPPID));
    run = measure(0, MEASURE_EVENTS "-r guard ./hidden_escape exits");
    assert_each_call(run, "guard", 1, 4);
}

static void a_goroutine_takes_its_call_to_another_thread(void **state)
{
    (void)state;
    need_getppid();
    need_tool("go");
    build_once("wander", "go build -o wander " STACKS "/wander.go");
    struct measured run = measure(0, MEASURE_EVENTS "-r main.wander -r main.settled ./wander");

    assert_string_equal(run.out, "true\n");
    assert_each_call(run, "main.wander", 1, 2);
    assert_each_call(run, "main.settled", 4, 1);
}

static void each_goroutine_s_call_is_its_own(void **state)
{
    need_getppid();
    need_tool("go");
    build_once("goroutines", "go build -o goroutines " STACKS "/goroutines.go");
    struct measured run =
        measure(0,
                "GOMAXPROCS=%s " MEASURE_EVENTS
                "-r main.handle -r main.quit -r main.linger -r main.main ./goroutines",
                (const char *)*state);

    assert_each_call(run, "main.handle", 80, 4);
    assert_each_call(run, "main.quit", 8, 1);
    assert_each_call(run, "main.linger", 1, 1);
    assert_each_call(run, "main.main", 1, 0);
    assert_int_equal(region_number(run, "main.quit", "unwound"), 8);
    assert_int_equal(region_number(run, "main.linger", "unfinished"), 1);
    if (is_under_exact())
        return;
    /* Parked or not, a call lasts from its entry to its exit. */
    assert_true(event_number(run, "main.handle", "time-elapsed", "min") > 4900000);
    assert_true(event_number(run, "main.main", "time-elapsed", "total") > 49000000);
    assert_true(event_number(run, "main.linger", "time-elapsed", "total") > 49000000);
}

static void a_call_in_c_waits_with_the_goroutine_that_it_calls_back(void **state)
{
    (void)state;
    need_getppid();
    need_tool("go");
    build_once("callback", "go build -o callback " STACKS "/callback.go");
    struct measured run = measure(0, MEASURE_EVENTS "-r through_c ./callback");

    assert_each_call(run, "through_c", 50, 3);
    assert_int_equal(region_number(run, "through_c", "unwound"), 0);
}

/* The scheduler's own functions are then regions too, and most of their calls never return. */
static void measuring_the_go_runtime_changes_no_count(void **state)
{
    (void)state;
    need_getppid();
    need_tool("go");
    build_once("goroutines", "go build -o goroutines " STACKS "/goroutines.go");
    struct measured run =
        measure(0, MEASURE_EVENTS
                "-r main.handle -r gogo -r runtime.mcall -r runtime.schedule -r runtime.newstack "
                "-r 'runtime.gosched*' -r 'runtime.goexit*' -r runtime.park_m ./goroutines");

    assert_each_call(run, "main.handle", 80, 4);
}

#define FOR_EACH_WAY(test)                                                                         \
    TEST_WITH(test, "SWAPCONTEXT"), TEST_WITH(test, "SETCONTEXT"), TEST_WITH(test, "LONGJMP"),     \
        TEST_WITH(test, "ASSEMBLY"), TEST_WITH(test, "INLINE_ASSEMBLY")

int main(void)
{
    const struct CMUnitTest tests[] = {
        FOR_EACH_WAY(a_fiber_takes_its_calls_from_thread_to_thread),
        FOR_EACH_WAY(a_fiber_is_resumed_from_outside_any_region),
        TEST_WITH(signals_do_not_repeat_a_switch, "LONGJMP"),
        TEST_WITH(signals_do_not_repeat_a_switch, "ASSEMBLY"),
        cmocka_unit_test(skipped_calls_stay_skipped_when_resumed),
        cmocka_unit_test(the_tree_has_each_stack_s_own_callers),
        cmocka_unit_test(boost_context_is_followed),
        TEST_WITH(builtin_longjmp_ends_the_calls_that_it_leaves, "gcc -O2"),
        TEST_WITH(builtin_longjmp_ends_the_calls_that_it_leaves, "gcc -O0 -no-pie -fno-pie"),
        TEST_WITH(builtin_longjmp_ends_the_calls_that_it_leaves, "gcc -O2 -fcf-protection"),
        TEST_WITH(builtin_longjmp_ends_the_calls_that_it_leaves, "clang -O2"),
        cmocka_unit_test(a_jump_that_cannot_be_followed_marks_the_row),
        cmocka_unit_test(a_goroutine_takes_its_call_to_another_thread),
        TEST_WITH(each_goroutine_s_call_is_its_own, "1"),
        TEST_WITH(each_goroutine_s_call_is_its_own, "4"),
        cmocka_unit_test(a_call_in_c_waits_with_the_goroutine_that_it_calls_back),
        cmocka_unit_test(measuring_the_go_runtime_changes_no_count),
    };
    const struct CMUnitTest without_stops[] = {
        cmocka_unit_test(many_fibers_can_be_suspended_at_once)};

    return run_under_each_engine(tests, COUNT_OF(tests)) |
           run_under_engines("jump exact", without_stops, COUNT_OF(without_stops));
}
