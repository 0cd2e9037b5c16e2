/* Code with neither symbols nor unwind entries, as in a stripped musl: where its functions lie. */
#include "binary/image/internal.h"

#include <sys/param.h>

enum { LOOK_BACK = 1024, LOOK_AHEAD = 1024 };

/* A segment of code may hold constants too, and other programs among them. */
static bool section_of_code_at(const struct image *image, uint64_t address,
                               struct address_range *out)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->file->elf, section));) {
        const Elf64_Shdr *header = elf64_getshdr(section);
        if (!header || !(header->sh_flags & SHF_EXECINSTR))
            continue;
        *out = (struct address_range){header->sh_addr, header->sh_addr + header->sh_size};
        if (range_holds(*out, address))
            return true;
    }
    return false;
}

/* A function is taken to end where control cannot go on, and no branch so far has led beyond. False
 * if decoding from there does not come to an instruction at the address. */
static bool sweep_to_function(const struct image *image, struct address_range swept,
                              uint64_t address, struct address_range *out)
{
    struct instruction insn;
    uint64_t farthest = 0;
    bool has_ended = false;

    out->start = swept.start;
    for (out->end = swept.start; out->end < swept.end && !(has_ended && out->end > address);
         out->end += insn.length) {
        struct cursor code = image_cursor(image, out->end);
        if (!code_next(&code, &insn))
            break;
        if (insn.address < address && address < insn.address + insn.length)
            return false;
        if (has_ended)
            out->start = insn.address;
        if (insn.kind == INSN_BRANCH && insn.target < swept.end)
            farthest = MAX(farthest, insn.target);
        bool leaves =
            insn.kind == INSN_RETURN || insn.kind == INSN_JUMP || insn.kind == INSN_JUMP_INDIRECT;
        has_ended = (leaves || (has_ended && insn.is_padding)) && farthest <= insn.address;
    }
    return out->end > address;
}

bool image_guess_extent_at(struct image *image, uint64_t address, struct address_range *out)
{
    struct address_range section;

    if (image_extent_at(image, address, out) && out->end > address)
        return true;
    if (!section_of_code_at(image, address, &section))
        return false;

    /* Decoding falls into step after a few instructions, unless it meets an invalid one first. */
    struct address_range swept = {address - MIN(address - section.start, LOOK_BACK),
                                  MIN(section.end, address + LOOK_AHEAD)};
    for (unsigned tries = 0; tries < ARCH_LONGEST_INSTRUCTION && swept.start <= address;
         tries++, swept.start++)
        if (sweep_to_function(image, swept, address, out))
            return true;
    return false;
}
