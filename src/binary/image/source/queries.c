/* Questions about the source files that the debug data names. Each is read once. */
#include "binary/image/dwarf/debug_info.h"
#include "scan.h"

#include <sys/stat.h>
#include <unistd.h>

enum { LONGEST_FILE = 64 << 20 };

static bool is_newer_than_image(const struct image *image, const struct stat *source)
{
    struct stat built;

    return fstat(image->file->fd, &built) == 0 &&
           timespec_ns(source->st_mtim) > timespec_ns(built.st_mtim);
}

/* By its size, since a file in /proc has none and may never end. */
static char *read_source(const struct image *image, const char *path, bool *is_outdated)
{
    int fd = file_open_regular(path);
    struct stat status;
    char *bytes = NULL;

    if (fd < 0)
        return NULL;
    if (fstat(fd, &status) == 0 && status.st_size > 0 && status.st_size <= LONGEST_FILE) {
        bytes = must_alloc((size_t)status.st_size + 1, 1);
        *is_outdated = is_newer_than_image(image, &status);
    }
    if (bytes && read(fd, bytes, (size_t)status.st_size) != status.st_size) {
        free(bytes);
        bytes = NULL;
    }
    close(fd);
    return bytes;
}

/* The scanner goes by what ends a line, so nothing that an editor hides may stand there. */
static const char *without_hidden_characters(char *bytes)
{
    char *end = bytes;

    for (const char *at = bytes; *at; at++) {
        while (*at == '\n' && end > bytes && strchr(" \t\r", end[-1]))
            end--;
        *end++ = *at;
    }
    *end = '\0';
    return bytes + (text_starts_with(bytes, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
}

static const struct source_text *source_text_of(struct image *image, const char *path)
{
    struct source_text *text = map_get(&image->source_texts, text_hash(path));
    if (text)
        return text;

    text = image_keep(image, must_alloc(1, sizeof *text));

    char *bytes = read_source(image, path, &text->is_outdated);
    text->is_readable = bytes && !text->is_outdated;
    if (bytes)
        source_scan(image, without_hidden_characters(bytes), text);
    if (text->is_outdated)
        text->changes.count = 0;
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

    for (size_t i = array_count_up_to(&text->calls, hash); text->is_readable && i > 0; i--) {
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
    uint64_t hash = source_word_hash(slice_of(name));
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

struct recursion_search {
    const struct source_text *text;
    const char *name;
    unsigned line; /* of its declaration */
    unsigned budget;
};

static bool is_in_function(const struct recursion_search *search, const struct source_call *call)
{
    return call->caller && strcmp(call->caller, search->name) == 0 &&
           (search->text->is_outdated ||
            (call->caller_line <= search->line && search->line <= call->line));
}

/* How many calls in the function lead to `callee`, through at most `depth` others. */
static unsigned count_ways_to(struct recursion_search *search, uint64_t callee, unsigned depth)
{
    const struct source_text *text = search->text;
    unsigned ways = 0;

    for (size_t i = array_count_up_to(&text->calls, callee);
         i > 0 && text->calls.items[i - 1].hash == callee && search->budget; i--) {
        const struct source_call *call = &text->calls.items[i - 1];
        uint64_t caller = call->caller ? source_word_hash(slice_of(call->caller)) : call->macro;
        search->budget -= depth > 0;
        if (is_in_function(search, call))
            ways++;
        else if (depth && caller && caller != callee)
            ways += count_ways_to(search, caller, depth - 1);
    }
    return ways;
}

struct written_recursion image_written_recursion(struct image *image,
                                                 struct source_position declared, const char *name)
{
    /* An optimiser makes a loop of a ring only if it can inline all of it. */
    enum { MOST_BETWEEN = 2, MOST_CALLS_FOLLOWED = 200 };
    struct recursion_search search = {source_text_of(image, declared.file), name, declared.line,
                                      MOST_CALLS_FOLLOWED};
    unsigned direct = count_ways_to(&search, source_word_hash(slice_of(name)), 0);

    return (struct written_recursion){
        direct, direct || count_ways_to(&search, source_word_hash(slice_of(name)), MOST_BETWEEN),
        search.text->is_outdated};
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
