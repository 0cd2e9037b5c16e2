/* `heavy` takes three quarters of the time, and `light` one quarter.
 *
 *     split [SECONDS]     CPU time to spend; 1 by default
 *
 * They run the same loop, and take turns many times in a millisecond, so whatever slows the machine
 * slows both. The length of a turn varies, so that it cannot fall in step with the samples.
 */
#include "workload.h"

enum { SHORTEST_TURN = 10 * 1000, TURNS_BETWEEN_CLOCKS = 20 };

__attribute__((noinline)) void heavy(unsigned long length)
{
    BURN(3 * length);
}

__attribute__((noinline)) void light(unsigned long length)
{
    BURN(length);
}

int main(int argc, char **argv)
{
    double seconds = seconds_argument(argc, argv);
    unsigned long length = 0;

    while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < seconds) {
        for (int turn = 0; turn < TURNS_BETWEEN_CLOCKS; turn++) {
            length = SHORTEST_TURN + (length * 21 + 7) % SHORTEST_TURN;
            heavy(length);
            light(length);
        }
    }
    return 0;
}
