/* Messages on standard error. Names in them come from the target, so they are made printable. */
#include "base/base.h"

#include <stdarg.h>
#include <stdlib.h>

enum { LONGEST_MESSAGE = 2048 };

static bool verbose_wanted;
static struct map notes_said; /* by hash */

static void say(const char *label, const char *text)
{
    char *shown = text_printable(text);

    (void)fprintf(stderr, "fnstat: %s%s\n", label, shown); /* nowhere to report a failure */
    free(shown);
}

void say_error(const struct error *err)
{
    say("", err->text);
}

void say_note(const char *format, ...)
{
    char text[LONGEST_MESSAGE];
    va_list args;

    va_start(args, format);
    (void)vsnprintf(text, sizeof text, format, args);
    va_end(args);
    if (map_get(&notes_said, text_hash(text)))
        return;
    map_put(&notes_said, text_hash(text), &notes_said);
    say("note: ", text);
}

void say_verbose(const char *format, ...)
{
    char text[LONGEST_MESSAGE];
    va_list args;

    if (!verbose_wanted)
        return;
    va_start(args, format);
    (void)vsnprintf(text, sizeof text, format, args);
    va_end(args);
    say("", text);
}

void say_set_verbose(bool verbose)
{
    verbose_wanted = verbose;
}

bool say_is_verbose(void)
{
    return verbose_wanted;
}

int say_failure(const struct error *err)
{
    say_error(err);
    return err->status;
}
