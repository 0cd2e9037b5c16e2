/* Event names: what each means, with `perf stat -vv` as the oracle, and how bad ones are refused.
 */
#include "linux/perf.h"
#include "linux/perf/event.h"
#include "support/support.h"

static struct error err;

static struct perf_event_attr parse(const char *name, unsigned levels)
{
    struct event event;

    if (event_parse(name, levels, &event, &err) != LOOKUP_FOUND)
        fail_msg("%s: %s", name, err.text);
    return *event_attr(&event);
}

static const char *refusal_of(const char *name)
{
    struct event event;

    assert_int_equal(event_parse(name, LEVEL_USER, &event, &err), LOOKUP_MALFORMED);
    return err.text;
}

/* The attributes that perf tries first, or NULL if it does not take the name. It prints them before
 * it asks the kernel, so this works without a PMU. */
static const char *perfs_attributes(const char *name)
{
    /* perf mounts tracefs if it needs to, so root gives it mounts of its own. */
    const char *apart = strchr(name, '_') ? "unshare --mount" : "";
    const char *said = shell("%s perf stat -vv -e '%s' true", apart, name).err;
    const char *start = strstr(said, "perf_event_attr:");

    return start ? keep(strndup(start, strstr(start, "-----") - start)) : NULL;
}

/* perf leaves out the fields that are 0. */
static uint64_t field(const char *attributes, const char *name)
{
    const char *label = keep(text_format("\n  %s ", name));
    const char *line = strstr(attributes, label);

    return line ? strtoull(line + strlen(label), NULL, 0) : 0;
}

static void assert_agrees(const char *name, const char *perfs)
{
    struct perf_event_attr ours = parse(name, EVERY_LEVEL);

    if (!perfs || ours.type != field(perfs, "type") || ours.config != field(perfs, "config") ||
        ours.exclude_user != field(perfs, "exclude_user") ||
        ours.exclude_kernel != field(perfs, "exclude_kernel") ||
        ours.exclude_hv != field(perfs, "exclude_hv"))
        fail_msg("%s is type %u, config %#llx, but perf says %s", name, ours.type, ours.config,
                 perfs ? perfs : "nothing");
}

static void need_perf(void)
{
    need_tool("perf");
    if (shell("perf --version").status != 0)
        skip_because("perf is not installed for this kernel");
    if (shell("test -d /sys/bus/event_source/devices/cpu_atom").status == 0)
        skip_because("perf's versions list a hybrid processor's events in different orders");
}

static void plain_names_agree_with_perf(void **state)
{
    static const char *const others[] = {"r01c2",    "r1a8:u",    "cycles:u",   "cycles:k",
                                         "cycles:h", "faults:uk", "LLC-loads:k"};
    text_list names = {0};

    (void)state;
    need_perf();
    generic_names(PERF_TYPE_HARDWARE, true, &names);
    generic_names(PERF_TYPE_SOFTWARE, true, &names);
    assert_int_equal(names.count, 10 + 4 + 9 + 3);
    array_each (name, &names)
        assert_agrees(*name, perfs_attributes(*name));
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_agrees(others[i], perfs_attributes(others[i]));
    text_list_free(&names);
}

/* perf has no name for ten that no processor counts, such as writes to the instruction TLB. */
static void both_spellings_of_cache_events_agree_with_perf(void **state)
{
    text_list names = {0};
    size_t compared = 0;

    (void)state;
    need_perf();
    generic_names(PERF_TYPE_HW_CACHE, true, &names);
    for (size_t i = 0; i < names.count; i += 2) {
        const char *perfs = perfs_attributes(names.items[i + 1]);
        if (!perfs)
            continue;
        assert_agrees(names.items[i], perfs);
        assert_agrees(names.items[i + 1], perfs);
        compared++;
    }
    assert_in_range(compared, 7 * 6 - 10, 7 * 6);
    text_list_free(&names);
}

static void perforators_cache_names_mean_what_they_say(void **state)
{
    (void)state;
    assert_int_equal((uint32_t)parse("l1d-read-misses", LEVEL_USER).config, 0x010000);
    assert_int_equal((uint32_t)parse("ll-write-accesses", LEVEL_USER).config, 0x000102);
    assert_int_equal((uint32_t)parse("node-prefetch-misses", LEVEL_USER).config, 0x010206);
}

static void sysfs_events_agree_with_perf(void **state)
{
    (void)state;
    need_perf();
    if (!keep(file_read_text("/sys/bus/event_source/devices/msr/events/tsc")))
        skip_because("there is no msr PMU");
    assert_agrees("msr/tsc/", perfs_attributes("msr/tsc/"));
    assert_agrees("tsc", perfs_attributes("msr/tsc/"));
    assert_agrees("msr/event=0x4/", perfs_attributes("msr/event=0x4/"));
    assert_agrees("msr/config=7/u", perfs_attributes("msr/config=7/u"));
}

static void tracepoints_agree_with_perf(void **state)
{
    (void)state;
    need_tracepoints();
    need_perf();
    if (shell("perf version --build-options | grep 'libtraceevent.*OFF'").status == 0)
        skip_because("this perf was built without libtraceevent");
    assert_agrees("sched:sched_switch", perfs_attributes("sched:sched_switch"));
    assert_agrees("syscalls:sys_enter_getppid", perfs_attributes("syscalls:sys_enter_getppid"));
}

static void finding_tracepoints_leaves_the_mounts_alone(void **state)
{
    const char *before = keep(file_read_text("/proc/self/mountinfo"));

    (void)state;
    need_tracepoints();
    assert_contains(refusal_of("sched:sched_swich"), "did you mean sched:sched_switch");
    assert_string_equal(keep(file_read_text("/proc/self/mountinfo")), before);
}

/* libpfm4 can be told which processor to assume, but only before its first use. */
static void vendor_names_are_encoded(void **state)
{
    (void)state;
    struct perf_event_attr attr = parse("BR_INST_RETIRED:NEAR_CALL:k", LEVEL_USER);
    assert_int_equal(attr.type, PERF_TYPE_RAW);
    assert_int_equal(attr.config & 0xffff, 0x02c4);
    assert_true(attr.exclude_user && !attr.exclude_kernel);
    assert_int_equal(parse("br_inst_retired.near_call", LEVEL_USER).config, attr.config);
    assert_contains(refusal_of("BR_INST_RETIRED.NEAR_CAL"), "BR_INST_RETIRED:NEAR_CALL");
    assert_null(getenv("LIBPFM_DISABLED_PMUS"));
}

static void a_modifier_overrides_the_options(void **state)
{
    (void)state;
    struct perf_event_attr usual = parse("page-faults", LEVEL_USER);
    assert_true(!usual.exclude_user && usual.exclude_kernel && usual.exclude_hv);
    struct perf_event_attr own = parse("page-faults:k", LEVEL_USER | LEVEL_HYPERVISOR);
    assert_true(own.exclude_user && !own.exclude_kernel && own.exclude_hv);
}

static void no_choice_of_levels_gives_a_false_zero(void **state)
{
    struct event event;

    (void)state;
    assert_false(parse("context-switches", LEVEL_USER).exclude_kernel);
    assert_false(parse("cs:u", LEVEL_USER).exclude_kernel);
    assert_false(parse("cpu-migrations", 0).exclude_kernel);
    assert_int_equal(event_parse("page-faults", 0, &event, &err), LOOKUP_UNAVAILABLE);
    assert_contains(err.text, "add --kernel");
}

static void commas_between_slashes_do_not_split(void **state)
{
    text_list names = {0};

    (void)state;
    counter_split_names("cs, cpu/event=1,umask=2/u,,msr/tsc/,", &names);
    assert_int_equal(names.count, 3);
    assert_string_equal(names.items[0], "cs");
    assert_string_equal(names.items[1], "cpu/event=1,umask=2/u");
    assert_string_equal(names.items[2], "msr/tsc/");
    text_list_free(&names);
}

static void bad_names_are_refused_with_a_way_out(void **state)
{
    static const struct {
        const char *name, *advice;
    } cases[] = {
        {"instuctions", "did you mean instructions"},
        {"page-fault:u", "did you mean page-faults"},
        {"l1d-read-miss", "l1d-read-misses"},
        {"qqqqqqqq", "--list"},
        {"r12345678901234567", "unknown event"},
        {":u", "unknown event"},
        {"cycles:pp", "'pp' is no modifier"},
        {"software/config=1/z", "'z' is no modifier"},
        {"cpu/event=1", "PMU/TERMS/"},
        {"//", "PMU/TERMS/"},
        {"../config=1/", "no PMU '..'"},
        {"{cycles", "-g A,B"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_contains(refusal_of(cases[i].name), cases[i].advice);
    assert_contains(refusal_of(keep(text_format("%02000d", 0))), "longer than 1000 bytes");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finding_tracepoints_leaves_the_mounts_alone),
        cmocka_unit_test(plain_names_agree_with_perf),
        cmocka_unit_test(both_spellings_of_cache_events_agree_with_perf),
        cmocka_unit_test(perforators_cache_names_mean_what_they_say),
        cmocka_unit_test(sysfs_events_agree_with_perf),
        cmocka_unit_test(tracepoints_agree_with_perf),
        cmocka_unit_test(vendor_names_are_encoded),
        cmocka_unit_test(a_modifier_overrides_the_options),
        cmocka_unit_test(no_choice_of_levels_gives_a_false_zero),
        cmocka_unit_test(commas_between_slashes_do_not_split),
        cmocka_unit_test(bad_names_are_refused_with_a_way_out),
    };

    if (setenv("LIBPFM_FORCE_PMU", "skl", 1) != 0)
        return EXIT_FAILURE;
    return cmocka_run_group_tests(tests, NULL, NULL);
}
