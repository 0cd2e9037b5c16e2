/* A trigram index of an image's names. Planning a glob looks up the callers and callees of each of
 * its rows, which would be quadratic if each search went through all names. */
#include "search.h"

#include <ctype.h>

/* Making it takes as long as some tens of searches. */
enum { SEARCHES_WITHOUT_INDEX = 32, TRIGRAM = 3 };

struct trigrams {
    struct map lists; /* an index_list for each, in lower case */
    index_list always;
    size_t count; /* of the items that have been added */
};

struct name_index {
    unsigned searches;
    struct trigrams symbols, functions;
};

static uint64_t trigram_at(const char *text)
{
    uint64_t trigram = 0;

    for (int i = 0; i < TRIGRAM; i++)
        trigram = trigram << 8 | (uint8_t)tolower((uint8_t)text[i]);
    return trigram;
}

static void list_once(index_list *list, size_t item)
{
    if (!list->count || list->items[list->count - 1] != item)
        array_push(list, (uint32_t)item);
}

/* For the item that is being added. `text` may be NULL. */
static void add_text(struct trigrams *trigrams, const char *text)
{
    if (text && name_is_fortran_program(slice_of(text)))
        list_once(&trigrams->always, trigrams->count);
    for (size_t left = text ? strlen(text) : 0; left >= TRIGRAM; left--, text++)
        list_once(map_array(&trigrams->lists, trigram_at(text)), trigrams->count);
}

/* One that has no linker name can match by its scopes, if those are known. */
static void add_function_texts(struct trigrams *trigrams, struct debug_info *info,
                               struct function *function)
{
    add_text(trigrams, function->linker_name);
    add_text(trigrams, function->own_name);
    if (function->linker_name || !function->own_name)
        return;

    const struct names *names = names_of_function(info, function);
    if (function_is_async(function) || die_lacks_scopes(info, &function->die)) {
        list_once(&trigrams->always, trigrams->count);
    } else if (names) {
        add_text(trigrams, names->name);
        add_text(trigrams, names->signature);
    }
}

static void look_up(const struct trigrams *trigrams, const char *key, index_list *out)
{
    static const index_list none;
    const index_list *rarest = NULL, *always = &trigrams->always;

    for (size_t left = strlen(key); left >= TRIGRAM; left--, key++) {
        const index_list *list = map_get(&trigrams->lists, trigram_at(key));
        if (!list || !rarest || list->count < rarest->count)
            rarest = list ? list : &none;
    }
    for (size_t a = 0, b = 0; rarest && (a < rarest->count || b < always->count);) {
        bool takes_a =
            b == always->count || (a < rarest->count && rarest->items[a] < always->items[b]);
        list_once(out, takes_a ? rarest->items[a++] : always->items[b++]);
    }
}

bool name_index_serves(struct image *image, const struct matcher *matcher)
{
    if (!matcher->key || strlen(matcher->key) < TRIGRAM ||
        (matcher->query.match == MATCH_NAME && !matcher->key_is_in_last))
        return false;
    if (!image->name_index)
        image->name_index = must_alloc(1, sizeof *image->name_index);
    return ++image->name_index->searches > SEARCHES_WITHOUT_INDEX;
}

void name_index_symbols(struct image *image, const char *key, index_list *out)
{
    struct trigrams *trigrams = &image->name_index->symbols;
    const struct symbol_index *symbols = symbols_of(image);

    for (; trigrams->count < symbols->count; trigrams->count++)
        add_text(trigrams, symbols->items[trigrams->count].text);
    look_up(trigrams, key, out);
}

void name_index_functions(struct debug_info *info, const char *key, index_list *out)
{
    struct trigrams *trigrams = &info->image->name_index->functions;

    for (; trigrams->count < info->functions.count; trigrams->count++)
        add_function_texts(trigrams, info, info->functions.items[trigrams->count]);
    look_up(trigrams, key, out);
}

static void free_trigrams(struct trigrams *trigrams)
{
    map_free_arrays(&trigrams->lists);
    array_free(&trigrams->always);
}

void name_index_free(struct name_index *index)
{
    if (!index)
        return;
    free_trigrams(&index->symbols);
    free_trigrams(&index->functions);
    free(index);
}
