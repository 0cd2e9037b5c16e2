/* Two fibers take turns with the main stack, through swapcontext. */
#include "event.h"

#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

enum { FIBERS = 2, STACK_BYTES = 1 << 16 };

static ucontext_t scheduler, fibers[FIBERS];
static char stacks[FIBERS][STACK_BYTES];
static volatile unsigned sum;

OPAQUE void turn(int fiber)
{
    for (int i = 0; i < 20; i++)
        sum += i;
    swapcontext(&fibers[fiber], &scheduler);
    sum++;
}

static void run_fiber(int fiber)
{
    for (;;)
        turn(fiber);
}

OPAQUE void schedule(int rounds)
{
    for (int i = 0; i < rounds * FIBERS; i++)
        swapcontext(&scheduler, &fibers[i % FIBERS]);
}

int main(int argc, char **argv)
{
    for (int i = 0; i < FIBERS; i++) {
        getcontext(&fibers[i]);
        fibers[i].uc_stack = (stack_t){.ss_sp = stacks[i], .ss_size = STACK_BYTES};
        makecontext(&fibers[i], (void (*)(void))run_fiber, 1, i);
    }
    schedule(argc > 1 ? atoi(argv[1]) : 20);
    printf("%u\n", sum);
    return 0;
}
