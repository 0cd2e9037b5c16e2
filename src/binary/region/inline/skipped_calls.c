/* Paths that make a call and run none of its code.
 *
 * An optimiser leaves a test out where an earlier branch has settled it. That branch then leads
 * past the call's first branch, or past its mark. */
#include "inlined.h"

#include <stdlib.h>
#include <sys/param.h>

static bool *steps_that_avoid(const struct flow *flow, const bool *heads)
{
    bool *avoid = steps_new(flow);
    uint8_t *unwinds = must_alloc(flow->edges.count, sizeof *unwinds);

    for (uint32_t step = 0; step < flow->steps.count; step++)
        avoid[step] =
            !heads[step] && (flow->steps.items[step].returns || flow->steps.items[step].jumps_out);
    array_each (edge, &flow->edges)
        unwinds[edge_index(flow, edge)] = edge->kind == FLOW_EDGE_UNWIND;
    steps_spread(flow, avoid, BACKWARDS, heads, unwinds);
    free(unwinds);
    return avoid;
}

/* Whether the branch has one way that must come to a head, and one that need not. */
static bool decides(const struct flow *flow, uint32_t step, const bool *avoid_heads,
                    const bool *before_heads)
{
    flow_each_out (edge, flow, step)
        if (avoid_heads[step] && edge->kind != FLOW_EDGE_UNWIND && before_heads[edge->to] &&
            !avoid_heads[edge->to])
            return true;
    return false;
}

/* Whether, in the source, nothing from `branch` on can keep control from the call. */
static bool is_always_called(const struct outer_function *outer, const struct body *site,
                             uint32_t branch)
{
    for (; site->depth; site = site->parent) {
        struct surroundings call = image_surroundings_at(outer->image, site->called_from);
        if (!call.is_known)
            return false;
        if (site_is_inside(innermost_at(outer, branch), site->parent)) {
            struct source_position at = image_position_within(
                outer->image, site->parent, outer->flow->steps.items[branch].instruction.address);
            return !at.line ? call.guard == GUARD_NONE && !call.may_repeat
                            : same_file(at.file, site->called_from.file) &&
                                  at.line > call.guarded_from && at.line <= site->called_from.line;
        }
        if (call.guard != GUARD_NONE)
            return false;
    }
    return false;
}

void account_for_skipped_calls(struct inlined *inlined, const struct body *site, const bool *heads,
                               bool are_marks)
{
    const struct outer_function *outer = inlined->outer;
    size_t count = outer->flow->steps.count;
    bool *avoid_heads = steps_that_avoid(outer->flow, heads);
    bool *before_heads = must_copy(heads, count, sizeof *heads);
    enum guard lost = GUARD_NONE;

    steps_spread(outer->flow, before_heads, BACKWARDS, NULL, NULL);
    for (uint32_t head = 0; head < count && !are_marks; head++)
        if (heads[head])
            lost = MAX(lost, surroundings_within(outer, site, head).guard);
    for (uint32_t branch = 0; branch < count && !inlined->doubt; branch++) {
        if (!decides(outer->flow, branch, avoid_heads, before_heads) ||
            site_is_inside(innermost_at(outer, branch), site))
            continue;
        /* A loop's first test is often known to pass, so there the branch must be another call's.
         */
        if (lost == GUARD_TEST || is_always_called(outer, site, branch) ||
            (lost == GUARD_LOOP && !site_is_inside(site, innermost_at(outer, branch))))
            inlined_doubt(inlined, "its first test was merged with an earlier one");
    }
    free(before_heads);
    free(avoid_heads);
}
