/* Real programs' own tests end as they do alone: under each engine, and while fnstat attaches and
 * detaches without pause.
 *
 * A suite runs the tests that the file `picked` names, and prints "--- OUTCOME: NAME" for each. */
#include "soak.h"

#include "linux/tracee.h"

#include <sys/param.h>

enum { RETRIES = 5, MOST_CHANCE_DIFFERENCES = 1, LONGEST_VISIT_MS = 60 };

typedef ARRAY(struct CMUnitTest) test_list;

struct suite {
    const char *name;
    const char *needs; /* a command that fails if something is not installed */
    const char *list, *run;
    const char *few_regions, *all_regions;
};

#define PYTHON "/usr/bin/python3 \"$TESTS/programs/suites/cpython.py\" "
#define CPYTHON(module)                                                                            \
    {                                                                                              \
        module, "/usr/bin/python3 -c 'import test.test_os'", PYTHON "list " module, PYTHON "run",  \
            "-r PyObject_Call -r libc:read -r libc:close", "--all"                                 \
    }
#define GO(name, package)                                                                          \
    {                                                                                              \
        name, "test -e " name " || go test -c -o " name " " package,                               \
            "./" name " -test.list '^Test'",                                                       \
            "./" name " -test.v -test.short -test.run \"^($(paste -sd '|' picked))\\$\"",          \
            "-r runtime.newobject", "--all"                                                        \
    }
#define TOOLS "bash \"$TESTS/programs/suites/tools.sh\" "

static const struct suite suites[] = {
    CPYTHON("test_signal"),
    CPYTHON("test_subprocess"),
    CPYTHON("test_threading"),
    CPYTHON("test_threadsignals"),
    CPYTHON("test_selectors"),
    CPYTHON("test_epoll"),
    CPYTHON("test_os"),
    CPYTHON("test_posix"),
    CPYTHON("_test_eintr"),
    CPYTHON("test_faulthandler"),
    CPYTHON("test_fork1"),
    CPYTHON("test_pty"),
    CPYTHON("test_mmap"),
    CPYTHON("test_resource"),
    CPYTHON("test_asyncio.test_subprocess"),
    GO("go_signal", "os/signal"),
    GO("go_exec", "os/exec"),
    GO("go_sync", "sync"),
    {"tools", "which git node perl redis-server redis-cli sqlite3 xz", TOOLS "list", TOOLS "run",
     "-r libc:read -r libc:realloc", "--all=libc"},
};

/* These race a child, which runs on while attaching pauses its parent. */
static const struct {
    const char *suffix, *reason;
} races[] = {
    {"FNTLEINTRTest.test_flock", "it must see a lock that its child holds for 0.2 s"},
    {"FNTLEINTRTest.test_lockf", "it must see a lock that its child holds for 0.2 s"},
    {".test_kill_issue43884", "it has a second in which to kill its child"},
};

enum way { ALONE, FEW_REGIONS, ALL_REGIONS, ATTACHING };

static const char *const way_names[] = {"alone", "few", "all", "attach"};

struct trial {
    const struct suite *suite;
    enum way way;
};

/* ---- Running ---- */

static const char *read_output(void)
{
    return keep(text_format("\n%s", (char *)keep(file_read_text("%s", scratch_path("output")))));
}

static uint64_t take_calls(struct outcome outcome)
{
    json_t *regions = json_object_get(measured_by(outcome).result, "regions"), *region = NULL;
    uint64_t calls = 0;
    size_t at = 0;

    json_array_foreach(regions, at, region) calls +=
        (uint64_t)json_integer_value(json_object_get(region, "calls"));
    return calls;
}

static struct outcome run_attaching(const struct suite *suite)
{
    struct process *process = process_start("%s >output 2>&1 </dev/null", suite->run);
    uint64_t random = soak_seed();
    size_t visits = 0;

    for (; !proc_has_ended(process->pid); visits++) {
        struct outcome visit =
            shell(MEASURE "--ignore-missing-regions %s -p %d --duration %dms",
                  visits % 4 == 3 ? suite->all_regions : suite->few_regions, process->pid,
                  1 + (int)random_below(&random, LONGEST_VISIT_MS));
        if (visit.status != 0 && !proc_has_ended(process->pid))
            fail_msg("visit %zu ended with %d:\n%s", visits + 1, visit.status, visit.err);
    }
    print_message("%zu visits\n", visits);
    return process_finish(process);
}

static struct outcome run(struct trial trial)
{
    const struct suite *suite = trial.suite;
    struct outcome outcome;

    if (trial.way == ATTACHING)
        outcome = run_attaching(suite);
    else if (trial.way == ALONE)
        outcome = shell("%s >output 2>&1", suite->run);
    else
        outcome =
            shell(MEASURE "%s -- %s >output 2>&1",
                  trial.way == ALL_REGIONS ? suite->all_regions : suite->few_regions, suite->run);
    outcome.out = read_output();
    outcome.err = outcome.out + strlen(outcome.out) - MIN(strlen(outcome.out), 900);
    if (outcome.status > 1) /* which is for a test that failed */
        fail_msg("%s ended with %d after:\n%s", way_names[trial.way], outcome.status, outcome.err);
    if (trial.way == FEW_REGIONS || trial.way == ALL_REGIONS)
        assert_true(take_calls(outcome) > 0);
    return outcome;
}

/* ---- Comparing ---- */

struct verdict {
    const char *outcome, *words; /* what it printed since the test before */
};

static struct verdict verdict_of(const char *test, struct outcome run)
{
    static const char mark[] = "\n--- ";

    for (const char *words = run.out, *at = NULL; (at = strstr(words, mark));) {
        const char *outcome = at + strlen(mark);
        size_t length = strcspn(outcome, ":\n");
        const char *name = outcome + length + strspn(outcome + length, ": ");
        if (text_starts_with(name, test) && strchr(" \n", name[strlen(test)]))
            return (struct verdict){keep(text_copy_part(outcome, length)),
                                    keep(text_copy_part(words, (size_t)(at - words)))};
        words = name + strcspn(name, "\n");
    }
    return (struct verdict){"no outcome", run.err};
}

static bool differs(struct trial trial, const char *test, const char *expected)
{
    return strcmp(verdict_of(test, run(trial)).outcome, expected) != 0;
}

/* Some tests depend on timing, and fail now and then on a busy machine. */
static bool is_harmed(struct trial trial, const char *test, const char *expected)
{
    size_t alone = 0, measured = 0;

    for (size_t i = 0; trial.way == ATTACHING && i < COUNT_OF(races); i++) {
        if (text_ends_with(test, races[i].suffix)) {
            print_message("a pause can fail it, as %s\n", races[i].reason);
            return false;
        }
    }
    scratch_write("picked", test);
    for (size_t i = 0; i < RETRIES; i++) {
        measured += differs(trial, test, expected);
        alone += differs((struct trial){trial.suite, ALONE}, test, expected);
    }
    print_message("in %d more runs it differed %zu times, and %zu times alone\n", RETRIES, measured,
                  alone);
    return !alone && measured > MOST_CHANCE_DIFFERENCES;
}

/* ---- A suite ---- */

static text_list pick_tests(const struct suite *suite)
{
    char *rest = keep(text_copy(shell_ok("%s", suite->list).out));
    text_list all = {0}, picked = {0};
    uint64_t random = soak_seed();
    const char *lines = "";

    for (char *name = NULL; (name = strsep(&rest, "\n")) && *name;)
        array_push(&all, name);

    size_t wanted = MIN(all.count, soak_rounds(all.count));
    for (size_t i = 0; i < all.count; i++) {
        if (random_below(&random, all.count - i) < wanted - picked.count) {
            array_push(&picked, all.items[i]);
            lines = keep(text_format("%s%s\n", lines, all.items[i]));
        }
    }
    array_free(&all);
    keep(picked.items);
    scratch_write("picked", lines);
    return picked;
}

static void ends_as_it_does_alone(void **state)
{
    static struct outcome alone_runs[COUNT_OF(suites)];
    const struct trial trial = *(struct trial *)*state;
    struct outcome *alone = &alone_runs[trial.suite - suites];
    size_t passed = 0, harmed = 0;

    if (shell("%s", trial.suite->needs).status != 0)
        skip_because(keep(text_format("this fails: %s", trial.suite->needs)));
    if (trial.way == ATTACHING && file_read_number(0, "/proc/sys/kernel/yama/ptrace_scope") > 0)
        need_root();

    text_list tests = pick_tests(trial.suite);
    if (!alone->out)
        *alone = run((struct trial){trial.suite, ALONE});

    struct outcome measured = run(trial);
    array_each (test, &tests) {
        const char *expected = verdict_of(*test, *alone).outcome;
        struct verdict got = verdict_of(*test, measured);
        passed += text_starts_with(expected, "PASS") || text_starts_with(expected, "SKIP");
        if (strcmp(got.outcome, expected) == 0)
            continue;
        printf("%s: %s, but alone %s%s\n", *test, got.outcome, expected, got.words);
        assert_int_equal(fflush(stdout), 0);
        harmed += is_harmed(trial, *test, expected);
    }
    print_message("%zu tests\n", tests.count);
    assert_true(passed > 0);
    assert_int_equal(harmed, 0);
}

/* A breakpoint in every function would make a suite take days. */
int main(void)
{
    test_list everywhere = {0}, fast_engines = {0};

    shell_set_patience("30m");
    for (const struct suite *suite = suites; suite < suites + COUNT_OF(suites); suite++) {
        for (enum way way = FEW_REGIONS; way <= ATTACHING; way++) {
            struct CMUnitTest test = {
                .name = keep(text_format("%s %s", suite->name, way_names[way])),
                .test_func = ends_as_it_does_alone,
                .initial_state =
                    keep(must_copy(&(struct trial){suite, way}, 1, sizeof(struct trial))),
            };
            array_push(way == ALL_REGIONS ? &fast_engines : &everywhere, test);
        }
    }
    return run_under_each_engine(keep(everywhere.items), everywhere.count) |
           run_under_engines("jump exact", keep(fast_engines.items), fast_engines.count);
}
