/* Opening an image's DWARF, and listing its units. */
#include "debug_info.h"

#include <sys/param.h>

Dwarf *dwarf_of_sections(struct image *image, const struct section *sections, size_t count)
{
    struct dwarf_view view = {elf_file_of_sections(image->facts.path, sections, count), NULL};

    if (string_tables_end(view.sections))
        view.dwarf = dwarf_begin_elf(view.sections->elf, DWARF_C_READ, NULL);
    if (view.dwarf)
        map_put(&image->dwarf_views, (uintptr_t)view.dwarf,
                image_keep(image, must_copy(&view, 1, sizeof view)));
    else
        elf_file_close(view.sections);
    return view.dwarf;
}

const struct elf_file *dwarf_sections(const struct image *image, const Dwarf *dwarf)
{
    const struct dwarf_view *view = map_get(&image->dwarf_views, (uintptr_t)dwarf);

    return view->sections;
}

/* Given the file, libdw would uncompress sections that we have no use for, and follow dwz's link by
 * itself, to whatever was planted there. */
static Dwarf *begin(struct image *image, const struct elf_file *file)
{
    static const char *const used[] = {
        ".debug_info",   ".debug_types",    ".debug_abbrev",      ".debug_line",
        ".debug_str",    ".debug_line_str", ".debug_str_offsets", ".debug_addr",
        ".debug_ranges", ".debug_rnglists",
    };
    struct section sections[COUNT_OF(used)];

    for (size_t i = 0; i < COUNT_OF(used); i++)
        sections[i] = (struct section){used[i], elf_file_read(file, used[i])};
    return dwarf_of_sections(image, sections, COUNT_OF(sections));
}

void die_ranges(const struct image *image, Dwarf_Die *die, address_ranges *out)
{
    Dwarf_Addr base, start, end;
    size_t kept = out->count;

    if (!split_unit_ranges(image, die, out))
        for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
            array_push(out, (struct address_range){start, end});
    for (size_t i = kept; i < out->count; i++)
        if (image_holds_code(image, out->items[i]))
            out->items[kept++] = out->items[i];
    out->count = kept;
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
static void index_units(struct debug_info *info, size_t count)
{
    span_array *spans = &info->unit_spans;
    size_t kept = 0;

    for (struct unit *unit = info->units.items; count--; unit++) {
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

/* The units from `first` on take their code from the earlier ones. They are in order. */
static void index_overriding_units(struct debug_info *info, size_t first)
{
    span_array spans = {0};
    address_ranges taken = {0};
    size_t next = 0;

    for (size_t i = first; i < info->units.count; i++) {
        die_ranges(info->image, &info->units.items[i].die, &taken);
        if (taken.count > spans.count)
            array_push(&spans, (struct span){taken.items[taken.count - 1], &info->units.items[i]});
    }
    array_each (span, &info->unit_spans) {
        struct span rest = *span;
        for (; next < taken.count && taken.items[next].end <= rest.range.end; next++) {
            if (rest.range.start < taken.items[next].start)
                array_push(&spans,
                           (struct span){{rest.range.start, taken.items[next].start}, rest.owner});
            rest.range.start = MAX(rest.range.start, taken.items[next].end);
        }
        if (rest.range.start < rest.range.end)
            array_push(&spans, rest);
    }
    array_sort(&spans, compare_unit_spans);
    array_free(&taken);
    array_free(&info->unit_spans);
    info->unit_spans = spans;
}

static void list_units(struct debug_info *info, Dwarf *dwarf)
{
    Dwarf_CU *cu = NULL;
    Dwarf_Die die;
    uint8_t type;
    int status;

    while ((status = dwarf_get_units(dwarf, cu, &cu, NULL, &type, &die, NULL)) == 0)
        if (type == DW_UT_compile || type == DW_UT_skeleton)
            array_push(&info->units, (struct unit){die, .is_skeleton = type == DW_UT_skeleton});
    if (status < 0)
        say_note("cannot read all the debug data in %s (%s); inlined calls and lines may be missed",
                 info->file->path, dwarf_errmsg(-1));
}

static void open_dwarf(struct debug_info *info, const struct elf_file *file)
{
    Dwarf *dwarf = elf_file_read(file, ".debug_info").size ? begin(info->image, file) : NULL;

    info->file = file;
    if (!dwarf) {
        say_note("the debug data in %s is damaged, so only its symbols are used", file->path);
        return;
    }

    const struct elf_file *shared = debug_file_shared(info->image);
    Dwarf *of_shared = shared ? begin(info->image, shared) : NULL;
    if (of_shared)
        dwarf_setalt(dwarf, of_shared);
    list_units(info, dwarf);

    const struct elf_file *supplement = debug_file_go_supplement(info->image);
    Dwarf *of_supplement = supplement ? begin(info->image, supplement) : NULL;
    size_t own_count = info->units.count;
    if (of_supplement)
        list_units(info, of_supplement);
    index_units(info, own_count);
    if (of_supplement)
        index_overriding_units(info, own_count);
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
    array_free(&info->units);
    array_free(&info->unit_spans);
    array_free(&info->functions);
    map_free(&info->skeletons);
    map_free(&info->instance_spans);
    map_free(&info->functions_by_die);
    map_free(&info->instances_by_entry);
    map_free(&info->defined_names);
    map_free(&info->folded_names);
    map_free(&info->unit_styles);
    map_free(&info->children);
    map_free(&info->line_tables);
    free(info);
}

void *span_owner(const span_array *spans, uint64_t address)
{
    const struct span *span = array_around(spans, address);

    return span ? span->owner : NULL;
}

struct unit *unit_at(const struct debug_info *info, uint64_t address)
{
    return span_owner(&info->unit_spans, address);
}

bool unit_lost_code(const struct debug_info *info, const struct unit *unit, uint64_t start)
{
    const struct span *span = array_around(&info->unit_spans, start);

    return span && span->range.start == start && span->owner != unit;
}

Dwarf_Die unit_contents(struct debug_info *info, struct unit *unit)
{
    if (!unit->is_skeleton)
        return unit->die;

    Dwarf_Die split;
    if (split_unit_open(info, &unit->die, &split)) {
        map_put(&info->skeletons, (uintptr_t)split.cu, unit);
        return split;
    }
    say_note("some .dwo files of %s are missing or from another build, so inlined calls may be "
             "missed; -V names them",
             info->image->facts.path);
    return unit->die;
}
