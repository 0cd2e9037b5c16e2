/* Which code is a function, and which ways into it are calls, whatever the compiler made of it. */
#include "support/measure.h"

#define PROGRAMS "\"$TESTS/programs/function\""

struct count {
    const char *region;
    uint64_t calls, events;
};

/* Returns the program's name. Each is built once, for all the engines. */
static const char *built(const char *source, const char *compiler)
{
    const char *program =
        keep(text_format("p%016jx", (uintmax_t)(text_hash(source) + 3 * text_hash(compiler))));

    need_tool(keep(text_copy_part(compiler, strcspn(compiler, " "))));
    if (strstr(compiler, "-fuse-ld=lld"))
        need_tool("ld.lld");
    build_once(program, keep(text_format("%s %s " PROGRAMS "/%s -o %s", compiler,
                                         text_ends_with(source, ".rs") ? "--edition 2021"
                                                                       : "-I \"$TESTS/cases\"",
                                         source, program)));
    return program;
}

static json_t *row_of(struct measured run, const char *region)
{
    json_t *row = NULL;
    size_t index = 0;

    json_array_foreach(json_object_get(run.result, "regions"), index,
                       row) if (strcmp(json_string_value(json_object_get(row, "name")), region) ==
                                0) return row;
    fail_msg("there is no row for %s", region);
    return NULL;
}

/* "" if `calls` is not marked. */
static const char *doubt_of(struct measured run, const char *region)
{
    const char *reason = json_string_value(json_object_get(row_of(run, region), "calls_reason"));

    return reason ? reason : "";
}

static struct measured measured_with(const char *options, const char *program)
{
    return measure(0, MEASURE_EVENTS "%s ./%s", options, program);
}

/* Without options, each region is asked for by name. The list ends with an empty one. */
static struct measured check_counts(const char *program, const char *options,
                                    const struct count *counts)
{
    const char *names = "";

    for (const struct count *count = counts; count->region; count++)
        names = keep(text_format("%s -r '%s'", names, count->region));

    struct measured run = measured_with(options ? options : names, program);
    for (const struct count *count = counts; count->region; count++)
        assert_counted(run, count->region, count->calls, count->events);
    return run;
}

static struct measured check_exact(const char *program, const char *options,
                                   const struct count *counts)
{
    struct measured run = check_counts(program, options, counts);

    for (const struct count *count = counts; count->region; count++)
        assert_string_equal(doubt_of(run, count->region), "");
    return run;
}

#define COUNTS(...) ((const struct count[]){__VA_ARGS__, {0}})

static void a_coroutine_is_all_of_its_body_and_has_the_calls_in_the_source(void **state)
{
    const char *program = built("coroutines.cpp", *state);
    const struct count *counts = COUNTS(
        {"produce", 10, 40}, {"shop::Shelf::list", 10, 30}, {"child", 10, 70}, {"parent", 10, 30},
        {"abandoned", 10, 10}, {"moved", 10, 30}, {"throws", 10, 10}, {"nested", 30, 30});

    check_exact(program, NULL, counts);
    check_exact(program, "--all --exclude 'std::*' --exclude 'Task::*'", counts);
    check_counts(program, NULL, COUNTS({"inlined", 10, 40}));
}

static void an_async_fn_is_all_of_its_body_and_has_the_calls_in_the_source(void **state)
{
    const char *program = built("futures.rs", *state);
    const struct count *counts = COUNTS({"futures::handle", 10, 60}, {"futures::boxed", 10, 10});

    check_exact(program, NULL, counts);
    check_exact(program, "-r 'futures::[hb]*'", counts);
    check_counts(program, NULL, COUNTS({"leaf", 20, 40}));
}

static void the_closure_of_an_async_fn_counts_polls(void **state)
{
    (void)state;
    check_exact(built("futures.rs", "rustc -g"), NULL, COUNTS({"handle::{closure}", 40, 60}));
}

static void a_call_through_several_variants_is_one_call(void **state)
{
    const char *program = built("variants.cpp", *state);

    check_counts(program, NULL,
                 COUNTS({"Cart::Cart", 30, 30}, {"Cart::~Cart", 30, 30}, {"Chain::Chain", 30, 30},
                        {"Chain::~Chain", 30, 30}, {"Large::~Large", 20, 60},
                        {"Both::weigh", 20, 20}, {"Both::self", 10, 10}));
}

static void operator_new_is_the_librarys_too_and_its_overloads_make_one_call(void **state)
{
    check_counts(built("allocations.cpp", *state), NULL,
                 COUNTS({"operator new", 30, 10}, {"operator delete", 20, 0}));
}

static void an_inlined_function_is_the_librarys_too_unless_it_is_static(void **state)
{
    check_counts(built("linked.c", *state), NULL,
                 COUNTS({"atoi", 15, 0}, {"read", 10, 0}, {"error", 10, 10}));
}

static void a_call_through_an_interposer_is_one_call(void **state)
{
    (void)state;
    const char *library = built("interposer.c", "gcc -g -O2 -shared -fPIC");
    const char *program =
        built("linked.c",
              keep(text_format("gcc -g -O2 -U_FORTIFY_SOURCE -Wl,--no-as-needed ./%s", library)));

    check_counts(program, NULL, COUNTS({"read", 10, 10}));
    check_counts(program, NULL, COUNTS({"libc:read", 10, 0}));
}

static void ifuncs_that_may_pick_one_body_name_each_other(void **state)
{
    (void)state;
    struct measured run = measured_with("-r libc:memcpy -r libc:memset -r malloc -r libc:index",
                                        built("linked.c", "gcc -g -O2 -U_FORTIFY_SOURCE"));

    assert_contains(doubt_of(run, "libc:memcpy"), "memmove");
    assert_string_equal(doubt_of(run, "libc:memset"), "");
    assert_string_equal(doubt_of(run, "libc:index"), "");
    assert_lacks(doubt_of(run, "malloc"), "__libc_malloc");
}

static void a_bare_name_is_placed_by_its_lines(void **state)
{
    const char *program = built("bare.cpp", *state);

    check_counts(program, NULL,
                 COUNTS({"bank::step", 15, 30}, {"local", 15, 15}, {"repeat", 15, 35}));
    check_exact(program, NULL, COUNTS({"shop::step", 15, 15}, {"gone", 10, 10}));
    check_exact(program, "-r 'shop::*'", COUNTS({"shop::step", 15, 15}, {"shop::local", 15, 15}));
}

static void a_bare_name_whose_scope_is_unknown_is_marked(void **state)
{
    (void)state;
    struct measured run = check_counts(built("bare.cpp", "clang++ -O2 -gline-tables-only"), NULL,
                                       COUNTS({"shop::gone", 10, 10}));

    assert_contains(doubt_of(run, "shop::gone"), "only line tables");
}

static const struct count copies[] = {
    {"restock", 100, 100}, {"reorder", 100, 200}, {"sum", 100, 300}, {"split", 100, 107}, {0},
};

static void versions_slots_and_sections_are_the_function(void **state)
{
    const char *program = built("copies.c", *state);

    check_exact(program, NULL, copies);
    check_exact(program, "--all", copies);
    check_exact(program, "-r '[rs]*'", copies);
}

static void a_jump_to_the_cold_part_is_no_call(void **state)
{
    (void)state;
    need_tool("llvm-profdata");
    build_once("copies.profdata",
               keep(text_format("LLVM_PROFILE_FILE=copies.profraw ./%s train && "
                                "llvm-profdata merge copies.profraw -o copies.profdata",
                                built("copies.c", "clang -O2 -fprofile-generate"))));

    const char *program =
        built("copies.c", "clang -g -O2 -fprofile-use=copies.profdata -fsplit-machine-functions");
    shell_ok("nm %s | grep -q split.cold", program);
    check_exact(program, NULL, copies);
}

static void without_debug_data_calls_is_a_lower_bound(void **state)
{
    (void)state;
    const char *program = built("copies.c", "gcc -O2");

    assert_contains(doubt_of(check_counts(program, NULL, copies), "sum"), "lower bound");
    assert_contains(doubt_of(check_counts(program, "-r '[rs]*'", copies), "sum"), "lower bound");
    assert_contains(doubt_of(check_counts(program, "--all", copies), "sum"), "lower bound");
}

static void all_marks_a_function_that_is_inlined_too(void **state)
{
    struct measured run =
        check_counts(built("bare.cpp", *state), "--all", COUNTS({"shop::step", 5, 5}));

    assert_contains(doubt_of(run, "shop::step"), "lower bound");
    assert_string_equal(doubt_of(run, "main"), "");
}

static void a_symbol_that_is_not_placed_marks_the_row(void **state)
{
    (void)state;
    need_tool("objcopy");
    build_once("strange", keep(text_format("objcopy --redefine-sym complain=sum.future.7 "
                                           "%s strange",
                                           built("copies.c", "gcc -g -O2"))));

    struct measured run = measured_with("-r sum -r split", "strange");
    assert_contains(doubt_of(run, "sum"), "sum.future.7");
    assert_string_equal(doubt_of(run, "split"), "");
    assert_contains(doubt_of(measured_with("--all", "strange"), "sum"), "sum.future.7");
}

static void twins_that_the_linker_folded_are_told_apart_by_their_callers(void **state)
{
    const char *program = built("twins.c", *state);

    shell_ok("test $(nm %s | grep -E ' (rare|common)$' | cut -c-16 | sort -u | wc -l) = 1",
             program);
    check_exact(program, NULL, COUNTS({"rare", 11, 11}, {"common", 100, 100}, {"real", 11, 44}));

    struct measured run = measured_with("-r rare_pointed -r first -r second -r 'comm?n'", program);
    assert_contains(doubt_of(run, "rare_pointed"), "common_pointed");
    assert_contains(doubt_of(run, "common"), "rare");
    assert_contains(doubt_of(run, "first"), "holds_");
    assert_contains(doubt_of(run, "second"), "holds_");
}

static void twins_that_the_compiler_merged_name_each_other(void **state)
{
    (void)state;
    struct measured run = measured_with("-r rare_static -r common_static -r other_name",
                                        built("twins.c", "gcc -g -O2"));

    assert_contains(doubt_of(run, "rare_static"), "common_static");
    assert_contains(doubt_of(run, "common_static"), "rare_static");
    assert_counted(run, "other_name", 11, 44);
    assert_string_equal(doubt_of(run, "other_name"), "");

    run = measured_with("--all", built("twins.c", "clang -g -O2 -Xclang -fmerge-functions"));
    assert_contains(doubt_of(run, "rare"), "common");
    assert_contains(doubt_of(run, "common"), "rare");
}

static void recursion_that_became_a_loop_is_a_lower_bound(void **state)
{
    const char *program = built("recursive.c", *state);
    const char *const options[] = {
        "-r fibonacci -r count_down -r walk -r retry -r by_macro -r ping", "--all"};

    for (size_t i = 0; i < COUNT_OF(options); i++) {
        struct measured run = check_exact(program, options[i], COUNTS({"walk", 32, 32}));
        assert_contains(doubt_of(run, "fibonacci"), "into a loop");
        assert_contains(doubt_of(run, "count_down"), "into a loop");
        assert_contains(doubt_of(run, "retry"), "into a loop");
        assert_contains(doubt_of(run, "by_macro"), "into a loop");
        assert_contains(doubt_of(run, "ping"), "into a loop");
    }
}

static void touching_the_source_does_not_lose_that_mark(void **state)
{
    (void)state;
    shell_ok("gcc -g -O2 -I \"$TESTS/cases\" \"$TESTS/programs/function/recursive.c\" -o older && "
             "touch -d 2001-01-01 older");

    assert_contains(doubt_of(measure(0, MEASURE_EVENTS "-r count_down ./older"), "count_down"),
                    "source is newer");
}

static void recursion_that_is_kept_is_not_marked(void **state)
{
    (void)state;
    check_exact(built("recursive.c", "gcc -g -O1"), NULL,
                COUNTS({"fibonacci", 177, 177}, {"count_down", 11, 0}, {"retry", 4, 0},
                       {"by_macro", 11, 0}, {"ping", 11, 0}));
}

static void a_librarys_function_of_more_scopes_may_not_be_the_one_meant(void **state)
{
    (void)state;
    const char *options = "-r ios_base::imbue";

    assert_contains(
        doubt_of(measured_with(options, built("allocations.cpp", "g++ -O2")), "ios_base::imbue"),
        "more scopes");
    assert_string_equal(
        doubt_of(measured_with(options, built("allocations.cpp", "g++ -g -O2")), "ios_base::imbue"),
        "");
}

#define CFI                                                                                        \
    "clang -g -O2 -fuse-ld=lld -fvisibility=hidden -fsanitize=cfi-icall -fno-sanitize-ignorelist"
#define ICF " -g -O2 -ffunction-sections -fuse-ld=lld -Wl,--icf=all"

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_WITH(a_coroutine_is_all_of_its_body_and_has_the_calls_in_the_source,
                  "g++ -std=c++20 -g -O0"),
        TEST_WITH(a_coroutine_is_all_of_its_body_and_has_the_calls_in_the_source,
                  "g++ -std=c++20 -g -O2"),
        TEST_WITH(a_coroutine_is_all_of_its_body_and_has_the_calls_in_the_source,
                  "clang++ -std=c++20 -g -O2"),
        TEST_WITH(an_async_fn_is_all_of_its_body_and_has_the_calls_in_the_source, "rustc -g -O"),
        TEST_WITH(an_async_fn_is_all_of_its_body_and_has_the_calls_in_the_source, "rustc -g"),
        TEST_WITH(an_async_fn_is_all_of_its_body_and_has_the_calls_in_the_source,
                  "rustc -g -O -Crelocation-model=static"),
        cmocka_unit_test(the_closure_of_an_async_fn_counts_polls),
        TEST_WITH(a_call_through_several_variants_is_one_call, "g++ -g -O2"),
        TEST_WITH(a_call_through_several_variants_is_one_call, "g++ -g -Os"),
        TEST_WITH(a_call_through_several_variants_is_one_call, "g++ -g -Os -fno-inline"),
        TEST_WITH(a_call_through_several_variants_is_one_call, "clang++ -g -O2"),
        TEST_WITH(operator_new_is_the_librarys_too_and_its_overloads_make_one_call, "g++ -g -O0"),
        TEST_WITH(operator_new_is_the_librarys_too_and_its_overloads_make_one_call, "g++ -g -O2"),
        TEST_WITH(an_inlined_function_is_the_librarys_too_unless_it_is_static,
                  "gcc -g -O2 -U_FORTIFY_SOURCE"),
        TEST_WITH(an_inlined_function_is_the_librarys_too_unless_it_is_static,
                  "gcc -g -O2 -D_FORTIFY_SOURCE=2"),
        cmocka_unit_test(a_call_through_an_interposer_is_one_call),
        cmocka_unit_test(ifuncs_that_may_pick_one_body_name_each_other),
        TEST_WITH(a_bare_name_is_placed_by_its_lines, "clang++ -O2 -gline-tables-only"),
        TEST_WITH(a_bare_name_is_placed_by_its_lines, "g++ -O2 -g1"),
        cmocka_unit_test(a_bare_name_whose_scope_is_unknown_is_marked),
        TEST_WITH(versions_slots_and_sections_are_the_function, "gcc -g -O2 -DVERSIONS"),
        TEST_WITH(versions_slots_and_sections_are_the_function, "clang -g -O2 -DVERSIONS"),
        TEST_WITH(versions_slots_and_sections_are_the_function,
                  "clang -g -O2 -fbasic-block-sections=all"),
        TEST_WITH(versions_slots_and_sections_are_the_function, CFI " -flto"),
        TEST_WITH(versions_slots_and_sections_are_the_function, CFI " -flto=thin"),
        cmocka_unit_test(a_jump_to_the_cold_part_is_no_call),
        cmocka_unit_test(without_debug_data_calls_is_a_lower_bound),
        TEST_WITH(all_marks_a_function_that_is_inlined_too, "clang++ -O2 -gline-tables-only"),
        TEST_WITH(all_marks_a_function_that_is_inlined_too, "g++ -O2 -g1"),
        cmocka_unit_test(a_symbol_that_is_not_placed_marks_the_row),
        TEST_WITH(twins_that_the_linker_folded_are_told_apart_by_their_callers,
                  "gcc -fno-ipa-icf" ICF),
        TEST_WITH(twins_that_the_linker_folded_are_told_apart_by_their_callers, "clang" ICF),
        cmocka_unit_test(twins_that_the_compiler_merged_name_each_other),
        TEST_WITH(recursion_that_became_a_loop_is_a_lower_bound, "gcc -g -O2"),
        TEST_WITH(recursion_that_became_a_loop_is_a_lower_bound, "clang -g -O2"),
        cmocka_unit_test(touching_the_source_does_not_lose_that_mark),
        cmocka_unit_test(recursion_that_is_kept_is_not_marked),
        cmocka_unit_test(a_librarys_function_of_more_scopes_may_not_be_the_one_meant),
    };

    return run_under_each_engine(tests, COUNT_OF(tests));
}
