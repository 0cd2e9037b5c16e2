/* A table may have a million cells, so the stream is not locked. */
#include "base/table.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { LEAST_ROOM = 12 };

/* ---- Text ---- */

static bool is_markup(const char *text, const char *at)
{
    if (*at == '_') /* inside a word it is not */
        return at == text || !isalnum((unsigned char)at[-1]) || !isalnum((unsigned char)at[1]);
    if (*at == '.')
        return at - text >= 3 && text_starts_with(at - 3, "www");
    return text_starts_with(at, "://") || strchr("\\`*[]<>|~&#!$", *at);
}

/* Frees its argument. An empty comment stops a mention or a link to an issue, which a backslash
 * does not. */
static char *escape_markdown(char *text)
{
    char *escaped = must_alloc(strlen(text) + 1, sizeof "\\#<!---->"), *end = escaped;

    for (const char *at = text; *at; at++) {
        if (is_markup(text, at))
            *end++ = '\\';
        *end++ = *at;
        if (*at == '@' || *at == '#')
            end = stpcpy(end, "<!---->");
    }
    free(text);
    return escaped;
}

static char *safe_text(enum table_style style, const char *text)
{
    char *shown = text_printable(text);

    return style == TABLE_MARKDOWN ? escape_markdown(shown) : shown;
}

static void write_toned(enum table_style style, const char *text, enum tone tone, FILE *out)
{
    static const char *const colours[] = {
        [TONE_GOOD] = "\033[32m", [TONE_WARNING] = "\033[33m", [TONE_BAD] = "\033[1;31m"};

    if (style == TABLE_COLOURED && tone != TONE_PLAIN)
        fprintf(out, "%s%s\033[0m", colours[tone], text);
    else if (style == TABLE_MARKDOWN && tone >= TONE_WARNING)
        fprintf(out, "**%s**", text);
    else
        while (*text)
            putc_unlocked(*text++, out);
}

void table_write_paragraph(enum table_style style, const char *label, enum tone tone,
                           const char *text, FILE *out)
{
    char *shown = safe_text(style, text);

    if (label)
        write_toned(style, label, tone, out);
    fprintf(out, "%s%s\n%s", label ? ": " : "", shown, style == TABLE_MARKDOWN ? "\n" : "");
    free(shown);
}

static void write_csv_field(const char *text, FILE *out)
{
    char first = text[strspn(text, " ")];
    bool is_quoted = strpbrk(text, ",\"") != NULL;

    if (is_quoted)
        putc_unlocked('"', out);
    if (first && strchr("=+-@", first))
        putc_unlocked('\'', out); /* or a spreadsheet would run it as a formula */
    for (; *text; text++) {
        if (*text == '"')
            putc_unlocked('"', out);
        putc_unlocked(*text, out);
    }
    if (is_quoted)
        putc_unlocked('"', out);
}

/* ---- Cells ---- */

static bool is_padded(const struct table *table)
{
    return table->style != TABLE_CSV && table->style != TABLE_MARKDOWN;
}

static void repeat(char character, size_t count, FILE *out)
{
    while (count-- > 0)
        putc_unlocked(character, out);
}

static void write_cell(const struct table *table, const struct table_column *column,
                       const char *text, size_t width, enum tone tone)
{
    bool is_first = column == table->columns.items, is_last = table->next_column == 0;
    bool has_bars = table->style != TABLE_PLAIN;
    FILE *out = table->out;

    if (table->style == TABLE_CSV) {
        write_csv_field(text, out);
        putc_unlocked(is_last ? '\n' : ',', out);
        return;
    }

    size_t padding = column->width - MIN(column->width, width);
    size_t margin = has_bars ? 1 : is_first ? 0 : 2;
    if (has_bars)
        putc_unlocked('|', out);
    repeat(' ', margin + (column->alignment == ALIGN_RIGHT ? padding : 0), out);
    write_toned(table->style, text, tone, out);
    repeat(' ', has_bars + (column->alignment == ALIGN_LEFT ? padding : 0), out);
    if (is_last)
        fputs_unlocked(has_bars ? "|\n" : "\n", out);
}

void table_add_toned(struct table *table, const char *text, enum tone tone)
{
    struct table_column *column = &table->columns.items[table->next_column];
    const char *end = text;
    char *escaped = NULL;

    while (*end >= ' ' && *end <= '~') /* as nearly all text is, which saves looking twice */
        end++;
    if (table->style == TABLE_MARKDOWN || (*end && !text_is_printable(end)))
        text = escaped = safe_text(table->style, text);

    size_t width = *end || escaped ? text_width(text) : (size_t)(end - text);
    if (++table->next_column == table->columns.count)
        table->next_column = 0;
    if (table->pass == PASS_WRITE)
        write_cell(table, column, text, width, tone);
    else if (width > column->width)
        column->width = table->widest_column ? MIN(width, table->widest_column) : width;
    free(escaped);
}

void table_add(struct table *table, const char *text)
{
    table_add_toned(table, text, TONE_PLAIN);
}

void table_add_and_free(struct table *table, char *text)
{
    table_add(table, text);
    free(text);
}

void table_add_column(struct table *table, const char *title, enum alignment alignment)
{
    array_push(&table->columns, {title, alignment, 0});
}

/* ---- Rows ---- */

static void write_border(const struct table *table)
{
    if (table->style != TABLE_BORDERS && table->style != TABLE_COLOURED)
        return;
    array_each (column, &table->columns) {
        putc_unlocked('+', table->out);
        repeat('-', column->width + 2, table->out);
    }
    fputs("+\n", table->out);
}

static void add_titles(struct table *table)
{
    if (table->pass == PASS_WRITE)
        write_border(table);
    array_each (column, &table->columns)
        table_add(table, column->title);
    if (table->pass == PASS_WRITE)
        write_border(table);
    if (table->style != TABLE_MARKDOWN)
        return;
    array_each (column, &table->columns)
        fputs(column->alignment == ALIGN_RIGHT ? "|--:" : "|:--", table->out);
    fputs("|\n", table->out);
}

static void find_room(struct table *table)
{
    size_t taken = strlen("|");

    table->columns.items[table->elastic_column].width = 0;
    array_each (column, &table->columns)
        taken += strlen("|  ") + column->width;
    table->room = MAX(table->line_width, taken + LEAST_ROOM) - taken;
}

static void begin_pass(struct table *table, size_t count)
{
    if (table->pass == PASS_FIND_ROOM)
        find_room(table);
    if (table->pass == PASS_NONE || table->pass == PASS_WRITE) {
        table->first_row = table->end_row;
        table->end_row =
            table->rows_at_once ? MIN(count, table->first_row + table->rows_at_once) : count;
        table->room = table->line_width;
        table->pass = !is_padded(table) ? PASS_WRITE : table->room ? PASS_FIND_ROOM : PASS_MEASURE;
    } else {
        table->pass++;
    }
    table->next_row = table->first_row;
    if (table->first_row == 0)
        add_titles(table);
}

bool table_next_row(struct table *table, size_t count, size_t *row)
{
    while (table->next_row == table->end_row &&
           (table->pass != PASS_WRITE || table->end_row < count))
        begin_pass(table, count);
    *row = table->next_row++;
    if (*row < count)
        return true;

    if (count > 0)
        write_border(table);
    if (table->style == TABLE_MARKDOWN)
        fputc('\n', table->out);
    array_free(&table->columns);
    return false;
}
