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

size_t grid_column(const struct grid *grid, const char *name)
{
    for (size_t i = 0; i < grid->header.count; i++)
        if (same_name(grid->header.items[i], name))
            return i;
    return NO_COLUMN;
}

static bool has_column(const struct grid *grid, const char *name)
{
    return grid_column(grid, name) != NO_COLUMN;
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
static bool is_header(struct grid *grid)
{
    array_each (name, &grid->header)
        *name = mend_heading(*name);
    grid->has_runs = !has_column(grid, "region");

    bool has_time = has_column(grid, grid->has_runs ? "elapsed_s" : RESULT_TIME_EVENT) &&
                    (grid->separator != ' ' ||
                     same_name(grid->header.items[0], grid->has_runs ? "run" : "region"));
    bool has_stats = !grid->has_runs && has_column(grid, "event") && has_column(grid, "total");
    if (has_time || has_stats)
        return true;
    /* Any sentence has words that are parted by spaces. */
    if (grid->separator == ' ' || (grid->has_runs && !has_column(grid, "run")))
        return false;
    array_each (name, &grid->header)
        if (names_a_measure(*name))
            return true;
    return false;
}

static bool try_header(struct grid *grid, const char *line)
{
    for (const char *separator = separators; *separator; separator++) {
        if (!strchr(line, *separator))
            continue;
        free(grid->header_text);
        grid->header_text = text_copy(line);
        grid->header.count = 0;
        grid->separator = *separator;

        struct cursor cursor = {.at = grid->header_text, .separator = *separator};
        if (read_record(&cursor, &grid->header) && is_header(grid))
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

bool grid_find_header(struct grid *grid)
{
    for (grid->rest = grid->source->text; *grid->rest;) {
        char *line = grid->rest, *end = line + strcspn(line, "\r\n"), ending = *end;

        grid->rest = past_line_end(end);
        grid->header_line++;
        *end = '\0';

        const char *start = header_after_output(line);
        bool found =
            may_be_header(line) && (try_header(grid, line) || (start && try_header(grid, start)));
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

static bool repeats_header(const struct grid *grid, char *const *cells, size_t count)
{
    if (count < grid->header.count)
        return false;
    for (size_t i = 1; i < grid->header.count; i++)
        if (!same_name(cells[i], grid->header.items[i]))
            return false;
    return true;
}

/* Takes the cells from `first` on as a row, or drops them. */
static bool add_row(struct grid *grid, size_t first, size_t line, struct error *err)
{
    char *const *cells = grid->cells.items + first;
    size_t count = grid->cells.count - first, wanted = grid->header.count;

    grid->cells.count = first;
    if (first + count > MOST_CELLS)
        return source_fail(grid->source, line, err, "the table has more than the limit of %d cells",
                           MOST_CELLS);
    if (count_filled(cells, count) == 1 && *cells[0] == '#') {
        array_push(&grid->comments, cells[0]);
        return true;
    }
    if (is_decoration(cells, count))
        return true;
    if (repeats_header(grid, cells, count))
        return source_fail(grid->source, line, err,
                           "the header comes again; keep one result in a file");
    if (count < wanted || count_filled(cells, count) > wanted)
        return source_fail(grid->source, line, err,
                           "the row has %zu %s, but the header on line %zu has %zu%s", count,
                           count == 1 ? "cell" : "cells", grid->header_line, wanted,
                           count > wanted && grid->separator == ','
                               ? "; a number or a name with a comma needs quotes"
                               : "");
    grid->cells.count = first + wanted;
    array_push(&grid->lines, line);
    return true;
}

bool grid_read_rows(struct grid *grid, struct error *err)
{
    struct cursor cursor = {grid->rest, grid->header_line + 1, grid->separator};

    grid->header.count = count_filled(grid->header.items, grid->header.count);
    while (*cursor.at) {
        size_t first = grid->cells.count, line = cursor.line;

        if (!read_record(&cursor, &grid->cells))
            return source_fail(grid->source, line, err, "a quote is not closed");
        if (!add_row(grid, first, line, err))
            return false;
    }
    return grid->lines.count ||
           source_fail(grid->source, grid->header_line, err, "no rows follow the header");
}

void grid_drop_row(struct grid *grid, size_t row)
{
    size_t width = grid->header.count, below = --grid->lines.count - row;
    char **cells = grid->cells.items + row * width;

    memmove(cells, cells + width, below * width * sizeof *cells);
    memmove(grid->lines.items + row, grid->lines.items + row + 1, below * sizeof(size_t));
    grid->cells.count -= width;
}

void grid_free(struct grid *grid)
{
    array_free(&grid->comments);
    free(grid->header_text);
    array_free(&grid->header);
    array_free(&grid->cells);
    array_free(&grid->lines);
}

char *grid_restore_name(char *cell)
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

bool grid_take_self(const char **heading)
{
    static const char prefix[] = "self-";
    bool is_self = strncasecmp(*heading, prefix, strlen(prefix)) == 0;

    *heading += is_self ? strlen(prefix) : 0;
    return is_self;
}
