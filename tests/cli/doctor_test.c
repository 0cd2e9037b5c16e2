/* fnstat doctor, on this machine and on ones made worse. */
#include "support/measure.h"
#include "support/ordinary_user.h"

/* Lines are wrapped, so a phrase is looked for with its spaces squeezed. */
static struct outcome doctor(const char *fnstat, int status)
{
    struct outcome said = shell("%s doctor > report", fnstat);

    assert_int_equal(said.status, status);
    assert_string_equal(shell_ok("awk 'length > 80' report").out, "");
    return shell_ok("tr -s ' \\n' ' ' < report");
}

static void it_reports_what_it_counted(void **state)
{
    (void)state;
    need_perf_events();
    const char *report = doctor("fnstat", 0).out;
    assert_contains(report, "ok ptrace");
    assert_contains(report, "ok software events page-faults read");
    assert_contains(report, has_hardware_counters()
                                ? "ok hardware counters instructions read"
                                : "NO hardware counters this machine has no hardware");
    assert_contains(report, "Regions can be counted here");
    assert_contains(report, "ok sampling event");
    assert_contains(report, "ok sample rings");
    assert_contains(report, "Programs can be sampled here");
    if (!has_hardware_counters()) {
        assert_contains(report, "cpu-clock gave");
        assert_contains(report,
                        "NO metrics' counters IPC, miss rates and stalls are n/a: this machine");
    }
    assert_contains(report,
                    shell("cat /sys/devices/system/cpu/cpu*/cpufreq/scaling_cur_freq").status == 0
                        ? "ok CPU frequency"
                        : "NO CPU frequency");
}

static void an_ordinary_user_is_told_how_to_get_the_rest(void **state)
{
    (void)state;
    need_perf_events();
    const char *report = doctor(fnstat_as_ordinary_user(), 0).out;
    assert_contains(report, "ok software events");
    assert_contains(report, "ok switch records");
    assert_contains(report, "NO kernel counting perf_event_paranoid is 2");
    assert_contains(report, "ok sampling event");
    assert_contains(report, "NO kernel samples perf_event_paranoid is 2");
    assert_contains(report, "NO scheduler events");
    assert_contains(report, "`sudo sysctl kernel.perf_event_paranoid=1`");
}

static void regions_can_be_counted_without_perf_events(void **state)
{
    (void)state;
    build_program("refuse_call");
    const char *report = doctor("./refuse_call perf error fnstat", 0).out;
    assert_contains(report, "NO software events a seccomp filter");
    assert_contains(report, "--cap-add PERFMON");
    assert_contains(report, "NO sampling event a seccomp filter");
    assert_contains(report, "NO threads' counters a seccomp filter");
    assert_contains(report, "Programs cannot be sampled here");
}

static void regions_cannot_be_counted_without_ptrace(void **state)
{
    (void)state;
    build_program("refuse_call");
    /* LeakSanitizer needs ptrace too. */
    const char *report =
        doctor("ASAN_OPTIONS=detect_leaks=0 ./refuse_call ptrace error fnstat", 1).out;
    assert_contains(report, "NO ptrace");
    assert_contains(report, "Regions cannot be counted here");
}

static void low_limits_are_named(void **state)
{
    (void)state;
    const char *report = doctor("ulimit -n 100; ulimit -l 64; fnstat", 0).out;
    assert_contains(report, "NO file descriptors 100 allowed, enough for about 20 live threads");
    assert_contains(report, "--nofile=");
    assert_lacks(report, "locked memory no limit");
}

static void it_has_help_and_takes_no_argument(void **state)
{
    (void)state;
    assert_contains(shell_ok("fnstat doctor --help").out, "Usage: fnstat doctor");
    assert_int_equal(shell("fnstat doctor now").status, STATUS_FAILED);
    assert_int_equal(shell("fnstat doctor > /dev/full").status, STATUS_FAILED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_reports_what_it_counted),
        cmocka_unit_test(an_ordinary_user_is_told_how_to_get_the_rest),
        cmocka_unit_test(regions_can_be_counted_without_perf_events),
        cmocka_unit_test(regions_cannot_be_counted_without_ptrace),
        cmocka_unit_test(low_limits_are_named),
        cmocka_unit_test(it_has_help_and_takes_no_argument),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
