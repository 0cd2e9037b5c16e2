/* A file's bytes as text. */
#include "input_file.h"

#include <stdarg.h>
#include <string.h>
#include <unistr.h>

static const struct {
    const char *magic, *what;
} foreign_files[] = {
    {"PK\3\4", "a workbook or a zip archive; save it as CSV"},
    {"\xd0\xcf\x11\xe0", "a workbook; save it as CSV"},
    {"\x1f\x8b", "compressed; unpack it, as with <(zcat FILE)"},
    {"\177ELF", "a program; to measure diff(1), use fnstat -- diff"},
    {"version https://git-lfs", "a pointer of Git LFS; fetch the file with git lfs pull"},
};

bool source_fail(const struct source *source, size_t line, struct error *err, const char *format,
                 ...)
{
    char cause[sizeof err->text];
    va_list args;

    va_start(args, format);
    (void)vsnprintf(cause, sizeof cause, format, args);
    va_end(args);
    return error_set(err, "%.400s, line %zu: %s", source->name, line, cause);
}

bool source_check_size(const struct source *source, const struct measurements *set,
                       struct error *err)
{
    if (set->events.count > MOST_EVENTS)
        return error_set(err, "%s has more than the limit of %d events", source->name, MOST_EVENTS);
    if (set->regions.count > MOST_REGIONS || set->regions.count * set->events.count > MOST_CELLS)
        return error_set(err, "%s has more than the limit of %d regions, or of %d values",
                         source->name, MOST_REGIONS, MOST_CELLS);
    return true;
}

bool source_check_text(struct source *source, struct error *err)
{
    char *text = source->text;

    text[source->size] = '\0';
    for (size_t i = 0; i < COUNT_OF(foreign_files); i++)
        if (text_starts_with(text, foreign_files[i].magic))
            return error_set(err, "%s is %s", source->name, foreign_files[i].what);
    /* NUL is valid in UTF-8, but no text has one. */
    if (strlen(text) < source->size || u8_check((const uint8_t *)text, source->size))
        return error_set(err,
                         "%.400s is not UTF-8 text; save it as UTF-8 (in a spreadsheet, as \"CSV "
                         "UTF-8\"), or have fnstat write it with -o",
                         source->name);
    if (source->size && text[source->size - 1] == '\x1a') /* DOS's end of file */
        text[--source->size] = '\0';
    if (text_starts_with(text, BYTE_ORDER_MARK)) {
        source->size -= strlen(BYTE_ORDER_MARK);
        memmove(text, text + strlen(BYTE_ORDER_MARK), source->size + 1);
    }
    return true;
}
