/* A profile's summary in the terminal, and the command that it suggests. */
#include "support/full_profile.h"
#include "support/support.h"

#include "output/profile_summary.h"

enum { COLUMNS = 80 };

/* With runs of spaces squeezed, once it is seen to fit and to be printable. Frees the profile. */
static const char *summary_of(struct made_profile *made)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = text_stream(&text, &size);

    profile_summary_write(made_finish(made), "out/report.html", COLUMNS, out);
    text_stream_close(out);
    profile_free(&made->profile);

    for (char *rest = keep(text_copy(text)); rest;) {
        const char *line = strsep(&rest, "\n");
        assert_string_equal(line, keep(text_printable(line)));
        if (text_width(line) > COLUMNS && !text_starts_with(line, "  fnstat -r"))
            fail_msg("too wide: %s", line);
    }
    char *end = text;
    for (const char *at = text; *at; at++)
        if (*at != ' ' || at[1] != ' ')
            *end++ = *at;
    *end = '\0';
    return keep(text);
}

static void it_has_every_part(void **state)
{
    static const char *const parts[] = {
        "Profile of ./prog 'two words'\n",
        " 1000 samples of cpu-clock at 1000 Hz; 10 more were lost (1.0%).\n",
        "ended with status 3",
        " CPU time 1.00 s\n",
        " IPC ~2.00 ",
        " Peak memory 9.0 MiB\n",
        " ~ Instructions, IPC, CPI: it took turns\n",
        "| 75.0% | 75.0% | 750 ms | walk | prog |\n",
        "| 20.0% | 20.0% | 200 ms | scan | prog |\n",
        "| 5.0% | 5.0% | 50.0 ms | [kernel] | |\n+",
        "| thread | lifetime | on CPU | runnable | asleep | blocked | unknown |\n",
        "| prog (100) | 1.00 s | 25.0% | 0.0% | 70.0% | 5.0% | 0.0% |\n",
        "| 700 ms | asleep | prog | join < main |\n| 50.0 ms | blocked | prog | read < main |\n+",
        " - One function dominates",
        " - a note\n n/a threads' own counters: only page faults were counted\n",
        "\nReport: out/report.html\n",
        "\n fnstat -r walk -s -- ./prog 'two words'\n",
    };
    struct made_profile made;

    (void)state;
    made_full(&made);
    const char *summary = summary_of(&made);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        assert_contains(summary, parts[i]);
}

static void no_counters_and_no_samples_take_a_few_lines(void **state)
{
    struct made_profile made;

    (void)state;
    made_begin(&made, MS);
    for (enum metric_input input = INPUT_CPU_TIME; input < METRIC_INPUTS; input++)
        metric_counts_lose(&made.profile.counts, input, "no PMU");
    made_missing(&made, PART_FREQUENCY, "a VM");
    made_missing(&made, PART_ACCESSES, "a VM");

    const char *summary = summary_of(&made);
    assert_contains(summary, "Overview\n Elapsed time 1.00 ms\n n/a CPU time, User time, System "
                             "time, Cores in use and ");
    assert_contains(summary, " more: no PMU\n\nHotspots\n None: it was on a CPU too briefly");
    assert_contains(summary, "Notes\n n/a CPU frequency, memory accesses: a VM\n\n");
    assert_lacks(summary, "fnstat -r");
}

static void many_threads_are_grouped_by_name_and_then_capped(void **state)
{
    struct made_profile made;

    (void)state;
    made_begin(&made, 100 * MS);
    made_missing(&made, PART_WAIT_KINDS, "no tracepoints");
    for (int i = 0; i < 500; i++)
        made_state(&made, made_thread(&made, "pool", 0, 100 * MS), STATE_WAITING, 0, 75 * MS,
                   "idle");
    for (int i = 0; i < 20; i++)
        made_thread(&made, keep(text_format("own-%d", i)), 0, (100 - i) * MS);

    const char *summary = summary_of(&made);
    assert_contains(summary, "| thread | lifetime | on CPU | runnable | waiting |\n");
    assert_contains(summary, "| pool ×500 | 50.0 s | 25.0% | 0.0% | 75.0% |\n| own-0 (600) |");
    assert_contains(summary,
                    "| own-5 (605) | 95.0 ms | 100.0% | 0.0% | 0.0% |\n| 14 others | 1.23 s |");
    assert_contains(summary, "| 37.5 s | waiting | pool | idle |\n");
}

static void without_states_or_callers_nothing_is_made_up(void **state)
{
    struct made_profile made;

    (void)state;
    made_begin(&made, 100 * MS);
    made_missing(&made, PART_STATES, "--no-wait");
    made_missing(&made, PART_STACKS, "--callgraph none");
    made_samples(&made, made_thread(&made, "one", 0, 100 * MS), "f", 30, 0);

    const char *summary = summary_of(&made);
    assert_contains(summary, "| 100.0% | n/a | 30.0 ms | f | prog |\n");
    assert_contains(summary, "| one (100) | 100 ms | 30 |\n");
    assert_contains(summary, "these shares are rough");
}

static void a_wait_is_named_for_the_call_into_libc(void **state)
{
    static const char *const in_libc[] = {"start_thread", "pthread_cond_wait", "futex_wait"};
    struct made_profile made;

    (void)state;
    made_begin(&made, 100 * MS);
    made_state(&made, made_thread(&made, "one", 0, 100 * MS), STATE_ASLEEP, 0, 100 * MS,
               "start_thread;work;take;pthread_cond_wait;futex_wait;[kernel]");
    array_push(&made.profile.objects, (struct result_object){text_copy("/lib/libc.so.6"), NULL});
    for (size_t i = 0; i < COUNT_OF(in_libc); i++)
        made.profile.functions.items[made_function(&made, in_libc[i])].object = 1;
    assert_contains(summary_of(&made), "| pthread_cond_wait < take < work |\n");
}

static void long_and_hostile_names_fit_and_stay_text(void **state)
{
    const char
        *hostile = "\x1b[2J\n\xff\xc2\x9b",
        *wide =
            "漢字漢字漢字漢字漢字漢字漢字漢字漢字漢字漢字漢字漢字漢字漢字漢字漢字漢字漢字漢字漢字";
    const char *long_word = keep(text_format("%05000d", 7));
    const char *names[] = {hostile, wide, long_word};
    struct made_profile made;

    (void)state;
    made_begin(&made, 1000 * MS);
    for (uint32_t i = 0; i < COUNT_OF(names); i++) {
        made_samples(&made, made_thread(&made, names[i], 0, 1000 * MS), names[i],
                     10 + 100 * (i == 0), 0);
        made_state(&made, i, STATE_ASLEEP, 500 * MS, 1000 * MS, names[i]);
        made_missing(&made, PART_RESIDENT + i, names[i]);
        metric_counts_lose(&made.profile.counts, INPUT_CPU_TIME + i, names[i]);
        array_push(&made.profile.notes, text_copy(names[i]));
        array_push(&made.profile.command, text_copy(names[i]));
        array_push(&made.profile.regions, text_copy(names[i]));
    }
    made_samples(&made, 0,
                 "std::vector<std::pair<std::string, int>, std::allocator<int>>::push_back", 5, 0);

    const char *summary = summary_of(&made);
    assert_contains(summary, "| std::vector<…>::push_back |");
    assert_contains(summary, "| \\x1b[2J\\x0a\\xff\\xc2\\x9b |");
}

static void a_name_loses_its_arguments_and_then_its_middle(void **state)
{
    static const struct {
        const char *name;
        size_t columns;
        const char *shown;
    } cases[] = {
        {"a<int>::f", 9, "a<int>::f"},
        {"a<b<int>>::f<char>", 12, "a<…>::f<…>"},
        {"stream<char>::operator<<", 22, "stream<…>::operator<<"},
        {"<Vec<u8, A> as Drop>::drop", 24, "<Vec<…> as Drop>::drop"},
        {"f<fn() -> int>::g", 10, "f<…>::g"},
        {"abcdefghijklmnop", 9, "abc…lmnop"},
        {"漢字漢字漢字漢字", 9, "漢…漢字"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(keep(text_shortened(cases[i].name, cases[i].columns)), cases[i].shown);
}

static void the_command_passes_over_the_kernel_and_attaches_if_the_profile_did(void **state)
{
    struct made_profile made;

    (void)state;
    made_begin(&made, 100 * MS);
    made.profile.attached_pid = 42;
    made_samples(&made, made_thread(&made, "one", 0, 100 * MS), "main;[kernel]", 60, 0);
    made_samples(&made, 0, "main;T::operator()", 40, 0);

    const char *summary = summary_of(&made);
    assert_contains(summary, "Profile of process 42: ./prog\n");
    assert_contains(summary, "\n fnstat -r 'T::operator()' -p 42\n");
}

static void a_minor_function_is_not_offered_as_the_hotspot(void **state)
{
    static const char *const hottest[] = {"[jit]", PROFILE_KERNEL};
    struct made_profile made;

    (void)state;
    for (size_t i = 0; i < COUNT_OF(hottest); i++) {
        made_begin(&made, 100 * MS);
        uint32_t thread = made_thread(&made, "prog", 0, 100 * MS);
        made_samples(&made, thread, hottest[i], 90, 0);
        made_samples(&made, thread, "minor", 10, 90 * MS);
        /* The kernel's time is that of the functions that enter it. */
        assert_int_equal(strstr(summary_of(&made), "fnstat -r minor") != NULL, i == 1);
    }
}

static void the_command_that_a_real_run_suggests_counts_its_hotspot(void **state)
{
    (void)state;
    scratch_write("hot.c", "__attribute__((noinline)) void hot(void)\n"
                           "{ for (volatile int i = 0; i < 20000000; i++); }\n"
                           "int main(int argc, char **argv) { while (argc--) hot(); }\n");
    shell_ok("cc -O1 -o hot hot.c");

    need_perf_events();
    struct outcome run = shell_ok("fnstat run -o hot-profile -- ./hot \"it's\" 'a b'");
    assert_string_equal(shell_ok("fnstat report hot-profile").out, run.out);

    const char *command = strstr(run.out, "fnstat -r ");
    assert_non_null(command);
    const char *csv = shell_ok("fnstat --csv %s", command + strlen("fnstat ")).out;
    assert_int_equal(csv_number(csv, "hot", "calls"), 3);
}

static void a_shell_reads_quoted_words_back(void **state)
{
    char *words[] = {"plain-1.0", "",  "it's", "$(echo x) `y` *",
                     "a\\b\"",    "~", "é",    "tab\t1\n'\\\xff!"};
    const char *expected = "";

    (void)state;
    need_tool("bash");
    for (size_t i = 0; i < COUNT_OF(words); i++)
        expected = keep(text_format("%s[%s]", expected, words[i]));
    scratch_write("line", keep(text_format("printf '[%%s]' %s",
                                           (char *)keep(text_for_shell(words, COUNT_OF(words))))));
    assert_string_equal(shell_ok("bash line").out, expected);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_has_every_part),
        cmocka_unit_test(no_counters_and_no_samples_take_a_few_lines),
        cmocka_unit_test(many_threads_are_grouped_by_name_and_then_capped),
        cmocka_unit_test(without_states_or_callers_nothing_is_made_up),
        cmocka_unit_test(a_wait_is_named_for_the_call_into_libc),
        cmocka_unit_test(long_and_hostile_names_fit_and_stay_text),
        cmocka_unit_test(a_name_loses_its_arguments_and_then_its_middle),
        cmocka_unit_test(the_command_passes_over_the_kernel_and_attaches_if_the_profile_did),
        cmocka_unit_test(a_minor_function_is_not_offered_as_the_hotspot),
        cmocka_unit_test(the_command_that_a_real_run_suggests_counts_its_hotspot),
        cmocka_unit_test(a_shell_reads_quoted_words_back),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
