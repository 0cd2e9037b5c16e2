#include "pclntab.h"

#include <sys/param.h>

#define MAGIC_OF_1_18 0xfffffff0U
#define MAGIC_OF_1_20 0xfffffff1U

/* Words of runtime.moduledata. A slice takes three: its address, length and capacity. */
enum {
    HEADER,
    NAMES = 1,
    UNIT_FILES = 4,
    FILE_NAMES = 7,
    VALUES = 10,
    RECORDS = 13,
    RECORD_INDEX = 16,
    TEXT = 22,
    /* Releases add fields before `gofunc`, and do not change the magic number for that. */
    FIRST_PLACE_OF_FUNCTION_DATA = 38,
    MODULE_WORDS = 50,
};

enum { PCDATA_INLINE_INDEX = 2, FUNCDATA_INLINE_TREE = 3, FLAG_TOP_FRAME = 1 };
/* How many inline trees must make sense from an address for it to be taken as theirs. */
enum { TREES_TO_TRY = 64 };

static uint32_t read_word(struct cursor *cursor)
{
    return (uint32_t)cursor_unsigned(cursor, sizeof(uint32_t));
}

static uint64_t module_pointer(struct image *image, uint64_t module, size_t word)
{
    uint64_t value;

    return image_pointer(image, module + word * sizeof value, &value) ? value : 0;
}

static struct bytes module_slice(struct image *image, uint64_t module, size_t word,
                                 size_t item_size)
{
    struct cursor rest = image_cursor(image, module_pointer(image, module, word));

    return (struct bytes){rest.at,
                          MIN(rest.left, module_pointer(image, module, word + 1) * item_size)};
}

/* A copy, since the file may change under its mapping. */
static struct bytes module_strings(struct image *image, uint64_t module, size_t word)
{
    struct bytes strings = module_slice(image, module, word, 1);
    uint8_t *copy = image_keep(image, must_alloc(strings.size + 1, 1));

    if (strings.size)
        memcpy(copy, strings.data, strings.size);
    return (struct bytes){copy, strings.size + 1};
}

static uint32_t magic_of(struct image *image, uint64_t module)
{
    struct cursor header = image_cursor(image, module_pointer(image, module, HEADER));

    return read_word(&header);
}

/* By the lengths and capacities, which no relocation changes. */
static bool starts_with_slices(const uint8_t *bytes)
{
    for (size_t word = NAMES; word <= RECORD_INDEX; word += 3) {
        uint64_t sizes[2];
        memcpy(sizes, bytes + (word + 1) * sizeof *sizes, sizeof sizes);
        if (!sizes[0] || sizes[0] != sizes[1])
            return false;
    }
    return true;
}

/* No section's name leads to it in every kind of link, so it is found by its shape. */
static uint64_t find_module(struct image *image)
{
    array_each (segment, &image->segments) {
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W))
            continue;

        struct cursor data = image_cursor(image, roundup(segment->p_vaddr, sizeof(uint64_t)));
        for (; data.left >= MODULE_WORDS * sizeof(uint64_t); cursor_skip(&data, sizeof(uint64_t))) {
            uint32_t magic = starts_with_slices(data.at) ? magic_of(image, data.address) : 0;
            if (magic == MAGIC_OF_1_18 || magic == MAGIC_OF_1_20)
                return data.address;
        }
    }
    return 0;
}

void go_runs_read(const struct go_table *table, const struct go_function *function, uint32_t offset,
                  go_runs *out)
{
    struct cursor steps = cursor_in(table->values, offset);
    uint32_t value = UINT32_MAX;

    out->count = 0;
    for (uint64_t at = function->range.start; offset && at < function->range.end;) {
        uint32_t zigzag = (uint32_t)cursor_uleb(&steps);
        uint64_t length = cursor_uleb(&steps);
        if ((!zigzag && out->count) || !length)
            break;
        value += zigzag & 1 ? ~(zigzag >> 1) : zigzag >> 1;
        length = MIN(length, function->range.end - at);
        array_push(out, (struct go_run){at, at + length, (int32_t)value});
        at += length;
    }
}

int32_t go_value_at(const go_runs *runs, uint64_t address)
{
    size_t below = runs->count ? array_count_up_to(runs, address) : 0;

    return below && address < runs->items[below - 1].end ? runs->items[below - 1].value : -1;
}

uint32_t go_file_name(const struct go_table *table, const struct go_function *function,
                      int32_t file)
{
    struct cursor entry = cursor_in(table->unit_files,
                                    ((uint64_t)function->unit + (uint32_t)file) * sizeof(uint32_t));
    uint32_t name = read_word(&entry), empty = (uint32_t)table->file_names.size - 1;

    return entry.failed ? empty : MIN(name, empty);
}

static bool starts_a_name(const struct go_table *table, uint32_t name)
{
    return name < table->names.size && table->names.data[name] &&
           (!name || !table->names.data[name - 1]);
}

/* Up to Go 1.20 the table has [...] for all type arguments. So the instance for a shape, which has
 * the code, would share its name with the wrappers for real types, which call it. Only a wrapper
 * can be both generic and of a special kind. */
static void name_generic_wrapper(const struct go_table *table, uint32_t name, uint8_t kind)
{
    char *text = (char *)table->names.data + name; /* our own copy */
    char *brackets = kind ? memmem(text, strnlen(text, GO_LONGEST_NAME), "[...]", 5) : NULL;

    if (brackets)
        memcpy(brackets + 1, (char[]){'a', 'n', 'y'}, 3);
}

bool go_inlined_call(const struct image *image, const struct go_table *table,
                     const struct go_function *function, uint32_t index,
                     struct go_inlined_call *out)
{
    uint64_t size = table->has_start_lines ? 16 : 20;
    struct cursor call =
        image_cursor(image, table->function_data + function->inline_tree + index * size);

    cursor_skip(&call, table->has_start_lines ? 0 : 2);
    uint8_t kind = cursor_byte(&call);
    cursor_skip(&call, table->has_start_lines ? 3 : 9);
    out->name = read_word(&call);
    out->mark = function->range.start + read_word(&call);
    out->line = table->has_start_lines ? read_word(&call) : 0;
    if (function->inline_tree == GO_NO_DATA || call.failed || !starts_a_name(table, out->name) ||
        !range_holds(function->range, out->mark))
        return false;
    name_generic_wrapper(table, out->name, kind);
    return true;
}

static uint32_t word_of(struct cursor words, size_t index, uint32_t otherwise)
{
    cursor_skip(&words, index * sizeof(uint32_t));
    return words.left ? read_word(&words) : otherwise;
}

/* runtime._func, and the offsets that follow it. */
static bool read_function(const struct go_table *table, struct cursor record,
                          struct go_function *function)
{
    read_word(&record); /* its entry */
    function->name = read_word(&record);
    cursor_skip(&record, 2 * sizeof(uint32_t)); /* its arguments' size, and its deferreturn */
    function->frame_sizes = read_word(&record);
    function->files = read_word(&record);
    function->lines = read_word(&record);

    uint64_t table_count = read_word(&record);
    function->unit = read_word(&record);
    function->line = table->has_start_lines ? read_word(&record) : 0;
    uint8_t kind = cursor_byte(&record);
    function->is_outermost = cursor_byte(&record) & FLAG_TOP_FRAME;
    cursor_byte(&record);

    uint64_t data_count = cursor_byte(&record);
    function->inline_indexes =
        word_of(cursor_take(&record, table_count * sizeof(uint32_t)), PCDATA_INLINE_INDEX, 0);
    function->inline_tree = word_of(cursor_take(&record, data_count * sizeof(uint32_t)),
                                    FUNCDATA_INLINE_TREE, GO_NO_DATA);
    if (record.failed || !starts_a_name(table, function->name))
        return false;
    name_generic_wrapper(table, function->name, kind);
    return true;
}

static bool is_generated(const struct go_table *table, const struct go_function *function,
                         go_runs *runs)
{
    go_runs_read(table, function, function->files, runs);

    uint32_t file = go_file_name(table, function, go_value_at(runs, function->range.start));
    return strcmp((const char *)table->file_names.data + file, "<autogenerated>") == 0;
}

static void read_functions(struct image *image, uint64_t module, struct go_table *table)
{
    struct bytes records = module_slice(image, module, RECORDS, 1);
    struct cursor index =
        cursor_in(module_slice(image, module, RECORD_INDEX, 2 * sizeof(uint32_t)), 0);
    uint64_t text = module_pointer(image, module, TEXT), start = text + read_word(&index);
    go_runs runs = {0};

    for (;;) {
        struct cursor record = cursor_in(records, read_word(&index));
        struct go_function function = {.range = {start, text + read_word(&index)}};
        if (index.failed || function.range.end < start)
            break;
        start = function.range.end;
        if (!image_holds_code(image, function.range) || !read_function(table, record, &function))
            continue;

        /* The index counts the padding in. */
        go_runs_read(table, &function, function.frame_sizes, &runs);
        if (runs.count)
            function.range.end = runs.items[runs.count - 1].end;
        function.is_generated = is_generated(table, &function, &runs);
        array_push(&table->functions, function);
    }
    array_free(&runs);
    image_keep(image, table->functions.items);
}

static bool has_sound_trees(const struct image *image, const struct go_table *table)
{
    struct go_inlined_call call;
    size_t tried = 0;

    array_each (function, &table->functions) {
        if (function->inline_tree == GO_NO_DATA)
            continue;
        if (!go_inlined_call(image, table, function, 0, &call))
            return false;
        if (++tried == TREES_TO_TRY)
            break;
    }
    return true;
}

static void find_function_data(struct image *image, uint64_t module, struct go_table *table)
{
    for (size_t word = FIRST_PLACE_OF_FUNCTION_DATA; word < MODULE_WORDS; word++) {
        table->function_data = module_pointer(image, module, word);
        if (table->function_data && has_sound_trees(image, table))
            return;
    }
    table->function_data = 0;
}

static void read_table(struct image *image, struct go_table *table)
{
    uint64_t module = find_module(image);

    if (!module) {
        say_verbose("%s has no function table of Go 1.18 or later", image->facts.path);
        return;
    }
    table->has_start_lines = magic_of(image, module) == MAGIC_OF_1_20;
    table->names = module_strings(image, module, NAMES);
    table->file_names = module_strings(image, module, FILE_NAMES);
    table->unit_files = module_slice(image, module, UNIT_FILES, sizeof(uint32_t));
    table->values = module_slice(image, module, VALUES, 1);
    read_functions(image, module, table);
    find_function_data(image, module, table);
}

const struct go_table *go_table_of(struct image *image)
{
    if (!image->facts.is_go)
        return NULL;
    if (!image->go_table) {
        image->go_table = image_keep(image, must_alloc(1, sizeof *image->go_table));
        read_table(image, image->go_table);
    }
    return image->go_table->functions.count ? image->go_table : NULL;
}

bool image_holds_go(struct image *image, uint64_t address)
{
    const struct go_table *table = go_table_of(image);

    if (!table)
        return image->facts.is_go;
    return table->functions.items[0].range.start <= address &&
           address < table->functions.items[table->functions.count - 1].range.end;
}
