/* examples/sweep, with the real fnstat and sqlite3. */
#include "support/measure.h"

#define SWEEP "\"$TESTS/../examples/sweep\" "
#define COUNTING                                                                                   \
    "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 300000) SELECT "     \
    "sum(i) FROM n;\n"

static const char *contents(const char *path)
{
    return shell_ok("cat %s", path).out;
}

static void assert_refused(const char *arguments, const char *cause)
{
    struct outcome said = shell(SWEEP "-o out %s", arguments);

    assert_int_equal(said.status, 2);
    assert_contains(said.err, cause);
}

static void statements_end_only_at_their_own_semicolons(void **state)
{
    static const char *const statements[] = {
        "SELECT 'a;''b', \"c;\", [d;], `e;` -- f;\n  /* g;\n ' */ FROM t;",
        ("create temp trigger t insert on x begin\n select case when 1 then 2 end;\n select "
         "3;\nend;"),
        "BEGIN;",
        "DO $body$ BEGIN PERFORM $$;$$; END $body$;",
        "CREATE TRIGGER u AFTER INSERT ON x EXECUTE FUNCTION f();",
        "SELECT '$(touch ran)', '`touch ran`', '%s\\', '\033[2J\n\n\xff'",
    };
    const char *file = "\xef\xbb\xbf-- a comment; it's dropped\n";

    (void)state;
    need_perf_events();
    for (size_t i = 0; i < COUNT_OF(statements); i++)
        file = keep(text_format("%s%s%s", file, i % 2 ? " ; /* ; */ " : "\n\n", statements[i]));
    scratch_write("q.sql", file);
    assert_lacks(shell_ok(SWEEP "-o out q.sql -- sh -c 'cat >> seen'").out, "\033");
    for (size_t i = 0; i < COUNT_OF(statements); i++)
        assert_string_equal(shell_ok("cat out/%04zu.sql", i + 1).out,
                            keep(text_format("%s\n", statements[i])));
    shell_ok("cat out/*.sql | cmp - seen");
    shell_ok(SWEEP "-o by-argument -n 6 q.sql -- sh -c 'printf %%s \"$0\" > argument' {}");
    assert_string_equal(contents("argument"), statements[5]);
    shell_ok("test ! -e ran");
}

static void a_range_is_profiled_and_a_failure_does_not_stop_it(void **state)
{
    (void)state;
    need_perf_events();
    need_tool("sqlite3");
    scratch_write("q.sql", "SELECT 1; SELECT nonsense;\n" COUNTING "SELECT 4;");
    struct outcome said = shell(SWEEP "-o out -n 2-3 -x --freq=500 q.sql -- sqlite3");
    assert_int_equal(said.status, 1);
    assert_contains(said.err, "statement 2 ended with status 1");
    assert_contains(said.out, "out/0003/report.html");
    assert_string_equal(shell_ok("ls out | xargs").out,
                        "0002 0002.log 0002.sql 0003 0003.log 0003.sql\n");
    assert_contains(contents("out/0003.log"), "45000150000");
    assert_contains(contents("out/0003.log"), "500 Hz");
    assert_contains(shell_ok("fnstat report out/0003 --folded").out, "sqlite3");
    assert_refused("q.sql -- sqlite3", "0002 exists");
    shell_ok("test ! -e out/0001");
}

static void only_the_named_file_is_evicted(void **state)
{
    (void)state;
    need_perf_events();
    need_tool("fincore");
    scratch_write("q.sql", "SELECT 1; SELECT 2;");
    shell_ok("head -c 65536 /dev/urandom | tee ./-data > other");
    shell_ok("sync other && dd if=other iflag=nocache count=0");
    if (atoi(shell_ok("fincore -bnro RES other").out) > 0)
        skip_because("the scratch folder is not on a disk");
    shell_ok("cat other > /dev/null");
    shell_ok(SWEEP "-o out -e -data q.sql -- sh -c "
                   "'fincore -bnro RES ./-data other >> cached; cat ./-data > /dev/null'");
    assert_string_equal(contents("cached"), "0\n65536\n0\n65536\n");
}

static void a_file_that_stays_in_memory_stops_the_sweep(void **state)
{
    (void)state;
    need_tool("fincore");
    if (shell("[ \"$(stat -fc %%T /dev/shm)\" = tmpfs ]").status != 0)
        skip_because("there is no tmpfs at /dev/shm");
    scratch_write("q.sql", "SELECT 1;");
    struct outcome said = shell("f=$(mktemp -p /dev/shm); trap 'rm $f' EXIT; echo data > $f; " SWEEP
                                "-o out -e $f q.sql -- touch ran");
    assert_int_equal(said.status, 2);
    assert_contains(said.err, "still in the page cache");
    shell_ok("test ! -e ran");
}

/* The server is a sqlite3 that reads from one pipe and answers on another. */
static void a_server_is_profiled_while_its_client_runs(void **state)
{
    (void)state;
    need_perf_events();
    need_tool("sqlite3");
    scratch_write("q.sql", COUNTING);
    shell_ok("mkfifo asks answers; sqlite3 0<>asks 1<>answers & trap \"kill $!\" EXIT; "
             "echo 'SELECT 1;' > asks; head -n 1 answers; " SWEEP
             "-o out -p $! q.sql -- sh -c 'cat > asks; head -n 1 answers'");
    assert_contains(contents("out/0001.log"), "45000150000");
    assert_contains(shell_ok("fnstat report out/0001 --folded").out, "sqlite3");
}

/* The command interrupts the sweep's own process group, as Ctrl-C would. */
static void an_interrupt_keeps_the_report_and_ends_the_sweep(void **state)
{
    (void)state;
    need_perf_events();
    scratch_write("q.sql", "SELECT 1; SELECT 2;");
    assert_int_equal(
        shell("env --default-signal=INT setsid -w " SWEEP "-o out q.sql -- sh -c 'kill -INT 0'")
            .status,
        130);
    shell_ok("test -s out/0001/report.html -a ! -e out/0002.sql");
}

static void the_example_queries_run_on_the_example_database(void **state)
{
    (void)state;
    need_tool("sqlite3");
    assert_string_equal(shell_ok(SWEEP "-l \"$TESTS/../examples/queries.sql\" | wc -l").out, "4\n");
    assert_contains(shell_ok("cd \"$TESTS/../examples\"; sed 's/400000/4000/' shop.sql | "
                             "cat - queries.sql | sqlite3 -bail")
                        .out,
                    "4000|");
}

static void bad_input_is_refused_before_anything_is_made(void **state)
{
    (void)state;
    scratch_write("q.sql", "SELECT 1;");
    scratch_write("open.sql", "SELECT 1;\nSELECT 'a;\n");
    scratch_write("trigger.sql", "CREATE TRIGGER t AFTER INSERT ON x BEGIN SELECT 1;");
    scratch_write("empty.sql", "-- nothing;\n;");
    shell_ok("printf 'a\\0;' > nul.sql; truncate -s 1G big.sql");
    assert_refused("open.sql -- true", "line 2 opens something that no ' closes");
    assert_refused("trigger.sql -- true", "has no END");
    assert_refused("empty.sql -- true", "has no statement");
    assert_refused("nul.sql -- true", "not text");
    assert_refused("big.sql -- true", "larger than");
    assert_refused("absent.sql -- true", "cannot read");
    assert_refused("-n 2 q.sql -- true", "only 1 statements");
    assert_refused("-n 2-1 q.sql -- true", "backwards");
    assert_refused("-n 'a[$(touch ran)]' q.sql -- true", "takes a number");
    assert_refused("-e . q.sql -- true", "not a file");
    assert_refused("-p 99999999 q.sql -- true", "no process");
    assert_refused("q.sql true", "give --");
    shell_ok("test ! -e out -a ! -e ran");
}

static int set_up(void **state)
{
    (void)state;
    shell_ok("rm -rf out");
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(statements_end_only_at_their_own_semicolons, set_up),
        cmocka_unit_test_setup(a_range_is_profiled_and_a_failure_does_not_stop_it, set_up),
        cmocka_unit_test_setup(only_the_named_file_is_evicted, set_up),
        cmocka_unit_test_setup(a_file_that_stays_in_memory_stops_the_sweep, set_up),
        cmocka_unit_test_setup(a_server_is_profiled_while_its_client_runs, set_up),
        cmocka_unit_test_setup(an_interrupt_keeps_the_report_and_ends_the_sweep, set_up),
        cmocka_unit_test_setup(the_example_queries_run_on_the_example_database, set_up),
        cmocka_unit_test_setup(bad_input_is_refused_before_anything_is_made, set_up),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
