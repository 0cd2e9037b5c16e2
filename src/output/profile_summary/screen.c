#include "screen.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { NARROWEST_ELASTIC = 12, LONGEST_PARAGRAPH = 2000 };

void panel_add_text(struct panel *panel, char *text)
{
    array_push(&panel->cells, (struct panel_cell){text_printable(text), false});
    free(text);
}

void panel_add_number(struct panel *panel, char *text)
{
    array_push(&panel->cells, (struct panel_cell){text, true});
}

void panel_add_time(struct panel *panel, uint64_t ns)
{
    panel_add_number(panel, metric_format_amount(METRIC_SECONDS, (double)ns / SECONDS(1)));
}

void panel_add_percent(struct panel *panel, uint64_t part, uint64_t whole)
{
    double percent = whole ? 100 * (double)part / (double)whole : 0;

    if (whole == 0)
        panel_add_number(panel, text_copy("n/a"));
    else if (part > 0 && percent < 0.05)
        panel_add_number(panel, text_copy("<0.1%"));
    else
        panel_add_number(panel, text_format("%.1f%%", percent));
}

size_t panel_room(const struct panel *panel, const struct screen *screen)
{
    size_t taken = strlen("|  ") * panel->column_count + strlen("|");

    for (size_t column = 0; column < panel->column_count; column++) {
        size_t widest = 0;
        for (size_t i = column; i < panel->cells.count; i += panel->column_count)
            widest = MAX(widest, text_width(panel->cells.items[i].text));
        if (column != panel->elastic_column)
            taken += widest;
    }
    return MAX(screen->columns, taken + NARROWEST_ELASTIC) - taken;
}

static struct cell cell_at(const void *source, size_t row, size_t column)
{
    const struct panel *panel = source;
    const struct panel_cell *cell = &panel->cells.items[row * panel->column_count + column];

    return (struct cell){.text = cell->text, .is_right_aligned = cell->is_number};
}

void panel_write(struct panel *panel, const struct screen *screen)
{
    struct table table = {panel->cells.count / panel->column_count, panel->column_count, cell_at,
                          panel};
    size_t room = panel_room(panel, screen);

    for (size_t i = panel->elastic_column; i < panel->cells.count; i += panel->column_count) {
        char *whole = panel->cells.items[i].text;
        panel->cells.items[i].text = text_shortened(whole, room);
        free(whole);
    }
    table_write(&table, &(struct report_options){0}, screen->out);
    array_each (cell, &panel->cells)
        free(cell->text);
    array_free(&panel->cells);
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
