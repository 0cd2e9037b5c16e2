/* A comparison: select.c picks its rows, and judge.c gives them verdicts. */
#ifndef FNSTAT_COMPARE_COMPARISON_PRIVATE_H
#define FNSTAT_COMPARE_COMPARISON_PRIVATE_H

#include "compare/comparison_result.h"
#include "events.h"
#include "compare/statistics.h"

#define TAIL 0.025 /* on each side of a 95% interval */

/* The row that holds the self costs of all regions, where some are new. */
#define SUM_OF_REGIONS "(all regions)"
/* The part of it that is in those. */
#define SUM_OF_NEW_REGIONS "(new regions)"

static inline enum side other_side(enum side side)
{
    return side == BASE ? NEW : BASE;
}

/* `compare` in two steps. */
struct comparison *comparison_new(const struct measurements *base,
                                  const struct measurements *changed,
                                  const struct compare_options *options);
bool comparison_work_out(struct comparison *comparison, struct error *err);

bool comparison_select(struct comparison *comparison, struct error *err);
void comparison_check_likeness(struct comparison *comparison);
void comparison_judge(struct comparison *comparison);

/* The limit that was given for this event by name, or NAN. */
double own_limit(const struct compare_options *options, const char *event);
/* Whether something other than the program decided when the measuring ended. */
bool is_open_ended(const struct measurements *set);

/* ---- Work ---- Whether a row that is within its limit may only have done less. */

bool calls_differ(const struct change *change);
/* Any reason but the cost of a call; it sets `doubted_side`. */
enum doubt doubt_of_work(const struct comparison *comparison, struct change *change);

#endif
