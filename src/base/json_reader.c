#include "base/json_reader.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <yajl/yajl_parse.h>

/* An object or a list that a visitor has entered. */
struct level {
    json_visitor *visit;
    json_finisher *finish;
};

struct buffer {
    char *text;
    size_t room;
};

struct json_reader {
    yajl_handle parser;
    const char *text;
    json_visitor *visit_top;
    void *context;
    struct json_outcome *outcome;
    bool has_failed;

    ARRAY(struct level) levels;
    size_t depth; /* of the open brackets, those that are being skipped too */

    /* The value being visited. */
    char bracket;      /* or 0 */
    const char *token; /* NULL for null; it has no NUL at its end */
    size_t length;
    struct buffer key, value;
};

size_t json_line_at(const char *text, const char *position)
{
    size_t line = 1;

    for (; text < position; text++)
        line += *text == '\n';
    return line;
}

const char *json_position(const struct json_reader *json)
{
    return json->text + yajl_get_bytes_consumed(json->parser);
}

void json_fail(struct json_reader *json, const char *format, ...)
{
    struct error *problem = &json->outcome->problem;
    va_list args;

    if (json->has_failed)
        return;
    json->has_failed = true;
    va_start(args, format);
    (void)vsnprintf(problem->text, sizeof problem->text, format, args);
    va_end(args);
}

static const char *terminate(struct json_reader *json, struct buffer *buffer, const void *token,
                             size_t length)
{
    if (length >= buffer->room) {
        buffer->room = 2 * length + 1;
        buffer->text = must_resize(buffer->text, buffer->room, 1);
    }
    if (memccpy(buffer->text, token, '\0', length))
        json_fail(json, "a string has the character \\u0000");
    buffer->text[length] = '\0';
    return buffer->text;
}

void json_enter(struct json_reader *json, char bracket, json_visitor *visit, json_finisher *finish)
{
    if (json->bracket == bracket)
        array_push(&json->levels, (struct level){visit, finish});
    else if (json->bracket || json->token)
        json_fail(json, "%s should be here", bracket == '{' ? "an object" : "a list");
}

const char *json_get_text(struct json_reader *json)
{
    if (json->bracket)
        json_fail(json, "a string, a number, true, false or null should be here");
    return json->token ? terminate(json, &json->value, json->token, json->length) : NULL;
}

double json_get_count(struct json_reader *json)
{
    const char *text = json_get_text(json);
    char *end;

    if (!text)
        return NAN;

    double value = (double)strtoull(text, &end, 10); /* quicker than strtod */
    if (*end || value >= 0x1p64)
        value = strtod(text, &end);
    if (isdigit((unsigned char)*text) && !*end && value <= 0x1p64)
        return value;
    json_fail(json, "a count from 0 to 2^64 should be here");
    return NAN;
}

/* ---- yajl's callbacks ---- Each returns whether to go on. */

static bool is_skipping(const struct json_reader *json)
{
    return json->depth > json->levels.count;
}

static int on_value(struct json_reader *json, char bracket, const char *token, size_t length)
{
    json->bracket = bracket;
    json->token = token;
    json->length = length;
    if (json->depth == 0)
        json_enter(json, '{', json->visit_top, NULL);
    else if (!is_skipping(json))
        json->levels.items[json->depth - 1].visit(json, json->key.text, json->context);
    json->depth += bracket != 0;
    return !json->has_failed;
}

static int on_null(void *json)
{
    return on_value(json, 0, NULL, 0);
}

static int on_boolean(void *json, int value)
{
    const char *word = value ? "true" : "false";

    return on_value(json, 0, word, strlen(word));
}

static int on_number(void *json, const char *token, size_t length)
{
    return on_value(json, 0, token, length);
}

static int on_string(void *json, const unsigned char *token, size_t length)
{
    return on_value(json, 0, (const char *)token, length);
}

static int on_object(void *json)
{
    return on_value(json, '{', NULL, 0);
}

static int on_list(void *json)
{
    return on_value(json, '[', NULL, 0);
}

static int on_key(void *reader, const unsigned char *token, size_t length)
{
    struct json_reader *json = reader;

    if (!is_skipping(json))
        terminate(json, &json->key, token, length);
    return !json->has_failed;
}

static int on_end(void *reader)
{
    struct json_reader *json = reader;
    json_finisher *finish =
        is_skipping(json) ? NULL : json->levels.items[--json->levels.count].finish;

    json->depth--;
    if (finish)
        finish(json, json->context);
    return !json->has_failed;
}

/* ---- The whole ---- */

static void explain_syntax(struct json_reader *json)
{
    char *text = (char *)yajl_get_error(json->parser, false, NULL, 0);

    json_fail(json, "%.*s", (int)strcspn(text, "\n"), text);
    yajl_free_error(json->parser, (unsigned char *)text);
}

bool json_read(const char *text, json_visitor *visit, void *context, struct json_outcome *outcome)
{
    static const yajl_callbacks callbacks = {.yajl_null = on_null,
                                             .yajl_boolean = on_boolean,
                                             .yajl_number = on_number,
                                             .yajl_string = on_string,
                                             .yajl_start_map = on_object,
                                             .yajl_map_key = on_key,
                                             .yajl_end_map = on_end,
                                             .yajl_start_array = on_list,
                                             .yajl_end_array = on_end};
    struct json_reader json = {
        .text = text, .visit_top = visit, .context = context, .outcome = outcome};

    *outcome = (struct json_outcome){0};
    json.parser = yajl_alloc(&callbacks, NULL, &json);
    yajl_config(json.parser, yajl_allow_trailing_garbage, 1);
    yajl_config(json.parser, yajl_dont_validate_strings, 1);
    if (yajl_parse(json.parser, (const unsigned char *)text, strlen(text)) == yajl_status_error)
        explain_syntax(&json);
    outcome->end = json_position(&json);
    outcome->is_cut_short = !json.has_failed && (json.depth > 0 || !json.levels.capacity);
    if (outcome->is_cut_short)
        json_fail(&json, "the JSON ends early; was the file cut short?");
    yajl_free(json.parser);
    array_free(&json.levels);
    free(json.key.text);
    free(json.value.text);
    return !json.has_failed;
}
