/* Reads JSON as it goes. Jansson takes seconds, and gigabytes, over a result of 100,000 regions,
 * and has no integers above 2^63.
 *
 * After a failure every call returns nothing, so that callers check once, at the end. */
#ifndef FNSTAT_COMPARE_READERS_SCANNER_H
#define FNSTAT_COMPARE_READERS_SCANNER_H

#include "base/base.h"

/* Start with {.at = text, .line = 1}. Strings are decoded in place, and last as long as the text.
 */
struct scanner {
    char *at;
    size_t line;
    unsigned depth;
    bool is_after_value;
    const char *problem; /* the first */
};

void scanner_fail(struct scanner *scanner, const char *problem);

/* `bracket` is { or [. Returns false for null. */
bool scanner_open(struct scanner *scanner, char bracket);
/* The next key, whose value must then be read; NULL after the last. */
const char *scanner_key(struct scanner *scanner);
/* Likewise in an array. */
bool scanner_item(struct scanner *scanner);

/* A string; a number, true or false as it is spelt; or NULL for null. */
const char *scanner_text(struct scanner *scanner);
/* Not negative. NAN for null. */
double scanner_amount(struct scanner *scanner);
void scanner_skip(struct scanner *scanner);

#endif
