/* The kernel, not libc, blocks SIGTRAP on the way into the handler and unblocks it on the way out. */
#include <signal.h>
#include <stdio.h>
#include "event.h"

static volatile int traps;

OPAQUE int work(int n)
{
    EVENTS(n);
    return n * 3 + 1;
}

static void print_mask(const char *where)
{
    sigset_t mask;
    sigprocmask(SIG_BLOCK, NULL, &mask);
    printf("%s: blocked %d, traps %d\n", where, sigismember(&mask, SIGTRAP), traps);
}

static void on_trap(int sig)
{
    traps += sig == SIGTRAP;
}

static void on_signal(int sig)
{
    (void)sig;
    work(3);
    print_mask("handler");
}

int main(void)
{
    struct sigaction action = {.sa_handler = on_signal};
    sigfillset(&action.sa_mask);
    sigaction(SIGUSR1, &action, NULL);
    signal(SIGTRAP, on_trap);
    for (int i = 0; i < 3; i++) {
        raise(SIGUSR1);
        work(2);
        raise(SIGTRAP);
        print_mask("main");
    }
    return 0;
}
