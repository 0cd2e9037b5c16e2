/* The probes of an inlined function: on every edge into or out of it, and where a call starts. */
#include "inlined.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

bool site_is_part(const struct body *site)
{
    return site->is_no_call ||
           (site->parent && strcmp(site->name, site->parent->name) == 0 &&
            (!site->called_from.line || same_position(site->called_from, site->declared)));
}

void inlined_add_starts(struct inlined *inlined, const struct flow_edge *edge, unsigned count)
{
    const struct flow *flow = inlined->outer->flow;
    uint8_t *starts = &inlined->starts[edge ? edge_index(flow, edge) : flow->edges.count];

    if (*starts + count > UINT8_MAX)
        inlined_doubt(inlined, "hundreds of its calls were folded into one place");
    *starts = (uint8_t)MIN(*starts + count, UINT8_MAX);
}

void inlined_doubt(struct inlined *inlined, const char *reason)
{
    if (!inlined->doubt)
        inlined->doubt = reason;
}

void inlined_doubt_events(struct inlined *inlined, const char *reason)
{
    if (!inlined->doubts_events)
        inlined->doubt = reason;
    inlined->doubts_events = true;
}

bool site_is_inside(const struct body *site, const struct body *around)
{
    while (site->depth > around->depth)
        site = site->parent;
    return site == around || !around->depth;
}

static void claim_steps(struct inlined *inlined, const struct body *site)
{
    const struct flow *flow = inlined->outer->flow;

    array_each (range, &site->ranges) {
        uint32_t end = flow_step_from(flow, range->end);
        for (uint32_t step = flow_step_from(flow, range->start); step < end; step++) {
            const struct body *holder = inlined->site_of[step];
            inlined->own[step] = flow->steps.items[step].reach != FLOW_UNREACHED;
            if (!holder || (holder->depth < site->depth && !site_is_part(site)))
                inlined->site_of[step] = site;
        }
    }
}

void inlined_open(struct inlined *inlined, const struct outer_function *outer,
                  const body_list *sites, bool uses_marks)
{
    *inlined = (struct inlined){
        .outer = outer,
        .sites = sites,
        .site_of = must_alloc(outer->flow->steps.count, sizeof(const struct body *)),
        .own = steps_new(outer->flow),
        .starts = must_alloc(outer->flow->edges.count + 1, sizeof *inlined->starts),
    };
    array_each (site, sites)
        claim_steps(inlined, *site);
    if (uses_marks && (sites->items[0]->is_resumption || find_marked_calls(inlined)))
        return;
    array_each (site, sites)
        if (!site_is_part(*site))
            infer_calls(inlined, *site);
}

void inlined_close(struct inlined *inlined)
{
    free(inlined->site_of);
    free(inlined->own);
    free(inlined->starts);
}

bool *inlined_steps_from_starts(const struct inlined *inlined, const bool *walls)
{
    const struct flow *flow = inlined->outer->flow;
    bool *reached = steps_new(flow);

    reached[flow->entry] = inlined->starts[flow->edges.count] && !(walls && walls[flow->entry]);
    array_each (edge, &flow->edges)
        reached[edge->to] |= inlined->starts[edge_index(flow, edge)] && !(walls && walls[edge->to]);
    steps_spread(flow, reached, FORWARDS, walls, NULL);
    return reached;
}

/* A call to the function's .part is the function's own, whichever line it was given. */
static void claim_calls_to_parts(struct inlined *inlined, const body_list *parts)
{
    const struct flow *flow = inlined->outer->flow;
    bool *in_call = inlined_steps_from_starts(inlined, NULL);

    for (uint32_t step = 0; step < flow->steps.count; step++)
        array_each (part, parts)
            inlined->own[step] |=
                in_call[step] && flow->steps.items[step].instruction.target == (*part)->entry;
    free(in_call);
}

/* What a loop holds, not counting the loops inside it. */
struct loop_tally {
    uint32_t own, foreign;
    bool has_call_start, has_foreign_effect;
};

/* The scheduler leaves odd instructions of the outer function in the function's own loops. Pausing
 * for them would stop the program on every turn, so those that touch only registers count as its
 * own. */
static void absorb_strays(struct inlined *inlined)
{
    const struct flow *flow = inlined->outer->flow;
    const struct flow_step *steps = flow->steps.items;
    struct loop_tally *loops = must_alloc(flow->steps.count, sizeof *loops);

    for (uint32_t step = 0; step < flow->steps.count; step++) {
        if (steps[step].loop == FLOW_NO_STEP)
            continue;
        struct loop_tally *loop = &loops[steps[step].loop];
        flow_each_out (edge, flow, step)
            loop->has_call_start |= inlined->starts[edge_index(flow, edge)] &&
                                    flow_in_loop(flow, steps[step].loop, edge->to);
        loop->own += inlined->own[step];
        if (!inlined->own[step] && !steps[step].instruction.is_padding) {
            loop->foreign++;
            loop->has_foreign_effect |= steps[step].effect != EFFECT_REGISTERS_ONLY;
        }
    }
    for (uint32_t step = 0; step < flow->steps.count; step++) {
        const struct loop_tally *loop =
            steps[step].loop == FLOW_NO_STEP ? NULL : &loops[steps[step].loop];
        if (loop && loop->own && loop->own >= loop->foreign && !loop->has_call_start &&
            !loop->has_foreign_effect)
            inlined->own[step] = true;
    }
    free(loops);
}

/* Padding between two of the function's instructions is not worth two stops. */
static void absorb_padding(struct inlined *inlined)
{
    const struct flow *flow = inlined->outer->flow;
    const struct flow_step *steps = flow->steps.items;

    for (uint32_t first = 1; first < flow->steps.count; first++) {
        uint32_t end = first;
        while (inlined->own[first - 1] && end < flow->steps.count && !inlined->own[end] &&
               steps[end].instruction.is_padding && steps[end].block == steps[first].block)
            end++;
        if (end > first && end < flow->steps.count && inlined->own[end] &&
            steps[first].reach != FLOW_UNREACHED && !steps[first].is_target)
            memset(&inlined->own[first], true, end - first);
    }
}

struct placer {
    struct piece piece;
    struct inlined *inlined;
    bool *may_resume;
};

/* The edges into one step. */
struct arrivals {
    uint32_t step;
    unsigned fewest_starts;
    bool from_inside, from_outside;
    bool opens_alike; /* calls start on just those from outside, one on each */
};

static void tally_arrival(struct arrivals *arrivals, bool is_inside, unsigned starts)
{
    arrivals->fewest_starts = MIN(arrivals->fewest_starts, starts);
    arrivals->from_inside |= is_inside;
    arrivals->from_outside |= !is_inside;
    arrivals->opens_alike &= starts == !is_inside;
}

static struct arrivals arrivals_at(const struct inlined *inlined, uint32_t step)
{
    const struct flow *flow = inlined->outer->flow;
    struct arrivals arrivals = {.step = step, .fewest_starts = UINT8_MAX, .opens_alike = true};

    if (step == flow->entry)
        tally_arrival(&arrivals, false, inlined->starts[flow->edges.count]);
    flow_each_in (edge, flow, step)
        tally_arrival(&arrivals, inlined->own[edge->from], inlined->starts[edge_index(flow, edge)]);
    return arrivals;
}

/* On the edge if there is one, else before the step. */
static void put(struct placer *placer, const struct flow_edge *edge, uint32_t step,
                enum probe_op op)
{
    if (edge)
        piece_put_on_edge(&placer->piece, edge, op);
    else
        piece_put_before(&placer->piece, step, op);
}

static void put_starts(struct placer *placer, const struct flow_edge *edge, uint32_t step,
                       unsigned count, bool may_be_open, bool opens)
{
    if (may_be_open && opens && count == 1) {
        put(placer, edge, step, PROBE_REOPEN);
        return;
    }
    if (may_be_open)
        put(placer, edge, step, PROBE_CLOSE);
    for (unsigned i = 1; i <= count; i++)
        put(placer, edge, step, opens && i == count ? PROBE_OPEN : PROBE_COUNT);
}

/* Calls that start on this edge but not on all the others into its destination. Returns whether
 * the piece is then as the destination needs it. */
static bool put_edge_starts(struct placer *placer, const struct flow_edge *edge, unsigned count)
{
    const struct flow *flow = placer->piece.flow;
    const bool *own = placer->inlined->own;

    if (edge_has_own_probe(flow, edge)) {
        put_starts(placer, edge, 0, count, own[edge->from], own[edge->to]);
        return true;
    }
    /* Nothing can be probed between a call and where it returns, so count a little early. */
    if (edge->kind == FLOW_EDGE_FALL)
        put_starts(placer, NULL, edge->from, count, own[edge->from], own[edge->from]);
    else
        inlined_doubt(placer->inlined, "a jump table leads both to its start and past it");
    return false;
}

static enum probe_op op_on_arrival(const struct placer *placer, const struct arrivals *arrivals)
{
    const struct flow_step *step = &placer->piece.flow->steps.items[arrivals->step];

    if (placer->inlined->own[arrivals->step])
        return arrivals->opens_alike ? PROBE_OPEN : PROBE_RESUME;
    if (step->is_pad)
        return PROBE_ABANDON;
    return placer->may_resume[arrivals->step] ? PROBE_PAUSE : PROBE_CLOSE;
}

static void put_arrivals(struct placer *placer, const struct arrivals *arrivals)
{
    const struct inlined *inlined = placer->inlined;
    const struct flow *flow = placer->piece.flow;
    uint32_t step = arrivals->step;
    bool is_own = inlined->own[step];
    bool is_mixed = arrivals->from_inside && arrivals->from_outside;
    bool opens_here = is_own && arrivals->opens_alike;
    bool is_needed_here = is_own && step == flow->entry;
    enum probe_op op = op_on_arrival(placer, arrivals);

    if (step == flow->entry && !opens_here &&
        inlined->starts[flow->edges.count] > arrivals->fewest_starts)
        inlined_doubt(placer->inlined, "its start is also the head of a loop");
    flow_each_in (edge, flow, step) {
        unsigned extra = inlined->starts[edge_index(flow, edge)] - arrivals->fewest_starts;
        if (extra && !opens_here && put_edge_starts(placer, edge, extra))
            continue;
        if (inlined->own[edge->from] == is_own || arrivals->fewest_starts)
            continue;
        if (is_mixed && edge_is_cheaper_at_source(flow, edge))
            piece_put_on_edge(&placer->piece, edge, op);
        else
            is_needed_here = true;
    }
    if (arrivals->fewest_starts)
        put_starts(placer, NULL, step, arrivals->fewest_starts, arrivals->from_inside, is_own);
    else if (is_needed_here)
        piece_put_before(&placer->piece, step, op);
}

/* longjmp comes from any call, by no edge. */
static void put_resumptions(struct placer *placer)
{
    const struct flow *flow = placer->piece.flow;
    const bool *own = placer->inlined->own;
    bool calls_out = false;

    for (uint32_t step = 0; step < flow->steps.count; step++)
        calls_out |= own[step] && flow->steps.items[step].effect == EFFECT_CALLS_OUT;
    for (uint32_t step = 1; step < flow->steps.count && calls_out; step++)
        if (flow->steps.items[step].is_resumption && !own[step] && !own[step - 1] &&
            flow->steps.items[step].reach != FLOW_UNREACHED)
            piece_put_before(&placer->piece, step, PROBE_ABANDON);
}

void plan_inlined(const struct outer_function *outer, const body_list *sites,
                  const body_list *parts, uint32_t row, struct region_plan *plan)
{
    struct inlined inlined;
    struct placer placer = {.piece = piece_begin(plan, row, outer->flow), .inlined = &inlined};

    inlined_open(&inlined, outer, sites, true);
    if (parts->count)
        claim_calls_to_parts(&inlined, parts);
    if (has_merged_call(&inlined))
        inlined_doubt_events(&inlined, "a call that may be its own was merged with another");
    if (!sites->items[0]->is_resumption)
        account_for_removed_calls(&inlined);
    absorb_strays(&inlined);
    absorb_padding(&inlined);
    placer.may_resume = must_copy(inlined.own, outer->flow->steps.count, sizeof(bool));
    steps_spread(outer->flow, placer.may_resume, BACKWARDS, NULL, inlined.starts);

    for (uint32_t step = 0; step < outer->flow->steps.count; step++) {
        if (outer->flow->steps.items[step].reach == FLOW_UNREACHED)
            continue;
        const struct body *site = inlined.site_of[step] ? inlined.site_of[step] : sites->items[0];
        struct arrivals arrivals = arrivals_at(&inlined, step);
        placer.piece.nesting = 2 * site->depth;
        put_arrivals(&placer, &arrivals);
    }
    put_resumptions(&placer);
    piece_put_exits(&placer.piece, inlined.own);
    piece_end(&placer.piece, outer->body);

    if (inlined.doubt)
        plan_add_doubt(plan, row, inlined.doubts_events, "where it is inlined in %s, %s",
                       outer->body->name, inlined.doubt);
    free(placer.may_resume);
    inlined_close(&inlined);
}
