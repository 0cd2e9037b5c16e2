/* Functions whose counts are known. Usage: known_counts FUNCTION AMOUNT [CALLS]
 * Each is called once with 0 first, so that `--skip 1` leaves out the faults on its code.
 * After nap() it prints the context switches that it saw inside, and the preemptions around it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define REGION __attribute__((noinline, noclone, used))

enum { PAGE = 4096 };

static char *pages;

REGION void touch(long count)
{
    for (long i = 0; i < count; i++)
        ((volatile char *)pages)[i * PAGE] = 1;
}

REGION void kernel_touch(long count)
{
    for (long i = 0; i < count; i++)
        syscall(SYS_getrandom, pages + i * PAGE, 1, 0);
}

REGION void call(long count)
{
    for (long i = 0; i < count; i++)
        syscall(SYS_getppid);
}

static struct rusage usage(void)
{
    struct rusage now;

    getrusage(RUSAGE_SELF, &now);
    return now;
}

static long switches_in_nap;

REGION void nap(long count)
{
    struct rusage before = usage();

    for (long i = 0; i < count; i++)
        usleep(1000);

    struct rusage after = usage();
    switches_in_nap = after.ru_nvcsw + after.ru_nivcsw - before.ru_nvcsw - before.ru_nivcsw;
}

/* Three instructions and one branch a turn. */
REGION void loop(long count)
{
    if (count > 0)
        __asm__ volatile("1: nop; dec %0; jnz 1b" : "+r"(count) : : "cc");
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(long);
    } functions[] = {
        {"touch", touch}, {"kernel_touch", kernel_touch}, {"call", call}, {"nap", nap},
        {"loop", loop},
    };

    if (argc < 3)
        return 2;
    long amount = atol(argv[2]);
    if (strstr(argv[1], "touch")) {
        pages = mmap(NULL, amount * PAGE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        madvise(pages, amount * PAGE, MADV_NOHUGEPAGE);
    }
    syscall(SYS_getpid); /* binds the symbol */
    for (size_t i = 0; i < sizeof functions / sizeof functions[0]; i++) {
        if (strcmp(argv[1], functions[i].name) == 0) {
            functions[i].run(0);
            long preempted = usage().ru_nivcsw;
            for (long calls = argc > 3 ? atol(argv[3]) : 1; calls > 0; calls--)
                functions[i].run(amount);
            if (switches_in_nap)
                fprintf(stderr, "switches=%ld preempted=%ld\n", switches_in_nap,
                        usage().ru_nivcsw - preempted);
            return 0;
        }
    }
    return 2;
}
