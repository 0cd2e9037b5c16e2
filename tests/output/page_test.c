/* Pages in a real browser. Each test makes a page, and names a check of tests/output/browser/ to
 * read it. */
#include "output/html.h"
#include "support/made_profile.h"
#include "support/support.h"

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define MIB ((uint64_t)1 << 20)

static pid_t driver;
static int driver_socket;

static void start_driver(void)
{
    int ends[2];

    need_tool("node");
    need_tool("chromium");
    if (access(SOURCE_ROOT "/node_modules/playwright-core", R_OK) != 0)
        skip_because("playwright-core is not installed: run npm ci");
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), 0);
    driver = fork();
    assert_true(driver >= 0);
    if (driver == 0) {
        if (scratch_enter() && dup2(ends[1], STDIN_FILENO) >= 0 &&
            dup2(ends[1], STDOUT_FILENO) >= 0)
            execlp("node", "node", SOURCE_ROOT "/tests/output/browser/drive.js", NULL);
        _exit(STATUS_CANNOT_RUN);
    }
    close(ends[1]);
    driver_socket = ends[0];
}

static int stop_driver(void **state)
{
    (void)state;
    return driver > 0 && (close(driver_socket) != 0 || waitpid(driver, NULL, 0) != driver);
}

static void check(const char *name, const char *page)
{
    const char *line = keep(text_format("%s %s\n", name, page));
    char answer[16] = "";

    if (driver <= 0)
        start_driver();
    assert_int_equal(send(driver_socket, line, strlen(line), MSG_NOSIGNAL), strlen(line));
    assert_true(read(driver_socket, answer, sizeof answer - 1) >= 0);
    assert_string_equal(answer, "ok\n");
}

static FILE *new_page(const char *name)
{
    FILE *out = fopen(scratch_path(name), "we");

    assert_non_null(out);
    return out;
}

/* The page is called after the check. It frees the profile. */
static void write_page(struct made_profile *made, const char *name)
{
    FILE *out = new_page(keep(text_format("%s.html", name)));

    html_write_profile(made_finish(made), out);
    profile_free(&made->profile);
    assert_int_equal(fclose(out), 0);
}

static void check_profile(struct made_profile *made, const char *name)
{
    write_page(made, name);
    check(name, keep(text_format("%s.html", name)));
}

static void set_counts(struct metric_counts *counts, uint64_t instructions, uint64_t cycles)
{
    metric_counts_set(counts, INPUT_INSTRUCTIONS, instructions);
    metric_counts_set(counts, INPUT_CYCLES, cycles);
}

static void add_known_memory(struct made_profile *made)
{
    static const struct memory_access accesses[] = {
        {ACCESS_L1, ACCESS_TLB_HIT, false, 49},      {ACCESS_L1, ACCESS_TLB_HIT, true, 0},
        {ACCESS_L3, ACCESS_TLB_HIT, false, 50},      {ACCESS_DRAM, ACCESS_TLB_MISS, false, 400},
        {ACCESS_DRAM, ACCESS_TLB_MISS, false, 2000},
    };
    struct profile *profile = &made->profile;

    for (size_t i = 0; i < 3; i++)
        made_access(made, 0, "parse", "[heap]", accesses[i], 100 * i * MS);
    for (size_t i = 3; i < 5; i++)
        made_access(made, 2, "hash", "[heap]", accesses[i], 600 * MS);
    profile->access_source = text_copy("IBS");
    profile->access_period = 1000;
    profile->access_quantum_ns = 250 * MS;
    made_faults(made, 0, "parse", "[heap]", 30, 100 * MS);
    made_faults(made, 2, "hash", "[stack]", 10, 550 * MS);
    for (uint64_t ms = 10; ms <= 1000; ms += 10)
        if (ms <= 400 || ms >= 600)
            array_push(&profile->resident_bytes, (struct profile_reading){ms * MS, ms / 10 * MIB});
    profile->peak_resident_bytes = 120 * MIB;
}

/* One second, and a thousand samples. */
static void make_known(struct made_profile *made)
{
    struct profile *profile = &made->profile;

    made_begin(made, 1000 * MS);
    uint32_t first = made_thread(made, "prog", 0, 1000 * MS);
    made_samples(made, first, "main@10;parse@20", 200, 0);
    made_samples(made, first, "main@11;parse@21", 100, 200 * MS);
    made_samples(made, first, "main@11;parse@22;+peek@30", 100, 300 * MS);
    made_state(made, first, STATE_ASLEEP, 400 * MS, 600 * MS, "main;nap");
    made_state(made, first, STATE_BLOCKED, 600 * MS, 700 * MS, "main;load;read");
    made_state(made, first, STATE_RUNNABLE, 700 * MS, 750 * MS, NULL);
    made_samples(made, first, "main;walk;walk;walk", 150, 750 * MS);
    made_samples(made, first, "main;walk;[kernel]", 100, 900 * MS);

    uint32_t early = made_thread(made, "worker", 0, 500 * MS);
    made_samples(made, early, "start;hash", 200, 0);
    made_state(made, early, STATE_ASLEEP, 200 * MS, 500 * MS, "start;park");
    set_counts(&profile->threads.items[early].counts, 300, 100);

    uint32_t late = made_thread(made, "worker", 500 * MS, 1000 * MS);
    made_samples(made, late, "start;hash", 150, 500 * MS);
    made_state(made, late, STATE_ASLEEP, 650 * MS, 900 * MS, NULL);
    made_state(made, late, STATE_UNKNOWN, 900 * MS, 1000 * MS, NULL);
    set_counts(&profile->threads.items[late].counts, 300, 300);

    add_known_memory(made);
    made_missing(made, PART_FREQUENCY, "no cpufreq");
    set_counts(&profile->counts, 2000, 1000);
    metric_counts_lose(&profile->counts, INPUT_BRANCHES, "no such counter");
    metric_counts_lose(&profile->counts, INPUT_BRANCH_MISSES, "no such counter");
    array_push(&profile->command, text_copy("two words"));
    array_push(&profile->notes, text_copy("A note."));
    array_push(&profile->source_lines,
               (struct profile_source_line){0, 20, text_copy("\twhile (*at < end)")});
}

static void check_known(void **state)
{
    struct made_profile made;

    make_known(&made);
    check_profile(&made, *state);
}

#define KNOWN(promise, name)                                                                       \
    {                                                                                              \
#promise, check_known, NULL, NULL, name                                                    \
    }

static void the_same_profile_gives_the_same_bytes(void **state)
{
    struct made_profile made;

    (void)state;
    make_known(&made);
    write_page(&made, "direct");
    make_known(&made);
    made_save(&made, "saved");
    shell_ok("fnstat report saved && cmp direct.html saved/" HTML_REPORT_FILE);
}

static void a_damaged_page_says_so(void **state)
{
    struct made_profile made;

    (void)state;
    make_known(&made);
    write_page(&made, "whole");
    shell_ok("sed '/\"sample.node\"/s/>..../>/' whole.html >damaged.html");
    check("damaged", "damaged.html");
}

static void regions_and_lost_samples_are_named_above_every_tab(void **state)
{
    struct made_profile made;

    (void)state;
    make_known(&made);
    array_push(&made.profile.regions, text_copy("parse"));
    made.profile.samples_outside = 3000;
    made.profile.lost_samples = 1000;
    check_profile(&made, "regionsAndLosses");
}

static void an_empty_profile_has_every_tab(void **state)
{
    struct made_profile made;

    (void)state;
    made_begin(&made, 0);
    check_profile(&made, "nothing");
}

static void the_frequency_has_a_lane(void **state)
{
    struct made_profile made;

    (void)state;
    made_begin(&made, 1000 * MS);
    made_samples(&made, made_thread(&made, "prog", 0, 1000 * MS), "main", 1000, 0);
    for (uint64_t ms = 10; ms <= 400; ms += 10)
        array_push(&made.profile.frequency_khz, (struct profile_reading){ms * MS, 1200000});
    for (uint64_t ms = 610; ms <= 1000; ms += 10)
        array_push(&made.profile.frequency_khz, (struct profile_reading){ms * MS, 3600000});
    check_profile(&made, "frequencyLane");
}

static void what_is_missing_has_its_cause(void **state)
{
    struct made_profile made;

    (void)state;
    made_begin(&made, 1000 * MS);
    made_samples(&made, made_thread(&made, "prog", 0, 1000 * MS), "main", 500, 0);
    for (enum profile_part part = 0; part < PROFILE_PARTS; part++)
        made_missing(&made, part, keep(text_format("no %s", profile_part_name(part))));
    check_profile(&made, "missingParts");
}

static void names_stay_text(void **state)
{
    static const char odd[] = "</script><!--<img src=x onerror=alert(1)>\xff";
    struct made_profile made;
    struct profile *profile = &made.profile;
    char *long_name = keep(must_alloc(2101, 1));

    (void)state;
    for (size_t i = 0; i < 2100; i++)
        long_name[i] = "vector<"[i % 7];
    made_begin(&made, 100 * MS);
    uint32_t thread = made_thread(&made, odd, 0, 100 * MS);
    made_samples(&made, thread, keep(text_format("%s@1", odd)), 20, 0);
    made_samples(&made, thread, long_name, 10, 20 * MS);
    made_samples(&made, made_thread(&made, "__proto__", 0, 10 * MS), "__proto__", 10, 0);
    made_state(&made, thread, STATE_ASLEEP, 50 * MS, 100 * MS, long_name);
    made_faults(&made, thread, long_name, odd, 1, 0);
    made_missing(&made, PART_ACCESSES, odd);
    array_push(&profile->command, text_copy(odd));
    array_push(&profile->command, text_copy(long_name));
    array_push(&profile->notes, text_copy(odd));
    array_push(&profile->regions, text_copy(odd));
    array_push(&profile->source_lines, (struct profile_source_line){0, 1, text_copy(odd)});
    free(profile->files.items[0]);
    profile->files.items[0] = text_copy(odd);
    check_profile(&made, "oddNames");
}

static void a_stack_of_a_thousand_frames_can_be_followed(void **state)
{
    struct made_profile made;
    char *stack = text_copy("f0");

    (void)state;
    for (int depth = 1; depth < 1000; depth++)
        stack = text_format("%s;f%d", (char *)keep(stack), depth);
    made_begin(&made, 10 * MS);
    made_samples(&made, made_thread(&made, "prog", 0, 10 * MS), keep(stack), 10, 0);
    check_profile(&made, "deepStacks");
}

static void check_threads(uint64_t count, const char *check_name)
{
    struct made_profile made;

    made_begin(&made, count * MS);
    for (uint64_t i = 0; i < count; i++) {
        const char *name = keep(text_format("pool-%d", (int)i % 4));
        made_samples(&made, made_thread(&made, name, i * MS, (i + 1) * MS), "work", 1, i * MS);
    }
    check_profile(&made, check_name);
}

static void twenty_thousand_threads_can_be_listed_and_chosen(void **state)
{
    (void)state;
    check_threads(20000, "manyThreads");
}

static void rows_are_made_again_only_when_others_come_into_sight(void **state)
{
    (void)state;
    check_threads(100, "steadyRows");
}

static void a_real_run_shows_its_hotspots(void **state)
{
    (void)state;
    shell_ok("fnstat run -o real -- " SOURCE_ROOT "/examples/split 0.3");
    check("realProgram", "real/" HTML_REPORT_FILE);
}

static void check_difference(struct made_profile *base, struct made_profile *changed,
                             const char *name)
{
    const char *page = keep(text_format("%s.html", name));
    FILE *out = new_page(page);

    html_write_difference(made_finish(base), "<b>old", made_finish(changed), "new", out);
    profile_free(&base->profile);
    profile_free(&changed->profile);
    assert_int_equal(fclose(out), 0);
    check(name, page);
}

static void a_difference_is_in_time_and_shows_what_is_gone(void **state)
{
    struct made_profile base, changed;

    (void)state;
    made_begin(&base, 600 * MS);
    made_samples(&base, made_thread(&base, "prog", 0, 600 * MS), "main;steady", 300, 0);
    made_samples(&base, 0, "main;grown", 100, 300 * MS);
    made_samples(&base, 0, "main;gone", 200, 400 * MS);
    made_begin(&changed, 800 * MS);
    changed.profile.sample_ns = 2 * MS;
    made_samples(&changed, made_thread(&changed, "prog", 0, 800 * MS), "main;added", 50, 0);
    made_samples(&changed, 0, "main;grown", 200, 100 * MS);
    made_samples(&changed, 0, "main;+steady", 150, 500 * MS);
    check_difference(&base, &changed, "change");

    made_begin(&base, 0);
    made_begin(&changed, 0);
    check_difference(&base, &changed, "noChange");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        KNOWN(the_overview_has_the_facts_and_the_top_hotspots, "overview"),
        KNOWN(hotspots_sort_filter_and_show_their_lines, "hotspots"),
        KNOWN(the_flame_graph_zooms_and_searches, "flameGraph"),
        KNOWN(the_call_tree_folds_and_inverts, "callTree"),
        KNOWN(faults_and_accesses_are_summed, "memory"),
        KNOWN(threads_have_their_own_waits_and_metrics, "threads"),
        KNOWN(a_stretch_with_no_reading_stays_blank, "timeline"),
        KNOWN(it_turns_dark_and_fits_a_phone, "themesAndWidths"),
        KNOWN(a_time_selection_narrows_every_tab, "timeSelection"),
        KNOWN(a_drag_selects_and_a_click_clears, "dragging"),
        KNOWN(threads_are_selected_singly_or_by_name, "threadSelection"),
        KNOWN(keys_alone_select_and_zoom, "keyboard"),
        KNOWN(no_other_script_runs_and_nothing_is_fetched, "policy"),
        cmocka_unit_test(the_same_profile_gives_the_same_bytes),
        cmocka_unit_test(a_damaged_page_says_so),
        cmocka_unit_test(regions_and_lost_samples_are_named_above_every_tab),
        cmocka_unit_test(an_empty_profile_has_every_tab),
        cmocka_unit_test(the_frequency_has_a_lane),
        cmocka_unit_test(what_is_missing_has_its_cause),
        cmocka_unit_test(names_stay_text),
        cmocka_unit_test(a_stack_of_a_thousand_frames_can_be_followed),
        cmocka_unit_test(twenty_thousand_threads_can_be_listed_and_chosen),
        cmocka_unit_test(rows_are_made_again_only_when_others_come_into_sight),
        cmocka_unit_test(a_real_run_shows_its_hotspots),
        cmocka_unit_test(a_difference_is_in_time_and_shows_what_is_gone),
    };

    return cmocka_run_group_tests(tests, NULL, stop_driver);
}
