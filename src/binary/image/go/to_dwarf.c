/* Translating Go's table to DWARF, so that all that follows treats a stripped Go program as any
 * other. Go's linker writes its own DWARF from the same facts. */
#include "base/buffer.h"
#include "pclntab.h"

#include <dwarf.h>
#include <sys/param.h>

enum { DEEPEST_INLINING = 500, NO_FILE = INT32_MAX };
enum { UNIT_DIE = 1, ORIGIN_DIE, FUNCTION_DIE, SITE_DIE };

/* clang-format off */
static const uint8_t abbreviations[] = {
    UNIT_DIE, DW_TAG_compile_unit, DW_CHILDREN_yes,
    DW_AT_language, DW_FORM_data1, DW_AT_stmt_list, DW_FORM_sec_offset,
    DW_AT_low_pc, DW_FORM_addr, DW_AT_high_pc, DW_FORM_udata, 0, 0,

    ORIGIN_DIE, DW_TAG_subprogram, DW_CHILDREN_no,
    DW_AT_name, DW_FORM_strp, DW_AT_decl_file, DW_FORM_udata, DW_AT_decl_line, DW_FORM_udata,
    DW_AT_inline, DW_FORM_data1, 0, 0,

    FUNCTION_DIE, DW_TAG_subprogram, DW_CHILDREN_yes,
    DW_AT_name, DW_FORM_strp, DW_AT_decl_file, DW_FORM_udata, DW_AT_decl_line, DW_FORM_udata,
    DW_AT_low_pc, DW_FORM_addr, DW_AT_high_pc, DW_FORM_udata, 0, 0,

    SITE_DIE, DW_TAG_inlined_subroutine, DW_CHILDREN_yes,
    DW_AT_abstract_origin, DW_FORM_ref_addr, DW_AT_ranges, DW_FORM_sec_offset,
    DW_AT_call_file, DW_FORM_udata, DW_AT_call_line, DW_FORM_udata, 0, 0,

    0,
};

/* What follows the length of a line table's header, up to the number of files. */
static const uint8_t line_header[] = {
    1, 1, true,                  /* an instruction's size and operations; is_stmt */
    0, 1, DW_LNS_set_file + 1,   /* the special opcodes, which are not used */
    0, 1, 1, 1,                  /* how many operands the others take */
    1, DW_LNCT_path, DW_FORM_string, 1, '\0', /* one folder, with no name */
    1, DW_LNCT_path, DW_FORM_line_strp,
};

static const uint8_t common_frame_entry[] = {
    0xff, 0xff, 0xff, 0xff, 3, '\0', /* its mark, version and augmentation */
    1, 0x78, ARCH_RETURN_COLUMN,     /* factors of 1 for code and -8 for data */
    ARCH_ENTRY_RULES,
};
/* clang-format on */

struct site {
    struct go_inlined_call call;
    struct site *parent, *first_child, *sibling;
    unsigned depth;
    uint64_t own_code; /* an instruction that is in none of its children */
    address_ranges ranges;
};

struct translation {
    struct image *image;
    const struct go_table *table;
    byte_buffer info, ranges, lines, frames;
    struct map origins; /* their offsets in `info`, by name */
    bool is_of_wrappers, is_damaged;

    /* Of the unit. */
    uint64_t unit_start;
    byte_buffer line_program;
    struct map file_numbers; /* by name */
    byte_buffer file_names;

    /* Of the function. */
    const struct go_function *function;
    go_runs files, line_numbers, inline_indexes, frame_sizes;
    struct map sites; /* by index */
    struct site root;
};

static uint32_t file_at(struct translation *work, uint64_t address)
{
    uint32_t name = go_file_name(work->table, work->function, go_value_at(&work->files, address));
    size_t count = work->file_numbers.count;
    uint32_t number = map_index_for(&work->file_numbers, name, count);

    if (number == count)
        buffer_unsigned(&work->file_names, name, 4);
    return number;
}

static uint32_t line_at(const struct translation *work, uint64_t address)
{
    int32_t line = go_value_at(&work->line_numbers, address);

    return (uint32_t)MAX(line, 0);
}

/* ---- Inlined calls ---- */

/* A call's parent is the call that its mark lies in, and comes earlier in the tree. */
static struct site *site_of(struct translation *work, int32_t index, unsigned depth)
{
    struct site *site = index < 0 ? &work->root : map_get(&work->sites, (uint64_t)index);
    struct go_inlined_call call;

    if (site)
        return site;
    if (depth > DEEPEST_INLINING ||
        !go_inlined_call(work->image, work->table, work->function, (uint32_t)index, &call))
        return NULL;

    int32_t outer = go_value_at(&work->inline_indexes, call.mark);
    struct site *parent = outer < index ? site_of(work, outer, depth + 1) : NULL;
    if (!parent || parent->depth == DEEPEST_INLINING)
        return NULL;
    site = must_alloc(1, sizeof *site);
    *site = (struct site){call, parent, .sibling = parent->first_child, .depth = parent->depth + 1};
    parent->first_child = site;
    map_put(&work->sites, (uint64_t)index, site);
    return site;
}

static void find_sites(struct translation *work)
{
    array_each (run, &work->inline_indexes) {
        struct site *site = site_of(work, run->value, 0);
        work->is_damaged |= !site;
        if (site && !site->own_code)
            site->own_code = run->start;
        for (; site && site->parent; site = site->parent) {
            address_ranges *ranges = &site->ranges;
            if (ranges->count && ranges->items[ranges->count - 1].end == run->start)
                ranges->items[ranges->count - 1].end = run->end;
            else
                array_push(ranges, (struct address_range){run->start, run->end});
        }
    }
}

static void write_declaration(struct translation *work, unsigned kind, uint32_t name,
                              uint64_t own_code, uint32_t line)
{
    buffer_byte(&work->info, kind);
    buffer_unsigned(&work->info, name, 4);
    buffer_uleb(&work->info, line ? file_at(work, own_code) : NO_FILE);
    buffer_uleb(&work->info, line);
}

static void write_origins(struct translation *work)
{
    map_each (entry, &work->sites) {
        const struct site *site = entry->value;
        if (map_get(&work->origins, site->call.name))
            continue;
        map_put_index(&work->origins, site->call.name, work->info.count);
        write_declaration(work, ORIGIN_DIE, site->call.name, site->own_code, site->call.line);
        buffer_byte(&work->info, DW_INL_inlined);
    }
}

/* Frees them too. */
static void write_sites_in(struct translation *work, struct site *parent)
{
    for (struct site *site; (site = parent->first_child);) {
        buffer_byte(&work->info, SITE_DIE);
        buffer_unsigned(&work->info, map_get_index(&work->origins, site->call.name), 4);
        buffer_unsigned(&work->info, work->ranges.count, 4);
        buffer_uleb(&work->info, file_at(work, site->call.mark));
        buffer_uleb(&work->info, line_at(work, site->call.mark));
        array_each (range, &site->ranges) {
            buffer_unsigned(&work->ranges, range->start - work->unit_start, 8);
            buffer_unsigned(&work->ranges, range->end - work->unit_start, 8);
        }
        buffer_append(&work->ranges, &(struct address_range){0}, sizeof(struct address_range));
        write_sites_in(work, site);
        parent->first_child = site->sibling;
        array_free(&site->ranges);
        free(site);
    }
    buffer_byte(&work->info, 0);
}

/* ---- Lines and frames ---- */

static void write_extended(byte_buffer *program, unsigned operation, uint64_t operand, size_t size)
{
    buffer_byte(program, 0);
    buffer_uleb(program, 1 + size);
    buffer_byte(program, operation);
    buffer_unsigned(program, operand, size);
}

/* A row wherever the line or the file changes. */
static void write_rows(struct translation *work)
{
    byte_buffer *program = &work->line_program;
    const struct go_run *file = work->files.items, *line = work->line_numbers.items;
    size_t files_left = work->files.count, lines_left = work->line_numbers.count;
    uint64_t at = work->function->range.start;
    int64_t last_line = 1;

    write_extended(program, DW_LNE_set_address, at, sizeof at);
    while (files_left && lines_left) {
        uint64_t end = MIN(file->end, line->end);
        if (at == file->start) {
            buffer_byte(program, DW_LNS_set_file);
            buffer_uleb(program, file_at(work, at));
        }
        buffer_byte(program, DW_LNS_advance_line);
        buffer_sleb(program, line->value - last_line);
        buffer_byte(program, DW_LNS_copy);
        buffer_byte(program, DW_LNS_advance_pc);
        buffer_uleb(program, end - at);
        last_line = line->value;
        at = end;
        files_left -= file->end == end;
        file += file->end == end;
        lines_left -= line->end == end;
        line += line->end == end;
    }
    write_extended(program, DW_LNE_end_sequence, 0, 0);
}

static void write_frame(struct translation *work)
{
    byte_buffer *frames = &work->frames;
    struct address_range range = work->function->range;
    size_t record = buffer_begin_record(frames);

    buffer_unsigned(frames, 0, 4); /* where the common entry is */
    buffer_unsigned(frames, range.start, 8);
    buffer_unsigned(frames, range.end - range.start, 8);
    if (work->function->is_outermost) {
        buffer_byte(frames, DW_CFA_undefined);
        buffer_uleb(frames, ARCH_RETURN_COLUMN);
    }
    array_each (run, &work->frame_sizes) {
        buffer_byte(frames, DW_CFA_def_cfa_offset);
        buffer_uleb(frames, (uint32_t)run->value + (uint64_t)ARCH_CALL_PUSHES);
        buffer_byte(frames, DW_CFA_advance_loc4);
        buffer_unsigned(frames, run->end - run->start, 4);
    }
    buffer_end_record(frames, record);
}

/* ---- Functions and units ---- */

static void write_function(struct translation *work, const struct go_function *function)
{
    const struct go_table *table = work->table;
    struct address_range range = function->range;

    work->function = function;
    go_runs_read(table, function, function->files, &work->files);
    go_runs_read(table, function, function->lines, &work->line_numbers);
    go_runs_read(table, function, function->inline_indexes, &work->inline_indexes);
    go_runs_read(table, function, function->frame_sizes, &work->frame_sizes);

    find_sites(work);
    write_origins(work);
    write_declaration(work, FUNCTION_DIE, function->name, range.start, function->line);
    buffer_unsigned(&work->info, range.start, 8);
    buffer_uleb(&work->info, range.end - range.start);
    write_sites_in(work, &work->root);
    map_free(&work->sites);
    write_rows(work);
    write_frame(work);
}

static void write_line_table(struct translation *work)
{
    byte_buffer *lines = &work->lines;
    size_t table = buffer_begin_record(lines);

    buffer_unsigned(lines, 5, 2); /* the version */
    buffer_unsigned(lines, 8, 2); /* the sizes of addresses and segments */

    size_t header = buffer_begin_record(lines);
    buffer_append(lines, line_header, sizeof line_header);
    buffer_uleb(lines, work->file_numbers.count);
    buffer_append(lines, work->file_names.items, work->file_names.count);
    buffer_end_record(lines, header);
    buffer_append(lines, work->line_program.items, work->line_program.count);
    buffer_end_record(lines, table);
    array_free(&work->file_names);
    array_free(&work->line_program);
    map_free(&work->file_numbers);
}

static void write_unit(struct translation *work, const struct go_function *first, size_t count)
{
    byte_buffer *info = &work->info;
    size_t unit = buffer_begin_record(info);

    work->unit_start = first->range.start;
    buffer_unsigned(info, 4, 2); /* the version */
    buffer_unsigned(info, 0, 4); /* where the abbreviations are */
    buffer_byte(info, 8);        /* the size of addresses */
    buffer_byte(info, UNIT_DIE);
    buffer_byte(info, DW_LANG_Go);
    buffer_unsigned(info, work->lines.count, 4);
    buffer_unsigned(info, work->unit_start, 8);
    buffer_uleb(info, first[count - 1].range.end - work->unit_start);
    for (size_t i = 0; i < count; i++)
        write_function(work, &first[i]);
    buffer_byte(info, 0);
    buffer_end_record(info, unit);
    write_line_table(work);
}

/* The table also lists C functions, of which it knows nothing but their names. */
static bool is_described(const struct translation *work, const struct go_function *function)
{
    return function->frame_sizes && function->lines &&
           (!work->is_of_wrappers || (function->is_generated && function->inline_indexes));
}

static void translate(struct translation *work)
{
    const struct go_function *functions = work->table->functions.items;
    size_t count = work->table->functions.count, common = buffer_begin_record(&work->frames);

    buffer_append(&work->frames, common_frame_entry, sizeof common_frame_entry);
    buffer_end_record(&work->frames, common);
    for (size_t first = 0, next; first < count; first = next) {
        next = first + 1;
        if (!is_described(work, &functions[first]))
            continue;
        /* A wrapper has a unit to itself: see unit_lost_code. */
        while (!work->is_of_wrappers && next < count && is_described(work, &functions[next]) &&
               functions[next].unit == functions[first].unit)
            next++;
        write_unit(work, &functions[first], next - first);
    }
    array_free(&work->files);
    array_free(&work->line_numbers);
    array_free(&work->inline_indexes);
    array_free(&work->frame_sizes);
    map_free(&work->origins);
}

static struct bytes kept(struct image *image, const byte_buffer *buffer)
{
    image_keep(image, buffer->items);
    return buffer_bytes(buffer);
}

struct elf_file *go_debug_file(struct image *image, bool is_of_wrappers)
{
    struct translation work = {image, go_table_of(image), .is_of_wrappers = is_of_wrappers};

    if (!work.table || !work.table->function_data ||
        (is_of_wrappers && work.table->has_start_lines))
        return NULL;
    translate(&work);

    const struct section sections[] = {
        {".debug_abbrev", {abbreviations, sizeof abbreviations}},
        {".debug_info", kept(image, &work.info)},
        {".debug_ranges", kept(image, &work.ranges)},
        {".debug_line", kept(image, &work.lines)},
        {".debug_frame", kept(image, &work.frames)},
        {".debug_str", work.table->names},
        {".debug_line_str", work.table->file_names},
    };
    if (work.is_damaged) {
        say_note("Go's table of inlined calls in %s is damaged, so it is not used",
                 image->facts.path);
        return NULL;
    }
    say_verbose("debug data for %s%s: Go's function table", is_of_wrappers ? "wrappers in " : "",
                image->facts.path);
    return elf_file_of_sections(image->facts.path, sections, COUNT_OF(sections));
}
