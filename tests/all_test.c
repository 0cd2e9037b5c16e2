/* --all, --exclude, --tree and --trace. The counts are those in programs/all. */
#include "support/measure.h"

#include <math.h>
#include <signal.h>

#define COMPILE "gcc -g -O2 -pthread -I \"$TESTS/cases\" "
#define PROGRAMS "\"$TESTS\"/programs/all/"
#define TIME "time-elapsed"
#define TABLE "fnstat --engine $ENGINE -e '' "

static void build_family(void)
{
    build_once("family", COMPILE PROGRAMS "family.c -o family");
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

static void assert_family_counted(struct measured run, uint64_t roots)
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
    build_family();
    struct measured run = measure(0, MEASURE_EVENTS "--all ./family threads");

    assert_family_counted(run, 3);
    assert_int_equal(sum_of_selves(run, TIME), event_number(run, "root", TIME, "total"));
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
               COMPILE "-finstrument-functions " PROGRAMS "family.c -o instrumented");
    assert_family_counted(measure(0, MEASURE_EVENTS "--all ./instrumented"), 1);
}

static void a_static_program_counts_the_same(void **state)
{
    (void)state;
    build_once("static", COMPILE "-static " PROGRAMS "family.c -o static");
    assert_family_counted(measure(0, MEASURE_EVENTS "--all ./static threads"), 3);
}

static void all_means_each_executable_under_a_shell(void **state)
{
    (void)state;
    build_family();
    assert_family_counted(measure(0, MEASURE_EVENTS "--all sh -c './family && ./family'"), 2);
}

static void exclude_narrows_all_and_globs_but_not_a_name(void **state)
{
    (void)state;
    build_family();
    struct measured run =
        measure(0, MEASURE_EVENTS "--all -r walk --exclude 'lea?' --exclude walk ./family");

    assert_lacks(row_names(run), " leaf ");
    assert_counted(run, "walk", 4, 7);
    if (counted_event())
        assert_int_equal(event_number(run, "branch", counted_event(), "self"), 10);

    run = measure(0, MEASURE_EVENTS "-r 'l*' --exclude family:leap --exclude libc:linger ./family");
    assert_string_equal(row_names(run), " leaf linger ");
}

static void a_function_that_is_also_named_counts_once(void **state)
{
    (void)state;
    build_family();
    assert_family_counted(measure(0, MEASURE_EVENTS "--all -r leaf --all=family ./family"), 1);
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
    build_family();
    const char *command = TABLE "--all=libc ./family";
    const char *shown = process_finish(process_start_on_terminal(command)).out;

    assert_contains(shown, " more rows: pipe the output");
    assert_contains(shown, " functions were never entered");
    assert_lacks(shell_ok("%s", command).out, " more rows");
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
    };

    return run_under_each_engine(tests, COUNT_OF(tests));
}
