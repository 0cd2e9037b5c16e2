/* Functions whose control flow is hard to be sure of. Each is called CALLS times in each of two
 * threads, and none has a first instruction of five bytes. */
#include "check.h"

enum { CALLS = 10000 };

long skips_lock(long *counter, long is_shared), after_dead_call(long x), computes_goto(long x);
long three_bytes(long x), neighbour(long x);

__asm__(".p2align 4\n"
        ASSEMBLY(skips_lock, "mov $1, %al; movzbl %al, %eax; test %rsi, %rsi; je 1f\n"
                             "lock; 1: xadd %rax, (%rdi); ret")
        ".nops 16\n"
        ASSEMBLY(after_dead_call, "push %rbx; .cfi_adjust_cfa_offset 8; test %rdi, %rdi; js 2f\n"
                                  "1: lea 1(%rdi), %rax; .cfi_remember_state; pop %rbx\n"
                                  ".cfi_adjust_cfa_offset -8; ret; .cfi_restore_state\n"
                                  "2: call abort@plt; jmp 1b")
        ".p2align 4\n"
        ASSEMBLY(computes_goto, "push %rbx; .cfi_adjust_cfa_offset 8; push %rbp\n"
                                ".cfi_adjust_cfa_offset 8; push %r12; .cfi_adjust_cfa_offset 8\n"
                                "push %r13; .cfi_adjust_cfa_offset 8\n"
                                "and $1, %edi; shl $4, %edi; lea 1f(%rip), %rax; add %rdi, %rax\n"
                                "jmp *%rax\n"
                                ".p2align 4; 1: mov $10, %eax; jmp 2f\n"
                                ".p2align 4; mov $11, %eax\n"
                                "2: pop %r13; .cfi_adjust_cfa_offset -8; pop %r12\n"
                                ".cfi_adjust_cfa_offset -8; pop %rbp; .cfi_adjust_cfa_offset -8\n"
                                "pop %rbx; .cfi_adjust_cfa_offset -8; ret")
        ".fill 200, 1, 0xf4\n"
        ASSEMBLY(three_bytes, "mov %edi, %eax; ret")
        ASSEMBLY(neighbour, "lea 1(%rdi), %rax; add $2, %rax; add $3, %rax; ret")
        ".fill 200, 1, 0xf4\n");

static void *call(void *unused)
{
    long counter = 0;

    for (long i = 0; i < CALLS; i++) {
        CHECK(skips_lock(&counter, i % 2) == i);
        CHECK(after_dead_call(i) == i + 1);
        CHECK(computes_goto(i) == 10 + i % 2);
        CHECK(three_bytes(i) == i);
        CHECK(neighbour(i) == i + 6);
    }
    return unused;
}

int main(void)
{
    pthread_t other = start_thread(call, NULL);

    call(NULL);
    pthread_join(other, NULL);
}
