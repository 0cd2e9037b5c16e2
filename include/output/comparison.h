/* A comparison for a terminal, a pull request or a script. A failed write shows on the stream. */
#pragma once

#include "compare/comparison.h"

enum comparison_format {
    COMPARISON_PLAIN,
    COMPARISON_COLOUR,
    COMPARISON_MARKDOWN,
    COMPARISON_JSON
};

/* Colour if the stream is a terminal that takes it and NO_COLOR is not set, else plain. */
enum comparison_format comparison_format_for(FILE *out);
/* The table, its notes and the gate's verdict. */
void comparison_write(const struct comparison *comparison, enum comparison_format format,
                      FILE *out);
/* The same, as COMPARISON_JSON. */
void comparison_write_json(const struct comparison *comparison, FILE *out);
/* What a log should show if the table went elsewhere, as notes: warnings, and why a gate failed. */
void comparison_say_verdict(const struct comparison *comparison);
