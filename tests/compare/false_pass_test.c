/* A gate that passes has seen the same work done on both sides. */
#include "support/comparing.h"
#include "support/process.h"
#include "support/support.h"

#include <signal.h>

#define SUMMARY "region,instructions,time-elapsed,calls\n"
#define CYCLE "fnstat cycle -n 2 --warmup 0 --exact"

static const char *const forms[] = {"--json",
                                    "-s --csv",
                                    "-s",
                                    "--stats --csv",
                                    "--per-call --csv",
                                    "--per-thread --csv",
                                    "--all --csv",
                                    "--all",
                                    "--perforator -s --csv"};

static void build(const char *name, const char *flags)
{
    shell_ok("cc -O1 -g %s -o %s \"$TESTS\"/programs/diff/bench.c", flags, name);
}

/* Into NAME.json. */
static void build_and_count(const char *name, const char *flags, const char *regions)
{
    build(name, flags);
    shell("fnstat --exact --json -o %s.json %s ./%s", name, regions, name);
}

static int measure_base(void **state)
{
    (void)state;
    build_and_count("base", "", "-r work");
    shell_ok("fnstat --exact --json -o all.json --all ./base");
    return 0;
}

static void assert_gate(const char *arguments, int status, const char *message)
{
    assert_diff(keep(text_format("--fail-above 2 %s", arguments)), status, message);
}

/* ---- Runs that failed ---- */

static void a_failed_run_passes_in_no_format_and_not_by_force(void **state)
{
    static const char *const endings[][2] = {{"'-DHALFWAY=abort()'", "134"},
                                             {"'-DHALFWAY=exit(101)'", "101"}};

    (void)state;
    for (size_t ending = 0; ending < COUNT_OF(endings); ending++) {
        const char *message = keep(text_format("0 in the base, %s in the new", endings[ending][1]));

        build("bad", endings[ending][0]);
        for (size_t i = 0; i < COUNT_OF(forms); i++) {
            shell_ok("fnstat --exact %s -r work -o old ./base", forms[i]);
            shell("fnstat --exact %s -r work -o new ./bad", forms[i]);
            assert_gate("old old -r work", 0, "pass");
            assert_gate("old new -r work", 2, message);
            assert_gate("old new -r work --force --total", 2, "cannot pass");
        }
    }
}

static void two_crashes_are_no_pass_but_two_equal_statuses_are(void **state)
{
    (void)state;
    build_and_count("crash", "'-DHALFWAY=abort()'", "-r work");
    assert_gate("crash.json crash.json --force", 2, "a signal killed the new program (Aborted)");
    build_and_count("one", "'-DHALFWAY=exit(1)'", "-r work");
    assert_gate("one.json one.json", 0, "both programs ended with status 1");
}

static void a_crash_is_seen_behind_a_script_that_ends_well(void **state)
{
    (void)state;
    build("late", "'-DHALFWAY=static int n; if (++n == CALLS) abort()'");
    for (size_t i = 0; i < 2; i++) {
        shell_ok("fnstat --exact %s -o new -r work sh -c './late; true'", forms[i]);
        assert_gate("base.json new --force", 2, "child processes that crashed differs");
    }
    shell_ok(CYCLE " -r work -o new sh -c './late; true'");
    assert_gate("base.json new --force", 2, "child processes that crashed differs");
}

static void a_cycle_that_a_crash_ended_does_not_pass_by_its_other_runs(void **state)
{
    (void)state;
    build("flaky", "'-DHALFWAY=if (access(\"ran\", F_OK) == 0) abort()'");
    assert_int_equal(shell(CYCLE " -r work -o new sh -c './flaky && touch ran'").status, 134);
    assert_gate("base.json new --force", 2, "0 in the base, 134 in the new");
}

static void save_interrupted(const char *options)
{
    struct process *fnstat = process_start("env AWAIT_END=1 fnstat %s ./base", options);

    process_expect(fnstat, "waiting");
    assert_int_equal(kill(fnstat->pid, SIGTERM), 0);
    assert_int_equal(process_finish(fnstat).status, 0);
}

static void an_interrupted_run_passes_only_against_another_and_by_whole_calls(void **state)
{
    (void)state;
    for (size_t i = 0; i < 2; i++) {
        save_interrupted(keep(text_format("--exact %s -r work -r main -o new", forms[i])));
        assert_gate("base.json new --force", 2, "only the new run was interrupted");
        assert_gate("new new -r work", 0, "pass");
        assert_gate("new new -r main", 2, "depends on when the measuring was ended");
    }
    save_interrupted("-e '' --json -o new");
    assert_contains(shell_ok("cat new").out, "\"interrupted\": true");
}

/* Its descriptors run out between two programs. */
static void what_fnstat_failed_to_finish_does_not_pass(void **state)
{
    (void)state;
    need_tool("prlimit");
    skip_if_sanitized("the leak check needs descriptors");
    scratch_write("twice", "./base; prlimit --nofile=3 --pid "
                           "$(awk '/TracerPid/ { print $2 }' /proc/$$/status); ./base");
    for (size_t i = 0; i < 2; i++) {
        assert_int_equal(shell("fnstat --exact %s -r work sh twice >new", forms[i]).status,
                         STATUS_FAILED);
        assert_gate("base.json new --force", 2, "fnstat failed in the new run");
    }
}

static void calls_that_were_cut_short_have_not_done_the_work(void **state)
{
    (void)state;
    build_and_count("jumps", "'-DHALFWAY=longjmp(out, 1)'", "-r work");
    assert_gate("base.json jumps.json", 2, "unwound or unfinished in jumps.json");
    assert_gate("base.json jumps.json --force", 0, "pass");
    assert_gate("jumps.json jumps.json", 0, "pass");
    shell_ok(CYCLE " -r work -o new.tsv ./jumps; fnstat --exact --per-call --csv -o new.csv -r "
                   "work ./jumps");
    assert_gate("base.json new.tsv", 2, "unlike work");
    assert_gate("base.json new.csv", 2, "unlike work");
    assert_int_equal(shell(CYCLE " -r work --fail-above 2 --vs ./jumps ./base").status, 2);
}

static void work_that_is_handed_to_a_thread_has_not_gone(void **state)
{
    (void)state;
    build_and_count("alone", "-DCALLS=2 -DHELPER_TURNS=100000", "-r work");
    build_and_count("helped", "-DCALLS=2 -DHELPER_TURNS=200000 -DON_A_THREAD -pthread", "-r work");
    assert_gate("alone.json helped.json", 2, "measure both with --inherit");
    /* The thread's work could have grown tenfold unseen. */
    assert_gate("helped.json helped.json", 2, "measure both with --inherit");
    assert_gate("helped.json helped.json --force", 0, "pass");
    shell_ok("fnstat --exact --json -o every.json --all ./helped");
    assert_gate("every.json every.json --ignore-idle", 0, "pass");
    assert_gate("every.json every.json -r work", 2, "measure both with --inherit");
    shell_ok(CYCLE " -r work -o new.tsv ./helped");
    assert_gate("alone.json new.tsv", 2, "measure both with --inherit");
    assert_int_equal(shell(CYCLE " -r work --inherit --fail-above 2 --vs ./helped ./alone").status,
                     1);
}

static void a_doubt_that_repeats_would_not_lessen_does_not_block_the_gate(void **state)
{
    (void)state;
    scratch_write(
        "twins.c",
        "volatile int sink;\n"
        "#define TWIN(name) __attribute__((noipa)) void name(int n) { while (n--) sink = n; }\n"
        "TWIN(one) TWIN(other)\n"
        "int main() { one(TURNS); other(1000); }\n");
    need_tool("ld.lld");
    shell_ok("for n in 1000 2000; do gcc -O2 -DTURNS=$n -ffunction-sections -fuse-ld=lld "
             "-Wl,--icf=all twins.c -o twins && "
             "fnstat --exact --json -o $n.json -r one ./twins && fnstat --exact -s --csv -o $n.csv "
             "-r one ./twins; done");
    assert_contains(shell_ok("cat 1000.csv").out, "instructions(repeatable)");
    assert_gate("1000.json 1000.csv", 0, "pass");
    assert_gate("1000.csv 2000.json", 1, "regression");

    /* Against a build that kept them apart, the count would be of other code. */
    shell_ok("gcc -O2 -DTURNS=1500 twins.c -o twins && fnstat --exact --json -o apart.json -r one "
             "./twins");
    assert_gate("1000.json apart.json", 2, "one run of an estimate");
}

/* ---- Calls ---- */

static void a_dearer_function_that_is_called_less_does_not_pass(void **state)
{
    static const struct {
        const char *option;
        int status;
    } cases[] = {{"", 2}, {"--force", 2}, {"--per-call", 1}, {"--total", 0}};

    (void)state;
    build_and_count("less", "-DTURNS=1400 -DCALLS=30", "-r work");
    shell_ok("fnstat --exact -s --csv -o less.csv -r work ./less");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_gate(keep(text_format("base.json less.json %s", cases[i].option)), cases[i].status,
                    cases[i].status == 2 ? "--per-call or --total" : "");
        assert_gate(keep(text_format("base.json less.csv %s", cases[i].option)), cases[i].status,
                    "");
        assert_int_equal(
            shell(CYCLE " -r work --fail-above 2 %s --vs ./less ./base", cases[i].option).status,
            cases[i].status);
    }
    assert_gate("base.json less.json --per-call --total", STATUS_FAILED, "choose one");
}

static void the_cost_of_a_call_is_the_total_over_the_calls(void **state)
{
    (void)state;
    scratch_write("a.csv", SUMMARY "f,1000,n/a,10\ng,500,n/a,5\n");
    scratch_write("b.csv", SUMMARY "f,3030,n/a,30\ng,100,n/a,1\n");
    assert_gate("a.csv b.csv --per-call", 0,
                "| f      | instructions |  100 | 101 |  +1.00% | pass");
    assert_gate("a.csv b.csv", 1, "regression: 1 of 2");
    assert_gate("a.csv b.csv -r g", 0, "pass");
    /* A regression says more than a doubt does. */
    scratch_write("b.csv", SUMMARY "f,3030,n/a,30\ng,200,n/a,1\n");
    assert_gate("a.csv b.csv", 1, "calls went from 5 to 1, and the cost of each (+100%)");
}

static void calls_that_may_only_be_hidden_have_not_fallen(void **state)
{
    (void)state;
    scratch_write("a.csv", SUMMARY "f,1000,n/a,~10\n");
    scratch_write("b.csv", "region,instructions,calls,estimates\nf,100,1,calls\n");
    scratch_write("b.tsv", "run\tf:instructions\tf:calls\testimated\testimates\n"
                           "1\t100\t1\t1\tf:calls\n");
    assert_gate("a.csv a.csv", 0, "pass");
    assert_gate("b.tsv b.csv", 0, "pass");
    assert_gate("a.csv b.csv", 2, "those of b.csv are an estimate");
    assert_gate("a.csv b.tsv", 2, "those of b.tsv are an estimate");
    assert_gate("a.csv b.csv --per-call", 2, "are an estimate");
    scratch_write("b.csv", "region,instructions,calls,estimates\nf,1000,10,instructions\n");
    assert_gate("a.csv b.csv", 2, "~1000");
}

/* ---- Functions that come and go ---- */

static void work_in_a_new_function_counts_unless_it_only_moved_there(void **state)
{
    (void)state;
    build_and_count("added", "-DHELPER_TURNS=10000", "--all");
    build_and_count("moved", "-DTURNS=500 -DHELPER_TURNS=500", "--all");
    build_and_count("masked", "-DHELPER_TURNS=1000 -DCALLS=30", "--all");
    assert_gate("all.json added.json --self --ignore-idle", 1, "(all regions), instructions: +");
    assert_gate("added.json all.json --self --ignore-idle", 0, "pass");
    assert_gate("added.json all.json --ignore-idle", 0, "pass");
    assert_gate("added.json all.json --self -r helper", STATUS_FAILED, "missing from all.json");
    assert_gate("all.json moved.json --self -r 'w*' -r 'h*'", 0, "| (all regions) |");
    assert_gate("all.json masked.json --self -r 'w*' -r 'h*'", 2, "new regions cost more");
    assert_int_equal(shell(CYCLE " --all --self --fail-above 2 --vs ./added ./base").status, 1);
    assert_int_equal(shell(CYCLE " --all --self --fail-above 2 --vs ./base ./added").status, 0);
    shell_ok("fnstat --exact --all --csv -o a.csv ./base; fnstat --exact --all -o b ./added");
    assert_gate("a.csv b --self --ignore-idle -r '*'", 1, "(all regions)");
}

static void a_function_that_is_only_no_longer_measured_is_missing(void **state)
{
    (void)state;
    build_and_count("added", "-DHELPER_TURNS=10000", "-r work -r helper");
    assert_gate("added.json base.json --self", STATUS_FAILED, "helper, instructions: the region");
    shell_ok("fnstat --exact --all --exclude main --exclude '_*' --json -o new ./base;"
             "fnstat --exact --all --exclude '_*' --json -o old ./base");
    assert_gate("old new --self --ignore-idle", STATUS_FAILED, "main, instructions: the region");
}

/* ---- Limits ---- */

static void every_limit_holds(void **state)
{
    (void)state;
    scratch_write("a.csv", "region,instructions,branch-instructions,calls\nf,1000,100,1\n");
    scratch_write("b.csv", "region,instructions,branch-instructions,calls\nf,1030,110,1\n");
    assert_gate("a.csv b.csv --fail-above 5000", 1, "beyond the limit of 2%");
    assert_gate("a.csv b.csv --fail-above instructions=3", 0,
                "1 of 1 gated within the limit of 3%");
    assert_gate("a.csv b.csv --fail-above instructions=3 --fail-above branch-instructions=10%", 0,
                "2 of 2 gated within their limits");
    assert_gate("a.csv b.csv --fail-above instructions=3 --fail-above branch-instructions=9 "
                "--fail-above branch-instructions=10",
                1, "1 of 2 gated beyond the limit of 9%");
    assert_gate("a.csv b.csv -e calls --fail-above branch-instructions=9", 1, "1 of 2");
    assert_gate("a.csv b.csv --fail-above cycles=1", STATUS_FAILED, "missing from both sides");
    assert_contains(shell_ok("fnstat diff a.csv b.csv --fail-above calls=0").out, "pass: 1 of 1");
    assert_contains(shell(CYCLE " --fail-above page-faults=1 --vs ./base ./base").err,
                    "names page-faults, which is not measured");
    build("less", "-DCALLS=30");
    assert_int_equal(shell(CYCLE " -r work --per-call --fail-above 1 --fail-above calls=0 "
                                 "--vs ./base ./less")
                         .status,
                     1);
}

/* ---- How they were measured ---- */

static void other_settings_are_not_comparable_and_no_secret_is_saved(void **state)
{
    static const char *const settings[] = {"GLIBC_TUNABLES=glibc.malloc.tcache_count=0",
                                           "LD_PRELOAD='libm.so.6 libdl.so.2'",
                                           "OMP_NUM_THREADS=1"};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        shell_ok("export TOKEN=hunter2 %s; fnstat --exact --json -o new.json -r work ./base;" CYCLE
                 " -r work -o new.tsv ./base",
                 settings[i]);
        assert_gate("base.json new.json", 2, "the environment differs");
        assert_gate("base.json new.tsv", 2, "the environment differs");
        assert_gate("new.json new.tsv", 0, "pass");
        assert_gate("base.json new.json --force", 0, "forced");
        assert_lacks(shell_ok("cat new.json new.tsv").out, "hunter2");
    }
}

static void other_options_are_not_comparable(void **state)
{
    static const char *const options[] = {"--inherit", "--exclude-clones", "--skip 1"};

    (void)state;
    shell_ok(CYCLE " -r work -o base.tsv ./base");
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        shell_ok("fnstat --exact --json -o new -r work %s ./base", options[i]);
        assert_gate("base.json new", 2, "not comparable");
        assert_gate("base.tsv new", 2, "not comparable");
    }
    shell_ok(
        "sed /inherit/d base.json > old; fnstat --exact --json -o new -r work --inherit ./base");
    assert_gate("old base.json", 0, "pass");
    assert_gate("old new", 2, "--inherit option differs: false in the base");
}

static void more_cpus_than_the_base_had_are_not_comparable(void **state)
{
    (void)state;
    scratch_write("one", "run\telapsed_s\tcpu\n1\t2.0\t1\n2\t2.0\t1\n");
    scratch_write("all", "run\telapsed_s\tcpu\n1\t1.0\tn/a\n2\t1.0\tn/a\n");
    assert_gate("one all", 2, "pinning to one CPU differs");
    assert_gate("all one", 1, "regression");
}

static void other_arguments_are_told_of_wherever_the_table_goes(void **state)
{
    (void)state;
    shell_ok("fnstat --exact --json -o new -r work ./base -n 4321;" CYCLE
             " -r work -o new.tsv ./base -n 4321");
    assert_gate("base.json new", 0, "the arguments differ: (none) in the base, -n 4321 in the new");
    assert_gate("base.json new -o table", 0, "-n 4321");
    assert_gate("base.json new.tsv", 0, "the arguments differ");
    assert_lacks(shell_ok("fnstat diff new new.tsv; cat new.tsv").out, "-n");
}

/* ---- Spreadsheets ---- */

static void a_row_of_totals_is_no_region_but_a_function_of_that_name_is(void **state)
{
    static const char *const summed[] = {
        SUMMARY "f,1000,n/a,1\ng,500,n/a,1\nTotal,1500,,2\n",
        SUMMARY "f,1000,n/a,1\ng,500,n/a,1\n\n,1500,0,2\n",
        SUMMARY "Grand Total:,\"1,500\",,\nf,1000,n/a,1\ng,500,n/a,1\n",
        "region,event,calls,total\nf,instructions,1,1000\ng,instructions,1,500\nSum,,2,1500\n",
        "run\tf:instructions\tg:instructions\n1\t1000\t500\n2\t1000\t500\nTotal\t2000\t1000\n",
    };

    (void)state;
    scratch_write("clean", SUMMARY "f,1000,n/a,1\ng,500,n/a,1\n");
    for (size_t i = 0; i < COUNT_OF(summed); i++) {
        scratch_write("summed", summed[i]);
        assert_gate("summed clean", 0, "pass: 2 of 2");
    }
    scratch_write("a.csv", SUMMARY "f,1000,n/a,1\ntotal,500,n/a,1\n");
    scratch_write("b.csv", SUMMARY "f,1000,n/a,1\ntotal,600,n/a,1\n");
    assert_gate("a.csv b.csv", 1, "total, instructions: +20%");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_failed_run_passes_in_no_format_and_not_by_force),
        cmocka_unit_test(two_crashes_are_no_pass_but_two_equal_statuses_are),
        cmocka_unit_test(a_crash_is_seen_behind_a_script_that_ends_well),
        cmocka_unit_test(a_cycle_that_a_crash_ended_does_not_pass_by_its_other_runs),
        cmocka_unit_test(an_interrupted_run_passes_only_against_another_and_by_whole_calls),
        cmocka_unit_test(what_fnstat_failed_to_finish_does_not_pass),
        cmocka_unit_test(a_doubt_that_repeats_would_not_lessen_does_not_block_the_gate),
        cmocka_unit_test(calls_that_were_cut_short_have_not_done_the_work),
        cmocka_unit_test(work_that_is_handed_to_a_thread_has_not_gone),
        cmocka_unit_test(a_dearer_function_that_is_called_less_does_not_pass),
        cmocka_unit_test(the_cost_of_a_call_is_the_total_over_the_calls),
        cmocka_unit_test(calls_that_may_only_be_hidden_have_not_fallen),
        cmocka_unit_test(work_in_a_new_function_counts_unless_it_only_moved_there),
        cmocka_unit_test(a_function_that_is_only_no_longer_measured_is_missing),
        cmocka_unit_test(every_limit_holds),
        cmocka_unit_test(other_settings_are_not_comparable_and_no_secret_is_saved),
        cmocka_unit_test(other_options_are_not_comparable),
        cmocka_unit_test(more_cpus_than_the_base_had_are_not_comparable),
        cmocka_unit_test(other_arguments_are_told_of_wherever_the_table_goes),
        cmocka_unit_test(a_row_of_totals_is_no_region_but_a_function_of_that_name_is),
    };

    return cmocka_run_group_tests(tests, measure_base, NULL);
}
