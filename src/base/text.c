/* Strings. */
#include "base/base.h"

#include <stdlib.h>
#include <string.h>
#include <unistr.h>

char *text_copy(const char *text)
{
    return must_copy(text, strlen(text) + 1, 1);
}

char *text_copy_part(const char *text, size_t length)
{
    length = length ? strnlen(text, length) : 0;

    char *copy = must_alloc(length + 1, 1);
    return length ? memcpy(copy, text, length) : copy;
}

char *text_vformat(const char *format, va_list args)
{
    va_list again;

    va_copy(again, args);
    int length = vsnprintf(NULL, 0, format, args);
    size_t size = length > 0 ? (size_t)length + 1 : 1;
    char *text = must_alloc(size, 1);

    (void)vsnprintf(text, size, format, again);
    va_end(again);
    return text;
}

char *text_format(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    char *text = text_vformat(format, args);
    va_end(args);
    return text;
}

void text_append(char **text, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    char *head = *text, *tail = text_vformat(format, args);
    va_end(args);
    *text = text_format("%s%s", head ? head : "", tail);
    free(head);
    free(tail);
}

char *text_put_number(char *at, uint64_t number)
{
    char digits[sizeof "18446744073709551615"], *end = digits + sizeof digits, *first = end;

    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    while (first < end)
        *at++ = *first++;
    *at = '\0';
    return at;
}

char *text_hex(const uint8_t *bytes, size_t size)
{
    char *hex = must_alloc(size + 1, 2);

    for (size_t i = 0; i < size; i++)
        (void)snprintf(hex + 2 * i, sizeof "ff", "%02x", bytes[i]);
    return hex;
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), tail = strlen(suffix);

    return length >= tail && strcmp(text + length - tail, suffix) == 0;
}

const char *text_file_name(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

char *text_field(const char *text, const char *name)
{
    for (const char *at = text; at && (at = strstr(at, name)); at++) {
        const char *colon = at + strlen(name) + strspn(at + strlen(name), " \t");

        if (*colon == ':' && (at == text || at[-1] == '\n')) {
            const char *value = colon + 1 + strspn(colon + 1, " \t");
            return text_copy_part(value, strcspn(value, "\n"));
        }
    }
    return NULL;
}

void text_list_free(text_list *list)
{
    array_each (text, list)
        free(*text);
    array_free(list);
}

uint64_t text_hash(const char *text)
{
    uint64_t hash = 0xcbf29ce484222325U; /* FNV-1a */

    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * 0x100000001b3U;
    return hash;
}

static bool steers_the_terminal(uint32_t point)
{
    bool reorders = (point >= 0x202a && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);

    return point < 0x20 || (point >= 0x7f && point < 0xa0) || reorders;
}

/* The length of the harmless UTF-8 character at `text`, or 0. */
static size_t printable_length(const unsigned char *text)
{
    ucs4_t point = *text;
    int length = point < 0x80 ? 1 : u8_strmbtouc(&point, text);

    return length > 0 && !steers_the_terminal(point) ? (size_t)length : 0;
}

bool text_is_printable(const char *text)
{
    const unsigned char *at = (const unsigned char *)text;

    for (size_t length = 1; length; at += length)
        length = *at >= ' ' && *at <= '~' ? 1 : printable_length(at);
    return !*at;
}

char *text_printable(const char *text)
{
    char *shown = must_alloc(strlen(text) + 1, sizeof "\\xNN");
    char *end = shown;

    for (const unsigned char *at = (const unsigned char *)text; *at;) {
        size_t length = printable_length(at);
        if (length) {
            end = mempcpy(end, at, length);
            at += length;
        } else {
            end += snprintf(end, sizeof "\\xNN", "\\x%02x", *at++);
        }
    }
    return shown;
}
