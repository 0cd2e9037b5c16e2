/* JSON's syntax. */
#include "json.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static bool is_ascii_control(char c)
{
    return (unsigned char)c < ' ' || c == '\x7f';
}

static void write_without_controls(FILE *out, const char *text, size_t length)
{
    size_t plain = 0;

    while (plain < length && (unsigned char)text[plain] < 0x80 && text[plain] != '"' &&
           text[plain] != '\\')
        plain++;
    fwrite(text, 1, plain, out);
    if (plain == length)
        return;

    char *piece = text_format("%.*s", (int)(length - plain), text + plain);
    char *shown = text_printable(piece);

    for (const char *at = shown; *at; at++) {
        if (*at == '"' || *at == '\\')
            fputc('\\', out);
        fputc(*at, out);
    }
    free(shown);
    free(piece);
}

/* ASCII controls get JSON's own escapes, so that a script given as an argument reads back as is. */
static void write_string(FILE *out, const char *text)
{
    fputc('"', out);
    while (*text) {
        size_t length = 0;
        while (!is_ascii_control(text[length]))
            length++;
        write_without_controls(out, text, length);
        text += length;
        if (*text)
            fprintf(out, "\\u%04x", (unsigned)*text++);
    }
    fputc('"', out);
}

static void break_line(const struct json *json)
{
    fprintf(json->out, "\n%*s", (int)(2 * json->depth), "");
}

static void begin_value(struct json *json, const char *key)
{
    if (json->needs_comma)
        fputs(json->one_line_from ? ", " : ",", json->out);
    if (json->depth > 0 && !json->one_line_from)
        break_line(json);
    if (key) {
        write_string(json->out, key);
        fputs(": ", json->out);
    }
    json->needs_comma = true;
}

void json_open(struct json *json, const char *key, char bracket, enum json_shape shape)
{
    begin_value(json, key);
    fputc(bracket, json->out);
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
    fputc(bracket, json->out);
    json->needs_comma = true;
    if (json->one_line_from > json->depth)
        json->one_line_from = 0;
    if (json->depth == 0)
        fputc('\n', json->out);
}

void json_put_text(struct json *json, const char *key, const char *text)
{
    begin_value(json, key);
    if (text)
        write_string(json->out, text);
    else
        fputs("null", json->out);
}

void json_put_bool(struct json *json, const char *key, bool value)
{
    begin_value(json, key);
    fputs(value ? "true" : "false", json->out);
}

void json_put_number(struct json *json, const char *key, uint64_t value)
{
    begin_value(json, key);
    fprintf(json->out, "%" PRIu64, value);
}

void json_put_real(struct json *json, const char *key, double value)
{
    begin_value(json, key);
    if (isfinite(value))
        fprintf(json->out, "%.15g", value);
    else
        fputs("null", json->out);
}

void json_put_if(struct json *json, const char *key, bool is_known, uint64_t value)
{
    if (is_known)
        json_put_number(json, key, value);
    else
        json_put_text(json, key, NULL);
}
