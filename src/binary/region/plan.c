/* Rows, pieces and probes: adding them to a plan, and choosing where on an edge a probe goes. */
#include "plan.h"

#include <stdarg.h>
#include <stdlib.h>

const struct value_location popped_frame = {.base = ARCH_SP, .offset = ARCH_CALL_PUSHES};

uint32_t plan_add_row(struct region_plan *plan, const char *name)
{
    array_push(&plan->rows, (struct region_row){.name = text_copy(name)});
    return (uint32_t)plan->rows.count - 1;
}

void plan_add_doubt(struct region_plan *plan, uint32_t index, bool is_of_events, const char *format,
                    ...)
{
    struct region_row *row = index < plan->rows.count ? &plan->rows.items[index] : NULL;
    char text[512];
    va_list args;

    if (!row || (row->doubt && is_of_events <= row->doubts_events))
        return;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    free(row->doubt);
    row->doubt = text_copy(text);
    row->doubts_events = is_of_events;
}

void plan_doubt_undecoded(struct region_plan *plan, uint32_t row, const struct body *outer)
{
    plan_doubt_events(plan, row, "its copy in %s is left out, as that cannot be decoded",
                      outer->name);
}

void region_plan_free(struct region_plan *plan)
{
    array_each (row, &plan->rows) {
        free(row->name);
        free(row->doubt);
    }
    array_free(&plan->rows);
    array_free(&plan->probes);
    array_free(&plan->resolvers);
    map_free(&plan->also_in_libraries);
    array_free(&plan->bodies);
    array_free(&plan->shared_bodies);
    array_free(&plan->open_at);
    *plan = (struct region_plan){0};
}

struct piece piece_begin(struct region_plan *plan, uint32_t row, struct flow *flow)
{
    return (struct piece){.plan = plan,
                          .flow = flow,
                          .row = row,
                          .number = plan->piece_count++,
                          .first_probe = plan->probes.count};
}

void piece_end(struct piece *piece, const struct body *outer)
{
    if (!piece->is_lost)
        return;
    piece->plan->probes.count = piece->first_probe;
    plan_doubt_events(
        piece->plan, piece->row,
        "its code in %s is left out, as that function's stack frame cannot be followed",
        outer->name);
}

struct probe *piece_put(struct piece *piece, uint64_t address, enum probe_moment moment,
                        enum probe_op op, struct value_location frame)
{
    enum flow_stack_use use =
        piece->flow && piece->flow->is_sound ? flow_stack_use(piece->flow) : FLOW_NO_STACK;
    bool has_no_red_zone =
        use == FLOW_NO_RED_ZONE || (use == FLOW_MAY_USE_RED_ZONE && op == PROBE_RETURN);

    array_push(&piece->plan->probes, (struct probe){.address = address,
                                                    .moment = moment,
                                                    .action = {piece->row, piece->number, op},
                                                    .frame = frame,
                                                    .nesting = piece->nesting,
                                                    .has_no_red_zone = has_no_red_zone});
    return &piece->plan->probes.items[piece->plan->probes.count - 1];
}

static uint64_t address_of(const struct piece *piece, uint32_t step)
{
    return piece->flow->steps.items[step].instruction.address;
}

static struct value_location frame_before(struct piece *piece, uint32_t step)
{
    struct value_location frame = popped_frame;

    piece->is_lost |= !flow_frame(piece->flow, step, &frame);
    return frame;
}

void piece_put_before(struct piece *piece, uint32_t step, enum probe_op op)
{
    piece_put(piece, address_of(piece, step), PROBE_BEFORE, op, frame_before(piece, step));
}

void piece_put_on_edge(struct piece *piece, const struct flow_edge *edge, enum probe_op op)
{
    enum probe_moment moment = edge->kind == FLOW_EDGE_TAKEN ? PROBE_TAKEN : PROBE_AFTER;

    piece_put(piece, address_of(piece, edge->from), moment, op, frame_before(piece, edge->to));
}

static void put_watch(struct piece *piece, uint32_t step, enum probe_moment moment,
                      enum probe_op op)
{
    piece_put(piece, address_of(piece, step), moment, op, popped_frame)->watch_return = true;
}

bool piece_put_exit(struct piece *piece, uint32_t step)
{
    const struct flow_step *at = &piece->flow->steps.items[step];
    struct value_location frame = popped_frame;

    if (!at->returns && !at->jumps_out && !at->may_jump_out && !at->falls_out)
        return true;
    /* What only a guess leads to may be data, which a probe would change. */
    if (at->reach != FLOW_REACHED)
        return false;

    bool is_popped = flow_frame(piece->flow, step, &frame) && arch_frame_is_popped(frame);
    if (at->returns) {
        piece_put(piece, at->instruction.address, PROBE_BEFORE, PROBE_RETURN, popped_frame);
        return is_popped; /* if not, it may be a jump to an address that was pushed */
    }
    if (!is_popped)
        return false;
    if (at->may_jump_out)
        put_watch(piece, step, PROBE_BEFORE, PROBE_NOTHING);
    if (at->jumps_out)
        put_watch(piece, step, at->instruction.kind == INSN_BRANCH ? PROBE_TAKEN : PROBE_BEFORE,
                  PROBE_TAIL);
    /* Its last instruction may move the stack pointer, so no frame is known after it. */
    return !at->falls_out;
}

void piece_put_exits(struct piece *piece, const bool *open)
{
    bool all_seen = true;

    for (uint32_t step = 0; step < piece->flow->steps.count; step++)
        if (open[step] && piece->flow->steps.items[step].reach != FLOW_UNREACHED)
            all_seen &= piece_put_exit(piece, step);
    if (!all_seen)
        put_watch(piece, piece->flow->entry, PROBE_BEFORE, PROBE_NOTHING);
}

bool edge_has_own_probe(const struct flow *flow, const struct flow_edge *edge)
{
    enum instruction_kind kind = flow->steps.items[edge->from].instruction.kind;

    return edge->kind == FLOW_EDGE_TAKEN ||
           (edge->kind == FLOW_EDGE_FALL && kind != INSN_CALL && kind != INSN_CALL_INDIRECT);
}

bool edge_is_cheaper_at_source(const struct flow *flow, const struct flow_edge *edge)
{
    const struct flow_step *from = &flow->steps.items[edge->from],
                           *to = &flow->steps.items[edge->to];

    if (!edge_has_own_probe(flow, edge))
        return false;
    /* A probe on a branch stops the program whichever way it goes; on anything else, only when
     * the edge is taken. */
    return from->instruction.kind != INSN_BRANCH || from->depth < to->depth;
}
