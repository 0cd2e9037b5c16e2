#include "demangle.h"

#include "base/base.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1 /* or libiberty declares its own */
#include <libiberty/demangle.h>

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
    if (length) /* an empty Rust identifier comes as NULL */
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

/* Each demangler grows with its own compiler, and refuses some symbols of the other's. */
char *demangle_cxx(const char *symbol)
{
    /* libiberty names an inheriting constructor after the base class, unlike LLVM and DWARF. */
    bool is_inheriting = strstr(symbol, "CI1") || strstr(symbol, "CI2") || strstr(symbol, "CI4");
    char *signature = is_inheriting ? demangle_cxx_by_llvm(symbol, true) : NULL;

    if (!signature)
        signature = demangle_with(cplus_demangle_v3_callback, symbol,
                                  DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP | DMGL_NO_RECURSE_LIMIT);
    return signature ? signature : demangle_cxx_by_llvm(symbol, true);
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

char *demangle_rust(const char *symbol)
{
    if (symbol[1] == 'R' && declares_endless_lifetimes(symbol))
        return NULL;
    return demangle_with(rust_demangle_callback, symbol, DMGL_NO_OPTS);
}

/* The D demangler takes no callback, but it gets its memory from the program's xmalloc and
 * xrealloc. When it has had too much, its input is wiped, so that it fails and frees the rest. */
enum { MOST_D_MEMORY = 64 * LONGEST_READABLE };

static struct {
    char symbol[LONGEST_MANGLED + 1];
    size_t allocated;
} d_input;

void *xrealloc(void *memory, size_t size)
{
    if (d_input.allocated <= MOST_D_MEMORY && (d_input.allocated += size) > MOST_D_MEMORY)
        memset(d_input.symbol, 0, sizeof d_input.symbol);
    return must_resize(memory, size, 1);
}

void *xmalloc(size_t size)
{
    return xrealloc(NULL, size);
}

char *demangle_d(const char *symbol)
{
    if (strlen(symbol) > LONGEST_MANGLED)
        return NULL;
    memcpy(d_input.symbol, symbol, strlen(symbol) + 1);
    d_input.allocated = 0;
    /* A `return scope` parameter, which libiberty knows only as `scope return`. */
    for (char *at = d_input.symbol; (at = strstr(at, "NkM")); at += strlen("NkM"))
        memcpy(at, (char[]){'M', 'N', 'k'}, strlen("NkM"));

    char *signature = dlang_demangle(d_input.symbol, DMGL_NO_OPTS);
    if (signature && *d_input.symbol && strlen(signature) <= LONGEST_READABLE)
        return signature;
    free(signature);
    return NULL;
}
