/* One function's inlined copies in one body: which steps are theirs, and where calls start.
 *
 * Events follow the steps and calls follow the edges. The two are found apart, because an optimiser
 * scatters one call over many runs of steps and packs many calls into one. */
#pragma once

#include "binary/region/plan.h"

struct inlined {
    const struct outer_function *outer;
    const body_list *sites;
    const struct body **site_of; /* by step: the innermost site that holds it, or NULL */
    bool *own;                   /* by step */
    uint8_t *starts;             /* by edge: how many calls start on it. One more, for the entry. */
    const char *doubt;           /* why they may be wrong, or NULL */
    bool doubts_events;          /* the same reason holds for them */
};

/* For only some of a function's sites it cannot use marks, which do not say whose they are. */
void inlined_open(struct inlined *inlined, const struct outer_function *outer,
                  const body_list *sites, bool uses_marks);
void inlined_close(struct inlined *inlined);

/* gcc's .part of a function, inlined back into the rest of that function: no call of its own. */
bool site_is_part(const struct body *site);
/* LLVM's copy of what several calls had in common. It has no line. */
bool site_is_merged(const struct body *site);
/* Adds `count` calls on `edge`, or at the outer function's entry if it is NULL. */
void inlined_add_starts(struct inlined *inlined, const struct flow_edge *edge, unsigned count);
/* The steps that a call comes to from its start, up to the first of `walls`, which may be NULL. */
bool *inlined_steps_from_starts(const struct inlined *inlined, const bool *walls);
void inlined_doubt(struct inlined *inlined, const char *reason);
void inlined_doubt_events(struct inlined *inlined, const char *reason);
/* Whether `around` is the site, a site that holds it, or its outer function. */
bool site_is_inside(const struct body *site, const struct body *around);

/* Finds the calls from gcc's marks. False if there are none. */
bool find_marked_calls(struct inlined *inlined);
/* Finds one site's calls from the flow alone. */
void infer_calls(struct inlined *inlined, const struct body *site);

/* ---- What the optimiser may have hidden ---- */

/* Adds the calls of sites that have no mark, and a doubt if other marks seem to be missing. */
void account_for_lost_marks(struct inlined *inlined);
/* Adds a doubt if a path may make the call of `site` and pass none of its `heads`: the steps of its
 * marks, or else its first branches and calls. */
void account_for_skipped_calls(struct inlined *inlined, const struct body *site, const bool *heads,
                               bool are_marks);
/* Whether a call that the function may make was merged with another, and is now nobody's. */
bool has_merged_call(const struct inlined *inlined);
/* Adds a doubt if calls may have been removed, here or in any other outer function. */
void account_for_removed_calls(struct inlined *inlined);
/* The same for a function's out-of-line `bodies`. */
void doubt_removed_calls_of(struct region_plan *plan, uint32_t row, struct image *image,
                            const body_list *bodies);

/* False also if the source does not tell. Unless it `checks_callers`, none is taken to have
 * vanished as a whole. */
bool written_calls_are_in_code(struct image *image, const struct body *site, bool checks_callers);
/* Whether the code lacks a call that has a literal argument, or that another copy of its caller
 * makes. The second is asked only of templates. */
bool written_call_was_folded(struct image *image, const struct body *body);

/* ---- Steps and sites in the source ---- */

/* A call, a system call or a tail call. */
static inline bool step_calls_out(const struct flow_step *step)
{
    return (step->effect == EFFECT_CALLS_OUT && !step->returns) || step->jumps_out;
}

bool same_line(struct source_position a, struct source_position b);
/* What the source has between the start of `site` and one of its steps. */
struct surroundings surroundings_within(const struct outer_function *outer, const struct body *site,
                                        uint32_t step);
/* Whether one call of the outer function may make several of `site`, by the source. */
bool site_may_repeat(const struct outer_function *outer, const struct body *site);
/* The innermost inline site that holds a step, or else the outer function's body. */
const struct body *innermost_at(const struct outer_function *outer, uint32_t step);
