#include "sheet.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* One long name must not pad every row. */
enum { WIDEST_COLUMN = 60, BATCH_ROWS = 20000 };

static const char *const colours[] = {
    [TONE_GOOD] = "\033[32m", [TONE_BAD] = "\033[1;31m", [TONE_WARNING] = "\033[33m"};

/* ---- Text ---- */

static bool is_plain_ascii(const char *text)
{
    while (*text >= ' ' && *text <= '~')
        text++;
    return !*text;
}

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

static char *safe_text(enum comparison_format format, const char *text)
{
    char *shown = text_printable(text);

    return format == COMPARISON_MARKDOWN ? escape_markdown(shown) : shown;
}

static void write_toned(enum comparison_format format, const char *text, size_t length,
                        enum tone tone, FILE *out)
{
    bool is_coloured = format == COMPARISON_COLOUR && tone != TONE_PLAIN;
    bool is_bold = format == COMPARISON_MARKDOWN && tone >= TONE_BAD;

    if (is_coloured || is_bold)
        fputs(is_bold ? "**" : colours[tone], out);
    fwrite_unlocked(text, 1, length, out);
    if (is_coloured || is_bold)
        fputs(is_bold ? "**" : "\033[0m", out);
}

void sheet_say(enum comparison_format format, const char *label, enum tone tone, char *text,
               FILE *out)
{
    char *shown = safe_text(format, text);

    if (label) {
        write_toned(format, label, strlen(label), tone, out);
        fputs(": ", out);
    }
    fprintf(out, "%s\n%s", shown, format == COMPARISON_MARKDOWN ? "\n" : "");
    free(shown);
    free(text);
}

/* ---- Layout ---- */

static void write_rule(const struct sheet *sheet, FILE *out)
{
    if (sheet->format != COMPARISON_MARKDOWN) {
        border_rule(sheet->widths, sheet->column_count, out);
        return;
    }
    for (size_t column = 0; column < sheet->column_count; column++)
        fputs(sheet->columns[column].is_number ? "|--:" : "|:--", out);
    fputs("|\n", out);
}

static void write_cell(const struct sheet *sheet, size_t column, const char *text,
                       struct sheet_cell cell, FILE *out)
{
    size_t width = sheet->format == COMPARISON_MARKDOWN ? 0 : sheet->widths[column];
    struct border_cell border = {width - MIN(width, cell.width), sheet->columns[column].is_number,
                                 column + 1 == sheet->column_count};

    border_begin_cell(border, out);
    write_toned(sheet->format, text, cell.length, cell.tone, out);
    border_end_cell(border, out);
}

static void write_heading(struct sheet *sheet)
{
    for (size_t column = 0; column < sheet->column_count; column++)
        sheet->widths[column] = MAX(sheet->widths[column], strlen(sheet->columns[column].title));
    if (sheet->format != COMPARISON_MARKDOWN)
        write_rule(sheet, sheet->out);
    for (size_t column = 0; column < sheet->column_count; column++) {
        const char *title = sheet->columns[column].title;
        uint8_t length = (uint8_t)strlen(title);
        write_cell(sheet, column, title, (struct sheet_cell){length, length, TONE_PLAIN},
                   sheet->out);
    }
    write_rule(sheet, sheet->out);
    sheet->has_begun = true;
}

static void write_batch(struct sheet *sheet)
{
    const char *text = sheet->text.items;
    size_t column = 0;

    if (!sheet->has_begun)
        write_heading(sheet);
    array_each (cell, &sheet->cells) {
        write_cell(sheet, column, text, *cell, sheet->out);
        text += cell->length;
        column = column + 1 < sheet->column_count ? column + 1 : 0;
    }
    sheet->cells.count = sheet->text.count = 0;
}

void sheet_finish(struct sheet *sheet)
{
    if (sheet->cells.count) {
        write_batch(sheet);
        if (sheet->format == COMPARISON_MARKDOWN)
            fputc('\n', sheet->out);
        else
            write_rule(sheet, sheet->out);
    }
    array_free(&sheet->cells);
    array_free(&sheet->text);
}

/* ---- Cells ---- */

void sheet_add_safe(struct sheet *sheet, const char *text, enum tone tone)
{
    size_t length = strlen(text), width = is_plain_ascii(text) ? length : text_width(text);
    size_t *widest = &sheet->widths[sheet->cells.count % sheet->column_count];

    if (sheet->cells.count == BATCH_ROWS * sheet->column_count)
        write_batch(sheet);
    while (!sheet->text.items || sheet->text.count + length > sheet->text.capacity)
        sheet->text.items =
            array_make_room(sheet->text.items, sheet->text.capacity, &sheet->text.capacity, 1);
    memcpy(sheet->text.items + sheet->text.count, text, length);
    sheet->text.count += length;
    width = MIN(width, WIDEST_COLUMN);
    *widest = MAX(*widest, width);
    array_push(&sheet->cells, (struct sheet_cell){(uint32_t)length, (uint8_t)width, (uint8_t)tone});
}

void sheet_add(struct sheet *sheet, const char *text, enum tone tone)
{
    bool needs_care = sheet->format == COMPARISON_MARKDOWN || !is_plain_ascii(text);
    char *shown = needs_care ? safe_text(sheet->format, text) : NULL;

    sheet_add_safe(sheet, shown ? shown : text, tone);
    free(shown);
}
