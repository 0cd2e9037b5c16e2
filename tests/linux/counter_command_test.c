/* Events through the fnstat executable. */
#include "support/measure.h"
#include "support/ordinary_user.h"

/* Counts the second call of a function of known_counts. */
static struct outcome count(const char *command, const char *function, int amount)
{
    build_program("known_counts");
    return shell_ok("%s -s --csv --skip 1 -r %s ./known_counts %s %d", command, function, function,
                    amount);
}

static void page_faults_are_exact_under_any_spelling(void **state)
{
    (void)state;
    need_perf_events();
    const char *csv = count("fnstat -e page-faults,faults:u -g minor-faults", "touch", 300).out;
    assert_contains(csv, "region,page-faults,faults:u,minor-faults,time-elapsed,calls");
    assert_int_equal(csv_number(csv, "touch", "page-faults"), 300);
    assert_int_equal(csv_number(csv, "touch", "faults:u"), 300);
    assert_int_equal(csv_number(csv, "touch", "minor-faults"), 300);
}

static void the_kernels_faults_count_only_when_asked_for(void **state)
{
    (void)state;
    need_perf_events();
    need_root();
    const char *csv = count("fnstat -e faults,faults:k", "kernel_touch", 40).out;
    assert_int_equal(csv_number(csv, "kernel_touch", "faults"), 0);
    assert_int_equal(csv_number(csv, "kernel_touch", "faults:k"), 40);
    csv = count("fnstat --kernel -e faults", "kernel_touch", 40).out;
    assert_int_equal(csv_number(csv, "kernel_touch", "faults"), 40);
    csv = count("fnstat --kernel --exclude-user -e faults", "touch", 40).out;
    assert_int_equal(csv_number(csv, "touch", "faults"), 0);
}

static void tracepoints_are_exact_and_leave_the_mounts_alone(void **state)
{
    const char *mounts = keep(file_read_text("/proc/self/mountinfo"));

    (void)state;
    need_tracepoints();
    const char *csv = count("fnstat -e syscalls:sys_enter_getppid", "call", 123).out;
    assert_int_equal(csv_number(csv, "call", "syscalls:sys_enter_getppid"), 123);
    assert_string_equal(keep(file_read_text("/proc/self/mountinfo")), mounts);
}

/* The descriptors run out at one step or another of reaching a tracepoint. */
static void tracefs_is_not_blamed_for_a_want_of_descriptors(void **state)
{
    (void)state;
    need_tracepoints();
    for (int limit = 4; limit <= 6; limit++) {
        const char *err =
            shell("prlimit --nofile=%d fnstat -e syscalls:sys_enter_getppid true", limit).err;
        if (!strstr(err, "descriptors"))
            assert_contains(err, "open files");
        assert_lacks(err, "mount");
        assert_lacks(err, "sudo");
        assert_lacks(err, "unknown event");
    }
}

static void a_whole_program_includes_its_children(void **state)
{
    (void)state;
    need_tracepoints();
    build_program("known_counts");
    const char *line = "fnstat -s --csv -e syscalls:sys_enter_getrandom sh -c './known_counts "
                       "kernel_touch %d; true' | tail -n 1 | awk -F, '{print $(NF - 2)}'";
    long few = strtol(shell_ok(line, 1).out, NULL, 10);
    assert_int_equal(strtol(shell_ok(line, 51).out, NULL, 10), few + 50);
}

static void an_ordinary_user_gets_all_but_kernel_counting(void **state)
{
    (void)state;
    need_perf_events();
    const char *command =
        keep(text_format("%s -e cs,cpu-migrations,faults,faults:k", fnstat_as_ordinary_user()));
    struct outcome naps = count(command, "nap", 20);
    uint64_t seen = number_after(naps.err, "switches=");

    assert_in_range(csv_number(naps.out, "nap", "cs"), seen,
                    seen + number_after(naps.err, "preempted="));
    assert_true(csv_number(naps.out, "nap", "cpu-migrations") <= csv_number(naps.out, "nap", "cs"));
    assert_in_range(csv_number(naps.out, "nap", "cpu-migrations"), 0, 60);
    assert_string_equal(csv_text(naps.out, "nap", "faults:k"), "n/a");
    assert_contains(naps.err, "perf_event_paranoid=1");
    assert_int_equal(csv_number(count(command, "touch", 77).out, "touch", "faults"), 77);
}

static void calls_and_time_remain_under_a_seccomp_filter(void **state)
{
    static const char *const commands[] = {"./refuse_call perf error fnstat",
                                           "./refuse_call perf kill fnstat"};

    (void)state;
    build_program("refuse_call");
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        struct outcome naps = count(commands[i], "nap", 3);
        assert_contains(naps.out, "region,time-elapsed,calls");
        assert_int_equal(csv_number(naps.out, "nap", "calls"), 1);
        assert_true(csv_number(naps.out, "nap", "time-elapsed") >= 3000000);
        assert_contains(naps.err, "seccomp");
    }
}

static void the_program_does_not_start_if_no_event_can_be_had(void **state)
{
    (void)state;
    build_program("refuse_call");
    struct outcome refused = shell("./refuse_call perf error fnstat -e faults echo started");
    assert_int_equal(refused.status, STATUS_FAILED);
    assert_contains(refused.err, "cannot count faults: a seccomp filter");
    assert_string_equal(refused.out, "");

    struct outcome misspelt = shell("fnstat -e page-fualts echo started");
    assert_int_equal(misspelt.status, STATUS_FAILED);
    assert_contains(misspelt.err, "did you mean page-faults");
    assert_string_equal(misspelt.out, "");
}

static void without_a_pmu_the_defaults_are_software_events(void **state)
{
    (void)state;
    need_perf_events();
    if (has_hardware_counters())
        skip_because("this machine has hardware counters");
    struct outcome usual = count("fnstat", "touch", 9);
    assert_contains(usual.out, "region,task-clock,page-faults,context-switches,time-elapsed");
    assert_contains(usual.err, "no hardware counters");
    const char *csv = count("fnstat -e cycles,faults", "touch", 9).out;
    assert_string_equal(csv_text(csv, "touch", "cycles"), "n/a");
}

static void a_multiplexed_count_is_scaled_and_marked(void **state)
{
    (void)state;
    need_perf_events();
    build_program("known_counts");
    build_preload("shared_pmu");
    struct measured run =
        measure(0, "LD_PRELOAD=./shared_pmu.so fnstat --json -o result.json "
                   "-e cycles,faults --skip 1 -r touch ./known_counts touch 2000");
    assert_int_equal(event_number(run, "touch", "faults", "total"), 2000);
    assert_in_range(event_number(run, "touch", "cycles", "total"), 1990, 2010);

    json_t *region = json_array_get(json_object_get(run.result, "regions"), 0);
    json_t *events = json_object_get(region, "events");
    assert_true(json_is_true(json_object_get(json_object_get(events, "cycles"), "estimated")));
    assert_false(json_is_true(json_object_get(json_object_get(events, "faults"), "estimated")));
}

static void the_list_has_a_line_for_each_usable_event(void **state)
{
    (void)state;
    need_perf_events();
    const char *listing = shell_ok("%s -l software", fnstat_as_ordinary_user()).out;
    assert_contains(listing, "[software event]: page-faults\n");
    assert_contains(listing, "[software event]: context-switches\n");
    assert_int_equal(shell("fnstat -l firmware").status, STATUS_FAILED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(page_faults_are_exact_under_any_spelling),
        cmocka_unit_test(the_kernels_faults_count_only_when_asked_for),
        cmocka_unit_test(tracepoints_are_exact_and_leave_the_mounts_alone),
        cmocka_unit_test(tracefs_is_not_blamed_for_a_want_of_descriptors),
        cmocka_unit_test(a_whole_program_includes_its_children),
        cmocka_unit_test(an_ordinary_user_gets_all_but_kernel_counting),
        cmocka_unit_test(calls_and_time_remain_under_a_seccomp_filter),
        cmocka_unit_test(the_program_does_not_start_if_no_event_can_be_had),
        cmocka_unit_test(without_a_pmu_the_defaults_are_software_events),
        cmocka_unit_test(a_multiplexed_count_is_scaled_and_marked),
        cmocka_unit_test(the_list_has_a_line_for_each_usable_event),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
