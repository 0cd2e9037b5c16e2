/* Errors are values: filled in where the cause is known, printed where the command ends. */
#include "base/base.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>

static void append(struct error *err, const char *format, va_list args)
{
    size_t used = strlen(err->text);
    size_t room = sizeof err->text - used;

    if (vsnprintf(err->text + used, room, format, args) >= (int)room)
        memcpy(err->text + sizeof err->text - sizeof "...", "...", sizeof "...");
}

bool error_set(struct error *err, const char *format, ...)
{
    /* An argument may be the old text. */
    struct error fresh = {.kind = ERROR_OTHER, .status = STATUS_FAILED};
    va_list args;

    va_start(args, format);
    append(&fresh, format, args);
    va_end(args);
    *err = fresh;
    return false;
}

bool error_from_errno(struct error *err, const char *format, ...)
{
    struct error fresh = {.kind = ERROR_OTHER, .status = STATUS_FAILED, .number = errno};
    va_list args;

    va_start(args, format);
    append(&fresh, format, args);
    va_end(args);
    *err = fresh;
    return error_append(err, ": %s", strerror(err->number));
}

bool error_append(struct error *err, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    append(err, format, args);
    va_end(args);
    return false;
}

bool error_repeats(const struct error *err, const struct error *earlier)
{
    return err->kind == ERROR_WRITE && earlier->kind == ERROR_WRITE &&
           err->subject == earlier->subject;
}

bool errno_is_shortage(int number)
{
    return number == EMFILE || number == ENFILE || number == ENOMEM;
}
