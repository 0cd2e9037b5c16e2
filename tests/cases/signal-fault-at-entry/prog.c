/* A retried first instruction is still one call, and the handler's events are inside it. */
#define _GNU_SOURCE
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include "event.h"

typedef int loader(int *from);
loader retried, skipped, abandoned, illegal;

static loader *volatile running;
static int *page;
static sigjmp_buf recover;

static void on_fault(int sig, siginfo_t *info, void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    EVENTS(2);
    printf("signal %d: own pc %d, own address %d\n", sig, registers[REG_RIP] == (greg_t)running,
           info->si_addr == (sig == SIGILL ? (void *)running : page));
    if (running == abandoned)
        siglongjmp(recover, 1);
    if (running == retried) {
        mprotect(page, 4096, PROT_READ);
    } else {
        registers[REG_RIP] += 2;
        registers[REG_RDX] = 77;
    }
}

int main(void)
{
    static loader *const loaders[] = {retried, skipped, abandoned, illegal};
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO};
    sigaction(SIGSEGV, &action, NULL);
    sigaction(SIGILL, &action, NULL);
    page = mmap(NULL, 4096, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *page = 55;
    for (volatile int i = 0; i < 12; i++) {
        mprotect(page, 4096, PROT_NONE);
        running = loaders[i % 4];
        if (sigsetjmp(recover, 1) == 0)
            printf("loaded %d\n", running(page));
        EVENTS(5);
    }
    return 0;
}
