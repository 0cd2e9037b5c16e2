/* A whole program's counters: inherited groups, read once when it has ended. */
#include "linux/perf/counters.h"
#include "linux/proc.h"
#include "setup.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

struct program_counters {
    const struct counter_plan *plan;
    ARRAY(struct group *) groups;
    uint64_t switches_before_exec;
};

static void lose_column(struct counter_plan *plan, unsigned column, const char *cause)
{
    array_each (event, &plan->events) {
        if (!event->unavailable && event->column == column) {
            event->unavailable = text_copy(cause);
            event->column = event->enabled_column = 0;
        }
    }
}

struct program_counters *program_counters_open(struct counter_plan *plan, pid_t child,
                                               struct error *err)
{
    struct program_counters *counters = must_alloc(1, sizeof *counters);
    struct error cause;

    counters->plan = plan;
    array_each (layout, &plan->setup->groups) {
        struct group *group = group_open(layout, child, SCOPE_PROGRAM, &cause);
        if (group) {
            array_push(&counters->groups, group);
            continue;
        }
        array_each (member, &layout->members)
            lose_column(plan, member->column, cause.text);
    }
    /* Switch records follow one thread. For context switches there is rusage instead. */
    array_each (source, &plan->setup->switch_columns) {
        if (source->from_records && source->is_migrations)
            lose_column(plan, source->column,
                        "in a whole program it needs counting in the kernel; name a region, use "
                        "sudo, or run `sudo sysctl kernel.perf_event_paranoid=1`");
        else if (source->from_records &&
                 !proc_context_switches(child, &counters->switches_before_exec))
            lose_column(plan, source->column, "the program's status in /proc cannot be read");
    }
    if (plan_report_losses(plan, err))
        return counters;
    program_counters_close(counters);
    return NULL;
}

bool program_counters_read(struct program_counters *counters, const struct rusage *usage,
                           uint64_t *columns, struct error *err)
{
    const struct counter_plan *plan = counters->plan;
    uint64_t switches = (uint64_t)(usage->ru_nvcsw + usage->ru_nivcsw);

    memset(columns + 1, 0, (plan->column_count - 1) * sizeof *columns);
    array_each (group, &counters->groups)
        if (!group_read(*group, GROUP_TAKE, columns, err))
            return false;
    array_each (source, &plan->setup->switch_columns)
        if (!source->is_migrations && switches > counters->switches_before_exec)
            columns[source->column] = switches - counters->switches_before_exec;
    return true;
}

void program_counters_close(struct program_counters *counters)
{
    if (!counters)
        return;
    array_each (group, &counters->groups)
        group_close(*group);
    array_free(&counters->groups);
    free(counters);
}
