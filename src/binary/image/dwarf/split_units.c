/* Split DWARF: the program has a skeleton of each unit, and the rest is in a .dwo file or in a .dwp
 * package of those. libdw 0.188 reads no package, and opens .dwo files only by itself, unchecked.
 * So each unit's share of the sections is handed to it as if that were a whole file. */
#include "debug_info.h"

enum part { INFO, TYPES, ABBREV, STR_OFFSETS, RNGLISTS, STR, PARTS };

static const struct {
    const char *name, *split_name;
    uint32_t column; /* in a package's index; 0 for what its units share, or is not in that index */
} parts[PARTS] = {
    [INFO] = {".debug_info", ".debug_info.dwo", DW_SECT_INFO},
    [TYPES] = {".debug_types", ".debug_types.dwo", 0},
    [ABBREV] = {".debug_abbrev", ".debug_abbrev.dwo", DW_SECT_ABBREV},
    [STR_OFFSETS] = {".debug_str_offsets", ".debug_str_offsets.dwo", DW_SECT_STR_OFFSETS},
    [RNGLISTS] = {".debug_rnglists", ".debug_rnglists.dwo", DW_SECT_RNGLISTS},
    [STR] = {".debug_str", ".debug_str.dwo", 0},
};

struct split_unit {
    struct image *image;
    struct elf_file *dwo; /* NULL if it is in a package */
    Dwarf *dwarf;
    Dwarf_Die die;
    uint64_t id, base_address;
    Dwarf_Half version;
    uint8_t offset_size;
    struct bytes addresses, range_lists;
};

struct split_units {
    ARRAY(struct elf_file *) packages;
    struct map by_dwarf;
};

static struct bytes bytes_from(struct bytes bytes, uint64_t offset)
{
    struct cursor rest = cursor_in(bytes, offset);

    return (struct bytes){rest.at, rest.left};
}

/* ---- Finding a unit ---- */

static bool open_parts(struct split_unit *unit, const struct bytes contents[PARTS])
{
    struct section sections[PARTS + 1] = {[PARTS] = {".debug_addr", unit->addresses}};
    uint8_t type;
    uint64_t id;

    for (enum part part = 0; part < PARTS; part++)
        sections[part] = (struct section){parts[part].name, contents[part]};
    unit->dwarf = dwarf_of_sections(unit->image, sections, COUNT_OF(sections));
    for (Dwarf_CU *cu = NULL;
         unit->dwarf && dwarf_get_units(unit->dwarf, cu, &cu, NULL, &type, NULL, NULL) == 0;) {
        if (type == DW_UT_split_compile &&
            dwarf_cu_info(cu, NULL, NULL, &unit->die, NULL, &id, NULL, &unit->offset_size) == 0 &&
            id == unit->id) {
            if (unit->version >= 5)
                unit->range_lists = contents[RNGLISTS];
            return true;
        }
    }
    return false;
}

static uint64_t word_at(struct cursor table, uint64_t index, size_t size)
{
    cursor_skip(&table, index * size);
    return cursor_unsigned(&table, size);
}

/* Counted from 1; 0 if the unit is not in the index's hash table. */
static uint64_t row_of(struct cursor ids, struct cursor rows, uint64_t id)
{
    uint64_t slots = ids.left / sizeof id, mask = slots - 1, step = (id >> 32 & mask) | 1;

    for (uint64_t tried = 0, slot = id & mask; tried < slots; tried++, slot = (slot + step) & mask)
        if (word_at(ids, slot, sizeof id) == id || !word_at(rows, slot, 4))
            return word_at(rows, slot, 4);
    return 0;
}

/* GNU's index, version 2, and DWARF 5's have one layout. */
static bool open_in_package(struct split_unit *unit, const struct elf_file *package)
{
    struct cursor index = cursor_in(elf_file_read(package, ".debug_cu_index"), 4);
    uint64_t columns = cursor_unsigned(&index, 4), units = cursor_unsigned(&index, 4);
    uint64_t slots = cursor_unsigned(&index, 4);
    struct cursor ids = cursor_take(&index, slots * 8), rows = cursor_take(&index, slots * 4);
    struct cursor kinds = cursor_take(&index, columns * 4);
    struct cursor offsets = cursor_take(&index, units * columns * 4), sizes = index;
    uint64_t row = row_of(ids, rows, unit->id);
    struct bytes contents[PARTS] = {[STR] = elf_file_read(package, parts[STR].split_name)};

    if (index.failed || !row || row > units)
        return false;
    for (uint64_t column = 0; column < columns; column++) {
        for (enum part part = 0; part < PARTS; part++) {
            if (!parts[part].column || parts[part].column != word_at(kinds, column, 4))
                continue;

            uint64_t cell = (row - 1) * columns + column;
            struct cursor rest = cursor_in(elf_file_read(package, parts[part].split_name),
                                           word_at(offsets, cell, 4));
            struct cursor share = cursor_take(&rest, word_at(sizes, cell, 4));
            contents[part] = (struct bytes){share.at, share.left};
        }
    }
    return open_parts(unit, contents);
}

static bool open_in_dwo(struct split_unit *unit, const char *path)
{
    struct error ignored;
    struct elf_file *dwo = elf_file_open(path, &ignored);
    struct bytes contents[PARTS];

    if (!dwo)
        return false;
    for (enum part part = 0; part < PARTS; part++)
        contents[part] = elf_file_read(dwo, parts[part].split_name);
    /* gcc gives each type unit a section of the same name. */
    for (Elf_Scn *section = NULL;
         (section = elf_file_next_section(dwo, parts[INFO].split_name, section));) {
        contents[INFO] = elf_file_contents(dwo, section);
        if (open_parts(unit, contents)) {
            elf_file_read_no_more(dwo);
            unit->dwo = dwo;
            return true;
        }
    }
    elf_file_close(dwo);
    return false;
}

static struct split_units *split_units_of(struct image *image)
{
    if (image->split_units)
        return image->split_units;

    text_list paths = debug_file_package_paths(image);
    struct error ignored;
    image->split_units = must_alloc(1, sizeof *image->split_units);
    array_each (path, &paths) {
        struct elf_file *package = elf_file_open(*path, &ignored);
        if (package) {
            say_verbose("split debug data for %s: %s", image->facts.path, *path);
            array_push(&image->split_units->packages, package);
        }
    }
    text_list_free(&paths);
    return image->split_units;
}

static bool find(struct split_unit *unit, Dwarf_Die *skeleton)
{
    struct image *image = unit->image;

    array_each (package, &split_units_of(image)->packages)
        if (open_in_package(unit, *package))
            return true;

    const char *name =
        die_string(skeleton, unit->version >= 5 ? DW_AT_dwo_name : DW_AT_GNU_dwo_name);
    if (!name)
        return false;

    text_list paths = debug_file_dwo_paths(image, die_string(skeleton, DW_AT_comp_dir), name);
    bool is_found = false;
    array_each (path, &paths)
        is_found = is_found || open_in_dwo(unit, *path);
    if (!is_found)
        say_verbose("cannot use %s", name);
    text_list_free(&paths);
    return is_found;
}

/* dwarf_formudata takes an offset only for the attributes and sections that it knows. */
static uint64_t offset_in(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word offset;
    uint8_t size;

    if (!dwarf_attr(die, name, &attribute) ||
        dwarf_cu_info(die->cu, NULL, NULL, NULL, NULL, NULL, NULL, &size) != 0)
        return 0;
    if (attribute.form == DW_FORM_sec_offset)
        attribute.form = size == 8 ? DW_FORM_data8 : DW_FORM_data4;
    attribute.code = DW_AT_const_value;
    return dwarf_formudata(&attribute, &offset) == 0 ? offset : 0;
}

bool split_unit_open(struct debug_info *info, Dwarf_Die *skeleton, Dwarf_Die *out)
{
    const struct elf_file *file = info->file;
    struct split_unit unit = {.image = info->image};

    if (dwarf_cu_info(skeleton->cu, &unit.version, NULL, NULL, NULL, &unit.id, NULL, NULL) != 0)
        return false;
    if (dwarf_lowpc(skeleton, &unit.base_address) != 0)
        unit.base_address = 0;
    unit.addresses =
        bytes_from(elf_file_read(file, ".debug_addr"),
                   offset_in(skeleton, unit.version >= 5 ? DW_AT_addr_base : DW_AT_GNU_addr_base));
    unit.range_lists = bytes_from(elf_file_read(file, ".debug_ranges"),
                                  offset_in(skeleton, DW_AT_GNU_ranges_base));
    if (!find(&unit, skeleton))
        return false;
    map_put(&info->image->split_units->by_dwarf, (uintptr_t)unit.dwarf,
            must_copy(&unit, 1, sizeof unit));
    *out = unit.die;
    return true;
}

void split_units_close(struct image *image)
{
    struct split_units *units = image->split_units;
    if (!units)
        return;

    map_each (entry, &units->by_dwarf) {
        struct split_unit *unit = entry->value;
        elf_file_close(unit->dwo);
        free(unit);
    }
    array_each (package, &units->packages)
        elf_file_close(*package);
    array_free(&units->packages);
    map_free(&units->by_dwarf);
    free(units);
}

/* ---- Range lists ---- They start from the skeleton's address, which libdw cannot be told. */

static void read_old_ranges(const struct split_unit *unit, struct cursor list, address_ranges *out)
{
    for (uint64_t base = unit->base_address;;) {
        uint64_t start = cursor_unsigned(&list, 8), end = cursor_unsigned(&list, 8);
        if (!start && !end)
            return;
        if (start == UINT64_MAX)
            base = end;
        else
            array_push(out, (struct address_range){base + start, base + end});
    }
}

static uint64_t read_address(const struct split_unit *unit, struct cursor *list, bool is_index)
{
    return is_index ? word_at(cursor_in(unit->addresses, 0), cursor_uleb(list), 8)
                    : cursor_unsigned(list, 8);
}

static void read_ranges(const struct split_unit *unit, struct cursor list, address_ranges *out)
{
    for (uint64_t base = unit->base_address, start;;) {
        uint8_t kind = cursor_byte(&list);
        bool is_index = kind <= DW_RLE_startx_length;
        switch (kind) {
        case DW_RLE_base_addressx:
        case DW_RLE_base_address:
            base = read_address(unit, &list, is_index);
            break;
        case DW_RLE_startx_endx:
        case DW_RLE_start_end:
            start = read_address(unit, &list, is_index);
            array_push(out, (struct address_range){start, read_address(unit, &list, is_index)});
            break;
        case DW_RLE_startx_length:
        case DW_RLE_start_length:
            start = read_address(unit, &list, is_index);
            array_push(out, (struct address_range){start, start + cursor_uleb(&list)});
            break;
        case DW_RLE_offset_pair:
            start = base + cursor_uleb(&list);
            array_push(out, (struct address_range){start, base + cursor_uleb(&list)});
            break;
        default:
            return;
        }
    }
}

bool split_unit_ranges(const struct image *image, Dwarf_Die *die, address_ranges *out)
{
    const struct split_unit *unit =
        image->split_units
            ? map_get(&image->split_units->by_dwarf, (uintptr_t)dwarf_cu_getdwarf(die->cu))
            : NULL;
    Dwarf_Attribute attribute;

    if (!unit || !dwarf_attr(die, DW_AT_ranges, &attribute))
        return false;

    uint64_t offset = offset_in(die, DW_AT_ranges);
    if (attribute.form == DW_FORM_rnglistx) {
        uint64_t header_size = unit->offset_size == 8 ? 20 : 12;
        offset = header_size +
                 word_at(cursor_in(unit->range_lists, header_size), offset, unit->offset_size);
    }
    (unit->version >= 5 ? read_ranges : read_old_ranges)(unit, cursor_in(unit->range_lists, offset),
                                                         out);
    return true;
}
