/* Recursion that the compiler turned into a loop. Only the source tells it from any other loop. */
#include "binary/region/inline/inlined.h"

#include <string.h>
#include <sys/param.h>

static struct written_recursion recursion_in_source(struct image *image, const struct body *body)
{
    const char *name = body->name + strlen(body->name);

    while (name > body->name && name[-1] != ':' && name[-1] != '.')
        name--;
    if (image_facts(image)->is_go || !body->declared.file)
        return (struct written_recursion){0};
    return image_written_recursion(image, body->declared, name);
}

/* How many of the outer function's own loops lie around an inline site. */
static uint32_t depth_of(const struct outer_function *outer, const struct body *body)
{
    uint32_t depth = body->outer && site_may_repeat(outer, body) ? UINT32_MAX : 0;

    array_each (step, &outer->flow->steps)
        if (step->reach == FLOW_REACHED && ranges_hold(&body->ranges, step->instruction.address))
            depth = MIN(depth, step->depth);
    return depth;
}

/* Whether a loop holds a call or a test which the source runs at most once in each call. */
static bool repeats_a_single_step(const struct outer_function *outer, const struct body *body)
{
    uint32_t around = depth_of(outer, body);

    for (uint32_t step = 0; step < outer->flow->steps.count; step++) {
        const struct flow_step *at = &outer->flow->steps.items[step];
        if (at->depth > around && ranges_hold(&body->ranges, at->instruction.address) &&
            (at->effect == EFFECT_CALLS_OUT || at->instruction.kind == INSN_BRANCH) &&
            !surroundings_within(outer, body, step).may_repeat)
            return true;
    }
    return false;
}

static bool has_loop(const struct outer_function *outer, const struct body *body)
{
    array_each (step, &outer->flow->steps)
        if (step->depth > 0 && ranges_hold(&body->ranges, step->instruction.address))
            return true;
    return false;
}

/* Where a call of itself is in a loop of the source, the two loops become one. A scoped name may be
 * written for another function, so only C is judged so. */
static bool has_lost_every_call(const struct outer_function *outer, const struct body *body,
                                unsigned written)
{
    array_each (step, &outer->flow->steps)
        if (step->instruction.kind == INSN_CALL || step->jumps_out) {
            const struct body *callee = image_body_at(outer->image, step->instruction.target);
            const char *name = image_callee_name(outer->image, step->instruction.target);
            if ((callee && strcmp(callee->name, body->name) == 0) ||
                (name && strcmp(name, body->name) == 0))
                return false;
        }
    return written && outer->is_optimised && strcmp(body->name, body->signature) == 0 &&
           !strchr(body->name, ':');
}

static void doubt_if_looped(struct region_plan *plan, uint32_t row,
                            const struct outer_function *outer, const struct body *body,
                            struct written_recursion written)
{
    /* A coroutine's states make loops of their own, and its calls of itself stay calls. */
    if (row >= plan->rows.count || plan->rows.items[row].is_resumed || !has_loop(outer, body))
        return;
    if (written.is_outdated && outer->is_optimised)
        plan_doubt(
            plan, row,
            "it is a lower bound: it calls itself and has a loop, and its source is newer than the "
            "binary, so fnstat cannot tell whether the compiler made the one of the other");
    else if (repeats_a_single_step(outer, body) ||
             has_lost_every_call(outer, body, written.direct_calls))
        plan_doubt(plan, row,
                   "it is a lower bound: the compiler turned calls of itself into a loop");
}

void doubt_recursion_of_body(struct region_plan *plan, uint32_t row, struct image *image,
                             const struct body *body)
{
    struct written_recursion written = recursion_in_source(image, body);
    struct outer_function outer = {0};

    if (written.is_recursive && outer_study(&outer, image, body))
        doubt_if_looped(plan, row, &outer, body, written);
    outer_release(&outer);
}

void doubt_recursion_of_sites(struct region_plan *plan, uint32_t row,
                              const struct outer_function *outer, const body_list *sites)
{
    /* Copies that a function has inlined in itself are judged with it. */
    if (strcmp(outer->body->name, sites->items[0]->name) == 0)
        return;

    struct written_recursion written = recursion_in_source(outer->image, sites->items[0]);
    /* Little may be left of one link in a ring that became its outer function's loop. */
    if (written.is_recursive && !written.direct_calls &&
        recursion_in_source(outer->image, outer->body).is_recursive)
        doubt_if_looped(plan, row, outer, outer->body, written);
    array_each (site, sites)
        if (written.is_recursive && strcmp((*site)->parent->name, (*site)->name) != 0)
            doubt_if_looped(plan, row, outer, *site, written);
}
