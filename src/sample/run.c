/* A run from start to end: the command or the process, the loop that collects, and the profile. */
#include "ending.h"

#include "linux/supervisor.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <time.h>

enum { ROUND_MS = 10, MISSING_REGION_NOTE_MS = 1000 };

struct run {
    struct session session;
    struct launch launch;
    struct child child; /* the command; its pid is 0 if there is none */
    tid_list targets;   /* the processes that were named */
    pid_t attached_pid; /* the first of them, or 0 */
    struct usage_start before;
    struct ending ending;
    bool has_error;
};

const char *callgraph_name(enum callgraph callgraph)
{
    static const char *const names[CALLGRAPHS] = {[CALLGRAPH_AUTO] = "auto",
                                                  [CALLGRAPH_FP] = "fp",
                                                  [CALLGRAPH_DWARF] = "dwarf",
                                                  [CALLGRAPH_NONE] = "none"};

    return names[callgraph];
}

static bool find_targets(struct run *run, struct error *err)
{
    array_each (id, &run->session.request->targets.pids) {
        pid_t pid = 0;

        if (!proc_find_target(*id, &pid, err))
            return false;
        if (pid != *id)
            say_note("%d is a thread of process %d, so all of that is sampled", *id, pid);
        array_push(&run->targets, pid);
        run->attached_pid = run->targets.items[0];
    }
    return true;
}

static void describe(struct run *run)
{
    const struct sample_request *request = run->session.request;
    struct profile *profile = run->session.profile;

    profile->attached_pid = run->attached_pid;
    profile->exit_status = -1;
    profile->frequency = request->frequency;
    profile->callgraph = text_copy(callgraph_name(request->callgraph));
    result_describe_machine(&profile->machine);
    metric_counts_init(&profile->counts);
    for (size_t i = 0; i < request->region_count; i++)
        array_push(&profile->regions, text_copy(region_text(request->regions[i])));

    if (run->attached_pid)
        proc_command_line(run->attached_pid, &profile->command);
    for (char *const *word = request->command; !run->attached_pid && word && *word; word++)
        array_push(&profile->command, text_copy(*word));
}

static void preview(void *context, const struct record *record)
{
    struct session *session = context;

    held_preview(session->code.held, record);
    poller_preview(session->poller, record);
    sleepers_preview(session->sleepers, record);
}

static bool prepare(struct run *run, struct error *err)
{
    struct session *session = &run->session;
    const struct sample_request *request = session->request;

    if (!find_targets(run, err))
        return false;
    /* The child comes first, so that its peak of memory has as little of ours as can be. */
    if (request->command &&
        !launch_start(&run->launch, request->command, request->user, supervisor_restore, err))
        return false;
    run->child.pid = run->launch.pid;
    if (!run->attached_pid && !filter_check_program(request, run->launch.path, err))
        return false;
    supervisor_begin_watch(NULL);
    describe(run);
    record_clock_init();
    if (!sources_prepare(&session->sources, request, session->profile, err))
        return false;
    session->inherited = request->no_stat ? NULL : inherited_new(true);
    session->poller = poller_new(session->profile, request->no_rss);
    session->sleepers = sleepers_new(session->sources.has_scheduler);
    return rings_start(session->sources.rings, preview, session, err);
}

static bool attach(struct run *run, struct error *err)
{
    struct session *session = &run->session;

    if (!follow_processes(session, &run->targets, &run->before, err))
        return false;

    size_t others = session->processes.count - 1;
    char *whom = others ? text_format("process %d and %zu more", run->attached_pid, others)
                        : text_format("process %d", run->attached_pid);
    if (run->child.pid) {
        say_note("sampling %s while %s runs", whom, session->request->command[0]);
    } else {
        supervisor_leave_process_group(); /* so Ctrl-Z gives the prompt back */
        say_note("sampling %s for %g s; Ctrl-C ends it sooner", whom,
                 (double)session->request->duration_ns / (double)SECONDS(1));
    }
    free(whom);
    return true;
}

static bool start(struct run *run, struct error *err)
{
    struct session *session = &run->session;

    if (!run->attached_pid && !follow_child(session, run->child.pid, err))
        return false;
    session->profile->started_at = time(NULL);
    if (!run->attached_pid)
        run->before = usage_before_exec(run->child.pid);
    session->origin_ns = record_clock_ns();
    if (run->attached_pid && !attach(run, err))
        return false;
    return poller_start(session->poller, session->origin_ns, err) &&
           (session->request->no_wait || sleepers_start(session->sleepers, err)) &&
           ending_start(&run->ending, session, &run->before, run->child.pid, err) &&
           (!run->child.pid || launch_go(&run->launch, err));
}

/* An error here leaves a profile worth having. */
static bool is_over(struct run *run, struct error *err)
{
    struct supervisor_events latest = {0};

    if (run->child.pid) {
        run->has_error = !supervisor_watch_child(&run->child, false, err);
        if (run->has_error || run->child.has_ended)
            return true;
    } else if (supervisor_take_events(&latest) &&
               (latest.signals & ENDING_SIGNALS || latest.is_orphaned || latest.internal_error)) {
        return true;
    }
    array_each (pid, &run->targets)
        if (map_get(&run->session.processes, (uint64_t)*pid) &&
            (kill(*pid, 0) == 0 || errno != ESRCH))
            return false;
    return run->attached_pid;
}

static void warn_of_missing_region(const struct session *session, bool *has_warned)
{
    struct error why;

    if (*has_warned || session->now_ns < MILLISECONDS(MISSING_REGION_NOTE_MS))
        return;
    *has_warned = true;
    if (!filter_check_found(&session->code, &why))
        say_note("so far, %s", why.text);
}

static void collect_until_over(struct run *run, struct error *err)
{
    struct session *session = &run->session;
    struct pollfd child = {run->ending.child_fd, POLLIN, 0};
    bool has_warned = false;

    while (!is_over(run, err) && !ending_has_come(&run->ending)) {
        if (poll(&child, 1, ROUND_MS) != 0)
            continue;
        collect_records(session, false);
        warn_of_missing_region(session, &has_warned);
    }
}

static bool finish(struct run *run, struct error *err)
{
    struct session *session = &run->session;
    struct profile *profile = session->profile;

    if (!ending_finish(&run->ending, err))
        return false;
    /* Its end may have come since we last looked. */
    if (!run->attached_pid && !run->has_error)
        run->has_error = !supervisor_watch_child(&run->child, true, err);
    session->end_ns = MAX(session->now_ns, collect_time(session, run->ending.time_ns));

    struct usage usage =
        run->attached_pid ? run->ending.usage : usage_of_child(&run->before, &run->child);
    collect_records(session, true);
    /* If all its threads have ended, the last record knows better. */
    if (session->tasks.count)
        session->now_ns = session->end_ns;
    profile->duration_ns = session->now_ns;
    collect_last_losses(session);
    if (!run->attached_pid && run->child.has_ended) {
        profile->exit_status = run->child.exit_status;
        if (session->tasks.count && session->has_started && !profile->lost_records)
            tables_note(
                &session->tables,
                "the command left %zu of its processes running; the profile ends with the command",
                session->processes.count);
    }
    tasks_end_all(session);
    poller_finish(session->poller, usage.peak_resident_bytes, &session->tables);
    span_table_finish(&session->states);
    span_table_finish(&session->faults);
    totals_fill_in(session, usage);
    source_lines_keep(profile);
    return true;
}

static enum sample_outcome profile_program(struct run *run, struct error *err)
{
    if (!prepare(run, err) || !start(run, err))
        return SAMPLE_FAILED;
    collect_until_over(run, err);

    bool is_finished = finish(run, err);
    /* A client is never cut short. */
    if (run->child.pid && !run->has_error)
        run->has_error = !supervisor_watch_child(&run->child, true, err);
    if (!is_finished || (run->child.has_ended && launch_failed(&run->launch, err)))
        return SAMPLE_FAILED;
    if (!run->session.has_started && run->child.exit_status > 128) {
        error_set(err, "the sampling ended before it had begun: signal %d killed the command",
                  run->child.exit_status - 128);
        return SAMPLE_FAILED;
    }
    if (!run->session.has_started || (run->session.has_lost_command && !run->attached_pid)) {
        error_set(err, "%s ran, but could not be sampled: " NOT_TO_BE_WATCHED,
                  run->session.profile->threads.items->name);
        return run->session.profile->samples.count ? SAMPLE_PARTIAL : SAMPLE_FAILED;
    }
    if (!run->has_error && !filter_check_found(&run->session.code, err))
        return run->session.code.found ? SAMPLE_PARTIAL : SAMPLE_FAILED;
    return run->has_error ? SAMPLE_PARTIAL : SAMPLE_DONE;
}

enum sample_outcome sample_run(const struct sample_request *request, struct profile *profile,
                               int *command_status, struct error *err)
{
    struct run run = {.ending.child_fd = -1};

    session_init(&run.session, request, profile);

    enum sample_outcome outcome = profile_program(&run, err);
    supervisor_end_watch();
    *command_status = run.child.exit_status;
    ending_close(&run.ending);
    launch_close(&run.launch);
    session_close(&run.session);
    array_free(&run.before.processes);
    array_free(&run.targets);
    return outcome;
}
