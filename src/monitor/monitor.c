/* The one loop over a traced program's events. */
#include "exact.h"
#include "guard.h"
#include "jump.h"
#include "session.h"
#include "trap.h"
#include "untraced.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/personality.h>

static const uint64_t STRAGGLER_PATIENCE_NS = SECONDS(1), TICK_NS = MILLISECONDS(20);

static struct session *current_session; /* for a crash */

static uint64_t deadline_of(const struct session *session)
{
    uint64_t duration = session->tally->request->duration_ns;

    return duration && session->is_under_way ? session->began_ns + duration : 0;
}

static uint64_t patience_end(const struct session *session)
{
    bool has_stragglers = session->root_has_ended && !session->is_attached;

    return has_stragglers ? session->ended_ns + STRAGGLER_PATIENCE_NS : 0;
}

/* Sets the alarm for the next thing that is due, if that has changed. */
static void schedule(struct session *session)
{
    uint64_t due[] = {deadline_of(session), patience_end(session), 0}, next = UINT64_MAX;

    if (session->tally->run.wants_ticks && !session->tick_ns)
        session->tick_ns = clock_now_ns() + TICK_NS;
    due[2] = session->tick_ns;
    for (size_t i = 0; i < COUNT_OF(due); i++)
        if (due[i] > session->news_ns)
            next = MIN(next, due[i]);
    if (next != UINT64_MAX && next != session->alarm_ns)
        guard_wake_at(next);
    session->alarm_ns = next;
}

static void tick(struct session *session)
{
    struct error err;

    session->tick_ns = 0;
    map_each (entry, &session->tasks) {
        struct task *task = entry->value;
        if (task->state == TASK_RUNNING && !task->is_suspended)
            session_check(session, thread_tick(task->thread, &err), &err);
    }
}

static void take_news(struct session *session, const struct guard_news *news)
{
    uint64_t now = clock_now_ns(), deadline = deadline_of(session);
    struct error err;

    session->news_ns = now;
    if (session->tick_ns && now >= session->tick_ns)
        tick(session);
    session->was_told_to_end |= (news->signals & ENDING_SIGNALS) != 0;
    session->is_orphaned |= news->is_orphaned;
    if (news->internal_error) {
        error_set(&err, "internal error (%s)", strsignal(news->internal_error));
        session_fail(session, &err);
    }
    if (!session->is_attached && !session->root_has_ended)
        guard_pass_on(news->signals, session->root);
    if (deadline && now >= deadline)
        session_leave(session);
    if (patience_end(session) && now >= patience_end(session) && !session->was_told_to_end)
        say_note("the program has ended, but what it started is still running and being "
                 "measured; press Ctrl-C to leave it running and see the counts");
}

/* A program that we started decides for itself what Ctrl-C means. */
static bool should_leave(const struct session *session)
{
    if (session->has_failed || session->is_orphaned)
        return true;
    if (session->is_attached)
        return session->was_told_to_end || session->root_has_ended;
    return session->root_has_ended && session->was_told_to_end;
}

static bool has_more_to_do(const struct session *session)
{
    bool awaits_child = !session->is_attached && !session->root_has_ended &&
                        !session->is_orphaned && !session->is_crashing;

    return session->tasks.count || awaits_child;
}

/* News would cut a write short, so where calls are written out it comes only during the wait. */
static void hold_news(const struct session *session, bool hold)
{
    if (session->tally->request->on_call || session->tally->request->on_timed_call)
        guard_hold_news(hold);
}

static void handle_next_event(struct session *session, bool *all_gone)
{
    struct tracee_event event;
    struct error err;

    hold_news(session, false);
    *all_gone =
        !session_check(session, tracee_wait(&event, session->tasks.count > 1, &err), &err) ||
        event.kind == TRACEE_ALL_GONE;
    hold_news(session, true);
    if (!*all_gone && event.kind != TRACEE_NOTHING)
        session_handle(session, &event);
    if (session->tally->on_call_failed)
        session_fail(session, &session->tally->on_call_error);
}

static void run_loop(struct session *session)
{
    for (bool all_gone = false; !all_gone;) {
        struct guard_news news;

        if (!session->is_crashing && guard_take_news(&news))
            take_news(session, &news);
        if (should_leave(session))
            session_leave(session);
        if (session->phase != PHASE_MEASURING || session->is_leaving_some)
            session_check_gathered(session);
        if (!session->is_crashing)
            schedule(session);
        if (!has_more_to_do(session))
            return;
        if (session->phase == PHASE_LEAVING || !should_leave(session))
            handle_next_event(session, &all_gone);
    }
}

static void drop_ledger(struct run *run, const struct thread *thread, const struct ledger *ledger)
{
    (void)run, (void)thread, (void)ledger;
}

/* Runs in the handler of a fatal signal, or when memory has run out. There will be no result. It is
 * a best effort: whatever crashed may crash again. */
static void rescue(void)
{
    struct session *session = current_session;
    struct run *run = &session->tally->run;

    tracee_abandon_errand();
    run->thread_ended = drop_ledger;
    run->call_ended = NULL;
    run->call_timed = NULL;
    session->is_crashing = session->has_failed = true;
    map_each (entry, &session->tasks)
        ((struct task *)entry->value)->thread->is_started = false;
    session->phase = PHASE_MEASURING;
    session_leave(session);
    map_each (entry, &session->tasks) {
        struct task *task = entry->value;
        if (task->state == TASK_STOPPED)
            session_let_go(session, task);
    }
    run_loop(session);
}

/* Addresses decide alignment and hash order, and so how many instructions run. */
static void prepare_for_exact(void)
{
    int persona = personality(UINT32_MAX);

    guard_restore();
    if (persona < 0 || personality((unsigned)persona | ADDR_NO_RANDOMIZE) < 0)
        say_note("address randomisation cannot be turned off here, so counts may vary a little");
}

static bool launch_traced(struct session *session, struct launch *launch, struct error *err)
{
    const struct monitor_request *request = session->tally->request;

    if (!launch_start(launch, request->command, request->user,
                      request->counters->is_exact ? prepare_for_exact : guard_restore, err))
        return false;
    session->root = launch->pid;
    session->phase = PHASE_MEASURING;
    if ((run_has_probes(&session->tally->run) &&
         !check_command(launch->path, &session->is_script, err)) ||
        !tracee_seize(launch->pid, err))
        return false;
    session_add(session, thread_new(launch->pid, NULL), TASK_RUNNING);
    return launch_go(launch, err);
}

static void forget_tasks(struct session *session)
{
    for (struct map_entry *entry; (entry = map_next(&session->tasks, NULL));)
        session_drop(session, entry->value);
    map_free(&session->tasks);
    map_each (stray, &session->strays)
        free(stray->value);
    map_free(&session->strays);
}

static enum monitor_outcome conclude(struct session *session, struct error *err)
{
    struct tally *tally = session->tally;
    bool has_died_loading = session->has_execed && session->root_has_ended && !session->has_failed;

    if (!session->is_under_way && !has_died_loading) {
        if (session->has_failed)
            *err = session->failure;
        else
            error_set(err, "the measuring ended before it had begun");
        return MONITOR_FAILED;
    }
    tally->result->engine =
        (tally->run.has_used_faster || tally->run.counters->is_exact ? tally->run.faster_engine
                                                                     : tally->run.engine)
            ->name;
    tally->result->exit_status = session->root_has_ended ? session->exit_status : -1;
    tally_finish(tally, session->root, session->ended_ns - session->began_ns);
    if (session->has_failed || tally->run.catalog.has_flaw) {
        *err = session->has_failed ? session->failure : tally->run.catalog.flaw;
        return MONITOR_FLAWED;
    }
    return check_all_found(session, err) ? MONITOR_DONE : MONITOR_FLAWED;
}

/* A table after each call needs a stop anyway. */
static bool choose_engines(struct tally *tally, struct error *err)
{
    const struct monitor_request *request = tally->request;
    struct run *run = &tally->run;
    bool wants_jump =
        request->engine == ENGINE_JUMP || (request->engine == ENGINE_AUTO && !request->on_call);
    struct error why;

    run->engine = &trap_engine;
    if (run->counters->is_exact && !exact_offer(run, err))
        return false;
    if (!run->counters->is_exact && request->region_count && wants_jump && !jump_offer(run, &why))
        (request->engine == ENGINE_JUMP ? say_note : say_verbose)(
            "the jump engine cannot be used: %s", why.text);
    say_verbose("engine: %s", (run->faster_engine ? run->faster_engine : run->engine)->name);
    return !(run->rules.skip || run->rules.keep_spreads || run->call_ended) ||
           run_number_calls(run, err);
}

static enum monitor_outcome run_traced(struct tally *tally, struct error *err)
{
    struct session session = {.tally = tally};
    struct launch launch = {.go_fd = -1, .failure_fd = -1};

    if (!choose_engines(tally, err))
        return MONITOR_FAILED;
    current_session = &session;
    guard_begin_watch(rescue);
    if (tally->request->command) {
        if (launch_traced(&session, &launch, err))
            run_loop(&session);
        else
            session_fail(&session, err);
        if (session.root_has_ended && !session.has_execed && launch_failed(&launch, err))
            session_fail(&session, err);
        launch_close(&launch);
    } else {
        guard_leave_process_group();
        session.is_attached = true;
        if (!session_attach(&session, tally->request->pid, err))
            session_fail(&session, err);
        run_loop(&session);
    }
    forget_tasks(&session);
    guard_end_watch();
    hold_news(&session, false);
    current_session = NULL;
    return conclude(&session, err);
}

enum monitor_outcome monitor_run(const struct monitor_request *request, struct result *result,
                                 struct error *err)
{
    struct tally *tally = must_alloc(1, sizeof *tally);
    bool needs_tracing = request->counters->is_exact || request->region_count ||
                         request->keep_threads || !request->command;

    for (char *const *word = request->command; word && *word; word++)
        array_push(&result->command, text_copy(*word));
    result->attached_pid = request->command ? 0 : request->pid;
    tally_init(tally, request, result);

    enum monitor_outcome outcome =
        needs_tracing ? run_traced(tally, err) : run_untraced(tally, err);
    tally_free(tally);
    free(tally);
    return outcome;
}

bool monitor_rehearse(const struct monitor_request *request, struct error *err)
{
    struct monitor_request rehearsal = *request;
    struct result result = {0};

    rehearsal.engine = ENGINE_TRAP;
    rehearsal.counters =
        counter_plan_new(&(struct counter_request){.has_events = true, .events = ""}, err);
    if (!rehearsal.counters)
        return true;

    struct tally *tally = must_alloc(1, sizeof *tally);
    tally_init(tally, &rehearsal, &result);
    tally->is_rehearsal = true;
    run_traced(tally, err);

    bool has_all = !tally->lacks_region;
    tally_free(tally);
    free(tally);
    result_free(&result);
    counter_plan_free(rehearsal.counters);
    return has_all;
}
