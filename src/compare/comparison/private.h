/* The steps of a comparison: match the two sets' regions, select the rows, check that the sets are
 * comparable, and give each row a verdict. */
#pragma once

#include "compare/comparison_result.h"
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

/* One region in both sets. Either may be NULL. */
struct match {
    const struct measured_region *sides[SIDES];
    const char *name;
    bool is_wanted, is_named; /* by -r, or for want of one; and in full */
    bool is_removed;          /* it has left the program, and not only the measuring */
};
typedef ARRAY(struct match) match_list;

/* Fills an empty list. Fails if -r names what neither set has. */
bool match_regions(const struct comparison *comparison, match_list *matches, struct error *err);
/* For a gate: marks the functions that were removed, and if any are new, adds SUM_OF_REGIONS. */
void match_new_and_removed(struct comparison *comparison, match_list *matches);
bool comparison_select(struct comparison *comparison, struct error *err);
void comparison_check_comparable(struct comparison *comparison);
void comparison_judge(struct comparison *comparison);

/* The limit that was given for this event by name, or NAN. */
double own_limit(const struct compare_options *options, const char *event);
/* Whether something other than the program decided when the measuring ended. */
bool is_open_ended(const struct measurements *set);

/* ---- Equal work ---- Whether a row that is within its limit may only have done less. */

bool calls_differ(const struct change *change);
/* Any reason but the cost of a call; it sets `doubted_side`. */
enum doubt doubt_of_work(const struct comparison *comparison, struct change *change);
