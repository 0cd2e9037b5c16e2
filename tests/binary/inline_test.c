/* Inlined functions and line ranges in random programs whose right counts are known: a sample of
 * tests/soak/accuracy_soak.c. $SEEDS sets how many programs to try for each build. */
#include "support/accuracy.h"
#include "support/jumping.h"

static struct scores score_build(struct build build, unsigned usual_seeds)
{
    const char *wanted = getenv("SEEDS");
    unsigned seeds = wanted ? (unsigned)strtoul(wanted, NULL, 10) : usual_seeds;
    struct scores scores = {0};

    need_tool(build.compiler);
    for (unsigned seed = 1; seed <= seeds; seed++)
        score_program(&scores, build, seed);
    assert_right_or_marked(scores);
    assert_true(scores.own.rows >= seeds * 4);
    return scores;
}

static void unoptimised_counts_are_exact(void **state)
{
    struct score score = score_build((struct build){"c", *state, "-O0"}, 3).own;

    assert_int_equal(score.marked + score.absent, 0);
}

static void optimised_counts_are_right_or_marked(void **state)
{
    static const char *const levels[] = {"-O1", "-O2", "-O3"};

    for (size_t i = 0; i < COUNT_OF(levels); i++) {
        struct score score = score_build((struct build){"c", *state, levels[i]}, 3).own;
        assert_true(score.marked <= score.rows / 4);
    }
}

static void other_languages_are_right_or_marked(void **state)
{
    struct scores scores = score_build(*(const struct build *)*state, 2);

    assert_true(scores.own.marked <= scores.own.rows / 2);
    assert_true(scores.library.marked < scores.library.rows || !scores.library.rows);
}

/* Each of these once had a count that was wrong and not marked. */
static void hard_programs_are_right_or_marked(void **state)
{
    static const struct {
        struct build build;
        unsigned seed;
    } programs[] = {
        {{"c", "gcc", "-O3"}, 17},     /* an unrolled turn lost its mark */
        {{"c", "clang", "-O1"}, 28},   /* it begins with a function that it calls twice */
        {{"c", "clang", "-O2"}, 20},   /* it begins with a switch of two branches */
        {{"c", "clang", "-O2"}, 1005}, /* the caller's loop has no line */
        {{"c", "clang", "-O2"}, 1006}, /* a range starts with an unrolled call */
        {{"c", "gcc", "-O3"}, 133},    /* two copies were merged, marks and all */
        {{"c", "clang", "-O2"}, 136},  /* its first system call was hoisted from two calls */
        {{"c", "gcc", "-O2"}, 156},    /* a range is left open by a return, in a loop */
        {{"c", "gcc", "-O2"}, 157},    /* a path with no code lost its mark */
        {{"c", "clang", "-O2"}, 169},  /* both it and its caller have an unrolled loop */
        {{"c", "gcc", "-O1"}, 4009},   /* a mark was hoisted above the caller's test */
        {{"c", "clang", "-O2"}, 4008}, /* a range is left open by a return, in an unrolled loop */
        {{"cpp", "g++", "-O3"}, 3000}, /* a line's mark is at the head of the next loop */
        {{"cpp", "g++", "-Os"}, 4001}, /* only its own part is inlined in it */
        {{"c", "clang", "-O2"}, 5007}, /* each unrolled call begins with a loop */
        {{"cpp", "g++", "-O0"}, 5000}, /* it has a handler */
        {{"cpp", "g++", "-O2 -flto"}, 1001},      /* one copy of a range has no marks */
        {{"rs", "rustc", "-Copt-level=z"}, 2003}, /* only calls with constants were inlined */
        {{"go", "go", "-gcflags=-N"}, 2008},      /* one path passes a range's end with no row */
        {{"rs", "rustc", "-O"}, 6},        /* a closure comes before a range; calls share a start */
        {{"rs", "rustc", "-O"}, 90417004}, /* a merged copy left no site in its caller */
        {{"go", "go", ""}, 4},             /* the first test has the caller's line */
    };
    struct scores scores = {0};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        need_tool(programs[i].build.compiler);
        score_program(&scores, programs[i].build, programs[i].seed);
    }
    assert_right_or_marked(scores);
}

static bool calls_are_estimated(struct measured run, const char *region)
{
    return json_is_true(json_object_get(row_named(json_object_get(run.result, "regions"), region),
                                        "calls_estimated"));
}

static void build_removed(const char *compiler)
{
    need_tool(compiler);
    shell_ok("cp \"$TESTS/programs/region/removed.c\" . && "
             "%s -g -O2 -I \"$TESTS/cases\" removed.c -o removed",
             compiler);
}

static void only_functions_that_lost_a_call_are_marked(void **state)
{
    build_removed(*state);
    struct measured run = measure(0, MEASURE_EVENTS "-r trace -r report -r inner ./removed");

    assert_true(calls_are_estimated(run, "trace") || region_number(run, "trace", "calls") == 3);
    assert_true(calls_are_estimated(run, "inner") || region_number(run, "inner", "calls") == 2);
    assert_counted(run, "report", 2, 2);
    assert_false(calls_are_estimated(run, "report"));
}

static void absent_or_changed_source_proves_nothing(void **state)
{
    static const char *const changes[] = {"touch -d tomorrow removed.c",
                                          "sed -i 1d removed.c && touch -d @0 removed.c",
                                          "rm removed.c"};

    build_removed(*state);
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        struct measured run = measure(0, "%s && " MEASURE_EVENTS "-r report ./removed", changes[i]);
        assert_counted(run, "report", 2, 2);
        assert_true(calls_are_estimated(run, "report"));
    }
}

static void an_unrolled_loop_goes_to_its_owner(void **state)
{
    build_removed(*state);
    struct measured run = measure(0, MEASURE_EVENTS "-r turn -r turns -r burst ./removed");

    assert_counted(run, "turn", 3, 9);
    assert_counted(run, "turns", 1, 9);
    assert_counted(run, "burst", 3, 9);
    assert_false(calls_are_estimated(run, "turn") || calls_are_estimated(run, "turns"));
}

/* The loop has ten million turns. Only the jump engine says how many probes fired. */
static void an_inlined_hot_loop_is_one_call_and_no_stops(void **state)
{
    const char *compiler = *state;

    need_tool(compiler);
    for (int level = 1; level <= 3; level++) {
        shell_ok("%s -g -O%d \"$TESTS/../examples/bench.c\" -o bench", compiler, level);
        struct measured run = measure(0, MEASURE_EVENTS "-V -r sum -r fill ./bench");
        if (strstr(run.err, "engine: jump"))
            assert_in_range(probes_fired(run), 4, 10);
        assert_counted(run, "sum", 1, 0);
        assert_counted(run, "fill", 1, 0);
        assert_false(calls_are_estimated(run, "sum") || calls_are_estimated(run, "fill"));
    }
}

static void a_loop_at_the_start_of_a_call_goes_to_its_owner(void **state)
{
    const char *compiler = *state;

    need_tool(compiler);
    shell_ok("%s -g -O2 -I \"$TESTS/cases\" \"$TESTS/programs/region/loops.c\" -o loops", compiler);
    struct measured run = measure(0, MEASURE_EVENTS "-r halve -r drain ./loops");
    assert_counted(run, "halve", 6, 6);
    assert_counted(run, "drain", 1, 6);
}

#define WITH(test, compiler)                                                                       \
    {                                                                                              \
#test " with " compiler, test, NULL, NULL, compiler                                        \
    }

#define IN(language, compiler, flags)                                                              \
    ((struct CMUnitTest){"other_languages_are_right_or_marked with " compiler,                     \
                         other_languages_are_right_or_marked, NULL, NULL,                          \
                         &(struct build){language, compiler, flags}})

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH(unoptimised_counts_are_exact, "gcc"),
        WITH(unoptimised_counts_are_exact, "clang"),
        WITH(optimised_counts_are_right_or_marked, "gcc"),
        WITH(optimised_counts_are_right_or_marked, "clang"),
        IN("cpp", "g++", "-O2"),
        IN("cpp", "clang++", "-O2"),
        IN("rs", "rustc", "-O"),
        IN("go", "go", ""),
        cmocka_unit_test(hard_programs_are_right_or_marked),
        WITH(only_functions_that_lost_a_call_are_marked, "gcc"),
        WITH(only_functions_that_lost_a_call_are_marked, "clang"),
        WITH(absent_or_changed_source_proves_nothing, "gcc"),
        WITH(absent_or_changed_source_proves_nothing, "clang"),
        WITH(an_unrolled_loop_goes_to_its_owner, "gcc"),
        WITH(an_unrolled_loop_goes_to_its_owner, "clang"),
        WITH(a_loop_at_the_start_of_a_call_goes_to_its_owner, "gcc"),
        WITH(a_loop_at_the_start_of_a_call_goes_to_its_owner, "clang"),
        WITH(an_inlined_hot_loop_is_one_call_and_no_stops, "gcc"),
        WITH(an_inlined_hot_loop_is_one_call_and_no_stops, "clang"),
    };

    return run_under_each_engine(tests, COUNT_OF(tests));
}
