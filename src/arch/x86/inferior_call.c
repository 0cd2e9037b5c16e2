#include "arch/inferior_call.h"

#include "asm/sizes.h"

enum { FLAG_TRAP = 0x100, FLAG_DIRECTION = 0x400, STACK_ALIGNMENT = 16 };

#define SNIPPET(name, text) const struct code_snippet name = {text, sizeof(text) - 1}

SNIPPET(arch_system_call_code, "\x0f\x05");
SNIPPET(arch_empty_stub_code, "\xe9\0\0\0\0\xcc");
SNIPPET(arch_exec_code, "\xb8\x3b\0\0\0\x0f\x05"                       /* execve */
                        "\xbf\x7e\0\0\0"                               /* mov $126,%edi */
                        "\xb8\xe7\0\0\0\x0f\x05");                     /* exit_group */
SNIPPET(arch_continuation_code, "\x0f\x05"                             /* syscall */
                                "\x48\x85\xc0\x79\x02\x31\xc0"         /* an error adds nothing */
                                "\x59\x48\x01\xc8"                     /* pop %rcx; add %rcx,%rax */
                                "\x5f\x5e\x5a\x41\x5a\x41\x58\x41\x59" /* pop the arguments */
                                "\x59\x9d"                             /* pop %rcx; popf */
                                "\x48\x8d\xa4\x24\x80\0\0\0"           /* lea 128(%rsp),%rsp */
                                "\xff\xe1");                           /* jmp *%rcx */

void arch_prepare_inferior_call(cpu_registers *regs)
{
    regs->orig_rax = NO_SYSTEM_CALL;
    regs->eflags &= ~(uint64_t)(FLAG_TRAP | FLAG_DIRECTION);
}

uint64_t arch_stack_scratch(const cpu_registers *regs, size_t size)
{
    return (regs->rsp - ARCH_RED_ZONE - size) / STACK_ALIGNMENT * STACK_ALIGNMENT;
}

struct stack_words arch_push_call(cpu_registers *regs, uint64_t function, uint64_t return_address)
{
    regs->rip = function;
    regs->rsp = arch_stack_scratch(regs, 0) - sizeof return_address;
    return (struct stack_words){regs->rsp, {return_address}, sizeof return_address};
}

struct stack_words arch_push_continuation(const cpu_registers *call)
{
    struct stack_words frame = {.words = {call->rax, call->rdi, call->rsi, call->rdx, call->r10,
                                          call->r8, call->r9, call->rip, call->eflags},
                                .size = sizeof frame.words};

    frame.address = call->rsp - ARCH_RED_ZONE - frame.size;
    return frame;
}

void arch_leave_continuation(cpu_registers *regs, uint64_t end, const cpu_registers *call)
{
    regs->rip += call->rip - end;
    regs->rcx = call->rip;
    regs->rsp = call->rsp;
}
