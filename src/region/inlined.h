/* One function's inlined copies in one host: which steps are theirs, and where calls start.
 *
 * Events follow the steps and calls follow the edges. The two are found apart, because an optimiser
 * scatters one call over many runs of steps and packs many calls into one. */
#ifndef FNSTAT_REGION_INLINED_H
#define FNSTAT_REGION_INLINED_H

#include "plan.h"

struct inlined {
    const struct host *host;
    const body_list *sites;
    const struct body **site_of; /* by step: the innermost site that holds it, or NULL */
    bool *own;                   /* by step */
    uint8_t *starts;   /* by edge: how many calls start on it. One more, for the host's entry. */
    const char *doubt; /* why they may be wrong, or NULL */
};

void inlined_open(struct inlined *inlined, const struct host *host, const body_list *sites);
/* The same by the flow alone, for some of a function's sites: marks do not say whose they are. */
void inlined_open_unmarked(struct inlined *inlined, const struct host *host,
                           const body_list *sites);
void inlined_close(struct inlined *inlined);

/* gcc's .part of a function, inlined back into the rest of that function: no call of its own. */
bool site_is_part(const struct body *site);
/* Adds `count` calls on `edge`, or at the host's entry if it is NULL. */
void inlined_add_starts(struct inlined *inlined, const struct x86_edge *edge, unsigned count);
void inlined_doubt(struct inlined *inlined, const char *reason);

/* Finds the calls from gcc's marks. False if there are none. */
bool find_marked_calls(struct inlined *inlined);
/* Adds the calls of sites that have no mark, and a doubt if other marks seem to be missing. */
void account_for_lost_marks(struct inlined *inlined);
/* Finds one site's calls from the flow alone. */
void infer_calls(struct inlined *inlined, const struct body *site);

#endif
