/* Calls that the optimiser may have removed along with their debug data.
 *
 * It must keep a call that makes a system call, or calls a function of which it knows nothing. Any
 * other can vanish once its arguments are known, and only the source tells whether one has. */
#include "inlined.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

static const char removed[] = "calls that did nothing may have been removed without trace";

/* Globs for the functions whose calls a compiler drops, folds or writes out in line. */
static const char *const known_to_compilers[] = {
    "mem*",
    "str*",
    "bcmp",
    "__mem*_chk",
    "malloc",
    "calloc",
    "realloc",
    "free",
    "_Zn[aw]*",
    "_Zd[al]*",
    "*__rust_*alloc*",
    "runtime.mem*",
    "_ZSt18_Rb_tree_??crement*",
    "__*san_*",
};

static bool must_be_kept(const struct outer_function *outer, const struct flow_step *step)
{
    if (step->returns || !step_calls_out(step))
        return false;

    uint64_t target = step->instruction.target;
    const char *name = target ? image_callee_name(outer->image, target) : NULL;
    for (size_t i = 0; name && i < COUNT_OF(known_to_compilers); i++)
        if (fnmatch(known_to_compilers[i], name, 0) == 0)
            return false;
    return true;
}

static bool has_idle_path(const struct inlined *inlined, const bool *kept)
{
    const struct flow *flow = inlined->outer->flow;
    bool *idle = inlined_steps_from_starts(inlined, kept);
    bool found = false;

    for (uint32_t step = 0; step < flow->steps.count && !found; step++) {
        const struct flow_step *at = &flow->steps.items[step];
        if (!idle[step])
            continue;
        found =
            at->returns || at->jumps_out || (!inlined->own[step] && at->effect == EFFECT_CALLS_OUT);
        flow_each_out (edge, flow, step)
            found |= inlined->starts[edge_index(flow, edge)] != 0;
    }
    free(idle);
    return found;
}

/* Whether a call comes to a step that must be kept with no test, though its text has one. Then the
 * copies that are left may all be of calls whose arguments settled the test. */
static bool has_lost_condition(const struct inlined *inlined, const bool *kept)
{
    const struct flow *flow = inlined->outer->flow;
    bool *walls = must_copy(kept, flow->steps.count, sizeof *kept);
    bool found = false;

    for (uint32_t step = 0; step < flow->steps.count; step++)
        walls[step] |= flow->steps.items[step].instruction.kind == INSN_BRANCH;
    bool *straight = inlined_steps_from_starts(inlined, walls);
    array_each (edge, &flow->edges)
        found |= kept[edge->to] &&
                 (straight[edge->from] || inlined->starts[edge_index(flow, edge)]) &&
                 inlined->site_of[edge->to] &&
                 surroundings_within(inlined->outer, inlined->site_of[edge->to], edge->to).guard;
    free(straight);
    free(walls);
    return found;
}

/* Whether a call may do nothing that is as firm as `effect`. */
static bool may_do_less_than(const struct inlined *inlined, enum instruction_effect effect)
{
    const struct flow *flow = inlined->outer->flow;
    bool *kept = steps_new(flow);

    for (uint32_t step = 0; step < flow->steps.count; step++) {
        const struct flow_step *at = &flow->steps.items[step];
        kept[step] = inlined->own[step] &&
                     (effect == EFFECT_CALLS_OUT ? must_be_kept(inlined->outer, at)
                                                 : at->effect >= effect && !at->returns);
    }
    bool found = has_idle_path(inlined, kept) || has_lost_condition(inlined, kept);
    free(kept);
    return found;
}

void account_for_removed_calls(struct inlined *inlined)
{
    if (!inlined->outer->is_optimised || inlined->doubt ||
        !may_do_less_than(inlined, EFFECT_CALLS_OUT))
        return;

    /* A caller is unlikely to vanish as a whole if that would take a store with it. */
    bool checks_callers = may_do_less_than(inlined, EFFECT_STORES);
    if (!written_calls_are_in_code(inlined->outer->image, inlined->sites->items[0], checks_callers))
        inlined_doubt(inlined, removed);
}

static bool may_have_lost_calls(const struct outer_function *outer)
{
    enum { MOST_STEPS_OF_SMALL = 100 };
    const body_list none = {0};
    struct inlined whole;

    inlined_open(&whole, outer, &none, false);
    memset(whole.own, true, outer->flow->steps.count);
    inlined_add_starts(&whole, NULL, 1);
    bool is_idle = may_do_less_than(&whole, EFFECT_CALLS_OUT);
    /* Such a template is inlined as a rule, so it is held to the proof that inlined ones are. */
    bool is_slight = strchr(outer->body->signature, '<') &&
                     outer->flow->steps.count <= MOST_STEPS_OF_SMALL &&
                     may_do_less_than(&whole, EFFECT_STORES);
    inlined_close(&whole);
    return is_idle && (is_slight ? !written_calls_are_in_code(outer->image, outer->body, true)
                                 : written_call_was_folded(outer->image, outer->body));
}

/* A compiler that has inlined no other call may still inline one whose arguments it knows. */
void doubt_removed_calls_of(struct region_plan *plan, uint32_t row, struct image *image,
                            const body_list *bodies)
{
    const struct body *first = NULL;
    struct outer_function outer = {0};

    array_each (body, bodies)
        if (!first && (*body)->kind != BODY_INLINE && (*body)->declared.file)
            first = *body;
    if (!first)
        return;
    if (outer_study(&outer, image, first)
            ? outer.is_optimised && may_have_lost_calls(&outer)
            : strchr(first->signature, '<') && !written_calls_are_in_code(image, first, true))
        plan_doubt(plan, row, "%s", removed);
    outer_release(&outer);
}
