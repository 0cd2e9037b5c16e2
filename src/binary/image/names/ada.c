/* GNAT's symbols: identifiers in lower case with __ between them, and its own marks in upper case.
 * libiberty's decoder refuses those inside blocks, and gives a protected subprogram the same name
 * as the wrapper that locks and calls it. */
#include "names.h"

#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

static const char *const operators[][2] = {
    {"Oadd", "+"},    {"Osubtract", "-"}, {"Omultiply", "*"}, {"Odivide", "/"}, {"Oexpon", "**"},
    {"Oconcat", "&"}, {"Oeq", "="},       {"One", "/="},      {"Olt", "<"},     {"Ole", "<="},
    {"Ogt", ">"},     {"Oge", ">="},      {"Oabs", "abs"},    {"Oand", "and"},  {"Omod", "mod"},
    {"Onot", "not"},  {"Oor", "or"},      {"Orem", "rem"},    {"Oxor", "xor"},
};

/* The number of an overload, as 2 or 2_1; or a block or loop that has no label, as B_2. */
static bool is_unspelt(const char *part)
{
    const char *number = *part && strchr("BL", *part) && part[1] == '_' ? part + 2 : part;

    return strspn(number, DIGITS) && !number[strspn(number, DIGITS "_")];
}

/* X, Xb, Xbn and so on: it is declared inside a package's body. */
static void cut_nesting(char *part)
{
    char *mark = strrchr(part, 'X');

    if (mark && mark != part && !mark[1 + strspn(mark + 1, "bn")])
        *mark = '\0';
}

/* Those of a task's body, of a task as a scope, and of a protected subprogram's own code. */
static void cut_kind(char *part)
{
    static const char *const marks[] = {"TKB", "TB", "TK", "N"};
    char *mark = part + strcspn(part, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");

    for (size_t i = 0; mark != part && i < COUNT_OF(marks); i++)
        if (strcmp(mark, marks[i]) == 0)
            *mark = '\0';
}

static void write_part(char *part, FILE *out)
{
    cut_nesting(part);
    cut_kind(part);
    if (is_unspelt(part))
        return;
    if (ftell(out))
        (void)fputc('.', out);
    for (size_t i = 0; i < COUNT_OF(operators); i++) {
        if (strcmp(part, operators[i][0]) == 0) {
            (void)fprintf(out, "\"%s\"", operators[i][1]);
            return;
        }
    }
    (void)fputs(part, out);
}

struct names *names_of_ada(const char *stem)
{
    const char *start = text_starts_with(stem, "_ada_") ? stem + strlen("_ada_") : stem;
    char *name;
    size_t size;

    if (*start < 'a' || *start > 'z' || text_ends_with(start, "__"))
        return NULL;

    char *parts = text_copy(start);
    FILE *out = text_stream(&name, &size);
    for (char *part = parts, *end; part; part = end ? end + 2 : NULL) {
        end = strstr(part, "__");
        if (end)
            *end = '\0';
        write_part(part, out);
    }
    text_stream_close(out);
    free(parts);
    return names_of_name(name, STYLE_ADA);
}
