/* Probes that have no room for a long jump, in two threads that get signals. Each thread calls
 * early_out() and forward() CALLS times. forward() makes one event in every 1,000 calls, and its
 * caller as many. */
#include <sys/time.h>
#include <ucontext.h>
#include "check.h"

enum { CALLS = 2000000 };

long early_out(long x), calls_forward(long x);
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
                                "1: add $0x100, %rax; pop %rbx; .cfi_adjust_cfa_offset -8; ret"));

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

static void *call(void *unused)
{
    for (long i = 0; i < CALLS; i++) {
        CHECK(early_out(i) == 7);
        CHECK(calls_forward(i) == i + 0x101);
        EVENTS(i % 1000 == 0);
    }
    return NULL;
}

int main(void)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO}, 0);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL);

    pthread_t other = start_thread(call, NULL);
    call(NULL);
    pthread_join(other, NULL);
}
