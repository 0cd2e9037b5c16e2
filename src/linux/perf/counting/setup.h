/* The private half of a plan: where each column comes from. */
#pragma once

#include "linux/perf/group.h"

/* A column of context switches or migrations. */
struct switch_column {
    bool is_migrations;
    bool from_records; /* the kernel refuses the event itself, so no group has it */
    unsigned column, enabled_column;
};

struct counter_setup {
    ARRAY(struct group_layout) groups;
    ARRAY(struct switch_column) switch_columns;
    bool has_switch_records;
    bool needs_an_event;
    /* The kernel takes milliseconds to set up the first event of a kind, and to take down the last.
     * These stay open so that short threads do not pay that again and again. */
    ARRAY(int) trial_fds;
    /* How long a thread usually takes to get a CPU once resumed, and we to see that it stopped. */
    uint64_t usual_wake_ns, usual_notice_ns;
};

/* An event that was asked for, on its way into a group. */
struct candidate {
    char *name;
    unsigned copy; /* from 1; one name in several groups is counted in each */
    struct counter_event *shown;
    struct event event;
    size_t group_number; /* which -g it is in, from 1; 0 for none */
    bool from_records;
};

/* Forms the groups and numbers the columns. A group that cannot run has unavailable members. */
void layout_events(struct counter_plan *plan, struct candidate *candidates, size_t count);

/* Says why events are unavailable, once for each cause. Fails instead if events were asked for and
 * none is left. */
bool plan_report_losses(struct counter_plan *plan, struct error *err);
