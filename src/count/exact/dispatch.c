#include "dispatch.h"

#include "cache/lookup_table.h"
#include "remap.h"
#include "translate/sites.h"
#include "translate/translate.h"

#include <errno.h>
#include <inttypes.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/syscall.h>

/* The program is to go on by itself. */
static bool lose_counts(struct thread *thread, const struct error *why, struct error *err)
{
    struct program *program = program_of(thread);

    if (why->number == ESRCH) {
        *err = *why;
        return false;
    }
    run_lose_counts(program->run, "%s, so it ran on without being counted", why->text);
    program->must_be_left = true;
    return true;
}

/* The same, from an original address. */
static bool give_up(struct thread *thread, uint64_t address, const struct error *why,
                    struct error *err)
{
    if (!lose_counts(thread, why, err))
        return false;
    tracee_set_pc(&thread->tracee, address);
    return patcher_demote(thread, address, err);
}

static bool check_translatable(const struct thread *thread, uint64_t address, struct error *why)
{
    const struct program *program = program_of(thread);
    const struct module *module = space_module_at(program->space, address);

    if (!module)
        return error_set(
            why, "the program runs code that it made itself, as a JIT does (at %#" PRIx64 ")",
            address);

    const struct image_facts *facts = image_facts(module->image);
    if (module->is_writable || facts->has_text_relocations)
        return error_set(why, "the program can rewrite the code of %s", facts->path);
    if (facts->has_restartable_sequences)
        return error_set(why,
                         "%s has restartable sequences, which work only at their own addresses",
                         facts->path);
    return arch_check_no_shadow_stack(thread->tracee.tid, why);
}

/* A call through a wild pointer faults at its target, and must do so there. */
static bool is_wild(const struct thread *thread, uint64_t address)
{
    struct error ignored;
    uint8_t byte = 0;

    return !space_read(program_of(thread)->space, address, &byte, 1, &ignored);
}

static bool find_translation(struct thread *via, uint64_t address, struct translated_block *out,
                             struct error *why)
{
    return (loaded_has_block(program_of(via), address) ||
            (check_translatable(via, address, why) && remap_check(via, address, why))) &&
           translate(via, address, out, why);
}

/* Sets the thread's PC to the translation of an address, or else to the address itself. */
static bool dispatch_to(struct thread *thread, uint64_t address, bool is_past_probes,
                        struct error *err)
{
    struct program *program = program_of(thread);
    struct translated_block found;
    struct error why;

    if (program->must_be_left ||
        (!loaded_has_block(program, address) && is_wild(thread, address))) {
        tracee_set_pc(&thread->tracee, address);
        return patcher_demote(thread, address, err);
    }
    if (!space_module_at(program->space, address) && !loading_refresh(thread, false, err))
        return false;
    if (!find_translation(thread, address, &found, &why))
        return give_up(thread, address, &why, err);
    tracee_set_pc(&thread->tracee, is_past_probes ? found.past_probes : found.start);
    return true;
}

/* ---- Entry stubs ---- */

/* An entry stub is a way in that is one program's own, and so in no cache. It applies one step,
 * goes on natively at the address if no region is then open, and otherwise in its translation. With
 * no step it only does the latter. With `is_looked_up`, indirect branches come to it too. Returns
 * its address, or 0. */
static uint64_t add_entry_stub(struct thread *via, uint64_t address, const struct agent_step *step,
                               bool is_looked_up, struct error *err)
{
    enum { ROOM = 512 };
    struct program *program = program_of(via);
    struct exact_program *state = exact_program_of(program);
    const struct module *module = space_module_at(program->space, address);
    struct lookup_edit edit = {.via = via};
    struct code_buffer copy = {0};
    struct translated_block found;
    struct error ignored; /* it comes again if a thread gets there in a region */
    bool is_translated = find_translation(via, address, &found, &ignored);

    if (!space_room_for_stub(program->space, &via->tracee, load_neighbour(program->space, module),
                             ROOM, &copy.address, err))
        return 0;
    if (is_looked_up) {
        arch_emit_lookup_entry(&copy, address, lookup_exchange(&edit, address, copy.address));
        map_put(&state->stub_entries, address, state);
    }

    uint64_t start = code_here(&copy);
    if (step)
        driver_emit_steps(&copy, address, &(step_list){must_copy(step, 1, sizeof *step), 1, 1});
    /* From native code, a site would only lead back here. */
    if (step && !may_open_at(program_site(program, address))) {
        uint64_t field = arch_emit_if_zero(&copy, IN_REGION_SLOT);
        arch_emit_jump(&copy, address);
        arch_emit_end_if(&copy, field);
    }
    if (!is_translated)
        arch_emit_target(&copy, address);
    arch_emit_jump(&copy, is_translated ? found.start : state->chain_end);

    bool ok = lookup_commit(&edit, space_add_stub(program->space, &via->tracee, &copy, err), err);
    code_buffer_free(&copy);
    return ok ? start : 0;
}

static bool go_to_entry_stub(struct thread *thread, uint64_t start)
{
    if (start)
        tracee_set_pc(&thread->tracee, start);
    return start;
}

bool dispatch_from_start(struct thread *thread, struct error *err)
{
    static const struct agent_step open = {.kind = STEP_PROBE, .variant = PROBE_OPEN_SPAN};

    tracee_restart_now(&thread->tracee);
    return go_to_entry_stub(thread, add_entry_stub(thread, tracee_pc(&thread->tracee),
                                                   thread->inheritor ? NULL : &open, false, err));
}

static uint64_t add_return_probe(struct thread *via, uint64_t address, struct error *err)
{
    struct exact_program *state = exact_program_of(program_of(via));
    const struct module *module = space_module_at(program_of(via)->space, address);
    struct agent_step step = driver_probe_step(
        (struct probe_action){.op = PROBE_RETURNED_TO}, (struct value_location){.base = ARCH_SP},
        module && image_holds_go(module->image, address - module->bias));

    map_put(&state->returns, address, state);
    return add_entry_stub(via, address, &step, true, err);
}

bool dispatch_watch_return(struct thread *thread, uint64_t address, bool *has_probe,
                           struct error *err)
{
    *has_probe = true;
    return map_get(&exact_program_of(program_of(thread))->returns, address) ||
           add_return_probe(thread, address, err);
}

/* ---- Exit stubs ---- */

/* The address may have had an entry, in a chain that has been emptied; or have got one from another
 * thread, since this one looked. */
static bool take_miss(struct thread *thread, struct error *err)
{
    struct program *program = program_of(thread);
    uint64_t target = arch_lookup_target(&thread->tracee.regs);
    bool had_entry = loaded_has_entry(program, target);
    struct error why;

    driver_restore_borrowed(thread);
    if (!dispatch_to(thread, target, false, err))
        return false;
    if (tracee_pc(&thread->tracee) == target)
        return true;

    bool ok = true;
    if (map_get(&exact_program_of(program)->returns, target))
        ok = go_to_entry_stub(thread, add_return_probe(thread, target, &why));
    else if (had_entry)
        ok = add_entry_stub(thread, target, NULL, true, &why);
    else if (!loaded_has_entry(program, target))
        ok = translate_entry(thread, target, &why);
    return ok || give_up(thread, target, &why, err);
}

static void before_clone(struct thread *thread, struct system_call call, uint64_t origin)
{
    struct program *program = program_of(thread);
    uint64_t flags = thread_clone_flags(thread, call);
    struct error ignored; /* it comes again if the code is needed */

    if (flags & CLONE_UNTRACED)
        program_leave_before_untraced_task(program, origin);
    if (flags & (CLONE_UNTRACED | CLONE_VM))
        return;
    /* What earlier children have needed is then there for this one, and shared with it. */
    array_each (module, &program->space->modules)
        if (!module->is_writable && loaded_cache_of(program, module)->cache->code.bytes.count)
            load_catch_up(thread, module, &ignored);
}

/* The thread is about to make it, at an exit or at a hook in native code. False if the program
 * cannot be counted beyond it. */
static bool follow_system_call(struct thread *thread, uint64_t origin, struct error *why)
{
    struct system_call call = system_call_next(&thread->tracee.regs);
    const char *conflict = arch_system_call_conflict(call);

    if (conflict)
        return error_set(why, "%s", conflict);
    switch (call.number) {
    case SYS_clone:
    case SYS_clone3:
    case SYS_fork:
        before_clone(thread, call, origin);
        return true;
    case SYS_rt_sigreturn:
        thread->stop.is_stepping = true;
        return true;
    default:
        return remap_before_call(thread, call, why);
    }
}

static bool refuse(struct thread *thread, uint64_t address, struct error *err)
{
    const struct module *module = space_module_at(program_of(thread)->space, address);
    size_t size = 0;
    const uint8_t *code = module_bytes(module, address, &size);
    struct examined_instruction insn;
    struct error why;

    error_set(&why, "the %s instruction at %#" PRIx64 " in %s cannot be translated",
              code && arch_examine(code, size, address, &insn) ? insn.name : "unknown",
              address - (module ? module->bias : 0),
              module ? image_facts(module->image)->path : "memory");
    return give_up(thread, address, &why, err);
}

static const struct exit_stub *exit_at(const struct extent *extent, uint64_t address)
{
    return extent ? cache_exit(extent->cache, address - extent->address + extent->offset) : NULL;
}

bool dispatch_owns_breakpoint(const struct thread *thread, uint64_t address)
{
    const struct exact_program *state = exact_program_of(program_of(thread));

    return address == state->miss || exit_at(load_extent_at(state, address), address) ||
           driver_owns_breakpoint(thread, address);
}

bool dispatch_hit_breakpoint(struct thread *thread, struct error *err)
{
    struct program *program = program_of(thread);
    uint64_t pc = tracee_pc(&thread->tracee);
    const struct extent *extent = load_extent_at(exact_program_of(program), pc);
    const struct exit_stub *found = exit_at(extent, pc);
    struct error why;

    if (pc == exact_program_of(program)->miss)
        return take_miss(thread, err);
    if (!found)
        return driver_hit_breakpoint(thread, err);

    /* Translating may move both the stub and the extent. */
    struct exit_stub stub = *found;
    struct code_cache *cache = extent->cache;
    uint64_t origin = extent->bias + stub.origin, field = pc - stub.at + stub.field;
    switch (stub.kind) {
    case EXIT_LINK:
        if (!dispatch_to(thread, origin, false, err))
            return false;
        cache_link(cache, &stub);
        pc = tracee_pc(&thread->tracee);
        return pc == origin || load_link(thread, field, pc, err);
    case EXIT_SYSCALL:
        tracee_set_pc(&thread->tracee, field);
        return follow_system_call(thread, origin, &why)
                   ? signals_at_system_call(thread, thread_system_call(thread, NULL), err)
                   : give_up(thread, origin, &why, err);
    case EXIT_HOOK:
        tracee_set_pc(&thread->tracee, field);
        return thread_run_hook(thread, program_site(program, origin), err);
    default:
        return refuse(thread, origin, err);
    }
}

/* ---- Stops in native code, and after a step ---- */

bool dispatch_hit_site(struct thread *thread, struct site *site, bool is_replay, struct error *err)
{
    struct error why;

    if (is_replay)
        return dispatch_to(thread, site->address, true, err);
    if ((site->hook == HOOK_PROTECT || site->hook == HOOK_MAP) && !may_open_at(site) &&
        !follow_system_call(thread, site->address, &why))
        return give_up(thread, site->address, &why, err);
    return patcher_hit_site(thread, site, false, err);
}

/* The kernel has put it at a signal handler, or back where one interrupted it. If it is still in
 * our code, it has made a system call that changes the program's. */
bool dispatch_stepped(struct thread *thread, struct error *err)
{
    const struct space *space = program_of(thread)->space;
    struct error why;

    if (space_is_stub(space, tracee_pc(&thread->tracee)) &&
        !((remap_after_call(thread, &why) || lose_counts(thread, &why, err)) &&
          thread_move_out_of_stubs(thread, err)))
        return false;

    uint64_t pc = tracee_pc(&thread->tracee);
    const struct site *site = program_site(program_of(thread), pc);
    return !driver_innermost(thread) ||
           dispatch_to(thread, pc, site && site_is_replay(thread, site), err);
}
