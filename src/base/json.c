/* JSON's syntax. Most of what is written is keys and digits, so those go straight to the stream's
 * buffer; a stream has one writer. */
#include "base/json.h"

#include <math.h>
#include <stdlib.h>

static void put(const char *text, FILE *out)
{
    while (*text)
        putc_unlocked(*text++, out);
}

static bool is_ascii(char c)
{
    return (unsigned char)c < 0x80;
}

/* Controls get JSON's own escapes, so that a script given as an argument reads back as is. */
static void put_byte(char c, FILE *out)
{
    if ((unsigned char)c < ' ' || c == '\x7f') {
        fprintf(out, "\\u%04x", (unsigned)c);
        return;
    }
    if (c == '"' || c == '\\')
        putc_unlocked('\\', out);
    putc_unlocked(c, out);
}

/* Returns what follows the bytes that are not ASCII. */
static const char *put_beyond_ascii(const char *text, FILE *out)
{
    size_t length = 0;

    while (!is_ascii(text[length]))
        length++;

    char *piece = text_copy_part(text, length), *shown = text_printable(piece);
    for (const char *at = shown; *at; at++)
        put_byte(*at, out);
    free(shown);
    free(piece);
    return text + length;
}

static void put_string(const char *text, FILE *out)
{
    putc_unlocked('"', out);
    while (*text) {
        if (is_ascii(*text))
            put_byte(*text++, out);
        else
            text = put_beyond_ascii(text, out);
    }
    putc_unlocked('"', out);
}

static void break_line(const struct json *json)
{
    putc_unlocked('\n', json->out);
    for (unsigned level = 0; level < json->depth; level++)
        put("  ", json->out);
}

static void begin_value(struct json *json, const char *key)
{
    if (json->needs_comma)
        put(json->one_line_from ? ", " : ",", json->out);
    if (json->depth > 0 && !json->one_line_from)
        break_line(json);
    if (key) {
        put_string(key, json->out);
        put(": ", json->out);
    }
    json->needs_comma = true;
}

void json_open(struct json *json, const char *key, char bracket, enum json_shape shape)
{
    begin_value(json, key);
    putc_unlocked(bracket, json->out);
    json->needs_comma = false;
    json->depth++;
    if (shape == JSON_ONE_LINE && !json->one_line_from)
        json->one_line_from = json->depth;
}

void json_close(struct json *json, char bracket)
{
    json->depth--;
    if (json->needs_comma && !json->one_line_from)
        break_line(json);
    putc_unlocked(bracket, json->out);
    json->needs_comma = true;
    if (json->one_line_from > json->depth)
        json->one_line_from = 0;
    if (json->depth == 0)
        putc_unlocked('\n', json->out);
}

void json_put_text(struct json *json, const char *key, const char *text)
{
    begin_value(json, key);
    if (text)
        put_string(text, json->out);
    else
        put("null", json->out);
}

void json_put_names(struct json *json, const char *key, const char *const *names, size_t count,
                    enum json_shape shape)
{
    json_open(json, key, '[', shape);
    for (size_t i = 0; i < count; i++)
        json_put_text(json, NULL, names[i]);
    json_close(json, ']');
}

void json_put_bool(struct json *json, const char *key, bool value)
{
    begin_value(json, key);
    put(value ? "true" : "false", json->out);
}

void json_put_number(struct json *json, const char *key, uint64_t value)
{
    char digits[sizeof "18446744073709551615"];

    text_put_number(digits, value);
    begin_value(json, key);
    put(digits, json->out);
}

void json_put_real(struct json *json, const char *key, double value)
{
    begin_value(json, key);
    if (isfinite(value))
        fprintf(json->out, "%.15g", value);
    else
        put("null", json->out);
}

void json_put_if(struct json *json, const char *key, bool is_known, uint64_t value)
{
    if (is_known)
        json_put_number(json, key, value);
    else
        json_put_text(json, key, NULL);
}
