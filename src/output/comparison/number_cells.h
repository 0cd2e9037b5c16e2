/* Tables and sentences for people, on a terminal or in Markdown. Any bytes stay text. */
#ifndef FNSTAT_COMPARE_COMPARISON_SHEET_H
#define FNSTAT_COMPARE_COMPARISON_SHEET_H

#include "output/comparison.h"

enum tone { TONE_PLAIN, TONE_GOOD, TONE_BAD, TONE_WARNING };
enum { SHEET_MOST_COLUMNS = 9 };

struct sheet_column {
    const char *title;
    bool is_number;
};

struct sheet_cell {
    uint32_t length;
    uint8_t width; /* up to that of the widest column */
    uint8_t tone;
};

/* Start with the first four. A long table is written in batches, so its columns may widen. */
struct sheet {
    enum comparison_format format;
    const struct sheet_column *columns;
    size_t column_count;
    FILE *out;
    bool has_begun;
    ARRAY(struct sheet_cell) cells; /* row by row */
    ARRAY(char) text;               /* theirs, end to end */
    size_t widths[SHEET_MOST_COLUMNS];
};

/* Each adds the next cell. NAN is n/a. */
void sheet_add(struct sheet *sheet, const char *text, enum tone tone);
/* The text is printable, and needs no escapes in the sheet's format. */
void sheet_add_safe(struct sheet *sheet, const char *text, enum tone tone);
/* `nanoseconds` are those in the value's unit, or 0 if it is not a time. */
void sheet_add_value(struct sheet *sheet, double value, double nanoseconds, bool is_estimated);
/* The next three have signs. */
void sheet_add_time_change(struct sheet *sheet, double nanoseconds);
void sheet_add_percent(struct sheet *sheet, double percent);
void sheet_add_interval(struct sheet *sheet, double low_percent, double high_percent);
void sheet_add_share(struct sheet *sheet, double percent);
/* Writes the rest of the table, if it has rows, and frees it. */
void sheet_finish(struct sheet *sheet);

/* A paragraph: "LABEL: text", or the text alone if the label is NULL. Frees the text. */
void sheet_say(enum comparison_format format, const char *label, enum tone tone, char *text,
               FILE *out);

#endif
