/* The jump engine: which runs and programs it can take over, and taking them. */
#include "linux/space_takeover.h"
#include "private.h"

#include <inttypes.h>
#include <stdlib.h>

static bool check_module(const struct program *program, const struct module *module,
                         struct error *why)
{
    const struct image_facts *facts = image_facts(module->image);

    if (facts->is_go && !program->run->counters->is_exact &&
        !(module->is_executable && program->goroutine_slot))
        return error_set(why, "%s has a Go runtime whose goroutines the agent cannot find",
                         facts->path);
    return !survey_uses_gs(jump_run_of(program), module->image) ||
           error_set(why, "%s may set the gs base, which the agent needs", facts->path);
}

static bool is_gs_free(const struct program *program)
{
    address_list pcs = {0};
    bool is_set = false;

    array_each (thread, &program->threads) {
        is_set |= (*thread)->tracee.regs.gs_base != 0;
        array_push(&pcs, tracee_pc(&(*thread)->tracee));
    }

    bool is_free =
        !is_set || space_was_taken_over(program->space, program->threads.items[0]->tracee.tid,
                                        pcs.items, pcs.count);
    array_free(&pcs);
    return is_free;
}

static bool check_program(const struct program *program, struct error *why)
{
    array_each (module, &program->space->modules)
        if (!check_module(program, module, why))
            return false;
    return is_gs_free(program) || error_set(why, "its gs base is in use");
}

static bool add_agent(struct thread *via, struct error *err)
{
    struct program *program = program_of(via);
    struct code_buffer copy = {0};
    size_t size = (size_t)(agent_code_end - agent_code);

    code_emit(&copy, agent_code, size);

    bool ok = space_room_for_stub(program->space, &via->tracee, &program->space->modules.items[0],
                                  size, &copy.address, err) &&
              space_add_stub(program->space, &via->tracee, &copy, err);
    jump_program_of(program)->agent = copy.address;
    code_buffer_free(&copy);
    return ok;
}

static void free_program(struct program *program)
{
    pool_close(program);
    map_free(&jump_program_of(program)->resumptions);
    sums_free(&jump_program_of(program)->first_calls);
    free(program->state);
    program->state = NULL;
}

/* Leaves nothing of an adoption that has failed. */
static void give_back(struct thread *thread)
{
    struct error ignored; /* the first failure is the one to tell */

    thread->tracee.regs.gs_base = 0; /* a child has its parent's */
    thread->tracee.regs_changed = true;
    if (tracee_allows_any_call(thread->tracee.tid))
        pool_unmap_all(thread, &ignored);
    tracer_allow_recovery(thread, false);
    free_program(program_of(thread));
}

static bool clear_program(struct thread *thread, struct error *err)
{
    return pool_unmap_all(thread, err) && tracer_unmap(thread, err);
}

static bool start_thread(struct thread *thread, struct error *err)
{
    tracer_allow_recovery(thread, true);
    if (!block_start(thread, err))
        return false;
    tracer_start_thread(thread);
    return true;
}

static bool end_thread(struct thread *thread, struct error *err)
{
    signals_share_trap_blocked(thread, NULL);
    return block_end(thread, err);
}

static bool adopt(struct thread *thread, struct error *err)
{
    struct program *program = program_of(thread);
    bool is_forked = program->state;

    if (!is_forked && !check_program(program, err))
        return false;
    if (!is_forked)
        program->state = must_alloc(1, sizeof(struct jump_program));
    host_calibrate(&jump_run_of(program)->clock);

    bool has_agent = is_forked || add_agent(thread, err);
    tracer_allow_recovery(thread, has_agent);
    if (!has_agent || !pool_open(thread, err) || (!is_forked && !tracer_map(thread, err))) {
        give_back(thread);
        return false;
    }
    array_each (each, &program->threads)
        if (!is_forked)
            bystanders_search_stack(program, &(*each)->tracee);
    program->wanted_hooks |= 1U << HOOK_STACK_JUMP;
    if (!is_forked && program->run->faster_engine->emit_hook)
        program->wanted_hooks |= 1U << HOOK_SYSCALL_FUNCTION;
    if (!is_forked && sites_expect_sigreturn_hook(thread))
        program->wanted_hooks |= 1U << HOOK_SIGRETURN;
    return true;
}

static void fork_program(const struct program *parent, struct program *child)
{
    const struct jump_program *from = jump_program_of(parent);
    struct jump_program *state = must_alloc(1, sizeof *state);

    state->agent = from->agent;
    state->tracer = from->tracer;
    state->stops_by_signal = from->stops_by_signal;
    array_each (view, &from->call_numbers)
        array_push(&state->call_numbers, *view);
    map_each (entry, &from->resumptions)
        map_put(&state->resumptions, entry->key, state);
    child->state = state;
}

/* There is no way back to the trap engine for threads that are running. */
static void give_up(struct program *program, const char *why)
{
    struct error flaw;

    error_set(&flaw, "the measuring ended early, as %s; use --engine trap", why);
    if (program->run->counters->is_exact)
        run_lose_counts(program->run, "%s, so it ran on without being counted", why);
    else
        catalog_note_flaw(&program->run->catalog, &flaw);
    program->must_be_left = true;
}

static bool check_new_modules(struct program *program)
{
    struct error why;

    array_each (module, &program->space->modules)
        if (module->is_new && !check_module(program, module, &why))
            give_up(program, why.text);
    return !program->must_be_left;
}

/* Code that is made at run time can set it unseen. The thread's next probe then faults. */
static bool stopped(struct thread *thread, uint64_t seen_ns, struct error *err)
{
    if (thread->tracee.regs.gs_base != jump_thread_of(thread)->block_address)
        give_up(program_of(thread), "the program has set its gs base");
    if (!thread->at_breakpoint)
        tracer_check_for_sigurg(thread);
    return readings_stopped(thread, seen_ns, err);
}

static bool resuming(struct thread *thread, struct error *err)
{
    bool ok = readings_resuming(thread, err);

    tracer_pass_on_sigurg(thread);
    return ok;
}

static bool arm(struct thread *thread, const site_list *sites, struct error *err)
{
    return !check_new_modules(program_of(thread)) ||
           (pool_cover_rows(thread, err) && sites_arm(thread, sites, err));
}

static void free_run(struct run *run)
{
    struct jump_run *state = run->faster_state;

    if (state->probes)
        say_verbose("%" PRIu64 " probes fired, %" PRIu64 " of them by a breakpoint", state->probes,
                    state->trapped_probes);
    survey_free(state);
    shared_memory_drop_descriptor(&state->tracer);
    free(state);
}

const struct engine jump_engine = {
    .name = "jump",
    .start_thread = start_thread,
    .end_thread = end_thread,
    .arm = arm,
    .emit_probes = steps_emit_probes,
    .stopped = stopped,
    .resuming = resuming,
    .hit_site = sites_hit,
    .owns_breakpoint = requests_owns_breakpoint,
    .hit_breakpoint = requests_hit_breakpoint,
    .move_out_of_stubs = surface_thread,
    .innermost = block_innermost,
    .copy_ledger = block_copy_ledger,
    .note_inheritors = block_note_inheritors,
    .end_stacks = stacks_end,
    .delay = readings_delay,
    .emit_hook = steps_emit_hook,
    .is_asking = requests_is_asking,
    .adopt = adopt,
    .fork_program = fork_program,
    .forget = pool_rewrite_watched,
    .clear_program = clear_program,
    .free_program = free_program,
    .free_run = free_run,
    .take_fault = surface_take_fault,
    .watch_return = sites_watch_return,
    .tick = heat_tick,
};

bool jump_offer(struct run *run, struct error *why)
{
    struct jump_run state = {0};
    size_t clocks = 0;

    array_each (event, &run->counters->events) {
        state.has_events |= !event->unavailable && !event->exact;
        clocks += !event->unavailable && event->is_time;
    }
    if (clocks > AGENT_MOST_CLOCKS)
        return error_set(why, "there are more than %d clocks", AGENT_MOST_CLOCKS);
    /* The exact engine has no other to fall back on, so its threads stay cold instead. */
    state.can_map = counter_plan_can_map(run->counters, why);
    if ((!state.can_map && !run->counters->is_exact) || !shared_memory_is_allowed(why) ||
        !host_survey(&state, !run->counters->is_exact, why) || !tracer_open(&state, run, why))
        return false;
    run->faster_engine = &jump_engine;
    run->faster_state = must_copy(&state, 1, sizeof state);
    return true;
}
