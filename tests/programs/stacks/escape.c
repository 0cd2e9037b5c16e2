/* work() makes 1 event and is left by __builtin_longjmp, 20 times; guard() makes 3 more each time.
 * With an argument the jump is one that fnstat cannot find, and happens once. */
#include "event.h"
#include <stdlib.h>

static void *landing[5];
static int is_hidden;

OPAQUE void raise_error(void)
{
    if (is_hidden)
        __asm__ volatile("mov (%0),%%rbp; pushq 16(%0); pop %%rsp; jmp *8(%0)" : : "a"(landing) : "memory");
    __builtin_longjmp(landing, 1);
}

OPAQUE void work(void)
{
    EVENTS(1);
    raise_error();
    EVENTS(1);
}

OPAQUE void deep(void)
{
    volatile char room[200];
    room[0] = 0;
    work();
    room[0] = 1;
}

OPAQUE void guard(int exits)
{
    if (!__builtin_setjmp(landing))
        deep();
    EVENTS(3);
    if (exits)
        exit(0);
}

int main(int argc, char **argv)
{
    is_hidden = argc > 1;
    for (int i = 0; i < (is_hidden ? 1 : 20); i++)
        guard(is_hidden && argv[1][0] == 'e');
    EVENTS(100);
    return 0;
}
