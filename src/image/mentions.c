/* Ruling units out by searching their raw bytes, which is far quicker than walking their DIEs. */
#include "debug_info.h"

static bool section_has(const struct dwarf_file *file, const char *section, const char *word)
{
    struct bytes bytes = file->dwarf ? elf_file_read(file->file, section) : (struct bytes){0};

    return bytes.size && memmem(bytes.data, bytes.size, word, strlen(word));
}

static bool file_has(const struct dwarf_file *file, const char *word)
{
    return section_has(file, ".debug_str", word) || section_has(file, ".debug_info", word);
}

void units_mentioning(struct debug_info *info, const struct matcher *matcher, bool *flags)
{
    bool anywhere = !matcher->key || file_has(&info->main, matcher->key) ||
                    file_has(&info->shared, matcher->key);

    for (size_t i = 0; i < info->units.count; i++)
        flags[i] = anywhere || info->units.items[i].is_skeleton;
}
