/* How wide text is on a terminal, and how to make it fit. */
#include "base/base.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistr.h>
#include <uniwidth.h>

#define ELLIPSIS "…"

/* Of the character that starts at this byte; 0 inside one. Output is UTF-8 in any locale. */
static size_t width_at(const char *at)
{
    unsigned char byte = (unsigned char)*at;
    ucs4_t point;

    if (byte < 0xc0)
        return byte < 0x80;

    int width = u8_strmbtouc(&point, (const uint8_t *)at) > 0 ? uc_width(point, "UTF-8") : -1;
    return width < 0 ? 1 : (size_t)width;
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
