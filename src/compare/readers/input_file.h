/* A saved file in memory, and the errors that name a place in it. */
#pragma once

#include "compare/readers.h"

enum { MOST_EVENTS = 256, MOST_REGIONS = 1000000, MOST_CELLS = 16000000 };

/* A file's text, which readers may cut up. It ends at its only NUL. */
struct input_file {
    const char *name;
    char *text;
    size_t size;
};

/* Fails unless it is UTF-8 text, and drops a byte order mark. `text` has room for a NUL after
 * `size` bytes. */
bool input_file_check_text(struct input_file *file, struct error *err);
/* "NAME, line N: ...". Returns false. */
bool input_file_fail(const struct input_file *file, size_t line, struct error *err,
                     const char *format, ...) PRINTF_LIKE(4);
/* Fails once the set has too many events or regions. */
bool input_file_check_size(const struct input_file *file, const struct measurements *set,
                           struct error *err);

/* Where a JSON result begins, or NULL. */
const char *find_json_result(const char *text);
bool read_json_result(const struct input_file *file, const char *start, struct measurements *set,
                      struct error *err);
