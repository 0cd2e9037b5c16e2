/* Measurements: what one side of a comparison has, whichever file or cycle it came from. There is a
 * value for each region, event and run, and facts on how they were measured. NAN is n/a. A zeroed
 * set is empty. It owns all that it points to. */
#pragma once

#include "base/base.h"
#include "model/count_result.h"
#include "model/metrics.h"

#include <strings.h>

enum side { BASE, NEW, SIDES };

static inline const char *side_name(enum side side)
{
    return side == BASE ? "base" : "new";
}

/* In place of an event: how often the region was entered. */
#define MEASURED_CALLS "calls"
/* And how many of those calls were unwound or unfinished. A region that has none lacks it. */
#define MEASURED_CUT_SHORT "calls-cut-short"

/* A set's own grow only by measurements_add_value, since they may lie in its pools. */
typedef ARRAY(double) run_values;

struct series {
    const char *event; /* or the name of a metric, such as "elapsed_s" */
    run_values totals;
    run_values selves;  /* empty if they are not known */
    bool is_estimated;  /* in any run */
    bool is_repeatable; /* though it is that; known only of a single run */
    double rounding;    /* how far a spreadsheet may have moved a value */
    char *reason;       /* why a value is n/a, or NULL */
};

struct measured_region {
    char *name;
    ARRAY(struct series) series;
};

/* How a set was measured, and how its runs ended. */
enum fact {
    FACT_ENGINE,
    FACT_CPU_MODEL,
    FACT_LIBC,
    FACT_RAW,
    FACT_SKIP,
    FACT_INHERIT,
    FACT_ATTACHED,
    FACT_PINNED,
    /* Lists of words. */
    FACT_ENVIRONMENT,
    FACT_ARGUMENTS,
    FACT_OPTIONS,
    FACT_GLOBS,
    /* What any one run may show. The first is a list of regions. */
    FACT_UNCOUNTED_CHILDREN,
    FACT_EXIT_STATUS,
    FACT_CRASHED_CHILDREN,
    FACT_INTERRUPTED,
    FACT_INCOMPLETE,
    FACTS
};

/* An empty list, in a fact or a cell. */
#define NO_WORDS "(none)"

struct measurements {
    char *name; /* as output calls it: a path, or a command */
    ARRAY(struct measured_region *) regions;
    struct map by_name;
    text_list events;      /* those of any region; letter case does not tell two apart */
    char *facts[FACTS];    /* NULL where it is not known */
    bool knows_cut_short;  /* so a region that lacks MEASURED_CUT_SHORT had no such call */
    ARRAY(double *) pools; /* of the values of series that have only one */
    size_t pool_room;
};

/* Finds the series, or adds it; it may move at the next call. A whole program's metrics belong to
 * the region RESULT_WHOLE_PROGRAM. */
struct series *measurements_series(struct measurements *set, const char *region, const char *event)
    __attribute__((returns_nonnull));
/* The same in steps, for many values. The last takes only a name that the first returned. */
const char *measurements_event(struct measurements *set, const char *name)
    __attribute__((returns_nonnull));
struct measured_region *measurements_region(struct measurements *set, const char *name)
    __attribute__((returns_nonnull));
struct series *measured_series_for(struct measured_region *region, const char *event)
    __attribute__((returns_nonnull));
/* Quicker than array_push for a million series of one run. Do not use both on one series. */
void measurements_add_value(struct measurements *set, run_values *values, double value);
/* Adds one run of one of the whole program's metrics. */
void measurements_add_metric(struct measurements *set, const struct metric_value *value);
/* Keeps a copy; but for a list of words, with `_` for each blank. NULL changes nothing. */
void measurements_set_fact(struct measurements *set, enum fact fact, const char *value);
void measurements_set_number(struct measurements *set, enum fact fact, uint64_t number);
void measurements_set_flag(struct measurements *set, enum fact fact, bool flag);
void measurements_set_words(struct measurements *set, enum fact fact, char *const *words,
                            size_t count);
/* Whether it is known, and not 0, false or an empty list. */
bool measurements_fact_holds(const struct measurements *set, enum fact fact);
bool measurements_fact_lists(const struct measurements *set, enum fact fact, const char *word);
/* Sets FACT_ARGUMENTS, unless the command is empty. */
void measurements_note_command(struct measurements *set, const text_list *command);
/* Sets FACT_LIBC to the build-id, if the path is the C library's. */
void measurements_note_object(struct measurements *set, const char *path, const char *build_id);
/* Whether it was measured with --all. */
bool measurements_have_all_functions(const struct measurements *set);
/* These two return NULL if there is none, and the second takes NULL. */
const struct measured_region *measurements_find(const struct measurements *set, const char *region);
const struct series *measured_series(const struct measured_region *region, const char *event);
/* Whether any total is other than n/a. Takes NULL. */
bool series_has_values(const struct series *series);
/* Frees what it holds, and leaves it zeroed. */
void measurements_free(struct measurements *set);

/* Letter case does not count. Most names differ in their first letter, which is quicker to see. */
static inline bool same_name(const char *a, const char *b)
{
    return a == b || ((*a | ' ') == (*b | ' ') && strcasecmp(a, b) == 0);
}

/* The same for two such names. */
uint64_t name_hash(const char *name);

/* What an event's name tells about its values. */
struct event_traits {
    const char *unit;     /* "count", "ns", "s", "ratio", "percent" or "per_second" */
    double nanoseconds;   /* in that unit, or 0 if it is not a time */
    bool is_instructions; /* of any privilege level */
    bool is_wall_time;
    bool is_steady; /* the same work gives the same count, so one run is enough */
    bool higher_is_better;
};

struct event_traits event_traits(const char *name);
/* Whether its values are nanoseconds. */
bool event_is_time(const char *name);
/* Whether it is a time, a metric or a common count. Other events cannot be told by their names. */
bool event_is_known(const char *name);

/* The name of its column in a cycle's TSV: "engine", "cpu_model", "libc"... */
const char *fact_name(enum fact fact);
/* FACTS if there is none. */
enum fact fact_named(const char *name);
bool fact_is_words(enum fact fact);
/* Whether it may differ between the runs of a set, and then holds if it does in any. */
bool fact_is_of_any_run(enum fact fact);
/* Stands for a list of words in a TSV, where arguments would be long and might be secret. That of a
 * digest is itself. The caller frees it. */
char *fact_digest(const char *words) __attribute__((returns_nonnull));
