/* The exact engine: the patcher's jumps lead into translated code, which calls the agent. */
#include "count/exact.h"

#include "cache/load.h"
#include "cache/lookup_table.h"
#include "dispatch.h"
#include "remap.h"
#include "tools/tool.h"
#include "translate/sites.h"

#include <stdlib.h>
#include <sys/personality.h>

/* A child is born in its parent's translation, but is in no region. */
static void leave_parents_code(struct thread *thread)
{
    const struct pc_map_entry *pc_entry =
        space_pc_entry(program_of(thread)->space, tracee_pc(&thread->tracee));

    if (pc_entry && pc_entry->stage != STAGE_NOT_RUN)
        site_leave_stub(thread, pc_entry);
}

static void set_translations(struct program *program, struct exact_program *state)
{
    program->translations = program->space->pc_entry_source = state;
    program->space->find_pc_entry = state ? load_pc_entry : NULL;
}

static void free_translations(struct program *program)
{
    if (exact_program_of(program))
        exact_program_free(exact_program_of(program));
    set_translations(program, NULL);
}

static void free_program(struct program *program)
{
    free_translations(program);
    patcher_free_program(program);
}

static void free_run(struct run *run)
{
    struct exact_run *state = exact_run_of(run);

    patcher_free_run(run);
    cache_free_all(&state->caches);
    free(state);
}

/* A child has its parent's translations, unless the parent may have got more since the fork. */
static bool adopt(struct thread *thread, struct error *err)
{
    struct program *program = program_of(thread);
    bool is_forked = program->state;
    struct error ignored; /* the first failure is the one to tell */

    leave_parents_code(thread);
    if (!patcher_adopt(thread, err)) {
        free_translations(program);
        return false;
    }
    if (!is_forked)
        set_translations(program, must_alloc(1, sizeof(struct exact_program)));
    /* Only translated code has open frames, until a stack is suspended. */
    program->sites.wanted_hooks &= ~(1U << HOOK_STACK_JUMP);
    if (is_forked && thread->stage == THREAD_FORKED_STALE)
        loaded_caches_empty(exact_program_of(program));
    if (is_forked ? thread->stage != THREAD_FORKED_STALE || lookup_reset(thread, err)
                  : lookup_open(thread, load_neighbour(program->space, NULL), err))
        return true;
    driver_clear_program(thread, &ignored);
    free_program(program);
    return false;
}

static void fork_program(const struct program *parent, struct program *child)
{
    patcher_fork_program(parent, child);
    set_translations(child, exact_program_fork(exact_program_of(parent)));
}

static bool end_thread(struct thread *thread, struct error *err)
{
    remap_remove_stale_patches(thread);
    return driver_end_thread(thread, err);
}

static bool arm(struct thread *thread, const site_list *sites, struct error *err)
{
    return loaded_caches_update(thread, sites, err) &&
           program_want_hook(thread, HOOK_PROTECT, true, err) &&
           program_want_hook(thread, HOOK_MAP, true, err) && patcher_arm(thread, sites, err);
}

/* With no regions, every thread is in the whole program from its first instruction. So is a thread
 * in the calls that started it. */
static bool start_thread(struct thread *thread, struct error *err)
{
    bool has_regions = program_of(thread)->run->catalog.region_count;

    leave_parents_code(thread);
    return driver_start_thread(thread, err) &&
           ((has_regions && !thread->inheritor) || dispatch_from_start(thread, err));
}

/* In native code, a site only leads to its translation, which has the probes. */
static void emit_probes(struct code_buffer *copy, const struct program *program,
                        const struct site *site, enum probe_moment moment)
{
    if (moment != PROBE_BEFORE || !may_open_at(site))
        return;

    uint64_t skip = driver_emit_check(copy, program, site);
    arch_emit_target(copy, site->address);
    arch_emit_lookup(copy, exact_program_of(program)->table);
    arch_aim(copy, skip, code_here(copy));
}

/* Addresses decide alignment and hash order, and so how many instructions run. */
static void fix_addresses(void)
{
    int persona = personality(UINT32_MAX);

    if (persona < 0 || personality((unsigned)persona | ADDR_NO_RANDOMIZE) < 0)
        say_note("address randomisation cannot be turned off here, so counts may vary a little");
}

static const struct engine exact_engine = {
    .name = "exact",
    .counts_events = true,
    .watches_code = true,
    .runs_translations = true,
    .prepare_child = fix_addresses,
    .start_thread = start_thread,
    .end_thread = end_thread,
    .arm = arm,
    .emit_probes = emit_probes,
    .hit_site = dispatch_hit_site,
    .owns_breakpoint = dispatch_owns_breakpoint,
    .hit_breakpoint = dispatch_hit_breakpoint,
    .move_out_of_stubs = patcher_move_out_of_stubs,
    .adopt = adopt,
    .fork_program = fork_program,
    .free_program = free_program,
    .free_run = free_run,
    .watch_return = dispatch_watch_return,
    .stepped = dispatch_stepped,
    DRIVER_CALLBACKS,
};

bool exact_offer(struct run *run, struct error *err)
{
    struct error why;

    if (!driver_open(run, &exact_engine, &why))
        return error_set(err, "instructions cannot be counted in software: %s", why.text);
    run->engines.translations =
        must_copy(&(struct exact_run){.tool = &count_tool}, 1, sizeof(struct exact_run));
    return true;
}
