/* `fnstat run` and `attach` as commands: how they start, end and fail. */
#include "support/collector.h"
#include "support/ordinary_user.h"
#include "support/process.h"
#include "support/sampled.h"

#include <signal.h>

static pid_t pid_of(struct process *process)
{
    process_expect(process, "pid=");
    return (pid_t)strtol(process_expect(process, " ready"), NULL, 10);
}

static void ask(struct process *server)
{
    process_send(server, "x");
    process_expect(server, "done");
}

static struct process *start_server(void)
{
    build_sampled("tasks", "tasks.c", "-O0");
    return process_start("./tasks server");
}

static void the_program_keeps_its_streams_and_status(void **state)
{
    (void)state;
    need_perf_events();
    struct outcome run = shell("echo in | fnstat run sh -c 'cat; echo err >&2; exit 7'");

    assert_int_equal(run.status, 7);
    assert_true(text_starts_with(run.out, "in\n"));
    assert_contains(run.err, "err\n");
    assert_contains(run.out, ".fnstat/run_");
    shell_ok("test -s .fnstat/run_[0-9]*_[0-9]*/report.html");
}

static void the_program_inherits_nothing_of_ours(void **state)
{
    const char *facts = "sh -c 'ls /proc/self/fd; grep -E \"^(Sig[BI]|Cpus_allowed:)\" "
                        "/proc/self/status; ulimit -n; ulimit -l; nice'";

    (void)state;
    need_perf_events();
    assert_true(text_starts_with(shell_ok("ulimit -Sn 900; fnstat run -o facts %s", facts).out,
                                 shell_ok("ulimit -Sn 900; %s", facts).out));
}

static void a_crash_still_gives_a_report(void **state)
{
    (void)state;
    build_sampled("stacks", "stacks.c", "");
    assert_int_equal(shell("fnstat run -o crashed ./stacks inlined crash").status, 128 + SIGABRT);
    assert_int_equal(load_profile("crashed")->exit_status, 128 + SIGABRT);
    assert_always_under(load_profile("crashed"), "inner", "*;main;*");
    shell_ok("test -s crashed/report.html");
}

static void ctrl_c_still_gives_a_report(void **state)
{
    (void)state;
    build_sampled("tasks", "tasks.c", "-O0");
    struct process *run = process_start_on_terminal("fnstat run -o interrupted ./tasks server");

    pid_of(run);
    process_send(run, "\n");
    process_expect(run, "done");
    process_send(run, "\003");
    process_expect(run, "interrupted/report.html");
    assert_int_equal(process_finish(run).status, 128 + SIGINT);
    assert_always_under(load_profile("interrupted"), "in_thread", "*;toucher;*");
}

static void the_page_is_the_same_once_the_program_has_gone(void **state)
{
    (void)state;
    build_sampled("gone", "stacks.c", "");
    shell_ok("fnstat run -o kept ./gone inlined && rm gone && mv kept/report.html before.html && "
             "fnstat report kept && cmp before.html kept/report.html");
}

static void a_directory_with_files_is_refused_before_the_program_runs(void **state)
{
    (void)state;
    need_perf_events();
    struct outcome run =
        shell("mkdir full && echo mine >full/notes && fnstat run -o full touch ran");

    assert_int_equal(run.status, STATUS_FAILED);
    assert_contains(run.err, "full");
    assert_string_equal(shell_ok("test ! -e ran && ls full").out, "notes\n");
}

static void assert_refused(const char *arguments, int status, const char *message)
{
    struct outcome run = shell("mkdir -p empty && cd empty && fnstat %s", arguments);

    assert_int_equal(run.status, status);
    assert_contains(run.err, message);
    assert_string_equal(shell_ok("ls -A empty").out, "");
}

static void bad_command_lines_are_refused(void **state)
{
    (void)state;
    need_perf_events();
    assert_refused("run", STATUS_FAILED, "needs a command");
    assert_refused("run no-such-program", STATUS_NOT_FOUND, "no-such-program");
    assert_refused("run /etc/passwd", STATUS_CANNOT_RUN, "/etc/passwd");
    assert_refused("run -f 0 true", STATUS_FAILED, "--freq");
    assert_refused("run -f 1e3 true", STATUS_FAILED, "--freq");
    assert_refused("run --callgraph lbr true", STATUS_FAILED, "auto, fp, dwarf or none");
    assert_refused("run --no-wiat true", STATUS_FAILED, "did you mean --no-wait");
    assert_refused("run --duration 1 true", STATUS_FAILED, "unknown option");
    assert_refused("run -o - true", STATUS_FAILED, "names a directory");
    assert_refused("attach", STATUS_FAILED, "-p PID");
    assert_refused("attach -p 2000000000", STATUS_FAILED, "no process 2000000000");
}

static void a_setuid_program_is_no_empty_profile(void **state)
{
    (void)state;
    need_root();
    const char *fnstat = fnstat_as_ordinary_user();

    shell_ok("install -m 4755 \"$(command -v id)\" raised");
    if (strcmp(shell("setpriv --reuid 65534 ./raised -u").out, "0\n") != 0)
        skip_because("setuid has no effect in the scratch folder");

    struct outcome run = shell("%s run -o raised.profile ./raised -u", fnstat);
    assert_string_equal(run.out, "0\n");
    assert_int_equal(run.status, STATUS_FAILED);
    assert_contains(run.err, "setuid");
    assert_true(has_note(sampled_by(fnstat, "sh -c './raised; true'"), "raised and its children"));
}

static void root_can_sample_a_command_as_another_user(void **state)
{
    (void)state;
    need_root();
    build_sampled("stacks", "stacks.c", "");
    assert_true(text_starts_with(
        shell_ok("fnstat run -o lowered --user 65534 sh -c 'id -u; ./stacks inlined'").out,
        "65534\n"));
    assert_always_under(load_profile("lowered"), "inner", ";_start;*;main;*");
}

static void attaching_follows_new_threads_and_stops_nothing(void **state)
{
    (void)state;
    struct process *server = start_server();
    pid_t pid = pid_of(server);

    wait_until(*process_status(pid, "State") == 'S');
    const char *switches = process_status(pid, "voluntary_ctxt_switches");
    struct process *attach = process_start("fnstat attach -p %d --duration 1h -o attached", pid);

    process_expect(attach, "sampling process");
    assert_string_equal(process_status(pid, "voluntary_ctxt_switches"), switches);
    assert_string_equal(process_status(pid, "TracerPid"), "0");
    ask(server);
    assert_int_equal(kill(attach->pid, SIGINT), 0);
    assert_int_equal(process_finish(attach).status, 0);
    ask(server);

    const struct profile *profile = load_profile("attached");
    assert_int_equal(profile->attached_pid, pid);
    assert_string_equal(profile->command.items[1], "server");
    assert_always_under(profile, "in_thread", "*;toucher;in_thread;*");
    assert_in_range(thread_named(profile, "touch-1000")->counts.of[INPUT_PAGE_FAULTS].value, 1000,
                    1030);
}

static void a_thread_that_never_wakes_has_its_stack(void **state)
{
    (void)state;
    pid_t pid = pid_of(start_server());

    wait_until(*process_status(pid, "State") == 'S');
    shell_ok("fnstat attach -p %d --duration 300ms -o idle", pid);

    const struct profile *profile = load_profile("idle");
    assert_int_equal(profile->samples.count, 0);
    assert_int_equal(amount_like(profile, &profile->states, PROFILE_NONE, ";_start;*;main;*read;"),
                     profile->threads.items->ended_ns - profile->threads.items->began_ns);
}

static void attaching_lasts_as_long_as_the_client(void **state)
{
    (void)state;
    struct process *server = start_server();
    struct process *attach = process_start(
        "fnstat attach -p %d -o served -- sh -c 'echo begun; read x; exit 4'", pid_of(server));

    process_expect(attach, "begun");
    ask(server);
    assert_int_equal(process_finish(attach).status, 4);
    assert_int_equal(load_profile("served")->threads.count, 2);
}

static void the_end_does_not_wait_for_the_collector(void **state)
{
    (void)state;
    struct process *server = start_server();
    struct process *attach = process_start(
        "fnstat attach -p %d -o timely -- sh -c 'echo worker=$PPID begun; read x'", pid_of(server));

    pid_t worker = collector_hold(attach);
    const char *threads = process_status(worker, "Threads");
    process_send(attach, "\n");
    wait_until(strcmp(process_status(worker, "Threads"), threads) != 0);
    ask(server);
    collector_release(worker);
    assert_int_equal(process_finish(attach).status, 0);
    assert_int_equal(load_profile("timely")->threads.count, 1);
}

static void attaching_ends_with_the_process(void **state)
{
    (void)state;
    struct process *server = start_server();
    struct process *attach =
        process_start("fnstat attach -p %d --duration 1h -o ended", pid_of(server));

    process_expect(attach, "sampling process");
    ask(server);
    process_finish(server);
    assert_int_equal(process_finish(attach).status, 0);
    assert_always_under(load_profile("ended"), "in_thread", "*;toucher;*");
}

static void an_older_childs_time_is_no_part_of_an_attach(void **state)
{
    (void)state;
    build_sampled("tasks", "tasks.c", "-O0");
    struct process *server = process_start("./tasks reaper");
    struct process *attach = process_start("fnstat attach -p %d -o reaped cat", pid_of(server));

    process_expect(attach, "sampling process");
    ask(server);
    assert_int_equal(process_finish(attach).status, 0);

    const struct profile *profile = load_profile("reaped");
    assert_int_equal(profile->counts.of[INPUT_USER_TIME].certainty, VALUE_MEASURED);
    assert_true(profile->counts.of[INPUT_USER_TIME].value < MILLISECONDS(50));
}

static void a_profile_that_cannot_be_saved_is_still_summarised(void **state)
{
    (void)state;
    need_perf_events();
    struct outcome run =
        shell("(ulimit -f 0; fnstat run -o unsaved true; echo status $?) 2>&1 | cat");

    assert_contains(run.out, "Overview");
    assert_contains(run.out, "cannot write unsaved/");
    assert_contains(run.out, "status 125");
    assert_lacks(run.out, "Report:");
}

static void a_misplaced_subcommand_gets_a_hint(void **state)
{
    (void)state;
    need_perf_events();
    assert_refused("-V attach", STATUS_NOT_FOUND, "put it before the options");
    assert_refused("profile-it true", STATUS_NOT_FOUND, "fnstat --help");
}

static void another_users_process_is_refused_with_the_remedy(void **state)
{
    (void)state;
    need_root();
    struct outcome run =
        shell("%s attach -p %d -o foreign", fnstat_as_ordinary_user(), pid_of(start_server()));

    assert_int_equal(run.status, STATUS_FAILED);
    assert_contains(run.err, "sudo");
}

/* The worker is held up while the program gives many more samples than a ring holds. */
static void lost_samples_are_counted(void **state)
{
    (void)state;
    build_sampled("stacks", "stacks.c", "");
    struct outcome run = shell_ok("fnstat run -o lossy -f 10000 sh -c 'kill -STOP $PPID; "
                                  "./stacks deep deep deep deep deep deep; kill -CONT $PPID'");
    const struct profile *profile = load_profile("lossy");
    uint64_t user_ns = profile->counts.of[INPUT_USER_TIME].value;

    assert_true(profile->lost_samples > 1000);
    assert_true((profile->samples.count + profile->lost_samples) * profile->sample_ns >
                user_ns / 4 * 3);
    assert_contains(run.out, " lost");
    assert_lacks(run.out, "none lost");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_program_keeps_its_streams_and_status),
        cmocka_unit_test(the_program_inherits_nothing_of_ours),
        cmocka_unit_test(a_crash_still_gives_a_report),
        cmocka_unit_test_teardown(ctrl_c_still_gives_a_report, process_end_all),
        cmocka_unit_test(the_page_is_the_same_once_the_program_has_gone),
        cmocka_unit_test(a_directory_with_files_is_refused_before_the_program_runs),
        cmocka_unit_test(bad_command_lines_are_refused),
        cmocka_unit_test(a_setuid_program_is_no_empty_profile),
        cmocka_unit_test(root_can_sample_a_command_as_another_user),
        cmocka_unit_test_teardown(attaching_follows_new_threads_and_stops_nothing, process_end_all),
        cmocka_unit_test_teardown(a_thread_that_never_wakes_has_its_stack, process_end_all),
        cmocka_unit_test_teardown(attaching_lasts_as_long_as_the_client, process_end_all),
        cmocka_unit_test_teardown(the_end_does_not_wait_for_the_collector, process_end_all),
        cmocka_unit_test_teardown(attaching_ends_with_the_process, process_end_all),
        cmocka_unit_test_teardown(an_older_childs_time_is_no_part_of_an_attach, process_end_all),
        cmocka_unit_test(a_profile_that_cannot_be_saved_is_still_summarised),
        cmocka_unit_test(a_misplaced_subcommand_gets_a_hint),
        cmocka_unit_test_teardown(another_users_process_is_refused_with_the_remedy,
                                  process_end_all),
        cmocka_unit_test(lost_samples_are_counted),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
