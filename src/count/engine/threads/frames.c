/* Telling activations apart, and which of them a stack jump abandons. */
#include "asm/go.h"
#include "count/engine/private.h"

#include <sys/syscall.h>

/* Turns an address into its key, if the thread is on the stack whose bounds `g` begins with. */
static bool key_in_goroutine(const struct thread *thread, uint64_t g, uint64_t *address)
{
    uint64_t bounds[2], sp = tracee_sp(&thread->tracee);
    struct error ignored; /* then it is no g */

    if (!space_read(program_of(thread)->space, g, bounds, sizeof bounds, &ignored) ||
        sp < bounds[0] || sp > bounds[1] || bounds[1] - bounds[0] > LEDGER_GO_DEPTHS + 1)
        return false;
    *address = ledger_go_frame(g, bounds[1] - *address);
    return true;
}

/* Compiled Go keeps g in a register; assembly, and Go before 1.17, only in thread-local storage. */
uint64_t frame_key(const struct thread *thread, const struct site *site, uint64_t address)
{
    const struct program *program = program_of(thread);
    const cpu_registers *regs = &thread->tracee.regs;
    uint64_t slot = (uint64_t)(int64_t)program->go.goroutine_slot, g = 0;
    struct error ignored;

    if (site->is_go &&
        !(space_read(program->space, regs_thread_pointer(regs) + (slot ? slot : -sizeof g), &g,
                     sizeof g, &ignored) &&
          key_in_goroutine(thread, g, &address)))
        key_in_goroutine(thread, regs_get(regs, GO_CURRENT_GOROUTINE), &address);
    return address;
}

bool site_action_value(const struct thread *thread, const struct site_action *action,
                       uint64_t *value, struct error *err)
{
    struct value_location at = action->value;

    *value = action->slot ? action->slot
                          : regs_get(&thread->tracee.regs, at.base) + (uint64_t)(int64_t)at.offset;
    return !(action->slot || at.in_memory) ||
           space_read(program_of(thread)->space, *value, value, sizeof *value, err);
}

/* By the stack pointer that is saved in a goroutine's record. */
static bool find_saved_frame(const struct space *space, uint64_t g, uint64_t offset, uint64_t *key,
                             struct error *err)
{
    uint64_t high = 0, sp = 0;

    if (!space_read(space, g + sizeof high, &high, sizeof high, err) ||
        !space_read(space, g + offset, &sp, sizeof sp, err))
        return false;
    *key = ledger_go_frame(g, high - sp);
    return true;
}

bool frames_jump_at(const struct thread *thread, const struct site_action *action,
                    struct ledger_jump *jump, struct error *err)
{
    const struct program *program = program_of(thread);

    *jump = (struct ledger_jump){.kind = action->jump,
                                 .from = tracee_sp(&thread->tracee),
                                 .may_be_in_handler = program->has_run_handler};
    if (!site_action_value(thread, action, &jump->to, err))
        return false;
    if (action->jump == LEDGER_GO_RUN) {
        uint64_t offset = regs_get(&thread->tracee.regs, GO_NEXT_REGISTERS) - jump->to;
        return find_saved_frame(program->space,
                                regs_get(&thread->tracee.regs, GO_CURRENT_GOROUTINE), offset,
                                &jump->from, err) &&
               find_saved_frame(program->space, jump->to, offset, &jump->to, err);
    }
    if (action->jump == LEDGER_GO_PARK || action->jump == LEDGER_GO_EXIT)
        jump->to = ledger_go_frame(jump->to, 0);
    return true;
}

/* A jump to a lower address changes stacks. Off the alternate signal stack, it abandons frames on
 * both; otherwise it is a switch of fibers, which abandons none. */
static bool find_outcome_below(struct thread *thread, uint64_t from, uint64_t to,
                               struct ledger_jump_outcome *outcome, struct error *err)
{
    uint64_t args[6] = {0};
    stack_t alternate = {0};

    if (!program_of(thread)->has_run_handler || !tracee_allows_any_call(thread->tracee.tid))
        return true;
    if (!space_system_call_with(program_of(thread)->space, &thread->tracee, SYS_sigaltstack, args,
                                1, &alternate, sizeof alternate, NULL, err))
        return false;

    uint64_t base = (uintptr_t)alternate.ss_sp;
    if (from - base < alternate.ss_size)
        *outcome =
            (struct ledger_jump_outcome){.left = {{base, base + alternate.ss_size}, {0, to}}};
    return true;
}

static bool stays_on_stack(const struct thread *thread, const cpu_registers *regs,
                           struct ledger_jump jump)
{
    /* A caller may have pushed arguments since its context was saved. */
    enum caller_search search =
        callers_search(program_of(thread)->space, regs, 0, jump.to, LEDGER_MOST_POPPED);

    return jump.kind == LEDGER_BY_SETCONTEXT ? search == CALLER_FOUND : search != CALLER_ABSENT;
}

bool frames_find_jump_outcome(struct thread *thread, const cpu_registers *regs,
                              struct ledger_jump jump, struct ledger_jump_outcome *outcome,
                              struct error *err)
{
    bool is_setcontext = jump.kind == LEDGER_BY_SETCONTEXT;
    uint64_t to = jump.to + (is_setcontext ? 0 : LEDGER_JUMP_SLACK);

    *outcome = (struct ledger_jump_outcome){.is_switch = true};
    if ((is_setcontext || jump.from <= to) && !stays_on_stack(thread, regs, jump))
        return true;
    if (to < jump.from)
        return find_outcome_below(thread, jump.from, to, outcome, err);
    *outcome = (struct ledger_jump_outcome){.left = {{jump.from, to}}};
    return true;
}

/* Whether the thread's stack shows that it is no longer in that activation. */
static bool has_left(const struct thread *thread, uint64_t frame)
{
    const struct space *space = program_of(thread)->space;
    const struct pc_map_entry *pc_entry = space_pc_entry(space, tracee_pc(&thread->tracee));
    uint64_t pc = tracee_pc(&thread->tracee);

    if (!thread->tracee.is_loaded || frame == LEDGER_NO_FRAME || ledger_is_go_frame(frame))
        return false;
    /* Anywhere else in our code, its registers may not be the program's. */
    if (pc_entry && regs_system_call(&thread->tracee.regs) != NO_SYSTEM_CALL)
        pc = pc_entry->source;
    return callers_search(space, &thread->tracee.regs, pc, frame, 0) == CALLER_PASSED;
}

void frames_finish(const struct thread *thread, struct ledger *ledger)
{
    /* A frame that the program has damaged may not close. */
    for (const struct ledger_frame *top = NULL;
         ledger->top && ledger->top != top && has_left(thread, ledger->top->address);) {
        top = ledger->top;
        ledger_unwind(ledger, top->address - 1, top->address, LEDGER_MISSED);
    }
    ledger_finish(ledger, LEDGER_UNFINISHED);
}

bool program_has_open_region(const struct program *program)
{
    array_each (thread, &program->threads)
        if (thread_is_in_region(*thread))
            return true;
    return program->stacks && program->stacks->count;
}
