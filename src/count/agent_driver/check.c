/* The check that each call of the agent begins with: that the tracer is alive, and that the gs base
 * is still the thread's block.
 *
 * It borrows a word of the stack, since a thread or process that starts after the tracer has died
 * has its parent's gs base. No flag changes. */
#include "private.h"

#include <string.h>

#define LOWER_STACK "\x48\x8d\x64\x24" /* lea N(%rsp),%rsp, without the N */
#define PUSH_AND_LOAD "\x51\x48\xb9"   /* push %rcx; movabs $N,%rcx, likewise */

/* From its start. */
enum {
    PUSH_AT = 5,
    LOAD_FROM_BLOCK_AT = 27,
    HALT_AT = 43,
    SKIP_AT = 44,
    PASS_AT = 58,
    END_AT = 67
};
/* Of the switch of stacks and the call that follow it. */
enum { CALL_BYTES = 26 };

static void emit_32(struct code_buffer *copy, uint32_t value)
{
    code_emit(copy, &value, sizeof value);
}

static void emit_pop(struct code_buffer *copy, uint32_t red_zone)
{
    X86_EMIT(copy, "\x59\x48\x8d\xa4\x24"); /* pop %rcx; lea red_zone(%rsp),%rsp */
    emit_32(copy, red_zone);
}

/* Beyond the red zone may lie a page that the function has yet to touch, whose fault would then not
 * be in its count. Go has no red zone, and little stack to spare. */
static bool may_have_red_zone(const struct site *site)
{
    array_each (probe, &site->probes)
        if (probe->has_no_red_zone)
            return false;
    return !site->is_go && (site->probes.count || site->hook || site->follows_return_site);
}

uint64_t driver_emit_check(struct code_buffer *copy, const struct program *program,
                           const struct site *site)
{
    uint32_t red_zone = may_have_red_zone(site) ? ARCH_RED_ZONE : 0;

    steps_mark(copy, site->address);
    X86_EMIT(copy, LOWER_STACK);
    code_emit(copy, &(uint8_t){(uint8_t)-red_zone}, 1);
    X86_EMIT(copy, PUSH_AND_LOAD);
    code_emit(copy, &driver_program_of(program)->tracer, sizeof(uint64_t));
    X86_EMIT(copy, "\x8b\x09"             /* mov (%rcx),%ecx */
                   "\x8d\x0c\x8d\0\0\0\0" /* lea (,%rcx,4),%ecx: the thread id alone */
                   "\xe3\x11"             /* jrcxz to the skip */
                   "\x65\x8b\x0c\x25");   /* mov %gs:magic,%ecx */
    emit_32(copy, offsetof(struct agent_thread_state, magic));
    X86_EMIT(copy, "\x8d\x89"); /* lea -AGENT_MAGIC(%rcx),%ecx */
    emit_32(copy, -(uint32_t)AGENT_MAGIC);
    X86_EMIT(copy, "\xe3\x0f" /* jrcxz past the skip */
                   "\xf4");   /* hlt */
    emit_pop(copy, red_zone);
    X86_EMIT(copy, "\xe9\0\0\0\0");

    uint64_t field = code_here(copy) - sizeof(int32_t);
    emit_pop(copy, red_zone);
    return field;
}

static bool starts_at(const struct space *space, uint64_t address)
{
    char code[sizeof LOWER_STACK + sizeof PUSH_AND_LOAD - 1];
    struct error ignored;

    return space_pc_entry(space, address) &&
           space_read(space, address, code, sizeof code, &ignored) &&
           memcmp(code, LOWER_STACK, sizeof LOWER_STACK - 1) == 0 &&
           memcmp(code + PUSH_AT, PUSH_AND_LOAD, sizeof PUSH_AND_LOAD - 1) == 0;
}

static uint64_t start_within(const struct space *space, uint64_t pc, uint64_t reach)
{
    for (uint64_t start = pc; pc - start < reach && space_is_stub(space, start); start--)
        if (starts_at(space, start))
            return start;
    return 0;
}

uint64_t check_around(const struct space *space, uint64_t pc)
{
    return start_within(space, pc, END_AT);
}

/* With translations, a check leads there instead. */
bool check_leads_to_agent(const struct program *program, uint64_t pc)
{
    uint64_t start = driver_run_of(program)->options->runs_translations
                         ? 0
                         : start_within(program->space, pc, END_AT + CALL_BYTES);

    return start && (pc - start < SKIP_AT || pc - start >= PASS_AT);
}

/* A full stack is no reason not to count. */
bool check_take_fault(struct thread *thread, int *signal, struct error *err)
{
    struct driver_thread *state = driver_thread_of(thread);
    cpu_registers *regs = &thread->tracee.regs;
    uint64_t start = check_around(program_of(thread)->space, regs_pc(regs)),
             at = regs_pc(regs) - start;

    if (!start || (at != PUSH_AT && at != LOAD_FROM_BLOCK_AT && at != HALT_AT))
        return true;
    *signal = 0;
    thread->tracee.regs_changed = true;
    if (at == PUSH_AT) {
        int8_t lowered_by = 0;
        bool ok = space_read(program_of(thread)->space, start + PUSH_AT - 1, &lowered_by, 1, err);
        regs->rsp -= (uint64_t)(int64_t)lowered_by;
        regs->rip = start + END_AT;
        return ok;
    }
    regs->rip = start + SKIP_AT;
    state->is_scribbled |= regs->gs_base == state->block_address;
    return !state->is_scribbled || driver_fail_as_overwritten(thread, err);
}
