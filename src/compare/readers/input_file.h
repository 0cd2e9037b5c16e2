/* What the readers share. */
#ifndef FNSTAT_COMPARE_READERS_INPUT_FILE_H
#define FNSTAT_COMPARE_READERS_INPUT_FILE_H

#include "compare/readers.h"

enum { MOST_EVENTS = 256, MOST_REGIONS = 1000000, MOST_CELLS = 16000000 };

/* A file's text, which readers may cut up. It ends at its only NUL. */
struct source {
    const char *name;
    char *text;
    size_t size;
};

/* Fails unless it is UTF-8 text, and drops a byte order mark. `text` has room for a NUL after
 * `size` bytes. */
bool source_check_text(struct source *source, struct error *err);
/* "NAME, line N: ...". Returns false. */
bool source_fail(const struct source *source, size_t line, struct error *err, const char *format,
                 ...) PRINTF_LIKE(4);
/* Fails once the set has too many events or regions. */
bool source_check_size(const struct source *source, const struct measurements *set,
                       struct error *err);

/* Where a JSON result begins, or NULL. */
const char *result_start(const char *text);
bool read_result(const struct source *source, const char *start, struct measurements *set,
                 struct error *err);

struct grid;

bool read_summary(struct grid *grid, struct measurements *set, struct error *err);
bool read_runs(struct grid *grid, struct measurements *set, struct error *err);

#endif
