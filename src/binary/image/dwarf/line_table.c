/* The header of a unit's line table, with its files. libdw would run the whole line program to list
 * them, and most units are asked for nothing more. */
#include "debug_info.h"

enum { MOST_FIELDS = 16 };

typedef ARRAY(const char *) path_array;

struct header {
    struct image *image;
    const struct elf_file *file;
    struct cursor cursor;
    size_t offset_size;
    const char *built_in; /* or NULL */
    path_array folders;
};

void file_path_tidy(char *path)
{
    char *start = path + (*path == '/'), *end = start, *floor = start;

    for (const char *at = start; *at; at += strspn(at, "/")) {
        struct slice part = {at, strcspn(at, "/")};
        at += part.length;
        if (slice_is(part, "..") && end > floor) {
            char *slash = memrchr(floor, '/', (size_t)(end - floor));
            end = slash ? slash : floor;
        } else if (part.length && !slice_is(part, ".")) {
            bool goes_up = slice_is(part, "..");
            if (end > start)
                *end++ = '/';
            end = (char *)memmove(end, part.text, part.length) + part.length;
            floor = goes_up ? end : floor;
        }
    }
    *end = '\0';
}

static const char *join(struct image *image, const char *folder, const char *name)
{
    if (!name)
        return NULL;

    char *path =
        *name == '/' || !folder || !*folder ? text_copy(name) : text_format("%s/%s", folder, name);
    file_path_tidy(path);
    return image_keep(image, path);
}

static const char *file_path(const struct header *header, uint64_t folder, const char *name)
{
    return join(header->image,
                folder < header->folders.count ? header->folders.items[folder] : NULL, name);
}

static void read_old_paths(struct header *header, struct line_table *table)
{
    struct cursor *cursor = &header->cursor;

    array_push(&header->folders, header->built_in);
    for (const char *name; *(name = cursor_string(cursor));)
        array_push(&header->folders, join(header->image, header->built_in, name));
    array_push(&table->files, NULL); /* they are numbered from 1 */
    for (const char *name; *(name = cursor_string(cursor));) {
        array_push(&table->files, file_path(header, cursor_uleb(cursor), name));
        cursor_uleb(cursor); /* its time */
        cursor_uleb(cursor); /* its size */
    }
}

struct field {
    const char *text;
    uint64_t number;
};

struct string_sections {
    struct bytes of_lines, general;
};

static struct field read_field(struct header *header, const struct string_sections *strings,
                               uint64_t form)
{
    struct cursor *cursor = &header->cursor;

    switch (form) {
    case DW_FORM_string:
        return (struct field){.text = cursor_string(cursor)};
    case DW_FORM_line_strp:
    case DW_FORM_strp: {
        struct cursor text = cursor_in(form == DW_FORM_strp ? strings->general : strings->of_lines,
                                       cursor_unsigned(cursor, header->offset_size));
        return (struct field){.text = cursor_string(&text)};
    }
    case DW_FORM_udata:
        return (struct field){.number = cursor_uleb(cursor)};
    case DW_FORM_data1:
        return (struct field){.number = cursor_byte(cursor)};
    case DW_FORM_data2:
    case DW_FORM_data4:
    case DW_FORM_data8:
        return (struct field){.number = cursor_unsigned(cursor, 2U << (form - DW_FORM_data2))};
    case DW_FORM_data16:
        cursor_skip(cursor, 16);
        break;
    case DW_FORM_block:
        cursor_skip(cursor, cursor_uleb(cursor));
        break;
    default:
        cursor_fail(cursor);
    }
    return (struct field){0};
}

/* DWARF 5 lists folders and files alike, after a description of the fields. Folder 0 is the one
 * that the others are relative to. With no `table`, these are the folders. */
static void read_paths(struct header *header, struct line_table *table)
{
    struct string_sections strings = {elf_file_read(header->file, ".debug_line_str"),
                                      elf_file_read(header->file, ".debug_str")};
    struct cursor *cursor = &header->cursor;
    uint64_t meanings[MOST_FIELDS], forms[MOST_FIELDS];
    size_t field_count = cursor_byte(cursor);

    if (field_count == 0 || field_count > MOST_FIELDS)
        return;
    for (size_t i = 0; i < field_count; i++) {
        meanings[i] = cursor_uleb(cursor);
        forms[i] = cursor_uleb(cursor);
    }
    for (uint64_t left = cursor_uleb(cursor); left && !cursor->failed; left--) {
        struct field entry = {0};
        for (size_t i = 0; i < field_count; i++) {
            struct field field = read_field(header, &strings, forms[i]);
            if (meanings[i] == DW_LNCT_path)
                entry.text = field.text;
            else if (meanings[i] == DW_LNCT_directory_index)
                entry.number = field.number;
        }

        const char *path = file_path(header, entry.number, entry.text);
        if (table)
            array_push(&table->files, path);
        else
            array_push(&header->folders, path);
    }
}

static void read_header(struct header *header, struct cursor at, struct line_table *table)
{
    struct cursor *cursor = &header->cursor;
    struct cursor whole = cursor_record(&at, &header->offset_size);
    uint64_t version = cursor_unsigned(&whole, 2);

    if (version < 2 || version > 5)
        return;
    if (version == 5)
        cursor_skip(&whole, 2); /* the sizes of addresses and segments */
    *cursor = cursor_take(&whole, cursor_unsigned(&whole, header->offset_size));
    table->instruction_size = cursor_byte(cursor);
    if (version >= 4)
        cursor_skip(cursor, 1); /* operations in an instruction, for VLIW */
    table->starts_as_statement = cursor_byte(cursor);
    table->line_base = (cursor_byte(cursor) ^ 0x80) - 0x80;
    table->line_range = cursor_byte(cursor);
    table->first_special = cursor_byte(cursor);

    struct cursor counts = cursor_take(cursor, table->first_special - 1U);
    table->operand_counts = (struct bytes){counts.at, counts.left};
    if (cursor->failed || !table->line_range)
        return;
    table->program = whole;
    if (version == 5) {
        read_paths(header, NULL);
        read_paths(header, table);
    } else {
        read_old_paths(header, table);
    }
}

struct line_table *line_table_of(struct debug_info *info, Dwarf_CU *cu)
{
    const struct unit *skeleton = map_get(&info->skeletons, (uintptr_t)cu);
    Dwarf_Attribute attribute;
    Dwarf_Word offset;
    Dwarf_Die die;

    cu = skeleton ? skeleton->die.cu : cu;
    struct line_table *table = map_get(&info->line_tables, (uintptr_t)cu);
    if (table)
        return table;
    if (!dwarf_cu_die(cu, &die, NULL, NULL, NULL, NULL, NULL, NULL) ||
        dwarf_formudata(dwarf_attr(&die, DW_AT_stmt_list, &attribute), &offset) != 0)
        return NULL;

    struct header header = {
        .image = info->image,
        .file = dwarf_sections(info->image, dwarf_cu_getdwarf(cu)),
        .built_in = die_string(&die, DW_AT_comp_dir),
    };
    table = image_keep(info->image, must_alloc(1, sizeof *table));
    read_header(&header, cursor_in(elf_file_read(header.file, ".debug_line"), offset), table);
    image_keep(info->image, (void *)table->files.items);
    array_free(&header.folders);
    map_put(&info->line_tables, (uintptr_t)cu, table);
    return table;
}
