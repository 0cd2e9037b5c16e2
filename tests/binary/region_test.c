/* Each form of region, end to end: what it counts, and how a wrong one is refused. */
#include "support/measure.h"

#define PROGRAMS "\"$TESTS/programs/region\""

static const char *const builds[] = {"gcc -O0", "gcc -O2", "clang -O0", "clang -O2"};

static void build_ranges(const char *compiler)
{
    need_tool(text_starts_with(compiler, "gcc") ? "gcc" : "clang");
    shell_ok("%s -g -I \"$TESTS/cases\" " PROGRAMS "/ranges.c -o ranges", compiler);
}

static void build_names(void)
{
    need_tool("g++");
    build_once("names", "g++ -g -O2 -I \"$TESTS/cases\" " PROGRAMS "/names.cpp -o names");
}

static long line_of(const char *word)
{
    return strtol(shell_ok("grep -n '[*] %s [*]' " PROGRAMS "/ranges.c", word).out, NULL, 10);
}

static const char *lines(const char *start, const char *end)
{
    return keep(text_format("ranges.c:%ld-ranges.c:%ld", line_of(start), line_of(end)));
}

static struct measured check(const char *program, const char *region, uint64_t calls,
                             uint64_t events)
{
    struct measured run = measure(0, MEASURE_EVENTS "-r '%s' ./%s", region, program);

    assert_counted(run, region, calls, events);
    return run;
}

static void assert_refused(const char *arguments, const char *reason)
{
    struct outcome outcome = shell("fnstat -e '' %s", arguments);

    assert_int_equal(outcome.status, STATUS_FAILED);
    assert_contains(outcome.err, reason);
}

static void a_range_ends_when_its_function_does(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(builds); i++) {
        build_ranges(builds[i]);
        check("ranges", lines("early-start", "early-end"), 5, 5);
        check("ranges", lines("guarded-start", "guarded-end"), 5, 5 + 3 * 2);
    }
}

static void longjmp_ends_a_range_and_an_inlined_call(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(builds); i++) {
        build_ranges(builds[i]);
        check("ranges", lines("jump-start", "jump-end"), 5, 5);
        assert_int_equal(region_number(check("ranges", "jumper", 5, 5), "jumper", "unwound"), 5);
    }
}

static void a_line_without_code_moves_on_with_a_note(void **state)
{
    (void)state;
    build_ranges("gcc -O2");
    assert_contains(check("ranges", lines("blank", "early-end"), 5, 5).err, "has no code, so line");
    assert_contains(check("ranges", lines("guarded-start", "guarded-brace"), 5, 5 + 3 * 6).err,
                    "ends where its function does");
}

static void wrong_lines_are_refused(void **state)
{
    (void)state;
    build_ranges("gcc -O2");
    assert_refused("-r ranges.c:11-ranges.c:9999 ./ranges",
                   keep(text_format("its last is on line %ld", line_of("last"))));
    assert_refused("-r rangse.c:11-rangse.c:15 ./ranges", "did you mean ranges.c");
    assert_refused("-r anges.c:11-anges.c:15 ./ranges", "no code comes from a file named anges.c");
    assert_refused("-r ranges.c:1-ranges.c:2 ./ranges", "has no code");
}

static void addresses_must_start_instructions(void **state)
{
    (void)state;
    build_ranges("gcc -O0 -fcf-protection=none");
    uint64_t entry = strtoull(shell_ok("nm ranges | grep ' leaves_early$'").out, NULL, 16);

    /* The function begins with a push of one byte and a move of three. */
    check("ranges", keep(text_format("0x%lx-%lu", entry, entry + 4)), 5, 0);
    check("ranges", keep(text_format("0x%lx-0x%lx", entry + 4, entry + 1)), 5, 5 + 3 * 2);
    assert_refused(keep(text_format("-r 0x%lx-0x%lx ./ranges", entry, entry + 2)),
                   "no instruction starts at");
    assert_refused("-r 0x1-0x2 ./ranges", "no instruction of any function");
}

static void scopes_may_be_dropped_if_one_function_remains(void **state)
{
    (void)state;
    build_names();
    check("names", "only", 2, 0);
    check("names", "left::only(char const*)", 1, 0);
    check("names", "Number::operator*", 1, 0);
    check("names", "operator-", 1, 0);
    assert_refused("-r twin ./names", "left::twin or right::twin");
    assert_refused("-r left::onyl ./names", "did you mean left::only");
    assert_refused("-r libnone:only ./names", "libnone");
}

static void a_glob_has_a_row_for_each_function(void **state)
{
    (void)state;
    build_names();
    struct measured run = measure(0, MEASURE_EVENTS "-r 'left::*' ./names");
    assert_counted(run, "left::twin", 1, 0);
    assert_counted(run, "left::only", 2, 0);
    assert_int_equal(json_array_size(json_object_get(run.result, "regions")), 2);
}

static void perforator_takes_any_substring_of_one_function(void **state)
{
    (void)state;
    build_names();
    assert_contains(shell_ok("fnstat --perforator -e '' -r if_od ./names").out, "time-elapsed");
    assert_refused("--perforator -r twi ./names", "ambiguous");
    assert_refused("-r if_od ./names", "no function named if_od");
}

static void one_inlined_instance_of_a_template_can_be_chosen(void **state)
{
    (void)state;
    build_names();
    check("names", "repeat", 12, 6 * (1 + 3));
    check("names", "repeat<3>", 6, 6 * 3);
}

static void an_exception_ends_an_inlined_call(void **state)
{
    (void)state;
    build_names();
    assert_int_equal(region_number(check("names", "risky", 6, 6 + 3 * 2), "risky", "unwound"), 3);
}

static void clones_count_unless_excluded(void **state)
{
    (void)state;
    shell_ok("gcc -g -O3 " PROGRAMS "/clones.c -o clones");
    shell_ok("nm clones | grep -q scale.constprop");
    check("clones", "scale", 5, 0);
    assert_counted(measure(0, MEASURE_EVENTS "--exclude-clones -r scale ./clones"), "scale", 1, 0);
}

static void verbose_shows_each_inline_site(void **state)
{
    (void)state;
    build_ranges("gcc -O2");
    assert_contains(shell_ok("fnstat -V -s -e '' -r guarded ./ranges").err,
                    "guarded: inlined in calls_guarded at ranges.c:");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_range_ends_when_its_function_does),
        cmocka_unit_test(longjmp_ends_a_range_and_an_inlined_call),
        cmocka_unit_test(a_line_without_code_moves_on_with_a_note),
        cmocka_unit_test(wrong_lines_are_refused),
        cmocka_unit_test(addresses_must_start_instructions),
        cmocka_unit_test(scopes_may_be_dropped_if_one_function_remains),
        cmocka_unit_test(a_glob_has_a_row_for_each_function),
        cmocka_unit_test(perforator_takes_any_substring_of_one_function),
        cmocka_unit_test(one_inlined_instance_of_a_template_can_be_chosen),
        cmocka_unit_test(an_exception_ends_an_inlined_call),
        cmocka_unit_test(clones_count_unless_excluded),
        cmocka_unit_test(verbose_shows_each_inline_site),
    };

    return run_under_each_engine(tests, COUNT_OF(tests));
}
