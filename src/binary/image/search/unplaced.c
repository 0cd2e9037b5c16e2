/* Code that seems to belong to a function, but that no rule placed. Compilers keep finding new ways
 * to copy and split functions, and the row must not be silently wrong when they do. */
#include "search.h"

static void doubt_symbol(struct search *search, const char *name, const struct symbol *symbol)
{
    search_doubt(search, name,
                 text_format("%.300s seems to be made from it, in a way that fnstat does not know, "
                             "and is left out",
                             symbol->text));
}

/* Some languages join a module's name to a function's with a dot. */
static bool is_other_function(struct image *image, const struct symbol *symbol)
{
    const struct instance *instance = instance_of_entry(image, symbol->address);
    const char *own_name = instance ? instance->function->own_name : NULL;

    return own_name && text_ends_with(symbol->text + symbol_base_length(symbol->text), own_name);
}

static void doubt_derived(struct search *search, const struct body *body)
{
    const char *linker_name = body->symbol ? body->symbol : body->name;
    size_t base = symbol_base_length(linker_name);

    for (struct symbol *symbol = symbol_derived_from(symbols_of(search->image), linker_name);
         symbol; symbol = symbol->next_derived) {
        if (strncmp(symbol->text, linker_name, base) != 0 || symbol->named_as != symbol->text ||
            stem_of_symbol(linker_name, false).length > base)
            continue;

        enum suffix_meaning meaning = suffix_meaning(symbol->text + base);
        if (meaning == SUFFIX_UNKNOWN && !is_other_function(search->image, symbol))
            doubt_symbol(search, body->name, symbol);
        else if (meaning == SUFFIX_PARALLEL && search->matcher.query.match == MATCH_NAME)
            say_note("%.200s has parallel regions, and counts only its own thread's share of them; "
                     "-r '%.200s.*' measures them in every thread",
                     body->name, body->name);
    }
}

/* DWARF says that the code is a copy of the function, and its symbol says otherwise. */
static void doubt_copies(struct search *search, const struct match *match)
{
    for (struct instance *copy = match->function->out_of_line; copy; copy = copy->next) {
        const struct symbol_index *index = symbols_of(search->image);
        struct symbol *first = symbol_at(index, copy->entry), *symbol = first;
        while (symbol && strcmp(symbol_names(search->image, symbol)->name, match->names->name) != 0)
            symbol = symbol_alias(index, symbol);
        if (first && !symbol && !first->is_cold && !map_get(&search->taken, copy->entry) &&
            suffix_meaning(first->text) == SUFFIX_UNKNOWN)
            doubt_symbol(search, match->names->name, first);
    }
}

void doubt_unplaced(struct search *search)
{
    if (search->image->facts.is_go)
        return;
    if (search->unread_symbol)
        search_doubt(
            search, NULL,
            text_format("%.300s may be a copy of it, but cannot be demangled, and is left out",
                        search->unread_symbol));
    array_each (body, &search->found)
        doubt_derived(search, *body);
    array_each (match, &search->matches)
        if (match->function)
            doubt_copies(search, match);
}
