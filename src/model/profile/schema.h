/* A profile as tables of named columns. Saving, loading, checking and freeing all follow this one
 * description. The names are those of docs/reference/formats.md, and so can never change. */
#pragma once

#include "model/profile.h"

struct stored_count {
    uint32_t thread; /* PROFILE_NONE for the whole program */
    char *name;
    uint32_t certainty;
    uint64_t value;
    char *reason;
};

struct stored_gap {
    char *part, *reason;
};

/* A profile, and beside it as rows what it keeps in arrays indexed by an enum. */
struct stored {
    struct profile profile;
    char *vendor;
    ARRAY(struct stored_count) counts;
    ARRAY(struct stored_gap) missing;
};

enum table_id {
    TABLE_NONE,
    TABLE_RUN, /* its one row is the `struct stored` itself */
    TABLE_COMMAND,
    TABLE_REGIONS,
    TABLE_NOTES,
    TABLE_MISSING,
    TABLE_OBJECTS,
    TABLE_FILES,
    TABLE_MAPPINGS,
    TABLE_FUNCTIONS,
    TABLE_FRAMES,
    TABLE_STACKS,
    TABLE_SOURCE_LINES,
    TABLE_THREADS,
    TABLE_COUNTS,
    TABLE_SAMPLES,
    TABLE_STATES,
    TABLE_FAULTS,
    TABLE_ACCESSES,
    TABLE_RESIDENT,
    TABLE_FREQUENCY,
    TABLES,
};

enum field_type {
    FIELD_TEXT,
    FIELD_BOOL,
    FIELD_INT,
    FIELD_U32,
    FIELD_U64,
    FIELD_INDEX, /* 32 bits, with PROFILE_NONE read as -1 */
    FIELD_TIME,  /* 64 bits, within the profile's duration */
};

struct column {
    const char *name;
    size_t offset; /* in a row */
    enum field_type type;
    enum table_id into; /* what an index refers to */
    uint32_t kinds;     /* of an enum, whose values are all lower; else 0 */
    bool is_optional;   /* text may be NULL, and an index PROFILE_NONE */
    bool is_sorted;
    bool by_steps; /* saved as differences, which compress better */
};

struct table_schema {
    const char *name;
    size_t offset; /* of its array in `struct stored` */
    size_t row_size;
    const struct column *columns;
    size_t column_count;
};

extern const struct table_schema schema[TABLES];

struct rows {
    char *first;
    size_t count;
};

struct rows schema_rows(const struct stored *stored, enum table_id table);
/* Gives an empty table that many zeroed rows. */
void schema_make_rows(struct stored *stored, enum table_id table, size_t count);
/* Frees the tables and their text, but not the profile's counts and `why_missing`. */
void schema_free(struct stored *stored);

/* A negative number is in two's complement. */
static inline uint64_t field_get(const void *field, enum field_type type)
{
    switch (type) {
    case FIELD_BOOL:
        return *(const bool *)field;
    case FIELD_INT:
        return (uint64_t)(int64_t)(*(const int *)field);
    case FIELD_U32:
        return *(const uint32_t *)field;
    case FIELD_INDEX:
        return (uint64_t)(uint32_t)(*(const uint32_t *)field + 1) - 1;
    default:
        return *(const uint64_t *)field;
    }
}

/* False if the number does not fit. */
static inline bool field_set(void *field, enum field_type type, uint64_t number)
{
    if (type == FIELD_BOOL)
        *(bool *)field = number;
    else if (type == FIELD_U64 || type == FIELD_TIME)
        *(uint64_t *)field = number;
    else
        *(uint32_t *)field = (uint32_t)number;
    return field_get(field, type) == number;
}
