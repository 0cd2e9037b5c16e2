/* Questions about the source files that the debug data names. Each is read once. */
#include "debug_info.h"
#include "source_scan.h"

#include <sys/stat.h>
#include <unistd.h>

enum { LONGEST_FILE = 64 << 20 };

static bool is_newer_than_image(const struct image *image, const struct stat *source)
{
    struct stat built;

    return fstat(image->file->fd, &built) == 0 &&
           timespec_ns(source->st_mtim) > timespec_ns(built.st_mtim);
}

/* By its size, since a file in /proc has none and may never end. One that has changed since the
 * build would mislead. */
static char *read_source(const struct image *image, const char *path)
{
    int fd = file_open_regular(path);
    struct stat status;
    char *bytes = NULL;

    if (fd < 0)
        return NULL;
    if (fstat(fd, &status) == 0 && status.st_size > 0 && status.st_size <= LONGEST_FILE &&
        !is_newer_than_image(image, &status))
        bytes = must_alloc((size_t)status.st_size + 1, 1);
    if (bytes && read(fd, bytes, (size_t)status.st_size) != status.st_size) {
        free(bytes);
        bytes = NULL;
    }
    close(fd);
    return bytes;
}

static const struct source_text *source_text_of(struct image *image, const char *path)
{
    struct source_text *text = map_get(&image->source_texts, text_hash(path));
    if (text)
        return text;

    char *bytes = read_source(image, path);
    text = image_keep(image, must_alloc(1, sizeof *text));
    text->is_readable = bytes;
    if (bytes)
        source_scan(image, bytes, text);
    free(bytes);
    array_sort(&text->calls, compare_addresses);
    image_keep(image, text->calls.items);
    image_keep(image, text->changes.items);
    map_put(&image->source_texts, text_hash(path), text);
    return text;
}

static void add_written_calls(struct image *image, const char *path, uint64_t hash,
                              written_calls *out)
{
    const struct source_text *text = source_text_of(image, path);

    for (size_t i = array_count_up_to(&text->calls, hash); i > 0; i--) {
        const struct source_call *word = &text->calls.items[i - 1];
        if (word->hash != hash)
            break;
        array_push(
            out, (struct written_call){
                     {path, word->line, 0}, word->caller, word->caller_line, word->may_be_folded});
    }
}

static bool uses_file(const struct line_table *table, const char *file)
{
    array_each (path, &table->files)
        if (*path && strcmp(*path, file) == 0)
            return true;
    return false;
}

bool image_written_calls(struct image *image, const char *file, const char *name,
                         written_calls *out)
{
    struct debug_info *info = debug_info_of(image);
    uint64_t hash = source_word_hash((struct slice){name, strlen(name)});
    struct map seen = {0};

    if (!info || !file || !source_text_of(image, file)->is_readable)
        return false;
    array_each (unit, &info->units) {
        const struct line_table *table = line_table_of(info, unit->die.cu);
        if (!table || !uses_file(table, file))
            continue;
        array_each (path, &table->files) {
            if (!*path || map_get(&seen, text_hash(*path)))
                continue;
            map_put(&seen, text_hash(*path), image);
            add_written_calls(image, *path, hash, out);
        }
    }
    map_free(&seen);
    return true;
}

bool image_text_calls_itself(struct image *image, struct source_position declared, const char *name)
{
    written_calls calls = {0};
    bool found = false;

    add_written_calls(image, declared.file, source_word_hash((struct slice){name, strlen(name)}),
                      &calls);
    array_each (call, &calls)
        found |= call->caller && strcmp(call->caller, name) == 0 &&
                 call->caller_line <= declared.line && declared.line <= call->position.line;
    array_free(&calls);
    return found;
}

struct surroundings image_surroundings_at(struct image *image, struct source_position position)
{
    const struct source_text *text =
        position.file && position.line ? source_text_of(image, position.file) : NULL;
    if (!text || !text->changes.count)
        return (struct surroundings){.may_repeat = true};

    size_t before = array_count_up_to(&text->changes, key_pair(position.line, position.column));
    struct surroundings found = text->changes.items[before ? before - 1 : 0].surroundings;
    /* With no column, it may be the condition of a loop that begins on the line. */
    for (size_t i = before; !position.column && i < text->changes.count &&
                            text->changes.items[i].place >> 32 == position.line;
         i++)
        found.may_repeat |= text->changes.items[i].surroundings.may_repeat;
    found.is_known = true;
    return found;
}
