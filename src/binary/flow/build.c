/* A function's instructions and the edges between them.
 *
 * The bytes are swept from end to end, and then control is followed from the entry. Only where the
 * two agree is an instruction known to be one, and not data or the middle of another. */
#include "links.h"

#include "arch/idioms.h"

#include <stdlib.h>
#include <sys/param.h>

enum { MOST_COLD_PIECES = 16 };

struct flow_function {
    uint64_t entry;
    address_ranges spans; /* by their starts */
    landing_pads landings;
};

struct builder {
    struct flow *flow;
    const struct flow_function *function;
    flow_links links;
    ARRAY(uint32_t) indirect_jumps;
    ARRAY(uint32_t) misfits; /* steps that lead into the function, but to no instruction */
};

uint32_t flow_step_from(const struct flow *flow, uint64_t address)
{
    return address ? (uint32_t)array_count_up_to(&flow->steps, address - 1) : 0;
}

uint32_t flow_step_at(const struct flow *flow, uint64_t address)
{
    uint32_t step = flow_step_from(flow, address);

    if (step < flow->steps.count && flow->steps.items[step].instruction.address == address)
        return step;
    return FLOW_NO_STEP;
}

bool flow_has_next(const struct flow *flow, uint32_t step)
{
    const struct flow_step *at = &flow->steps.items[step];

    return step + 1 < flow->steps.count &&
           at[1].instruction.address == at->instruction.address + at->instruction.length;
}

static void sweep(struct flow *flow, const struct flow_function *function)
{
    uint64_t at = 0;

    array_each (span, &function->spans) {
        struct cursor code = image_cursor(flow->image, MAX(at, span->start));
        code.left = MIN(code.left, span->end - MIN(span->end, code.address));
        while (code.left) {
            struct flow_step step = {0};
            if (code_next(&code, &step.instruction))
                array_push(&flow->steps, step);
            else
                cursor_skip(&code, 1);
        }
        at = code.address;
    }
}

static bool holds(const struct flow_function *function, uint64_t address)
{
    array_each (span, &function->spans)
        if (range_holds(*span, address))
            return true;
    return false;
}

/* For a jump that skips a prefix: the step after its instruction, or FLOW_NO_STEP. */
static uint32_t split_at_prefix(struct flow *flow, uint64_t address)
{
    uint32_t step = flow_step_at(flow, address - 1);

    if (step == FLOW_NO_STEP || !flow_has_next(flow, step) ||
        flow->steps.items[step].instruction.kind != INSN_PLAIN ||
        !arch_has_optional_prefix(flow_code(flow, step)))
        return FLOW_NO_STEP;
    flow->steps.items[step].is_split = true;
    return step + 1;
}

/* False if `address` is outside the function. */
static bool link_to(struct builder *builder, uint32_t from, uint64_t address,
                    enum flow_edge_kind kind)
{
    struct flow *flow = builder->flow;
    bool is_next = kind == FLOW_EDGE_FALL && flow_has_next(flow, from);
    uint32_t to = is_next ? from + 1 : flow_step_at(flow, address);

    if (to == FLOW_NO_STEP && kind == FLOW_EDGE_TAKEN)
        to = split_at_prefix(flow, address);
    if (to != FLOW_NO_STEP) {
        array_push(&builder->links, (struct flow_link){.edge = {from, to, kind}});
        flow->steps.items[to].is_target |= kind != FLOW_EDGE_FALL;
        flow->steps.items[to].is_pad |= kind == FLOW_EDGE_UNWIND;
    } else if (holds(builder->function, address)) {
        array_push(&builder->misfits, from);
    } else {
        if (kind != FLOW_EDGE_FALL)
            array_push(&flow->far_targets, address);
        return false;
    }
    return true;
}

static enum callee callee_of(const struct flow *flow, uint32_t step)
{
    const struct instruction *call = &flow->steps.items[step].instruction;
    uint64_t address =
        call->kind == INSN_CALL_INDIRECT ? arch_slot_of_call(flow_code(flow, step)) : call->target;

    return address ? callee_at(flow->image, address) : CALLEE_PLAIN;
}

static void link_jump(struct builder *builder, uint32_t from)
{
    struct flow_step *step = &builder->flow->steps.items[from];
    bool may_be_thunk =
        step->instruction.kind == INSN_JUMP && !holds(builder->function, step->instruction.target);
    enum callee callee = may_be_thunk ? callee_of(builder->flow, from) : CALLEE_PLAIN;

    if (callee == CALLEE_RETURN_THUNK)
        step->returns = true;
    else if (callee == CALLEE_INDIRECT_THUNK)
        array_push(&builder->indirect_jumps, from);
    else
        step->jumps_out = !link_to(builder, from, step->instruction.target, FLOW_EDGE_TAKEN);
}

static void link_call(struct builder *builder, uint32_t from)
{
    struct flow *flow = builder->flow;
    const struct instruction *call = &flow->steps.items[from].instruction;
    enum callee callee = callee_of(flow, from);

    if (call->kind == INSN_CALL && holds(builder->function, call->target)) {
        uint32_t inner = flow_step_at(flow, call->target);
        if (inner == FLOW_NO_STEP)
            array_push(&builder->misfits, from);
        else
            flow->steps.items[inner].is_target = true;
    }
    /* A call that is the last instruction does not return either. */
    if (callee == CALLEE_NEVER_RETURNS ||
        !link_to(builder, from, call->address + call->length, FLOW_EDGE_FALL) ||
        !flow_has_next(flow, from))
        return;
    flow->steps.items[from + 1].is_target = true;
    flow->steps.items[from + 1].is_resumption = callee == CALLEE_RETURNS_TWICE;
}

/* Compilers put a nop after a last call, to keep its return address within the function. */
static bool pads_a_call(const struct flow *flow, uint32_t step)
{
    while (step > 0 && flow->steps.items[step].instruction.is_padding)
        step--;
    return instruction_is_call(&flow->steps.items[step].instruction);
}

static void link_step(struct builder *builder, uint32_t from)
{
    struct flow_step *step = &builder->flow->steps.items[from];
    enum instruction_kind kind = step->instruction.kind;
    uint64_t next = step->instruction.address + step->instruction.length;

    if (kind == INSN_JUMP || kind == INSN_BRANCH)
        link_jump(builder, from);
    else if (kind == INSN_JUMP_INDIRECT)
        array_push(&builder->indirect_jumps, from);
    else if (instruction_is_call(&step->instruction))
        link_call(builder, from);
    else if (kind == INSN_RETURN)
        step->returns = true;

    if (kind == INSN_PLAIN || kind == INSN_SYSCALL || kind == INSN_BRANCH)
        step->falls_out =
            !link_to(builder, from, next, FLOW_EDGE_FALL) && !pads_a_call(builder->flow, from);
}

static void link_landing(struct builder *builder, const struct landing_pad *landing)
{
    const struct flow *flow = builder->flow;
    uint32_t first = flow_step_from(flow, landing->calls.start);
    uint32_t end = flow_step_from(flow, landing->calls.end);
    bool has_call = false;

    for (uint32_t step = first; step < end; step++) {
        if (instruction_is_call(&flow->steps.items[step].instruction)) {
            link_to(builder, step, landing->pad, FLOW_EDGE_UNWIND);
            has_call = true;
        }
    }
    /* With -fnon-call-exceptions, any instruction that faults may throw. */
    if (!has_call && first < end)
        link_to(builder, first, landing->pad, FLOW_EDGE_UNWIND);
}

static int compare_links(const void *a, const void *b)
{
    const struct flow_link *left = a, *right = b;

    if (left->edge.from != right->edge.from)
        return COMPARE(left->edge.from, right->edge.from);
    if (left->edge.kind != right->edge.kind)
        return COMPARE(left->edge.kind, right->edge.kind);
    if (left->edge.to != right->edge.to)
        return COMPARE(left->edge.to, right->edge.to);
    return COMPARE(left->is_guess, right->is_guess);
}

/* Raises to `reach` every step that the entry leads to. The links are sorted. */
static void descend(struct builder *builder, enum flow_reach reach)
{
    struct flow *flow = builder->flow;
    const struct flow_link *links = builder->links.items;
    size_t *first = must_alloc(flow->steps.count + 1, sizeof *first);
    ARRAY(uint32_t) pending = {0};

    array_each (link, &builder->links)
        first[link->edge.from + 1]++;
    for (size_t i = 0; i < flow->steps.count; i++)
        first[i + 1] += first[i];

    flow->steps.items[flow->entry].reach = reach;
    array_push(&pending, flow->entry);
    while (pending.count && links) {
        uint32_t from = pending.items[--pending.count];
        for (size_t i = first[from]; i < first[from + 1]; i++) {
            struct flow_step *to = &flow->steps.items[links[i].edge.to];
            if (to->reach < reach && (reach == FLOW_GUESSED || !links[i].is_guess)) {
                to->reach = reach;
                array_push(&pending, links[i].edge.to);
            }
        }
    }
    array_free(&pending);
    free(first);
}

static void index_edges(struct flow *flow, const flow_links *links)
{
    size_t count = flow->steps.count;

    flow->first_out = must_alloc(count + 1, sizeof *flow->first_out);
    flow->first_in = must_alloc(count + 2, sizeof *flow->first_in);
    flow->edges.capacity = links->count + 1;
    flow->edges.items = must_alloc(flow->edges.capacity, sizeof *flow->edges.items);
    array_each (link, links) {
        struct flow_edge edge = link->edge;
        bool repeats = link > links->items && link[-1].edge.from == edge.from &&
                       link[-1].edge.to == edge.to && link[-1].edge.kind == edge.kind;
        if (repeats || flow->steps.items[edge.from].reach == FLOW_UNREACHED)
            continue;
        flow->edges.items[flow->edges.count++] = edge;
        flow->first_out[edge.from + 1]++;
        flow->first_in[edge.to + 2]++;
    }
    for (size_t i = 0; i < count; i++) {
        flow->first_out[i + 1] += flow->first_out[i];
        flow->first_in[i + 2] += flow->first_in[i + 1];
    }
    flow->incoming = must_alloc(flow->edges.count, sizeof(struct flow_edge *));
    array_each (edge, &flow->edges)
        flow->incoming[flow->first_in[edge->to + 1]++] = edge;
}

static void link_all(struct builder *builder)
{
    struct flow *flow = builder->flow;

    flow->steps.items[flow->entry].is_target = true;
    for (uint32_t step = 0; step < flow->steps.count; step++)
        link_step(builder, step);
    array_each (landing, &builder->function->landings)
        link_landing(builder, landing);
    flow->has_every_table = true;
    flow_link_tables(flow, builder->indirect_jumps.items, builder->indirect_jumps.count,
                     &builder->links);
    array_sort(&builder->links, compare_links);
    descend(builder, FLOW_GUESSED);
    descend(builder, FLOW_REACHED);

    flow->is_sound = true;
    array_each (misfit, &builder->misfits)
        flow->is_sound &= flow->steps.items[*misfit].reach == FLOW_UNREACHED;
    flow->has_every_target = flow->has_every_table &= flow->is_sound;
    array_each (step, &flow->steps) {
        bool is_filler = step->instruction.is_padding || step->instruction.kind == INSN_HALT;
        flow->has_every_target &= step->reach != FLOW_UNREACHED || is_filler;
    }
}

static struct flow *build(struct image *image, const struct flow_function *function)
{
    struct flow *flow = must_alloc(1, sizeof *flow);
    struct builder builder = {.flow = flow, .function = function};

    flow->image = image;
    sweep(flow, function);
    flow->entry = flow_step_at(flow, function->entry);
    if (flow->entry < flow->steps.count)
        link_all(&builder);
    index_edges(flow, &builder.links);

    array_free(&builder.links);
    array_free(&builder.indirect_jumps);
    array_free(&builder.misfits);
    return flow;
}

static void add_span(struct image *image, struct flow_function *function,
                     struct address_range range)
{
    array_push(&function->spans, range);
    image_landing_pads_at(image, range.start, &function->landings);
}

/* Stripped code has no name for its cold pieces. They are known by their unwind entries, which
 * begin with a frame already built. */
static bool adopt_cold_piece(struct image *image, struct flow_function *function, uint64_t target)
{
    struct address_range extent;
    struct value_location frame;

    if (holds(function, target) || function->spans.count > MOST_COLD_PIECES ||
        !image_frame_at(image, target, &frame) || arch_frame_is_popped(frame) ||
        !image_extent_at(image, target, &extent))
        return false;

    /* gcc starts a cold piece with a nop if a landing pad would come first. */
    if (target > extent.start + 1 &&
        (!image_frame_at(image, extent.start + 1, &frame) || arch_frame_is_popped(frame) ||
         !image_frame_at(image, extent.start, &frame) || arch_frame_is_popped(frame)))
        return false;
    add_span(image, function, extent);
    return true;
}

struct flow *flow_of_body(struct image *image, const struct body *body)
{
    struct flow_function function = {.entry = body->entry};
    struct flow *flow = NULL;

    array_each (range, &body->ranges)
        add_span(image, &function, *range);
    for (bool has_grown = true; has_grown;) {
        flow_free(flow);
        array_sort(&function.spans, compare_addresses);
        flow = build(image, &function);
        has_grown = false;
        array_each (target, &flow->far_targets)
            has_grown |= adopt_cold_piece(image, &function, *target);
    }
    array_free(&function.spans);
    array_free(&function.landings);
    return flow;
}

void flow_free(struct flow *flow)
{
    if (!flow)
        return;
    array_free(&flow->steps);
    array_free(&flow->edges);
    array_free(&flow->far_targets);
    free(flow->first_out);
    free(flow->first_in);
    free(flow->incoming);
    free(flow->stack);
    free(flow);
}
