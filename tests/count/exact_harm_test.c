/* Programs that the exact engine could disturb: they must end as they do alone. */
#include "support/server.h"

#include "linux/tracee.h"

#include <signal.h>
#include <sys/syscall.h>

#define EXACT "fnstat --exact --json -o result.json "

static void build(const char *name, const char *command)
{
    build_once(name, keep(text_format("here=$PWD && cd \"$TESTS/programs/exact\" && %s -g -O2 "
                                      "-pthread -D_GNU_SOURCE -I ../../cases -o \"$here/%s\"",
                                      command, name)));
}

static const char *first_region(struct measured run)
{
    json_t *regions = json_object_get(run.result, "regions");

    return json_string_value(json_object_get(json_array_get(regions, 0), "name"));
}

/* The state is the compiler, with its flags. */
static void a_sanitized_program_is_counted(void **state)
{
    static const char *const flags[] = {"", "-r leak"};
    const char *compiler = *state;

    need_tool(keep(strndup(compiler, strcspn(compiler, " "))));
    shell_ok("rm -f leaky");
    build("leaky", keep(text_format("%s leaky.c", compiler)));
    setenv("ASAN_OPTIONS", "symbolize=0", true);
    setenv("LSAN_OPTIONS", "symbolize=0", true);
    setenv("TSAN_OPTIONS", "atexit_sleep_ms=0", true);
    need_fixed_addresses();
    struct outcome alone = shell("setarch -R ./leaky");
    if (!*alone.out && strstr(alone.err, "Sanitizer"))
        skip_because("this sanitizer does not start on this kernel");
    assert_string_equal(alone.out, "done\n");
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        struct measured run = measure(alone.status, EXACT "%s ./leaky", flags[i]);
        assert_string_equal(run.out, alone.out);
        assert_int_equal(!strstr(run.err, "10 byte(s) leaked"), !strstr(alone.err, "leaked"));
        assert_true(event_number(run, first_region(run), "instructions", "total") > 0);
    }
}

/* The state is an argument for untraced.c. */
static void an_untraced_child_runs_and_makes_the_count_an_estimate(void **state)
{
    /* With main measured, it is started from translated code. */
    static const char *const flags[] = {"-r triangle", "-r triangle -r main"};

    build("untraced", "gcc untraced.c shapes.S");
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        struct measured run = measure(7, EXACT "%s ./untraced %s", flags[i], (const char *)*state);
        assert_int_equal(event_number(run, "triangle", "instructions", "total"), 3002);
        assert_true(event_is_estimated(run, "triangle", "instructions"));
    }
}

static struct measured move_text(const char *flags, const char *arguments)
{
    build("huge_text", "gcc huge_text.c");
    skip_if_it_cannot_run(keep(text_format("./huge_text %s", arguments)),
                          "this system does not let a program move its code so");

    struct measured run = measure(0, EXACT "%s ./huge_text %s", flags, arguments);
    assert_string_equal(run.out, "20\n");
    return run;
}

/* The code is moved outside a region, and inside one. */
static const char *const regions_for_moving[] = {"-r restock", "-r restock -r move_text"};

static void moved_code_is_still_counted(void **state)
{
    for (size_t i = 0; i < COUNT_OF(regions_for_moving); i++) {
        struct measured run = move_text(regions_for_moving[i], *state);
        assert_int_equal(region_number(run, "restock", "calls"), 20);
        assert_int_equal(event_number(run, "restock", "instructions", "total"), 20 * 4);
    }

    struct measured whole = move_text("", *state);
    assert_false(event_is_missing(whole, first_region(whole), "instructions"));
}

/* Among so many sites, restock's breakpoint becomes a jump only at its first call from outside
 * any region. */
static void a_copy_with_outdated_patches_is_still_counted(void **state)
{
    (void)state;
    build("static_text", "gcc -static huge_text.c");
    struct measured run =
        measure(0, EXACT "--all --exclude main --exclude move_text --exclude call_often "
                         "--exclude _start --exclude '__libc_start*' ./static_text mremap");
    assert_string_equal(run.out, "20\n");
    assert_int_equal(event_number(run, "restock", "instructions", "total"), 20 * 4);
}

static void moved_code_that_may_differ_runs_on_uncounted(void **state)
{
    for (size_t i = 0; i < COUNT_OF(regions_for_moving); i++) {
        struct measured run = move_text(regions_for_moving[i], *state);
        assert_contains(run.err, "the code of");
        assert_true(event_is_missing(run, "restock", "instructions"));
    }
}

static void low_addresses_are_left_to_the_program(void **state)
{
    build("low_memory", "gcc -no-pie low_memory.c");
    need_fixed_addresses();
    skip_if_it_cannot_run(keep(text_format("setarch -R ./low_memory %s", (const char *)*state)),
                          "this system does not give a program so much memory");

    struct measured run = measure(0, EXACT "-r take ./low_memory %s", (const char *)*state);
    assert_false(event_is_missing(run, "take", "instructions"));
}

static bool waits_for_input(pid_t pid)
{
    const char *text = keep(file_read_text("/proc/%d/syscall", pid));

    return text && text_starts_with(text, keep(text_format("%d ", SYS_read))) &&
           !process_is_stopped(pid);
}

/* The state is what orphan.c does next, from the middle of a translation. */
static void a_call_that_is_under_way_outlives_the_tracer(void **state)
{
    build("orphan", "gcc orphan.c");
    struct server server = server_greet(process_start(EXACT "-r work ./orphan"));

    wait_until(waits_for_input(server.pid));
    assert_int_equal(kill(proc_tracer_of(server.pid), SIGKILL), 0);
    process_expect(server.process, "the program runs on");
    process_send(server.process, *state);
    assert_contains(process_finish(server.process).out, "ended with 42");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_WITH(a_sanitized_program_is_counted, "gcc -fsanitize=address"),
        TEST_WITH(a_sanitized_program_is_counted, "gcc -fsanitize=thread"),
        TEST_WITH(a_sanitized_program_is_counted, "clang -fsanitize=leak"),
        TEST_WITH(a_sanitized_program_is_counted, "clang -fsanitize=memory"),
        TEST_WITH(an_untraced_child_runs_and_makes_the_count_an_estimate, ""),
        TEST_WITH(an_untraced_child_runs_and_makes_the_count_an_estimate, "shared"),
        TEST_WITH(moved_code_is_still_counted, "mremap"),
        TEST_WITH(moved_code_is_still_counted, "copy-back"),
        TEST_WITH(moved_code_is_still_counted, "memfd"),
        TEST_WITH(moved_code_is_still_counted, "from-file"),
        cmocka_unit_test(a_copy_with_outdated_patches_is_still_counted),
        TEST_WITH(moved_code_that_may_differ_runs_on_uncounted, "mremap changed"),
        TEST_WITH(moved_code_that_may_differ_runs_on_uncounted, "copy-back changed"),
        TEST_WITH(moved_code_that_may_differ_runs_on_uncounted, "left-writable"),
        TEST_WITH(low_addresses_are_left_to_the_program, "heap"),
        TEST_WITH(low_addresses_are_left_to_the_program, "32-bit"),
        TEST_WITH(low_addresses_are_left_to_the_program, "fixed"),
        TEST_WITH(a_call_that_is_under_way_outlives_the_tracer, "call"),
        TEST_WITH(a_call_that_is_under_way_outlives_the_tracer, "pointer"),
        TEST_WITH(a_call_that_is_under_way_outlives_the_tracer, "fork"),
    };

    return run_under_engines("exact", tests, COUNT_OF(tests));
}
