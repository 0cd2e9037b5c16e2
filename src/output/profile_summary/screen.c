#include "screen.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST_PARAGRAPH = 2000 };

struct table screen_table(const struct screen *screen, size_t elastic_column)
{
    return (struct table){screen->out, TABLE_BORDERS, .line_width = screen->columns,
                          .elastic_column = elastic_column};
}

void screen_add_time(struct table *table, uint64_t ns)
{
    table_add_and_free(table, metric_format_amount(METRIC_SECONDS, (double)ns / SECONDS(1)));
}

void screen_add_percent(struct table *table, uint64_t part, uint64_t whole)
{
    double percent = whole ? 100 * (double)part / (double)whole : 0;

    if (whole == 0)
        table_add(table, "n/a");
    else if (part > 0 && percent < 0.05)
        table_add(table, "<0.1%");
    else
        table_add_and_free(table, text_format("%.1f%%", percent));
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

void screen_explain_gaps(const struct screen *screen, gap_list *gaps, size_t most_named)
{
    array_each (first, gaps) {
        char *titles = NULL;
        size_t count = 0;

        array_each (gap, gaps) {
            if (!gap->title || gap->certainty != first->certainty ||
                strcmp(gap->cause, first->cause) != 0)
                continue;
            if (count++ < most_named)
                text_append(&titles, "%s%s", titles ? ", " : "", gap->title);
            gap->title = NULL; /* it has been told of */
        }
        if (count > most_named)
            text_append(&titles, " and %zu more", count - most_named);
        if (titles)
            screen_paragraph(screen, first->certainty == VALUE_MISSING ? "  n/a " : "  ~   ",
                             "%s: %s", titles, first->cause);
        free(titles);
    }
    array_free(gaps);
}
