/* What the example workloads share: their one argument, and clocks. */
#ifndef FNSTAT_EXAMPLES_WORKLOAD_H
#define FNSTAT_EXAMPLES_WORKLOAD_H

#include <err.h>
#include <stdlib.h>
#include <time.h>

static inline double seconds_argument(int argc, char **argv)
{
    enum { LONGEST = 24 * 60 * 60 };
    char *end = "";
    double seconds = argc > 1 ? strtod(argv[1], &end) : 1;

    if (argc > 2 || *end || !(seconds > 0 && seconds <= LONGEST))
        errx(2, "the only argument is a length in seconds, such as 0.5, of at most a day");
    return seconds;
}

static inline double seconds_on(clockid_t clock)
{
    struct timespec now;

    if (clock_gettime(clock, &now) != 0)
        err(1, "cannot read the clock");
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* A chain of dependent multiplications, whose speed does not hang on where the code lies. It is a
 * macro because a profile would show even an inlined function in place of its caller. */
#define BURN(turns)                                                                                \
    for (unsigned long value = 3, left = (turns); left > 0; left--)                                \
    __asm__ volatile("imul %0, %0; imul %0, %0" : "+r"(value) : : "cc")

#endif
