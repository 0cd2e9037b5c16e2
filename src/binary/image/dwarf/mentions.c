/* Ruling a name out by searching raw bytes, which is far quicker than walking DIEs. Most libraries
 * that are asked for a function do not have it. */
#include "debug_info.h"

/* Compilers put a string in the DIE itself only if it is no longer than an offset would be. */
enum { LONGEST_INLINE_STRING = 8 };

static bool section_has(const struct elf_file *file, const char *section, const char *word)
{
    struct bytes bytes = elf_file_read(file, section);

    return bytes.size && memmem(bytes.data, bytes.size, word, strlen(word));
}

static bool is_compressed(Elf_Scn *section)
{
    return section && (elf64_getshdr(section)->sh_flags & SHF_COMPRESSED);
}

bool file_mentions(const struct image *image, const struct elf_file *file, const char *word)
{
    if (section_has(file, ".debug_str", word))
        return true;
    /* Uncompressing the DIEs takes ten times as long as all the rest. Go has no string table. */
    if (strlen(word) >= LONGEST_INLINE_STRING && !image->facts.is_go &&
        elf_file_section(file, ".debug_str") &&
        is_compressed(elf_file_section(file, ".debug_info")))
        return false;
    return section_has(file, ".debug_info", word);
}

static bool image_mentions(struct image *image, const char *word)
{
    const struct elf_file *shared = debug_file_shared(image);
    const struct elf_file *supplement = debug_file_go_supplement(image);

    return file_mentions(image, debug_file_or_own(image), word) ||
           (shared && file_mentions(image, shared, word)) ||
           (supplement && file_mentions(image, supplement, word));
}

/* By the names that the compilers of Fortran and Ada give themselves. */
static bool may_ignore_case(struct image *image)
{
    return image_mentions(image, "GNU Fortran") || image_mentions(image, "GNU Ada ") ||
           image_mentions(image, "flang version");
}

bool dwarf_mentions(struct image *image, const char *word)
{
    char *lower = name_in_case(word, false);
    bool is_mentioned =
        image_mentions(image, word) ||
        (strcmp(lower, word) != 0 && may_ignore_case(image) && image_mentions(image, lower));

    free(lower);
    return is_mentioned;
}
