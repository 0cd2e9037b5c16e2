#include "progress.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const uint64_t REWRITE_NS = MILLISECONDS(100), NEW_LINE_NS = SECONDS(5);

void progress_open(struct progress *progress, bool is_shared)
{
    const char *terminal = getenv("TERM");

    *progress = (struct progress){
        .rewrites_line =
            !is_shared && isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0),
        .shown_ns = clock_now_ns(),
    };
}

void progress_clear(struct progress *progress)
{
    if (progress->has_line)
        fputs("\r\033[K", stderr);
    progress->has_line = false;
}

void progress_show(struct progress *progress, const char *what, uint64_t done, uint64_t all,
                   uint64_t began_ns)
{
    uint64_t now = clock_now_ns(), since = now - progress->shown_ns;
    char left[64] = "";

    if (progress->rewrites_line ? progress->has_line && since < REWRITE_NS : since < NEW_LINE_NS)
        return;
    if (done && done < all)
        snprintf(left, sizeof left, ", about %" PRIu64 " s left",
                 (now - began_ns) / done * (all - done) / SECONDS(1) + 1);
    progress_clear(progress);
    fprintf(stderr, "fnstat: %" PRIu64 " of %" PRIu64 " %s done%s%s", done, all, what, left,
            progress->rewrites_line ? "" : "\n");
    progress->has_line = progress->rewrites_line;
    progress->shown_ns = now;
}

/* Notes that differ only in their numbers, such as of unwound calls, have one key. */
static uint64_t note_key(const char *note)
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

    uint64_t key = text_hash(words);
    free(words);
    return key;
}

bool progress_relay_message(struct progress *progress, uint32_t run, int fd)
{
    struct message message;

    if (TEMP_FAILURE_RETRY(read(fd, &message, sizeof message)) != sizeof message)
        return false;
    if (!message.is_note || map_index_for(&progress->notes, note_key(message.text), run) == run) {
        progress_clear(progress);
        say_message(&message);
    }
    return true;
}

void progress_close(struct progress *progress)
{
    progress_clear(progress);
    map_free(&progress->notes);
}
