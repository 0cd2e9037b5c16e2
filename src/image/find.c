/* Answering a query: first the symbols, then what only DWARF knows. */
#include "bodies.h"

/* A function that matched, by one of its symbols or by its DIE. */
struct match {
    struct symbol *symbol;
    struct function *function;
};

struct search {
    struct image *image;
    struct matcher matcher;
    enum fit best;
    ARRAY(struct match) matches; /* those that fit best so far */
    struct map taken;            /* entries and functions that are in `found` */
    body_list found;
};

static void consider(struct search *search, enum fit fit, struct match match)
{
    if (fit == FIT_NONE || fit < search->best)
        return;
    if (fit > search->best)
        search->matches.count = 0;
    search->best = fit;
    array_push(&search->matches, match);
}

static void match_symbols(struct search *search)
{
    const struct matcher *matcher = &search->matcher;

    array_each (symbol, symbols_of(search->image)) {
        if (symbol->is_cold || !matcher_admits(matcher, symbol->text))
            continue;
        consider(search,
                 matcher_fit(matcher, symbol_names(search->image, symbol), symbol->text, false),
                 (struct match){.symbol = symbol});
    }
}

static bool may_match(const struct matcher *matcher, const struct function *function)
{
    if (function->linker_name && matcher_admits(matcher, function->linker_name))
        return true;
    if (!function->own_name)
        return false;
    return matcher_admits(matcher, function->own_name) ||
           (!function->linker_name && !matcher->key_is_in_last);
}

static void match_functions(struct search *search)
{
    const struct matcher *matcher = &search->matcher;
    struct debug_info *info = instances_load(search->image, matcher->key);
    if (!info)
        return;

    array_each (each, &info->functions) {
        struct function *function = *each;
        const struct names *names =
            may_match(matcher, function) ? function_names(info, function) : NULL;
        if (names)
            consider(search, matcher_fit(matcher, names, function->linker_name, true),
                     (struct match){.function = function});
    }
}

static bool take_once(struct search *search, uint64_t key)
{
    if (map_get(&search->taken, key))
        return false;
    map_put(&search->taken, key, search);
    return true;
}

/* No code lies this high, so these keys cannot be mistaken for entries. */
static uint64_t key_of(const struct function *function)
{
    return ~(uint64_t)(uintptr_t)function;
}

static void add_sites(struct search *search, struct function *function, const struct names *names)
{
    if (search->matcher.query.out_of_line_only || !take_once(search, key_of(function)))
        return;
    for (struct instance *site = function->first_site; site; site = site->next) {
        const struct body *body = body_of_site(search->image->debug_info, site);
        if (body)
            array_push(&search->found, body_renamed(search->image, body, names, &site->renamed));
    }
}

/* Calls of `malloc` include those of the clones and inlined copies of `__libc_malloc`. But a
 * function that has a DIE of its own is no alias: the compiler only found its code the same. */
static void add_copies_of_alias(struct search *search, struct symbol *symbol)
{
    const struct names *names = symbol_names(search->image, symbol);
    struct instance *instance = instance_of_entry(search->image, symbol->address);
    struct debug_info *info = search->image->debug_info;

    if (!instance || symbol->is_ifunc || names->style != STYLE_PLAIN || strchr(symbol->text, '.') ||
        map_get(&info->defined_names, text_hash(names->name)))
        return;
    for (struct instance *copy = instance->function->out_of_line; copy; copy = copy->next) {
        const struct body *body = body_of_entry(search->image, copy->entry);
        if (body && body->kind != BODY_FUNCTION && take_once(search, copy->entry))
            array_push(&search->found, body_renamed(search->image, body, names, &copy->renamed));
    }
    add_sites(search, instance->function, names);
}

static void add_symbol(struct search *search, struct symbol *symbol)
{
    if (!take_once(search, symbol->address))
        return;
    array_push(&search->found, body_of_symbol(search->image, symbol));
    add_copies_of_alias(search, symbol);
}

/* Symbols speak for the code that has them, unless asm("name") gave it another. */
static bool is_named_by_dwarf(struct image *image, const struct instance *instance)
{
    const char *linker_name = instance->function->linker_name;
    const struct symbol *symbol = symbol_at(symbols_of(image), instance->entry);

    return !symbol || (linker_name && !name_is_mangled(linker_name) && !strchr(symbol->text, '.'));
}

static void add_function(struct search *search, struct function *function)
{
    struct image *image = search->image;

    for (struct instance *copy = function->out_of_line; copy; copy = copy->next) {
        const struct body *body =
            is_named_by_dwarf(image, copy) ? body_of_entry(image, copy->entry) : NULL;
        if (body && take_once(search, copy->entry))
            array_push(&search->found, body_renamed(image, body, function->names, &copy->renamed));
    }
    add_sites(search, function, function->names);
}

/* Whole functions go first, since they pass the name that matched on to their other copies. */
static void add_matches(struct search *search)
{
    array_each (match, &search->matches)
        if (match->symbol && match->symbol->names->kind == BODY_FUNCTION)
            add_symbol(search, match->symbol);
    array_each (match, &search->matches) {
        if (match->symbol)
            add_symbol(search, match->symbol);
        else
            add_function(search, match->function);
    }
}

bool image_find(struct image *image, const struct image_query *query, body_list *out,
                struct error *err)
{
    if (!*query->text)
        return error_set(err, "a function's name cannot be empty");

    struct search search = {.image = image, .matcher = matcher_new(query)};
    match_symbols(&search);
    match_functions(&search);
    add_matches(&search);
    wrappers_drop(image, &search.found);
    array_each (body, &search.found)
        array_push(out, *body);
    array_free(&search.found);
    array_free(&search.matches);
    map_free(&search.taken);
    matcher_free(&search.matcher);
    return true;
}

/* Also without leading scopes, as many as the user seems to have dropped. */
static void offer(struct nearest *nearest, const struct names *names, size_t scopes_given)
{
    const char *separator = names->style == STYLE_GO ? "." : "::";
    const char *tail = names->name + strlen(names->name);
    size_t scopes = 0;

    while (tail > names->name && (!text_starts_with(tail, separator) || scopes++ < scopes_given))
        tail--;
    if (tail > names->name && names->style != STYLE_SPECIAL && !strchr(tail, '>'))
        nearest_offer(nearest, tail + strlen(separator));
    else
        nearest_offer(nearest, names->name);
}

void image_offer_names(struct image *image, struct nearest *nearest)
{
    struct debug_info *info = instances_load(image, NULL);
    const char *separator = image->facts.is_go ? "." : "::";
    size_t scopes_given = 0;

    for (const char *at = nearest->wanted; (at = strstr(at, separator)); at += strlen(separator))
        scopes_given++;
    array_each (symbol, symbols_of(image))
        if (!symbol->is_cold)
            offer(nearest, symbol_names(image, symbol), scopes_given);
    if (!info)
        return;

    array_each (function, &info->functions)
        if (function_names(info, *function))
            offer(nearest, (*function)->names, scopes_given);
}
