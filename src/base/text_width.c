/* How wide text is on a terminal, and how to make it fit. */
#include "base/base.h"

#include <ctype.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#define ELLIPSIS "…"

/* Output is UTF-8 whatever the user's locale. Without C.UTF-8 each character is one column. */
static size_t wide_character_width(const char *character)
{
    static locale_t utf8;
    mbstate_t state = {0};
    wchar_t wide = 0;

    if (!utf8)
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    if (!utf8)
        return 1;

    locale_t before = uselocale(utf8);
    bool decoded = (ssize_t)mbrtowc(&wide, character, strnlen(character, 4), &state) > 0;
    int width = decoded ? wcwidth(wide) : -1;
    uselocale(before);
    return width < 0 ? 1 : (size_t)width;
}

/* Of the character that starts at this byte; 0 inside one. */
static size_t width_at(const char *at)
{
    unsigned char byte = (unsigned char)*at;

    if (byte < 0x80 || byte == 0xc2) /* the second starts µ, which is in every table of times */
        return 1;
    return byte >= 0xc0 ? wide_character_width(at) : 0;
}

size_t text_width(const char *text)
{
    size_t width = 0;

    for (; *text; text++)
        width += width_at(text);
    return width;
}

size_t text_fitting(const char *text, size_t columns)
{
    size_t length = 0;

    for (size_t width = 0; text[length]; length++) {
        width += width_at(text + length);
        if (width > columns)
            break;
    }
    return length;
}

/* Not the < of an operator, nor that of Rust's <Type as Trait>. */
static bool opens_arguments(const char *name, const char *at)
{
    size_t before = (size_t)(at - name), word = strlen("operator");

    return *at == '<' && before > 0 && (isalnum((unsigned char)at[-1]) || at[-1] == '_') &&
           !(before >= word && strncmp(at - word, "operator", word) == 0);
}

/* a<b<c>>::f becomes a<…>::f. */
static char *without_arguments(const char *name)
{
    char *brief = must_alloc(strlen(name) + 1, sizeof ELLIPSIS);
    char *end = brief;
    size_t depth = 0;

    for (const char *at = name; *at; at++) {
        if (depth > 0)
            depth += (size_t)((*at == '<') - (*at == '>' && at[-1] != '-'));
        if (depth > 0)
            continue;
        *end++ = *at;
        if (opens_arguments(name, at)) {
            end = stpcpy(end, ELLIPSIS);
            depth = 1;
        }
    }
    return brief;
}

char *text_shortened(const char *name, size_t columns)
{
    char *shown = text_printable(name);

    if (text_width(shown) <= columns)
        return shown;

    char *brief = without_arguments(shown);
    size_t width = text_width(brief);
    free(shown);
    if (width <= columns)
        return brief;

    /* The end of a name says more than its scopes do. */
    size_t head = columns / 3, tail = columns > head + 1 ? columns - head - 1 : 0;
    const char *rest = brief + text_fitting(brief, width - tail);
    if (text_width(rest) > tail)
        rest += text_fitting(rest, width_at(rest)); /* a wide character lay across the cut */
    shown = text_format("%.*s" ELLIPSIS "%s", (int)text_fitting(brief, head), brief, rest);
    free(brief);
    return shown;
}
