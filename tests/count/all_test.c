/* --all, --exclude, --tree and --trace. The counts are those in programs/all. */
#include "support/measure.h"

#include <math.h>
#include <signal.h>

#define COMPILE "gcc -g -O2 -pthread -I \"$TESTS/cases\" "
#define PROGRAMS "\"$TESTS\"/programs/all/"
#define TIME "time-elapsed"
#define TABLE "fnstat --engine $ENGINE -e '' "

static void build_call_tree(void)
{
    build_once("call_tree", COMPILE PROGRAMS "call_tree.c -o call_tree");
}

static void build_library(void)
{
    build_once("loader", COMPILE "-shared -fPIC -fipa-cp-clone " PROGRAMS "parts.c -o libparts.so"
                                 " && strip libparts.so -o libbare.so && " COMPILE PROGRAMS
                                 "loader.c -o loader -ldl");
}

static const char *text_in(json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static uint64_t number_in(json_t *object, const char *key)
{
    assert_true(json_is_integer(json_object_get(object, key)));
    return (uint64_t)json_integer_value(json_object_get(object, key));
}

/* Each row's name, between spaces. */
static const char *row_names(struct measured run)
{
    json_t *rows = json_object_get(run.result, "regions");
    const char *names = " ";

    for (size_t i = 0; i < json_array_size(rows); i++)
        names = keep(text_format("%s%s ", names, text_in(json_array_get(rows, i), "name")));
    return names;
}

/* $EVENT, or NULL where it cannot be counted. */
static const char *counted_event(void)
{
    const char *event = getenv("EVENT");

    return event && *event ? event : NULL;
}

/* ---- Every function ---- */

static void assert_tree_counted(struct measured run, uint64_t roots)
{
    assert_counted(run, "root", roots, roots * 21);
    assert_counted(run, "branch", roots * 2, roots * 10);
    assert_counted(run, "walk", roots * 4, roots * 7);
    assert_counted(run, "leaf", roots * 4, roots * 12);
    assert_counted(run, "idle", 0, 0);
}

static uint64_t sum_of_selves(struct measured run, const char *event)
{
    return event_number(run, "root", event, "self") + event_number(run, "branch", event, "self") +
           event_number(run, "walk", event, "self") + event_number(run, "leaf", event, "self");
}

static void selves_add_up_across_threads_and_through_recursion(void **state)
{
    (void)state;
    build_call_tree();
    struct measured run = measure(0, MEASURE_EVENTS "%s --all ./call_tree threads",
                                  is_under_exact() ? "-e instructions" : "");
    const char *cost = is_under_exact() ? "instructions" : TIME;

    assert_tree_counted(run, 3);
    assert_int_equal(sum_of_selves(run, cost), event_number(run, "root", cost, "total"));
    if (counted_event()) {
        assert_int_equal(sum_of_selves(run, counted_event()), 3 * 21);
        assert_int_equal(event_number(run, "walk", counted_event(), "self"), 3 * 4);
    }
    assert_lacks(row_names(run), "another_name");
    assert_lacks(row_names(run), " _start ");
    assert_lacks(row_names(run), "0x");
}

static void an_instrumented_program_counts_the_same(void **state)
{
    (void)state;
    build_once("instrumented",
               COMPILE "-finstrument-functions " PROGRAMS "call_tree.c -o instrumented");
    assert_tree_counted(measure(0, MEASURE_EVENTS "--all ./instrumented"), 1);
}

static void a_static_program_counts_the_same(void **state)
{
    (void)state;
    build_once("static", COMPILE "-static " PROGRAMS "call_tree.c -o static");
    assert_tree_counted(measure(0, MEASURE_EVENTS "--all ./static threads"), 3);
}

static void all_means_each_executable_under_a_shell(void **state)
{
    (void)state;
    build_call_tree();
    assert_tree_counted(measure(0, MEASURE_EVENTS "--all sh -c './call_tree && ./call_tree'"), 2);
}

static void exclude_narrows_all_and_globs_but_not_a_name(void **state)
{
    (void)state;
    build_call_tree();
    struct measured run =
        measure(0, MEASURE_EVENTS "--all -r walk --exclude 'lea?' --exclude walk ./call_tree");

    assert_lacks(row_names(run), " leaf ");
    assert_counted(run, "walk", 4, 7);
    if (counted_event())
        assert_int_equal(event_number(run, "branch", counted_event(), "self"), 10);

    run = measure(0, MEASURE_EVENTS
                  "-r 'l*' --exclude call_tree:leap --exclude libc:linger ./call_tree");
    assert_string_equal(row_names(run), " leaf linger ");
}

static void a_function_that_is_also_named_counts_once(void **state)
{
    (void)state;
    build_call_tree();
    assert_tree_counted(measure(0, MEASURE_EVENTS "--all -r leaf --all=call_tree ./call_tree"), 1);
}

static void a_late_library_has_a_row_for_each_function_and_no_other(void **state)
{
    (void)state;
    build_library();
    struct measured run = measure(0, MEASURE_EVENTS "--all=libparts ./loader ./libparts.so");

    assert_contains(shell_ok("nm libparts.so").out, "cloned.constprop");
    assert_counted(run, "enter", 1, 19);
    assert_counted(run, "hidden", 2, 10);
    assert_counted(run, "cloned", 1, 2);
    assert_counted(run, "picked", 1, 7);
    assert_lacks(row_names(run), "cho");
    assert_lacks(row_names(run), ".");
    assert_lacks(row_names(run), " main ");
}

static const char *name_when_stripped(const char *symbol)
{
    const char *address =
        shell_ok("nm libparts.so | grep -e ' %s$' -e ' %s.constprop'", symbol, symbol).out;

    return keep(text_format("libbare.so:0x%llx", strtoull(address, NULL, 16)));
}

static void stripped_functions_go_by_address_and_cold_pieces_have_no_row(void **state)
{
    (void)state;
    build_library();
    struct measured run = measure(0, MEASURE_EVENTS "--all=libbare ./loader ./libbare.so");

    assert_contains(shell_ok("nm libparts.so").out, "frameless.cold");
    assert_counted(run, name_when_stripped("hidden"), 2, 10);
    assert_counted(run, name_when_stripped("cloned"), 1, 2);
    assert_counted(run, name_when_stripped("picked"), 1, 7);
    assert_counted(run, "enter", 1, 19);
    assert_counted(run, "frameless", 1, 0);
    assert_int_equal(json_array_size(json_object_get(run.result, "regions")), 5);

    run = measure(0, MEASURE_EVENTS "-r %s ./loader ./libbare.so", name_when_stripped("hidden"));
    assert_counted(run, name_when_stripped("hidden"), 2, 10);
}

static void only_a_terminal_gets_a_short_table(void **state)
{
    (void)state;
    build_call_tree();
    const char *command = TABLE "--all=libc ./call_tree";
    const char *shown = process_finish(process_start_on_terminal(command)).out;

    assert_contains(shown, " more rows: pipe the output");
    assert_contains(shown, " functions were never entered");
    assert_lacks(shell_ok("%s", command).out, " more rows");
}

/* ---- Trees ---- */

static void the_tree_has_a_node_for_each_path(void **state)
{
    (void)state;
    static const struct {
        const char *path;
        uint64_t calls, total, self;
    } wanted[] = {
        {"/root", 1, 21, 1},     {"/root/branch", 2, 10, 4},   {"/root/branch/leaf", 2, 6, 6},
        {"/root/walk", 4, 7, 4}, {"/root/walk/leaf", 1, 3, 3}, {"/root/leaf", 1, 3, 3},
    };
    enum { THREADS = 3 };
    const char *paths[COUNT_OF(wanted)] = {0};

    build_call_tree();
    struct measured run =
        measure(0, MEASURE_EVENTS "--tree -r root -r branch -r walk -r leaf ./call_tree threads");
    json_t *tree = json_object_get(run.result, "tree");

    assert_int_equal(json_array_size(tree), COUNT_OF(wanted));
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        json_t *node = json_array_get(tree, i);
        const char *above = number_in(node, "depth") ? paths[number_in(node, "parent")] : "";
        size_t match = 0;

        paths[i] = keep(text_format("%s/%s", above, text_in(node, "region")));
        while (match + 1 < COUNT_OF(wanted) && strcmp(wanted[match].path, paths[i]) != 0)
            match++;
        assert_string_equal(paths[i], wanted[match].path);
        assert_int_equal(number_in(node, "calls"), THREADS * wanted[match].calls);
        if (!counted_event())
            continue;
        json_t *counts = json_object_get(json_object_get(node, "events"), counted_event());
        assert_int_equal(number_in(counts, "total"), THREADS * wanted[match].total);
        assert_int_equal(number_in(counts, "self"), THREADS * wanted[match].self);
    }
}

static void the_tree_of_all_functions_is_indented(void **state)
{
    (void)state;
    build_call_tree();
    assert_contains(shell_ok(TABLE
                             "--all --exclude '_*' --exclude '*_*' --tree --no-sort ./call_tree"
                             " | cut -d'|' -f2,4 | tr -d '\\n'")
                        .out,
                    " main       | 1        root     | 1          branch | 2            leaf | 2 ");
}

/* ---- Traces ---- */

struct traced_call {
    const char *name, *ending;
    uint64_t tid;
    long long began_ns, ended_ns;
};
typedef ARRAY(struct traced_call) traced_calls;

static long long nanoseconds_in(json_t *event, const char *key)
{
    return llround(1000 * json_real_value(json_object_get(event, key)));
}

static traced_calls read_trace(void)
{
    json_t *trace = json_loads(shell_ok("cat trace.json && rm trace.json").out, 0, NULL);
    json_t *events = json_object_get(trace, "traceEvents");
    traced_calls calls = {0};

    assert_non_null(events);
    for (size_t i = 0; i < json_array_size(events); i++) {
        json_t *event = json_array_get(events, i);
        long long began = nanoseconds_in(event, "ts");
        array_push(&calls, {keep(text_copy(text_in(event, "name"))),
                            keep(text_copy(text_in(json_object_get(event, "args"), "ending"))),
                            number_in(event, "tid"), began, began + nanoseconds_in(event, "dur")});
    }
    json_decref(trace);
    keep(calls.items);
    return calls;
}

static size_t count_calls(const traced_calls *calls, const char *name, const char *ending)
{
    size_t count = 0;

    array_each (call, calls)
        count += strcmp(call->name, name) == 0 && strcmp(call->ending, ending) == 0;
    return count;
}

static bool holds(const struct traced_call *outer, const struct traced_call *inner)
{
    return outer != inner && outer->tid == inner->tid && outer->began_ns <= inner->began_ns &&
           inner->ended_ns <= outer->ended_ns;
}

static void the_trace_has_each_call_inside_its_callers(void **state)
{
    (void)state;
    build_call_tree();
    measure(0, MEASURE
            "-e '' --trace trace.json -r root -r branch -r walk -r leaf ./call_tree threads");
    traced_calls calls = read_trace();
    size_t sum_of_depths = 0;

    assert_int_equal(calls.count, 3 * (1 + 2 + 4 + 4));
    assert_int_equal(count_calls(&calls, "walk", "returned"), 3 * 4);
    array_each (one, &calls) {
        array_each (other, &calls) {
            sum_of_depths += holds(one, other);
            assert_true(one == other || one->tid != other->tid || holds(one, other) ||
                        holds(other, one) || one->ended_ns <= other->began_ns ||
                        other->ended_ns <= one->began_ns);
        }
    }
    assert_int_equal(sum_of_depths, 3 * (2 * (1 + 2) + (1 + 2 + 3 + 4 + 5) + 1));
}

static void a_long_trace_loses_no_call(void **state)
{
    (void)state;
    build_call_tree();
    assert_contains(shell_ok(TABLE "--trace trace.json -r leaf ./call_tree many").out, "| 5004 ");
    assert_int_equal(read_trace().count, 5004);
}

static void the_trace_survives_a_crash(void **state)
{
    (void)state;
    build_call_tree();
    measure(128 + SIGABRT,
            "ulimit -c 0; " MEASURE "-e '' --all --trace trace.json ./call_tree crash");
    traced_calls calls = read_trace();

    assert_int_equal(count_calls(&calls, "leaf", "returned"), 4);
    assert_int_equal(count_calls(&calls, "leap", "unwound"), 1);
    assert_int_equal(count_calls(&calls, "crash", "unfinished"), 1);
}

static void the_trace_survives_ctrl_c(void **state)
{
    (void)state;
    build_call_tree();
    struct process *fnstat =
        process_start_on_terminal(TABLE "--all --trace trace.json ./call_tree linger");

    process_expect(fnstat, "ready");
    process_send(fnstat, "\003");
    process_expect(fnstat, "| linger");
    assert_int_equal(process_finish(fnstat).status, 128 + SIGINT);

    traced_calls calls = read_trace();
    assert_int_equal(count_calls(&calls, "root", "returned"), 1);
    assert_int_equal(count_calls(&calls, "linger", "unfinished"), 1);
}

static void a_full_disk_fails_the_trace_once_and_leaves_the_summary(void **state)
{
    (void)state;
    static const char *const modes[] = {"", "many"};

    build_call_tree();
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        struct outcome run = shell(TABLE "-r leaf --trace /dev/full ./call_tree %s", modes[i]);
        assert_int_equal(run.status, STATUS_FAILED);
        assert_contains(run.err, "cannot write /dev/full: No space left");
        assert_lacks(strstr(run.err, "/dev/full") + 1, "/dev/full");
        assert_contains(run.out, "| leaf");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(selves_add_up_across_threads_and_through_recursion),
        cmocka_unit_test(an_instrumented_program_counts_the_same),
        cmocka_unit_test(a_static_program_counts_the_same),
        cmocka_unit_test(all_means_each_executable_under_a_shell),
        cmocka_unit_test(exclude_narrows_all_and_globs_but_not_a_name),
        cmocka_unit_test(a_function_that_is_also_named_counts_once),
        cmocka_unit_test(a_late_library_has_a_row_for_each_function_and_no_other),
        cmocka_unit_test(stripped_functions_go_by_address_and_cold_pieces_have_no_row),
        cmocka_unit_test(only_a_terminal_gets_a_short_table),
        cmocka_unit_test(the_tree_has_a_node_for_each_path),
        cmocka_unit_test(the_tree_of_all_functions_is_indented),
    };
    /* The exact engine measures no times. */
    const struct CMUnitTest timed[] = {
        cmocka_unit_test(the_trace_has_each_call_inside_its_callers),
        cmocka_unit_test(a_long_trace_loses_no_call),
        cmocka_unit_test(the_trace_survives_a_crash),
        cmocka_unit_test(the_trace_survives_ctrl_c),
        cmocka_unit_test(a_full_disk_fails_the_trace_once_and_leaves_the_summary),
    };

    return run_under_each_engine(tests, COUNT_OF(tests)) |
           run_under_engines("trap jump", timed, COUNT_OF(timed));
}
