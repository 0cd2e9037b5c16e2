/* Each command's options, two at a time. A pair is refused in words that say why, or else both
 * options leave their marks and the numbers are right. */
#include "support/measure.h"
#include "support/sampled.h"

#include <unistd.h>

struct option {
    const char *name, *words;
    const char
        *mark; /* a line of sh that holds if it took effect; `out` and `err` have the output */
};

/* Of a pair, in either order: it is refused with this message, or has this mark and not its own. */
struct exception {
    const char *first, *second, *refusal, *mark;
};

struct command {
    const char *before; /* the options */
    const char *after;  /* unless an option sets $target */
    const struct option *options;
    size_t option_count;
    const struct exception *exceptions;
    size_t exception_count;
    void (*check_numbers)(const char *out);
};

#define TABLE(rows) rows, COUNT_OF(rows)

static const struct option *pair[2];

static bool is_given(const char *name)
{
    return strcmp(pair[0]->name, name) == 0 || strcmp(pair[1]->name, name) == 0;
}

static struct exception exception_of(const struct command *command)
{
    for (size_t i = 0; i < command->exception_count; i++)
        if (is_given(command->exceptions[i].first) && is_given(command->exceptions[i].second))
            return command->exceptions[i];
    return (struct exception){0};
}

static void assert_mark(const char *mark, const char *line)
{
    if (shell("%s", mark).status != 0)
        fail_msg("`%s` fails after: %s\n%s", mark, line, shell("cat out err").out);
}

/* What -o wrote takes the place of standard output, which must then be empty. */
static void try_pair(const struct command *command)
{
    struct exception exception = exception_of(command);
    const char *line = keep(text_format("%s %s %s %s", command->before, pair[0]->words,
                                        pair[1]->words, is_given("attach") ? "" : command->after));
    struct outcome run = shell("rm -rf uid saved trace profile; %s%s >out 2>err; status=$?; "
                               "[ $status = 0 ] || [ -z $pid ] || kill $pid; [ ! -f saved ] || [ "
                               "-s out ] || cp saved out; "
                               "cat out; cat err >&2; exit $status",
                               is_given("attach") ? "pid=$(./pairs wait); " : "pid=; ", line);

    if (run.status != (exception.refusal ? STATUS_FAILED : 0))
        fail_msg("status %d from: %s\n%s", run.status, line, run.err);
    if (exception.refusal) {
        assert_contains(run.err, exception.refusal);
        assert_mark("test ! -e uid -a ! -e saved -a ! -s out", line);
        return;
    }
    assert_mark(exception.mark ? exception.mark
                               : keep(text_format("%s && %s", pair[0]->mark, pair[1]->mark)),
                line);
    command->check_numbers(run.out);
}

static void try_pairs(const struct command *command)
{
    const struct option *end = command->options + command->option_count;

    need_perf_events();
    build_program("pairs");
    for (pair[0] = command->options; pair[0] < end; pair[0]++) {
        for (pair[1] = pair[0] + 1; pair[1] < end; pair[1]++) {
            bool is_allowed = geteuid() == 0 || !is_given("user");
            /* The second value of an option replaces the first. */
            if (is_allowed && !(text_starts_with(pair[0]->words, "--engine") &&
                                text_starts_with(pair[1]->words, "--engine")))
                try_pair(command);
        }
    }
}

static void assert_number(uint64_t number, uint64_t expected, const char *out)
{
    if (number != expected)
        fail_msg("%llu for %llu with %s and %s:\n%s", (unsigned long long)number,
                 (unsigned long long)expected, pair[0]->name, pair[1]->name, out);
}

#define AS_USER                                                                                    \
    {                                                                                              \
        "user", "--user 65534", "grep -qx 65534 uid"                                               \
    }
#define SAVED                                                                                      \
    {                                                                                              \
        "-o", "-o saved", "cmp saved out"                                                          \
    }

/* ---- Counting ---- */

static uint64_t faults_in_json(const char *out)
{
    json_t *result = json_loads(out, 0, NULL);
    uint64_t faults =
        event_number((struct measured){.result = result}, "leaf", "page-faults", "total");

    json_decref(result);
    return faults;
}

/* Summed over the rows of `leaf`, in a table or CSV. */
static uint64_t faults_in_rows(void)
{
    const char *sum = "tr '|,' '  ' <out | awk '$1 == \"leaf\" && $2 != \"time-elapsed\" "
                      "{ sum += $2 == \"page-faults\" ? $4 : $2 } END { print sum }'";

    return strtoull(shell_ok("%s", sum).out, NULL, 10);
}

static void check_count(const char *out)
{
    assert_number(is_given("json") ? faults_in_json(out) : faults_in_rows(),
                  is_given("skip") ? 2 + 4 : 1 + 2 + 4, out);
    if (is_given("trace"))
        assert_number(strtoull(shell_ok("grep -c '\"leaf\"' trace").out, NULL, 10),
                      is_given("skip") ? 2 : 3, out);
}

static void counting(void **state)
{
    static const struct option options[] = {
        {"trap", "--engine trap", "grep -q 'engine: trap' err"},
        {"jump", "--engine jump", "grep -q 'engine: jump' err"},
        {"exact", "--engine exact", "grep -q 'engine: exact' err"},
        {"attach", "-p $pid", "test -s uid"},
        {"per-thread", "--per-thread", "grep -qw worker out"},
        {"per-call", "--per-call", "test $(grep -o returned out | wc -l) -ge 2"},
        {"stats", "--stats", "grep -qw p99 out"},
        {"tree", "--tree", "grep -qw depth out"},
        {"all", "--all", "grep -qw outer out"},
        {"skip", "--skip 1", "! grep '\"skip\": 0' out"},
        {"trace", "--trace trace", "grep -q traceEvents trace"},
        {"json", "--json", "grep -q '\"fnstat\": 1' out"},
        {"csv", "--csv", "grep -q '^region,' out"},
        {"raw", "--raw", "! grep '\"raw\": false' out"},
        AS_USER,
        SAVED,
    };
    static const struct exception exceptions[] = {
        {"exact", "trace", .refusal = "--trace cannot go with --exact"},
        {"exact", "raw", .mark = "grep -q 'raw changes nothing' err"},
        {"attach", "user", .refusal = "--user cannot go with --pid"},
        {"per-call", "per-thread", .refusal = "two tables"},
        {"per-call", "stats", .refusal = "two tables"},
        {"tree", "per-call", .refusal = "two tables"},
        {"tree", "per-thread", .refusal = "two tables"},
        {"tree", "stats", .refusal = "two tables"},
        {"json", "csv", .refusal = "two formats"},
    };

    (void)state;
    try_pairs(&(struct command){"fnstat -V -s -e page-faults -r leaf", "./pairs", TABLE(options),
                                TABLE(exceptions), check_count});
}

static void what_needs_a_region_says_so(void **state)
{
    static const char *const refused[] = {"--per-call", "--per-thread", "--tree",
                                          "--skip 1",   "--trace t",    "--exclude x"};
    static const char *const idle[] = {"--raw", "--engine trap", "--engine jump",
                                       "cycle -n 1 --engine jump"};

    (void)state;
    need_perf_events();
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        struct outcome run = shell("fnstat %s true", refused[i]);
        assert_int_equal(run.status, STATUS_FAILED);
        assert_contains(run.err, "--all");
    }
    for (size_t i = 0; i < COUNT_OF(idle); i++)
        assert_contains(shell_ok("fnstat %s true", idle[i]).err, "changes nothing");
}

/* ---- Sampling ---- */

static void check_profile(const char *out)
{
    const struct profile *profile = load_profile("profile");

    assert_number(amount_like(profile, &profile->faults, PROFILE_NONE, "*;leaf;"),
                  is_given("no-faults") ? 0 : 1 + 2 + 4, out);
    assert_number(profile->threads.count, 2, out);
    assert_number(profile->states.count == 0, is_given("no-wait"), out);
}

static void sampling(void **state)
{
    static const struct option options[] = {
        {"freq", "-f 5000", "grep -q 'at 5000 Hz' out"},
        {"callgraph", "--callgraph none", "grep -q 'n/a callers' out"},
        {"region", "-r outer", "grep -q 'inside outer' out"},
        {"no-stat", "--no-stat", "grep -q 'no-stat was given' out"},
        {"no-wait", "--no-wait", "grep -q 'no-wait was given' out"},
        {"no-faults", "--no-faults", "grep -q 'no-faults was given' out"},
        AS_USER,
    };

    (void)state;
    need_perf_events();
    /* Without libc.so, whose debug data would take most of the time. */
    shell_ok("gcc -g -O2 -static -pthread -D_GNU_SOURCE \"$TESTS\"/programs/pairs.c -o static");
    try_pairs(&(struct command){"fnstat run -o profile", "./static", TABLE(options),
                                .check_numbers = check_profile});
}

/* ---- Repeating and comparing ---- */

static void check_cycle(const char *out)
{
    const char *cells = "awk -F '\\t' 'NR == 1 { while ($++n != \"leaf:page-faults\" && n < NF); } "
                        "NR > 1 { print $n }' out | sort -u";

    assert_number(strtoull(shell_ok("%s", cells).out, NULL, 10),
                  is_given("skip") ? 2 + 4 : 1 + 2 + 4, out);
}

static void repeating(void **state)
{
    static const struct option options[] = {
        {"exact", "--exact", "grep -qw exact out"},
        {"trap", "--engine trap", "grep -qw trap out"},
        {"all", "--all", "grep -q outer:calls out"},
        {"skip", "--skip 1", "grep -qw skip out"},
        {"metrics", "--metrics major_faults", "grep -qw major_faults out"},
        {"no-pin", "--no-pin", "grep -q 'not pinned' err"},
        {"vs", "--vs ./pairs", "grep -qw side out"},
        {"limit", "--fail-above 1", "grep -q '^pass' err"},
        SAVED,
    };
    static const struct exception exceptions[] = {
        {"exact", "trap", .refusal = "choose one"},
        {"limit", "vs", .refusal = NULL},
        {"limit", "limit", .refusal = "needs a second command"},
    };

    (void)state;
    try_pairs(&(struct command){"fnstat cycle -n 2 --warmup 0 -e page-faults -r leaf", "./pairs",
                                TABLE(options), TABLE(exceptions), check_cycle});
}

/* `outer` has no faults of its own, and 7 or 6 in all. */
static void check_difference(const char *out)
{
    assert_number(strstr(out, "-14.28") || strstr(out, "-14.29"),
                  !(is_given("self") && is_given("region")), out);
}

static void comparing(void **state)
{
    static const struct option options[] = {
        {"limit", "--fail-above 1", "grep -qw pass out"},
        {"region", "-r outer", "! grep leaf out"},
        {"self", "--self", "grep -Eq 'self cost|\"cost\": \"self' out"},
        {"markdown", "--markdown", "grep -q '^|:--' out"},
        {"json", "--json", "grep -q '^{' out"},
        SAVED,
    };
    static const struct exception exceptions[] = {
        {"markdown", "json", .refusal = "do not go together"}};

    (void)state;
    need_perf_events();
    build_program("pairs");
    shell_ok("for skip in 0 1; do fnstat cycle -n 2 -e page-faults -r outer -r leaf --skip $skip "
             "./pairs | cut -f 1-25 >$skip.tsv; done");
    try_pairs(&(struct command){"fnstat diff -e page-faults --total", "0.tsv 1.tsv", TABLE(options),
                                TABLE(exceptions), check_difference});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counting),  cmocka_unit_test(what_needs_a_region_says_so),
        cmocka_unit_test(sampling),  cmocka_unit_test(repeating),
        cmocka_unit_test(comparing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
