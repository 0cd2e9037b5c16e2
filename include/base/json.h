/* Writes JSON as it goes. Jansson would need the whole tree in memory, a node for each value of
 * each call, and has no integers above 2^63. */
#pragma once

#include "base/base.h"

/* Start with {.out = stream}. */
struct json {
    FILE *out;
    unsigned depth;
    unsigned one_line_from; /* the depth from which there are no line breaks, or 0 */
    bool needs_comma;
};

enum json_shape { JSON_LINES, JSON_ONE_LINE };

/* `key` is NULL in an array and at the top. `bracket` is one of {[ and then one of }]. */
void json_open(struct json *json, const char *key, char bracket, enum json_shape shape);
void json_close(struct json *json, char bracket);

/* Takes any bytes. NULL is null. */
void json_put_text(struct json *json, const char *key, const char *text);
void json_put_names(struct json *json, const char *key, const char *const *names, size_t count,
                    enum json_shape shape);
/* The same for an array. */
#define json_put_texts(json, key, texts, shape)                                                    \
    json_put_names(json, key, (const char *const *)(texts)->items, (texts)->count, shape)
void json_put_bool(struct json *json, const char *key, bool value);
void json_put_number(struct json *json, const char *key, uint64_t value);
/* Null unless it is finite. */
void json_put_real(struct json *json, const char *key, double value);
/* Null unless it is known. */
void json_put_if(struct json *json, const char *key, bool is_known, uint64_t value);
