/* The HTML file: the style, the script, and data in named parts that data.js unpacks.
 * A part is deflated and in base64, so nothing in a profile can be taken for markup. */
#pragma once

#include "base/json.h"

#include <stdlib.h>

typedef ARRAY(uint64_t) column;

/* `kind` tells main.js which page this is. */
void document_begin(FILE *out, const char *kind);
void document_end(FILE *out);

/* Writes the numbers, and frees them. */
void document_put_column(FILE *out, const char *name, column *numbers);

/* Writes a column with a `value` for each `item` of an array. */
#define document_put_each(out, name, item, array, value)                                           \
    do {                                                                                           \
        column numbers = {0};                                                                      \
        array_each (item, array)                                                                   \
            array_push(&numbers, value);                                                           \
        document_put_column(out, name, &numbers);                                                  \
    } while (0)

/* All that is not a column is one JSON object. It must not move while it is open. */
struct facts {
    struct json json;
    char *text;
    size_t size;
};

void facts_open(struct facts *facts);
/* Writes them, and frees them. */
void document_put_facts(FILE *out, struct facts *facts);
