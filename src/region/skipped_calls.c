/* Paths that make a call and run none of its code.
 *
 * An optimiser leaves a test out where an earlier branch has settled it. That branch then leads
 * past the call's first branch, or past its mark. */
#include "inlined.h"

#include <stdlib.h>

static bool *steps_that_avoid(const struct x86_flow *flow, const bool *heads)
{
    bool *avoid = steps_new(flow);
    uint8_t *unwinds = must_alloc(flow->edges.count, sizeof *unwinds);

    for (uint32_t step = 0; step < flow->steps.count; step++)
        avoid[step] =
            !heads[step] && (flow->steps.items[step].returns || flow->steps.items[step].jumps_out);
    array_each (edge, &flow->edges)
        unwinds[edge_index(flow, edge)] = edge->kind == X86_EDGE_UNWIND;
    steps_spread(flow, avoid, BACKWARDS, heads, unwinds);
    free(unwinds);
    return avoid;
}

/* The nearest branch that decides whether control comes to a head, or X86_NO_STEP. */
static uint32_t branch_around(const struct x86_flow *flow, const bool *avoid_heads, uint32_t head)
{
    const struct x86_step *steps = flow->steps.items;
    uint32_t step = steps[head].dominator;

    while (step != X86_NO_STEP &&
           !(avoid_heads[step] && (steps[step].instruction.kind == X86_BRANCH ||
                                   steps[step].instruction.kind == X86_JUMP_INDIRECT)))
        step = steps[step].dominator;
    return step;
}

/* Whether, in the source, nothing from `branch` on can keep control from the call. */
static bool is_always_called(const struct host *host, const struct body *site, uint32_t branch)
{
    for (; site->depth; site = site->parent) {
        struct surroundings call = image_surroundings_at(host->image, site->called_from);
        if (!call.is_known)
            return false;
        if (site_is_inside(innermost_at(host, branch), site->parent)) {
            struct source_position at = position_within(
                host->image, site->parent, host->flow->steps.items[branch].instruction.address);
            return call.guard == GUARD_NONE ||
                   (same_file(at.file, site->called_from.file) && at.line > call.guarded_from &&
                    at.line <= site->called_from.line);
        }
        if (call.guard != GUARD_NONE)
            return false;
    }
    return false;
}

/* A loop's first test is often known to pass, so there the branch must be another call's. */
static bool has_lost_guard(const struct host *host, const struct body *site, uint32_t head,
                           uint32_t branch)
{
    enum guard guard = surroundings_within(host, site, head).guard;

    return guard == GUARD_TEST ||
           (guard == GUARD_LOOP && !site_is_inside(site, innermost_at(host, branch)));
}

void account_for_skipped_calls(struct inlined *inlined, const struct body *site, const bool *heads,
                               bool are_marks)
{
    const struct host *host = inlined->host;
    bool *avoid_heads = steps_that_avoid(host->flow, heads);

    for (uint32_t head = 0; head < host->flow->steps.count && !inlined->doubt; head++) {
        uint32_t branch = heads[head] ? branch_around(host->flow, avoid_heads, head) : X86_NO_STEP;
        if (branch != X86_NO_STEP && (is_always_called(host, site, branch) ||
                                      (!are_marks && has_lost_guard(host, site, head, branch))))
            inlined_doubt(inlined, "its first test was merged with an earlier one");
    }
    free(avoid_heads);
}
