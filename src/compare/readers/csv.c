#include "csv.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define NO_BREAK_SPACE "\xc2\xa0"

/* A space stands for any run of them. */
static const char separators[] = "\t,;| ";

/* ---- Records ---- */

struct cursor {
    char *at;
    size_t line;
    char separator;
};

static bool is_line_end(char c)
{
    return c == '\n' || c == '\r' || !c;
}

static char *past_line_end(char *at)
{
    return at + (*at != '\0') + (at[0] == '\r' && at[1] == '\n');
}

static char *trim(char *start, char *end)
{
    for (;;) {
        if (start < end && (*start == ' ' || *start == '\t'))
            start++;
        else if (start < end && (end[-1] == ' ' || end[-1] == '\t'))
            end--;
        else if (end - start >= 2 && memcmp(start, NO_BREAK_SPACE, 2) == 0)
            start += 2;
        else if (end - start >= 2 && memcmp(end - 2, NO_BREAK_SPACE, 2) == 0)
            end -= 2;
        else
            break;
    }
    *end = '\0';
    return start;
}

/* From the opening quote to past the closing one. Returns the text's end, or NULL if there is none.
 */
static char *unquote(struct cursor *cursor, char *to)
{
    size_t lines = 0;

    for (char *at = cursor->at + 1; *at; *to++ = *at++) {
        if (*at == '"' && *++at != '"') {
            cursor->at = at;
            cursor->line += lines;
            return to;
        }
        lines += *at == '\n';
    }
    return NULL;
}

/* Cuts the next line into cells, in place. Returns false if a quote is not closed. */
static bool read_record(struct cursor *cursor, cell_list *cells)
{
    for (bool has_more = true; has_more;) {
        while (*cursor->at == ' ')
            cursor->at++;
        if (cursor->at[0] == '=' && cursor->at[1] == '"') /* a spreadsheet's way to keep digits */
            cursor->at++;

        char *start = cursor->at, *end = *start == '"' ? unquote(cursor, start) : start;
        if (!end)
            return false;

        char *at = cursor->at;
        while (*at != cursor->separator && !is_line_end(*at))
            *end++ = *at++;
        has_more = !is_line_end(*at) && cells->count <= MOST_CELLS;
        cursor->at = has_more ? at + 1 : past_line_end(at);
        array_push(cells, trim(start, end));
    }
    cursor->line++;
    return true;
}

/* ---- The header ---- */

size_t csv_column(const struct csv *csv, const char *name)
{
    for (size_t i = 0; i < csv->header.count; i++)
        if (same_name(csv->header.items[i], name))
            return i;
    return NO_COLUMN;
}

static bool has_column(const struct csv *csv, const char *name)
{
    return csv_column(csv, name) != NO_COLUMN;
}

static bool names_a_measure(const char *name)
{
    const char *colon = strrchr(name, ':');

    return event_is_known(name) || (colon && event_is_known(colon + 1));
}

static void replace_all(char *text, char from, char to)
{
    while ((text = strchr(text, from)))
        *text = to;
}

/* Drops the comment sign of "#run", and makes "Time elapsed" and "elapsed s" names again. */
static char *mend_heading(char *name)
{
    char *hash = strrchr(name, '#'), *colon = strrchr(name, ':'), *event = colon ? colon : name;

    if (hash && (hash == name || same_name(hash, "#run")))
        return hash + 1 + strspn(hash + 1, " ");
    if (strchr(event, ' ') && !strchr(event, '_')) {
        replace_all(event, ' ', '-');
        if (colon || event_is_known(name))
            return name;
        replace_all(name, '-', '_');
        if (!event_is_known(name) && fact_named(name) == FACTS)
            replace_all(name, '_', '-');
    }
    return name;
}

/* A title may well have the word "region" or "run", but hardly as a cell beside an event's. */
static bool is_header(struct csv *csv)
{
    array_each (name, &csv->header)
        *name = mend_heading(*name);
    csv->has_runs = !has_column(csv, "region");

    bool has_time = has_column(csv, csv->has_runs ? "elapsed_s" : RESULT_TIME_EVENT) &&
                    (csv->separator != ' ' ||
                     same_name(csv->header.items[0], csv->has_runs ? "run" : "region"));
    bool has_stats = !csv->has_runs && has_column(csv, "event") && has_column(csv, "total");
    if (has_time || has_stats)
        return true;
    /* Any sentence has words that are parted by spaces. */
    if (csv->separator == ' ' || (csv->has_runs && !has_column(csv, "run")))
        return false;
    array_each (name, &csv->header)
        if (names_a_measure(*name))
            return true;
    return false;
}

static bool try_header(struct csv *csv, const char *line)
{
    for (const char *separator = separators; *separator; separator++) {
        if (!strchr(line, *separator))
            continue;
        free(csv->header_text);
        csv->header_text = text_copy(line);
        csv->header.count = 0;
        csv->separator = *separator;

        struct cursor cursor = {.at = csv->header_text, .separator = *separator};
        if (read_record(&cursor, &csv->header) && is_header(csv))
            return true;
    }
    return false;
}

/* Output of the program's that ends with no line feed runs into the header. */
static const char *header_after_output(const char *line)
{
    const char *start = strstr(line, "#run\t");

    if (!start)
        start = strstr(line, "region,");
    return start;
}

static bool may_be_header(const char *line)
{
    return strcasestr(line, "region") || strcasestr(line, "run") || strcasestr(line, "elapsed_s");
}

bool csv_find_header(struct csv *csv)
{
    for (csv->rest = csv->file->text; *csv->rest;) {
        char *line = csv->rest, *end = line + strcspn(line, "\r\n"), ending = *end;

        csv->rest = past_line_end(end);
        csv->header_line++;
        *end = '\0';

        const char *start = header_after_output(line);
        bool found =
            may_be_header(line) && (try_header(csv, line) || (start && try_header(csv, start)));
        *end = ending;
        if (found)
            return true;
    }
    return false;
}

/* ---- Rows ---- */

static size_t count_filled(char *const *cells, size_t count)
{
    while (count > 0 && !*cells[count - 1])
        count--;
    return count;
}

/* Blank, a fence of Markdown, a rule of a table with borders, or the line below that of --all. */
static bool is_decoration(char *const *cells, size_t count)
{
    if (count_filled(cells, count) == 1 && strstr(cells[0], " never entered: "))
        return true;
    for (size_t i = 0; i < count; i++)
        if (*cells[i] && cells[i][strspn(cells[i], "+-:`")])
            return false;
    return true;
}

static bool repeats_header(const struct csv *csv, char *const *cells, size_t count)
{
    if (count < csv->header.count)
        return false;
    for (size_t i = 1; i < csv->header.count; i++)
        if (!same_name(cells[i], csv->header.items[i]))
            return false;
    return true;
}

/* Takes the cells from `first` on as a row, or drops them. */
static bool add_row(struct csv *csv, size_t first, size_t line, struct error *err)
{
    char *const *cells = csv->cells.items + first;
    size_t count = csv->cells.count - first, wanted = csv->header.count;

    csv->cells.count = first;
    if (first + count > MOST_CELLS)
        return input_file_fail(csv->file, line, err,
                               "the table has more than the limit of %d cells", MOST_CELLS);
    if (count_filled(cells, count) == 1 && *cells[0] == '#') {
        array_push(&csv->comments, cells[0]);
        return true;
    }
    if (is_decoration(cells, count))
        return true;
    if (repeats_header(csv, cells, count))
        return input_file_fail(csv->file, line, err,
                               "the header comes again; keep one result in a file");
    if (count < wanted || count_filled(cells, count) > wanted)
        return input_file_fail(csv->file, line, err,
                               "the row has %zu %s, but the header on line %zu has %zu%s", count,
                               count == 1 ? "cell" : "cells", csv->header_line, wanted,
                               count > wanted && csv->separator == ','
                                   ? "; a number or a name with a comma needs quotes"
                                   : "");
    csv->cells.count = first + wanted;
    array_push(&csv->lines, line);
    return true;
}

bool csv_read_rows(struct csv *csv, struct error *err)
{
    struct cursor cursor = {csv->rest, csv->header_line + 1, csv->separator};

    csv->header.count = count_filled(csv->header.items, csv->header.count);
    while (*cursor.at) {
        size_t first = csv->cells.count, line = cursor.line;

        if (!read_record(&cursor, &csv->cells))
            return input_file_fail(csv->file, line, err, "a quote is not closed");
        if (!add_row(csv, first, line, err))
            return false;
    }
    return csv->lines.count ||
           input_file_fail(csv->file, csv->header_line, err, "no rows follow the header");
}

void csv_drop_row(struct csv *csv, size_t row)
{
    size_t width = csv->header.count, below = --csv->lines.count - row;
    char **cells = csv->cells.items + row * width;

    memmove(cells, cells + width, below * width * sizeof *cells);
    memmove(csv->lines.items + row, csv->lines.items + row + 1, below * sizeof(size_t));
    csv->cells.count -= width;
}

void csv_free(struct csv *csv)
{
    array_free(&csv->comments);
    free(csv->header_text);
    array_free(&csv->header);
    array_free(&csv->cells);
    array_free(&csv->lines);
}

char *csv_restore_name(char *cell)
{
    if (*cell == '\'' && cell[1 + strspn(cell + 1, " ")] &&
        strchr("=+-@", cell[1 + strspn(cell + 1, " ")]))
        cell++;

    char *to = strchrnul(cell, '\\');
    for (const char *at = to; *at;) {
        bool is_escape = text_starts_with(at, "\\x") && at[2] >= '0' && at[2] <= '7' &&
                         isxdigit((unsigned char)at[3]) && !text_starts_with(at, "\\x00");
        char digits[] = {is_escape ? at[2] : '\0', is_escape ? at[3] : '\0', '\0'};

        *to++ = is_escape ? (char)strtol(digits, NULL, 16) : *at;
        at += is_escape ? strlen("\\xNN") : 1;
    }
    *to = '\0';
    return cell;
}

bool csv_take_self(const char **heading)
{
    static const char prefix[] = "self-";
    bool is_self = strncasecmp(*heading, prefix, strlen(prefix)) == 0;

    *heading += is_self ? strlen(prefix) : 0;
    return is_self;
}
