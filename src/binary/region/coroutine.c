/* C++ coroutines and Rust's async fn. The code under the name only makes a frame or a future; the
 * body runs in resumptions, which add to the events and are no calls. */
#include "binary/region/inline/inlined.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

void coroutine_choose_counting(struct region_plan *plan, uint32_t index, const body_list *bodies)
{
    struct region_row *row = &plan->rows.items[index];
    bool is_polled = false, has_copy = false, has_site = false;

    array_each (each, bodies) {
        const struct body *body = *each;
        row->is_resumed |= body->is_resumption;
        is_polled |= body->is_polled;
        has_copy |= !body->is_resumption && body->kind != BODY_INLINE;
        has_site |= !body->is_resumption && body->kind == BODY_INLINE;
    }
    /* Making a future takes a few moves, which mostly leave no trace once they are inlined. */
    if (is_polled && (has_site || !has_copy)) {
        row->counting = COUNT_POLLS;
    } else if (row->is_resumed && !has_copy && !has_site) {
        row->counting = COUNT_RESUMPTIONS;
        row->is_resumed = false;
        plan_doubt(
            plan, index,
            "it is a coroutine whose start was inlined, so each resumption counts as a call");
    }
}

bool coroutine_leaves_out(const struct region_row *row, const struct body *body)
{
    if (!body->is_resumption)
        return row->counting == COUNT_POLLS;
    /* Then what it is inlined in is open already. */
    return body->parent && !body->is_polled && strcmp(body->parent->name, body->name) == 0;
}

/* Whether nothing but an epilogue follows. */
static bool is_last_action(const struct flow *flow, uint32_t step)
{
    for (size_t left = flow->steps.count; left; left--) {
        const struct flow_edge *next = NULL;
        flow_each_out (edge, flow, step)
            next = edge->kind == FLOW_EDGE_UNWIND ? next : edge;
        if (!next)
            return false;
        step = next->to;

        const struct flow_step *at = &flow->steps.items[step];
        if (at->returns)
            return true;
        if (at->effect > EFFECT_LOADS || at->instruction.kind == INSN_BRANCH)
            return false;
    }
    return false;
}

bool coroutine_transfers_at(struct image *image, const struct body *body, struct flow *flow,
                            uint32_t step)
{
    const struct flow_step *at = &flow->steps.items[step];
    const struct instruction *insn = &at->instruction;

    if (!body->is_resumption || body->is_polled || at->reach != FLOW_REACHED ||
        !(at->jumps_out || instruction_is_call(insn)) || insn->kind == INSN_BRANCH)
        return false;
    if (insn->kind == INSN_JUMP || insn->kind == INSN_CALL) {
        const struct body *callee = image_body_at(image, insn->target);
        if (!callee || !callee->is_resumption || strcmp(callee->name, body->name) == 0)
            return false;
    } else if (arch_goes_by_got(flow_code(flow, step), insn->length)) {
        return false; /* to a library, by the GOT */
    }
    flow_study(flow);
    return at->jumps_out || is_last_action(flow, step);
}

/* An async fn's state is 0 until it is first polled. */
void coroutine_count_first_poll(struct region_plan *plan, uint32_t row, struct flow *flow,
                                const struct body *body)
{
    const struct flow_edge *first = flow->is_sound ? flow_edge_of_state_zero(flow) : NULL;
    struct piece piece = piece_begin(plan, row, flow);

    if (first && edge_has_own_probe(flow, first)) {
        piece_put_on_edge(&piece, first, PROBE_COUNT);
    } else if (first && flow->first_in[first->to + 1] == flow->first_in[first->to] + 1) {
        piece_put_before(&piece, first->to, PROBE_COUNT);
    } else {
        piece_put(&piece, body->entry, PROBE_BEFORE, PROBE_COUNT, popped_frame);
        plan_doubt(plan, row,
                   "its first poll cannot be told from later ones, so each counts as a call");
    }
    piece_end(&piece, body);
}

/* The line of a step that is the async fn's own, and no inlined callee's; else 0. */
static unsigned own_line(const struct outer_function *outer, const body_list *sites, uint32_t step)
{
    const struct body *innermost = innermost_at(outer, step);

    array_each (site, sites)
        if ((*site)->ranges.items == innermost->ranges.items)
            return outer_position(outer, step).line;
    return 0;
}

/* Inlining spreads a first poll over its caller, but the return is still one store, of 1 to the
 * state, which has the line of the closing brace. False if there is none. */
static bool count_returns(const struct outer_function *outer, const body_list *sites, uint32_t row,
                          struct region_plan *plan)
{
    struct piece piece = piece_begin(plan, row, outer->flow);
    unsigned last_line = 0;

    for (uint32_t step = 0; step < outer->flow->steps.count; step++)
        last_line = MAX(last_line, own_line(outer, sites, step));
    for (uint32_t step = 0; last_line && step < outer->flow->steps.count; step++)
        if (outer->flow->steps.items[step].reach == FLOW_REACHED &&
            arch_stores_byte_of_one(flow_code(outer->flow, step),
                                    outer->flow->steps.items[step].instruction.length) &&
            own_line(outer, sites, step) == last_line)
            piece_put_before(&piece, step, PROBE_COUNT);
    piece_end(&piece, outer->body);
    return plan->probes.count > piece.first_probe;
}

/* False if nothing better than each poll can be counted. */
static bool count_inlined_calls(const struct outer_function *outer, const body_list *sites,
                                uint32_t row, struct region_plan *plan)
{
    /* Older compilers wrap each body in this, which does nothing but run it. */
    if (sites->items[0]->depth == 1 && strstr(outer->body->name, "::GenFuture as ")) {
        coroutine_count_first_poll(plan, row, outer->flow, outer->body);
        return true;
    }

    bool counts_returns = count_returns(outer, sites, row, plan);
    plan_doubt(plan, row, "where it is inlined in %s, %s", outer->body->name,
               counts_returns ? "only the calls that run to their end can be seen"
                              : "each poll counts as a call");
    return counts_returns;
}

static void plan_as_calls(const struct outer_function *outer, const body_list *sites, uint32_t row,
                          struct region_plan *plan)
{
    struct body *copies = must_alloc(sites->count, sizeof *copies);
    body_list called = {0};

    for (size_t i = 0; i < sites->count; i++) {
        copies[i] = *sites->items[i];
        copies[i].is_resumption = false;
        array_push(&called, &copies[i]);
    }
    plan_inlined(outer, &called, &(body_list){0}, row, plan);
    array_free(&called);
    free(copies);
}

void coroutine_plan_inlined(const struct outer_function *outer, const body_list *sites,
                            uint32_t row, struct region_plan *plan)
{
    enum call_counting counting = plan->rows.items[row].counting;

    if (counting == COUNT_RESUMPTIONS ||
        (counting == COUNT_POLLS && !count_inlined_calls(outer, sites, row, plan))) {
        plan_as_calls(outer, sites, row, plan);
        return;
    }

    size_t first = plan->probes.count;
    plan_inlined(outer, sites, &(body_list){0}, row, plan);
    for (size_t i = first; i < plan->probes.count; i++) {
        enum probe_op *op = &plan->probes.items[i].action.op;
        *op = *op == PROBE_RESUME ? PROBE_CONTINUE : *op == PROBE_PAUSE ? PROBE_CLOSE : *op;
    }
}
