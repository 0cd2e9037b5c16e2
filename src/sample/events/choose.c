/* Choosing the events, by what was asked for and what this machine allows. */
#include "sources.h"

#include "clock.h"

#include <stdlib.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

enum { SMALLEST_STACK = 8 << 10, LARGEST_STACK = 63 << 10, LARGEST_WAIT_STACK = 16 << 10 };
/* How long a ring should last a CPU, if nobody empties it. */
enum { RING_LASTS_MS = 60 };

/* The low bits of prev_state say how a thread sleeps; the next, that it was preempted. */
#define GOES_TO_SLEEP "prev_state & 255"

struct choice {
    struct sources *sources;
    const struct sample_request *request;
    struct profile *profile;
};

static void leave_out(struct choice *choice, enum profile_part part, const char *why)
{
    choice->profile->why_missing[part] = text_copy(why);
}

static void list_cpus(struct sources *sources)
{
    char *online = file_read_text("/sys/devices/system/cpu/online");
    const char *at = online;

    for (uint64_t first, last; parse_next_range(&at, &first, &last);)
        for (uint64_t cpu = first; cpu <= last; cpu++)
            array_push(&sources->cpus, (int)cpu);
    for (long cpu = 0; !online && cpu < sysconf(_SC_NPROCESSORS_CONF); cpu++)
        array_push(&sources->cpus, (int)cpu);
    free(online);
}

static struct sample_layout with_stack(const struct sample_request *request, uint64_t type)
{
    type |= COUNTER_RECORD_ID | PERF_SAMPLE_IP;
    if (request->callgraph == CALLGRAPH_FP)
        return (struct sample_layout){type | PERF_SAMPLE_CALLCHAIN, 0};
    if (request->callgraph == CALLGRAPH_NONE && !request->region_count)
        return (struct sample_layout){type | PERF_SAMPLE_REGS_USER, arch_sample_mask(true)};
    return (struct sample_layout){type | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
                                  arch_sample_mask(false)};
}

static struct sample_layout without_stack(uint64_t type)
{
    return with_stack(&(struct sample_request){.callgraph = CALLGRAPH_NONE}, type);
}

static void add_source(struct sources *sources, struct source source)
{
    struct perf_event_attr *attr = &source.attr;
    struct sample_layout layout = sources->layouts[source.channel];

    attr->size = sizeof *attr;
    attr->sample_type = source.is_only_leader ? COUNTER_RECORD_ID : layout.type;
    attr->sample_regs_user = source.is_only_leader ? 0 : layout.registers;
    attr->exclude_callchain_kernel = (layout.type & PERF_SAMPLE_CALLCHAIN) != 0;
    attr->sample_id_all = attr->inherit = attr->use_clockid = 1;
    attr->clockid = CLOCK_MONOTONIC;
    attr->read_format = PERF_FORMAT_LOST;
    array_push(&sources->all, source);
}

static void add_on_each_cpu(struct sources *sources, struct source source)
{
    for (source.cpu_index = 0; source.cpu_index < sources->cpus.count; source.cpu_index++)
        add_source(sources, source);
}

/* In user mode only, as the metrics' count of page faults is. */
static struct perf_event_attr software_event(uint64_t config)
{
    return (struct perf_event_attr){USER_MODE_EVENT(PERF_TYPE_SOFTWARE, config),
                                    .sample_period = 1};
}

/* Opens the sources from `first` on this process, and takes them back if one is refused. */
static bool try_sources(struct sources *sources, size_t first, struct error *err)
{
    int leader = -1;
    bool ok = true;

    for (size_t i = first; ok && i < sources->all.count; i++) {
        const struct source *source = &sources->all.items[i];
        struct perf_event_attr attr = source->attr;
        if (source->cpu_index != sources->all.items[first].cpu_index)
            continue;
        attr.disabled = leader < 0;
        attr.read_format = 0; /* older kernels lack it */

        int fd = counter_open(&attr, 0, sources->cpus.items[source->cpu_index], leader, err);
        ok = fd >= 0;
        if (leader >= 0)
            close(leader);
        leader = source->is_only_leader ? fd : -1;
        if (ok && leader < 0)
            close(fd);
    }
    if (!ok)
        sources->all.count = first;
    return ok;
}

static bool choose_ticks(struct choice *choice, struct error *err)
{
    struct sources *sources = choice->sources;
    struct source source = {.channel = CHANNEL_TICKS};

    sources->layouts[CHANNEL_TICKS] = with_stack(choice->request, 0);
    for (; source.cpu_index < sources->cpus.count; source.cpu_index++) {
        source.attr = (struct perf_event_attr){0};
        if (!counter_tick_event(sources->cpus.items[source.cpu_index], choice->request->frequency,
                                &source.attr, err))
            return false;
        add_source(sources, source);
    }
    if (source.attr.type == PERF_TYPE_SOFTWARE)
        sources->tick_ns = source.attr.sample_period;
    choice->profile->event = text_copy(sources->tick_ns ? "cpu-clock" : "cycles");
    return true;
}

static void choose_faults(struct choice *choice)
{
    if (choice->request->no_faults) {
        leave_out(choice, PART_FAULTS, "--no-faults was given");
        return;
    }
    choice->sources->layouts[CHANNEL_FAULTS].type =
        COUNTER_RECORD_ID | PERF_SAMPLE_IP | PERF_SAMPLE_ADDR;
    add_on_each_cpu(choice->sources, (struct source){software_event(PERF_COUNT_SW_PAGE_FAULTS),
                                                     .channel = CHANNEL_FAULTS});
    add_on_each_cpu(choice->sources, (struct source){software_event(PERF_COUNT_SW_PAGE_FAULTS_MAJ),
                                                     .channel = CHANNEL_FAULTS});
}

static bool add_accesses(struct choice *choice, struct error *why)
{
    const uint64_t fields = PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC;
    const struct sample_request *request = choice->request;
    struct sources *sources = choice->sources;
    struct access_events chosen = {0};
    size_t first = sources->all.count;

    sources->layouts[CHANNEL_ACCESSES] =
        request->region_count ? with_stack(request, fields) : without_stack(fields);
    for (size_t cpu = 0; cpu < sources->cpus.count; cpu++) {
        if (!counter_access_events(sources->cpus.items[cpu], request->access_period,
                                   request->least_latency, &chosen, why)) {
            sources->all.count = first;
            return false;
        }
        for (size_t i = 0; i < chosen.count; i++)
            add_source(sources, (struct source){chosen.events[i].attr, CHANNEL_ACCESSES, cpu,
                                                .is_only_leader = chosen.events[i].is_only_leader});
    }
    if (!chosen.count || !try_sources(sources, first, why))
        return false;
    choice->profile->access_source = text_copy(chosen.name);
    choice->profile->access_period = chosen.events[chosen.count - 1].attr.sample_period;
    choice->profile->access_quantum_ns = request->access_quantum_ns;
    return true;
}

static void choose_accesses(struct choice *choice)
{
    struct error why = {0};

    if (add_accesses(choice, &why))
        return;
    choice->sources->layouts[CHANNEL_ACCESSES].type = 0;
    leave_out(choice, PART_ACCESSES, why.text);
    if (choice->request->access_period || choice->request->least_latency ||
        choice->request->access_quantum_ns)
        say_note("memory accesses are not sampled: %s", why.text);
}

static bool add_scheduler(struct choice *choice, struct error *why)
{
    struct sources *sources = choice->sources;
    struct trace_field of_switch[] = {{.name = "prev_pid"}, {.name = "prev_state"}};
    struct trace_field of_wakeup = {.name = "pid"};
    struct source sleeps = {.channel = CHANNEL_TASKS, .filter = GOES_TO_SLEEP};
    struct source wakeups = {.channel = CHANNEL_TASKS};
    size_t first = sources->all.count;

    if (!counter_can_see_kernel(why) ||
        !counter_trace_event("sched:sched_switch", &sleeps.attr, of_switch, COUNT_OF(of_switch),
                             why) ||
        !counter_trace_event("sched:sched_wakeup", &wakeups.attr, &of_wakeup, 1, why))
        return false;
    add_on_each_cpu(sources, sleeps);
    add_on_each_cpu(sources, wakeups);
    /* Root is spared the trial, as closing a tracepoint's last event takes tens of milliseconds. */
    if (geteuid() != 0 && !try_sources(sources, first, why))
        return false;

    sources->scheduler = (struct scheduler_format){sleeps.attr.config, wakeups.attr.config,
                                                   of_switch[0], of_switch[1], of_wakeup};
    sleeps.channel = CHANNEL_WAITS;
    sources->layouts[CHANNEL_WAITS] = with_stack(choice->request, 0);
    add_on_each_cpu(sources, sleeps);
    return true;
}

static void choose_waits(struct choice *choice)
{
    static const enum profile_part parts[] = {PART_STATES, PART_WAIT_KINDS, PART_WAIT_STACKS};
    struct error why;

    for (size_t i = 0; choice->request->no_wait && i < COUNT_OF(parts); i++)
        leave_out(choice, parts[i], "--no-wait was given");
    if (choice->request->no_wait)
        return;
    choice->sources->has_scheduler = add_scheduler(choice, &why);
    if (!choice->sources->has_scheduler)
        leave_out(choice, PART_WAIT_KINDS, why.text);
}

/* It comes last, so that a child whose birth it reports has inherited all the others. */
static void choose_tasks(struct choice *choice)
{
    struct perf_event_attr attr = software_event(PERF_COUNT_SW_DUMMY);

    attr.task = attr.comm = attr.comm_exec = attr.mmap = attr.mmap2 = attr.build_id = 1;
    attr.mmap_data = !choice->request->no_faults || choice->profile->access_source;
    attr.context_switch = !choice->request->no_wait;
    add_on_each_cpu(choice->sources, (struct source){attr, .channel = CHANNEL_TASKS});
}

static void size_stacks(struct sources *sources, unsigned frequency)
{
    size_t samples_in_ring = MAX(1, (size_t)frequency * RING_LASTS_MS / 1000);
    size_t size = rings_size(sources->rings, CHANNEL_TICKS) / samples_in_ring / 1024 * 1024;

    size = MIN(size, rings_size(sources->rings, CHANNEL_TICKS) / 8);
    size = MAX(MIN(size, LARGEST_STACK), SMALLEST_STACK);
    say_verbose("%zu KiB of ring for each CPU's samples, and up to %zu KiB of stack in each",
                rings_size(sources->rings, CHANNEL_TICKS) / 1024, size / 1024);
    array_each (source, &sources->all)
        if (source->attr.sample_type & PERF_SAMPLE_STACK_USER)
            source->attr.sample_stack_user =
                (uint32_t)(source->channel == CHANNEL_TICKS ? size : MIN(size, LARGEST_WAIT_STACK));
}

bool sources_prepare(struct sources *sources, const struct sample_request *request,
                     struct profile *profile, struct error *err)
{
    struct choice choice = {sources, request, profile};
    struct error why;

    list_cpus(sources);
    sources->layouts[CHANNEL_TASKS].type = COUNTER_RECORD_ID | PERF_SAMPLE_RAW;
    if (!choose_ticks(&choice, err))
        return false;
    if (!counter_can_see_kernel(&why))
        leave_out(&choice, PART_KERNEL, why.text);
    if (request->callgraph == CALLGRAPH_NONE)
        leave_out(&choice, PART_STACKS, "--callgraph none was given");
    choose_faults(&choice);
    choose_accesses(&choice);
    choose_waits(&choice);
    choose_tasks(&choice);

    sources->rings = rings_open(sources->layouts, sources->cpus.items, sources->cpus.count, err);
    if (sources->rings)
        size_stacks(sources, request->frequency);
    return sources->rings != NULL;
}
