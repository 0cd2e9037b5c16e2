#include "sleep.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

/* More than it takes to wake and stop, so the thread has been back in the program. */
static const uint64_t LONGEST_WAKING_NS = MILLISECONDS(1);
/* The scheduler's clock is not steered, so it may gain this part on ours. */
enum { CLOCK_TOLERANCE = 1000 };

/* Times are in milliseconds with six decimals, so without the point they are nanoseconds. */
static uint64_t sched_number(const char *text, const char *name)
{
    char *field = text_field(text, name), *end = NULL;
    uint64_t number = field ? strtoull(field, &end, 10) : 0;

    if (field && *end == '.')
        number = MILLISECONDS(number) + strtoull(end + 1, NULL, 10);
    free(field);
    return number;
}

static struct sleep read_scheduler(pid_t tid)
{
    char *text = file_read_text("/proc/%d/sched", tid);
    struct sleep now = {
        .seen_ns = clock_now_ns(),
        .switches = sched_number(text, "nr_voluntary_switches"),
        .cpu_time_ns = sched_number(text, "se.sum_exec_runtime"),
        .last_ran_ns = sched_number(text, "se.exec_start"),
    };

    if (!text)
        now.switches = proc_status_value(tid, "voluntary_ctxt_switches");
    free(text);
    return now;
}

bool sleep_note(struct sleep *sleep, pid_t tid)
{
    enum { STATE_FIELD = 3, CPU_FIELD = 39 };
    struct sleep now = read_scheduler(tid);

    if (sleep->seen_ns && sleep->switches == now.switches)
        return false;

    /* It may be in a stop that we have yet to hear of, which needs the sleep before. */
    char *facts = proc_stat_from(tid, tid, STATE_FIELD);
    const char *at = facts && *facts == 'S' ? facts : NULL;
    for (unsigned field = STATE_FIELD; at && field < CPU_FIELD; field++)
        at = strchr(at + 1, ' ');
    if (at) {
        now.cpu = atoi(at);
        *sleep = now;
    }
    free(facts);
    return at;
}

/* Each CPU's clock leaves out the time of its interrupts and what a hypervisor took, and is shown
 * only as the time that a thread last ran there. So we run there. 0 if we may not. */
static uint64_t scheduler_clock_ns(int cpu)
{
    cpu_set_t allowed, only;

    if (cpu < 0 || cpu >= CPU_SETSIZE || sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return 0;
    CPU_ZERO(&only);
    CPU_SET(cpu, &only);
    if (sched_setaffinity(0, sizeof only, &only) != 0)
        return 0;

    struct timespec used; /* asking for it brings the scheduler's record up to date */
    (void)clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);

    uint64_t now_ns = read_scheduler(gettid()).last_ran_ns;
    (void)sched_setaffinity(0, sizeof allowed, &allowed); /* we have just had those */
    return now_ns;
}

uint64_t sleep_began_ns(const struct sleep *sleep, pid_t tid)
{
    if (!sleep->seen_ns)
        return 0;

    /* The one switch is the stop. */
    struct sleep now = read_scheduler(tid);
    if (now.switches != sleep->switches + 1 ||
        now.cpu_time_ns - sleep->cpu_time_ns > LONGEST_WAKING_NS)
        return 0;

    uint64_t clock_ns = sleep->last_ran_ns ? scheduler_clock_ns(sleep->cpu) : 0;
    uint64_t slept_ns = clock_ns - MIN(sleep->last_ran_ns, clock_ns), now_ns = clock_now_ns();
    slept_ns -= slept_ns / CLOCK_TOLERANCE;
    return slept_ns < now_ns ? MIN(now_ns - slept_ns, sleep->seen_ns) : sleep->seen_ns;
}
