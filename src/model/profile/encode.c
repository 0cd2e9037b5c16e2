/* A profile into columns. */
#include "file_format.h"

#include <stdlib.h>
#include <string.h>

/* Small negative numbers become small odd ones. */
static uint64_t zigzag(uint64_t number)
{
    return (number << 1) ^ (0 - (number >> 63));
}

static void put_text(byte_buffer *out, const char *text)
{
    size_t length = text ? strlen(text) : 0;

    buffer_uleb(out, text ? length + 1 : 0);
    buffer_append(out, text, length);
}

static void put_values(byte_buffer *out, const struct column *column, struct rows rows,
                       size_t row_size)
{
    uint64_t previous = 0;

    for (size_t row = 0; row < rows.count; row++) {
        const char *field = rows.first + row * row_size + column->offset;

        if (column->type == FIELD_TEXT) {
            put_text(out, *(char *const *)field);
            continue;
        }
        uint64_t number = field_get(field, column->type);
        buffer_uleb(out, zigzag(number - previous));
        if (column->by_steps)
            previous = number;
    }
}

static void write_column(const struct table_schema *table, const struct column *column,
                         struct rows rows, struct gzip *gzip)
{
    byte_buffer head = {0}, values = {0};
    enum encoding of_numbers = column->by_steps ? ENCODING_STEPS : ENCODING_NUMBERS;

    put_values(&values, column, rows, table->row_size);
    put_text(&head, table->name);
    put_text(&head, column->name);
    buffer_uleb(&head, column->type == FIELD_TEXT ? ENCODING_TEXT : of_numbers);
    buffer_uleb(&head, rows.count);
    buffer_uleb(&head, values.count);
    gzip_write(gzip, &head);
    gzip_write(gzip, &values);
    free(head.items);
    free(values.items);
}

static void store_counts(struct stored *stored, uint32_t thread, const struct metric_counts *counts)
{
    for (enum metric_input input = 0; input < METRIC_INPUTS; input++) {
        const struct metric_count *count = &counts->of[input];

        if (count->certainty != VALUE_MISSING || count->reason)
            array_push(&stored->counts,
                       (struct stored_count){thread, (char *)metric_input_name(input),
                                             count->certainty, count->value, count->reason});
    }
}

void columns_write(const struct profile *profile, struct gzip *gzip)
{
    /* It only borrows its text. */
    struct stored stored = {*profile, .vendor = (char *)metric_vendor_name(profile->counts.vendor)};

    store_counts(&stored, PROFILE_NONE, &profile->counts);
    for (uint32_t thread = 0; thread < profile->threads.count; thread++)
        store_counts(&stored, thread, &profile->threads.items[thread].counts);
    for (enum profile_part part = 0; part < PROFILE_PARTS; part++)
        if (profile->why_missing[part])
            array_push(&stored.missing, (struct stored_gap){(char *)profile_part_name(part),
                                                            profile->why_missing[part]});

    for (enum table_id id = TABLE_RUN; id < TABLES; id++)
        for (size_t i = 0; i < schema[id].column_count; i++)
            write_column(&schema[id], &schema[id].columns[i], schema_rows(&stored, id), gzip);
    array_free(&stored.counts);
    array_free(&stored.missing);
}
