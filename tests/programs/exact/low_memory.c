/* low_memory WHAT: takes room in the low 2 GiB, and ends with 0 if it got it. Build it with -no-pie.
 */
#include "event.h"

#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { CANNOT_RUN_HERE = 77 };
enum { MIB = 1 << 20, FLAGS = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE };

static volatile int steps;

OPAQUE int take(const char *what)
{
    if (strcmp(what, "heap") == 0) {
        while (steps < 3 * 1024 / 64 && sbrk(64 * MIB) != (void *)-1)
            steps++;
        return steps == 3 * 1024 / 64;
    }
    if (strcmp(what, "32-bit") == 0)
        return mmap(NULL, 1023 * MIB, PROT_NONE, FLAGS | MAP_32BIT, -1, 0) != MAP_FAILED;

    void *wanted = (void *)(uintptr_t)(256 * MIB);
    return mmap(wanted, (size_t)4096 * MIB, PROT_NONE, FLAGS | MAP_FIXED_NOREPLACE, -1, 0) == wanted;
}

int main(int argc, char **argv)
{
    return argc > 1 && take(argv[1]) ? 0 : CANNOT_RUN_HERE;
}
