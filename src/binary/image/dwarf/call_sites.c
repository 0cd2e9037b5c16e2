/* Call sites, which an optimising compiler describes with the function that the source calls. */
#include "binary/image/bodies/bodies.h"

#include "arch/idioms.h"

bool call_site_callee(const Dwarf_Die *call, Dwarf_Die *callee)
{
    *callee = *call;
    return die_follow(callee, DW_AT_call_origin) || die_follow(callee, DW_AT_abstract_origin);
}

static bool decode_at(const struct image *image, uint64_t address, struct instruction *out)
{
    struct cursor code = image_cursor(image, address);

    return code.left && arch_decode(code.at, code.left, address, out) &&
           (out->kind == INSN_BRANCH ? out->length == ARCH_BRANCH_BYTES
                                     : out->length == ARCH_CALL_BYTES &&
                                           (out->kind == INSN_CALL || out->kind == INSN_JUMP));
}

bool call_site_instruction(const struct image *image, Dwarf_Die *call, struct instruction *out)
{
    Dwarf_Attribute attribute;
    Dwarf_Addr address;

    if (dwarf_formaddr(dwarf_attr(call, DW_AT_call_pc, &attribute), &address) == 0)
        return decode_at(image, address, out);
    return (dwarf_formaddr(dwarf_attr(call, DW_AT_call_return_pc, &attribute), &address) == 0 ||
            dwarf_lowpc(call, &address) == 0) &&
           decode_at(image, address - ARCH_CALL_BYTES, out) && out->length == ARCH_CALL_BYTES;
}

static bool is_exported(struct image *image, uint64_t entry)
{
    const struct symbol_table *table = &tables_of(image)->dynamic;

    for (size_t i = 0; i < table->count; i++)
        if (table->entries[i].st_value == entry)
            return true;
    return false;
}

/* A position-independent file's pointers are aligned words, in its data or its relocations. Any
 * other file may have an address in four bytes of an instruction. */
static bool is_pointed_to(const struct image *image, uint64_t entry)
{
    bool is_fixed = image->facts.extent.start != 0;
    size_t width = is_fixed ? sizeof(uint32_t) : sizeof entry, stride = is_fixed ? 1 : sizeof entry;

    array_each (segment, &image->segments) {
        struct cursor bytes = image_cursor(image, segment->p_vaddr);
        for (size_t at = -segment->p_vaddr % stride;
             segment->p_type == PT_LOAD && at + width <= bytes.left; at += stride)
            if (memcmp(bytes.at + at, &entry, width) == 0)
                return true;
    }
    return false;
}

bool calls_to_body(struct image *image, const struct body *body, instruction_list *out)
{
    if (is_exported(image, body->entry) || is_pointed_to(image, body->entry))
        return false;
    array_each (segment, &image->facts.code) {
        struct cursor code = image_cursor(image, segment->start);
        for (uint64_t end; (end = arch_search_reference(&code, body->entry, false));) {
            struct instruction call;
            if (!(decode_at(image, end - ARCH_CALL_BYTES, &call) && call.target == body->entry) &&
                !(decode_at(image, end - ARCH_BRANCH_BYTES, &call) && call.target == body->entry))
                return false;
            if (call.kind == INSN_CALL || !ranges_hold(&body->ranges, call.address))
                array_push(out, call);
        }
    }
    return true;
}

static const char *callee_below(const struct image *image, Dwarf_Die *parent, uint64_t address,
                                unsigned depth)
{
    Dwarf_Die die, callee;
    struct instruction call;
    const char *name = NULL;

    for (int end = depth ? dwarf_child(parent, &die) : 1; !end && !name;
         end = dwarf_siblingof(&die, &die)) {
        if (dwarf_tag(&die) != DW_TAG_call_site && dwarf_tag(&die) != DW_TAG_GNU_call_site)
            name = callee_below(image, &die, address, depth - 1);
        else if (call_site_instruction(image, &die, &call) && call.address == address &&
                 call_site_callee(&die, &callee))
            name = die_symbol_name(callee);
    }
    return name;
}

const char *call_site_names(struct debug_info *info, const struct instruction *call)
{
    enum { DEEPEST = 200 };
    struct instance *caller = instance_around(info, call->address);

    return caller ? callee_below(info->image, &caller->die, call->address, DEEPEST) : NULL;
}
