/* Fibers switch by getcontext and setcontext, upwards and downwards, on stacks that lie within
 * main's frame. No call is abandoned, and no event is made outside task() while one is open. */
#include <stdio.h>
#include <ucontext.h>
#include "event.h"

enum { FIBERS = 3, STACK_BYTES = 1 << 16 };

static ucontext_t scheduler, fibers[FIBERS];
static unsigned trail;

OPAQUE void hand_over(ucontext_t *from, const ucontext_t *to)
{
    volatile int is_back = 0;

    getcontext(from);
    if (!is_back++)
        setcontext(to);
}

OPAQUE void task(int id)
{
    EVENTS(2);
    trail = trail * 5 + id;
    hand_over(&fibers[id], &fibers[(id + 1) % FIBERS]);
    trail = trail * 7 + id;
    EVENTS(3);
}

OPAQUE void schedule(void)
{
    for (int id = 0; id < FIBERS; id++)
        hand_over(&scheduler, &fibers[id]);
    EVENTS(1);
}

int main(void)
{
    char stacks[FIBERS][STACK_BYTES];

    for (volatile int id = 0; id < FIBERS; id++) {
        getcontext(&fibers[id]);
        fibers[id].uc_stack = (stack_t){.ss_sp = stacks[id], .ss_size = STACK_BYTES};
        fibers[id].uc_link = &scheduler;
        makecontext(&fibers[id], (void (*)(void))task, 1, id);
    }
    schedule();
    printf("%u\n", trail);
    return 0;
}
