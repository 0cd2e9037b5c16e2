/* Messages on standard error. Names in them come from the target, so they are made printable. */
#include "base/base.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

_Static_assert(sizeof(struct message) <= PIPE_BUF, "several processes write to one pipe");

static bool verbose_wanted;
static struct map notes_said; /* by hash */
static int pipe_fd = -1;

void say_to_pipe(int fd)
{
    pipe_fd = fd;
}

/* A printable error takes no memory, so that it can say that there is none. */
void say_message(const struct message *message)
{
    const char *text = message->text;

    if (message->is_note) {
        if (map_get(&notes_said, text_hash(text)))
            return;
        map_put(&notes_said, text_hash(text), &notes_said);
    }
    if (pipe_fd >= 0 && TEMP_FAILURE_RETRY(write(pipe_fd, message, sizeof *message)) > 0)
        return;

    char *shown = text_is_printable(text) ? NULL : text_printable(text);
    (void)fprintf(stderr, "fnstat: %s%s\n", message->is_note ? "note: " : "", shown ? shown : text);
    free(shown);
}

void say_error(const struct error *err)
{
    struct message message = {0};

    (void)snprintf(message.text, sizeof message.text, "%s", err->text);
    say_message(&message);
}

static void say(bool is_note, const char *format, va_list args)
{
    struct message message = {.is_note = is_note};

    (void)vsnprintf(message.text, sizeof message.text, format, args);
    say_message(&message);
}

void say_note(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    say(true, format, args);
    va_end(args);
}

void say_verbose(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    if (verbose_wanted)
        say(false, format, args);
    va_end(args);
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
