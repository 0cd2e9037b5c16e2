/* The functions of stripped code, which only their unwind entries show. Cold pieces and the PLT
 * have unwind entries too, and must be told apart. */
#include "parsed.h"
#include "plan.h"

#include <stdlib.h>
#include <string.h>

/* An unwind entry, or a symbol, and how the image's code goes to its start. */
struct extent {
    struct address_range range;
    bool is_candidate;
    bool is_called;
    bool is_branched_to; /* by a conditional jump or through a table */
    const struct extent *jumped_to_from;
};
typedef ARRAY(struct extent) extent_list;

/* `jmp *slot(%rip)` with more behind it. A function that is only such a jump ends with it. */
static bool is_stub_table(struct image *image, struct address_range range)
{
    static const uint8_t endbr64[] = {0xf3, 0x0f, 0x1e, 0xfa}, jump[] = {0xff, 0x25};
    enum { BND_PREFIX = 0xf2, JUMP_LENGTH = 6 };
    size_t size = 0, at = 0;
    const uint8_t *code = image_bytes(image, range.start, &size);

    if (!code || size < sizeof endbr64 + 1 + sizeof jump)
        return false;
    if (memcmp(code, endbr64, sizeof endbr64) == 0)
        at = sizeof endbr64;
    at += code[at] == BND_PREFIX;
    return memcmp(code + at, jump, sizeof jump) == 0 && range.end - range.start > at + JUMP_LENGTH;
}

/* gcc starts a cold piece with a nop if a landing pad would come first. */
static bool starts_without_frame(struct image *image, uint64_t start)
{
    enum { NOP = 0x90 };
    size_t size = 0;
    const uint8_t *code = image_bytes(image, start, &size);
    struct value_location frame;

    return code && image_frame_at(image, start + (*code == NOP), &frame) &&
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

/* `offset` holds the four bytes that end an instruction at `end`. */
static void note_transfer(const extent_list *extents, const struct extent *from,
                          enum instruction_kind kind, const uint8_t *offset, uint64_t end)
{
    int32_t distance = 0;

    memcpy(&distance, offset, sizeof distance);
    struct extent *to = extent_that_starts_at(extents, end + (uint64_t)(int64_t)distance);
    if (!to || to == from)
        return;
    to->is_called |= kind == INSN_CALL;
    to->is_branched_to |= kind == INSN_BRANCH;
    if (kind == INSN_JUMP)
        to->jumped_to_from = from;
}

static void note_tables(struct image *image, const extent_list *extents, const struct extent *from)
{
    const struct body *body = image_body_at(image, from->range.start);

    if (!body || body->entry != from->range.start)
        return;

    struct flow *flow = region_flow(image, body);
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

/* `jmp *%reg` or `jmp *table(,%reg,8)`, with no frame built. */
static bool may_switch_without_frame(struct image *image, const uint8_t *code, uint64_t address)
{
    struct value_location frame;

    return code[0] == 0xff && ((code[1] & ~7) == 0xe0 || code[1] == 0x24) &&
           image_frame_at(image, address, &frame) && arch_frame_is_popped(frame);
}

/* Looks at every byte, which is several times quicker than decoding. Calls, and jumps to another
 * section, have 32-bit offsets, and other bytes hardly ever lead to the very start of an extent. */
static void note_transfers(struct image *image, const extent_list *extents,
                           const struct extent *from)
{
    enum { CALL = 0xe8, JUMP = 0xe9, ESCAPE = 0x0f, BRANCH = 0x80, CONDITION = 0x0f, LENGTH = 5 };
    uint64_t start = from->range.start, length = from->range.end - start;
    size_t size = 0;
    const uint8_t *code = image_bytes(image, start, &size);
    bool may_switch = false;

    if (!code || length > size)
        return;
    for (size_t at = 0; at + 1 < length; at++) {
        may_switch = may_switch || may_switch_without_frame(image, code + at, start + at);
        if (at + LENGTH > length)
            continue;
        if (code[at] == CALL || code[at] == JUMP)
            note_transfer(extents, from, code[at] == CALL ? INSN_CALL : INSN_JUMP, code + at + 1,
                          start + at + LENGTH);
        else if (at > 0 && code[at - 1] == ESCAPE && (code[at] & ~CONDITION) == BRANCH)
            note_transfer(extents, from, INSN_BRANCH, code + at + 1, start + at + LENGTH);
    }
    if (may_switch)
        note_tables(image, extents, from);
}

/* The target of a tail call does neither: it has a way out, and not into its caller's middle. */
static bool ends_dead_or_jumps_back(struct image *image, struct address_range own,
                                    struct address_range owner)
{
    size_t size = 0;
    const uint8_t *code = image_bytes(image, own.start, &size);
    struct instruction found = {0};
    bool has_way_out = false;

    if (!code || own.end - own.start > size)
        return false;
    for (uint64_t at = own.start; at < own.end; at += found.length) {
        if (!arch_decode(code + (at - own.start), own.end - at, at, &found))
            return false;
        bool jumps = found.kind == INSN_JUMP || found.kind == INSN_BRANCH;
        if (jumps && found.target > owner.start && found.target < owner.end)
            return true;
        has_way_out |= found.kind == INSN_RETURN || found.kind == INSN_JUMP_INDIRECT ||
                       (jumps && (found.target < own.start || found.target >= own.end));
    }
    return !has_way_out;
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

bool body_is_unnamed(const struct body *body)
{
    return !body->symbol && text_starts_with(body->name, "0x");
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
