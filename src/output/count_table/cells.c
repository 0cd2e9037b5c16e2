/* Cells as text, and the two ways to lay them out. */
#include "table.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* ---- Cells ---- */

/* `value` / 10^`places`, with no trailing zeros. */
static char *decimal_text(uint64_t value, int places, const char *suffix)
{
    uint64_t scale = 1;

    for (; places > 0 && value % 10 == 0; places--)
        value /= 10;
    if (places == 0)
        return text_format("%" PRIu64 "%s", value, suffix);
    for (int place = 0; place < places; place++)
        scale *= 10;
    return text_format("%" PRIu64 ".%0*" PRIu64 "%s", value / scale, places, value % scale, suffix);
}

/* As Go writes a duration. */
static char *time_text(uint64_t ns)
{
    const uint64_t microsecond = 1000, millisecond = 1000 * microsecond;
    const uint64_t second = 1000 * millisecond, minute = 60 * second, hour = 60 * minute;

    if (ns < microsecond)
        return decimal_text(ns, 0, ns ? "ns" : "s");
    if (ns < millisecond)
        return decimal_text(ns, 3, "µs");
    if (ns < second)
        return decimal_text(ns, 6, "ms");

    char *seconds = decimal_text(ns % minute, 9, "s");
    if (ns < minute)
        return seconds;
    char *text = ns < hour ? text_format("%" PRIu64 "m%s", ns / minute, seconds)
                           : text_format("%" PRIu64 "h%" PRIu64 "m%s", ns / hour,
                                         ns % hour / minute, seconds);
    free(seconds);
    return text;
}

static char *cell_text(struct cell cell, const struct report_options *options)
{
    if (cell.certainty == VALUE_MISSING)
        return text_copy("n/a");
    if (cell.text) {
        char *shown = text_printable(cell.text);
        char *indented = text_format("%*s%s", options->csv ? 0 : (int)cell.indent, "", shown);
        free(shown);
        return indented;
    }

    bool is_for_reading = !options->csv && !options->as_perforator;
    bool shows_unit = is_for_reading ? cell.unit != UNIT_COUNT
                                     : options->as_perforator && cell.unit == UNIT_WALL_TIME;
    char *number = shows_unit ? time_text(cell.number) : decimal_text(cell.number, 0, "");
    if (cell.certainty == VALUE_MEASURED || !is_for_reading)
        return number;

    char *marked = text_format("~%s", number);
    free(number);
    return marked;
}

static char *text_at(const struct table *table, size_t row, size_t column,
                     const struct report_options *options)
{
    return cell_text(table->cell_at(table->source, row, column), options);
}

/* ---- CSV ---- */

static void write_csv_field(const char *text, FILE *out)
{
    char first = text[strspn(text, " ")];
    const char *quote = strpbrk(text, ",\"") ? "\"" : "";

    fputs(quote, out);
    if (first && strchr("=+-@", first))
        fputc('\'', out); /* or a spreadsheet would run it as a formula */
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', out);
        fputc(*text, out);
    }
    fputs(quote, out);
}

static void write_csv(const struct table *table, const struct report_options *options, FILE *out)
{
    for (size_t row = 0; row < table->row_count; row++) {
        for (size_t column = 0; column < table->column_count; column++) {
            char *text = text_at(table, row, column, options);
            write_csv_field(text, out);
            fputc(column + 1 < table->column_count ? ',' : '\n', out);
            free(text);
        }
    }
}

/* ---- Borders ---- */

static void write_bordered(const struct table *table, const struct report_options *options,
                           FILE *out)
{
    size_t *widths = must_alloc(table->column_count, sizeof *widths);

    for (size_t row = 0; row < table->row_count; row++) {
        for (size_t column = 0; column < table->column_count; column++) {
            char *text = text_at(table, row, column, options);
            size_t width = text_width(text);
            widths[column] = MAX(widths[column], width);
            free(text);
        }
    }
    border_rule(widths, table->column_count, out);
    for (size_t row = 0; row < table->row_count; row++) {
        for (size_t column = 0; column < table->column_count; column++) {
            struct cell cell = table->cell_at(table->source, row, column);
            char *text = cell_text(cell, options);
            struct border_cell border = {widths[column] - text_width(text), cell.is_right_aligned,
                                         column + 1 == table->column_count};
            border_begin_cell(border, out);
            fputs(text, out);
            border_end_cell(border, out);
            free(text);
        }
        if (row == 0 || row + 1 == table->row_count)
            border_rule(widths, table->column_count, out);
    }
    free(widths);
}

void table_write(const struct table *table, const struct report_options *options, FILE *out)
{
    if (options->csv)
        write_csv(table, options, out);
    else
        write_bordered(table, options, out);
}
