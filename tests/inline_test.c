/* Inlined functions and line ranges in random programs whose right counts are known: a sample of
 * tests/soak/accuracy_soak.c. $SEEDS sets how many programs to try for each build. */
#include "support/accuracy.h"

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

/* With a stop on each of its ten million turns, the loop would outlast the time limit. */
static void an_inlined_hot_loop_is_one_call_and_no_stops(void **state)
{
    const char *compiler = *state;

    need_tool(compiler);
    for (int level = 1; level <= 3; level++) {
        shell_ok("%s -g -O%d \"$TESTS/../examples/bench.c\" -o bench", compiler, level);
        struct measured run = measure(0, "timeout 20 " MEASURE_EVENTS "-r sum -r fill ./bench");
        assert_counted(run, "sum", 1, 0);
        assert_counted(run, "fill", 1, 0);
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
        WITH(a_loop_at_the_start_of_a_call_goes_to_its_owner, "gcc"),
        WITH(a_loop_at_the_start_of_a_call_goes_to_its_owner, "clang"),
        WITH(an_inlined_hot_loop_is_one_call_and_no_stops, "gcc"),
        WITH(an_inlined_hot_loop_is_one_call_and_no_stops, "clang"),
    };

    return run_under_each_engine(tests, COUNT_OF(tests));
}
