/* Questions about source positions. */
#include "debug_info.h"

static unsigned number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;

    return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &value) == 0
               ? (unsigned)value
               : 0;
}

/* The number means a file of the unit in which the attribute stands, which may not be the DIE's. */
static const char *file_of(struct debug_info *info, Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;

    if (dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number) != 0)
        return NULL;

    const struct line_table *table = line_table_of(info, attribute.cu);
    return table && number < table->files.count ? table->files.items[number] : NULL;
}

/* What the compiler wrote by itself, such as a lambda's operator(), has its type's position. */
static Dwarf_Die die_with_position(struct debug_info *info, Dwarf_Die die)
{
    Dwarf_Die declaration = die_declaration(die), scope;

    if (!dwarf_hasattr_integrate(&die, DW_AT_decl_line) &&
        dwarf_hasattr_integrate(&die, DW_AT_artificial) && die_scope(info, &declaration, &scope) &&
        dwarf_tag(&scope) != DW_TAG_namespace)
        return scope;
    return die;
}

struct source_position function_declared(struct debug_info *info, struct function *function)
{
    if (!function->has_declared) {
        Dwarf_Die die = die_with_position(info, function->die);
        function->declared = (struct source_position){
            file_of(info, &die, DW_AT_decl_file),
            number_of(&die, DW_AT_decl_line),
            number_of(&die, DW_AT_decl_column),
        };
        function->has_declared = true;
    }
    return function->declared;
}

struct source_position site_called_from(struct debug_info *info, struct instance *site)
{
    return (struct source_position){
        file_of(info, &site->die, DW_AT_call_file),
        number_of(&site->die, DW_AT_call_line),
        number_of(&site->die, DW_AT_call_column),
    };
}

struct source_position image_position_at(struct image *image, const struct body *outer,
                                         uint64_t address)
{
    struct debug_info *info = debug_info_of(image);
    const struct unit *unit = info ? unit_at(info, address) : NULL;
    const line_rows *rows = unit ? line_table_rows(info, unit) : NULL;
    size_t before = rows ? array_count_up_to(rows, address) : 0;

    if (before && ranges_hold(&outer->ranges, rows->items[before - 1].address))
        return rows->items[before - 1].position;
    return (struct source_position){0};
}

struct source_position image_position_within(struct image *image, const struct body *body,
                                             uint64_t address)
{
    const struct body *outer = body->outer ? body->outer : body;
    struct source_position position = image_position_at(image, outer, address);

    for (const struct body *inner = image_innermost_at(image, outer, address);
         inner->depth > body->depth; inner = inner->parent)
        position = inner->called_from;
    return position;
}

void image_rows_in(struct image *image, const struct body *body, line_rows *out)
{
    struct debug_info *info = debug_info_of(image);
    if (!info)
        return;

    array_each (range, &body->ranges) {
        const struct unit *unit = unit_at(info, range->start);
        if (!unit)
            continue;

        const line_rows *rows = line_table_rows(info, unit);
        for (size_t i = array_count_up_to(rows, range->start - 1);
             i < rows->count && rows->items[i].address < range->end; i++)
            array_push(out, rows->items[i]);
    }
}

static bool ends_in_components(const char *path, const char *ending)
{
    if (!path || !text_ends_with(path, ending))
        return false;

    size_t before = strlen(path) - strlen(ending);
    return before == 0 || path[before - 1] == '/';
}

static bool lists_file(const struct line_table *table, const char *ending)
{
    array_each (path, &table->files)
        if (ends_in_components(*path, ending))
            return true;
    return false;
}

static void add_rows_of_file(const line_rows *rows, const char *ending, line_rows *out)
{
    const char *last_file = NULL;
    bool is_wanted = false;

    array_each (row, rows) {
        if (row->position.file != last_file) {
            last_file = row->position.file;
            is_wanted = ends_in_components(last_file, ending);
        }
        if (is_wanted)
            array_push(out, *row);
    }
}

void image_rows_of_file(struct image *image, const char *file, line_rows *out)
{
    struct debug_info *info = debug_info_of(image);
    if (!info)
        return;

    struct progress progress = progress_start("reading the line tables of", image->facts.path);
    char *tidy = text_copy(file);
    const char *ending = tidy;
    file_path_tidy(tidy);
    while (text_starts_with(ending, "../"))
        ending += strlen("../");
    for (size_t i = 0; i < info->units.count; i++) {
        const struct unit *unit = &info->units.items[i];
        const struct line_table *table = line_table_of(info, unit->die.cu);
        if (table && lists_file(table, ending))
            add_rows_of_file(line_table_rows(info, unit), ending, out);
        progress_step(&progress, i, info->units.count);
    }
    progress_end(&progress);
    free(tidy);
}

void image_offer_files(struct image *image, struct nearest *nearest)
{
    struct debug_info *info = debug_info_of(image);
    if (!info)
        return;

    array_each (unit, &info->units) {
        const struct line_table *table = line_table_of(info, unit->die.cu);
        for (size_t i = 0; table && i < table->files.count; i++)
            if (table->files.items[i])
                nearest_offer(nearest, text_file_name(table->files.items[i]));
    }
}
