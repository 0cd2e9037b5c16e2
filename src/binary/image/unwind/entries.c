/* Finding and decoding the unwind entry that covers an address. */
#include "entries.h"

#include "binary/image/elf/symbols.h"

#include <dwarf.h>

enum { FORMAT_BITS = 0x0f, BASE_BITS = 0x70 };

struct unwind_place {
    uint64_t start;
    uint64_t place; /* an address in .eh_frame, an offset in .debug_frame */
};

struct unwind_index {
    bool is_debug_frame;
    struct bytes debug_frame;
    /* The linker's search table if there is one; else our own. */
    uint64_t header_address;
    struct bytes header_table;
    ARRAY(struct unwind_place) places;
};

/* What a CIE says about the layout of the entries that share it. */
struct layout {
    bool has_augmentation;
    uint8_t exception_table_encoding;
};

static uint64_t read_format(struct cursor *cursor, uint8_t format)
{
    switch (format) {
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return cursor_unsigned(cursor, 8);
    case DW_EH_PE_udata4:
        return cursor_unsigned(cursor, 4);
    case DW_EH_PE_sdata4:
        return cursor_offset(cursor);
    case DW_EH_PE_udata2:
        return cursor_unsigned(cursor, 2);
    case DW_EH_PE_sdata2:
        return (uint64_t)(int64_t)(int16_t)cursor_unsigned(cursor, 2);
    case DW_EH_PE_uleb128:
        return cursor_uleb(cursor);
    case DW_EH_PE_sleb128:
        return cursor_sleb(cursor);
    default:
        cursor_fail(cursor);
        return 0;
    }
}

uint64_t unwind_pointer(struct cursor *cursor, uint8_t encoding)
{
    if (encoding == DW_EH_PE_omit)
        return 0;

    uint64_t own_address = cursor->address;
    uint64_t value = read_format(cursor, encoding & FORMAT_BITS);
    if ((encoding & BASE_BITS) == DW_EH_PE_pcrel)
        return value ? value + own_address : 0;
    if (encoding & BASE_BITS)
        cursor_fail(cursor);
    return value;
}

static struct cursor cursor_at(const struct image *image, const struct unwind_index *index,
                               uint64_t place)
{
    return index->is_debug_frame ? cursor_in(index->debug_frame, place)
                                 : image_cursor(image, place);
}

static bool read_common(struct cursor at, struct unwind_entry *entry, struct layout *layout)
{
    size_t offset_size;
    struct cursor record = cursor_record(&at, &offset_size);

    cursor_skip(&record, offset_size);
    uint8_t version = cursor_byte(&record);
    struct cursor letters = record;
    cursor_string(&record);
    if (version >= 4)
        cursor_skip(&record, 2); /* the sizes of addresses and segments */
    entry->code_factor = cursor_uleb(&record);
    entry->data_factor = cursor_sleb(&record);
    cursor_uleb(&record); /* the return address's column */

    uint8_t letter = cursor_byte(&letters);
    *layout = (struct layout){letter == 'z', DW_EH_PE_omit};
    if (letter && !layout->has_augmentation)
        return false;

    struct cursor data = cursor_take(&record, letter ? cursor_uleb(&record) : 0);
    while (letter) {
        letter = cursor_byte(&letters);
        if (letter == 'R')
            entry->address_encoding = cursor_byte(&data);
        else if (letter == 'L')
            layout->exception_table_encoding = cursor_byte(&data);
        else if (letter == 'S')
            entry->is_of_signal = true;
        else if (letter == 'P')
            read_format(&data, cursor_byte(&data) & FORMAT_BITS);
    }
    entry->common_program = record;
    return !record.failed && !data.failed;
}

/* Moves `at` past one record. False if that is a CIE, or damaged. */
static bool read_entry(const struct image *image, const struct unwind_index *index,
                       struct cursor *at, struct unwind_entry *entry)
{
    size_t offset_size;
    struct cursor record = cursor_record(at, &offset_size);
    uint64_t link_place = record.address, link = cursor_unsigned(&record, offset_size);
    struct layout layout;

    *entry = (struct unwind_entry){.address_encoding = DW_EH_PE_absptr};
    if (record.failed || (!index->is_debug_frame && link == 0))
        return false;
    /* In .debug_frame a CIE's link is all ones, which leads nowhere. */
    if (!read_common(cursor_at(image, index, index->is_debug_frame ? link : link_place - link),
                     entry, &layout))
        return false;
    entry->range.start = unwind_pointer(&record, entry->address_encoding);
    entry->range.end =
        entry->range.start + read_format(&record, entry->address_encoding & FORMAT_BITS);
    if (layout.has_augmentation) {
        struct cursor data = cursor_take(&record, cursor_uleb(&record));
        entry->exception_table = unwind_pointer(&data, layout.exception_table_encoding);
    }
    entry->program = record;
    return !record.failed && image_holds_code(image, entry->range);
}

static void index_records(struct image *image, struct unwind_index *index, struct cursor records)
{
    while (records.left) {
        uint64_t place = records.address;
        struct unwind_entry entry;
        if (read_entry(image, index, &records, &entry))
            array_push(&index->places, (struct unwind_place){entry.range.start, place});
    }
    array_sort(&index->places, compare_addresses);
    image_keep(image, index->places.items);
}

static bool use_header(const struct image *image, struct unwind_index *index)
{
    const Elf64_Phdr *segment = image_segment(image, PT_GNU_EH_FRAME);
    if (!segment)
        return false;

    struct cursor header = image_cursor(image, segment->p_vaddr);
    uint8_t version = cursor_byte(&header), section_encoding = cursor_byte(&header);
    uint8_t count_encoding = cursor_byte(&header), table_encoding = cursor_byte(&header);
    unwind_pointer(&header, section_encoding);
    uint64_t count = unwind_pointer(&header, count_encoding);
    if (version != 1 || table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4) || count == 0 ||
        count > header.left / 8)
        return false;
    index->header_address = segment->p_vaddr;
    index->header_table = (struct bytes){header.at, count * 8};
    return true;
}

static const struct unwind_index *eh_frame_of(struct image *image)
{
    if (image->eh_frame)
        return image->eh_frame;
    image->eh_frame = image_keep(image, must_alloc(1, sizeof *image->eh_frame));
    if (use_header(image, image->eh_frame))
        return image->eh_frame;

    Elf_Scn *section = elf_file_section(image->file, ".eh_frame");
    const Elf64_Shdr *header = section ? elf64_getshdr(section) : NULL;
    if (header) {
        struct cursor records = image_cursor(image, header->sh_addr);
        index_records(image, image->eh_frame, cursor_take(&records, header->sh_size));
    }
    return image->eh_frame;
}

static const struct unwind_index *debug_frame_of(struct image *image)
{
    if (image->debug_frame)
        return image->debug_frame;

    struct unwind_index *index = image_keep(image, must_alloc(1, sizeof *index));
    index->is_debug_frame = true;
    index->debug_frame = elf_file_read(image->file, ".debug_frame");
    if (!index->debug_frame.size && debug_file_of(image))
        index->debug_frame = elf_file_read(debug_file_of(image), ".debug_frame");
    if (!index->debug_frame.size && debug_file_go_supplement(image))
        index->debug_frame = elf_file_read(debug_file_go_supplement(image), ".debug_frame");
    index_records(image, index, cursor_in(index->debug_frame, 0));
    image->debug_frame = index;
    return index;
}

static struct unwind_place place_number(const struct unwind_index *index, size_t number)
{
    if (index->places.count)
        return index->places.items[number];

    struct cursor row = cursor_in(index->header_table, number * 8);
    uint64_t start = index->header_address + read_format(&row, DW_EH_PE_sdata4);
    return (struct unwind_place){start, index->header_address + read_format(&row, DW_EH_PE_sdata4)};
}

static bool look_up(const struct image *image, const struct unwind_index *index, uint64_t address,
                    struct unwind_entry *out)
{
    size_t low = 0, high = index->places.count + index->header_table.size / 8;

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (place_number(index, middle).start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == 0)
        return false;

    struct cursor at = cursor_at(image, index, place_number(index, low - 1).place);
    return read_entry(image, index, &at, out) && range_holds(out->range, address);
}

bool unwind_eh_frame_entry(struct image *image, uint64_t address, struct unwind_entry *out)
{
    return look_up(image, eh_frame_of(image), address, out);
}

bool unwind_entry(struct image *image, uint64_t address, struct unwind_entry *out)
{
    return unwind_eh_frame_entry(image, address, out) ||
           look_up(image, debug_frame_of(image), address, out);
}

bool image_extent_at(struct image *image, uint64_t address, struct address_range *out)
{
    struct unwind_entry entry;

    if (unwind_eh_frame_entry(image, address, &entry)) {
        *out = entry.range;
        return true;
    }

    const struct symbol *symbol = symbol_around(symbols_of_file(image), address);
    if (symbol)
        *out = (struct address_range){symbol->address, symbol->end};
    return symbol != NULL;
}

void image_landing_pads_at(struct image *image, uint64_t address, landing_pads *out)
{
    struct unwind_entry entry;
    if (!unwind_eh_frame_entry(image, address, &entry) || !entry.exception_table)
        return;

    struct cursor table = image_cursor(image, entry.exception_table);
    uint8_t encoding = cursor_byte(&table);
    uint64_t pads =
        encoding == DW_EH_PE_omit ? entry.range.start : unwind_pointer(&table, encoding);
    if (cursor_byte(&table) != DW_EH_PE_omit)
        cursor_uleb(&table); /* where the table of types is */
    encoding = cursor_byte(&table);

    struct cursor sites = cursor_take(&table, cursor_uleb(&table));
    while (sites.left) {
        uint64_t start = entry.range.start + unwind_pointer(&sites, encoding);
        uint64_t end = start + unwind_pointer(&sites, encoding);
        uint64_t pad = unwind_pointer(&sites, encoding);
        cursor_uleb(&sites); /* the action */
        if (!range_holds(entry.range, start))
            break; /* clang lets the tables of a function's sections run into each other */
        if (pad && !sites.failed &&
            image_holds_code(image, (struct address_range){pads + pad, pads + pad + 1}))
            array_push(out, (struct landing_pad){{start, end}, pads + pad});
    }
}
