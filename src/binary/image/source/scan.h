/* The calls and conditions that a source file spells out.
 *
 * This is no parser. It knows the comments, literals and brackets that C, C++, Rust and Go share,
 * and a caller must take what it cannot match with the debug data as unknown. */
#pragma once

#include "binary/image/internal.h"
#include "binary/image/names/names.h"

struct source_call {
    uint64_t hash;
    unsigned line, caller_line;
    const char *caller;
    uint64_t macro; /* the hash of the one whose definition it is in, or 0 */
    bool may_be_folded;
};

/* It holds up to the next. */
struct source_change {
    uint64_t place; /* line and column */
    struct surroundings surroundings;
};

struct source_text {
    ARRAY(struct source_call) calls; /* by hash */
    ARRAY(struct source_change) changes;
    bool is_readable;
    bool is_outdated; /* then it is not readable, and has only its calls */
};

/* Fills an empty `text`, whose calls are then in the order of the source. The image keeps the
 * names. */
void source_scan(struct image *image, const char *bytes, struct source_text *text);
uint64_t source_word_hash(struct slice word);
