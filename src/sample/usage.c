#include "usage.h"

#include <stdlib.h>
#include <unistd.h>

enum { FIRST_TIME_FIELD = 14, KIB = 1024, TOUCHED_BEFORE_EXEC = 2 << 20 };

static bool has_children(pid_t pid)
{
    tid_list threads = {0};
    struct error ignored; /* it has ended, which the caller will find */
    bool found = false;

    (void)proc_threads(pid, &threads, &ignored);
    array_each (tid, &threads)
        found |= file_read_number(0, "/proc/%d/task/%d/children", pid, *tid) != 0;
    array_free(&threads);
    return found;
}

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

/* A child's whole life is added when it is waited for, so older ones would bring in their past. */
struct usage_start usage_begin(pid_t pid)
{
    struct usage_start start = {.has_children = has_children(pid)};
    uint64_t kib = 0;

    start.usage = read_times(pid, !start.has_children);
    if (proc_status_number(pid, "VmHWM", 0, 10, &kib))
        start.usage.peak_resident_bytes = kib * KIB;
    return start;
}

struct usage usage_of_running(const struct usage_start *start, pid_t pid)
{
    struct usage usage = read_times(pid, !start->has_children);

    if (!usage.has_times || !start->usage.has_times)
        return (struct usage){0};
    usage.user_ns -= start->usage.user_ns;
    usage.system_ns -= start->usage.system_ns;
    return usage;
}

/* The kernel's peak outlives an exec, so a small one may be that of the copy of fnstat. */
struct usage usage_of_child(const struct usage_start *start, const struct child *child)
{
    uint64_t peak = (uint64_t)child->usage.ru_maxrss * KIB;
    bool is_its_own = peak > start->usage.peak_resident_bytes + TOUCHED_BEFORE_EXEC;

    return (struct usage){child->has_ended, timeval_ns(child->usage.ru_utime),
                          timeval_ns(child->usage.ru_stime), is_its_own ? peak : 0};
}
