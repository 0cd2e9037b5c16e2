/* The functions of stripped code, which only their unwind entries show. Cold pieces and the PLT
 * have unwind entries too, and must be told apart. */
#include "parsed.h"
#include "plan.h"

#include <stdlib.h>

/* An unwind entry, or a symbol, and how the image's code goes to its start. */
struct extent {
    struct address_range range;
    bool is_candidate;
    bool is_called;
    bool is_branched_to; /* by a conditional jump or through a table */
    const struct extent *jumped_to_from;
};
typedef ARRAY(struct extent) extent_list;

/* A stub with more behind it. A function that is only such a jump ends with it. */
static bool is_stub_table(struct image *image, struct address_range range)
{
    struct cursor code = image_cursor(image, range.start);

    return arch_slot_of_stub(&code) && code.address < range.end;
}

/* gcc starts a cold piece with a nop if a landing pad would come first. */
static bool starts_without_frame(struct image *image, uint64_t start)
{
    struct value_location frame;

    return image_frame_at(image, start + arch_leading_nop(image_cursor(image, start)), &frame) &&
           arch_frame_is_popped(frame);
}

static bool is_candidate(struct image *image, struct address_range range)
{
    const struct body *body = image_body_at(image, range.start);

    return body && body->entry == range.start && body_is_unnamed(body) &&
           starts_without_frame(image, range.start) && !is_stub_table(image, range);
}

/* Returns whether any is a candidate. */
static bool list_extents(struct image *image, extent_list *extents)
{
    bool has_candidate = false;

    array_each (segment, &image_facts(image)->code) {
        size_t size = 0;
        if (!image_bytes(image, segment->start, &size))
            continue;
        for (uint64_t at = segment->start; at < segment->end && at - segment->start < size; at++) {
            struct extent extent = {0};
            if (!image_extent_at(image, at, &extent.range) || extent.range.start != at)
                continue;
            extent.is_candidate = is_candidate(image, extent.range);
            has_candidate |= extent.is_candidate;
            array_push(extents, extent);
            at = extent.range.end - 1;
        }
    }
    return has_candidate;
}

static struct extent *extent_that_starts_at(const extent_list *extents, uint64_t address)
{
    return bsearch(&(struct extent){.range.start = address}, extents->items, extents->count,
                   sizeof *extents->items, compare_addresses);
}

static void note_transfer(const extent_list *extents, const struct extent *from,
                          const struct instruction *transfer)
{
    struct extent *to = extent_that_starts_at(extents, transfer->target);

    if (!to || to == from)
        return;
    to->is_called |= transfer->kind == INSN_CALL;
    to->is_branched_to |= transfer->kind == INSN_BRANCH;
    if (transfer->kind == INSN_JUMP)
        to->jumped_to_from = from;
}

static void note_tables(struct image *image, const extent_list *extents, const struct extent *from)
{
    const struct body *body = image_body_at(image, from->range.start);

    if (!body || body->entry != from->range.start)
        return;

    struct flow *flow = flow_of_body(image, body);
    struct map direct_targets = {0};
    array_each (step, &flow->steps)
        if (step->instruction.kind == INSN_JUMP)
            map_put(&direct_targets, step->instruction.target, step);
    array_each (target, &flow->far_targets) {
        struct extent *to = extent_that_starts_at(extents, *target);
        if (to && !map_get(&direct_targets, *target))
            to->is_branched_to = true;
    }
    map_free(&direct_targets);
    flow_free(flow);
}

/* Bytes that are no instruction hardly ever lead to the very start of an extent. */
static void note_transfers(struct image *image, const extent_list *extents,
                           const struct extent *from)
{
    struct cursor code = image_code(image, from->range);
    struct instruction found;
    struct value_location frame;
    bool may_switch = false; /* with no frame built */

    for (size_t at = 0; arch_search_transfer(code, &at, &found);)
        if (found.kind != INSN_JUMP_INDIRECT)
            note_transfer(extents, from, &found);
        else if (!may_switch)
            may_switch =
                image_frame_at(image, found.address, &frame) && arch_frame_is_popped(frame);
    if (may_switch)
        note_tables(image, extents, from);
}

/* The target of a tail call does neither: it has a way out, and not into its caller's middle. */
static bool ends_dead_or_jumps_back(struct image *image, struct address_range own,
                                    struct address_range owner)
{
    struct cursor code = image_code(image, own);
    bool has_way_out = false;

    for (struct instruction found; code_next(&code, &found);) {
        bool jumps = found.kind == INSN_JUMP || found.kind == INSN_BRANCH;
        if (jumps && found.target > owner.start && found.target < owner.end)
            return true;
        has_way_out |= instruction_leaves(&found, own);
    }
    return !has_way_out && !code.left && !code.failed;
}

/* The cold piece of a function that has no frame starts as a function does. But nothing calls it,
 * and it is reached as no tail call is. */
static bool is_cold_piece(struct image *image, const struct extent *extent)
{
    const struct extent *owner = extent->jumped_to_from;

    return !extent->is_called &&
           (extent->is_branched_to ||
            (owner && ends_dead_or_jumps_back(image, extent->range, owner->range)));
}

void find_unnamed_functions(struct image *image, body_list *out)
{
    extent_list extents = {0};

    if (list_extents(image, &extents)) {
        array_sort(&extents, compare_addresses);
        array_each (extent, &extents)
            note_transfers(image, &extents, extent);
        array_each (extent, &extents)
            if (extent->is_candidate && !is_cold_piece(image, extent))
                array_push(out, image_body_at(image, extent->range.start));
    }
    array_free(&extents);
}
