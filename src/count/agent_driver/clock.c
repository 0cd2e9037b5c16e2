#include "clock.h"

#include "base/base.h"

/* Both ends are known to about 20 ns, so the rate is to about 10 parts in a million. */
enum { CALIBRATION_NS = 2000000, TRIES = 16 };

/* Of several tries, the one that was least interrupted. */
struct agent_clock agent_clock_start(void)
{
    struct agent_clock best = {0};
    uint64_t narrowest = UINT64_MAX;

    for (unsigned i = 0; i < TRIES; i++) {
        uint64_t before = arch_read_ticks(), ns = clock_now_ns();
        uint64_t width = arch_read_ticks() - before;
        if (width < narrowest) {
            narrowest = width;
            best = (struct agent_clock){before + width / 2, ns, 0};
        }
    }
    return best;
}

void agent_clock_calibrate(struct agent_clock *clock)
{
    struct agent_clock last = *clock;

    if (clock->scale)
        return;
    while (last.ns - clock->ns < CALIBRATION_NS)
        last = agent_clock_start();
    clock->scale =
        (uint64_t)(((unsigned __int128)(last.ns - clock->ns) << (64 - AGENT_CLOCK_SHIFT)) /
                   (last.ticks - clock->ticks));
}
