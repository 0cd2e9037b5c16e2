/* The jump engine's callbacks: taking a program over, arming its sites, and answering the agent. */
#include "jump_parts.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_SITES_AT_ONCE = 1000,
    HITS_BEFORE_PROMOTING = 4,
    HITS_BEFORE_LIFTING = 8,
    HITS_THAT_ARE_HOT = 1 << 13,
    STACK_SEARCH_BYTES = 64 << 10,
};

/* ---- Programs ---- */

static bool check_module(const struct program *program, const struct module *module,
                         struct error *why)
{
    const struct image_facts *facts = image_facts(module->image);

    if (facts->is_go && !program->run->counters->is_exact)
        return error_set(why, "%s is written in Go, which moves its stacks", facts->path);
    return !survey_uses_gs(jump_run_of(program), module->image) ||
           error_set(why, "%s may set the gs base, which the agent needs", facts->path);
}

static bool check_program(const struct program *program, struct error *why)
{
    array_each (module, &program->space->modules)
        if (!check_module(program, module, why))
            return false;
    array_each (thread, &program->threads)
        if ((*thread)->tracee.regs.gs_base)
            return error_set(why, "its gs base is in use");
    return true;
}

static bool add_agent(struct thread *via, struct error *err)
{
    struct program *program = program_of(via);
    struct x86_copy copy = {0};
    size_t size = (size_t)(agent_code_end - agent_code);

    x86_emit(&copy, agent_code, size);

    bool ok = space_room_for_stub(program->space, &via->tracee, &program->space->modules.items[0],
                                  size, &copy.address, err) &&
              space_add_stub(program->space, &via->tracee, &copy, err);
    jump_program_of(program)->agent = copy.address;
    x86_copy_free(&copy);
    return ok;
}

/* A thread that we have attached to may be in a signal handler, with the PC that it will go back
 * to somewhere on its stack. */
static void note_resumptions(struct program *program, const struct tracee *tracee)
{
    uint64_t words[METER_PAGE / sizeof(uint64_t)];
    uint64_t first = tracee->regs.rsp / METER_PAGE * METER_PAGE;
    struct error ignored; /* the stack ends there */

    patch_note_resumption(program, tracee->regs.rip);
    for (uint64_t page = first; page < first + STACK_SEARCH_BYTES &&
                                space_read(program->space, page, words, sizeof words, &ignored);
         page += sizeof words)
        for (size_t i = 0; i < COUNT_OF(words); i++)
            if (page + i * sizeof words[0] >= tracee->regs.rsp)
                patch_note_resumption(program, words[i]);
}

static void free_program(struct program *program)
{
    pool_close(program);
    map_free(&jump_program_of(program)->resumptions);
    free(program->state);
    program->state = NULL;
}

static bool adopt(struct thread *thread, struct error *err)
{
    struct program *program = program_of(thread);
    bool is_forked = program->state;

    if (!is_forked && !check_program(program, err))
        return false;
    if (!is_forked)
        program->state = must_alloc(1, sizeof(struct jump_program));
    if (!pool_open(thread, err) || (!is_forked && !add_agent(thread, err))) {
        thread->tracee.regs.gs_base = 0; /* a child has its parent's */
        thread->tracee.regs_changed = true;
        free_program(program);
        return false;
    }
    array_each (each, &program->threads)
        if (!is_forked)
            note_resumptions(program, &(*each)->tracee);
    program->wanted_hooks |= 1U << HOOK_LANDING;
    return true;
}

static void fork_program(const struct program *parent, struct program *child)
{
    const struct jump_program *from = jump_program_of(parent);
    struct jump_program *state = must_alloc(1, sizeof *state);

    state->agent = from->agent;
    state->call_numbers = from->call_numbers;
    map_each (entry, &from->resumptions)
        map_put(&state->resumptions, entry->key, state);
    child->state = state;
}

/* ---- Sites ---- */

static const char *row_of(const struct program *program, const struct site *site)
{
    array_each (probe, &site->probes)
        if (probe->action.op <= LEDGER_RESUME)
            return program->run->catalog.rows.items[probe->action.region].name;
    return NULL;
}

/* Such as "0x1139 in sum", which the caller frees. */
static char *describe(const struct program *program, const struct site *site)
{
    const struct module *module = space_module_at(program->space, site->address);
    const struct body *body = image_body_at(module->image, site->address - module->bias);
    const char *name = row_of(program, site);

    if (!name)
        name = body ? body->name : image_facts(module->image)->path;
    return text_format("%#" PRIx64 " in %s", site->address - module->bias, name);
}

static bool promote(struct thread *via, struct site *site, struct error *err)
{
    const char *why_not = NULL;

    /* Most programs never unwind, and studying a landing would mean reading libc's debug data. */
    bool can_wait = site->hook == HOOK_LANDING && !site->probes.count && !site->hits;
    if (site->window.end || !window_suits(site) || can_wait)
        return site_update(via, site, err);
    if (!patch_promote(via, site, &why_not, err))
        return false;
    if (why_not && site->hits && site->hits < HITS_THAT_ARE_HOT && !patch_bypass(via, site, err))
        return false;
    if (why_not && (site->hits == HITS_THAT_ARE_HOT || (!site->hits && say_is_verbose()))) {
        char *place = describe(program_of(via), site);
        if (site->hits)
            say_note("the probe at %s is a breakpoint, since %s. It is hit often, which slows the "
                     "program and blurs the times around it",
                     place, why_not);
        else
            say_verbose("the probe at %s is a breakpoint: %s", place, why_not);
        free(place);
    }
    return true;
}

/* There is no way back to the trap engine for threads that are running. */
static bool check_new_modules(struct program *program)
{
    struct error why, flaw;

    array_each (module, &program->space->modules) {
        if (module->is_new && !check_module(program, module, &why)) {
            error_set(&flaw, "the measuring ended early, as %s; use --engine trap", why.text);
            if (program->run->counters->is_exact)
                run_lose_counts(program->run, "%s, so it ran on without being counted", why.text);
            else
                catalog_note_flaw(&program->run->catalog, &flaw);
            program->must_be_left = true;
        }
    }
    return !program->must_be_left;
}

static bool arm(struct thread *thread, const site_list *sites, struct error *err)
{
    struct program *program = program_of(thread);

    if (!check_new_modules(program))
        return true;
    array_each (site, sites) {
        bool is_fresh = space_module_at(program->space, (*site)->address)->is_new;
        if (!is_fresh && !patch_reset(thread, *site, err))
            return false;
        (*site)->stub = 0;
        program->run->has_used_faster |= (*site)->probes.count > 0;
    }
    /* Of thousands of functions, most never run. So each waits for its first call. */
    array_each (site, sites) {
        (*site)->is_untried = sites->count > MOST_SITES_AT_ONCE;
        if (!((*site)->is_untried ? site_update(thread, *site, err) : promote(thread, *site, err)))
            return false;
    }
    return true;
}

static bool promote_function(struct thread *thread, struct site *first, struct error *err)
{
    struct program *program = program_of(thread);
    struct address_range function = window_function_around(program, first);

    for (uint64_t at = function.start; at < function.end; at++) {
        struct site *site = program_site(program, at);
        if (!site || !site->is_untried)
            continue;
        site->is_untried = false;
        if (!promote(thread, site, err))
            return false;
    }
    first->is_untried = false;
    return true;
}

/* A return site that has to stay a breakpoint may lie on a hot path, and be needed only once.
 * Only a stopped thread's frames can be looked at. */
static bool lift_if_idle(struct thread *thread, struct site *site, struct error *err)
{
    struct program *program = program_of(thread);

    if (!site->is_return_site || site->probes.count || site->window.end ||
        site->hits % HITS_BEFORE_LIFTING || program->threads.count > 1 ||
        block_may_return_to(thread, site->address))
        return true;
    pool_forget_watched(program, site->address);
    site->is_return_site = false;
    return site_update(thread, site, err);
}

/* Promoting is tried again whenever the hits have doubled, as the obstacle may have gone. */
static bool hit_site(struct thread *thread, struct site *site, bool is_replay, struct error *err)
{
    if (site->is_untried && !is_replay && !promote_function(thread, site, err))
        return false;
    if (window_suits(site)) {
        jump_run_of(program_of(thread))->trapped_probes++;
        site->hits++;
        if (!is_replay && site->hits >= HITS_BEFORE_PROMOTING && !(site->hits & (site->hits - 1)) &&
            !promote(thread, site, err))
            return false;
        if (!lift_if_idle(thread, site, err))
            return false;
    }
    return site_step_over(thread, site, is_replay, err);
}

/* ---- The agent's requests ---- */

static bool watch(struct thread *thread, uint64_t address, uint64_t callee, bool *has_probe,
                  struct error *err)
{
    struct program *program = program_of(thread);
    struct site *site = program_site(program, address);

    if (patch_is_measured_entry(program, callee)) {
        pool_note_watched(program, callee | AGENT_IS_TARGET, true);
        return true;
    }
    if (jump_run_of(program)->watch_return) {
        pool_note_watched(program, address, true);
        return jump_run_of(program)->watch_return(thread, address, err);
    }
    *has_probe = site || site_can_be_at(program, address);
    if (*has_probe && !(site && site->is_return_site)) {
        site = program_add_site(program, address);
        if (!patch_reset(thread, site, err))
            return false;
        site->is_return_site = true;
        if (!(program->threads.count == 1 ? promote(thread, site, err)
                                          : site_update(thread, site, err)))
            return false;
    }
    pool_note_watched(program, address, *has_probe);
    return true;
}

static bool find_frames_left(struct thread *thread, uint64_t from, uint64_t to, struct error *err)
{
    struct agent_block *block = jump_thread_of(thread)->block;
    struct address_range left[2];

    if (!frames_left_downwards(thread, from, to, left, err))
        return false;
    for (size_t i = 0; i < COUNT_OF(left); i++) {
        block->left[i][0] = left[i].start;
        block->left[i][1] = left[i].end;
    }
    return true;
}

static bool answer(struct thread *thread, bool *is_granted, struct error *err)
{
    const struct user_regs_struct *regs = &thread->tracee.regs;

    *is_granted = true;
    switch ((uint32_t)regs->rdi) {
    case ASK_END_LAP:
        jump_thread_of(thread)->is_ending_lap = true;
        return true;
    case ASK_BEGIN_LAP:
        return heat_begin_lap(thread, err);
    case ASK_MEMORY:
        return block_give_memory(thread, regs->rsi, err);
    case ASK_DRAIN:
        return block_drain(thread, err);
    case ASK_WATCH:
        return watch(thread, regs->rsi, regs->rdx, is_granted, err);
    case ASK_LANDING:
        return find_frames_left(thread, regs->rsi, regs->rdx, err);
    default:
        return block_fail_as_scribbled(thread, err);
    }
}

static bool owns_breakpoint(const struct thread *thread, uint64_t address)
{
    uint64_t offset = address - jump_program_of(program_of(thread))->agent;

    return offset == agent_header()->ask || offset == agent_header()->stop_exit;
}

static bool hit_breakpoint(struct thread *thread, struct error *err)
{
    struct tracee *tracee = &thread->tracee;
    uint64_t agent = jump_program_of(program_of(thread))->agent;
    bool is_granted = false;

    if (tracee->regs.rip == agent + agent_header()->stop_exit) {
        struct jump_thread *state = jump_thread_of(thread);
        tracee->regs.eflags |= state->checks_alignment ? ALIGNMENT_CHECK : 0;
        tracee->regs.rip = state->block->exit = agent + agent_header()->exit;
        tracee->regs_changed = true;
        state->checks_alignment = false;
        return true;
    }

    bool ok = answer(thread, &is_granted, err);
    tracee->regs.rax = ok && is_granted;
    tracee->regs.rip = agent + agent_header()->answered;
    tracee->regs_changed = true;
    return ok;
}

static void free_run(struct run *run)
{
    struct jump_run *state = run->faster_state;

    if (state->probes)
        say_verbose("%" PRIu64 " probes fired, %" PRIu64 " of them by a breakpoint", state->probes,
                    state->trapped_probes);
    survey_free(state);
    free(state);
}

const struct engine jump_engine = {
    .name = "jump",
    .start_thread = block_start,
    .end_thread = block_end,
    .arm = arm,
    .emit_probes = patch_emit_probes,
    .stopped = heat_stopped,
    .resuming = heat_resuming,
    .hit_site = hit_site,
    .owns_breakpoint = owns_breakpoint,
    .hit_breakpoint = hit_breakpoint,
    .surface = surface_thread,
    .innermost = block_innermost,
    .adopt = adopt,
    .fork_program = fork_program,
    .forget = pool_rewrite_watched,
    .clear_program = pool_unmap_all,
    .free_program = free_program,
    .free_run = free_run,
    .take_fault = surface_take_fault,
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
    state.can_tap = counter_plan_can_tap(run->counters, why);
    if ((!state.can_tap && !run->counters->is_exact) ||
        !host_survey(&state, !run->counters->is_exact, why))
        return false;
    run->faster_engine = &jump_engine;
    run->faster_state = must_copy(&state, 1, sizeof state);
    return true;
}
