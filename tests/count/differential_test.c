/* Random programs give the same output and the same counts under the trap and the jump engine.
 * $SEEDS sets how many to try for each compiler and level. */
#include "support/jumping.h"

enum { USUAL_SEEDS = 1, LEVELS = 4 };

/* Leaves SEED/calls.c, and in SEED/regions the options for its inlined functions and ranges. */
static void generate(unsigned seed)
{
    build_once("generate", "gcc \"$TESTS/programs/region/generate.c\" -o generate && "
                           "gcc \"$TESTS/programs/jump/generate_calls.c\" -o generate_calls");
    shell_ok("mkdir %1$u && ./generate %1$u > %1$u/p.c && ./generate_calls %1$u > %1$u/calls.c && "
             "gcc -DTRUTH %1$u/p.c -o truth && ./truth | sed 's/^/-r /; s/,.*//' > %1$u/regions",
             seed);
}

static const char *as_text(json_t *value)
{
    return value ? keep(json_dumps(value, JSON_ENCODE_ANY)) : "missing";
}

/* All of a row that does not depend on time. */
static const char *describe_row(json_t *row)
{
    static const char *const fields[] = {"name", "calls", "calls_estimated", "unwound",
                                         "unfinished"};
    static const char *const statistics[] = {"total", "self", "min", "p50", "max"};
    json_t *event = json_object_get(json_object_get(row, "events"), getenv("EVENT"));
    const char *text = "";

    for (size_t i = 0; i < COUNT_OF(fields); i++)
        text = keep(
            text_format("%s %s=%s", text, fields[i], as_text(json_object_get(row, fields[i]))));
    for (size_t i = 0; event && i < COUNT_OF(statistics); i++)
        text = keep(text_format("%s %s=%s", text, statistics[i],
                                as_text(json_object_get(event, statistics[i]))));
    return text;
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

struct rows {
    ARRAY(const char *) texts; /* sorted */
    uint64_t calls;
};

static struct rows count_under(const char *engine, const char *options, const char *output)
{
    struct measured run = measured_by(shell_ok(
        "ENGINE=%s; " MEASURE_EVENTS "-V --ignore-missing-regions %s ./p", engine, options));
    json_t *regions = json_object_get(run.result, "regions");
    struct rows rows = {0};

    assert_string_equal(run.out, output);
    assert_string_equal(json_string_value(json_object_get(run.result, "engine")), engine);
    if (strcmp(engine, "jump") == 0)
        assert_jumped(run, 25);
    for (size_t i = 0; i < json_array_size(regions); i++) {
        json_t *row = json_array_get(regions, i);
        array_push(&rows.texts, describe_row(row));
        rows.calls += json_integer_value(json_object_get(row, "calls"));
    }
    array_sort(&rows.texts, compare_texts);
    keep(rows.texts.items);
    return rows;
}

static void assert_engines_agree(const char *build, const char *options)
{
    const char *output = shell_ok("./p").out;
    struct rows trap = count_under("trap", options, output);
    struct rows jump = count_under("jump", options, output);

    assert_true(trap.calls > 0);
    assert_int_equal(jump.texts.count, trap.texts.count);
    for (size_t i = 0; i < trap.texts.count && i < jump.texts.count; i++)
        if (strcmp(trap.texts.items[i], jump.texts.items[i]) != 0)
            fail_msg("%s, with %s:\ntrap:%s\njump:%s", build, options, trap.texts.items[i],
                     jump.texts.items[i]);
}

static void the_engines_agree_on_random_programs(void **state)
{
    const char *compiler = *state, *wanted = getenv("SEEDS");
    unsigned seeds = wanted ? (unsigned)strtoul(wanted, NULL, 10) : USUAL_SEEDS;

    need_jump_engine();
    need_tool(compiler);
    for (unsigned i = 0; i < seeds * LEVELS; i++) {
        unsigned seed = 2 * i + (strcmp(compiler, "clang") == 0);
        const char *build =
            keep(text_format("%s -g -O%u %u/calls.c -o p", compiler, i % LEVELS, seed));
        generate(seed);
        shell_ok("%s", build);
        assert_engines_agree(build, "--all");
        assert_engines_agree(build, keep(text_format("$(cat %u/regions) -r 'g1*'", seed)));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_WITH(the_engines_agree_on_random_programs, "gcc"),
        TEST_WITH(the_engines_agree_on_random_programs, "clang"),
    };

    return run_under_jump(tests, COUNT_OF(tests));
}
