/* Reads JSON as it goes, with yajl. A library that builds a tree takes half a gigabyte, and up to
 * two seconds, over a result of 100,000 regions.
 *
 * A visitor is called for each value. It takes the value, enters it, or does nothing, which skips
 * it. The first failure ends the reading, so visitors need no checks. */
#pragma once

#include "base/base.h"

struct json_reader;

/* `key` lasts until the visitor returns. It means something only for a member of an object. */
typedef void json_visitor(struct json_reader *json, const char *key, void *context);
typedef void json_finisher(struct json_reader *json, void *context);

struct json_outcome {
    const char *end; /* of the value, or of the token at fault */
    bool is_cut_short;
    struct error problem;
};

/* Visits the members of the object that `text` begins with. Any text may follow that object. The
 * encoding is not checked. */
bool json_read(const char *text, json_visitor *visit, void *context, struct json_outcome *outcome);
/* The line, from 1, on which a position in the text lies. */
size_t json_line_at(const char *text, const char *position);

/* ---- For visitors ---- */

/* `bracket` is { or [. Each member goes to `visit`, and then `finish` is called unless it is NULL.
 * For null, neither is called. */
void json_enter(struct json_reader *json, char bracket, json_visitor *visit, json_finisher *finish);
/* A string; a number, true or false as it is spelt, so that no digit is lost; or NULL for null. It
 * lasts until the visitor returns. */
const char *json_get_text(struct json_reader *json);
/* From 0 to 2^64. NAN for null. */
double json_get_count(struct json_reader *json);
/* The end of the current token, within the text. */
const char *json_position(const struct json_reader *json);
void json_fail(struct json_reader *json, const char *format, ...) PRINTF_LIKE(2);
