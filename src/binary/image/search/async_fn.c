/* The body of a Rust async fn is a closure in the function that has the name. */
#include "search.h"

#include "arch/idioms.h"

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
    return image_keep(image, names_of_signature(signature));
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
    struct cursor code = image_code(image, (struct address_range){symbol->address, symbol->end});

    for (size_t end = ARCH_GOT_CALL_BYTES; end <= code.left; end++) {
        uint64_t target = arch_call_before(code.at + end, code.address + end);
        const char *callee = target ? image_callee_name(image, target) : NULL;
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
