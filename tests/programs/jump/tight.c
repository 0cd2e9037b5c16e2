/* Probes that have no room for a long jump, in a program that gets signals. call() runs three times:
 * alone, and then in two threads. Each time it calls early_out(), deep_out() and forward() CALLS
 * times, and tiny() as often if it is alone, or else 100 times. forward() makes one event in every
 * 1,000 calls, and its caller as many. */
#include <sys/time.h>
#include <ucontext.h>
#include "check.h"

enum { CALLS = 1000000 };

long early_out(long x), calls_forward(long x), deep_out(long x), tiny(long x), spare(long x);
extern char *const padding, *const padding_end;

/* The first `ret` is between two targets of jumps, and so is the return address. */
__asm__(ASSEMBLY(early_out, "mov $7, %edx; test %rdi, %rdi; js 2f\n"
                            "1: mov %edx, %eax; ret\n"
                            "2: inc %edx; jnz 1b; mov $0, %eax; ret\n"
                            ".Lpadding: .nops 12; .Lpadding_end:")
        ".data; padding: .quad .Lpadding; padding_end: .quad .Lpadding_end; .text\n"
        ".fill 200, 1, 0xf4\n"
        ASSEMBLY(calls_forward, "push %rbx; .cfi_adjust_cfa_offset 8; mov %rdi, %rax; test %rdi, %rdi; js 1f\n"
                                "call forward; nop\n"
                                "1: add $0x100, %rax; pop %rbx; .cfi_adjust_cfa_offset -8; ret")
        ".fill 200, 1, 0xf4\n"
        ASSEMBLY(deep_out, "mov $3, %edx; test %rdi, %rdi; jns 1f; mov $0, %eax; ret\n"
                           "1: mov %edx, %eax; ret")
        ".fill 200, 1, 0xf4\n"
        ASSEMBLY(tiny, "mov %edi, %eax; ret")
        ASSEMBLY(spare, "lea 1(%rdi), %rax; add $2, %rax; add $3, %rax; ret")
        ".fill 200, 1, 0xf4\n");

OPAQUE long callee(long x)
{
    EVENTS(x % 1000 == 0);
    return x;
}

OPAQUE long forward(long x)
{
    return callee(x + 1);
}

static void on_signal(int signal, siginfo_t *info, void *context)
{
    char *pc = (char *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];

    CHECK(pc < padding || pc >= padding_end);
}

static void *call(void *is_alone)
{
    for (long i = 0; i < CALLS; i++) {
        CHECK(early_out(i) == 7);
        CHECK(calls_forward(i) == i + 0x101);
        CHECK(deep_out(i) == 3);
        CHECK(spare(i) == i + 6);
        CHECK((!is_alone && i % 10000) || tiny(i) == i);
        EVENTS(i % 1000 == 0);
    }
    return NULL;
}

int main(void)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO}, 0);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL);
    call(main);

    pthread_t other = start_thread(call, NULL);
    call(NULL);
    pthread_join(other, NULL);
}
