#include "arch/runtime.h"

#include <stdlib.h>
#include <string.h>

const struct signature arch_signatures[] = {
    {SIGNATURE_SYSTEM_CALL, "\x0f\x05", 2, 1},
    /* xor %fs:0x30,%r8: glibc unscrambles the saved stack pointer */
    {SIGNATURE_LONGJMP, "\x64\x4c\x33\x04\x25\x30\0\0\0", 9, 2},
    /* mov 0x30(%rdi),%rsp; jmp *0x38(%rdi): musl */
    {SIGNATURE_LONGJMP, "\x48\x8b\x67\x30\xff\x67\x38", 7, 2},
    /* mov 0x30(%rdi),%rdx; mov %rdx,%rsp: musl before 1.2.2 */
    {SIGNATURE_LONGJMP, "\x48\x8b\x57\x30\x48\x89\xd4", 7, 6},
    {SIGNATURE_UNWINDER, "\x48\x89\xcc\x59", 4, 2}, /* mov %rcx,%rsp; pop %rcx: gcc's eh_return */
    {SIGNATURE_UNWINDER, "\x48\x89\xcc\xc3", 4, 2}, /* the same with ret, before gcc 8 */
    {0},
};

const char *const arch_unwinder_jumps[] = {"__libunwind_Registers_x86_64_jumpto",
                                           "_Ux86_64_setcontext"};

/* By a `mov` to a register. */
bool arch_may_load_number(const uint8_t *code, size_t size,
                          bool (*is_wanted)(const void *context, int64_t number),
                          const void *context)
{
    for (size_t at = 1; at + sizeof(uint32_t) <= size; at++) {
        uint32_t number = 0;
        if ((code[at - 1] & 0xf8) != 0xb8 &&
            !(at > 1 && code[at - 2] == 0xc7 && (code[at - 1] & 0xf8) == 0xc0))
            continue;
        memcpy(&number, code + at, sizeof number);
        if (is_wanted(context, number))
            return true;
    }
    return false;
}

bool arch_may_be_syscall_function(const uint8_t *code, size_t size)
{
    enum { LONGEST_START = 128 };

    return size < LONGEST_START && memmem(code, size, "\x48\x89\xf8", 3); /* mov %rdi,%rax */
}

bool arch_precedes_sigreturn(const uint8_t *code, size_t size)
{
    static const char load[] = "\x48\xc7\xc0\x0f\0\0"; /* mov $15,%rax, with the final NUL */

    return size >= sizeof load && memcmp(code + size - sizeof load, load, sizeof load) == 0;
}

/* gogo begins by storing the goroutine there. */
int32_t arch_goroutine_slot(const uint8_t *gogo, size_t size)
{
    static const uint8_t store_at_offset[] = {0x64, 0x48, 0x89, 0x14, 0x25}; /* mov %rdx,%fs:N */
    static const uint8_t load_offset[] = {0x48, 0xc7, 0xc1};                 /* mov $N,%rcx */
    int32_t slot = 0;

    if (size < sizeof store_at_offset + sizeof slot)
        return 0;
    if (memcmp(gogo, store_at_offset, sizeof store_at_offset) == 0)
        memcpy(&slot, gogo + sizeof store_at_offset, sizeof slot);
    else if (memcmp(gogo, load_offset, sizeof load_offset) == 0)
        memcpy(&slot, gogo + sizeof load_offset, sizeof slot);
    return slot;
}

bool arch_has_shadow_stacks(void)
{
    static bool is_known, are_possible;

    if (!is_known) {
        char *cpu = file_read_text("/proc/cpuinfo");
        are_possible = !cpu || strstr(cpu, " user_shstk");
        is_known = true;
        free(cpu);
    }
    return are_possible;
}

bool arch_check_no_shadow_stack(pid_t tid, struct error *why)
{
    char *status = arch_has_shadow_stacks() ? file_read_text("/proc/%d/status", tid) : NULL;
    bool has_one = status && strstr(status, "\nx86_Thread_features:\tshstk");

    free(status);
    return !has_one ||
           error_set(why, "the program has a shadow stack (GLIBC_TUNABLES=glibc.cpu.hwcaps=-SHSTK "
                          "turns it off)");
}
