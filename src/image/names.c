/* From a linker's symbol to a name and a signature. */
#include "names.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1 /* or libiberty declares its own */
#include <libiberty/demangle.h>

/* The demangler works on the stack, in proportion to the symbol's length. And back references let
 * a short symbol stand for gigabytes of text. Past either limit a name stays mangled. */
enum { LONGEST_MANGLED = 8192, LONGEST_READABLE = 1 << 16 };

bool name_is_mangled(const char *symbol)
{
    return symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R');
}

struct readable {
    char text[LONGEST_READABLE + 1];
    size_t length;
    jmp_buf too_long;
};

static void collect(const char *text, size_t length, void *context)
{
    struct readable *readable = context;

    if (length > LONGEST_READABLE - readable->length)
        longjmp(readable->too_long, 1);
    memcpy(readable->text + readable->length, text, length);
    readable->length += length;
}

static char *demangle_with(int (*demangler)(const char *, int, demangle_callbackref, void *),
                           const char *symbol, int options)
{
    struct readable readable;

    readable.length = 0;
    if (setjmp(readable.too_long))
        return NULL;
    if (strlen(symbol) > LONGEST_MANGLED || !demangler(symbol, options, collect, &readable))
        return NULL;
    readable.text[readable.length] = '\0';
    return text_copy(readable.text);
}

static struct names *names_new(const char *name, const char *signature, enum name_style style)
{
    struct names *names = must_alloc(1, sizeof *names + strlen(name) + strlen(signature) + 2);
    char *own_name = (char *)(names + 1), *own_signature = stpcpy(own_name, name) + 1;

    memcpy(own_signature, signature, strlen(signature) + 1);
    *names = (struct names){.name = own_name, .signature = own_signature, .style = style};
    return names;
}

struct names *names_of_signature(const char *signature)
{
    name_path path = path_parse(slice_of(signature));
    char *name = path_name(&path);
    struct names *names = names_new(*name ? name : signature, signature, STYLE_SCOPED);

    free(name);
    array_free(&path);
    return names;
}

/* In Rust's v0 scheme, G and a number after F or D declares that many lifetimes, and libiberty
 * counts through them even where it prints nothing, for hours. The same letters may be part of a
 * hash or an identifier. Only there can the G be changed and leave the symbol valid. */
static bool declares_endless_lifetimes(const char *stem)
{
    static const char digits[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    char *changed = text_copy(stem);

    for (size_t at = 1; stem[at]; at++)
        if (stem[at] == 'G' && strchr("FD", stem[at - 1]) && strspn(stem + at + 1, digits) > 2 &&
            stem[at + 1 + strspn(stem + at + 1, digits)] == '_')
            changed[at] = 'g';

    bool is_suspect = strcmp(changed, stem) != 0;
    char *readable =
        is_suspect ? demangle_with(rust_demangle_callback, changed, DMGL_NO_OPTS) : NULL;
    bool is_endless = is_suspect && !readable;
    free(readable);
    free(changed);
    return is_endless;
}

static struct names *names_of_rust(const char *stem)
{
    if (stem[1] == 'R' && declares_endless_lifetimes(stem))
        return NULL;

    char *signature = demangle_with(rust_demangle_callback, stem, DMGL_NO_OPTS);
    struct names *names = signature ? names_of_signature(signature) : NULL;

    free(signature);
    return names;
}

static struct names *names_of_cxx(const char *stem)
{
    const char *ending = strchrnul(stem, '.');
    char *mangled = text_copy_part(stem, (size_t)(ending - stem));
    char *signature =
        demangle_with(cplus_demangle_v3_callback, mangled,
                      DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP | DMGL_NO_RECURSE_LIMIT);
    struct names *names = signature ? names_of_signature(signature) : NULL;

    if (names && *ending) { /* made from the function, as an OpenMP loop is, but not it */
        char *name = text_format("%s%s", names->name, ending);
        free(names);
        names = names_new(name, name, STYLE_SPECIAL);
        free(name);
    } else if (names && (stem[2] == 'T' || stem[2] == 'G')) {
        names->style = STYLE_SPECIAL;
    }
    free(signature);
    free(mangled);
    return names;
}

/* A generic function's code is in its instances for shapes. One for a real type only calls those,
 * so it keeps its brackets and is another function. */
static struct names *names_of_go(const char *stem)
{
    char *signature = text_copy(stem);

    if (text_ends_with(signature, ".abi0"))
        signature[strlen(signature) - strlen(".abi0")] = '\0';

    char *name = text_copy(signature);
    char *open = strchr(name, '['), *close = strrchr(name, ']');
    if (open && close > open && !text_starts_with(name, "type") &&
        (text_starts_with(open, "[go.shape.") || text_starts_with(open, "[...]")))
        memmove(open, close + 1, strlen(close + 1) + 1);

    struct names *names = names_new(name, signature, STYLE_GO);
    free(name);
    free(signature);
    return names;
}

struct names *names_of_symbol(const char *symbol, bool is_go)
{
    struct stem cut = stem_of_symbol(symbol, is_go);
    char *stem = text_copy_part(symbol, cut.length);
    struct names *names = NULL;
    if (name_is_mangled(stem)) {
        names = names_of_rust(stem); /* first, since its older scheme is valid C++ too */
        if (!names)
            names = names_of_cxx(stem);
    }
    if (!names)
        names = is_go ? names_of_go(stem) : names_new(stem, stem, STYLE_PLAIN);
    names->kind = cut.kind;
    names->stem_length = cut.length;
    free(stem);
    return names;
}
