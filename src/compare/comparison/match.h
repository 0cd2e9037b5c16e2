/* The regions of a comparison, before their rows are picked. */
#ifndef FNSTAT_COMPARE_COMPARISON_MATCH_H
#define FNSTAT_COMPARE_COMPARISON_MATCH_H

#include "private.h"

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
void match_turnover(struct comparison *comparison, match_list *matches);

#endif
