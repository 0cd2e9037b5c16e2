/* Each resource limit is raised step by step from next to nothing. At every step fnstat gives the
 * right result or a clear error, and the target is unharmed. */
#include "soak.h"
#include "support/ordinary_user.h"
#include "support/sampled.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <unistd.h>

enum { KIB = 1024, MIB = KIB * KIB, TURNS = 3, CROWD = 300 };

#define DESCRIPTORS "*@(descriptor|open files)*"

struct sweep {
    const char *option; /* of prlimit, but for the two of allocations */
    uint64_t lowest, highest, steps;
    const char *cause; /* a pattern that an error must match */
    bool is_per_cpu;   /* the highest is */
};

static const struct sweep descriptors = {"nofile", 4, 67, 64, DESCRIPTORS, false};
static const struct sweep address_space = {"as", 8 * MIB, 48 * MIB, 81, "*memory*", false};
static const struct sweep locked_memory = {"memlock", 0, 4 * MIB, 17, "*locked*", false};
static const struct sweep sampling_descriptors = {"nofile", 4, 120, 119, DESCRIPTORS, true};
static const struct sweep sampling_space = {"as", 8 * MIB, 64 * MIB, 81, "*memory*", true};
static const struct sweep allocations = {"STARVE", 1, 500, 500, "*memory*", false};
static const struct sweep allocations_for_good = {"STARVE", 1, 500, 500, "*memory*", false};
/* Added to what a running target has. */
static const struct sweep targets_descriptors = {"nofile", 4, 11, 8, DESCRIPTORS, false};
static const struct sweep targets_room = {"as", 0, 32 * MIB, 129, "*memory*", false};

/* One step of a sweep. */
struct step {
    const struct sweep *sweep;
    uint64_t limit;
    const char *limited; /* what to put before a command */
    struct server server;
};

static bool names_cause(const struct step *step, const char *text)
{
    return fnmatch(step->sweep->cause, text, FNM_EXTMATCH) == 0 && !strstr(text, "internal error");
}

/* The exact engine has nothing to fall back on, so it may give n/a, with the cause. */
static bool has_counts(const struct step *step, struct measured run)
{
    if (!is_under_exact() || !strstr(run.err, "calls is an estimate in work"))
        return true;
    if (!names_cause(step, run.err))
        fail_msg("with %s=%" PRIu64 ", n/a after:\n%s", step->sweep->option, step->limit, run.err);
    return false;
}

/* True if it was refused, which must be in words that name the cause. */
static bool is_refusal(const struct step *step, struct outcome outcome, int usual_status)
{
    if (outcome.status == usual_status)
        return false;
    if (outcome.status != STATUS_FAILED || !names_cause(step, outcome.err))
        fail_msg("with %s=%" PRIu64 ", status %d after:\n%s", step->sweep->option, step->limit,
                 outcome.status, outcome.err);
    return true;
}

/* Under the lowest limits, the dynamic loader cannot start fnstat. */
static bool can_start(const struct step *step)
{
    return step->server.pid || shell("%s fnstat --version", step->limited).status == 0;
}

static void run_sweep(const struct sweep *sweep, bool (*succeeds)(const struct step *))
{
    size_t steps = soak_rounds(sweep->steps - 1), results = 0;
    uint64_t highest = sweep->highest * (sweep->is_per_cpu ? sysconf(_SC_NPROCESSORS_CONF) : 1);
    bool has_result = false;

    need_tool("prlimit");
    size_t i = 0;
    /* A sweep of allocations goes on until it has passed the last way to one. */
    for (; i <= steps || shell("test -e starved").status == 0; i++) {
        struct step step = {.sweep = sweep};
        step.limit = sweep->lowest + (highest - sweep->lowest) * i / steps;
        step.limited = sweep == &allocations || sweep == &allocations_for_good
                           ? starved_at(step.limit, sweep == &allocations_for_good)
                           : keep(text_format("prlimit --%s=%" PRIu64, sweep->option, step.limit));
        shell_ok("rm -rf result.json profile starved");
        has_result = can_start(&step) && succeeds(&step);
        results += has_result;
    }
    print_message("%zu limits, of which %zu gave a result\n", i, results);
    assert_true(has_result);
}

/* A refusal may come before the target begins, but never cuts it short. */
static bool check_mill(const struct step *step, struct outcome outcome)
{
    bool is_refused = is_refusal(step, outcome, SERVER_STATUS);

    if (!is_refused || strstr(outcome.out, "mill begins"))
        assert_int_equal(mill_calls(outcome.out), TURNS * MILL_CALLS_A_TURN);
    return !is_refused;
}

/* The pipe stays open until a target that fnstat has left behind has ended. */
static struct outcome run_to_the_end(const char *fnstat, const char *target)
{
    return process_finish(process_start("%s %s", fnstat, target));
}

static bool count_command(const struct step *step)
{
    struct outcome outcome = run_to_the_end(step->limited, MEASURE_EVENTS MILL_REGIONS " ./mill 3");
    uint64_t calls = TURNS * MILL_CALLS_A_TURN;

    if (!check_mill(step, outcome))
        return false;
    struct measured run = measured_by(outcome);
    if (!has_counts(step, run))
        return false;
    assert_counted(run, "work", calls, SERVER_EVENTS_A_CALL * calls);
    return true;
}

static bool sample_command(const struct step *step)
{
    if (!check_mill(step, run_to_the_end(step->limited, "fnstat run -o profile ./mill 3")))
        return false;
    load_profile("profile");
    return true;
}

static bool visit(const struct step *step, struct server server, const char *limited,
                  bool is_sampling)
{
    const char *before = server_fingerprint(server);
    struct outcome outcome =
        shell("%s %s -p %d --duration 20ms", limited,
              is_sampling ? "fnstat attach -o profile" : MEASURE_EVENTS "-r work", server.pid);

    server_assert_unharmed(server, before);
    if (is_refusal(step, outcome, 0))
        return false;
    if (is_sampling)
        return load_profile("profile");

    struct measured run = measured_by(outcome);
    if (!has_counts(step, run))
        return false;
    assert_events_fit_calls(run, "work", SERVER_EVENTS_A_CALL);
    return true;
}

static bool count_running(const struct step *step)
{
    return visit(step, server_start("mill", "busy"), step->limited, false);
}

static bool sample_running(const struct step *step)
{
    return visit(step, server_start("mill", "busy"), step->limited, true);
}

static bool count_limited_target(const struct step *step)
{
    struct server server = server_start("server", "busy");
    uint64_t size = strtoull(process_status(server.pid, "VmSize"), NULL, 10) * KIB;

    shell_ok("prlimit --pid %d --%s=%" PRIu64, server.pid, step->sweep->option,
             step->limit + (step->sweep == &targets_room ? size : 0));
    return visit(step, server, "", false);
}

/* Root may lock any amount. */
static bool count_crowd_as_user(const struct step *step)
{
    struct outcome outcome =
        shell("%s %s --engine $ENGINE --json -o result.json -r meet ./crowd %d", step->limited,
              fnstat_as_ordinary_user(), CROWD);

    if (is_refusal(step, outcome, 0))
        return false;
    assert_int_equal(region_number(measured_by(outcome), "meet", "calls"), CROWD);
    return true;
}

static bool sample_command_as_user(const struct step *step)
{
    const char *fnstat = keep(text_format("%s %s", step->limited, fnstat_as_ordinary_user()));

    if (!check_mill(step, run_to_the_end(fnstat, "run -o profile ./mill 3")))
        return false;
    load_profile("profile");
    return true;
}

struct plan {
    const struct sweep *sweep;
    bool (*succeeds)(const struct step *);
};

static void follow_plan(void **state)
{
    const struct plan *plan = *state;

    need_perf_events();
    build_program("mill");
    build_program("crowd");
    run_sweep(plan->sweep, plan->succeeds);
}

#define SWEEP(sweep, action)                                                                       \
    {                                                                                              \
#sweep ": " #action, follow_plan, NULL, NULL, &(struct plan)                               \
        {                                                                                          \
            &(sweep), action                                                                       \
        }                                                                                          \
    }

int main(void)
{
    const struct CMUnitTest counting[] = {
        SWEEP(descriptors, count_command),
        SWEEP(descriptors, count_running),
        SWEEP(targets_descriptors, count_limited_target),
        SWEEP(address_space, count_command),
        SWEEP(address_space, count_running),
        SWEEP(allocations, count_command),
        SWEEP(allocations, count_running),
        SWEEP(allocations_for_good, count_command),
        SWEEP(allocations_for_good, count_running),
        SWEEP(targets_room, count_limited_target),
        SWEEP(locked_memory, count_crowd_as_user),
    };
    const struct CMUnitTest sampling[] = {
        SWEEP(sampling_descriptors, sample_command),  SWEEP(sampling_descriptors, sample_running),
        SWEEP(sampling_space, sample_command),        SWEEP(sampling_space, sample_running),
        SWEEP(locked_memory, sample_command_as_user),
    };

    return run_under_each_engine(counting, COUNT_OF(counting)) |
           soak_run_once(sampling, COUNT_OF(sampling));
}
