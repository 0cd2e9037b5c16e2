/* Uses up what a process is limited in, and calls step() 100 times on the way. */
#include "event.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGE = 4096, DEPTH = 20000, SPARE_PAGES = 16, CANNOT_RUN_HERE = 77 };

#ifdef LARGE_ARRAYS
static char small[60000], first[1200000000], second[1200000000];
#define USE_ARRAYS() (small[1]++, first[sizeof first - 1]++, second[sizeof second - 1]++)
#else
#define USE_ARRAYS()
#endif

OPAQUE void step(void)
{
    USE_ARRAYS();
    EVENTS(1);
}

OPAQUE void dive(int depth)
{
    if (depth)
        dive(depth - 1);
    __asm__ volatile("");
}

static long locked_kib(void)
{
    char line[256];
    long kib = -1;
    FILE *status = fopen("/proc/self/status", "r");

    while (fgets(line, sizeof line, status))
        sscanf(line, "VmLck: %ld", &kib);
    fclose(status);
    return kib;
}

/* The deep calls make fnstat map more, first with room under the limit and then with next to none. */
static int lock_memory(void)
{
    void *last[SPARE_PAGES] = {0};

    dive(0);
    if (mlockall(MCL_CURRENT | MCL_FUTURE) != 0)
        return 1;
    locked_kib();
    long before = locked_kib();
    dive(DEPTH / 4);
    if (locked_kib() > before + 256)
        return 2;
    for (size_t i = 0;; i++) {
        void *page = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (page == MAP_FAILED)
            break;
        last[i % SPARE_PAGES] = page;
    }
    for (size_t i = 0; i < SPARE_PAGES; i++)
        munmap(last[i], PAGE);
    dive(DEPTH);
    return 0;
}

static void grow_stack(void)
{
    volatile char room[DEPTH * 32];

    room[0] = room[sizeof room - 1] = 0;
}

static int grow_heap(void)
{
    for (int i = 0; i < 24; i++)
        if (sbrk(128 << 20) == (void *)-1)
            return CANNOT_RUN_HERE;
    return 0;
}

int main(int argc, char **argv)
{
    int status = 0;

    for (int i = 0; i < 50; i++)
        step();
    if (argc > 1 && strcmp(argv[1], "lock") == 0) {
        void (*volatile grow)(void) = grow_stack;
        grow();
        status = lock_memory();
    }
    if (argc > 1 && strcmp(argv[1], "heap") == 0)
        status = grow_heap();
    if (argc > 1 && strcmp(argv[1], "where") == 0)
        printf("%p\n", sbrk(0));
    for (int i = 0; i < 50; i++)
        step();
    return status;
}
