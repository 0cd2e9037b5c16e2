/* Where an inlined function's calls start, when the compiler left no marks (clang, rustc, Go, and
 * gcc without optimisation).
 *
 * Arithmetic and loads wander, but branches and calls keep their order. A site's own are its
 * anchors, and the outer function's are fences, which no single call of the site straddles. So a
 * call starts wherever control comes to an anchor that no other anchor has preceded since the last
 * fence. */
#include "inlined.h"

#include <stdlib.h>
#include <sys/param.h>

static const char unrolled[] = "a loop was unrolled, which may be its own or its caller's";

struct inference {
    struct inlined *inlined;
    const struct outer_function *outer;
    const struct flow *flow;
    bool *own, *anchors, *fences;
    bool *core;  /* from a call's first anchor to its last */
    bool *heads; /* the first anchor of each call */
};

static bool keeps_its_order(const struct flow_step *step)
{
    enum instruction_kind kind = step->instruction.kind;

    return kind == INSN_BRANCH || kind == INSN_JUMP_INDIRECT || step->effect == EFFECT_CALLS_OUT ||
           step->jumps_out;
}

/* How well a step stands for a call: the higher, the less it can have moved. */
static int firmness(const struct flow_step *step)
{
    if (step->instruction.is_padding)
        return 0;
    if (keeps_its_order(step))
        return 3;
    return step->effect == EFFECT_STORES ? 2 : 1;
}

/* Code that was merged from several places has line 0, and may be anyone's. */
static bool is_outers(const struct inference *inference, uint32_t step)
{
    return !inference->own[step] && outer_position(inference->outer, step).line != 0 &&
           !inference->flow->steps.items[step].instruction.is_padding;
}

static bool find_anchors(struct inference *inference, const struct body *site)
{
    const struct flow *flow = inference->flow;
    const struct flow_step *steps = flow->steps.items;
    uint32_t deepest = 0;
    int best = -1;

    array_each (range, &site->ranges) {
        uint32_t end = flow_step_from(flow, range->end);
        for (uint32_t step = flow_step_from(flow, range->start); step < end; step++) {
            inference->own[step] = steps[step].reach != FLOW_UNREACHED;
            if (!inference->own[step] || firmness(&steps[step]) < best)
                continue;
            if (firmness(&steps[step]) > best || steps[step].depth > deepest)
                deepest = steps[step].depth;
            best = firmness(&steps[step]);
        }
    }
    for (uint32_t step = 0; step < flow->steps.count; step++) {
        /* Arithmetic outside the deepest loop that has some was most likely hoisted. */
        inference->anchors[step] = inference->own[step] && firmness(&steps[step]) == best &&
                                   (best > 1 || steps[step].depth == deepest);
        inference->fences[step] = keeps_its_order(&steps[step]) && is_outers(inference, step);
    }
    if (best >= 0 && best <= 1 && inference->outer->is_optimised)
        inlined_doubt(inference->inlined,
                      "it is only arithmetic, which the optimiser moves freely");
    return best >= 0;
}

/* A loop is the outer function's if nothing of the site's decides whether it goes round. */
static void fence_outer_loops(struct inference *inference)
{
    const struct flow *flow = inference->flow;
    const struct flow_step *steps = flow->steps.items;
    bool *has_own_branch = steps_new(flow);

    for (uint32_t step = 0; step < flow->steps.count; step++)
        if (inference->own[step] && steps[step].instruction.kind == INSN_BRANCH &&
            steps[step].loop != FLOW_NO_STEP)
            has_own_branch[steps[step].loop] = true;
    array_each (edge, &flow->edges) {
        bool goes_back = steps[edge->from].order >= steps[edge->to].order;
        bool is_outers_jump =
            steps[edge->from].instruction.kind == INSN_JUMP && is_outers(inference, edge->from);
        if (goes_back && !inference->own[edge->from] &&
            (is_outers_jump || !has_own_branch[edge->to]))
            inference->fences[edge->from] = true;
    }
    free(has_own_branch);
}

static void find_core(struct inference *inference)
{
    const struct flow *flow = inference->flow;
    bool *after = must_copy(inference->anchors, flow->steps.count, sizeof *after);
    bool *before = must_copy(inference->anchors, flow->steps.count, sizeof *before);

    steps_spread(flow, after, FORWARDS, inference->fences, NULL);
    steps_spread(flow, before, BACKWARDS, inference->fences, NULL);
    for (uint32_t step = 0; step < flow->steps.count; step++)
        inference->core[step] = after[step] && before[step];
    free(after);
    free(before);
}

/* Takes in the site's instructions that come earlier in an anchor's block, so that a call starts
 * with the first of them. */
static void widen_core(struct inference *inference)
{
    const struct flow_step *steps = inference->flow->steps.items;

    for (uint32_t step = 1; step < inference->flow->steps.count; step++) {
        if (!inference->core[step] || inference->core[step - 1])
            continue;
        uint32_t first = step;
        for (uint32_t at = step; at > steps[step].block && !inference->fences[at - 1]; at--)
            first = inference->own[at - 1] ? at - 1 : first;
        while (first < step)
            inference->core[first++] = true;
    }
}

/* Unoptimised code has one way into a call, though gcc leaves parts of a handler out of the site.
 */
static bool continues_call(const struct inference *inference, uint32_t step)
{
    const struct flow_step *steps = inference->flow->steps.items;

    if (inference->outer->is_optimised)
        return false;
    do
        step = steps[step].dominator;
    while (step != FLOW_NO_STEP && !inference->anchors[step]);
    return step != FLOW_NO_STEP;
}

static void start_calls(struct inference *inference)
{
    const struct flow *flow = inference->flow;
    bool *opening = steps_new(flow);

    if (inference->core[flow->entry]) {
        inlined_add_starts(inference->inlined, NULL, 1);
        opening[flow->entry] = true;
    }
    array_each (edge, &flow->edges) {
        if (inference->core[edge->to] && !inference->core[edge->from] &&
            !continues_call(inference, edge->to)) {
            inlined_add_starts(inference->inlined, edge, 1);
            opening[edge->to] = true;
        }
    }
    for (uint32_t step = 0; step < flow->steps.count; step++) {
        uint32_t at = step;
        while (opening[step] && at + 1 < flow->steps.count && !inference->anchors[at] &&
               flow->steps.items[at + 1].block == flow->steps.items[step].block)
            at++;
        inference->heads[at] |= opening[step];
    }
    free(opening);
}

static bool same_place(const struct outer_function *outer, uint32_t a, uint32_t b)
{
    return same_position(outer_position(outer, a), outer_position(outer, b)) &&
           innermost_at(outer, a) == innermost_at(outer, b);
}

/* What the steps of a loop, but not of the loops inside it, say of whose it is. */
struct loop_signs {
    bool has_foreign_exit;
    bool has_single_anchor;  /* one that the source has in no loop of the function's */
    bool has_several_places; /* a macro can hide a loop, but then all of it has one place */
};

static struct loop_signs signs_of(const struct inference *inference, const struct body *site,
                                  uint32_t loop)
{
    const struct flow *flow = inference->flow;
    struct loop_signs signs = {0};
    uint32_t first = FLOW_NO_STEP;

    for (uint32_t step = 0; step < flow->steps.count; step++) {
        if (flow->steps.items[step].loop != loop)
            continue;
        flow_each_out (edge, flow, step)
            signs.has_foreign_exit |= !inference->own[step] && !flow_in_loop(flow, loop, edge->to);
        if (!inference->anchors[step])
            continue;
        first = MIN(first, step);
        signs.has_single_anchor |= !surroundings_within(inference->outer, site, step).may_repeat;
        signs.has_several_places |= !same_place(inference->outer, first, step);
    }
    return signs;
}

/* An outer loop has no fence if its test has lost its line, or been given the function's. */
static void start_unfenced_turns(struct inference *inference, const struct body *site)
{
    const struct flow *flow = inference->flow;

    array_each (edge, &flow->edges) {
        uint32_t loop = edge->to;
        bool begins_call = loop == flow->entry;
        if (flow->steps.items[edge->from].order < flow->steps.items[loop].order ||
            !inference->core[edge->from] || !inference->core[loop] ||
            !site_may_repeat(inference->outer, site))
            continue;
        flow_each_in (entry, flow, loop)
            begins_call |= !inference->core[entry->from];
        struct loop_signs signs = signs_of(inference, site, loop);
        if (signs.has_single_anchor && signs.has_foreign_exit && begins_call &&
            !inference->own[edge->from])
            inlined_add_starts(inference->inlined, edge, 1);
        else if ((signs.has_single_anchor && signs.has_several_places) ||
                 (begins_call && signs.has_foreign_exit))
            inlined_doubt(inference->inlined, "a loop may be its own or its caller's");
    }
}

static bool are_copies(const struct inference *inference, uint32_t a, uint32_t b)
{
    const struct flow_step *steps = inference->flow->steps.items;
    bool both_branch =
        steps[a].instruction.kind == INSN_BRANCH && steps[b].instruction.kind == INSN_BRANCH;

    return (both_branch || steps[a].traits.mnemonic == steps[b].traits.mnemonic) &&
           same_place(inference->outer, a, b);
}

/* Every call should begin at the same place in the source. If not, a test was moved out of the
 * outer function's loop, or something of the outer function's came in the middle of a call. */
static void check_heads(struct inference *inference)
{
    uint32_t first = FLOW_NO_STEP;

    for (uint32_t step = 0; step < inference->flow->steps.count; step++) {
        if (!inference->heads[step])
            continue;
        if (first == FLOW_NO_STEP)
            first = step;
        else if (!are_copies(inference, first, step))
            inlined_doubt(inference->inlined, "its code is entered at different statements");
    }
}

/* An unrolled outer loop repeats all of the function, and one of its own only a part. */
static bool has_lone_anchor(const struct inference *inference)
{
    ARRAY(uint32_t) anchors = {0};
    bool found = false;

    for (uint32_t step = 0; step < inference->flow->steps.count; step++)
        if (inference->anchors[step])
            array_push(&anchors, step);
    for (size_t a = 0; a < anchors.count && !found; a++) {
        found = true;
        for (size_t b = 0; b < anchors.count && found; b++)
            found = a == b || !are_copies(inference, anchors.items[a], anchors.items[b]);
    }
    array_free(&anchors);
    return found;
}

/* Whether another statement of the function leads to a copy of its first, with no copy between. One
 * statement may have several branches or calls, as a switch does. */
static bool follows_other_anchor(const struct inference *inference, uint32_t copy)
{
    const struct flow *flow = inference->flow;
    bool *before = steps_new(flow), *walls = steps_new(flow);
    bool found = false;

    for (uint32_t step = 0; step < flow->steps.count; step++)
        walls[step] = !inference->core[step] ||
                      (inference->anchors[step] && same_place(inference->outer, step, copy));
    before[copy] = true;
    steps_spread(flow, before, BACKWARDS, walls, NULL);
    for (uint32_t step = 0; step < flow->steps.count; step++)
        found |= before[step] && inference->anchors[step] && step != copy &&
                 outer_position(inference->outer, step).line != 0;
    free(before);
    free(walls);
    return found;
}

static bool is_one_statement(const struct inference *inference, uint32_t head)
{
    for (uint32_t step = 0; step < inference->flow->steps.count; step++)
        if (inference->anchors[step] && !same_place(inference->outer, step, head))
            return false;
    return true;
}

/* A copy of the first anchor within a call is a turn of an unrolled loop. The source tells whose,
 * unless both have one. Then it is taken for the outer function's if all of the function repeats
 * and some of the outer function's code lies between the copies. */
static void split_unrolled(struct inference *inference, const struct body *site)
{
    const struct flow *flow = inference->flow;
    bool repeats_whole = !has_lone_anchor(inference), passed_outer_code = false;
    uint32_t head = FLOW_NO_STEP;

    for (uint32_t step = 0; step < flow->steps.count; step++) {
        passed_outer_code |= is_outers(inference, step);
        if (inference->heads[step]) {
            head = step;
            passed_outer_code = false;
        }
        if (head == FLOW_NO_STEP || step == head || !inference->anchors[step] ||
            !are_copies(inference, head, step) ||
            flow->steps.items[step].depth != flow->steps.items[head].depth ||
            !flow_dominates(flow, head, step) || !site_may_repeat(inference->outer, site))
            continue;
        /* Each turn has its own copy of a loop that the function begins with. */
        if (flow->steps.items[step].loop != flow->steps.items[head].loop) {
            if (repeats_whole)
                inlined_doubt(inference->inlined, unrolled);
            continue;
        }
        bool comes_round = follows_other_anchor(inference, step);
        bool is_outers_turn =
            comes_round && !surroundings_within(inference->outer, site, step).may_repeat;
        if (!comes_round && !is_one_statement(inference, head) && !passed_outer_code)
            continue;
        if (!is_outers_turn && (passed_outer_code || repeats_whole))
            inlined_doubt(inference->inlined, unrolled);
        if (is_outers_turn || (passed_outer_code && repeats_whole))
            flow_each_in (edge, flow, step)
                inlined_add_starts(inference->inlined, edge, 1);
        passed_outer_code = false;
    }
}

/* What the source runs once in a call cannot come twice without a start between. */
static void check_repeats(struct inference *inference, const struct body *site)
{
    const struct flow *flow = inference->flow;
    ARRAY(uint32_t) singles = {0};

    for (uint32_t step = 0; step < flow->steps.count; step++)
        if (inference->anchors[step] && outer_position(inference->outer, step).line &&
            !surroundings_within(inference->outer, site, step).may_repeat)
            array_push(&singles, step);
    array_each (first, &singles) {
        bool *after = NULL;
        array_each (copy, &singles) {
            if (copy == first || inference->inlined->doubt || !are_copies(inference, *first, *copy))
                continue;
            if (!after) {
                after = steps_new(flow);
                after[*first] = true;
                steps_spread(flow, after, FORWARDS, inference->fences, inference->inlined->starts);
            }
            if (after[*copy] && follows_other_anchor(inference, *copy))
                inlined_doubt(inference->inlined, unrolled);
        }
        free(after);
    }
    array_free(&singles);
}

/* Code that was hoisted lies on every path to a call. Any other that runs ahead of all heads is
 * what is left of a call whose tests were settled. */
static void check_strays(struct inference *inference)
{
    const struct flow *flow = inference->flow;
    bool *strays = steps_new(flow);

    strays[flow->entry] = !inference->heads[flow->entry];
    steps_spread(flow, strays, FORWARDS, inference->heads, NULL);
    for (uint32_t head = 0; head < flow->steps.count; head++)
        for (uint32_t step = head; inference->heads[head] && step != FLOW_NO_STEP;
             step = flow->steps.items[step].dominator)
            strays[step] = false;
    for (uint32_t step = 0; step < flow->steps.count; step++)
        if (strays[step] && inference->own[step] && outer_position(inference->outer, step).line &&
            !flow->steps.items[step].instruction.is_padding &&
            flow->steps.items[step].instruction.kind != INSN_JUMP)
            inlined_doubt(inference->inlined, "some of its code is on a path that has no call");
    free(strays);
}

void infer_calls(struct inlined *inlined, const struct body *site)
{
    const struct flow *flow = inlined->outer->flow;
    struct inference inference = {.inlined = inlined,
                                  .outer = inlined->outer,
                                  .flow = flow,
                                  .own = steps_new(flow),
                                  .anchors = steps_new(flow),
                                  .fences = steps_new(flow),
                                  .core = steps_new(flow),
                                  .heads = steps_new(flow)};

    if (find_anchors(&inference, site)) {
        fence_outer_loops(&inference);
        find_core(&inference);
        widen_core(&inference);
        start_calls(&inference);
        if (inlined->outer->is_optimised) {
            start_unfenced_turns(&inference, site);
            check_heads(&inference);
            split_unrolled(&inference, site);
            check_repeats(&inference, site);
            account_for_skipped_calls(inlined, site, inference.heads, false);
            check_strays(&inference);
            if (site_is_merged(site))
                inlined_doubt(inlined, "parts of several calls were merged");
        }
    } else {
        inlined_doubt(inlined, "one of its calls left no code and no mark");
    }
    free(inference.own);
    free(inference.anchors);
    free(inference.fences);
    free(inference.core);
    free(inference.heads);
}
