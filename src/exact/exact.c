/* The exact engine's callbacks: getting a thread into translated code, and serving it there. */
#include "private.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum { SET_GS = 0x1001, GET_GS = 0x1004, ENABLE_SHADOW_STACK = 0x5001, RESTART_BLOCK = 516 };

/* The program goes on by itself from an original address. */
static bool give_up(struct thread *thread, uint64_t address, const struct error *why,
                    struct error *err)
{
    struct program *program = program_of(thread);

    if (why->number == ESRCH) {
        *err = *why;
        return false;
    }
    run_lose_counts(program->run, "%s, so it ran on without being counted", why->text);
    program->must_be_left = true;
    tracee_set_pc(&thread->tracee, address);
    return patch_demote(thread, address, err);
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
    return !jump_run_of(program)->cpu_has_shadow_stacks ||
           !proc_status_has(thread->tracee.tid, "x86_Thread_features", "shstk") ||
           error_set(why, "the program has a shadow stack (GLIBC_TUNABLES=glibc.cpu.hwcaps=-SHSTK "
                          "turns it off)");
}

/* A call through a wild pointer faults at its target, and must do so there. */
static bool is_wild(const struct thread *thread, uint64_t address)
{
    struct error ignored;
    uint8_t byte = 0;

    return !space_read(program_of(thread)->space, address, &byte, 1, &ignored);
}

/* Sends the thread to the translation of an address. `found` is NULL if it was sent to the address
 * itself instead. */
static bool go_to(struct thread *thread, uint64_t address, bool is_past_probes,
                  const struct translation **found, struct error *err)
{
    struct program *program = program_of(thread);
    struct error why;

    *found = map_get(&exact_program_of(program)->blocks, address);
    if (program->must_be_left || (!*found && is_wild(thread, address))) {
        *found = NULL;
        tracee_set_pc(&thread->tracee, address);
        return patch_demote(thread, address, err);
    }
    if (!*found && !space_module_at(program->space, address) &&
        !thread_find_new_modules(thread, err))
        return false;
    if (!*found && check_translatable(thread, address, &why))
        *found = translate(thread, address, &why);
    if (!*found)
        return give_up(thread, address, &why, err);
    tracee_set_pc(&thread->tracee, is_past_probes ? (*found)->past_probes : (*found)->start);
    return true;
}

/* ---- Programs and threads ---- */

/* A child is born in its parent's translation, but is in no region. */
static void leave_birthplace(struct thread *thread)
{
    const struct x86_landmark *landmark =
        space_landmark(program_of(thread)->space, thread->tracee.regs.rip);

    if (landmark && landmark->stage != X86_NOT_RUN)
        site_leave_stub(thread, landmark);
}

static bool adopt(struct thread *thread, struct error *err)
{
    struct program *program = program_of(thread);
    bool is_forked = program->state;
    struct exact_program *state = is_forked ? exact_program_of(program) : NULL;

    leave_birthplace(thread);
    /* A child starts translating afresh, as its parent's books may have run ahead of the fork. */
    if (is_forked)
        jump_program_of(program)->translations = NULL;
    if (!jump_engine.adopt(thread, err)) {
        free(state);
        return false;
    }
    jump_program_of(program)->translations = is_forked ? state : must_alloc(1, sizeof *state);
    program->wanted_hooks &= ~(1U << HOOK_LANDING); /* only translated code has open frames */
    if ((is_forked || table_open(thread, err)) && table_reset(thread, err))
        return true;
    program->run->faster_engine->free_program(program);
    return false;
}

static void fork_program(const struct program *parent, struct program *child)
{
    struct exact_program state = {.table = exact_program_of(parent)->table,
                                  .miss = exact_program_of(parent)->miss};

    jump_engine.fork_program(parent, child);
    jump_program_of(child)->translations = must_copy(&state, 1, sizeof state);
}

static void forget(struct program *program)
{
    exact_program_of(program)->has_unloaded = true;
    jump_engine.forget(program);
}

static void free_program(struct program *program)
{
    if (exact_program_of(program))
        table_free(exact_program_of(program));
    free(exact_program_of(program));
    jump_engine.free_program(program);
}

static bool clear_program(struct thread *thread, struct error *err)
{
    struct program *program = program_of(thread);
    uint64_t table = exact_program_of(program)->table;

    array_push(&jump_program_of(program)->stale, {table, table + TABLE_SLOTS * sizeof(uint64_t)});
    return jump_engine.clear_program(thread, err);
}

static bool watch_return(struct thread *thread, uint64_t address, struct error *err)
{
    struct program *program = program_of(thread);
    const struct module *module = space_module_at(program->space, address);
    struct agent_step step = {
        .flags = module && image_facts(module->image)->is_go ? AGENT_STEP_GO : 0,
        .op = LEDGER_RETURNED_TO,
        .base = X86_RSP,
    };
    uint64_t start = 0;

    map_put(&exact_program_of(program)->returns, address, program);
    return translate_approach(thread, address, &step, true, &start, err);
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

/* With no regions, every thread is in the whole program from its first instruction. */
static bool start_thread(struct thread *thread, struct error *err)
{
    struct tracee *tracee = &thread->tracee;
    uint64_t start = 0;

    leave_birthplace(thread);
    if (!jump_engine.start_thread(thread, err))
        return false;
    if (program_of(thread)->run->catalog.region_count)
        return true;
    if (tracee_may_restart(tracee)) {
        bool resumes = (int64_t)tracee->regs.rax == -RESTART_BLOCK;
        tracee->regs.rax = resumes ? SYS_restart_syscall : tracee->regs.orig_rax;
        tracee->regs.orig_rax = UINT64_MAX;
        tracee->regs.rip -= 2;
    }
    if (!translate_approach(thread, tracee->regs.rip, &(struct agent_step){.op = LEDGER_OPEN_SPAN},
                            false, &start, err))
        return false;
    tracee_set_pc(tracee, start);
    return true;
}

/* Code can be changed in ways that we do not follow, such as through /proc/self/mem. */
static void check_code_is_unchanged(struct program *program)
{
    array_each (module, &program->space->modules)
        array_each (code, &image_facts(module->image)->code)
            if (module->is_translated &&
                space_code_differs(
                    program->space, module,
                    (struct address_range){module->bias + code->start, module->bias + code->end}))
                run_lose_counts(
                    program->run,
                    "the program has rewritten the code of %s, and may have run what it used to be",
                    image_facts(module->image)->path);
}

/* A thread that was killed in the midst of a block has not run the rest of it. */
static bool end_thread(struct thread *thread, struct error *err)
{
    const struct x86_landmark *landmark =
        space_landmark(program_of(thread)->space, thread->tracee.regs.rip);

    if (landmark && thread->tracee.is_loaded)
        heat_uncount(thread, landmark);
    if (thread->tracee.tid == thread->process->pid)
        check_code_is_unchanged(program_of(thread));
    return jump_engine.end_thread(thread, err);
}

/* ---- Native code ---- A site only leads to its translation, which has the probes. */

static void emit_probes(struct x86_copy *copy, const struct program *program,
                        const struct site *site, enum probe_moment moment)
{
    if (moment == PROBE_BEFORE && site->probes.count)
        emit_dispatch_to(copy, exact_program_of(program)->table, site->address);
}

/* Stale translations would go on running what the code used to be. */
static bool check_protection(const struct thread *thread, struct error *why)
{
    struct address_range changed = thread_range_being_rewritten(thread);
    uint64_t table = exact_program_of(program_of(thread))->table;

    if (changed.start < table + TABLE_SLOTS * sizeof(uint64_t) && table < changed.end)
        return error_set(why, "the program needs the address %#" PRIx64 " for itself", table);
    array_each (module, &program_of(thread)->space->modules)
        array_each (code, &image_facts(module->image)->code)
            if (changed.start < module->bias + code->end &&
                module->bias + code->start < changed.end)
                return error_set(why, "the program rewrites the code of %s",
                                 image_facts(module->image)->path);
    return true;
}

static bool forget_unloaded(struct thread *thread, struct error *err)
{
    struct program *program = program_of(thread);

    if (!exact_program_of(program)->has_unloaded)
        return true;
    exact_program_of(program)->has_unloaded = false;
    if (!table_forget(thread, err))
        return false;
    /* A chain that was emptied may have held the probes of other return addresses. */
    address_list lost = {0};
    bool ok = true;
    map_each (entry, &exact_program_of(program)->returns)
        if (table_chain(exact_program_of(program), entry->key) == exact_program_of(program)->miss)
            array_push(&lost, entry->key);
    array_each (address, &lost)
        ok = ok && watch_return(thread, *address, err);
    array_free(&lost);
    return ok;
}

static bool hit_site(struct thread *thread, struct site *site, bool is_replay, struct error *err)
{
    const struct translation *found = NULL;
    struct error why;

    if ((site->hook == HOOK_PROTECT || site->hook == HOOK_MAP) && !check_protection(thread, &why))
        return give_up(thread, site->address, &why, err);
    if (site->hook == HOOK_LOADER && !forget_unloaded(thread, err))
        return false;
    if (is_replay)
        return go_to(thread, site->address, true, &found, err);
    return jump_engine.hit_site(thread, site, false, err);
}

/* The kernel has put it at a signal handler, or back where one interrupted it. */
static bool stepped(struct thread *thread, struct error *err)
{
    uint64_t pc = thread->tracee.regs.rip;
    const struct site *site = program_site(program_of(thread), pc);
    const struct translation *found = NULL;

    return !block_innermost(thread) ||
           go_to(thread, pc, site && site_is_replay(thread, site), &found, err);
}

/* ---- Breakpoints in translated code ---- */

static bool take_miss(struct thread *thread, struct error *err)
{
    struct user_regs_struct *regs = &thread->tracee.regs;
    const struct agent_block *block = jump_thread_of(thread)->block;
    const struct translation *found = NULL;
    uint64_t target = regs->rax, entry = 0;

    regs->rax = block->saved_rax;
    regs->rcx = block->saved_rcx;
    thread->tracee.regs_changed = true;
    if (!go_to(thread, target, false, &found, err))
        return false;
    /* Another thread may have had a probe put there since this one looked. */
    if (!found || map_get(&exact_program_of(program_of(thread))->returns, target))
        return true;
    return translate_approach(thread, target, NULL, true, &entry, err);
}

static bool take_link(struct thread *thread, struct trapdoor door, struct error *err)
{
    const struct translation *found = NULL;

    if (!go_to(thread, door.origin, false, &found, err))
        return false;

    int64_t distance = found ? (int64_t)(found->start - door.field - sizeof(int32_t)) : INT64_MAX;
    return distance != (int32_t)distance ||
           space_write(program_of(thread)->space, &thread->tracee, door.field, &distance,
                       sizeof(int32_t), err);
}

static bool take_system_call(struct thread *thread, struct trapdoor door, struct error *err)
{
    const struct user_regs_struct *regs = &thread->tracee.regs;
    struct error why;
    bool is_allowed = check_protection(thread, &why);

    if (regs->rax == SYS_arch_prctl && (regs->rdi == SET_GS || regs->rdi == GET_GS))
        is_allowed = error_set(&why, "the program uses the gs base");
    if (regs->rax == SYS_arch_prctl && regs->rdi == ENABLE_SHADOW_STACK)
        is_allowed = error_set(&why, "the program turns a shadow stack on");
    if (!is_allowed)
        return give_up(thread, door.origin, &why, err);
    thread->is_stepping = regs->rax == SYS_rt_sigreturn;
    return signals_at_system_call(thread, err);
}

static bool refuse(struct thread *thread, uint64_t address, struct error *err)
{
    const struct module *module = space_module_at(program_of(thread)->space, address);
    size_t size = 0;
    const uint8_t *code = module ? image_bytes(module->image, address - module->bias, &size) : NULL;
    struct x86_examined insn;
    struct error why;

    error_set(&why, "the %s instruction at %#" PRIx64 " in %s cannot be translated",
              code && x86_examine(code, size, address, &insn) ? insn.name : "unknown",
              address - (module ? module->bias : 0),
              module ? image_facts(module->image)->path : "memory");
    return give_up(thread, address, &why, err);
}

static bool owns_breakpoint(const struct thread *thread, uint64_t address)
{
    const struct exact_program *state = exact_program_of(program_of(thread));

    return address == state->miss || map_get(&state->doors, address) ||
           jump_engine.owns_breakpoint(thread, address);
}

static bool hit_breakpoint(struct thread *thread, struct error *err)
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
               forget_unloaded(thread, err);
    default:
        return refuse(thread, door->origin, err);
    }
}

bool exact_offer(struct run *run, struct error *err)
{
    static struct engine exact_engine;

    if (!jump_offer(run, err))
        return false;
    exact_engine = jump_engine;
    exact_engine.name = "exact";
    exact_engine.adopt = adopt;
    exact_engine.fork_program = fork_program;
    exact_engine.clear_program = clear_program;
    exact_engine.free_program = free_program;
    exact_engine.start_thread = start_thread;
    exact_engine.end_thread = end_thread;
    exact_engine.forget = forget;
    exact_engine.arm = arm;
    exact_engine.emit_probes = emit_probes;
    exact_engine.hit_site = hit_site;
    exact_engine.owns_breakpoint = owns_breakpoint;
    exact_engine.hit_breakpoint = hit_breakpoint;
    exact_engine.stepped = stepped;
    run->faster_engine = &exact_engine;
    ((struct jump_run *)run->faster_state)->watch_return = watch_return;
    return true;
}
