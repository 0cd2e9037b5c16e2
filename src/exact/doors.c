/* The breakpoints in translated code, and what the tracer does at each. */
#include "private.h"

#include <inttypes.h>
#include <sched.h>
#include <sys/syscall.h>

enum { SET_GS = 0x1001, GET_GS = 0x1004, ENABLE_SHADOW_STACK = 0x5001 };

static bool take_miss(struct thread *thread, struct error *err)
{
    const struct translation *found = NULL;
    uint64_t target = thread->tracee.regs.rax, entry = 0;

    jump_restore_borrowed(thread);
    if (!route_to(thread, target, false, &found, err))
        return false;
    /* Another thread may have had a probe put there since this one looked. */
    if (!found || map_get(&exact_program_of(program_of(thread))->returns, target))
        return true;
    return translate_approach(thread, target, NULL, true, &entry, err);
}

static bool take_link(struct thread *thread, struct trapdoor door, struct error *err)
{
    const struct translation *found = NULL;

    if (!route_to(thread, door.origin, false, &found, err))
        return false;

    int64_t distance = found ? (int64_t)(found->start - door.field - sizeof(int32_t)) : INT64_MAX;
    return distance != (int32_t)distance ||
           space_write(program_of(thread)->space, &thread->tracee, door.field, &distance,
                       sizeof(int32_t), err);
}

static bool starts_untraced_task(const struct thread *thread)
{
    const struct user_regs_struct *regs = &thread->tracee.regs;
    uint64_t flags = regs->rax == SYS_clone ? regs->rdi : 0;
    struct error ignored; /* the call will fail too */

    if (regs->rax == SYS_clone3)
        space_read(program_of(thread)->space, regs->rdi, &flags, sizeof flags, &ignored);
    return flags & CLONE_UNTRACED;
}

/* Such a task would die at its first breakpoint, and may be meant to trace the program itself. */
static bool leave_before_untraced_task(struct thread *thread, uint64_t origin, struct error *err)
{
    struct program *program = program_of(thread);
    struct site *site = program_site(program, origin);

    program->must_be_left = true;
    if (site && site->hook == HOOK_CLONE)
        return thread_run_hook(thread, site, err);
    program->run->doubt =
        "a program was counted only until it started a task that cannot be traced";
    return true;
}

static bool take_system_call(struct thread *thread, struct trapdoor door, struct error *err)
{
    const struct user_regs_struct *regs = &thread->tracee.regs;
    struct error why;
    bool is_allowed = route_check_protection(thread, &why);

    if (regs->rax == SYS_arch_prctl && (regs->rdi == SET_GS || regs->rdi == GET_GS))
        is_allowed = error_set(&why, "the program uses the gs base");
    if (regs->rax == SYS_arch_prctl && regs->rdi == ENABLE_SHADOW_STACK)
        is_allowed = error_set(&why, "the program turns a shadow stack on");
    if (!is_allowed)
        return route_give_up(thread, door.origin, &why, err);
    if (starts_untraced_task(thread))
        return leave_before_untraced_task(thread, door.origin, err);
    thread->is_stepping = regs->rax == SYS_rt_sigreturn;
    return signals_at_system_call(thread, thread_system_call(thread, NULL), err);
}

static bool refuse(struct thread *thread, uint64_t address, struct error *err)
{
    const struct module *module = space_module_at(program_of(thread)->space, address);
    size_t size = 0;
    const uint8_t *code = module_bytes(module, address, &size);
    struct x86_examined insn;
    struct error why;

    error_set(&why, "the %s instruction at %#" PRIx64 " in %s cannot be translated",
              code && x86_examine(code, size, address, &insn) ? insn.name : "unknown",
              address - (module ? module->bias : 0),
              module ? image_facts(module->image)->path : "memory");
    return route_give_up(thread, address, &why, err);
}

bool doors_owns_breakpoint(const struct thread *thread, uint64_t address)
{
    const struct exact_program *state = exact_program_of(program_of(thread));

    return address == state->miss || map_get(&state->doors, address) ||
           jump_engine.owns_breakpoint(thread, address);
}

bool doors_hit_breakpoint(struct thread *thread, struct error *err)
{
    struct program *program = program_of(thread);
    uint64_t address = thread->tracee.regs.rip;
    const struct trapdoor *door = map_get(&exact_program_of(program)->doors, address);

    if (address == exact_program_of(program)->miss)
        return take_miss(thread, err);
    if (!door)
        return jump_engine.hit_breakpoint(thread, err);
    tracee_set_pc(&thread->tracee, address + 2);
    switch (door->kind) {
    case TRAPDOOR_LINK:
        return take_link(thread, *door, err);
    case TRAPDOOR_SYSCALL:
        return take_system_call(thread, *door, err);
    case TRAPDOOR_HOOK:
        return thread_run_hook(thread, program_site(program, door->origin), err) &&
               route_forget_unloaded(thread, err);
    default:
        return refuse(thread, door->origin, err);
    }
}
