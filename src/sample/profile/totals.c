/* A finished profile's counts, what a sample is worth, and the notes on how far to trust it. */
#include "sample/session.h"

#include <inttypes.h>
#include <stdlib.h>

enum { LEAST_MISSED_SAMPLES = 20, LEAST_MISSED_MS = 30 };

#define NO_STAT "--no-stat was given"
#define LOST_SWITCHES "some records of context switches were lost"

/* Records show these too, and stand in for counters that could not be had. */
static const enum metric_input recorded[] = {INPUT_CPU_TIME, INPUT_CONTEXT_SWITCHES,
                                             INPUT_MIGRATIONS, INPUT_PAGE_FAULTS,
                                             INPUT_MAJOR_FAULTS};

static bool is_missing(const struct metric_counts *counts, enum metric_input input)
{
    return counts->of[input].certainty == VALUE_MISSING;
}

static void set_from_records(const struct session *session, struct metric_counts *counts,
                             enum metric_input input, uint64_t value)
{
    if (session->profile->lost_records)
        metric_counts_estimate(counts, input, value, LOST_SWITCHES);
    else
        metric_counts_set(counts, input, value);
}

static void fill_from_records(const struct session *session, struct metric_counts *counts,
                              enum metric_input input, uint64_t value)
{
    bool is_of_faults = input == INPUT_PAGE_FAULTS || input == INPUT_MAJOR_FAULTS;
    bool is_unseen = is_of_faults ? session->request->no_faults || session->lost_faults
                                  : session->request->no_wait;

    if (!is_unseen && is_missing(counts, input))
        set_from_records(session, counts, input, value);
}

static void fill_thread_counts(struct session *session, uint64_t sums[METRIC_INPUTS])
{
    struct profile *profile = session->profile;
    struct state_times *times = profile_thread_times(profile);

    for (uint32_t index = 0; index < profile->threads.count; index++) {
        struct profile_thread *thread = &profile->threads.items[index];
        struct metric_counts of_records = thread->counts;

        metric_counts_init(&thread->counts);
        if (session->inherited)
            inherited_thread_counts(session->inherited, index, &thread->counts);
        of_records.of[INPUT_CPU_TIME].value = times[index].ns[STATE_ON_CPU];
        for (size_t i = 0; i < COUNT_OF(recorded); i++) {
            uint64_t value = of_records.of[recorded[i]].value;
            fill_from_records(session, &thread->counts, recorded[i], value);
            sums[recorded[i]] += value;
        }
        set_from_records(session, &thread->counts, INPUT_ELAPSED,
                         thread->ended_ns - thread->began_ns);
        for (enum metric_input input = 0; input < METRIC_INPUTS; input++) {
            free(thread->counts.of[input].reason);
            thread->counts.of[input].reason = NULL;
        }
    }
    free(times);
}

static bool has_several_processes(const struct profile *profile)
{
    array_each (thread, &profile->threads)
        if (thread->pid != profile->threads.items->pid)
            return true;
    return false;
}

/* NULL if user and system time cover the whole program. */
static const char *why_no_split(const struct profile *profile, struct usage usage)
{
    const struct metric_counts *counts = &profile->counts;
    uint64_t covered_ns = usage.user_ns + usage.system_ns + MILLISECONDS(LEAST_MISSED_MS);

    if (!usage.has_times)
        return "the kernel gives it only for a process that is there to ask, or that fnstat "
               "waited for";
    if (has_several_processes(profile) && !is_missing(counts, INPUT_CPU_TIME) &&
        covered_ns < counts->of[INPUT_CPU_TIME].value / 5 * 4)
        return "the kernel gives it only for children that were waited for, and much of the CPU "
               "time is not theirs";
    return NULL;
}

static void fill_split(struct profile *profile, struct usage usage)
{
    const char *why_not = why_no_split(profile, usage);

    if (why_not) {
        metric_counts_lose(&profile->counts, INPUT_USER_TIME, why_not);
        metric_counts_lose(&profile->counts, INPUT_SYSTEM_TIME, why_not);
    } else {
        metric_counts_set(&profile->counts, INPUT_USER_TIME, usage.user_ns);
        metric_counts_set(&profile->counts, INPUT_SYSTEM_TIME, usage.system_ns);
    }
}

static void fill_counts(struct session *session)
{
    struct metric_counts *counts = &session->profile->counts;
    uint64_t sums[METRIC_INPUTS] = {0};

    fill_thread_counts(session, sums);
    if (session->inherited)
        inherited_total(session->inherited, counts);
    for (enum metric_input input = 0; !session->inherited && input < METRIC_INPUTS; input++)
        metric_counts_lose(counts, input, NO_STAT);
    if (!session->inherited)
        session->profile->why_missing[PART_THREAD_COUNTERS] = text_copy(NO_STAT);
    for (size_t i = 0; i < COUNT_OF(recorded); i++)
        fill_from_records(session, counts, recorded[i], sums[recorded[i]]);
    /* A command's time starts at its exec, a little after the profile's. */
    metric_counts_set(counts, INPUT_ELAPSED,
                      session->profile->duration_ns - session->profile->threads.items->began_ns);
}

/* The CPU time that samples can fall in; 0 if it is not known. */
static uint64_t time_sampled(const struct profile *profile)
{
    const struct metric_counts *counts = &profile->counts;
    uint64_t user_ns = counts->of[INPUT_USER_TIME].value;
    uint64_t both_ns = user_ns + counts->of[INPUT_SYSTEM_TIME].value;
    uint64_t cpu_ns =
        is_missing(counts, INPUT_CPU_TIME) ? both_ns : counts->of[INPUT_CPU_TIME].value;

    if (!profile->why_missing[PART_KERNEL])
        return cpu_ns;
    return both_ns ? (uint64_t)((double)cpu_ns * (double)user_ns / (double)both_ns) : 0;
}

static void weigh_samples(struct session *session)
{
    struct profile *profile = session->profile;
    uint64_t taken = profile->samples.count + profile->samples_outside + profile->lost_samples;
    uint64_t sampled_ns = time_sampled(profile);

    profile->sample_ns = session->sources.tick_ns;
    if (!profile->sample_ns)
        profile->sample_ns = taken >= LEAST_MISSED_SAMPLES && sampled_ns >= taken
                                 ? sampled_ns / taken
                                 : SECONDS(1) / profile->frequency;

    uint64_t expected = sampled_ns / profile->sample_ns;
    if (session->was_throttled)
        tables_note(&session->tables, "the kernel held sampling back, so times are too low; use a "
                                      "lower --freq");
    else if (expected > taken + LEAST_MISSED_SAMPLES && taken < expected / 5 * 4)
        tables_note(&session->tables,
                    "samples stand for only %" PRIu64 "%% of the CPU time: a thread gives none "
                    "until it has run for a whole period, nor does a virtual CPU that is held up",
                    100 * taken / expected);
}

static void note_losses(struct session *session)
{
    struct profile *profile = session->profile;
    struct tables *tables = &session->tables;

    if (session->truncated_samples > profile->samples.count / 20 + 1)
        tables_note(tables,
                    "%" PRIu64 " of %zu stacks are cut short, under " PROFILE_TRUNCATED
                    ", so their callers' totals are too low: they are deeper than the part that is "
                    "copied, or pass through code with no unwind table",
                    session->truncated_samples, profile->samples.count);
    if (session->undecided_samples)
        tables_note(tables,
                    "%" PRIu64 " samples were left out that may be inside the region: their stacks "
                    "are cut short",
                    session->undecided_samples);
    if (session->lost_faults)
        tables_note(tables,
                    "%" PRIu64 " page faults came too fast to be placed by function and mapping",
                    session->lost_faults);
    if (session->lost_accesses)
        tables_note(tables,
                    "%" PRIu64 " samples of memory accesses were lost; use a larger --mem-period",
                    session->lost_accesses);
    if (session->has_borrowed_stacks)
        tables_note(tables, "the stacks of brief waits are sampled, so their shares are estimates");
    if (!session->sources.has_scheduler && sleepers_refusal(session->sleepers))
        profile->why_missing[PART_WAIT_STACKS] =
            text_format("%s; use sudo", sleepers_refusal(session->sleepers));
}

/* The costs are a virtual machine's. A new thread gets its own tracepoints on each CPU. */
static void note_disturbance(struct session *session)
{
    enum { SWITCH_NS = 4000, BIRTH_NS_ON_A_CPU = 120000, LEAST_MS = 50 };
    const struct profile *profile = session->profile;
    uint64_t cost_ns = profile->counts.of[INPUT_CONTEXT_SWITCHES].value * SWITCH_NS +
                       session->births * session->sources.cpus.count * BIRTH_NS_ON_A_CPU;

    if (session->sources.has_scheduler && cost_ns > MILLISECONDS(LEAST_MS) &&
        cost_ns > profile->counts.of[INPUT_CPU_TIME].value / 5)
        tables_note(&session->tables,
                    "the program switches or starts threads so often that following its waits "
                    "adds much to its time in the kernel; --no-wait leaves that out");
}

void totals_fill_in(struct session *session, struct usage usage)
{
    fill_counts(session);
    fill_split(session->profile, usage);
    weigh_samples(session);
    note_losses(session);
    note_disturbance(session);
}
