/* Columns into a profile. The bytes may be anybody's. */
#include "base/cursor.h"
#include "file_format.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { TEXT_OVERHEAD = 32 }; /* what malloc takes for the shortest */

struct decoder {
    struct stored stored;
    uint64_t columns_seen[TABLES]; /* a bit each */
    uint64_t memory_left;
    struct error *err;
};

static struct cursor take_name(struct cursor *cursor)
{
    return cursor_take(cursor, cursor_uleb(cursor) - 1);
}

static bool is_named(struct cursor text, const char *name)
{
    return text.left == strlen(name) && memcmp(text.at, name, text.left) == 0;
}

static bool spend(struct decoder *decoder, uint64_t bytes)
{
    if (bytes <= decoder->memory_left) {
        decoder->memory_left -= bytes;
        return true;
    }
    error_set(decoder->err, "its tables would take too much memory for a file of its size");
    decoder->err->number = E2BIG;
    return false;
}

static void take_texts(struct cursor *values, char *field, size_t count, size_t row_size)
{
    for (; count > 0 && !values->failed; count--, field += row_size) {
        uint64_t size = cursor_uleb(values);
        if (size == 0)
            continue;

        struct cursor text = cursor_take(values, size - 1);
        values->failed |= memchr(text.at, '\0', text.left) != NULL;
        *(char **)field = text_copy_part((const char *)text.at, text.left);
    }
}

static void take_numbers(struct cursor *values, char *field, size_t count, size_t row_size,
                         enum field_type type, bool by_steps)
{
    struct cursor local = *values; /* so that it stays in registers */
    uint64_t number = 0;

    for (; count > 0; count--, field += row_size) {
        uint64_t zigzag = cursor_uleb(&local);
        number = (by_steps ? number : 0) + ((zigzag >> 1) ^ (0 - (zigzag & 1)));
        if (!field_set(field, type, number))
            cursor_fail(&local);
    }
    *values = local;
}

struct saved_column {
    struct cursor table, name, values;
    uint64_t encoding, rows;
};

static bool take_values(const struct column *column, struct saved_column *saved, struct rows rows,
                        size_t row_size)
{
    bool by_steps = saved->encoding == ENCODING_STEPS;
    char *field = rows.first + column->offset;

    if (column->type == FIELD_TEXT && saved->encoding == ENCODING_TEXT)
        take_texts(&saved->values, field, rows.count, row_size);
    else if (column->type != FIELD_TEXT && (by_steps || saved->encoding == ENCODING_NUMBERS))
        take_numbers(&saved->values, field, rows.count, row_size, column->type, by_steps);
    else
        return false;
    return !saved->values.failed && saved->values.left == 0;
}

static bool refuse(const struct decoder *decoder, enum table_id id, size_t index, const char *why)
{
    return error_set(decoder->err, "the column %s.%s %s", schema[id].name,
                     schema[id].columns[index].name, why);
}

static bool fill_column(struct decoder *decoder, enum table_id id, size_t index,
                        struct saved_column *saved)
{
    const struct table_schema *table = &schema[id];
    const struct column *column = &table->columns[index];
    size_t size = saved->values.left;

    if (decoder->columns_seen[id] >> index & 1)
        return refuse(decoder, id, index, "is there twice");
    if (saved->rows > size)
        return refuse(decoder, id, index, "has more rows than bytes");
    if (id != TABLE_RUN && !decoder->columns_seen[id]) {
        if (!spend(decoder, saved->rows * table->row_size))
            return false;
        schema_make_rows(&decoder->stored, id, saved->rows);
    }
    decoder->columns_seen[id] |= (uint64_t)1 << index;

    struct rows rows = schema_rows(&decoder->stored, id);
    if (saved->rows != rows.count)
        return refuse(decoder, id, index, "is not as long as its table");
    if (column->type == FIELD_TEXT && !spend(decoder, size + rows.count * TEXT_OVERHEAD))
        return false;
    return take_values(column, saved, rows, table->row_size) ||
           refuse(decoder, id, index, "cannot be decoded");
}

static bool read_column(struct decoder *decoder, struct cursor *cursor)
{
    struct saved_column saved;

    saved.table = take_name(cursor);
    saved.name = take_name(cursor);
    saved.encoding = cursor_uleb(cursor);
    saved.rows = cursor_uleb(cursor);
    saved.values = cursor_take(cursor, cursor_uleb(cursor));
    if (cursor->failed)
        return error_set(decoder->err, "its last column is cut short");

    for (enum table_id id = TABLE_RUN; id < TABLES; id++) {
        if (!is_named(saved.table, schema[id].name))
            continue;
        for (size_t i = 0; i < schema[id].column_count; i++)
            if (is_named(saved.name, schema[id].columns[i].name))
                return fill_column(decoder, id, i, &saved);
    }
    return true; /* a later release added it */
}

static bool has_every_column(const struct decoder *decoder)
{
    for (enum table_id id = TABLE_RUN; id < TABLES; id++)
        for (size_t i = 0; i < schema[id].column_count; i++)
            if (!(decoder->columns_seen[id] >> i & 1))
                return refuse(decoder, id, i, "is missing");
    return true;
}

/* ---- From names back to enums ---- Unknown names are a later release's, and are passed over. */

static void restore_count(struct profile *profile, const struct stored_count *count)
{
    bool is_whole = count->thread == PROFILE_NONE;
    struct metric_counts *counts =
        is_whole ? &profile->counts : &profile->threads.items[count->thread].counts;

    for (enum metric_input input = 0; input < METRIC_INPUTS; input++) {
        if (strcmp(count->name, metric_input_name(input)) != 0)
            continue;
        free(counts->of[input].reason);
        counts->of[input] = (struct metric_count){count->certainty, count->value,
                                                  count->reason ? text_copy(count->reason) : NULL};
        return;
    }
}

static enum cpu_vendor vendor_named(const char *name)
{
    static const enum cpu_vendor vendors[] = {VENDOR_INTEL, VENDOR_AMD};

    for (size_t i = 0; name && i < COUNT_OF(vendors); i++)
        if (strcmp(name, metric_vendor_name(vendors[i])) == 0)
            return vendors[i];
    return VENDOR_OTHER;
}

static void restore_counts(struct stored *stored)
{
    struct profile *profile = &stored->profile;

    metric_counts_init(&profile->counts);
    profile->counts.vendor = vendor_named(stored->vendor);
    array_each (thread, &profile->threads) {
        metric_counts_init(&thread->counts);
        thread->counts.vendor = profile->counts.vendor;
    }
    array_each (count, &stored->counts)
        restore_count(profile, count);
}

static void restore_missing(struct stored *stored)
{
    char **why_missing = stored->profile.why_missing;

    array_each (gap, &stored->missing)
        for (enum profile_part part = 0; part < PROFILE_PARTS; part++)
            if (!why_missing[part] && gap->part && gap->reason &&
                strcmp(gap->part, profile_part_name(part)) == 0)
                why_missing[part] = text_copy(gap->reason);
}

bool columns_read(const uint8_t *bytes, size_t size, uint64_t most_memory, struct profile *profile,
                  struct error *err)
{
    struct decoder decoder = {.memory_left = most_memory, .err = err};
    struct stored *stored = &decoder.stored;
    struct cursor cursor = {bytes, .left = size};
    bool ok = true;

    while (ok && cursor.left > 0)
        ok = read_column(&decoder, &cursor);
    restore_missing(stored);
    ok = ok && has_every_column(&decoder) && stored_check(stored, err);
    if (ok)
        restore_counts(stored);

    *profile = stored->profile;
    stored->profile = (struct profile){0};
    schema_free(stored);
    return ok;
}
