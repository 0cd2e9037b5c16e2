/* Two commands in pairs, and the CI script. */
#include "cli/shell_words.h"
#include "support/tsv.h"

#define GATE "$TESTS/../examples/ci/gate.sh"

static void words_are_split_as_sh_splits_them(void **state)
{
    (void)state;
    static const char *const lines[] = {
        "a  b\tc ",        "'a b' \"c d\" e\\ f", "'' \"\" a''b",  "'a\\b' \"a\\b\\\"\\\\\\$\"",
        "\"it's\" 'a|b;'", "a \\\n b\\\nc",       "a#b # comment", "'line\nbreak' \\'",
    };

    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        text_list words = {0};
        struct error err;
        const char *ours = "";

        assert_true(shell_words_split(lines[i], &words, &err));
        for (char **word = words.items; *word; word++)
            ours = keep(text_format("%s[%s]", ours, *word));
        text_list_free(&words);
        scratch_write("split", keep(text_format("printf '[%%s]' %s", lines[i])));
        assert_string_equal(ours, shell_ok("sh split").out);
    }
    assert_contains(shell_ok("fnstat cycle -n 1 --show-output --vs 'echo $HOME * ~' true").err,
                    "\n$HOME * ~\n");
}

static void pairs_are_shuffled_and_share_a_cpu(void **state)
{
    (void)state;
    scratch_write("log", "echo $1 >>order");
    shell_ok("fnstat cycle -n 40 --warmup 0 --tsv pairs.tsv --vs 'sh log new' sh log base");
    const char *order = shell_ok("awk 'NR > 1 { print $NF }' pairs.tsv").out;

    assert_string_equal(order, shell_ok("cat order").out);
    assert_string_equal(shell_ok("paste - - <order | sort | uniq -c | tr -s ' \t' ' '").out,
                        " 20 base new\n 20 new base\n");
    /* Of the 10^11 orders, two are in blocks and two alternate. */
    assert_in_range(atoi(shell_ok("paste - - <order | uniq | wc -l").out), 3, 39);

    shell_ok("fnstat cycle -n 10 -j 2 --tsv pairs.tsv --vs true true");
    assert_string_equal(shell_ok("sed 1d pairs.tsv | cut -f 1,14 | uniq | cut -f 1 | xargs").out,
                        "1 2 3 4 5 6 7 8 9 10\n");
}

static struct outcome gate_pairs(const char *options, const char *other)
{
    return shell("fnstat cycle -n 1 --warmup 0 --fail-above 1 %s --vs '%s' ./work 1000", options,
                 other);
}

static void the_gate_gives_each_of_its_statuses(void **state)
{
    (void)state;
    struct outcome worse = gate_pairs("--exact -r spin", "./work 1020");

    assert_int_equal(worse.status, 1);
    assert_contains(worse.err, "base: ./work 1000\n");
    assert_contains(worse.err, "new: ./work 1020\n");
    assert_int_equal(gate_pairs("--exact -r spin", "./work 1000").status, 0);
    assert_int_equal(gate_pairs("--exact -r spin", "./work 500").status, 0);
    assert_int_equal(gate_pairs("--exact", "./work 90000").status, 1);
    assert_int_equal(gate_pairs("", "./work 1000").status, 2); /* one run of time */
    assert_int_equal(gate_pairs("--exact -r step_idle", "./work 1000").status, STATUS_FAILED);
    assert_int_equal(gate_pairs("--exact -r 's*n' -r step_idle", "./work 1000").status,
                     STATUS_FAILED);
    assert_int_equal(gate_pairs("-e time-elapsed", "./work 1000").status, 2);
    assert_int_equal(gate_pairs("--exact -r 'step_*'", "./work 1020").status, 1);
    assert_int_equal(gate_pairs("--exact -r 'step_*' -r spin --self", "./work 1000").status, 0);
    assert_int_equal(gate_pairs("--exact -r step_spin -r spin --self", "./work 1020").status, 1);
}

static void what_is_named_is_what_is_gated(void **state)
{
    (void)state;
    static const char *const cases[] = {"-e page-faults", "--metrics page_faults",
                                        "-r touch -e page-faults"};

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(
            shell("fnstat cycle -n 8 --fail-above 50 %s --vs './work 1 900' ./work 1 100", cases[i])
                .status,
            1);
}

static void markdown_takes_the_place_of_the_rows(void **state)
{
    (void)state;
    struct outcome run = gate_pairs("--exact -r spin --markdown --tsv pair.tsv", "./work 1020");

    assert_int_equal(run.status, 1);
    assert_contains(run.out, "| ");
    assert_lacks(run.out, "#run");
    assert_string_equal(tsv_column(shell_ok("cat pair.tsv").out, "side"), "base new");
    assert_true(text_starts_with(gate_pairs("--exact -r spin --json", "./work 1020").out, "{"));
}

static void the_ci_script_gates_two_programs(void **state)
{
    (void)state;
    shell_ok("gcc -O1 -pthread -DLOOPS=1020 -o 'slower one' \"$TESTS\"/programs/cycle/work.c");
    struct outcome worse = shell(GATE " -n 1 -r spin -r touch work 'slower one'");

    assert_int_equal(worse.status, 1);
    assert_contains(worse.out, "spin");
    assert_contains(worse.out, "+2.0");
    shell_ok(GATE " -n 1 -r 'step_*' -l 3 work 'slower one'");
    assert_int_equal(shell(GATE " -n 1 -r spin -r step_idle work work").status, STATUS_FAILED);
    shell_ok(GATE " -n 1 -l 0 work 'slower one' 77"); /* the same instructions, by another name */
    assert_int_equal(shell(GATE " -n 1 work /bin/false").status, STATUS_FAILED);
    assert_int_equal(shell(GATE " work missing").status, STATUS_FAILED);
}

static void the_ci_script_builds_the_base_of_a_shallow_checkout(void **state)
{
    (void)state;
    need_tool("git");
    shell_ok(
        "export HOME=$PWD GIT_CONFIG_NOSYSTEM=1; git init -q origin && cd origin && "
        "git config user.name test && git config user.email test@example.invalid && mkdir src && "
        "for loops in 1 1000 1020; do "
        "sed \"s/LOOPS 1000/LOOPS $loops/\" \"$TESTS\"/programs/cycle/work.c >src/work.c && "
        "git add src && git commit -qm $loops; done && cd .. && "
        "git clone -q --depth 2 file://$PWD/origin checkout && git -C checkout checkout -q "
        "--detach");
    struct outcome worse =
        shell("cd checkout/src && " GATE " -n 1 -r spin -c HEAD^1 -b 'gcc -pthread work.c' a.out");

    assert_int_equal(worse.status, 1);
    assert_contains(worse.out, "+2.0");
    assert_int_equal(shell("cd checkout/src && " GATE " -c HEAD -b false a.out").status,
                     STATUS_FAILED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(words_are_split_as_sh_splits_them),
        cmocka_unit_test(pairs_are_shuffled_and_share_a_cpu),
        cmocka_unit_test(the_gate_gives_each_of_its_statuses),
        cmocka_unit_test(what_is_named_is_what_is_gated),
        cmocka_unit_test(markdown_takes_the_place_of_the_rows),
        cmocka_unit_test(the_ci_script_gates_two_programs),
        cmocka_unit_test(the_ci_script_builds_the_base_of_a_shallow_checkout),
    };

    return cmocka_run_group_tests(tests, build_cycle_work, NULL);
}
