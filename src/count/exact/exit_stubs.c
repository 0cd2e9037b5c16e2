#include "exit_stubs.h"

#include "dispatch.h"
#include "remap.h"
#include "translate/translate.h"

#include <inttypes.h>
#include <sched.h>
#include <sys/syscall.h>

/* The address may have had an entry, in a chain that has been emptied; or have got one from another
 * thread, since this one looked. */
static bool take_miss(struct thread *thread, struct error *err)
{
    struct program *program = program_of(thread);
    uint64_t target = arch_lookup_target(&thread->tracee.regs), start = 0;
    bool had_entry = loaded_has_entry(program, target);
    struct error why;

    driver_restore_borrowed(thread);
    if (!dispatch_to(thread, target, false, err))
        return false;
    if (tracee_pc(&thread->tracee) == target)
        return true;
    if (map_get(&exact_program_of(program)->returns, target)) {
        if (!dispatch_watch_return(thread, target, &start, &why))
            return dispatch_give_up(thread, target, &why, err);
        tracee_set_pc(&thread->tracee, start);
        return true;
    }
    return (had_entry
                ? dispatch_add_entry_stub(thread, target, NULL, true, &start, &why)
                : loaded_has_entry(program, target) || translate_entry(thread, target, &why)) ||
           dispatch_give_up(thread, target, &why, err);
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

bool exit_follow_system_call(struct thread *thread, uint64_t origin, struct error *why)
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
    return dispatch_give_up(thread, address, &why, err);
}

static const struct exit_stub *exit_at(const struct extent *extent, uint64_t address)
{
    return extent ? cache_exit(extent->cache, address - extent->address + extent->offset) : NULL;
}

bool exit_owns_breakpoint(const struct thread *thread, uint64_t address)
{
    const struct exact_program *state = exact_program_of(program_of(thread));

    return address == state->miss || exit_at(load_extent_at(state, address), address) ||
           driver_owns_breakpoint(thread, address);
}

bool exit_hit_breakpoint(struct thread *thread, struct error *err)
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
        return exit_follow_system_call(thread, origin, &why)
                   ? signals_at_system_call(thread, thread_system_call(thread, NULL), err)
                   : dispatch_give_up(thread, origin, &why, err);
    case EXIT_HOOK:
        tracee_set_pc(&thread->tracee, field);
        return thread_run_hook(thread, program_site(program, origin), err);
    default:
        return refuse(thread, origin, err);
    }
}
