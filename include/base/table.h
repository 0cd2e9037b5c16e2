/* The one writer of tables. Cells and titles may hold any bytes, and stay text in every style.
 *
 * A table holds no cells, so a million rows take no memory. Instead its loop comes to a row more
 * than once: first to measure the columns, and then to write.
 *
 *     struct table table = {out, .style = TABLE_BORDERS};
 *     table_add_column(&table, "name", ALIGN_LEFT);
 *     for (size_t row; table_next_row(&table, count, &row);)
 *         table_add(&table, names[row]);
 */
#pragma once

#include "base/base.h"

enum table_style {
    TABLE_BORDERS,
    TABLE_COLOURED, /* borders, and tones for a terminal */
    TABLE_PLAIN,    /* columns that are parted by spaces */
    TABLE_CSV,
    TABLE_MARKDOWN,
};

enum alignment { ALIGN_LEFT, ALIGN_RIGHT };
enum tone { TONE_PLAIN, TONE_GOOD, TONE_WARNING, TONE_BAD };
enum table_pass { PASS_NONE, PASS_FIND_ROOM, PASS_MEASURE, PASS_WRITE };

struct table_column {
    const char *title;
    enum alignment alignment;
    size_t width;
};

struct table {
    FILE *out;
    enum table_style style;
    /* Optional. */
    size_t widest_column; /* a longer cell pushes aside only the rest of its own row */
    size_t rows_at_once;  /* a longer table is measured in parts, so its columns may widen */
    size_t line_width, elastic_column; /* with borders: the loop keeps that column within `room` */
    /* The loop may read these two. */
    enum table_pass pass;
    size_t room;

    ARRAY(struct table_column) columns;
    size_t first_row, end_row, next_row, next_column;
};

/* Borrows the title. */
void table_add_column(struct table *table, const char *title, enum alignment alignment);

/* For a loop whose body adds the row's cells, the same each time. It must not break out: the
 * call that returns false finishes the table and frees it. */
bool table_next_row(struct table *table, size_t count, size_t *row);

void table_add(struct table *table, const char *text);
void table_add_toned(struct table *table, const char *text, enum tone tone);
void table_add_and_free(struct table *table, char *text);

/* A paragraph beside a table of that style: "LABEL: text", or the text if the label is NULL. */
void table_write_paragraph(enum table_style style, const char *label, enum tone tone,
                           const char *text, FILE *out);
