/* Telling someone at a terminal why nothing seems to happen. */
#include "internal.h"

#include <unistd.h>

enum { PATIENCE_NS = SECONDS(1), REFRESH_NS = MILLISECONDS(100) };

#define CLEAR_LINE "\r\033[K"

struct progress progress_start(const char *doing, const char *path)
{
    return (struct progress){doing, path, .next_ns = clock_now_ns() + PATIENCE_NS};
}

void progress_step(struct progress *progress, size_t done, size_t total)
{
    uint64_t now = clock_now_ns();

    if (now < progress->next_ns)
        return;
    progress->next_ns = now + REFRESH_NS;
    if (!isatty(STDERR_FILENO))
        return;

    char *name = text_printable(text_file_name(progress->path));
    (void)fprintf(stderr, CLEAR_LINE "fnstat: %s %s: %zu%%", progress->doing, name,
                  total ? done * 100 / total : 0);
    free(name);
    progress->is_shown = true;
}

void progress_end(struct progress *progress)
{
    if (progress->is_shown)
        (void)fputs(CLEAR_LINE, stderr);
}
