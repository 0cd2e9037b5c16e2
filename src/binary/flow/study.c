/* The shape of a function's flow: blocks, dominators and loops, and what each step touches. */
#include "binary/flow.h"

#include <stdlib.h>

static void describe_steps(struct flow *flow)
{
    for (uint32_t at = 0; at < flow->steps.count; at++) {
        struct flow_step *step = &flow->steps.items[at];
        bool has_one_way_in = at != flow->entry && flow->first_in[at + 1] == flow->first_in[at] + 1;
        bool continues = has_one_way_in && at > 0 &&
                         flow->incoming[flow->first_in[at]]->kind == FLOW_EDGE_FALL &&
                         step[-1].instruction.kind != INSN_BRANCH;
        step->block = continues ? step[-1].block : at;
        step->order = step->dominator = step->loop = step->outer = FLOW_NO_STEP;
        if (step->reach != FLOW_UNREACHED)
            step->effect = arch_effect_of(flow_code(flow, at), &step->traits);
    }
}

/* Fills `sorted` with the reachable steps in reverse postorder, and returns their number. */
static uint32_t sort_steps(struct flow *flow, uint32_t *sorted)
{
    uint32_t *edges_tried = must_alloc(flow->steps.count, sizeof *edges_tried);
    struct flow_step *steps = flow->steps.items;
    ARRAY(uint32_t) path = {0};
    uint32_t count = 0;

    steps[flow->entry].order = 0;
    array_push(&path, flow->entry);
    while (path.count) {
        uint32_t step = path.items[path.count - 1];
        uint32_t edge = flow->first_out[step] + edges_tried[step]++;
        if (edge == flow->first_out[step + 1]) {
            steps[step].order = count++;
            path.count--;
        } else if (steps[flow->edges.items[edge].to].order == FLOW_NO_STEP) {
            steps[flow->edges.items[edge].to].order = 0;
            array_push(&path, flow->edges.items[edge].to);
        }
    }
    for (uint32_t step = 0; step < flow->steps.count; step++) {
        if (steps[step].order != FLOW_NO_STEP) {
            steps[step].order = count - 1 - steps[step].order;
            sorted[steps[step].order] = step;
        }
    }
    array_free(&path);
    free(edges_tried);
    return count;
}

static uint32_t common_dominator(const struct flow_step *steps, uint32_t a, uint32_t b)
{
    while (a != b) {
        if (steps[a].order > steps[b].order)
            a = steps[a].dominator;
        else
            b = steps[b].dominator;
    }
    return a;
}

static void find_dominators(struct flow *flow, const uint32_t *sorted, uint32_t count)
{
    struct flow_step *steps = flow->steps.items;

    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t i = 1; i < count; i++) {
            uint32_t best = FLOW_NO_STEP;
            flow_each_in (edge, flow, sorted[i])
                if (edge->from == flow->entry || steps[edge->from].dominator != FLOW_NO_STEP)
                    best = best == FLOW_NO_STEP ? edge->from
                                                : common_dominator(steps, best, edge->from);
            changed |= steps[sorted[i]].dominator != best;
            steps[sorted[i]].dominator = best;
        }
    }
}

/* A loop is a strongly connected set, headed by its first step; those inside it are the sets that
 * remain without the head. Unlike natural loops, that also finds loops with several ways in. */
static void claim_loop(struct flow *flow, uint32_t head)
{
    struct flow_step *steps = flow->steps.items;
    uint32_t outer = steps[head].loop;
    ARRAY(uint32_t) pending = {0};

    for (uint32_t step = head;; step = pending.items[--pending.count]) {
        flow_each_in (edge, flow, step) {
            struct flow_step *from = &steps[edge->from];
            if (from->loop == outer && from->order >= steps[head].order) {
                from->loop = head;
                from->depth++;
                steps[head].outer = outer;
                array_push(&pending, edge->from);
            }
        }
        if (!pending.count)
            break;
    }
    array_free(&pending);
}

void flow_study(struct flow *flow)
{
    if (flow->is_studied || !flow->is_sound)
        return;

    uint32_t *sorted = must_alloc(flow->steps.count, sizeof *sorted);
    describe_steps(flow);
    uint32_t count = sort_steps(flow, sorted);
    find_dominators(flow, sorted, count);
    for (uint32_t i = 0; i < count; i++)
        claim_loop(flow, sorted[i]);
    free(sorted);
    flow->is_studied = true;
}

bool flow_dominates(const struct flow *flow, uint32_t above, uint32_t step)
{
    const struct flow_step *steps = flow->steps.items;

    while (step != FLOW_NO_STEP && steps[step].order > steps[above].order)
        step = steps[step].dominator;
    return step == above;
}

bool flow_in_loop(const struct flow *flow, uint32_t head, uint32_t step)
{
    uint32_t loop = flow->steps.items[step].loop;

    while (loop != FLOW_NO_STEP && loop != head)
        loop = flow->steps.items[loop].outer;
    return loop == head;
}
