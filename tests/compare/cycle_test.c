/* fnstat cycle: its rows, and what each run is given. */
#include "compare/cycle.h"
#include "support/measure.h"
#include "support/tsv.h"

#define CONTRACT                                                                                   \
    "#run\telapsed_s\tcpu_time_s\tipc\tutil_cores\tbranch_mispredict_pct\tllc_miss_pct\t"          \
    "l1d_miss_rate_pct\tdtlb_miss_rate_pct\tbackend_bound_pct\tfrontend_bound_pct\tcs_per_sec\t"   \
    "page_faults_per_sec\tcpu\t"

static size_t times_in(const char *text, const char *part)
{
    size_t count = 0;

    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

static double first_number(const char *tsv, const char *column)
{
    const char *cells = tsv_column(tsv, column);
    char *end = NULL;
    double number = strtod(cells, &end);

    assert_ptr_not_equal(end, cells);
    return number;
}

/* ---- Rows ---- */

static void there_is_a_row_for_each_run_but_the_warm_ups(void **state)
{
    (void)state;
    struct outcome run = shell_ok(
        "fnstat cycle -n 3 --warmup 2 sh -c 'echo x >>runs; echo chatter; echo chatter >&2'");

    assert_true(text_starts_with(run.out, CONTRACT));
    assert_string_equal(tsv_column(run.out, "#run"), "1 2 3");
    assert_string_equal(tsv_column(run.out, "engine"), "none none none");
    assert_string_equal(shell_ok("wc -l <runs").out, "5\n");
    assert_lacks(run.out, "chatter");
    assert_lacks(run.err, "chatter");
    assert_contains(shell_ok("fnstat cycle -n 1 --show-output ./work").err, "own output");
    assert_string_equal(shell_ok("fnstat cycle true | wc -l").out, "31\n");
}

static void each_run_is_the_named_users_and_is_still_counted(void **state)
{
    (void)state;
    need_root();
    need_perf_events();
    struct outcome run = shell_ok("fnstat cycle -n 2 --warmup 0 --user nobody --show-output "
                                  "--metrics page_faults id -un");

    assert_int_equal(times_in(run.err, "nobody\n"), 2);
    assert_true(first_number(run.out, "page_faults") > 0);
    assert_contains(shell("fnstat cycle --user no-such-user true").err, "no-such-user");
}

static void names_that_differ_only_in_case_are_separate_series(void **state)
{
    (void)state;
    need_perf_events();
    struct outcome run = shell_ok("fnstat cycle -n 3 -e task-clock,TASK-CLOCK --vs true true 2>&1");

    assert_contains(run.out, "base: true (3 runs, paired)");
    assert_contains(run.out, "\t(program):TASK-CLOCK#2\t");
}

static void ministat_and_awk_read_the_rows_and_agree_with_the_summary(void **state)
{
    (void)state;
    need_tool("ministat");
    struct outcome run = shell_ok("fnstat cycle -n 5 --tsv rows.tsv ./work");
    double theirs[4], ours[4];

    assert_string_equal(run.out, "");
    assert_int_equal(sscanf(shell_ok("ministat -n -C 2 rows.tsv | tail -n 1").out,
                            "x 5 %lf %lf %lf %lf", &theirs[0], &theirs[3], &theirs[1], &theirs[2]),
                     4);
    assert_contains(run.err, "\nelapsed_s");
    assert_int_equal(sscanf(strstr(run.err, "\nelapsed_s"), " elapsed_s 5 %lf %lf %lf %lf",
                            &ours[0], &ours[1], &ours[2], &ours[3]),
                     4);
    for (size_t i = 0; i < COUNT_OF(ours); i++)
        assert_float_equal(ours[i] / theirs[i], 1, 1e-4 * ours[3] / ours[0]);
    assert_string_equal(shell_ok("awk 'NR == 1 { n = NF; print $4 } NF != n' rows.tsv").out,
                        "ipc\n");
}

static void the_whole_program_is_counted_without_fnstat(void **state)
{
    (void)state;
    const char *few = shell_ok("fnstat cycle -n 1 --metrics page_faults ./work 1 0").out;
    const char *many = shell_ok("fnstat cycle -n 1 --metrics page_faults,elapsed_s,"
                                "page_faults_per_sec,page-faults -e minor-faults ./work 1 1000")
                           .out;
    double faults = first_number(many, "page_faults");

    assert_true(text_starts_with(many, "#run\tpage_faults\telapsed_s\tpage_faults_per_sec\t"
                                       "page-faults\tcpu\t(program):minor-faults\t"));
    assert_float_equal(faults - first_number(few, "page_faults"), 1000, 15);
    assert_float_equal(faults, first_number(many, "page-faults"), 0);
    assert_float_equal(first_number(many, "page_faults_per_sec") * first_number(many, "elapsed_s"),
                       faults, 0.01);
}

static void time_is_left_where_perf_events_are_refused(void **state)
{
    (void)state;
    struct outcome run = shell_ok(
        "gcc -o refuse \"$TESTS\"/programs/refuse_call.c && ./refuse perf error "
        "fnstat cycle -n 2 --warmup 0 --metrics elapsed_s,cpu_time_s,ipc,cache-misses sleep 0.05");

    assert_true(first_number(run.out, "elapsed_s") >= 0.05);
    assert_true(first_number(run.out, "cpu_time_s") > 0);
    assert_true(first_number(run.out, "cpu_time_s") < first_number(run.out, "elapsed_s") - 0.04);
    assert_string_equal(tsv_column(run.out, "ipc"), "n/a n/a");
    assert_string_equal(tsv_column(run.out, "cache-misses"), "n/a n/a");
    assert_int_equal(times_in(run.err, "ipc is n/a"), 1);
}

static void regions_have_columns_and_the_probes_cost_has_none(void **state)
{
    (void)state;
    struct outcome run = shell_ok("fnstat cycle -n 2 -r touch -e page-faults ./work 1 7");

    assert_true(text_starts_with(run.out, CONTRACT "touch:page-faults\ttouch:time-elapsed\t"));
    assert_string_equal(tsv_column(run.out, "touch:page-faults"), "7 7");
    assert_string_equal(tsv_column(run.out, "touch:calls"), "1 1");
    assert_string_equal(tsv_column(run.out, "elapsed_s"), "n/a n/a");
    assert_int_equal(times_in(run.err, "cost of the probes"), 1);
}

static void a_glob_has_columns_for_what_it_matches(void **state)
{
    (void)state;
    struct outcome run = shell_ok("fnstat cycle -n 2 --exact -r spin -r 'step_*' ./work 50");

    assert_string_equal(tsv_column(run.out, "spin:instructions"), "101 101");
    assert_string_equal(tsv_column(run.out, "spin:time-elapsed"), "n/a n/a");
    assert_string_equal(tsv_column(run.out, "step_idle:calls"), "0 0");
    assert_float_equal(first_number(run.out, "step_spin:instructions") - 101,
                       first_number(run.out, "step_spin:self-instructions"), 0);
    assert_int_equal(times_in(run.err, "step_idle was never entered"), 1);
}

static void exact_without_a_region_counts_the_whole_program(void **state)
{
    (void)state;
    const char *more = shell_ok("fnstat cycle -n 1 --warmup 0 --exact ./work 900").out;
    const char *less = shell_ok("fnstat cycle -n 1 --warmup 0 --exact ./work 400").out;

    assert_string_equal(tsv_column(more, "cpu_time_s"), "n/a");
    assert_string_equal(tsv_column(more, "engine"), "exact");
    assert_float_equal(first_number(more, "(program):instructions") -
                           first_number(less, "(program):instructions"),
                       2 * (900 - 400), 0);
}

static void odd_names_stay_in_their_cells(void **state)
{
    (void)state;
    const char *tsv = shell_ok("objcopy --redefine-sym 'spin==a\tb\nodd' work odd && "
                               "fnstat cycle -n 1 --exact -r '*odd' ./odd 5")
                          .out;

    assert_string_equal(tsv_column(tsv, "\\x3da\\x09b\\x0aodd:instructions"), "11");
}

static void notes_that_differ_in_a_number_are_said_once(void **state)
{
    (void)state;
    scratch_write("deep.c", "#include <stdlib.h>\n"
                            "void dive(int n) { if (n) dive(n - 1); exit(0); }\n"
                            "int main(int n, char **v) { dive(atoi(v[1])); }\n");
    struct outcome run = shell_ok("gcc -o deep deep.c && "
                                  "fnstat cycle -n 1 -r dive -e '' --vs './deep 3' ./deep 2");

    assert_int_equal(times_in(run.err, "calls were unfinished"), 1);
}

static void a_name_that_is_not_utf8_can_be_gated(void **state)
{
    (void)state;
    scratch_write("latin.c", "void f(void) __asm__(\"caf\\351\");\n"
                             "void f(void) {}\n"
                             "int main(void) { f(); }\n");
    assert_contains(shell_ok("gcc -o latin latin.c && fnstat cycle -n 2 --exact -r 'caf\351' "
                             "--fail-above 1 --vs ./latin ./latin")
                        .err,
                    "pass: 1 of 1 gated");
}

/* ---- What a run is given ---- */

static void every_run_reads_the_same_input(void **state)
{
    (void)state;
#define CYCLE "fnstat cycle -n 3 -j 2 --no-pin sh reader"
    static const char *const lines[] = {
        "seq 30000 | " CYCLE,
        "{ echo title; seq 30000; } >lines; { read -r title; " CYCLE "; } <lines",
        /* Silent until a run is under way. */
        "mkfifo begun; { read -r line <begun; seq 30000; } | " CYCLE,
    };
    const char *once = shell_ok("seq 30000 | cksum").out;

    scratch_write("reader", "[ -p begun ] && echo >begun && rm begun; cksum >>sums");
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        shell_ok("%s", lines[i]);
        assert_string_equal(shell_ok("uniq sums").out, once);
        assert_string_equal(shell_ok("wc -l <sums; rm sums").out, "4\n");
    }
}

static void endless_input_is_refused(void **state)
{
    (void)state;
    struct outcome run = shell("cat /dev/zero | fnstat cycle cat");

    assert_int_equal(run.status, STATUS_FAILED);
    assert_contains(run.err, "more than 256 MiB");
}

static void a_run_inherits_no_descriptor_or_signal_setting_of_ours(void **state)
{
    (void)state;
    const char *signals = "grep ^Sig[BI] /proc/self/status";

    shell_ok("true | fnstat cycle -n 2 -j 2 --no-pin --tsv rows.tsv sh -c 'ls -m /dev/fd/ >>fds'");
    assert_string_equal(shell_ok("uniq fds").out, shell_ok("ls -m /dev/fd/").out);
    assert_contains(shell_ok("trap '' HUP; fnstat cycle -n 1 --show-output %s", signals).err,
                    shell_ok("trap '' HUP; %s", signals).out);
}

static void sleep_comes_between_runs(void **state)
{
    (void)state;
    shell_ok(
        "fnstat cycle -n 2 --warmup 0 --sleep 100ms sh -c 'cut -d\" \" -f1 /proc/uptime >>times'");
    shell_ok("awk 'NR == 1 { first = $1 } END { exit !($1 - first > 0.085) }' times");
}

/* ---- Cores ---- */

static const char *cores_among(const char *folder, unsigned allowed_bits)
{
    core_list cores = {0};
    cpu_set_t allowed;
    const char *text = "";

    CPU_ZERO(&allowed);
    for (int cpu = 0; cpu < 32; cpu++)
        if (allowed_bits >> cpu & 1)
            CPU_SET(cpu, &allowed);
    cycle_find_cores(scratch_path(folder), &allowed, &cores);
    array_each (core, &cores)
        text = keep(text_format("%s%d%s ", text, core->cpu, core->is_small ? "e" : ""));
    array_free(&cores);
    return text;
}

static void make_topology(const char *folder, const char *sibling_lists)
{
    shell_ok("n=0; for list in %s; do d=%s/system/cpu/cpu$n/topology; mkdir -p $d; "
             "echo $list >$d/thread_siblings_list; n=$((n + 1)); done",
             sibling_lists, folder);
}

static void one_thread_of_each_allowed_core_is_picked(void **state)
{
    (void)state;
    make_topology("apart", "0,3 1,4 2,5 0,3 1,4 2,5");
    assert_string_equal(cores_among("apart", 0x3f), "2 1 0 ");
    assert_string_equal(cores_among("apart", 1 << 1 | 1 << 3 | 1 << 4), "3 1 ");

    make_topology("hybrid", "0-1 0-1 2-3 2-3 4 5");
    shell_ok("mkdir hybrid/cpu_atom && echo 4-5 >hybrid/cpu_atom/cpus");
    assert_string_equal(cores_among("hybrid", 0x3f), "2 0 5e 4e ");
    assert_string_equal(cores_among("no-sysfs", 0x5), "2 0 ");
}

static void runs_stay_within_the_allowed_cpus(void **state)
{
    (void)state;
    need_tool("taskset");
    const char *cpu = keep(text_format("%d", sched_getcpu()));
    struct outcome run = shell_ok("taskset -c %s fnstat cycle -n 2 -j 2 --show-output "
                                  "grep Cpus_allowed_list /proc/self/status",
                                  cpu);

    assert_string_equal(tsv_column(run.out, "cpu"), keep(text_format("%s %s", cpu, cpu)));
    assert_int_equal(times_in(run.err, keep(text_format("list:\t%s\n", cpu))), 3);
    assert_contains(run.err, "so there is only 1");

    run = shell_ok(
        "fnstat cycle -n 1 --no-pin --show-output grep Cpus_allowed_list /proc/self/status");
    assert_string_equal(tsv_column(run.out, "cpu"), "n/a");
    assert_contains(run.err, shell_ok("grep Cpus_allowed_list /proc/self/status").out);
}

static void jobs_run_at_once_on_cores_of_their_own(void **state)
{
    (void)state;
    core_list cores = {0};
    cpu_set_t allowed;

    assert_int_equal(sched_getaffinity(0, sizeof allowed, &allowed), 0);
    cycle_find_cores("/sys/devices", &allowed, &cores);
    keep(cores.items);
    if (cores.count < 2) {
        int cpus[2];
        need_two_cpus(cpus);
        shell_ok("cd /sys/devices/system/cpu && cmp cpu%d/topology/core_id cpu%d/topology/core_id",
                 cpus[0], cpus[1]);
        skip_because("it needs two cores");
    }

    /* The first run ends only after the second has, and yet its row comes first. */
    scratch_write("meet", "grep -q \"list:.$1\\$\" /proc/self/status || exec touch second\n"
                          "until [ -e second ]; do sleep 0.01; done; sleep 0.05");
    const char *tsv =
        shell_ok("fnstat cycle -n 2 -j 2 --pin --warmup 0 sh meet %d", cores.items[0].cpu).out;
    assert_string_equal(tsv_column(tsv, "#run"), "1 2");
    assert_string_equal(tsv_column(tsv, "cpu"),
                        keep(text_format("%d %d", cores.items[0].cpu, cores.items[1].cpu)));
}

static void a_parallel_program_keeps_every_cpu(void **state)
{
    static const char *const parallel[] = {
        "./work 9 0 thread",
        "--warmup 0 -j 2 ./work 9 0 thread",
        "-r spin ./work 9 0 thread",
        "sh -c './work & ./work; wait'",
        "-r spin sh -c './work & ./work; wait'",
        "./pool",
    };
    const char *note = "several threads";
    int cpus[2];

    (void)state;
    need_two_cpus(cpus);
    shell_ok("gcc -pthread -o pool \"$TESTS\"/programs/cycle/pool.c");
    for (size_t i = 0; i < COUNT_OF(parallel); i++) {
        struct outcome run = shell_ok("fnstat cycle -n 2 %s", parallel[i]);
        assert_string_equal(tsv_column(run.out, "cpu"), "n/a n/a");
        assert_int_equal(times_in(run.err, note), 1);
    }
    assert_string_equal(tsv_column(shell_ok("fnstat cycle -n 1 --vs ./work ./pool").out, "cpu"),
                        "n/a n/a");
    assert_lacks(tsv_column(shell_ok("fnstat cycle -n 2 --pin ./pool").out, "cpu"), "n/a");
    assert_lacks(shell_ok("fnstat cycle -n 1 --no-pin ./work 9 0 thread").err, note);

    struct outcome serial = shell_ok("fnstat cycle -n 20 ./work 9");
    assert_lacks(tsv_column(serial.out, "cpu"), "n/a");
    assert_lacks(serial.err, note);
}

/* ---- Refusals ---- */

static void bad_options_are_refused_before_anything_runs(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"-n 0", "from 1 to 1000000"},
        {"-j 257", "from 1 to 256"},
        {"--warmup -1", "from 0 to"},
        {"--sleep soon", "takes a time"},
        {"--metrics elapsed_z", "did you mean elapsed_s"},
        {"--metrics ipc,task-clok", "did you mean task-clock"},
        {"--metrics ,", "names nothing"},
        {"-e nonsense", "unknown event"},
        {"--fail-above 2", "needs a second command"},
        {"--markdown", "needs a second command"},
        {"--vs true --self", "needs a region"},
        {"--vs ' '", "names no command"},
        {"--vs 'a | b'", "needs a shell"},
        {"--vs \"a 'b\"", "never closed"},
        {"--vs true --json --tsv -", "where the comparison goes"},
        {"--tsv no/such/file", "no/such"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct outcome run = shell("fnstat cycle %s -- touch ran", cases[i][0]);
        assert_int_equal(run.status, STATUS_FAILED);
        assert_contains(run.err, cases[i][1]);
    }
    shell_ok("! test -e ran");
    assert_contains(shell("fnstat cycle").err, "nothing to run");
    assert_contains(shell_ok("fnstat cycle --help").out, "--region R");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(there_is_a_row_for_each_run_but_the_warm_ups),
        cmocka_unit_test(each_run_is_the_named_users_and_is_still_counted),
        cmocka_unit_test(ministat_and_awk_read_the_rows_and_agree_with_the_summary),
        cmocka_unit_test(the_whole_program_is_counted_without_fnstat),
        cmocka_unit_test(time_is_left_where_perf_events_are_refused),
        cmocka_unit_test(regions_have_columns_and_the_probes_cost_has_none),
        cmocka_unit_test(a_glob_has_columns_for_what_it_matches),
        cmocka_unit_test(exact_without_a_region_counts_the_whole_program),
        cmocka_unit_test(names_that_differ_only_in_case_are_separate_series),
        cmocka_unit_test(odd_names_stay_in_their_cells),
        cmocka_unit_test(notes_that_differ_in_a_number_are_said_once),
        cmocka_unit_test(a_name_that_is_not_utf8_can_be_gated),
        cmocka_unit_test(every_run_reads_the_same_input),
        cmocka_unit_test(endless_input_is_refused),
        cmocka_unit_test(a_run_inherits_no_descriptor_or_signal_setting_of_ours),
        cmocka_unit_test(sleep_comes_between_runs),
        cmocka_unit_test(one_thread_of_each_allowed_core_is_picked),
        cmocka_unit_test(runs_stay_within_the_allowed_cpus),
        cmocka_unit_test(jobs_run_at_once_on_cores_of_their_own),
        cmocka_unit_test(a_parallel_program_keeps_every_cpu),
        cmocka_unit_test(bad_options_are_refused_before_anything_runs),
    };

    return cmocka_run_group_tests(tests, build_cycle_work, NULL);
}
