/* From a linker's symbol to a name and a signature. */
#include "names.h"

#include "demangle.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

bool name_is_mangled(const char *symbol)
{
    return symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R' || name_is_of_d(symbol));
}

bool name_is_of_d(const char *symbol)
{
    return text_starts_with(symbol, "_D") &&
           (isdigit((unsigned char)symbol[2]) || strcmp(symbol, "_Dmain") == 0);
}

const char *names_separator(const struct names *names)
{
    return names->style == STYLE_GO || names->style == STYLE_ADA || names->style == STYLE_D ? "."
                                                                                            : "::";
}

bool names_ignore_case(const struct names *names)
{
    return names->style == STYLE_FORTRAN || names->style == STYLE_ADA;
}

struct names *names_new(const char *name, const char *signature, enum name_style style)
{
    struct names *names = must_alloc(1, sizeof *names + strlen(name) + strlen(signature) + 2);
    char *own_name = (char *)(names + 1), *own_signature = stpcpy(own_name, name) + 1;

    memcpy(own_signature, signature, strlen(signature) + 1);
    *names = (struct names){.name = own_name, .signature = own_signature, .style = style};
    return names;
}

struct names *names_of_name(char *name, enum name_style style)
{
    struct names *names = names_new(name, name, style);

    free(name);
    return names;
}

struct names *names_of_signature(char *signature)
{
    if (!signature)
        return NULL;

    name_path path = path_parse(slice_of(signature));
    char *name = path_name(&path);
    struct names *names = names_new(*name ? name : signature, signature, STYLE_SCOPED);
    free(signature);
    free(name);
    array_free(&path);
    return names;
}

/* An instance of the template twice has the function twice as its one member. */
static void drop_eponymous_templates(name_path *path)
{
    size_t kept = 0;

    array_each (component, path) {
        struct component *last = kept ? &path->items[kept - 1] : NULL;
        if (last && last->arguments.length && !last->parameters.length &&
            slices_equal(last->base, component->base)) {
            component->arguments = last->arguments;
            kept--;
        }
        path->items[kept++] = *component;
    }
    path->count = kept;
}

struct names *names_of_d_signature(char *signature)
{
    if (!signature)
        return NULL;

    name_path path = path_parse_dotted(slice_of(signature));
    char *name, *whole;
    size_t name_size, whole_size;
    FILE *names_out = text_stream(&name, &name_size), *whole_out = text_stream(&whole, &whole_size);

    drop_eponymous_templates(&path);
    array_each (part, &path) {
        const char *dot = part == path.items ? "" : ".";
        (void)fprintf(names_out, "%s%.*s", dot, SLICE_ARGUMENTS(part->base));
        (void)fprintf(whole_out, "%s%.*s%s%.*s%s%.*s%s%.*s", dot, SLICE_ARGUMENTS(part->base),
                      part->arguments.length ? "!(" : "", SLICE_ARGUMENTS(part->arguments),
                      part->arguments.length ? ")" : "", SLICE_ARGUMENTS(part->parameters),
                      part->qualifiers.length ? " " : "", SLICE_ARGUMENTS(part->qualifiers));
    }
    text_stream_close(names_out);
    text_stream_close(whole_out);

    struct names *names = names_new(*name ? name : signature, whole, STYLE_D);
    free(name);
    free(whole);
    free(signature);
    array_free(&path);
    return names;
}

/* libiberty prints the module that a name is attached to, as in restock@shop.stock:shelves. */
static void drop_modules(char *signature)
{
    char *end = signature;

    for (const char *at = signature; *at;) {
        if (*at != '@') {
            *end++ = *at++;
            continue;
        }
        for (at++; is_word_letter(*at) || (*at & 0x80) ||
                   ((*at == '.' || *at == ':') && is_word_letter(at[1]));)
            at++;
    }
    *end = '\0';
}

static struct names *names_of_cxx(const char *mangled, bool with_parameters)
{
    char *signature =
        with_parameters ? demangle_cxx(mangled) : demangle_cxx_by_llvm(mangled, false);
    if (!signature)
        return NULL;

    drop_modules(signature);
    struct names *names = names_of_signature(signature);
    if (mangled[2] == 'T' || mangled[2] == 'G')
        names->style = STYLE_SPECIAL;
    return names;
}

static struct names *names_of_mangled(const char *stem)
{
    /* Rust comes first, since its older scheme is valid C++ too. */
    struct names *names = name_is_of_d(stem) ? NULL : names_of_signature(demangle_rust(stem));
    if (names)
        return names;

    const char *ending = strchrnul(stem, '.');
    char *mangled = text_copy_part(stem, (size_t)(ending - stem));
    names = name_is_of_d(stem) ? names_of_d_signature(demangle_d(mangled))
                               : names_of_cxx(mangled, true);
    if (names && *ending) { /* made from the function, as an OpenMP loop is, but not it */
        char *name = text_format("%s%s", names->name, ending);
        free(names);
        names = names_of_name(name, STYLE_SPECIAL);
    }
    free(mangled);
    return names;
}

/* In an import path, Go's linker writes the dots after the last slash, and bytes that are not
 * plain ASCII, as %2e and so on. */
static char *go_unescaped(const char *symbol)
{
    char *text = text_copy(symbol), *end = text;

    for (const char *at = symbol; *at; at++) {
        bool is_escape = *at == '%' && isxdigit((unsigned char)at[1]) && at[1] >= '2' &&
                         isxdigit((unsigned char)at[2]);
        *end++ = (char)(is_escape ? strtol((char[]){at[1], at[2], '\0'}, NULL, 16) : *at);
        at += is_escape ? 2 : 0;
    }
    *end = '\0';
    return text;
}

/* A generic function's code is in its instances for shapes. One for a real type only calls those,
 * so it keeps its brackets and is another function. */
static struct names *names_of_go(const char *stem)
{
    char *signature = go_unescaped(stem);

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
    struct names *names = name_is_mangled(stem) ? names_of_mangled(stem) : names_of_fortran(stem);
    bool is_unread = !names && name_is_mangled(stem);

    if (is_unread && stem[1] == 'Z' && !strchr(stem, '.'))
        names = names_of_cxx(stem, false);
    if (!names)
        names = is_go ? names_of_go(stem) : names_new(stem, stem, STYLE_PLAIN);
    names->unread_symbol = is_unread ? symbol : NULL;
    names->kind = cut.kind;
    names->stem_length = cut.length;
    free(stem);
    return names;
}
