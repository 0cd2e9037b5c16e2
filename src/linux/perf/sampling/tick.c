/* The event whose ticks are a profile's samples. */
#include "linux/perf.h"
#include "linux/perf/backend.h"
#include "linux/perf/event.h"
#include "linux/perf/sampling.h"

#include <sys/param.h>
#include <time.h>

enum {
    CALIBRATION_NS = MILLISECONDS(2),
    LEAST_CYCLES_A_SECOND = 50 * 1000 * 1000,
};

bool counter_can_see_kernel(struct error *why_not)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY};

    return counter_try(&attr, why_not);
}

static uint64_t thread_time_ns(void)
{
    struct timespec now = {0};

    (void)clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now); /* this clock always exists */
    return timespec_ns(now);
}

/* Mostly in user mode, where cycles are counted. */
static void spin(void *spent_ns)
{
    uint64_t before = thread_time_ns(), end = clock_now_ns() + CALIBRATION_NS;

    while (clock_now_ns() < end)
        for (volatile int turn = 0; turn < 10000; turn++) {
        }
    *(uint64_t *)spent_ns = thread_time_ns() - before;
}

/* A busy core runs near its top speed, which it may not have reached during a short trial.
 * 0 if cycles do not tick, as under a hypervisor that only pretends to have counters. */
static uint64_t cycles_a_second(void)
{
    uint64_t cycles = 0, spent_ns = 0;
    struct error absent;

    if (!counter_measure("cpu-cycles", spin, &spent_ns, &cycles, &absent) || spent_ns == 0)
        return 0;
    uint64_t measured = cycles * SECONDS(1) / spent_ns;
    if (measured < LEAST_CYCLES_A_SECOND)
        return 0;
    int64_t top_khz = file_read_number(0, "/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq");
    return MAX(measured, (uint64_t)top_khz * 1000);
}

static bool settle_precision(struct perf_event_attr *attr)
{
    struct perf_event_attr trial = *attr;
    struct error refusal;

    trial.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN;
    trial.exclude_callchain_kernel = 1;
    for (int precision = arch_best_precision(perf_backend.processor()); precision >= 0;
         precision--) {
        trial.precise_ip = attr->precise_ip = precision;
        if (counter_try(&trial, &refusal))
            return true;
    }
    return false;
}

/* All kinds of core have cycles or none does, so that no profile mixes two units. */
static bool choose_cycles(unsigned frequency, unsigned levels, struct event *tick)
{
    uint64_t rate = cycles_a_second();
    /* Pinned, so that it does not take turns with the metrics' counters. */
    struct perf_event_attr attr = {.type = PERF_TYPE_HARDWARE,
                                   .config = PERF_COUNT_HW_CPU_CYCLES,
                                   .sample_period = MAX(1, rate / frequency),
                                   .pinned = 1};

    if (!rate)
        return false;
    pmu_place(&attr, true, tick);
    event_set_levels(tick, levels);
    for (unsigned kind = 0; kind < CORE_KINDS; kind++)
        if (tick->kinds & 1U << kind && !settle_precision(&tick->attr[kind]))
            return false;
    return true;
}

static bool choose_tick(unsigned frequency, struct event *tick, struct error *err)
{
    unsigned levels = counter_can_see_kernel(err) ? LEVEL_USER | LEVEL_KERNEL : LEVEL_USER;
    struct perf_event_attr clock = {.type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_CPU_CLOCK,
                                    .sample_period = SECONDS(1) / frequency};

    if (choose_cycles(frequency, levels, tick))
        return true;
    pmu_place(&clock, true, tick);
    event_set_levels(tick, levels);
    return counter_try(event_attr(tick), err);
}

bool counter_tick_event(int cpu, unsigned frequency, struct perf_event_attr *attr,
                        struct error *err)
{
    /* Chosen once, so that every CPU has the same period. */
    static struct event tick;
    static unsigned chosen_for, chosen_on;

    if (frequency == 0 || frequency > SECONDS(1))
        return error_set(err, "cannot sample %u times a second", frequency);
    if (chosen_for != frequency || chosen_on != perf_backend.serial) {
        chosen_for = 0;
        if (!choose_tick(frequency, &tick, err))
            return false;
        chosen_for = frequency;
        chosen_on = perf_backend.serial;
    }
    *attr = tick.attr[tick.home == HOME_CORE ? pmu_core_kind_of(cpu) : 0];
    return true;
}
