/* A file's bytes as text. */
#include "private.h"

#include <errno.h>
#include <iconv.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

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

/* On failure the source is unchanged, and errno says why. */
static bool convert(struct source *source, const char *encoding)
{
    iconv_t converter = iconv_open("UTF-8", encoding);

    if (converter == (iconv_t)-1)
        return false;

    size_t left = source->size, room = 3 * left;
    char *from = source->text, *text = must_resize(NULL, room + 1, 1), *to = text;
    bool ok = iconv(converter, &from, &left, &to, &room) != (size_t)-1;
    int cause = errno;

    iconv_close(converter);
    free(ok ? source->text : text);
    if (ok) {
        *to = '\0';
        *source = (struct source){source->name, text, (size_t)(to - text)};
    }
    errno = cause;
    return ok;
}

/* By its byte order mark, or by the zeros in its first two characters. */
static const char *wide_encoding(const struct source *source)
{
    const char *text = source->text;

    if (source->size < 4)
        return NULL;
    if (memcmp(text, "\xff\xfe\0\0", 4) == 0)
        return "UTF-32LE";
    if (memcmp(text, "\xff\xfe", 2) == 0 || (text[0] && !text[1] && text[2] && !text[3]))
        return "UTF-16LE";
    if (memcmp(text, "\xfe\xff", 2) == 0 || (!text[0] && text[1] && !text[2] && text[3]))
        return "UTF-16BE";
    return NULL;
}

bool source_decode(struct source *source, struct error *err)
{
    const char *encoding = wide_encoding(source), mark[] = BYTE_ORDER_MARK;

    source->text[source->size] = '\0';
    for (size_t i = 0; i < COUNT_OF(foreign_files); i++)
        if (text_starts_with(source->text, foreign_files[i].magic))
            return error_set(err, "%s is %s", source->name, foreign_files[i].what);
    if (encoding && !convert(source, encoding))
        return error_from_errno(err, "cannot read %s as %s", source->name, encoding);
    if (text_starts_with(source->text, mark)) {
        source->size -= strlen(mark);
        memmove(source->text, source->text + strlen(mark), source->size + 1);
    }

    char *end = source->text + source->size;
    while (end > source->text && (end[-1] == '\0' || end[-1] == '\x1a')) /* DOS's end of file */
        *--end = '\0';
    source->size = (size_t)(end - source->text);
    /* The program's own output may have them. Anywhere else, the stand-in is refused. */
    for (char *at = source->text; (at = memchr(at, '\0', (size_t)(end - at)));)
        *at = '\x01';
    return true;
}

void source_mend_legacy(struct source *source)
{
    unsigned char bits = 0;

    for (size_t i = 0; i < source->size; i++)
        bits |= (unsigned char)source->text[i];
    if (bits >= 0x80 && !convert(source, "UTF-8"))
        (void)convert(source, "WINDOWS-1252"); /* or else its bytes stay as they are */
}
