#include "suffixes.h"

#include "names.h"

#include <string.h>

/* What compilers append to a function's symbol, with or without a number after it. */
static const struct suffix {
    const char *word;
    enum body_kind kind;
    bool is_jumped_to;
} suffixes[] = {
    {"constprop", BODY_CLONE, false},     {"isra", BODY_CLONE, false},
    {"clone", BODY_CLONE, false},         {"specialized", BODY_CLONE, false},
    {"argelim", BODY_CLONE, false},       {"argprom", BODY_CLONE, false},
    {"part", BODY_PART, false},           {"cold", BODY_PART, true},
    {"__part", BODY_PART, true},          {"lto_priv", BODY_FUNCTION, false},
    {"llvm", BODY_FUNCTION, false},       {"__uniq", BODY_FUNCTION, false},
    {"localalias", BODY_FUNCTION, false},
};
static const struct suffix bare_number = {"", BODY_FUNCTION, false};

/* Shortens `length` by the last suffix, if there is one. */
static const struct suffix *cut_suffix(const char *symbol, size_t *length, bool is_go)
{
    const char *end = symbol + *length, *dot = memrchr(symbol, '.', *length);
    if (!dot || dot == symbol)
        return NULL;

    const char *last_dot = dot;
    bool is_numbered = dot + 1 < end && dot + 1 + strspn(dot + 1, "0123456789") == end;
    if (is_go && !is_numbered)
        return NULL; /* main.cold is a function of package main */
    if (is_numbered) {
        end = dot;
        dot = memrchr(symbol, '.', (size_t)(end - symbol));
    }
    for (size_t i = 0; dot && dot != symbol && i < COUNT_OF(suffixes); i++) {
        if (slice_is((struct slice){dot + 1, (size_t)(end - dot - 1)}, suffixes[i].word)) {
            *length = (size_t)(dot - symbol);
            return &suffixes[i];
        }
    }
    /* A number alone tells statics apart. After another word, as in f._omp_fn.0, it is a name. */
    if (!is_numbered || is_go || (dot && last_dot[-1] != 'E'))
        return NULL;
    *length = (size_t)(last_dot - symbol);
    return &bare_number;
}

size_t name_cold_owner_length(const char *symbol, bool is_go)
{
    size_t length = strlen(symbol);
    const struct suffix *suffix = cut_suffix(symbol, &length, is_go);

    return suffix && suffix->is_jumped_to ? length : 0;
}

struct stem stem_of_symbol(const char *symbol, bool is_go)
{
    size_t length = strlen(symbol);
    enum body_kind kind = BODY_FUNCTION;

    for (const struct suffix *suffix; (suffix = cut_suffix(symbol, &length, is_go));)
        if (kind != BODY_PART && suffix->kind != BODY_FUNCTION)
            kind = suffix->kind;
    return (struct stem){.length = length, .kind = kind};
}
