/* Reading saved files: those of every release, and what editors and spreadsheets make of them. */
#include "compare/readers.h"
#include "support/comparing.h"
#include "support/support.h"

#include <math.h>

#define SUMMARY "region,instructions,time-elapsed,calls\n"
#define RESULT(regions) "{\"fnstat\": 1, \"regions\": [" regions "]}"
#define REGION(name, total)                                                                        \
    "{\"name\": \"" name "\", \"events\": {\"instructions\": {\"total\": " total "}}}"

/* What was last read. */
static struct measurements set;

static void load(const char *folder, const char *name)
{
    struct error err;

    measurements_free(&set);
    if (!measurements_load(keep(text_format("%s/%s", folder, name)), &set, &err))
        fail_msg("%s", err.text);
}

static void parse(const char *text)
{
    scratch_write("file", text);
    load(scratch_folder(), "file");
}

static void assert_refused(const char *text, const char *message)
{
    struct error err;

    measurements_free(&set);
    scratch_write("file", text);
    if (measurements_load(scratch_path("file"), &set, &err))
        fail_msg("this was taken:\n%s", text);
    assert_contains(err.text, message);
}

static const struct series *series_of(const char *region, const char *event)
{
    const struct series *series = measured_series(measurements_find(&set, region), event);

    if (!series)
        fail_msg("no %s of %s", event, region);
    return series;
}

static double total(const char *region, const char *event)
{
    return series_of(region, event)->totals.items[0];
}

/* They are of tests/programs/diff/work.c. Add to them; never write them anew. */
static void the_files_of_every_release_are_read(void **state)
{
    static const struct {
        const char *name;
        size_t runs;
        bool has_self, has_facts;
    } files[] = {{"result-v1.json", 1, true, true},    {"cycle-regions-v1.tsv", 5, true, true},
                 {"summary-v1.csv", 1, false, false},  {"stats-v1.csv", 1, true, false},
                 {"per-call-v1.csv", 1, false, false}, {"per-thread-v1.csv", 1, false, false},
                 {"all-v1.csv", 1, true, false}};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        load(SOURCE_ROOT "/tests/saved", files[i].name);

        const struct series *outer = series_of("outer", "instructions");
        assert_true(total("spin", "instructions") == 100000 && total("spin", "calls") == 1);
        assert_true(isnan(total("spin", "time-elapsed")));
        assert_int_equal(outer->totals.count, files[i].runs);
        assert_true(files[i].has_self ? outer->selves.items[0] == 10 : !outer->selves.count);
        for (enum fact fact = FACT_ENGINE; fact <= FACT_LIBC; fact++)
            assert_int_equal(set.facts[fact] != NULL, files[i].has_facts);
    }
    load(SOURCE_ROOT "/tests/saved", "perforator.csv");
    assert_true(total("spin", "time-elapsed") == 20710920);
    load(SOURCE_ROOT "/tests/saved", "cycle-program-v1.tsv");
    assert_true(total("(program)", "elapsed_s") == 0.018654538);
    assert_string_equal(set.facts[FACT_ENGINE], "none");
}

static void a_table_may_be_laid_out_in_many_ways(void **state)
{
    /* NOLINTBEGIN(bugprone-suspicious-missing-comma): long ones are wrapped. */
    static const char *const tables[] = {
        "\xef\xbb\xbfregion,instructions,calls\r\nf,1234567,1\r\n",
        "region,instructions,calls\rf,1234567,1",
        "The time-elapsed of each region and the elapsed_s of a "
        "run\nregion,instructions,calls\nf,1234567,1\n",
        "```\ncalls, region, instructions, Time elapsed\n1, f, 1234567, 5\n```\n",
        "sep=;\nregion;instructions;calls\nf;1.234.567;1\n",
        "CALLS\tInstructions\tRegion\n1\t1 234 567\tf\n",
        "Baseline, by region,,\n,,\nregion,instructions,calls,,\n\nf,\"1,234,567.00\",1,,\n,,,,\n",
        "\"region\", \"instructions\" , calls\n f , =\"1234567\" , 1\n# checked\n",
        "region;instructions;calls;remark\nf;1234567,0;1;\"slow;\nsee the log\"\n",
        "the program said \"region,\nand did not end its "
        "line.region,instructions,calls\nf,1234567,1\n",
        "+--------+--------------+\n| region | instructions |\n+--------+--------------+\n| f      "
        "| 1234567      |\n",
        "region  instructions  time-elapsed\nf       1234567       n/a\n",
        "region,instructions,calls\nf,1'234'567,1\n",
        "region,instructions,calls\nf,\"12,34,567\",1\n",
        "region,instructions,calls\nf,1.234567E+06,1\n",
    };
    /* NOLINTEND(bugprone-suspicious-missing-comma) */

    (void)state;
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        parse(tables[i]);
        assert_int_equal(set.regions.count, 1);
        assert_true(total("f", "instructions") == 1234567 && total("f", "calls") == 1);
        assert_true(series_of("f", "instructions")->rounding == 0);
    }
}

static void only_utf8_is_read(void **state)
{
    static const char *const names[] = {"table", "result"};
    /* The first and the fourth have a byte order mark. */
    static const char *const others[] = {"UTF-16", "UTF-16LE", "UTF-16BE", "UTF-32", "CP1252"};

    (void)state;
    need_tool("iconv");
    scratch_write("table", SUMMARY "größe,7,16.18µs,1\n");
    scratch_write("result", RESULT(REGION("größe", "7")));
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        shell_ok("{ printf '\\357\\273\\277'; cat %s; } >marked", names[i]);
        load(scratch_folder(), "marked");
        assert_true(total("größe", "instructions") == 7);
        for (size_t j = 0; j < COUNT_OF(others); j++) {
            struct outcome run = shell("iconv -f UTF-8 -t %s %s >other; fnstat diff marked other",
                                       others[j], names[i]);
            assert_int_equal(run.status, STATUS_FAILED);
            assert_contains(run.err, "other is not UTF-8 text; save it as UTF-8");
        }
    }
    /* Each of its bytes is ASCII, so it is valid as UTF-8 too. */
    assert_contains(shell("echo region,calls | iconv -t UTF-16LE | fnstat diff marked -").err,
                    "standard input is not UTF-8 text");
}

static void a_mark_is_settled_by_the_other_numbers_or_refused(void **state)
{
    (void)state;
    parse("run;elapsed_s;f:instructions\n1;1,234;5.000\n2;0,987;5.000\n");
    assert_true(total("(program)", "elapsed_s") == 1.234 && total("f", "instructions") == 5000);
    parse("run\tcs_per_sec\telapsed_s\n1\t1,234\t0.5\n");
    assert_true(total("(program)", "cs_per_sec") == 1234);
    parse("region;instructions\ng;12.000\nf;1.234\n"); /* a count is whole */
    assert_true(total("f", "instructions") == 1234 && total("g", "instructions") == 12000);

    assert_refused("run;elapsed_s\n\n1;1,234\n", "line 3: '1,234' under elapsed_s is ambiguous");
    assert_refused("region;instructions\nf;12.000\n",
                   "line 2: '12.000' under instructions is ambiguous");
    /* What a German spreadsheet makes of 1.234567. */
    assert_refused("run;elapsed_s\n1;0.987654\n2;1.234.567\n", "line 3: '1.234.567'");
}

static void rounding_by_a_spreadsheet_is_known(void **state)
{
    (void)state;
    parse(SUMMARY "f,1.23E+08,\"4,5E+03\",1\n");
    assert_true(total("f", "instructions") == 123e6 && total("f", "time-elapsed") == 4500);
    assert_true(series_of("f", "instructions")->rounding == 500000);
}

static void calls_and_threads_add_up_to_one_run(void **state)
{
    (void)state;
    parse("region,time-elapsed\nf,4.1ms\nf,16.18µs\ng,0s\nf,1m2.5s\nf,850ns\nf,2μs\n");
    assert_int_equal(series_of("f", "time-elapsed")->totals.count, 1);
    assert_true(total("f", "time-elapsed") == 4100000 + 16180 + 62.5e9 + 850 + 2000);
    assert_true(total("f", "calls") == 5 && total("g", "calls") == 0);

    parse("region,event,calls,total,self,tid\nf,cs,2,10,1,7\nf,faults,2,5,5,7\nf,cs,3,20,2,8\nf,"
          "faults,3,n/a,n/a,8\n");
    assert_true(total("f", "cs") == 30 && series_of("f", "cs")->selves.items[0] == 3);
    assert_true(total("f", "calls") == 5 && isnan(total("f", "faults")));
}

static void names_lose_what_kept_them_text(void **state)
{
    (void)state;
    parse("#run\tipc\tSpin:Page Faults\tspin:calls\tf:cs\tF:cs\tf:calls\tF:calls\n"
          "1\t1\t2\t1\t3\t4\t1\t1\n");
    assert_true(total("spin", "page-faults") == 2 && !measurements_find(&set, "Spin"));
    assert_true(total("f", "cs") == 3 && total("F", "cs") == 4);
    parse("Region,Page Faults\nf,3\n");
    assert_true(total("f", "page-faults") == 3);
    parse(SUMMARY "'-minus,1,1,1\n'quoted',2,1,1\n\"f(int, \"\"a\"\")\",3,1,1\na\\x1bb,4,1,1\n");
    assert_true(total("-minus", "instructions") == 1 && total("'quoted'", "instructions") == 2);
    assert_true(total("f(int, \"a\")", "instructions") == 3 &&
                total("a\033b", "instructions") == 4);
}

static void regions_and_events_may_both_have_colons(void **state)
{
    static const char *const calls[][2] = {{"", ""},
                                           {"\tlibc:malloc:calls\tns::f:calls", "\t1\t1"}};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        parse(
            keep(text_format("run\telapsed_s\tlibc:malloc:syscalls:sys_enter_read\tns::f:cycles:u\t"
                             "ns::f:self-cycles:u\t(program):a:b%s\n1\t1\t2\t3\t4\t5%s\n",
                             calls[i][0], calls[i][1])));
        assert_true(total("libc:malloc", "syscalls:sys_enter_read") == 2 &&
                    total("ns::f", "cycles:u") == 3);
        assert_true(series_of("ns::f", "cycles:u")->selves.items[0] == 4 &&
                    total("(program)", "a:b") == 5);
    }
}

static void sorted_runs_go_back_in_their_order(void **state)
{
    (void)state;
    parse("Elapsed s\t#run\tipc\n0.1\t3\t1\n0.2\t1\t1\n0.3\t2\t1\n");
    assert_memory_equal(series_of("(program)", "elapsed_s")->totals.items,
                        ((double[]){0.2, 0.3, 0.1}), 3 * sizeof(double));
}

static void json_may_be_edited_and_follow_the_programs_output(void **state)
{
    (void)state;
    parse("{\"fnstat\": 1.0, \"skip\": 0.0, \"regions\": [" REGION("f", "5.0") "]}");
    assert_string_equal(set.facts[FACT_SKIP], "0");
    parse("{\"mine\": 1}\nsum {" RESULT(REGION("f", "18446744073709551615")) "\ndone\n");
    assert_true(total("f", "instructions") == 0x1p64);
    parse("{\"mine\": 1}\n{\"new\": [{}, [true, -1.5e3]], \"regions\": [" REGION(
        "\\u00e9\\ud83d\\ude00\\\"", "1e3") "], \"fnstat\": 1}");
    assert_true(total("é\U0001f600\"", "instructions") == 1000);
}

static void what_cannot_be_read_is_refused_with_its_line(void **state)
{
    static const char *const cases[][2] = {
        {" \n", "file is empty"},
        {"a,b\n1,2\n", "no line is a header"},
        {"{\"a\": 1}", "no \"fnstat\" key"},
        {"PK\3\4", "save it as CSV"},
        {"Event,Count (f)\ninstructions,5\n", "-s --csv"},
        {"\n" SUMMARY, "line 2: no rows"},
        {SUMMARY "f,1,1,1\ng,12", "line 3: the row has 2 cells"},
        {SUMMARY "f,1,234,5,1\n", "needs quotes"},
        {SUMMARY "\"f,1,1,1\n", "line 2: a quote is not closed"},
        {SUMMARY "f,-5,1,1\n", "line 2: '-5' under instructions is not a number"},
        {SUMMARY "f,5ms,1,1\n", "'5ms' under instructions"},
        {SUMMARY "f,1e999,1,1\n", "'1e999' under instructions"},
        {SUMMARY "f,1.23.4,1,1\n", "'1.23.4' under instructions"},
        {SUMMARY ",1,1,1\n", "names no region"},
        {SUMMARY "f,1,1,1\nf,2,1,1\n", "line 3: the region 'f' comes again"},
        {SUMMARY "f,1,1,1\n" SUMMARY, "line 3: the header comes again"},
        {"region,time-elapsed,depth\nf,1,0\n", "without --tree"},
        {"run\telapsed_s\n1\t1\nagain\t1\n", "line 3: 'again' under run"},
        {"run\telapsed_s\tside\n1\t1\tbase\n1\t1\tnew\n", "line 3: this has both sides"},
        {"run\telapsed_s\tengine\n1\t1\ttrap\n2\t1\tjump\n", "line 3: engine changes"},
        {"{\"fnstat\": 2}", "version is 2"},
        {"{\"fnstat\": 1,\n\"regions\": [{\"name\": \"f", "line 2: the JSON ends early"},
        {"{\"fnstat\": 1,\n<<<<<<< HEAD\n}", "line 2: lexical error"},
        {"log\n" RESULT("\n" REGION("f", "1") ",\n"), "line 4: parse error"},
        {RESULT("\n{\"calls\":\n1}"), "line 2: a region has no name"},
        {RESULT("\n[]"), "line 2: an object should be here"},
        {RESULT(REGION("f", "{}")), "a number, true, false or null should be here"},
        {RESULT(REGION("f\\u0000g", "1")), "\\u0000"},
        {SUMMARY "f,1,16.18\u00c2\u00b5s,1\n", "under time-elapsed is not a time"},
        {RESULT(""), "no measurements"},
        {RESULT(REGION("f", "-1")), "a count from 0"},
        {RESULT(REGION("f", "1") "," REGION("f", "2")), "there twice"},
        {RESULT(REGION("f", "1")) RESULT(""), "a second result"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(cases[i][0], cases[i][1]);
}

static void input_past_the_limits_is_refused(void **state)
{
    (void)state;
    assert_contains(shell("truncate -s 257M big; fnstat diff big big").err, "limit of 256 MiB");
    assert_refused(shell_ok("seq -s, 300 | sed 'h; s/^/region,calls,/p; g; s/^/f,1,/'").out,
                   "limit of 256 events");
    assert_refused(shell_ok("printf '{\"fnstat\": 1, \"a\": '; yes [ | head -n 9999").out,
                   "ends early");
    assert_contains(shell("{ echo region,task-clock,calls; seq -f f%%.0f,1,1 1000001; } >long; "
                          "fnstat diff long /dev/null")
                        .err,
                    "limit of 1000000 regions");
    assert_contains(
        shell("{ echo region,task-clock; head -c 16000001 /dev/zero | tr '\\0' ,; } >wide; "
              "fnstat diff wide /dev/null")
            .err,
        "limit of 16000000 cells");
}

static int forget(void **state)
{
    (void)state;
    measurements_free(&set);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_files_of_every_release_are_read),
        cmocka_unit_test(a_table_may_be_laid_out_in_many_ways),
        cmocka_unit_test(only_utf8_is_read),
        cmocka_unit_test(a_mark_is_settled_by_the_other_numbers_or_refused),
        cmocka_unit_test(rounding_by_a_spreadsheet_is_known),
        cmocka_unit_test(calls_and_threads_add_up_to_one_run),
        cmocka_unit_test(names_lose_what_kept_them_text),
        cmocka_unit_test(regions_and_events_may_both_have_colons),
        cmocka_unit_test(sorted_runs_go_back_in_their_order),
        cmocka_unit_test(json_may_be_edited_and_follow_the_programs_output),
        cmocka_unit_test(what_cannot_be_read_is_refused_with_its_line),
        cmocka_unit_test(input_past_the_limits_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, forget);
}
