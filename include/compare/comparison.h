/* Comparing: what changed between two sets of measurements, and whether that passes a gate.
 * docs/reference/comparing.md has the method. Nothing here reads a file: see readers.h. */
#pragma once

#include "compare/measurements.h"

struct event_limit {
    char *event;
    double percent;
};

struct compare_options {
    bool has_limit;       /* of either kind, so that this is a gate */
    double limit_percent; /* NAN if there are only the next */
    ARRAY(struct event_limit) event_limits;
    const char *const *regions; /* names or globs; none means all */
    size_t region_count;
    const char *const *events; /* none shows all, and gates instructions or else time */
    size_t event_count;
    bool per_call, total; /* with neither, a total passes only if the cost of a call does too */
    bool self;
    bool force;        /* compare even if the facts differ; a run that failed still cannot pass */
    bool ignores_idle; /* leave out the regions that neither set entered */
    bool is_paired;    /* the two sets' nth runs were made together, in random order */
};

/* Adds a limit: "2", "2%" or "EVENT=2". Of two for the same thing, the lower holds. */
bool compare_parse_limit(const char *text, struct compare_options *options, struct error *err);
/* Refuses those that contradict each other. */
bool compare_check_options(const struct compare_options *options, struct error *err);
/* Frees the limits. */
void compare_options_free(struct compare_options *options);

struct comparison;
struct profile;

/* Borrows the sets and the limits. Fails if -r or -e names what neither set has. */
struct comparison *compare(const struct measurements *base, const struct measurements *changed,
                           const struct compare_options *options, struct error *err);
/* Their metrics, which are what is gated, and their functions. Borrows the profiles. */
struct comparison *compare_profiles(const struct profile *base, const char *base_name,
                                    const struct profile *changed, const char *changed_name,
                                    const struct compare_options *options, struct error *err);
/* 0 without a limit or within it; 1 for a regression; 2 if it is too noisy, not comparable or of
 * unlike work; STATUS_FAILED if what is gated is missing, never ran or is n/a. */
int comparison_status(const struct comparison *comparison);

/* Takes NULL. */
void comparison_free(struct comparison *comparison);
