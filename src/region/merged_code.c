/* Calls and system calls that the optimiser merged from several places. Their events belong to
 * one of those places or to none, whichever path was taken. */
#include "inlined.h"

#include <stdlib.h>

bool site_is_merged(const struct body *site)
{
    return site->depth && !site->called_from.line && !site_is_part(site);
}

static bool has_events(const struct x86_step *step)
{
    return (step->effect == X86_CALLS_OUT && !step->returns) || step->jumps_out;
}

/* LLVM gives merged code line 0, or column 0 if it all came from one line. */
static bool is_unplaced(const struct host *host, uint32_t step)
{
    struct source_position position = host_position(host, step);

    if (!position.line || position.column)
        return !position.line;
    array_each (row, &host->rows)
        if (row->position.column)
            return true;
    return false;
}

static bool makes_same_call(const struct inlined *inlined, const struct x86_step *call)
{
    const struct x86_flow *flow = inlined->host->flow;

    for (uint32_t step = 0; step < flow->steps.count && call->instruction.target; step++)
        if (inlined->own[step] &&
            flow->steps.items[step].instruction.target == call->instruction.target)
            return true;
    return false;
}

/* The steps that lead to or from the function's own, with no line of the host's between. What
 * several calls begin with is hoisted above the branch that chooses one. */
static bool *steps_beside(const struct inlined *inlined, enum direction direction)
{
    const struct x86_flow *flow = inlined->host->flow;
    bool *beside = must_copy(inlined->own, flow->steps.count, sizeof *beside);
    bool *walls = steps_new(flow);

    for (uint32_t step = 0; step < flow->steps.count; step++) {
        const struct x86_step *at = &flow->steps.items[step];
        walls[step] =
            (has_events(at) || (at->instruction.kind == X86_BRANCH && direction == FORWARDS)) &&
            !is_unplaced(inlined->host, step);
    }
    steps_spread(flow, beside, direction, walls, NULL);
    free(walls);
    return beside;
}

/* Merged code is put in the scope that holds all the places that it came from. */
static bool is_nobodys(const struct inlined *inlined, uint32_t step)
{
    const struct host *host = inlined->host;

    if (inlined->own[step] || !has_events(&host->flow->steps.items[step]))
        return false;
    for (const struct body *inner = innermost_at(host, step); inner->depth; inner = inner->parent)
        if (site_is_merged(inner))
            return false; /* then it says whose it is */
    return is_unplaced(host, step) && host->flow->steps.items[step].reach != X86_UNREACHED;
}

static bool holds_a_site(const struct inlined *inlined, const struct body *scope)
{
    array_each (site, inlined->sites)
        if (site_is_inside(*site, scope))
            return true;
    return false;
}

bool has_merged_call(const struct inlined *inlined)
{
    const struct x86_flow *flow = inlined->host->flow;
    bool *after = NULL, *before = NULL, found = false;

    for (uint32_t step = 0; step < flow->steps.count && inlined->host->is_optimised; step++) {
        if (found || !is_nobodys(inlined, step) ||
            !holds_a_site(inlined, innermost_at(inlined->host, step)))
            continue;
        after = after ? after : steps_beside(inlined, FORWARDS);
        before = before ? before : steps_beside(inlined, BACKWARDS);
        found = after[step] || before[step] || makes_same_call(inlined, &flow->steps.items[step]);
    }
    free(after);
    free(before);
    return found;
}
