/* Finding the separate files that hold an image's debug data, and checking that they are its own.
 */
#include "internal.h"

#include <errno.h>
#include <unistd.h>
#include <zlib.h>

#define DEBUG_FOLDER "/usr/lib/debug"

struct wanted {
    const struct image *image;
    const char *build_id; /* or NULL */
    bool has_checksum;
    uint32_t checksum;
};

static bool has_checksum(const struct elf_file *file, uint32_t expected)
{
    uint8_t block[1 << 16];
    uLong sum = 0;

    for (size_t done = 0; done < file->size;) {
        ssize_t got = pread(file->fd, block, sizeof block, (off_t)done);
        if (got <= 0)
            return false;
        sum = crc32(sum, block, (uInt)got);
        done += (size_t)got;
    }
    return sum == expected;
}

static bool is_wanted(const struct wanted *wanted, const struct elf_file *file)
{
    if (wanted->build_id && file->build_id)
        return strcmp(wanted->build_id, file->build_id) == 0;
    return wanted->has_checksum && has_checksum(file, wanted->checksum);
}

static struct elf_file *try_path(const struct wanted *wanted, const char *path)
{
    struct error err;
    struct elf_file *file = elf_file_open(path, &err);

    if (!file) {
        if (err.number != ENOENT && err.number != ENOTDIR)
            say_verbose("no debug data there: %s", err.text);
        return NULL;
    }
    /* A link may have the name of the stripped file itself, which then turns up first. */
    if (elf_file_section(file, ".debug_info") || elf_file_section(file, ".debug_str") ||
        (elf_file_section(file, ".symtab") && !elf_file_section(file, ".text"))) {
        if (is_wanted(wanted, file)) {
            say_verbose("debug data for %s: %s", wanted->image->facts.path, path);
            return file;
        }
        say_note("ignoring %s: it is from another build than %s", path, wanted->image->facts.path);
    }
    elf_file_close(file);
    return NULL;
}

/* Tries the target's view of the file system, then ours. Frees `path`. */
static struct elf_file *try_both_roots(const struct wanted *wanted, char *path)
{
    struct elf_file *file = NULL;

    if (wanted->image->root && path[0] == '/') {
        char *rooted = text_format("%s%s", wanted->image->root, path);
        file = try_path(wanted, rooted);
        free(rooted);
    }
    if (!file)
        file = try_path(wanted, path);
    free(path);
    return file;
}

static struct elf_file *find_by_build_id(const struct wanted *wanted)
{
    const char *id = wanted->build_id;

    if (!id)
        return NULL;
    return try_both_roots(wanted, text_format(DEBUG_FOLDER "/.build-id/%.2s/%s.debug", id, id + 2));
}

/* With symbolic links resolved where they can be, since debug files lie beside the real file. */
static char *folder_of(const char *path)
{
    char *real = realpath(path, NULL);
    const char *whole = real ? real : path;
    const char *name = text_file_name(whole);
    char *folder =
        name == whole ? text_copy(".") : text_copy_part(whole, (size_t)(name - whole - 1));

    free(real);
    return folder;
}

static struct elf_file *find_by_link(const struct image *image)
{
    static const struct {
        const char *before, *after;
    } places[] = {{"", ""}, {"", "/.debug"}, {DEBUG_FOLDER, ""}};
    struct cursor link = cursor_in(elf_file_read(image->file, ".gnu_debuglink"), 0);
    const char *name = cursor_string(&link);

    cursor_skip(&link, -link.address % 4);
    struct wanted wanted = {image, image->facts.build_id, true,
                            (uint32_t)cursor_unsigned(&link, 4)};
    if (link.failed)
        return NULL;

    char *folder = folder_of(image->facts.path);
    struct elf_file *file = NULL;
    for (size_t i = 0; !file && i < COUNT_OF(places); i++)
        file = try_both_roots(
            &wanted, text_format("%s%s%s/%s", places[i].before, folder, places[i].after, name));
    free(folder);
    return file;
}

struct elf_file *debug_file_of(struct image *image)
{
    struct wanted wanted = {.image = image, .build_id = image->facts.build_id};

    if (image->looked_for_debug_file || elf_file_section(image->file, ".debug_info"))
        return image->debug_file;
    image->looked_for_debug_file = true;
    image->debug_file = find_by_build_id(&wanted);
    if (!image->debug_file)
        image->debug_file = find_by_link(image);
    if (!image->debug_file && wanted.build_id)
        image->debug_file = debuginfod_fetch(wanted.build_id, image->facts.path);
    return image->debug_file;
}

const struct elf_file *debug_file_or_own(struct image *image)
{
    return debug_file_of(image) ? image->debug_file : image->file;
}

static struct elf_file *find_shared(const struct image *image, const struct elf_file *holder)
{
    struct cursor link = cursor_in(elf_file_read(holder, ".gnu_debugaltlink"), 0);
    const char *name = cursor_string(&link);
    /* Debian strips the DWARF from its programs, and leaves the link. */
    if (link.left < 2 || !elf_file_section(holder, ".debug_info"))
        return NULL;

    char *build_id = text_hex(link.at, link.left);
    char *folder = folder_of(holder->path);
    struct wanted wanted = {.image = image, .build_id = build_id};
    struct elf_file *file = try_both_roots(
        &wanted, name[0] == '/' ? text_copy(name) : text_format("%s/%s", folder, name));
    if (!file)
        file = find_by_build_id(&wanted);
    if (!file)
        file = debuginfod_fetch(build_id, image->facts.path);
    if (!file)
        say_note("cannot find %s, which holds part of the debug data of %s; inlined calls may be "
                 "missed until it is installed",
                 name, image->facts.path);
    free(folder);
    free(build_id);
    return file;
}

const struct elf_file *debug_file_shared(struct image *image)
{
    if (!image->looked_for_shared_file)
        image->shared_file = find_shared(image, debug_file_or_own(image));
    image->looked_for_shared_file = true;
    return image->shared_file;
}
