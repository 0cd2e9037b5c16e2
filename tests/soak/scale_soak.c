/* Ten times the threads, regions and depth of the quick tests, and no growth over time. */
#include "soak.h"
#include "support/sampled.h"

#include <sys/resource.h>

enum { THREADS = 10000, REGIONS = 10000, FUNCTIONS = 100000, DEPTH = 1000000 };
enum { WARMING_QUESTIONS = 5, QUESTIONS = 50, TASKS_A_QUESTION = 300 };

static size_t threads_within_limits(void)
{
    enum { DESCRIPTORS_TO_SPARE = 1000 };
    size_t threads = soak_rounds(THREADS);
    struct rlimit limit;

    assert_int_equal(getrlimit(RLIMIT_NOFILE, &limit), 0);
    if (limit.rlim_max < threads + DESCRIPTORS_TO_SPARE)
        skip_because("the limit on descriptors is too low");
    build_program("crowd");
    if (shell("./crowd %zu", threads).status != 0)
        skip_because("so many threads cannot be started here");
    return threads;
}

static void a_crowd_of_threads_is_counted(void **state)
{
    (void)state;
    size_t threads = threads_within_limits();

    assert_counted(measure(0, MEASURE_EVENTS "-r meet ./crowd %zu", threads), "meet", threads,
                   3 * threads);
}

static void a_crowd_of_threads_is_sampled(void **state)
{
    (void)state;
    need_perf_events();
    size_t threads = threads_within_limits();
    const struct profile *profile = sampled(keep(text_format("./crowd %zu", threads)));

    if (!has_note(profile, " lost"))
        assert_int_equal(profile->threads.count, threads + 1);
}

/* Function N is called N % 3 + 1 times, and fires one event in each call. */
static const char *build_functions(size_t count)
{
    const char *name = keep(text_format("functions%zu", count));
    char *source = NULL;
    size_t size = 0;
    FILE *text = text_stream(&source, &size);

    for (size_t i = 0; i < count; i++)
        fprintf(text,
                ".type f%1$zu, @function; f%1$zu: .cfi_startproc; mov $110, %%eax; syscall\n"
                "mov $0, %%eax; ret; .cfi_endproc; .size f%1$zu, . - f%1$zu\n",
                i);
    fputs(".globl main; .type main, @function; main: .cfi_startproc\n", text);
    for (size_t i = 0; i < count; i++)
        fprintf(text, ".rept %zu; call f%zu; .endr\n", i % 3 + 1, i);
    fputs("ret; .cfi_endproc; .size main, . - main; .section .note.GNU-stack\n", text);
    text_stream_close(text);
    scratch_write("functions.s", keep(source));
    build_once(name, keep(text_format("gcc functions.s -o %s", name)));
    return name;
}

/* By way of a result with one region, as looking each up by name would take minutes. */
static void check_functions(struct measured run, size_t count)
{
    json_t *regions = json_object_get(run.result, "regions"), *region = NULL;
    size_t i = 0;

    assert_int_equal(json_array_size(regions), count);
    json_array_foreach(regions, i, region)
    {
        const char *name = json_string_value(json_object_get(region, "name"));
        uint64_t calls = strtoull(name + 1, NULL, 10) % 3 + 1;
        run.result = json_pack("{s[O]}", "regions", region);
        assert_counted(run, name, calls, calls);
        json_decref(run.result);
    }
}

static void the_most_regions_are_counted(void **state)
{
    (void)state;
    size_t count = soak_rounds(REGIONS);

    count = count < REGIONS ? count : REGIONS;
    check_functions(measure(0, MEASURE_EVENTS "$(seq -f '-r f%%.0f' 0 %zu) ./%s", count - 1,
                            build_functions(count)),
                    count);
}

static void a_glob_of_many_functions_is_counted(void **state)
{
    (void)state;
    size_t count = soak_rounds(FUNCTIONS);

    check_functions(measure(0, MEASURE_EVENTS "-r 'f[0-9]*' ./%s", build_functions(count)), count);
}

static void deep_recursion_is_counted(void **state)
{
    (void)state;
    size_t depth = soak_rounds(DEPTH);

    build_program("abyss");
    struct measured run = measure(0, MEASURE_EVENTS "-r descend -r bottom ./abyss %zu", depth);
    assert_counted(run, "descend", depth, depth + 1);
    assert_counted(run, "bottom", 1, 1);
}

struct holdings {
    uint64_t descriptors, mappings, memory_kib;
};

static uint64_t number_from(const char *command, pid_t pid)
{
    return strtoull(shell_ok("cd /proc/%d && %s", pid, command).out, NULL, 10);
}

static struct holdings holdings_after(struct server server, size_t questions, pid_t pid)
{
    for (size_t i = 0; i < questions; i++)
        server_ask(server);
    return (struct holdings){
        .descriptors = number_from("ls fd | wc -l", pid),
        .mappings = number_from("wc -l <maps", pid),
        .memory_kib = strtoull(process_status(pid, "RssAnon"), NULL, 10) +
                      strtoull(process_status(pid, "RssShmem"), NULL, 10),
    };
}

/* The slack is for the last threads, whose ends may not have been seen to yet, and for the most
 * that were ever alive at once. The smallest allocation for each task would be more. */
static void assert_flat(struct server server, pid_t pid, bool memory_too)
{
    enum { SLACK = 16, SLACK_KIB = 400 };
    struct holdings early = holdings_after(server, WARMING_QUESTIONS, pid);
    struct holdings late = holdings_after(server, soak_rounds(QUESTIONS), pid);

    print_message("over %zu threads and processes: %ju to %ju descriptors, %ju to %ju mappings, "
                  "%ju to %ju KiB\n",
                  soak_rounds(QUESTIONS) * TASKS_A_QUESTION, early.descriptors, late.descriptors,
                  early.mappings, late.mappings, early.memory_kib, late.memory_kib);
    assert_in_range(late.descriptors, 0, early.descriptors + SLACK);
    assert_in_range(late.mappings, 0, early.mappings + SLACK);
    if (memory_too)
        assert_in_range(late.memory_kib, 0, early.memory_kib + SLACK_KIB);
}

static pid_t parent_of(struct server server)
{
    return atoi(process_status(server.pid, "PPid"));
}

static void counting_holds_nothing_for_tasks_that_have_ended(void **state)
{
    (void)state;
    build_program("mill");
    struct server server = server_greet(process_start(MEASURE_EVENTS MILL_REGIONS " ./mill calm"));

    assert_flat(server, parent_of(server), true);

    struct measured run = measured_by(process_finish(server.process));
    assert_int_equal(run.status, SERVER_STATUS);
    assert_counted(run, "work", mill_calls(run.out), SERVER_EVENTS_A_CALL * mill_calls(run.out));
}

/* A profile has a row for each thread, so its memory does grow. */
static void sampling_holds_no_descriptor_for_tasks_that_have_ended(void **state)
{
    (void)state;
    need_perf_events();
    build_program("mill");
    struct server server = server_greet(process_start("fnstat run -o long ./mill calm"));

    assert_flat(server, parent_of(server), false);
    assert_int_equal(process_finish(server.process).status, SERVER_STATUS);
    assert_true(samples_like(load_profile("long"), "*;work;*") > 0);
}

int main(void)
{
    const struct CMUnitTest counting[] = {
        cmocka_unit_test(a_crowd_of_threads_is_counted),
        cmocka_unit_test(the_most_regions_are_counted),
        cmocka_unit_test(a_glob_of_many_functions_is_counted),
        cmocka_unit_test(deep_recursion_is_counted),
        cmocka_unit_test(counting_holds_nothing_for_tasks_that_have_ended),
    };
    const struct CMUnitTest sampling[] = {
        cmocka_unit_test(a_crowd_of_threads_is_sampled),
        cmocka_unit_test(sampling_holds_no_descriptor_for_tasks_that_have_ended),
    };

    shell_set_patience("15m"); /* each stop in a crowd takes the kernel a look at every thread */
    return run_under_each_engine(counting, COUNT_OF(counting)) |
           soak_run_once(sampling, COUNT_OF(sampling));
}
