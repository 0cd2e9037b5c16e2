/* Where indirect jumps go.
 *
 * Every address that the function mentions is tried as a label, as a table of 32-bit offsets and as
 * a table of pointers. A jump is then traced back to the table that feeds it. When that fails, it
 * may go to any of them: too many targets cost a little, and too few would lose control. */
#include "links.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { LONGEST_TRACE = 32 };

struct mention {
    uint64_t address;
    uint32_t step;
    enum arch_register into; /* ARCH_REGISTER_COUNT unless the address itself is loaded */
    enum address_form form;
};

struct tables {
    struct flow *flow;
    flow_links *links;
    size_t direct_count;
    ARRAY(struct mention) mentions; /* by address */
    ARRAY(uint64_t) arrivals;       /* the direct links as `to` and `from`, sorted; on demand */
};

bool flow_table_entry(const struct flow *flow, uint64_t table, enum address_form form,
                      uint64_t index, uint64_t *target)
{
    if (form == FORM_POINTERS)
        return image_pointer(flow->image, table + index * sizeof *target, target);

    struct cursor entry = image_cursor(flow->image, table + index * sizeof(int32_t));
    *target = table + cursor_offset(&entry);
    return !entry.failed;
}

static bool is_label(const struct flow *flow, uint64_t address)
{
    uint32_t step = flow_step_at(flow, address);

    /* The entry's address is taken to call it. */
    return step != FLOW_NO_STEP && step != flow->entry;
}

/* Cases that cannot happen are given the address just past the code. */
static bool is_end_of_code(const struct flow *flow, uint64_t address)
{
    uint32_t after = flow_step_from(flow, address);
    const struct instruction *last = after ? &flow->steps.items[after - 1].instruction : NULL;

    return last && last->address + last->length == address;
}

static bool leads_inside(const struct flow *flow, uint64_t table, enum address_form form)
{
    uint64_t target = 0;

    for (uint64_t i = 0; i < LONGEST_TABLE && flow_table_entry(flow, table, form, i, &target);
         i++) {
        if (is_label(flow, target))
            return true;
        if (!is_end_of_code(flow, target))
            break;
    }
    return false;
}

static enum address_form form_at(const struct flow *flow, uint64_t address)
{
    if (leads_inside(flow, address, FORM_POINTERS))
        return FORM_POINTERS;
    if (is_label(flow, address))
        return FORM_LABEL;
    return leads_inside(flow, address, FORM_OFFSETS) ? FORM_OFFSETS : FORM_DATA;
}

static void find_mentions(struct tables *tables)
{
    for (uint32_t step = 0; step < tables->flow->steps.count; step++) {
        struct address_use use;
        if (!arch_address_used(flow_code(tables->flow, step), &use))
            continue;

        enum address_form form = form_at(tables->flow, use.address);
        array_push(&tables->mentions, {use.address, step, use.into,
                                       form == FORM_LABEL && !use.is_loaded ? FORM_DATA : form});
    }
    array_sort(&tables->mentions, compare_addresses);
}

static struct jump_trace trace_back(const struct flow *flow, uint32_t jump)
{
    struct jump_trace trace = {0};
    uint32_t step = jump;

    while (arch_trace_jump(&trace, flow_code(flow, step)) && step > 0 &&
           jump - step < LONGEST_TRACE && !flow->steps.items[step].is_target &&
           flow_has_next(flow, step - 1))
        step--;
    return trace;
}

static void link_target(struct tables *tables, uint32_t jump, uint32_t to, bool is_guess)
{
    array_push(tables->links, (struct flow_link){{jump, to, FLOW_EDGE_TABLE}, is_guess});
}

/* Without a bounds check, a table ends at the next thing mentioned or at its first odd entry. */
static void link_table(struct tables *tables, uint32_t jump, const struct mention *table,
                       enum address_form form, uint64_t entry_count, bool is_guess)
{
    struct flow *flow = tables->flow;
    uint64_t limit = entry_count ? entry_count : LONGEST_TABLE, target = 0;
    const struct mention *next = table, *end = tables->mentions.items + tables->mentions.count;

    while (next < end && next->address == table->address)
        next++;
    if (next < end && form == FORM_OFFSETS)
        limit = MIN(limit, (next->address - table->address) / sizeof(int32_t));

    for (uint64_t i = 0; i < limit && flow_table_entry(flow, table->address, form, i, &target);
         i++) {
        uint32_t to = flow_step_at(flow, target);
        if (to != FLOW_NO_STEP) {
            link_target(tables, jump, to, is_guess);
        } else if (!is_end_of_code(flow, target)) {
            if (!entry_count)
                break;
            array_push(&flow->far_targets, target);
        }
    }
}

static bool feeds(const struct jump_trace *trace, uint64_t instruction)
{
    for (size_t i = 0; i < trace->fed_count; i++)
        if (trace->fed_by[i] == instruction)
            return true;
    return false;
}

/* Links the tables that the trace passed. */
static bool link_traced(struct tables *tables, uint32_t jump, const struct jump_trace *trace)
{
    size_t before = tables->links->count;
    enum address_form form = trace->adds ? FORM_OFFSETS : FORM_POINTERS;

    array_each (mention, &tables->mentions) {
        /* The first entry may lead to a cold piece, which hides the table's form. */
        bool is_hidden = trace->entry_count && mention->form == FORM_DATA;
        if (feeds(trace, tables->flow->steps.items[mention->step].instruction.address) &&
            (mention->form == form || is_hidden))
            link_table(tables, jump, mention, form, trace->entry_count, false);
    }
    return tables->links->count > before;
}

static const uint64_t *first_arrival(struct tables *tables, uint32_t step)
{
    if (!tables->arrivals.count) {
        for (size_t i = 0; i < tables->direct_count; i++) {
            struct flow_edge edge = tables->links->items[i].edge;
            array_push(&tables->arrivals, key_pair(edge.to, edge.from));
        }
        array_push(&tables->arrivals, UINT64_MAX);
        array_sort(&tables->arrivals, compare_addresses);
    }
    return &tables->arrivals
                .items[step ? array_count_up_to(&tables->arrivals, key_pair(step, 0) - 1) : 0];
}

/* Whether direct edges lead from the mention to the jump, with its register left as it is. */
static bool stays_loaded(struct tables *tables, const struct mention *mention, uint32_t jump)
{
    struct map seen = {0};
    ARRAY(uint32_t) pending = {0};
    bool found = false;

    array_push(&pending, jump);
    while (pending.count && !found) {
        uint32_t step = pending.items[--pending.count];
        for (const uint64_t *link = first_arrival(tables, step); *link >> 32 == step; link++) {
            uint32_t from = (uint32_t)*link;
            found |= from == mention->step;
            if (map_get(&seen, from) ||
                arch_registers_written(flow_code(tables->flow, from)) >> mention->into & 1)
                continue;
            map_put(&seen, from, tables);
            array_push(&pending, from);
        }
    }
    array_free(&pending);
    map_free(&seen);
    return found;
}

/* Compilers load a table's address ahead of a loop. So this links the tables that are put in a
 * register that the jump needs: those that are seen to stay there, or else all. */
static bool link_by_register(struct tables *tables, uint32_t jump, const struct jump_trace *trace)
{
    flow_links *links = tables->links;
    size_t before = links->count;
    enum address_form form = trace->adds ? FORM_OFFSETS : FORM_POINTERS;
    ARRAY(const struct mention *) sources = {0};

    array_each (mention, &tables->mentions) {
        if (trace->needed >> mention->into & 1 && mention->form == form) {
            array_push(&sources, mention);
            link_table(tables, jump, mention, form, trace->entry_count, false);
        }
    }

    size_t after = links->count;
    array_each (source, &sources)
        if (sources.count > 1 && stays_loaded(tables, *source, jump))
            link_table(tables, jump, *source, form, trace->entry_count, false);
    if (links->count > after) {
        /* Should one of the others be right after all, its targets are still safe from a patch. */
        for (size_t i = before; i < after; i++)
            tables->flow->steps.items[links->items[i].edge.to].is_target = true;
        memmove(links->items + before, links->items + after,
                (links->count - after) * sizeof *links->items);
        links->count -= after - before;
    }
    array_free(&sources);
    return links->count > before;
}

static bool link_guesses(struct tables *tables, uint32_t jump, bool with_offsets)
{
    size_t before = tables->links->count;
    uint64_t last = 0;

    array_each (mention, &tables->mentions) {
        if (mention->address == last || mention->form == FORM_DATA)
            continue;
        last = mention->address;
        if (mention->form == FORM_LABEL)
            link_target(tables, jump, flow_step_at(tables->flow, mention->address), true);
        else if (mention->form == FORM_POINTERS || with_offsets)
            link_table(tables, jump, mention, mention->form, 0, true);
    }
    return tables->links->count > before;
}

/* The last resort: all code that nothing else leads to. */
static void link_orphans(struct tables *tables, uint32_t jump)
{
    bool is_orphan = false;

    for (uint32_t at = 0; at < tables->flow->steps.count; at++) {
        const struct flow_step *step = &tables->flow->steps.items[at];
        enum instruction_kind kind = step->instruction.kind;
        if (is_orphan && !step->is_target && step->instruction.is_padding)
            continue;
        if (is_orphan && !step->is_target)
            link_target(tables, jump, at, true);
        is_orphan = kind != INSN_PLAIN && kind != INSN_BRANCH && kind != INSN_SYSCALL;
    }
}

static void link_indirect(struct tables *tables, uint32_t jump)
{
    struct flow *flow = tables->flow;
    struct flow_step *step = &flow->steps.items[jump];
    struct jump_trace trace = trace_back(flow, jump);
    struct value_location frame;

    if (link_traced(tables, jump, &trace))
        return;

    bool holds_frame = image_frame_at(flow->image, step->instruction.address, &frame) &&
                       !arch_frame_is_popped(frame);
    if ((trace.adds || (trace.indexes && holds_frame)) && link_by_register(tables, jump, &trace))
        return;

    bool has_guesses = link_guesses(tables, jump, trace.adds || holds_frame);
    if (!has_guesses && !trace.adds && !holds_frame) {
        step->jumps_out = true;
        return;
    }
    flow->has_every_table &= has_guesses && !trace.adds;
    if (!has_guesses)
        link_orphans(tables, jump);
    step->may_jump_out = !holds_frame;
}

void flow_link_tables(struct flow *flow, const uint32_t *jumps, size_t count, flow_links *links)
{
    struct tables tables = {.flow = flow, .links = links, .direct_count = links->count};

    if (count)
        find_mentions(&tables);
    for (size_t i = 0; i < count; i++)
        link_indirect(&tables, jumps[i]);
    for (size_t i = tables.direct_count; i < links->count; i++)
        flow->steps.items[links->items[i].edge.to].is_target = true;
    array_each (mention, &tables.mentions)
        if (mention->form == FORM_LABEL)
            flow->steps.items[flow_step_at(flow, mention->address)].is_target = true;
    array_free(&tables.mentions);
    array_free(&tables.arrivals);
}
