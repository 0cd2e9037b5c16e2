/* Calls and system calls that the optimiser merged from several places. Their events belong to
 * one of those places or to none, whichever path was taken. */
#include "inlined.h"

#include <stdlib.h>

bool site_is_merged(const struct body *site)
{
    return site->depth && !site->called_from.line && !site_is_part(site);
}

/* LLVM gives merged code line 0, or column 0 if it all came from one line. */
static bool is_unplaced(const struct outer_function *outer, uint32_t step)
{
    struct source_position position = outer_position(outer, step);

    if (!position.line || position.column)
        return !position.line;
    array_each (row, &outer->rows)
        if (row->position.column)
            return true;
    return false;
}

static bool makes_same_call(const struct inlined *inlined, const struct flow_step *call)
{
    const struct flow *flow = inlined->outer->flow;

    for (uint32_t step = 0; step < flow->steps.count && call->instruction.target; step++)
        if (inlined->own[step] &&
            flow->steps.items[step].instruction.target == call->instruction.target)
            return true;
    return false;
}

/* The steps that lead to or from the function's own, with no outer line between. What several calls
 * begin with is hoisted above the branch that chooses one. */
static bool *steps_beside(const struct inlined *inlined, enum direction direction)
{
    const struct flow *flow = inlined->outer->flow;
    bool *beside = must_copy(inlined->own, flow->steps.count, sizeof *beside);
    bool *walls = steps_new(flow);

    for (uint32_t step = 0; step < flow->steps.count; step++) {
        const struct flow_step *at = &flow->steps.items[step];
        walls[step] = (step_calls_out(at) ||
                       (at->instruction.kind == INSN_BRANCH && direction == FORWARDS)) &&
                      !is_unplaced(inlined->outer, step);
    }
    steps_spread(flow, beside, direction, walls, NULL);
    free(walls);
    return beside;
}

/* Merged code is put in the scope that holds all the places that it came from. */
static bool is_nobodys(const struct inlined *inlined, uint32_t step)
{
    const struct outer_function *outer = inlined->outer;

    if (inlined->own[step] || !step_calls_out(&outer->flow->steps.items[step]))
        return false;
    for (const struct body *inner = innermost_at(outer, step); inner->depth; inner = inner->parent)
        if (site_is_merged(inner))
            return false; /* then it says whose it is */
    return is_unplaced(outer, step) && outer->flow->steps.items[step].reach != FLOW_UNREACHED;
}

static bool holds_a_site(const struct inlined *inlined, const struct body *scope)
{
    array_each (site, inlined->sites)
        if (site_is_inside(*site, scope))
            return true;
    return false;
}

static bool is_merged_here(const struct inlined *inlined)
{
    const struct flow *flow = inlined->outer->flow;
    bool *after = NULL, *before = NULL, found = false;

    for (uint32_t step = 0; step < flow->steps.count; step++) {
        if (found || !is_nobodys(inlined, step) ||
            !holds_a_site(inlined, innermost_at(inlined->outer, step)))
            continue;
        after = after ? after : steps_beside(inlined, FORWARDS);
        before = before ? before : steps_beside(inlined, BACKWARDS);
        found = after[step] || before[step] || makes_same_call(inlined, &flow->steps.items[step]);
    }
    free(after);
    free(before);
    return found;
}

static bool calls_a_function(const struct inlined *inlined)
{
    const struct flow *flow = inlined->outer->flow;

    for (uint32_t step = 0; step < flow->steps.count; step++)
        if (inlined->own[step] && step_calls_out(&flow->steps.items[step]) &&
            flow->steps.items[step].instruction.target)
            return true;
    return false;
}

static bool has_same_call_unplaced(const struct inlined *inlined, const struct body *other)
{
    struct outer_function outer;
    bool found = false;

    if (outer_study(&outer, inlined->outer->image, other))
        for (uint32_t step = 0; step < outer.flow->steps.count && !found; step++)
            found = step_calls_out(&outer.flow->steps.items[step]) && is_unplaced(&outer, step) &&
                    makes_same_call(inlined, &outer.flow->steps.items[step]);
    outer_release(&outer);
    return found;
}

/* Where two copies of the site's caller were merged, no site may be left to show it. */
static bool is_merged_in_other_copy(const struct inlined *inlined, const struct body *site)
{
    struct image *image = inlined->outer->image;
    body_list callers = image_find(image, &(struct image_query){.text = site->parent->signature});
    body_list sites = {0};
    struct map outers = {0}; /* that need no look, or have had one */
    bool found = false;

    if (callers.count > 1)
        sites = image_find(image, &(struct image_query){.text = site->signature});
    map_put(&outers, inlined->outer->body->entry, image);
    array_each (other, &sites)
        if ((*other)->outer)
            map_put(&outers, (*other)->outer->entry, image);
    array_each (caller, &callers) {
        const struct body *outer = (*caller)->outer;
        if (found || !outer || map_get(&outers, outer->entry))
            continue;
        map_put(&outers, outer->entry, image);
        found = has_same_call_unplaced(inlined, outer);
    }
    map_free(&outers);
    array_free(&callers);
    array_free(&sites);
    return found;
}

static bool is_merged_elsewhere(const struct inlined *inlined)
{
    struct map *memos = image_memos(inlined->outer->image);
    bool found = false;

    array_each (site, inlined->sites) {
        if (found || (*site)->parent->kind != BODY_INLINE)
            continue;
        uint64_t key = text_hash((*site)->signature) - 2 * text_hash((*site)->parent->signature);
        if (map_get_index(memos, key) == NO_INDEX)
            map_put_index(memos, key, is_merged_in_other_copy(inlined, *site));
        found = map_get_index(memos, key);
    }
    return found;
}

bool has_merged_call(const struct inlined *inlined)
{
    return inlined->outer->is_optimised &&
           (is_merged_here(inlined) || (calls_a_function(inlined) && is_merged_elsewhere(inlined)));
}
