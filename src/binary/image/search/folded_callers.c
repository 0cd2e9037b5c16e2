/* Telling apart the calls of functions that the linker folded, by what each call site names. */
#include "search.h"

/* A compiler that has merged functions may go on to merge or rename their calls. */
static bool was_folded_by_linker(struct image *image, uint64_t entry)
{
    const struct symbol_index *index = symbols_of(image);
    const struct function *there = compiled_at(image, entry);

    for (struct symbol *alias = symbol_at(index, entry); alias && there;
         alias = symbol_alias(index, alias)) {
        const struct lost_code *lost =
            map_get(&image->debug_info->folded_names, text_hash(alias->text));
        if (lost ? !lost->is_by_linker : !function_is_named(there, alias->text))
            return false;
    }
    return there != NULL;
}

/* The symbol that a call is to in the source, or NULL if that is not known. */
static struct symbol *symbol_called(struct image *image, const struct instruction *call)
{
    const struct body *caller = image_body_at(image, call->address);
    const char *name = caller && !first_folded_with(image, caller->entry, false)
                           ? call_site_names(image->debug_info, call)
                           : NULL;

    return name ? symbol_named_at(symbols_of(image), call->target, name) : NULL;
}

/* It takes a search of all the code, so it is done only for a function that is given by name. */
bool tell_callers_apart(struct search *search, const struct map *matched, const struct body *body)
{
    struct image *image = search->image;
    struct shared_body shared = {.body = body};
    instruction_list calls = {0};
    bool is_known = search->matcher.query.match == MATCH_NAME && body->kind == BODY_FUNCTION &&
                    !body->is_resumption && was_folded_by_linker(image, body->entry) &&
                    calls_to_body(image, body, &calls);

    for (size_t i = 0; is_known && i < calls.count; i++) {
        struct symbol *callee = symbol_called(image, &calls.items[i]);
        is_known = callee != NULL;
        if (map_get(matched, (uintptr_t)callee))
            array_push(&shared.calls, calls.items[i].address);
    }
    array_free(&calls);
    if (is_known)
        array_push(&search->findings->shared, shared);
    else
        array_free(&shared.calls);
    return is_known;
}
