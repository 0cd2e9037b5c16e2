/* Plain sentences about a profile. Each rule is silent unless it has all that it needs, and enough
 * of it. docs/reference/exports.md lists the thresholds. */
#include "output/wording.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* Below these, there is too little to go by. */
enum { FEWEST_SAMPLES = 50, SHORTEST_NS = MILLISECONDS(50), FEWEST_CYCLES = 100000000 };

/* In percent. */
enum {
    MOSTLY = 50,        /* of the run, idle; of the samples, in one function */
    SOME_IO = 20,       /* of the run */
    STARVED = 25,       /* of the time running or ready to */
    MUCH_KERNEL = 30,   /* of the CPU time */
    MANY_TRUNCATED = 10 /* of the samples */
};

#define LOW_IPC 1.0
#define MANY_LLC_MISSES 5.0 /* in 1000 instructions */

enum { WIDEST_NAME = 60 };

/* A count that is high for its divisor. The sentence is `before`, the rate, and `after`. */
static const struct rate_rule {
    enum metric_input count, divisor;
    double scale, from;
    uint64_t fewest; /* of the count */
    const char *before, *after;
} rate_rules[] = {
    {INPUT_PAGE_FAULTS, INPUT_CPU_TIME, SECONDS(1), 50000, 10000,
     "Heavy page faulting: ", " faults for each second of CPU time"},
    {INPUT_MAJOR_FAULTS, INPUT_ELAPSED, SECONDS(1), 100, 100,
     "Paging from disk: ", " major faults a second"},
    {INPUT_CONTEXT_SWITCHES, INPUT_CPU_TIME, SECONDS(1), 20000, 10000,
     "Frequent context switches: ", " for each second of CPU time"},
    {INPUT_BRANCH_MISSES, INPUT_BRANCHES, 100, 5, 1000000,
     "Many mispredicted branches: ", "% of all branches"},
    {INPUT_DTLB_MISSES, INPUT_LOADS, 100, 2, 1000000,
     "Many TLB misses: ", " for every 100 loads; huge pages may help"},
    {INPUT_FRONTEND_STALLS, INPUT_SLOTS, 100, 30, 30000000,
     "Frontend bound: the pipeline had no instruction to issue ", "% of the time"},
    {INPUT_BACKEND_STALLS, INPUT_SLOTS, 100, 60, 60000000,
     "Backend bound: the pipeline waited for memory or an execution unit ", "% of the time"},
};

struct observer {
    const struct profile *profile;
    const struct function_cost *costs;
    text_list *out;
};

enum scope { OF_SAMPLES, OF_PROGRAM };

PRINTF_LIKE(3)
static void observe(const struct observer *observer, enum scope scope, const char *format, ...)
{
    const char *where = scope == OF_PROGRAM ? " (in the whole program)" : " (inside the regions)";
    va_list args;

    va_start(args, format);
    char *sentence = text_vformat(format, args);
    va_end(args);
    text_append(&sentence, "%s.", observer->profile->regions.count ? where : "");
    array_push(observer->out, sentence);
}

/* NAN, which passes no threshold, if there is no whole. */
static double percent(double part, double whole)
{
    return whole > 0 ? 100 * part / whole : NAN;
}

/* NAN if it is missing. */
static double count_of(const struct profile *profile, enum metric_input input)
{
    const struct metric_count *count = &profile->counts.of[input];

    return count->certainty == VALUE_MISSING ? NAN : (double)count->value;
}

static uint32_t function_named(const struct profile *profile, const char *name)
{
    for (uint32_t function = 0; function < profile->functions.count; function++)
        if (strcmp(profile->functions.items[function].name, name) == 0)
            return function;
    return PROFILE_NONE;
}

/* ", most of them in NAME" if one function has most of the sums, else "". Frees the sums. */
static char *name_the_most(const struct profile *profile, struct sums *by_function,
                           const char *words)
{
    char *clause = NULL;
    uint64_t all = 0;

    array_each (row, &by_function->rows)
        all += row->amount;
    array_each (row, &by_function->rows) {
        if (clause || row->key == PROFILE_NONE || row->amount <= all / 2)
            continue;
        char *name = text_shortened(profile->functions.items[row->key].name, WIDEST_NAME);
        clause = text_format(", %s %s", words, name);
        free(name);
    }
    sums_free(by_function);
    return clause ? clause : text_copy("");
}

/* ---- Waiting ---- */

struct idleness {
    double idle, blocked, untold; /* the last two are parts of the first */
    double running, ready;        /* summed over the threads */
};

/* Only time in which no thread could run is idle, so idle workers beside a busy one, or a parent
 * that waits for its child, count for nothing. Threads are taken to overlap as little as they can
 * within a slice, which errs on the side of busy. */
static struct idleness measure_idleness(const struct profile *profile)
{
    struct profile_timeline timeline;
    struct idleness sum = {0};

    profile_slice_up(profile, &timeline);
    for (size_t i = 0; i < timeline.count; i++) {
        const double *ns = timeline.slices[i].ns;
        double busy = ns[STATE_ON_CPU] + ns[STATE_RUNNABLE] + ns[STATE_UNKNOWN];
        double waiting = ns[STATE_ASLEEP] + ns[STATE_BLOCKED] + ns[STATE_WAITING];
        double idle = MIN(waiting, MAX(0, (double)timeline.slices[i].length_ns - busy));

        sum.idle += idle;
        sum.blocked += MIN(idle, ns[STATE_BLOCKED]);
        sum.untold += MIN(idle, ns[STATE_WAITING]);
        sum.running += ns[STATE_ON_CPU] + ns[STATE_UNKNOWN];
        sum.ready += ns[STATE_RUNNABLE];
    }
    return sum;
}

static void observe_waiting(const struct observer *observer)
{
    const struct profile *profile = observer->profile;
    double duration = (double)profile->duration_ns;

    if (profile->why_missing[PART_STATES] || profile->duration_ns < SHORTEST_NS)
        return;

    struct idleness sum = measure_idleness(profile);
    double idle = percent(sum.idle, duration), blocked = percent(sum.blocked, duration);
    double asleep = idle - blocked - percent(sum.untold, duration);
    double starved = percent(sum.ready, sum.ready + sum.running);

    if (blocked < MOSTLY && asleep > MOSTLY)
        observe(observer, OF_PROGRAM,
                "Mostly asleep: for %.0f%% of the run every thread was waiting for a timer, a "
                "lock, a pipe, a socket or the like",
                asleep);
    else if (blocked <= MOSTLY && idle > MOSTLY)
        observe(observer, OF_PROGRAM,
                "Mostly waiting: for %.0f%% of the run every thread was asleep or blocked on I/O",
                idle);
    if (blocked >= SOME_IO)
        observe(
            observer, OF_PROGRAM,
            "%s waiting for I/O: for %.0f%% of the run a thread was blocked and none was running",
            blocked > MOSTLY ? "Mostly" : "Often", blocked);
    if (starved >= STARVED && sum.ready >= SHORTEST_NS)
        observe(observer, OF_PROGRAM,
                "Short of CPUs: threads waited for one for %.0f%% of the time that they were ready "
                "to run",
                starved);
}

/* ---- Samples ---- */

static double percent_of_samples(const struct profile *profile, uint64_t count)
{
    size_t all = profile->samples.count;

    return all >= FEWEST_SAMPLES ? percent((double)count, (double)all) : NAN;
}

static void observe_hotspot(const struct observer *observer)
{
    const struct profile *profile = observer->profile;

    for (size_t i = 0; i < profile->functions.count; i++) {
        const char *name = profile->functions.items[i].name;
        double share = percent_of_samples(profile, observer->costs[i].self);

        if (!(share > MOSTLY) || *name == '[') /* such as [kernel], which is many functions */
            continue;
        char *shown = text_shortened(name, WIDEST_NAME);
        observe(observer, OF_SAMPLES,
                "One function dominates: %.0f%% of the %ssamples are in %s itself", share,
                profile->why_missing[PART_KERNEL] ? "user-mode " : "", shown);
        free(shown);
    }
}

static void observe_truncation(const struct observer *observer)
{
    const struct profile *profile = observer->profile;
    uint32_t root = function_named(profile, PROFILE_TRUNCATED);

    if (root == PROFILE_NONE || profile->why_missing[PART_STACKS])
        return;

    double share = percent_of_samples(profile, observer->costs[root].total);
    if (share >= MANY_TRUNCATED)
        observe(observer, OF_SAMPLES,
                "Outer functions' totals are too low: %.0f%% of the stacks are cut short", share);
}

static char *name_kernel_caller(const struct profile *profile, uint32_t kernel)
{
    struct sums callers = {0};

    array_each (sample, &profile->samples) {
        uint32_t parent = profile->stacks.items[sample->stack].parent;
        if (profile_leaf(profile, sample->stack) == kernel)
            sums_add(&callers, parent == PROFILE_NONE ? parent : profile_leaf(profile, parent), 1);
    }
    return name_the_most(profile, &callers, "most of them entered from");
}

static void observe_kernel(const struct observer *observer)
{
    const struct profile *profile = observer->profile;
    uint32_t kernel = function_named(profile, PROFILE_KERNEL);
    double system = count_of(profile, INPUT_SYSTEM_TIME);
    double both = system + count_of(profile, INPUT_USER_TIME);

    if (profile->why_missing[PART_KERNEL] && both >= SHORTEST_NS &&
        percent(system, both) >= MUCH_KERNEL)
        observe(observer, OF_PROGRAM,
                "Much time in the kernel, which the samples leave out: %.0f%% of the CPU time",
                percent(system, both));
    if (profile->why_missing[PART_KERNEL] || kernel == PROFILE_NONE)
        return;

    double share = percent_of_samples(profile, observer->costs[kernel].self);
    if (share >= MUCH_KERNEL) {
        char *caller = name_kernel_caller(profile, kernel);
        observe(observer, OF_SAMPLES, "Much time in the kernel: %.0f%% of the samples%s", share,
                caller);
        free(caller);
    }
}

/* ---- Counts ---- */

static void observe_rate(const struct observer *observer, const struct rate_rule *rule)
{
    const struct profile *profile = observer->profile;
    double count = count_of(profile, rule->count), divisor = count_of(profile, rule->divisor);
    double rate = divisor > 0 ? count * rule->scale / divisor : NAN;
    struct sums by_function = {0};

    if (!(rate >= rule->from && count >= (double)rule->fewest))
        return;
    if (rule->count == INPUT_PAGE_FAULTS)
        profile_sum_faults(profile, &by_function);

    char *where = name_the_most(profile, &by_function, "most of them in");
    char *number = metric_format_amount(METRIC_COUNT, round(rate));
    observe(observer, OF_PROGRAM, "%s%s%s%s", rule->before, number, rule->after, where);
    free(number);
    free(where);
}

static void observe_memory(const struct observer *observer)
{
    double cycles = count_of(observer->profile, INPUT_CYCLES);
    double instructions = count_of(observer->profile, INPUT_INSTRUCTIONS);
    double misses = 10 * percent(count_of(observer->profile, INPUT_LLC_MISSES), instructions);

    if (cycles >= FEWEST_CYCLES && instructions / cycles < LOW_IPC && misses >= MANY_LLC_MISSES)
        observe(observer, OF_PROGRAM,
                "Probably waiting for memory: IPC is %.2f, with %.0f last-level cache misses in "
                "every 1000 instructions",
                instructions / cycles, misses);
}

void profile_observe(const struct profile *profile, text_list *out)
{
    struct function_cost *costs = profile_function_costs(profile);
    struct observer observer = {profile, costs, out};

    observe_waiting(&observer);
    observe_hotspot(&observer);
    observe_kernel(&observer);
    observe_memory(&observer);
    for (size_t i = 0; i < COUNT_OF(rate_rules); i++)
        observe_rate(&observer, &rate_rules[i]);
    observe_truncation(&observer);
    free(costs);
}
