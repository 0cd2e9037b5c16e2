/* The alternate stack is an array in main's frame, so the handler's stack pointer is higher than
 * that of guard() and victim(), though neither has ended. */
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include "event.h"

static sigjmp_buf recover;
static volatile int escape;

OPAQUE void in_handler(void)
{
    EVENTS(2);
    if (escape)
        siglongjmp(recover, 1);
}

static void on_signal(int sig)
{
    (void)sig;
    in_handler();
    EVENTS(1);
}

OPAQUE int victim(void)
{
    EVENTS(1);
    raise(SIGUSR1);
    EVENTS(5);
    return 1;
}

OPAQUE int guard(void)
{
    if (sigsetjmp(recover, 1)) {
        EVENTS(7);
        return 2;
    }
    return victim();
}

int main(void)
{
    char above[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = above, .ss_size = sizeof(above)}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    for (int i = 0; i < 6; i++) {
        escape = i % 2;
        printf("%d\n", guard());
        EVENTS(3);
    }
    return 0;
}
