/* The command line, through the executable. The counts are those in programs/cli/pages.c. */
#include "support/process.h"

#include <jansson.h>
#include <unistd.h>

#define FAULTS "fnstat -e page-faults "
#define FAULTS_CSV "fnstat -e page-faults --csv "

static int build_program(void **state)
{
    (void)state;
    /* Bound at start-up, so that the loader does not fault inside a region. */
    shell_ok("cc -g -O0 -pthread -Wl,-z,now -o pages \"$TESTS/programs/cli/pages.c\" && "
             "ln -s \"$(command -v fnstat)\" perforator");
    return 0;
}

/* The given fields of the CSV that a command writes to a file. */
static const char *fields(const char *command, const char *list)
{
    need_perf_events();
    return shell_ok("%s >/dev/null && cut -d, -f%s out.csv", command, list).out;
}

#define TO_FILE FAULTS_CSV "-o out.csv "

/* One message, and the program does not run. */
static void assert_refused(const char *arguments, const char *message)
{
    struct outcome run = shell("fnstat -e '' %s", arguments);

    assert_contains(run.err, message);
    assert_int_equal(run.status, STATUS_FAILED);
    assert_string_equal(strchr(run.err, '\n'), "\n");
    assert_string_equal(run.out, "");
}

/* ---- Reading the command line ---- */

static void durations_and_numbers_are_read_strictly(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        uint64_t ns;
    } good[] = {{"10", 10000000000},    {"0.25", 250000000}, {".5s", 500000000},
                {"500ms", 500000000},   {"1.5us", 1500},     {"1m30s", 90000000000},
                {"1.5h", 5400000000000}};
    static const char *const bad[] = {"",    "s",    "-1",   "+1",  " 1",  "1 ",  "1.",         ".",
                                      "1e3", "0x10", "1m30", "2sx", "inf", "1,5", "9999999999h"};
    uint64_t number = 0;

    for (size_t i = 0; i < COUNT_OF(good); i++) {
        assert_true(parse_duration(good[i].text, &number));
        assert_int_equal(number, good[i].ns);
    }
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        if (parse_duration(bad[i], &number) || parse_whole_number(bad[i], &number))
            fail_msg("'%s' was accepted", bad[i]);
    assert_true(parse_whole_number("18446744073709551615", &number));
    assert_false(parse_whole_number("18446744073709551616", &number));
}

static void help_fits_a_terminal_and_the_manual_has_every_option(void **state)
{
    (void)state;
    assert_contains(shell_ok("fnstat -h").out, "-r, --region R");
    assert_string_equal(shell("for command in '' regions run attach report cycle diff doctor; do "
                              "fnstat $command --help; done | grep '.\\{81\\}'")
                            .out,
                        "");
    assert_string_equal(
        shell_ok("for name in $(for command in '' regions run attach report cycle diff; do "
                 "fnstat $command -h; done | grep -o -e '--[a-z][a-z-]*'); do "
                 "grep -q -e \"^.It .*Fl ${name#-}\\( \\|$\\)\" "
                 "\"$TESTS/../man/fnstat.1\" || echo $name; done")
            .out,
        "");
    assert_string_equal(shell_ok("fnstat -v").out, "fnstat " FNSTAT_VERSION "\n");
}

static void bad_options_are_refused(void **state)
{
    (void)state;
    assert_refused("", "nothing to measure");
    assert_refused("--sumary ./pages", "did you mean --summary?");
    assert_refused("-sz ./pages", "unknown option '-z'");
    assert_refused("-r", "-r needs a value");
    assert_refused("--csv=yes ./pages", "--csv takes no value");
    assert_refused("-o '' ./pages", "--output is empty");
    assert_refused("-r light --skip -1 ./pages", "'-1'");
    assert_refused("-p 12x", "'12x'");
    assert_refused("-p 0", "'0'");
    assert_refused("-p 4294967297", "'4294967297'");
    assert_refused("-p $$ --duration 0", "above zero");
    assert_refused("--engine turbo ./pages", "auto, trap, jump");
    assert_refused("-l colours", "colours");
    assert_refused("$(seq -f -rf%g 10001) ./pages", "at most 10000");
}

static void contradictions_are_refused(void **state)
{
    (void)state;
    assert_refused("-p $$ ./pages", "not both");
    assert_refused("-p $$ -p 2147483647", "no process 2147483647");
    assert_refused("--no-children ./pages", "--no-children needs --pid");
    assert_refused("-p $$ -u nobody", "--user cannot go with --pid");
    assert_refused("--duration 1 ./pages", "--duration needs --pid");
    assert_refused("--json --csv ./pages", "choose one");
    assert_refused("--json --reverse-sort ./pages", "--reverse-sort cannot go with --json");
    assert_refused("-r light --per-call --stats ./pages", "--per-call and --stats");
    assert_refused("-r light --per-call --per-thread ./pages", "--per-call and --per-thread");
    assert_refused("-s --no-sort --sort-key calls ./pages", "contradicts --sort-key");
    assert_refused("--per-thread ./pages", "needs a region");
    assert_refused("--skip 1 ./pages", "needs a region");
    assert_refused("--tree ./pages", "--tree needs a region");
    assert_refused("--trace t.json ./pages", "--trace needs a region");
    assert_refused("-r light --exclude 'l*' ./pages", "nothing to narrow");
    assert_refused("--all --tree --stats ./pages", "--tree and --stats");
    assert_refused("--all --tree --per-call ./pages", "--tree and --per-call");
    assert_refused("--all --tree --per-thread ./pages", "--tree and --per-thread");
    assert_refused("--perforator --all ./pages", "--all has no place");
    assert_refused("--all --trace - ./pages", "where the summary goes");
    assert_refused("--all --trace same -o ./same ./pages", "where the summary goes");
}

static void bad_names_and_files_are_refused_before_the_program_runs(void **state)
{
    (void)state;
    assert_refused("-r haevy ./pages", "did you mean heavy");
    assert_refused("-e page-fualts ./pages", "did you mean page-faults");
    assert_refused("-s -r light --sort-key cals ./pages", "did you mean calls");
    assert_refused("-s -r light --sort-key p99 ./pages", "not a column");
    assert_refused("-r light -o absent/out ./pages", "absent/out");
    assert_refused("-r pages.c:9000-pages.c:9001 ./pages", "9000");
    assert_refused("-r 0x1-0x2 ./pages", "0x1");
    assert_refused("--all= ./pages", "names no object");
    assert_refused("--all=libcc ./pages", "no object named libcc; did you mean libc");
    assert_refused("--all --exclude '*' ./pages", "--exclude leaves none");
    assert_refused("--all --exclude 0x1-0x2 ./pages", "a function's name or a glob");
    assert_refused("--all --trace absent/trace ./pages", "absent/trace");
}

static void a_damaged_or_foreign_executable_is_refused(void **state)
{
    (void)state;
    static const char *const spoilers[] = {
        "truncate -s 200 spoilt",
        ("printf '\\001' | dd of=spoilt bs=1 seek=4 conv=notrunc && "
         "printf '\\003' | dd of=spoilt bs=1 seek=18 conv=notrunc"),
        "printf '\\267' | dd of=spoilt bs=1 seek=18 conv=notrunc",
    };

    for (size_t i = 0; i < COUNT_OF(spoilers); i++) {
        shell_ok("cp pages spoilt && %s", spoilers[i]);
        struct outcome run = shell("fnstat -e '' -r light ./spoilt");
        assert_in_range(run.status, STATUS_FAILED, STATUS_CANNOT_RUN);
        assert_contains(run.err, "spoilt");
        assert_string_equal(run.out, "");
    }
}

static void only_the_first_argument_is_a_subcommand(void **state)
{
    (void)state;
    assert_contains(shell("fnstat diff pages pages").err, "pages");
    assert_int_equal(shell("fnstat diff pages pages").status, STATUS_FAILED);
    assert_contains(shell_ok("fnstat -- diff pages pages").out, "(program)");
    assert_contains(shell_ok("fnstat regions pages 'hea*'").out, "heavy");
}

static void options_end_at_the_command(void **state)
{
    (void)state;
    assert_string_equal(shell_ok("fnstat -o /dev/null echo -s -- --csv").out, "-s -- --csv\n");
}

static void the_status_is_the_programs_or_says_why_it_did_not_run(void **state)
{
    (void)state;
    assert_int_equal(shell("fnstat sh -c 'exit 7'").status, 7);
    assert_int_equal(shell("fnstat sh -c 'kill -TERM $$'").status, 128 + 15);
    assert_int_equal(shell("touch plain; fnstat ./plain").status, STATUS_CANNOT_RUN);
    assert_int_equal(shell("fnstat -r main ./plain").status, STATUS_CANNOT_RUN);
    assert_int_equal(shell("fnstat ./absent").status, STATUS_NOT_FOUND);
    assert_int_equal(shell("fnstat -r main absent-program").status, STATUS_NOT_FOUND);
}

/* ---- Tables ---- */

static void each_call_gets_a_table_before_the_program_goes_on(void **state)
{
    (void)state;
    need_perf_events();
    struct outcome run = shell_ok(FAULTS "-r heavy -r idle ./pages | grep -e faults -e done");

    assert_string_equal(run.out, "| page-faults  | 10            |\n"
                                 "| page-faults  | 30            |\n"
                                 "| page-faults  | 20            |\n"
                                 "done\n");
    assert_contains(run.err, "idle was never entered");
    assert_contains(shell_ok(FAULTS_CSV "-r light ./pages").out,
                    "Event,Count (light)\npage-faults,3\ntime-elapsed,");
}

static void a_summary_has_one_sorted_row_for_each_region(void **state)
{
    (void)state;
#define REGIONS "-s -r outer -r light -r idle -r heavy -r light "
    assert_string_equal(fields(TO_FILE REGIONS "./pages", "1,2,4"),
                        "region,page-faults,calls\nheavy,60,3\nouter,12,1\nlight,3,1\nidle,0,0\n");
    assert_string_equal(fields(TO_FILE REGIONS "--reverse-sort ./pages", "1"),
                        "region\nidle\nlight\nouter\nheavy\n");
    assert_string_equal(fields(TO_FILE REGIONS "--no-sort ./pages", "1"),
                        "region\nlight\nheavy\nouter\nidle\n");
    assert_string_equal(fields(TO_FILE REGIONS "--sort-key region ./pages", "1"),
                        "region\nheavy\nidle\nlight\nouter\n");
}

static void with_no_region_the_whole_program_is_one_row(void **state)
{
    (void)state;
    need_perf_events();
    const char *csv = shell_ok(FAULTS_CSV "sh -c './pages >/dev/null'").out;

    assert_true(csv_number(csv, "(program)", "page-faults") > 3 + 60 + 12);
    assert_int_equal(csv_number(csv, "(program)", "calls"), 1);
}

static void stats_give_self_and_the_distribution(void **state)
{
    (void)state;
    const char *csv = fields(TO_FILE "--stats -r heavy -r outer -r inner ./pages", "1-");

    assert_contains(csv, "heavy,page-faults,3,60,60,20,10,20,30,30,2\n");
    assert_contains(csv, "outer,page-faults,1,12,5,12,12,12,12,12,1\n");
}

static void per_call_has_a_row_for_each_call_that_is_not_skipped(void **state)
{
    (void)state;
    assert_string_equal(fields(TO_FILE "--per-call -r heavy ./pages", "2,4,6"),
                        "page-faults,call,ending\n30,2,returned\n20,3,returned\n10,1,returned\n");
    assert_string_equal(fields(TO_FILE "--per-call --skip 1 -r heavy ./pages", "2"),
                        "page-faults\n30\n20\n");
    assert_string_equal(fields(TO_FILE "-s --skip 2 -r heavy ./pages", "2,4"),
                        "page-faults,calls\n20,1\n");
}

static void per_thread_has_a_row_for_each_thread(void **state)
{
    (void)state;
    assert_string_equal(fields(TO_FILE "--per-thread -r heavy ./pages threads", "2,4,7"),
                        "page-faults,calls,thread\n40,1,once\n25,2,twice\\x1b[2J\n");
    assert_contains(fields(TO_FILE "--per-thread --stats -r heavy ./pages threads", "2-4,7,10"),
                    "page-faults,2,25,10,15\n");
}

static void json_has_everything_that_was_asked_for(void **state)
{
    (void)state;
    int status = -1, is_raw = 0, calls = 0, median = 0;
    const char *engine = NULL, *build_id = NULL;

    need_perf_events();
    shell_ok(FAULTS "--json --per-call --per-thread --raw --engine trap -r heavy -o out ./pages");
    json_t *json = json_loads(shell_ok("cat out").out, 0, NULL);
    assert_int_equal(json_unpack(json, "{s:i, s:s, s:b, s:[{s:s}], s:[{s:i, s:{s:{s:i}}}]}",
                                 "exit_status", &status, "engine", &engine, "raw", &is_raw,
                                 "objects", "build_id", &build_id, "regions", "calls", &calls,
                                 "events", "page-faults", "p50", &median),
                     0);
    assert_int_equal(status, 0);
    assert_string_equal(engine, "trap");
    assert_true(is_raw);
    assert_contains(shell_ok("readelf -n pages").out, build_id);
    assert_int_equal(calls, 3);
    assert_int_equal(median, 20);
    assert_int_equal(json_array_size(json_object_get(json, "per_call")), 3);
    assert_int_equal(json_array_size(json_object_get(json, "per_thread")), 1);
    json_decref(json);
}

static void calls_that_do_not_return_are_counted_and_noted(void **state)
{
    (void)state;
    need_perf_events();
    struct outcome run = shell("ulimit -c 0; " FAULTS_CSV "-s -r quit ./pages crash");

    assert_int_equal(run.status, 128 + 6);
    assert_true(csv_number(run.out, "quit", "page-faults") >= 4);
    assert_contains(run.err, "quit: 1 call was unfinished");
    assert_int_equal(shell(FAULTS "-r quit ./pages exit").status, 3);
    assert_contains(shell_ok(FAULTS "-s -r leap ./pages jump").err, "leap: 2 calls were unwound");
}

/* ---- Options that are passed on ---- */

static void events_come_in_the_order_given_and_groups_last(void **state)
{
    (void)state;
    assert_string_equal(
        fields(TO_FILE "-g minor-faults,major-faults -e faults -sr light ./pages", "2-5"),
        "page-faults,faults,minor-faults,major-faults\n3,3,3,0\n");
    assert_contains(shell_ok("fnstat -e '' --csv -sr light ./pages").out,
                    "region,time-elapsed,calls\n");
    assert_contains(shell_ok("fnstat --list software").out, "[software event]: page-faults\n");
}

static void privilege_levels_choose_what_counts(void **state)
{
    (void)state;
    need_root();
    assert_string_equal(fields(TO_FILE "--kernel --hypervisor -sr light ./pages", "2"),
                        "page-faults\n3\n");
    assert_string_equal(fields(TO_FILE "--kernel --exclude-user -sr light ./pages", "2"),
                        "page-faults\n0\n");
}

static void a_range_may_have_another_delimiter(void **state)
{
    (void)state;
    assert_string_equal(
        fields("line() { grep -n \"$1 call\" \"$TESTS/programs/cli/pages.c\" | cut -d: -f1; }; " //
               TO_FILE "-s --range-inner-delim @ -r pages.c:$(line first)@pages.c:$(line last) "
               "./pages",
               "4"),
        "calls\n1\n");
}

static void clones_can_be_left_out(void **state)
{
    (void)state;
    scratch_write("clone.c", "volatile int v;\n"
                             "void f(void) { v = 1; }\n"
                             "void g(void) __asm__(\"f.constprop.0\");\n"
                             "void g(void) { v = 2; }\n"
                             "int main(void) { f(); g(); return 0; }\n");
    shell_ok("cc -O0 -o clone clone.c");
    assert_string_equal(fields(TO_FILE "-sr f ./clone", "4"), "calls\n2\n");
    assert_string_equal(fields(TO_FILE "-sr f --exclude-clones ./clone", "4"), "calls\n1\n");
}

static void a_missing_region_fails_the_run_unless_it_is_ignored(void **state)
{
    (void)state;
    struct outcome late = shell("fnstat --csv -sr light -r absent sh -c './pages >/dev/null'");

    assert_int_equal(late.status, STATUS_FAILED);
    assert_contains(late.err, "absent");
    assert_int_equal(csv_number(late.out, "light", "calls"), 1);
    assert_contains(fields(TO_FILE "-sr absent --ignore-missing-regions ./pages", "1-"),
                    "absent,n/a,n/a,n/a\n");
}

static void verbose_says_more(void **state)
{
    (void)state;
    assert_contains(shell_ok("fnstat -V -sr light ./pages").err, "engine: jump");
}

static void the_command_can_run_as_another_user(void **state)
{
    (void)state;
    need_root();
    assert_string_equal(shell_ok("fnstat -u nobody -o /dev/null id -un").out, "nobody\n");
}

static uint64_t calls_in_200_ms(pid_t pid)
{
    uint64_t began_ns = clock_now_ns();
    const char *csv = shell_ok("fnstat --csv -r light -p %d --duration 200ms", pid).out;

    assert_true(clock_now_ns() - began_ns >= MILLISECONDS(200));
    return csv_number(csv, "light", "calls");
}

static void attaching_ends_after_the_duration_with_a_summary(void **state)
{
    (void)state;
    need_attaching();

    struct process *pages = process_start("./pages forever");
    process_expect(pages, "running");
    /* On a busy machine, the program may get no turn in that time. */
    wait_until(calls_in_200_ms(pages->pid) > 0);
}

/* ---- Where the output goes ---- */

static void a_failed_run_leaves_the_old_output(void **state)
{
    (void)state;
    assert_string_equal(shell_ok("echo old >kept; fnstat -r absent -o kept ./pages; "
                                 "fnstat -o kept ./absent; cat kept")
                            .out,
                        "old\n");
}

static void dev_stdout_appends_and_pipes_work(void **state)
{
    (void)state;
    assert_string_equal(shell_ok("echo old >log; fnstat -e '' --csv -sr light -o /dev/stdout "
                                 "./pages >>log; cut -d, -f1 log")
                            .out,
                        "old\ndone\nregion\nlight\n");
    assert_contains(shell_ok("fnstat -sr light -o /dev/stdout ./pages | cat").out, "| light ");
}

static void a_failed_write_is_an_error_and_the_program_still_finishes(void **state)
{
    (void)state;
    static const char *const lines[] = {"fnstat -sr heavy -o /dev/full ./pages",
                                        "fnstat -r heavy -o /dev/full ./pages"};

    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        struct outcome run = shell("%s | cat", lines[i]);
        assert_contains(run.err, "cannot write /dev/full: No space left");
        assert_lacks(strstr(run.err, "cannot write") + 1, "cannot write");
        assert_string_equal(run.out, "done\n");
        assert_int_equal(shell("%s", lines[i]).status, STATUS_FAILED);
    }
    assert_refused("-r light ./pages >&-", "standard output");
    assert_int_equal(shell("fnstat -h >/dev/full").status, STATUS_FAILED);
    assert_int_equal(shell("ulimit -f 0; fnstat -o big true").status, STATUS_FAILED);
}

static void the_program_gets_the_descriptors_that_it_would_alone(void **state)
{
    (void)state;
    assert_string_equal(shell_ok("fnstat -o out ls /proc/self/fd <&- 2>&-").out,
                        shell_ok("ls /proc/self/fd <&- 2>&-").out);
    assert_lacks(shell_ok("cat out").out, "note");
}

/* ---- As perforator ---- */

static void perforator_gets_a_row_for_each_call_and_times_with_units(void **state)
{
    (void)state;
    assert_string_equal(
        fields("./perforator ./pages -e page-faults --csv -o out.csv -s -r=eav", "2,4"),
        "page-faults\n30\n20\n10\n");
    assert_string_equal(shell_ok("grep -c '[0-9][nµm]*s$' out.csv").out, "3\n");
    assert_string_equal(fields(TO_FILE "--perforator -s --no-sort ./pages -r heavy", "2,4"),
                        "page-faults\n10\n30\n20\n");
}

static void perforator_leaves_options_after_two_dashes_to_the_program(void **state)
{
    (void)state;
    assert_string_equal(shell_ok("./perforator -o /dev/null -- echo a -s").out, "a -s\n");
    assert_string_equal(shell_ok("./perforator echo -o /dev/null a -- -s").out, "a -s\n");
    assert_refused("--perforator echo -z", "put -- before");
}

/* The helper has the smallest total of the three, and does the most itself. */
static void with_no_times_all_goes_by_self_instructions(void **state)
{
    (void)state;
    shell_ok("cc -O1 -g -DHELPER_TURNS=10000 -o helped \"$TESTS\"/programs/diff/bench.c");
    assert_string_equal(shell_ok("fnstat --exact --all --csv ./helped | cut -d , -f 1 | "
                                 "grep -Ex 'main|work|helper'")
                            .out,
                        "helper\nwork\nmain\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(durations_and_numbers_are_read_strictly),
        cmocka_unit_test(help_fits_a_terminal_and_the_manual_has_every_option),
        cmocka_unit_test(bad_options_are_refused),
        cmocka_unit_test(contradictions_are_refused),
        cmocka_unit_test(bad_names_and_files_are_refused_before_the_program_runs),
        cmocka_unit_test(a_damaged_or_foreign_executable_is_refused),
        cmocka_unit_test(only_the_first_argument_is_a_subcommand),
        cmocka_unit_test(options_end_at_the_command),
        cmocka_unit_test(the_status_is_the_programs_or_says_why_it_did_not_run),
        cmocka_unit_test(each_call_gets_a_table_before_the_program_goes_on),
        cmocka_unit_test(a_summary_has_one_sorted_row_for_each_region),
        cmocka_unit_test(with_no_region_the_whole_program_is_one_row),
        cmocka_unit_test(stats_give_self_and_the_distribution),
        cmocka_unit_test(per_call_has_a_row_for_each_call_that_is_not_skipped),
        cmocka_unit_test(per_thread_has_a_row_for_each_thread),
        cmocka_unit_test(json_has_everything_that_was_asked_for),
        cmocka_unit_test(calls_that_do_not_return_are_counted_and_noted),
        cmocka_unit_test(events_come_in_the_order_given_and_groups_last),
        cmocka_unit_test(privilege_levels_choose_what_counts),
        cmocka_unit_test(a_range_may_have_another_delimiter),
        cmocka_unit_test(clones_can_be_left_out),
        cmocka_unit_test(a_missing_region_fails_the_run_unless_it_is_ignored),
        cmocka_unit_test(verbose_says_more),
        cmocka_unit_test(the_command_can_run_as_another_user),
        cmocka_unit_test_teardown(attaching_ends_after_the_duration_with_a_summary,
                                  process_end_all),
        cmocka_unit_test(a_failed_run_leaves_the_old_output),
        cmocka_unit_test(dev_stdout_appends_and_pipes_work),
        cmocka_unit_test(a_failed_write_is_an_error_and_the_program_still_finishes),
        cmocka_unit_test(the_program_gets_the_descriptors_that_it_would_alone),
        cmocka_unit_test(perforator_gets_a_row_for_each_call_and_times_with_units),
        cmocka_unit_test(perforator_leaves_options_after_two_dashes_to_the_program),
        cmocka_unit_test(with_no_times_all_goes_by_self_instructions),
    };

    return cmocka_run_group_tests(tests, build_program, NULL);
}
