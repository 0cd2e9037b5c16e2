/* Threads, their waits and their memory. Loading a profile checks that each thread's states add up
 * to its lifetime. */
#include "support/ordinary_user.h"
#include "support/sampled.h"

#include <linux/magic.h>
#include <sys/vfs.h>

#define MS ((uint64_t)1000000)
#define MIB ((uint64_t)1 << 20)

static void build_tasks(void)
{
    build_sampled("tasks", "tasks.c", "-O0");
}

/* libc's two frames have names only where its debug data is installed. */
static const char *under_thread_start(const char *frames)
{
    const char *start =
        has_libc_debug_data() ? "*clone*;start_thread" : "libc.so.6:0x*;libc.so.6:0x*";

    return keep(text_format(";%s;%s;*", start, frames));
}

static void assert_follows_kin(const char *fnstat)
{
    const struct profile *profile = sampled_by(fnstat, "./tasks kin");

    assert_int_equal(profile->threads.count, 5);
    assert_always_under(profile, "in_thread", under_thread_start("toucher;in_thread"));
    assert_always_under(profile, "in_child", ";_start;*;main;in_child;*");
    assert_always_under(profile, "after_exec", ";_start;*;main;after_exec;*");
    assert_int_equal(amount_like(profile, &profile->faults, PROFILE_NONE, ";touch;"), 3000);
    for (uint64_t pages = 1000; pages <= 2000; pages += 1000) {
        const struct profile_thread *thread =
            thread_named(profile, pages == 1000 ? "touch-1000" : "touch-2000");
        assert_in_range(thread->counts.of[INPUT_PAGE_FAULTS].value, pages, pages + 30);
        assert_true(thread->counts.of[INPUT_CPU_TIME].value >= 45 * MS);
        assert_in_range(time_in_state(profile, thread, STATE_ON_CPU),
                        thread->counts.of[INPUT_CPU_TIME].value / 10 * 9,
                        thread->counts.of[INPUT_CPU_TIME].value / 10 * 11);
    }
}

static void every_thread_and_child_has_its_own_counts(void **state)
{
    (void)state;
    build_tasks();
    assert_follows_kin("fnstat");
}

static void so_it_has_without_privilege(void **state)
{
    (void)state;
    build_tasks();
    assert_follows_kin(fnstat_as_ordinary_user());
}

/* Without hardware counters, threads' counts come from records, unless there are none of faults. */
static void threads_counts_add_up_to_the_kernels_totals(void **state)
{
    static const enum metric_input inputs[] = {INPUT_PAGE_FAULTS, INPUT_MAJOR_FAULTS};
    static const char *const lines[] = {"./tasks kin", "--no-faults ./tasks kin"};

    (void)state;
    build_tasks();
    for (size_t line = 0; line < COUNT_OF(lines); line++) {
        if (strstr(lines[line], "--no-faults"))
            need_kernel("6.19"); /* for each thread's own counters */
        const struct profile *profile = sampled(lines[line]);
        for (size_t i = 0; i < COUNT_OF(inputs); i++) {
            uint64_t sum = 0;
            array_each (thread, &profile->threads) {
                assert_int_equal(thread->counts.of[inputs[i]].certainty, VALUE_MEASURED);
                sum += thread->counts.of[inputs[i]].value;
            }
            assert_int_equal(sum, profile->counts.of[inputs[i]].value);
        }
    }
}

static void user_time_that_lacks_a_child_is_missing(void **state)
{
    (void)state;
    build_tasks();
    const struct metric_counts *counts = &sampled("./tasks unwaited")->counts;

    assert_true(counts->of[INPUT_CPU_TIME].value >= 95 * MS);
    assert_int_equal(counts->of[INPUT_USER_TIME].certainty, VALUE_MISSING);
    assert_int_equal(counts->of[INPUT_SYSTEM_TIME].certainty, VALUE_MISSING);
}

static void a_small_program_gets_none_of_our_memory_or_time(void **state)
{
    (void)state;
    need_perf_events();
    scratch_write("tiny.c", "void _start(void) { __asm__(\"syscall\" : : \"a\"(60), \"D\"(0)); }");
    shell_ok("gcc -static -nostdlib tiny.c -o tiny");

    const struct profile *profile = sampled("./tiny");
    assert_true(profile->peak_resident_bytes < MIB);
    assert_true(profile->peak_resident_bytes || profile->why_missing[PART_RESIDENT]);
    assert_int_equal(profile->counts.of[INPUT_ELAPSED].value,
                     profile->threads.items->ended_ns - profile->threads.items->began_ns);
}

static void a_peak_that_counts_shared_pages_twice_says_so(void **state)
{
    (void)state;
    build_tasks();
    const struct profile *profile = sampled("./tasks sharing");

    assert_in_range(profile->peak_resident_bytes, 64 * MIB, 70 * MIB);
    assert_true(has_note(profile, "the largest had 3"));
}

static void a_note_says_when_following_waits_disturbs_the_program(void **state)
{
    (void)state;
    build_tasks();
    const struct profile *profile = sampled("./tasks brief-lives");

    need_tracepoints();
    assert_int_equal(profile->threads.count, 501);
    assert_true(has_note(profile, "--no-wait"));
    assert_false(has_note(sampled("./tasks execed"), "--no-wait"));
}

static void a_thread_may_exec_or_outlive_its_leader(void **state)
{
    (void)state;
    build_tasks();
    assert_always_under(sampled("./tasks thread-execs"), "after_exec", ";_start;*;main;*");
    assert_always_under(sampled("./tasks leader-leaves"), "in_thread", "*;outlives;in_thread;*");
}

static void assert_crowd_fits(int locked_kib, const char *fnstat)
{
    build_tasks();
    const struct profile *profile = sampled_by(
        keep(text_format("{ ulimit -l %d 2>/dev/null; true; } && %s", locked_kib, fnstat)),
        "./tasks crowd");

    assert_int_equal(profile->threads.count, 501);
    assert_true(profile->samples.count + profile->lost_samples >= 500);
    assert_always_under(profile, "member", under_thread_start("member"));
}

static void five_hundred_threads_fit_in_the_usual_locked_memory(void **state)
{
    (void)state;
    assert_crowd_fits(8192, fnstat_as_ordinary_user());
}

static void they_also_fit_in_little_more_than_the_kernels_allowance(void **state)
{
    (void)state;
    assert_crowd_fits(64, fnstat_as_lone_user());
}

static void a_thread_whose_birth_was_lost_is_found_without_a_sample(void **state)
{
    static const char *const lines[] = {"./unseen_births", "--no-wait ./unseen_births"};
    int cpus[2];

    (void)state;
    need_two_cpus(cpus);
    build_sampled("unseen_births", "unseen_births.c", "");
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        const struct profile *profile = sampled(lines[i]);

        assert_true(profile->lost_records >= 20);
        assert_int_equal(profile->threads.count, 21);
        assert_int_equal(profile->threads.items[20].counts.of[INPUT_ELAPSED].certainty,
                         VALUE_ESTIMATED);
    }
}

/* It sleeps for 400 ms, in code with frame pointers that /proc does not show. */
static void assert_dozes(const struct profile *profile, enum thread_state kind)
{
    uint64_t dozing = amount_like(profile, &profile->states, kind, ";_start;*;main;doze;usleep;*");

    assert_in_range(dozing, 390 * MS, profile->duration_ns - 45 * MS);
    assert_true(time_in_state(profile, profile->threads.items, STATE_ON_CPU) >= 45 * MS);
}

static void without_privilege_waits_are_found_with_their_stacks(void **state)
{
    (void)state;
    build_tasks();
    const struct profile *profile = sampled_by(fnstat_as_ordinary_user(), "./tasks doze");

    assert_dozes(profile, STATE_WAITING);
    assert_non_null(profile->why_missing[PART_WAIT_KINDS]);
    assert_true(profile->counts.of[INPUT_CONTEXT_SWITCHES].value >= 1);
}

/* How much of their time threads get depends on the machine, but not where they spend the rest. */
static void assert_only_sleep_in(const struct profile *profile, const char *name,
                                 const char *pattern)
{
    uint64_t waited = 0;

    array_each (thread, &profile->threads)
        if (strcmp(thread->name, name) == 0)
            waited += thread->ended_ns - thread->began_ns -
                      time_in_state(profile, thread, STATE_ON_CPU) -
                      time_in_state(profile, thread, STATE_RUNNABLE);
    assert_in_range(amount_like(profile, &profile->states, STATE_ASLEEP, pattern),
                    waited / 10 * 9 + 1, waited);
}

static void sleeping_blocking_and_contending_are_told_apart(void **state)
{
    struct statfs scratch;

    (void)state;
    need_perf_events();
    const struct profile *profile = sampled("$TESTS/../examples/waits 0.5");
    const struct profile_thread *spinner = thread_named(profile, "spinner");

    need_tracepoints();
    assert_true(time_in_state(profile, spinner, STATE_ON_CPU) +
                    time_in_state(profile, spinner, STATE_RUNNABLE) >
                (spinner->ended_ns - spinner->began_ns) / 10 * 9);
    assert_only_sleep_in(profile, "sleeper", "*;work;nap;*");
    assert_only_sleep_in(profile, "contender", "*;take_lock;*");
    assert_int_equal(amount_like(profile, &profile->states, STATE_BLOCKED, "*;nap;*"), 0);
    assert_int_equal(statfs(scratch_folder(), &scratch), 0);
    if (scratch.f_type == TMPFS_MAGIC)
        skip_because("the scratch folder is not on a disk");
    assert_true(amount_like(profile, &profile->states, STATE_BLOCKED, "*;write_through;*") > 0);
}

static void threads_that_share_a_cpu_are_runnable_in_turn(void **state)
{
    (void)state;
    build_tasks();
    need_tool("taskset");
    const struct profile *profile =
        sampled("taskset -c $(taskset -pc $$ | grep -o '[0-9]*$') ./tasks kin");

    /* Each needs 50 ms, so the later of the two waits for about as long. */
    assert_true(time_in_state(profile, thread_named(profile, "touch-1000"), STATE_RUNNABLE) +
                    time_in_state(profile, thread_named(profile, "touch-2000"), STATE_RUNNABLE) >
                40 * MS);
}

static void assert_grows(const struct profile *profile)
{
    const profile_readings *readings = &profile->resident_bytes;
    uint32_t anonymous = 0;
    bool is_seen_while_dozing = false;

    assert_in_range(profile->peak_resident_bytes, 64 * MIB, 128 * MIB);
    assert_true(profile->duration_ns >= 300 * MS);
    while (strcmp(profile->mappings.items[anonymous], "[anon]") != 0)
        anonymous++;
    assert_int_equal(amount_like(profile, &profile->faults, anonymous, ";touch;"), 16384);
    array_each (span, &profile->states)
        array_each (reading, readings)
            is_seen_while_dozing |= span->amount >= 290 * MS && reading->time_ns > span->began_ns &&
                                    reading->time_ns < span->ended_ns &&
                                    reading->value >= 64 * MIB && reading->value < 70 * MIB;
    assert_true(is_seen_while_dozing);
}

static void memory_is_on_the_clock_of_the_samples(void **state)
{
    (void)state;
    build_tasks();
    assert_grows(sampled("./tasks grow"));
}

static void so_it_is_in_time_and_pid_namespaces(void **state)
{
    const char *namespaces = "--fork --pid --mount-proc --time --monotonic 86400";

    (void)state;
    need_root();
    build_tasks();
    need_namespaces(namespaces);

    const struct profile *profile =
        sampled_by(keep(text_format("unshare %s fnstat", namespaces)), "./tasks grow");
    assert_grows(profile);
    need_tracepoints();
    assert_true(amount_like(profile, &profile->states, STATE_ASLEEP, "*;doze;*") > 290 * MS);
}

static void frequency_is_read_while_the_program_runs(void **state)
{
    (void)state;
    need_root();
    build_tasks();
    need_namespaces("--mount");
    scratch_write("with-cpufreq", "for cpu in /sys/devices/system/cpu/cpu[0-9]*; do\n"
                                  "  mount -t tmpfs none $cpu && mkdir $cpu/cpufreq\n"
                                  "  echo 2400000 >$cpu/cpufreq/scaling_cur_freq\n"
                                  "done\nexec \"$@\"\n");
    const struct profile *profile = sampled_by("unshare --mount sh -e with-cpufreq fnstat",
                                               "sh -c './tasks kin; ./tasks doze'");

    assert_true(profile->frequency_khz.count > 0);
    assert_true(profile->frequency_khz.count < profile->resident_bytes.count);
    array_each (reading, &profile->frequency_khz)
        assert_int_equal(reading->value, 2400000);
}

static void what_is_switched_off_is_missing_and_not_zero(void **state)
{
    (void)state;
    build_tasks();
    const struct profile *profile =
        sampled("--no-stat --no-wait --no-rss --no-faults ./tasks execed");

    assert_contains(profile->why_missing[PART_STATES], "--no-wait");
    assert_contains(profile->why_missing[PART_RESIDENT], "--no-rss");
    assert_contains(profile->why_missing[PART_FAULTS], "--no-faults");
    assert_int_equal(profile->counts.of[INPUT_PAGE_FAULTS].certainty, VALUE_MISSING);
    assert_int_equal(profile->counts.of[INPUT_CONTEXT_SWITCHES].certainty, VALUE_MISSING);
    assert_int_equal(profile->states.count + profile->faults.count + profile->resident_bytes.count,
                     0);
    assert_always_under(profile, "after_exec", ";_start;*");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_thread_and_child_has_its_own_counts),
        cmocka_unit_test(so_it_has_without_privilege),
        cmocka_unit_test(threads_counts_add_up_to_the_kernels_totals),
        cmocka_unit_test(user_time_that_lacks_a_child_is_missing),
        cmocka_unit_test(a_small_program_gets_none_of_our_memory_or_time),
        cmocka_unit_test(a_peak_that_counts_shared_pages_twice_says_so),
        cmocka_unit_test(a_note_says_when_following_waits_disturbs_the_program),
        cmocka_unit_test(a_thread_may_exec_or_outlive_its_leader),
        cmocka_unit_test(five_hundred_threads_fit_in_the_usual_locked_memory),
        cmocka_unit_test(they_also_fit_in_little_more_than_the_kernels_allowance),
        cmocka_unit_test(a_thread_whose_birth_was_lost_is_found_without_a_sample),
        cmocka_unit_test(without_privilege_waits_are_found_with_their_stacks),
        cmocka_unit_test(sleeping_blocking_and_contending_are_told_apart),
        cmocka_unit_test(threads_that_share_a_cpu_are_runnable_in_turn),
        cmocka_unit_test(memory_is_on_the_clock_of_the_samples),
        cmocka_unit_test(so_it_is_in_time_and_pid_namespaces),
        cmocka_unit_test(frequency_is_read_while_the_program_runs),
        cmocka_unit_test(what_is_switched_off_is_missing_and_not_zero),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
