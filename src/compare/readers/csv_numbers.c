/* Numbers as spreadsheets write them. Only 1,234 and 1.234 can be read in two ways; the file's
 * other numbers mostly tell which, and where nothing does, it is refused. */
#include "csv.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_NUMBER = 64, MOST_PLAIN_DIGITS = 15 };

/* A number without its decoration: digits, points, commas, and a space for any other mark. */
struct spelling {
    char text[LONGEST_NUMBER];
    const char *exponent; /* or NULL */
    char decimal_mark;    /* the one that it shows the file to use, or 0 */
    char open_mark;       /* its only mark, if that may be either kind; or 0 */
    bool is_grouped;      /* with points or commas */
};

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

bool csv_cell_is_missing(const char *cell)
{
    static const char *const words[] = {"", "n/a", "#n/a", "na", "nan", "null", "-"};

    for (size_t i = 0; !is_digit(*cell) && i < COUNT_OF(words); i++)
        if (same_name(cell, words[i]))
            return true;
    return false;
}

static char other_mark(char mark)
{
    return mark == '.' ? ',' : '.';
}

/* ---- Spelling ---- */

static size_t blank_length(const char *at)
{
    static const char *const blanks[] = {" ", "\u00a0", "\u202f", "\u2009"};

    for (size_t i = 0; i < COUNT_OF(blanks); i++)
        if (text_starts_with(at, blanks[i]))
            return strlen(blanks[i]);
    return 0;
}

static size_t group_mark_length(const char *at)
{
    if (*at == '\'' || *at == '_')
        return 1;
    return text_starts_with(at, "\u2019") ? strlen("\u2019") : blank_length(at);
}

static bool is_exponent(const char *at)
{
    if ((*at | ' ') != 'e')
        return false;
    at += 1 + (at[1] == '+' || at[1] == '-');

    size_t digits = strspn(at, "0123456789");
    return digits > 0 && digits <= 3 && !at[digits];
}

static void classify_marks(struct spelling *spelling)
{
    const char *text = spelling->text, *first = strpbrk(text, ".,"), *last = first;

    if (!first)
        return;
    for (const char *at = first; (at = strpbrk(at + 1, ".,"));)
        last = at;
    spelling->is_grouped = first != last;
    if (spelling->is_grouped)
        spelling->decimal_mark = other_mark(*first);
    else if (first > text && first <= text + 3 && *text != '0' && strlen(first + 1) == 3 &&
             !spelling->exponent && !strchr(text, ' '))
        spelling->open_mark = *first;
    else
        spelling->decimal_mark = *first;
}

static bool spell(const char *cell, struct spelling *spelling)
{
    size_t length = 0;
    bool has_digit = false;

    *spelling = (struct spelling){0};
    for (const char *at = cell + strspn(cell, "'~+"); *at && !spelling->exponent;) {
        bool is_kept = is_digit(*at) || *at == '.' || *at == ',';
        size_t mark = is_kept ? 0 : group_mark_length(at);

        if (length + 1 == LONGEST_NUMBER || (!is_kept && !mark && !is_exponent(at)))
            return false;
        if (is_kept || mark)
            spelling->text[length++] = is_kept ? *at : ' ';
        else
            spelling->exponent = at;
        has_digit |= is_digit(*at);
        at += mark ? mark : 1;
    }
    classify_marks(spelling);
    return has_digit;
}

/* Groups have three digits, or in India two but for the last. */
static bool is_well_grouped(const char *text, size_t length)
{
    size_t group = strspn(text, "0123456789");

    if (group >= length)
        return true;
    if (group == 0 || group > 3 || *text == '0')
        return false;
    for (size_t at = group; at < length; at += 1 + group) {
        group = strspn(text + at + 1, "0123456789");
        if (group != 3 && (group != 2 || at + 1 + group == length))
            return false;
    }
    return true;
}

static bool evaluate(const struct spelling *spelling, char decimal_mark, struct number *number)
{
    const char *text = spelling->text, *point = strchrnul(text, decimal_mark);
    size_t places = *point ? strlen(point + 1) : 0;
    char plain[LONGEST_NUMBER + sizeof "e+000"], *end = plain;

    if (!is_well_grouped(text, (size_t)(point - text)) ||
        (*point && strspn(point + 1, "0123456789") != places))
        return false;
    for (const char *at = text; *at; at++)
        if (is_digit(*at) || at == point)
            *end++ = at == point ? '.' : *at;
    stpcpy(end, spelling->exponent ? spelling->exponent : "");
    number->value = strtod(plain, NULL);
    if (spelling->exponent && number->value > 0) {
        double last_digit =
            pow(10, (double)strtol(spelling->exponent + 1, NULL, 10) - (double)places);
        number->rounding = last_digit > 1 ? last_digit / 2 : 0;
    }
    return number->value <= 0x1p64;
}

/* ---- Times ---- */

static bool read_time(const char *cell, struct number *number)
{
    char plain[LONGEST_NUMBER], *end = plain;
    uint64_t ns;

    if (strlen(cell) >= sizeof plain || !text_ends_with(cell, "s"))
        return false;
    for (const char *at = cell + strspn(cell, "'~"); *at;) {
        size_t blank = blank_length(at);
        bool is_micro = text_starts_with(at, "\u00b5") || text_starts_with(at, "\u03bc");

        if (!blank)
            *end++ = is_micro ? 'u' : *at == ',' ? '.' : *at;
        at += blank ? blank : 1U + is_micro;
    }
    *end = '\0';
    if (!parse_duration(plain, &ns))
        return false;
    number->value = (double)ns;
    return true;
}

/* ---- Cells ---- */

/* Most cells are as fnstat wrote them. So few digits, over a power of ten, round as strtod's do. */
static bool read_plain(const char *cell, bool takes_point, double *value)
{
    uint64_t digits = 0, scale = 0;
    size_t length = 0;

    for (; cell[length] && length <= MOST_PLAIN_DIGITS; length++) {
        if (cell[length] == '.' && takes_point && length && !scale) {
            scale = 1;
        } else if (is_digit(cell[length])) {
            digits = 10 * digits + (uint64_t)(cell[length] - '0');
            scale *= 10;
        } else {
            return false;
        }
    }
    *value = scale ? (double)digits / (double)scale : (double)digits;
    return length > 0 && length <= MOST_PLAIN_DIGITS;
}

bool csv_scan_numbers(struct csv *csv, size_t column, bool holds_counts)
{
    bool has_number = false, has_remark = false;

    for (size_t row = 0; row < csv->lines.count; row++) {
        const char *cell = csv_cell(csv, row, column);
        struct spelling spelling;
        struct number number;

        if (read_plain(cell, csv->point_line, &number.value)) {
            has_number = true;
        } else if (spell(cell, &spelling)) {
            size_t *line = spelling.decimal_mark == '.' ? &csv->point_line : &csv->comma_line;
            has_number = true;
            if (spelling.decimal_mark && !*line)
                *line = csv->lines.items[row];
            if (holds_counts && spelling.open_mark && !text_ends_with(spelling.text, "000"))
                csv->count_mark = spelling.open_mark;
        } else {
            has_remark = has_remark || !csv_cell_is_missing(cell);
        }
    }
    return has_number || !has_remark;
}

/* For 1,234 or 1.234. Returns 0 if nothing tells. */
static char infer_decimal_mark(const struct csv *csv, const struct spelling *spelling,
                               enum number_kind kind)
{
    char mark = spelling->open_mark;

    if (csv->point_line || csv->comma_line)
        return csv->point_line ? '.' : ',';
    if (kind == NUMBER_REAL)
        return mark == '.' && mark != csv->count_mark ? '.' : '\0';
    if (mark == csv->count_mark || (mark == ',' && csv->separator == ','))
        return other_mark(mark);
    return '\0';
}

bool csv_read_number(const struct csv *csv, size_t row, size_t column, enum number_kind kind,
                     struct number *number, struct error *err)
{
    const char *cell = csv_cell(csv, row, column), *name = csv->header.items[column];
    size_t line = csv->lines.items[row];
    struct spelling spelling;

    *number = (struct number){.is_estimated = *cell == '~'};
    if (read_plain(cell, csv->point_line && !csv->comma_line, &number->value))
        return true;
    number->value = NAN;
    if (csv_cell_is_missing(cell) || (kind == NUMBER_NANOSECONDS && read_time(cell, number)))
        return true;
    if (spell(cell, &spelling)) {
        char mark = spelling.decimal_mark ? spelling.decimal_mark : '.';

        if ((spelling.open_mark || spelling.is_grouped) && csv->point_line && csv->comma_line)
            return input_file_fail(
                csv->file, line, err,
                "'%s' under %.100s is ambiguous, since line %zu has its decimals after a "
                "point and line %zu after a comma",
                cell, name, csv->point_line, csv->comma_line);
        if (spelling.open_mark && !(mark = infer_decimal_mark(csv, &spelling, kind)))
            return input_file_fail(
                csv->file, line, err,
                "'%s' under %.100s is ambiguous: the mark may be for thousands or for "
                "decimals; save it without thousands separators",
                cell, name);
        if (evaluate(&spelling, mark, number))
            return true;
    }
    return input_file_fail(csv->file, line, err,
                           "'%.60s' under %.100s is not a %s from 0 to 2^64, nor n/a", cell, name,
                           kind == NUMBER_NANOSECONDS ? "time" : "number");
}
