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
    bool had_entry = loaded_has_entry(program, target), is_translated = false;
    struct error why;

    driver_restore_borrowed(thread);
    if (!dispatch_to(thread, target, false, &is_translated, err))
        return false;
    if (!is_translated)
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

static bool take_link(struct thread *thread, struct exit_stub stub, struct error *err)
{
    bool is_translated = false;
    uint64_t offset = 0;

    if (!dispatch_to(thread, stub.origin, false, &is_translated, err))
        return false;

    const struct extent *extent =
        load_extent_at(exact_program_of(program_of(thread)), stub.at, &offset);
    cache_link(extent->cache, cache_exit(extent->cache, offset));
    return !is_translated || load_link(thread, stub.field, tracee_pc(&thread->tracee), err);
}

static void before_clone(struct thread *thread, struct system_call call, uint64_t origin)
{
    struct program *program = program_of(thread);
    uint64_t flags = call.number == SYS_clone ? call.args[0] : 0;
    struct error ignored; /* the call will fail too, or the error come again with the code */

    if (call.number == SYS_clone3)
        space_read(program->space, call.args[0], &flags, sizeof flags, &ignored);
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

static bool take_system_call(struct thread *thread, struct exit_stub stub, struct error *err)
{
    struct error why;

    if (!exit_follow_system_call(thread, stub.origin, &why))
        return dispatch_give_up(thread, stub.origin, &why, err);
    return signals_at_system_call(thread, thread_system_call(thread, NULL), err);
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

/* With the program's addresses. */
static bool find_exit(const struct exact_program *state, uint64_t address, struct exit_stub *out)
{
    uint64_t offset = 0;
    const struct extent *extent = load_extent_at(state, address, &offset);
    const struct exit_stub *stub = extent ? cache_exit(extent->cache, offset) : NULL;

    if (stub)
        *out = (struct exit_stub){address, extent->bias + stub->origin,
                                  address - stub->at + stub->field, stub->kind};
    return stub;
}

bool exit_owns_breakpoint(const struct thread *thread, uint64_t address)
{
    const struct exact_program *state = exact_program_of(program_of(thread));
    struct exit_stub stub;

    return address == state->miss || find_exit(state, address, &stub) ||
           driver_owns_breakpoint(thread, address);
}

bool exit_hit_breakpoint(struct thread *thread, struct error *err)
{
    struct program *program = program_of(thread);
    uint64_t address = tracee_pc(&thread->tracee);
    struct exit_stub stub;

    if (address == exact_program_of(program)->miss)
        return take_miss(thread, err);
    if (!find_exit(exact_program_of(program), address, &stub))
        return driver_hit_breakpoint(thread, err);
    if (stub.kind == EXIT_SYSCALL || stub.kind == EXIT_HOOK)
        tracee_set_pc(&thread->tracee, stub.field);
    switch (stub.kind) {
    case EXIT_LINK:
        return take_link(thread, stub, err);
    case EXIT_SYSCALL:
        return take_system_call(thread, stub, err);
    case EXIT_HOOK:
        return thread_run_hook(thread, program_site(program, stub.origin), err);
    default:
        return refuse(thread, stub.origin, err);
    }
}
