/* A function's instructions and the edges between them.
 *
 * The bytes are swept from end to end, and then control is followed from the entry. Only where the
 * two agree is an instruction known to be one, and not data or the middle of another. */
#include "links.h"

#include <stdlib.h>
#include <sys/param.h>

struct builder {
    struct flow *flow;
    const struct flow_function *function;
    flow_links links;
    ARRAY(uint32_t) indirect_jumps;
    ARRAY(uint32_t) misfits; /* steps that lead into the function, but to no instruction */
};

uint32_t flow_step_from(const struct flow *flow, uint64_t address)
{
    size_t low = 0, high = flow->steps.count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (flow->steps.items[middle].instruction.address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return (uint32_t)low;
}

uint32_t flow_step_at(const struct flow *flow, uint64_t address)
{
    uint32_t step = flow_step_from(flow, address);

    if (step < flow->steps.count && flow->steps.items[step].instruction.address == address)
        return step;
    return FLOW_NO_STEP;
}

bool flow_decode(const struct flow *flow, uint32_t step, struct decoded *out)
{
    uint64_t address = flow->steps.items[step].instruction.address;
    size_t size = 0;
    const uint8_t *code = flow->reader.bytes(flow->reader.context, address, &size);

    return code && decode_with_operands(code, size, address, out);
}

bool flow_fixed_address(const struct decoded *decoded, const ZydisDecodedOperand *operand,
                        uint64_t *address)
{
    if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || operand->mem.segment == ZYDIS_REGISTER_FS ||
        operand->mem.segment == ZYDIS_REGISTER_GS)
        return false;
    *address = (uint64_t)operand->mem.disp.value;
    if (operand->mem.base == ZYDIS_REGISTER_RIP)
        *address += decoded->brief.address + decoded->brief.length;
    return operand->mem.base == ZYDIS_REGISTER_RIP || operand->mem.base == ZYDIS_REGISTER_NONE;
}

bool flow_has_next(const struct flow *flow, uint32_t step)
{
    const struct flow_step *at = &flow->steps.items[step];

    return step + 1 < flow->steps.count &&
           at[1].instruction.address == at->instruction.address + at->instruction.length;
}

static int compare_spans(const void *a, const void *b)
{
    return COMPARE(((const struct flow_span *)a)->start, ((const struct flow_span *)b)->start);
}

static void sweep(struct flow *flow, const struct flow_function *function)
{
    size_t count = function->spans.count;
    struct flow_span *spans = must_copy(function->spans.items, count, sizeof *spans);
    uint64_t at = 0;

    qsort(spans, count, sizeof *spans, compare_spans);
    for (size_t i = 0; i < count; i++) {
        size_t size = 0;
        uint64_t start = at = MAX(at, spans[i].start);
        const uint8_t *code = flow->reader.bytes(flow->reader.context, start, &size);

        while (code && at < spans[i].end && at - start < size) {
            struct flow_step step = {0};
            size_t room = MIN(size - (at - start), spans[i].end - at);
            if (arch_decode(code + (at - start), room, at, &step.instruction))
                array_push(&flow->steps, step);
            at += MAX(step.instruction.length, 1);
        }
    }
    free(spans);
}

static bool holds(const struct flow_function *function, uint64_t address)
{
    array_each (span, &function->spans)
        if (address >= span->start && address < span->end)
            return true;
    return false;
}

/* glibc skips the prefix in a program of one thread. Returns the next step, or FLOW_NO_STEP. */
static uint32_t split_at_lock_prefix(struct flow *flow, uint64_t address)
{
    uint32_t step = flow_step_at(flow, address - 1);
    size_t size = 0;

    if (step == FLOW_NO_STEP || !flow_has_next(flow, step) ||
        flow->steps.items[step].instruction.kind != INSN_PLAIN ||
        *flow->reader.bytes(flow->reader.context, address - 1, &size) != X86_LOCK)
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
        to = split_at_lock_prefix(flow, address);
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

static enum flow_callee callee_of(const struct flow *flow, uint32_t step)
{
    const struct instruction *instruction = &flow->steps.items[step].instruction;
    uint64_t address = instruction->target;
    struct decoded decoded;

    if (instruction->kind == INSN_CALL_INDIRECT &&
        !(flow_decode(flow, step, &decoded) &&
          flow_fixed_address(&decoded, &decoded.operands[0], &address)))
        return FLOW_CALLEE_PLAIN;
    return flow->reader.callee(flow->reader.context, address);
}

static void link_jump(struct builder *builder, uint32_t from)
{
    struct flow_step *step = &builder->flow->steps.items[from];
    bool may_be_thunk =
        step->instruction.kind == INSN_JUMP && !holds(builder->function, step->instruction.target);
    enum flow_callee callee = may_be_thunk ? callee_of(builder->flow, from) : FLOW_CALLEE_PLAIN;

    if (callee == FLOW_CALLEE_RETURN_THUNK)
        step->returns = true;
    else if (callee == FLOW_CALLEE_INDIRECT_THUNK)
        array_push(&builder->indirect_jumps, from);
    else
        step->jumps_out = !link_to(builder, from, step->instruction.target, FLOW_EDGE_TAKEN);
}

static void link_call(struct builder *builder, uint32_t from)
{
    struct flow *flow = builder->flow;
    const struct instruction *call = &flow->steps.items[from].instruction;
    enum flow_callee callee = callee_of(flow, from);

    if (call->kind == INSN_CALL && holds(builder->function, call->target)) {
        uint32_t inner = flow_step_at(flow, call->target);
        if (inner == FLOW_NO_STEP)
            array_push(&builder->misfits, from);
        else
            flow->steps.items[inner].is_target = true;
    }
    /* A call that is the last instruction does not return either. */
    if (callee == FLOW_CALLEE_NEVER_RETURNS ||
        !link_to(builder, from, call->address + call->length, FLOW_EDGE_FALL) ||
        !flow_has_next(flow, from))
        return;
    flow->steps.items[from + 1].is_target = true;
    flow->steps.items[from + 1].is_resumption = callee == FLOW_CALLEE_RETURNS_TWICE;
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

static void link_landing(struct builder *builder, const struct flow_landing_pad *landing)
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

struct flow *flow_build(const struct flow_function *function, const struct flow_reader *reader)
{
    struct flow *flow = must_alloc(1, sizeof *flow);
    struct builder builder = {.flow = flow, .function = function};

    flow->reader = *reader;
    if (function->spans.count)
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
