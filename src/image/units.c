/* Opening an image's DWARF, listing its units, and finding the .dwo part of a split one. */
#include "debug_info.h"

/* libdw reads and uncompresses every section that it knows, though we have no use for these. And
 * it would follow dwz's link by itself, to whatever was planted there. */
static void hide_sections(const struct elf_file *file)
{
    static const char *const unused[] = {
        ".debug_loc",     ".debug_loclists", ".debug_macro",      ".debug_macinfo",
        ".debug_aranges", ".debug_pubnames", ".gnu_debugaltlink",
    };

    for (size_t i = 0; i < COUNT_OF(unused); i++) {
        for (Elf_Scn *section; (section = elf_file_section(file, unused[i]));)
            elf64_getshdr(section)->sh_type = SHT_NOBITS;
    }
}

static struct dwarf_file begin(const struct elf_file *file)
{
    hide_sections(file);
    return (struct dwarf_file){
        file, string_tables_end(file) ? dwarf_begin_elf(file->elf, DWARF_C_READ, NULL) : NULL};
}

void die_ranges(const struct image *image, Dwarf_Die *die, address_ranges *out)
{
    Dwarf_Addr base, start, end;

    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
        if (image_holds_code(image, (struct address_range){start, end}))
            array_push(out, (struct address_range){start, end});
}

bool die_is_c(Dwarf_Die *die)
{
    Dwarf_Die unit;
    int language = dwarf_diecu(die, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;

    return language == DW_LANG_C || language == DW_LANG_C89 || language == DW_LANG_C99 ||
           language == DW_LANG_C11 || language == DW_LANG_Go || language == DW_LANG_Mips_Assembler;
}

static int compare_unit_spans(const void *left, const void *right)
{
    const struct span *a = left, *b = right;
    int order = COMPARE(a->range.start, b->range.start);

    return order ? order : COMPARE((uintptr_t)a->owner, (uintptr_t)b->owner);
}

/* From each unit's own ranges, since clang writes no .debug_aranges. Of units that claim the same
 * code the first is right, as the linker keeps the first copy. */
static void index_units(struct debug_info *info)
{
    span_array *spans = &info->unit_spans;
    size_t kept = 0;

    array_each (unit, &info->units) {
        address_ranges ranges = {0};
        die_ranges(info->image, &unit->die, &ranges);
        array_each (range, &ranges)
            array_push(spans, (struct span){*range, unit});
        array_free(&ranges);
    }
    array_sort(spans, compare_unit_spans);
    array_each (span, spans)
        if (!kept || spans->items[kept - 1].range.start != span->range.start)
            spans->items[kept++] = *span;
    spans->count = kept;
}

static void list_units(struct debug_info *info)
{
    Dwarf_CU *cu = NULL;
    Dwarf_Die die;
    uint8_t type;
    int status;

    while ((status = dwarf_get_units(info->main.dwarf, cu, &cu, NULL, &type, &die, NULL)) == 0)
        if (type == DW_UT_compile || type == DW_UT_skeleton)
            array_push(&info->units, (struct unit){die, .is_skeleton = type == DW_UT_skeleton});
    if (status < 0)
        say_note("cannot read all the debug data in %s (%s); inlined calls and lines may be missed",
                 info->main.file->path, dwarf_errmsg(-1));
    index_units(info);
}

static void open_dwarf(struct debug_info *info, const struct elf_file *file)
{
    if (!elf_file_read(file, ".debug_info").size) {
        say_note("cannot read the debug data in %s, so only its symbols are used; if it is "
                 "compressed with zstd, run objcopy --decompress-debug-sections on it",
                 file->path);
        return;
    }
    const struct elf_file *shared = debug_file_shared(info->image); /* before its link is hidden */
    info->main = begin(file);
    if (!info->main.dwarf) {
        say_note("the debug data in %s is damaged, so only its symbols are used", file->path);
        return;
    }
    if (shared)
        info->shared = begin(shared);
    if (info->shared.dwarf)
        dwarf_setalt(info->main.dwarf, info->shared.dwarf);
    list_units(info);
}

struct debug_info *debug_info_of(struct image *image)
{
    if (!image->debug_info) {
        const struct elf_file *file = debug_file_or_own(image);
        image->debug_info = must_alloc(1, sizeof *image->debug_info);
        image->debug_info->image = image;
        if (elf_file_section(file, ".debug_info"))
            open_dwarf(image->debug_info, file);
    }
    return image->debug_info->units.count ? image->debug_info : NULL;
}

bool image_has_dwarf(struct image *image)
{
    return debug_info_of(image) != NULL;
}

void debug_info_close(struct debug_info *info)
{
    if (!info)
        return;
    (void)dwarf_end(info->main.dwarf);
    (void)dwarf_end(info->shared.dwarf);

    array_free(&info->units);
    array_free(&info->unit_spans);
    array_free(&info->functions);
    map_free(&info->skeletons);
    map_free(&info->instance_spans);
    map_free(&info->functions_by_die);
    map_free(&info->instances_by_entry);
    map_free(&info->defined_names);
    map_free(&info->children);
    map_free(&info->line_tables);
    free(info);
}

static const struct span *span_around(const span_array *spans, uint64_t address)
{
    size_t below = array_count_up_to(spans, address);

    return below && address < spans->items[below - 1].range.end ? &spans->items[below - 1] : NULL;
}

void *span_owner(const span_array *spans, uint64_t address)
{
    const struct span *span = span_around(spans, address);

    return span ? span->owner : NULL;
}

struct unit *unit_at(const struct debug_info *info, uint64_t address)
{
    return span_owner(&info->unit_spans, address);
}

bool unit_lost_code(const struct debug_info *info, const struct unit *unit, uint64_t start)
{
    const struct span *span = span_around(&info->unit_spans, start);

    return span && span->range.start == start && span->owner != unit;
}

/* Whether libdw may be let open `path`: it is absent, or a sound ELF file that links no further. */
static bool is_harmless(char *path)
{
    struct error err;
    struct elf_file *file = elf_file_open(path, &err);
    bool harmless = file ? string_tables_end(file) && !elf_file_section(file, ".gnu_debugaltlink")
                         : err.number != 0;

    elf_file_close(file);
    free(path);
    return harmless;
}

/* libdw offers no way to hand it a .dwo file, so look first wherever it will. */
static bool may_look_for_dwo(const struct debug_info *info, struct unit *unit, const char *name)
{
    char *link = text_format("/proc/self/fd/%d", info->main.file->fd);
    char *real = realpath(link, NULL);
    const char *holder = real ? real : "";
    int folder_length = (int)(text_file_name(holder) - holder);
    const char *built_in = die_string(&unit->die, DW_AT_comp_dir);
    bool may = is_harmless(text_format("%s.dwp", holder)) &&
               is_harmless(text_format("%.*s%s", *name == '/' ? 0 : folder_length, holder, name));

    if (may && built_in && *name != '/')
        may = is_harmless(
            text_format("%.*s%s/%s", *built_in == '/' ? 0 : folder_length, holder, built_in, name));
    free(real);
    free(link);
    return may;
}

Dwarf_Die unit_contents(struct debug_info *info, struct unit *unit)
{
    if (!unit->is_skeleton)
        return unit->die;

    const char *name = die_string(&unit->die, DW_AT_dwo_name);
    Dwarf_Die split = {0};
    if (!name)
        name = die_string(&unit->die, DW_AT_GNU_dwo_name);
    if (name && may_look_for_dwo(info, unit, name) &&
        dwarf_cu_info(unit->die.cu, NULL, NULL, NULL, &split, NULL, NULL, NULL) == 0 &&
        split.addr) {
        map_put(&info->skeletons, (uintptr_t)split.cu, unit);
        return split;
    }
    say_note("some .dwo files of %s are missing or from another build, so inlined calls may be "
             "missed; -V names them",
             info->image->facts.path);
    say_verbose("cannot use %s", name ? name : "a .dwo file that has no name");
    return unit->die;
}
