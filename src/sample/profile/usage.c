#include "usage.h"

#include <stdlib.h>
#include <unistd.h>

enum { FIRST_TIME_FIELD = 14, KIB = 1024, TOUCHED_BEFORE_EXEC = 2 << 20 };

static struct usage read_times(pid_t pid, bool with_children)
{
    char *facts = proc_stat_from(pid, 0, FIRST_TIME_FIELD), *at = facts;
    uint64_t tick_ns = SECONDS(1) / (uint64_t)sysconf(_SC_CLK_TCK);
    struct usage usage = {0};

    for (int pair = 0; at && pair <= with_children; pair++) {
        usage.user_ns += strtoull(at, &at, 10) * tick_ns;
        usage.system_ns += strtoull(at, &at, 10) * tick_ns;
        usage.has_times = true;
    }
    free(facts);
    return usage;
}

struct usage_start usage_before_exec(pid_t pid)
{
    return (struct usage_start){.peak_resident_bytes = proc_status_value(pid, "VmHWM") * KIB};
}

void usage_add_running(struct usage_start *start, pid_t pid)
{
    array_push(&start->processes, {pid, read_times(pid, false), read_times(pid, true)});
}

/* A child's whole life is added to its parent's times when it is waited for. If it is one of ours,
 * that makes up for its own having gone; any other would bring in its past. */
struct usage usage_of_running(const struct usage_start *start)
{
    struct usage now = {0}, before = {0};

    array_each (process, &start->processes) {
        struct usage times = read_times(process->pid, !start->lacks_children);
        const struct usage *first = start->lacks_children ? &process->own : &process->with_children;

        if (!times.has_times && (start->lacks_children || process == start->processes.items))
            return (struct usage){0};
        now.user_ns += times.user_ns;
        now.system_ns += times.system_ns;
        before.user_ns += first->user_ns;
        before.system_ns += first->system_ns;
    }
    if (now.user_ns < before.user_ns || now.system_ns < before.system_ns)
        return (struct usage){0};
    return (struct usage){true, now.user_ns - before.user_ns, now.system_ns - before.system_ns, 0};
}

/* The kernel's peak outlives an exec, so a small one may be that of the copy of fnstat. */
struct usage usage_of_child(const struct usage_start *start, const struct child *child)
{
    uint64_t peak = (uint64_t)child->usage.ru_maxrss * KIB;
    bool is_its_own = peak > start->peak_resident_bytes + TOUCHED_BEFORE_EXEC;

    return (struct usage){child->has_ended, timeval_ns(child->usage.ru_utime),
                          timeval_ns(child->usage.ru_stime), is_its_own ? peak : 0};
}
