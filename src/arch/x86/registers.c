/* Registers by their DWARF numbers. */
#include "asm/registers.h"

#include <stddef.h>
#include <string.h>

#define AT(name) offsetof(struct user_regs_struct, name)

static const size_t offsets[ARCH_REGISTER_COUNT] = {
    AT(rax), AT(rdx), AT(rcx), AT(rbx), AT(rsi), AT(rdi), AT(rbp), AT(rsp),
    AT(r8),  AT(r9),  AT(r10), AT(r11), AT(r12), AT(r13), AT(r14), AT(r15),
};

uint64_t regs_get(const cpu_registers *regs, enum arch_register name)
{
    uint64_t value = 0;

    memcpy(&value, (const char *)regs + offsets[name], sizeof value);
    return value;
}

void regs_set(cpu_registers *regs, enum arch_register name, uint64_t value)
{
    memcpy((char *)regs + offsets[name], &value, sizeof value);
}
