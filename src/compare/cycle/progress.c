#include "progress.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NOTE_PREFIX "fnstat: note: "

static const uint64_t REWRITE_NS = MILLISECONDS(100), NEW_LINE_NS = SECONDS(5);

void console_open(struct console *console, bool is_shared)
{
    const char *terminal = getenv("TERM");

    *console = (struct console){
        .rewrites_line =
            !is_shared && isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0),
        .shown_ns = clock_now_ns(),
    };
}

void console_clear(struct console *console)
{
    if (console->has_line)
        fputs("\r\033[K", stderr);
    console->has_line = false;
}

void console_progress(struct console *console, const char *what, uint64_t done, uint64_t all,
                      uint64_t began_ns)
{
    uint64_t now = clock_now_ns(), since = now - console->shown_ns;
    char left[64] = "";

    if (console->rewrites_line ? console->has_line && since < REWRITE_NS : since < NEW_LINE_NS)
        return;
    if (done && done < all)
        snprintf(left, sizeof left, ", about %" PRIu64 " s left",
                 (now - began_ns) / done * (all - done) / SECONDS(1) + 1);
    console_clear(console);
    fprintf(stderr, "fnstat: %" PRIu64 " of %" PRIu64 " %s done%s%s", done, all, what, left,
            console->rewrites_line ? "" : "\n");
    console->has_line = console->rewrites_line;
    console->shown_ns = now;
}

/* Notes that differ only in their numbers, such as of unwound calls, have one gist. */
static uint64_t gist_of(const char *note)
{
    char *words = text_copy(note), *end = words;

    for (const char *at = note; *at;) {
        bool is_number = at > note && at[-1] == ' ' && isdigit((unsigned char)*at);
        if (is_number)
            at += strspn(at, "0123456789");
        else
            *end++ = *at++;
    }
    *end = '\0';

    uint64_t gist = text_hash(words);
    free(words);
    return gist;
}

static void relay_line(struct console *console, uint64_t run, const char *line)
{
    if (!text_starts_with(line, NOTE_PREFIX)) {
        console_clear(console);
        fprintf(stderr, "%s\n", line);
        return;
    }

    const char *note = line + strlen(NOTE_PREFIX);
    const uint64_t *first_run = map_get(&console->notes, gist_of(note));
    if (first_run && *first_run != run)
        return;
    if (!first_run)
        map_put(&console->notes, gist_of(note), must_copy(&run, 1, sizeof run));
    console_clear(console);
    say_note("%s", note);
}

bool console_relay(struct console *console, struct inbox *inbox, int fd)
{
    char bytes[4096];
    ssize_t got = TEMP_FAILURE_RETRY(read(fd, bytes, sizeof bytes));

    for (ssize_t i = 0; i < got; i++) {
        array_push(&inbox->line, bytes[i] == '\n' ? '\0' : bytes[i]);
        if (bytes[i] == '\n') {
            relay_line(console, inbox->run, inbox->line.items);
            inbox->line.count = 0;
        }
    }
    if (got <= 0)
        array_free(&inbox->line);
    return got > 0;
}

void console_close(struct console *console)
{
    console_clear(console);
    map_each (note, &console->notes)
        free(note->value);
    map_free(&console->notes);
}
