/* fnstat diff, from end to end. */
#include "support/comparing.h"
#include "support/made_profile.h"
#include "support/support.h"

#define EXACT "fnstat --exact -r spin -r outer"
#define SUMMARY "region,instructions,time-elapsed,calls\n"

/* In base.json spin has 100,000 instructions, and in dearer.json 102,000. */
static int measure(void **state)
{
    (void)state;
    shell_ok("cc -O0 -g -o work \"$TESTS\"/programs/diff/work.c && " EXACT
             " --json -o base.json ./work 49999 && " EXACT " --json -o dearer.json ./work 50999");
    return 0;
}

static json_t *diff_json(const char *arguments)
{
    json_t *json = json_loads(shell("fnstat diff --json %s", arguments).out, 0, NULL);

    assert_non_null(json);
    return json;
}

static void two_percent_more_always_fails_and_the_same_build_never(void **state)
{
    (void)state;
    for (int i = 0; i < 5; i++) {
        shell_ok(EXACT " --json -o same.json ./work 49999; " EXACT
                       " --json -o new.json ./work 50999");
        assert_diff("base.json same.json --fail-above 0", 0, "pass: 2 of 2");
        assert_diff("base.json new.json --fail-above 1%", 1, "spin, instructions: +2%");
    }
    assert_diff("base.json dearer.json --fail-above 2", 0, "pass");
    assert_diff("dearer.json base.json --fail-above 0", 0, "-1.96%");
    assert_diff("base.json dearer.json", 0,
                "| spin   | instructions        | 100000 | 102000 | +2.00% | higher  |");
}

static void every_format_gives_the_same_verdict(void **state)
{
    static const char *const ways[] = {
        EXACT " -s --csv -o new",
        EXACT " --stats --csv -o new",
        EXACT " --per-call --csv -o new",
        EXACT " --per-thread --stats --csv -o new",
        EXACT " -s -o new",
        "fnstat --exact --all --csv -o new",
        "fnstat --perforator --exact -s --csv -r spin -r outer -o new",
        "fnstat cycle -n 2 --warmup 0 --exact -r spin -r outer --tsv new --"};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        shell_ok("%s ./work 50999", ways[i]);
        assert_diff("base.json new --fail-above 1", 1, "regression: 2 of 2");
        assert_diff("dearer.json - --fail-above 0 < new", 0, "pass: 2 of 2");
    }
}

static void the_gate_takes_only_what_is_asked_for(void **state)
{
    (void)state;
    assert_diff("base.json dearer.json --fail-above 1 --self -r outer", 0, "pass: 1 of 1");
    assert_diff("base.json dearer.json --fail-above 1 --self -r 's*'", 1, "regression: 1 of 1");
    assert_diff("base.json dearer.json --fail-above 1 -e calls", 0, "pass: 2 of 2");
    assert_diff("base.json dearer.json --fail-above 1 -e calls,instructions", 1, "2 of 4");
    assert_diff("base.json dearer.json -r spni", STATUS_FAILED, "did you mean spin?");
    assert_diff("base.json dearer.json -e cycles", STATUS_FAILED, "the base has instructions");
}

static void what_is_missing_idle_or_not_counted_never_passes(void **state)
{
    (void)state;
    shell_ok("fnstat --exact --json -o spin.json -r spin ./work 9; fnstat --exact --all --json -o "
             "all.json ./work 9;" EXACT " -s --csv -o plain.csv ./work 9");
    assert_diff("base.json spin.json --fail-above 1", STATUS_FAILED,
                "outer, instructions: the region is missing from spin.json");
    assert_diff("base.json spin.json", 0, "missing from spin.json");
    assert_diff("spin.json all.json --fail-above 1", 0, "pass: 1 of 1");
    assert_diff("spin.json all.json --fail-above 1 -r outer", STATUS_FAILED,
                "missing from spin.json");
    assert_diff("all.json all.json --fail-above 1", STATUS_FAILED,
                "idle, instructions: the region was never entered");
    assert_diff("all.json all.json --fail-above 1 --ignore-idle", 0, "Left out: 1 never entered");
    assert_diff("all.json all.json --fail-above 1 --ignore-idle -r idle", STATUS_FAILED,
                "never entered");
    assert_diff("all.json all.json --fail-above 1 --ignore-idle -r 'id*'", STATUS_FAILED,
                "nothing to gate");
    assert_diff("base.json base.json --fail-above 1 -e time-elapsed", STATUS_FAILED,
                "n/a in base.json: ");
    assert_diff("plain.csv plain.csv --fail-above 1 --self", STATUS_FAILED, "has no self costs");

    scratch_write("ran.csv", SUMMARY "f,5,5,1\n");
    scratch_write("idle.csv", SUMMARY "f,0,0,0\n");
    assert_diff("ran.csv idle.csv --fail-above 1 --ignore-idle", STATUS_FAILED,
                "never entered in idle.csv");
}

static void unlike_results_are_not_comparable_unless_forced(void **state)
{
    static const char *const edits[][2] = {
        {"s/\"exact\"/\"jump\"/", "the engine differs: exact in the base, jump in the new"},
        {"s/\"cpu_model\": .*/\"cpu_model\": \"Z 80\",/", "Z 80 in the new"},
        {"/libc\\.so/s/\"build_id\": .*\"/\"build_id\": \"00\"/", "the libc build differs"},
        {"s/\"skip\": 0/\"skip\": 1/", "the --skip option differs"},
        {"s/\"exit_status\": 0/\"exit_status\": 139/", "exit status differs: 0 in the base, 139"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(edits); i++) {
        shell_ok("sed '%s' dearer.json > unlike.json", edits[i][0]);
        assert_diff("base.json unlike.json --fail-above 5", 2, edits[i][1]);
        assert_diff("base.json unlike.json", 0, "not comparable");
        assert_diff("base.json unlike.json --fail-above 1 --force", 1, edits[i][1]);
    }
    shell_ok("cp \"$TESTS\"/saved/cycle-regions-v1.tsv a.tsv; sed s/AMD_EPYC/Z_80/ a.tsv > b.tsv");
    assert_diff("a.tsv b.tsv --fail-above 1", 2, "AMD EPYC in the base, Z 80 in the new");
    assert_diff("a.tsv \"$TESTS\"/saved/result-v1.json --fail-above 0", 0, "pass: 2 of 2");
    assert_diff("a.tsv \"$TESTS\"/saved/stats-v1.csv --fail-above 0", 0,
                "not checked: engine, CPU model, libc build");
}

static void one_run_of_time_or_of_an_estimate_is_not_enough(void **state)
{
    (void)state;
    shell_ok(
        "(echo region,time-elapsed; yes f,1ms | head -n 99) > fast; sed s/1ms/2ms/ fast > slow");
    assert_diff("fast slow --fail-above 5", 2, "| 99.00ms | 198.0ms |  +100% | too noisy |");
    assert_diff("fast fast --fail-above 5", 2, "too noisy to tell");
    shell_ok("sed 's/\"estimated\": false/\"estimated\": true/' dearer.json > guessed.json");
    assert_diff("base.json guessed.json --fail-above 1", 2, "~102000");
}

static void a_rounded_baseline_decides_only_what_it_can(void **state)
{
    (void)state;
    scratch_write("rounded.csv", SUMMARY "F,1.23E+08,n/a,1\n");
    scratch_write("whole.csv", SUMMARY "f,124400000,n/a,1\n");
    assert_diff("rounded.csv whole.csv --fail-above 1", 2, "a value was rounded");
    assert_diff("rounded.csv whole.csv --fail-above 2", 0, "pass");
    assert_diff("rounded.csv whole.csv --fail-above 0.5", 1, "regression");
}

static void a_cycles_regions_are_gated_and_else_its_time(void **state)
{
    (void)state;
    scratch_write("a.tsv",
                  "run\telapsed_s\tf:instructions\n1\t1.00\t50\n2\t1.02\t50\n3\t0.98\t50\n");
    scratch_write("b.tsv",
                  "run\telapsed_s\tf:instructions\n1\t1.50\t50\n2\t1.53\t50\n3\t1.47\t50\n");
    assert_diff("a.tsv b.tsv --fail-above 5", 0, "pass: 1 of 1");
    assert_diff("a.tsv b.tsv --fail-above 5 -e elapsed_s", 1, "regression: 1 of 1");
    shell_ok("cut -f 1,2 a.tsv > a2.tsv; cut -f 1,2 b.tsv > b2.tsv");
    assert_diff("a2.tsv b2.tsv --fail-above 5", 1,
                "| 1.000s | 1.500s | +50.00% | +43.35% to +56.96% |");
    assert_diff("a2.tsv a2.tsv --fail-above 1", 2, "runs of each would settle it");
}

static void json_has_the_numbers_and_the_verdict(void **state)
{
    json_t *json = diff_json("base.json dearer.json --fail-above 1");
    json_t *row = compared_row(json, "spin", "instructions");

    (void)state;
    assert_string_equal(compared_text(json, "verdict"), "regression");
    assert_true(compared_number(json, "status") == 1 && compared_number(row, "change_pct") == 2);
    assert_true(compared_number(row, "base") == 100000 && compared_number(row, "new") == 102000);
    assert_string_equal(compared_text(row, "low_pct"), "null");
    assert_string_equal(compared_text(compared_row(json, "spin", "branch-instructions"), "verdict"),
                        "higher");
    json_decref(json);
}

static void names_stay_text(void **state)
{
    (void)state;
    scratch_write("odd.csv", SUMMARY "a|<b>`*[x](y)@z\033[2J,5,5,1\n");
    assert_diff("odd.csv odd.csv", 0, "@z\\x1b[2J");
    assert_diff("odd.csv odd.csv --markdown", 0,
                "| a\\|\\<b\\>\\`\\*\\[x\\](y)@<!---->z\\\\x1b\\[2J |");
}

static void long_markdown_keeps_what_failed(void **state)
{
    (void)state;
    shell_ok("(echo region,instructions; seq -f 'f%%g,100' 500) > many; sed s/f444,100/f444,102/ "
             "many > more");
    assert_diff("many more --fail-above 1 --markdown", 1,
                "|\n| f444 | instructions | 100 | 102 | +2.00% | **regression** |\n| f1 |");
    assert_diff("many more --markdown", 0, "400 more rows");
}

static void a_long_table_has_every_row_under_one_heading(void **state)
{
    (void)state;
    shell_ok("(echo region,instructions; seq -f 'f%%g,100' 40000) > long; fnstat diff long long > "
             "table");
    assert_string_equal(shell_ok("grep -c ' same ' table; grep -c '^+' table").out, "40000\n3\n");
}

static void colour_is_for_terminals_that_want_it(void **state)
{
    const char *on_terminal =
        "%s script -qc 'fnstat diff base.json dearer.json %s' /dev/null < /dev/null";

    (void)state;
    need_tool("script");
    assert_contains(shell_ok(on_terminal, "NO_COLOR= TERM=xterm", "").out,
                    "\033[1;31mhigher\033[0m");
    assert_lacks(shell_ok(on_terminal, "NO_COLOR=1 TERM=xterm", "").out, "\033");
    shell_ok(on_terminal, "NO_COLOR= TERM=xterm", "-o table");
    assert_lacks(shell_ok("cat table; fnstat diff base.json dearer.json").out, "\033");
}

static void mistakes_are_refused_and_lose_nothing(void **state)
{
    (void)state;
    assert_diff("--help", 0, "--fail-above PCT");
    assert_diff("base.json", STATUS_FAILED, "takes two");
    assert_diff("base.json nothing", STATUS_FAILED, "cannot open nothing");
    assert_diff("base.json work", STATUS_FAILED, "work is a program");
    assert_diff("base.json .", STATUS_FAILED, ". is a directory and base.json is not");
    assert_diff("base.json base.json --json --markdown", STATUS_FAILED, "do not go together");
    assert_diff("base.json base.json --fail-above two", STATUS_FAILED, "takes a percentage");
    assert_diff("base.json base.json -o a.html", STATUS_FAILED, "needs two profile directories");
    assert_diff("base.json dearer.json -o ./base.json", STATUS_FAILED, "would replace");
    assert_diff("base.json dearer.json -o /dev/full", STATUS_FAILED, "No space");
    assert_diff("base.json dearer.json --fail-above 1 -o table", 1, "note: regression: 2 of 2");
}

/* ---- Profiles ---- */

static void save_profile(const char *name, size_t parse_ms, size_t sort_ms)
{
    struct made_profile made;

    made_begin(&made, (parse_ms + sort_ms) * MS);
    uint32_t thread = made_thread(&made, "main", 0, (parse_ms + sort_ms) * MS);
    made_samples(&made, thread, "main;parse", parse_ms, 0);
    made_samples(&made, thread, "main;sort", sort_ms, parse_ms * MS);
    made_save(&made, name);
}

/* sort loses half its share, and yet has not changed. */
static void profiles_are_compared_in_time_and_not_only_in_share(void **state)
{
    (void)state;
    save_profile("before", 100, 300);
    save_profile("after", 500, 300);
    assert_diff("before after", 0, "| elapsed_s | 400.0ms | 800.0ms |  +100% | one run |");
    assert_diff("before after", 0,
                "| parse    |   100.0ms |  500.0ms | +400.0ms |  +400% |      25.0% |     62.5% |  "
                "  +400.0ms | higher");
    assert_diff("before after -r sort --markdown", 0,
                "| sort | 300.0ms | 300.0ms | 0 | 0% | 75.0% | 37.5% | 0 | no clear change |");
    assert_diff("before after -r main", 0, "| total higher |");
    assert_diff("before after --fail-above 1", 2, "too noisy to tell");
    assert_diff("before after --fail-above 1 -r sort", STATUS_FAILED, "cannot be gated");
    assert_diff("before after -r nothing", STATUS_FAILED, "neither profile has a sample");
    assert_diff("before after -o after/" PROFILE_HEAD_FILE, STATUS_FAILED, "would replace");
    assert_diff("before after -o flames.html", 0, "| parse");
    assert_contains(shell_ok("cat flames.html").out, "<html");

    json_t *json = diff_json("before after");
    json_t *second = json_array_get(json_object_get(json, "functions"), 1);
    assert_string_equal(compared_text(second, "name"), "main");
    assert_true(compared_number(second, "new_self_ns") == 0 &&
                compared_number(second, "new_total_ns") == 800e6);
    json_decref(json);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_percent_more_always_fails_and_the_same_build_never),
        cmocka_unit_test(every_format_gives_the_same_verdict),
        cmocka_unit_test(the_gate_takes_only_what_is_asked_for),
        cmocka_unit_test(what_is_missing_idle_or_not_counted_never_passes),
        cmocka_unit_test(unlike_results_are_not_comparable_unless_forced),
        cmocka_unit_test(one_run_of_time_or_of_an_estimate_is_not_enough),
        cmocka_unit_test(a_rounded_baseline_decides_only_what_it_can),
        cmocka_unit_test(a_cycles_regions_are_gated_and_else_its_time),
        cmocka_unit_test(json_has_the_numbers_and_the_verdict),
        cmocka_unit_test(names_stay_text),
        cmocka_unit_test(long_markdown_keeps_what_failed),
        cmocka_unit_test(a_long_table_has_every_row_under_one_heading),
        cmocka_unit_test(colour_is_for_terminals_that_want_it),
        cmocka_unit_test(mistakes_are_refused_and_lose_nothing),
        cmocka_unit_test(profiles_are_compared_in_time_and_not_only_in_share),
    };

    return cmocka_run_group_tests(tests, measure, NULL);
}
