/* The probes of an out-of-line function: one at its entry, and one at each way out. */
#include "plan.h"

#include <inttypes.h>

static bool calls_morestack(struct image *image, const struct flow_step *step)
{
    const char *callee = step->instruction.kind == INSN_CALL
                             ? image_callee_name(image, step->instruction.target)
                             : NULL;

    return callee && text_starts_with(callee, "runtime.morestack");
}

/* Whether the straight code from `step` grows the goroutine's stack. */
static bool grows_stack(struct image *image, const struct flow *flow, uint32_t step)
{
    while (step + 1 < flow->steps.count && flow->steps.items[step].instruction.kind == INSN_PLAIN)
        step++;
    return calls_morestack(image, &flow->steps.items[step]);
}

/* A Go function starts again from its first byte once its stack has grown or it has been
 * preempted, so a call is only certain after the checks. */
static uint32_t step_after_stack_check(struct image *image, const struct flow *flow)
{
    uint32_t after = flow->entry;

    for (uint32_t step = flow->entry; step + 1 < flow->steps.count; step++) {
        const struct instruction *at = &flow->steps.items[step].instruction;
        uint32_t target = at->kind == INSN_BRANCH ? flow_step_at(flow, at->target) : FLOW_NO_STEP;
        if (target != FLOW_NO_STEP && grows_stack(image, flow, target))
            after = step + 1;
        else if (at->kind != INSN_PLAIN)
            break;
    }
    return after;
}

static bool is_jumped_to(const struct flow *flow, uint32_t first)
{
    flow_each_in (edge, flow, first)
        if (edge->kind != FLOW_EDGE_FALL || first == flow->entry)
            return true;
    return false;
}

static bool has_backward_jump(const struct flow *flow)
{
    array_each (edge, &flow->edges)
        if (edge->to <= edge->from)
            return true;
    return false;
}

static bool put_exits(struct image *image, const struct body *body, struct piece *piece)
{
    bool all_seen = true;

    for (uint32_t step = 0; step < piece->flow->steps.count; step++) {
        const struct flow_step *at = &piece->flow->steps.items[step];
        if (at->instruction.is_padding && at->reach == FLOW_UNREACHED)
            continue;
        if (coroutine_transfers_at(image, body, piece->flow, step)) {
            piece_put_before(piece, step, PROBE_CLOSE);
            continue;
        }
        all_seen &= piece_put_exit(piece, step);
        /* A return to an address that was just pushed is a jump, whatever the unwind entry says. */
        all_seen &= step == 0 || !at->returns ||
                    !arch_pushes_return_address(flow_code(piece->flow, step - 1),
                                                at[-1].instruction.length);
    }
    return all_seen;
}

/* An ifunc's implementation may be planned apart from its row. */
static enum call_counting counting_of(const struct region_plan *plan, uint32_t row)
{
    return row < plan->rows.count ? plan->rows.items[row].counting : COUNT_ENTRIES;
}

static enum probe_op op_of_entry(enum call_counting counting, const struct body *body)
{
    if (body->is_resumption && counting != COUNT_RESUMPTIONS)
        return PROBE_CONTINUE;
    return body->kind == BODY_PART || counting == COUNT_OUTERMOST ? PROBE_ENTER_PART : PROBE_ENTER;
}

void plan_body(struct image *image, const struct body *body, uint32_t row, struct region_plan *plan)
{
    struct flow *flow = flow_of_body(image, body);
    struct piece piece = piece_begin(plan, row, flow);
    enum probe_op op = op_of_entry(counting_of(plan, row), body);
    uint64_t address = body->entry;
    bool sees_every_exit = flow->is_sound && put_exits(image, body, &piece);

    if (flow->is_sound) {
        uint32_t first =
            image_facts(image)->is_go ? step_after_stack_check(image, flow) : flow->entry;
        address = flow->steps.items[first].instruction.address;
        if (op == PROBE_ENTER && is_jumped_to(flow, first))
            op = PROBE_ENTER_LOOP;
    } else {
        say_verbose("%s cannot be decoded for sure, so only its entry is probed", body->name);
    }

    struct probe *entry = piece_put(&piece, address, PROBE_BEFORE, op, popped_frame);
    entry->watch_return = !sees_every_exit;
    /* Code with no name may be a cold piece of a function that is using its red zone. */
    entry->has_no_red_zone |= op == PROBE_ENTER && body->symbol && flow->is_sound &&
                              flow_stack_use(flow) != FLOW_NO_STACK;
    if (flow->is_sound && has_backward_jump(flow))
        doubt_recursion_of_body(plan, row, image, body);
    if (body->is_polled && counting_of(plan, row) == COUNT_POLLS)
        coroutine_count_first_poll(plan, row, flow, body);
    flow_free(flow);
}

bool region_plan_function(struct image *image, uint64_t entry, uint32_t row,
                          struct region_plan *plan, struct error *err)
{
    const struct body *body = image_body_at(image, entry);

    if (!image_holds_code(image, (struct address_range){entry, entry + 1}))
        return error_set(err, "0x%" PRIx64 " is not in the code of %s", entry,
                         image_facts(image)->path);

    if (body && body->entry == entry) {
        plan_body(image, body, row, plan);
    } else {
        struct piece piece = piece_begin(plan, row, NULL);
        piece_put(&piece, entry, PROBE_BEFORE,
                  op_of_entry(counting_of(plan, row), &(struct body){0}), popped_frame)
            ->watch_return = true;
    }
    return true;
}

void plan_shared_body(struct image *image, const struct shared_body *shared, uint32_t row,
                      struct region_plan *plan)
{
    plan_body(image, shared->body, row, plan);
    array_push(&plan->shared_bodies, shared->body);

    struct probe entry = plan->probes.items[--plan->probes.count];
    entry.moment = PROBE_TAKEN;
    entry.has_no_red_zone = false; /* it may be at a tail call */
    array_each (call, &shared->calls) {
        entry.address = *call;
        array_push(&plan->probes, entry);
    }
}
