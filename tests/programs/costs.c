/* Regions whose true cost is nothing, or a known number of page faults or sleeps. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>
#include "event.h"

enum { PAGE = 4096, ROUNDS = 100, INNER_CALLS = 10, PAGES_A_CALL = 5 };

/* Its entry and its return are at one address. */
OPAQUE void lone_return(void)
{
}

OPAQUE void empty(void)
{
    __asm__ volatile("nop");
}

OPAQUE void only_calls_empty(void)
{
    for (int i = 0; i < INNER_CALLS; i++)
        empty();
}

OPAQUE void touch(volatile char *pages)
{
    for (int i = 0; i < PAGES_A_CALL; i++)
        pages[i * PAGE] = 1;
}

OPAQUE void only_calls_touch(char *pages)
{
    touch(pages);
    __asm__ volatile("nop"); /* not a tail call */
}

OPAQUE void nap(void)
{
    for (int i = 0; i < 3; i++)
        usleep(1000);
}

/* So that no region is the first to touch a page of the stack. */
OPAQUE void warm_stack(void)
{
    volatile char below[4 * PAGE];
    for (size_t i = 0; i < sizeof(below); i += 64)
        below[i] = 0;
}

int main(void)
{
    size_t size = ROUNDS * PAGES_A_CALL * PAGE;
    char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    madvise(pages, size, MADV_NOHUGEPAGE);
    warm_stack();
    for (int i = 0; i < ROUNDS; i++) {
        lone_return();
        only_calls_empty();
        only_calls_touch(pages + i * PAGES_A_CALL * PAGE);
    }
    for (int i = 0; i < 10; i++)
        nap();
    return 0;
}
