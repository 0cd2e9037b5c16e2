/* Signals that come faster than we can pass them on. The next is then pending as each handler
 * returns, and the program gets no further. */
#include "session.h"

static const uint64_t WINDOW_NS = MILLISECONDS(250);
/* A thread that uses more between two signals is doing something, if only waiting in a loop. */
static const uint64_t LONGEST_IDLE_TURN_NS = 50000;
enum { FEWEST_SIGNALS = 500, STALLED_TENTHS = 9 };

static uint64_t place_of(const cpu_registers *regs)
{
    const uint64_t fnv_prime = 0x100000001b3;
    uint64_t hash = regs_pc(regs) * fnv_prime;

    for (enum arch_register name = 0; name < ARCH_REGISTER_COUNT; name++)
        hash = (hash ^ regs_get(regs, name)) * fnv_prime;
    return hash;
}

/* One signal may interrupt another's handler, so a few places are kept. */
static bool has_been_here(struct storm *storm, const cpu_registers *regs)
{
    uint64_t place = place_of(regs);

    for (size_t i = 0; i < COUNT_OF(storm->places); i++)
        if (storm->places[i] == place)
            return true;
    storm->places[storm->next_place++ % COUNT_OF(storm->places)] = place;
    return false;
}

/* A thread that comes from a system call or a probe has run; so has one that faults again and
 * again, which it does once for each time round its loop. Go sends SIGURG again as soon as the last
 * has been handled, and the thread gets on whenever it is the quicker. */
static bool may_be_stalled(const struct task *task)
{

    return (int64_t)regs_system_call(&task->thread->tracee.regs) < 0 &&
           !task->thread->stop.has_advanced &&
           !((FAULT_SIGNALS | SIGNAL_BIT(SIGURG)) & SIGNAL_BIT(task->signal));
}

bool storm_has_stalled(struct task *task, uint64_t seen_ns)
{
    struct storm *storm = &task->storm;
    const struct tracee *tracee = &task->thread->tracee;

    storm->signals++;
    storm->stalls += may_be_stalled(task) && has_been_here(storm, &tracee->regs);
    if (seen_ns - storm->began_ns < WINDOW_NS)
        return false;

    uint64_t cpu_time_ns = (uint64_t)file_read_number(0, "/proc/%d/schedstat", tracee->tid);
    uint64_t queued = proc_status_value(tracee->tid, "SigQ");

    /* A backlog of real-time signals comes to an end. */
    bool is_catching_up = queued + storm->signals / 2 < storm->queued;
    bool has_stalled = storm->signals >= FEWEST_SIGNALS && !is_catching_up &&
                       storm->stalls * 10 >= storm->signals * STALLED_TENTHS &&
                       cpu_time_ns - storm->cpu_time_ns < storm->signals * LONGEST_IDLE_TURN_NS;
    *storm = (struct storm){.began_ns = seen_ns, .cpu_time_ns = cpu_time_ns, .queued = queued};
    return has_stalled;
}
