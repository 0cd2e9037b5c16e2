/* perf events: from their names to a plan for counting them. The headers in perf/ open counters.
 * An event is added to the table in src/linux/perf/events/generic.c. */
#pragma once

#include "base/base.h"

enum { COUNTER_MOST_EVENTS = 64, COUNTER_MOST_COLUMNS = 3 * COUNTER_MOST_EVENTS + 1 };

/* A stop that takes longer was held up, by a wait for a CPU or by a virtual machine's host. That
 * comes in spells and says nothing of later stops, so no more than this is taken off on a guess. */
enum { COUNTER_LONGEST_STOP_NS = 100000 };

/* ---- The plan: which events, and how this machine can count them ---- */

/* Whether instructions and branches are counted in software, by the exact engine. */
enum exact_use { EXACT_NEVER, EXACT_IF_NEEDED, EXACT_ALWAYS };
enum exact_event { EXACT_NOT, EXACT_INSTRUCTIONS, EXACT_BRANCHES };

struct counter_request {
    enum exact_use exact;
    bool has_events;           /* false means the defaults */
    const char *events;        /* comma-separated; "" is time alone */
    const char *const *groups; /* each comma-separated */
    size_t group_count;
    bool kernel, hypervisor, exclude_user;
    bool may_lose_all; /* it is no failure if none of the events can be had */
};

/* A reading is an array of columns. Column 0 is wall time in nanoseconds; then come the events that
 * can be counted, and the times of each group that may be multiplexed. */
struct counter_event {
    char *name; /* as the user spelt it */
    bool is_time;
    char *unavailable; /* the cause, if it cannot be counted here; then it has no column */
    unsigned column;
    /* 0 if it is never multiplexed. Else this column is the time that its group was enabled, and
     * the next one the time that it was running. Migrations that are taken from switch records have
     * the pair too: the interval's time, and the part of it whose records were not overwritten. */
    unsigned enabled_column;
    enum exact_event exact; /* then it has a column, which no counter fills */
    bool is_switches;       /* context-switches */
    bool is_sampled;        /* each one costs about a microsecond while it is mapped */
    bool counts_stops;      /* any ptrace stop adds to it, not only a breakpoint's */
};

struct counter_setup;

struct counter_plan {
    ARRAY(struct counter_event) events; /* in the order shown, without time-elapsed */
    unsigned column_count;
    bool is_exact;                /* the exact engine is to run the program */
    const char *time_unavailable; /* the cause, if wall time cannot be measured; static */
    struct counter_setup *setup;
};

/* Parses the names and tries each event on this process, with a note for each cause of failure.
 * Fails on a bad name, or if events were asked for and none can be had. */
struct counter_plan *counter_plan_new(const struct counter_request *request, struct error *err);
void counter_plan_free(struct counter_plan *plan);

/* Whether it uses the processor's counters. */
bool counter_plan_has_hardware(const struct counter_plan *plan);

/* The length of a list's first name. The commas of cpu/a=1,b=2/ do not end it. */
size_t counter_name_length(const char *list);
/* Appends its names, without the blanks around them, and no empty one. */
void counter_split_names(const char *list, text_list *names);
/* False only if it is unknown or malformed. It says and tries nothing. */
bool counter_check_name(const char *name, struct error *err);

/* Prints the usable events of a type: hardware, software, cache, trace or pmu. */
bool counter_list(const char *type, FILE *out, struct error *err);

/* ---- Trials on the calling thread, for doctor ----
 * On failure `err` has the cause and the remedy. */

/* Counts one event while `work` runs. */
bool counter_measure(const char *name, void (*work)(void *context), void *context, uint64_t *count,
                     struct error *err);
/* Whether switch records can be had, and the locked memory that each thread's take. */
bool counter_can_record_switches(struct error *err);
enum { COUNTER_LOCKED_BYTES = 8192 };
