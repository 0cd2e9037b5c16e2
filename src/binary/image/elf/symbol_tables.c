/* The file's symbol tables, and questions that one pass over them answers. */
#include "binary/image/go/pclntab.h"

#include <sys/param.h>

enum { VERSION_HIDDEN = 0x8000 };

static struct bytes terminated(struct bytes strings)
{
    while (strings.size && strings.data[strings.size - 1] != '\0')
        strings.size--;
    return strings;
}

struct symbol_table table_read(const struct elf_file *file, uint32_t type)
{
    struct symbol_table table = {.file = file};
    Elf_Scn *section = elf_file_section_of_type(file, type);
    const Elf64_Shdr *header = section ? elf64_getshdr(section) : NULL;
    if (!header)
        return table;

    struct bytes entries = elf_file_contents(file, section);
    table.entries = (const Elf64_Sym *)entries.data;
    table.count = entries.size / sizeof(Elf64_Sym);
    table.strings = terminated(elf_file_contents(file, elf_getscn(file->elf, header->sh_link)));
    if (type == SHT_DYNSYM)
        table.versions = elf_file_contents(file, elf_file_section_of_type(file, SHT_GNU_versym));
    return table;
}

const char *table_name(const struct symbol_table *table, size_t index)
{
    if (index >= table->count || table->entries[index].st_name >= table->strings.size)
        return "";
    return (const char *)table->strings.data + table->entries[index].st_name;
}

/* The table ends where the chain of the highest bucket does. */
static size_t count_in_gnu_hash(struct cursor hash)
{
    uint64_t buckets = cursor_unsigned(&hash, 4), first = cursor_unsigned(&hash, 4);
    uint64_t filter_words = cursor_unsigned(&hash, 4), last = 0;

    cursor_skip(&hash, 4 + filter_words * 8);
    for (uint64_t i = 0; i < buckets && !hash.failed; i++) {
        uint64_t start = cursor_unsigned(&hash, 4);
        last = MAX(last, start);
    }
    if (last < first)
        return first;
    cursor_skip(&hash, (last - first) * 4);
    while (!hash.failed && !(cursor_unsigned(&hash, 4) & 1))
        last++;
    return last + 1;
}

/* The dynamic section does not say how many symbols there are, but the hash tables imply it. */
static size_t count_dynamic_symbols(struct image *image)
{
    uint64_t hash = image_dynamic(image, DT_HASH), gnu_hash = image_dynamic(image, DT_GNU_HASH);

    if (hash) {
        struct cursor chain_count = image_cursor(image, hash + 4);
        return cursor_unsigned(&chain_count, 4);
    }

    size_t hashed = gnu_hash ? count_in_gnu_hash(image_cursor(image, gnu_hash)) : 0;
    size_t relocated = relocations_symbol_count(image);
    return MAX(hashed, relocated);
}

static struct bytes copy_dynamic(struct image *image, int64_t tag, size_t size)
{
    uint64_t address = image_dynamic(image, tag);
    struct cursor cursor = image_cursor(image, address);

    if (!address || cursor.failed || size > cursor.left)
        return (struct bytes){0};
    return (struct bytes){image_keep(image, must_copy(cursor.at, size, 1)), size};
}

static struct symbol_table read_without_sections(struct image *image)
{
    size_t count = count_dynamic_symbols(image);
    struct bytes entries = copy_dynamic(image, DT_SYMTAB, count * sizeof(Elf64_Sym));

    return (struct symbol_table){
        .entries = (const Elf64_Sym *)entries.data,
        .count = entries.size / sizeof(Elf64_Sym),
        .strings = terminated(copy_dynamic(image, DT_STRTAB, image_dynamic(image, DT_STRSZ))),
        .versions = copy_dynamic(image, DT_VERSYM, count * sizeof(Elf64_Versym)),
        .file = image->file,
    };
}

static uint16_t initials_of(const char *name)
{
    return name[0] && name[1] != '@' ? (uint8_t)name[0] | (uint8_t)name[1] << 8 : (uint8_t)name[0];
}

static void note_initials(struct image *image, struct symbol_table *table)
{
    uint16_t *initials = image_keep(image, must_alloc(table->count, sizeof *initials));

    for (size_t i = 0; i < table->count; i++)
        initials[i] = initials_of(table_name(table, i));
    table->initials = initials;
}

const struct tables *tables_of(struct image *image)
{
    if (!image->tables) {
        struct tables *tables = image_keep(image, must_alloc(1, sizeof *tables));
        tables->full = table_read(image->file, SHT_SYMTAB);
        if (!tables->full.count)
            tables->full = go_symbols(image);
        tables->dynamic = table_read(image->file, SHT_DYNSYM);
        if (!tables->dynamic.count)
            tables->dynamic = read_without_sections(image);
        note_initials(image, &tables->full);
        note_initials(image, &tables->dynamic);
        image->tables = tables;
    }
    return image->tables;
}

/* What follows `name` in the symbol's text, which is nothing or a version; else NULL. */
static const char *after_name(const struct symbol_table *table, size_t index, const char *name)
{
    const char *text = table_name(table, index);

    while (*name && *text == *name) {
        text++;
        name++;
    }
    return !*name && (!*text || *text == '@') ? text : NULL;
}

static bool is_old_version(const struct symbol_table *table, size_t index, const char *version)
{
    struct cursor number = cursor_in(table->versions, index * sizeof(Elf64_Versym));

    return (cursor_unsigned(&number, sizeof(Elf64_Versym)) & VERSION_HIDDEN) ||
           (version[0] == '@' && version[1] != '@');
}

/* Prefers the definition that a new program would be linked to. */
static const Elf64_Sym *find_definition(const struct symbol_table *table, const char *name)
{
    const Elf64_Sym *second_best = NULL;
    uint16_t initials = initials_of(name);

    for (size_t i = 0; i < table->count; i++) {
        const Elf64_Sym *entry = &table->entries[i];
        const char *version = table->initials[i] == initials ? after_name(table, i, name) : NULL;
        if (!version || entry->st_shndx == SHN_UNDEF || entry->st_shndx == SHN_ABS ||
            ELF64_ST_TYPE(entry->st_info) == STT_TLS)
            continue;
        if (ELF64_ST_BIND(entry->st_info) != STB_LOCAL && !is_old_version(table, i, version))
            return entry;
        second_best = entry;
    }
    return second_best;
}

bool image_symbol(struct image *image, const char *name, struct address_range *out)
{
    const struct tables *tables = tables_of(image);
    const Elf64_Sym *entry = find_definition(&tables->dynamic, name);

    if (!entry)
        entry = find_definition(&tables->full, name);
    if (entry)
        *out = (struct address_range){entry->st_value, entry->st_value + entry->st_size};
    return entry != NULL;
}

bool image_imports(struct image *image, const char *name)
{
    const struct symbol_table *table = &tables_of(image)->dynamic;

    for (size_t i = 1; i < table->count; i++)
        if (table->entries[i].st_shndx == SHN_UNDEF && after_name(table, i, name))
            return true;
    return false;
}
