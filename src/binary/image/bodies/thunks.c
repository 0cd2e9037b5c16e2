/* C++ thunks, which adjust `this` and go on to a virtual function, or hold a copy of it. */
#include "bodies.h"

/* After T comes h and one offset, v and two, or c and two of those; each offset ends in `_`. */
static char *target_of_thunk(const char *symbol)
{
    const char *at = text_starts_with(symbol, "_ZT") ? symbol + strlen("_ZT") : "";
    unsigned adjustments = *at == 'c' ? 2 : 1;

    for (at += *at == 'c'; adjustments; adjustments--) {
        unsigned offsets = *at == 'h' ? 1 : *at == 'v' ? 2 : 0;
        if (!offsets)
            return NULL;
        for (; offsets; offsets--) {
            at = strchr(at, '_');
            if (!at)
                return NULL;
            at++;
        }
    }
    return text_format("_Z%s", at);
}

static bool is_function_named(struct image *image, uint64_t address, const char *name)
{
    struct symbol *symbol = symbol_at(symbols_of(image), address);
    const char *callee = symbol ? symbol->text : image_callee_name(image, address);
    bool is_named = false;

    while (callee && !is_named) {
        struct names *names = names_of_symbol(callee, false);
        is_named = text_ends_with(names->name, name); /* it may be another thunk to it */
        free(names);
        symbol = symbol ? symbol_alias(symbols_of(image), symbol) : NULL;
        callee = symbol ? symbol->text : NULL;
    }
    return is_named;
}

char *thunk_copied_from(struct image *image, const struct symbol *thunk)
{
    enum { MOST_TO_ADJUST = 2 };
    char *target = target_of_thunk(thunk->text);
    if (!target)
        return NULL;

    const struct instance *instance = instance_of_entry(image, thunk->address);
    struct names *names = names_of_symbol(target, false);
    struct cursor code = image_code(image, (struct address_range){thunk->address, thunk->end});
    struct instruction instruction;
    bool passes_on = instance && instance->first_child;
    for (size_t count = 0; !passes_on && code_next(&code, &instruction); count++)
        passes_on =
            (instruction.kind == INSN_JUMP_INDIRECT && count <= MOST_TO_ADJUST) ||
            (instruction.target && is_function_named(image, instruction.target, names->name));
    free(names);
    if (!passes_on)
        return target;
    free(target);
    return NULL;
}
