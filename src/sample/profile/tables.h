/* A profile's tables as they grow: each thing gets one index, and spans stay few. */
#pragma once

#include "binary/image.h"
#include "model/profile.h"

/* Start with {.profile = profile}. */
struct tables {
    struct profile *profile;
    struct map files, mappings, functions, frames, stacks;
};

uint32_t tables_mapping(struct tables *tables, const char *name);
/* Copies the name and the region. Overloads and template instances are one function, as for -r. */
uint32_t tables_function(struct tables *tables, const char *name, const char *region,
                         uint32_t object, struct source_position declared);
uint32_t tables_frame(struct tables *tables, uint32_t function, struct source_position position,
                      bool is_inline);
/* That of a function with no source, such as PROFILE_KERNEL. */
uint32_t tables_bare_frame(struct tables *tables, const char *name, uint32_t object);
uint32_t tables_stack(struct tables *tables, uint32_t parent, uint32_t frame);
void tables_free(struct tables *tables);

/* Each note is kept once. */
void tables_note(struct tables *tables, const char *format, ...) PRINTF_LIKE(2);

/* Keeps the text of the hottest lines, where their files are no newer than the code. */
void source_lines_keep(struct profile *profile);

/* Start with {.spans = spans}. */
struct span_table {
    profile_spans *spans;
    unsigned coarsening; /* the quantum is doubled this often */
    size_t limit;
    struct map brief; /* by thread, kind, stack and quantum */
};

void span_table_add(struct span_table *table, struct profile_span span);
/* Sorts the spans, and frees the rest. */
void span_table_finish(struct span_table *table);

static inline uint64_t hash_more(uint64_t hash, uint64_t number)
{
    hash = (hash ^ number) * 0xff51afd7ed558ccdU;
    return hash ^ hash >> 32;
}
