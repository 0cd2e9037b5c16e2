/* The probes of a range within one function.
 *
 * A line has many rows, and most of them need no probe: following where the range may be open shows
 * which starts can find it closed, and which ends and exits can find it open. */
#include "binary/region/inline/inlined.h"

#include <stdlib.h>

struct range {
    struct piece piece;
    const struct flow *flow;
    bool *starts, *ends;
    bool *leaves_open;                 /* of the points at the step, the last is a start */
    bool *ends_first;                  /* and the first is an end */
    bool *cuts;                        /* the range is over on coming here, though it is no end */
    bool *may_be_open, *may_be_closed; /* while the step runs */
};

static void mark_points(struct range *range, const range_points *points)
{
    array_each (point, points) {
        bool is_first = true, is_last = true;
        array_each (other, points) {
            is_first &= other->step != point->step || other->rank >= point->rank;
            is_last &= other->step != point->step || other->rank <= point->rank;
        }
        (point->is_start ? range->starts : range->ends)[point->step] = true;
        range->leaves_open[point->step] |= is_last && point->is_start;
        range->ends_first[point->step] |= is_first && !point->is_start;
    }
}

/* Whether control can go from `start` to an end with no other start between. */
static bool reaches_end(const struct range *range, uint32_t start)
{
    bool *reached = steps_new(range->flow);
    bool found = false;

    reached[start] = true;
    steps_spread(range->flow, reached, FORWARDS, range->starts, NULL);
    for (uint32_t step = 0; step < range->flow->steps.count; step++)
        found |= reached[step] && range->ends[step] && step != start;
    free(reached);
    return found;
}

/* A piece of the first line that was scheduled after the end would open the range again, with
 * nothing to close it. */
static void drop_late_starts(struct range *range)
{
    const struct flow *flow = range->flow;

    for (uint32_t start = 0; start < flow->steps.count; start++) {
        bool has_start_above = false, is_after_range = false;
        uint32_t block = flow->steps.items[start].block;
        for (uint32_t step = block; step < start && range->leaves_open[start]; step++) {
            has_start_above |= range->starts[step];
            is_after_range |= has_start_above && range->ends[step];
        }
        if (is_after_range && !range->ends[start] && !reaches_end(range, start))
            range->starts[start] = range->leaves_open[start] = false;
    }
}

/* The range is over where an exception or longjmp lands, unless its end lies ahead of there. */
static void cut_at_landings(struct range *range)
{
    const struct flow *flow = range->flow;
    bool *before_end = must_copy(range->ends, flow->steps.count, sizeof *before_end);

    steps_spread(flow, before_end, BACKWARDS, range->starts, NULL);
    for (uint32_t step = 0; step < flow->steps.count; step++)
        range->cuts[step] |= flow->steps.items[step].is_pad && !before_end[step];
    free(before_end);
}

static bool always_starts_a_call(const struct range *range, const struct inlined *inlined,
                                 uint32_t step)
{
    bool some = false, all = true;

    flow_each_in (edge, range->flow, step) {
        bool starts = inlined->starts[edge_index(range->flow, edge)] != 0;
        some |= starts;
        /* Where control falls in, the call may have been started a little earlier. */
        all &= starts || (edge->kind == FLOW_EDGE_FALL && range->starts[step]);
    }
    return some && all;
}

static bool holds_point(const struct range *range, const struct body *site)
{
    for (uint32_t step = 0; step < range->flow->steps.count; step++)
        if ((range->starts[step] || range->ends[step]) &&
            ranges_hold(&site->ranges, range->flow->steps.items[step].instruction.address))
            return true;
    return false;
}

/* A call may be found to begin some arithmetic later than the range that starts with it. */
static uint32_t beginning_of_call(const struct range *range, uint32_t step)
{
    const struct flow_step *steps = range->flow->steps.items;

    for (uint32_t at = step;
         !range->starts[step] && at > steps[step].block && steps[at - 1].effect != EFFECT_CALLS_OUT;
         at--)
        if (range->starts[at - 1])
            return at - 1;
    return step;
}

/* Where the starts of calls are in doubt, a path to the range's end is taken to be of one call. */
static void add_steps_before_end(const struct range *range, const bool *outer_calls, bool *in_call)
{
    size_t count = range->flow->steps.count;
    bool *before_end = must_copy(range->ends, count, sizeof *before_end);
    bool *walls = must_copy(range->starts, count, sizeof *walls);

    for (size_t step = 0; step < count; step++)
        walls[step] |= outer_calls[step] && !in_call[step];
    steps_spread(range->flow, before_end, BACKWARDS, walls, NULL);
    for (size_t step = 0; step < count; step++)
        in_call[step] |= before_end[step];
    free(walls);
    free(before_end);
}

static void cut_at_end_of_call(struct range *range, const struct outer_function *outer,
                               const body_list *sites)
{
    struct inlined inlined;

    inlined_open(&inlined, outer, sites, true);
    if (has_merged_call(&inlined))
        plan_doubt_events(range->piece.plan, range->piece.row,
                          "in %s, a call that may be in it was merged with another",
                          outer->body->name);
    for (uint32_t step = 0; step < range->flow->steps.count; step++)
        inlined.own[step] |= range->starts[step] || range->ends[step];

    /* Its arithmetic may have sunk past a call of the outer function's, but it is over by then. */
    bool *in_call = must_copy(inlined.own, range->flow->steps.count, sizeof *in_call);
    bool *outer_calls = steps_new(range->flow);
    for (uint32_t step = 0; step < range->flow->steps.count; step++)
        outer_calls[step] = range->flow->steps.items[step].effect == EFFECT_CALLS_OUT &&
                            outer_position(outer, step).line != 0;
    steps_spread(range->flow, in_call, BACKWARDS, outer_calls, inlined.starts);
    if (inlined.doubt)
        add_steps_before_end(range, outer_calls, in_call);

    for (uint32_t step = 0; step < range->flow->steps.count; step++) {
        range->cuts[step] |= !in_call[step];
        if (!inlined.doubt && always_starts_a_call(range, &inlined, step))
            range->cuts[beginning_of_call(range, step)] = true;
    }
    array_each (site, sites)
        if (site_is_merged(*site) && holds_point(range, *site))
            plan_doubt_events(range->piece.plan, range->piece.row,
                              "in %s, parts of several calls of %s were merged", outer->body->name,
                              (*site)->name);
    free(outer_calls);
    free(in_call);
    inlined_close(&inlined);
}

static void follow_states(struct range *range)
{
    const struct flow *flow = range->flow;
    bool *settled = steps_new(flow);

    for (uint32_t step = 0; step < flow->steps.count; step++) {
        settled[step] = range->starts[step] || range->ends[step] || range->cuts[step];
        range->may_be_open[step] = range->leaves_open[step];
        range->may_be_closed[step] =
            (settled[step] || step == flow->entry) && !range->leaves_open[step];
    }
    steps_spread(flow, range->may_be_open, FORWARDS, settled, NULL);
    steps_spread(flow, range->may_be_closed, FORWARDS, settled, NULL);
    free(settled);
}

/* Puts `op` where control comes to `step` from a step of `needy`. */
static void put_arrivals(struct range *range, uint32_t step, const bool *needy, enum probe_op op)
{
    bool is_needed_here = step == range->flow->entry && op == PROBE_OPEN;
    bool all_need_it = true;

    flow_each_in (edge, range->flow, step)
        all_need_it &= needy[edge->from];
    flow_each_in (edge, range->flow, step) {
        if (!needy[edge->from])
            continue;
        if (!all_need_it && edge_is_cheaper_at_source(range->flow, edge))
            piece_put_on_edge(&range->piece, edge, op);
        else
            is_needed_here = true;
    }
    if (is_needed_here)
        piece_put_before(&range->piece, step, op);
}

static void put_step(struct range *range, uint32_t step)
{
    const struct flow_step *at = &range->flow->steps.items[step];
    bool closes = range->ends[step] || range->cuts[step];
    bool arrives_open = false;

    flow_each_in (edge, range->flow, step)
        arrives_open |= range->may_be_open[edge->from];

    if (range->starts[step] && closes && (arrives_open || range->ends[step])) {
        if (arrives_open)
            piece_put_before(&range->piece, step, PROBE_CLOSE);
        /* A start and then the end, with no code between, is a call that costs nothing. */
        if (range->ends[step] && (!range->ends_first[step] || !range->leaves_open[step]) &&
            (!arrives_open || range->ends_first[step]))
            piece_put_before(&range->piece, step, PROBE_COUNT);
        if (range->leaves_open[step])
            piece_put_before(&range->piece, step, PROBE_OPEN);
    } else if (range->starts[step]) {
        put_arrivals(range, step, range->may_be_closed, PROBE_OPEN);
    } else if (closes) {
        put_arrivals(range, step, range->may_be_open, at->is_pad ? PROBE_ABANDON : PROBE_CLOSE);
    }
    if (at->is_resumption && !arrives_open)
        piece_put_before(&range->piece, step, PROBE_ABANDON);
}

static void list_open_steps(const struct range *range, struct region_plan *plan)
{
    for (uint32_t step = 0; step < range->flow->steps.count; step++) {
        const struct instruction *at = &range->flow->steps.items[step].instruction;
        if (!range->may_be_open[step])
            continue;
        array_push(&plan->open_at, (struct address_range){at->address, at->address + at->length});
        plan->may_be_closed_there |= range->may_be_closed[step];
    }
}

void plan_range(const struct outer_function *outer, const range_points *points,
                const body_list *sites, bool is_literal, uint32_t row, struct region_plan *plan)
{
    struct range range = {.piece = piece_begin(plan, row, outer->flow), .flow = outer->flow};
    bool **sets[] = {&range.starts, &range.ends,        &range.leaves_open,  &range.ends_first,
                     &range.cuts,   &range.may_be_open, &range.may_be_closed};

    for (size_t i = 0; i < COUNT_OF(sets); i++)
        *sets[i] = steps_new(outer->flow);
    range.piece.nesting = sites->count ? 2 * sites->items[0]->depth + 1 : 1;

    mark_points(&range, points);
    if (!is_literal)
        drop_late_starts(&range);
    cut_at_landings(&range);
    if (sites->count)
        cut_at_end_of_call(&range, outer, sites);
    follow_states(&range);
    list_open_steps(&range, plan);

    for (uint32_t step = 0; step < outer->flow->steps.count; step++) {
        if (outer->flow->steps.items[step].reach != FLOW_UNREACHED)
            put_step(&range, step);
        else if (range.starts[step] && !outer->flow->steps.items[step].instruction.is_padding)
            plan_doubt(plan, row, "no known path in %s leads to one of its starts",
                       outer->body->name);
    }
    piece_put_exits(&range.piece, range.may_be_open);
    piece_end(&range.piece, outer->body);

    for (size_t i = 0; i < COUNT_OF(sets); i++)
        free(*sets[i]);
}
