/* The other half of agent_entry.S. The gs base points to the thread's state. */
#include "arch/agent_call.h"
#include "encoding.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#define LOWER_STACK "\x48\x8d\x64\x24"       /* lea N(%rsp),%rsp, without the N */
#define PUSH_AND_LOAD "\x51\x48\xb9"         /* push %rcx; movabs $N,%rcx, likewise */
#define POP_AND_RAISE "\x59\x48\x8d\xa4\x24" /* pop %rcx; lea N(%rsp),%rsp */
#define STORE_SP "\x65\x48\x89\x24\x25"      /* mov %rsp,%gs:N */
#define LOAD_SP "\x65\x48\x8b\x24\x25"       /* mov %gs:N,%rsp */
#define CALL "\x65\xff\x14\x25"              /* call *%gs:N */

/* From the start of a check. */
enum { PUSH_AT = 5, LOAD_MAGIC_AT = 27, HALT_AT = 43, SKIP_AT = 44, PASS_AT = 58 };
enum { LOAD_SP_BYTES = 9, PEEK_BYTES = 3, ALIGNMENT_CHECK = 1 << 18 };

/* Gives the next instruction a PC map entry, unless it has one. */
static struct code_buffer *marked(struct code_buffer *copy, uint64_t source)
{
    uint64_t here = code_here(copy);

    if (!copy->pc_map.count || copy->pc_map.items[copy->pc_map.count - 1].at != here)
        array_push(&copy->pc_map, {here, source, source, STAGE_IN_PROBE, .pushed = 0});
    return copy;
}

/* It borrows a word of the stack, since a thread or process that starts after the tracer has died
 * has its parent's gs base. No flag changes. */
uint64_t arch_emit_check(struct code_buffer *copy, uint64_t source, uint64_t tracer,
                         bool may_have_red_zone)
{
    uint32_t red_zone = may_have_red_zone ? ARCH_RED_ZONE : 0;

    X86_EMIT(marked(copy, source), LOWER_STACK);
    code_emit(copy, &(uint8_t){(uint8_t)-red_zone}, 1);
    X86_EMIT(copy, PUSH_AND_LOAD);
    code_emit(copy, &tracer, sizeof tracer);
    X86_EMIT(copy, "\x8b\x09"             /* mov (%rcx),%ecx */
                   "\x8d\x0c\x8d\0\0\0\0" /* lea (,%rcx,4),%ecx: the thread id alone */
                   "\xe3\x11");           /* jrcxz to the skip */
    emit_with(copy, "\x65\x8b\x0c\x25", offsetof(struct arch_thread_state, magic)); /* to ecx */
    emit_with(copy, "\x8d\x89", -(uint32_t)AGENT_MAGIC); /* lea -AGENT_MAGIC(%rcx),%ecx */
    X86_EMIT(copy, "\xe3\x0f\xf4");                      /* jrcxz past the skip; hlt */
    emit_with(copy, POP_AND_RAISE, red_zone);
    emit_with(copy, "\xe9", 0);

    uint64_t field = code_here(copy) - sizeof(int32_t);
    emit_with(copy, POP_AND_RAISE, red_zone);
    return field;
}

uint64_t arch_emit_agent_call(struct code_buffer *copy, uint64_t source, const void *steps,
                              size_t size)
{
    emit_with(marked(copy, source), STORE_SP, X86_STATE_SAVED_SP);
    emit_with(marked(copy, source), LOAD_SP, X86_STATE_STACK_TOP);
    emit_with(marked(copy, source), CALL, X86_STATE_ENTRY);

    size_t padding = -(code_here(copy) + X86_AGENT_JUMP_BYTES) % AGENT_STEP_ALIGNMENT;
    emit_with(marked(copy, source), "\xe9", (uint32_t)(padding + size));
    code_align(copy, AGENT_STEP_ALIGNMENT);
    code_emit(copy, steps, size);
    emit_with(marked(copy, source), LOAD_SP, X86_STATE_SAVED_SP);
    return code_here(copy) - LOAD_SP_BYTES - size;
}

bool arch_is_check(const uint8_t head[ARCH_CHECK_HEAD_BYTES])
{
    return memcmp(head, LOWER_STACK, strlen(LOWER_STACK)) == 0 &&
           memcmp(head + PUSH_AT, PUSH_AND_LOAD, strlen(PUSH_AND_LOAD)) == 0;
}

bool arch_check_goes_on(uint64_t offset)
{
    return offset < SKIP_AT || offset >= PASS_AT;
}

enum arch_fault arch_pass_check_fault(cpu_registers *regs, uint64_t check,
                                      const uint8_t head[ARCH_CHECK_HEAD_BYTES])
{
    if (regs->rip == check + PUSH_AT) { /* a full stack is no reason not to count */
        regs->rsp -= (uint64_t)(int64_t)(int8_t)head[PUSH_AT - 1];
        regs->rip = check + ARCH_CHECK_BYTES;
        return ARCH_FAULT_HARMLESS;
    }
    if (regs->rip != check + LOAD_MAGIC_AT && regs->rip != check + HALT_AT)
        return ARCH_FAULT_UNKNOWN;
    regs->rip = check + SKIP_AT;
    return ARCH_FAULT_NO_STATE;
}

enum arch_fault arch_pass_agent_fault(cpu_registers *regs, uint64_t agent, int signal)
{
    const uint8_t *code = agent_code + (regs->rip - agent);
    uint64_t peek = agent + agent_header()->peek;

    if (regs->rip == peek || regs->rip == peek - 1) { /* or at the prefix for the fs base */
        regs->rax = 0; /* the program's own instruction is about to fault in the same way */
        regs->rip = peek + PEEK_BYTES;
        return ARCH_FAULT_HARMLESS;
    }
    if (signal == SIGBUS && (regs->eflags & ALIGNMENT_CHECK)) {
        regs->eflags &= ~(uint64_t)ALIGNMENT_CHECK;
        return ARCH_FAULT_ALIGNMENT;
    }
    if (code + 1 >= agent_code_end || memcmp(code, "\x0f\x31", 2) != 0) /* rdtsc */
        return ARCH_FAULT_UNKNOWN;

    uint64_t ticks = arch_read_ticks();
    regs->rax = (uint32_t)ticks;
    regs->rdx = ticks >> 32;
    regs->rip += 2;
    return ARCH_FAULT_NO_TICKS;
}

struct arch_request arch_agent_request(const cpu_registers *regs)
{
    return (struct arch_request){(uint32_t)regs->r12, regs->r13, regs->r14};
}

struct entry_frame {
    uint8_t overflow, by_lahf;
    uint64_t registers[ARCH_REGISTER_COUNT], return_address;
};
_Static_assert(sizeof(struct entry_frame) == ARCH_AGENT_FRAME_BYTES, "as the entry lays it out");

static const struct entry_frame *frame_below(const void *top)
{
    return (const struct entry_frame *)top - 1;
}

uint64_t arch_agent_return_address(const void *top)
{
    return frame_below(top)->return_address;
}

void arch_agent_restore(cpu_registers *regs, const void *top, bool checks_alignment)
{
    enum { BY_LAHF = 0xd5, OVERFLOW = 0x800 };
    const struct entry_frame *frame = frame_below(top);

    for (enum arch_register name = 0; name < ARCH_REGISTER_COUNT; name++)
        regs_set(regs, name, frame->registers[name]);
    regs->eflags = (regs->eflags & ~(uint64_t)(BY_LAHF | OVERFLOW)) | (frame->by_lahf & BY_LAHF) |
                   (frame->overflow ? OVERFLOW : 0) | (checks_alignment ? ALIGNMENT_CHECK : 0);
}

uint64_t arch_agent_call_end(uint64_t return_address, const uint8_t code[ARCH_JUMP_BYTES])
{
    uint32_t distance = 0;

    memcpy(&distance, code + 1, sizeof distance);
    return return_address + X86_AGENT_JUMP_BYTES + distance + LOAD_SP_BYTES;
}

void arch_restore_borrowed(cpu_registers *regs, const struct arch_thread_state *state)
{
    regs->rax = state->borrowed[0];
    regs->rcx = state->borrowed[1];
}

/* The kernel lists the counter as a clock source only while that is so. */
bool arch_ticks_are_steady(void)
{
    char *sources =
        file_read_text("/sys/devices/system/clocksource/clocksource0/available_clocksource");
    char *cpu = sources ? NULL : file_read_text("/proc/cpuinfo");
    bool is_steady = (sources && strstr(sources, "tsc ")) ||
                     (cpu && strstr(cpu, " constant_tsc") && strstr(cpu, " nonstop_tsc"));

    free(sources);
    free(cpu);
    return is_steady;
}

bool arch_may_read_ticks(void)
{
    int mode = PR_TSC_ENABLE;

    return prctl(PR_GET_TSC, &mode) != 0 || mode == PR_TSC_ENABLE;
}
