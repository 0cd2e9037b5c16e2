/* With line tables only, an inlined function has a bare name: `step` for shop::step. It is the
 * function of that name whose out-of-line copy comes from the same place in the source. */
#include "search.h"

bool bare_names_are_likely(struct search *search)
{
    const struct matcher *matcher = &search->matcher;

    /* Such DWARF has the key if that is a part of the function's own name. */
    if (!matcher->key || matcher->key_is_in_last || matcher->query.out_of_line_only)
        return false;
    array_each (match, &search->matches) {
        struct debug_info *info =
            match->symbol->names->style == STYLE_SCOPED ? debug_info_of(search->image) : NULL;
        struct unit *unit = info ? unit_at(info, match->symbol->address) : NULL;
        if (unit && !unit->is_skeleton && die_lacks_scopes(info, &unit->die))
            return true;
    }
    return false;
}

bool bare_names_take(struct search *search, struct function *function)
{
    if (function->linker_name || function->out_of_line ||
        !die_lacks_scopes(search->image->debug_info, &function->die) ||
        dwarf_hasattr_integrate(&function->die, DW_AT_external))
        return false;
    if (function->first_site)
        array_push(&search->bare, function);
    return true;
}

static uint64_t hash_of_last(const char *name)
{
    name_path path = path_parse(slice_of(name));
    struct slice last = path.count ? path.items[path.count - 1].base : slice_of(name);
    char *text = text_copy_part(last.text, last.length);
    uint64_t hash = text_hash(text);

    free(text);
    array_free(&path);
    return hash;
}

static uint64_t key_of_place(uint64_t name, struct source_position position)
{
    return (name * 31 + text_hash(position.file)) * 31 + key_pair(position.line, position.column);
}

/* An async fn's body starts on the line of the function that has the name. */
static uint64_t key_of_async_line(struct source_position position)
{
    position.column = 0;
    return key_of_place(0, position);
}

typedef ARRAY(struct source_position) position_list;

static void add_position(position_list *positions, struct source_position position)
{
    if (position.file && position.line)
        array_push(positions, position);
}

/* Those of a copy's own instructions, and of the calls that are inlined in it. */
static position_list positions_in(struct image *image, const struct body *copy)
{
    position_list positions = {0};
    line_rows rows = {0};

    image_rows_in(image, copy, &rows);
    array_each (range, &copy->ranges)
        array_push(&rows, {.address = range->start});
    array_each (row, &rows)
        add_position(&positions, image_position_within(image, copy, row->address));
    array_free(&rows);
    return positions;
}

/* The symbols that bare functions may be, by name and place. */
static struct map map_places(struct search *search)
{
    struct map wanted = {0}, places = {0};
    bool has_async = false;

    array_each (function, &search->bare) {
        map_put(&wanted, hash_of_last((*function)->names->name), search);
        has_async |= function_is_async(*function);
    }
    array_each (symbol, symbols_of(search->image)) {
        if (symbol->is_cold ||
            (search->matcher.key_is_in_last && !matcher_admits(&search->matcher, symbol->text)))
            continue;

        uint64_t name = hash_of_last(symbol_names(search->image, symbol)->name);
        const struct body *body =
            has_async || map_get(&wanted, name) ? body_of_symbol(search->image, symbol) : NULL;
        if (body && has_async && body->declared.file && !strchr(body->name, '{'))
            map_put(&places, key_of_async_line(body->declared), symbol);
        if (!body || !map_get(&wanted, name))
            continue;

        position_list positions = positions_in(search->image, body);
        array_each (position, &positions)
            map_put(&places, key_of_place(name, *position), symbol);
        array_free(&positions);
    }
    map_free(&wanted);
    return places;
}

static struct symbol *symbol_of_bare(struct search *search, struct function *function,
                                     const struct map *places)
{
    uint64_t name = hash_of_last(function->names->name);
    struct symbol *symbol = NULL;

    for (struct instance *site = function->first_site; site && places->count && !symbol;
         site = site->next) {
        const struct body *body = body_of_site(search->image->debug_info, site);
        position_list positions = body ? positions_in(search->image, body) : (position_list){0};
        array_each (position, &positions)
            if (!symbol)
                symbol =
                    map_get(places, function_is_async(function) ? key_of_async_line(*position)
                                                                : key_of_place(name, *position));
        array_free(&positions);
    }
    return symbol;
}

/* The place tells the template, and the bare name at most the instance's own arguments. */
static const struct names *names_as(struct search *search, const struct function *function,
                                    const struct names *of_symbol)
{
    if (!strchr(of_symbol->signature, '<'))
        return of_symbol;

    char *signature = text_format("%s%s", of_symbol->name, strchrnul(function->own_name, '<'));
    return image_keep(search->image, names_of_signature(signature));
}

static bool is_asked_for(const struct search *search, const struct function *function)
{
    const name_path *path = &search->matcher.path;

    return path->count && slice_is(path->items[path->count - 1].base, function->names->name);
}

/* Leaves in `bare` those that are still not known. */
void bare_names_match(struct search *search)
{
    if (!search->bare.count)
        return;

    const struct matcher *matcher = &search->matcher;
    struct map places = map_places(search);
    size_t kept = 0;
    array_each (each, &search->bare) {
        struct function *function = *each;
        struct symbol *symbol = symbol_of_bare(search, function, &places);
        const struct names *names = symbol ? names_as(search, function, symbol->names) : NULL;
        enum fit fit =
            symbol ? matcher_fit(matcher, names, names == symbol->names ? symbol->text : NULL, true)
                   : FIT_NONE;
        search_consider(search, fit,
                        (struct match){.function = function,
                                       .names = names,
                                       .is_async = function_is_async(function)});
        if (!symbol || (!fit && names != symbol->names &&
                        matcher_fit(matcher, symbol->names, symbol->text, false)))
            search->bare.items[kept++] = function;
    }
    search->bare.count = kept;
    map_free(&places);

    /* With no symbol to go by, a name means every function that ends in it. */
    bool has_other_match = search->matches.count && matcher->query.match == MATCH_NAME;
    array_each (each, &search->bare) {
        const struct names *names = (*each)->names;
        enum fit fit = matcher_fit(matcher, names, NULL, true);
        if (!fit && is_asked_for(search, *each) && matcher->path.count > 1)
            fit = FIT_WHOLE;
        if (!has_other_match && !function_is_async(*each))
            search_consider(search, fit, (struct match){.function = *each, .names = names});
    }
}

static char *doubt_of_bare(const char *name)
{
    return text_format("the debug data has only line tables, which do not say whose %.200s each "
                       "inlined one is; build with -g",
                       name);
}

/* A bare name is beyond doubt if it was asked for as it is, and no other function may have it. */
void doubt_bare_names(struct search *search)
{
    struct map bare = {0}, in_unit = {0}, repeated = {0};

    array_each (each, &search->bare) {
        uint64_t name = hash_of_last((*each)->names->name);
        uint64_t key = text_hash((*each)->own_name) ^ (uintptr_t)(*each)->die.cu;
        map_put(&bare, name, *each);
        if (map_get(&in_unit, key))
            map_put(&repeated, name, *each);
        map_put(&in_unit, key, *each);
    }
    array_each (body, &search->found) {
        uint64_t name = bare.count ? hash_of_last((*body)->name) : 0;
        const struct function *function = map_get(&bare, name);
        /* What only makes a future has neither the calls nor the events. */
        if (function && !(*body)->is_polled &&
            (strcmp((*body)->name, function->names->name) != 0 || search->matcher.path.count > 1 ||
             map_get(&repeated, name) ||
             ((*body)->kind != BODY_INLINE && search->matcher.query.match == MATCH_NAME)))
            search_doubt(search, (*body)->name, doubt_of_bare(function->names->name));
    }
    map_free(&bare);
    map_free(&in_unit);
    map_free(&repeated);
}
