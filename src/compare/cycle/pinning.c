/* Which CPUs the runs get. Pinning steadies a serial program, but takes from a parallel one the
 * very thing that it is to be measured for. A program may count its CPUs before it starts any
 * thread, so only a run that has them all can tell which kind it is. */
#include "state.h"

#include <stdlib.h>
#include <sys/param.h>

static bool make_pinned_jobs(struct cycle *cycle, size_t wanted, struct error *err)
{
    core_list cores = {0};
    cpu_set_t allowed;

    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return error_from_errno(err, "cannot learn which CPUs are allowed (--no-pin does without)");
    cycle_find_cores("/sys/devices", &allowed, &cores);
    if (wanted > cores.count)
        say_note("%zu jobs would disturb each other on %zu physical %s, so there %s only %zu; "
                 "--no-pin runs them all",
                 wanted, cores.count, cores.count == 1 ? "core" : "cores",
                 cores.count == 1 ? "is" : "are", cores.count);
    for (size_t i = 0; i < MIN(wanted, cores.count); i++) {
        array_push(&cycle->jobs, {.cpu = cores.items[i].cpu});
        if (cores.items[i].is_small != cores.items[0].is_small)
            say_note("the jobs are on two kinds of core, which differ in speed; see the column "
                     "`cpu`, or use fewer");
    }
    array_free(&cores);
    /* With no times to spoil, one CPU is best: counts there depend less on the machine. */
    if (!cycle->request->pin && !cycle->request->counters->time_unavailable &&
        CPU_COUNT(&allowed) > 1)
        cycle->pinning = PINNING_UNDECIDED;
    return true;
}

bool pinning_make_jobs(struct cycle *cycle, struct error *err)
{
    const struct cycle_request *request = cycle->request;
    size_t wanted = MIN(request->jobs, request->runs);

    cycle->pinning = PINNING_AS_ASKED;
    if (!request->no_pin)
        return make_pinned_jobs(cycle, wanted, err);
    while (cycle->jobs.count < wanted)
        array_push(&cycle->jobs, {.cpu = NO_CPU});
    return true;
}

static bool has_every_cpu(const struct cycle *cycle)
{
    return cycle->pinning == PINNING_UNDECIDED || cycle->pinning == PINNING_PARALLEL;
}

bool pinning_lets_start(const struct cycle *cycle, const struct job *job)
{
    array_each (other, &cycle->jobs)
        if (has_every_cpu(cycle) && other != job && other->round)
            return false;
    return true;
}

int pinning_cpu(const struct cycle *cycle, const struct job *job)
{
    return has_every_cpu(cycle) ? NO_CPU : job->cpu;
}

void pinning_learn(struct cycle *cycle, const struct round *round)
{
    bool is_parallel = round->runs[BASE].may_be_parallel || round->runs[NEW].may_be_parallel;

    if (cycle->pinning == PINNING_AS_ASKED || cycle->pinning == PINNING_PARALLEL)
        return;
    cycle->pinning = is_parallel ? PINNING_PARALLEL : PINNING_SERIAL;
    if (!is_parallel)
        return;
    progress_clear(&cycle->progress);
    say_note("the program has several threads or processes, so %s has every CPU%s; --pin makes "
             "them take turns on one",
             round->cpu == NO_CPU ? "each run" : "from here on each run",
             cycle->jobs.count > 1 ? ", and only one runs at a time" : "");
}
