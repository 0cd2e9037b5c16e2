/* Functions that are in several objects: the executable has inlined one, or has some of its
 * overloads, and a library has the rest. */
#include "search.h"

static void add_imports(struct search *search, struct map *names)
{
    const struct symbol_table *table = &tables_of(search->image)->dynamic;

    for (size_t i = 1; i < table->count; i++) {
        const char *text = table_name(table, i);
        if (table->entries[i].st_shndx != SHN_UNDEF || !matcher_admits(&search->matcher, text))
            continue;

        struct names *imported = names_of_symbol(text, false);
        if (matcher_fit(&search->matcher, imported, text, false))
            map_put(names, text_hash(imported->name), search);
        free(imported);
    }
}

/* A static is no library's, and a definition that is not weak stands in for any library's. */
static void add_inlined(struct search *search, struct map *names)
{
    struct map defined = {0};

    array_each (match, &search->matches)
        if (match->symbol && !match->symbol->is_weak && !match->symbol->source_file)
            map_put(&defined, text_hash(match->symbol->names->name), search);
    array_each (match, &search->matches)
        if (match->function && match->function->first_site &&
            dwarf_hasattr_integrate(&match->function->die, DW_AT_external) &&
            !map_get(&defined, text_hash(match->names->name)))
            map_put(names, text_hash(match->names->name), search);
    map_free(&defined);
}

void list_also_in_libraries(struct search *search)
{
    struct map names = {0};

    if (!search->found.count || search->matcher.query.out_of_line_only)
        return;
    add_imports(search, &names);
    add_inlined(search, &names);
    array_each (body, &search->found)
        if (map_remove(&names, text_hash((*body)->name)))
            map_put(&search->findings->also_in_libraries, text_hash((*body)->name), (void *)*body);
    map_free(&names);
}

bool image_defines(struct image *image, const struct image_query *query, const struct map *names)
{
    struct matcher matcher = matcher_new(query);
    bool defines = false;

    array_each (symbol, symbols_of_file(image)) {
        if (defines || symbol->source_file || !matcher_admits(&matcher, symbol->text))
            continue;

        struct names *own = names_of_symbol(symbol->named_as, false);
        defines = map_get(names, text_hash(own->name)) != NULL;
        free(own);
    }
    matcher_free(&matcher);
    return defines;
}
