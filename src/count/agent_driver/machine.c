/* What the agent needs of this machine: a time stamp counter that can stand for the clock, and a
 * CPU to come back to after a stop. */
#include "private.h"

#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/sysinfo.h>

/* Both ends are known to about 20 ns, so the rate is to about 10 parts in a million. */
enum { CALIBRATION_NS = 2000000, TRIES = 16 };

/* Of several tries, the one that was least interrupted. */
static struct agent_clock read_both(void)
{
    struct agent_clock best = {0};
    uint64_t narrowest = UINT64_MAX;

    for (unsigned i = 0; i < TRIES; i++) {
        uint64_t before = __builtin_ia32_rdtsc(), ns = clock_now_ns();
        uint64_t width = __builtin_ia32_rdtsc() - before;
        if (width < narrowest) {
            narrowest = width;
            best = (struct agent_clock){before + width / 2, ns, 0};
        }
    }
    return best;
}

void host_calibrate(struct agent_clock *clock)
{
    struct agent_clock last = *clock;

    if (clock->scale)
        return;
    while (last.ns - clock->ns < CALIBRATION_NS)
        last = read_both();
    clock->scale =
        (uint64_t)(((unsigned __int128)(last.ns - clock->ns) << (64 - AGENT_CLOCK_SHIFT)) /
                   (last.ticks - clock->ticks));
}

static bool file_has(const char *text, const char *word)
{
    return text && strstr(text, word);
}

/* The kernel lists the counter as a clock source only while it finds it steady and in step. */
bool host_survey(struct driver_run *run, bool needs_clock, struct error *why)
{
    char *sources =
        file_read_text("/sys/devices/system/clocksource/clocksource0/available_clocksource");
    char *cpu = sources ? NULL : file_read_text("/proc/cpuinfo");
    bool is_steady = file_has(sources, "tsc ") ||
                     (file_has(cpu, " constant_tsc") && file_has(cpu, " nonstop_tsc"));
    int mode = PR_TSC_ENABLE;

    free(sources);
    free(cpu);
    if ((needs_clock && !is_steady) || (prctl(PR_GET_TSC, &mode) == 0 && mode != PR_TSC_ENABLE))
        return error_set(why, "this machine's time stamp counter cannot be used as a clock");
    run->clock = read_both();
    return true;
}

/* The fourth field is "runnable/all". */
bool host_is_crowded(struct driver_run *run)
{
    uint64_t now_ns = clock_now_ns();

    if (now_ns - run->looked_at_load_ns < MILLISECONDS(10))
        return run->is_crowded;

    char *load = file_read_text("/proc/loadavg");
    const char *field = load ? memrchr(load, ' ', strcspn(load, "/")) : NULL;
    run->is_crowded = field && strtol(field, NULL, 10) > get_nprocs();
    run->looked_at_load_ns = now_ns;
    free(load);
    return run->is_crowded;
}
