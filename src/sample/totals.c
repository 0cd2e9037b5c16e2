/* A finished profile's counts, what a sample is worth, and the notes on how far to trust it. */
#include "session.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum { FIRST_TIME_FIELD = 14, LEAST_MISSED_SAMPLES = 20 };

#define NO_STAT "--no-stat was given"
#define LOST_SWITCHES "some records of context switches were lost"

struct cpu_times cpu_times_of_process(pid_t pid)
{
    char *facts = file_read_text("/proc/%d/stat", pid);
    char *at = facts ? strrchr(facts, ')') : NULL;
    uint64_t tick_ns = MILLISECONDS(1000) / (uint64_t)sysconf(_SC_CLK_TCK);
    struct cpu_times times = {0};

    for (int field = 2; at && field < FIRST_TIME_FIELD; field++)
        at = strchr(at + 1, ' ');
    for (int is_of_children = 0; at && is_of_children < 2; is_of_children++) {
        times.user_ns += strtoull(at, &at, 10) * tick_ns;
        times.system_ns += strtoull(at, &at, 10) * tick_ns;
        times.are_known = true;
    }
    free(facts);
    return times;
}

static bool is_missing(const struct metric_counts *counts, enum metric_input input)
{
    return counts->of[input].certainty == VALUE_MISSING;
}

/* What the switch records show stands in for counters that could not be had. */
static void fill_from_switches(const struct session *session, struct metric_counts *counts,
                               enum metric_input input, uint64_t value)
{
    if (session->request->no_wait || !is_missing(counts, input))
        return;
    if (session->profile->lost_records)
        metric_counts_estimate(counts, input, value, LOST_SWITCHES);
    else
        metric_counts_set(counts, input, value);
}

static void fill_thread_counts(struct session *session, uint64_t sums[METRIC_INPUTS])
{
    static const enum metric_input seen[] = {INPUT_CPU_TIME, INPUT_CONTEXT_SWITCHES,
                                             INPUT_MIGRATIONS};
    struct profile *profile = session->profile;
    struct state_times *times = profile_thread_times(profile);

    for (uint32_t index = 0; index < profile->threads.count; index++) {
        struct profile_thread *thread = &profile->threads.items[index];
        struct metric_counts of_switches = thread->counts;

        metric_counts_init(&thread->counts);
        if (session->family)
            family_thread_counts(session->family, index, &thread->counts);
        of_switches.of[INPUT_CPU_TIME].value = times[index].ns[STATE_ON_CPU];
        for (size_t i = 0; i < COUNT_OF(seen); i++) {
            fill_from_switches(session, &thread->counts, seen[i], of_switches.of[seen[i]].value);
            sums[seen[i]] += of_switches.of[seen[i]].value;
        }
        metric_counts_set(&thread->counts, INPUT_ELAPSED, thread->ended_ns - thread->began_ns);
        for (enum metric_input input = 0; input < METRIC_INPUTS; input++) {
            free(thread->counts.of[input].reason);
            thread->counts.of[input].reason = NULL;
        }
    }
    free(times);
}

static void fill_counts(struct session *session, struct cpu_times times)
{
    static const enum metric_input split[] = {INPUT_USER_TIME, INPUT_SYSTEM_TIME};
    struct metric_counts *counts = &session->profile->counts;
    uint64_t sums[METRIC_INPUTS] = {0};

    fill_thread_counts(session, sums);
    if (session->family)
        family_total(session->family, counts);
    for (enum metric_input input = 0; !session->family && input < METRIC_INPUTS; input++)
        metric_counts_lose(counts, input, NO_STAT);
    if (!session->family)
        session->profile->why_missing[PART_THREAD_COUNTERS] = text_copy(NO_STAT);
    fill_from_switches(session, counts, INPUT_CPU_TIME, sums[INPUT_CPU_TIME]);
    fill_from_switches(session, counts, INPUT_CONTEXT_SWITCHES, sums[INPUT_CONTEXT_SWITCHES]);
    fill_from_switches(session, counts, INPUT_MIGRATIONS, sums[INPUT_MIGRATIONS]);
    metric_counts_set(counts, INPUT_ELAPSED, session->profile->duration_ns);
    for (size_t i = 0; i < COUNT_OF(split); i++) {
        if (times.are_known)
            metric_counts_set(counts, split[i], i == 0 ? times.user_ns : times.system_ns);
        else
            metric_counts_lose(counts, split[i],
                               "the kernel gives it only for a process that is there to ask, or "
                               "that fnstat waited for");
    }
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
                                 : MILLISECONDS(1000) / profile->frequency;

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
    if (!session->sources.has_scheduler && !session->has_read_sleeper &&
        *session->why_no_sleepers.text)
        profile->why_missing[PART_WAIT_STACKS] =
            text_format("%s; use sudo", session->why_no_sleepers.text);
}

void totals_fill_in(struct session *session, struct cpu_times times)
{
    struct profile *profile = session->profile;

    profile->lost_samples = MAX(profile->lost_samples, sources_lost_ticks(&session->sources));
    if (!session->request->no_rss)
        profile->peak_resident_bytes = MAX(profile->peak_resident_bytes, times.peak_resident_bytes);
    fill_counts(session, times);
    weigh_samples(session);
    note_losses(session);
}
