/* The body of a Rust async fn is a closure in the function that has the name. */
#include "search.h"

bool function_is_async(const struct function *function)
{
    return function->own_name && text_starts_with(function->own_name, "{async_fn#");
}

/* NULL if it is no closure. */
static const struct names *names_around(struct image *image, const struct names *closure)
{
    const char *last = NULL;

    for (const char *at = closure->signature; (at = strstr(at, "::{")); at++)
        last = at;
    if (!last || !text_ends_with(closure->name, "::{closure}"))
        return NULL;

    char *signature = text_copy_part(closure->signature, (size_t)(last - closure->signature));
    const struct names *names = image_keep(image, names_of_signature(signature));
    free(signature);
    return names;
}

void async_fn_match_function(struct search *search, struct function *function)
{
    if (!function->async_names)
        function->async_names = names_around(search->image, function->names);
    if (function->async_names)
        search_consider(
            search, matcher_fit(&search->matcher, function->async_names, NULL, true),
            (struct match){.function = function, .names = function->async_names, .is_async = true});
}

/* A future panics if it is polled after its end. That is a call through the GOT. */
static bool is_future(struct image *image, const struct symbol *symbol)
{
    struct cursor code = image_cursor(image, symbol->address);

    code = cursor_take(&code, symbol->end - symbol->address);
    for (int32_t offset; code.left >= 2 + sizeof offset; cursor_skip(&code, 1)) {
        memcpy(&offset, code.at + 2, sizeof offset);
        const char *callee = (code.at[0] == 0xff && code.at[1] == 0x15) || code.at[1] == 0xe8
                                 ? image_callee_name(image, code.address + 2 + sizeof offset +
                                                                (uint64_t)(int64_t)offset)
                                 : NULL;
        if (callee && strstr(callee, "async_fn_resumed"))
            return true;
    }
    return false;
}

static const struct body *body_named(struct search *search, const char *name)
{
    array_each (symbol, &search->admitted)
        if (strcmp((*symbol)->names->name, name) == 0)
            return body_of_symbol(search->image, *symbol);
    return NULL;
}

/* With no DIE, an async fn's body differs from an async block only in that it starts on the
 * function's own line. */
void async_fn_match_symbol(struct search *search, struct symbol *symbol)
{
    struct image *image = search->image;
    const struct names *names = names_around(image, symbol->names);
    enum fit fit = names ? matcher_fit(&search->matcher, names, NULL, true) : FIT_NONE;

    if (!fit || instance_of_entry(image, symbol->address) || !is_future(image, symbol))
        return;

    const struct body *outer = body_named(search, names->name),
                      *body = body_of_symbol(image, symbol);
    if (!body->declared.line)
        search_doubt(
            search, names->name,
            text_format("it may be an async fn whose body is %.200s, which only debug data "
                        "(-g) would show",
                        body->name));
    else if (!outer || outer->declared.line == body->declared.line)
        search_consider(search, fit,
                        (struct match){.symbol = symbol, .names = names, .is_async = true});
}
