/* A finished comparison, as the writers in output read it: its rows, their verdicts and why. */
#pragma once

#include "compare/comparison.h"

enum verdict {
    VERDICT_NONE, /* one run of what varies, or nothing to compare with */
    VERDICT_SAME,
    VERDICT_UNCLEAR,
    VERDICT_LOWER,
    VERDICT_HIGHER,
    /* The gate's, each of which overrules those before it. */
    VERDICT_PASS,
    VERDICT_TOO_NOISY,
    VERDICT_UNLIKE_WORK,
    VERDICT_REGRESSION,
    VERDICT_MISSING,
    VERDICT_NOT_COMPARABLE,
    VERDICTS,
};

/* Why a row has no verdict, or not a clear one. */
enum doubt {
    DOUBT_NONE,
    DOUBT_NO_REGION,
    DOUBT_NO_EVENT,
    DOUBT_NO_SELF,
    DOUBT_NO_CALLS,
    DOUBT_NEVER_ENTERED,
    DOUBT_NOT_COUNTED,
    DOUBT_ONE_RUN,
    DOUBT_ONE_ESTIMATE,
    DOUBT_ROUNDED,
    DOUBT_NOISE,
    DOUBT_DRIFT,
    /* The totals pass, but may be of less work. */
    DOUBT_DEARER_CALLS,
    DOUBT_UNSEEN_CALLS,
    DOUBT_CUT_SHORT,
    DOUBT_HANDED_OVER,
    DOUBT_OPEN_ENDED,
    DOUBT_NEW_REGIONS,
};

/* One event of one region. */
struct change {
    const char *region, *event;
    const struct event_traits *traits;
    const struct series *series[SIDES];         /* either may be NULL */
    const struct measured_region *sides[SIDES]; /* likewise */
    double limit;                               /* in percent, if it is gated */
    double mean[SIDES];                         /* NAN if there is none */
    uint32_t runs[SIDES];
    double low, high;     /* the interval of new / base; NAN without repeats */
    uint32_t runs_needed; /* of each side, to settle a gate that is too noisy; or 0 */
    enum verdict verdict;
    enum doubt doubt;
    enum side doubted_side;
    bool is_gated, is_estimated, is_per_call;
};

/* One function of two profiles. */
struct function_change {
    const char *name;
    double self_ns[SIDES], total_ns[SIDES];
    double self_percent[SIDES];           /* of its profile's samples */
    double self_variance, total_variance; /* of their changes */
    enum verdict self_verdict, total_verdict;
};

struct comparison {
    const struct measurements *sets[SIDES];
    struct compare_options options; /* its lists are not used once the rows are picked */
    struct map traits;              /* by the address of an event's name */
    ARRAY(struct change) changes;
    size_t idle_count; /* of the regions that are left out, since neither set entered them */
    /* Sentences on the facts. --force passes over differences, but not over faults. */
    text_list differences, faults, warnings;
    text_list notes;
    enum verdict verdict;                 /* the gate's, or VERDICT_NOT_COMPARABLE, or none */
    size_t gated_count, counts[VERDICTS]; /* the second: of the gated rows */
    uint32_t runs_needed;

    /* The rows that are sums of regions, where some functions are new. */
    struct measurements sums[SIDES];

    bool is_of_profiles;
    struct measurements *own_sets;           /* their metrics */
    ARRAY(struct function_change) functions; /* those that moved most are first */
};

/* The mean over a side's runs; NAN if they were not recorded. */
double mean_calls(const struct change *change, enum side side);
/* Infinite from a base of zero, and NAN if a side is. */
double percent_change(double base, double changed);
