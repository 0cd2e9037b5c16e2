/* The symbols of Fortran's procedures, from gfortran and flang. */
#include "names.h"

#include <stdlib.h>
#include <string.h>

#define IDENTIFIER_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789_$"

/* __shop_MOD_restock, and __shop.van_MOD_drive in the submodule van. */
static bool write_gfortran(const char *stem, FILE *out)
{
    const char *module = stem + strlen("__"), *mark = strstr(module, "_MOD_");

    if (!mark || module + strspn(module, IDENTIFIER_LETTERS ".") != mark + 1)
        return false;
    for (const char *at = module; at < mark; at++)
        (void)(*at == '.' ? fputs("::", out) : fputc(*at, out));
    (void)fprintf(out, "::%s", mark + strlen("_MOD_"));
    return true;
}

/* _QMshopSvanFdrivePturn: a module, a submodule, a procedure and one inside it. The main program is
 * a procedure without a name. */
static bool write_flang(const char *stem, FILE *out)
{
    const char *at = stem + strlen("_Q");

    for (size_t length; *at && strchr("MSF", *at); at += 1 + length) {
        length = strspn(at + 1, IDENTIFIER_LETTERS);
        if (length)
            (void)fprintf(out, "%.*s::", (int)length, at + 1);
    }
    if (*at != 'P' || !strspn(at + 1, IDENTIFIER_LETTERS))
        return false;
    (void)fputs(at + 1, out);
    return true;
}

struct names *names_of_fortran(const char *stem)
{
    bool is_flang = text_starts_with(stem, "_Q");
    char *name;
    size_t size;

    if (!is_flang && !(text_starts_with(stem, "__") && strstr(stem, "_MOD_")))
        return NULL;

    FILE *out = text_stream(&name, &size);
    bool is_read = is_flang ? write_flang(stem, out) : write_gfortran(stem, out);
    text_stream_close(out);

    struct names *names = is_read ? names_new(name, name, STYLE_FORTRAN) : NULL;
    free(name);
    return names;
}

bool name_is_fortran_program(struct slice stem)
{
    return slice_is(stem, "MAIN__") || slice_is(stem, "_QQmain");
}
