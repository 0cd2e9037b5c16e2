/* Turning a site's breakpoint into a jump and back. */
#pragma once

#include "state.h"

/* Whether a moved call can do no harm. */
bool jumps_may_move_calls(const struct thread *via, const struct site *site);
/* If it cannot be done now, the site has its breakpoint and `why_not` is set. */
bool jumps_promote(struct thread *via, struct site *site, bool may_be_short, const char **why_not,
                   struct error *err);
/* For a site that cannot have a jump: gives one to each of its predecessors that can, and which
 * then goes straight to the site's stub. Its breakpoint stays, for any other way in. */
bool jumps_bypass(struct thread *via, struct site *site, struct error *err);
/* Before a site's probes change: leaves it with a breakpoint, and no way to its old stub. */
bool jumps_reset(struct thread *via, struct site *site, struct error *err);
