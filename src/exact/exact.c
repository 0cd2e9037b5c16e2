/* The exact engine: the jump engine's callbacks, and those that differ. */
#include "private.h"

#include <stdlib.h>

/* ---- Programs and threads ---- */

/* A child is born in its parent's translation, but is in no region. */
static void leave_birthplace(struct thread *thread)
{
    const struct x86_landmark *landmark =
        space_landmark(program_of(thread)->space, thread->tracee.regs.rip);

    if (landmark && landmark->stage != X86_NOT_RUN)
        site_leave_stub(thread, landmark);
}

static void free_translations(struct program *program)
{
    if (program->translations)
        table_free(program->translations);
    free(program->translations);
    program->translations = NULL;
}

static void free_program(struct program *program)
{
    free_translations(program);
    jump_engine.free_program(program);
}

static bool clear_program(struct thread *thread, struct error *err)
{
    struct program *program = program_of(thread);
    uint64_t table = program->translations ? exact_program_of(program)->table : 0;

    return jump_engine.clear_program(thread, err) &&
           (!table || space_unmap(program->space, &thread->tracee,
                                  (struct address_range){table, table + TABLE_BYTES}, err));
}

static bool adopt(struct thread *thread, struct error *err)
{
    struct program *program = program_of(thread);
    bool is_forked = program->state;
    struct error ignored; /* the first failure is the one to tell */

    leave_birthplace(thread);
    if (!jump_engine.adopt(thread, err)) {
        free_translations(program);
        return false;
    }
    if (!is_forked)
        program->translations = must_alloc(1, sizeof(struct exact_program));
    /* Only translated code has open frames, until a stack is suspended. */
    program->wanted_hooks &= ~(1U << HOOK_LANDING);
    if ((is_forked || table_open(thread, err)) && table_reset(thread, err))
        return true;
    clear_program(thread, &ignored);
    free_program(program);
    return false;
}

/* A child starts translating afresh, as its parent's books may have run ahead of the fork. */
static void fork_program(const struct program *parent, struct program *child)
{
    struct exact_program state = {.table = exact_program_of(parent)->table,
                                  .miss = exact_program_of(parent)->miss};

    jump_engine.fork_program(parent, child);
    child->translations = must_copy(&state, 1, sizeof state);
}

static void forget(struct program *program)
{
    exact_program_of(program)->has_unloaded = true;
    jump_engine.forget(program);
}

static bool watch_return(struct thread *thread, uint64_t address, bool *has_probe,
                         struct error *err)
{
    *has_probe = true;
    return route_watch_return(thread, address, err);
}

/* Probes that come to code which has been translated without them would never fire. */
static bool arm(struct thread *thread, const site_list *sites, struct error *err)
{
    struct program *program = program_of(thread);

    array_each (site, sites)
        if ((*site)->probes.count && map_get(&exact_program_of(program)->blocks, (*site)->address))
            run_lose_counts(program->run,
                            "an ifunc picked code that had already run under another name");
    return program_want_hook(thread, HOOK_PROTECT, true, err) &&
           program_want_hook(thread, HOOK_MAP, true, err) && jump_engine.arm(thread, sites, err);
}

/* With no regions, every thread is in the whole program from its first instruction. So is a thread
 * in the calls that started it. */
static bool start_thread(struct thread *thread, struct error *err)
{
    struct tracee *tracee = &thread->tracee;
    uint64_t start = 0;

    leave_birthplace(thread);
    if (!jump_engine.start_thread(thread, err))
        return false;
    if (program_of(thread)->run->catalog.region_count && !thread->heir)
        return true;
    tracee_restart_now(tracee);
    if (!translate_approach(thread, tracee->regs.rip,
                            thread->heir ? NULL : &(struct agent_step){.op = LEDGER_OPEN_SPAN},
                            false, &start, err))
        return false;
    tracee_set_pc(tracee, start);
    return true;
}

/* ---- Native code ---- A site only leads to its translation, which has the probes. */

static void emit_probes(struct x86_copy *copy, const struct program *program,
                        const struct site *site, enum probe_moment moment)
{
    if (moment == PROBE_BEFORE && may_open_at(site))
        emit_dispatch_to(copy, exact_program_of(program)->table, site->address);
}

static bool hit_site(struct thread *thread, struct site *site, bool is_replay, struct error *err)
{
    const struct translation *found = NULL;
    struct error why;

    if ((site->hook == HOOK_PROTECT || site->hook == HOOK_MAP) &&
        !route_check_protection(thread, &why))
        return route_give_up(thread, site->address, &why, err);
    if (site->hook == HOOK_LOADER && !route_forget_unloaded(thread, err))
        return false;
    if (is_replay)
        return route_to(thread, site->address, true, &found, err);
    return jump_engine.hit_site(thread, site, false, err);
}

/* The kernel has put it at a signal handler, or back where one interrupted it. */
static bool stepped(struct thread *thread, struct error *err)
{
    uint64_t pc = thread->tracee.regs.rip;
    const struct site *site = program_site(program_of(thread), pc);
    const struct translation *found = NULL;

    return !jump_engine.innermost(thread) ||
           route_to(thread, pc, site && site_is_replay(thread, site), &found, err);
}

bool exact_offer(struct run *run, struct error *err)
{
    static struct engine exact_engine;
    struct error why;

    if (!jump_offer(run, &why))
        return error_set(err, "instructions cannot be counted in software: %s", why.text);
    exact_engine = jump_engine;
    exact_engine.name = "exact";
    exact_engine.adopt = adopt;
    exact_engine.fork_program = fork_program;
    exact_engine.clear_program = clear_program;
    exact_engine.free_program = free_program;
    exact_engine.start_thread = start_thread;
    exact_engine.forget = forget;
    exact_engine.arm = arm;
    exact_engine.emit_probes = emit_probes;
    exact_engine.emit_hook = NULL;
    exact_engine.hit_site = hit_site;
    exact_engine.owns_breakpoint = doors_owns_breakpoint;
    exact_engine.hit_breakpoint = doors_hit_breakpoint;
    exact_engine.watch_return = watch_return;
    exact_engine.stepped = stepped;
    run->faster_engine = &exact_engine;
    return true;
}
