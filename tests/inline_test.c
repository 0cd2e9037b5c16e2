/* Inlined functions and line ranges in random programs that can also count for themselves.
 * $SEEDS sets how many programs to try; it prints how each build fared. */
#include "support/measure.h"

#include <inttypes.h>

#define GETPPID "syscalls:sys_enter_getppid"

enum { USUAL_SEEDS = 3 };

struct score {
    unsigned regions, doubted, wrong_with_doubt, wrong_in_silence, wrong_events;
};

struct truth {
    char region[64];
    uint64_t calls, events;
};
typedef ARRAY(struct truth) truths;

static truths generate(unsigned seed)
{
    const char *text = NULL;
    truths all = {0};
    struct truth truth;
    int length = 0;

    build_once("generate", "gcc \"$TESTS/programs/region/generate.c\" -o generate");
    build_once(keep(text_format("%u", seed)),
               keep(text_format("seed=%u && mkdir $seed && ./generate $seed > $seed/p.c && "
                                "gcc -DTRUTH $seed/p.c -o $seed/truth",
                                seed)));
    for (text = shell_ok("%u/truth", seed).out; *text; text += length) {
        assert_int_equal(sscanf(text, "%63[^,],%" SCNu64 ",%" SCNu64 " %n", truth.region,
                                &truth.calls, &truth.events, &length),
                         3);
        array_push(&all, truth);
    }
    keep(all.items);
    return all;
}

static void score_program(struct score *score, const char *build, unsigned seed)
{
    const char *event = getenv("EVENT"), *flags = "";
    truths all = generate(seed);

    array_each (truth, &all)
        flags = keep(text_format("%s -r %s", flags, truth->region));
    struct measured run = measured_by(shell_ok("%s -g %u/p.c -o p && " MEASURE_EVENTS
                                               "--ignore-missing-regions %s ./p",
                                               build, seed, flags));

    array_each (truth, &all) {
        json_t *row = json_array_get(json_object_get(run.result, "regions"), truth - all.items);
        assert_string_equal(json_string_value(json_object_get(row, "name")), truth->region);
        /* clang leaves no trace of a function whose result is not needed. */
        if (json_is_null(json_object_get(row, "calls")) && truth->events == 0)
            continue;
        bool is_doubted = json_is_true(json_object_get(row, "calls_estimated"));
        bool is_wrong = region_number(run, truth->region, "calls") != truth->calls;
        bool has_wrong_events =
            event && *event && event_number(run, truth->region, GETPPID, "total") != truth->events;

        score->regions++;
        score->doubted += is_doubted;
        score->wrong_with_doubt += is_wrong && is_doubted;
        score->wrong_in_silence += is_wrong && !is_doubted;
        score->wrong_events += has_wrong_events;
        if ((is_wrong && !is_doubted) || has_wrong_events)
            print_message("%s, seed %u: %s is wrong\n", build, seed, truth->region);
    }
}

static struct score score_build(const char *compiler, int level)
{
    const char *build = keep(text_format("%s -O%d", compiler, level)), *wanted = getenv("SEEDS");
    unsigned seeds = wanted ? (unsigned)strtoul(wanted, NULL, 10) : USUAL_SEEDS;
    struct score score = {0};

    need_tool(compiler);
    for (unsigned seed = 1; seed <= seeds; seed++)
        score_program(&score, build, seed);
    print_message("%s: %u regions, %u marked as estimates, of which %u wrong; %u wrong and not "
                  "marked; %u with wrong events\n",
                  build, score.regions, score.doubted, score.wrong_with_doubt,
                  score.wrong_in_silence, score.wrong_events);
    assert_true(score.regions >= seeds * 4);
    return score;
}

static void unoptimised_counts_are_exact(void **state)
{
    struct score score = score_build(*state, 0);

    assert_int_equal(score.doubted + score.wrong_in_silence + score.wrong_events, 0);
}

/* An optimiser can erase a call without trace, or give two functions' code one address. So over
 * many programs a few are wrong; docs/regions.md gives the rates. */
static void optimised_counts_are_right_or_marked(void **state)
{
    for (int level = 1; level <= 3; level++) {
        struct score score = score_build(*state, level);
        assert_true(score.wrong_in_silence <= score.regions / 100);
        assert_true(score.wrong_events <= 1 + score.regions / 100);
        assert_true(score.doubted <= score.regions / 3);
    }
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH(unoptimised_counts_are_exact, "gcc"),
        WITH(unoptimised_counts_are_exact, "clang"),
        WITH(optimised_counts_are_right_or_marked, "gcc"),
        WITH(optimised_counts_are_right_or_marked, "clang"),
        WITH(a_loop_at_the_start_of_a_call_goes_to_its_owner, "gcc"),
        WITH(a_loop_at_the_start_of_a_call_goes_to_its_owner, "clang"),
        WITH(an_inlined_hot_loop_is_one_call_and_no_stops, "gcc"),
        WITH(an_inlined_hot_loop_is_one_call_and_no_stops, "clang"),
    };

    return run_under_each_engine(tests, COUNT_OF(tests));
}
