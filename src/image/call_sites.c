/* Call sites, which an optimising compiler describes with the function that the source calls. */
#include "bodies.h"

enum { CALL_BYTES = 5, BRANCH_BYTES = 6 };

bool call_site_callee(const Dwarf_Die *call, Dwarf_Die *callee)
{
    *callee = *call;
    return die_follow(callee, DW_AT_call_origin) || die_follow(callee, DW_AT_abstract_origin);
}

static bool decode_at(const struct image *image, uint64_t address, struct x86_instruction *out)
{
    struct cursor code = image_cursor(image, address);

    return code.left && x86_decode(code.at, code.left, address, out) &&
           (out->kind == X86_BRANCH
                ? out->length == BRANCH_BYTES
                : out->length == CALL_BYTES && (out->kind == X86_CALL || out->kind == X86_JUMP));
}

bool call_site_instruction(const struct image *image, Dwarf_Die *call, struct x86_instruction *out)
{
    Dwarf_Attribute attribute;
    Dwarf_Addr address;

    if (dwarf_formaddr(dwarf_attr(call, DW_AT_call_pc, &attribute), &address) == 0)
        return decode_at(image, address, out);
    return (dwarf_formaddr(dwarf_attr(call, DW_AT_call_return_pc, &attribute), &address) == 0 ||
            dwarf_lowpc(call, &address) == 0) &&
           decode_at(image, address - CALL_BYTES, out) && out->length == CALL_BYTES;
}
