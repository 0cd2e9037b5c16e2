/* Answering a query: first the symbols, then what only DWARF knows. */
#include "search.h"

void search_consider(struct search *search, enum fit fit, struct match match)
{
    if (fit == FIT_NONE || fit < search->best)
        return;
    if (fit > search->best)
        search->matches.count = 0;
    search->best = fit;
    array_push(&search->matches, match);
}

static enum fit fit_of_names(struct search *search, const struct names *names, const char *symbol,
                             bool is_inline)
{
    enum fit fit = matcher_fit(&search->matcher, names, symbol, is_inline);

    if (!fit && matcher_suspects(&search->matcher, names))
        search->unread_symbol = names->unread_symbol;
    return fit;
}

static enum fit fit_of_symbol(struct search *search, struct symbol *symbol)
{
    const struct names *names = symbol_names(search->image, symbol);
    enum fit fit = fit_of_names(search, names, symbol->named_as, false);

    return symbol->named_as != symbol->text && strcmp(search->matcher.query.text, symbol->text) == 0
               ? FIT_WHOLE
               : fit;
}

static void match_symbol(struct search *search, struct symbol *symbol)
{
    if (symbol->is_cold || !matcher_admits(&search->matcher, symbol->text))
        return;
    array_push(&search->admitted, symbol);
    search_consider(search, fit_of_symbol(search, symbol), (struct match){.symbol = symbol});
}

static void match_symbols(struct search *search)
{
    const struct symbol_index *symbols = symbols_of(search->image);
    index_list likely = {0};

    if (search->is_indexed)
        name_index_symbols(search->image, search->matcher.key, &likely);
    array_each (index, &likely)
        match_symbol(search, &symbols->items[*index]);
    array_free(&likely);
    for (size_t i = 0; !search->is_indexed && i < symbols->count; i++)
        match_symbol(search, &symbols->items[i]);
    array_each (symbol, &search->admitted)
        async_fn_match_symbol(search, *symbol);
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

static void match_function(struct search *search, struct function *function)
{
    const struct matcher *matcher = &search->matcher;
    struct debug_info *info = search->image->debug_info;
    bool is_async = function_is_async(function);

    if (!may_match(matcher, function) && !(is_async && !function->linker_name))
        return;

    const struct names *names = names_of_function(info, function);
    if (!names || bare_names_take(search, function))
        return;
    search_consider(search, fit_of_names(search, names, function->linker_name, true),
                    (struct match){.function = function, .names = names});
    if (is_async)
        async_fn_match_function(search, function);
}

static void match_functions(struct search *search)
{
    struct debug_info *info =
        instances_load(search->image, bare_names_are_likely(search) ? NULL : search->matcher.key);
    index_list likely = {0};

    if (info && search->is_indexed)
        name_index_functions(info, search->matcher.key, &likely);

    size_t first_unindexed = info && search->is_indexed ? info->functions.count : 0;
    for (size_t i = 0; info && i < likely.count; i++)
        match_function(search, info->functions.items[likely.items[i]]);
    array_free(&likely);
    /* Naming a function may walk another unit, which moves the list and adds to it. */
    for (size_t i = first_unindexed; info && i < info->functions.count; i++)
        match_function(search, info->functions.items[i]);
    bare_names_match(search);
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

static void add_copy(struct search *search, const struct body *body, struct instance *copy,
                     const struct match *match)
{
    array_push(&search->found,
               match->is_async ? body_resumed(search->image, body, match->names, &copy->resumed)
                               : body_renamed(search->image, body, match->names, &copy->renamed));
}

/* Within the function itself, only recursion is a call. */
static bool site_is_a_call(struct debug_info *info, struct instance *site,
                           const struct names *names)
{
    const struct names *around = names_of_function(info, site->parent->function);
    if (!around || strcmp(around->name, names->name) != 0)
        return true;

    const struct body *body = body_of_site(info, site);
    return body && !body->is_resumption && !body->is_no_call && !has_variants(names->name) &&
           body->called_from.line &&
           (body->called_from.line != body->declared.line ||
            body->called_from.column != body->declared.column);
}

static void note_if_inlined(struct search *search, const struct match *match)
{
    struct instance *site = match->function->first_site;

    while (site && !site_is_a_call(search->image->debug_info, site, match->names))
        site = site->next;
    if (site)
        map_put(&search->findings->also_inlined, text_hash(match->names->name), search->image);
}

static void add_sites(struct search *search, const struct match *match)
{
    struct debug_info *info = search->image->debug_info;

    if (!take_once(search, key_of(match->function)))
        return;
    if (search->matcher.query.out_of_line_only) {
        note_if_inlined(search, match);
        return;
    }
    for (struct instance *site = match->function->first_site; site; site = site->next) {
        const struct body *body = body_of_site(info, site);
        if (body)
            add_copy(search, body, site, match);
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
    add_sites(search, &(struct match){.function = instance->function, .names = names});
}

static void add_symbol(struct search *search, struct symbol *symbol)
{
    if (!take_once(search, symbol->address))
        return;
    array_push(&search->found, body_of_symbol(search->image, symbol));
    add_copies_of_alias(search, symbol);
}

/* Symbols speak for the code that has them, unless asm("name") gave it another. */
static bool is_named_by_dwarf(struct image *image, const struct instance *instance,
                              const struct names *names)
{
    const char *linker_name = instance->function->linker_name;
    struct symbol *symbol = symbol_at(symbols_of(image), instance->entry);

    /* A symbol of the same name may lack the query's key, as Fortran's do. */
    if (symbol && !symbol->is_cold &&
        strcmp(symbol_names(image, symbol)->signature, names->signature) == 0 &&
        symbol->names->style != STYLE_SCOPED)
        return true;
    return !symbol || (linker_name && !name_is_mangled(linker_name) && !strchr(symbol->text, '.'));
}

static void add_function(struct search *search, const struct match *match)
{
    struct image *image = search->image;

    for (struct instance *copy = match->function->out_of_line; copy; copy = copy->next) {
        const struct body *body = match->is_async || is_named_by_dwarf(image, copy, match->names)
                                      ? body_of_entry(image, copy->entry)
                                      : NULL;
        if (body && take_once(search, copy->entry))
            add_copy(search, body, copy, match);
    }

    uint64_t kept = function_folded_into(image, match->function);
    if (kept && take_once(search, kept))
        array_push(&search->found, body_renamed(image, body_of_entry(image, kept), match->names,
                                                &(const struct body *){NULL}));
    add_sites(search, match);
}

/* Code goes to the first name that takes it. So an async fn goes before its closure, and whole
 * functions before their other copies, to which they pass on the name that matched. */
static void add_matches(struct search *search)
{
    array_each (match, &search->matches)
        if (match->is_async && match->function)
            add_function(search, match);
        else if (match->is_async && take_once(search, match->symbol->address))
            array_push(&search->found,
                       body_resumed(search->image, body_of_symbol(search->image, match->symbol),
                                    match->names, &(const struct body *){NULL}));
    array_each (match, &search->matches)
        if (match->symbol && match->symbol->names->kind == BODY_FUNCTION)
            add_symbol(search, match->symbol);
    array_each (match, &search->matches) {
        if (match->symbol)
            add_symbol(search, match->symbol);
        else
            add_function(search, match);
    }
}

void search_doubt(struct search *search, const char *name, char *reason)
{
    struct findings *findings = search->findings;

    if (map_index_for(&findings->first_doubts, text_hash(name ? name : ""),
                      findings->doubts.count) == findings->doubts.count)
        array_push(&findings->doubts, reason);
    else
        free(reason);
}

const char *findings_doubt(const struct findings *findings, const char *name)
{
    uint32_t index = map_get_index(&findings->first_doubts, text_hash(name));

    if (index == NO_INDEX)
        index = map_get_index(&findings->first_doubts, text_hash(""));
    return index == NO_INDEX ? NULL : findings->doubts.items[index];
}

static struct findings search_image(struct image *image, const struct image_query *query,
                                    bool investigates)
{
    struct findings findings = {0};

    if (!*query->text)
        return findings;

    struct search search = {.image = image, .matcher = matcher_new(query), .findings = &findings};
    search.is_indexed = name_index_serves(image, &search.matcher);
    match_symbols(&search);
    match_functions(&search);
    add_matches(&search);
    wrappers_drop(image, &search.found);
    if (investigates) {
        doubt_folded(&search);
        doubt_unplaced(&search);
        doubt_bare_names(&search);
        list_also_in_libraries(&search);
    }
    findings.bodies = search.found;
    array_free(&search.matches);
    array_free(&search.admitted);
    array_free(&search.bare);
    map_free(&search.taken);
    matcher_free(&search.matcher);
    return findings;
}

body_list image_find(struct image *image, const struct image_query *query)
{
    struct findings findings = search_image(image, query, false);
    body_list found = findings.bodies;

    findings.bodies = (body_list){0};
    findings_free(&findings);
    return found;
}

struct findings image_investigate(struct image *image, const struct image_query *query)
{
    return search_image(image, query, true);
}

void findings_free(struct findings *findings)
{
    text_list_free(&findings->doubts);
    map_free(&findings->first_doubts);
    map_free(&findings->also_inlined);
    array_each (shared, &findings->shared)
        array_free(&shared->calls);
    array_free(&findings->shared);
    array_free(&findings->bodies);
    map_free(&findings->also_in_libraries);
}

/* Also without leading scopes, as many as the user seems to have dropped. */
static void offer(struct nearest *nearest, const struct names *names, size_t scopes_given)
{
    const char *separator = names_separator(names);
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
