/* A run from start to end: choosing its engines, starting or attaching, and its outcome. */
#include "count/exact.h"
#include "count/jump.h"
#include "count/trap.h"
#include "linux/supervisor.h"
#include "linux/tracee/launch.h"
#include "session.h"
#include "untraced.h"

#include <stdlib.h>
#include <unistd.h>

static struct session *current_session;

static void rescue(void)
{
    session_rescue(current_session);
}

static void prepare_child(void)
{
    const struct engine *engine = current_session->run->engines.wanted;

    supervisor_restore();
    if (engine->prepare_child)
        engine->prepare_child();
}

static bool launch_traced(struct session *session, struct launch *launch, struct error *err)
{
    const struct tracer_request *request = session->request;

    if (!launch_start(launch, request->command, request->user, prepare_child, err))
        return false;
    session->root.pid = launch->pid;
    if ((run_has_probes(session->run) &&
         !check_command(launch->path, &session->root.is_script, err)) ||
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
    array_free(&session->attaching.queue);
}

static void mark_lower_bounds(const struct session *session)
{
    size_t count = session->attaching.passed_over;
    char *reason =
        text_format("they lack %zu %s, with any children: %s", count,
                    count == 1 ? "process" : "processes", session->attaching.first_refusal.text);

    result_doubt_rows(session->builder->result, reason);
    free(reason);
}

static void note_slow_attach(const struct session *session)
{
    uint64_t took_ns = session->attaching.done_ns - session->began_ns;

    if (took_ns > MILLISECONDS(100) && took_ns > (session->ended_ns - session->began_ns) / 20)
        say_note("attaching to every process took %.1f s, so the first were measured for that much "
                 "longer than the last",
                 (double)took_ns / (double)SECONDS(1));
}

static enum tracer_outcome conclude(struct session *session, struct error *err)
{
    struct result_builder *builder = session->builder;
    const struct run_engines *engines = &builder->run.engines;
    bool has_died_loading =
        session->root.has_execed && session->root.has_ended && !session->has_failed;

    if (!session->is_under_way && !has_died_loading) {
        if (session->has_failed)
            *err = session->failure;
        else
            error_set(err, "the measuring ended before it had begun");
        return TRACER_FAILED;
    }
    builder->result->engine =
        (engines->has_used_wanted || engines->wanted->counts_events ? engines->wanted
                                                                    : engines->fallback)
            ->name;
    builder->result->exit_status = session->root.has_ended ? session->root.exit_status : -1;
    builder->result->was_interrupted = session->ending.was_told_to_end && !session->is_attached;
    builder_finish(builder, session->root.pid, session->ended_ns - session->began_ns);
    if (session->is_attached)
        note_slow_attach(session);
    if (session->attaching.passed_over)
        mark_lower_bounds(session);
    if (session->has_failed || builder->run.catalog.has_flaw) {
        builder->result->is_incomplete = true;
        *err = session->has_failed ? session->failure : builder->run.catalog.flaw;
        return TRACER_FLAWED;
    }
    return check_all_found(session, err) ? TRACER_DONE : TRACER_FLAWED;
}

/* A table after each call needs a stop anyway, and a breakpoint adds the least to what the
 * processor counts. But where each switch of stacks would be one too, the engine asks for jumps. */
static bool choose_engines(struct result_builder *builder, struct error *err)
{
    const struct tracer_request *request = builder->request;
    struct run *run = &builder->run;
    bool prefers_trap = request->on_call && counter_plan_has_hardware(run->counters);
    struct error why;

    if (run->counters->is_exact) {
        if (!exact_offer(run, err))
            return false;
    } else if (request->engine == ENGINE_AUTO && prefers_trap) {
        run->engines.offer_faster = jump_offer;
    } else if (request->engine != ENGINE_TRAP && request->region_count && !jump_offer(run, &why)) {
        (request->engine == ENGINE_JUMP ? say_note : say_verbose)(
            "the jump engine cannot be used: %s", why.text);
    }
    say_verbose("engine: %s", run->engines.wanted->name);
    return !(run->rules.skip || run->rules.keep_distributions || run->listener.call_ended) ||
           run_number_calls(run, err);
}

static enum tracer_outcome run_traced(struct result_builder *builder, struct error *err)
{
    struct session session = {
        .run = &builder->run, .request = builder->request, .builder = builder};
    struct launch launch = {0};

    if (!choose_engines(builder, err))
        return TRACER_FAILED;
    current_session = &session;
    supervisor_begin_watch(rescue);
    if (builder->request->command) {
        if (launch_traced(&session, &launch, err))
            session_run(&session);
        else
            session_fail(&session, err);
        if (session.root.has_ended && !session.root.has_execed && launch_failed(&launch, err))
            session_fail(&session, err);
        launch_close(&launch);
    } else {
        supervisor_leave_process_group();
        if (!session_attach(&session, err))
            session_fail(&session, err);
        session_run(&session);
    }
    forget_tasks(&session);
    supervisor_end_watch();
    supervisor_block_events(false);
    current_session = NULL;
    return conclude(&session, err);
}

static void describe_targets(const tid_list *pids, struct result *result)
{
    text_list variables = {0};

    array_each (pid, pids)
        array_push(&result->attached_pids, *pid);
    if (proc_environment(pids->items[0], &variables)) {
        array_push(&variables, NULL);
        result_keep_environment(result, variables.items);
    }
    text_list_free(&variables);
}

static void describe_request(const struct tracer_request *request, struct result *result)
{
    for (char *const *word = request->command; word && *word; word++)
        array_push(&result->command, text_copy(*word));
    if (request->command)
        result_keep_environment(result, environ);
    else
        describe_targets(&request->targets.pids, result);
    for (size_t i = 0; i < request->region_count; i++)
        if (region_is_glob(request->regions[i]))
            array_push(&result->globs, text_copy(region_text(request->regions[i])));
    result->is_inherited = request->inherit && request->region_count;
}

enum tracer_outcome tracer_run(const struct tracer_request *request, struct result *result,
                               struct error *err)
{
    struct result_builder *builder = must_alloc(1, sizeof *builder);
    bool needs_tracing = request->counters->is_exact || request->region_count ||
                         request->keep_threads || !request->command;

    describe_request(request, result);
    builder_init(builder, request, result);

    enum tracer_outcome outcome =
        needs_tracing ? run_traced(builder, err) : run_untraced(builder, err);
    builder_free(builder);
    free(builder);
    return outcome;
}

bool tracer_check_regions(const struct tracer_request *request, struct error *err)
{
    struct tracer_request dry_run = *request;
    struct result result = {0};

    dry_run.engine = ENGINE_TRAP;
    dry_run.counters =
        counter_plan_new(&(struct counter_request){.has_events = true, .events = ""}, err);
    if (!dry_run.counters)
        return true;

    struct result_builder *builder = must_alloc(1, sizeof *builder);
    builder_init(builder, &dry_run, &result);
    builder->is_dry_run = true;
    run_traced(builder, err);

    bool has_all = !builder->lacks_region;
    builder_free(builder);
    free(builder);
    result_free(&result);
    counter_plan_free(dry_run.counters);
    return has_all;
}
