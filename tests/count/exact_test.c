/* The exact engine against tests/programs/exact/oracle.c, which single-steps, and against counts
 * that can be worked out from assembly. $SEEDS sets how many random programs to try. */
#include "support/measure.h"
#include "support/ordinary_user.h"

#include <inttypes.h>
#include <signal.h>

#define EXACT "fnstat --exact --json -o result.json "
#define BRANCHES "branch-instructions"

enum { USUAL_SEEDS = 3 };
/* Of storm.S's handler with the trampoline after it. */
enum { TICK_INSTRUCTIONS = 9, TICK_BRANCHES = 1 };

static void build(const char *name, const char *arguments)
{
    build_once(name, keep(text_format("here=$PWD && cd \"$TESTS/programs/exact\" && gcc -g -O2 "
                                      "-pthread -D_GNU_SOURCE -I ../../cases %s -o \"$here/%s\"",
                                      arguments, name)));
}

/* ---- The oracle ---- */

struct truth {
    struct outcome outcome;
    const char *csv;
};

/* `functions` are separated by spaces; none means the whole program. */
static struct truth step_with(const char *flags, const char *functions, const char *command)
{
    build("oracle", "oracle.c");
    struct outcome outcome = shell(
        "set -- %s && ./oracle %s truth.csv $(for f in %s; do nm -C \"$1\" | "
        "sed -n \"s/^\\([0-9a-f]*\\) [Tt] $f\\(([^)]*)\\)\\{0,1\\}\\$/$f=\\1/p\"; done) -- \"$@\"",
        command, flags, functions);

    assert_string_equal(outcome.err, "");
    return (struct truth){outcome, shell_ok("cat truth.csv && rm truth.csv").out};
}

static struct truth step_through(const char *functions, const char *command)
{
    return step_with("", functions, command);
}

static void assert_agrees(struct measured run, const char *region, struct truth truth,
                          const char *function)
{
    static const char *const events[] = {"instructions", BRANCHES};
    static const char *const statistics[] = {"total", "self"};

    assert_true(csv_number(truth.csv, function, "total instructions") > 0);
    for (size_t e = 0; e < COUNT_OF(events); e++) {
        for (size_t s = 0; s < COUNT_OF(statistics); s++) {
            const char *column = keep(text_format("%s %s", statistics[s], events[e]));
            uint64_t stepped = csv_number(truth.csv, function, column);
            uint64_t counted = event_number(run, region, events[e], statistics[s]);
            if (counted != stepped)
                fail_msg("%s has %" PRIu64 " %s, not %" PRIu64, region, counted, column, stepped);
        }
    }
}

/* With NULL for `flags`, each of the functions is named with -r. */
static struct measured check_with(const char *flags, const char *functions, const char *command)
{
    struct truth truth = step_through(functions, command);

    if (!flags)
        flags = keep(text_format("$(printf ' -r %%s' %s)", functions));
    struct measured run = measure(truth.outcome.status, EXACT "%s -- %s", flags, command);
    assert_string_equal(run.out, truth.outcome.out);
    for (char *rest = keep(text_format("%s", functions)); rest;) {
        const char *function = strsep(&rest, " ");
        assert_agrees(run, function, truth, function);
    }
    return run;
}

static struct measured check(const char *functions, const char *command)
{
    return check_with(NULL, functions, command);
}

static void assert_totals(struct measured run, const char *region, uint64_t instructions,
                          uint64_t branches)
{
    assert_int_equal(event_number(run, region, "instructions", "total"), instructions);
    assert_int_equal(event_number(run, region, BRANCHES, "total"), branches);
}

static void the_oracle_agrees_with_counts_made_by_hand(void **state)
{
    enum { CALLS = 8 };

    (void)state;
    build("shapes", "shapes.c shapes.S");
    struct truth truth = step_through("repeats", "./shapes");
    assert_string_equal(truth.outcome.out, shell_ok("./shapes").out);
    assert_int_equal(csv_number(truth.csv, "repeats", "total instructions"), 12 * CALLS);
    assert_int_equal(csv_number(truth.csv, "repeats", "total " BRANCHES), CALLS);

    build("tasks", "tasks.c shapes.S");
    truth = step_through("triangle", "./tasks alone");
    assert_int_equal(csv_number(truth.csv, "triangle", "total instructions"), 50 * 3002);
    assert_int_equal(csv_number(truth.csv, "triangle", "total " BRANCHES), 50 * 1001);
}

/* ---- Counts ---- */

static void assembly_matches(void **state)
{
    build("shapes", "shapes.c shapes.S");
    check(*state, "./shapes");
}

/* Its translations lie far from it, and so cannot address its data as it does. */
static void assembly_at_a_fixed_address_matches(void **state)
{
    (void)state;
    build("low_shapes", "-no-pie shapes.c shapes.S");
    check("relative_operands indirect_calls own_address", "./low_shapes");
}

static void ten_million_additions_are_counted(void **state)
{
    (void)state;
    build("sum", "-fno-tree-vectorize -fcf-protection=none sum.c");
    assert_totals(measure(0, EXACT "-r sum ./sum"), "sum", 50000004, 10000001);
}

/* The state is a folder of tests/cases, then the functions to measure together. */
static void a_case_matches(void **state)
{
    char *functions = keep(text_format("%s", (const char *)*state));
    const char *name = strsep(&functions, " ");
    json_t *facts =
        json_load_file(keep(text_format(SOURCE_ROOT "/tests/cases/%s/case.json", name)), 0, NULL);
    const char *recipe =
        keep(text_format("%s", json_string_value(json_object_get(facts, "build"))));

    json_decref(facts);
    need_tool(keep(strndup(recipe, strcspn(recipe, " "))));
    shell_ok("cp -L \"$TESTS/cases/event.h\" \"$TESTS/cases/%s\"/* . && %s", name, recipe);
    check(functions, "./prog");
}

static void random_programs_match(void **state)
{
    const char *compiler = *state, *wanted = getenv("SEEDS");
    unsigned seeds = wanted ? (unsigned)strtoul(wanted, NULL, 10) : USUAL_SEEDS;

    need_tool(compiler);
    build("generate", "../region/generate.c");
    for (unsigned seed = 1; seed <= seeds; seed++) {
        shell_ok("./generate %u > p.c && %s -g -O%u p.c -o p", seed, compiler, seed % 4);
        check("main f4 f5 f6", "./p");
    }
}

static void all_functions_have_their_self_and_total(void **state)
{
    (void)state;
    build("recursion", "-fno-optimize-sibling-calls ../../cases/recursion/prog.c");
    check_with("--all --exclude '_*'", "main tree ping pong dive", "./recursion");
}

static void the_vdso_is_counted(void **state)
{
    (void)state;
    build("vdso", "vdso.c");
    check("steady", "./vdso");
    assert_true(event_number(measure(0, EXACT "-r read_clock ./vdso"), "read_clock", BRANCHES,
                             "total") > 3);
}

static const char *only_region(struct measured run)
{
    json_t *regions = json_object_get(run.result, "regions");

    assert_int_equal(json_array_size(regions), 1);
    return json_string_value(json_object_get(json_array_get(regions, 0), "name"));
}

static void the_whole_program_matches(void **state)
{
    shell_ok("echo 'int main(void) { return 3; }' | gcc %s -x c - -o whole", (const char *)*state);
    struct truth truth = step_through("", "./whole");
    struct measured run = measure(3, EXACT "./whole");
    assert_agrees(run, only_region(run), truth, "program");
}

static void a_program_with_fibers_matches(void **state)
{
    (void)state;
    build("fibers", "-static fibers.c");
    struct truth truth = step_through("", "./fibers");
    struct measured run = measure(0, EXACT "./fibers");
    assert_agrees(run, only_region(run), truth, "program");
}

/* The state is the compiler, which brings its C library. */
static void threads_that_allocate_match(void **state)
{
    need_tool(*state);
    shell_ok("%s -g -O2 -static -pthread -I \"$TESTS/cases\" \"$TESTS/programs/exact/churn.c\" "
             "-o churn",
             (const char *)*state);
    struct truth truth = step_with("-a", "churn", "./churn 10");
    assert_agrees(measure(0, EXACT "-r churn ./churn 10"), "churn", truth, "churn");
}

static void every_run_gives_the_same_count(void **state)
{
    const char *line = EXACT "sort \"$TESTS/programs/exact/oracle.c\"";
    struct measured first = measure(0, "%s", line);
    const char *region = only_region(first);

    (void)state;
    for (int i = 0; i < 3; i++)
        assert_totals(measure(0, "%s", line), region,
                      event_number(first, region, "instructions", "total"),
                      event_number(first, region, BRANCHES, "total"));
}

static void threads_and_children_add_up(void **state)
{
    /* With main measured too, they are started from translated code. */
    static const char *const regions[] = {"-r triangle", "-r triangle -r main"};
    const uint64_t calls = UINT64_C(7) * 50;

    (void)state;
    build("tasks", "tasks.c shapes.S");
    for (size_t i = 0; i < COUNT_OF(regions); i++) {
        struct measured run = measure(0, EXACT "%s ./tasks", regions[i]);
        assert_int_equal(region_number(run, "triangle", "calls"), calls);
        assert_totals(run, "triangle", calls * 3002, calls * 1001);
    }
}

/* Later processes get the first one's translations. setarch turns randomisation back on. */
static void a_program_that_runs_again_elsewhere_counts_the_same(void **state)
{
    static const char *const functions[] = {"relative_operands", "indirect_calls", "own_address"};

    (void)state;
    build("shapes", "shapes.c shapes.S");
    struct truth truth = step_through("relative_operands indirect_calls own_address", "./shapes");
    struct measured run =
        measure(0, EXACT "-r relative_operands -r indirect_calls -r own_address -r main "
                         "sh -c './shapes; setarch x86_64 ./shapes; ./shapes'");
    assert_string_equal(run.out, keep(text_format("%s%s%s", truth.outcome.out, truth.outcome.out,
                                                  truth.outcome.out)));
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        assert_totals(run, functions[i],
                      3 * csv_number(truth.csv, functions[i], "total instructions"),
                      3 * csv_number(truth.csv, functions[i], "total " BRANCHES));
}

/* ---- Signals ---- */

static void a_fault_counts_only_what_ran(void **state)
{
    (void)state;
    build("faults", "faults.c faults.S");
    struct measured run =
        check("load relative_store call_through jump_through copy illegal", "./faults");
    assert_string_equal(run.out, "right 43\nright 43\nright 43\nright 43\nright 43\nright 43\n");
}

static void a_fatal_fault_keeps_what_ran(void **state)
{
    (void)state;
    build("faults", "faults.c faults.S");
    struct measured run = measure(128 + SIGSEGV, "ulimit -c 0; " EXACT "-r load ./faults fatal");
    assert_totals(run, "load", 3, 0);
}

static void handlers_count_in_the_region_that_they_interrupt(void **state)
{
    uint64_t turns = 0, ticks = 0;

    build("storm", "storm.c storm.S");
    struct measured run = measure(0, EXACT "-r weather ./storm %s", (const char *)*state);
    assert_int_equal(sscanf(run.out, "%" SCNu64 " %" SCNu64, &turns, &ticks), 2);
    assert_totals(run, "weather", 16 + 12 * turns + TICK_INSTRUCTIONS * ticks,
                  1 + 6 * turns + TICK_BRANCHES * ticks);
}

static void a_handler_is_wholly_inside_a_call_or_outside(void **state)
{
    uint64_t calls = 0, ticks = 0;

    (void)state;
    build("storm", "storm.c storm.S");
    struct measured run = measure(0, EXACT "-r brief ./storm brief");
    assert_int_equal(sscanf(run.out, "%" SCNu64 " %" SCNu64, &calls, &ticks), 2);
    assert_int_equal(region_number(run, "brief", "calls"), calls);
    uint64_t ticks_inside = event_number(run, "brief", BRANCHES, "total") - calls;
    assert_in_range(ticks_inside, 0, ticks);
    assert_int_equal(event_number(run, "brief", "instructions", "total"),
                     3 * calls + TICK_INSTRUCTIONS * ticks_inside);
}

/* ---- Machines and refusals ---- */

static void it_needs_no_privilege_and_no_perf_events(void **state)
{
    const char *fnstat = fnstat_as_ordinary_user();

    (void)state;
    build_program("refuse_call");
    build("tasks", "tasks.c shapes.S");
    struct measured run = measure(
        0, "./refuse_call perf error %s --exact --json -o result.json -r triangle ./tasks alone",
        fnstat);
    assert_totals(run, "triangle", UINT64_C(50) * 3002, UINT64_C(50) * 1001);
}

static void asking_for_instructions_chooses_it_without_counters(void **state)
{
    (void)state;
    build_program("refuse_call");
    build("tasks", "tasks.c shapes.S");
    struct measured run = measure(0, "./refuse_call perf error fnstat --json -o result.json "
                                     "-e instructions -r triangle ./tasks alone");
    assert_string_equal(json_string_value(json_object_get(run.result, "engine")), "exact");
    assert_contains(run.err, "note:");
    assert_int_equal(event_number(run, "triangle", "instructions", "total"), 50 * 3002);
    assert_true(event_is_missing(run, "triangle", "time-elapsed"));
}

/* The state is an argument for refused.c, then what the note must say. */
static void it_refuses(void **state)
{
    char *cause = keep(text_format("%s", (const char *)*state));
    const char *what = strsep(&cause, " ");

    build("refused", "-no-pie refused.c");
    skip_if_it_cannot_run(keep(text_format("./refused %s", what)),
                          "this processor or kernel cannot run it");
    struct measured run = measure(7, EXACT "-r attempt ./refused %s", what);
    assert_string_equal(run.out, "42\n");
    assert_contains(run.err, cause);
    assert_true(event_is_missing(run, "attempt", "instructions"));
    assert_true(event_is_missing(run, "attempt", BRANCHES));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_oracle_agrees_with_counts_made_by_hand),
        TEST_WITH(assembly_matches, "triangle"),
        TEST_WITH(assembly_matches, "flags_across_blocks"),
        TEST_WITH(assembly_matches, "flags_across_calls"),
        TEST_WITH(assembly_matches, "keep_flags"),
        TEST_WITH(assembly_matches, "flags_across_calls keep_flags"),
        TEST_WITH(assembly_matches, "loops"),
        TEST_WITH(assembly_matches, "repeats"),
        TEST_WITH(assembly_matches, "indirect_calls"),
        TEST_WITH(assembly_matches, "indirect_calls triangle"),
        TEST_WITH(assembly_matches, "return_and_pop"),
        TEST_WITH(assembly_matches, "pop_arguments"),
        TEST_WITH(assembly_matches, "past_a_lock_prefix"),
        TEST_WITH(assembly_matches, "red_zone"),
        TEST_WITH(assembly_matches, "own_address"),
        TEST_WITH(assembly_matches, "relative_operands"),
        TEST_WITH(assembly_matches, "long_block"),
        TEST_WITH(assembly_matches, "untaken_oddities"),
        cmocka_unit_test(assembly_at_a_fixed_address_matches),
        cmocka_unit_test(ten_million_additions_are_counted),
        TEST_WITH(a_case_matches, "unwind-exception app::thrower app::relay app::catcher"),
        TEST_WITH(a_case_matches, "unwind-longjmp guard attempt risky"),
        TEST_WITH(a_case_matches, "unwind-longjmp risky"),
        TEST_WITH(a_case_matches, "tail-calls front middle back even"),
        TEST_WITH(a_case_matches, "tail-calls front odd"),
        TEST_WITH(a_case_matches, "recursion tree ping dive"),
        TEST_WITH(a_case_matches, "entry-loop-header spin near_top"),
        TEST_WITH(a_case_matches, "library-dlopen main"),
        TEST_WITH(a_case_matches, "library-ifunc main"),
        TEST_WITH(random_programs_match, "gcc"),
        TEST_WITH(random_programs_match, "clang"),
        cmocka_unit_test(all_functions_have_their_self_and_total),
        cmocka_unit_test(the_vdso_is_counted),
        TEST_WITH(the_whole_program_matches, "-static"),
        TEST_WITH(the_whole_program_matches, "-pie"),
        cmocka_unit_test(a_program_with_fibers_matches),
        TEST_WITH(threads_that_allocate_match, "gcc"),
        TEST_WITH(threads_that_allocate_match, "musl-gcc"),
        cmocka_unit_test(every_run_gives_the_same_count),
        cmocka_unit_test(threads_and_children_add_up),
        cmocka_unit_test(a_program_that_runs_again_elsewhere_counts_the_same),
        cmocka_unit_test(a_fault_counts_only_what_ran),
        cmocka_unit_test(a_fatal_fault_keeps_what_ran),
        TEST_WITH(handlers_count_in_the_region_that_they_interrupt, "long"),
        TEST_WITH(handlers_count_in_the_region_that_they_interrupt, "long with-ignored"),
        cmocka_unit_test(a_handler_is_wholly_inside_a_call_or_outside),
        cmocka_unit_test(it_needs_no_privilege_and_no_perf_events),
        cmocka_unit_test(asking_for_instructions_chooses_it_without_counters),
        TEST_WITH(it_refuses, "generated JIT"),
        TEST_WITH(it_refuses, "rewritten rewrites the code"),
        TEST_WITH(it_refuses, "rewritten-outside rewrites the code"),
        TEST_WITH(it_refuses, "replaced the code of"),
        TEST_WITH(it_refuses, "keyed rewrites the code"),
        TEST_WITH(it_refuses, "replaced-outside the code of"),
        TEST_WITH(it_refuses, "keyed-outside rewrites the code"),
        TEST_WITH(it_refuses, "transaction xbegin"),
        TEST_WITH(it_refuses, "far-jump jmp"),
        TEST_WITH(it_refuses, "shadow-stack shadow stack"),
    };

    return run_under_engines("exact", tests, COUNT_OF(tests));
}
