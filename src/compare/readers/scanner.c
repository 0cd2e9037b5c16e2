#include "scanner.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { DEEPEST = 100 };

void scanner_fail(struct scanner *scanner, const char *problem)
{
    if (!scanner->problem)
        scanner->problem = *scanner->at ? problem : "the JSON ends early; was the file cut short?";
}

static void skip_blanks(struct scanner *scanner)
{
    char *at = scanner->at;
    size_t line = scanner->line;

    for (; *at == ' ' || *at == '\n' || *at == '\r' || *at == '\t'; at++)
        line += *at == '\n';
    scanner->at = at;
    scanner->line = line;
}

static inline char peek(struct scanner *scanner)
{
    if (scanner->problem)
        return '\0';
    if (*scanner->at <= ' ')
        skip_blanks(scanner);
    return *scanner->at;
}

static inline bool take(struct scanner *scanner, char wanted)
{
    bool found = peek(scanner) == wanted;

    scanner->at += found;
    return found;
}

/* ---- Strings ---- */

static bool read_code_unit(char **at, uint32_t *unit)
{
    char digits[5] = "";

    if (!text_starts_with(*at, "\\u"))
        return false;
    for (size_t i = 0; i < 4; i++) {
        digits[i] = (*at)[2 + i];
        if (!isxdigit((unsigned char)digits[i]))
            return false;
    }
    *unit = (uint32_t)strtoul(digits, NULL, 16);
    *at += strlen("\\u0000");
    return true;
}

static char *put_utf8(char *to, uint32_t point)
{
    static const unsigned char leads[] = {0, 0xc0, 0xe0, 0xf0};
    int following = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);

    *to++ = (char)(leads[following] | point >> 6 * following);
    while (following-- > 0)
        *to++ = (char)(0x80 | (point >> 6 * following & 0x3f));
    return to;
}

static bool decode_escape(char **at, char **to)
{
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    const char *letter = (*at)[1] ? strchr(letters, (*at)[1]) : NULL;
    uint32_t point, low;

    if (letter) {
        *(*to)++ = meanings[letter - letters];
        *at += 2;
        return true;
    }
    if (!read_code_unit(at, &point) || point == 0)
        return false;
    if ((point & ~0x3ffU) == 0xd800) {
        if (!read_code_unit(at, &low) || (low & ~0x3ffU) != 0xdc00)
            return false;
        point = 0x10000 + ((point & 0x3ff) << 10 | (low & 0x3ff));
    }
    *to = put_utf8(*to, point);
    return true;
}

/* After the opening quote. */
static const char *read_string(struct scanner *scanner)
{
    char *start = scanner->at, *at = start;

    while (*at != '"' && *at != '\\' && (unsigned char)*at >= ' ')
        at++;

    char *to = at;
    while (*at != '"') {
        if ((unsigned char)*at < ' ' || (*at == '\\' && !decode_escape(&at, &to))) {
            scanner->at = at;
            scanner_fail(scanner, "a string has a bad escape, or is not closed");
            return NULL;
        }
        while (*at != '"' && *at != '\\' && (unsigned char)*at >= ' ')
            *to++ = *at++;
    }
    *to = '\0';
    scanner->at = at + 1;
    return start;
}

/* ---- Values ---- */

static size_t word_length(const char *at)
{
    size_t length = 0;

    if (*at >= 'a') {
        const char *word = *at == 'n' ? "null" : *at == 't' ? "true" : "false";
        while (word[length] && word[length] == at[length])
            length++;
        return word[length] ? 0 : length;
    }
    while ((at[length] >= '0' && at[length] <= '9') || at[length] == '.' || at[length] == '-' ||
           at[length] == '+' || (length && (at[length] | ' ') == 'e'))
        length++;
    return length;
}

const char *scanner_text(struct scanner *scanner)
{
    scanner->is_after_value = true;
    if (take(scanner, '"'))
        return read_string(scanner);

    size_t length = scanner->problem ? 0 : word_length(scanner->at);
    if (!length) {
        scanner_fail(scanner, "a string, a number, true, false or null should be here");
        return NULL;
    }

    /* A bracket, a colon or a comma came before it, which leaves room for its NUL. */
    char *word = memmove(scanner->at - 1, scanner->at, length);
    word[length] = '\0';
    scanner->at += length;
    return *word == 'n' ? NULL : word;
}

double scanner_amount(struct scanner *scanner)
{
    const char *text = scanner_text(scanner);
    char *end;

    if (!text)
        return NAN;

    double value = (double)strtoull(text, &end, 10);
    if (*end || value >= 0x1p64)
        value = strtod(text, &end);
    if (!isdigit((unsigned char)*text) || *end || value > 0x1p64) {
        scanner_fail(scanner, "a count from 0 to 2^64 should be here");
        return NAN;
    }
    return value;
}

/* ---- Objects and arrays ---- */

bool scanner_open(struct scanner *scanner, char bracket)
{
    if (!take(scanner, bracket)) {
        if (peek(scanner) != 'n' || scanner_text(scanner))
            scanner_fail(scanner,
                         bracket == '{' ? "an object should be here" : "a list should be here");
        return false;
    }
    if (++scanner->depth > DEEPEST)
        scanner_fail(scanner, "the JSON is nested too deeply");
    scanner->is_after_value = false;
    return true;
}

/* A comma before the end is let pass: it is what deleting the last entry leaves. */
static bool has_next(struct scanner *scanner, char closer)
{
    bool is_parted = !scanner->is_after_value || take(scanner, ',');

    if (take(scanner, closer)) {
        scanner->depth--;
        scanner->is_after_value = true;
        return false;
    }
    if (!is_parted)
        scanner_fail(scanner, "a comma or a closing bracket should be here");
    return !scanner->problem;
}

const char *scanner_key(struct scanner *scanner)
{
    if (!has_next(scanner, '}'))
        return NULL;

    const char *key = take(scanner, '"') ? read_string(scanner) : NULL;
    if (key && take(scanner, ':'))
        return key;
    scanner_fail(scanner, "a key in double quotes, and a colon, should be here");
    return NULL;
}

bool scanner_item(struct scanner *scanner)
{
    return has_next(scanner, ']');
}

void scanner_skip(struct scanner *scanner)
{
    char first = peek(scanner);

    if (first != '{' && first != '[')
        scanner_text(scanner);
    else if (scanner_open(scanner, first))
        while (first == '{' ? scanner_key(scanner) != NULL : scanner_item(scanner))
            scanner_skip(scanner);
}
