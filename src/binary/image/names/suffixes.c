/* What compilers append to a function's symbol, for the other code that they make from it. */

#include "names.h"

#include <string.h>

enum { HASH_DIGITS = 32 };

/* With or without a number after the word. */
static const struct suffix {
    const char *word;
    enum body_kind kind;
    bool is_jumped_to, is_resumption;
} suffixes[] = {
    {"constprop", .kind = BODY_CLONE},
    {"isra", .kind = BODY_CLONE},
    {"clone", .kind = BODY_CLONE},
    {"specialized", .kind = BODY_CLONE},
    {"argelim", .kind = BODY_CLONE},
    {"retelim", .kind = BODY_CLONE},
    {"argprom", .kind = BODY_CLONE},
    {"memprof", .kind = BODY_CLONE},
    {"noalloc", .kind = BODY_CLONE},
    {"internalized", .kind = BODY_CLONE},
    {"part", .kind = BODY_PART},
    {"extracted", .kind = BODY_PART},
    {"cold", BODY_PART, .is_jumped_to = true},
    {"__part", BODY_PART, .is_jumped_to = true},
    {"eh", BODY_PART, .is_jumped_to = true},
    {"actor", BODY_PART, .is_resumption = true},
    {"resume", BODY_PART, .is_resumption = true},
    {"destroy", BODY_PART, .is_resumption = true},
    {"cleanup", BODY_PART, .is_resumption = true},
    {"lto_priv", .kind = BODY_FUNCTION},
    {"llvm", .kind = BODY_FUNCTION},
    {"__uniq", .kind = BODY_FUNCTION},
    {"localalias", .kind = BODY_FUNCTION},
    {"cfi", .kind = BODY_FUNCTION},
    {"ifunc", .kind = BODY_FUNCTION},
    {"inline", .kind = BODY_FUNCTION},
};
static const struct suffix bare_number = {"", .kind = BODY_FUNCTION};
static const struct suffix outlined_block = {"", .kind = BODY_PART};

static const char digits[] = "0123456789";

size_t symbol_base_length(const char *symbol)
{
    const char *dot = strchrnul(symbol + (*symbol == '.'), '.');

    while (dot[0] && dot[1] == '.') /* Rust's older scheme writes :: so */
        dot = strchrnul(dot + 2, '.');
    return (size_t)(dot - symbol);
}

/* LLVM's partial inliner numbers a copy of the function, and adds the name of the block that it
 * moves out: f.1.if.end. */
static const struct suffix *cut_outlined_block(const char *symbol, size_t *length)
{
    size_t base = symbol_base_length(symbol);
    size_t number = base < *length ? strspn(symbol + base + 1, digits) : 0;

    if (!number || base + 1 + number >= *length || symbol[base + 1 + number] != '.' ||
        suffix_meaning(symbol + base) != SUFFIX_UNKNOWN)
        return NULL;
    *length = base;
    return &outlined_block;
}

/* Shortens `length` by the last suffix, if there is one. */
static const struct suffix *cut_suffix(const char *symbol, size_t *length, bool is_go)
{
    const char *end = symbol + *length, *dot = memrchr(symbol, '.', *length);
    if (!dot || dot == symbol)
        return NULL;

    const char *last_dot = dot;
    bool is_numbered = dot + 1 < end && dot + 1 + strspn(dot + 1, digits) == end;
    if (is_go && !is_numbered)
        return NULL; /* main.cold is a function of package main */
    /* ThinLTO adds its module's hash to a static that it exports. */
    if (!is_go && end - dot - 1 == HASH_DIGITS &&
        strspn(dot + 1, "0123456789abcdef") == HASH_DIGITS) {
        *length = (size_t)(dot - symbol);
        return &bare_number;
    }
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
    if (is_go)
        return NULL;
    if (!is_numbered || (dot && last_dot[-1] != 'E'))
        return cut_outlined_block(symbol, length);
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
    struct stem stem = {.length = strlen(symbol), .kind = BODY_FUNCTION};

    for (const struct suffix *suffix; (suffix = cut_suffix(symbol, &stem.length, is_go));) {
        if (stem.kind != BODY_PART && suffix->kind != BODY_FUNCTION)
            stem.kind = suffix->kind;
        stem.is_resumption |= suffix->is_resumption;
    }
    return stem;
}

/* The type is the coroutine's symbol and ".Frame", with the length of both before it. */
char *symbol_of_actor(const char *symbol)
{
    static const char frame[] = ".Frame";
    const char *end = text_starts_with(symbol, "_Z") ? strstr(symbol, frame) : NULL;

    if (!end || !stem_of_symbol(symbol, false).is_resumption)
        return NULL;
    for (const char *start = end - 1; start > symbol; start--) {
        char number[sizeof "18446744073709551615"];
        int size = snprintf(number, sizeof number, "%zu", (size_t)(end - start) + strlen(frame));
        if (start - symbol > size && !strchr(digits, *start) &&
            memcmp(start - size, number, (size_t)size) == 0 &&
            (text_starts_with(start, "_Z") ||
             !memmem(symbol + 1, (size_t)(start - symbol), "_Z", 2)))
            return text_format("%.*s.resume", (int)(end - start), start);
    }
    return NULL;
}

enum suffix_meaning suffix_meaning(const char *suffix)
{
    static const struct {
        const char *word;
        enum suffix_meaning meaning;
    } known[] = {
        {".resolver", SUFFIX_HELPER},         {".cfi_jt", SUFFIX_HELPER},
        {".artificial_thunk", SUFFIX_HELPER}, {".__await_suspend_wrapper", SUFFIX_HELPER},
        {"._omp_cpyfn", SUFFIX_HELPER},       {"._omp_fn", SUFFIX_PARALLEL},
        {".omp_outlined", SUFFIX_PARALLEL},   {"._loopfn", SUFFIX_PARALLEL},
    };

    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (strstr(suffix, known[i].word))
            return known[i].meaning;
    return SUFFIX_UNKNOWN;
}
