/* gcc does not keep every mark of a call. These are the signs that it has lost some. */
#include "inlined.h"

#include <stdlib.h>

/* A loop that runs the function's code and the caller's statements must have a mark, and one that
 * was vectorised has a single mark for several calls. */
static void check_loops(struct inlined *inlined)
{
    const struct flow *flow = inlined->outer->flow;
    const struct flow_step *steps = flow->steps.items;
    struct {
        bool has_start, holds_start, has_own, has_caller, is_packed;
    } *loops = must_alloc(flow->steps.count, sizeof *loops);

    for (uint32_t step = 0; step < flow->steps.count; step++) {
        uint32_t loop = steps[step].loop;
        if (loop == FLOW_NO_STEP)
            continue;
        loops[loop].has_own |= inlined->own[step];
        loops[loop].is_packed |= steps[step].traits.is_packed;
        flow_each_in (edge, flow, step) {
            if (!inlined->starts[edge_index(flow, edge)] || !flow_in_loop(flow, loop, edge->from))
                continue;
            loops[loop].has_start = true;
            for (uint32_t around = loop; around != FLOW_NO_STEP; around = steps[around].outer)
                loops[around].holds_start = true;
        }
    }
    for (uint32_t step = 0; step < flow->steps.count; step++) {
        uint32_t loop = steps[step].loop;
        if (loop != FLOW_NO_STEP && loops[loop].has_own && !loops[loop].holds_start)
            loops[loop].has_caller |=
                !inlined->own[step] && steps[step].instruction.kind == INSN_BRANCH;
    }
    for (uint32_t loop = 0; loop < flow->steps.count; loop++) {
        if (loops[loop].has_start && loops[loop].is_packed)
            inlined_doubt(inlined, "the loop that calls it was vectorised");
        if (loops[loop].has_caller)
            inlined_doubt(inlined, "a loop runs its code but has no mark of a call");
    }
    free(loops);
}

/* A call or a store that the function makes cannot be moved ahead of its mark, nor past a call of
 * the outer function's. */
static void check_paths(struct inlined *inlined)
{
    static const char shared[] = "some of its code is shared with a path that has no call";
    const struct flow *flow = inlined->outer->flow;
    bool *unmarked = steps_new(flow);

    unmarked[flow->entry] = !inlined->starts[flow->edges.count];
    for (uint32_t step = 0; step < flow->steps.count; step++)
        unmarked[step] |= !inlined->own[step] && flow->steps.items[step].effect == EFFECT_CALLS_OUT;
    steps_spread(flow, unmarked, FORWARDS, NULL, inlined->starts);
    for (uint32_t step = 0; step < flow->steps.count; step++) {
        const struct body *site = inlined->site_of[step];
        if (!unmarked[step] || !site || site_is_part(site))
            continue;
        if (flow->steps.items[step].effect == EFFECT_CALLS_OUT)
            inlined_doubt_events(inlined, shared);
        else if (flow->steps.items[step].effect == EFFECT_STORES)
            inlined_doubt(inlined, shared);
    }
    free(unmarked);
}

/* Where a loop was unrolled, a turn's arithmetic may be shared with another's, and its mark lost.
 */
static void check_copies(struct inlined *inlined)
{
    const struct flow *flow = inlined->outer->flow;
    size_t starts = inlined->starts[flow->edges.count];

    for (uint32_t step = 0; step < flow->steps.count; step++)
        if (inlined->own[step] && (flow->steps.items[step].effect >= EFFECT_STORES ||
                                   flow->steps.items[step].instruction.kind == INSN_BRANCH))
            return;
    array_each (edge, &flow->edges)
        if (edge == flow->incoming[flow->first_in[edge->to]])
            starts += inlined->starts[edge_index(flow, edge)];
    if (starts > inlined->sites->count)
        inlined_doubt(inlined, "it is only arithmetic, which the optimiser moves freely");
}

void account_for_lost_marks(struct inlined *inlined)
{
    /* gcc drops marks along with a block that holds nothing else, as between two loops. */
    array_each (site, inlined->sites)
        if (!site_is_part(*site) && !(*site)->entry)
            infer_calls(inlined, *site);
    check_loops(inlined);
    check_paths(inlined);
    check_copies(inlined);
}
