/* fnstat is signalled at random moments of its life, from start-up to the writing of its results.
 * The target must go on unharmed, and no process or half-written file may be left.
 *
 * This program adopts orphans, so that it sees how every process ends. */
#include "soak.h"
#include "support/sampled.h"

#include "linux/tracee.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { ROUNDS = 300, ROUNDS_BETWEEN_TIMINGS = 10, TURNS = 3, NS_PER_SECOND = 1000000000 };

#define COUNT "fnstat --engine $ENGINE --json -o out/result.json -e \"$EVENT\" " MILL_REGIONS

struct trial {
    const char *command;
    bool is_sampling;
    struct server server; /* its pid is 0 if the command starts the target */
    uint64_t random;
    uint64_t life_ns; /* of the last fnstat that was left alone */
    uint64_t signals; /* sent in this round */
    size_t results, rounds_without_target;
};

static void pause_within(struct trial *trial, uint64_t most_ns)
{
    uint64_t ns = random_below(&trial->random, most_ns + 1);
    struct timespec time = {(time_t)(ns / NS_PER_SECOND), (long)(ns % NS_PER_SECOND)};

    assert_int_equal(nanosleep(&time, NULL), 0);
}

/* Signals to the whole job are the terminal's and the shell's. A target in it cannot survive
 * SIGKILL, and its children do not handle the others. */
static void send_one(struct trial *trial, pid_t fnstat)
{
    static const int choices[] = {SIGKILL, SIGKILL, SIGTERM, SIGINT};
    int signal = choices[random_below(&trial->random, COUNT_OF(choices))];
    bool to_job = trial->server.pid && random_below(&trial->random, 2);

    if (!to_job || kill(-fnstat, signal) != 0)
        assert_int_equal(kill(fnstat, signal), 0);
    trial->signals |= SIGNAL_BIT(signal);
}

static void interrupt(struct trial *trial, pid_t fnstat)
{
    pause_within(trial, trial->life_ns);
    send_one(trial, fnstat);
    if (random_below(&trial->random, 3) == 0) {
        pause_within(trial, trial->life_ns / 4);
        send_one(trial, fnstat);
    }
}

static void check_orphan(const struct trial *trial, const siginfo_t *end, int mill_status)
{
    const char *name = keep(proc_thread_name(end->si_pid));
    bool is_target = strcmp(name, "mill") == 0;

    if (end->si_code == CLD_EXITED ? is_target && end->si_status != mill_status
                                   : !(trial->signals & SIGNAL_BIT(end->si_status)))
        fail_msg("%s ended with %s %d", name, end->si_code == CLD_EXITED ? "status" : "signal",
                 end->si_status);
}

/* Reaps those that have ended. */
static bool has_orphans(const struct trial *trial, int mill_status)
{
    tid_list children = {0};
    bool has_any = false;

    proc_children(getpid(), &children);
    keep(children.items);
    for (size_t i = 0; i < children.count; i++) {
        pid_t child = children.items[i];
        siginfo_t end = {0};
        if (child == trial->server.pid)
            continue;
        has_any = true;
        assert_int_equal(waitid(P_PID, child, &end, WEXITED | WNOHANG | WNOWAIT), 0);
        if (end.si_pid) {
            check_orphan(trial, &end, mill_status);
            assert_int_equal(waitpid(child, NULL, 0), child);
        }
    }
    return has_any;
}

static bool exists(const char *name)
{
    return access(keep(text_format("%s/out/%s", scratch_folder(), name)), F_OK) == 0;
}

static bool take_counts(struct outcome outcome)
{
    if (!exists("result.json"))
        return false;
    shell_ok("mv out/result.json .");

    struct measured run = measured_by(outcome);
    assert_events_fit_calls(run, "work", SERVER_EVENTS_A_CALL);
    if (outcome.status == SERVER_STATUS)
        assert_int_equal(region_number(run, "work", "calls"), mill_calls(outcome.out));
    return true;
}

/* The head is written after the data, and the page after both. */
static bool take_profile(void)
{
    bool has_profile = exists("profile/profile.json");

    if (has_profile)
        load_profile("out/profile");
    if (exists("profile/report.html"))
        shell_ok("tail -n 1 out/profile/report.html | grep -q '</html>'");
    shell_ok("cd out && if test -d profile; then %s rmdir profile; fi",
             has_profile ? "rm -f profile/profile.json profile/profile.data profile/report.html &&"
                         : "ls -A profile >&2;");
    return has_profile;
}

/* A signal may come before the target has begun, or has its handlers. */
static void check_started_target(struct trial *trial, struct outcome outcome)
{
    if (trial->signals && !strstr(outcome.out, "mill begins"))
        trial->rounds_without_target++;
    else
        assert_int_equal(mill_calls(outcome.out), TURNS * MILL_CALLS_A_TURN);
}

static void run_round(struct trial *trial, bool is_left_alone)
{
    uint64_t began_ns = clock_now_ns();
    struct process *fnstat = process_start("%s", trial->command);

    trial->signals = 0;
    if (!is_left_alone)
        interrupt(trial, fnstat->pid);
    struct outcome outcome = process_finish(fnstat);
    if (is_left_alone)
        trial->life_ns = clock_now_ns() - began_ns;
    wait_until(!has_orphans(trial, SERVER_STATUS));

    bool has_ended_well = outcome.status == (trial->server.pid ? 0 : SERVER_STATUS);
    bool has_result = trial->is_sampling ? take_profile() : take_counts(outcome);
    bool is_by_signal = outcome.status > 128 && trial->signals & SIGNAL_BIT(outcome.status - 128);
    bool was_too_early = trial->signals && strstr(outcome.err, "ended before it had begun");
    if (has_ended_well ? !has_result : !is_by_signal && !was_too_early)
        fail_msg("status %d and %s result, after:\n%s", outcome.status, has_result ? "a" : "no",
                 outcome.err);
    assert_string_equal(shell_ok("ls -A out").out, "");
    if (!trial->server.pid)
        check_started_target(trial, outcome);
    trial->results += has_result && !is_left_alone;
}

static void run_trial(struct trial trial)
{
    const char *before = trial.server.pid ? server_fingerprint(trial.server) : NULL;
    size_t rounds = soak_rounds(ROUNDS);

    trial.random = soak_seed();
    shell_ok("rm -rf out && mkdir out");
    for (size_t round = 0; round < rounds; round++) {
        if (round % ROUNDS_BETWEEN_TIMINGS == 0)
            run_round(&trial, true);
        run_round(&trial, false);
        if (before)
            server_assert_unchanged(trial.server, before);
    }
    if (before)
        server_assert_unharmed(trial.server, before);
    print_message("%zu rounds: %zu left a result, and %zu ended before the target began\n", rounds,
                  trial.results, trial.rounds_without_target);
}

/* Those of a test that has failed. */
static void forget_orphans(void)
{
    wait_until(waitpid(-1, NULL, WNOHANG) < 0);
}

static void run_launched(const char *fnstat, bool is_sampling)
{
    forget_orphans();
    build_program("mill");
    run_trial((struct trial){.command = keep(text_format("%s -- ./mill %d", fnstat, TURNS)),
                             .is_sampling = is_sampling});
}

static void run_attached(const char *fnstat, bool is_sampling)
{
    forget_orphans();
    struct server server = server_start("mill", "busy");

    run_trial((struct trial){
        .command = keep(text_format("%s -p %d --duration 10ms", fnstat, server.pid)),
        .is_sampling = is_sampling,
        .server = server,
    });
}

/* Its threads die wherever they are: forking, in an inferior call, or being welcomed. */
static void the_target_is_killed(void **state)
{
    (void)state;
    enum { MANY_TURNS = 1000000, LONGEST_LIFE_NS = 100000000 };
    struct trial trial = {.random = soak_seed(), .signals = SIGNAL_BIT(SIGKILL)};

    forget_orphans();
    build_program("mill");
    for (size_t round = 0; round < soak_rounds(ROUNDS); round++) {
        struct process *fnstat =
            process_start(MEASURE_EVENTS MILL_REGIONS " ./mill %d", MANY_TURNS);
        process_expect(fnstat, "mill begins as ");
        pid_t target = atoi(process_expect(fnstat, "\n"));
        pause_within(&trial, LONGEST_LIFE_NS);
        assert_int_equal(kill(target, SIGKILL), 0);

        struct measured run = measured_by(process_finish(fnstat));
        if (run.status != 128 + SIGKILL || strstr(run.out, "harmed"))
            fail_msg("status %d after:\n%s", run.status, run.err);
        assert_events_fit_calls(run, "work", SERVER_EVENTS_A_CALL);
        wait_until(!has_orphans(&trial, MILL_CHILD_STATUS));
    }
    print_message("%zu rounds\n", soak_rounds(ROUNDS));
}

/* ---- The tracer is killed ---- */

struct target_kind {
    const char *program, *arguments, *regions;
    bool is_attached, is_exposed;
};

/* Returns whether none is left. fnstat kills its own helpers, which have the target's name. */
static bool reap_orphans(pid_t target, const char **cause)
{
    tid_list children = {0};
    bool has_any = false;

    proc_children(getpid(), &children);
    array_each (child, &children) {
        int status = 0;
        const char *name = keep(proc_thread_name(*child));
        pid_t ended = waitpid(*child, &status, WNOHANG | __WALL);
        has_any = true;
        if (ended == *child && strcmp(name, "fn-tracer") != 0 &&
            (*child == target ? status != SERVER_STATUS << 8
                              : !WIFEXITED(status) && status != SIGKILL))
            *cause = keep(text_format("%s ended with wait status %#x", name, status));
    }
    array_free(&children);
    return !has_any;
}

/* Returns what went wrong with the target, or NULL. */
static const char *kill_tracer_once(const struct target_kind *kind, bool kills_both,
                                    struct trial *trial)
{
    enum { LONGEST_LIFE_NS = 60000000 };
    /* answer() has no room for a jump at its end, and only the front can take a breakpoint out. */
    const char *regions = keep(text_format("%s %s", kind->regions, kills_both ? "" : "-r answer"));
    const char *command = keep(text_format("./%s %s", kind->program, kind->arguments));
    struct server server =
        server_greet(kind->is_attached ? process_start("%s", command)
                                       : process_start(MEASURE_EVENTS "%s %s", regions, command));
    struct process *fnstat = kind->is_attached
                                 ? process_start(MEASURE_EVENTS "%s -p %d", regions, server.pid)
                                 : server.process;
    const char *cause = NULL;
    pid_t tracer = 0;

    wait_until((tracer = proc_tracer_of(server.pid)));
    pause_within(trial, LONGEST_LIFE_NS >> random_below(&trial->random, 4));
    if (kills_both)
        assert_int_equal(kill(fnstat->pid, SIGSTOP), 0);
    assert_int_equal(kill(tracer, SIGKILL), 0);
    if (kills_both)
        assert_int_equal(kill(fnstat->pid, SIGKILL), 0);
    if (kind->is_attached) {
        struct outcome end = process_finish(fnstat);
        assert_int_equal(end.status, kills_both ? 128 + SIGKILL : STATUS_FAILED);
        cause = strstr(end.err, "keeps its probes");
    }
    pause_within(trial, LONGEST_LIFE_NS);

    bool was_asked = write(server.process->input, "question\n", strlen("question\n")) > 0;
    struct outcome end = process_finish(server.process);
    if (!was_asked || !strstr(end.out, "got question") || strstr(end.out, "harmed") ||
        strstr(end.out, "keeps its probes") || (kind->is_attached && end.status != SERVER_STATUS))
        cause = keep(text_format("status %d after:\n%s", end.status, end.out));
    wait_until(reap_orphans(server.pid, &cause));
    return cause;
}

/* A thread that is at a breakpoint cannot be saved, nor a signal that the tracer was passing on. So
 * only the jump engine must save its targets, and only those that neither exec nor get signals.
 * Even there, each jump that goes in while threads run is a breakpoint for a moment. */
static void kill_tracer_often(const struct target_kind *kind, bool kills_both)
{
    enum { ROUNDS_FOR_A_DEATH = 50 };
    struct trial trial = {.random = soak_seed()};
    const char *engine = getenv("ENGINE");
    bool must_survive = engine && strcmp(engine, "jump") == 0 && !kind->is_exposed;
    size_t rounds = soak_rounds(ROUNDS), deaths = 0;

    forget_orphans();
    build_program(kind->program);
    if (kind->is_attached && file_read_number(0, "/proc/sys/kernel/yama/ptrace_scope") > 1)
        need_root();
    for (size_t round = 0; round < rounds; round++) {
        const char *cause = kill_tracer_once(kind, kills_both, &trial);
        deaths += cause != NULL;
        if (cause && must_survive)
            print_message("round %zu: %s\n", round + 1, cause);
    }
    print_message("the target survived %zu of %zu rounds\n", rounds - deaths, rounds);
    assert_true(deaths <= rounds / ROUNDS_FOR_A_DEATH || !must_survive);
}

static void the_tracer_is_killed(void **state)
{
    kill_tracer_often(*state, false);
}

static void both_processes_are_killed(void **state)
{
    kill_tracer_often(*state, true);
}

static int run_tracer_kills(void)
{
    static struct target_kind kinds[] = {
        {"server", "idle", "-r work", .is_attached = false},
        {"server", "idle", "-r work", .is_attached = true},
        {"server", "busy", "-r work", .is_attached = false},
        {"server", "busy", "-r work", .is_attached = true},
        {"mill", "plain", "-r work -r relay", .is_attached = false},
        {"mill", "plain", "-r work -r relay", .is_attached = true},
        {"mill", "busy", "-r work -r relay", .is_attached = false, .is_exposed = true},
        {"mill", "busy", "-r work -r relay", .is_attached = true, .is_exposed = true},
    };
    struct CMUnitTest alone[COUNT_OF(kinds)], both[COUNT_OF(kinds)];

    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        const char *name = keep(text_format("%s %s, %s", kinds[i].arguments, kinds[i].program,
                                            kinds[i].is_attached ? "attached" : "started"));
        alone[i] = (struct CMUnitTest){keep(text_format("the_tracer_is_killed: %s", name)),
                                       the_tracer_is_killed, .initial_state = &kinds[i]};
        both[i] = (struct CMUnitTest){keep(text_format("both_processes_are_killed: %s", name)),
                                      both_processes_are_killed, .initial_state = &kinds[i]};
    }
    return run_under_each_engine(alone, COUNT_OF(alone)) |
           run_under_engines("jump", both, COUNT_OF(both));
}

static void counting_in_a_command(void **state)
{
    (void)state;
    run_launched(COUNT, false);
}

static void counting_in_a_running_process(void **state)
{
    (void)state;
    run_attached(COUNT, false);
}

static void sampling_a_command(void **state)
{
    (void)state;
    need_perf_events();
    run_launched("fnstat run -o out/profile", true);
}

static void sampling_a_running_process(void **state)
{
    (void)state;
    need_perf_events();
    run_attached("fnstat attach -o out/profile", true);
}

int main(void)
{
    const struct CMUnitTest counting[] = {
        cmocka_unit_test(counting_in_a_command),
        cmocka_unit_test(counting_in_a_running_process),
        cmocka_unit_test(the_target_is_killed),
    };
    const struct CMUnitTest sampling[] = {
        cmocka_unit_test(sampling_a_command),
        cmocka_unit_test(sampling_a_running_process),
    };

    if (prctl(PR_SET_CHILD_SUBREAPER, 1) != 0 || access("/proc/thread-self/children", R_OK) != 0) {
        perror("cannot adopt and list orphans");
        return EXIT_FAILURE;
    }
    return run_under_each_engine(counting, COUNT_OF(counting)) | run_tracer_kills() |
           soak_run_once(sampling, COUNT_OF(sampling));
}
