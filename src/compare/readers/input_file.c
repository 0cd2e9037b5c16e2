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

bool input_file_fail(const struct input_file *file, size_t line, struct error *err,
                     const char *format, ...)
{
    char cause[sizeof err->text];
    va_list args;

    va_start(args, format);
    (void)vsnprintf(cause, sizeof cause, format, args);
    va_end(args);
    return error_set(err, "%.400s, line %zu: %s", file->name, line, cause);
}

bool input_file_check_size(const struct input_file *file, const struct measurements *set,
                           struct error *err)
{
    if (set->events.count > MOST_EVENTS)
        return error_set(err, "%s has more than the limit of %d events", file->name, MOST_EVENTS);
    if (set->regions.count > MOST_REGIONS || set->regions.count * set->events.count > MOST_CELLS)
        return error_set(err, "%s has more than the limit of %d regions, or of %d values",
                         file->name, MOST_REGIONS, MOST_CELLS);
    return true;
}

/* NUL is valid in UTF-8, but no text has one. Skipping ASCII first is much quicker. */
static bool is_utf8_text(const char *text, size_t size)
{
    size_t ascii = 0;

    for (uint64_t word; size - ascii >= sizeof word; ascii += sizeof word) {
        memcpy(&word, text + ascii, sizeof word);
        if (word & 0x8080808080808080)
            break;
    }
    return strlen(text) == size && !u8_check((const uint8_t *)text + ascii, size - ascii);
}

bool input_file_check_text(struct input_file *file, struct error *err)
{
    char *text = file->text;

    text[file->size] = '\0';
    for (size_t i = 0; i < COUNT_OF(foreign_files); i++)
        if (text_starts_with(text, foreign_files[i].magic))
            return error_set(err, "%s is %s", file->name, foreign_files[i].what);
    if (!is_utf8_text(text, file->size))
        return error_set(err,
                         "%.400s is not UTF-8 text; save it as UTF-8 (in a spreadsheet, as \"CSV "
                         "UTF-8\"), or have fnstat write it with -o",
                         file->name);
    if (file->size && text[file->size - 1] == '\x1a') /* DOS's end of file */
        text[--file->size] = '\0';
    if (text_starts_with(text, BYTE_ORDER_MARK)) {
        file->size -= strlen(BYTE_ORDER_MARK);
        memmove(text, text + strlen(BYTE_ORDER_MARK), file->size + 1);
    }
    return true;
}
