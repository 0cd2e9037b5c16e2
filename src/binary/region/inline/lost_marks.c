/* gcc does not keep every mark of a call. These are the signs that it has lost some. */
#include "inlined.h"

#include <stdlib.h>

/* A loop that runs the function's code and the caller's statements must have a mark, and one that
 * was vectorised has a single mark for several calls. */
static void check_loops(struct inlined *inlined)
{
    const struct flow *flow = inlined->host->flow;
    const struct flow_step *steps = flow->steps.items;
    bool *has_start = steps_new(flow), *has_own = steps_new(flow), *has_caller = steps_new(flow);
    bool *is_packed = steps_new(flow), *holds_start = steps_new(flow);

    for (uint32_t step = 0; step < flow->steps.count; step++) {
        uint32_t loop = steps[step].loop;
        if (loop == FLOW_NO_STEP)
            continue;
        has_own[loop] |= inlined->own[step];
        is_packed[loop] |= steps[step].traits.is_packed;
        flow_each_in (edge, flow, step) {
            if (!inlined->starts[edge_index(flow, edge)] || !flow_in_loop(flow, loop, edge->from))
                continue;
            has_start[loop] = true;
            for (uint32_t around = loop; around != FLOW_NO_STEP; around = steps[around].outer)
                holds_start[around] = true;
        }
    }
    for (uint32_t step = 0; step < flow->steps.count; step++) {
        uint32_t loop = steps[step].loop;
        if (loop != FLOW_NO_STEP && has_own[loop] && !holds_start[loop])
            has_caller[loop] |= !inlined->own[step] && steps[step].instruction.kind == INSN_BRANCH;
    }
    for (uint32_t loop = 0; loop < flow->steps.count; loop++) {
        if (has_start[loop] && is_packed[loop])
            inlined_doubt(inlined, "the loop that calls it was vectorised");
        if (has_caller[loop])
            inlined_doubt(inlined, "a loop runs its code but has no mark of a call");
    }
    free(has_start);
    free(has_own);
    free(has_caller);
    free(is_packed);
    free(holds_start);
}

/* A call or a store that the function makes cannot be moved ahead of its mark, nor past a call of
 * the host's. */
static void check_paths(struct inlined *inlined)
{
    static const char shared[] = "some of its code is shared with a path that has no call";
    const struct flow *flow = inlined->host->flow;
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
    const struct flow *flow = inlined->host->flow;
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

/* gcc drops marks along with a block that holds nothing else, as between two loops. */
static void add_unmarked_sites(struct inlined *inlined)
{
    array_each (site, inlined->sites) {
        if (site_is_part(*site))
            continue;
        if (!(*site)->entry)
            infer_calls(inlined, *site);
    }
}

void account_for_lost_marks(struct inlined *inlined)
{
    add_unmarked_sites(inlined);
    check_loops(inlined);
    check_paths(inlined);
    check_copies(inlined);
}
