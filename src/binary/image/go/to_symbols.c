/* A symbol table for a stripped Go program. */
#include "base/buffer.h"
#include "pclntab.h"

static const char *name_of(const struct go_table *table, uint32_t name)
{
    return (const char *)table->names.data + name;
}

static bool inlines_its_namesake(const struct image *image, const struct go_table *table,
                                 const struct go_function *function)
{
    struct go_inlined_call call;

    return table->function_data && go_inlined_call(image, table, function, 0, &call) &&
           strcmp(name_of(table, call.name), name_of(table, function->name)) == 0;
}

/* The table has one name for a function and for the adapter between Go's calling conventions that
 * calls it. The linker's symbols tell them apart by .abi0, and so do these. */
static void rename_adapters(const struct image *image, const struct go_table *table,
                            Elf64_Sym *entries, byte_buffer *strings)
{
    ARRAY(const struct go_function *) generated = {0};
    struct map written = {0};

    array_each (function, &table->functions) {
        const char *name = name_of(table, function->name);
        if (strnlen(name, GO_LONGEST_NAME) == GO_LONGEST_NAME)
            continue;
        if (function->is_generated)
            array_push(&generated, function);
        else
            map_put(&written, text_hash(name), function);
    }
    array_each (function, &generated) {
        const char *name = name_of(table, (*function)->name);
        if (!map_get(&written, text_hash(name)) && !inlines_its_namesake(image, table, *function))
            continue;
        entries[*function - table->functions.items].st_name = (uint32_t)strings->count;
        buffer_append(strings, name, strlen(name));
        buffer_append(strings, ".abi0", sizeof ".abi0");
    }
    array_free(&generated);
    map_free(&written);
}

struct symbol_table go_symbols(struct image *image)
{
    const struct go_table *table = go_table_of(image);
    if (!table)
        return (struct symbol_table){.file = image->file};

    Elf64_Sym *entries = image_keep(image, must_alloc(table->functions.count, sizeof *entries));
    byte_buffer strings = {0};
    array_each (function, &table->functions)
        entries[function - table->functions.items] = (Elf64_Sym){
            .st_name = function->name,
            .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
            .st_shndx = SHN_XINDEX, /* defined, in a section that need not be named */
            .st_value = function->range.start,
            .st_size = function->range.end - function->range.start,
        };
    buffer_append(&strings, table->names.data, table->names.size);
    rename_adapters(image, table, entries, &strings);
    image_keep(image, strings.items);
    return (struct symbol_table){
        .entries = entries,
        .count = table->functions.count,
        .strings = buffer_bytes(&strings),
        .file = image->file,
    };
}
