#include "sheet.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { NARROWEST_ELASTIC = 12, LONGEST_PARAGRAPH = 2000 };

void sheet_add_text(struct sheet *sheet, char *text)
{
    array_push(&sheet->cells, (struct sheet_cell){text_printable(text), false});
    free(text);
}

void sheet_add_number(struct sheet *sheet, char *text)
{
    array_push(&sheet->cells, (struct sheet_cell){text, true});
}

void sheet_add_time(struct sheet *sheet, uint64_t ns)
{
    struct metric_value time = {metric_find("elapsed_s"), .value = (double)ns / 1e9};

    sheet_add_number(sheet, metric_format(&time));
}

void sheet_add_percent(struct sheet *sheet, uint64_t part, uint64_t whole)
{
    double percent = whole ? 100 * (double)part / (double)whole : 0;

    if (whole == 0)
        sheet_add_number(sheet, text_copy("n/a"));
    else if (part > 0 && percent < 0.05)
        sheet_add_number(sheet, text_copy("<0.1%"));
    else
        sheet_add_number(sheet, text_format("%.1f%%", percent));
}

size_t sheet_room(const struct sheet *sheet, const struct screen *screen)
{
    size_t taken = strlen("|  ") * sheet->column_count + strlen("|");

    for (size_t column = 0; column < sheet->column_count; column++) {
        size_t widest = 0;
        for (size_t i = column; i < sheet->cells.count; i += sheet->column_count)
            widest = MAX(widest, text_width(sheet->cells.items[i].text));
        if (column != sheet->elastic_column)
            taken += widest;
    }
    return MAX(screen->columns, taken + NARROWEST_ELASTIC) - taken;
}

static struct cell cell_at(const void *source, size_t row, size_t column)
{
    const struct sheet *sheet = source;
    const struct sheet_cell *cell = &sheet->cells.items[row * sheet->column_count + column];

    return (struct cell){.text = cell->text, .is_right_aligned = cell->is_number};
}

void sheet_write(struct sheet *sheet, const struct screen *screen)
{
    struct table table = {sheet->cells.count / sheet->column_count, sheet->column_count, cell_at, sheet};
    size_t room = sheet_room(sheet, screen);

    for (size_t i = sheet->elastic_column; i < sheet->cells.count; i += sheet->column_count) {
        char *whole = sheet->cells.items[i].text;
        sheet->cells.items[i].text = text_shortened(whole, room);
        free(whole);
    }
    table_write(&table, &(struct report_options){0}, screen->out);
    array_each (cell, &sheet->cells)
        free(cell->text);
    array_free(&sheet->cells);
}

void screen_heading(const struct screen *screen, const char *heading)
{
    fprintf(screen->out, "\n%s\n", heading);
}

/* Up to the last space that fits, or in the middle of a word that is longer than a line. */
static size_t line_length(const char *text, size_t columns)
{
    size_t fitting = text_fitting(text, columns), length = fitting;

    while (length > 0 && text[length] && text[length] != ' ')
        length--;
    return length ? length : fitting;
}

void screen_paragraph(const struct screen *screen, const char *lead, const char *format, ...)
{
    char text[LONGEST_PARAGRAPH];
    size_t indent = text_width(lead);
    va_list args;

    va_start(args, format);
    bool is_cut = vsnprintf(text, sizeof text, format, args) >= (int)sizeof text;
    va_end(args);
    if (is_cut)
        memcpy(text + sizeof text - sizeof "...", "...", sizeof "...");

    char *shown = text_printable(text);
    for (const char *at = shown; *at; at += strspn(at, " "), lead = "") {
        size_t length = line_length(at, screen->columns - indent);
        fprintf(screen->out, "%-*s%.*s\n", (int)indent, lead, (int)length, at);
        at += length;
    }
    free(shown);
}
